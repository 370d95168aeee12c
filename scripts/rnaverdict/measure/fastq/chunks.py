"""A FASTQ stream as chunks of validated records."""

from collections.abc import Iterator
from string import ascii_letters
from typing import BinaryIO, NamedTuple

import numpy as np

from rnaverdict.measure.compiled import inlined, kernel
from rnaverdict.schema.errors import InputError

RECORDS_PER_CHUNK = 8192  # even, so that interleaved mates stay together
BYTES_PER_READ = 1 << 18
MAX_READ_LENGTH = 650  # the longest that STAR takes; it joins a pair's mates with one more base
MAX_RECORD_BYTES = 4096

NEWLINE, AT, PLUS = b"\n@+"
FIRST_SCORE, LAST_SCORE = b"!~"
A, C, G, T, N = b"ACGTN"
# The normalized base of each character, or 0. Ambiguity codes and old sequencers' '.' become N.
_BASES = np.zeros(256, np.uint8)
_BASES[list(f"{ascii_letters}.".encode())] = N
_BASES[list(b"ACGTUacgtu")] = list(b"ACGTTACGTT")

RECORD_ERRORS = (
    "",
    "does not start with '@'",
    "has no '+' on its third line",
    "has different numbers of bases and scores",
    f"is longer than {MAX_READ_LENGTH} bases",
    "has a base that is not a letter",
    "has a score that is not a printable character",
)


class ReadChunk(NamedTuple):
    """FASTQ bytes with the line offsets of their records."""

    data: np.ndarray  # the file's bytes
    lines: np.ndarray  # per record: the start offsets of its four lines, and its end offset

    @property
    def lengths(self) -> np.ndarray:
        """A new array with the length of each read."""
        return self.lines[:, 2] - 1 - self.lines[:, 1]

    def truncate_reads(self, lengths: np.ndarray) -> ReadChunk:
        """Return a chunk of the same bytes, with bases and scores truncated to `lengths`."""
        lines = self.lines.copy()
        lines[:, 2], lines[:, 4] = lines[:, 1] + lengths + 1, lines[:, 3] + lengths + 1
        return ReadChunk(self.data, lines)

    def get_prefixes(self, line: int, width: int) -> np.ndarray:
        """Return each record's first `width` bases (`line` 1) or scores (3), zero-padded."""
        offsets = np.arange(width)
        text = self.data.take(self.lines[:, line, None] + offsets, mode="clip")
        return np.where(offsets < self.lengths[:, None], text, 0)


type Mates = tuple[ReadChunk, ...]  # the same fragments, as each mate's reads


class ValidatedChunk(NamedTuple):
    """A validated chunk, and the range of its score characters."""

    chunk: ReadChunk
    lowest_score: int
    highest_score: int


def read_chunks(stream: BinaryIO, name: object) -> Iterator[ValidatedChunk]:
    """Yield the validated chunks of `stream`, calling it `name` in error messages.

    All but the last have RECORDS_PER_CHUNK records, so the files of two mates stay synchronized.
    """
    previous_records = 0
    for data, ends in _iter_line_chunks(stream, name):
        starts = np.concatenate(([0], ends + 1))
        record_count = len(ends) // 4
        lines = np.column_stack([starts[line : line + 4 * record_count : 4] for line in range(5)])
        record, error_code, min_score, max_score = _validate_records(data, lines)
        if error_code or len(ends) % 4:
            problem = RECORD_ERRORS[error_code] or "is truncated by the end of the file"
            raise InputError(
                f"{name}: the record at line {4 * (previous_records + record) + 1:,} {problem}. "
                "Copy the file again, or check that it is FASTQ."
            )
        previous_records += record_count
        yield ValidatedChunk(ReadChunk(data, lines), min_score, max_score)


def _iter_line_chunks(stream: BinaryIO, name: object) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each chunk's bytes and the offsets of its newlines."""
    lines_per_chunk = 4 * RECORDS_PER_CHUNK
    pieces: list[np.ndarray] = []
    ends: list[np.ndarray] = []
    size = line_count = 0
    for block in _read_blocks(stream):
        pieces.append(np.frombuffer(block, np.uint8))
        ends.append(np.flatnonzero(pieces[-1] == NEWLINE) + size)
        size, line_count = size + len(block), line_count + len(ends[-1])
        if size > BYTES_PER_READ + MAX_RECORD_BYTES * (line_count // 4 + 1):
            raise InputError(f"{name}: not FASTQ of reads up to {MAX_READ_LENGTH} bases. Check it.")
        while line_count >= lines_per_chunk:
            data, line_ends = np.concatenate(pieces), np.concatenate(ends)
            cut = line_ends[lines_per_chunk - 1] + 1
            yield data[:cut], line_ends[:lines_per_chunk]
            pieces, ends = [data[cut:]], [line_ends[lines_per_chunk:] - cut]
            size, line_count = size - cut, line_count - lines_per_chunk
    if line_count:
        yield np.concatenate(pieces), np.concatenate(ends)


def _read_blocks(stream: BinaryIO) -> Iterator[bytes]:
    """Yield `stream` with Unix newlines, and exactly one after its last record."""
    pending = b""
    while block := stream.read(BYTES_PER_READ):
        is_last = len(block) < BYTES_PER_READ
        block = block.replace(b"\r", b"") if b"\r" in block else block
        if not is_last:
            yield pending
        pending = pending + block if is_last else block
    if text := pending.rstrip(b"\n"):
        # A last read of no bases ends in an empty line, which is not padding.
        yield text + (b"\n\n" if text.rpartition(b"\n+")[0].endswith(b"\n") else b"\n")


@kernel
def _validate_records(data: np.ndarray, lines: np.ndarray) -> tuple[int, int, int, int]:
    """Return the first invalid record, its RECORD_ERRORS index, and the score range."""
    min_score, max_score = np.uint8(LAST_SCORE), np.uint8(FIRST_SCORE)
    for record in range(len(lines)):
        name, sequence, plus, quality, end = lines[record]
        bases, scores = data[sequence : plus - 1], data[quality : end - 1]
        if data[name] != AT:
            return record, 1, 0, 0
        if data[plus] != PLUS:
            return record, 2, 0, 0
        if len(bases) != len(scores):
            return record, 3, 0, 0
        if len(bases) > MAX_READ_LENGTH:
            return record, 4, 0, 0
        is_normalized = True
        for i in range(len(bases)):
            base = bases[i]
            is_normalized &= (base == A) | (base == C) | (base == G) | (base == T) | (base == N)
            min_score, max_score = min(min_score, scores[i]), max(max_score, scores[i])
        if not is_normalized and not _normalize_bases(bases):
            return record, 5, 0, 0
        if min_score < FIRST_SCORE or max_score > LAST_SCORE:
            return record, 6, 0, 0
    return len(lines), 0, int(min_score), int(max_score)


@inlined
def _normalize_bases(bases: np.ndarray) -> bool:
    """Map `bases` in place to ACGTN, which all tools read alike. Return False if one is invalid."""
    for i in range(len(bases)):
        bases[i] = _BASES[bases[i]]
        if not bases[i]:
            return False
    return True
