"""Invalid input is rejected with an error message before any job starts."""

import shutil
import sys
from pathlib import Path

import pytest
from workflow_runs import run_snakemake, run_workflow, write_config, write_sheet

from rnaverdict.cli import main


@pytest.fixture
def settings(tmp_path, genome_files, sheet_row):
    return {"samples": write_sheet(tmp_path / "sheet.csv", [sheet_row("a")]), **genome_files}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"engin": "fast"}, "unknown key `engin`. Did you mean `engine`?"),
        ({"preview": 0}, "`preview`: 0 is less than the minimum"),
        ({"cells": {"input": ["x"]}}, "unknown key `cells.input`"),
        ({"fasta": "absent.fa"}, "absent.fa does not exist"),
        ({"fasta": None}, "No genome is given"),
        ({"gtf": None}, "No annotation is given"),
        ({"fasta": "other.fa"}, "do not match the genome's"),
        ({"star_index": "."}, "not a whole STAR index"),
        ({"cutoffs": "results/cutoffs.tsv"}, "lies where this run writes"),
        ({"reference": "results"}, "lies where this run writes"),
        ({"reference": "baseline"}, "another annotation"),
    ],
)
def test_invalid_config_is_rejected_before_any_job(tmp_path, settings, capsys, overrides, message):
    (tmp_path / "other.fa").write_text(">1\nACGT\n")
    for name in ("results", "baseline"):
        (tmp_path / name).mkdir()
    if "cutoffs" in overrides:
        (tmp_path / "results" / "cutoffs.tsv").write_text("mine")
    (tmp_path / "baseline" / "provenance.json").write_text(
        '{"format_version": 1, "measurement": {"annotation_fingerprint": "other"}}'
    )
    assert main(["run", "--config", str(write_config(tmp_path, **settings | overrides))]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "results" / "logs").exists()


def test_usage_error_exits_with_status_2(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["run"]) == main(["run", "--engine", "warp"]) == 2


@pytest.mark.parametrize(
    "arguments", ["run --samples a --samples=b", "train m --labels a --labels b"]
)
def test_repeated_path_option_is_rejected(arguments, capsys):
    assert main([*arguments.split(), "--out", "unused"]) == 2
    assert "is given 2 times" in capsys.readouterr().err


def test_missing_tool_is_reported_before_any_job(tmp_path, settings):
    (tmp_path / "bin").mkdir()
    for program in ("bash", "which"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    path = f"{tmp_path / 'bin'}:{Path(sys.executable).parent}"
    process = run_workflow(
        write_config(tmp_path, **settings), env={"PATH": path, "HOME": str(tmp_path)}
    )
    assert process.returncode == 1
    assert "Not on PATH: bbduk.sh, STAR" in process.stderr and "Traceback" not in process.stderr
    assert [log.name for log in (tmp_path / "results" / "logs").iterdir()] == ["snakemake.log"]


def test_plain_snakemake_reports_an_invalid_sheet_without_a_traceback(tmp_path, settings):
    write_sheet(settings["samples"], [{"sample": "a", "fastq_1": "absent.fq"}])
    process = run_snakemake(write_config(tmp_path, **settings))
    assert process.returncode == 1
    assert "sheet.csv, row 2: fastq_1" in process.stderr and "Traceback" not in process.stderr
