"""Readers for user-supplied rRNA intervals (BED, Picard list) and transcripts (BED12)."""

from collections.abc import Iterator
from pathlib import Path

from rnaverdict.readers.annotation.genes import UNSTRANDED, Transcript
from rnaverdict.readers.annotation.rows import FeatureRow, iter_numbered_lines, parse_span
from rnaverdict.schema.errors import InputError

BED_COLUMNS = 3
BED12_COLUMNS = 12


def read_intervals(path: Path) -> list[Transcript]:
    """Return each interval in `path` as an unstranded single-exon transcript."""
    # BED is 0-based; an interval list, which starts with a SAM header, is 1-based.
    origin = int(".interval_list" in path.suffixes)
    intervals = []
    for row_number, cells in _iter_interval_rows(path):
        if cells[0].startswith("@"):
            origin = 1
            continue
        if len(cells) < BED_COLUMNS:
            raise InputError(
                f"{path}, row {row_number}: an interval needs a contig, a start and an end, with "
                "tabs between them. Give a BED file or a Picard interval list."
            )
        span = parse_span(path, row_number, cells[1], cells[2], origin=origin)
        intervals.append(Transcript.from_exons(cells[0], UNSTRANDED, [span]))
    if not intervals:
        raise InputError(f"{path}: no intervals. Give a BED file or a Picard interval list.")
    return intervals


def read_bed12(path: Path) -> list[Transcript]:
    """Return the transcripts in the BED12 file `path`."""
    transcripts = []
    for row_number, cells in _iter_interval_rows(path):
        try:
            transcripts.append(_parse_bed12_row(path, row_number, cells))
        except InputError:
            raise
        except ValueError:
            raise InputError(
                f"{path}, row {row_number}: not a BED12 transcript. It needs 12 columns, a strand "
                "of + or -, and as many block sizes as block starts, all inside the transcript."
            ) from None
    if not transcripts:
        raise InputError(f"{path}: no transcripts. Give a BED12 file.")
    return transcripts


def _parse_bed12_row(path: Path, row_number: int, cells: list[str]) -> Transcript:
    contig, start_text, end_text, _, _, strand, _, _, _, _, sizes, offsets = cells[:BED12_COLUMNS]
    start, end = parse_span(path, row_number, start_text, end_text, origin=0)
    blocks = zip(offsets.strip('",').split(","), sizes.strip('",').split(","), strict=True)
    exons = [(start + int(offset), start + int(offset) + int(size)) for offset, size in blocks]
    if strand not in ("+", "-") or not all(start <= left < right <= end for left, right in exons):
        raise ValueError
    return Transcript.from_exons(contig, strand, exons)


def _iter_interval_rows(path: Path) -> Iterator[FeatureRow]:
    for row_number, line in iter_numbered_lines(path):
        cells = [cell.strip() for cell in line.strip().split("\t" if "\t" in line else None)]
        if any(cells) and not line.lstrip().startswith(("#", "track ", "track\t", "browser ")):
            yield row_number, cells
