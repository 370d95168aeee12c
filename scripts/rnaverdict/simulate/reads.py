"""Simulation of a cohort: genome, annotation, FASTQ files, sample sheet and ground truth."""

from dataclasses import asdict, replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import RESOURCES, write_text, write_tsv
from rnaverdict.schema.outputs import stage_output_directory
from rnaverdict.simulate.artifacts import ReadArtifacts
from rnaverdict.simulate.composition import add_fault_genes, drop_spike_in_genes
from rnaverdict.simulate.donors import add_sex_genes
from rnaverdict.simulate.genome import make_genome
from rnaverdict.simulate.library import SimulatedLibrary
from rnaverdict.simulate.plan import (
    CAUSE_BY_FAULT,
    MAX_FRAGMENTS,
    MAX_SAMPLES,
    PlannedSample,
    read_plan,
)
from rnaverdict.simulate.samples import SamplePreparer
from rnaverdict.simulate.sequencer import Sequencer
from rnaverdict.simulate.templates import NO_GENE, SOURCES, Templates, make_templates
from rnaverdict.simulate.traits import SampleTraits, create_named_rng

DEFAULT_PLAN = RESOURCES / "default_plan.tsv"
MIN_GENES, MAX_GENES = 20, 30_000
TRUE_COUNTS = "true_counts.tsv"
OPPOSITE_SEX = {"female": "male", "male": "female"}
OUTPUTS = ("genome.fa", "genes.gtf", "samples.tsv", "truth.tsv", TRUE_COUNTS)


def simulate_reads(
    out: Path,
    *,
    seed: int = 1,
    plan: Path | None = None,
    fragments: int = 40_000,
    samples: int | None = None,
    genes: int = 300,
) -> pd.DataFrame:
    """Write a simulated cohort to the directory `out`, and return its ground truth table.

    `fragments` is the median depth of samples whose row in `plan` sets none. `samples` truncates or
    repeats the plan.
    """
    _check_range("seed", seed, 0, 2**63)
    _check_range("fragments", fragments, 1, MAX_FRAGMENTS)
    _check_range("genes", genes, MIN_GENES, MAX_GENES)
    out, plan = Path(out), Path(plan or DEFAULT_PLAN)
    rows = read_plan(plan)
    cohort = _resize_cohort(rows, samples)
    with stage_output_directory(
        out, "simulate reads", names=OUTPUTS, inputs=[plan]
    ) as staging_directory:
        return _write_cohort(staging_directory, cohort, rows, seed, fragments, genes)


def _write_cohort(
    output_directory: Path,
    cohort: list[PlannedSample],
    full_plan: list[PlannedSample],
    seed: int,
    fragment_count: int,
    gene_count: int,
) -> pd.DataFrame:
    """Write `cohort`, whose samples may refer to rows of `full_plan` that it omits."""
    genome = make_genome(create_named_rng(seed, "genome"), gene_count)
    if any(planned.sex for planned in full_plan):
        genome = add_sex_genes(genome)
    genome = add_fault_genes(genome, {planned.fault for planned in full_plan}, seed)
    templates = make_templates(genome, create_named_rng(seed, "templates"))
    preparer = SamplePreparer(genome, templates, full_plan, seed, fragment_count)
    truth_rows, counts = [], {"gene_id": np.array([gene.id for gene in genome.genes])}
    for planned in cohort:
        rng = create_named_rng(seed, "reads", planned.sample)
        prepared = preparer.prepare_sample(planned, rng)
        artifacts = ReadArtifacts(
            planned,
            prepared.library,
            templates,
            create_named_rng(seed, "artefacts", planned.sample),
        )
        traits, library = prepared.traits, artifacts.library
        sequencer = Sequencer(
            templates.bases, prepared.alleles, artifacts, planned.read_length, traits.quality, rng
        )
        start, length = library.start[library.order], library.length[library.order]
        mates = (start, templates.get_opposite_strand_start(start, length))
        for lane, names in zip(prepared.lanes, _get_fastq_names(planned), strict=True):
            for mate, name in enumerate(names):
                sequencer.write_fastq(output_directory / name, lane, mates[mate], length, mate)
        truth_rows.append(
            _build_truth_row(planned, traits, library, templates, sequencer.mean_quality)
        )
        counts[planned.sample] = _count_gene_fragments(library, templates)

    truth = pd.DataFrame(truth_rows)
    write_tsv(pd.DataFrame(counts), output_directory / TRUE_COUNTS)
    write_text(genome.format_fasta(), output_directory / "genome.fa")
    write_text(drop_spike_in_genes(genome).format_gtf(), output_directory / "genes.gtf")
    write_tsv(_build_sample_sheet(cohort), output_directory / "samples.tsv")
    write_tsv(truth, output_directory / "truth.tsv")
    return truth


