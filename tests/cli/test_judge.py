import json
from pathlib import Path

import pandas as pd
import pytest
from simulated_tables import make_count_table, make_gene_body_table, make_metric_table

from rnaverdict.cli import main
from rnaverdict.schema.arrays import ARRAY_FILES
from rnaverdict.schema.result_files import GENOTYPE_COMPARISON_FILE, REPORT_FILES, RESULT_FILES


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    """Twelve simulated samples, of which S03 is mostly rRNA."""
    monkeypatch.chdir(tmp_path)
    metrics = make_metric_table()
    metrics.loc[2, "# Aligned Reads Overlapping rRNA"] *= 12
    metrics.to_csv("m.csv", index=False)
    make_gene_body_table().to_csv("g.csv")
    make_count_table().to_csv("c.csv")


def run_judge(arguments):
    return main(["judge", *arguments.split()])


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.glob("[!.]*")}


def test_qcdr_options_and_long_options_give_identical_files(tmp_path, capsys):
    assert run_judge("-qry m.csv -ref m.csv -gc g.csv -hist c.csv -wrna .2 -fla .01 -out a") == 0
    stdout = capsys.readouterr().out
    assert stdout.startswith("12 samples: 11 PASS, 1 FAIL\n  FAIL  S03 (rRNA")
    assert "a/report.html" in stdout
    long_options = "--gene-body g.csv --expression c.csv --warn-alpha .2 --fail-alpha .01"
    assert run_judge(f"m.csv --reference m.csv {long_options} --out b") == 0
    assert read_files(tmp_path / "a") == read_files(tmp_path / "b")
    absent = {"genes.tsv", GENOTYPE_COMPARISON_FILE, *ARRAY_FILES} - {"sign_off.tsv"}
    assert set(read_files(tmp_path / "a")) == {*RESULT_FILES, *REPORT_FILES} - absent


def test_stored_results_give_the_same_tables_again(tmp_path):
    run_judge("m.csv -gc g.csv -hist c.csv --out a --no-report")
    run_judge("a --out b --no-report")
    first, second = read_files(tmp_path / "a"), read_files(tmp_path / "b")
    assert set(second) == set(RESULT_FILES) - {GENOTYPE_COMPARISON_FILE}
    assert {name for name in first if first[name] != second[name]} == {"provenance.json"}


def test_rerun_removes_stale_outputs(tmp_path):
    (tmp_path / "l.csv").write_text("sample,label\nS01,high\nS02,high\nS03,low\n")
    run_judge("m.csv -gc g.csv -hist c.csv --labels l.csv --out a")
    assert pd.read_csv("a/validation.tsv", sep="\t").at[0, "auc"] == 1
    assert "Validation of the quality score" in (tmp_path / "a" / "report.html").read_text()
    run_judge("m.csv --out a --no-report")
    run_judge("m.csv --out b --no-report")
    rerun, fresh = read_files(tmp_path / "a"), read_files(tmp_path / "b")
    bases = [
        json.loads(files.pop("judgement.json")) | {"data_ids": None} for files in (rerun, fresh)
    ]
    assert rerun == fresh and bases[0] == bases[1]


@pytest.mark.parametrize(
    "arguments",
    ["a m.csv --out a", "m.csv --reference a --out a", "m.csv --cutoffs a/cutoffs.tsv --out a"],
)
def test_an_input_is_never_overwritten(tmp_path, capsys, arguments):
    run_judge("m.csv --out a --no-report")
    before = read_files(tmp_path / "a")
    assert run_judge(arguments) == 1
    assert "is an input" in capsys.readouterr().err
    assert read_files(tmp_path / "a") == before


def test_user_file_with_result_name_is_preserved(tmp_path):
    (tmp_path / "counts.tsv").write_text("mine")
    assert run_judge("m.csv --out .") == 1
    assert (tmp_path / "counts.tsv").read_text() == "mine"


def test_an_unreadable_sample_is_an_error_and_the_others_are_judged(tmp_path):
    metrics = pd.read_csv("m.csv").assign(status="measured")
    metrics.loc[12, ["Sample", "status", "status_reason"]] = ["cut", "unreadable", "truncated gzip"]
    metrics.to_csv("m.csv", index=False)
    assert run_judge("m.csv -hist c.csv --out a") == 1
    verdicts = pd.read_csv("a/verdicts.tsv", sep="\t", index_col=0)["verdict"]
    assert list(verdicts[["S01", "cut"]]) == ["PASS", "ERROR"]
    assert pd.read_csv("a/counts.tsv", sep="\t")["cut"].isna().all()
    assert pd.read_csv("a/cutoffs.tsv", sep="\t").at[0, "background"] == 12


def test_user_model_is_used_for_scores(tmp_path):
    model = Path(__file__).parents[1] / "fixtures" / "model_format_1.json"
    assert main(["judge", "m.csv", "--model", str(model), "--out", "a", "--no-report"]) == 0
    provenance = json.loads((tmp_path / "a" / "provenance.json").read_text())
    assert provenance["model"] == json.loads(model.read_text())["description"]


def test_option_overrides_config(tmp_path):
    (tmp_path / "config.yaml").write_text("cutoff_rule: percentile\nwarn_alpha: 0.3\n")
    run_judge("m.csv --config config.yaml -wrna 0.2 --out a --no-report")
    parameters = json.loads((tmp_path / "a" / "provenance.json").read_text())["parameters"]
    assert (parameters["cutoff_rule"], parameters["warn_alpha"]) == ("percentile", 0.2)


@pytest.mark.parametrize(
    "arguments, status",
    [
        ("--out a", 2),
        ("m.csv -qry m.csv --out a", 2),
        ("m.csv -fla 5 --out a", 2),
        ("m.csv -fla 0.3 --out a", 1),
        ("absent.csv --out a", 1),
        ("g.csv --out a", 1),
    ],
)
def test_invalid_arguments_or_data_write_nothing(tmp_path, arguments, status):
    assert run_judge(arguments) == status
    assert not (tmp_path / "a").exists()
