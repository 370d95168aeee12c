"""The steps that read a library's FASTQ files without aligning them."""

from pathlib import Path

from rnaverdict.measure.fastq.statistics import MateStatistics
from rnaverdict.measure.fastq.writing import format_numbered_records
from rnaverdict.measure.intake import Intake, compute_pass_digest, save_reads
from rnaverdict.schema.record import ReadSummary


def check_reads(
    lanes: list[list[Path]],
    preview: int | None,
    seed: int,
    reads: Path,
    summary: Path,
    screen: Path | None = None,
    adapters: Path | None = None,
) -> None:
    """Validate `lanes`. Write `summary`, and the normalized FASTQ for the tools to `reads`."""
    intake = Intake(lanes, preview, seed, screen, adapters=adapters)
    texts = (
        [format_numbered_records(chunk, numbers) for chunk in mates] for mates, numbers in intake
    )
    save_reads(intake, texts, reads, summary)


def refresh_summary(
    lanes: list[list[Path]],
    preview: int | None,
    seed: int,
    screen: Path,
    summary: Path,
    refreshed: Path,
    adapters: Path | None = None,
) -> None:
    """Write `summary` to `refreshed`, rerunning the FASTQ pass if its digest is outdated.

    The sample is already aligned, so neither trimming nor STAR is rerun.
    """
    stored = ReadSummary.load(summary)
    if stored.pass_digest == compute_pass_digest(screen):
        stored.save(refreshed)
        return
    intake = Intake(lanes, preview, seed, screen, adapters=adapters)
    statistics = [MateStatistics(intake.adapters, trimmed=False) for _ in range(intake.mate_count)]
    for mates, _ in intake:
        for mate, chunk in zip(statistics, mates, strict=True):
            mate.add(chunk)
    fresh = intake.summary
    fresh.raw, fresh.trimmed = [mate.compute_statistics() for mate in statistics], stored.trimmed
    has_input_changed = fresh.paired != stored.paired or (
        sorted(fresh.checksums.values()) != sorted(stored.checksums.values())
    )
    fresh.fault = fresh.fault or stored.fault
    if has_input_changed and not fresh.fault:
        fresh.fault = "its files changed after they were aligned; delete its BAM in bam/"
    fresh.save(refreshed)
