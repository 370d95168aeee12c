"""Libraries from the genome of human size, read by the product's own simulator.

That simulator holds its whole genome as templates, twice. Here they are only the genes' first
isoforms, and windows for unspliced RNA and genomic DNA. Variants are drawn within the templates.
"""

from dataclasses import replace

import numpy as np
from human_genome import draw_bases

from rnaverdict.simulate.alleles import FragmentAlleles, locate_sites_in_templates
from rnaverdict.simulate.artifacts import ReadArtifacts
from rnaverdict.simulate.donors import MIN_ALLELE_FREQUENCY, VARIANT_DENSITY, SimulatedSites
from rnaverdict.simulate.genome import BASES, reverse_complement
from rnaverdict.simulate.library import make_library
from rnaverdict.simulate.sequencer import Sequencer
from rnaverdict.simulate.templates import NO_GENE, PADDING, SOURCE_BY_GENE_KIND, SOURCES, Templates
from rnaverdict.simulate.traits import create_named_rng, draw_traits

ISOFORM_WEIGHTS = 1.0, 0.3
UNSPLICED_BASES, DNA_WINDOW_BASES, BASES_PER_DNA_WINDOW = 4000, 2000, 100_000
# Expression relative to coding genes. As in a tissue, the other biotypes are nearly silent.
LEVEL_OF_BIOTYPE = {"lncRNA": 0.1, "processed_pseudogene": 0.01, "misc_RNA": 0.05}


def _iter_template_loci(genome, rng):
    """Yield each template's contig, strand, exons, source, gene and weight."""
    for index, gene in enumerate(genome.genes):
        for exons, weight in zip(gene.isoforms, ISOFORM_WEIGHTS, strict=False):
            yield gene.contig, gene.strand, exons, SOURCE_BY_GENE_KIND[gene.kind], index, weight
        if len(gene.isoforms[0]) > 1:
            start = rng.integers(gene.start, max(gene.end - UNSPLICED_BASES, gene.start + 1))
            window = (start, min(start + UNSPLICED_BASES, gene.end))
            yield gene.contig, gene.strand, (window,), "pre_mrna", index, 1.0
    for contig, bases in genome.contigs.items():
        for start in range(0, len(bases) - DNA_WINDOW_BASES, BASES_PER_DNA_WINDOW):
            yield contig, "+", ((start, start + DNA_WINDOW_BASES),), "genomic_dna", NO_GENE, 1.0


def make_templates(genome, rng):
    entries = [
        (draw_bases(rng, PADDING), "adapter", NO_GENE, 1.0),
        (draw_bases(rng, 200_000), "foreign", NO_GENE, 1.0),
    ]
    origins, pieces = genome.get_contig_offsets(), []
    offset = PADDING + sum(len(entry[0]) for entry in entries)
    for contig, strand, exons, *attributes in _iter_template_loci(genome, rng):
        joined = np.concatenate([genome.contigs[contig][start:end] for start, end in exons])
        entries.append((joined if strand == "+" else reverse_complement(joined), *attributes))
        for start, end in exons if strand == "+" else exons[::-1]:
            pieces.append((offset, origins[contig] + start, origins[contig] + end, strand == "-"))
            offset += end - start
    sequences, sources, genes, weights = zip(*entries, strict=True)
    length = np.array([len(sequence) for sequence in sequences])
    forward = np.concatenate([draw_bases(rng, PADDING), *sequences])
    return Templates(
        bases=np.concatenate([forward, reverse_complement(forward)]),
        start=PADDING + np.cumsum(length) - length,
        length=length,
        source=np.array([SOURCES.index(source) for source in sources]),
        gene=np.array(genes),
        weight=np.array(weights) * length,
        segments=pieces,
    )


def draw_sites(genome, rng):
    """Draw transitions, with the density and allele frequencies of the product's simulator."""
    positions, bases = [], []
    for contig, origin in genome.get_contig_offsets().items():
        reference = genome.contigs[contig]
        offsets = np.unique(
            rng.integers(len(reference), size=int(len(reference) * VARIANT_DENSITY))
        )
        positions.append(origin + offsets)
        bases.append(BASES[(np.searchsorted(BASES, reference[offsets]) + 2) % len(BASES)])
    position = np.concatenate(positions)
    frequency = MIN_ALLELE_FREQUENCY * (
        (1 - MIN_ALLELE_FREQUENCY) / MIN_ALLELE_FREQUENCY
    ) ** rng.random(len(position))
    return SimulatedSites(position, np.concatenate(bases), frequency, position >= origin)


def write_reads(genome, biotypes, cohort, seed, directory):
    templates = make_templates(genome, create_named_rng(seed, "templates"))
    sites = draw_sites(genome, create_named_rng(seed, "sites"))
    site_offsets = locate_sites_in_templates(sites, templates)
    levels = np.array([LEVEL_OF_BIOTYPE.get(biotypes[gene.id], 1.0) for gene in genome.genes])
    for planned in cohort:
        rng = create_named_rng(seed, "reads", planned.sample)
        traits = draw_traits(planned, genome, seed, planned.fragments)
        traits = replace(traits, expression=traits.expression * levels)
        library = make_library(templates, traits, planned.protocol, rng)
        uniform_draws = create_named_rng(seed, "haplotypes", planned.subject).random(
            (2, len(sites.position))
        )
        haplotypes = np.where(sites.is_mito, uniform_draws[0], uniform_draws) < sites.frequency
        haplotype = rng.integers(2, size=traits.molecules, dtype=np.uint8)[library.order]
        alleles = FragmentAlleles(
            site_offsets, haplotypes, haplotype, np.zeros(len(haplotype), np.float32)
        )
        artefacts = ReadArtifacts(planned, library, templates, rng)
        sequencer = Sequencer(
            templates.bases, alleles, artefacts, planned.read_length, traits.quality, rng
        )
        start, length = library.start[library.order], library.length[library.order]
        for mate, starts in enumerate((start, templates.get_opposite_strand_start(start, length))):
            path = directory / f"{planned.sample}_{mate + 1}.fastq.gz"
            sequencer.write_fastq(path, slice(0, len(start)), starts, length, mate)
