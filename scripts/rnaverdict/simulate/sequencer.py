"""FASTQ records from fragments: adapter read-through, indels, clipped starts and miscalls."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rnaverdict.schema.files import open_reproducible_gzip
from rnaverdict.simulate.alleles import FragmentAlleles
from rnaverdict.simulate.artifacts import ReadArtifacts
from rnaverdict.simulate.genome import BASES

INDEL_FRACTION, MAX_INDEL_LENGTH = 0.01, 3
CLIPPED_FRACTION, CLIPPED_BASES = 0.02, 6
QUALITY_POOL_SIZE = 20_000
QUALITY_DECLINE, READ_QUALITY_SD, BASE_QUALITY_SD = 4.0, 1.5, 2.5
MIN_QUALITY, MAX_QUALITY, PHRED_OFFSET = 2, 41, 33
SRA_LITE_SCORE = 30
PROBABILITY_SCALE = np.iinfo(np.uint16).max
NAME_DIGITS = 9
READS_PER_CHUNK = 50_000


class Sequencer:
    """A FASTQ writer for one library. Reusing pooled quality strings saves most of the time."""

    def __init__(
        self,
        bases: np.ndarray,
        alleles: FragmentAlleles | None,
        artifacts: ReadArtifacts,
        read_length: int,
        quality: float,
        rng: np.random.Generator,
    ) -> None:
        # Windows are longer than reads, since a read with a deletion spans more template bases.
        self.windows = sliding_window_view(bases, read_length + MAX_INDEL_LENGTH)
        self.alleles, self.artifacts, self.rng = alleles, artifacts, rng
        self.cycles = np.arange(read_length)
        decline = QUALITY_DECLINE * (self.cycles / read_length) ** 2
        scores = quality + decline.mean() - decline
        scores = scores + rng.normal(0, READ_QUALITY_SD, (QUALITY_POOL_SIZE, 1))
        scores += rng.normal(0, BASE_QUALITY_SD, scores.shape)
        scores = scores.round().clip(MIN_QUALITY, MAX_QUALITY)
        self.mean_quality = float(scores.mean())
        self.qualities = (scores + PHRED_OFFSET).astype(np.uint8)
        if artifacts.has_placeholder_scores:
            self.qualities[:] = SRA_LITE_SCORE + PHRED_OFFSET
        self.miscall_thresholds = (10 ** (-scores / 10) * PROBABILITY_SCALE).astype(np.uint16)

    def write_fastq(
        self, path: Path, lane: slice, start: np.ndarray, length: np.ndarray, mate: int
    ) -> None:
        """Write `mate` (0 or 1) of the fragments in `lane` to `path`, byte-reproducibly."""
        with open_reproducible_gzip(path) as stream:
            for first_index in range(lane.start, lane.stop, READS_PER_CHUNK):
                chunk = slice(first_index, min(first_index + READS_PER_CHUNK, lane.stop))
                windows = self.windows[start[chunk]]
                if self.alleles:
                    self.alleles.apply(windows, start[chunk], chunk)
                reads = self._build_reads(windows, length[chunk], self.artifacts.adapters[mate])
                self.artifacts.rewrite_reads(mate, reads, chunk)
                stream.write(_format_fastq_records(first_index, reads, self._add_miscalls(reads)))

    def _build_reads(self, windows: np.ndarray, length: np.ndarray, adapter: bytes) -> np.ndarray:
        rng, read_length = self.rng, len(self.cycles)
        reads = windows[:, :read_length]

        rows = np.flatnonzero(rng.random(len(windows)) < INDEL_FRACTION)
        # A positive step in the template is a deletion, and a negative step an insertion.
        step = rng.integers(1, MAX_INDEL_LENGTH + 1, len(rows)) * rng.choice([-1, 1], len(rows))
        is_after_indel = (
            self.cycles >= rng.integers(MAX_INDEL_LENGTH, read_length, len(rows))[:, None]
        )
        reads[rows] = windows[rows[:, None], self.cycles + is_after_indel * step[:, None]]

        rows = np.flatnonzero(rng.random(len(windows)) < CLIPPED_FRACTION)
        reads[rows, :CLIPPED_BASES] = rng.choice(BASES, (len(rows), CLIPPED_BASES))

        rows = np.flatnonzero(length < read_length)
        past_insert = self.cycles - length[rows, None]
        tail = np.frombuffer(adapter.ljust(read_length, b"G"), dtype=np.uint8)
        reads[rows] = np.where(past_insert < 0, reads[rows], tail[past_insert.clip(0)])
        return reads

    def _add_miscalls(self, reads: np.ndarray) -> np.ndarray:
        """Substitute bases at the rates of their Phred scores; return the quality strings."""
        rows = self.rng.integers(QUALITY_POOL_SIZE, size=len(reads))
        variates = self.rng.integers(PROBABILITY_SCALE + 1, size=reads.shape, dtype=np.uint16)
        is_miscalled = variates < self.miscall_thresholds[rows]
        true_base_indices = np.searchsorted(BASES, reads[is_miscalled])
        reads[is_miscalled] = BASES[
            (true_base_indices + self.rng.integers(1, len(BASES), len(true_base_indices)))
            % len(BASES)
        ]
        return self.qualities[rows]


def _format_fastq_records(first_index: int, reads: np.ndarray, qualities: np.ndarray) -> bytes:
    def repeat_per_read(text: bytes) -> np.ndarray:
        return np.broadcast_to(np.frombuffer(text, dtype=np.uint8), (len(reads), len(text)))

    numbers = np.arange(first_index + 1, first_index + 1 + len(reads))[:, None]
    digits = (numbers // 10 ** np.arange(NAME_DIGITS)[::-1] % 10 + ord("0")).astype(np.uint8)
    name = [repeat_per_read(b"@sim."), digits, repeat_per_read(b"\n")]
    return np.hstack(
        [*name, reads, repeat_per_read(b"\n+\n"), qualities, repeat_per_read(b"\n")]
    ).tobytes()
