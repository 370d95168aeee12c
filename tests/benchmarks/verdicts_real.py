"""Faults injected into real reads: `python tests/benchmarks/verdicts_real.py DATA WORK`.

DATA holds the public read sets. A faulty sample replaces the sample that it was made from. Foreign
reads are real mouse reads; rRNA, mitochondrial and genomic reads are cut from the genome. About 3
CPU minutes; WORK keeps the results.
"""

import gzip
import sys
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pysam
from verdict_trials import judge_cohort, measure_samples, print_summary

from rnaverdict.simulate.artifacts import TRUSEQ

SEVERE_STRENGTHS = {
    "low_depth": 0.1,
    "low_complexity": 0.1,
    "foreign": 0.6,
    "adapter": 0.6,
    "rrna": 0.5,
    "mitochondrial": 0.5,
    "genomic_dna": 0.4,
}
INSERT_LENGTH = 180


class ReadSet(NamedTuple):
    reference: tuple[str, str]
    donors: list[str]
    sense_fraction: float
    genes: dict[str, tuple[str, int, int, str]]  # the source region of each fault's reads


READ_SETS = {
    "arabidopsis18": ReadSet(
        ("arabidopsis/genome.fa", "arabidopsis/genes.gtf"),
        [f"SRR4460{number}" for number in range(27, 45)],
        0.5,
        {"rrna": ("Chr2", 3705, 5513, "+"), "mitochondrial": ("ChrM", 41929, 42628, "-")},
    ),
    "yeast": ReadSet(
        ("yeast/genome.fa.gz", "yeast/genes.gtf.gz"),
        ["SRR4238351", "SRR4238379"],
        0.0,
        {"rrna": ("XII", 451785, 457732, "-"), "mitochondrial": ("Mito", 73757, 74513, "+")},
    ),
}


def read_fragments(paths):
    """Return for each fragment the bases and qualities of each mate."""
    mates = [[(read.sequence, read.quality) for read in pysam.FastxFile(path)] for path in paths]
    return list(zip(*mates, strict=True))


def write_fragments(fragments, stem):
    paths = [Path(f"{stem}_{mate + 1}.fastq.gz") for mate in range(len(fragments[0]))]
    for mate, path in enumerate(paths):
        records = (f"@r{i}\n{f[mate][0]}\n+\n{f[mate][1]}\n" for i, f in enumerate(fragments))
        path.write_bytes(gzip.compress("".join(records).encode(), compresslevel=1))
    return paths


def reverse_complement(bases):
    return bases.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def draw_contaminant_fragment(fault, read_set, genome, mouse, rng):
    """Return the two mates of one fragment of the kind that `fault` adds."""
    if fault == "adapter":
        return [adapter.decode() + "G" * INSERT_LENGTH for adapter in TRUSEQ]
    if fault == "foreign":
        return [bases for bases, _ in mouse[rng.integers(len(mouse))]]
    if fault == "genomic_dna":
        lengths = np.array([len(bases) for bases in genome.values()])
        contig = list(genome)[np.searchsorted(lengths.cumsum(), rng.integers(lengths.sum()))]
        region_start, region_end, plus_first = 0, len(genome[contig]), rng.random() < 0.5
    else:
        contig, region_start, region_end, strand = read_set.genes[fault]
        plus_first = (rng.random() < read_set.sense_fraction) == (strand == "+")
    start = rng.integers(region_start, region_end - INSERT_LENGTH)
    insert = genome[contig][start : start + INSERT_LENGTH]
    mates = [insert, reverse_complement(insert)]
    return mates if plus_first else mates[::-1]


def inject_fault(fragments, fault, strength, draw_contaminant, rng):
    fragments = [fragments[i] for i in rng.permutation(len(fragments))]
    fragment_count = round(len(fragments) * strength)
    if fault == "low_depth":
        return fragments[:fragment_count]
    if fault == "low_complexity":
        return [fragments[i] for i in rng.integers(fragment_count, size=len(fragments))]
    for i in range(fragment_count):
        mates = zip(draw_contaminant(fault), fragments[i], strict=False)
        fragments[i] = [(new[: len(old)], scores[: len(new)]) for new, (old, scores) in mates]
    return [fragments[i] for i in rng.permutation(len(fragments))]


def write_read_set(data, name, directory):
    (fasta, _), donors, *_ = READ_SETS[name]
    rng = np.random.default_rng(1)
    genome = {contig.name: contig.sequence.upper() for contig in pysam.FastxFile(data / fasta)}
    mouse = [
        fragment
        for lane in (1, 2, 3)
        for fragment in read_fragments(sorted(data.glob(f"mouse/test{lane}_*")))
    ]
    sheet = pd.read_csv(data / name / "samples.tsv", sep="\t", index_col="sample")
    files = {sample: [data / name / file for file in row] for sample, row in sheet.iterrows()}
    directory.mkdir(parents=True, exist_ok=True)
    for (fault, strength), donor in zip(SEVERE_STRENGTHS.items(), cycle(donors)):
        sample = f"{donor}.{fault}"
        faulty_fragments = inject_fault(
            read_fragments(files[donor]),
            fault,
            strength,
            lambda fault: draw_contaminant_fragment(fault, READ_SETS[name], genome, mouse, rng),
            rng,
        )
        files[sample] = write_fragments(faulty_fragments, directory / sample)
    table = pd.DataFrame.from_dict(files, orient="index", columns=sheet.columns)
    table.rename_axis("sample").to_csv(directory / "samples.tsv", sep="\t")


def main(data, work):
    trials = []
    for name, (reference, *_) in READ_SETS.items():
        if not (work / name / "samples.tsv").exists():
            write_read_set(data, name, work / name)
        pool = measure_samples(work / name, *(data / file for file in reference))
        unmodified = [sample for sample in pool.metrics.index if "." not in sample]
        trials.append(
            judge_cohort(pool, unmodified).assign(set=name, kind="untouched", fault="none")
        )
        for sample in pool.metrics.index.difference(unmodified):
            donor, fault = sample.split(".")
            cohort = judge_cohort(pool, [sample if s == donor else s for s in unmodified])
            trials.append(cohort.loc[[sample]].assign(set=name, kind="serious", fault=fault))
    trials = pd.concat(trials).reset_index()
    print(trials[["sample", "verdict", "quality_score", "causes", "reasons"]].to_csv(sep="\t"))
    print_summary(trials, ["set", "kind"])


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:3]))
