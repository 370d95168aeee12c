"""Validate the annotation and interval files against the genome, before any job runs."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from rnaverdict.readers.annotation.genes import Annotation, Transcript
from rnaverdict.readers.annotation.intervals import read_bed12, read_intervals
from rnaverdict.readers.annotation.read import read_annotation
from rnaverdict.readers.annotation.roles import find_organelles
from rnaverdict.schema.errors import InputError, format_name_list
from rnaverdict.schema.notices import Notice

# Different naming schemes can still share scaffold names, so a nonzero overlap is insufficient.
MIN_SHARED_FRACTION = 0.5
MAX_SPLIT_GENE_FRACTION = 0.1
# Names of alternate and patch contigs in UCSC, Ensembl and the 1000 Genomes reference.
ALT_CONTIG = re.compile(r".+_(alt|fix|hap\d+|PATCH|TEST)|(CHR_)?(HSCHR|MMCHR).+|CHR_[HM]G.+|HLA-.+")


def check_reference(
    annotation: Path,
    contig_lengths: dict[str, int],
    *,
    rrna_intervals: Path | None,
    gene_body_bed: Path | None,
    mito_contig: str | None,
) -> tuple[list[Notice], Annotation]:
    """Raise InputError if `annotation` or an interval file mismatches `contig_lengths`.

    Return notices on excluded features and NA metrics, and the annotation restricted to the
    genome's contigs.
    """
    genes = read_annotation(annotation)
    notices = _check_contigs(annotation, genes.iter_transcripts(), contig_lengths, "transcripts")
    if rrna_intervals:
        intervals = read_intervals(rrna_intervals)
        notices += _check_contigs(rrna_intervals, intervals, contig_lengths, "intervals")
    if gene_body_bed:
        transcripts = read_bed12(gene_body_bed)
        notices += _check_contigs(gene_body_bed, transcripts, contig_lengths, "transcripts")
    if mito_contig and mito_contig not in contig_lengths:
        raise InputError(
            f"mito_contig is {mito_contig!r}, but the genome has no such contig. Its shortest are "
            f"{format_name_list(sorted(contig_lengths, key=contig_lengths.__getitem__))}. Correct "
            "the name."
        )

    genes = genes.restrict_to_contigs(contig_lengths)
    organelles = find_organelles(genes, mito_contig)
    if not organelles.mitochondrial:
        notices.append(
            Notice(
                "no_mitochondrial_genes",
                "The annotation has no mitochondrial genes that could be found, so their share "
                "is NA.",
                "If it has some, name their contig with the config key `mito_contig`.",
            )
        )
    if alt_contigs := list(filter(ALT_CONTIG.fullmatch, contig_lengths)):
        notices.append(
            Notice(
                "alt_contigs",
                f"The genome has ALT or patch contigs ({format_name_list(alt_contigs)}), which "
                "repeat parts of the chromosomes. Fragments from there align twice, so their "
                "genes go uncounted and the unique share falls in every sample. Use the primary "
                "assembly.",
            )
        )
    if _has_isoforms_as_genes(genes):
        notices.append(
            Notice(
                "isoforms_as_genes",
                f"{annotation.name} gives each isoform a gene_id of its own, as UCSC's Table "
                "Browser does. Fragments that isoforms share are ambiguous, which lowers the "
                "exonic share and detected genes in every sample. Prefer a GTF from Ensembl, "
                "GENCODE or RefSeq.",
            )
        )
    return notices, genes


def contigs_match(feature_counts: Mapping[str, int], contig_lengths: Mapping[str, int]) -> bool:
    """Return whether the shared contigs hold most features or most genome bases."""
    shared_contigs = feature_counts.keys() & contig_lengths.keys()
    return any(
        sum(sizes[contig] for contig in shared_contigs) > MIN_SHARED_FRACTION * sum(sizes.values())
        for sizes in (feature_counts, contig_lengths)
    )


def _check_contigs(
    path: Path,
    transcripts: Iterable[Transcript],
    contig_lengths: dict[str, int],
    feature_label: str,
) -> list[Notice]:
    counts: Counter[str] = Counter()
    for transcript in transcripts:
        contig, end = transcript.contig, transcript.bounds[-1]
        counts[contig] += 1
        if end > contig_lengths.get(contig, end):
            raise InputError(
                f"{path}: a feature ends at {contig}:{end:,}, past the end of that contig in the "
                f"genome ({contig_lengths[contig]:,} bases). Use files of the same assembly."
            )
    missing_contigs = [contig for contig, _ in counts.most_common() if contig not in contig_lengths]
    if not contigs_match(counts, contig_lengths):
        unused_contigs = [contig for contig in contig_lengths if contig not in counts]
        raise InputError(
            f"{path}: its contigs do not match the genome's. It has "
            f"{format_name_list(missing_contigs)}; the genome has "
            f"{format_name_list(unused_contigs)}. Take both files from one source, or rename the "
            "contigs."
        )
    if not missing_contigs:
        return []
    excluded_count = sum(counts[contig] for contig in missing_contigs)
    return [
        Notice(
            "missing_contigs",
            f"{path.name}: {excluded_count:,} of {counts.total():,} {feature_label} are on "
            f"contigs that the genome lacks ({format_name_list(missing_contigs)}), and are left "
            "out.",
        )
    ]


def _has_isoforms_as_genes(annotation: Annotation) -> bool:
    """Return whether many genes have an identical first intron, as only isoforms do."""
    transcripts = [gene.transcripts[0] for gene in annotation.genes]
    introns = [(t.contig, t.strand, *t.bounds[1:3]) for t in transcripts if len(t.bounds) > 2]
    return len(introns) - len(set(introns)) > MAX_SPLIT_GENE_FRACTION * len(transcripts)
