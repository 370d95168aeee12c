"""Compare with R SampleQC's simulations and calls, and with the authors' labels of real data."""

import numpy as np
import pandas as pd
import pytest
from cell_data import compute_f1
from scipy.stats import spearmanr

from rnaverdict import cell_qc


@pytest.fixture
def table_reader(real_data):
    return lambda name: pd.read_csv(real_data / "cells" / f"{name}.tsv.gz", sep="\t")


def test_sim01_matches_truth_and_r_mmd(table_reader):
    truth = table_reader("simulated/sim01.truth")
    result = cell_qc(table_reader("simulated/sim01"))
    outlier, is_low_quality = result.cells["outlier"], truth["is_outlier"] == 1
    assert compute_f1(outlier, is_low_quality) > 0.9
    assert outlier[~is_low_quality].groupby(truth["true_celltype"]).mean().max() < 0.015
    assert (
        len(pd.crosstab(result.cells["group"], truth["true_group"]).stack().loc[lambda n: n > 0])
        == 4
    )
    r_mmd = table_reader("simulated/sim01.r_mmd").set_index("sample_id").to_numpy()
    pairs = np.triu_indices(len(r_mmd), 1)
    assert spearmanr(result.mmd.to_numpy()[pairs], r_mmd[pairs])[0] > 0.95


def test_shekhar_labeled_cell_types_are_kept(table_reader):
    types = cell_qc(table_reader("tables/Shekhar")).cell_types.set_index("cell_type")
    assert types["cells"]["MG (Mueller Glia)"] == 2945
    assert types["lost_pct"].max() < 5


@pytest.mark.parametrize("name", ["hughes_sn", "tm_10x_lung", "pbmc4k_half", "neutrophils"])
def test_real_cell_type_loss_is_below_10_percent(table_reader, name):
    table = table_reader(f"real/{name}/cells").assign(
        cell_type=table_reader(f"real/{name}/truth")["label"]
    )
    assert cell_qc(table).cell_types.query("cells >= 50")["lost_pct"].max() < 10


def test_real_ambient_tail_is_excluded(table_reader):
    is_kept = ~cell_qc(table_reader("real/pbmc4k_raw/cells")).cells["outlier"]
    assert compute_f1(is_kept, table_reader("real/pbmc4k_raw/truth")["bad"] == 0) > 0.98


@pytest.mark.parametrize("name", ["ilicic_train", "dropletqc"])
def test_real_low_quality_cells_are_detected(table_reader, name):
    is_low_quality = table_reader(f"real/{name}/truth")["bad"].dropna() == 1
    assert (
        compute_f1(
            cell_qc(table_reader(f"real/{name}/cells")).cells["outlier"][is_low_quality.index],
            is_low_quality,
        )
        >= 0.7
    )


@pytest.mark.parametrize("name", ["Shekhar", "Zeisel", "hgsoc"])
def test_chi2_calls_overlap_r_calls(table_reader, name):
    result = cell_qc(table_reader(f"tables/{name}"), rule="chi2", k=1)
    own_calls, r_calls = (
        result.cells["outlier"],
        table_reader(f"tables/{name}.r_calls")["outlier_K1"] == 1,
    )
    assert (own_calls & r_calls).sum() / (own_calls | r_calls).sum() > 0.8
    assert any("disagrees" in notice for notice in result.notices) == (name == "Zeisel")
