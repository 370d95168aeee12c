"""The screen for the reads of a BAM file, whose alignment status is already known."""

from pathlib import Path

import numpy as np

from rnaverdict.measure.fastq.chunks import Mates, ReadChunk
from rnaverdict.measure.screen.tally import KmerScreen
from rnaverdict.measure.screen.unnamed import ReadSample, list_unaligned_groups
from rnaverdict.schema.record import ReadSummary


class BamScreen:
    """A `ReadScreen` that uses the k-mer index in the directory `index`."""

    def __init__(self, index: Path) -> None:
        self.screen, self.unaligned = KmerScreen(index), ReadSample()

    def add(self, mates: Mates, aligned: np.ndarray) -> None:
        self.screen.add(mates, aligned)
        self.unaligned.add(ReadChunk(mates[0].data, mates[0].lines[~aligned]))

    def update_summary(self, summary: ReadSummary) -> None:
        """Add the screen's results and the unaligned sequences to `summary`."""
        self.screen.update_summary(summary)
        if self.unaligned.prefixes.item_count:
            groups = self.unaligned.group_unnamed_reads(self.screen.table)
            summary.arrays["unnamed_sequences"] = list_unaligned_groups(
                groups, (), self.screen.fragments
            )
        else:
            # Without its unmapped reads, a file cannot show that it has no contaminant.
            summary.metrics.pop("contaminant_pct", None)
