import numpy as np
import pandas as pd
import pytest
from simulated_tables import make_metric_table

from rnaverdict import judge

RRNA = "# Aligned Reads Overlapping rRNA"


def make_runs(run_count, rrna_factors=None, run_size=24):
    """Simulate stable runs run1, run2...; `rrna_factors` scales the rRNA by run number."""
    table = make_metric_table(run_count * run_size).drop(columns="Batch")
    run_numbers = np.arange(len(table)) // run_size + 1
    table[RRNA] = (table[RRNA] * pd.Series(run_numbers).map(rrna_factors or {}).fillna(1)).round()
    return table.assign(run=[f"run{n}" for n in run_numbers])


def get_drift_notices(table, **options):
    return [notice for notice in judge(table, **options).notices if "drifted" in notice]


def test_stable_runs_give_no_drift_notice():
    assert get_drift_notices(make_runs(50)) == []


@pytest.mark.parametrize("run_count, outlier_run", [(4, 4), (12, 7)])
def test_drift_notice_names_only_the_outlier_run(run_count, outlier_run):
    (notice,) = get_drift_notices(make_runs(run_count, {outlier_run: 2.5}))
    assert notice.startswith(f"Run 'run{outlier_run}' has drifted") and "rRNA" in notice
    assert "The same" not in notice


def test_persistent_shift_gives_one_notice():
    (notice,) = get_drift_notices(make_runs(20, dict.fromkeys(range(15, 21), 2)))
    assert notice.startswith("Run 'run15'") and notice.endswith("'run19', 'run20'.")


def test_gradual_drift_is_reported():
    assert (
        "run30"
        in get_drift_notices(make_runs(30, {20 + step: 1.06**step for step in range(1, 11)}))[-1]
    )


def test_new_run_is_compared_with_baseline_runs():
    table = make_runs(6, {6: 2.5})
    is_new = table["run"] == "run6"
    (notice,) = get_drift_notices(table[is_new].drop(columns="run"), reference=table[~is_new])
    assert notice.startswith("This run has drifted")


def test_per_sample_accessions_are_not_treated_as_runs():
    assert get_drift_notices(make_runs(30, {30: 5}, run_size=1)) == []


def test_run_names_are_preserved():
    table = make_runs(4, {4: 2.5}).replace({"run": {"run1": "v1", "run4": "v1.0"}})
    assert get_drift_notices(table)[0].startswith("Run 'v1.0' has drifted")
