"""Measure the effect of a UMI without a linker: python tests/benchmarks/bare_umis.py READS WORK

READS is the directory of public test reads. Random bases replace the start of read 1 in four real
libraries, and each modified library is judged as a substitute for its original.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from verdict_trials import judge_cohort, measure_samples
from verdicts_real import read_fragments, write_fragments

STUDIES, MODIFIED_SAMPLES_PER_STUDY, UMI_LENGTHS = ("arabidopsis", "yeast"), 2, (6, 12)
METRICS = ["unique_pct", "duplicate_pct"]


def add_umis(fragments, length):
    umis = np.random.default_rng(length).choice(list("ACGT"), (len(fragments), length))
    return [
        [("".join(umi) + bases[length:], scores), *mate]
        for umi, ((bases, scores), *mate) in zip(umis, fragments, strict=True)
    ]


def write_study(reads_directory, study_directory):
    sheet = pd.read_csv(reads_directory / "samples.tsv", sep="\t", index_col="sample").map(
        reads_directory.joinpath
    )
    study_directory.mkdir(parents=True, exist_ok=True)
    for sample in sheet.index[:MODIFIED_SAMPLES_PER_STUDY]:
        fragments = read_fragments(sheet.loc[sample])
        for length in UMI_LENGTHS:
            name = f"{sample}.{length}"
            sheet.loc[name] = write_fragments(add_umis(fragments, length), study_directory / name)
    sheet.to_csv(study_directory / "samples.tsv", sep="\t")


def run_trials(reads_directory, study_directory):
    if not (study_directory / "samples.tsv").exists():
        write_study(reads_directory, study_directory)
    pool = measure_samples(
        study_directory,
        *(next(reads_directory.glob(name)) for name in ("genome.fa*", "genes.gtf*")),
    )
    unmodified = [sample for sample in pool.metrics.index if "." not in sample]
    before = judge_cohort(pool, unmodified)
    for sample in pool.metrics.index.difference(unmodified):
        source = sample.split(".")[0]
        after = judge_cohort(pool, [sample if s == source else s for s in unmodified])
        yield {
            "sample": sample,
            "before": " ".join(before.loc[source, ["verdict", "causes"]]),
            "after": " ".join(after.loc[sample, ["verdict", "causes"]]),
            **(pool.metrics.loc[sample, METRICS] - pool.metrics.loc[source, METRICS]),
        }


data_directory, work_directory = (Path(argument).resolve() for argument in sys.argv[1:])
rows = [row for name in STUDIES for row in run_trials(data_directory / name, work_directory / name)]
print(pd.DataFrame(rows).round(1).to_string(index=False))
