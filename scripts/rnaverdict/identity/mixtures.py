"""Estimate the fraction of a sample's reads from a second individual, and identify the source.

Where the sample is homozygous and the second individual is not, the other allele appears at a low
fraction, in proportion to that individual's dosage. The cohort's other individuals supply the sites
and the allele frequencies, so nothing is measured in a cohort of one genotype.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.sparse.csgraph import connected_components

from rnaverdict.identity.genotypes import (
    MIN_CONFIDENT_FRACTION,
    GenotypeCalls,
    Genotypes,
    call_genotypes,
)
from rnaverdict.identity.mixture_model import MixtureModel
from rnaverdict.identity.pairs import DIFFERENT, SAME, GenotypeComparison, select_trusted_sites

# A sample is measured only if 5% of an unrelated individual would give this many minor reads.
MIN_EXPECTED_READS, MIN_SITES, DETECTABLE_FRACTION = 15, 15, 0.05
# Below both of these, the search for a source is skipped.
SCREEN_MIXTURE_FRACTION, SCREEN_MINOR_SITE_FRACTION = 0.008, 0.35
MAX_NONSIGNIFICANT_FRACTION = 0.015
MAX_FITTED_SITES = 1200
CANDIDATE_SOURCES = 3
MAX_TISSUE_SAMPLES = 100
# Natural logarithms of likelihood ratios.
MIN_EVIDENCE, MIN_SOURCE_EVIDENCE = 10, 3
EVIDENCE_PER_SITE = 0.12
MIN_ERROR_RATE = 5e-4
# Bounds on the probability that an unrelated individual lacks the allele.
STRATUM_BOUNDS = (0.3, 0.55, 0.75, 0.88)
EXCESS_HET_RATIO, MAX_EXCESS_HET_BALANCE, MIN_EXCESS_HET_SITES = 1.25, 0.35, 50
GENOTYPE_PRIOR_WEIGHT = 0.02
WINDOW_SITES, MIN_HETEROZYGOUS_FRACTION = 41, 0.15


class Mixture(NamedTuple):
    """One sample's estimated fraction of reads from a second individual, or NaN."""

    fraction: float
    is_significant: bool = False
    source: int | None = None  # a sample of the second individual


@dataclass(frozen=True)
class _Population:
    """Arrays of samples by sites. `dosages` one-hot encodes 0, 1 or 2 copies of allele 2."""

    reads: np.ndarray
    expression: np.ndarray
    dosages: np.ndarray
    called: np.ndarray
    # The copies of each allele in all individuals other than the sample's.
    copies: np.ndarray
    inbreeding: float
    has_excess_heterozygosity: np.ndarray


def find_mixtures(
    genotypes: Genotypes, pairs: GenotypeComparison, sample_count: int
) -> list[Mixture]:
    """Estimate the mixtures of the first `sample_count` samples; NaN with too little data."""
    if not (pairs.is_other & (pairs.relation == DIFFERENT)).any():
        return [Mixture(np.nan)] * sample_count
    population = _build_population(genotypes, pairs, sample_count)
    return [
        _estimate_mixture(population, sample, genotypes.error_rates[sample], pairs.is_other[sample])
        for sample in range(sample_count)
    ]


def _build_population(
    genotypes: Genotypes, pairs: GenotypeComparison, sample_count: int
) -> _Population:
    trusted = select_trusted_sites(genotypes)
    reads = genotypes.reads[:, trusted]
    calls = call_genotypes(reads)
    dosages = np.stack([calls.absent[..., 1], calls.heterozygous, calls.absent[..., 0]], axis=2)
    called = dosages[..., 0] | dosages[..., 1] | dosages[..., 2]

    individual_count, individual_labels = connected_components(pairs.relation == SAME)
    copies = np.zeros((individual_count, reads.shape[1], 2), np.float32)
    is_other = np.zeros((sample_count, individual_count), np.float32)
    heterozygotes = 0.0
    for label in range(individual_count):
        members = np.flatnonzero(individual_labels == label)
        mean = dosages[members].sum(axis=0) / called[members].sum(axis=0).clip(1)[:, None]
        copies[label] = 2 * mean[:, ::2] + mean[:, 1:2]
        heterozygotes += mean[:, 1].sum()
        is_other[:, label] = pairs.is_other[:sample_count, members].any(axis=1)
    total = copies.sum(axis=0)
    expected = (total.prod(axis=1) / (total.sum(axis=1) - 1).clip(1)).sum()
    return _Population(
        reads=reads,
        expression=genotypes.expression[:, trusted],
        dosages=dosages,
        called=called,
        copies=np.tensordot(is_other, copies, axes=1),
        inbreeding=float(np.clip(1 - heterozygotes / max(expected, 1), 0, 1)),
        has_excess_heterozygosity=_has_excess_heterozygosity(reads, calls),
    )


