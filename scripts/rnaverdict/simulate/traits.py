"""The parameters of a simulated sample: normal variation, then the planned fault."""

import zlib
from dataclasses import dataclass

import numpy as np

from rnaverdict.simulate.genome import SimulatedGenome
from rnaverdict.simulate.plan import PlannedSample

# A trait's median, and the SD of its logarithm between batches and between samples.
VARIATION = {
    "depth": (1.0, 0.0, 0.2),
    "rrna": (0.04, 0.25, 0.35),
    "mitochondrial": (0.04, 0.25, 0.3),
    "pre_mrna": (0.08, 0.2, 0.25),
    "genomic_dna": (0.015, 0.2, 0.35),
    "foreign": (0.015, 0.3, 0.4),
    "adapter": (0.005, 0.4, 0.6),
    "duplicates": (0.12, 0.25, 0.3),
    "insert": (180.0, 0.08, 0.08),
    "quality": (35.5, 0.02, 0.02),
    "end_ratio": (1.1, 0.05, 0.07),
}
MAX_DEVIATION = 2.5  # in SDs, so that random variation never makes a fault-free sample fail
CONTAMINANTS = ("pre_mrna", "genomic_dna", "rrna", "mitochondrial", "foreign", "adapter")
# SDs of the logarithm of a gene's expression.
GENE_SD, TISSUE_SD, BATCH_SD, SAMPLE_SD = 1.2, 0.9, 0.1, 0.25
RPL_LOG_EXPRESSION = 2.0
ANTISENSE_FRACTION = 0.02


@dataclass(frozen=True)
class SampleTraits:
    """The parameters from which a sample's library is drawn."""

    fragments: int
    molecules: int  # distinct fragments
    source_fractions: dict[str, float]  # by source, summing to 1
    expression: np.ndarray  # by gene
    insert: float  # median length
    quality: float  # mean phred score
    end_ratio: float  # fragments in a transcript's 3' half for each one in its 5' half
    sense_fraction: float  # of RNA fragments whose read 1 is on the gene's strand


def create_named_rng(seed: int, *names: str) -> np.random.Generator:
    """Return a generator seeded by `seed` and `names`, independent of other plan rows."""
    return np.random.default_rng([seed, *(zlib.crc32(name.encode()) for name in names)])


def draw_traits(
    planned: PlannedSample, genome: SimulatedGenome, seed: int, fragments: int
) -> SampleTraits:
    """Draw the traits of `planned`; `fragments` is the median depth if it sets none."""
    fault_free = _draw_fault_free_traits(planned, seed)
    depth = planned.fragments or fragments * fault_free["depth"]
    depth *= 0 if planned.fault == "empty" else planned.get_fault_strength("low_depth", 1)
    molecule_count = (
        depth * (1 - fault_free["duplicates"]) * planned.get_fault_strength("low_complexity", 1)
    )
    sense = {"forward": 1 - ANTISENSE_FRACTION, "reverse": ANTISENSE_FRACTION, "unstranded": 0.5}[
        planned.strandedness
    ]
    flipped_fraction = planned.get_fault_strength("strand_mismatch", 0)
    return SampleTraits(
        fragments=round(depth),
        molecules=min(round(depth), max(1, round(molecule_count))),
        source_fractions=_compute_source_fractions(planned, fault_free),
        expression=_draw_expression(planned, genome, seed),
        insert=fault_free["insert"],
        quality=planned.get_fault_strength("low_base_quality", fault_free["quality"]),
        end_ratio=planned.get_fault_strength("degraded", fault_free["end_ratio"]),
        sense_fraction=sense * (1 - flipped_fraction) + (1 - sense) * flipped_fraction,
    )


def _draw_fault_free_traits(planned: PlannedSample, seed: int) -> dict[str, float]:
    medians, batch_sd, sample_sd = np.array(list(VARIATION.values())).T

    def draw_deviations(*names: str) -> np.ndarray:
        return (
            create_named_rng(seed, *names)
            .normal(size=len(medians))
            .clip(-MAX_DEVIATION, MAX_DEVIATION)
        )

    log_factor = batch_sd * draw_deviations("batch traits", planned.batch)
    log_factor += sample_sd * draw_deviations("sample traits", planned.sample)
    return dict(zip(VARIATION, medians * np.exp(log_factor), strict=True))


def _compute_source_fractions(
    planned: PlannedSample, fault_free: dict[str, float]
) -> dict[str, float]:
    fractions = {source: fault_free[source] for source in CONTAMINANTS}
    fractions["mrna"] = 1 - sum(fractions.values())
    if planned.fault not in fractions:
        return fractions
    scale = (1 - planned.strength) / (1 - fractions[planned.fault])
    return {
        source: planned.get_fault_strength(source, fraction * scale)
        for source, fraction in fractions.items()
    }


def _draw_expression(planned: PlannedSample, genome: SimulatedGenome, seed: int) -> np.ndarray:
    def draw_effect(sd: float, *names: str) -> np.ndarray:
        return create_named_rng(seed, *names).normal(0, sd, len(genome.genes))

    kinds = np.array([gene.kind for gene in genome.genes])
    log_expression = np.where(kinds == "rpl", RPL_LOG_EXPRESSION, draw_effect(GENE_SD, "genes"))
    log_expression += draw_effect(BATCH_SD, "batch", planned.batch) + draw_effect(
        SAMPLE_SD, "sample", planned.sample
    )
    own_tissue = np.exp(log_expression + draw_effect(TISSUE_SD, "tissue", planned.tissue))
    other_tissue = np.exp(log_expression + draw_effect(TISSUE_SD, "other tissue", planned.sample))
    other_fraction = planned.get_fault_strength("expression_outlier", 0)
    return np.where(
        kinds == "rrna", 1.0, (1 - other_fraction) * own_tissue + other_fraction * other_tissue
    )
