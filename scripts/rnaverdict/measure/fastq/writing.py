"""Formatting of chunks as FASTQ text for the external tools."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike
from xopen import xopen

from rnaverdict.measure.compiled import inlined, kernel
from rnaverdict.measure.fastq.chunks import AT, NEWLINE, PLUS, ReadChunk

MAX_NAME_LENGTH = 200  # BAM allows 254, with the numbers in front
MAX_DIGITS = 19
SPACE, TILDE = b" ~"  # a name in BAM is printable ASCII


def open_mate_file(directory: Path, mate: int) -> BinaryIO:
    """Open the gzipped FASTQ of the 0-based `mate` in `directory` for writing."""
    directory.mkdir(parents=True, exist_ok=True)
    return xopen(directory / f"reads_{mate + 1}.fastq.gz", "wb", compresslevel=1, threads=0)


def format_numbered_records(reads: ReadChunk, numbers: ArrayLike) -> np.ndarray:
    """Return `reads` as FASTQ bytes, each named `@<fragment number>_<original name>`.

    Picard and HTSeq pair reads by name, and names repeat between lanes of public data. `numbers`
    can have a row per fragment, which then reaches the BAM under either engine.
    """
    rows = np.column_stack([np.asarray(numbers, np.int64)])
    output = np.empty(len(reads.data) + rows.size * (MAX_DIGITS + 1), np.uint8)
    return output[: _write_numbered(*reads, rows, output)]


def select_records(data: np.ndarray, lines: np.ndarray) -> ReadChunk:
    """Return a chunk of only the records in `lines`, with a copy of their bytes."""
    sizes = lines[:, 4] - lines[:, 0]
    selected = ReadChunk(
        np.empty(sizes.sum(), np.uint8), lines + (sizes.cumsum() - lines[:, 4])[:, None]
    )
    _copy_records(data, np.ascontiguousarray(lines), selected.data)
    return selected


def delete_bases(reads: ReadChunk, starts: np.ndarray, ends: np.ndarray) -> ReadChunk:
    """Return a copy of `reads` without the bases from `starts` to `ends`, which may be equal."""
    removed = ends - starts
    removed_before = 2 * (removed.cumsum() - removed)
    packed = select_records(*reads)
    lines = packed.lines - removed_before[:, None] - removed[:, None] * [0, 0, 1, 1, 2]
    gaps = np.stack([starts, ends], axis=1)[:, None] + packed.lines[:, (1, 3), None]
    _close_gaps(packed.data, gaps.reshape(-1, 2))
    return ReadChunk(packed.data[: len(packed.data) - 2 * removed.sum()], lines)


@kernel
def _close_gaps(data: np.ndarray, gaps: np.ndarray) -> None:
    offset = source_start = 0
    for gap in range(len(gaps)):
        offset = _write_bytes(data, offset, data[source_start : gaps[gap, 0]])
        source_start = gaps[gap, 1]
    _write_bytes(data, offset, data[source_start:])


@kernel
def _write_numbered(
    data: np.ndarray, lines: np.ndarray, numbers: np.ndarray, output: np.ndarray
) -> int:
    offset = 0
    for record in range(len(lines)):
        name, sequence, plus, quality, end = lines[record]
        output[offset] = AT
        for number in numbers[record]:
            offset = _write_decimal(output, offset + 1, number)
            output[offset] = ord("_")
        name_end = name + 1
        while SPACE < data[name_end] <= TILDE and name_end - name <= MAX_NAME_LENGTH:
            name_end += 1
        offset = _write_bytes(output, offset + 1, data[name + 1 : name_end])
        offset = _write_bytes(output, offset, data[sequence - 1 : plus - 1])
        output[offset], output[offset + 1], output[offset + 2] = NEWLINE, PLUS, NEWLINE
        offset = _write_bytes(output, offset + 3, data[quality : end - 1])
        output[offset] = NEWLINE
        offset += 1
    return offset


@kernel
def _copy_records(data: np.ndarray, lines: np.ndarray, output: np.ndarray) -> None:
    offset = 0
    for record in range(len(lines)):
        offset = _write_bytes(output, offset, data[lines[record, 0] : lines[record, 4]])


@inlined
def _write_bytes(output: np.ndarray, offset: int, text: np.ndarray) -> int:
    target = output[offset:]
    for i in range(len(text)):
        target[i] = text[i]
    return offset + len(text)


@inlined
def _write_decimal(output: np.ndarray, offset: int, number: int) -> int:
    digits, power = 1, 10
    while power <= number:
        digits, power = digits + 1, power * 10
    for i in range(digits):
        output[offset + digits - 1 - i] = ord("0") + number % 10
        number //= 10
    return offset + digits
