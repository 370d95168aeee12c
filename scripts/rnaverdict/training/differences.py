"""Finite differences of a forest's score across each sample's bins, for one or two features.

Predicting the four corners of every pair takes 612 tree traversals for 18 features, nearly all
identical. Here a sample traverses each tree once, and the traversal forks only at a split inside
its bin. The result is exact.
"""

from itertools import combinations

import numpy as np

from rnaverdict.verdict.score.forest import LEAF, TRAVERSALS_PER_BLOCK, Forest


def compute_finite_differences(
    forest: Forest, features: np.ndarray, lower: np.ndarray, upper: np.ndarray, order: int
) -> np.ndarray:
    """Return differences shaped samples by `combinations` of `order` features.

    `lower` and `upper` are the edges of each value's bin. Order 1 gives f(upper) - f(lower), and
    order 2 the mixed second difference.
    """
    feature_count, tree_count = features.shape[1], len(forest.roots)
    subsets = [
        sum(1 << column for column in columns)
        for columns in combinations(range(feature_count), order)
    ]
    subset_index = np.zeros(1 << feature_count, dtype=np.intp)
    subset_index[subsets] = range(len(subsets))
    values = np.stack([features, lower, upper], axis=-1).astype(np.float32)
    blocks = []
    for block in np.array_split(values, 1 + len(values) * tree_count // TRAVERSALS_PER_BLOCK):
        sample, moved, votes = _compute_signed_votes(forest, block, order)
        sums = np.bincount(
            sample * len(subsets) + subset_index[moved], votes, len(block) * len(subsets)
        )
        blocks.append(sums.reshape(len(block), len(subsets)))
    return np.concatenate(blocks) / tree_count


def _compute_signed_votes(
    forest: Forest, values: np.ndarray, order: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the sample, moved features and signed vote of walks that moved `order` features.

    A walk has three feature bitmasks: `moved` to a bin edge, `lowered` (moved to the lower edge),
    and `decided` (already forked on, whether moved or not).
    """
    sample_count, feature_count, _ = values.shape
    walks = np.zeros((5, sample_count * len(forest.roots)), dtype=np.intp)
    walks[0], walks[1] = (
        np.tile(forest.roots, sample_count),
        np.arange(sample_count).repeat(len(forest.roots)),
    )
    values, finished = values.ravel(), []
    while walks.size:
        at_leaf = forest.feature[walks[0]] == LEAF
        finished.append(walks.compress(at_leaf & (np.bitwise_count(walks[2]) == order), axis=1))
        node, sample, moved, lowered, decided = walks = walks.compress(~at_leaf, axis=1)
        feature, threshold = forest.feature[node], forest.threshold[node]
        value_index, bit = 3 * (sample * feature_count + feature), 1 << feature
        forking = np.flatnonzero(
            (values[value_index + 1] <= threshold) & (threshold < values[value_index + 2])
        )
        forking = forking[decided[forking] & bit[forking] == 0]
        forking = forking[np.bitwise_count(moved[forking]) < order]
        decided[forking] |= bit[forking]
        down, up = walks[:, forking], walks[:, forking]
        down[0], down[2:4] = down[0] + 1, down[2:4] | bit[forking]
        up[0], up[2] = up[0] + forest.skip[up[0]], up[2] | bit[forking]
        value = values[value_index + 2 * (moved >> feature & 1) - (lowered >> feature & 1)]
        node += np.where(value <= threshold, 1, forest.skip[node])
        walks = np.hstack([walks, down, up])
    node, sample, moved, lowered, _ = np.hstack(finished)
    return sample, moved, forest.value[node] * (-1.0) ** np.bitwise_count(lowered)
