import numpy as np
import pandas as pd
import pytest
from cell_data import (
    MAIN_TYPE,
    compute_f1,
    compute_max_type_loss,
    make_leak_function,
    simulate_experiment,
)
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy import stats

from rnaverdict import InputError, cell_qc
from rnaverdict.simulate.cells import METRICS, WITHIN_TYPE

TWO_TYPES = ((0.6, MAIN_TYPE), (0.4, (3.2, 3.05, -4.8)))
THREE_TYPES = ((0.4, MAIN_TYPE), (0.3, (3.2, 3.05, -4.8)), (0.3, (4.2, 3.6, -1.0)))


@pytest.mark.parametrize("types", [((1, MAIN_TYPE),), TWO_TYPES, THREE_TYPES], ids=len)
def test_fit_recovers_type_count_and_damaged_cells(types):
    table = simulate_experiment(types)
    result = cell_qc(table)
    (group,) = result.model["groups"]
    assert group["k"] == len(types)
    assert compute_f1(result.cells["outlier"], table["bad"]) > 0.9
    assert compute_max_type_loss(table, result) < 0.02


def test_fit_recovers_simulated_covariance_and_shifts():
    table = simulate_experiment(cell_count=2500)
    result = cell_qc(table)
    fitted = result.model["groups"][0]["components"][0]["covariance"]
    # It is the scale matrix of a t distribution, whose covariance is df / (df - 2) times that.
    assert np.array(fitted) * 10 / 8 == pytest.approx(WITHIN_TYPE, rel=0.15)
    means = table[~table["bad"]].groupby("sample_id")[METRICS].mean()
    shifts = result.samples.filter(like="shift_").to_numpy()
    assert shifts == pytest.approx((means - means.median()).to_numpy(), abs=0.015)


def test_undamaged_experiment_has_few_outliers():
    result = cell_qc(simulate_experiment(TWO_TYPES, damaged_fraction=0))
    assert result.cells["outlier"].mean() < 0.005
    assert set(result.samples["verdict"]) == {"PASS"}


@pytest.mark.parametrize("mean", [(3.1, 2.8, -3.5), (3.8, 3.4, -1.3), (3.0, 2.7, -2.0)])
@pytest.mark.parametrize(("proportion", "damaged_fraction"), [(0.03, 0.08), (0.2, 0.08), (0.2, 0)])
def test_a_healthy_low_count_or_high_mito_type_is_kept(mean, proportion, damaged_fraction):
    table = simulate_experiment(
        ((1 - proportion, MAIN_TYPE), (proportion, mean)),
        damaged_fraction=damaged_fraction,
        cell_count=1200,
    )
    assert compute_max_type_loss(table, cell_qc(table)) < 0.03


def test_posterior_calls_are_independent_of_k():
    table = simulate_experiment(sample_count=2)
    assert cell_qc(table, k=3).cells["outlier"].equals(cell_qc(table).cells["outlier"])


def test_heavy_tails_are_not_outliers():
    values = stats.multivariate_t(MAIN_TYPE, WITHIN_TYPE, df=5, seed=0).rvs(5000)
    result = cell_qc(pd.DataFrame(values, columns=METRICS))
    assert result.cells["outlier"].mean() < 0.015


@pytest.mark.parametrize("rule", ["posterior", "chi2"])
def test_sample_with_30_percent_damage_is_flagged_and_keeps_intact_cells(rule):
    table = simulate_experiment(
        TWO_TYPES, damaged_fraction=[0.3, 0.05, 0.05, 0.05], cell_count=1500
    )
    result = cell_qc(table, rule=rule)
    assert result.cells["outlier"][(table["sample_id"] == "s0") & ~table["bad"]].mean() < 0.03
    assert list(result.samples["verdict"]) == ["WARN", "PASS", "PASS", "PASS"]
    assert "outliers" in result.samples["reasons"][0]


