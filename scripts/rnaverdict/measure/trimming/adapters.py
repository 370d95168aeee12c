"""Adapter trimming at a read's first matching 23-mer or last 11 to 22 bases, with one mismatch."""

from pathlib import Path

import numpy as np

from rnaverdict.measure.compiled import GOLDEN_RATIO, inlined, kernel
from rnaverdict.measure.fastq.adapter_lists import K, reverse_complement
from rnaverdict.measure.fastq.chunks import N, ReadChunk
from rnaverdict.readers.annotation.genome import read_fasta

MIN_K = 11
# Two bits per base, after a leading 1 bit that encodes the length.
_CODES = np.zeros(256, np.uint64)
_CODES[list(b"ACGT")] = range(4)
_NO_KMER = np.uint64(1)
_FILTER_BITS = 22


class AdapterKmers:
    """The k-mers of the adapters in `fasta`, on both strands, with up to one mismatch."""

    def __init__(self, fasta: Path) -> None:
        sequences = set()
        for _, bases in read_fasta(fasta):
            if len(bases) >= K:
                sequences |= {bases[start : start + K] for start in range(len(bases) - K + 1)}
                sequences |= {end for k in range(MIN_K, K) for end in (bases[:k], bases[-k:])}
        sequences = {sequence for sequence in sequences if not sequence.strip(b"ACGT")}
        sequences |= set(map(reverse_complement, sequences))
        self.kmers = np.unique(
            np.concatenate([[np.uint64(0)], *map(_enumerate_variants, sequences)])
        )
        slots = self.kmers * GOLDEN_RATIO >> np.uint64(64 - _FILTER_BITS)
        is_used = np.zeros(1 << _FILTER_BITS, bool)
        is_used[slots] = True
        self.filter = np.packbits(is_used, bitorder="little")

    def trim(self, reads: ReadChunk, lengths: np.ndarray) -> None:
        """Reduce each of `lengths` to the start of the read's first adapter match."""
        _cut_at_adapters(*reads, _CODES, self.filter, self.kmers, lengths)


def _enumerate_variants(sequence: bytes) -> np.ndarray:
    """Return the encoded `sequence` and all its single-base substitutions."""
    kmer = int(b"1" + sequence.translate(bytes.maketrans(b"ACGT", b"0123")), 4)
    changes = np.arange(4, dtype=np.uint64)[:, None] << 2 * np.arange(
        len(sequence), dtype=np.uint64
    )
    return np.uint64(kmer) ^ changes.ravel()


@inlined
def _is_adapter(filter_bits: np.ndarray, kmers: np.ndarray, kmer: np.uint64) -> bool:
    slot = kmer * GOLDEN_RATIO >> np.uint64(64 - _FILTER_BITS)
    if not filter_bits[slot >> np.uint64(3)] >> (slot & np.uint64(7)) & np.uint64(1):
        return False
    low, size = 0, len(kmers)
    while size > 1:
        half = size >> 1
        low += half * (kmers[np.uint64(low + half)] <= kmer)
        size -= half
    return kmers[low] == kmer


@inlined
def _encode_suffix(window: np.uint64, k: int) -> np.uint64:
    length_bit = np.uint64(1) << np.uint64(2 * k)
    return window & length_bit - np.uint64(1) | length_bit


@inlined
def _encode_ambiguous_kmer(bases: np.ndarray, codes: np.ndarray) -> np.uint64:
    """Encode `bases` as BBDuk does: N is A on both strands, and only the greater can match."""
    two, t = np.uint64(2), np.uint64(3)
    forward = reverse = forward_with_t = reverse_with_t = np.uint64(1)
    for i in range(len(bases)):
        first, last = bases[i], bases[len(bases) - 1 - i]
        forward = forward << two | codes[first]
        forward_with_t = forward_with_t << two | (t if first == N else codes[first])
        reverse = reverse << two | (codes[N] if last == N else t ^ codes[last])
        reverse_with_t = reverse_with_t << two | t ^ codes[last]
    if forward >= reverse_with_t:
        return forward
    return reverse if reverse >= forward_with_t else _NO_KMER


@inlined
def _find_adapter_start(
    bases: np.ndarray, codes: np.ndarray, filter_bits: np.ndarray, kmers: np.ndarray
) -> int:
    window, last_unknown = np.uint64(0), -K
    for i in range(len(bases)):
        window = window << np.uint64(2) | codes[bases[i]]
        last_unknown = i if bases[i] == N else last_unknown
        if i >= K - 1:
            kmer = _encode_suffix(window, K)
            if i - last_unknown < K:
                kmer = _encode_ambiguous_kmer(bases[i - K + 1 : i + 1], codes)
            if _is_adapter(filter_bits, kmers, kmer):
                return i - K + 1
    for k in range(min(K - 1, len(bases)), MIN_K - 1, -1):
        kmer = _encode_suffix(window, k)
        if len(bases) - last_unknown <= k:
            kmer = _encode_ambiguous_kmer(bases[len(bases) - k :], codes)
        if _is_adapter(filter_bits, kmers, kmer):
            return len(bases) - k
    return len(bases)


@kernel
def _cut_at_adapters(
    data: np.ndarray,
    lines: np.ndarray,
    codes: np.ndarray,
    filter_bits: np.ndarray,
    kmers: np.ndarray,
    lengths: np.ndarray,
) -> None:
    for record in range(len(lines)):
        bases = data[lines[record, 1] : lines[record, 1] + lengths[record]]
        lengths[record] = _find_adapter_start(bases, codes, filter_bits, kmers)
