"""The workflow as a Snakemake module, which is how snakedeploy installs it."""

import json
import shutil
import subprocess
import sys

import pytest
from workflow_runs import USER_FILE_CONTENT, read_result_table, write_sheet, write_user_files

from rnaverdict.schema.files import WORKFLOW

MAIN_SNAKEFILE = """
configfile: "config.yaml"

module rnaverdict:
    snakefile: {snakefile}
    config: config
    {directive}

use rule * from rnaverdict {renaming}

onsuccess:
    print("the main Snakefile's handler")
"""


def run_module(directory, config, *options, snakefile=None, directive="", renaming=""):
    snakefile = snakefile or repr(str(WORKFLOW / "Snakefile"))
    text = MAIN_SNAKEFILE.format(snakefile=snakefile, directive=directive, renaming=renaming)
    (directory / "workflow").mkdir(exist_ok=True)
    (directory / "workflow/Snakefile").write_text(text)
    (directory / "config.yaml").write_text(json.dumps(config, default=str))
    command = [sys.executable, "-m", "snakemake", "--cores", "2", *options]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True)


@pytest.fixture
def table_config(tmp_path):
    (tmp_path / "metrics.csv").write_text("sample,aligned_pct\na,95\n")
    return {"metrics": "metrics.csv"}


def test_module_writes_verdicts_and_preserves_user_files(genome_files, sheet_row, tmp_path):
    sheet = write_sheet(tmp_path / "sheet.csv", [sheet_row("b")])
    config, output_directory = (
        {"samples": sheet, "engine": "fast", **genome_files},
        tmp_path / "results",
    )
    process = run_module(tmp_path, config, "verdicts.tsv")
    assert process.returncode == 0, process.stderr
    assert "the main Snakefile's handler" in process.stdout
    assert read_result_table(output_directory, "metrics").loc["b", "sequenced_reads"] == 16_000

    write_user_files(output_directory, ["flags.tsv"])
    assert run_module(tmp_path, config | {"warn_alpha": 0.2}, "verdicts.tsv").returncode == 1
    assert (output_directory / "flags.tsv").read_text() == USER_FILE_CONTENT


@pytest.mark.parametrize("change", [{"renaming": "as qc_*"}, {"directive": 'prefix: "qc"'}])
def test_renamed_or_prefixed_rules_are_rejected(change, table_config, tmp_path):
    process = run_module(tmp_path, table_config, **change)
    assert process.returncode == 1 and "cannot be renamed or prefixed" in process.stderr


def test_a_module_from_git_needs_the_installed_package_of_its_version(table_config, tmp_path):
    repository = tmp_path / "repository"
    repository.mkdir()
    shutil.copy(WORKFLOW / "Snakefile", repository)
    commit = "git add . && git -c user.name=test -c user.email=test@example.org commit -m test"
    edit = "sed -i 's/^VERSION = .*/VERSION = None/' Snakefile"
    script = f"git init && {commit} && git tag same && {edit} && {commit} && git tag other"
    subprocess.run(script, shell=True, cwd=repository, check=True, capture_output=True)

    source = f'gitfile("{repository}", path="Snakefile", tag="%s")'
    rejected = run_module(tmp_path, table_config, snakefile=source % "other")
    assert rejected.returncode == 1 and "package of the same version" in rejected.stderr
    process = run_module(tmp_path, table_config, "verdicts.tsv", snakefile=source % "same")
    assert process.returncode == 0, process.stderr
    assert list(read_result_table(tmp_path / "results", "verdicts").index) == ["a"]
