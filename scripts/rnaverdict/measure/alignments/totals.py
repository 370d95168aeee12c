"""Counts of unmapped, unique and multimapped fragments."""

import numpy as np

from rnaverdict.measure.alignments.fragments import ABSENT, AlignmentChunk


class MappingTally:
    """A tally of all, paired, unmapped and unique fragments."""

    def __init__(self) -> None:
        self.fragments = self.paired = self.unmapped = self.unique = 0

    def add(self, chunk: AlignmentChunk) -> None:
        fragments = chunk.fragments
        self.fragments += len(fragments)
        self.paired += int(np.count_nonzero(fragments["paired"]))
        self.unmapped += int(np.count_nonzero(fragments["lead"] == ABSENT))
        self.unique += int(np.count_nonzero(fragments["unique"]))

    @property
    def multimapped(self) -> int:
        """The number of aligned fragments that are not unique."""
        return self.fragments - self.unmapped - self.unique
