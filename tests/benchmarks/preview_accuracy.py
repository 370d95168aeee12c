"""Previews against full runs: python tests/benchmarks/preview_accuracy.py WORK STUDY [FRAGMENTS]

STUDY is `paired` or `single`, a simulated cohort with every kind of fault that is previewed at a
twentieth of its depth; or a directory of real reads with samples.tsv, genome.fa and genes.gtf.
The workflow builds the reference, and its other steps are called in this process, since starting
them would take longer than running them. WORK caches the results, so finished runs are skipped.
"""

import sys
from collections import Counter
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from timing import RNAVERDICT, time_command
from verdict_trials import add_worst_flags

from rnaverdict import judge
from rnaverdict.identity.fingerprint import MITOCHONDRIAL, TILE_BASES, load_fingerprint
from rnaverdict.identity.genotypes import call_genotypes
from rnaverdict.identity.sites import get_base_counts
from rnaverdict.readers.sheet.samples import read_sheet
from rnaverdict.simulate.plan import FAULTS, MIX_UPS
from rnaverdict.simulate.reads import simulate_reads
from rnaverdict.steps import previews
from rnaverdict.steps.align import trim_and_align
from rnaverdict.steps.collect import collect_records
from rnaverdict.steps.records import write_fast_record

PREVIEW_FRAGMENTS, DEPTH, CLEAN_SAMPLE_COUNT = 10_000, 200_000, 12
STUDIES = {"paired": (311, 600, "reverse", 50), "single": (312, 300, "forward", 75)}
ESTIMATED_METRICS = ["duplicate_pct", "unique_positions", "detected_genes"]
REFERENCE_TARGETS = [
    "star_index",
    *(f"work/reference/{n}" for n in ("features", "adapters.fa", "screen")),
]


