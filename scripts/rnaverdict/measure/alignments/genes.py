"""Assignment of unique fragments to genes (htseq-count's union mode), strands and regions."""

import numpy as np

from rnaverdict.measure.alignments.features import (
    BETWEEN_GENES,
    IN_RRNA,
    MULTIPLE_GENES,
    NO_GENE,
    Features,
)
from rnaverdict.measure.alignments.fragments import ABSENT, AlignmentChunk
from rnaverdict.measure.alignments.records import PAIRED, READ_2, REVERSE
from rnaverdict.measure.alignments.tracks import Track, find_next_bound
from rnaverdict.measure.compiled import inlined, kernel

STRAND_MODES = ("forward", "reverse", "unstranded")
# A fragment is sense or antisense when it overlaps exons of one strand only, and intronic or
# intergenic when it overlaps none. Intergenic indicates genomic DNA, so it excludes rRNA
# that the annotation lacks, and contigs without a gene, such as spike-ins.
FRAGMENT_CATEGORIES = ("sense", "antisense", "intronic", "intergenic")
_SENSE, _ANTISENSE, _INTRONIC, _INTERGENIC = range(len(FRAGMENT_CATEGORIES))


class GeneCountTally:
    """A tally of unique fragments by gene, category and unannotated contig."""

    def __init__(self, features: Features, contigs: list[str]) -> None:
        self._features, self._contigs = features, contigs
        self._annotated = np.array([contig in features.contig_transcripts for contig in contigs])
        self._unannotated_counts = np.zeros(len(contigs), dtype=np.int64)
        self._counts = np.zeros((features.gene_count, len(STRAND_MODES)), dtype=np.int64)
        self._category_counts = np.zeros(len(FRAGMENT_CATEGORIES), dtype=np.int64)

    def add(self, chunk: AlignmentChunk) -> None:
        features = self._features
        tallies = self._counts, self._category_counts, self._unannotated_counts
        _count_fragments(chunk, features.segment_ends, features.segments, self._annotated, *tallies)

    def get_gene_counts(self) -> dict[str, np.ndarray]:
        """Return the per-gene counts for each of STRAND_MODES."""
        return dict(zip(STRAND_MODES, self._counts.T.copy(), strict=True))

    def get_category_counts(self) -> dict[str, int]:
        """Return the fragment count for each of FRAGMENT_CATEGORIES."""
        return dict(zip(FRAGMENT_CATEGORIES, self._category_counts.tolist(), strict=True))

    def get_unannotated_counts(self) -> dict[str, int]:
        """Return the nonzero fragment counts of the contigs that have no gene."""
        counts = zip(self._contigs, self._unannotated_counts.tolist(), strict=True)
        return {contig: count for contig, count in counts if count}


@kernel
def _count_fragments(
    chunk: AlignmentChunk,
    ends: Track,
    segments: np.ndarray,
    annotated: np.ndarray,
    counts: np.ndarray,
    category_counts: np.ndarray,
    unannotated_counts: np.ndarray,
) -> None:
    for fragment in chunk.fragments:
        if not fragment.unique:
            continue
        sense = antisense = NO_GENE
        region = BETWEEN_GENES
        for index in (fragment.lead, fragment.mate):
            if index == ABSENT:
                continue
            record = chunk.records[index]
            plus, minus, read_region = _find_overlapping_genes(record, chunk.blocks, ends, segments)
            # Read 2 is on the opposite strand, so flip it to the orientation of read 1.
            is_read_2 = record.flag & (PAIRED | READ_2) == PAIRED | READ_2
            if (record.flag & REVERSE != 0) != is_read_2:
                plus, minus = minus, plus
            sense, antisense = (
                _merge_gene_indices(sense, plus),
                _merge_gene_indices(antisense, minus),
            )
            region = max(region, read_region)

        if sense == NO_GENE and antisense == NO_GENE:
            contig = chunk.records[fragment.lead].contig
            if region == BETWEEN_GENES and not annotated[contig]:
                unannotated_counts[contig] += 1
            elif region != IN_RRNA:
                category_counts[_INTERGENIC if region == BETWEEN_GENES else _INTRONIC] += 1
        elif sense == NO_GENE or antisense == NO_GENE:
            category_counts[_ANTISENSE if sense == NO_GENE else _SENSE] += 1
        if fragment.countable:
            for mode, gene in enumerate((sense, antisense, _merge_gene_indices(sense, antisense))):
                if gene >= 0:
                    counts[gene, mode] += 1


@inlined
def _find_overlapping_genes(
    record: np.record, blocks: np.ndarray, ends: Track, segments: np.ndarray
) -> tuple[int, int, int]:
    """Return the gene whose exons `record` overlaps on each strand, and the region type."""
    plus = minus = NO_GENE
    region = BETWEEN_GENES
    for index in range(record.first_block, record.end_block):
        block = blocks[index]
        segment_index = find_next_bound(ends, block.start)
        while True:
            segment = segments[segment_index]
            plus, minus = (
                _merge_gene_indices(plus, segment.plus),
                _merge_gene_indices(minus, segment.minus),
            )
            region = max(region, segment.region)
            if ends.bounds[segment_index] >= block.end:
                break
            segment_index += 1
    return plus, minus, region


@inlined
def _merge_gene_indices(first: int, second: int) -> int:
    if first == NO_GENE:
        return second
    return first if second in (NO_GENE, first) else MULTIPLE_GENES
