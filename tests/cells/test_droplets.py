import numpy as np
import pandas as pd
import pytest
from cell_data import convert_to_seurat, simulate_experiment

from rnaverdict import cell_qc
from rnaverdict.cells.empty import is_empty


def simulate_populations(*specs):
    """Return counts and population indices for `specs` of (barcode count, median counts)."""
    rng = np.random.default_rng(0)
    counts = [np.round(median_counts * 10 ** rng.normal(0, 0.18, n)) for n, median_counts in specs]
    return np.concatenate(counts), np.repeat(range(len(specs)), [n for n, _ in specs])


@pytest.mark.parametrize(
    ("cells", "empty"),
    [
        ([(1000, 5000)], []),
        ([(1000, 20000), (9000, 700)], []),
        ([(1000, 60)], []),
        ([(3, 200_000), (1000, 250)], []),
        ([(1000, 5000)], [(300, 30)]),
        ([(1000, 8000)], [(3000, 150)]),
        ([(500, 12000)], [(60_000, 2), (40_000, 500)]),
        ([(1000, 20000), (500, 900)], [(20_000, 40)]),
        ([(300, 5000)], [(60_000, 2), (90_000, 400)]),
        ([(3000, 15_000)], [(60_000, 2), (50_000, 1200)]),
        ([(2000, 6000)], [(50_000, 500)]),
    ],
)
def test_empty_droplets_are_distinguished_from_small_cells(cells, empty):
    counts, population = simulate_populations(*cells, *empty)
    called, truth = is_empty(counts), population >= len(cells)
    assert called[~truth].mean() < (0.05 if empty else 0.001)
    assert (~called[truth]).sum() <= 0.001 * truth.sum()


@pytest.mark.parametrize("rule", ["posterior", "chi2"])
def test_empty_droplets_never_become_a_cell_type(rule):
    cells = convert_to_seurat(simulate_experiment(sample_count=1, damaged_fraction=0))
    counts, _ = simulate_populations((8000, 40))
    empty_droplets = {
        "orig.ident": "s0",
        "nCount_RNA": counts,
        "nFeature_RNA": counts,
        "percent.mt": 0,
    }
    result = cell_qc(pd.concat([cells, pd.DataFrame(empty_droplets).rename(index=str)]), rule=rule)
    assert set(result.cells["reason"][800:]) == {"empty_droplet"}
    assert result.cells["outlier"][:800].mean() < 0.03
    assert result.samples["verdict"][0] == "PASS"


def test_ambient_only_run_has_no_cells():
    assert is_empty(simulate_populations((50_000, 2), (60_000, 80))[0]).mean() > 0.999


def test_small_cells_separated_from_empty_droplets_are_kept():
    counts, population = simulate_populations((1500, 12_000), (200, 1000), (20_000, 25))
    outlier = cell_qc(pd.DataFrame({"total_counts": counts})).cells["outlier"]
    assert list(outlier.groupby(population).mean()) == pytest.approx([0, 0, 1], abs=0.02)


def test_a_table_of_transformed_metrics_keeps_a_type_of_very_small_cells():
    table = simulate_experiment(
        ((0.6, (3.3, 3.0, -3.5)), (0.4, (1.7, 1.6, -3.5))), damaged_fraction=0
    )
    assert cell_qc(table).cells["outlier"].mean() < 0.01


def test_min_counts_overrides_empty_droplet_detection():
    table = convert_to_seurat(simulate_experiment(sample_count=1))
    cells = cell_qc(table, min_counts=5000).cells
    assert (cells["reason"] == "empty_droplet").equals(table["nCount_RNA"] < 5000)


@pytest.mark.parametrize("logit_mito", [-8.5, -4.5])
def test_discrete_mito_levels_cause_no_outliers(logit_mito):
    table = convert_to_seurat(
        simulate_experiment(((1, (3.6, 3.3, logit_mito)),), damaged_fraction=0, cell_count=1500)
    )
    if logit_mito > -5:
        table["percent.mt"] = table["percent.mt"].round()
    assert (table["percent.mt"] == 0).mean() > 0.03
    assert cell_qc(table).cells["outlier"].mean() < 0.02


def test_doublets_are_excluded_without_affecting_other_calls():
    table = simulate_experiment(sample_count=2)
    doublets = table[:200].assign(log_counts=4.6, cell_id="d" + table["cell_id"][:200])
    combined = pd.concat([table, doublets], ignore_index=True)
    combined["scDblFinder.class"] = ["singlet"] * len(table) + ["doublet"] * 200
    cells = cell_qc(combined).cells
    assert set(cells["reason"][len(table) :]) == {"doublet"}
    pd.testing.assert_frame_equal(cells[: len(table)], cell_qc(table).cells)
