"""Adapter detection as in FastQC: by an exact match of a 12-base probe."""

from collections import defaultdict

import numpy as np

from rnaverdict.measure.compiled import inlined, kernel
from rnaverdict.measure.fastq.adapter_lists import PROBE_LENGTH, read_probes
from rnaverdict.measure.fastq.chunks import ReadChunk

# Any match covers five bases that start at a multiple of eight, so only those are looked up.
SEED_STRIDE = 8
SEED_LENGTH = PROBE_LENGTH - SEED_STRIDE + 1


class AdapterFinder:
    """A seed index of `probes`, by default the bundled ones."""

    def __init__(self, probes: list[bytes] | None = None) -> None:
        self.probes = np.array([list(probe) for probe in probes or read_probes()], np.uint8)
        seed_candidates = defaultdict(list)
        for probe_index, probe in enumerate(self.probes):
            for offset in range(SEED_STRIDE):
                seed_candidates[_encode_seed(probe, offset)].append(
                    probe_index * SEED_STRIDE + offset
                )
        # For each seed, the probes and offsets at which it occurs, and then -1.
        self.candidates = np.full(
            (4**SEED_LENGTH, 1 + max(map(len, seed_candidates.values()))), -1, np.int32
        )
        for seed, entries in seed_candidates.items():
            self.candidates[seed, : len(entries)] = entries

    def count_hits(self, reads: ReadChunk) -> int:
        """Return the number of `reads` that contain each probe, summed over the probes."""
        return self._search_reads(reads, reads.lengths)

    def find_insert_lengths(self, reads: ReadChunk) -> np.ndarray:
        """Return the start of each read's first adapter, or its length if it has none."""
        lengths = reads.lengths
        self._search_reads(reads, lengths)
        return lengths

    def _search_reads(self, reads: ReadChunk, inserts: np.ndarray) -> int:
        last_hit_record = np.full(len(self.probes), -1)
        return _find_adapters(*reads, self.probes, self.candidates, last_hit_record, inserts)


@kernel
def _find_adapters(
    data: np.ndarray,
    lines: np.ndarray,
    probes: np.ndarray,
    candidates: np.ndarray,
    last_hit_record: np.ndarray,
    inserts: np.ndarray,
) -> int:
    hits = 0
    for record in range(len(lines)):
        bases = data[lines[record, 1] : lines[record, 2] - 1]
        for position in range(0, len(bases) - SEED_LENGTH + 1, SEED_STRIDE):
            for candidate in candidates[np.uint64(_encode_seed(bases, position))]:
                if candidate < 0:
                    break
                probe, start = candidate // SEED_STRIDE, position - candidate % SEED_STRIDE
                if _matches_probe(bases, start, probes[probe]) and last_hit_record[probe] != record:
                    last_hit_record[probe] = record
                    hits += 1
                    inserts[record] = min(inserts[record], start)
    return hits


@inlined
def _encode_seed(bases: np.ndarray, start: int) -> int:
    seed = 0
    for i in range(SEED_LENGTH):
        seed = seed << 2 | int(bases[np.uint64(start + i)] >> 1 & 3)  # distinct for A, C, G and T
    return seed


@inlined
def _matches_probe(bases: np.ndarray, start: int, probe: np.ndarray) -> bool:
    if start < 0 or start + PROBE_LENGTH > len(bases):
        return False
    different = 0
    for i in range(PROBE_LENGTH):
        different |= bases[np.uint64(start + i)] ^ probe[i]
    return different == 0
