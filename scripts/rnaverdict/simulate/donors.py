"""Diploid individuals of one population, their pedigrees, and RNA editing sites."""

from dataclasses import dataclass, replace

import numpy as np

from rnaverdict.simulate.genome import BASES, MITOCHONDRION, SimulatedGene, SimulatedGenome
from rnaverdict.simulate.plan import PlannedSample
from rnaverdict.simulate.traits import create_named_rng

# With the frequencies below, an individual is heterozygous at one base in 1,500.
VARIANT_DENSITY, MITO_VARIANT_DENSITY = 1 / 370, 1 / 150
MIN_ALLELE_FREQUENCY = 0.02
TRANSITION_FRACTION = 2 / 3
EDITED_ADENOSINE_FRACTION = 0.002
EDITING_LEVEL = (0.7, 2.0)  # beta shape parameters
HETEROPLASMY_COUNT = 2
# The two small chromosomes model a whole genome, so they have as many crossovers as one.
INHERITED_SEGMENTS = 60
ALLELIC_BALANCE_SHAPE = 12.0  # beta shape: a typical allelic ratio is within 40:60
MONOALLELIC_FRACTION = 0.03
SEX_GENES = ("XIST", "RPS4Y1", "DDX3Y", "KDM5D", "EIF1AY")


@dataclass(frozen=True)
class SimulatedSites:
    """Variant and editing sites. Positions index the concatenation of all contigs."""

    position: np.ndarray
    base: np.ndarray  # the alternate base, on the plus strand
    frequency: np.ndarray  # of a variant in the population; 0 for an editing site
    is_mito: np.ndarray


class DonorPopulation:
    """Seeded haplotypes and allele-specific expression for the subjects of `cohort`."""

    def __init__(self, genome: SimulatedGenome, cohort: list[PlannedSample], seed: int) -> None:
        self.sites = _draw_sites(genome, create_named_rng(seed, "sites"))
        self._parents = {row.subject: (row.mother, row.father) for row in cohort if row.mother}
        self._gene_count, self._seed = len(genome.genes), seed

    def draw_alt_probabilities(self, sample: PlannedSample) -> np.ndarray:
        """Return P(alternate base) in the RNA of `sample`, by haplotype (2) and site."""
        sites = self.sites
        if not sample.subject:
            return np.zeros((2, len(sites.position)))
        levels = create_named_rng(self._seed, "editing").beta(*EDITING_LEVEL, len(sites.position))
        levels *= create_named_rng(self._seed, "editing", sample.tissue).uniform(
            0.3, 1.5, len(levels)
        )
        probabilities = np.where(
            sites.frequency == 0, levels, self._draw_haplotypes(sample.subject)
        )
        rng = create_named_rng(self._seed, "heteroplasmy", sample.subject, sample.tissue)
        heteroplasmic_sites = rng.choice(np.flatnonzero(sites.is_mito), HETEROPLASMY_COUNT)
        probabilities[:, heteroplasmic_sites] = rng.beta(0.7, 3, HETEROPLASMY_COUNT)
        return probabilities

    def draw_first_haplotype_fractions(self, sample: PlannedSample) -> np.ndarray:
        """Return the fraction of each gene's RNA that comes from the first haplotype.

        A gene is monoallelic with probability `MONOALLELIC_FRACTION`.
        """
        rng = create_named_rng(self._seed, "imbalance", sample.subject, sample.tissue)
        fractions = rng.beta(ALLELIC_BALANCE_SHAPE, ALLELIC_BALANCE_SHAPE, self._gene_count)
        return np.where(
            rng.random(self._gene_count) < MONOALLELIC_FRACTION, fractions.round(), fractions
        )

    def _draw_haplotypes(self, subject: str) -> np.ndarray:
        rng, site_count = (
            create_named_rng(self._seed, "haplotypes", subject),
            len(self.sites.position),
        )
        if subject in self._parents:
            segment = np.arange(site_count) * INHERITED_SEGMENTS // site_count
            inherited = [
                np.where(
                    rng.integers(2, size=INHERITED_SEGMENTS)[segment], *self._draw_haplotypes(name)
                )
                for name in self._parents[subject]
            ]
            haplotypes = np.array(inherited)
        else:
            haplotypes = rng.random((2, site_count)) < self.sites.frequency
        # The first haplotype and the mitochondrion are maternal.
        return np.where(self.sites.is_mito, haplotypes[0], haplotypes)


def add_sex_genes(genome: SimulatedGenome) -> SimulatedGenome:
    """Return `genome` with its first single-copy coding genes renamed to `SEX_GENES`."""
    duplicated_ids = {gene.id.removesuffix("B") for gene in genome.genes if gene.id.endswith("B")}
    single_copy_genes = [
        g
        for g in genome.genes
        if g.kind == "coding" and g.id.removesuffix("B") not in duplicated_ids
    ]
    names = {gene.id: name for gene, name in zip(single_copy_genes, SEX_GENES, strict=False)}
    return SimulatedGenome(
        genome.contigs, [replace(g, name=names.get(g.id, g.name)) for g in genome.genes]
    )


def set_sex_gene_expression(
    expression: np.ndarray, genes: list[SimulatedGene], sex: str
) -> np.ndarray:
    """Return `expression` with the `SEX_GENES` of `sex` at the mean and the others at 0."""
    levels = expression.copy()
    for index, gene in enumerate(genes):
        if gene.name in SEX_GENES:
            is_expressed = sex == ("female" if gene.name == "XIST" else "male")
            levels[index] = is_expressed * expression.mean()
    return levels


def _draw_sites(genome: SimulatedGenome, rng: np.random.Generator) -> SimulatedSites:
    reference = np.searchsorted(BASES, np.concatenate(list(genome.contigs.values())))
    contig_offsets = genome.get_contig_offsets()
    is_mito = np.concatenate(
        [np.full(len(bases), name == MITOCHONDRION) for name, bases in genome.contigs.items()]
    )
    density = np.where(is_mito, MITO_VARIANT_DENSITY, VARIANT_DENSITY)
    is_variant = rng.random(len(reference)) < density
    is_editable = np.zeros(len(reference), dtype=bool)
    for gene in genome.genes:
        span = slice(
            contig_offsets[gene.contig] + gene.start, contig_offsets[gene.contig] + gene.end
        )
        is_editable[span] |= BASES[reference[span]] == ord("A" if gene.strand == "+" else "T")
    is_edited = is_editable & ~is_mito & (rng.random(len(reference)) < EDITED_ADENOSINE_FRACTION)

    position = np.flatnonzero(is_variant | is_edited)
    is_variant = is_variant[position]
    # A transition adds 2 to the index in ACGT. Editing is a transition: A to G, or T to C.
    is_transition = ~is_variant | (rng.random(len(position)) < TRANSITION_FRACTION)
    step = np.where(is_transition, 2, rng.choice([1, 3], len(position)))
    # The neutral site frequency spectrum: the density of a frequency f is proportional to 1 / f.
    frequency = MIN_ALLELE_FREQUENCY * (
        (1 - MIN_ALLELE_FREQUENCY) / MIN_ALLELE_FREQUENCY
    ) ** rng.random(len(position))
    base = BASES[(reference[position] + step) % len(BASES)]
    return SimulatedSites(position, base, frequency * is_variant, is_mito[position])
