"""The fast engine's trimmer, which reproduces BBDuk's results for `commands.BBDUK_TRIM`.

Every step trims only the 3' end, so each takes an array of read lengths and reduces it in place.
"""

from pathlib import Path

import numpy as np

from rnaverdict.measure.fastq.chunks import Mates, ReadChunk
from rnaverdict.measure.trimming.adapters import AdapterKmers
from rnaverdict.measure.trimming.ends import trim_ends
from rnaverdict.measure.trimming.overlap import trim_by_overlap

MIN_LENGTH = 25


class Trimmer:
    """An adapter, poly-G and quality trimmer for the sequences in the FASTA `adapters`."""

    def __init__(self, adapters: Path) -> None:
        self.adapters = AdapterKmers(adapters)

    def trim(self, mates: Mates) -> tuple[Mates, np.ndarray]:
        """Return the retained fragments and their indices in `mates`. No base is copied."""
        original_lengths = np.array([reads.lengths for reads in mates])
        lengths = original_lengths.copy()
        for reads, mate_lengths in zip(mates, lengths, strict=True):
            self.adapters.trim(reads, mate_lengths)
        if len(mates) == 2:
            # An adapter in one mate shows where the insert ends in the other.
            lengths[:] = np.where(
                (lengths < original_lengths).any(axis=0), lengths.min(axis=0), lengths
            )
            trim_by_overlap(mates, lengths)
        for reads, mate_lengths in zip(mates, lengths, strict=True):
            trim_ends(reads, mate_lengths)
        kept_indices = np.flatnonzero(lengths.min(axis=0) >= MIN_LENGTH)
        truncated = map(ReadChunk.truncate_reads, mates, lengths, strict=False)
        return tuple(
            ReadChunk(data, lines[kept_indices]) for data, lines in truncated
        ), kept_indices
