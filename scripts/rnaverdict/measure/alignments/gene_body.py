"""Gene-body coverage as in RSeQC's geneBody_coverage, from all fragments, with no depth cap."""

import numpy as np

from rnaverdict.measure.alignments.features import BIN_COUNT, Features
from rnaverdict.measure.alignments.fragments import ABSENT, AlignmentChunk
from rnaverdict.measure.alignments.records import FAILED_QC, NO_QUALITY, PAIRED, PROPER_PAIR
from rnaverdict.measure.alignments.tracks import Track, find_next_bound
from rnaverdict.measure.compiled import inlined, kernel

# The values of pysam and htslib, whose pileup RSeQC uses.
MIN_BASE_QUALITY = 13
DISAGREEMENT_FACTOR = 0.8


class GeneBodyTally:
    """A tally of the depth at the gene-body sample points of `features`."""

    def __init__(self, features: Features) -> None:
        self._features = features
        self._depths = np.zeros(len(features.body_points.bounds), dtype=np.uint32)

    def add(self, chunk: AlignmentChunk) -> None:
        _add_coverage(chunk, self._features.body_points, self._depths)

    def sum_bin_depths(self) -> np.ndarray:
        """Return the depth at each percentile from 5' to 3', summed over transcripts."""
        return self._depths[self._features.body_bins].sum(axis=0, dtype=np.int64)

    def compute_bias(self) -> float | None:
        """Return the weighted mean over transcripts of (3' half - 5' half) / total depth.

        The weight is the total depth capped at its median, since low-depth transcripts are noisy.
        """
        halves = self._depths[self._features.body_bins].reshape(-1, 2, BIN_COUNT // 2)
        five_prime, three_prime = halves.sum(axis=2, dtype=np.int64).T
        totals = five_prime + three_prime
        covered = totals > 0
        if not covered.any():
            return None
        biases, depths = (three_prime - five_prime)[covered] / totals[covered], totals[covered]
        weights = depths.clip(max=np.quantile(depths, 0.5, method="lower"))
        return float(np.average(biases, weights=weights))


@kernel
def _add_coverage(chunk: AlignmentChunk, points: Track, depths: np.ndarray) -> None:
    for fragment in chunk.fragments:
        lead = fragment.lead if _is_usable_record(chunk.records, fragment.lead) else ABSENT
        mate = fragment.mate if _is_usable_record(chunk.records, fragment.mate) else ABSENT
        for index, mate_index in ((lead, mate), (mate, lead)):
            if index != ABSENT:
                _add_read_coverage(chunk, index, mate_index, points, depths)


@inlined
def _is_usable_record(records: np.ndarray, index: int) -> bool:
    if index == ABSENT:
        return False
    flag = records[index].flag
    return not flag & FAILED_QC and flag & (PAIRED | PROPER_PAIR) != PAIRED


@inlined
def _add_read_coverage(
    chunk: AlignmentChunk, index: int, mate_index: int, points: Track, depths: np.ndarray
) -> None:
    """Add one read to `depths`. A base that both mates cover counts with the earlier record."""
    read = chunk.records[index]
    for block in chunk.blocks[read.first_block : read.end_block]:
        point_index = find_next_bound(points, block.start - 1)
        while points.bounds[point_index] < block.end:
            position = points.bounds[point_index]
            read_offset = block.in_read + position - block.start
            mate_offset = (
                ABSENT if mate_index == ABSENT else _find_read_index(chunk, mate_index, position)
            )
            if mate_offset == ABSENT:
                depths[point_index] += (
                    _get_quality(chunk.data, read, read_offset) >= MIN_BASE_QUALITY
                )
            elif index < mate_index:
                joint = _combine_qualities(
                    chunk.data, read, read_offset, chunk.records[mate_index], mate_offset
                )
                depths[point_index] += joint >= MIN_BASE_QUALITY
            point_index += 1


@inlined
def _find_read_index(chunk: AlignmentChunk, index: int, position: int) -> int:
    """Return the offset of the base of record `index` aligned to `position`, or ABSENT."""
    read = chunk.records[index]
    if read.start <= position < read.end:
        for block_index in range(read.first_block, read.end_block):
            block = chunk.blocks[block_index]
            if block.start <= position < block.end:
                return block.in_read + position - block.start
    return ABSENT


@inlined
def _combine_qualities(
    data: np.ndarray, read: np.record, read_offset: int, mate: np.record, mate_offset: int
) -> int:
    first, second = _get_quality(data, read, read_offset), _get_quality(data, mate, mate_offset)
    if _get_base(data, read, read_offset) == _get_base(data, mate, mate_offset):
        return first + second
    return int(DISAGREEMENT_FACTOR * max(first, second))


@inlined
def _get_quality(data: np.ndarray, read: np.record, read_offset: int) -> int:
    return data[read.qualities + read_offset] if read.length else NO_QUALITY


@inlined
def _get_base(data: np.ndarray, read: np.record, read_offset: int) -> int:
    """Return a 4-bit base code. A byte holds two bases, the first in its high nibble."""
    return (
        data[read.bases + read_offset // 2] >> (0 if read_offset & 1 else 4) & 0xF
        if read.length
        else 0
    )
