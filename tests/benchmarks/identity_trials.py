"""Swaps, mixtures, relatives and clean samples, on cohorts from tests/simulated_alignments.py.

Usage: python tests/benchmarks/identity_trials.py DIR FIRST_SEED COHORTS [FRAGMENTS]
Each cohort has 12 subjects in two tissues, four of them a family, and five contaminated samples.
"""

import sys
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))
from simulated_alignments import RnaSource, SimulatedPopulation, create_genotyped_cohort

from rnaverdict.identity.check import check_identity
from rnaverdict.identity.subjects import find_mismatches

DONORS = {name: name for name in "ABCDEFGHIJ"} | {name: (name, "A", "B") for name in "KL"}
CLEAN = {f"{name}{tissue}": (name, tissue) for name in DONORS for tissue in "ab"}
# The host, and the second individual with its tissue.
MIXED = {
    "source in the run": ("C", "D", "a"),
    "source in the run, other tissue": ("E", "F", "b"),
    "outsider": ("G", "X", "a"),
    "outsider, other tissue": ("H", "Y", "b"),
}
WARN_PCT = 2


def simulate_cohort(directory, seed, fragments):
    sources = {name: [RnaSource(DONORS[donor], tissue)] for name, (donor, tissue) in CLEAN.items()}
    for name, (host, contaminant, tissue) in MIXED.items():
        sources[name] = [RnaSource(host, fraction=0.95), RnaSource(contaminant, tissue, 0.05)]
    sources["top-up"] = [RnaSource(DONORS["K"], fraction=0.9), RnaSource(DONORS["L"], fraction=0.1)]
    paths, population = (
        {name: directory / f"{name}.npz" for name in sources},
        SimulatedPopulation(directory, seed),
    )
    for name, path in paths.items():
        if not path.exists():
            population.write_fingerprint(path, fragments, *sources[name], as_lanes=name == "top-up")
    return paths


def run_trial(paths, tally, percentages):
    subjects = {name: donor for name, (donor, _) in CLEAN.items()}
    subjects |= {name: sources[0] for name, sources in MIXED.items()} | {"top-up": "K"}
    result = check_identity(create_genotyped_cohort(pd.Series(subjects), paths))
    flagged = {result.names[row] for row in result.mismatches} | set(result.foreign_lanes)
    flagged |= set(result.mixture_pct.index[result.mixture_pct > WARN_PCT])
    tally["clean samples with an alarm"].update(name in flagged for name in CLEAN)
    tally["clean samples checked"].update(name in result.checked for name in CLEAN)
    tally["sibling's top-up lane found"].update([result.foreign_lanes.get("top-up") == (2,)])
    percentages["clean"] += result.mixture_pct[list(CLEAN)].tolist()
    for name, (_, contaminant, _) in MIXED.items():
        source = result.mixtures[result.names.index(name)].source
        source_subject = None if source is None else result.subjects[source]
        tally["source named, or rightly not"].update(
            [source_subject == (contaminant if contaminant in DONORS else None)]
        )
        percentages[name].append(result.mixture_pct[name])
        tally["5% mixtures within 2 points"].update([abs(result.mixture_pct[name] - 5) <= 2])

    pairs = result.pairs[result.pairs["sample"].isin(CLEAN) & result.pairs["other"].isin(CLEAN)]
    for pair in pairs.itertuples():
        donors = {pair.sample[0], pair.other[0]}
        kind = (
            "one subject" if len(donors) == 1 else "siblings" if donors == set("KL") else "others"
        )
        tally[f"pairs called rightly: {kind}"].update([pair.relation == pair.expected])
        percentages[f"discordance: {kind}"].append(100 * pair.discordance)

    relation = result.comparison.relation[: len(CLEAN), : len(CLEAN)]
    codes = np.arange(len(CLEAN)) // 2
    for first, second in combinations(range(len(CLEAN)), 2):
        if codes[first] != codes[second]:
            swapped = codes.copy()
            swapped[[first, second]] = codes[[second, first]]
            mismatches = find_mismatches(relation, swapped, np.zeros(len(codes), bool))
            is_found = all(
                one in mismatches and mismatches[one].partners == [other]
                for one, other in ((first, second), (second, first))
            )
            tally["swaps found with their partner"].update([is_found])


if __name__ == "__main__":
    directory, first_seed, cohorts = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    fragments = int(sys.argv[4]) if sys.argv[4:] else 1_000_000
    tally, percentages = defaultdict(Counter), defaultdict(list)
    for seed in range(first_seed, first_seed + cohorts):
        run_trial(simulate_cohort(directory / str(seed), seed, fragments), tally, percentages)
    for label, counts in tally.items():
        print(f"{label:45} {counts[True]} of {counts.total()}")
    for label, values in percentages.items():
        print(f"{label:45} {np.min(values):.1f} to {np.max(values):.1f}%")
