import sys

import numpy as np
import pandas as pd
import pytest
from cell_data import MAIN_TYPE, simulate_experiment
from scipy.spatial.distance import cdist, pdist, squareform

from rnaverdict import InputError, cell_qc
from rnaverdict.cells.distances import compute_mmd, embed_mds
from rnaverdict.cells.samples import apply_mad_filter
from rnaverdict.simulate.cells import METRICS

TWO_TYPES = ((0.5, MAIN_TYPE), (0.5, (3.2, 3.05, -5.5)))


def concatenate_experiments(*tables):
    named = [t.assign(sample_id=f"{n}" + t["sample_id"]) for n, t in enumerate(tables)]
    return pd.concat(named, ignore_index=True)


@pytest.fixture(scope="module")
def two_group_table():
    return concatenate_experiments(
        simulate_experiment(sample_count=8, cell_count=400),
        simulate_experiment(TWO_TYPES, sample_count=6, cell_count=400),
    )


def test_mmd_matches_the_sum_over_all_pairs_of_cells():
    rng = np.random.default_rng(0)
    samples = [rng.normal(size=(300, 2)), 5 + rng.normal(size=(400, 2)) * [4, 0.2]]
    whitening = np.linalg.inv(np.linalg.cholesky(np.cov(np.vstack(samples).T))).T
    a, b = ((sample - sample.mean(axis=0)) @ whitening for sample in samples)
    within = sum(np.exp(-pdist(x, "sqeuclidean") / 2).mean() for x in (a, b))
    exact = within - 2 * np.exp(-cdist(a, b, "sqeuclidean") / 2).mean()
    assert compute_mmd(samples, rng)[0, 1] == pytest.approx(exact, rel=0.2)


def test_mds_preserves_planar_distances():
    points = np.random.default_rng(0).normal(size=(7, 2))
    assert pdist(embed_mds(squareform(pdist(points, "sqeuclidean")))) == pytest.approx(
        pdist(points)
    )


def test_mad_filter_is_one_sided():
    # The median is 0 and the MAD is 1, so the limit is 2.5 × 1.4826 = 3.7.
    values = np.array([-4, -1, -1, 0, 1, 1, 3.6])[:, None]
    assert list(np.flatnonzero(apply_mad_filter(values, np.array([-1])))) == [0]
    assert not apply_mad_filter(values, np.array([1])).any()


def test_groups_follow_cell_types_and_accept_per_group_k(two_group_table):
    result = cell_qc(two_group_table, k="1,2", exclude_groups=["SG2"])
    assert list(result.samples["group"]) == ["SG1"] * 8 + ["SG2"] * 6
    assert [group["k"] for group in result.model["groups"]] == [1, 2]
    assert list(result.samples["verdict"][8:]) == ["FAIL"] * 6
    assert set(result.cells["reason"][8 * 400 :]) == {"excluded_group"}


@pytest.mark.parametrize("settings", [{"k": [1, 2, 3]}, {"exclude_groups": "SG7"}])
def test_settings_must_match_the_groups(two_group_table, settings):
    with pytest.raises(InputError, match="the groups are SG1, SG2"):
        cell_qc(two_group_table, **settings)


def test_a_uniform_experiment_is_one_group():
    assert set(
        cell_qc(simulate_experiment(TWO_TYPES, sample_count=40, cell_count=300)).samples["group"]
    ) == {"SG1"}


@pytest.mark.parametrize("normal_sample_count", [5, 14])
def test_single_outlier_sample_is_isolated_and_flagged(normal_sample_count):
    table = concatenate_experiments(
        simulate_experiment(sample_count=normal_sample_count, cell_count=400),
        simulate_experiment(TWO_TYPES, sample_count=1),
    )
    samples = cell_qc(table).samples
    assert list(samples["group"]) == ["SG1"] * normal_sample_count + ["SG2"]
    assert "unlike any other" in samples["reasons"][normal_sample_count]


def test_a_shifted_sample_is_flagged_and_keeps_its_cells():
    table = simulate_experiment(sample_count=8, cell_count=400, damaged_fraction=0)
    table.loc[table["sample_id"] == "s2", METRICS] -= [0.8, 0.7, 0]
    samples = cell_qc(table).samples
    assert list(samples.index[samples["verdict"] != "PASS"]) == [2]
    assert "log10 counts is 0." in samples["reasons"][2]
    assert samples["outlier_pct"][2] < 1


def test_unusual_proportions_are_flagged_and_rare_type_is_kept():
    skewed = ((0.12, TWO_TYPES[0][1]), (0.88, TWO_TYPES[1][1]))
    table = concatenate_experiments(
        simulate_experiment(TWO_TYPES, sample_count=9, cell_count=400),
        simulate_experiment(skewed, sample_count=1),
    )
    result = cell_qc(table)
    assert list(result.samples["verdict"]) == ["PASS"] * 9 + ["WARN"]
    rare = (table["sample_id"] == "1s0") & (table["kind"] == 0) & ~table["bad"]
    assert result.cells["outlier"][rare].mean() < 0.05


def test_missing_umap_error_names_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "umap", None)
    with pytest.raises(InputError, match="pip install umap-learn"):
        cell_qc(simulate_experiment(cell_count=50), umap=True)