def test_two_leak_severities_are_detected_in_single_sample():
    table = simulate_experiment(sample_count=1, damaged_fraction=0.25, cell_count=3000)
    severe_rows = table.index[table["bad"]][::3]
    rng = np.random.default_rng(0)
    table.loc[severe_rows, METRICS] = make_leak_function(0.75)(
        rng, table.loc[severe_rows, METRICS].to_numpy()
    )
    assert compute_f1(cell_qc(table).cells["outlier"], table["bad"]) > 0.95


def test_30_percent_damage_is_detected_in_single_sample():
    table = simulate_experiment(sample_count=1, damaged_fraction=0.3, cell_count=2000)
    assert compute_f1(cell_qc(table).cells["outlier"], table["bad"]) > 0.95


@pytest.mark.parametrize("alpha", [0.01, 0.1])
def test_the_chi2_rule_excludes_alpha_of_gaussian_cells(alpha):
    cells = cell_qc(
        simulate_experiment(damaged_fraction=0, cell_count=4000), rule="chi2", k=1, alpha=alpha
    ).cells
    assert cells["outlier"].mean() == pytest.approx(alpha, rel=0.3)
    assert cells["outlier"].equals(cells["mahalanobis"] > stats.chi2.isf(alpha, 3))


@settings(max_examples=5)
@given(st.sampled_from(METRICS), st.floats(-4, 4), st.floats(-100, 100))
def test_chi2_calls_are_invariant_to_metric_rescaling(metric, exponent, offset):
    table = simulate_experiment(TWO_TYPES, cell_count=400)
    rescaled = table.assign(**{metric: (table[metric] + offset) * 10**exponent})
    calls = [cell_qc(t, rule="chi2").cells["outlier"] for t in (table, rescaled)]
    assert calls[0].equals(calls[1])


def test_a_component_can_be_excluded_by_its_mean():
    table = simulate_experiment(((0.7, MAIN_TYPE), (0.3, (3.8, 3.3, 0.0))), damaged_fraction=0)
    assert "mito_pct>25" in cell_qc(table).notices[0]
    cells = cell_qc(table, exclude_components=["mito_pct > 25%"]).cells
    assert compute_f1(cells["reason"] == "excluded_component", table["kind"] == 1) > 0.99
    with pytest.raises(InputError, match="'ribo' is not a metric"):
        cell_qc(table, exclude_components="ribo>3")


@pytest.mark.parametrize("sample_count", [1, 2, 3, 4, 5])
def test_ten_cell_sample_is_flagged_in_small_cohorts(sample_count):
    table = simulate_experiment(
        sample_count=sample_count,
        cell_count=[10, 600, 600, 600, 600][:sample_count],
        damaged_fraction=0,
    )
    result = cell_qc(table)
    assert result.cells["outlier"][:10].sum() <= 1
    assert result.samples["reasons"][0] == "only 10 cells (limit 50)"
    assert result.mmd.shape == (sample_count, sample_count)


def test_repeated_extreme_values_do_not_make_the_fit_singular():
    rng = np.random.default_rng(0)
    values = np.repeat(rng.uniform(-1e6, 1e6, (8, 3, 3)), 40, axis=1).reshape(-1, 3)
    table = pd.DataFrame(values, columns=METRICS).assign(sample=np.repeat(range(8), 120))
    assert cell_qc(table, k=1).cells["outlier_probability"].between(0, 1).all()


# Shrinking a table takes minutes.
@settings(max_examples=40, phases=[Phase.generate])
@given(st.data(), st.sampled_from(["posterior", "chi2"]), st.sampled_from(["auto", 1, 3]))
def test_degenerate_table_returns_result_or_raises_input_error(data, rule, k):
    value = st.one_of(st.sampled_from([0.0, 1.0, 3.5, np.nan]), st.floats(-1e6, 1e6))
    row = st.tuples(st.sampled_from("abcde"), value, value, value)
    rows = data.draw(st.lists(row, min_size=1, max_size=30)) * data.draw(st.sampled_from([1, 40]))
    try:
        result = cell_qc(pd.DataFrame(rows, columns=["sample", *METRICS]), rule=rule, k=k)
    except InputError:
        return
    fitted = result.cells.dropna(subset="component")
    assert np.isfinite(fitted["mahalanobis"]).all()
    assert result.samples["cells"].sum() == len(rows)
