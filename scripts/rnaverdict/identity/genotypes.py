"""Allele read counts at variant sites, and the genotype calls from them."""

from dataclasses import dataclass

import numpy as np

MIN_DEPTH = 10
# An allele between these two fractions is low-fraction: imbalance, a mixture or an artifact.
MAX_ABSENT_FRACTION, MIN_CONFIDENT_FRACTION = 0.05, 0.25
MIN_CONFIDENT_READS = 3


@dataclass(frozen=True)
class Genotypes:
    """The allele read counts of several samples at common variant sites."""

    reads: np.ndarray  # shape (samples, sites, 2 alleles)
    is_mito: np.ndarray
    # For each pair, the nuclear bases at which a difference is detectable.
    shared_bases: np.ndarray
    expression: np.ndarray  # samples by sites, as in the fingerprint
    error_rates: np.ndarray


def is_confident_allele(reads: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Return where `reads` reach `MIN_CONFIDENT_READS` and `MIN_CONFIDENT_FRACTION` of `depth`."""
    return (reads >= MIN_CONFIDENT_READS) & (reads >= np.float32(MIN_CONFIDENT_FRACTION) * depth)


@dataclass(frozen=True)
class GenotypeCalls:
    """Masks: `confident` and `absent` of shape (samples, sites, 2), others (samples, sites)."""

    confident: np.ndarray
    absent: np.ndarray
    called: np.ndarray
    heterozygous: np.ndarray
    low_fraction: np.ndarray


def call_genotypes(reads: np.ndarray) -> GenotypeCalls:
    """Call genotypes from `reads`, of shape (samples, sites, 2), where depth >= `MIN_DEPTH`."""
    depth = reads[..., :1].astype(np.float32) + reads[..., 1:]
    called = depth >= MIN_DEPTH
    confident = called & is_confident_allele(reads, depth)
    absent = called & (reads <= np.float32(MAX_ABSENT_FRACTION) * depth)
    heterozygous = confident[..., 0] & confident[..., 1]
    low_fraction = called[..., 0] & ~heterozygous & ~absent[..., 0] & ~absent[..., 1]
    return GenotypeCalls(confident, absent, called[..., 0], heterozygous, low_fraction)
