"""Grouping of adjacent records into fragments, yielded in chunks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rnaverdict.measure.alignments.bgzf import BgzfReader, CorruptBamError
from rnaverdict.measure.alignments.records import (
    BLOCK,
    CORRUPT,
    MATE_UNMAPPED,
    MIN_RECORD_BYTES,
    PAIRED,
    READ_2,
    RECORD,
    SECONDARY,
    SUPPLEMENTARY,
    UNMAPPED,
    WORD,
    decode_records,
    view_as_words,
)
from rnaverdict.measure.compiled import inlined, kernel

# Small enough to stay in the CPU cache while each tally processes it.
CHUNK_BYTES = 1 << 20
MAX_FRAGMENT_BYTES = 1 << 26
# htseq-count's default. It also identifies unique alignments where there is no NH tag.
MIN_MAPQ = 10

ABSENT = -1
FRAGMENT = np.dtype(
    [
        ("first_record", "i4"),  # all its records, secondary ones too
        ("end_record", "i4"),
        ("read_1", "i4"),  # its primary records, aligned or not; or ABSENT
        ("read_2", "i4"),
        ("lead", "i4"),  # its aligned primary records: read 1 if aligned, else read 2; or ABSENT
        ("mate", "i4"),  # read 2 if both are aligned, or ABSENT
        ("paired", "?"),
        ("unique", "?"),
        ("countable", "?"),  # unique, and of a MAPQ that htseq-count accepts
    ],
    align=True,
)


class AlignmentChunk(NamedTuple):
    """Decompressed BAM bytes with their RECORD, BLOCK and FRAGMENT tables."""

    data: np.ndarray
    records: np.ndarray
    blocks: np.ndarray
    fragments: np.ndarray
    # Whether any record is not adjacent to its mate or its primary alignment.
    scattered: bool


def read_alignment_chunks(
    reader: BgzfReader, contig_bounds: np.ndarray
) -> Iterator[AlignmentChunk]:
    """Yield chunks of complete fragments. Each overwrites the previous chunk's tables."""
    buffer, pending = np.empty(0, dtype=np.uint8), b""
    is_last = False
    while not is_last:
        if len(pending) > MAX_FRAGMENT_BYTES:
            raise CorruptBamError(
                f"the records of one read take over {MAX_FRAGMENT_BYTES >> 20} MB"
            )
        if 2 * len(pending) >= len(buffer):
            buffer = np.empty(max(CHUNK_BYTES, 4 * len(pending)), dtype=np.uint8)
            # Sized for the worst case. Only the rows that are written use memory.
            records = np.empty(len(buffer) // MIN_RECORD_BYTES + 1, RECORD)
            fragments = np.empty(len(records), FRAGMENT)
            blocks = np.empty(len(buffer) // WORD, BLOCK)
        buffer.data[: len(pending)] = pending
        data = buffer[: len(pending) + reader.read_into(buffer.data[len(pending) :])]
        is_last = len(data) < len(buffer)

        record_count, consumed_bytes = decode_records(
            data, view_as_words(data), contig_bounds, records, blocks
        )
        if record_count == CORRUPT or (is_last and consumed_bytes < len(data)):
            raise CorruptBamError("an alignment record is corrupt")
        fragment_count, grouped_count, scattered = group_records(
            records[:record_count], is_last, fragments
        )
        pending = data[
            records[grouped_count]["offset"] if grouped_count < record_count else consumed_bytes :
        ].tobytes()
        yield AlignmentChunk(data, records, blocks, fragments[:fragment_count], scattered)


@kernel
def group_records(
    records: np.ndarray, is_last_chunk: bool, fragments: np.ndarray
) -> tuple[int, int, bool]:
    """Fill `fragments`. Return their count, the records consumed, and whether any are scattered.

    Unless `is_last_chunk`, the last fragment is deferred, since the next chunk may continue it.
    """
    count = first = 0
    scattered = False
    while first < len(records):
        end, read_1, read_2 = _find_fragment_records(records, first)
        if end == len(records) and not is_last_chunk:
            break
        if read_1 == ABSENT and read_2 == ABSENT:
            scattered = True
        else:
            fragment = fragments[count]
            fragment.first_record, fragment.end_record = first, end
            fragment.read_1, fragment.read_2 = read_1, read_2
            _classify_fragment(fragment, records, read_1, read_2)
            if fragment.paired and (read_1 == ABSENT or read_2 == ABSENT):
                # Aligners often omit an unmapped mate, but no other record.
                flag = records[max(read_1, read_2)].flag
                scattered |= flag & (UNMAPPED | MATE_UNMAPPED) != MATE_UNMAPPED
            count += 1
        first = end
    return count, first, scattered


@inlined
def _find_fragment_records(records: np.ndarray, first: int) -> tuple[int, int, int]:
    """Return the end index and both primary record indices of the fragment at `first`."""
    read_1 = read_2 = ABSENT
    end = first
    while end < len(records) and (end == first or not records[end].new_name):
        flag = records[end].flag
        if not flag & (SECONDARY | SUPPLEMENTARY):
            is_read_2 = flag & PAIRED != 0 and flag & READ_2 != 0
            if (read_2 if is_read_2 else read_1) != ABSENT:
                break  # Another fragment of the same name.
            read_1, read_2 = (read_1, end) if is_read_2 else (end, read_2)
        end += 1
    return end, read_1, read_2


@inlined
def _classify_fragment(fragment: np.record, records: np.ndarray, read_1: int, read_2: int) -> None:
    lead = mate = ABSENT
    unique = has_min_mapq = True
    for index in (read_1, read_2):
        if index == ABSENT:
            continue
        record = records[index]
        fragment.paired = record.flag & PAIRED != 0
        has_min_mapq &= record.mapq >= MIN_MAPQ
        if not record.flag & UNMAPPED:
            lead, mate = (index, ABSENT) if lead == ABSENT else (lead, index)
            unique &= record.hits == 1 if record.hits else record.mapq >= MIN_MAPQ
    fragment.lead, fragment.mate = lead, mate
    fragment.unique = unique and lead != ABSENT
    fragment.countable = fragment.unique and has_min_mapq
