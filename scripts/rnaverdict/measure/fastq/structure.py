"""Inference of the library structure from its first reads, and the trimming that it requires."""

import re
from dataclasses import dataclass, field

import numpy as np

from rnaverdict.measure.compiled import kernel
from rnaverdict.measure.fastq.adapters import AdapterFinder
from rnaverdict.measure.fastq.chunks import A, Mates, ReadChunk, T
from rnaverdict.measure.fastq.writing import delete_bases
from rnaverdict.schema.notices import Notice

MIN_READS = 100
SRA_LITE_PASS, SRA_LITE_REJECT = b"?$"  # Q30 and Q3, for every base of a read

# Shorter inserts are adapter dimers; miRNAs, piRNAs and ribosome footprints end at the upper bound.
MIN_INSERT_LENGTH, MAX_SMALL_RNA_LENGTH = 15, 32
# A droplet library's first read is a cell barcode and UMI, and at most poly-T or a linker.
MAX_BARCODE_READ_LENGTH, MIN_CDNA_READ_LENGTH = 30, 45
BARCODE_BASES, BARCODE_AND_UMI_BASES, MIN_RECURRENCES = 12, 20, 10

# Each position of the reads is Fixed, Variable or between (?), by its top base frequency.
PATTERN_LENGTH, MIN_FIXED_FRACTION, MAX_VARIABLE_FRACTION = 70, 0.8, 0.5
# A UMI with no linker looks like any other start of a read. STAR clips most of those.
UMI_AND_LINKER = re.compile(r"[^V]*V{4,}[^V]*F{4}(\?*F)*(?=[V?]{15})")
BARCODE_AND_LINKER = re.compile(r"[V?]{20,}F{8}")

MIN_TAIL_LENGTH, MIN_TAILED_FRACTION = 15, 0.05
MAX_POLY_T_START = 4


@dataclass
class ReadStructure:
    """A library's inferred type, placeholder scores, linkers and poly-A tails."""

    library_type: str | None = None  # None for bulk RNA-seq
    has_placeholder_scores: bool = False
    linker_ends: list[int] = field(default_factory=list)  # of each mate; 0 where there is none
    has_tails: bool = False
    tailed_fragments: int = 0
    adapters: AdapterFinder = field(default_factory=AdapterFinder)

    def trim_reads(self, mates: Mates) -> Mates:
        """Return `mates` without linkers and tails, which block alignment and survive BBDuk."""
        if any(self.linker_ends):
            mates = tuple(
                _cut_start(reads, np.minimum(end, reads.lengths))
                for reads, end in zip(mates, self.linker_ends, strict=False)
            )
        if self.has_tails:
            original_lengths = sum(reads.lengths for reads in mates)
            mates = tuple(_cut_tails(reads, self.adapters) for reads in mates)
            self.tailed_fragments += int(
                np.sum(sum(reads.lengths for reads in mates) < original_lengths)
            )
        return mates

    def get_notices(self) -> list[Notice]:
        """Return a notice for placeholder scores, for each inline UMI, and for poly-A tails."""
        notices = []
        if self.has_placeholder_scores:
            notices.append(
                Notice(
                    "placeholder_scores",
                    "the quality scores are placeholders, as in SRA Lite files, "
                    "so base quality is not judged.",
                )
            )
        notices += [
            Notice(
                "inline_umi",
                f"read {mate} starts with a UMI and linker of {end} bases, which were cut off. "
                "Duplicates are counted by position, not by UMI.",
            )
            for mate, end in enumerate(self.linker_ends, 1)
            if end
        ]
        if self.has_tails:
            notices.append(
                Notice(
                    "poly_a_tails",
                    "many reads run into a poly-A tail, as in 3' libraries. Tails were cut off.",
                    severity="info",
                )
            )
        return notices


def infer_structure(mates: Mates, adapters: AdapterFinder | None = None) -> ReadStructure:
    """Infer the structure from `mates`. Below MIN_READS, check only for placeholder scores."""
    structure = ReadStructure(adapters=adapters or AdapterFinder())
    structure.has_placeholder_scores = all(map(_has_placeholder_scores, mates))
    if len(mates[0].lines) < MIN_READS:
        return structure
    inserts = [structure.adapters.find_insert_lengths(reads) for reads in mates]
    patterns = [_classify_positions(*mate) for mate in zip(mates, inserts, strict=True)]
    if _is_single_cell(mates, patterns):
        structure.library_type = "single_cell"
    elif _is_small_rna(mates[0], inserts[0]):
        structure.library_type = "small_rna"
    else:
        linkers = map(UMI_AND_LINKER.match, patterns)
        structure.linker_ends = [linker.end() if linker else 0 for linker in linkers]
        structure.has_tails = any(
            np.mean(_cut_tails(reads, structure.adapters).lengths < reads.lengths)
            >= MIN_TAILED_FRACTION
            for reads in structure.trim_reads(mates)
        )
    return structure


