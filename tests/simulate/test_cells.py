import numpy as np
import pandas as pd
import pytest
from scipy.stats import kurtosis

from rnaverdict import InputError
from rnaverdict.simulate.cells import METRICS, simulate_cells, simulate_leakage


def compute_residuals(table):
    undamaged = table[table["is_outlier"] == 0]
    return undamaged[METRICS] - undamaged.groupby(["sample_id", "true_celltype"])[
        METRICS
    ].transform("mean")


def test_simulation_matches_published_structure():
    table = simulate_cells(cells=40_000, seed=1)
    assert (len(table), table["sample_id"].nunique()) == (40_000, 20)
    assert table.groupby("true_group")["true_celltype"].agg(frozenset).nunique() == 4
    assert table["is_outlier"].mean() == pytest.approx(0.08, abs=0.03)
    assert list(compute_residuals(table).std()) == pytest.approx([0.15, 0.13, 0.54], rel=0.3)


def test_t_distributed_cells_have_heavy_tails():
    design = {"cells": 20_000, "cell_types": 1}
    assert abs(kurtosis(compute_residuals(simulate_cells(**design))["log_counts"])) < 0.2
    assert kurtosis(compute_residuals(simulate_cells(**design, df=5))["log_counts"]) > 2


def test_leakage_preserves_mitochondrial_counts():
    # 1,000 of 10,000 counts are mitochondrial; half of the other 9,000 and of 2,000 features stay.
    cells = np.tile([4, np.log10(2000), np.log(1 / 9)], (500, 1))
    expected = [np.log10(5500), 3, np.log(1001 / 4501)]
    assert simulate_leakage(np.random.default_rng(0), cells, 0.5).mean(axis=0) == pytest.approx(
        expected, abs=0.005
    )


@pytest.mark.parametrize("damage", ["leak", "scatter", "mito", "debris"])
def test_seed_determines_output(damage):
    first, same_seed, other_seed = (
        simulate_cells(cells=500, damage=damage, seed=s) for s in (1, 1, 2)
    )
    pd.testing.assert_frame_equal(first, same_seed)
    assert not first.equals(other_seed)


@pytest.mark.parametrize("design", [{"groups": 4, "cell_types": 2}, {"cells": 5, "samples": 6}])
def test_infeasible_design_is_rejected(design):
    with pytest.raises(InputError):
        simulate_cells(**design)
