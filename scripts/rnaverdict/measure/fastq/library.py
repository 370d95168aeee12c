"""A library's lanes and mates as one validated stream of fragments, in phred+33."""

import hashlib
import io
import lzma
import zlib
from collections.abc import Iterator
from compression.zstd import ZstdError
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from isal.igzip_lib import IsalError
from xopen import xopen

from rnaverdict.measure.compiled import kernel
from rnaverdict.measure.fastq.chunks import (
    MAX_READ_LENGTH,
    Mates,
    ReadChunk,
    ValidatedChunk,
    read_chunks,
)
from rnaverdict.schema.errors import InputError

DECOMPRESSION_ERRORS: tuple[Any, ...] = (
    EOFError,
    OSError,
    IsalError,
    zlib.error,
    lzma.LZMAError,
    ZstdError,
)
SPACE, SLASH, DOT = b" /."
# SRA names single reads x.1, x.2, x.3 and x.4, so it takes a third pair to show interleaving.
MIN_INTERLEAVED_PAIRS = 3
# Phred+64 and Solexa scores start at ';' and good ones are letters from 'Z' to 'n'. No short-read
# sequencer writes phred+33 that high, so a file of only Q40 ('I') is still phred+33.
MIN_PHRED64_SCORE, PHRED64_MAX_SCORES = ord(";"), range(ord("Z"), ord("n") + 1)


class FastqLibrary:
    """An iterable of the validated chunks of `lanes`.

    `fragments` and `checksums` are complete once iteration has read every file to its end.
    """

    def __init__(self, lanes: list[list[Path]]) -> None:
        self.lanes = lanes
        self.fragments = 0
        self.checksums: dict[str, str] = {}
        self.lane_of_chunk: list[int] = []

    def __iter__(self) -> Iterator[Mates]:
        layouts: dict[int, Path] = {}
        for lane_index, lane in enumerate(self.lanes):
            for mates in self._read_pair(lane) if len(lane) == 2 else self._read_single(lane[0]):
                layouts.setdefault(len(mates), lane[0])
                if len(layouts) > 1:
                    raise InputError(
                        f"{layouts[2]} holds pairs and {layouts[1]} single reads. "
                        "List them as separate samples."
                    )
                _check_pair_length(lane, mates)
                self.fragments += len(mates[0].lines)
                self.lane_of_chunk.append(lane_index)
                yield mates

    def _read_pair(self, lane: list[Path]) -> Iterator[Mates]:
        if lane[0].samefile(lane[1]):
            raise InputError(f"{lane[0]} and {lane[1]} are one file. Give each mate's own.")
        previous_reads = 0
        for first, second in zip_longest(*map(self._read_file, lane)):
            _check_mates(lane, first, second, previous_reads)
            previous_reads += len(first.lines)
            yield first, second

    def _read_single(self, path: Path) -> Iterator[Mates]:
        """Yield the single reads of `path`, or pairs if it is interleaved."""
        chunks = self._read_file(path)
        first = next(chunks, None)
        if first is None:
            return
        is_interleaved, previous_reads = _starts_with_pairs(first), 0
        for chunk in chain([first], chunks):
            yield _split_pairs(path, chunk, previous_reads) if is_interleaved else (chunk,)
            previous_reads += len(chunk.lines)

    def _read_file(self, path: Path) -> Iterator[ReadChunk]:
        is_empty = True
        with path.open("rb") as file:
            hashing = _HashingStream(file)
            try:
                with xopen(io.BufferedReader(hashing, 1 << 17), "rb", threads=0) as stream:
                    for chunk in _convert_to_phred33(read_chunks(stream, path), path):
                        is_empty = False
                        yield chunk
            except DECOMPRESSION_ERRORS as error:
                if getattr(error, "errno", None):
                    raise  # An I/O error, not corrupt input, so the step is retried.
                raise InputError(
                    f"{path}: the compressed file is truncated or corrupt ({error}). Copy it again."
                ) from None
        checksum = hashing.digest.hexdigest()
        for other_path, other_checksum in self.checksums.items():
            if other_checksum == checksum and not is_empty:
                raise InputError(
                    f"{other_path} and {path} are copies of one file. Correct the sheet."
                )
        self.checksums[str(path)] = checksum


class _HashingStream(io.RawIOBase):
    """A stream that hashes `file` as it is read, which avoids a second pass."""

    def __init__(self, file: BinaryIO) -> None:
        self.file: Any = file
        self.digest = hashlib.sha256()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self.file.readinto(buffer)
        self.digest.update(memoryview(buffer)[:size])
        return size


