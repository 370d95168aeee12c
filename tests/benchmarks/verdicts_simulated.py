"""Verdicts on simulated cohorts: `python tests/benchmarks/verdicts_simulated.py WORK [--tuning]`.

Each study's samples go through the workflow once (about 10 CPU minutes in all; WORK keeps the
results). Cohorts of 4 to 24 are then drawn from a study, and each is judged on its own.
"""

import sys
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from verdict_trials import judge_cohort, measure_samples, print_summary

from rnaverdict.simulate.reads import simulate_reads

SEVERE_STRENGTHS = {
    "low_depth": 0.1,
    "low_complexity": 0.1,
    "rrna": 0.5,
    "mitochondrial": 0.5,
    "adapter": 0.6,
    "foreign": 0.6,
    "genomic_dna": 0.4,
    "degraded": 3,
    "low_base_quality": 20,
}
HALF_STRENGTHS = {
    "low_depth": 0.2,
    "low_complexity": 0.2,
    "rrna": 0.25,
    "mitochondrial": 0.25,
    "adapter": 0.3,
    "foreign": 0.3,
    "genomic_dna": 0.2,
    "degraded": 1.75,
    "low_base_quality": 28,
    "strand_mismatch": 1,
    "expression_outlier": 1,
}
# Seed, genes, fragments, and plan columns. A list is cycled over the samples.
TUNING = {"tuning": (1, 80, 20_000, {"layout": "single"})}
SHORT, SINGLE = {"read_length": 50}, {"layout": "single"}
HELD_OUT = {
    "paired_batches": (
        401,
        100,
        20_000,
        {**SHORT, "strandedness": "unstranded", "batch": ["a", "b"]},
    ),
    "single_forward": (402, 200, 30_000, {**SINGLE, "strandedness": "forward"}),
    "three_prime": (403, 150, 24_000, {**SHORT, **SINGLE, "protocol": "three_prime"}),
    "mixed_tissues": (
        404,
        70,
        20_000,
        {**SHORT, "layout": ["paired", "single"], "tissue": ["a", "a", "b"]},
    ),
}
# For each study: clean samples, and samples of each serious fault.
SAMPLES = {"tuning": (10, 1), "held_out": (24, 2)}
SHIFTED_BATCH, SHIFTED_DEPTH = "b", 2.5
COHORT_COUNT, COHORT_SIZE_RANGE = 50, (4, 24)
MIN_STRATUM_SIZE = 3
# A tenth of so small a sample is under the absolute limits, which would then decide alone.
NO_ABSOLUTE_DEPTH_LIMITS = {
    "absolute": {
        **{name: {"fail": None} for name in ("sequenced_reads", "post_trim_reads")},
        "fragments_per_gene": {"warn": None, "fail": None},
    }
}


def make_plan(seed, fragments, columns, clean, repeats):
    rows = (
        [("none", np.nan)] * clean
        + [*SEVERE_STRENGTHS.items()] * repeats
        + [*HALF_STRENGTHS.items()]
    )
    plan = pd.DataFrame(rows, columns=["fault", "strength"])
    plan.insert(0, "sample", [f"s{seed}_{number}" for number in plan.index])
    for name, value in columns.items():
        plan[name] = np.resize(value, len(plan))
    if "batch" in plan:
        depth = fragments * np.random.default_rng(seed).lognormal(0, 0.2, len(plan))
        plan["fragments"] = np.where(plan["batch"] == SHIFTED_BATCH, depth * SHIFTED_DEPTH, np.nan)
    impossible = {"unstranded": "strand_mismatch", "three_prime": "degraded"}
    return plan[~plan["fault"].isin([impossible.get(str(value)) for value in columns.values()])]


def measure_study(directory, study, sizes):
    seed, genes, fragments, columns = study
    if not (directory / "truth.tsv").exists():
        directory.mkdir(parents=True, exist_ok=True)
        plan = directory / "plan.tsv"
        make_plan(seed, fragments, columns, *sizes).to_csv(plan, sep="\t", index=False)
        simulate_reads(directory, seed=seed, plan=plan, fragments=fragments, genes=genes)
    truth = pd.read_csv(directory / "truth.tsv", sep="\t", index_col="sample")
    truth["kind"] = np.where(
        truth["strength"] == truth["fault"].map(SEVERE_STRENGTHS), "serious", "half"
    )
    truth.loc[truth["fault"] == "none", "kind"] = "clean"
    return measure_samples(directory, directory / "genome.fa", directory / "genes.gtf"), truth


def draw_cohorts(truth, rng):
    """Yield cohorts, every second one 25% faulty. Each stratum has some clean samples."""
    clean = truth[truth["kind"] == "clean"]
    faulty = cycle(rng.permutation(truth.index.difference(clean.index)))
    strata = clean[["tissue", "batch"]].astype(str).agg(" ".join, axis=1)
    for number in range(COHORT_COUNT):
        size = rng.integers(COHORT_SIZE_RANGE[0], min(COHORT_SIZE_RANGE[1], len(clean)) + 1)
        faulty_count = size // 4 if number % 2 else rng.integers(size // 4 + 1)
        clean_subset = clean.sample(size - faulty_count, random_state=rng)
        while strata[clean_subset.index].value_counts().min() < MIN_STRATUM_SIZE:
            clean_subset = clean.sample(size - faulty_count, random_state=rng)
        yield (
            [*clean_subset.index, *(next(faulty) for _ in range(faulty_count))],
            faulty_count == size // 4,
        )


def main(work, part):
    trials = []
    for name, study in (TUNING if part == "tuning" else HELD_OUT).items():
        pool, truth = measure_study(work / name, study, SAMPLES[part])
        for names, quarter_bad in draw_cohorts(truth, np.random.default_rng(study[0])):
            verdicts = judge_cohort(pool, names).join(truth[["fault", "kind"]])
            is_low_depth = verdicts["fault"] == "low_depth"
            if is_low_depth.any():
                by_peers = judge_cohort(pool, names, limits=NO_ABSOLUTE_DEPTH_LIMITS)["verdict"]
                verdicts["without_floors"] = by_peers[is_low_depth]
            is_small = len(names) < 8
            trials.append(verdicts.assign(study=name, quarter_bad=quarter_bad, small=is_small))
    trials = pd.concat(trials).reset_index()
    trials.to_csv(work / f"{part}_trials.tsv", sep="\t", index=False)
    for by in ([], ["quarter_bad"], ["small"], ["study"], ["fault"]):
        print_summary(trials, ["kind", *by])
    print(pd.crosstab(trials["kind"], trials["without_floors"]))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), "tuning" if "--tuning" in sys.argv else "held_out")
