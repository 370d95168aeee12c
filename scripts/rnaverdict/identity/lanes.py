"""Check that a sample's lanes are from one individual, with the test for sample pairs."""

from typing import NamedTuple

import numpy as np

from rnaverdict.identity.fingerprint import Fingerprint
from rnaverdict.identity.genotypes import Genotypes
from rnaverdict.identity.pairs import (
    DIFFERENT,
    MIN_BASES_FOR_CLONES,
    UNDETERMINED,
    compare_genotypes,
)
from rnaverdict.identity.sites import decode_variant_keys, encode_variant_keys, select_sites


class LaneCheck(NamedTuple):
    """The result of comparing one sample's lanes with each other."""

    foreign: tuple[int, ...]  # 1-based numbers of the lanes from another individual
    are_checked: bool


def compare_lanes(fingerprint: Fingerprint) -> LaneCheck:
    """Find the lanes of `fingerprint` whose genotype differs from that of the majority."""
    # Deep lanes agree even with no variant site, as those of an inbred animal do.
    is_deep = fingerprint.lane_bases >= MIN_BASES_FOR_CLONES
    if not len(fingerprint.lane_positions):
        return LaneCheck((), bool(is_deep.all()))
    top_alleles = np.argsort(fingerprint.lane_reads.sum(axis=0), axis=1)[:, -2:]
    keys = encode_variant_keys(fingerprint.lane_positions, top_alleles, fingerprint.lane_kinds)
    selected_keys, retained_fraction = select_sites(keys, np.ones(len(keys)))
    positions, alleles, is_mito = decode_variant_keys(selected_keys)
    counts = fingerprint.lane_reads[:, np.searchsorted(fingerprint.lane_positions, positions)]
    reads = np.take_along_axis(counts, alleles[None], axis=2)
    bases = retained_fraction * fingerprint.lane_bases
    lanes = Genotypes(reads, is_mito, np.minimum.outer(bases, bases), np.empty(0), np.empty(0))
    relation = compare_genotypes(lanes).relation
    is_different = relation == DIFFERENT
    # The lane that differs from the fewest others. Ties go to the deepest.
    majority_lane = np.lexsort((-reads.sum(axis=(1, 2), dtype=int), is_different.sum(axis=1)))[0]
    foreign = tuple((np.flatnonzero(is_different[majority_lane]) + 1).tolist())
    return LaneCheck(foreign, bool((is_deep | (relation[majority_lane] != UNDETERMINED)).all()))