def _has_excess_heterozygosity(reads: np.ndarray, calls: GenotypeCalls) -> np.ndarray:
    """Return which samples have an excess of biallelic sites, with unbalanced alleles.

    A large mixture leaves few homozygous sites to detect it at. A hybrid has as many biallelic
    sites, but balanced; a tumor or a poor library has unbalanced ones, but no excess.
    """
    is_biallelic = calls.heterozygous | calls.low_fraction
    fraction = is_biallelic.sum(axis=1) / calls.called.sum(axis=1).clip(1)
    is_genotyped = calls.called.sum(axis=1) >= MIN_EXCESS_HET_SITES
    median_fraction = (
        np.quantile(fraction[is_genotyped], 0.5, method="lower") if is_genotyped.any() else 1
    )
    has_excess = fraction >= max(EXCESS_HET_RATIO * median_fraction, MIN_HETEROZYGOUS_FRACTION)
    has_excess &= is_biallelic.sum(axis=1) >= MIN_EXCESS_HET_SITES
    for sample in np.flatnonzero(has_excess):
        biallelic_reads = reads[sample, is_biallelic[sample]]
        has_excess[sample] = (
            np.median(biallelic_reads.min(axis=1) / biallelic_reads.sum(axis=1))
            < MAX_EXCESS_HET_BALANCE
        )
    return has_excess


