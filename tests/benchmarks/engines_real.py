"""Both engines on the real read sets: python tests/benchmarks/engines_real.py READS WORK

READS is the directory of public test reads. Prints the largest difference in each metric, and fails
if a verdict or cause differs, or a count by more than 0.1%. It resumes.
"""

import subprocess
import sys
from pathlib import Path

import pandas as pd
from timing import RNAVERDICT, time_command

GENOMES = {name: name for name in ("arabidopsis", "mouse", "yeast")}
GENOMES["arabidopsis18"] = "arabidopsis"
TABLES = ("verdicts.tsv", "metrics.tsv", "counts.tsv", "gene_body.tsv")


def run_engine(reads, genome, engine, work):
    output_directory = work / f"{reads.name}_{engine}"
    fasta, gtf = (next(genome.glob(name)) for name in ("genome.fa*", "genes.gtf*"))
    command = [*RNAVERDICT, "run", "--samples", next(reads.glob("samples.*"))]
    command += [
        "--fasta",
        fasta,
        "--gtf",
        gtf,
        "--engine",
        engine,
        "--cores",
        1,
        "--out",
        output_directory,
    ]
    time_command(
        f"{reads.name}, {engine}", [*command, "--", "verdicts.tsv"], stderr=subprocess.DEVNULL
    )
    return [pd.read_csv(output_directory / table, sep="\t", index_col=0) for table in TABLES]


def compute_max_differences(fast, tools):
    """Return each column's maximum absolute difference; inf if only one engine has a value."""
    fast, tools = (table.select_dtypes("number") for table in (fast, tools))
    return (fast - tools).abs().mask(fast.isna() != tools.isna(), float("inf")).max()


def compare_engines(studies, work):
    """Return whether the engines agree on `studies`: (sample sheet, genome) directory pairs."""
    all_differences, library_count, mismatch_count = [], 0, 0
    for reads, genome in studies:
        fast, tools = (run_engine(reads, genome, engine, work) for engine in ("fast", "tools"))
        verdicts, metrics, counts, gene_body = zip(fast, tools, strict=True)
        fast_verdicts, tool_verdicts = (
            table[["verdict", "causes"]].fillna("") for table in verdicts
        )
        library_count += len(fast_verdicts)
        mismatch_count += (fast_verdicts != tool_verdicts).any(axis=1).sum()
        study_differences = compute_max_differences(*metrics)
        study_differences["a gene's count"] = compute_max_differences(*counts).max()
        study_differences["% of counts"] = (
            100 * (counts[0] - counts[1]).abs().sum() / counts[1].sum()
        ).max()
        study_differences["a gene-body bin"] = compute_max_differences(*gene_body).max()
        all_differences.append(study_differences)
    max_differences = pd.DataFrame(all_differences).max()
    print(max_differences.to_string())
    print(f"{mismatch_count} of {library_count} libraries have another verdict or other causes")
    return not mismatch_count and max_differences["% of counts"] <= 0.1


if __name__ == "__main__":
    reads, work = (Path(argument).resolve() for argument in sys.argv[1:])
    studies = [(reads / name, reads / genome) for name, genome in GENOMES.items()]
    sys.exit(not compare_engines(studies, work))
