"""Derive the annotation files of a run, once for all samples.

There are two steps, so that changing the rRNA intervals or transcripts does not rebuild the STAR
index.
"""

import hashlib
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from rnaverdict.measure.alignments.features import write_arrays
from rnaverdict.readers.annotation.genes import UNSTRANDED, Annotation, Gene, Transcript
from rnaverdict.readers.annotation.intervals import read_bed12, read_intervals
from rnaverdict.readers.annotation.read import read_annotation
from rnaverdict.readers.annotation.roles import (
    MIN_LARGE_RRNA_BASES,
    OrganelleContigs,
    find_organelles,
    get_mitochondrial_contigs,
    has_large_rrna,
    is_on_contigs,
    is_rpl,
    is_rrna,
)
from rnaverdict.schema.files import (
    FORMAT_VERSION,
    read_json,
    write_atomically,
    write_json,
    write_text,
)

MAX_GENE_BODY_TRANSCRIPTS = 4000
# A shorter transcript does not have a base for each of the 100 bins in RSeQC.
MIN_GENE_BODY_BASES = 101


def write_annotation(
    annotation: Path, contig_lengths: dict[str, int], gtf: Path, parsed: Path
) -> None:
    """Write the genes on `contig_lengths` to the plain `gtf` and the JSON file `parsed`."""
    genes = read_annotation(annotation).restrict_to_contigs(contig_lengths)
    with (
        write_atomically(gtf) as temporary_path,
        temporary_path.open("w", encoding="utf-8") as stream,
    ):
        stream.writelines(_format_gtf_rows(genes))
    stored = [
        [g.id, g.name, g.biotype, [[t.contig, t.strand, *t.bounds] for t in g.transcripts]]
        for g in genes.genes
    ]
    content = {"contigs": contig_lengths, "compartments": genes.compartments, "genes": stored}
    write_json(content, parsed, indent=None)


def write_features(
    parsed: Path,
    output_directory: Path,
    *,
    rrna_intervals: Path | None,
    gene_body_bed: Path | None,
    mito_contig: str | None,
    rrna_loci: Path | None = None,
) -> None:
    """Write genes.tsv, rrna.bed, gene_body.bed, the alignment pass's arrays and reference.json."""
    annotation, contigs = read_parsed_annotation(parsed)
    organelles = find_organelles(annotation, mito_contig)
    detected_loci = read_intervals(rrna_loci) if rrna_loci and rrna_loci.stat().st_size else []
    rrna = (
        read_intervals(rrna_intervals)
        if rrna_intervals
        else _select_rrna_transcripts(annotation, organelles, detected_loci)
    )
    rrna = sorted(t for t in rrna if t.contig in contigs)
    bodies = (
        read_bed12(gene_body_bed)
        if gene_body_bed
        else _select_gene_body_transcripts(annotation, organelles)
    )
    bodies = sorted(t for t in bodies if t.contig in contigs and t.length >= MIN_GENE_BODY_BASES)

    write_text("".join(_format_gene_rows(annotation, organelles)), output_directory / "genes.tsv")
    write_text("".join(_format_bed_rows(rrna)), output_directory / "rrna.bed")
    write_text("".join(_format_bed12_rows(bodies)), output_directory / "gene_body.bed")
    write_arrays(output_directory, contigs, annotation.genes, rrna, bodies)
    rrna_contigs = {
        t.contig for t in rrna if t.length >= MIN_LARGE_RRNA_BASES and t not in detected_loci
    }
    summary = {
        "format_version": FORMAT_VERSION,
        "annotation_fingerprint": annotation.compute_fingerprint(),
        "has_rrna": bool(rrna),
        "genes": len(annotation.genes),
        "contig_lengths": contigs,
        "contig_transcripts": Counter(t.contig for t in annotation.iter_transcripts()),
        "needed_contigs": sorted(organelles.mitochondrial | rrna_contigs),
        "mito_contigs": get_mitochondrial_contigs(organelles, contigs),
    }
    write_json(summary, output_directory / "reference.json")


