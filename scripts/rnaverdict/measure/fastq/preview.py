"""A seeded single-pass random sample of a library, and statistics of the full library.

Only the sketch samples by sequence. For the reads, that would include all or no copies of an
adapter dimer or an rRNA read, and bias every fraction.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from rnaverdict.measure.fastq.adapter_lists import PROBE_LENGTH
from rnaverdict.measure.fastq.adapters import AdapterFinder
from rnaverdict.measure.fastq.chunks import Mates
from rnaverdict.measure.fastq.sketch import CopySketch
from rnaverdict.measure.fastq.writing import select_records

type KeyedChunks = list[tuple[np.ndarray, Mates]]


class FullLibraryTally:
    """A tally of copy counts and adapter hits over all reads of a previewed library."""

    def __init__(self, adapters: AdapterFinder) -> None:
        self.sketch, self._adapters = CopySketch(), adapters
        self._hits, self._reads = [0, 0], [0, 0]
        self._can_hold_adapter = [False, False]

    def add(self, mates: Mates) -> None:
        self.sketch.add(mates)
        for mate, reads in enumerate(mates):
            self._hits[mate] += self._adapters.count_hits(reads)
            self._reads[mate] += len(reads.lines)
            self._can_hold_adapter[mate] |= bool((reads.lengths > PROBE_LENGTH).any())

    def compute_adapter_pct(self) -> float | None:
        """Return the adapter percentage over the mates for which FastQC reports it, or None."""
        hits, reads = np.compress(self._can_hold_adapter, [self._hits, self._reads], axis=1)
        return float(100 * hits.sum() / reads.sum()) if len(reads) else None


def sample_fragments(library: Iterable[Mates], size: int, seed: int) -> Iterator[Mates]:
    """Return the `size` fragments with the smallest random keys, in their original order.

    There is one chunk, possibly empty, for each chunk of `library`.
    """
    rng = np.random.default_rng(seed)
    sampled: KeyedChunks = []
    max_key, sampled_count = 1.0, 0
    for mates in library:
        sampled += _filter_by_key([(rng.random(len(mates[0].lines)), mates)], max_key)
        sampled_count += len(sampled[-1][0])
        if sampled_count > 1.5 * size:
            max_key = _find_nth_smallest(sampled, size)
            sampled, sampled_count = _filter_by_key(sampled, max_key), size
    if sampled_count > size:
        sampled = _filter_by_key(sampled, _find_nth_smallest(sampled, size))
    return (mates for _, mates in sampled)


def _find_nth_smallest(chunks: KeyedChunks, n: int) -> float:
    return np.partition(np.concatenate([keys for keys, _ in chunks]), n - 1)[n - 1]


def _filter_by_key(chunks: KeyedChunks, max_key: float) -> KeyedChunks:
    """Return the fragments with keys up to `max_key`. Consume `chunks` to avoid two copies."""
    sampled = []
    while chunks:
        keys, mates = chunks.pop()
        is_selected = keys <= max_key
        sampled.append(
            (
                keys[is_selected],
                tuple(select_records(data, lines[is_selected]) for data, lines in mates),
            )
        )
    return sampled[::-1]