def simulate_study(directory, layout):
    seed, genes, strandedness, read_length = STUDIES[layout]
    faults = [f for f in FAULTS if f != "none" and (f, layout) != ("single_cell", "single")]
    plan = pd.DataFrame({"sample": [f"clean{n}" for n in range(CLEAN_SAMPLE_COUNT)] + faults})
    plan["fault"] = ["none"] * CLEAN_SAMPLE_COUNT + faults
    plan["subject"] = "donor_" + plan["sample"]
    plan["sex"] = ["female", "male"] * (CLEAN_SAMPLE_COUNT // 2) + ["female"] * len(faults)
    plan = plan.set_index("sample")
    for number, fault in enumerate(MIX_UPS):
        plan.loc[fault, "other"] = f"clean{2 * number}"
    plan = plan.assign(layout=layout, strandedness=strandedness, read_length=read_length)
    plan.loc["inline_umi", "read_length"] = 75
    directory.mkdir(parents=True, exist_ok=True)
    plan.to_csv(directory / "plan.tsv", sep="\t")
    simulate_reads(directory, seed=seed, plan=directory / "plan.tsv", fragments=DEPTH, genes=genes)


def build_reference(input_directory, output_directory):
    if not output_directory.exists():
        fasta, gtf = (next(input_directory.glob(name)) for name in ("genome.fa*", "genes.gtf*"))
        files = [
            "--samples",
            input_directory / "samples.tsv",
            "--fasta",
            fasta,
            "--gtf",
            gtf,
            "--out",
            output_directory,
        ]
        options = ["--engine", "fast", "--cores", 1, "--", *REFERENCE_TARGETS]
        time_command("reference", [*RNAVERDICT, "run", *files, *options])
    return [output_directory / name for name in REFERENCE_TARGETS]


def measure_cohort(input_directory, reference, output_directory, preview=None):
    index, features, adapters, screen = reference
    cohort, current_directory = output_directory / "work" / "cohort", Path()
    if cohort.exists():
        return cohort
    samples = read_sheet(input_directory / "samples.tsv")
    keys = [sample.key for sample in samples]
    reads, summaries = ([Path(key, name) for key in keys] for name in ("reads", "summary.json"))
    output_directory.mkdir(exist_ok=True)
    with chdir(output_directory):
        if preview:
            for sample, directory, summary in zip(samples, reads, summaries, strict=True):
                previews.trim_preview(
                    sample.lanes, preview, 0, adapters, 1, directory, summary, screen
                )
            previews.align_previews(
                keys, reads, summaries, index, 1, current_directory, current_directory
            )
        for sample, summary in zip(samples, summaries, strict=True):
            bam, qc = Path(f"{sample.key}.bam"), summary.parent
            if not preview:
                paths = current_directory, bam, None, qc, summary, features, screen
                trim_and_align(sample.lanes, adapters, index, 1, *paths)
            fingerprint = Path("fingerprints", f"{sample.key}.npz")
            write_fast_record(summary, bam, features, sample.record, fingerprint)
            bam.unlink()
        run = {"engine": "fast", "preview": preview, "protocol": "full_length", "seed": 0}
        run |= {"mito_contig": None, "snakemake": "", "notices": [], "checksums": {}}
        collect_records(input_directory / "samples.tsv", None, features, run, cohort)
    return cohort


def judge_and_summarize(cohort, **options):
    result = judge(cohort, **options)
    metrics = pd.read_csv(cohort / "metrics.tsv", sep="\t", index_col="sample")
    verdicts = add_worst_flags(result)
    return metrics[ESTIMATED_METRICS].assign(
        not_checked=verdicts["not_checked"],
        verdict=verdicts["verdict"] + " " + verdicts["main"].fillna(""),
    )


def compare_results(title, full, preview):
    table = pd.DataFrame({"full": full["verdict"], "preview": preview["verdict"]})
    table["duplicates"] = full["duplicate_pct"]
    table["off by points"] = preview["duplicate_pct"] - full["duplicate_pct"]
    for name in ESTIMATED_METRICS[1:]:
        table[f"{name}, off by %"] = 100 * (preview[name] / full[name] - 1)
    print(title, table.round(1).to_string(), sep="\n")
    is_same = table["full"] == table["preview"]
    print(f"The same: {is_same.sum()} of {len(table)}. Not checked in the others' previews:")
    print(preview.loc[~is_same, "not_checked"].to_string(), end="\n\n")


def compare_alleles(full, preview):
    """Print genotype concordance at the nuclear bases callable in both fingerprints."""
    totals = Counter()
    for path in (preview / "fingerprints").iterdir():
        fingerprints = [
            load_fingerprint(cohort / "fingerprints" / path.name) for cohort in (full, preview)
        ]
        if not all(fingerprint and len(fingerprint.tiles) for fingerprint in fingerprints):
            continue
        tiles = fingerprints[1].tiles[fingerprints[1].kinds != MITOCHONDRIAL]
        positions = (TILE_BASES * tiles[:, None] + np.arange(TILE_BASES)).ravel()
        counts = np.array(
            [get_base_counts(fingerprint, positions)[0] for fingerprint in fingerprints]
        )
        top_alleles = np.argsort(counts.sum(axis=0), axis=1)[None, :, -2:]
        calls = call_genotypes(np.take_along_axis(counts, top_alleles, axis=2))
        totals["bases"] += calls.called.all(axis=0).sum()
        totals["heterozygous"] += (calls.heterozygous[0] & calls.called[1]).sum()
        is_spurious = (calls.absent[0] & calls.confident[1]).any(axis=1)
        totals["invented"] += is_spurious.sum()
        totals["lost"] += (calls.confident[0] & calls.absent[1]).sum()
    print("Fingerprints:", ", ".join(f"{count:,} {name}" for name, count in totals.items()))


def main(work_directory, study, fragments):
    input_directory = work_directory / "input" if study in STUDIES else Path(study).resolve()
    if not (input_directory / "samples.tsv").exists():
        simulate_study(input_directory, study)
    reference = build_reference(input_directory, work_directory / "reference")
    full = measure_cohort(input_directory, reference, work_directory / "full")
    preview = measure_cohort(
        input_directory, reference, work_directory / f"preview_{fragments}", fragments
    )
    compare_results(
        "Each cohort on its own", judge_and_summarize(full), judge_and_summarize(preview)
    )
    results = (judge_and_summarize(cohort, reference=full) for cohort in (full, preview))
    compare_results("With the full run as the baseline", *results)
    compare_alleles(full, preview)


if __name__ == "__main__":
    main(
        Path(sys.argv[1]).resolve(),
        sys.argv[2],
        int(sys.argv[3]) if sys.argv[3:] else PREVIEW_FRAGMENTS,
    )