def _convert_to_phred33(chunks: Iterator[ValidatedChunk], path: Path) -> Iterator[ReadChunk]:
    is_phred64 = None
    for chunk, min_score, max_score in chunks:
        only_phred33 = min_score < MIN_PHRED64_SCORE
        only_phred64 = not only_phred33 and max_score in PHRED64_MAX_SCORES
        is_phred64 = only_phred64 if is_phred64 is None else is_phred64
        if (is_phred64 and only_phred33) or (only_phred64 and not is_phred64):
            raise InputError(
                f"{path}: mixes phred+33 and phred+64 scores. List its parts as separate lanes."
            )
        if is_phred64:
            _shift_scores(*chunk)
        yield chunk


@kernel
def _shift_scores(data: np.ndarray, lines: np.ndarray) -> None:
    for record in range(len(lines)):
        scores = data[lines[record, 3] : lines[record, 4] - 1]
        for i in range(len(scores)):
            scores[i] = max(scores[i], 64) - (64 - 33)


def _check_pair_length(lane: list[Path], mates: Mates) -> None:
    if len(mates) == 2 and (mates[0].lengths + mates[1].lengths).max() >= MAX_READ_LENGTH:
        raise InputError(
            f"{' and '.join(map(str, lane))}: a pair has over {MAX_READ_LENGTH - 1} bases in its "
            "two mates, which STAR cannot align. Shorten the reads, or give the first mate alone."
        )


def _deinterleave_records(chunk: ReadChunk, records: slice) -> Mates:
    lines = chunk.lines[records]
    return tuple(ReadChunk(chunk.data, lines[mate::2][: len(lines) // 2].copy()) for mate in (0, 1))


def _starts_with_pairs(chunk: ReadChunk) -> bool:
    """Return whether names match within pairs but not across: some files have only one name."""
    records = 2 * MIN_INTERLEAVED_PAIRS
    pairs, across_pairs = (_deinterleave_records(chunk, slice(start, records)) for start in (0, 1))
    return (
        len(chunk.lines) >= records
        and _find_name_mismatch(*pairs[0], *pairs[1]) < 0
        and _find_name_mismatch(*across_pairs[0], *across_pairs[1]) >= 0
    )


def _split_pairs(path: Path, chunk: ReadChunk, previous_reads: int) -> Mates:
    first, second = _deinterleave_records(chunk, slice(None))
    pair = _find_name_mismatch(*first, *second)
    if pair >= 0 or len(chunk.lines) % 2:
        unpaired_number = 2 * pair + 1 if pair >= 0 else len(chunk.lines)
        raise InputError(
            f"{path} is interleaved, but read {previous_reads + unpaired_number:,} is not "
            "followed by its mate. Remove the unpaired reads, or give each mate a file of its "
            "own."
        )
    return first, second


def _check_mates(
    lane: list[Path], first: ReadChunk | None, second: ReadChunk | None, previous_reads: int
) -> None:
    files = f"{lane[0]} and {lane[1]}"
    if first is None or second is None or len(first.lines) != len(second.lines):
        min_count = min(0 if chunk is None else len(chunk.lines) for chunk in (first, second))
        raise InputError(
            f"{files} have different numbers of reads: one ends after "
            f"{previous_reads + min_count:,}. Copy both again, or check that they are mates."
        )
    record = _find_name_mismatch(*first, *second)
    if record >= 0:
        names = [
            bytes(data[lines[record, 0] : lines[record, 1] - 1][:80])
            for data, lines in (first, second)
        ]
        raise InputError(
            f"{files} are not mates: read {previous_reads + record + 1:,} is "
            f"{' and '.join(repr(name.decode(errors='replace')) for name in names)}. "
            "Check the sheet, and that both files are in the same order."
        )


@kernel
def _find_name_mismatch(
    data_1: np.ndarray, lines_1: np.ndarray, data_2: np.ndarray, lines_2: np.ndarray
) -> int:
    """Return the first record whose names differ except in a suffix such as /1 or .2, or -1."""
    for record in range(len(lines_1)):
        name_1, name_2 = data_1[lines_1[record, 0] :], data_2[lines_2[record, 0] :]
        i = 0
        while name_1[i] == name_2[i] and name_1[i] > SPACE:
            i += 1
        if name_1[i] <= SPACE and name_2[i] <= SPACE:
            continue
        is_mate_number = ord("1") <= min(name_1[i], name_2[i]) and max(name_1[i], name_2[i]) <= ord(
            "4"
        )
        is_name_end = max(name_1[i + 1], name_2[i + 1]) <= SPACE
        if not (is_mate_number and is_name_end and name_1[i - 1] in (SLASH, DOT)):
            return record
    return -1
