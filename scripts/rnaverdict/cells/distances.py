"""Distances between the QC distributions of samples, and their embeddings."""

import warnings
from collections.abc import Sequence

import numpy as np

from rnaverdict.cells.mixture import subsample_evenly
from rnaverdict.schema.errors import InputError

FREQUENCY_COUNT = 256
MAX_CELLS = 3000
RIDGE = 1e-6
CLIP_QUANTILES = (0.001, 0.999)
UMAP_NEIGHBOR_COUNT = 10
MIN_UMAP_SAMPLES = 4


def compute_mmd(samples: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Return the unbiased squared maximum mean discrepancy (MMD) between all `samples`.

    Samples are centered and jointly whitened. The kernel is exp(-d² / D) for D metrics.
    """
    features, cell_counts = _compute_fourier_features(samples, np.vstack(samples), rng)
    cross_kernel = (features @ features.conj().T).real / FREQUENCY_COUNT
    self_kernel = _debias_power(np.abs(features) ** 2, cell_counts).mean(axis=1)
    return np.maximum(self_kernel[:, None] + self_kernel - cross_kernel - cross_kernel.T, 0) * (
        1 - np.eye(len(samples))
    )


def compute_shape_distances(samples: Sequence[np.ndarray]) -> np.ndarray:
    """Return the MMD between the distributions of cell-to-cell differences in `samples`.

    A sample's center moves with its cell-type proportions, so centering separates samples with the
    same types. Differences need no center, and depend far less on the proportions.
    """
    centered = np.vstack([sample - sample.mean(axis=0) for sample in samples])
    # The groups must not depend on the seed.
    features, cell_counts = _compute_fourier_features(samples, centered, np.random.default_rng(0))
    power = _debias_power(np.abs(features) ** 2, cell_counts)
    cross_kernel = power @ power.T / FREQUENCY_COUNT
    self_kernel = np.diag(cross_kernel)
    return np.sqrt(
        np.maximum(self_kernel[:, None] + self_kernel - cross_kernel - cross_kernel.T, 0)
    )


def embed_mds(squared_distances: np.ndarray) -> np.ndarray:
    """Embed `squared_distances` in two dimensions by classical multidimensional scaling."""
    centered = squared_distances - squared_distances.mean(axis=0)
    values, vectors = np.linalg.eigh((centered.mean(axis=1, keepdims=True) - centered) / 2)
    points = (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1]
    return np.pad(points, ((0, 0), (0, 1)))[:, :2]


def embed_umap(squared_distances: np.ndarray, seed: int) -> np.ndarray:
    """Embed `squared_distances` in two dimensions by UMAP, which requires umap-learn."""
    try:
        from umap import UMAP
    except ImportError:
        raise InputError(
            "UMAP needs umap-learn. Install it (pip install umap-learn), or leave out --umap."
        ) from None
    neighbor_count = min(UMAP_NEIGHBOR_COUNT, len(squared_distances) - 1)
    # UMAP's warnings about threads, its inverse and future defaults are not actionable.
    with warnings.catch_warnings(action="ignore"):
        mapper = UMAP(n_neighbors=neighbor_count, metric="precomputed", random_state=seed)
        return mapper.fit_transform(np.sqrt(squared_distances)).astype(float)


def _compute_fourier_features(
    samples: Sequence[np.ndarray], pooled_cells: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return each centered sample's mean random Fourier features, and their cell counts.

    Their inner products estimate the mean kernel over all pairs of cells, in linear time.
    """
    metric_count = pooled_cells.shape[1]
    # Clip extreme values, which would dominate the covariance.
    pooled_cells = np.clip(pooled_cells, *np.quantile(pooled_cells, CLIP_QUANTILES, axis=0))
    pooled_cells -= pooled_cells.mean(axis=0)
    covariance = pooled_cells.T @ pooled_cells / len(pooled_cells)
    variances = np.diag(covariance)
    covariance += np.diag(np.where(variances > 0, RIDGE * variances, 1))
    frequencies = rng.normal(scale=np.sqrt(2 / metric_count), size=(metric_count, FREQUENCY_COUNT))
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
    features = []
    for sample in samples:
        whitened = (subsample_evenly(sample, MAX_CELLS) - sample.mean(axis=0)) @ whitening
        phases = np.matmul(whitened, frequencies, dtype=np.float32)
        features.append(np.cos(phases).mean(axis=0) + 1j * np.sin(phases).mean(axis=0))
    return np.array(features, complex), np.minimum([len(sample) for sample in samples], MAX_CELLS)


def _debias_power(power: np.ndarray, cell_counts: np.ndarray) -> np.ndarray:
    """Remove each cell's kernel with itself from `power`. A one-cell sample gets 1."""
    cell_counts = cell_counts[:, None]
    return np.where(cell_counts > 1, (cell_counts * power - 1) / np.maximum(cell_counts - 1, 1), 1)
