from itertools import combinations, product

import numpy as np
import pytest

from rnaverdict.training import ale
from rnaverdict.training.differences import compute_finite_differences
from rnaverdict.training.growing import grow_forest


def compute_corner_differences(predict, features, bins):
    """Compute differences by definition, predicting at each cell corner. `bins` is by column."""
    total = 0
    for sides in product(("lower", "upper"), repeat=len(bins)):
        shifted = features.copy()
        for (column, feature_bins), side in zip(bins.items(), sides, strict=True):
            shifted[:, column] = getattr(feature_bins, side)
        total += (-1) ** sides.count("lower") * predict(shifted)
    return total


def compute_curve(predict, features, column):
    bins = ale.FeatureBins.from_quantiles(features[:, column], ale.CURVE_BIN_COUNT)
    return ale.compute_ale_curve(
        bins, compute_corner_differences(predict, features, {column: bins})
    )


def compute_surface(predict, features, *columns):
    bins = {
        column: ale.FeatureBins.from_quantiles(features[:, column], ale.SURFACE_BIN_COUNT)
        for column in columns
    }
    return ale.compute_ale_surface(
        *bins.values(), compute_corner_differences(predict, features, bins)
    )


@pytest.mark.parametrize(("order", "bin_count"), [(1, 2), (1, 40), (2, 2), (2, 10)])
def test_finite_differences_equal_corner_predictions(order, bin_count):
    rng = np.random.default_rng(order)
    # Random labels make deep trees, which split on one feature many times; some values are tied.
    features = rng.normal(size=(150, 5)).round(2) * [1e7, 1, 1, 1, 0]
    features[:, 1] = features[:, 1].round()
    ensemble = grow_forest(features, rng.random(150) < 0.4, tree_count=20, seed=0)
    bins = [ale.FeatureBins.from_quantiles(column, bin_count) for column in features.T]
    edges = [
        np.column_stack([getattr(feature_bins, side) for feature_bins in bins])
        for side in ("lower", "upper")
    ]
    expected = [
        compute_corner_differences(
            ensemble.predict_scores, features, {column: bins[column] for column in columns}
        )
        for columns in combinations(range(5), order)
    ]
    assert np.any(expected)
    actual = compute_finite_differences(ensemble.forest, features, *edges, order)
    assert actual == pytest.approx(np.transpose(expected), abs=1e-12)


@pytest.fixture
def independent():
    return np.random.default_rng(0).uniform(-1, 1, (4000, 3))


@pytest.fixture
def correlated(independent):
    independent[:, 1] = independent[:, 0] + 0.2 * independent[:, 1]
    return independent


def test_a_linear_effect_is_recovered_despite_a_correlated_feature(correlated):
    curve = compute_curve(lambda x: 3 * x[:, 0] - 5 * x[:, 1], correlated, 0)
    centered = correlated[:, 0] - correlated[:, 0].mean()
    assert curve.effect == pytest.approx(3 * (curve.edges - correlated[:, 0].mean()))
    assert curve.strength == pytest.approx(3 * np.abs(centered).mean())


def test_quadratic_effect_is_centered(independent):
    curve = compute_curve(lambda x: x[:, 2] ** 2, independent, 2)
    assert curve.effect == pytest.approx(curve.edges**2 - 1 / 3, abs=0.01)


def test_an_unused_feature_has_no_effect_however_it_correlates(correlated):
    assert compute_curve(lambda x: x[:, 0], correlated, 1).strength == 0


def test_product_of_correlated_features_gives_quadratic_effect(correlated):
    # The local slope is E[x1 | x0] = x0, where partial dependence would find a flat line.
    curve = compute_curve(lambda x: x[:, 0] * x[:, 1], correlated, 0)
    assert curve.effect == pytest.approx(curve.edges**2 / 2 - 1 / 6, abs=0.01)


def test_step_height_is_recovered_with_tied_values():
    features = np.repeat([0.0, 1.0, 2.0], [70, 20, 10])[:, None]
    curve = compute_curve(lambda x: 1.0 * (x[:, 0] > 1.5), features, 0)
    assert curve.edges.tolist() == [0, 1, 2]
    assert curve.effect == pytest.approx([-0.1, -0.1, 0.9])


def test_a_surface_holds_the_interaction_and_no_main_effect(independent):
    def predict(x):
        return 2 * x[:, 0] * x[:, 1] + 7 * x[:, 0] + np.sin(3 * x[:, 1]) + x[:, 2]

    surface = compute_surface(predict, independent, 0, 1)
    first, second = ((e[:-1] + e[1:]) / 2 for e in (surface.first_edges, surface.second_edges))
    assert surface.effect == pytest.approx(2 * np.outer(first, second), abs=0.08)
    assert surface.strength == pytest.approx(0.5, abs=0.02)  # E|2xy| = 2 * 0.5 * 0.5
    assert surface.samples.sum() == len(independent)


def test_logical_and_has_interaction_of_one_quarter_at_corners(independent):
    surface = compute_surface(lambda x: 1.0 * ((x[:, 0] > 0) & (x[:, 1] > 0)), independent, 0, 1)
    corners = surface.effect[[0, 0, -1, -1], [0, -1, 0, -1]]
    assert corners == pytest.approx([0.25, -0.25, -0.25, 0.25], abs=0.04)


def test_an_additive_function_has_no_interaction_even_with_empty_cells(correlated):
    surface = compute_surface(lambda x: x[:, 0] ** 2 + np.exp(x[:, 1]), correlated, 0, 1)
    assert (surface.samples == 0).any()
    assert surface.effect == pytest.approx(0, abs=1e-12)


def test_a_constant_feature_has_no_effect(independent):
    independent[:, 0] = 4
    assert compute_curve(lambda x: x.prod(axis=1), independent, 0).strength == 0
    assert compute_surface(lambda x: x.prod(axis=1), independent, 0, 1).strength == pytest.approx(0)
