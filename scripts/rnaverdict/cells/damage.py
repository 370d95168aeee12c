"""The posterior rule: each cell's odds of low quality, given the types of its sample.

The odds do not depend on other samples, a seed or the row order. For a given fit, a further leak
never lowers them. docs/single-cell-method.md has the equations.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

from rnaverdict.cells.leak import compute_leak_log_odds, select_model
from rnaverdict.cells.mixture import MixtureModel
from rnaverdict.cells.readers.metrics import LOG_COUNTS, LOGIT_MITO, NUCLEAR_FRACTION, SPIKE_IN_PCT
from rnaverdict.cells.search import search_models
from rnaverdict.cells.space import (
    DAMAGE_MARKERS,
    LEAK_METRICS,
    MIN_SD,
    SIZE_METRICS,
    StandardizedSample,
)

# The minimum for estimating a sample's dispersion or a type.
MIN_CELLS = 20
# The conventional limit for damage markers; a wider one for size, in which healthy types differ.
MARKER_SDS, SIZE_SDS = 3.0, 3.5
# The conventional threshold for human cells, below which mito does not indicate damage, and a
# higher one for rejecting a whole type.
HEALTHY_MITO_PCT, HEALTHY_TYPE_MITO_PCT = 10, 15
# Broken cells are heterogeneous. A type is debris if its SD product exceeds the sample's by
# DEBRIS_AREA, or if it is DYING_SDS from the main type in both size and a damage marker.
DEBRIS_AREA, DYING_SDS = 3.0, 2.0


def call_damaged_cells(samples: Sequence[StandardizedSample]) -> pd.DataFrame:
    """Return `outlier_probability` and `reason` for the cells of `samples`, concatenated."""
    search_results = search_models(
        [sample.values for sample in samples], [sample.start for sample in samples]
    )
    probabilities, reasons = [], []
    for sample, search_result in zip(samples, search_results, strict=True):
        log_odds = compute_reason_log_odds(sample, select_model(sample, search_result))
        probabilities.append(expit(np.max(list(log_odds.values()), axis=0)))
        reasons.append(
            np.select([reason_odds > 0 for reason_odds in log_odds.values()], list(log_odds), "")
        )
    return pd.DataFrame(
        {"outlier_probability": np.concatenate(probabilities), "reason": np.concatenate(reasons)}
    )


def compute_reason_log_odds(
    sample: StandardizedSample, model: MixtureModel
) -> dict[str, np.ndarray]:
    """Return each cell's log odds per reason, the most specific reason first.

    They are 4.5 (D² - 1), where D is the distance to the nearest healthy type in units of the
    limits. For "damaged", the leak's log odds apply if they are higher.
    """
    # The whole sample counts as a type, so that a narrow type cannot tighten the limits.
    centers = [np.zeros(len(sample.metrics))]
    sds = [np.ones(len(sample.metrics))]
    for index in _find_healthy_types(sample, model):
        centers.append(model.means[index])
        sds.append(_get_bounded_sds(sample, model)[index])
    size_deficit, marker_excess, other_deviation = np.stack(
        [
            _compute_adverse_deviations(sample, sample.values, *type_parameters, HEALTHY_MITO_PCT)
            for type_parameters in zip(centers, sds, strict=True)
        ],
        1,
    )
    # In units of the limits: 1 is the boundary of a type.
    damage_distance, other_deviation = (
        np.hypot(size_deficit / SIZE_SDS, marker_excess / MARKER_SDS),
        other_deviation / SIZE_SDS,
    )
    # Healthy types differ in mito, but a nuclear fraction measures the lost cytoplasm itself.
    # So a whole cell with one above the sample's median is compared only with the whole sample.
    is_nuclear_marker = np.isin(sample.metrics, NUCLEAR_FRACTION) & (sample.worse > 0)
    damage_distance[1:, (sample.values[:, is_nuclear_marker] > 0).any(axis=1)] = np.inf
    # Gaussian tails against a flat density that equals them at the limit.
    damage_odds, atypical_odds = (
        MARKER_SDS**2 / 2 * (distance.min(axis=0) ** 2 - 1)
        for distance in (damage_distance, np.maximum(damage_distance, other_deviation))
    )
    has_marker = marker_excess[0] > 1
    leak_odds = compute_leak_log_odds(sample.values, model)
    return {
        "damaged": np.maximum(leak_odds, np.where(has_marker, damage_odds, -np.inf)),
        "debris": damage_odds,
        "atypical": atypical_odds,
    }


def _compute_adverse_deviations(
    sample: StandardizedSample,
    values: np.ndarray,
    center: np.ndarray,
    sds: np.ndarray,
    mito_pct: float,
) -> np.ndarray:
    """Return the size deficit, marker excess and other adverse deviation of `values`, in SDs."""
    z = (values - center) / sds
    z = np.where(sample.worse == 0, np.abs(z), np.maximum(z * sample.worse, 0))
    if LOGIT_MITO in sample.metrics:
        mito_index = sample.metrics.index(LOGIT_MITO)
        z[:, mito_index] *= values[:, mito_index] > sample.standardize_mito_pct(mito_pct)
    is_other_metric = ~np.isin(sample.metrics, LEAK_METRICS)
    size_indices, marker_indices = _get_size_and_marker_indices(sample)
    size_indices += [index for index, name in enumerate(sample.metrics) if name == SPIKE_IN_PCT]
    size_deficit, other_deviation = (
        z[:, columns].max(axis=1, initial=0) for columns in (size_indices, is_other_metric)
    )
    return np.array([size_deficit, np.linalg.norm(z[:, marker_indices], axis=1), other_deviation])


def _get_size_and_marker_indices(sample: StandardizedSample) -> tuple[list[int], list[int]]:
    """Return the column indices. The size metric is the features, or else the counts."""
    size_indices, marker_indices = (
        [sample.metrics.index(name) for name in names if name in sample.metrics]
        for names in (SIZE_METRICS, DAMAGE_MARKERS)
    )
    return size_indices[:1], marker_indices


def _find_healthy_types(sample: StandardizedSample, model: MixtureModel) -> np.ndarray:
    """Return the indices of the healthy types.

    These have at least `MIN_CELLS` cells, an SD product of at most `DEBRIS_AREA`, and neither a
    damage nor an ambient signature. High mito alone is no damage signature: heart, kidney and liver
    have such healthy types.
    """
    main_type, sds = model.shares.argmax(), _get_bounded_sds(sample, model)
    size_indices, marker_indices = _get_size_and_marker_indices(sample)
    area = sds[:, size_indices + marker_indices or slice(None)].prod(axis=1)
    size_deficit, marker_excess, _ = _compute_adverse_deviations(
        sample, model.means, model.means[main_type], sds[main_type], HEALTHY_TYPE_MITO_PCT
    )
    is_dying = np.minimum(size_deficit, marker_excess) > DYING_SDS
    is_common = model.shares * len(sample.values) >= MIN_CELLS
    # A type whose counts overlap those of the empty droplets is their upper tail.
    is_counts_metric = np.isin(sample.metrics, LOG_COUNTS)
    is_ambient = ((model.means - SIZE_SDS * sds)[:, is_counts_metric] < sample.ambient).any(axis=1)
    return np.flatnonzero(is_common & (area <= DEBRIS_AREA) & ~is_dying & ~is_ambient)


def _get_bounded_sds(sample: StandardizedSample, model: MixtureModel) -> np.ndarray:
    return np.maximum(model.sds, MIN_SD / sample.scales * (sample.worse != 0))
