"""Conversion of a BAM's reads back to FASTQ, for the read statistics and the screen."""

from typing import Protocol

import numpy as np

from rnaverdict.measure.alignments.fragments import ABSENT, AlignmentChunk
from rnaverdict.measure.alignments.records import NO_QUALITY, REVERSE
from rnaverdict.measure.compiled import kernel
from rnaverdict.measure.fastq.chunks import (
    FIRST_SCORE,
    LAST_SCORE,
    MAX_READ_LENGTH,
    NEWLINE,
    Mates,
    ReadChunk,
)
from rnaverdict.measure.fastq.statistics import MateStatistics
from rnaverdict.measure.fastq.structure import ReadStructure, infer_structure
from rnaverdict.schema.record import ReadSummary

# The letter for each of BAM's codes, on the forward and on the reverse strand.
_LETTERS = np.frombuffer(b"NACNGNNNTNNNNNNN" + b"NTGNCNNNANNNNNNN", dtype=np.uint8)
_CODE_COUNT = 16


class ReadScreen(Protocol):
    """A consumer of restored reads and their alignment status."""

    def add(self, mates: Mates, aligned: np.ndarray) -> None: ...

    def update_summary(self, summary: ReadSummary) -> None: ...


class StoredReadTally:
    """A tally of the read statistics of a BAM, which also feeds `screen`."""

    def __init__(self, screen: ReadScreen | None) -> None:
        self._screen = screen
        self._statistics = [MateStatistics(trimmed=True) for _ in range(2)]
        self._structure: ReadStructure | None = None
        self._has_scores = True
        self._unaligned = self._unaligned_with_adapter = 0

    def add(self, chunk: AlignmentChunk) -> None:
        aligned, mates = chunk.fragments["lead"] != ABSENT, []
        for statistics, column in zip(self._statistics, ("read_1", "read_2"), strict=True):
            reads = self._convert_to_fastq(chunk, chunk.fragments[column].copy())
            present = reads.lengths > 0
            if present.any():
                statistics.add(ReadChunk(reads.data, reads.lines[present]))
                unaligned = ReadChunk(reads.data, reads.lines[present & ~aligned])
                self._unaligned += len(unaligned.lines)
                self._unaligned_with_adapter += statistics.adapters.count_hits(unaligned)
                mates.append(reads)
        if mates:
            self._structure = self._structure or infer_structure(tuple(mates))
            if self._screen:
                self._screen.add(tuple(mates), aligned)

    def _convert_to_fastq(self, chunk: AlignmentChunk, indices: np.ndarray) -> ReadChunk:
        # A base takes 1.5 bytes in BAM and 2 here. The record overhead covers the newlines.
        data = np.empty(2 * len(chunk.data), np.uint8)
        lines = np.empty((len(indices), 5), np.int64)
        self._has_scores &= _restore_reads(
            chunk.data, chunk.records, indices, MAX_READ_LENGTH, data, lines
        )
        return ReadChunk(data, lines)

    def update_summary(self, summary: ReadSummary) -> None:
        """Add the statistics to `summary` as post-trimming: these were the aligner's input."""
        if self._structure is None:
            return  # The file stores no bases.
        summary.trimmed = [mate.compute_statistics() for mate in self._statistics if mate.reads]
        read_count = sum(mate.reads for mate in summary.trimmed)
        # Many pipelines align untrimmed reads. Adapter that the aligner clipped counts as trimmed.
        residual_adapter_pct = 100 * self._unaligned_with_adapter / read_count
        summary.metrics["adapter_post_pct"] = residual_adapter_pct if self._unaligned else None
        if not self._has_scores or self._structure.has_placeholder_scores:
            summary.metrics["base_quality"] = None
        if self._structure.library_type == "small_rna":
            summary.labels["library_type"] = "small_rna"
        if self._screen:
            self._screen.update_summary(summary)


@kernel
def _restore_reads(
    bam_data: np.ndarray,
    records: np.ndarray,
    indices: np.ndarray,
    max_length: int,
    data: np.ndarray,
    lines: np.ndarray,
) -> bool:
    """Write the reads as sequenced, without name or `+` lines. Return whether all have scores."""
    offset, has_scores = 0, True
    for row, index in enumerate(indices):
        length = 0 if index == ABSENT else min(records[index].length, max_length)
        scores = offset + length + 1
        if length:
            record = records[index]
            has_scores &= bam_data[record.qualities] != NO_QUALITY
            is_reverse = record.flag & REVERSE != 0
            for cycle in range(length):
                i = record.length - 1 - cycle if is_reverse else cycle
                code = bam_data[record.bases + (i >> 1)] >> (0 if i & 1 else 4) & 0xF
                data[offset + cycle] = _LETTERS[_CODE_COUNT * is_reverse + code]
                data[scores + cycle] = min(bam_data[record.qualities + i] + FIRST_SCORE, LAST_SCORE)
        data[scores - 1] = data[scores + length] = NEWLINE
        lines[row, 0] = lines[row, 1] = offset
        lines[row, 2] = lines[row, 3] = scores
        offset = lines[row, 4] = scores + length + 1
    return has_scores
