"""Invariants of the posterior rule: deterministic, monotonic, one-sided, with hard limits."""

import numpy as np
import pandas as pd
import pytest
from cell_data import (
    MAIN_TYPE,
    compute_f1,
    convert_to_seurat,
    make_leak_function,
    simulate_counted_cells,
    simulate_experiment,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from rnaverdict import InputError, cell_qc
from rnaverdict.cells.damage import compute_reason_log_odds
from rnaverdict.cells.leak import select_model
from rnaverdict.cells.search import search_models
from rnaverdict.cells.space import StandardizedSample
from rnaverdict.simulate.cells import METRICS

TWO_TYPES = ((0.6, MAIN_TYPE), (0.4, (3.2, 3.05, -4.8)))
HEALTHY_POPULATION = (900, 4000, 150)


def compute_loss_per_population(table, **options):
    return cell_qc(table, **options).cells["outlier"].groupby(table["kind"]).mean()


@pytest.mark.parametrize("rule", ["posterior", "chi2"])
def test_calls_are_independent_of_seed_and_row_order(rule):
    table = simulate_experiment(TWO_TYPES, sample_count=12, cell_count=200)
    first = cell_qc(table, rule=rule).cells
    shuffled = cell_qc(table.sample(frac=1, random_state=1), rule=rule, seed=7).cells
    pd.testing.assert_frame_equal(first, shuffled.sort_index())


def test_calls_are_independent_of_other_samples():
    table = simulate_experiment(TWO_TYPES, cell_count=[300, 500, 500, 900])
    single_sample = table[table["sample_id"] == "s1"]
    joint_calls = cell_qc(table).cells["outlier"][single_sample.index]
    assert joint_calls.any()
    assert cell_qc(single_sample).cells["outlier"].equals(joint_calls)


@pytest.fixture(scope="module", params=[0, 0.1], ids=["clean", "leaking"])
def fitted_sample(request):
    table = simulate_experiment(
        TWO_TYPES, sample_count=1, cell_count=1000, damaged_fraction=request.param
    )
    sample = StandardizedSample.from_metrics(table[METRICS], np.full(len(table), 100.0), 0)
    model = select_model(sample, search_models([sample.values], [sample.start])[0])
    assert model.leak.any() == bool(request.param)
    return sample, model


@settings(max_examples=25)
@given(st.floats(0.001, 4), st.integers(0, 1000))
def test_log_odds_are_monotonic_in_leak_severity(fitted_sample, severity, seed):
    sample, model = fitted_sample
    before = sample.values + np.random.default_rng(seed).normal(0, 1.5, sample.values.shape)
    # Fewer counts and features, and higher odds of mito, all by one factor.
    after = before + severity * np.array([-1, -1, 1]) / sample.scales
    odds = [
        np.max(
            list(
                compute_reason_log_odds(
                    StandardizedSample(**vars(sample) | {"values": values}), model
                ).values()
            ),
            axis=0,
        )
        for values in (before, after)
    ]
    assert (odds[0] > 0).any()
    assert (odds[1] >= odds[0] - 1e-6).all()


@pytest.mark.parametrize("loss", [0.5, 0.7, 0.8, 0.9, 0.99])
def test_a_severe_leak_does_not_become_a_cell_type(loss):
    table = simulate_experiment(TWO_TYPES, sample_count=2, damage=make_leak_function(loss))
    assert compute_f1(cell_qc(table).cells["outlier"], table["bad"]) > 0.95


@pytest.mark.parametrize(("mito", "loss"), [(80, 0.9), (150, 0.8), (400, 0.7)])
def test_cells_with_severe_molecule_loss_are_excluded(mito, loss):
    """Their features decrease more slowly than the leak model assumes."""
    table = simulate_counted_cells((900, 4000, mito), (80, 4000 * (1 - loss), mito))
    assert compute_f1(cell_qc(table).cells["outlier"], table["kind"] == 1) > 0.95


def test_dying_cells_are_excluded_and_small_cells_are_kept():
    small, dying = (150, 400, 10), (150, 400, 150)
    assert list(
        compute_loss_per_population(simulate_counted_cells(HEALTHY_POPULATION, small, dying))
    ) == pytest.approx([0, 0, 1], abs=0.08)


def test_large_cells_are_never_outliers():
    assert (
        compute_loss_per_population(simulate_counted_cells(HEALTHY_POPULATION, (8, 100_000, 3000)))[
            1
        ]
        == 0
    )


@pytest.mark.parametrize("mito", [(0, 0), (0.2, 0.2), (10, 10)], ids=["none", "traces", "ambient"])
def test_small_nuclei_are_kept(mito):
    assert (
        compute_loss_per_population(
            simulate_counted_cells((900, 5000, mito[0]), (120, 1500, mito[1]))
        ).max()
        < 0.02
    )


def test_fixed_limits_apply_to_all_cell_types():
    table = simulate_counted_cells((500, 2000, 1800))
    mito_pct = 100 * table["total_counts_mt"] / table["total_counts"]
    for options, limit in (({}, 50), ({"max_mito": 40}, 40), ({"rule": "chi2"}, 100)):
        assert (cell_qc(table, **options).cells["reason"] == "high_mito").equals(mito_pct > limit)
    reasons = cell_qc(table, max_mito=100, min_features=900).cells["reason"]
    assert (reasons == "few_features").equals(table["detected"] < 900)
    with pytest.raises(InputError, match="min_features needs"):
        cell_qc(table.drop(columns="detected"), min_features=200)


@pytest.mark.parametrize(("cells", "mito"), [(300, 3000), (12, 3000), (300, 500)])
def test_a_sample_of_dead_cells_fails(cells, mito):
    samples = {
        "good": simulate_counted_cells((300, 4000, 150)),
        "dead": simulate_counted_cells((cells, 1000, mito)),
    }
    result = cell_qc(samples).samples
    assert list(result["verdict"]) == ["PASS", "FAIL"]
    assert "viability" in result["advice"][1]


def test_nuclear_fraction_adverse_sign_differs_for_cells_and_nuclei():
    table = simulate_counted_cells((900, 4000, 150), (40, 1200, 45), (40, 4000, 150))
    noise = np.random.default_rng(0).normal(0, 0.03, len(table))

    def get_modal_reasons(*fractions):
        fraction = (np.array(fractions)[table["kind"]] + noise).clip(0, 1)
        cells = cell_qc(table.assign(nuclear_fraction=fraction)).cells
        return list(cells["reason"].fillna("").groupby(table["kind"]).agg(lambda r: r.mode()[0]))

    assert get_modal_reasons(0.3, 0.7, 0.02) == ["", "damaged", "no_nucleus"]
    assert get_modal_reasons(0.7, 0.4, 0.9) == ["", "damaged", ""]


def test_only_high_spike_in_wells_are_excluded():
    table = simulate_counted_cells((90, 4000, 150), (3, 4000, 150), (3, 4000, 150))
    spikes = np.array([5, 60, 0.5])[table["kind"]] * np.linspace(0.8, 1.2, len(table))
    assert list(compute_loss_per_population(table.assign(altexps_ERCC_percent=spikes))) == [0, 1, 0]


def test_each_sample_counts_its_losses_by_reason():
    table = convert_to_seurat(
        simulate_experiment(sample_count=2, cell_count=100, damaged_fraction=0)
    ).assign(doublet=False)
    table.iloc[:30, table.columns.get_loc("doublet")] = True
    table.iloc[100:160, table.columns.get_loc("nFeature_RNA")] = np.nan
    table.iloc[30:33, table.columns.get_loc("percent.mt")] = 80
    samples = cell_qc(table).samples
    counts = samples[["lost_doublet", "lost_missing_metric", "lost_high_mito"]]
    assert counts.to_numpy().tolist() == [[30, 0, 3], [0, 60, 0]]
    assert list(samples.filter(like="lost_").sum(axis=1) + samples["kept_cells"]) == [100, 100]
    assert list(samples["verdict"]) == ["WARN", "FAIL"]
    assert "Load fewer cells" in samples["advice"][0]


def test_cell_type_with_high_loss_is_reported():
    table = simulate_counted_cells(HEALTHY_POPULATION, (50, 1000, 3000))
    table["mine"] = table["kind"].map({0: "fibroblast", 1: "myocyte"})
    result = cell_qc(table, cell_type_column="mine")
    max_loss_type = result.cell_types.iloc[0]
    assert list(max_loss_type[["cell_type", "cells", "lost", "main_reason"]]) == [
        *("myocyte", 50, 50, "high_mito")
    ]
    assert list(result.cell_types["warning"]) == [True, False]
    assert "myocyte (100% of 50" in result.notices[-1]
