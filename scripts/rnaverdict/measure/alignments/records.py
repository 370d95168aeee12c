"""Decode BAM records into two tables: records, and their aligned blocks.

This is the only code that reads lengths from the file, and it checks each before use. The layout
is that of the SAM specification, section 4.2.
"""

import numpy as np

from rnaverdict.measure.compiled import inlined, kernel

NAME_OFFSET = 36  # of the read's name in a BAM record
PAIRED, PROPER_PAIR, UNMAPPED, MATE_UNMAPPED, REVERSE = 0x1, 0x2, 0x4, 0x8, 0x10
READ_2, SECONDARY, FAILED_QC, SUPPLEMENTARY = 0x80, 0x100, 0x200, 0x800

# Positions are on the features' axis. Of an unmapped record only the first seven fields are set.
RECORD = np.dtype(
    [
        ("offset", "i4"),  # of the record in the chunk's bytes
        ("flag", "u2"),
        ("mapq", "u1"),
        ("new_name", "?"),  # its name differs from that of the record before
        ("length", "i4"),  # of the stored sequence, which may be 0
        ("bases", "i4"),  # offsets in the chunk's bytes
        ("qualities", "i4"),
        ("contig", "i4"),  # its index in the header
        ("start", "i8"),
        ("end", "i8"),
        ("unclipped", "i8"),  # where the 5' base would be, had none been clipped
        ("hits", "i4"),  # the NH tag, or 0 without one
        ("first_block", "i4"),
        ("end_block", "i4"),
        ("template_length", "i4"),
    ],
    align=True,
)
# A run of aligned bases, and the index in the read of its first.
BLOCK = np.dtype([("start", "i8"), ("end", "i8"), ("in_read", "i8")], align=True)

CORRUPT = -1
NO_QUALITY = 255
WORD = 4
# Offsets in a record. The name's length shares a word with MAPQ, and the CIGAR's with the flag.
_CONTIG, _POSITION, NAME_LENGTH, _CIGAR_LENGTH, _SEQUENCE_LENGTH = 4, 8, 12, 16, 20
_TEMPLATE_LENGTH = 32
MIN_RECORD_BYTES = NAME_OFFSET + 1

_MATCH, _INSERTION, _DELETION, _SKIP, _SOFT_CLIP, _HARD_CLIP, _PAD, _EQUAL, _MISMATCH = range(9)

_NH = int.from_bytes(b"NH", "little")
_TEXT, _HEX, _ARRAY = b"ZHB"
_ZERO, _NINE = b"09"
_TAG_HEAD, _ARRAY_HEAD = 3, 5
_VALUE_BYTES = np.zeros(256, dtype=np.int64)
_VALUE_BYTES[list(b"AcCsSiIf")] = 1, 1, 1, 2, 2, 4, 4, 4


def view_as_words(data: np.ndarray) -> np.ndarray:
    """Return a view of `data` whose item i is the int32 that starts at byte i."""
    if len(data) <= WORD:  # numba infers another type for a view of fewer than two items
        data = np.pad(data, (0, WORD + 1))
    return np.ndarray(len(data) - WORD + 1, "<i4", data, strides=1)


@kernel
def decode_records(
    data: np.ndarray,
    words: np.ndarray,
    contig_bounds: np.ndarray,
    records: np.ndarray,
    blocks: np.ndarray,
) -> tuple[int, int]:
    """Fill `records` and `blocks`. Return the record count or CORRUPT, and the bytes consumed."""
    count = offset = block_count = previous = 0
    while offset + NAME_OFFSET <= len(data):
        end = offset + WORD + words[offset]
        name_length, cigar_length = (
            data[offset + NAME_LENGTH],
            words[offset + _CIGAR_LENGTH] & 0xFFFF,
        )
        length = words[offset + _SEQUENCE_LENGTH]
        cigar = offset + NAME_OFFSET + name_length
        bases = cigar + WORD * cigar_length
        qualities = bases + (length + 1) // 2
        if name_length == 0 or length < 0 or qualities + length > end:
            return CORRUPT, offset
        if end > len(data):
            break

        record = records[count]
        record.offset, record.mapq = offset, data[offset + NAME_LENGTH + 1]
        record.flag = words[offset + _CIGAR_LENGTH] >> 16
        record.new_name = count == 0 or not _has_same_name(data, words, previous, offset)
        record.length, record.bases, record.qualities = length, bases, qualities
        contig, position = words[offset + _CONTIG], words[offset + _POSITION]
        # As in htslib, a record with no position is unmapped, regardless of its flag.
        if contig == -1 or position == -1 or cigar_length == 0:
            record.flag |= UNMAPPED
        if not record.flag & UNMAPPED:
            if not 0 <= contig < len(contig_bounds) or position < 0:
                return CORRUPT, offset
            record.start = contig_bounds[contig, 0] + position
            record.contig, record.template_length = contig, words[offset + _TEMPLATE_LENGTH]
            record.first_block = block_count
            record.hits = read_integer_tag(data, words, qualities + length, end, _NH)
            is_valid_cigar = _decode_cigar(words, cigar, cigar_length, record, blocks)
            if (
                not is_valid_cigar
                or record.hits == CORRUPT
                or record.end > contig_bounds[contig, 1]
            ):
                return CORRUPT, offset
            block_count = record.end_block
        count, previous, offset = count + 1, offset, end
    return count, offset


