import gzip
import json

import pandas as pd
import pytest
from cell_data import compute_f1, simulate_experiment

from rnaverdict import InputError, cell_qc
from rnaverdict.cells.result import CellResult
from rnaverdict.cli import main

NAMES = ["007", "NA", 'a "b"\t<i>$x$', "=é/1e5"]


def run_cells_command(*arguments):
    return main(["cells", *map(str, arguments), "--no-report"])


@pytest.fixture
def table_path(tmp_path):
    frame = simulate_experiment(cell_count=200).sample(frac=1, random_state=0)
    frame["sample_id"] = frame["sample_id"].map({f"s{n}": name for n, name in enumerate(NAMES)})
    frame.to_csv(tmp_path / "in.csv", index=False)
    return tmp_path / "in.csv"


def test_cells_command_detects_simulated_outliers(tmp_path):
    assert (
        main(["simulate", "cells", "--out", str(tmp_path), "--cells", "8000", "--groups", "1"]) == 0
    )
    assert run_cells_command(tmp_path / "cell_metrics.tsv", "--out", tmp_path / "qc") == 0
    called = pd.read_csv(tmp_path / "qc" / "cells.tsv.gz", sep="\t")
    truth = pd.read_csv(tmp_path / "cell_truth.tsv", sep="\t")
    assert compute_f1(called["outlier"], truth["is_outlier"] == 1) > 0.8


def test_outputs_preserve_order_and_names_and_match_api(table_path, tmp_path):
    assert run_cells_command(table_path, "--out", tmp_path / "qc") == 0
    stored, api_result = CellResult.read(tmp_path / "qc"), cell_qc(table_path)
    input_table = pd.read_csv(table_path, dtype=str, keep_default_na=False)
    assert stored.cells[["cell_id", "sample_id"]].equals(input_table[["cell_id", "sample_id"]])
    assert stored.cells["outlier"].equals(api_result.cells["outlier"])
    assert sorted(stored.mmd.index) == sorted(NAMES)
    text = gzip.decompress((tmp_path / "qc" / "cells.tsv.gz").read_bytes()).decode()
    assert "\tgroup\tcomponent\tmahalanobis\tp_value\toutlier\treason" in text
    assert "\ttrue\tdamaged\t" in text


def test_rerun_is_reproducible_and_removes_stale_outputs(table_path, tmp_path):
    main(["cells", str(table_path), "--out", str(tmp_path / "b"), "--write-h5ad"])
    assert {"report.html", "cells.h5ad"} < {path.name for path in (tmp_path / "b").iterdir()}
    for name in "ab":
        run_cells_command(table_path, "--out", tmp_path / name, "--seed", 3)
    first, second = ({p.name: p.read_bytes() for p in (tmp_path / n).iterdir()} for n in "ab")
    assert first == second


def test_unmanaged_file_is_not_overwritten(table_path, tmp_path):
    (tmp_path / "samples.tsv").write_text("my sheet")
    assert run_cells_command(table_path, "--out", tmp_path) == 1
    assert (tmp_path / "samples.tsv").read_text() == "my sheet"


def test_an_input_is_never_overwritten(table_path, tmp_path, capsys):
    assert run_cells_command(table_path.rename(tmp_path / "samples.tsv"), "--out", tmp_path) == 1
    assert "would be overwritten" in capsys.readouterr().err


@pytest.mark.parametrize(
    "invalid_option",
    [
        "--k=0",
        "--max-mito=0",
        "--min-features=-1",
        "--k=two",
        "--alpha=2",
        "--seed=-1",
        "--exclude-components=mito",
    ],
)
def test_invalid_option_exits_with_status_2(table_path, tmp_path, invalid_option):
    assert run_cells_command(table_path, "--out", tmp_path / "qc", invalid_option) == 2


def test_newer_result_format_is_rejected(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format_version": 2, "groups": []}))
    with pytest.raises(InputError, match="newer rnaverdict"):
        CellResult.read(tmp_path)
