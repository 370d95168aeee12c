"""Insert size: MEDIAN_INSERT_SIZE of Picard's CollectInsertSizeMetrics, and single reads' length.

As in Picard, a pair's size is its span on the genome, so it includes any intron that it crosses.
"""

import numpy as np

from rnaverdict.measure.alignments.fragments import ABSENT, AlignmentChunk
from rnaverdict.measure.compiled import kernel

# Larger sizes are clamped to this value, which does not change the median.
MAX_SIZE = 1 << 16


class InsertSizeTally:
    """A tally of pair spans and read lengths, as histograms."""

    def __init__(self) -> None:
        self._spans, self._read_lengths = np.zeros((2, MAX_SIZE + 1), dtype=np.int64)

    def add(self, chunk: AlignmentChunk) -> None:
        _count_sizes(chunk, self._spans, self._read_lengths)

    def compute_median_span(self) -> float | None:
        """Return the median absolute template length of aligned pairs, or None."""
        return _compute_median(self._spans)

    def compute_median_read_length(self) -> float | None:
        """Return the median length of each fragment's first aligned read, or None."""
        return _compute_median(self._read_lengths)


def _compute_median(histogram: np.ndarray) -> float | None:
    """Return the median size in `histogram`, excluding size 0, which means unknown."""
    cumulative = np.cumsum(histogram[1:])
    middle = [(cumulative[-1] + 1) // 2, cumulative[-1] // 2 + 1]
    return float(np.searchsorted(cumulative, middle).mean()) + 1 if cumulative[-1] else None


@kernel
def _count_sizes(chunk: AlignmentChunk, spans: np.ndarray, read_lengths: np.ndarray) -> None:
    for fragment in chunk.fragments:
        if fragment.lead != ABSENT:
            read_lengths[min(chunk.records[fragment.lead].length, MAX_SIZE)] += 1
        if fragment.mate != ABSENT:
            span: int = chunk.records[fragment.mate].template_length
            spans[min(max(span, -span), MAX_SIZE)] += 1