def _has_placeholder_scores(reads: ReadChunk) -> bool:
    scores = reads.get_prefixes(3, PATTERN_LENGTH)
    is_constant = (scores == scores[:, :1]) | (scores == 0)
    first_scores = set(scores[:, 0].tolist()) - {0, SRA_LITE_REJECT}
    return bool(is_constant.all()) and first_scores == {SRA_LITE_PASS}


def _classify_positions(reads: ReadChunk, inserts: np.ndarray) -> str:
    """Return F, V or ? for each position up to the median of `inserts`, excluding dimers.

    The limit prevents an adapter from being classified as a linker.
    """
    has_insert = inserts >= MIN_INSERT_LENGTH
    if has_insert.sum() < MIN_READS:
        return ""
    bases = reads.get_prefixes(1, min(PATTERN_LENGTH, int(np.median(inserts[has_insert]))))[
        has_insert
    ]
    fractions = np.max([np.mean(bases == base, axis=0) for base in b"ACGT"], axis=0)
    return "".join(
        "F" if s >= MIN_FIXED_FRACTION else "V" if s <= MAX_VARIABLE_FRACTION else "?"
        for s in fractions
    )


def _is_single_cell(mates: Mates, patterns: list[str]) -> bool:
    if len(mates) < 2:
        return False
    shorter, longer = sorted(mates, key=lambda reads: np.median(reads.lengths))
    has_barcode_read = (
        np.median(shorter.lengths) <= MAX_BARCODE_READ_LENGTH
        and np.median(longer.lengths) >= MIN_CDNA_READ_LENGTH
        and "FFFF" not in _classify_positions(shorter, shorter.lengths)  # one sample's barcode
        and _could_be_cell_barcodes(shorter)
    )
    return bool(has_barcode_read) or any(map(BARCODE_AND_LINKER.match, patterns))


def _could_be_cell_barcodes(reads: ReadChunk) -> bool:
    """Return whether repeated read prefixes are followed by different UMIs.

    Bulk libraries that share a flow cell with droplet ones also have a short first read, but a
    repeated cDNA prefix continues identically.
    """
    barcode_count, barcode_umi_count = (
        len(np.unique(reads.get_prefixes(1, width), axis=0))
        for width in (BARCODE_BASES, BARCODE_AND_UMI_BASES)
    )
    same_umi_count, new_umi_count = (
        len(reads.lines) - barcode_umi_count,
        barcode_umi_count - barcode_count,
    )
    return same_umi_count <= max(new_umi_count, MIN_RECURRENCES)


def _is_small_rna(reads: ReadChunk, inserts: np.ndarray) -> bool:
    """Return whether most `inserts` end early, at an adapter or by earlier trimming.

    Old short reads, which all have the maximum length, do neither.
    """
    is_short = (inserts <= MAX_SMALL_RNA_LENGTH) & (inserts < reads.lengths.max())
    is_short = is_short[inserts >= MIN_INSERT_LENGTH]
    return len(is_short) >= MIN_READS and bool(is_short.mean() > 0.5)


def _cut_start(reads: ReadChunk, ends: np.ndarray) -> ReadChunk:
    return delete_bases(reads, np.zeros_like(ends), ends)


def _cut_tails(reads: ReadChunk, adapters: AdapterFinder) -> ReadChunk:
    """Remove the poly-A up to the adapter, which stays to be counted, and a leading poly-T."""
    inserts = adapters.find_insert_lengths(reads)
    reads = delete_bases(reads, np.minimum(_find_first_runs(reads, A)[0], inserts), inserts)
    starts, ends = _find_first_runs(reads, T)
    return _cut_start(reads, np.where((starts < ends) & (starts <= MAX_POLY_T_START), ends, 0))


def _find_first_runs(reads: ReadChunk, base: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and end of each read's first long run of `base`, else its length."""
    starts, ends = reads.lengths, reads.lengths
    _find_runs(*reads, base, starts, ends)
    return starts, ends


@kernel
def _find_runs(
    data: np.ndarray, lines: np.ndarray, base: int, starts: np.ndarray, ends: np.ndarray
) -> None:
    for record in range(len(lines)):
        bases = data[lines[record, 1] : lines[record, 2] - 1]
        run_length = 0
        for i in range(len(bases)):
            run_length = (run_length + 1) * (bases[i] == base)
            if run_length >= MIN_TAIL_LENGTH:
                starts[record], ends[record] = i + 1 - run_length, i + 1
                if i + 1 < len(bases) and bases[i + 1] != base:
                    break
