"""A forest's feature importances, main effects and pairwise interactions."""

from itertools import combinations

import numpy as np
import pandas as pd

from rnaverdict.training.ale import (
    CURVE_BIN_COUNT,
    SURFACE_BIN_COUNT,
    AleSurface,
    FeatureBins,
    compute_ale_curve,
    compute_ale_surface,
)
from rnaverdict.training.differences import compute_finite_differences
from rnaverdict.training.evaluation import ForestFit

# Effects are means, so a random subsample of this size estimates them closely.
MAX_ALE_SAMPLES = 1_000
MAX_SURFACES = 4


def compute_main_effects(fit: ForestFit) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the Gini, selection and ALE importances by descending Gini, and ALE curves."""
    bins, differences = _compute_local_effects(fit, CURVE_BIN_COUNT, order=1)
    curves = {
        name: compute_ale_curve(bins[name], column_differences)
        for name, column_differences in zip(bins, differences.T, strict=True)
    }
    gini = fit.ensemble.gini_decreases.sum(axis=0)
    importance = pd.DataFrame(
        {
            "metric": list(curves),
            "gini": gini / (gini.sum() or 1),
            "selection": fit.ensemble.uses_feature.mean(axis=0),
            "ale": [curve.strength for curve in curves.values()],
        }
    )
    effects = pd.concat(
        pd.DataFrame({"metric": name, "value": curve.edges, "effect": curve.effect})
        for name, curve in curves.items()
    )
    return importance.sort_values("gini", ascending=False, kind="stable"), effects


def compute_pair_effects(fit: ForestFit) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return all pairs by descending interaction, and the top `MAX_SURFACES` ALE surfaces."""
    bins, differences = _compute_local_effects(fit, SURFACE_BIN_COUNT, order=2)
    surfaces = {
        (first, second): compute_ale_surface(bins[first], bins[second], pair_differences)
        for (first, second), pair_differences in zip(
            combinations(bins, 2), differences.T, strict=True
        )
    }
    pairs = sorted(surfaces, key=lambda pair: -surfaces[pair].strength)
    ranked = pd.DataFrame(
        [(rank, *pair, surfaces[pair].strength) for rank, pair in enumerate(pairs, start=1)],
        columns=["rank", "first", "second", "ale"],
    )
    return ranked, pd.concat(
        _tabulate_surface(*pair, surfaces[pair]) for pair in pairs[:MAX_SURFACES]
    )


def _compute_local_effects(
    fit: ForestFit, bin_count: int, order: int
) -> tuple[dict[str, FeatureBins], np.ndarray]:
    rows = np.random.default_rng(fit.seed).permutation(len(fit.features))
    features = fit.features[rows[:MAX_ALE_SAMPLES]]
    bins = [FeatureBins.from_quantiles(column, bin_count) for column in features.T]
    lower, upper = np.transpose(
        [(feature_bins.lower, feature_bins.upper) for feature_bins in bins], (1, 2, 0)
    )
    differences = compute_finite_differences(fit.ensemble.forest, features, lower, upper, order)
    return dict(zip(fit.values.columns, bins, strict=True)), differences


def _tabulate_surface(first: str, second: str, surface: AleSurface) -> pd.DataFrame:
    rows, columns = np.indices(surface.effect.shape).reshape(2, -1)
    return pd.DataFrame(
        {
            "first": first,
            "second": second,
            "first_from": surface.first_edges[rows],
            "first_to": surface.first_edges[rows + 1],
            "second_from": surface.second_edges[columns],
            "second_to": surface.second_edges[columns + 1],
            "samples": surface.samples.ravel(),
            "effect": surface.effect.ravel(),
        }
    )
