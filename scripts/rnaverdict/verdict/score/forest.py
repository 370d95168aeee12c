"""A random forest as arrays, and its prediction. This needs only NumPy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

LEAF = -1
# Small blocks of samples keep the traversal in the CPU cache, and its memory constant.
TRAVERSALS_PER_BLOCK = 32_000


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees, each tree in depth-first order from its entry in `roots`.

    A value <= a node's `threshold` continues at index + 1, and any other value at index +
    `skip`. A leaf's `value` is its vote, 1 for high quality and 0 for low; any other
    node's is the mean vote for the training samples that reached it.
    """

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    skip: np.ndarray
    value: np.ndarray

    def predict_scores(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's fraction of high-quality votes, and each feature's contribution.

        A split contributes the change in `value` that it causes (Saabas's method), so a row's
        contributions sum to its score minus the mean value of the roots.
        """
        scores, contributions = np.zeros(len(features)), np.zeros(features.shape)
        for block in self._iter_blocks(len(features)):
            # scikit-learn compares in single precision.
            scores[block], contributions[block] = self._traverse_trees(
                features[block].astype(np.float32)
            )
        return scores / len(self.roots), contributions / len(self.roots)

    def _iter_blocks(self, sample_count: int) -> Iterator[slice]:
        block_size = max(1, TRAVERSALS_PER_BLOCK // len(self.roots))
        return (slice(start, start + block_size) for start in range(0, sample_count, block_size))

    def _traverse_trees(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Traverse all trees for all rows of `features`, one depth level at a time."""
        sample_count, feature_count = features.shape
        cells = features.ravel()
        row_start = np.repeat(np.arange(sample_count) * feature_count, len(self.roots))
        node = np.tile(self.roots, sample_count)
        votes, contributions = np.zeros(sample_count), np.zeros(cells.size)
        while node.size:
            feature = self.feature[node]
            at_leaf, at_split = np.flatnonzero(feature == LEAF), np.flatnonzero(feature != LEAF)
            votes += np.bincount(
                row_start[at_leaf] // feature_count, self.value[node[at_leaf]], sample_count
            )
            node, row_start = node[at_split], row_start[at_split]
            cell = row_start + feature[at_split]
            child = node + np.where(cells[cell] <= self.threshold[node], 1, self.skip[node])
            contributions += np.bincount(cell, self.value[child] - self.value[node], cells.size)
            node = child
        return votes, contributions.reshape(sample_count, feature_count)
