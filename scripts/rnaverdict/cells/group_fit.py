"""Fit the cell types of a sample group, with a shift and proportions per sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, chdtri, fdtrc, fdtri

from rnaverdict.cells.mcd import SharedMixture, fit_mcd
from rnaverdict.cells.mixture import (
    EPSILON,
    TAIL_DF,
    MixtureModel,
    PaddedCells,
    compute_t_density,
    compute_t_weights,
    solve_batched,
    subsample_evenly,
)
from rnaverdict.cells.readers.metrics import convert_to_natural_units, get_adverse_sign
from rnaverdict.cells.search import (
    FULL_FIT_STEPS,
    SEARCH_CELLS,
    SHORT_FIT_STEPS,
    SearchResult,
    search_models,
)
from rnaverdict.cells.settings import CellSettings
from rnaverdict.cells.space import MAX_Z, MIN_RESOLUTION, estimate_robust_sd

# Subsample sizes: (approximate cells per group, minimum cells per sample).
SHIFT_CELLS, MCD_CELLS = (10_000, 250), (60_000, 2000)
QQ_POINTS = 80
# With fewer cells in a whole group, its covariance is too uncertain to exclude any.
MIN_CELLS_PER_METRIC = 10
# SampleQC's users omit low-quality clusters from K. Here those below this fraction are dropped.
MAX_LOW_QUALITY_FRACTION = 0.15


@dataclass(frozen=True)
class GroupFit:
    """The fit of one sample group.

    `cells` is in input order. `shifts` are relative to the group's median, in metric units.
    """

    cells: pd.DataFrame
    shifts: np.ndarray
    sds: pd.Series
    description: dict[str, Any]


def fit_group(
    samples: Sequence[np.ndarray],
    kept_samples: Sequence[np.ndarray],
    resolution: pd.Series,
    k: int | None,
    settings: CellSettings,
) -> GroupFit:
    """Fit a shared mixture to `kept_samples`, and assign all cells of the sorted `samples`.

    `resolution` is the minimum SD of a type, indexed by metric. If `k` is None, it is selected
    automatically.
    """
    metrics, is_chi2 = list(resolution.index), settings.rule == "chi2"
    origins = np.array([np.median(cells, axis=0) for cells in kept_samples])
    scales = estimate_robust_sd(
        np.vstack([x - origin for x, origin in zip(kept_samples, origins, strict=True)])
    )
    samples, kept_samples = (
        [
            np.clip((x - sample_origin) / scales, -MAX_Z, MAX_Z)
            for x, sample_origin in zip(part, origins, strict=True)
        ]
        for part in (samples, kept_samples)
    )
    zeros = np.zeros(len(metrics))
    initial_model = MixtureModel.create_initial(
        zeros, zeros, np.maximum(resolution.to_numpy() / scales, MIN_RESOLUTION)
    )
    search_result, types = _fit_shared_types(kept_samples, initial_model, k)
    if is_chi2:
        healthy = types if k else types.select_types(~_is_low_quality_cluster(types, metrics))
        types = fit_mcd(healthy, _pad_samples(kept_samples, *MCD_CELLS))
    types = types.select_types(np.argsort(-types.shares.mean(axis=0), kind="stable"))

    offsets = types.shifts * scales + origins
    center = np.median(offsets, axis=0)
    means = [dict(zip(metrics, m.tolist(), strict=True)) for m in types.means * scales + center]
    means = [mean | convert_to_natural_units(mean) for mean in means]
    is_excluded = np.array(
        [np.any([test.matches(mean) for test in settings.criteria]) for mean in means]
    )
    df = None if is_chi2 else TAIL_DF
    cells = _assign_components(samples, types, is_excluded, df, settings.alpha)
    components = [
        {
            "component": index + 1,
            "role": "excluded" if is_excluded[index] else "healthy",
            "share": float((cells["component"] == index + 1).mean()),
            "mean": mean,
            "covariance": (types.covariances[index] * np.outer(scales, scales)).tolist(),
        }
        for index, mean in enumerate(means)
    ]
    tail_probabilities = np.geomspace(0.98, max(0.5 / len(cells), 1e-4), QQ_POINTS)
    description = {
        "k": len(components),
        "k_given": k is not None,
        "converged": types.converged,
        "judged": bool(cells["p_value"].notna().any()),
        "tail_df": df,
        "ellipse_distance": float(_get_distance_quantile(settings.alpha, df, len(metrics))),
        "components": components,
        "search": {
            "cells": search_result.cell_count,
            "k": search_result.model.k,
            "needed_gain": search_result.min_gain,
            "gains": [
                {"k": k, "gain": gain} for k, gain in enumerate(search_result.gains, start=2)
            ],
        },
        "qq": {
            "expected": _get_distance_quantile(tail_probabilities, df, len(metrics))
            .round(3)
            .tolist(),
            "observed": np.quantile(cells["mahalanobis"], 1 - tail_probabilities).round(3).tolist(),
        },
    }
    sds = pd.Series(types.shares.mean(axis=0) @ types.sds * scales, metrics)
    return GroupFit(cells, offsets - center, sds, description)


def _fit_shared_types(
    samples: Sequence[np.ndarray], initial_model: MixtureModel, k: int | None
) -> tuple[SearchResult, SharedMixture]:
    """Align `samples` to the types of the largest one, then to the types of the pooled cells."""
    cells = _pad_samples(samples, *SHIFT_CELLS)
    search_result = search_models([max(samples, key=len)], [initial_model], k)[0]
    types = _align_samples(search_result.model, cells, np.zeros((len(samples), cells.metric_count)))
    if len(samples) > 1:
        cells_per_sample = max(1, 2 * SEARCH_CELLS // len(samples))
        shifted_samples = [
            subsample_evenly(x, cells_per_sample) - shift
            for x, shift in zip(samples, types.shifts, strict=True)
        ]
        search_result = search_models([np.vstack(shifted_samples)], [initial_model], k)[0]
        types = _align_samples(search_result.model, cells, types.shifts)
    return search_result, types


def _align_samples(model: MixtureModel, cells: PaddedCells, shifts: np.ndarray) -> SharedMixture:
    """Fit the shifts from one start per type, since a sample's median may lie in any type."""
    proportions = np.tile(model.shares, (len(shifts), 1))
    types = SharedMixture(model.means, model.covariances, shifts, proportions)
    initial_models = [types, *(replace(types, shifts=0 * shifts - mean) for mean in model.means)]
    fits, scores = zip(
        *(_fit_shifts(initial_model, cells, SHORT_FIT_STEPS) for initial_model in initial_models),
        strict=True,
    )
    best_shifts = np.array([fit.shifts for fit in fits])[
        np.argmax(scores, axis=0), range(len(shifts))
    ]
    return _fit_shifts(replace(types, shifts=best_shifts), cells, FULL_FIT_STEPS)[0]


