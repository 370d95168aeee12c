"""Accumulated local effects (Apley and Zhu, 2020) of one feature, and of a pair."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt

CURVE_BIN_COUNT = 40
SURFACE_BIN_COUNT = 10


class FeatureBins(NamedTuple):
    """One feature's `values`, its bin `edges`, and the bin index of each value."""

    values: np.ndarray
    edges: np.ndarray
    indices: np.ndarray

    @classmethod
    def from_quantiles(cls, values: np.ndarray, bin_count: int) -> FeatureBins:
        """Split `values` into at most `bin_count` quantile bins.

        The edges are observed values, so no bin is empty.
        """
        edges = np.unique(
            np.quantile(values, np.linspace(0, 1, bin_count + 1), method="inverted_cdf")
        )
        if len(edges) == 1:
            edges = edges.repeat(2)
        return cls(values, edges, (np.searchsorted(edges, values) - 1).clip(0))

    @property
    def lower(self) -> np.ndarray:
        """The lower edge of each value's bin."""
        return self.edges[self.indices]

    @property
    def upper(self) -> np.ndarray:
        """The upper edge of each value's bin."""
        return self.edges[self.indices + 1]


class AleCurve(NamedTuple):
    """The `effect` at each of `edges`. `strength` is the mean absolute effect over samples."""

    edges: np.ndarray
    effect: np.ndarray
    strength: float


class AleSurface(NamedTuple):
    """The second-order `effect` in each grid cell, with both main effects removed."""

    first_edges: np.ndarray
    second_edges: np.ndarray
    effect: np.ndarray
    samples: np.ndarray
    strength: float


def compute_ale_curve(bins: FeatureBins, differences: np.ndarray) -> AleCurve:
    """Return the first-order ALE: the centered cumulative sum of mean `differences` per bin."""
    effect = _accumulate(np.bincount(bins.indices, differences) / np.bincount(bins.indices))
    sample_effects = np.interp(bins.values, bins.edges, effect)
    mean_effect = sample_effects.mean()
    return AleCurve(
        bins.edges, effect - mean_effect, float(np.abs(sample_effects - mean_effect).mean())
    )


def compute_ale_surface(
    first: FeatureBins, second: FeatureBins, differences: np.ndarray
) -> AleSurface:
    """Return the second-order ALE from each sample's second `differences` across its cell."""
    sample_counts, changes = np.zeros((2, len(first.edges) - 1, len(second.edges) - 1))
    np.add.at(sample_counts, (first.indices, second.indices), 1)
    np.add.at(changes, (first.indices, second.indices), differences)
    # An empty cell takes the change of the nearest cell that has samples.
    nearest = tuple(
        distance_transform_edt(sample_counts == 0, return_distances=False, return_indices=True)
    )
    changes = changes[nearest] / sample_counts[nearest]

    grid = np.pad(changes.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    grid = (
        grid
        - _compute_main_effect(grid, sample_counts)[:, None]
        - _compute_main_effect(grid.T, sample_counts.T)
    )
    effect = _compute_midpoints(_compute_midpoints(grid).T).T
    effect -= np.average(effect, weights=sample_counts)
    strength = float(np.average(np.abs(effect), weights=sample_counts))
    return AleSurface(first.edges, second.edges, effect, sample_counts.astype(int), strength)


def _compute_main_effect(grid: np.ndarray, sample_counts: np.ndarray) -> np.ndarray:
    """Return the main effect of the feature along the rows of `grid`."""
    return _accumulate(
        np.average(_compute_midpoints(np.diff(grid, axis=0)), axis=1, weights=sample_counts)
    )


def _compute_midpoints(grid: np.ndarray) -> np.ndarray:
    return (grid[:, :-1] + grid[:, 1:]) / 2


def _accumulate(changes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], changes.cumsum()])
