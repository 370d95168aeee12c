"""Canonical 25-mers, and a table of their owners.

A k-mer has two bits per base, taken from its ASCII code: A 0, C 1, T 2 and G 3.
"""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from rnaverdict.measure.compiled import GOLDEN_RATIO, inlined, kernel
from rnaverdict.measure.fastq.chunks import Mates

K = 25
OWNER_BITS = 64 - 2 * K
OWNER_MASK = np.uint64((1 << OWNER_BITS) - 1)
NO_OWNER = int(OWNER_MASK)
NO_KMER = np.uint64(0)  # poly-A, which no table holds
PROBES_PER_READ = 12

_BASES_PER_WORD = 32
_KMER_MASK = np.uint64(4**K - 1)
_LOW_BITS = np.uint64(0x5555_5555_5555_5555)
# Multiplying by an odd number is a uniform, invertible hash. The low bits stay free.
_HASH_MULTIPLIER = GOLDEN_RATIO << np.uint64(OWNER_BITS)
_BUCKET_BITS, _CACHE_BITS = 20, 16
_BUCKET_SHIFT = np.uint64(64 - _BUCKET_BITS)
_STORED_FIELDS = ("entries", "bucket_starts", "bloom")
_IS_BASE = np.isin(np.arange(256), list(b"ACGT"))
# A low-complexity k-mer, shifted by up to this many bases, matches itself at nearly every position.
_MAX_REPEAT_UNIT, _REPEAT_MISMATCHES = 6, 3


class KmerTable(NamedTuple):
    """A multimap from k-mer to owner IDs, which are adjacent and in ascending order."""

    entries: np.ndarray  # sorted; the k-mer hash in the high bits, the owner ID in the low bits
    bucket_starts: np.ndarray
    bloom: np.ndarray  # a Bloom filter word per bucket, which rejects most absent k-mers
    cache: np.ndarray  # recent lookups: a library's rRNA repeats a few thousand k-mers

    @classmethod
    def from_entries(cls, *entries: np.ndarray) -> Self:
        """Build a table from `entries`, arrays that `encode_entries` returned."""
        merged = np.concatenate(entries)
        merged.sort()
        bucket_starts = np.zeros((1 << _BUCKET_BITS) + 1, np.uint32)
        bloom = np.zeros(1 << _BUCKET_BITS, np.uint64)
        count = _index_entries(merged, bucket_starts[1:], bloom)
        return cls(
            merged[:count], np.cumsum(bucket_starts, dtype=np.uint32), bloom, _make_empty_cache()
        )

    def save(self, directory: Path) -> None:
        """Write the table to `directory` as .npy files."""
        for name in _STORED_FIELDS:
            np.save(directory / f"{name}.npy", getattr(self, name))

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Memory-map the table in `directory`, so that the jobs on a machine share one copy.

        Mode "c" (copy-on-write) gives kernels the writable array type that they expect.
        """
        stored = {
            name: np.asarray(np.load(directory / f"{name}.npy", "c")) for name in _STORED_FIELDS
        }
        return cls(**stored, cache=_make_empty_cache())

    def find_first_owners(self, kmers: np.ndarray) -> np.ndarray:
        """Return the lowest owner ID of each of `kmers`, or NO_OWNER."""
        owners = np.empty(kmers.shape, np.uint16)
        _find_first_owners(self, kmers.ravel(), np.empty(kmers.size, np.uint64), owners.ravel())
        return owners

    def contains_kmers(self, kmers: np.ndarray) -> np.ndarray:
        """Return whether each of `kmers` is in the table."""
        return self.find_first_owners(kmers) != NO_OWNER

    def count_hits_by_owner(self, kmers: np.ndarray, owner_count: int) -> np.ndarray:
        """Count each owner's k-mers in each row of `kmers`, which has at most 255 columns."""
        counts = np.zeros((len(kmers), owner_count), np.uint8)
        _count_owners(self, np.ascontiguousarray(kmers), counts)
        return counts

    def count_owners_among(self, kmers: np.ndarray, is_counted: np.ndarray) -> np.ndarray:
        """Count, for each of `kmers`, the owners that are marked in `is_counted`."""
        counts = np.zeros(len(kmers), np.int32)
        _count_marked_owners(self, kmers, is_counted, counts)
        return counts


def _make_empty_cache() -> np.ndarray:
    return np.zeros(1 << _CACHE_BITS, np.uint64)


def encode_entries(kmers: np.ndarray, owner: int | np.ndarray = 0) -> np.ndarray:
    """Return table entries that assign `kmers`, except NO_KMER, to `owner`."""
    return (kmers * _HASH_MULTIPLIER | np.asarray(owner, np.uint64))[kmers != NO_KMER]


def extract_kmers(bases: bytes | memoryview) -> np.ndarray:
    """Return the k-mer at each of `bases`; NO_KMER if it has an N or passes the end."""
    kmers = np.zeros(len(bases), np.uint64)
    _fill_kmers(np.frombuffer(bases, np.uint8), _IS_BASE, kmers)
    _make_canonical(kmers)
    return kmers


