"""Every config key reaches a job, and every key for judging changes the results."""

import json
import re
import shutil
from pathlib import Path

import pytest
from simulated_tables import make_count_table, make_gene_body_table, make_metric_table
from workflow_runs import run_workflow, write_config, write_sheet

from rnaverdict.cells.settings import CellSettings
from rnaverdict.cli import main
from rnaverdict.readers.config import load_config_schema
from rnaverdict.verdict.judging import FILE_OPTIONS, VALUE_OPTIONS

MODEL = Path(__file__).parents[1] / "fixtures" / "model_format_1.json"
JUDGE_VALUES = {
    "samples": "sheet.csv",
    "gene_body": "curves.csv",
    "expression": "other_counts.csv",
    "reference": "reference.csv",
    "decisions": "decisions.csv",
    "cutoffs": "cutoffs.csv",
    "model": "model.json",
    "labels": "labels.csv",
    "marker_genes": "other_genes.txt",
    "contaminant_genes": "other_genes.txt",
    "cutoff_rule": "percentile",
    "warn_alpha": 0.2,
    "fail_alpha": 0.01,
    "ugp_limit": 9_000_000,
    "seed": 7,
    "limits": {"absolute": {"rrna_pct": {"warn": 1}}},
    "protocol": "three_prime",
    "title": "A title",
}
# tests/identity/test_genotypes.py and tests/verdict/test_rejudging.py cover their effect.
JUDGE_FLAGS = {"shared_subjects": True, "reset_settings": True}
# With these the plan has other jobs or outputs.
PLAN_VALUES = {
    "engine": "fast",
    "keep_bam": False,
    "keep_sorted_bam": True,
    "keep_trimmed_reads": True,
}
# test_machine.py, test_star_index.py and test_ena.py cover these, with a run or a server.
OTHER_KEYS = {"cores", "star_index", "ena_url"}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("config_keys")
    make_metric_table().assign(unique_positions=1e6).to_csv(directory / "metrics.csv", index=False)
    baseline = make_metric_table(seed=1).assign(Sample=list("abcdefghijkl"))
    baseline.to_csv(directory / "reference.csv", index=False)
    make_gene_body_table().to_csv(directory / "curves.csv")
    make_count_table().to_csv(directory / "counts.csv")
    make_count_table(seed=1).to_csv(directory / "other_counts.csv")
    shutil.copy(MODEL, directory / "model.json")
    for name, text in {
        "sheet.csv": "sample,group\nS01,liver\n",
        "decisions.csv": "sample,decision\nS01,drop\n",
        "cutoffs.csv": "metric,warn,fail\nunique_pct,90,85\n",
        "labels.csv": "sample,label\nS01,low\nS02,high\n",
        **{f"{name}.txt": f"gene{i}\n" for i, name in enumerate(("a", "b", "other_genes"))},
    }.items():
        (directory / name).write_text(text)
    return directory


def run_judge_with_config(directory, output_directory, **overrides):
    """Return the title and the tables that `rnaverdict judge --config` writes."""
    config = {"metrics": "metrics.csv", "expression": "counts.csv"}
    config |= {"marker_genes": "a.txt", "contaminant_genes": "b.txt"}
    path = write_config(directory, **config | overrides)
    assert (
        main(["judge", "--config", str(path), "--out", str(output_directory), "--no-report"]) == 0
    )
    title = json.loads((output_directory / "provenance.json").read_text())["title"]
    return title, {table.name: table.read_text() for table in output_directory.glob("*.tsv")}


def test_each_judge_key_changes_the_results(inputs, tmp_path):
    assert {*JUDGE_VALUES, *JUDGE_FLAGS} == {*FILE_OPTIONS, *VALUE_OPTIONS}
    default = run_judge_with_config(inputs, tmp_path / "default")
    for key, value in JUDGE_VALUES.items():
        assert run_judge_with_config(inputs, tmp_path / key, **{key: value}) != default, key


def get_planned_commands(directory, **config):
    """Return the output of a dry run, without its banner, times, job numbers and stamps."""
    process = run_workflow(write_config(directory, **config), "--", "-n", "--printshellcmds")
    assert process.returncode == 0, process.stderr + process.stdout
    text = re.sub(r"echo '\{.*?\}'", "", process.stdout.split("Building DAG")[1])
    return "\n".join(
        sorted(
            re.sub(
                r"(?m)^(\[.*\]|.*(jobid|reason): .*|.*\d\d:\d\d:\d\d.*|Elapsed.*)$", "", text
            ).split("\n")
        )
    )


def test_each_key_reaches_the_judge_job(inputs):
    commands = get_planned_commands(inputs, metrics="metrics.csv", **JUDGE_VALUES, **JUDGE_FLAGS)
    (arguments,) = re.findall(r"judge_cohort '(\{.*\})'", commands)
    assert json.loads(arguments)["config"].keys() == {*JUDGE_VALUES, *JUDGE_FLAGS}


def test_each_other_key_reaches_a_job(genome_files, sheet_row, tmp_path):
    sheet = write_sheet(tmp_path / "sheet.csv", [sheet_row("b")])
    contig = genome_files["fasta"].read_text().split()[0].removeprefix(">")
    files = dict.fromkeys(
        ("rrna_sequences", "contaminant_sequences", "adapters"), f">a\n{'ACG' * 20}"
    )
    files["rrna_intervals"] = f"{contig}\t0\t200"
    files["gene_body_bed"] = f"{contig}\t0\t200\tt\t0\t+\t0\t200\t0\t1\t200,\t0,"
    files["picard_jar"] = ""
    for key, text in files.items():
        (tmp_path / f"my_{key}").write_text(f"{text}\n")
    values = {"samples": sheet, **genome_files, **{key: f"my_{key}" for key in files}}
    values |= {"preview": 12_345, "mito_contig": contig}
    config = values | {"out": "my_out", "train": {"endpoint": "ugp"}}
    config["cells"] = {"inputs": ["sheet.csv"], "min_counts": 321}
    commands = get_planned_commands(tmp_path, **config)
    for expected in (*values.values(), '"endpoint": "ugp"', '"min_counts": 321'):
        assert str(expected) in commands
    assert (tmp_path / "my_out").is_dir()
    assert get_planned_commands(tmp_path, **config) == commands
    for key, value in PLAN_VALUES.items():
        assert get_planned_commands(tmp_path, **config | {key: value}) != commands, key

    keys = load_config_schema()["properties"]
    assert {*config, *PLAN_VALUES, *JUDGE_VALUES, *JUDGE_FLAGS, *OTHER_KEYS, "metrics"} == {*keys}
    assert keys["cells"]["properties"].keys() - {"inputs"} <= {*CellSettings.__annotations__}
