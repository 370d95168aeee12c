"""A genome's rRNA loci, found by the k-mers that it shares with the panel."""

from collections.abc import Iterator, Sequence

import numpy as np

from rnaverdict.measure.screen.kmers import K, KmerTable, extract_kmers
from rnaverdict.readers.annotation.genes import Span, merge_spans

BASES_PER_BATCH = 1 << 20
# An anchor is an rRNA k-mer of so many genera that it cannot be an artifact of one record.
MIN_ANCHOR_GENERA = 3
MIN_ANCHORS = 50
# Within a gene, shared k-mers are close. The internal spacers, and the parts of a vertebrate's 28S
# that change fast, leave longer gaps.
GENE_GAP, UNIT_GAP = 300, 3000
# A whole unit, from 18S to 28S, is longer than an animal's mitochondrial pair. Its external spacers
# are transcribed with it: 4,000 bases before the 18S in the mouse.
MIN_UNIT_BASES, EXTERNAL_SPACER_BASES = 5200, 4100


def iter_shared_kmers(bases: bytes, table: KmerTable) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield in batches the positions and k-mers of `bases` that are in `table`."""
    for start in range(0, len(bases), BASES_PER_BATCH):
        kmers = extract_kmers(memoryview(bases)[start : start + BASES_PER_BATCH + K - 1])
        offsets = np.flatnonzero(table.contains_kmers(kmers))
        yield start + offsets, kmers[offsets]


def find_loci(
    positions: np.ndarray, is_anchor: np.ndarray, length: int, coding: Sequence[Span]
) -> list[Span]:
    """Return the rRNA loci of a contig of `length`, from the ascending `positions` of rRNA k-mers.

    The `coding` exons are removed from spacers only, since annotations have dubious genes in rRNA.
    """
    anchors = positions[is_anchor]
    genes = [
        (start, end)
        for start, end in _cluster_positions(positions, GENE_GAP)
        if np.searchsorted(anchors, end) - np.searchsorted(anchors, start) >= MIN_ANCHORS
    ]
    if not genes:
        return []
    units = []
    for start, end in merge_spans((start, end + UNIT_GAP) for start, end in genes):
        end -= UNIT_GAP
        flank = EXTERNAL_SPACER_BASES if end - start >= MIN_UNIT_BASES else 0
        units.append((max(start - flank, 0), min(end + flank, length)))
    return merge_spans([*genes, *_subtract_spans(units, merge_spans(coding))])


def _cluster_positions(positions: np.ndarray, max_gap: int) -> Iterator[Span]:
    if len(positions):
        breaks = np.flatnonzero(np.diff(positions) > max_gap)
        starts, ends = positions[np.r_[0, breaks + 1]], positions[np.r_[breaks, -1]] + K
        yield from zip(starts.tolist(), ends.tolist(), strict=True)


def _subtract_spans(spans: Sequence[Span], excluded: Sequence[Span]) -> Iterator[Span]:
    for start, end in spans:
        for excluded_start, excluded_end in excluded:
            if excluded_start < end and excluded_end > start:
                if excluded_start > start:
                    yield start, excluded_start
                start = excluded_end
        if start < end:
            yield start, end
