"""The likelihood of one sample's reads, given a second individual's fraction and dosages.

A site is homozygous, with that individual's alleles mixed in, or belongs to one of several classes
of heterozygous site. Imbalance and artifacts also cause low-fraction alleles, so the class weights
are refitted for every fraction, including 0. A common allele is also likelier in the sample itself,
so sites are stratified by allele frequency.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln

FRACTION_GRID = np.array([0, 0.005, 0.012, 0.025, 0.045, 0.075, 0.12, 0.18, 0.26, 0.36, 0.5])
# Shape of the gamma distribution of a gene's mixture fraction around its expected value.
GAMMA_SHAPE = 4.0
# Beta distributions of a heterozygous site's allele fraction: from balanced to monoallelic.
IMBALANCE_SHAPES = (40.0, 10.0, 4.0, 1.5, 0.4)
DEFAULT_IMBALANCE_WEIGHTS = np.array([0.4, 0.4, 0.15, 0.03, 0.02])
EM_STEPS, EPSILON = 15, 1e-12


class MixtureFit(NamedTuple):
    """A maximum-likelihood mixture fraction. Fits are ordered by their likelihood."""

    log_likelihood: float  # natural logarithm
    fraction: float


class MixtureModel:
    """A beta-binomial mixture model of one sample's `minor` reads out of `depth`, by site.

    In the methods, `dosages` has each site's probability of 0, 1 and 2 copies of the minor allele
    in the second individual. `ratio` is that individual's expression over the sample's, or None if
    equal.
    """

    def __init__(
        self,
        minor: np.ndarray,
        depth: np.ndarray,
        error_rate: float,
        strata: np.ndarray,
        *,
        balanced: bool,
    ) -> None:
        """With `balanced`, fix the imbalance weights, so low-fraction alleles count as foreign."""
        self.minor, self.depth, self._error, self._strata = minor, depth, error_rate, strata
        self._uniform_log_beta = betaln(minor + 1, depth - minor + 1)
        self._error_likelihood = self._compute_beta_binomial(1.0, 1 / error_rate)
        self._heterozygous = np.array(
            [2 * self._compute_beta_binomial(a, a) for a in IMBALANCE_SHAPES]
        )
        if balanced:
            self._heterozygous = (DEFAULT_IMBALANCE_WEIGHTS @ self._heterozygous)[None]

    def compute_null_likelihood(self) -> float:
        """Return the maximum log likelihood at a mixture fraction of 0."""
        return float(self._maximize_likelihoods(self._error_likelihood[None], self._strata)[0])

    def fit(self, dosages: np.ndarray, ratio: np.ndarray | None) -> MixtureFit:
        """Fit the fraction by parabolic interpolation around the best of `FRACTION_GRID`."""
        likelihoods = self._maximize_likelihoods(
            self._compute_homozygous_likelihoods(dosages, ratio, FRACTION_GRID), self._strata
        )
        best = int(likelihoods.argmax())
        if best in (0, len(FRACTION_GRID) - 1):
            return MixtureFit(float(likelihoods[best]), float(FRACTION_GRID[best]))
        neighborhood = slice(best - 1, best + 2)
        parabola = np.polyfit(np.sqrt(FRACTION_GRID[neighborhood]), likelihoods[neighborhood], 2)
        vertex = -parabola[1] / (2 * parabola[0])
        return MixtureFit(float(np.polyval(parabola, vertex)), float(vertex**2))

    def compute_log_likelihood_ratio(
        self, dosages: np.ndarray, ratio: np.ndarray | None, fraction: float, strata: np.ndarray
    ) -> float:
        """Return the log likelihood ratio of `fraction` to 0, with sites also split by `strata`."""
        homozygous = self._compute_homozygous_likelihoods(dosages, ratio, np.array([0, fraction]))
        unmixed, mixed = self._maximize_likelihoods(
            homozygous, strata + (strata.max() + 1) * self._strata
        )
        return float(mixed - unmixed)

    def _compute_homozygous_likelihoods(
        self, dosages: np.ndarray, ratio: np.ndarray | None, fractions: np.ndarray
    ) -> np.ndarray:
        """Return P(reads | the sample is homozygous), as `fractions` by sites."""
        site_fractions = fractions[:, None] * (1 if ratio is None else ratio)
        probability = dosages[:, 0] * self._error_likelihood
        for copies in (1, 2):
            mean = site_fractions.clip(max=0.9) * copies / 2 + self._error
            mixed = self._compute_beta_binomial(GAMMA_SHAPE, GAMMA_SHAPE * (1 - mean) / mean)
            probability = probability + dosages[:, copies] * np.where(
                site_fractions > 0, mixed, self._error_likelihood
            )
        return probability

    def _compute_beta_binomial(self, a: float, b: np.ndarray | float) -> np.ndarray:
        """Return the likelihood under Beta(a, b) relative to Beta(1, 1), which avoids underflow."""
        logarithm = betaln(self.minor + a, self.depth - self.minor + b) - betaln(a, b)
        return np.exp(logarithm - self._uniform_log_beta)

    def _maximize_likelihoods(self, homozygous: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """Return the log likelihood of each row of `homozygous`, by expectation maximization.

        Each stratum has its own weight of homozygous sites. All have the same imbalance weights.
        """
        members = (strata[:, None] == np.unique(strata)).astype(float)
        averaging = members / members.sum(axis=0)
        homozygous_weight = np.full(homozygous.shape, 0.5)
        imbalance_weights = np.full(
            (len(homozygous), len(self._heterozygous)), 1 / len(self._heterozygous)
        )
        for _ in range(EM_STEPS):
            as_homozygous = homozygous_weight * homozygous
            total = as_homozygous + (1 - homozygous_weight) * (
                imbalance_weights @ self._heterozygous
            )
            imbalance_weights *= (1 - homozygous_weight) / total @ self._heterozygous.T + EPSILON
            imbalance_weights /= imbalance_weights.sum(axis=1, keepdims=True)
            homozygous_weight = ((as_homozygous / total) @ averaging).clip(max=0.999) @ members.T
        return np.log(total).sum(axis=1)
