"""The input features of a forest. Stored models depend on these definitions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from rnaverdict.schema.metrics import METRICS
from rnaverdict.verdict.cause import Assessment
from rnaverdict.verdict.checks import Check
from rnaverdict.verdict.limits import WARN
from rnaverdict.verdict.peers import MIN_PEERS, Peers
from rnaverdict.verdict.score.storage import WORST, Model

# Features are clipped to these magnitudes.
MAX_PROGRESS, MAX_DISTANCE = 5, 20
# The progress assigned to a violated absolute limit, by level.
ABSOLUTE_PROGRESS = np.array([np.nan, 1.2, 3])
_FORMATS = {"count": "{:,.0f}", "percent": "{:.1f}%", "phred": "{:.1f}"}


@dataclass(frozen=True)
class Features:
    """Feature values. `describe(row, column)` is as `detected genes (5; typical 14)`."""

    values: np.ndarray  # samples by features; NaN where there is none
    describe: Callable[[int, int], str]


def build_metric_features(model: Model, values: np.ndarray) -> Features:
    """Return the raw metric `values` as features, as in the QC-DR paper."""
    return _add_metric_descriptions(
        model, values, values, np.broadcast_to(model.imputer.median, values.shape)
    )


def build_distance_features(model: Model, floors: Mapping[str, float], peers: Peers) -> Features:
    """Return each metric's (value - expected) / hypot(floor, SD), or 0 within its floor.

    These are the features of release 0.1.0's default model, which users may have stored.
    """
    distances, expected = [], []
    for name, floor in floors.items():
        values = peers.table[name].to_numpy(float)
        scaled, metric = values, METRICS[name]
        if metric.unit == "percent" and metric.bad_direction == "high":
            scaled = -np.log2(100.5 - values.clip(0, 100))
        elif metric.unit in ("count", "percent"):
            scaled = np.log2(values.clip(0) + 1)
        expectation = peers.fit_expected_values(scaled)
        difference = np.where(
            expectation.peer_count < MIN_PEERS, np.nan, scaled - expectation.expected
        )
        distances.append(
            difference * (np.abs(difference) >= floor) / np.hypot(floor, expectation.robust_sd)
        )
        expected.append(peers.fit_expected_values(values).expected)
    rows = peers.is_query
    features = np.column_stack(distances)[rows].clip(-MAX_DISTANCE, MAX_DISTANCE).round(1)
    values = peers.table[list(floors)].to_numpy(float)
    return _add_metric_descriptions(model, features, values, np.column_stack(expected))


def _add_metric_descriptions(
    model: Model, features: np.ndarray, values: np.ndarray, expected: np.ndarray
) -> Features:
    def describe(row: int, column: int) -> str:
        metric = METRICS[model.features[column]]
        format_value = _FORMATS.get(metric.unit, "{:.2f}").format
        return _format_feature(
            metric.label, format_value(values[row, column]), format_value(expected[row, column])
        )

    return Features(features, describe)


def build_progress_features(
    names: tuple[str, ...], assessments: Mapping[str, Assessment], peers: Peers
) -> Features:
    """Return each cause's max progress: 0 at the expected value, 1 at the warn cutoff.

    So one forest serves any set of metrics. The feature `WORST` is the max over all causes.
    """
    checks = {name: assessment.checks for name, assessment in assessments.items()}
    checks[WORST] = [check for cause_checks in checks.values() for check in cause_checks]
    progress = {id(check): _compute_progress(check)[peers.is_query] for check in checks[WORST]}
    nan_row = np.full(len(peers.samples), np.nan)
    by_check = [
        np.array([nan_row, *(progress[id(c)] for c in checks.get(name, []))]) for name in names
    ]

    def describe(row: int, column: int) -> str:
        check = checks[names[column]][np.nanargmax(by_check[column][1:, row])]
        measure = check.measure
        expected = measure.from_quality(check.expected_quality)[row]
        return _format_feature(
            measure.label,
            *measure.format_values(check.values[row]),
            *measure.format_values(expected),
        )

    return Features(np.column_stack([np.fmax.reduce(p) for p in by_check]).round(2), describe)


def _compute_progress(check: Check) -> np.ndarray:
    warn_distance = check.expected_quality - check.relative[WARN]
    relative = (check.expected_quality - check.quality) / np.where(
        warn_distance > 0, warn_distance, np.nan
    )
    progress = np.fmax(relative, ABSOLUTE_PROGRESS[check.compute_levels(check.absolute)])
    return np.where(
        check.expectation.peer_count < MIN_PEERS, np.nan, progress.clip(0, MAX_PROGRESS)
    )


def _format_feature(label: str, value: str, expected: str) -> str:
    # rRNA, GC and RPL keep their capitals.
    label = label if label[1].isupper() else label[0].lower() + label[1:]
    return f"{label} ({value}; typical {expected})"
