"""Mixture models of QC cell types, one per sample, fitted in vectorized batches.

Each type is a multivariate t distribution. It has a damaged component (its "twin" in the docs): the
same distribution, shifted along the sample's leak vector, with added variance from the random loss
of molecules.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

# Degrees of freedom. Real types are heavy-tailed, and t tails make the fit robust to outliers.
TAIL_DF = 10.0
# The weight, in cells, with which a type's covariance is shrunk toward the pooled covariance.
PRIOR_CELLS = 3
# A leak's severity is -ln(fraction of the cytoplasm retained): from 18% to 99% lost.
SEVERITY_RANGE = (0.2, 5.0)
MAX_LEAKED_FRACTION = 0.45
EPSILON = 1e-9


@dataclass(frozen=True)
class PaddedCells:
    """Samples padded to equal length, so that an EM step is two matrix products."""

    products: np.ndarray  # samples, terms, slots: all products of two of (1, metrics...)
    metric_count: int

    @classmethod
    def from_samples(cls, samples: Sequence[np.ndarray], slot_count: int) -> PaddedCells:
        """Subsample or zero-pad each of `samples` to `slot_count` cells."""
        metric_count = samples[0].shape[1]
        terms = np.zeros((len(samples), metric_count + 1, slot_count))
        for row, sample in zip(terms, samples, strict=True):
            row[0, : len(sample)] = 1
            row[1:, : len(sample)] = subsample_evenly(sample, slot_count).T
        return cls(
            (terms[:, :, None] * terms[:, None]).reshape(len(samples), -1, slot_count), metric_count
        )

    def __getitem__(self, samples: np.ndarray) -> PaddedCells:
        return PaddedCells(self.products[samples], self.metric_count)

    @property
    def slot_mask(self) -> np.ndarray:
        """1 for a cell and 0 for padding, as (samples, slots)."""
        return self.products[:, 0]

    @property
    def values(self) -> np.ndarray:
        """The metrics, as (samples, slots, metrics)."""
        return self.products[:, 1 : self.metric_count + 1].mT

    def compute_distances(self, centers: np.ndarray, precisions: np.ndarray) -> np.ndarray:
        """Return squared Mahalanobis distances, as (samples, components, slots)."""
        weighted_centers = (precisions @ centers[..., None])[..., 0]
        quadratic_form = np.empty(
            (*centers.shape[:2], self.metric_count + 1, self.metric_count + 1)
        )
        quadratic_form[..., 0, 0] = (weighted_centers * centers).sum(axis=-1)
        quadratic_form[..., 0, 1:] = quadratic_form[..., 1:, 0] = -weighted_centers
        quadratic_form[..., 1:, 1:] = precisions
        return np.abs(quadratic_form.reshape(*centers.shape[:2], -1) @ self.products)

    def compute_moments(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each component's total weight, mean and scatter matrix.

        `weights` has the shape (samples, components, slots).
        """
        term_count = self.metric_count + 1
        sums = (weights @ self.products.mT).reshape(*weights.shape[:2], term_count, term_count)
        mass = sums[..., 0, 0] + EPSILON
        mean = sums[..., 0, 1:] / mass[..., None]
        return (
            mass,
            mean,
            sums[..., 1:, 1:] - mass[..., None, None] * compute_outer_products(mean, mean),
        )


@dataclass(frozen=True)
class MixtureModel:
    """Mixture parameters, with the sample on the first axis; `model[3]` drops that axis."""

    shares: np.ndarray  # types; the mixing proportions
    means: np.ndarray  # types, metrics
    covariances: np.ndarray  # types, metrics, metrics
    leaked_share: np.ndarray
    severity: np.ndarray
    # Fixed parameters, with one value per metric.
    leak: np.ndarray  # the change at severity 1; all 0 if no leak is modeled
    thinning: np.ndarray  # the variance that the loss of half of the molecules adds
    resolution: np.ndarray  # the minimum standard deviation of a type

    @classmethod
    def create_initial(
        cls, leak: np.ndarray, thinning: np.ndarray, resolution: np.ndarray
    ) -> MixtureModel:
        """Return a one-type model of a standardized sample: mean 0, identity scale."""
        proportions, identity = np.ones(1), np.eye(len(leak))[None]
        means = np.zeros_like(identity[:, 0])
        return cls(
            proportions, means, identity, np.zeros(()), np.ones(()), leak, thinning, resolution
        )

    @classmethod
    def stack(cls, mixtures: Sequence[MixtureModel]) -> MixtureModel:
        """Stack `mixtures` along a new first axis."""
        return cls(*(np.array([getattr(m, field.name) for m in mixtures]) for field in fields(cls)))

    def __getitem__(self, samples: Any) -> MixtureModel:
        return MixtureModel(*(getattr(self, field.name)[samples] for field in fields(self)))

    @property
    def k(self) -> int:
        """The number of types."""
        return self.shares.shape[-1]

    @property
    def sds(self) -> np.ndarray:
        """The SD of each type in each metric: sqrt(scale * df / (df - 2))."""
        variances = np.diagonal(self.covariances, axis1=-2, axis2=-1)
        return np.sqrt(variances * TAIL_DF / (TAIL_DF - 2))

    @property
    def damaged_component_means(self) -> np.ndarray:
        """`means + severity * leak`."""
        return self.means + (self.severity[..., None] * self.leak)[..., None, :]

    @property
    def damaged_component_covariances(self) -> np.ndarray:
        """`covariances + (exp(severity) - 1) * diag(thinning)`."""
        added_variance = np.expm1(self.severity)[..., None] * self.thinning
        return self.covariances + added_variance[..., None, None, :] * np.eye(self.leak.shape[-1])

    def drop_leak(self) -> MixtureModel:
        """Return a copy without damaged components."""
        return replace(self, leak=0 * self.leak, leaked_share=0 * self.leaked_share)

    def compute_densities(self, cells: PaddedCells) -> tuple[np.ndarray, np.ndarray]:
        """Return the weighted densities and squared distances of `cells`, per component.

        The types come first, followed by any damaged components.
        """
        proportions, centers, covariances = self.shares, self.means, self.covariances
        if self.leak.any():
            leaked_fraction = self.leaked_share[:, None]
            proportions = np.hstack(
                [proportions * (1 - leaked_fraction), proportions * leaked_fraction]
            )
            centers = np.hstack([centers, self.damaged_component_means])
            covariances = np.hstack([covariances, self.damaged_component_covariances])
        distances = cells.compute_distances(centers, np.linalg.inv(covariances))
        return compute_t_density(distances, proportions, covariances), distances

    def compute_responsibilities(self, cells: PaddedCells) -> tuple[np.ndarray, np.ndarray]:
        """Return the posterior probabilities and squared distances, per component."""
        densities, distances = self.compute_densities(cells)
        densities *= (cells.slot_mask / densities.sum(axis=1))[:, None]
        return densities, distances

    def compute_log_likelihood(self, cells: PaddedCells) -> np.ndarray:
        """Return each sample's log likelihood of `cells`, up to a constant."""
        return (np.log(self.compute_densities(cells)[0].sum(axis=1)) * cells.slot_mask).sum(axis=1)


