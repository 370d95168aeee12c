"""Scan of a user-supplied BAM or CRAM, from any aligner and in any sort order."""

import os
import re
import tempfile
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from rnaverdict.measure.alignments.cram import decode_cram
from rnaverdict.measure.alignments.features import Features, load_features
from rnaverdict.measure.alignments.reads import ReadScreen, StoredReadTally
from rnaverdict.measure.alignments.scan import (
    AlignmentScan,
    ScatteredRecordsError,
    Tally,
    make_unreadable_error,
    scan_bam,
)
from rnaverdict.readers.alignment_files import is_cram
from rnaverdict.schema.record import ReadSummary

if TYPE_CHECKING:
    import pysam

NAME_SEARCH_RECORDS = 10_000
# samtools collate holds one of its temporary files in memory at a time, and all of them open.
BYTES_PER_PART = 40_000_000
MIN_PARTS, MAX_PARTS = 16, 900

_MATE_SUFFIX = re.compile(r"[./_:]([12])$")


def scan_any_bam(
    path: Path,
    features: Path,
    scratch: Path,
    fasta: Path | None = None,
    summary: ReadSummary | None = None,
    new_screen: Callable[[], ReadScreen] | None = None,
    create_tally: Callable[[Features], Tally] | None = None,
) -> AlignmentScan:
    """Scan the BAM or CRAM at `path`, and add its read statistics to `summary`.

    A CRAM is decoded with `fasta`, and a sorted file is collated, under `scratch`. `create_tally`
    is called once per scan attempt; its last result has received every chunk.
    """
    loaded_features, summary = load_features(features), summary or ReadSummary(paired=False)

    def scan_file(bam: Path, *, collated: bool) -> AlignmentScan:
        reads = StoredReadTally(new_screen() if new_screen else None)
        tallies = [create_tally(loaded_features), reads] if create_tally else [reads]
        scan = scan_bam(bam, str(path), loaded_features, tallies, collated=collated)
        reads.update_summary(summary)
        return scan

    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as temporary:
        directory = Path(temporary).resolve()
        bam = decode_cram(path, fasta, directory) if is_cram(path) else path
        # A sorted file is detected in the first chunk, so this attempt is cheap.
        with suppress(ScatteredRecordsError):
            return scan_file(bam, collated=False)
        try:
            collated = _collate_bam(bam.resolve(), directory)
        except Exception:
            # samtools raises the same error for a corrupt file (bad input) and for a full disk.
            _validate_bam(bam.resolve(), str(path))
            raise
        return scan_file(collated, collated=True)


def _validate_bam(bam: Path, name: str) -> None:
    """Raise InputError if `bam` is corrupt. pysam parses header text and read names lazily."""
    import pysam

    try:
        pysam.view("--header-only", "-o", os.devnull, str(bam), catch_stdout=False)
        with _open_bam(bam) as records:
            deque((record.query_name for record in records), maxlen=0)
    except OSError, ValueError, NotImplementedError, pysam.SamtoolsError:
        raise make_unreadable_error(name, "it is corrupt or truncated") from None


def _collate_bam(bam: Path, directory: Path) -> Path:
    import pysam

    part_count = min(max(bam.stat().st_size // BYTES_PER_PART, MIN_PARTS), MAX_PARTS)
    if _has_mate_suffixes(bam):
        bam = _strip_mate_suffixes(bam, directory / "renamed.bam")
    collated = directory / "collated.bam"
    options = "--no-PG", "-l", "1", "-n", str(part_count), "-T", str(directory / "part")
    pysam.collate(*options, "-o", str(collated), str(bam), catch_stdout=False)
    return collated


def _has_mate_suffixes(bam: Path) -> bool:
    """Return whether mate names differ, such as x.1 and x.2 from `fastq-dump --readids`."""
    with _open_bam(bam) as records:
        paired = [record for record in islice(records, NAME_SEARCH_RECORDS) if record.is_paired]
    suffixes = {(record.is_read2, _get_mate_suffix(record)) for record in paired}
    return suffixes == {(False, "1"), (True, "2")}


def _get_mate_suffix(record: pysam.AlignedSegment) -> str | None:
    suffix = _MATE_SUFFIX.search(record.query_name or "")
    return suffix[1] if suffix else None


def _strip_mate_suffixes(bam: Path, output_path: Path) -> Path:
    import pysam

    with (
        _open_bam(bam) as records,
        pysam.AlignmentFile(str(output_path), "wb", template=records) as output,
    ):
        for record in records:
            if record.is_paired:
                record.query_name = _MATE_SUFFIX.sub("", record.query_name or "")
            output.write(record)
    return output_path


def _open_bam(bam: Path) -> pysam.AlignmentFile:
    """Open `bam`. pysam rejects a missing end-of-file marker; samtools only warns."""
    import pysam

    return pysam.AlignmentFile(str(bam), "rb")
