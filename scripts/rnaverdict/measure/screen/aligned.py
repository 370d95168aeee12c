"""A tally of the alignment pass: which fragments sampled by the FASTQ pass aligned."""

import numpy as np

from rnaverdict.measure.alignments.fragments import ABSENT, AlignmentChunk
from rnaverdict.measure.alignments.records import NAME_OFFSET, parse_name_number
from rnaverdict.measure.compiled import kernel
from rnaverdict.measure.screen.thinning import compute_stride
from rnaverdict.measure.screen.unnamed import SAMPLED_READS


class AlignedSampleTally:
    """A tally of aligned fragment numbers.

    The stride depends on the maximum number observed, so it never exceeds that of the FASTQ pass.
    """

    def __init__(self) -> None:
        self._numbers: list[np.ndarray] = []
        self._stride = 1

    def add(self, chunk: AlignmentChunk) -> None:
        numbers = np.zeros(len(chunk.fragments), np.int64)
        _parse_fragment_numbers(chunk, numbers)
        self._stride = max(self._stride, compute_stride(int(numbers.max(initial=0)), SAMPLED_READS))
        self._numbers.append(numbers[(numbers > 0) & (numbers & self._stride - 1 == 0)])

    def get_fragment_numbers(self) -> list[int]:
        """Return the sorted aligned fragment numbers that are multiples of the stride."""
        numbers = np.concatenate([np.empty(0, np.int64), *self._numbers])
        return np.sort(numbers[numbers % self._stride == 0]).tolist()


@kernel
def _parse_fragment_numbers(chunk: AlignmentChunk, numbers: np.ndarray) -> None:
    for i, fragment in enumerate(chunk.fragments):
        if fragment.lead != ABSENT:
            name = chunk.records[fragment.lead].offset + NAME_OFFSET
            numbers[i] = parse_name_number(chunk.data, name)[0]
