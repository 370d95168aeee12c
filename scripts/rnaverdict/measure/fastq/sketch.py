"""Alignment-free count of each fragment's copies in the full library.

Reads with the same start position share their first bases, which substitute for an alignment. Above
MAX_KEYS, the sketch keeps only the sequences with a low hash, and all copies of those.
"""

import numpy as np

from rnaverdict.measure.compiled import GOLDEN_RATIO, kernel
from rnaverdict.measure.fastq.chunks import Mates

# Random primers mismatch in the first bases, and every read that trimming keeps has 25.
KEY_START, KEY_END = 5, 25
MAX_KEYS = 1 << 24
TAG_COUNT = 1000
WEIGHTS = np.random.default_rng(0).integers(0, 2**64, KEY_END - KEY_START, np.uint64)


class CopySketch:
    """A sketch of sequence counts. Add every chunk of a library before querying any."""

    def __init__(self) -> None:
        self._samples = _MinHashSample(), _MinHashSample()

    def add(self, mates: Mates) -> None:
        for sample, keys in zip(self._samples, _compute_keys(mates), strict=False):
            sample.add(keys)

    def count_copies(self, mates: Mates) -> np.ndarray:
        """Return a row per fragment: the copy count and tag of its first read, then of both mates.

        The count is 0 outside the sketch. The tag is a short digest that distinguishes sequences.
        """
        columns = [
            (sample.count_keys(keys), (keys % np.uint64(TAG_COUNT)).astype(np.int64))
            for sample, keys in zip(self._samples, _compute_keys(mates), strict=False)
        ]
        return np.column_stack([*columns[0], *columns[-1]])


class _MinHashSample:
    def __init__(self) -> None:
        self._keys = np.empty(MAX_KEYS, np.uint64)  # only the part in use takes up memory
        self._size, self._max_key, self._is_sorted = 0, np.uint64(2**64 - 1), False

    def add(self, keys: np.ndarray) -> None:
        while self._size + len(keys := keys[keys <= self._max_key]) > MAX_KEYS:
            self._max_key >>= np.uint64(1)
            self._size = _compact_keys(self._keys[: self._size], self._max_key)
        self._keys[self._size : self._size + len(keys)] = keys
        self._size, self._is_sorted = self._size + len(keys), False

    def count_keys(self, keys: np.ndarray) -> np.ndarray:
        stored = self._keys[: self._size]
        if not self._is_sorted:
            stored.sort()
            self._is_sorted = True
        return stored.searchsorted(keys, "right") - stored.searchsorted(keys, "left")


def _compute_keys(mates: Mates) -> np.ndarray:
    """Return a row of hashes for first reads, and one for pairs that ignores mate order."""
    keys = np.empty((len(mates), len(mates[0].lines)), np.uint64)
    for reads, row in zip(mates, keys, strict=True):
        _hash_starts(*reads, WEIGHTS, row)
    return keys.cumsum(axis=0)


@kernel
def _hash_starts(
    data: np.ndarray, lines: np.ndarray, weights: np.ndarray, keys: np.ndarray
) -> None:
    for record in range(len(lines)):
        bases = data[lines[record, 1] + KEY_START : lines[record, 2] - 1]
        key = GOLDEN_RATIO
        for i in range(min(len(bases), len(weights))):
            key += bases[i] * weights[i]
        # Without this mixing, mates that swap a base would have the same sum.
        key = (key ^ key >> np.uint64(32)) * GOLDEN_RATIO
        keys[record] = key ^ key >> np.uint64(32)


@kernel
def _compact_keys(keys: np.ndarray, max_key: int) -> int:
    kept_count = 0
    for i in range(len(keys)):
        key = keys[i]
        keys[kept_count] = key
        kept_count += key <= max_key
    return kept_count
