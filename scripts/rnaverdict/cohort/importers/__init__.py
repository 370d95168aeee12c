"""Convert other tools' output, as MultiQC parses it, to rnaverdict's metrics."""