def fit_mixture(model: MixtureModel, cells: PaddedCells, step_count: int) -> MixtureModel:
    """Run `step_count` steps of expectation-maximization from `model`.

    The step count is fixed, so that no sample's fit depends on another sample.
    """
    k = model.k
    for _ in range(step_count):
        responsibilities, distances = model.compute_responsibilities(cells)
        member_counts = responsibilities.sum(axis=2) + EPSILON
        mass, means, scatter = cells.compute_moments(
            responsibilities * compute_t_weights(distances, cells.metric_count)
        )
        proportions = member_counts.reshape(len(member_counts), -1, k).sum(axis=1)
        if model.leak.any():
            leaked_fraction = np.minimum(
                member_counts[:, k:].sum(axis=1) / proportions.sum(axis=1), MAX_LEAKED_FRACTION
            )
            severity = _estimate_severity(model, mass[:, k:], means[:, k:])
            model = replace(
                model, leaked_share=leaked_fraction * model.leak.any(axis=1), severity=severity
            )
        pooled_covariance = scatter[:, :k].sum(axis=1) / mass[:, :k].sum(axis=1)[:, None, None]
        model = replace(
            model,
            shares=proportions / proportions.sum(axis=1, keepdims=True),
            means=means[:, :k],
            covariances=regularize_covariances(
                scatter[:, :k], mass[:, :k], pooled_covariance, model.resolution
            ),
        )
    return model


def regularize_covariances(
    scatter: np.ndarray, mass: np.ndarray, pooled_covariance: np.ndarray, resolution: np.ndarray
) -> np.ndarray:
    """Shrink toward `pooled_covariance`, and bound the SDs below by `resolution`.

    This prevents collapse onto a few cells, or onto the discrete levels of small counts.
    """
    shrunk = (scatter + PRIOR_CELLS * pooled_covariance[:, None]) / (
        mass[..., None, None] + PRIOR_CELLS
    )
    units = compute_outer_products(resolution, resolution)[:, None]
    variances, axes = np.linalg.eigh(shrunk / units)
    return (axes * np.maximum(variances, 1)[..., None, :]) @ axes.mT * units


def _estimate_severity(
    model: MixtureModel, mass: np.ndarray, damaged_means: np.ndarray
) -> np.ndarray:
    """Estimate the shift of `damaged_means` along the leak by generalized least squares."""
    leak = model.leak[:, None]
    weighted_direction = mass[..., None] * solve_batched(model.damaged_component_covariances, leak)
    displacement = (weighted_direction * (damaged_means - model.means)).sum(axis=(1, 2))
    return np.clip(
        displacement / ((weighted_direction * leak).sum(axis=(1, 2)) + EPSILON), *SEVERITY_RANGE
    )


def compute_t_density(
    distances: np.ndarray, proportions: np.ndarray, covariances: np.ndarray
) -> np.ndarray:
    """Return `proportions` times the multivariate t density, up to a constant.

    `distances` are squared Mahalanobis distances, as (..., components, cells).
    """
    coefficients = proportions / np.sqrt(np.linalg.det(covariances))
    densities = np.log(1 + distances / TAIL_DF)
    densities *= -(TAIL_DF + covariances.shape[-1]) / 2
    np.exp(densities, out=densities)
    densities *= coefficients[..., None]
    return densities


def compute_t_weights(distances: np.ndarray, metric_count: int) -> np.ndarray:
    """Return the EM weights of a t distribution: (df + `metric_count`) / (df + `distances`)."""
    return (TAIL_DF + metric_count) / (TAIL_DF + distances)


def subsample_evenly(cells: np.ndarray, max_count: int) -> np.ndarray:
    """Return at most `max_count` evenly spaced rows of the sorted `cells`; needs no seed."""
    count = min(max_count, len(cells))
    return cells[(2 * np.arange(count) + 1) * len(cells) // (2 * count)]


def solve_batched(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Solve `matrices @ x = vectors` over the leading axes."""
    return np.linalg.solve(matrices, vectors[..., None])[..., 0]


def compute_outer_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the outer products of `left` and `right` along the last axis."""
    return left[..., :, None] * right[..., None, :]
