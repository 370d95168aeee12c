"""Coverage evenness: MEDIAN_CV_COVERAGE of Picard's CollectRnaSeqMetrics.

Depth is stored for every exonic base, since the best-covered transcripts are known only at the end.
"""

from typing import NamedTuple

import numpy as np

from rnaverdict.measure.alignments.fragments import AlignmentChunk
from rnaverdict.measure.alignments.keys import KeyList
from rnaverdict.measure.alignments.records import FAILED_QC, SECONDARY, UNMAPPED
from rnaverdict.measure.alignments.tracks import Track, find_next_bound
from rnaverdict.measure.compiled import kernel

# Picard takes each gene's best-covered transcript of this length and mean depth, and keeps the
# best 1,001 of those.
MIN_LENGTH, MIN_DEPTH, TOP_TRANSCRIPTS = 500, 1, 1001
# Each depth delta is an int8. At this magnitude it is moved to an overflow list and reset.
MAX_DELTA = 127


class Exome(NamedTuple):
    """The merged exons, concatenated, and each transcript's coordinates on them."""

    # Start, end, start, end... in the genome, and the exonic bases that come before each.
    bounds: Track
    bases_before: np.ndarray
    # The exonic bases at which any exon starts or ends, and each exon as two indices of these.
    cuts: np.ndarray
    exons: np.ndarray
    # For each transcript.
    first_exon: np.ndarray
    gene: np.ndarray


class EvennessTally:
    """A tally of the depth at each base of `exome`, stored as differences."""

    def __init__(self, exome: Exome) -> None:
        self._exome = exome
        self._deltas = np.zeros(exome.bases_before[-1] + 1, dtype=np.int8)
        self._overflows = KeyList()

    def add(self, chunk: AlignmentChunk) -> None:
        overflows = np.empty(2 * len(chunk.blocks), dtype=np.int64)
        exome = self._exome
        count = _add_depth_deltas(chunk, exome.bounds, exome.bases_before, self._deltas, overflows)
        self._overflows.extend(overflows[:count])

    def compute_median_cv(self) -> float | None:
        """Return the median of SD(depth) / mean(depth) over the top transcripts, or None."""
        exome = self._exome
        if not len(exome.gene):
            return None
        sums, squares = np.zeros((2, len(exome.cuts)), dtype=np.int64)
        _sum_depths(self._deltas, self._overflows.sort_keys(), exome.cuts, sums, squares)

        def sum_by_transcript(cumulative: np.ndarray) -> np.ndarray:
            in_exons = cumulative[exome.exons[:, 1]] - cumulative[exome.exons[:, 0]]
            return np.add.reduceat(in_exons, exome.first_exon)

        length = sum_by_transcript(exome.cuts)
        mean, mean_square = sum_by_transcript(sums) / length, sum_by_transcript(squares) / length
        ranked = np.argsort(-mean, kind="stable")
        ranked = ranked[mean[ranked] >= MIN_DEPTH]
        _, best_of_gene = np.unique(exome.gene[ranked], return_index=True)
        top = ranked[np.sort(best_of_gene)[:TOP_TRANSCRIPTS]]
        if not len(top):
            return None
        return float(np.median(np.sqrt((mean_square[top] / mean[top] ** 2 - 1).clip(0))))


@kernel
def _add_depth_deltas(
    chunk: AlignmentChunk,
    bounds: Track,
    bases_before: np.ndarray,
    deltas: np.ndarray,
    overflows: np.ndarray,
) -> int:
    """Add the depth changes of `chunk` to `deltas`, and return the number of overflows.

    An overflow is encoded as 2 * base, plus 1 for an increase.
    """
    count = 0
    for fragment in chunk.fragments:
        for record in chunk.records[fragment.first_record : fragment.end_record]:
            if record.flag & (UNMAPPED | SECONDARY | FAILED_QC):
                continue
            for block in chunk.blocks[record.first_block : record.end_block]:
                bound_index = find_next_bound(bounds, block.start)
                # Picard excludes each block's last base.
                for position, delta in ((block.start, 1), (block.end - 1, -1)):
                    while bounds.bounds[bound_index] <= position:
                        bound_index += 1
                    base = bases_before[bound_index] - (
                        bounds.bounds[bound_index] - position if bound_index & 1 else 0
                    )
                    deltas[base] += delta
                    if deltas[base] == delta * MAX_DELTA:
                        deltas[base], overflows[count] = 0, 2 * base + (delta > 0)
                        count += 1
    return count


@kernel
def _sum_depths(
    deltas: np.ndarray,
    overflows: np.ndarray,
    cuts: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Fill `sums` and `squares` with the cumulative depth and depth**2 at each of `cuts`."""
    base = overflow_index = depth = total = total_of_squares = 0
    for index, cut in enumerate(cuts):
        while base < cut:
            while overflow_index < len(overflows) and overflows[overflow_index] >> 1 == base:
                depth += MAX_DELTA if overflows[overflow_index] & 1 else -MAX_DELTA
                overflow_index += 1
            end = (
                min(cut, overflows[overflow_index] >> 1) if overflow_index < len(overflows) else cut
            )
            for delta in deltas[base:end]:
                depth += delta
                total, total_of_squares = total + depth, total_of_squares + depth * depth
            base = end
        sums[index], squares[index] = total, total_of_squares
