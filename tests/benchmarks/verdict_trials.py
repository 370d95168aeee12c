"""Shared benchmark functions: measure samples once, then judge subsets of them."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from timing import RNAVERDICT, time_command

from rnaverdict import judge
from rnaverdict.cohort.read import read_cohort
from rnaverdict.schema.files import write_tsv


def measure_samples(directory, fasta, gtf):
    """Run the workflow on samples.tsv in `directory`, unless its results exist."""
    output_directory = directory / "results"
    cohort = output_directory / "work" / "cohort"
    if not cohort.exists():
        inputs = ["--samples", directory / "samples.tsv", "--fasta", fasta, "--gtf", gtf]
        options = ["--out", output_directory, "--engine", "fast", "--cores", 1, "--", "work/cohort"]
        time_command(directory.name, [*RNAVERDICT, "run", *inputs, *options])
    return read_cohort(cohort)


def judge_cohort(pool, names, **options):
    """Judge the samples `names` of `pool` as one run, and add their worst QC-DR flag."""
    tables = {
        "metrics": pool.metrics.loc[names],
        "counts": pool.counts[names],
        "gene_body": pool.gene_body[names],
        "genes": pool.genes,
    }
    with TemporaryDirectory() as directory:
        for name, table in tables.items():
            write_tsv(table, Path(directory, f"{name}.tsv"), index=True)
        return add_worst_flags(judge(Path(directory), **options))


def add_worst_flags(result):
    verdicts, flags = result.verdicts.set_index("sample"), result.flags.set_index("sample")
    worst_flags = pd.Series("PASS", flags.index)
    for flag in ("warn", "fail"):
        worst_flags[flags.eq(flag).any(axis=1)] = flag.upper()
    return verdicts.assign(qcdr=worst_flags, main=verdicts["causes"].str.split(",").str[0])


def print_summary(trials, by):
    """Print percentages for `trials`, with `fault` and the columns of `add_worst_flags`."""
    indicators = pd.DataFrame(
        {
            **{name: trials["verdict"] == name for name in ("PASS", "WARN", "FAIL")},
            "main cause": trials["main"] == trials["fault"],
            **{f"QC-DR {name}": trials["qcdr"] == name for name in ("PASS", "WARN", "FAIL")},
        }
    )
    keys = [trials[column] for column in by]
    table = (100 * indicators.groupby(keys).mean()).round(1)
    table["median score"] = trials["quality_score"].groupby(keys).median()
    table.insert(0, "verdicts", indicators.groupby(keys).size())
    table.insert(0, "samples", trials["sample"].groupby(keys).nunique())
    print(table.to_string(), end="\n\n")
