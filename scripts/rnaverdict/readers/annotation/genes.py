"""The gene and transcript model, independent of the annotation dialect.

Coordinates are 0-based and half-open, as in BED and BAM.
"""

import hashlib
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

type Span = tuple[int, int]
UNSTRANDED = "."


@dataclass(frozen=True, slots=True, order=True)
class Transcript:
    """The exon coordinates of one transcript."""

    contig: str
    strand: str
    # Alternating starts and ends, ascending. An array takes a tenth of the memory of tuples.
    bounds: array[int]

    @classmethod
    def from_exons(cls, contig: str, strand: str, exons: Iterable[Span]) -> Transcript:
        """Create a transcript from `exons`, which are sorted and merged."""
        return cls(contig, strand, array("i", chain.from_iterable(merge_spans(exons))))

    @property
    def exons(self) -> Iterator[Span]:
        """The (start, end) of each exon, in ascending order."""
        return iter_spans(self.bounds)

    @property
    def length(self) -> int:
        """The total exon length in bases."""
        return sum(self.bounds[1::2]) - sum(self.bounds[::2])


@dataclass(slots=True)
class Gene:
    """An annotated gene and its transcripts."""

    id: str
    name: str = ""
    biotype: str = ""
    transcripts: list[Transcript] = field(default_factory=list)

    def merge_exons(self) -> dict[tuple[str, str], list[Span]]:
        """Return the union of all isoforms' exons, by (contig, strand)."""
        exons: dict[tuple[str, str], set[Span]] = {}
        for transcript in self.transcripts:
            exons.setdefault((transcript.contig, transcript.strand), set()).update(transcript.exons)
        return {
            contig_and_strand: merge_spans(spans)
            for contig_and_strand, spans in sorted(exons.items())
        }


@dataclass(frozen=True)
class Annotation:
    """The genes of a GTF or GFF3 file."""

    # Sorted by ID; each has at least one transcript.
    genes: list[Gene]
    # The compartment that the file declares for a contig: "mitochondrion", "chloroplast", etc.
    compartments: dict[str, str]

    def iter_transcripts(self) -> Iterator[Transcript]:
        """Iterate over the transcripts of all genes."""
        return chain.from_iterable(gene.transcripts for gene in self.genes)

    def restrict_to_contigs(self, contigs: Iterable[str]) -> Annotation:
        """Return a copy with only the transcripts on `contigs`, and their genes."""
        selected_contigs = set(contigs)
        genes = [
            Gene(gene.id, gene.name, gene.biotype, transcripts)
            for gene in self.genes
            if (transcripts := [t for t in gene.transcripts if t.contig in selected_contigs])
        ]
        return Annotation(genes, self.compartments)

    def compute_fingerprint(self) -> str:
        """Return a SHA-256 of gene IDs and merged exons, which determine the counts.

        It is independent of the dialect and the row order.
        """
        digest = hashlib.sha256()
        for gene in self.genes:
            digest.update(repr((gene.id, gene.merge_exons())).encode())
        return digest.hexdigest()


def iter_spans(bounds: Iterable[int]) -> Iterator[Span]:
    """Iterate over the flat sequence `bounds` as (start, end) pairs."""
    iterator = iter(bounds)
    return zip(iterator, iterator, strict=True)


def merge_spans(spans: Iterable[Span]) -> list[Span]:
    """Return `spans` sorted, with overlapping and adjacent spans merged."""
    merged: list[Span] = []
    max_end = -1
    for span in sorted(spans):
        if span[0] > max_end:
            merged.append(span)
            max_end = span[1]
        elif span[1] > max_end:
            max_end = span[1]
            merged[-1] = (merged[-1][0], max_end)
    return merged
