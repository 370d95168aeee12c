"""One small decision tree, expressed as human-readable rules."""

from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from rnaverdict.cohort.labels import HIGH, LOW
from rnaverdict.training.evaluation import ForestFit, split_folds

MAX_LEAVES = 4
MIN_LEAF_SAMPLES = 2


def fit_decision_rules(fit: ForestFit) -> pd.DataFrame:
    """Fit a tree to the data of `fit`, and return one row per node, in preorder.

    `rule` is the conjunction of the splits above a node. Only leaves have a `label`.
    """
    tree = _fit_tree(fit.features, fit.high.to_numpy(), fit.seed).tree_
    nodes = _flatten_subtree(
        tree, 0, pd.DataFrame(fit.features, fit.high.index, fit.values.columns), fit.high
    )
    table = pd.DataFrame(nodes, columns=["path", "label", "low_samples", "high_samples"])
    paths = table.pop("path")
    table.insert(0, "depth", paths.map(len))
    table.insert(1, "rule", paths.map(" and ".join))
    return table


def cross_validate_tree(fit: ForestFit) -> pd.Series:
    """Return the cross-validated prediction of whether each sample of `fit` is high."""
    is_high = fit.high.to_numpy()
    predicted = np.zeros_like(is_high)
    for train_indices, test_indices in split_folds(fit.high, fit.seed):
        tree = _fit_tree(fit.features[train_indices], is_high[train_indices], fit.seed)
        predicted[test_indices] = tree.predict(fit.features[test_indices])
    return pd.Series(predicted, fit.high.index)


def _fit_tree(features: np.ndarray, is_high: np.ndarray, seed: int) -> DecisionTreeClassifier:
    options = {"max_leaf_nodes": MAX_LEAVES, "min_samples_leaf": MIN_LEAF_SAMPLES}
    return DecisionTreeClassifier(random_state=seed, **options).fit(features, is_high)


def _flatten_subtree(
    tree: Any, node_index: int, rows: pd.DataFrame, is_high: pd.Series, path: tuple[str, ...] = ()
) -> list[dict[str, Any]]:
    low_count, high_count = int((~is_high).sum()), int(is_high.sum())
    node = {"path": path, "low_samples": low_count, "high_samples": high_count}
    leaf = [node | {"label": HIGH if high_count > low_count else LOW}]
    if tree.children_left[node_index] < 0:
        return leaf
    name = rows.columns[tree.feature[node_index]]
    goes_left = rows[name].astype(np.float32).astype(float) <= tree.threshold[node_index]
    cutoff = _round_between(rows[name][goes_left].max(), rows[name][~goes_left].min())
    descendants = []
    for child, mask, sign in (
        (tree.children_left[node_index], goes_left, "≤"),
        (tree.children_right[node_index], ~goes_left, ">"),
    ):
        descendants += _flatten_subtree(
            tree, child, rows[mask], is_high[mask], (*path, f"{name} {sign} {cutoff:,.15g}")
        )
    # Prune a split whose leaves all have the same label.
    return (
        leaf
        if len({n["label"] for n in descendants if "label" in n}) == 1
        else [node, *descendants]
    )


def _round_between(lower: float, upper: float) -> float:
    """Round the midpoint to the fewest digits that keep it in [`lower`, `upper`)."""
    candidates = (float(f"{(lower + upper) / 2:.{digits}g}") for digits in count(1))
    return next(cutoff for cutoff in candidates if lower <= cutoff < upper)
