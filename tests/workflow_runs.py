"""Run the real workflow from a test, and read its outputs."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from rnaverdict.schema.files import WORKFLOW

USER_FILE_CONTENT = "the user's own\n"
TABLES = ("metrics", "counts", "gene_body", "verdicts", "flags", "cutoffs", "endpoints")
FASTQC_METRICS = (
    *("overrepresented_pre_pct", "overrepresented_post_pct"),
    *("adapter_pre_pct", "adapter_post_pct", "base_quality"),
)
TOLERANCES = {
    **dict.fromkeys(FASTQC_METRICS, 0.1),
    **dict.fromkeys(("gene_body_auc", "gene_body_bias"), 0.005),
    "gc_pct": 1,  # FastQC rounds down to a whole number
    "duplicate_pct": 1e-4,  # Picard prints six decimals of the fraction
}


def write_sheet(path, rows):
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, {column: None for row in rows for column in row})
        writer.writeheader()
        writer.writerows(rows)
    return path


def write_config(directory, **config):
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "config.yaml").write_text(json.dumps(config, default=str))
    return directory / "config.yaml"


def build_run_command(config, *options):
    return [sys.executable, "-m", "rnaverdict", "run", "--config", config, *options]


def run_workflow(config, *options, **popen_options):
    return subprocess.run(
        build_run_command(config, *options), capture_output=True, text=True, **popen_options
    )


def run_snakemake(config, *options, **popen_options):
    arguments = [sys.executable, "-m", "snakemake", "--snakefile", WORKFLOW / "Snakefile"]
    arguments += ["--cores", "2", "--configfile", config, "--directory", config.parent, *options]
    return subprocess.run(arguments, capture_output=True, text=True, **popen_options)


def install_tool_stub(directory, name, script):
    """Return an environment in which `script` replaces the tool `name`, available as $real."""
    tool = directory / "bin" / name
    tool.parent.mkdir()
    tool.write_text(f"#!/bin/sh\nreal={shutil.which(name)}\n{script}\n")
    tool.chmod(0o755)
    return {**os.environ, "PATH": f"{tool.parent}{os.pathsep}{os.environ['PATH']}"}


def list_output_files(output_directory):
    """Return the relative file paths, except hidden ones: the output manifest and Snakemake's."""
    names = (
        path.relative_to(output_directory) for path in output_directory.rglob("*") if path.is_file()
    )
    return sorted(str(name) for name in names if not re.search(r"(^|/)\.", str(name)))


def write_user_files(output_directory, names):
    for name in names:
        (output_directory / name).parent.mkdir(parents=True, exist_ok=True)
        (output_directory / name).write_text(USER_FILE_CONTENT)


def read_executed_rules(output_directory):
    """Return the sorted rule names of the last run, once for each job."""
    return sorted(
        re.findall(
            r"(?m)^(?:local)?rule (\w+):", (output_directory / "logs/snakemake.log").read_text()
        )
    )


def read_result_table(output_directory, name):
    frame = pd.read_csv(
        output_directory / f"{name}.tsv",
        sep="\t",
        converters={0: str},
        keep_default_na=False,
        na_values={},
    )
    frame = frame.set_index(frame.columns[0])
    return frame.mask(frame == "NA").apply(_convert_if_numeric)


def _convert_if_numeric(column):
    try:
        return pd.to_numeric(column)
    except ValueError:
        return column


def read_table_bytes(output_directory):
    return {name: (output_directory / f"{name}.tsv").read_bytes() for name in TABLES}


def assert_engines_agree(tools_directory, fast_directory):
    assert (tools_directory / "counts.tsv").read_bytes() == (
        fast_directory / "counts.tsv"
    ).read_bytes()
    tools_metrics, fast_metrics = (
        read_result_table(tools_directory, "metrics"),
        read_result_table(fast_directory, "metrics"),
    )
    for column in tools_metrics.select_dtypes("number").columns.drop(
        ["gene_body_deviation", "gene_body_ks"]
    ):
        expected = pytest.approx(
            list(tools_metrics[column]), abs=TOLERANCES.get(column, 0), nan_ok=True
        )
        assert list(fast_metrics[column]) == expected, column
    curves = [
        read_result_table(output_directory, "gene_body").to_numpy(float)
        for output_directory in (tools_directory, fast_directory)
    ]
    assert curves[1] == pytest.approx(curves[0], abs=0.01, nan_ok=True)
    for column in ("verdict", "causes"):
        assert read_result_table(tools_directory, "verdicts")[column].equals(
            read_result_table(fast_directory, "verdicts")[column]
        )
