"""Decide whether two samples are from one individual.

Discordance from A to B: of the sites where A is heterozygous or has an allele that B lacks, the
fraction where B lacks one. It is about 0.55 between unrelated individuals, 0.5 between parent and
child, 0.4 between siblings and 1 between inbred strains. Loss of heterozygosity, a mixture or a
poor library raises it in one direction only, so two samples are different only if it is high in
both.
"""

import math
from dataclasses import dataclass

import numpy as np

from rnaverdict.identity.genotypes import (
    MIN_DEPTH,
    GenotypeCalls,
    Genotypes,
    call_genotypes,
    is_confident_allele,
)

UNDETERMINED, SAME, DIFFERENT, SAME_LIBRARY = range(4)
RELATIONS = ("undetermined", "same", "different", "same_library")

DISCORDANCE_LIMIT = 0.22
# A call must also exclude, by `Z` standard errors, the range of one individual or of siblings.
MAX_WITHIN_DISCORDANCE, MIN_BETWEEN_DISCORDANCE, Z = 0.12, 0.38, 2.6
MIN_DIFFERENCES = 8
# Clones and substrains differ too, but at far fewer bases than siblings, who reach 1.5e-4.
MIN_DIFFERENCES_PER_BASE = 4e-5
MIN_BASES_FOR_CLONES, MIN_SITES_FOR_CLONES, MAX_CLONE_DISCORDANCE = 100_000, 50, 0.02
# Where alleles drop out at random, as from very little RNA, many more have a low fraction.
MAX_LOW_FRACTION_PER_BALANCED, MAX_LOW_FRACTION_RATE = 0.5, 0.05
# A site that is low-fraction in this fraction of samples and clean in none is edited or misaligned.
ARTIFACT_SAMPLE_FRACTION, CLEAN_DEPTH = 0.25, 20
# The fraction of a sample's alleles that are low-fraction or absent in a mixture containing it.
# It is lower in the normal tissue of a tumor, or in the F1 of an inbred parent.
MIN_WEAK_FRACTION = 0.3

MITO_MIN_DEPTH, HOMOPLASMIC_FRACTION = 3, 0.9
# A site with both alleles in many samples is edited, as hundreds are in plants, or drifting.
MAX_HETEROPLASMIC_FRACTION = 0.1
# Cells of one donor can differ at a site or two, and a few stray reads at more.
MIN_MITO_DIFFERENCES, MIN_DEEP_MITO_DIFFERENCES = 3, 2


@dataclass(frozen=True)
class GenotypeComparison:
    """Samples-by-samples matrices of genotype comparison results.

    `sites` and `discordance` average both directions, and include mitochondrial sites.
    """

    relation: np.ndarray
    sites: np.ndarray
    discordance: np.ndarray
    # The column's sample is another individual than the row's, even if it contaminates that one.
    is_other: np.ndarray
    # Not proof of one individual: all of a mother's descendants agree there.
    mito_agrees: np.ndarray


