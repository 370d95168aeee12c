"""The fast engine's first step: FASTQ to STAR through pipes, trimmed and measured on the way.

files -> screen, raw statistics -> trimming -> trimmed statistics -> STAR -> alignment pass, BAM
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from rnaverdict.identity.scan import StreamedScanCache, scan_star_alignments
from rnaverdict.measure import tool_outputs
from rnaverdict.measure.alignments.bgzf import CompressingTee
from rnaverdict.measure.fastq.statistics import MateStatistics
from rnaverdict.measure.fastq.writing import format_numbered_records
from rnaverdict.measure.intake import Intake, MateTexts, tee_reads
from rnaverdict.measure.star import StarAligner
from rnaverdict.measure.trimming import Trimmer


def trim_and_align(
    lanes: list[list[Path]],
    adapters: Path,
    index: Path,
    threads: int,
    scratch: Path,
    bam: Path,
    trimmed_reads: Path | None,
    qc: Path,
    summary: Path,
    features: Path,
    screen: Path | None = None,
) -> None:
    """Trim and align `lanes`. Write `bam` and `summary`, and cache the scan of the alignments."""
    intake = Intake(lanes, screen=screen, threads=threads, adapters=adapters)
    scan_cache = StreamedScanCache(summary, bam, features)
    scan_cache.remove()

    def scan_and_save(alignments: BinaryIO) -> None:
        # The BAM is written here: STAR compresses more slowly, and ignores a full disk.
        with bam.open("wb") as file:
            stream: Any = CompressingTee(alignments, file)
            result = scan_star_alignments(stream, features, intake.summary)
        scan_cache.save(result)

    reads = iter_trimmed_reads(intake, Trimmer(adapters))
    if trimmed_reads:
        reads = tee_reads(trimmed_reads, reads, intake.mate_count)
    StarAligner(index, threads, scratch, qc).align(reads, intake.mate_count, scan_and_save)

    if intake.summary.fault:
        bam.write_bytes(b"")  # a partial library's alignments must not be mistaken for complete
    tool_outputs.check_star_input_count(intake.summary.trimmed[0].reads, qc / "Log.final.out")
    intake.summary.save(summary)


def iter_trimmed_reads(intake: Intake, trimmer: Trimmer) -> Iterator[MateTexts]:
    """Yield trimmed FASTQ text, then store the raw and trimmed statistics in `intake.summary`."""
    raw_statistics = [
        MateStatistics(intake.adapters, trimmed=False) for _ in range(intake.mate_count)
    ]
    trimmed_statistics = [
        MateStatistics(intake.adapters, trimmed=True) for _ in range(intake.mate_count)
    ]
    for mates, numbers in intake:
        trimmed_mates, indices = trimmer.trim(mates)
        for statistics, reads in zip(
            (*raw_statistics, *trimmed_statistics), (*mates, *trimmed_mates), strict=True
        ):
            statistics.add(reads)
        yield [format_numbered_records(reads, numbers[indices]) for reads in trimmed_mates]
    intake.summary.raw = [mate.compute_statistics() for mate in raw_statistics]
    intake.summary.trimmed = [mate.compute_statistics() for mate in trimmed_statistics]
