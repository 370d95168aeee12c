"""The installed product: a wheel, used from another directory as the docs describe."""

import os
import re
import shlex
import subprocess
import sys
import sysconfig

import click
import pytest
import yaml
from labeled_cohorts import make_labeled_table
from workflow_runs import read_result_table, run_workflow, write_config

from rnaverdict import __version__
from rnaverdict.cli import cli
from rnaverdict.readers.config import load_config_schema
from rnaverdict.schema.files import WORKFLOW
from rnaverdict.schema.metrics import LEADING_COLUMNS, METRICS, TRAILING_COLUMNS

PAGES = sorted(
    page for glob in ("*.md", "config/*.md", "docs/*.md") for page in WORKFLOW.glob(glob)
)


def read_shell_lines(page):
    blocks = re.findall(r"(?ms)^```(?:sh|bash)\n(.*?)^```", page.read_text())
    return "".join(blocks).replace("\\\n", " ").splitlines()


@pytest.fixture(scope="module")
def wheel_environment(tmp_path_factory):
    """An environment with the wheel and this interpreter's libraries, but no editable install."""
    directory = tmp_path_factory.mktemp("installed")
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", directory, WORKFLOW], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", directory / "env"], check=True)
    python = directory / "env" / "bin" / "python"
    subprocess.run(
        [*pip, "--python", python, "install", "--no-deps", *directory.glob("*.whl")], check=True
    )
    site = next((directory / "env" / "lib").glob("python*/site-packages"))
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return {**os.environ, "PYTHONPATH": "", "PATH": f"{python.parent}:{os.environ['PATH']}"}


def test_tutorial_runs_from_an_installed_wheel(wheel_environment, tmp_path):
    make_labeled_table()[0].to_csv(tmp_path / "labelled.csv", index=False)
    script = [
        *read_shell_lines(WORKFLOW / "docs/tutorial.md"),
        "rnaverdict train labelled.csv --out model",
    ]
    subprocess.run(
        ["bash", "-ec", "\n".join(script)], cwd=tmp_path, env=wheel_environment, check=True
    )

    assert "site-packages" in (tmp_path / "study/results/logs/snakemake.log").read_text()
    faults = read_result_table(tmp_path / "sim", "truth")["fault"]
    verdicts = read_result_table(tmp_path / "study/results", "verdicts")
    failed = verdicts[verdicts["verdict"] == "FAIL"]["causes"].str.split(",").str[0]
    assert dict(failed) == dict(faults[faults != "none"]) and len(failed) == 2
    assert read_result_table(tmp_path / "rejudged", "verdicts").equals(verdicts)
    late_sample = read_result_table(tmp_path / "late/results", "verdicts").loc["late_arrival"]
    assert late_sample["verdict"] == "FAIL" and late_sample["causes"].startswith("mitochondrial")
    assert (tmp_path / "cell_qc/report.html").exists() and (tmp_path / "model/model.json").exists()


def test_judge_train_and_cells_rules_need_no_genome(tmp_path):
    metrics, labels = make_labeled_table()
    metrics.to_csv(tmp_path / "metrics.csv", index=False)
    labels.to_csv(tmp_path / "labels.csv")
    simulate = ["simulate", "cells", "--out", str(tmp_path), "--cells", "3000"]
    cli.main(simulate, standalone_mode=False)
    config = write_config(
        tmp_path,
        metrics="metrics.csv",
        train={"labels": "labels.csv"},
        cells={"inputs": ["cell_metrics.tsv"], "k": 2},
    )
    process = run_workflow(config)
    assert process.returncode == 0, process.stderr
    output_directory = tmp_path / "results"
    assert list(read_result_table(output_directory, "verdicts").index) == list(labels.index)
    assert list(read_result_table(output_directory / "training", "scores")["label"]) == list(labels)
    assert read_result_table(output_directory / "cells", "samples")["cells"].sum() == 3000


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(WORKFLOW)))
def test_documented_commands_and_links_are_valid(page):
    for line in read_shell_lines(page):
        program, *arguments = shlex.split(line, comments=True) or [""]
        if program.endswith("rnaverdict"):
            command, context = cli, click.Context(cli)
            while isinstance(command, click.Group):
                command = command.get_command(context, arguments.pop(0))
            command.make_parser(context).parse_args(arguments)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked_page = page.parent / target if target else page
        assert linked_page.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked_page.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_citation_and_changelog_match_the_package_version():
    assert yaml.safe_load((WORKFLOW / "CITATION.cff").read_text())["version"] == __version__
    assert re.search(r"(?m)^## (\d.*)", (WORKFLOW / "CHANGELOG.md").read_text())[1] == __version__


def test_every_config_key_and_column_is_documented():
    keys = load_config_schema()["properties"]
    for page, names in (
        ("config/README.md", [*keys, *keys["cells"]["properties"], *keys["train"]["properties"]]),
        ("docs/outputs.md", [*METRICS, *LEADING_COLUMNS, *TRAILING_COLUMNS]),
    ):
        text = (WORKFLOW / page).read_text()
        assert [name for name in names if not re.search(f"`{name}[`:]", text)] == []
