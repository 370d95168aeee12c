"""All source sequences of fragments, concatenated in one array."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rnaverdict.simulate.genome import (
    CHROMOSOMES,
    Exons,
    SimulatedGenome,
    draw_random_bases,
    reverse_complement,
)

SOURCES = ("mrna", "pre_mrna", "genomic_dna", "rrna", "mitochondrial", "foreign", "adapter")
SOURCE_BY_GENE_KIND = {"coding": "mrna", "rpl": "mrna", "rrna": "rrna", "mito": "mitochondrial"}
NO_GENE = -1
MINOR_ISOFORM_WEIGHT = 0.3
FOREIGN_LENGTH, FOREIGN_GC = 200_000, 0.55
# A read is sliced as a full-length window, which may extend past the last template.
PADDING = 1000


@dataclass(frozen=True)
class Templates:
    """Concatenated `bases`, and arrays with one entry per template.

    `gene` is an index into `SimulatedGenome.genes`, or `NO_GENE`.
    """

    bases: np.ndarray  # the templates, then the reverse complement of them all
    start: np.ndarray
    length: np.ndarray
    source: np.ndarray  # index into SOURCES
    gene: np.ndarray
    weight: np.ndarray
    # Each segment copied from the genome: its offset in `bases`, its start and end in the
    # concatenated contigs, and whether it is on the minus strand.
    segments: list[tuple[int, int, int, bool]]

    def get_opposite_strand_start(self, start: np.ndarray, length: np.ndarray) -> np.ndarray:
        """Return the offsets in `bases` of the reverse complements of the fragments."""
        return len(self.bases) - start - length


def make_templates(genome: SimulatedGenome, rng: np.random.Generator) -> Templates:
    """Build the transcript, pre-mRNA, genomic DNA, foreign and adapter templates."""
    padding = draw_random_bases(rng, PADDING, FOREIGN_GC)
    entries = [
        (padding, "adapter", NO_GENE, 1.0),
        (draw_random_bases(rng, FOREIGN_LENGTH, FOREIGN_GC), "foreign", NO_GENE, 1.0),
    ]
    loci: dict[int, tuple[str, str, Exons]] = {}
    for name in CHROMOSOMES:
        loci[len(entries)] = name, "+", ((0, len(genome.contigs[name])),)
        entries.append((genome.contigs[name], "genomic_dna", NO_GENE, 1.0))
    for index, gene in enumerate(genome.genes):
        source = SOURCE_BY_GENE_KIND[gene.kind]
        for isoform_index, exons in enumerate(gene.isoforms):
            weight = MINOR_ISOFORM_WEIGHT if isoform_index else 1.0
            loci[len(entries)] = gene.contig, gene.strand, exons
            entries.append((genome.transcribe(gene, exons), source, index, weight))
        if len(gene.isoforms[0]) > 1:
            unspliced = genome.transcribe(gene, ((gene.start, gene.end),))
            loci[len(entries)] = gene.contig, gene.strand, ((gene.start, gene.end),)
            entries.append((unspliced, "pre_mrna", index, 1.0))
    sequences, sources, genes, weights = zip(*entries, strict=True)
    length = np.array([len(sequence) for sequence in sequences])
    forward = np.concatenate([padding, *sequences])
    start = PADDING + np.cumsum(length) - length
    return Templates(
        bases=np.concatenate([forward, reverse_complement(forward)]),
        start=start,
        length=length,
        source=np.array([SOURCES.index(source) for source in sources]),
        gene=np.array(genes),
        weight=np.array(weights) * length,
        segments=[
            segment
            for i, locus in loci.items()
            for segment in _iter_segments(genome, start[i], *locus)
        ],
    )


def _iter_segments(
    genome: SimulatedGenome, offset: int, contig: str, strand: str, exons: Exons
) -> Iterator[tuple[int, int, int, bool]]:
    origin = genome.get_contig_offsets()[contig]
    for start, end in exons if strand == "+" else exons[::-1]:
        yield offset, origin + start, origin + end, strand == "-"
        offset += end - start
