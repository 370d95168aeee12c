"""Duplicate counts as defined by Picard MarkDuplicates, without sorting the BAM.

An end is a primary alignment's unclipped 5' position and strand. Of pairs with the same two ends,
all but one are duplicates. So are all but one of the unpaired reads with the same end, or all of
them if a pair has that end. Which copy Picard would keep does not change the count.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rnaverdict.measure.alignments.fragments import ABSENT, AlignmentChunk
from rnaverdict.measure.alignments.keys import KeyList, count_distinct
from rnaverdict.measure.alignments.records import MATE_UNMAPPED, PAIRED, REVERSE
from rnaverdict.measure.compiled import inlined, kernel

KEY_BITS = 63
KEYS_PER_BATCH = 1 << 20

# NEAR: a pair in one key, its lower end and then the distance to the other. FAR: a pair whose
# distance does not fit, in two keys. UNPAIRED: a single read, or one whose mate is unmapped.
# MATE_ABSENT: a read whose mate is mapped but not in the file; Picard never marks it.
_KINDS = _NEAR, _FAR, _UNPAIRED, _MATE_ABSENT = range(4)


class DuplicationResult(NamedTuple):
    """The number of duplicate fragments, and the duplicate fraction of reads."""

    fragments: int
    # Picard's PERCENT_DUPLICATION, a fraction of reads. None if none is aligned.
    fraction: float | None


class DuplicateTally:
    """A tally of fragment ends on a coordinate axis of `axis_length` bases."""

    def __init__(self, axis_length: int) -> None:
        self._max_end = 2 * axis_length + 1
        self._distance_bits = KEY_BITS - self._max_end.bit_length()
        self._keys = [KeyList() for _ in _KINDS]

    def add(self, chunk: AlignmentChunk) -> None:
        keys = np.empty((len(_KINDS), 2 * len(chunk.fragments)), dtype=np.int64)
        sizes = np.zeros(len(_KINDS), dtype=np.int64)
        _make_keys(chunk, self._max_end, self._distance_bits, keys, sizes)
        for kind, size in enumerate(sizes.tolist()):
            if size:
                self._keys[kind].extend(keys[kind, :size])

    def count_duplicates(self) -> DuplicationResult:
        """Return the duplicate count and fraction of all fragments added."""
        near, far = self._keys[_NEAR].sort_keys(), self._keys[_FAR].as_array().reshape(-1, 2)
        unpaired = self._keys[_UNPAIRED].sort_keys()
        pair_count = len(near) + len(far)
        pair_duplicates = pair_count - count_distinct(near) - len(np.unique(far, axis=0))
        unpaired_duplicates = (
            len(unpaired) - count_distinct(unpaired) + self._count_shared_with_pairs(unpaired)
        )
        read_count = len(unpaired) + 2 * (pair_count + len(self._keys[_MATE_ABSENT]) // 2)
        fraction = (unpaired_duplicates + 2 * pair_duplicates) / read_count if read_count else None
        return DuplicationResult(unpaired_duplicates + pair_duplicates, fraction)

    def _count_shared_with_pairs(self, unpaired: np.ndarray) -> int:
        """Count the distinct ends in `unpaired` that are also an end of a pair."""
        if not len(unpaired):
            return 0
        is_shared = np.zeros(len(unpaired), dtype=bool)
        for ends in self._iter_pair_ends():
            indices = np.searchsorted(unpaired, ends).clip(max=len(unpaired) - 1)
            is_shared[indices[unpaired[indices] == ends]] = True
        return int(np.count_nonzero(is_shared))

    def _iter_pair_ends(self) -> Iterator[np.ndarray]:
        yield self._keys[_FAR].as_array()
        yield self._keys[_MATE_ABSENT].as_array()
        near = self._keys[_NEAR].as_array()
        for start in range(0, len(near), KEYS_PER_BATCH):
            keys = near[start : start + KEYS_PER_BATCH]
            lower = keys >> self._distance_bits
            yield lower
            yield lower + (keys & ((1 << self._distance_bits) - 1))


@kernel
def _make_keys(
    chunk: AlignmentChunk, max_end: int, distance_bits: int, keys: np.ndarray, sizes: np.ndarray
) -> None:
    for fragment in chunk.fragments:
        if fragment.lead == ABSENT:
            continue
        lead = chunk.records[fragment.lead]
        key = _encode_end(lead, max_end)
        if fragment.mate == ABSENT:
            kind = _MATE_ABSENT if lead.flag & (PAIRED | MATE_UNMAPPED) == PAIRED else _UNPAIRED
        else:
            mate_key = _encode_end(chunk.records[fragment.mate], max_end)
            lower, upper = min(key, mate_key), max(key, mate_key)
            if (upper - lower) >> distance_bits == 0:
                kind, key = _NEAR, lower << distance_bits | upper - lower
            else:
                keys[_FAR, sizes[_FAR]] = lower
                sizes[_FAR] += 1
                kind, key = _FAR, upper
        keys[kind, sizes[kind]] = key
        sizes[kind] += 1


@inlined
def _encode_end(record: np.record, max_end: int) -> int:
    return min(max(2 * record.unclipped + (record.flag & REVERSE != 0), 0), max_end)
