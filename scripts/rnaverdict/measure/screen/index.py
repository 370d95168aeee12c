"""The screen's index: the panel, compared with the user's genome once for all samples.

The owners of a k-mer are the organisms that contain it; the host is first if the genome explains
it.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rnaverdict.measure.reference import read_parsed_annotation
from rnaverdict.measure.screen.attribution import (
    FIRST_ORGANISM,
    GENOME,
    HOST_RRNA,
    ORGANISMS_FILE,
    RELATIVE,
)
from rnaverdict.measure.screen.host import infer_host
from rnaverdict.measure.screen.kmers import (
    NO_KMER,
    KmerTable,
    encode_entries,
    enumerate_substitutions,
    extract_complex_kmers,
)
from rnaverdict.measure.screen.loci import (
    MIN_ANCHOR_GENERA,
    MIN_UNIT_BASES,
    find_loci,
    iter_shared_kmers,
)
from rnaverdict.readers.annotation.genes import Annotation, Span, Transcript, merge_spans
from rnaverdict.readers.annotation.genome import read_fasta
from rnaverdict.readers.annotation.intervals import read_intervals
from rnaverdict.readers.annotation.roles import find_organelles, has_large_rrna, is_rrna
from rnaverdict.readers.screen_panel import (
    MITOCHONDRIAL,
    NOT_RRNA,
    NUCLEAR,
    PLASTID,
    PanelSequence,
    read_panel,
)
from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import write_json, write_text

LOCI_FILE = "rrna_loci.bed"
# A k-mer of a locus with more copies than this outside all loci is a repeat, such as an Alu.
MAX_COPIES_ELSEWHERE = 20
MAX_USER_RECORDS, MAX_USER_BASES = 5000, 100_000_000
MAX_NAME_LENGTH = 80
KMERS_PER_BATCH = 1 << 15

type Spans = dict[str, list[Span]]  # by contig


class GenomeMatches(NamedTuple):
    """The rRNA loci of a genome, and the k-mers that it shares with the panel."""

    loci: Spans  # found by sequence
    rrna: np.ndarray  # distinct k-mers of those loci, and of annotated ones
    other: np.ndarray  # the panel's k-mers that it has anywhere


def write_index(
    fasta: Path | None,
    parsed: Path,
    output_directory: Path,
    rrna_intervals: Path | None = None,
    rrna_sequences: Path | None = None,
    contaminant_sequences: Path | None = None,
    mito_contig: str | None = None,
) -> None:
    """Write the k-mer table, the rRNA loci and the organism list to `output_directory`.

    Without `fasta`, as in a run on BAM files, the genome contributes no rRNA: the panel defines it.
    """
    annotation, _ = read_parsed_annotation(parsed)
    panel = [*_read_contaminants(contaminant_sequences), *read_panel()]
    # Ties between organisms go to the first, so the more probable ones are sorted first.
    panel.sort(key=lambda sequence: sequence.is_non_laboratory_organism)
    owners = list(dict.fromkeys(map(_get_owner, panel)))
    owner_ids = {owner: number for number, owner in enumerate(owners, FIRST_ORGANISM)}
    kmers = [extract_complex_kmers(sequence.bases) for sequence in panel]
    panel_table = KmerTable.from_entries(
        *map(encode_entries, kmers, (owner_ids[_get_owner(s)] for s in panel), strict=False)
    )
    is_rrna_owner = np.zeros(FIRST_ORGANISM + len(owners), bool)
    is_rrna_owner[[owner_ids[_get_owner(s)] for s in panel if s.molecule != NOT_RRNA]] = True

    genome = GenomeMatches({}, _merge_kmers([]), _merge_kmers([]))
    if fasta:
        user_intervals = read_intervals(rrna_intervals) if rrna_intervals else []
        genome = _search_genome(fasta, panel_table, is_rrna_owner, annotation, user_intervals)
    user_records = read_fasta(rrna_sequences) if rrna_sequences else ()
    rrna = _merge_kmers([genome.rrna, *(extract_complex_kmers(bases) for _, bases in user_records)])
    variants = _find_panel_variants(genome.rrna, panel_table)
    organelles = find_organelles(annotation, mito_contig)
    has_unit = any(b - a >= MIN_UNIT_BASES for spans in genome.loci.values() for a, b in spans)
    host = infer_host(
        panel,
        kmers,
        _build_table(genome.rrna),
        _build_table(variants),
        has_rrna_genes=bool(fasta) and has_large_rrna(annotation, organelles),
        assembled=[
            *(NUCLEAR if has_unit else ()),
            *(MITOCHONDRIAL if organelles.mitochondrial else ()),
            *(PLASTID if organelles.plastid else ()),
        ],
    )
    # A genome k-mer outside the loci counts as rRNA, as in a pseudogene, only if it is an anchor.
    is_anchor = panel_table.count_owners_among(genome.other, is_rrna_owner) >= MIN_ANCHOR_GENERA
    presumed = host.presumed_rrna[
        ~_build_table(genome.other[~is_anchor]).contains_kmers(host.presumed_rrna)
    ]
    table = KmerTable.from_entries(
        panel_table.entries,
        *(
            encode_entries(host_kmers, HOST_RRNA)
            for host_kmers in (rrna, variants, presumed, genome.other[is_anchor])
        ),
        encode_entries(genome.other, GENOME),
    )

    organisms = [
        (name, RELATIVE if is_ambiguous and kind in host.kinds else kind)
        for name, kind, is_ambiguous in owners
    ]

    output_directory.mkdir(parents=True, exist_ok=True)
    table.save(output_directory)
    rows = (f"{contig}\t{a}\t{b}\n" for contig, spans in genome.loci.items() for a, b in spans)
    write_text("".join(rows), output_directory / LOCI_FILE)
    digest = hashlib.sha256(repr(organisms).encode())
    digest.update(table.entries.data)
    write_json(
        {"digest": digest.hexdigest(), "organisms": organisms},
        output_directory / ORGANISMS_FILE,
        indent=None,
    )


def _get_owner(sequence: PanelSequence) -> tuple[str, str, bool]:
    """Return the organism, its kind, and whether a host of that kind makes it ambiguous.

    An assembly may lack an entire rDNA type of the host; the zebrafish has two. Those reads then
    match a wild relative, so only organelle sequences can identify such an organism.
    """
    is_ambiguous = sequence.is_non_laboratory_organism and sequence.molecule in NUCLEAR
    return sequence.organism, sequence.kind, is_ambiguous


def _read_contaminants(path: Path | None) -> Iterator[PanelSequence]:
    total = 0
    for number, (header, bases) in enumerate(read_fasta(path) if path else (), 1):
        total += len(bases)
        if number > MAX_USER_RECORDS or total > MAX_USER_BASES:
            raise InputError(
                f"{path}: the screen takes at most {MAX_USER_RECORDS:,} records and "
                f"{MAX_USER_BASES:,} bases. Of a large genome, give its rRNA and mitochondrion."
            )
        name = " ".join(header.split())[:MAX_NAME_LENGTH] or f"record {number}"
        yield PanelSequence("", "user", NOT_RRNA, name, bases)


def _search_genome(
    fasta: Path,
    panel: KmerTable,
    is_rrna_owner: np.ndarray,
    annotation: Annotation,
    user_intervals: list[Transcript],
) -> GenomeMatches:
    rrna_genes = [t for gene in annotation.genes if is_rrna(gene) for t in gene.transcripts]
    annotated = _group_exons([*user_intervals, *rrna_genes])
    coding = _group_exons(
        transcript
        for gene in annotation.genes
        if gene.biotype in ("protein_coding", "") and not is_rrna(gene)
        for transcript in gene.transcripts
    )
    loci: Spans = {}
    rrna, other = [], []
    for contig, bases in _read_contigs(fasta):
        positions, shared = _find_all_kmers(bases, panel)
        other.append(_merge_kmers([shared]))
        genera = panel.count_owners_among(shared, is_rrna_owner)
        is_anchor = genera[genera > 0] >= MIN_ANCHOR_GENERA
        loci[contig] = find_loci(positions[genera > 0], is_anchor, len(bases), coding[contig])
        annotated[contig] = merge_spans([*loci[contig], *annotated[contig]])
        rrna.append(_merge_kmers(extract_complex_kmers(bases[a:b]) for a, b in annotated[contig]))
    return GenomeMatches(
        loci, _drop_repeats(_merge_kmers(rrna), fasta, annotated), _merge_kmers(other)
    )


def _drop_repeats(kmers: np.ndarray, fasta: Path, loci: Spans) -> np.ndarray:
    table, copies = _build_table(kmers), np.zeros(len(kmers), np.int64)
    for contig, bases in _read_contigs(fasta) if len(kmers) else ():
        bounds = np.array(loci[contig], np.int64).ravel()
        for positions, shared in iter_shared_kmers(bases, table):
            is_elsewhere = np.searchsorted(bounds, positions, "right") % 2 == 0
            np.add.at(copies, np.searchsorted(kmers, shared[is_elsewhere]), 1)
    return kmers[copies <= MAX_COPIES_ELSEWHERE]


def _find_panel_variants(rrna: np.ndarray, panel: KmerTable) -> np.ndarray:
    """Return the `panel` k-mers that are one substitution (error or polymorphism) from `rrna`."""
    batches = np.array_split(rrna, len(rrna) // KMERS_PER_BATCH + 1)
    return _merge_kmers(
        variants[panel.contains_kmers(variants)]
        for variants in map(enumerate_substitutions, batches)
    )


def _read_contigs(fasta: Path) -> Iterator[tuple[str, bytes]]:
    return ((header.split()[0], bases) for header, bases in read_fasta(fasta) if bases)


def _find_all_kmers(bases: bytes, table: KmerTable) -> tuple[np.ndarray, np.ndarray]:
    positions, kmers = zip(*iter_shared_kmers(bases, table), strict=True)
    return np.concatenate(positions), np.concatenate(kmers)


def _group_exons(transcripts: Iterable[Transcript]) -> Spans:
    exons: Spans = defaultdict(list)
    for transcript in transcripts:
        exons[transcript.contig] += transcript.exons
    return exons


def _merge_kmers(arrays: Iterable[np.ndarray]) -> np.ndarray:
    """Return the distinct k-mers of `arrays` in ascending order, without NO_KMER."""
    kmers = np.sort(np.concatenate([[NO_KMER], *arrays]))
    return kmers[1:][kmers[1:] != kmers[:-1]]


def _build_table(kmers: np.ndarray) -> KmerTable:
    return KmerTable.from_entries(encode_entries(kmers))
