import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from rnaverdict.verdict.score.correlations import correlate_columns
from rnaverdict.verdict.score.roc import compute_auc_interval, compute_auc_row, compute_roc_curve


@given(*[st.lists(st.integers(0, 6), min_size=1, max_size=15)] * 2)
def test_auc_and_curve_agree_with_scikit_learn_under_ties(lows, highs):
    scores = pd.Series([*lows, *highs], dtype=float)
    is_high = pd.Series([False] * len(lows) + [True] * len(highs))
    row, curve = compute_auc_row(scores, is_high), compute_roc_curve(scores, is_high)
    expected = roc_auc_score(is_high, scores)
    assert row["auc"] == pytest.approx(expected)
    assert np.trapezoid([0, *curve["low_caught"]], [0, *curve["high_lost"]]) == pytest.approx(
        expected
    )
    assert 0 <= row["auc_lower"] <= row["auc"] <= row["auc_upper"] <= 1


@pytest.mark.parametrize("true_auc", [0.7, 0.97])
def test_the_interval_covers_the_true_auc(true_auc):
    rng, shift = np.random.default_rng(0), np.sqrt(2) * stats.norm.ppf(true_auc)
    covered = []
    for _ in range(400):
        auc = np.mean(rng.normal(shift, 1, (60, 1)) > rng.normal(0, 1, 10))
        lower, upper = compute_auc_interval(auc, 60, 10)
        covered.append(lower <= true_auc <= upper)
    assert np.mean(covered) >= 0.93


def test_one_sample_of_each_class_gives_wilsons_interval():
    # The AUC is then one trial, whose interval for a success starts at 1 / (1 + 1.96^2).
    assert compute_auc_interval(1, 1, 1) == pytest.approx((0.2065, 1), abs=2e-4)


def test_auc_is_nan_for_a_single_class():
    scores, is_high = pd.Series([0.2, 0.9, np.nan]), pd.Series([True, True, False])
    assert np.isnan(compute_auc_row(scores, is_high)["auc"])
    assert compute_roc_curve(scores, is_high).empty


def test_correlations_agree_with_scipy():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(30, 5)), columns=list("abcde")).cumsum(axis="columns")
    table = table.mask(rng.uniform(size=table.shape) < 0.1).assign(constant=0.1)

    correlations = correlate_columns(table)

    assert correlations.query("second == 'constant'")[["r", "p_adjusted"]].isna().all(axis=None)
    correlations = correlations.dropna()
    pairs = [table[[row.first, row.second]].dropna() for row in correlations.itertuples()]
    r, p = np.array([stats.pearsonr(*pair.to_numpy().T) for pair in pairs]).T
    assert len(correlations) == 10
    assert correlations["r"].to_numpy() == pytest.approx(r)
    assert correlations["p_adjusted"].to_numpy() == pytest.approx(stats.false_discovery_control(p))