def _fit_shifts(
    types: SharedMixture, cells: PaddedCells, step_count: int
) -> tuple[SharedMixture, np.ndarray]:
    """Fit each sample's shift and proportions to fixed `types`; also return log likelihoods."""
    precisions, prior_proportions = np.linalg.inv(types.covariances), types.shares
    for _ in range(step_count):
        distances = cells.compute_distances(types.centers, precisions)
        densities = compute_t_density(distances, types.shares, types.covariances)
        total = densities.sum(axis=1)
        responsibilities = densities * (cells.slot_mask / total)[:, None]
        mass, means, _ = cells.compute_moments(
            responsibilities * compute_t_weights(distances, cells.metric_count)
        )
        information = mass[..., None, None] * precisions
        target = (information @ (means - types.means)[..., None]).sum(axis=1)[..., 0]
        member_counts = responsibilities.sum(axis=2) + prior_proportions + EPSILON
        proportions = member_counts / member_counts.sum(axis=1, keepdims=True)
        types = replace(
            types, shifts=solve_batched(information.sum(axis=1), target), shares=proportions
        )
    return types, (np.log(total) * cells.slot_mask).sum(axis=1)


def _pad_samples(
    samples: Sequence[np.ndarray], total_cell_count: int, min_cells_per_sample: int
) -> PaddedCells:
    slot_count = max(min_cells_per_sample, total_cell_count // len(samples))
    return PaddedCells.from_samples(samples, min(slot_count, max(map(len, samples))))


def _is_low_quality_cluster(types: SharedMixture, metrics: list[str]) -> np.ndarray:
    """Mark minority types that are worse than a larger type in one metric and better in none."""
    proportions, adverse_signs = (
        types.shares.mean(axis=0),
        np.array([get_adverse_sign(name) for name in metrics]),
    )
    deviations = (types.means[:, None] - types.means) / types.sds * adverse_signs
    is_dominated = (
        (deviations.min(axis=2) > -1)
        & (deviations.max(axis=2) > 1)
        & (proportions[:, None] < proportions)
    )
    return is_dominated.any(axis=1) & (proportions < MAX_LOW_QUALITY_FRACTION)


def _assign_components(
    samples: Sequence[np.ndarray],
    types: SharedMixture,
    is_excluded: np.ndarray,
    df: float | None,
    alpha: float,
) -> pd.DataFrame:
    """Return each cell's component, distance and p-value; if `df` is None, apply the chi2 rule."""
    precisions, metric_count = np.linalg.inv(types.covariances), types.means.shape[1]
    components, min_distances = [], []
    for cells, centers, proportions in zip(samples, types.centers, types.shares, strict=True):
        offsets = cells - centers[:, None]
        distances = (offsets @ precisions * offsets).sum(axis=-1)
        components.append(
            compute_t_density(distances, proportions, types.covariances).argmax(axis=0)
        )
        min_distances.append(
            (distances if is_excluded.all() else distances[~is_excluded]).min(axis=0)
        )
    component, distance = np.concatenate(components), np.concatenate(min_distances)
    p_value = (
        fdtrc(metric_count, df, distance / metric_count) if df else chdtrc(metric_count, distance)
    )
    if len(distance) < MIN_CELLS_PER_METRIC * metric_count:
        p_value[:] = np.nan
    is_distant = (p_value < alpha) & (df is None)
    reason = np.select([is_excluded[component], is_distant], ["excluded_component", "distant"], "")
    return pd.DataFrame(
        {"component": component + 1, "mahalanobis": distance, "p_value": p_value, "reason": reason}
    )


def _get_distance_quantile(tail_probability: Any, df: float | None, metric_count: int) -> Any:
    """Return the squared distance that a type's cells exceed with `tail_probability`."""
    return (
        metric_count * fdtri(metric_count, df, 1 - tail_probability)
        if df
        else chdtri(metric_count, tail_probability)
    )