def _estimate_mixture(
    population: _Population, sample: int, error_rate: float, is_other: np.ndarray
) -> Mixture:
    first, second = population.reads[sample].T.astype(float)
    depth, minor, is_flipped = first + second, np.minimum(first, second), second > first
    copies = _orient_alleles(population.copies[sample], is_flipped)
    sites = np.flatnonzero((depth > 0) & (copies[:, 1] > 0))
    sites = sites[_has_both_haplotypes(population, sample)[sites]]
    depth, minor, is_flipped = depth[sites], minor[sites], is_flipped[sites]
    prior = _compute_genotype_priors(copies[sites], population.inbreeding)

    appears_homozygous = minor < MIN_CONFIDENT_FRACTION * depth
    exposure = (depth * (prior @ [0, 0.5, 1]))[appears_homozygous].sum()
    if appears_homozygous.sum() < MIN_SITES or DETECTABLE_FRACTION * exposure < MIN_EXPECTED_READS:
        return Mixture(np.nan)

    strata = np.digitize(prior[:, 0], STRATUM_BOUNDS)
    has_excess_heterozygosity = bool(population.has_excess_heterozygosity[sample])
    subsample = slice(None, None, len(sites) // MAX_FITTED_SITES + 1)
    # Of all errors, about half are the transition that most variants are.
    model = MixtureModel(
        minor[subsample],
        depth[subsample],
        max(error_rate / 2, MIN_ERROR_RATE),
        strata[subsample],
        balanced=has_excess_heterozygosity,
    )
    has_many_minor_alleles = (minor[appears_homozygous] > 0).mean() > SCREEN_MINOR_SITE_FRACTION
    mixture = _fit_mixture(
        population,
        sample,
        sites[subsample],
        is_flipped[subsample],
        model,
        prior[subsample],
        is_other,
        is_suspect=has_excess_heterozygosity or has_many_minor_alleles,
    )
    # A non-negligible fraction that is not significant gives NaN: neither a failure nor a pass.
    is_clean = mixture.fraction < MAX_NONSIGNIFICANT_FRACTION and not has_excess_heterozygosity
    return mixture if mixture.is_significant or is_clean else Mixture(np.nan)


def _fit_mixture(
    population: _Population,
    sample: int,
    sites: np.ndarray,
    is_flipped: np.ndarray,
    model: MixtureModel,
    prior: np.ndarray,
    is_other: np.ndarray,
    *,
    is_suspect: bool,
) -> Mixture:
    """Fit an unrelated source, then the likeliest samples, each as this tissue and another."""
    own_expression = population.expression[sample, sites]
    tissue_ratios = [
        None,
        _compute_expression_ratio(
            _estimate_other_tissue(population.expression, sites, own_expression), own_expression
        ),
    ]
    unrelated_fit = max(model.fit(prior, ratio) for ratio in tissue_ratios)
    if unrelated_fit.fraction < SCREEN_MIXTURE_FRACTION and not is_suspect:
        return Mixture(unrelated_fit.fraction)
    best, source = unrelated_fit, None
    for candidate in _rank_source_candidates(population, sites, model, is_flipped, is_other):
        dosages = _orient_alleles(population.dosages[candidate, sites], is_flipped)
        is_called = population.called[candidate, sites]
        source_dosages = np.where(
            is_called[:, None], dosages + GENOTYPE_PRIOR_WEIGHT * (prior - dosages), prior
        )
        ratios = [
            *tissue_ratios,
            _compute_expression_ratio(population.expression[candidate, sites], own_expression),
        ]
        fits = [model.fit(source_dosages, ratio) for ratio in ratios]
        fitted = max(fits)
        # A relative predicts the sample's heterozygous sites, so it fits well with no mixture.
        strata = np.where(is_called, dosages.argmax(axis=1), 3)
        ratio = ratios[fits.index(fitted)]
        if fitted > best and _is_significant(
            model.compute_log_likelihood_ratio(source_dosages, ratio, fitted.fraction, strata),
            fitted.fraction,
            len(sites),
        ):
            alternative_fit = max(
                unrelated_fit,
                model.fit((source_dosages + prior) / 2, ratio),
                model.fit(prior, ratio),
            )
            is_source_identified = (
                fitted.log_likelihood - alternative_fit.log_likelihood >= MIN_SOURCE_EVIDENCE
            )
            best, source = fitted, candidate if is_source_identified else None
    log_ratio = unrelated_fit.log_likelihood - model.compute_null_likelihood()
    is_significant = best is not unrelated_fit or _is_significant(
        log_ratio, unrelated_fit.fraction, len(sites)
    )
    return Mixture(best.fraction, is_significant, source)


def _is_significant(log_ratio: float, fraction: float, site_count: int) -> bool:
    """Test `log_ratio` against a threshold that grows with `site_count` * `fraction`**2.

    A large fraction mimics heterozygous sites, so any model misfit adds a little to the ratio at
    each site.
    """
    return log_ratio >= max(MIN_EVIDENCE, EVIDENCE_PER_SITE * site_count * fraction**2)


def _has_both_haplotypes(population: _Population, sample: int) -> np.ndarray:
    """Return a site mask that is False in regions with loss of heterozygosity, as in a tumor.

    There the normal cells' alleles have a low fraction, as a second individual's would.
    """
    covered = np.flatnonzero(population.called[sample])
    has_both_haplotypes = np.ones(population.called.shape[1], bool)
    if len(covered) >= 4 * WINDOW_SITES:
        is_heterozygous = population.dosages[sample, covered, 1].astype(float)
        density = uniform_filter1d(is_heterozygous, WINDOW_SITES)
        typical_density = np.quantile(density, 0.8)
        if typical_density >= MIN_HETEROZYGOUS_FRACTION:
            has_both_haplotypes = (
                np.interp(np.arange(len(has_both_haplotypes)), covered, density)
                >= typical_density / 3
            )
    return has_both_haplotypes


def _compute_genotype_priors(copies: np.ndarray, inbreeding: float) -> np.ndarray:
    """Return P(0, 1, 2 copies of the sample's minor allele) in an unrelated individual.

    Allele counts are the `copies` in the other individuals, plus the two of a homozygous sample.
    """
    common, rare = copies[:, 0] + 2.0, copies[:, 1]
    total = (common + rare)[:, None]
    outbred = np.column_stack([common * (common + 1), 2 * common * rare, rare * (rare + 1)])
    inbred = np.column_stack([common, 0 * rare, rare])
    return ((1 - inbreeding) * outbred / (total + 1) + inbreeding * inbred) / total


def _estimate_other_tissue(
    expression: np.ndarray, sites: np.ndarray, own_expression: np.ndarray
) -> np.ndarray:
    """Return the mean expression of the quarter of samples least similar to `own_expression`."""
    expression = expression[:: len(expression) // MAX_TISSUE_SAMPLES + 1, sites]
    roots = np.sqrt(expression)
    similarity = roots @ np.sqrt(own_expression) / np.linalg.norm(roots, axis=1).clip(1e-9)
    return expression[np.argsort(similarity)[: len(similarity) // 4 + 1]].mean(axis=0)


def _compute_expression_ratio(
    source_expression: np.ndarray, own_expression: np.ndarray
) -> np.ndarray:
    """Return source / own expression. A gene absent in the source gets half the own minimum."""
    return (
        np.where(source_expression > 0, source_expression, own_expression.min() / 2)
        / own_expression
    )


def _orient_alleles(by_allele: np.ndarray, is_flipped: np.ndarray) -> np.ndarray:
    return np.where(is_flipped[:, None], by_allele[:, ::-1], by_allele)


def _rank_source_candidates(
    population: _Population,
    sites: np.ndarray,
    model: MixtureModel,
    is_flipped: np.ndarray,
    may_be_source: np.ndarray,
) -> list[int]:
    """Return the samples whose dosages correlate best with the low-fraction alleles."""
    fraction = model.minor / model.depth
    is_low_fraction = fraction < 0.35
    sites, fraction, is_flipped = (
        sites[is_low_fraction],
        fraction[is_low_fraction],
        is_flipped[is_low_fraction],
    )
    others = np.flatnonzero(may_be_source)
    dosages, called = (
        table[np.ix_(others, sites)] for table in (population.dosages, population.called)
    )
    dosage = (
        np.where(is_flipped, dosages[..., 0], dosages[..., 2]) + np.float32(0.5) * dosages[..., 1]
    )
    dosage = called * (dosage - (dosage.sum(axis=1) / called.sum(axis=1).clip(1))[:, None])
    score = dosage @ np.sqrt(fraction) / np.linalg.norm(dosage, axis=1).clip(1)
    return others[np.argsort(-score)[:CANDIDATE_SOURCES]].tolist()
