"""Fitting a random forest from scikit-learn's trees, and converting it to flat arrays.

Bagging is implemented here because RandomForestClassifier spends most of a small fit on validation
and cloning, and averages probabilities where the paper counts votes. Regression trees are also for
speed: on 0/1 labels the variance is half the Gini impurity, so the splits are the same.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sklearn
from sklearn.tree import DecisionTreeRegressor

from rnaverdict.verdict.score.forest import LEAF, Forest
from rnaverdict.verdict.score.storage import MAX_DEPTH

TREE_COUNT = 500
MAJORITY = 0.5
# A split's value only explains a score, so it need not be exact.
VALUE_DIGITS = 2


@dataclass(frozen=True)
class TreeEnsemble:
    """The fitted `trees`, and `oob_mask`: trees by samples, True where out of bag."""

    trees: list[DecisionTreeRegressor]
    oob_mask: np.ndarray

    @cached_property
    def gini_decreases(self) -> np.ndarray:
        """Trees by features: the impurity decrease of the splits on the feature."""
        return np.array([t.tree_.compute_feature_importances(normalize=False) for t in self.trees])

    @cached_property
    def uses_feature(self) -> np.ndarray:
        """Trees by features: whether the tree splits on the feature."""
        columns = np.arange(self.trees[0].n_features_in_)
        return np.array([np.isin(columns, tree.tree_.feature) for tree in self.trees])

    def predict_scores(self, features: np.ndarray) -> np.ndarray:
        """Return the fraction of trees that vote high for each row of `features`."""
        return self._predict_votes(features).mean(axis=0)

    def predict_oob_scores(self, training_features: np.ndarray) -> np.ndarray:
        """Return the fraction of each sample's out-of-bag trees that vote high."""
        return self._predict_votes(training_features).mean(axis=0, where=self.oob_mask)

    def _predict_votes(self, features: np.ndarray) -> np.ndarray:
        rows = _to_float32(features)
        return np.array([tree.predict(rows, check_input=False) > MAJORITY for tree in self.trees])

    @cached_property
    def forest(self) -> Forest:
        """The trees as flat arrays."""
        trees = [_flatten_tree(tree.tree_) for tree in self.trees]
        feature, threshold, skip, value = np.array([node for tree in trees for node in tree]).T
        return Forest(
            roots=np.cumsum([0, *map(len, trees[:-1])]),
            feature=feature.astype(np.intp),
            threshold=_floor_to_float32(threshold),
            skip=skip.astype(np.intp),
            value=value.round(VALUE_DIGITS),
        )


def grow_forest(
    features: np.ndarray, is_high: np.ndarray, tree_count: int, seed: int, **tree_options: Any
) -> TreeEnsemble:
    """Fit Breiman's random forest: a bootstrap sample per tree, random features per split."""
    rng = np.random.RandomState(seed)
    rows, labels, sample_count = _to_float32(features), is_high.astype(float), len(is_high)
    trees, oob_mask = [], []
    tree_options = {"max_features": "sqrt"} | tree_options
    with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
        for _ in range(tree_count):
            bootstrap_counts = np.bincount(
                rng.randint(sample_count, size=sample_count), minlength=sample_count
            )
            tree = DecisionTreeRegressor(max_depth=MAX_DEPTH, random_state=rng, **tree_options)
            trees.append(tree.fit(rows, labels, bootstrap_counts.astype(float), check_input=False))
            oob_mask.append(bootstrap_counts == 0)
    return TreeEnsemble(trees, np.array(oob_mask))


def _to_float32(features: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(features, dtype=np.float32)


class _Node(NamedTuple):
    feature: int
    threshold: float
    skip: int
    value: float


def _flatten_tree(tree: Any) -> list[_Node]:
    """Return the nodes of a scikit-learn `tree` in preorder, without splits that change no vote."""
    # Each attribute access on `tree` allocates an array, so read each once.
    lefts, rights = tree.children_left.tolist(), tree.children_right.tolist()
    features, thresholds = tree.feature.tolist(), tree.threshold.tolist()
    weights, votes = tree.weighted_n_node_samples.tolist(), (tree.value > MAJORITY).ravel().tolist()

    def flatten_subtree(node_index: int) -> list[_Node]:
        if lefts[node_index] < 0:
            return [_Node(LEAF, 0, 0, float(votes[node_index]))]
        left, right = flatten_subtree(lefts[node_index]), flatten_subtree(rights[node_index])
        if len(left) == 1 and left == right:
            return left
        left_fraction = weights[lefts[node_index]] / weights[node_index]
        value = left_fraction * left[0].value + (1 - left_fraction) * right[0].value
        return [
            _Node(features[node_index], thresholds[node_index], len(left) + 1, value),
            *left,
            *right,
        ]

    return flatten_subtree(0)


def _floor_to_float32(thresholds: np.ndarray) -> np.ndarray:
    """Round `thresholds` down to float32, which keeps every float32 comparison."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
