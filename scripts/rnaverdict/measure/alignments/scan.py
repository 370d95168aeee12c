"""The alignment pass: feed each chunk of fragments to every tally, and collect the results."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Protocol

import numpy as np

from rnaverdict.measure.alignments.bgzf import BgzfReader, CorruptBamError
from rnaverdict.measure.alignments.duplicates import DuplicateTally
from rnaverdict.measure.alignments.evenness import EvennessTally
from rnaverdict.measure.alignments.features import Features, load_features
from rnaverdict.measure.alignments.fragments import AlignmentChunk, read_alignment_chunks
from rnaverdict.measure.alignments.full_depth import CopyEstimate
from rnaverdict.measure.alignments.gene_body import GeneBodyTally
from rnaverdict.measure.alignments.genes import GeneCountTally
from rnaverdict.measure.alignments.header import check_contigs, compute_contig_bounds, read_header
from rnaverdict.measure.alignments.inserts import InsertSizeTally
from rnaverdict.measure.alignments.positions import UniquePositionTally
from rnaverdict.measure.alignments.rrna import RrnaTally
from rnaverdict.measure.alignments.totals import MappingTally
from rnaverdict.schema.errors import InputError


class Tally(Protocol):
    """An accumulator that receives every chunk of a scan."""

    def add(self, chunk: AlignmentChunk) -> None: ...


@dataclass(frozen=True)
class AlignmentScan:
    """The alignment metrics of one sample. Every count is of fragments."""

    paired: bool
    # All in the BAM: the unmapped, the unique and the multimapped.
    fragments: int
    unmapped: int
    unique: int
    multimapped: int
    # None without rRNA intervals.
    rrna_unique: int | None
    rrna_all: int | None
    # Unique fragments that overlap no exon.
    intronic: int
    intergenic: int
    # Unique fragments on each contig that has no gene, where there are any.
    unannotated: dict[str, int]
    # Unique fragments that overlap exons of one strand only, by whether read 1 is on that strand.
    sense: int
    antisense: int
    # Item k is the number of unique positions that have k fragments.
    position_copies: list[int]
    duplicates: int
    # Picard's PERCENT_DUPLICATION; None if nothing aligned.
    duplicate_fraction: float | None
    # For "forward", "reverse" and "unstranded": each gene's count, in the order of genes.tsv.
    counts: dict[str, np.ndarray]
    # RSeQC's 100 bins, from 5' to 3', not scaled.
    gene_body: np.ndarray
    # Each is None without the fragments that it needs.
    gene_body_bias: float | None
    median_cv_coverage: float | None
    median_pair_span: float | None
    median_read_length: float | None
    # Estimates for a preview's full library. Also None if too few reads match the genome exactly.
    all_positions: CopyEstimate | None = None
    all_fragments: CopyEstimate | None = None

    @property
    def unique_positions(self) -> int:
        """The number of distinct 5' positions of unique fragments."""
        return sum(self.position_copies)


class ScatteredRecordsError(InputError):
    """The error for a fragment whose records are not adjacent."""


def scan_alignments(
    bam: Path | BinaryIO,
    features: Path,
    tallies: Sequence[Tally] = (),
) -> AlignmentScan:
    """Scan `bam`, a path or stream in which each fragment's records are adjacent.

    STAR's unsorted output meets this condition. `features` is the directory of the feature arrays.
    `tallies` also receive every chunk.
    """
    name = str(bam) if isinstance(bam, Path) else "The stream of alignments"
    return scan_bam(bam, name, load_features(features), tallies, collated=False)


def scan_bam(
    bam: Path | BinaryIO,
    name: str,
    features: Features,
    tallies: Sequence[Tally] = (),
    *,
    collated: bool,
) -> AlignmentScan:
    """Scan `bam` with loaded `features`, calling it `name` in error messages.

    If `collated`, a non-adjacent mate or primary record is treated as absent from the file.
    """
    try:
        with bam.open("rb") if isinstance(bam, Path) else nullcontext(bam) as stream:
            return _scan_stream(BgzfReader(stream), name, features, list(tallies), collated)
    except CorruptBamError as corruption:
        raise make_unreadable_error(name, str(corruption)) from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        if error.filename != str(bam):
            raise
        raise InputError(f"{name}: {error.strerror}. Check the path.") from None


def make_unreadable_error(name: str, reason: str) -> InputError:
    """Return the InputError for the file `name`, which is not valid BAM for `reason`."""
    return InputError(
        f"{name}: cannot be read as BAM, because {reason}. Copy or make it again; convert SAM "
        "with `samtools view -b`."
    )


def _scan_stream(
    reader: BgzfReader, name: str, features: Features, extra_tallies: list[Tally], collated: bool
) -> AlignmentScan:
    contigs = read_header(reader).contigs
    check_contigs(name, contigs, features)
    contig_bounds = compute_contig_bounds(contigs, features)

    totals, genes, gene_body = (
        MappingTally(),
        GeneCountTally(features, list(contigs)),
        GeneBodyTally(features),
    )
    rrna, positions = RrnaTally(features.rrna), UniquePositionTally()
    evenness, inserts = EvennessTally(features.exome), InsertSizeTally()
    duplicates = DuplicateTally(axis_length=int(contig_bounds.max()))
    tallies: list[Tally] = [totals, genes, gene_body, rrna, positions, duplicates]
    tallies += [evenness, inserts, *extra_tallies]
    for chunk in read_alignment_chunks(reader, contig_bounds):
        if chunk.scattered and not collated:
            raise ScatteredRecordsError(
                f"{name}: the records of a fragment are apart. Group them with `samtools collate`."
            )
        for tally in tallies:
            tally.add(chunk)

    duplication = duplicates.count_duplicates()
    return AlignmentScan(
        paired=2 * totals.paired > totals.fragments,
        fragments=totals.fragments,
        unmapped=totals.unmapped,
        unique=totals.unique,
        multimapped=totals.multimapped,
        rrna_unique=rrna.unique,
        rrna_all=rrna.all,
        **genes.get_category_counts(),
        all_positions=None,
        all_fragments=None,
        unannotated=genes.get_unannotated_counts(),
        position_copies=positions.compute_copy_histogram().tolist(),
        duplicates=duplication.fragments,
        duplicate_fraction=duplication.fraction,
        counts=genes.get_gene_counts(),
        gene_body=gene_body.sum_bin_depths(),
        gene_body_bias=gene_body.compute_bias(),
        median_cv_coverage=evenness.compute_median_cv(),
        median_pair_span=inserts.compute_median_span(),
        median_read_length=inserts.compute_median_read_length(),
    )
