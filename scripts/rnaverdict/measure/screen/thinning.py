"""A systematic sample of a stream of unknown length, in bounded memory."""

import numpy as np


def compute_stride(count: int, capacity: int) -> int:
    """Return the smallest power-of-two stride that keeps at most `capacity` of `count` items."""
    return 1 << (count // (capacity + 1)).bit_length()


class StridedSample:
    """A sample with a row for each item whose 1-based number is a multiple of `stride`."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.item_count, self.stride = capacity, 0, 1
        self._rows: list[np.ndarray] = []

    def select_indices(self, count: int) -> np.ndarray:
        """Advance by `count` items, and return the indices of those to pass to `append_rows`."""
        first = self.item_count + 1
        self.item_count += count
        step = compute_stride(self.item_count, self.capacity) // self.stride
        if step > 1 and self._rows:
            self._rows = [self.get_rows()[step - 1 :: step].copy()]
        self.stride *= step
        return np.arange(-first % self.stride, count, self.stride)

    def append_rows(self, rows: np.ndarray) -> None:
        """Store the `rows` of the items that `select_indices` last selected."""
        self._rows.append(rows)

    def get_rows(self) -> np.ndarray:
        """Return the sampled rows in stream order."""
        return np.concatenate(self._rows)
