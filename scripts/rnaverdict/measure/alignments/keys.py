"""Compact storage of 64-bit keys, at eight bytes each, for counting distinct values."""

import numpy as np


class KeyList:
    """A growable array of int64 keys."""

    def __init__(self) -> None:
        # A bytearray grows in place, whereas concatenating arrays would double the memory.
        self._bytes = bytearray()

    def __len__(self) -> int:
        return len(self._bytes) // np.int64().itemsize

    def extend(self, keys: np.ndarray) -> None:
        """Append `keys`, a contiguous int64 array."""
        self._bytes += keys.data

    def as_array(self) -> np.ndarray:
        """Return a view of the keys."""
        return np.frombuffer(self._bytes, dtype=np.int64)

    def sort_keys(self) -> np.ndarray:
        """Sort the keys in place, and return a view of them."""
        keys = self.as_array()
        keys.sort()
        return keys


def count_distinct(sorted_keys: np.ndarray) -> int:
    """Return the number of distinct values in `sorted_keys`."""
    return int(np.count_nonzero(sorted_keys[1:] != sorted_keys[:-1])) + (len(sorted_keys) > 0)