def read_parsed_annotation(path: Path) -> tuple[Annotation, dict[str, int]]:
    """Return the annotation and the contig lengths that `write_annotation` stored in `path`."""
    content = read_json(path)
    genes = [
        Gene(gene_id, name, biotype, [Transcript(t[0], t[1], array("i", t[2:])) for t in stored])
        for gene_id, name, biotype, stored in content["genes"]
    ]
    return Annotation(genes, content["compartments"]), content["contigs"]


def _format_gtf_rows(annotation: Annotation) -> Iterator[str]:
    """Yield exon rows. Transcripts are renumbered, because STAR merges those with one ID."""
    number = 0
    for gene in annotation.genes:
        for transcript in gene.transcripts:
            # htseq-count rejects an exon with no strand. Written on both, it counts for either.
            for strand in "+-" if transcript.strand == UNSTRANDED else transcript.strand:
                number += 1
                head = f"{transcript.contig}\trnaverdict\texon"
                tail = f'.\t{strand}\t.\tgene_id "{gene.id}"; transcript_id "t{number}";\n'
                yield "".join(f"{head}\t{a + 1}\t{b}\t{tail}" for a, b in transcript.exons)


def _select_rrna_transcripts(
    annotation: Annotation, organelles: OrganelleContigs, detected_loci: list[Transcript]
) -> list[Transcript]:
    """Return annotated rRNA transcripts and `detected_loci`; [] if neither has a large rRNA."""
    organelle_contigs = organelles.mitochondrial | organelles.plastid
    if not has_large_rrna(annotation, organelles) and not any(
        t.length >= MIN_LARGE_RRNA_BASES and t.contig not in organelle_contigs
        for t in detected_loci
    ):
        return []
    return detected_loci + [
        t for gene in annotation.genes if is_rrna(gene) for t in gene.transcripts
    ]


def _select_gene_body_transcripts(
    annotation: Annotation, organelles: OrganelleContigs
) -> list[Transcript]:
    """Return each gene's longest transcript, up to a limit: coding genes first, then by ID hash."""
    ranked = []
    for gene in annotation.genes:
        longest = max(gene.transcripts, key=lambda transcript: transcript.length)
        usable = longest.strand != UNSTRANDED and longest.length >= MIN_GENE_BODY_BASES
        if usable and not is_rrna(gene) and not organelles.contains_gene(gene):
            id_hash = hashlib.sha256(gene.id.encode()).digest()
            ranked.append((gene.biotype != "protein_coding", id_hash, longest))
    return [transcript for _, _, transcript in sorted(ranked)[:MAX_GENE_BODY_TRANSCRIPTS]]


def _format_gene_rows(annotation: Annotation, organelles: OrganelleContigs) -> Iterator[str]:
    yield "gene_id\tgene_name\tbiotype\tis_mito\tis_rrna\tis_rpl\n"
    for gene in annotation.genes:
        roles = (
            is_on_contigs(gene, organelles.mitochondrial),
            is_rrna(gene),
            is_rpl(gene, organelles),
        )
        flags = (str(role).lower() for role in roles)
        yield "\t".join((gene.id, gene.name or gene.id, gene.biotype or "NA", *flags)) + "\n"


def _format_bed_rows(transcripts: Iterable[Transcript]) -> Iterator[str]:
    return (f"{t.contig}\t{start}\t{end}\n" for t in transcripts for start, end in t.exons)


def _format_bed12_rows(transcripts: Iterable[Transcript]) -> Iterator[str]:
    for number, transcript in enumerate(transcripts, 1):
        start, end = transcript.bounds[0], transcript.bounds[-1]
        sizes = "".join(f"{right - left}," for left, right in transcript.exons)
        offsets = "".join(f"{left - start}," for left, _ in transcript.exons)
        bed6 = f"{transcript.contig}\t{start}\t{end}\tt{number}\t0\t{transcript.strand}"
        yield f"{bed6}\t{start}\t{end}\t0\t{len(transcript.bounds) // 2}\t{sizes}\t{offsets}\n"
