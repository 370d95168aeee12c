"""Fragments with an alignment that overlaps rRNA, as `samtools view -L` finds them."""

from rnaverdict.measure.alignments.fragments import AlignmentChunk
from rnaverdict.measure.alignments.records import SUPPLEMENTARY, UNMAPPED
from rnaverdict.measure.alignments.tracks import Track, find_next_bound
from rnaverdict.measure.compiled import kernel


class RrnaTally:
    """A tally of the fragments that overlap `intervals`. Without any, both counts are None."""

    def __init__(self, intervals: Track | None) -> None:
        self._intervals = intervals
        self.unique = self.all = None if intervals is None else 0

    def add(self, chunk: AlignmentChunk) -> None:
        if self._intervals is not None:
            unique, total = _count_rrna_fragments(chunk, self._intervals)
            self.unique += unique
            self.all += total


@kernel
def _count_rrna_fragments(chunk: AlignmentChunk, intervals: Track) -> tuple[int, int]:
    unique = total = 0
    for fragment in chunk.fragments:
        for index in range(fragment.first_record, fragment.end_record):
            record = chunk.records[index]
            if record.flag & (UNMAPPED | SUPPLEMENTARY):
                continue
            # Starts and ends alternate, so a position before an odd bound is inside an interval.
            bound = find_next_bound(intervals, record.start)
            if bound & 1 or intervals.bounds[bound] < record.end:
                unique += fragment.unique
                total += 1
                break
    return unique, total
