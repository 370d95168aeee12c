"""SampleQC's fit: hard assignments and the minimum covariance determinant (MCD) per type."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from rnaverdict.cells.mixture import EPSILON, PaddedCells

MAX_STEPS = 100
TOLERANCE = 2e-3
RIDGE = 1e-5
CORE_ALPHA = 0.025
# A sample uses the shift of its core, not SampleQC's mean shift, if its fraction of core cells
# is MIN_CORE_DEFICIT below the median sample's and MIN_CORE_GAIN above that of the mean shift.
MIN_CORE_DEFICIT, MIN_CORE_GAIN = 0.05, 0.01
CORE_STEPS = 4
MIN_CELLS_PER_METRIC = 5


@dataclass(frozen=True)
class SharedMixture:
    """SampleQC's model: a cell of sample j and type k is N(shift j + mean k, covariance k)."""

    means: np.ndarray  # types, metrics
    covariances: np.ndarray  # types, metrics, metrics
    shifts: np.ndarray  # samples, metrics
    shares: np.ndarray  # samples, types
    converged: bool = True

    @property
    def centers(self) -> np.ndarray:
        """The shifted means, as (samples, types, metrics)."""
        return self.shifts[:, None] + self.means

    @property
    def sds(self) -> np.ndarray:
        """The square roots of the covariance diagonals, as (types, metrics)."""
        return np.sqrt(np.diagonal(self.covariances, axis1=1, axis2=2))

    def select_types(self, type_indices: np.ndarray) -> SharedMixture:
        """Return a copy with the types at `type_indices`, an index array or a mask."""
        means, covariances = self.means[type_indices], self.covariances[type_indices]
        return replace(
            self, means=means, covariances=covariances, shares=self.shares[:, type_indices]
        )


def fit_mcd(model: SharedMixture, cells: PaddedCells) -> SharedMixture:
    """Alternate shift updates and MCD concentration steps, for at most `MAX_STEPS`."""
    for _ in range(MAX_STEPS):
        previous = model
        model = _run_concentration_step(_update_shifts(model, cells), cells)
        if np.abs((model.centers - previous.centers) / model.sds).mean() < TOLERANCE:
            return model
    return replace(model, converged=False)


def _assign_cells(model: SharedMixture, cells: PaddedCells) -> tuple[np.ndarray, np.ndarray]:
    """Return the mask of each cell's likeliest type, and the squared distances.

    Both have the shape (samples, types, slots).
    """
    distances = cells.compute_distances(model.centers, np.linalg.inv(model.covariances))
    log_coefficients = np.log(model.shares) - np.linalg.slogdet(model.covariances)[1] / 2
    best_types = (log_coefficients[..., None] - distances / 2).argmax(axis=1)
    is_member = best_types[:, None] == np.arange(len(model.means))[:, None]
    return is_member & (cells.slot_mask[:, None] > 0), distances


def _update_shifts(model: SharedMixture, cells: PaddedCells) -> SharedMixture:
    """Center each sample on its mean, as SampleQC does, unless outliers bias the mean."""
    step = _compute_mean_residuals(model, cells, _assign_cells(model, cells)[0])
    # All samples have outliers; the bias that they have in common is not a shift.
    mean_model = replace(model, shifts=model.shifts + step - np.median(step, axis=0))
    core_model = model
    for _ in range(CORE_STEPS):
        core_model = replace(
            core_model,
            shifts=core_model.shifts
            + _compute_mean_residuals(core_model, cells, _get_core_mask(core_model, cells)),
        )
    core_fractions, mean_model_fractions = (
        _get_core_mask(candidate, cells).sum(axis=(1, 2)) / cells.slot_mask.sum(axis=1)
        for candidate in (core_model, mean_model)
    )
    is_biased = (core_fractions < np.median(core_fractions) - MIN_CORE_DEFICIT) & (
        core_fractions > mean_model_fractions + MIN_CORE_GAIN
    )
    return replace(model, shifts=np.where(is_biased[:, None], core_model.shifts, mean_model.shifts))


def _get_core_mask(model: SharedMixture, cells: PaddedCells) -> np.ndarray:
    members, distances = _assign_cells(model, cells)
    return members & (distances < chdtri(cells.metric_count, CORE_ALPHA))


def _compute_mean_residuals(
    model: SharedMixture, cells: PaddedCells, members: np.ndarray
) -> np.ndarray:
    counts = members.sum(axis=2)[..., None]
    residuals = members @ cells.values - counts * model.centers
    return residuals.sum(axis=1) / (counts.sum(axis=1) + EPSILON)


def _run_concentration_step(model: SharedMixture, cells: PaddedCells) -> SharedMixture:
    """Refit each type to the closer half of its cells, and rescale to the χ² median."""
    metric_count = cells.metric_count
    members, distances = _assign_cells(model, cells)
    means, covariances = model.means.copy(), model.covariances.copy()
    for k in np.flatnonzero(members.sum(axis=(0, 2)) > MIN_CELLS_PER_METRIC * metric_count):
        residuals = (cells.values - model.shifts[:, None])[members[:, k]]
        member_distances = distances[:, k][members[:, k]]
        inner_half = residuals[member_distances <= np.median(member_distances)]
        means[k] = inner_half.mean(axis=0)
        scatter = np.cov(inner_half.T).reshape(metric_count, metric_count) + RIDGE * np.eye(
            metric_count
        )
        centered = residuals - means[k]
        median = np.median((centered @ np.linalg.inv(scatter) * centered).sum(axis=1))
        covariances[k] = scatter * max(median, RIDGE) / chdtri(metric_count, 0.5)
    counts = members.sum(axis=2) + 1
    proportions = counts / counts.sum(axis=1, keepdims=True)
    return replace(model, means=means, covariances=covariances, shares=proportions)
