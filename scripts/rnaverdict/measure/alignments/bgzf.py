"""BGZF, the block-gzip container of a BAM (SAM specification, section 4.1)."""

import io
import struct
from typing import Any, BinaryIO

from isal import igzip, isal_zlib

# Without this empty last block, truncation at a block boundary would be undetectable.
END_MARKER = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
# A block's header ends with the block size minus 1.
HEADER_BYTES, SIZE_BYTES, TRAILER_BYTES = 18, 2, 8
RAW_DEFLATE = -15
MAX_BLOCK_BYTES = 0xFF00  # as in htslib, so that incompressible data still fits


class CorruptBamError(Exception):
    """A format error in a BAM's bytes. The caller adds the file name to the message."""


class BgzfReader:
    """A decompressor that validates each block's checksum and the end-of-file marker."""

    def __init__(self, stream: BinaryIO) -> None:
        self._source = _TailRecordingStream(stream)
        self._inflated = igzip.IGzipFile(fileobj=self._source, mode="rb")

    def read_into(self, target: memoryview) -> int:
        """Fill `target`, unless the stream ends first. Return the number of bytes."""
        try:
            size = self._inflated.readinto(target)
        except EOFError:
            raise CorruptBamError("it is truncated") from None
        except igzip.BadGzipFile, isal_zlib.error:  # type: ignore[misc]
            raise CorruptBamError("it is corrupt, or not in BAM's compressed format") from None
        if size < len(target) and self._source.tail != END_MARKER:
            raise CorruptBamError("it has no end-of-file marker, so it is probably truncated")
        return size

    def read(self, size: int) -> bytes:
        """Return exactly `size` header bytes, or raise CorruptBamError."""
        data = bytearray(size)
        if self.read_into(memoryview(data)) < size:
            raise CorruptBamError("its header is truncated")
        return bytes(data)


class _TailRecordingStream(io.RawIOBase):
    """A pass-through stream that records its last bytes, since a pipe cannot seek."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.tail = b""

    def readinto(self, target: Any) -> int:
        size = self._stream.readinto(target)  # type: ignore[attr-defined]
        self.tail = (self.tail + target[:size][-len(END_MARKER) :])[-len(END_MARKER) :]
        return size


class CompressingTee(io.RawIOBase):
    """A pass-through for an uncompressed BAM that writes a compressed copy to `copy`."""

    def __init__(self, stream: BinaryIO, copy: BinaryIO) -> None:
        self._stream, self._copy = stream, copy
        self._unread = memoryview(b"")

    def readinto(self, target: Any) -> int:
        if not self._unread:
            self._unread = memoryview(self._copy_block())
        size = min(len(target), len(self._unread))
        target[:size], self._unread = self._unread[:size], self._unread[size:]
        return size

    def _copy_block(self) -> bytes:
        """Copy and return one block. A truncated one is only returned, for the reader to reject."""
        header = self._stream.read(HEADER_BYTES)
        size = int.from_bytes(header[-SIZE_BYTES:], "little") + 1
        block = header + self._stream.read(max(size - HEADER_BYTES, 0))
        if block == END_MARKER:
            self._copy.write(block)
        elif len(block) == size:
            data = isal_zlib.decompress(block[HEADER_BYTES:-TRAILER_BYTES], RAW_DEFLATE)
            write_blocks(self._copy, data)
        return block


def write_blocks(file: BinaryIO, data: bytes | memoryview) -> None:
    """Write `data` to `file` as BGZF blocks, without an end-of-file marker."""
    for start in range(0, len(data), MAX_BLOCK_BYTES):
        part = data[start : start + MAX_BLOCK_BYTES]
        body = isal_zlib.compress(part, 1, RAW_DEFLATE)
        last_byte = HEADER_BYTES + len(body) + TRAILER_BYTES - 1
        file.write(END_MARKER[: HEADER_BYTES - SIZE_BYTES] + struct.pack("<H", last_byte) + body)
        file.write(struct.pack("<II", isal_zlib.crc32(part), len(part)))
