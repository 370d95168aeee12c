"""Results that combine the screen with the alignments."""

from collections.abc import Collection

from rnaverdict.measure.screen.unnamed import list_unaligned_groups
from rnaverdict.schema.notices import Notice
from rnaverdict.schema.record import ReadSummary

INTERVAL_METRICS = ("rrna_reads", "rrna_pct", "rrna_all_pct")
# The intervals miss rRNA if their value is below this fraction of the screen's, and also this many
# percentage points lower.
MIN_INTERVAL_FRACTION, MIN_MISSED_PCT = 0.8, 0.5


def add_unaligned_sequences(reads: ReadSummary, aligned_sample: Collection[int]) -> None:
    """Add to `reads` its common sequences that are mostly absent from `aligned_sample`."""
    if fragments := sum(reads.lane_fragments):
        sequences = list_unaligned_groups(reads.common_sequences, aligned_sample, fragments)
        reads.arrays["unnamed_sequences"] = sequences


def drop_low_interval_metrics(
    reads: ReadSummary, interval_count: int | None, aligned_count: int
) -> None:
    """Set INTERVAL_METRICS to None, with a notice, if they are far below the screen's rRNA."""
    sequence_pct = reads.metrics.get("rrna_sequence_pct")
    if sequence_pct is None or interval_count is None or not aligned_count:
        return
    interval_pct = 100 * interval_count / aligned_count
    if interval_pct < min(MIN_INTERVAL_FRACTION * sequence_pct, sequence_pct - MIN_MISSED_PCT):
        reads.metrics |= dict.fromkeys(INTERVAL_METRICS)
        reads.notices.append(
            Notice(
                "rrna_by_sequence_only",
                "rRNA is given by sequence only. Counted on the genome it would read too low, as "
                "the assembly lacks part of it or has more copies than the aligner reports.",
                severity="info",
            )
        )
