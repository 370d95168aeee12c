"""Unique positions: the distinct 5' ends, with their strand, of unique fragments' first reads."""

import numpy as np

from rnaverdict.measure.alignments.fragments import AlignmentChunk
from rnaverdict.measure.alignments.keys import KeyList
from rnaverdict.measure.alignments.records import REVERSE
from rnaverdict.measure.alignments.saturation import MAX_COPIES
from rnaverdict.measure.compiled import kernel


class UniquePositionTally:
    """A tally of the 5' position and strand of each unique fragment."""

    def __init__(self) -> None:
        self._keys = KeyList()

    def add(self, chunk: AlignmentChunk) -> None:
        keys = np.empty(len(chunk.fragments), dtype=np.int64)
        self._keys.extend(keys[: _fill_position_keys(chunk, keys)])

    def compute_copy_histogram(self) -> np.ndarray:
        """Return a histogram whose item k is the number of positions with k fragments."""
        histogram = np.zeros(MAX_COPIES + 1, dtype=np.int64)
        _count_copies(self._keys.sort_keys(), histogram)
        return histogram


@kernel
def _count_copies(sorted_keys: np.ndarray, histogram: np.ndarray) -> None:
    first = 0
    for end in range(1, len(sorted_keys) + 1):
        if end == len(sorted_keys) or sorted_keys[end] != sorted_keys[first]:
            histogram[min(end - first, len(histogram) - 1)] += 1
            first = end


@kernel
def _fill_position_keys(chunk: AlignmentChunk, keys: np.ndarray) -> int:
    count = 0
    for fragment in chunk.fragments:
        if fragment.unique:
            read = chunk.records[fragment.lead]
            keys[count] = 2 * read.end - 1 if read.flag & REVERSE else 2 * read.start
            count += 1
    return count
