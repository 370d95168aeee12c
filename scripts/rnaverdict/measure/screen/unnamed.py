"""The most frequent sequences that neither the screen nor the aligner identifies.

The FASTQ pass groups a sample of first reads, and records a few fragment numbers for each group.
The alignment pass records which of the sampled numbers aligned.
"""

from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from rnaverdict.measure.fastq.adapters import AdapterFinder
from rnaverdict.measure.fastq.chunks import ReadChunk
from rnaverdict.measure.fastq.structure import MIN_INSERT_LENGTH
from rnaverdict.measure.screen.kmers import KmerTable, compute_minimizers, extract_probes
from rnaverdict.measure.screen.thinning import StridedSample

SAMPLED_READS, PREFIX_LENGTH = 100_000, 100
MAX_GROUPS, MIN_GROUP_READS, MAX_REPRESENTATIVES = 2000, 3, 8
MAX_LISTED_GROUPS = 20

type SequenceGroup = tuple[str, int, list[int]]  # sequence, fragment count, some fragment indices


class ReadSample:
    """A systematic sample of reads, each truncated at its adapter."""

    def __init__(self, adapters: AdapterFinder | None = None) -> None:
        self.adapters = adapters or AdapterFinder()
        self.prefixes = StridedSample(SAMPLED_READS)

    def add(self, reads: ReadChunk) -> None:
        sampled = ReadChunk(reads.data, reads.lines[self.prefixes.select_indices(len(reads.lines))])
        inserts = sampled.get_prefixes(1, PREFIX_LENGTH)
        inserts[np.arange(PREFIX_LENGTH) >= self.adapters.find_insert_lengths(sampled)[:, None]] = 0
        self.prefixes.append_rows(inserts)

    def compute_insert_fraction(self) -> float:
        """Return the fraction of reads that are not adapter dimers, Ns or no-signal poly-G."""
        if not self.prefixes.item_count:
            return 0
        start = self.prefixes.get_rows()[:, :MIN_INSERT_LENGTH]
        return float(np.mean((start[:, -1] > 0) & ~np.isin(start, list(b"GN")).all(axis=1)))

    def group_unnamed_reads(self, index: KmerTable) -> list[SequenceGroup]:
        """Return the largest groups of sampled reads with no probe in `index`.

        Reads are grouped by minimizer, which identifies a locus regardless of where each read
        starts.
        """
        if not self.prefixes.item_count:
            return []
        inserts = self.prefixes.get_rows()
        starts = np.arange(len(inserts)) * PREFIX_LENGTH
        # As the rows of a FASTQ chunk, of which only the bases' line is used.
        ends = starts + np.count_nonzero(inserts, axis=1) + 1
        lines = np.column_stack([starts, starts, ends, ends, ends])
        minimizers = compute_minimizers(inserts)
        is_unnamed = ~index.contains_kmers(
            extract_probes((ReadChunk(inserts.ravel(), lines),))
        ).any(axis=1)
        reads = np.flatnonzero(is_unnamed & (minimizers > 0))
        reads = reads[np.argsort(minimizers[reads], kind="stable")]
        _, first_indices, sizes = np.unique(
            minimizers[reads], return_index=True, return_counts=True
        )
        groups = []
        for group in np.argsort(-sizes, kind="stable")[:MAX_GROUPS]:
            members = reads[first_indices[group] :][: sizes[group]]
            if len(members) < MIN_GROUP_READS:
                break
            representatives = members[:: -(-len(members) // MAX_REPRESENTATIVES)]
            sequence_counts = Counter(
                inserts[read].tobytes().rstrip(b"\0").decode() for read in representatives
            )
            sequence = max(sequence_counts, key=lambda text: (sequence_counts[text], len(text)))
            stride = self.prefixes.stride
            groups.append(
                (sequence, len(members) * stride, ((representatives + 1) * stride).tolist())
            )
        return groups


def list_unaligned_groups(
    groups: list[SequenceGroup], aligned: Collection[int], fragments: int
) -> dict[str, list[Any]]:
    """Return the `groups` that mostly failed to align, as the array `unnamed_sequences`."""
    aligned_numbers = set(aligned)
    unaligned = [
        (sequence, count)
        for sequence, count, representatives in groups
        if 2 * len(aligned_numbers.intersection(representatives)) < len(representatives)
    ][:MAX_LISTED_GROUPS]
    return {
        "sequence": [sequence for sequence, _ in unaligned],
        "fragments": [count for _, count in unaligned],
        "pct": [100 * count / fragments for _, count in unaligned],
    }
