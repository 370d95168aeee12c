"""Single streaming pass over a BAM that computes every alignment-based metric.

`bgzf` and `header` open the file. `records` and `fragments` decode each chunk into tables. Each
metric has a module with a tally that consumes one chunk at a time; `scan` runs the tallies.
"""

from rnaverdict.measure.alignments.any_bam import scan_any_bam
from rnaverdict.measure.alignments.scan import AlignmentScan, scan_alignments

__all__ = ["AlignmentScan", "scan_alignments", "scan_any_bam"]
