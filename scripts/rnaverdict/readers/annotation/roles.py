"""Classification of rRNA genes, ribosomal protein genes and organelle contigs."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from rnaverdict.readers.annotation.genes import Annotation, Gene
from rnaverdict.readers.gene_roles import get_gene_role

MIN_LARGE_RRNA_BASES = 1000
# An organelle contig with an unknown name is detected by few genes, including several markers.
MIN_MARKER_GENES = 4
MAX_ORGANELLE_GENES = 400

_RRNA_BIOTYPE = re.compile(r"(mt_)?rrna(_gene|_pseudogene)?", re.I)
_MITOCHONDRIAL_RRNA_NAME = re.compile(r"mt-rnr[12]", re.I)


class _OrganelleSignature(NamedTuple):
    compartments: tuple[str, ...]
    contig_name: re.Pattern[str]
    marker_gene: re.Pattern[str]


_MITOCHONDRION = _OrganelleSignature(
    ("mitochondrion", "kinetoplast"),
    re.compile(
        r"(.*[_|])?(chr)?(mt|mtdna|mito|mitochondri\w*)|(.*_chr|chr)?m"
        # Human, mouse, rat, zebrafish, fly, worm, yeast and Arabidopsis.
        r"|(NC_(012920|001807|005089|001665|002333|024511|001328|001224|037304|001284)|J01415)"
        r"(\.\d+)?",
        re.I,
    ),
    re.compile(r"(mt[-:])?(nd[1-6]|nd4l|nad[1-7]|cox?[1-3]|cyt-?b|cob|atp[689])", re.I),
)
_PLASTID = _OrganelleSignature(
    ("chloroplast", "plastid", "apicoplast"),
    re.compile(r"(chr)?(c|pt|cp|pltd|plastid|chloroplast)|NC_000932(\.\d+)?", re.I),
    re.compile(r"rbcl|matk|ps[ab][a-d]", re.I),
)


class OrganelleContigs(NamedTuple):
    """The names of the mitochondrial and plastid contigs."""

    mitochondrial: frozenset[str]
    plastid: frozenset[str]

    def contains_gene(self, gene: Gene) -> bool:
        """Return whether `gene` has a transcript on an organelle contig."""
        return is_on_contigs(gene, self.mitochondrial) or is_on_contigs(gene, self.plastid)


def find_organelles(annotation: Annotation, mito_contig: str | None) -> OrganelleContigs:
    """Return the organelle contigs that have genes in `annotation`.

    `mito_contig`, if set, overrides the detection of the mitochondrion.
    """
    gene_names_by_contig = defaultdict(list)
    for gene in annotation.genes:
        for contig in {transcript.contig for transcript in gene.transcripts}:
            gene_names_by_contig[contig].append(gene.name or gene.id)

    def find_contigs(organelle: _OrganelleSignature) -> frozenset[str]:
        return _match_contig_names(organelle, gene_names_by_contig) | frozenset(
            contig
            for contig, genes in gene_names_by_contig.items()
            if annotation.compartments.get(contig) in organelle.compartments
            or _has_marker_genes(genes, organelle.marker_gene)
        )

    mitochondrial = (
        gene_names_by_contig.keys() & {mito_contig} if mito_contig else find_contigs(_MITOCHONDRION)
    )
    return OrganelleContigs(frozenset(mitochondrial), find_contigs(_PLASTID))


def get_mitochondrial_contigs(organelles: OrganelleContigs, contigs: Collection[str]) -> list[str]:
    """Return `organelles.mitochondrial` or, if empty, the `contigs` that match by name."""
    return sorted(organelles.mitochondrial or _match_contig_names(_MITOCHONDRION, contigs))


def _match_contig_names(organelle: _OrganelleSignature, contigs: Collection[str]) -> frozenset[str]:
    # If chromosomes are named by letter, as in some fungi, C and M are nuclear.
    has_lettered_contigs = any(re.fullmatch(r"(.*_chr|chr)?b", contig, re.I) for contig in contigs)
    matching = filter(organelle.contig_name.fullmatch, contigs)
    return frozenset(
        contig for contig in matching if not (has_lettered_contigs and contig[-1] in "CM")
    )


def _has_marker_genes(gene_names: list[str], marker: re.Pattern[str]) -> bool:
    if len(gene_names) > MAX_ORGANELLE_GENES:
        return False
    return len({name for name in gene_names if marker.fullmatch(name)}) >= MIN_MARKER_GENES


def is_on_contigs(gene: Gene, contigs: frozenset[str]) -> bool:
    """Return whether `gene` has a transcript on one of `contigs`."""
    return any(transcript.contig in contigs for transcript in gene.transcripts)


def is_rrna(gene: Gene) -> bool:
    """Return whether `gene` is rRNA, by its biotype or, if it has none, by its name."""
    if gene.biotype:
        return bool(_RRNA_BIOTYPE.fullmatch(gene.biotype))
    is_mitochondrial = bool(_MITOCHONDRIAL_RRNA_NAME.fullmatch(gene.name or gene.id))
    return is_mitochondrial or get_gene_role(gene.id, gene.name) == "rrna"


def is_rpl(gene: Gene, organelles: OrganelleContigs) -> bool:
    """Return whether `gene` encodes a protein of the cytosolic large ribosomal subunit.

    Pseudogenes and the rpl genes of `organelles` are excluded.
    """
    return (
        get_gene_role(gene.id, gene.name) == "rpl"
        and "pseudogene" not in gene.biotype
        and not organelles.contains_gene(gene)
    )


def has_large_rrna(annotation: Annotation, organelles: OrganelleContigs) -> bool:
    """Return whether a nuclear rRNA transcript has at least `MIN_LARGE_RRNA_BASES`.

    With only 5S annotated, an rRNA fraction from gene counts is always near zero.
    """
    return any(
        transcript.length >= MIN_LARGE_RRNA_BASES
        for gene in annotation.genes
        if is_rrna(gene) and "pseudogene" not in gene.biotype and not organelles.contains_gene(gene)
        for transcript in gene.transcripts
    )