@inlined
def _has_same_name(data: np.ndarray, words: np.ndarray, first: int, second: int) -> bool:
    length = np.int64(data[first + NAME_LENGTH])
    if length != data[second + NAME_LENGTH]:
        return False
    # Compare from the end, where names are most likely to differ.
    while length >= WORD:
        length -= WORD
        if words[first + NAME_OFFSET + length] != words[second + NAME_OFFSET + length]:
            return False
    while length > 0:
        length -= 1
        if data[first + NAME_OFFSET + length] != data[second + NAME_OFFSET + length]:
            return False
    return True


@inlined
def _decode_cigar(
    words: np.ndarray, cigar: int, operation_count: int, record: np.record, blocks: np.ndarray
) -> bool:
    """Append the blocks of `record` and set its ends. Return whether its CIGAR is valid.

    A valid CIGAR has only known operations, and matches the length of any stored sequence.
    """
    position, block = record.start, record.first_block
    read_offset = clipped_before = clipped_after = 0
    for index in range(operation_count):
        word = words[cigar + WORD * index] & 0xFFFFFFFF
        operation, size = word & 0xF, word >> 4
        if operation in (_MATCH, _EQUAL, _MISMATCH):
            if size > 0:
                blocks[block].start, blocks[block].end = position, position + size
                blocks[block].in_read = read_offset
                block += 1
            position, read_offset = position + size, read_offset + size
        elif operation in (_SKIP, _DELETION):
            position += size
        elif operation in (_SOFT_CLIP, _HARD_CLIP):
            read_offset += size if operation == _SOFT_CLIP else 0
            if position == record.start:
                clipped_before += size
            else:
                clipped_after += size
        elif operation == _INSERTION:
            read_offset += size
        elif operation != _PAD:
            return False
    record.end, record.end_block = max(position, record.start + 1), block
    is_reverse = record.flag & REVERSE
    record.unclipped = position - 1 + clipped_after if is_reverse else record.start - clipped_before
    return record.length == 0 or record.length == read_offset


@inlined
def read_integer_tag(data: np.ndarray, words: np.ndarray, offset: int, end: int, tag: int) -> int:
    """Return the value of `tag` in `data[offset:end]`, 0 if it is absent, or CORRUPT."""
    while offset + _TAG_HEAD < end:
        name, value_type = words[offset] & 0xFFFF, data[offset + 2]
        offset += _TAG_HEAD
        size = _VALUE_BYTES[value_type]
        if size > 0:
            if name == tag and offset + size <= end:
                # Read the word that ends with the value, and shift out the preceding bytes.
                value = (words[offset + size - WORD] & 0xFFFFFFFF) >> 8 * (WORD - size)
                return min(value, 0x7FFFFFFF)
            offset += size
        elif value_type in (_TEXT, _HEX):
            while offset < end and data[offset] != 0:
                offset += 1
            offset += 1
        elif value_type == _ARRAY and offset + _ARRAY_HEAD <= end:
            offset += _ARRAY_HEAD + _VALUE_BYTES[data[offset]] * (words[offset + 1] & 0xFFFFFFFF)
        else:
            return CORRUPT
    return 0 if offset == end else CORRUPT


@inlined
def parse_name_number(data: np.ndarray, offset: int) -> tuple[int, int]:
    """Return the read-name prefix number at `offset`, or 0, and the offset of the next one."""
    number = 0
    while offset < len(data) and _ZERO <= data[offset] <= _NINE:
        offset, number = offset + 1, 10 * number + data[offset] - _ZERO
    return number, offset + 1