def _check_range(name: str, value: int, minimum: int, maximum: int) -> None:
    if not minimum <= value <= maximum:
        raise InputError(f"{name} is {value:,}. Give a number from {minimum:,} to {maximum:,}.")


def _resize_cohort(cohort: list[PlannedSample], sample_count: int | None) -> list[PlannedSample]:
    if sample_count is None:
        return cohort
    _check_range("samples", sample_count, 1, MAX_SAMPLES)
    return [
        replace(planned, sample=f"{planned.sample}.{i + 1}") if i >= len(cohort) else planned
        for i, planned in enumerate(islice(cycle(cohort), sample_count))
    ]


def _get_fastq_names(planned: PlannedSample) -> list[list[str]]:
    """Return the relative FASTQ paths of `planned`, by lane and mate."""
    mates = (1, 2) if planned.layout == "paired" else (1,)
    lane_count = max(planned.lanes, 2 if planned.fault == "wrong_lane" else 1)
    directories = ["reads", *(f"reads/lane{lane + 1}" for lane in range(1, lane_count))]
    return [
        [f"{directory}/{planned.sample}_{mate}.fastq.gz" for mate in mates]
        for directory in directories
    ]


def _build_sample_sheet(cohort: list[PlannedSample]) -> pd.DataFrame:
    """Return the sample sheet, which reveals neither the fault nor the tissue."""
    rows = [
        {
            "sample": planned.sample,
            **dict(zip(("fastq_1", "fastq_2"), [*names, ""], strict=False)),
            "protocol": planned.protocol,
            "batch": planned.batch,
            "group": planned.group,
            "subject": planned.subject,
            "sex": OPPOSITE_SEX[planned.sex] if planned.fault == "sex_mismatch" else planned.sex,
        }
        for planned in cohort
        for names in _get_fastq_names(planned)
    ]
    sheet = pd.DataFrame(rows)
    return sheet.loc[:, (sheet != "").any()]


def _build_truth_row(
    planned: PlannedSample,
    traits: SampleTraits,
    library: SimulatedLibrary,
    templates: Templates,
    quality: float,
) -> dict[str, Any]:
    by_source = np.bincount(templates.source[library.template[library.order]], None, len(SOURCES))
    is_read_through = library.length[library.order] < planned.read_length
    return {
        **asdict(planned),
        "cause": CAUSE_BY_FAULT.get(planned.fault, planned.fault),
        "fragments": traits.fragments,
        "molecules": traits.molecules,
        **{f"{source}_fragments": count for source, count in zip(SOURCES, by_source, strict=True)},
        "read_through_fragments": is_read_through.sum(),
        "base_quality": round(quality, 2),
        "end_ratio": round(traits.end_ratio, 3) if planned.protocol == "full_length" else np.nan,
        "sense_fraction": round(traits.sense_fraction, 3),
    }


def _count_gene_fragments(library: SimulatedLibrary, templates: Templates) -> np.ndarray:
    """Return the number of mature RNA fragments of each gene."""
    is_mature = (templates.gene != NO_GENE) & (templates.source != SOURCES.index("pre_mrna"))
    by_template = np.bincount(library.template[library.order], minlength=len(is_mature))
    return np.bincount(templates.gene[is_mature], by_template[is_mature]).astype(int)
