"""The steps that write a sample's record: for the fast engine, a user's BAM, or the tools."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pysam

from rnaverdict.identity.fingerprint import save_fingerprint
from rnaverdict.identity.scan import (
    StarAlignmentScan,
    StreamedScanCache,
    scan_star_alignments,
    scan_user_bam,
)
from rnaverdict.measure import tool_outputs
from rnaverdict.measure.alignments import AlignmentScan
from rnaverdict.measure.sample_metrics import build_record, read_genes, select_counting_strand
from rnaverdict.measure.screen.bam import BamScreen
from rnaverdict.measure.screen.joining import add_unaligned_sequences, drop_low_interval_metrics
from rnaverdict.measure.tool_versions import UNKNOWN_VERSION, parse_version, read_versions
from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import compute_file_sha256, write_text
from rnaverdict.schema.record import ReadSummary, Record

HTSEQ_STRAND = {"forward": "yes", "reverse": "reverse", "unstranded": "no"}


def write_fast_record(
    summary: Path, bam: Path, features: Path, record: Path, fingerprint: Path | None = None
) -> None:
    """Write the fast engine's `record` and `fingerprint`, from the cached scan or from `bam`."""
    reads, scan_cache = ReadSummary.load(summary), StreamedScanCache(summary, bam, features)
    scan, genotypes = None, None
    if not reads.fault:
        scan, aligned, genotypes = scan_cache.load() or scan_star_alignments(bam, features, reads)
        add_unaligned_sequences(reads, aligned)
    save_fingerprint(genotypes, fingerprint)
    software = {"star": _read_star_version(bam)} if scan else {}
    replace(_build_final_record(reads, scan, features), software=software).save(record)
    scan_cache.remove()


def _read_star_version(bam: Path) -> str:
    """Return the version in the header of `bam`, which may be older than the STAR on PATH."""
    with pysam.AlignmentFile(str(bam)) as alignments:
        programs = alignments.header.to_dict().get("PG", [])
    return next((p["VN"] for p in programs if p["ID"] == "STAR"), UNKNOWN_VERSION)


def _build_final_record(reads: ReadSummary, scan: AlignmentScan | None, features: Path) -> Record:
    if scan:
        drop_low_interval_metrics(reads, scan.rrna_all, scan.unique + scan.multimapped)
    return build_record(reads, scan, features)


def write_bam_record(
    bam: Path,
    features: Path,
    scratch: Path,
    record: Path,
    fasta: Path | None = None,
    screen: Path | None = None,
    fingerprint: Path | None = None,
) -> None:
    """Write the `record` and `fingerprint` of a user's `bam`, even if it is unreadable."""
    reads = ReadSummary(paired=False, checksums={str(bam): compute_file_sha256(bam)})
    scan, genotypes = None, None
    try:
        new_screen = partial(BamScreen, screen) if screen else None
        scan, genotypes = scan_user_bam(bam, features, scratch, fasta, reads, new_screen)
        reads.paired = scan.paired
    except InputError as error:
        reads.fault = str(error)
    save_fingerprint(genotypes, fingerprint)
    result = _build_final_record(reads, scan, features)
    replace(result, layout=result.layout if scan else None).save(record)


def scan_for_tools(
    bam: Path,
    features: Path,
    scan: Path,
    htseq_strand: Path,
    summary: Path,
    fingerprint: Path | None = None,
) -> None:
    """Scan `bam`. Write `scan`, `fingerprint`, and htseq-count's option to `htseq_strand`."""
    reads = ReadSummary.load(summary)
    result = scan_star_alignments(bam, features, reads)
    save_fingerprint(result.fingerprint, fingerprint)
    write_text(HTSEQ_STRAND[select_counting_strand(result.scan)], htseq_strand)
    result.save(scan)


def write_tools_record(
    summary: Path,
    fastqc_raw: Path,
    fastqc_trimmed: Path,
    trim: Path,
    star: Path,
    scan: Path,
    rrna: Path,
    picard: Path,
    htseq: Path,
    rseqc: Path | None,
    versions: dict[str, str],
    features: Path,
    record: Path,
) -> None:
    """Write `record`, with each tool's metrics from its output and the rest from `scan`.

    `versions` has, for each tool, the path of the file to which its job wrote its version.
    """
    reads, (own_scan, aligned, _) = ReadSummary.load(summary), StarAlignmentScan.load(scan)
    add_unaligned_sequences(reads, aligned)
    genes = [gene["gene_id"] for gene in read_genes(features)]
    with _remove_if_unreadable(fastqc_raw, fastqc_trimmed):
        reads.raw, reads.trimmed = (
            [
                tool_outputs.read_fastqc_stats(archive)
                for archive in sorted(directory.glob("*_fastqc.zip"))
            ]
            for directory in (fastqc_raw, fastqc_trimmed)
        )
    with _remove_if_unreadable(trim):
        tool_outputs.read_bbduk_counts(trim)
    with _remove_if_unreadable(star.parent):
        _, unique, multimapped = tool_outputs.read_star_counts(star)
    with _remove_if_unreadable(trim, star.parent):  # reads were lost, so the BAM lacks them too
        tool_outputs.check_read_counts(reads, trim, star)
    with _remove_if_unreadable(htseq):
        counts_by_gene = tool_outputs.read_htseq_counts(htseq)
        counts = np.array([counts_by_gene[gene] for gene in genes])
    with _remove_if_unreadable(rrna):
        rrna_unique, rrna_all = map(int, rrna.read_text().split())
    with _remove_if_unreadable(picard):
        duplicates = tool_outputs.read_picard_duplicate_fraction(picard)
        if duplicates is None and unique + multimapped:
            raise ValueError("no metrics table")
    gene_body = own_scan.gene_body
    if rseqc:
        with _remove_if_unreadable(rseqc):
            gene_body = np.array(tool_outputs.read_rseqc_curve(rseqc))
    tool_scan = replace(
        own_scan,
        unique=unique,
        multimapped=multimapped,
        rrna_unique=None if own_scan.rrna_unique is None else rrna_unique,
        rrna_all=None if own_scan.rrna_all is None else rrna_all,
        duplicate_fraction=duplicates,
        counts={select_counting_strand(own_scan): counts},
        gene_body=gene_body,
    )
    software = read_versions({tool: Path(path) for tool, path in versions.items()})
    fastqc_data = tool_outputs.read_fastqc_data(fastqc_raw / "reads_1_fastqc.zip")
    software["fastqc"] = parse_version("fastqc", fastqc_data) or UNKNOWN_VERSION
    replace(_build_final_record(reads, tool_scan, features), software=software).save(record)


@contextmanager
def _remove_if_unreadable(*outputs: Path) -> Iterator[None]:
    """Delete `outputs` and raise InputError if the block fails to parse them.

    A tool can exit 0 with truncated output, which Snakemake would otherwise treat as up to date.
    """
    try:
        yield
    except (LookupError, ValueError, BadZipFile) as error:
        for output in outputs:
            shutil.rmtree(output) if output.is_dir() else output.unlink()
        raise InputError(
            f"{' and '.join(map(str, outputs))} could not be read ({error!r}), and the next run "
            "makes that again. If this recurs, check the tool's version and its log."
        ) from None
