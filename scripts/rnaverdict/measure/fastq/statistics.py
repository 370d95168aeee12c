"""Read statistics as defined by FastQC 0.11.9."""

import numpy as np

from rnaverdict.measure.compiled import kernel
from rnaverdict.measure.fastq.adapters import PROBE_LENGTH, AdapterFinder
from rnaverdict.measure.fastq.chunks import FIRST_SCORE, MAX_READ_LENGTH, A, C, G, ReadChunk, T
from rnaverdict.schema.record import ReadStats

# FastQC tracks the first 100,000 distinct sequences, of long reads only the first 50 bases, and
# calls one overrepresented above 0.1%.
MAX_TRACKED_SEQUENCES = 100_000
LONG_READ, LONG_READ_PREFIX = 75, 50
OVERREPRESENTED_PCT = 0.1
TABLE_BITS = 19
HASH_WEIGHTS = np.random.default_rng(0).integers(0, 2**64, LONG_READ, np.uint64)


class MateStatistics:
    """Running statistics of one mate. Quality and GC are needed only after trimming."""

    def __init__(self, adapters: AdapterFinder | None = None, *, trimmed: bool) -> None:
        self.trimmed = trimmed
        self.adapters = adapters or AdapterFinder()
        self.reads = self.adapter_hits = self.tracked_count = self.gc_count = self.called_count = 0
        self.sequences = np.zeros((1 << TABLE_BITS, 2), np.uint64)  # hash and count
        self.score_sums = np.zeros(MAX_READ_LENGTH, np.int64)
        self.lengths = np.zeros(MAX_READ_LENGTH + 1, np.int64)

    def add(self, chunk: ReadChunk) -> None:
        self.reads += len(chunk.lines)
        self.adapter_hits += self.adapters.count_hits(chunk)
        hashes = np.empty(len(chunk.lines), np.uint64)
        _hash_sequences(*chunk, HASH_WEIGHTS, hashes)
        self.tracked_count = _count_sequences(hashes, self.sequences, self.tracked_count)
        self.lengths += np.bincount(chunk.lengths, minlength=len(self.lengths))
        if self.trimmed:
            gc_count, called_count = _add_scores_and_bases(*chunk, self.score_sums)
            self.gc_count, self.called_count = (
                self.gc_count + gc_count,
                self.called_count + called_count,
            )

    def compute_statistics(self) -> ReadStats:
        """Return the statistics of all reads added; an undefined metric is None."""
        if not self.reads:
            return ReadStats(0)
        percentages = self.sequences[:, 1] / self.reads * 100
        reads_per_cycle = self.reads - np.cumsum(self.lengths)[:-1]
        covered = reads_per_cycle > 0
        quality = self.score_sums[covered] / reads_per_cycle[covered] - FIRST_SCORE
        return ReadStats(
            self.reads,
            overrepresented_pct=float(percentages[percentages > OVERREPRESENTED_PCT].sum()),
            adapter_pct=self.adapter_hits / self.reads * 100 if covered[PROBE_LENGTH] else None,
            base_quality=float(quality.mean()) if self.trimmed and covered[0] else None,
            gc_pct=self.gc_count / self.called_count * 100 if self.called_count else None,
        )


@kernel
def _hash_sequences(
    data: np.ndarray, lines: np.ndarray, weights: np.ndarray, hashes: np.ndarray
) -> None:
    for record in range(len(lines)):
        bases = data[lines[record, 1] : lines[record, 2] - 1]
        total = np.uint64(0)
        for i in range(LONG_READ_PREFIX if len(bases) > LONG_READ else len(bases)):
            total += bases[i] * weights[i]
        hashes[record] = total | np.uint64(1)  # zero marks a free slot


@kernel
def _count_sequences(hashes: np.ndarray, table: np.ndarray, tracked_count: int) -> int:
    for key in hashes:
        slot = np.int64(key >> np.uint64(64 - TABLE_BITS))
        while table[slot, 0] != 0 and table[slot, 0] != key:
            slot = (slot + 1) & (len(table) - 1)
        if table[slot, 0] == 0 and tracked_count < MAX_TRACKED_SEQUENCES:
            table[slot, 0] = key
            tracked_count += 1
        if table[slot, 0] == key:
            table[slot, 1] += np.uint64(1)
    return tracked_count


@kernel
def _add_scores_and_bases(data: np.ndarray, lines: np.ndarray, sums: np.ndarray) -> tuple[int, int]:
    """Add each position's scores to `sums`. Return the counts of G or C, and of called bases."""
    gc_count = at_count = 0
    for record in range(len(lines)):
        bases = data[lines[record, 1] : lines[record, 2] - 1]
        scores = data[lines[record, 3] : lines[record, 4] - 1]
        for i in range(len(bases)):
            sums[i] += scores[i]
            gc_count += (bases[i] == G) | (bases[i] == C)
            at_count += (bases[i] == A) | (bases[i] == T)
    return gc_count, gc_count + at_count
