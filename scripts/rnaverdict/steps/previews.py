"""The fast engine's previews. Each is trimmed separately, and a batch shares one STAR run.

Loading a large genome's index takes longer than aligning a preview. STAR's shared memory would also
avoid that, but a killed job leaks the index until the machine restarts.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from xopen import xopen

from rnaverdict.measure import tool_outputs
from rnaverdict.measure.alignments.bgzf import END_MARKER, BgzfReader, CorruptBamError, write_blocks
from rnaverdict.measure.alignments.header import read_header
from rnaverdict.measure.alignments.records import (
    NAME_LENGTH,
    NAME_OFFSET,
    WORD,
    parse_name_number,
    view_as_words,
)
from rnaverdict.measure.compiled import kernel
from rnaverdict.measure.fastq.chunks import read_chunks
from rnaverdict.measure.fastq.writing import format_numbered_records
from rnaverdict.measure.intake import Intake, MateTexts, save_reads
from rnaverdict.measure.star import StarAligner
from rnaverdict.measure.trimming import Trimmer
from rnaverdict.schema.record import ReadSummary
from rnaverdict.steps.align import iter_trimmed_reads

BUFFER_BYTES = 1 << 20


class PreviewSample(NamedTuple):
    """One sample of a batch: its trimmed reads' directory, summary and output BAM."""

    reads: Path
    summary: ReadSummary
    bam: Path


def trim_preview(
    lanes: list[list[Path]],
    preview: int,
    seed: int,
    adapters: Path,
    threads: int,
    reads: Path,
    summary: Path,
    screen: Path | None = None,
) -> None:
    """Sample and trim at most `preview` fragments of `lanes`. Write `reads` and `summary`."""
    intake = Intake(lanes, preview, seed, screen, threads, adapters)
    save_reads(intake, iter_trimmed_reads(intake, Trimmer(adapters)), reads, summary)


def align_previews(
    keys: list[str],
    reads: list[Path],
    summaries: list[Path],
    index: Path,
    threads: int,
    scratch: Path,
    out: Path,
) -> None:
    """Write `out/KEY.bam` for each of `keys`, with one STAR run per layout (paired or single)."""
    previews = [
        PreviewSample(directory, ReadSummary.load(summary), out / f"{key}.bam")
        for key, directory, summary in zip(keys, reads, summaries, strict=True)
    ]
    for mate_count in sorted({len(preview.summary.trimmed) for preview in previews}):
        batch = [preview for preview in previews if len(preview.summary.trimmed) == mate_count]
        demultiplex = partial(_demultiplex_bam, [preview.bam for preview in batch])
        StarAligner(index, threads, scratch, out).align(
            _iter_indexed_reads(batch, mate_count), mate_count, demultiplex
        )
        input_count = sum(p.summary.trimmed[0].reads for p in batch if not p.summary.fault)
        tool_outputs.check_star_input_count(input_count, out / "Log.final.out")
    for preview in previews:
        if preview.summary.fault:
            preview.bam.write_bytes(b"")


def _iter_indexed_reads(batch: list[PreviewSample], mate_count: int) -> Iterator[MateTexts]:
    """Yield the reads of `batch`, each name prefixed with its sample's index."""
    for sample_index, preview in enumerate(batch):
        with ExitStack() as stack:
            paths = sorted(preview.reads.glob("*.fastq.gz"))
            files = [read_chunks(stack.enter_context(xopen(p, "rb", threads=0)), p) for p in paths]
            for checked in zip(*files, strict=True):
                sample_indices = np.full(len(checked[0].chunk.lines), sample_index)
                yield [format_numbered_records(mate.chunk, sample_indices) for mate in checked]


def _demultiplex_bam(bams: list[Path], alignments: BinaryIO) -> None:
    reader = BgzfReader(alignments)
    with ExitStack() as stack:
        files = [stack.enter_context(bam.open("wb")) for bam in bams]
        header = read_header(reader).raw
        for file in files:
            write_blocks(file, header)
        for sample_index, records in _iter_sample_runs(reader):
            write_blocks(files[sample_index], records)
        for file in files:
            file.write(END_MARKER)


def _iter_sample_runs(reader: BgzfReader) -> Iterator[tuple[int, memoryview]]:
    """Yield (sample index, consecutive records of it). STAR's threads interleave samples."""
    data, records = np.empty((2, BUFFER_BYTES), np.uint8)
    sample_indices, ends = np.zeros((2, BUFFER_BYTES // NAME_OFFSET + 1), np.int64)
    leftover_bytes = 0
    while size := reader.read_into(data[leftover_bytes:].data):
        filled = data[: leftover_bytes + size]
        count, consumed_bytes = _strip_sample_index_prefix(
            filled, view_as_words(filled), records, sample_indices, ends[1:]
        )
        run_starts = np.flatnonzero(np.diff(sample_indices[:count], prepend=-1))
        for start, end in pairwise([*run_starts, count]):
            yield sample_indices[start], records[ends[start] : ends[end]].data
        leftover_bytes += size - consumed_bytes
        data[:leftover_bytes] = data[consumed_bytes : consumed_bytes + leftover_bytes]
    if leftover_bytes:
        raise CorruptBamError("its last record is cut short")


@kernel
def _strip_sample_index_prefix(
    data: np.ndarray,
    words: np.ndarray,
    records: np.ndarray,
    sample_indices: np.ndarray,
    ends: np.ndarray,
) -> tuple[int, int]:
    """Copy the complete records without the name prefix. Return their count and the bytes read."""
    count = read_offset = write_offset = 0
    while read_offset + WORD <= len(data):
        size = words[read_offset]
        if read_offset + WORD + size > len(data):
            break
        record = data[read_offset : read_offset + WORD + size]
        sample_index, name_start = parse_name_number(record, NAME_OFFSET)
        copy, rest, prefix_length = (
            records[write_offset:],
            record[name_start:],
            name_start - NAME_OFFSET,
        )
        for i in range(NAME_OFFSET):
            copy[i] = record[i]
        for i in range(len(rest)):
            copy[NAME_OFFSET + i] = rest[i]
        for byte in range(WORD):
            copy[byte] = (size - prefix_length) >> 8 * byte
        copy[NAME_LENGTH] -= prefix_length
        read_offset, write_offset = (
            read_offset + len(record),
            write_offset + len(record) - prefix_length,
        )
        sample_indices[count], ends[count], count = sample_index, write_offset, count + 1
    return count, read_offset
