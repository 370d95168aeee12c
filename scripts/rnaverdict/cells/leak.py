"""Detect a population of leaked cells in a sample, and compute each cell's odds.

As in SampleQC, the model reduces features as fast as counts. In real cells they decrease more
slowly, but such a model matches small nuclei with ambient mitochondrial RNA, and excludes them.
"""

import numpy as np

from rnaverdict.cells.mixture import MixtureModel, compute_t_density
from rnaverdict.cells.readers.metrics import LOGIT_MITO
from rnaverdict.cells.search import SearchResult
from rnaverdict.cells.space import StandardizedSample

# Damaged components are accepted if they gain MIN_LEAK_GAIN in log likelihood, and either lie
# CLEAR_LEAK_SDS from their types or the alternative adds less than this fraction of their gain.
MIN_LEAK_GAIN, CLEAR_LEAK_SDS, MAX_ALTERNATIVE_GAIN_FRACTION = 5.0, 5.0, 0.2
# Below this, as in nuclei, mito may be ambient RNA, whose fraction is higher in any small cell.
AMBIENT_MITO_PCT = 2
# A type counts as leaked if it lies this close to the leak line of a type this many times larger.
MAX_ORTHOGONAL_SDS, MIN_PARENT_RATIO = 1.0, 2


def select_model(sample: StandardizedSample, search_result: SearchResult) -> MixtureModel:
    """Return the model with damaged components if `search_result` supports a leak.

    Otherwise drop them, or return the alternative model, in which their cells form a type.
    """
    model = search_result.model
    if search_result.leak_gain < MIN_LEAK_GAIN or not model.leak.any():
        return model.drop_leak()
    squared_leak_norms = model.leak @ np.linalg.inv(model.covariances) @ model.leak
    is_clear = model.severity * np.sqrt(model.shares @ squared_leak_norms) > CLEAR_LEAK_SDS
    fits_well = search_result.alternative_gain < MAX_ALTERNATIVE_GAIN_FRACTION * (
        search_result.leak_gain - MIN_LEAK_GAIN
    )
    may_be_ambient = (
        LOGIT_MITO in sample.metrics and sample.standardize_mito_pct(AMBIENT_MITO_PCT) > 0
    )
    return (
        model if is_clear or (fits_well and not may_be_ambient) else search_result.alternative_model
    )


def compute_leak_log_odds(values: np.ndarray, model: MixtureModel) -> np.ndarray:
    """Return the log density ratio of leaked to intact components at `values`.

    The densities are one-sided: at least as leaked as a damaged component, against no more leaked
    than a healthy type.
    """
    if not model.leak.any():
        return np.full(len(values), -np.inf)

    def compute_density(
        proportions: np.ndarray, means: np.ndarray, covariances: np.ndarray, sign: int
    ) -> np.ndarray:
        projection, squared_residual = _project_onto_leak(values, means, covariances, model.leak)
        return compute_t_density(
            squared_residual + np.minimum(projection * sign, 0) ** 2, proportions, covariances
        ).sum(axis=0)

    # The damaged components have one severity, so cells of another severity are fitted as types.
    projection, squared_residual = _project_onto_leak(
        model.means, model.means, model.covariances, model.leak
    )
    is_parent = (projection > CLEAR_LEAK_SDS / 2) & (squared_residual < MAX_ORTHOGONAL_SDS**2)
    is_leaked = (is_parent & (model.shares[:, None] > MIN_PARENT_RATIO * model.shares)).any(axis=0)
    intact_proportions = model.shares * (1 - model.leaked_share)
    leaked_density = compute_density(
        model.shares - intact_proportions,
        model.damaged_component_means,
        model.damaged_component_covariances,
        1,
    )
    leaked_density += compute_density(
        intact_proportions * is_leaked, model.means, model.covariances, 1
    )
    return np.log(
        leaked_density
        / compute_density(intact_proportions * ~is_leaked, model.means, model.covariances, -1)
    )


def _project_onto_leak(
    points: np.ndarray, means: np.ndarray, covariances: np.ndarray, leak: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the SDs along `leak` and the squared distance from its line, as (means, points)."""
    offsets, precisions = points - means[:, None], np.linalg.inv(covariances)
    direction = precisions @ leak
    projection = (offsets @ direction[..., None])[..., 0] / np.sqrt(direction @ leak)[:, None]
    return projection, np.abs((offsets @ precisions * offsets).sum(axis=-1) - projection**2)