def extract_complex_kmers(bases: bytes | memoryview) -> np.ndarray:
    """Return `extract_kmers(bases)` with homopolymers and microsatellites masked.

    These occur in every organism.
    """
    kmers = extract_kmers(bases)
    _mask_low_complexity(kmers)
    return kmers


def extract_probes(mates: Mates) -> np.ndarray:
    """Return a row per fragment of k-mers evenly spaced from each read's first to its last.

    An N is decoded as G, which at worst gives a k-mer with no owner.
    """
    probes = np.empty((len(mates[0].lines), len(mates) * PROBES_PER_READ), np.uint64)
    for mate, (data, lines) in enumerate(mates):
        packed = np.zeros(len(data) // _BASES_PER_WORD + 2, np.uint64)
        _pack_bases(data, packed.view(np.uint8))
        _fill_probes(packed, lines, mate * PROBES_PER_READ, probes)
    _make_canonical(probes.ravel())
    return probes


def compute_minimizers(reads: np.ndarray) -> np.ndarray:
    """Return the minimum hash of the complex k-mers of each zero-padded row, or 0."""
    batches = np.array_split(np.pad(reads, ((0, 0), (0, 1))), len(reads) // 4096 + 1)
    # Subtracting 1 wraps NO_KMER to the maximum, which excludes it from the minimum.
    hashes = (
        extract_complex_kmers(rows.tobytes()).reshape(rows.shape) * _HASH_MULTIPLIER
        for rows in batches
    )
    return np.concatenate([(rows - np.uint64(1)).min(axis=1) + np.uint64(1) for rows in hashes])


def enumerate_substitutions(kmers: np.ndarray) -> np.ndarray:
    """Return all canonical k-mers that are one substitution from any of `kmers`."""
    changes = np.arange(1, 4, dtype=np.uint64)[:, None] << np.arange(0, 2 * K, 2, dtype=np.uint64)
    variants = (kmers[:, None] ^ changes.ravel()).ravel()
    _make_canonical(variants)
    return variants


@inlined
def _canonicalize_kmer(kmer: np.uint64) -> np.uint64:
    """Return the minimum of `kmer` and its reverse complement."""
    reverse = kmer ^ ~_LOW_BITS
    reverse = _swap_groups(reverse, 2, 0x3333_3333_3333_3333)
    reverse = _swap_groups(reverse, 4, 0x0F0F_0F0F_0F0F_0F0F)
    reverse = _swap_groups(reverse, 8, 0x00FF_00FF_00FF_00FF)
    reverse = _swap_groups(reverse, 16, 0x0000_FFFF_0000_FFFF)
    reverse = _swap_groups(reverse, 32, 0x0000_0000_FFFF_FFFF)
    return min(kmer & _KMER_MASK, reverse >> np.uint64(OWNER_BITS))


@inlined
def _swap_groups(word: np.uint64, bits: int, lower_groups: int) -> np.uint64:
    width, mask = np.uint64(bits), np.uint64(lower_groups)
    return (word >> width & mask) | (word & mask) << width


@kernel
def _make_canonical(kmers: np.ndarray) -> None:
    for i in range(len(kmers)):
        kmers[i] = _canonicalize_kmer(kmers[i])


@kernel
def _fill_kmers(bases: np.ndarray, is_base: np.ndarray, kmers: np.ndarray) -> None:
    kmer, run_length = np.uint64(0), 0
    for i in range(len(bases)):
        kmer = kmer << np.uint64(2) | np.uint64(bases[i] >> 1 & 3)
        run_length = run_length + 1 if is_base[bases[i]] else 0
        if run_length >= K:
            kmers[np.uint64(i - K + 1)] = kmer


@kernel
def _mask_low_complexity(kmers: np.ndarray) -> None:
    for i in range(len(kmers)):
        is_simple = False
        for unit in range(1, _MAX_REPEAT_UNIT + 1):
            shift = np.uint64(2 * unit)
            different = (kmers[i] ^ kmers[i] >> shift) & _KMER_MASK >> shift
            mismatches = (different | different >> np.uint64(1)) & _LOW_BITS
            for _ in range(_REPEAT_MISMATCHES):
                mismatches &= mismatches - np.uint64(1)
            is_simple |= mismatches == 0
        kmers[i] = NO_KMER if is_simple else kmers[i]


@kernel
def _pack_bases(letters: np.ndarray, packed: np.ndarray) -> None:
    """Pack four `letters` into each byte of `packed`, the first in the lowest bits."""
    full_bytes = len(letters) // 4
    for byte in range(full_bytes):
        packed_byte = 0
        for i in range(4):
            packed_byte |= (letters[np.uint64(4 * byte + i)] >> 1 & 3) << 2 * i
        packed[byte] = packed_byte
    for i in range(len(letters) % 4):
        packed[full_bytes] |= (letters[4 * full_bytes + i] >> 1 & 3) << 2 * i


@kernel
def _fill_probes(packed: np.ndarray, lines: np.ndarray, column: int, probes: np.ndarray) -> None:
    for record in range(len(lines)):
        first, last = lines[record, 1], lines[record, 2] - 1 - K
        row = probes[record, column:]
        for probe in range(PROBES_PER_READ):
            step = np.uint32(probe * (last - first)) // np.uint32(PROBES_PER_READ - 1)
            row[probe] = _unpack_kmer(packed, np.uint64(first + step)) if last >= first else NO_KMER


@inlined
def _unpack_kmer(packed: np.ndarray, start: np.uint64) -> np.uint64:
    """Return the reverse complement of the k-mer at `start`; `packed` is already reversed."""
    one = np.uint64(1)
    word, bit = start // np.uint64(_BASES_PER_WORD), start % np.uint64(_BASES_PER_WORD) << one
    return (packed[word] >> bit | packed[word + one] << one << np.uint64(63) - bit) ^ ~_LOW_BITS


@inlined
def _compute_bloom_bits(key: np.uint64) -> np.uint64:
    bits = np.uint64(0)
    for field in range(1, 4):
        bits |= np.uint64(1) << (key >> _BUCKET_SHIFT - np.uint64(6 * field) & np.uint64(63))
    return bits


@kernel
def _index_entries(entries: np.ndarray, bucket_sizes: np.ndarray, bloom: np.ndarray) -> int:
    """Move the distinct entries to the front, and return their number."""
    count = 0
    for entry in entries:
        if count == 0 or entry != entries[count - 1]:
            entries[count] = entry
            count += 1
            bucket_sizes[entry >> _BUCKET_SHIFT] += 1
            bloom[entry >> _BUCKET_SHIFT] |= _compute_bloom_bits(entry)
    return count


@inlined
def _find_entry(table: KmerTable, key: np.uint64) -> int:
    """Return the index of the first entry of the hashed k-mer `key`, or -1."""
    entries, bucket_starts, bloom, _ = table
    bucket = key >> _BUCKET_SHIFT
    if _compute_bloom_bits(key) & ~bloom[bucket]:
        return -1
    low, high = np.int64(bucket_starts[bucket]), np.int64(bucket_starts[bucket + np.uint64(1)])
    size = high - low
    while size > 1:
        half = size >> 1
        low += half * (entries[np.uint64(low + half - 1)] < key)
        size -= half
    return int(low) if entries[np.uint64(low)] ^ key <= OWNER_MASK else -1


@kernel
def _find_first_owners(
    table: KmerTable, kmers: np.ndarray, scratch: np.ndarray, owners: np.ndarray
) -> None:
    """Fill `owners` in short branch-free loops, so that the CPU overlaps its cache misses."""
    for i in range(len(kmers)):
        scratch[i] = table.bloom[kmers[i] * _HASH_MULTIPLIER >> _BUCKET_SHIFT]
    for i in range(len(kmers)):
        owners[i] = NO_OWNER * (_compute_bloom_bits(kmers[i] * _HASH_MULTIPLIER) & ~scratch[i] != 0)
    candidate_count = 0
    for i in range(len(kmers)):
        scratch[np.uint64(candidate_count)] = i
        candidate_count += owners[i] != NO_OWNER
    for i in scratch[:candidate_count]:
        key = kmers[i] * _HASH_MULTIPLIER
        slot = key >> np.uint64(64 - _CACHE_BITS)
        entry = table.cache[slot]
        if entry == 0 or entry ^ key > OWNER_MASK:
            entry_index = _find_entry(table, key)
            entry = table.cache[slot] = (
                key | OWNER_MASK if entry_index < 0 else table.entries[entry_index]
            )
        owners[i] = entry & OWNER_MASK


@kernel
def _count_owners(table: KmerTable, kmers: np.ndarray, counts: np.ndarray) -> None:
    for row in range(len(kmers)):
        for kmer in kmers[row]:
            first, end = _find_entry_range(table, kmer)
            for entry in table.entries[first:end]:
                counts[row, entry & OWNER_MASK] += 1


@kernel
def _count_marked_owners(
    table: KmerTable, kmers: np.ndarray, is_counted: np.ndarray, counts: np.ndarray
) -> None:
    for i in range(len(kmers)):
        first, end = _find_entry_range(table, kmers[i])
        for entry in table.entries[first:end]:
            counts[i] += is_counted[entry & OWNER_MASK]


@inlined
def _find_entry_range(table: KmerTable, kmer: np.uint64) -> tuple[int, int]:
    key = kmer * _HASH_MULTIPLIER
    first = end = _find_entry(table, key)
    while 0 <= end < len(table.entries) and table.entries[end] ^ key <= OWNER_MASK:
        end += 1
    return first, end
