"""Time `judge` on simulated cohorts: python tests/benchmarks/judge.py DIRECTORY [CASE...]

Each case runs at a typical size and at ten times it, through the CLI, Python and the workflow.
DIRECTORY keeps the inputs. In `trends`, the third run from the end has twice the rRNA.
"""

import json
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from timing import RNAVERDICT, time_command

sys.path.append(str(Path(__file__).parents[1]))
from simulated_tables import (
    make_count_table,
    make_gene_body_table,
    make_histogram_table,
    make_metric_table,
)

from rnaverdict.verdict.results_writer import judge_files

SAMPLE_COUNT, RUN_COUNT, GENE_COUNT = 96, 5, 20_000
API_SCRIPT = "import json, rnaverdict, sys; rnaverdict.judge(**json.loads(sys.argv[1]))"


def write_input_tables(directory, metrics, seed=0, *, counts=True):
    size = len(metrics)
    paths = {
        name: str(directory / f"{name}.csv") for name in ("metrics", "gene_body", "expression")
    }
    if not directory.exists():
        directory.mkdir(parents=True)
        metrics.to_csv(paths["metrics"], index=False)
        make_gene_body_table(size, seed).to_csv(paths["gene_body"])
        expression = (
            make_count_table(size, seed, GENE_COUNT) if counts else make_histogram_table(size, seed)
        )
        expression.to_csv(paths["expression"])
    return paths


def make_faulty_metrics(size):
    """Give every fourth sample a far too low depth, since formatting reasons takes time."""
    metrics = make_metric_table(size)
    metrics.loc[::4, metrics.columns.str.startswith("#")] //= 20
    return metrics


def write_results(directory, size, seed, rrna_factor=1):
    """Write a results `directory` unless it exists, and return its path."""
    if not directory.exists():
        metrics = make_metric_table(size, seed).assign(Batch=directory.name)
        metrics["# Aligned Reads Overlapping rRNA"] *= rrna_factor
        config = {
            "gene_body": make_gene_body_table(size, seed),
            "expression": make_count_table(size, seed, GENE_COUNT),
        }
        judge_files(metrics, directory, config)
    return str(directory)


def tables(directory, scale):
    size = scale * SAMPLE_COUNT
    return f"{size} samples", write_input_tables(
        directory / f"tables{size}", make_faulty_metrics(size), counts=False
    )


def counts(directory, scale):
    size = scale * SAMPLE_COUNT
    return f"{size} samples", write_input_tables(
        directory / f"counts{size}", make_faulty_metrics(size)
    )


def baseline(directory, scale):
    size = scale * SAMPLE_COUNT
    reference = write_results(directory / f"baseline{size}", size, seed=1)
    return f"{SAMPLE_COUNT} against {size}", counts(directory, 1)[1] | {"reference": reference}


def trends(directory, scale):
    last = 10 * RUN_COUNT
    runs = [
        write_results(
            directory / f"run{number:02}", SAMPLE_COUNT, number, 2 if number == last - 2 else 1
        )
        for number in range(last - scale * RUN_COUNT + 1, last + 1)
    ]
    return f"{len(runs)} runs of {SAMPLE_COUNT}", {"metrics": runs}


def time_case(label, config, directory):
    path, output_directory = directory / "config.yaml", directory / "out"
    path.write_text(json.dumps(config | {"out": str(output_directory)}))
    judge = [*RNAVERDICT, "judge", "--config", path, "--out", output_directory]
    for interface, command in {
        "Python": [sys.executable, "-c", API_SCRIPT, json.dumps(config)],
        "--no-report": [*judge, "--no-report"],
        "workflow": [*RNAVERDICT, "run", "--config", path, "--cores", 1],
        "with reports": judge,
    }.items():
        shutil.rmtree(output_directory, ignore_errors=True)
        time_command(f"{label}, {interface}", command)
    notices = json.loads((output_directory / "provenance.json").read_text())["notices"]
    print(*(f"    {notice}\n" for notice in notices if "drifted" in notice), end="")


if __name__ == "__main__":
    directory = Path(sys.argv[1]).resolve()
    for case in (tables, counts, baseline, trends):
        for scale in (1, 10) if case.__name__ in (sys.argv[2:] or [case.__name__]) else ():
            # A child starts with its parent's peak memory, so the inputs are made elsewhere.
            with ProcessPoolExecutor(1) as executor:
                size, config = executor.submit(case, directory, scale).result()
            time_case(f"{case.__name__}: {size}", config, directory)
