"""A seeded genome and its annotation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Literal

import numpy as np

type Exons = tuple[tuple[int, int], ...]  # zero-based, half-open, in genome order
type GeneKind = Literal["coding", "rpl", "rrna", "mito"]

BASES = np.frombuffer(b"ACGT", dtype=np.uint8)
NUCLEAR_GC, MITO_GC = 0.45, 0.40
CHROMOSOMES = ("chr1", "chr2")
MITOCHONDRION = "chrM"
MITO_GENES = ("ND1", "ND2", "CO1", "CO2", "ATP6", "CO3", "ND4", "ND5", "CYB")
RPL_GENE_COUNT = 8
RRNA_COPIES = 3
RRNA_LENGTH = 3600
# At this divergence, a minority of the fragments distinguish the copies.
RRNA_DIVERGENCE = 0.001
PARALOG_DIVERGENCE = 0.004
PARALOG_FRACTION, OVERLAP_FRACTION, ISOFORM_FRACTION = 0.04, 0.08, 0.4
EXON_COUNT, EXON_LENGTH, LAST_EXON_LENGTH = (1, 8), (90, 300), (500, 1100)
INTRON_LENGTH, GAP_LENGTH, OVERLAP_LENGTH = (100, 900), (500, 3500), (40, 200)
MITO_GENE_LENGTH, MITO_GAP = (700, 1700), 100
FASTA_WIDTH = 60
BIOTYPES = {"rrna": "rRNA"}


@dataclass(frozen=True)
class SimulatedGene:
    """A gene of the simulated genome."""

    id: str
    name: str
    kind: GeneKind
    contig: str
    strand: str
    isoforms: tuple[Exons, ...]  # the first has every exon

    @property
    def start(self) -> int:
        """The 0-based start of the leftmost exon."""
        return self.isoforms[0][0][0]

    @property
    def end(self) -> int:
        """The exclusive end of the rightmost exon."""
        return self.isoforms[0][-1][1]


@dataclass(frozen=True)
class SimulatedGenome:
    """Contig sequences, as ASCII codes, and their genes."""

    contigs: dict[str, np.ndarray]
    genes: list[SimulatedGene]

    def get_contig_offsets(self) -> dict[str, int]:
        """Return the offset of each contig in the concatenation of all contigs."""
        starts = accumulate(map(len, self.contigs.values()), initial=0)
        return dict(zip(self.contigs, starts, strict=False))

    def transcribe(self, gene: SimulatedGene, exons: Exons) -> np.ndarray:
        """Return the spliced sequence of `exons` on the strand of `gene`, from 5' to 3'."""
        joined = np.concatenate([self.contigs[gene.contig][start:end] for start, end in exons])
        return joined if gene.strand == "+" else reverse_complement(joined)

    def format_fasta(self) -> str:
        """Return the contigs as FASTA text."""
        lines = []
        for name, bases in self.contigs.items():
            text = bases.tobytes().decode()
            lines.append(f">{name}")
            lines += [text[i : i + FASTA_WIDTH] for i in range(0, len(text), FASTA_WIDTH)]
        return "\n".join(lines) + "\n"

    def format_gtf(self) -> str:
        """Return the genes as GTF text."""
        return "".join(line for gene in self.genes for line in _iter_gtf_lines(gene))


def draw_random_bases(rng: np.random.Generator, length: int, gc: float) -> np.ndarray:
    """Return `length` random bases as ASCII codes, with the expected GC fraction `gc`."""
    return rng.choice(BASES, length, p=np.array([1 - gc, gc, gc, 1 - gc]) / 2)


def reverse_complement(bases: np.ndarray) -> np.ndarray:
    """Return the reverse complement of `bases`, an array of ASCII codes."""
    complement = bases.tobytes().translate(bytes.maketrans(b"ACGT", b"TGCA"))
    return np.frombuffer(complement, dtype=np.uint8)[::-1]


def make_genome(rng: np.random.Generator, gene_count: int) -> SimulatedGenome:
    """Draw two chromosomes with `gene_count` genes in all, plus paralogs, rRNA and chrM."""
    genome = SimulatedGenome({}, [])
    numbers_by_contig = np.array_split(np.arange(1, gene_count + 1), len(CHROMOSOMES))
    for contig, numbers in zip(CHROMOSOMES, numbers_by_contig, strict=True):
        _add_chromosome(genome, rng, contig, numbers)
    _add_rrna(genome, rng, CHROMOSOMES[-1])
    _add_mitochondrion(genome, rng)
    return genome


def _draw_integer(rng: np.random.Generator, bounds: tuple[int, int]) -> int:
    return int(rng.integers(*bounds))


def _add_chromosome(
    genome: SimulatedGenome, rng: np.random.Generator, contig: str, numbers: np.ndarray
) -> None:
    genes: list[SimulatedGene] = []
    for number in numbers:
        previous_end = genes[-1].end if genes else 0
        start, strand = previous_end + _draw_integer(rng, GAP_LENGTH), "+-"[rng.integers(2)]
        if genes and rng.random() < OVERLAP_FRACTION:
            start = previous_end - _draw_integer(rng, OVERLAP_LENGTH)
            strand = "-" if genes[-1].strand == "+" else "+"
        kind: GeneKind = "rpl" if number <= RPL_GENE_COUNT else "coding"
        name = f"RPL{number + 2}" if kind == "rpl" else f"SIM{number}"
        isoforms = _draw_isoforms(rng, start, strand)
        genes.append(SimulatedGene(f"G{number:05d}", name, kind, contig, strand, isoforms))
    bases = draw_random_bases(rng, genes[-1].end + GAP_LENGTH[1], NUCLEAR_GC)
    for gene in genes:
        _write_splice_sites(bases, gene)
    genome.contigs[contig] = bases
    genome.genes.extend(genes)
    for gene in genes:
        if gene.kind == "coding" and rng.random() < PARALOG_FRACTION:
            _add_gene_copy(genome, rng, gene, "B", PARALOG_DIVERGENCE)


def _draw_isoforms(rng: np.random.Generator, start: int, strand: str) -> tuple[Exons, ...]:
    lengths = [_draw_integer(rng, EXON_LENGTH) for _ in range(_draw_integer(rng, EXON_COUNT) - 1)]
    lengths.append(_draw_integer(rng, LAST_EXON_LENGTH))
    exons = []
    for length in lengths if strand == "+" else lengths[::-1]:
        exons.append((start, start + length))
        start += length + _draw_integer(rng, INTRON_LENGTH)
    if len(exons) < 3 or rng.random() >= ISOFORM_FRACTION:
        return (tuple(exons),)
    skipped = _draw_integer(rng, (1, len(exons) - 1))
    return tuple(exons), tuple(exons[:skipped] + exons[skipped + 1 :])


def _write_splice_sites(bases: np.ndarray, gene: SimulatedGene) -> None:
    left, right = (b"GT", b"AG") if gene.strand == "+" else (b"CT", b"AC")
    exons = gene.isoforms[0]
    for (_, intron_start), (intron_end, _) in pairwise(exons):
        bases[intron_start : intron_start + 2] = list(left)
        bases[intron_end - 2 : intron_end] = list(right)


def _append_locus(
    genome: SimulatedGenome, rng: np.random.Generator, contig: str, locus: np.ndarray
) -> int:
    """Append `locus` and a random gap to `contig`, and return the start of `locus`."""
    bases = genome.contigs[contig]
    gap = draw_random_bases(rng, _draw_integer(rng, GAP_LENGTH), NUCLEAR_GC)
    genome.contigs[contig] = np.concatenate([bases, locus, gap])
    return len(bases)


def _add_gene_copy(
    genome: SimulatedGenome,
    rng: np.random.Generator,
    gene: SimulatedGene,
    suffix: str,
    divergence: float,
) -> None:
    locus = genome.contigs[gene.contig][gene.start : gene.end].copy()
    is_mutated = rng.random(len(locus)) < divergence
    locus[is_mutated] = rng.choice(BASES, is_mutated.sum())
    shift = _append_locus(genome, rng, gene.contig, locus) - gene.start
    isoforms = tuple(
        tuple((start + shift, end + shift) for start, end in exons) for exons in gene.isoforms
    )
    genome.genes.append(
        replace(gene, id=gene.id + suffix, name=gene.name + suffix, isoforms=isoforms)
    )


def _add_rrna(genome: SimulatedGenome, rng: np.random.Generator, contig: str) -> None:
    start = _append_locus(genome, rng, contig, draw_random_bases(rng, RRNA_LENGTH, NUCLEAR_GC))
    gene = SimulatedGene("RDN", "RNA28S", "rrna", contig, "+", (((start, start + RRNA_LENGTH),),))
    genome.genes.append(gene)
    for copy in range(2, RRNA_COPIES + 1):
        _add_gene_copy(genome, rng, gene, f"N{copy}", RRNA_DIVERGENCE)


def _add_mitochondrion(genome: SimulatedGenome, rng: np.random.Generator) -> None:
    end = 0
    for name in MITO_GENES:
        start = end + MITO_GAP
        end = start + _draw_integer(rng, MITO_GENE_LENGTH)
        isoforms = (((start, end),),)
        genome.genes.append(
            SimulatedGene(f"M{name}", f"MT-{name}", "mito", MITOCHONDRION, "+", isoforms)
        )
    genome.contigs[MITOCHONDRION] = draw_random_bases(rng, end + MITO_GAP, MITO_GC)


def _iter_gtf_lines(gene: SimulatedGene) -> Iterator[str]:
    biotype = BIOTYPES.get(gene.kind, "protein_coding")

    def format_line(feature: str, start: int, end: int, transcript: str = "") -> str:
        return (
            f"{gene.contig}\tsimulated\t{feature}\t{start + 1}\t{end}\t.\t{gene.strand}\t.\t"
            f'gene_id "{gene.id}";{transcript} gene_name "{gene.name}"; gene_biotype "{biotype}";\n'
        )

    yield format_line("gene", gene.start, gene.end)
    for number, exons in enumerate(gene.isoforms, start=1):
        transcript = f' transcript_id "{gene.id}.{number}";'
        yield format_line("transcript", gene.start, gene.end, transcript)
        for start, end in exons:
            yield format_line("exon", start, end, transcript)