def compare_genotypes(genotypes: Genotypes) -> GenotypeComparison:
    """Classify each sample pair of `genotypes` as SAME, DIFFERENT or UNDETERMINED."""
    calls = call_genotypes(genotypes.reads[:, select_trusted_sites(genotypes)])
    discordant = _count_cooccurrences(calls.confident, calls.absent)
    balanced = _count_cooccurrences(calls.heterozygous, calls.heterozygous)
    low_fraction = _count_cooccurrences(calls.heterozygous, calls.low_fraction)
    sites = discordant + balanced + low_fraction
    discordance = discordant / sites.clip(1)
    lower_bound, upper_bound = _compute_wilson_interval(discordance, sites)

    is_dense = discordant >= MIN_DIFFERENCES_PER_BASE * genotypes.shared_bases
    has_private_alleles = (discordance >= DISCORDANCE_LIMIT) & (
        lower_bound > MAX_WITHIN_DISCORDANCE
    )
    has_private_alleles &= is_dense & (discordant >= MIN_DIFFERENCES)
    has_dropout = (low_fraction > MAX_LOW_FRACTION_PER_BALANCED * balanced) & (
        low_fraction > MAX_LOW_FRACTION_RATE * sites
    )
    different = _require_both_directions(has_private_alleles & ~has_dropout)

    is_contained = (discordance < DISCORDANCE_LIMIT) & (upper_bound < MIN_BETWEEN_DISCORDANCE)
    same = _require_both_directions(is_contained)
    clonal = _require_both_directions(~is_dense) & (genotypes.shared_bases >= MIN_BASES_FOR_CLONES)
    if different.any():
        same |= clonal & _agree_at_homozygous_sites(calls, discordant)

    mito_reads = genotypes.reads[:, genotypes.is_mito]
    mito_sites, mito_differences = _compare_mitochondria(mito_reads, MITO_MIN_DEPTH)
    _, deep_differences = _compare_mitochondria(mito_reads, MIN_DEPTH)
    mito_differs = mito_differences >= MIN_MITO_DIFFERENCES
    mito_differs &= deep_differences >= MIN_DEEP_MITO_DIFFERENCES
    # A tumor can gain as many differences, so nuclear agreement takes precedence.
    nucleus_agrees = is_contained | is_contained.T | clonal
    different |= mito_differs & ~nucleus_agrees

    weak = discordant + _count_cooccurrences(
        calls.confident, calls.called[..., None] & ~calls.confident & ~calls.absent
    )
    total, differences = (
        sites + sites.T + 2 * mito_sites,
        discordant + discordant.T + 2 * mito_differences,
    )
    return GenotypeComparison(
        relation=np.select([different, same], [DIFFERENT, SAME], UNDETERMINED).astype(np.int8),
        sites=np.ceil(total / 2).astype(np.int32),
        discordance=differences / np.where(total > 0, total, np.nan),
        is_other=has_private_alleles & (weak >= MIN_WEAK_FRACTION * (weak + balanced).clip(1)).T,
        mito_agrees=(mito_sites - mito_differences >= MIN_MITO_DIFFERENCES)
        & (mito_differences <= 1),
    )


def select_trusted_sites(genotypes: Genotypes) -> np.ndarray:
    """Return a mask of the nuclear sites, less those that are likely edited or misaligned."""
    first, second = genotypes.reads[..., 0], genotypes.reads[..., 1]
    calls = call_genotypes(genotypes.reads)
    is_clean = (np.minimum(first, second) == 0) & (np.maximum(first, second) >= CLEAN_DEPTH)
    is_often_low_fraction = calls.low_fraction.sum(
        axis=0
    ) > ARTIFACT_SAMPLE_FRACTION * calls.called.sum(axis=0)
    return ~genotypes.is_mito & (is_clean.any(axis=0) | ~is_often_low_fraction)


def _agree_at_homozygous_sites(calls: GenotypeCalls, discordant: np.ndarray) -> np.ndarray:
    """Match haploid and inbred samples, which have only sites that differ between strains."""
    called = _count_cooccurrences(calls.called, calls.called)
    agree = discordant + discordant.T <= MAX_CLONE_DISCORDANCE * called
    return agree & (called >= MIN_SITES_FOR_CLONES)


def _compare_mitochondria(reads: np.ndarray, min_depth: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each pair's count of common homoplasmic sites, and of differences at them.

    Heteroplasmic sites are excluded, because heteroplasmy drifts between tissues and cells.
    """
    depth = reads.sum(axis=2, keepdims=True)
    fixed = (depth >= min_depth) & (reads >= HOMOPLASMIC_FRACTION * depth)
    heteroplasmic = is_confident_allele(reads, depth).all(axis=2).sum(axis=0)
    is_stable = heteroplasmic <= max(1, MAX_HETEROPLASMIC_FRACTION * len(reads))
    fixed = fixed[:, is_stable & fixed.any(axis=0).all(axis=1)]
    differences = _count_cooccurrences(fixed, fixed[..., ::-1])
    return _count_cooccurrences(fixed, fixed) + differences, differences


def _count_cooccurrences(row_mask: np.ndarray, column_mask: np.ndarray) -> np.ndarray:
    """Count, for each sample pair, the sites or alleles where both masks are True."""
    shape = len(row_mask), math.prod(row_mask.shape[1:])
    rows = row_mask.reshape(shape).astype(np.float32)
    return (
        rows
        @ (rows if row_mask is column_mask else column_mask.reshape(shape).astype(np.float32)).T
    )


def _require_both_directions(condition: np.ndarray) -> np.ndarray:
    return condition & condition.T


def _compute_wilson_interval(
    fraction: np.ndarray, trials: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    center = fraction * trials + Z**2 / 2
    margin = Z * np.sqrt(fraction * (1 - fraction) * trials + Z**2 / 4)
    return (center - margin) / (trials + Z**2), (center + margin) / (trials + Z**2)
