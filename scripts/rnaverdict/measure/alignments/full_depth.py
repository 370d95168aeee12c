"""Estimate of the full library's copy histogram from the counts in a preview's read names.

Each copy of a sequence with c copies is 1/c of a distinct fragment, so a uniform sample estimates
the distinct count (Horvitz and Thompson, 1952). A miscall makes a copy look distinct, so only reads
that match the genome exactly are used. They count only error-free copies, equivalent to a shallower
library, which the saturation curve then extrapolates.
"""

from typing import NamedTuple

import numpy as np

from rnaverdict.measure.alignments.fragments import ABSENT, AlignmentChunk
from rnaverdict.measure.alignments.records import (
    NAME_OFFSET,
    REVERSE,
    WORD,
    parse_name_number,
    read_integer_tag,
    view_as_words,
)
from rnaverdict.measure.alignments.saturation import MAX_COPIES
from rnaverdict.measure.compiled import inlined, kernel
from rnaverdict.measure.fastq.sketch import KEY_START

MIN_INFORMATIVE_READS = 100
# Added to the agreeing copies, so that a small sample cannot inflate the miscall rate.
PRIOR_AGREEMENTS = 10
MISMATCH_TAG = int.from_bytes(b"nM", "little")  # STAR's tag, for both mates together
PAIR_MULTIPLIER = 0x2545F4914F6CDD1D

# Each pair of columns is for the first read and for the whole fragment.
SAMPLED_FRAGMENT = np.dtype(
    [("place", "i8", 2), ("copies", "i4", 2), ("tag", "i2", 2), ("unique", "?"), ("flawless", "?")],
    align=True,
)


class CopyEstimate(NamedTuple):
    """The estimated copy histogram, and the fraction of copies that are error-free."""

    # Item k is the number of positions with k error-free copies in the full library.
    seen: list[float]
    flawless_share: float


class FullDepthTally:
    """A tally of the positions and copy counts of a preview's aligned fragments."""

    def __init__(self) -> None:
        self._sampled = [np.empty(0, SAMPLED_FRAGMENT)]

    def add(self, chunk: AlignmentChunk) -> None:
        sampled = np.empty(len(chunk.fragments), SAMPLED_FRAGMENT)
        count = _fill_sample_rows(chunk, view_as_words(chunk.data), KEY_START, sampled)
        self._sampled.append(sampled[:count])

    def estimate_copies(self, scale: float) -> tuple[CopyEstimate | None, CopyEstimate | None]:
        """Return the unique-position and aligned-fragment estimates at `scale` times the depth."""
        sampled = np.concatenate(self._sampled)
        return _estimate_copies(sampled[sampled["unique"]], 0, scale), _estimate_copies(
            sampled, 1, scale
        )


def _estimate_copies(sampled: np.ndarray, column: int, scale: float) -> CopyEstimate | None:
    order = np.argsort(sampled["place"][:, column], kind="stable")
    position, copies, tag = (sampled[name][order, column] for name in ("place", "copies", "tag"))
    is_exact_match = sampled["flawless"][order]
    is_informative = is_exact_match & (copies > 0)
    if is_informative.sum() < MIN_INFORMATIVE_READS:
        return None
    follows_exact_match = (position[1:] == position[:-1]) & is_exact_match[:-1]
    tags_match = (tag[1:] == tag[:-1])[follows_exact_match]
    exact_fraction = (tags_match.sum() + PRIOR_AGREEMENTS) / (len(tags_match) + PRIOR_AGREEMENTS)

    # The sketch has all copies of an abundant sequence or none, and it may differ from the genome.
    # So informative reads are weighted within strata of positions with similar sample counts.
    _, sizes = np.unique(position, return_counts=True)
    sample_counts = np.repeat(sizes, sizes)
    stratum = np.log2(sample_counts).astype(int)
    is_empty_stratum = np.bincount(stratum, is_informative)[stratum] == 0
    copies = np.where(is_empty_stratum, np.ceil(sample_counts * scale * exact_fraction), copies)
    is_informative |= is_empty_stratum
    stratum_weights = np.bincount(stratum) / np.bincount(stratum, is_informative).clip(1)
    copies, weights = copies[is_informative].astype(int), stratum_weights[stratum[is_informative]]
    histogram = np.bincount(copies.clip(max=MAX_COPIES), weights / copies, MAX_COPIES + 1)
    return CopyEstimate((histogram * scale * exact_fraction).tolist(), float(exact_fraction))


@kernel
def _fill_sample_rows(
    chunk: AlignmentChunk, words: np.ndarray, key_start: int, sampled: np.ndarray
) -> int:
    count = 0
    for fragment in chunk.fragments:
        if fragment.lead == ABSENT:
            continue
        lead, row = chunk.records[fragment.lead], sampled[count]
        mate = lead if fragment.mate == ABSENT else chunk.records[fragment.mate]
        first, second = _encode_end(lead), _encode_end(mate)
        row.place[0] = first
        row.place[1] = min(first, second) * PAIR_MULTIPLIER + max(first, second)
        row.unique = fragment.unique
        end = lead.offset + WORD + words[lead.offset]
        row.flawless = (
            read_integer_tag(chunk.data, words, lead.qualities + lead.length, end, MISMATCH_TAG)
            == 0
            and max(_count_clipped_bases(lead), _count_clipped_bases(mate)) <= key_start
            and fragment.paired == (fragment.mate != ABSENT)
        )
        _, offset = parse_name_number(chunk.data, lead.offset + NAME_OFFSET)
        for column in range(2):
            row.copies[column], offset = parse_name_number(chunk.data, offset)
            row.tag[column], offset = parse_name_number(chunk.data, offset)
        count += 1
    return count


@inlined
def _encode_end(record: np.record) -> int:
    return 2 * record.unclipped + (record.flag & REVERSE != 0)


@inlined
def _count_clipped_bases(record: np.record) -> int:
    """Return the number of bases clipped at the 5' end of `record`."""
    return abs(record.unclipped - (record.end - 1 if record.flag & REVERSE else record.start))
