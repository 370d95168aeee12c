"""QC-DR's cutoffs and flags: where a value lies in the background's distribution."""

from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np
import pandas as pd

from rnaverdict.cohort.cutoff_table import LEVELS, UserCutoffs
from rnaverdict.schema.metrics import DECIMALS, FLAGGED_METRICS, METRICS
from rnaverdict.verdict.settings import Settings

# With two samples the worse one would always be flagged.
MIN_BACKGROUND = 3
BOOTSTRAP_DRAWS = 1000
BOOTSTRAP_VALUES_PER_BLOCK = 500_000
INTERVAL_QUANTILES = (0.025, 0.975)
CUTOFF_COLUMNS = (*LEVELS, "source", "warn_low", "warn_high", "fail_low", "fail_high", "background")

# Maps rows of values, in which high is bad, to each row's cutoff for each alpha.
type CutoffRule = Callable[[np.ndarray, Sequence[float]], np.ndarray]


def _compute_qcdr_cutoffs(values: np.ndarray, alphas: Sequence[float]) -> np.ndarray:
    # mean + z * SD, where QC-DR's z leaves 2 * alpha in the upper tail.
    z = [-NormalDist().inv_cdf(2 * alpha) for alpha in alphas]
    return values.mean(axis=1, keepdims=True) + values.std(axis=1, keepdims=True) * z


def _compute_percentile_cutoffs(values: np.ndarray, alphas: Sequence[float]) -> np.ndarray:
    return np.quantile(values, [1 - alpha for alpha in alphas], axis=1).T


CUTOFF_FUNCTIONS: dict[str, CutoffRule] = {
    "qcdr": _compute_qcdr_cutoffs,
    "percentile": _compute_percentile_cutoffs,
}


def find_cutoffs(
    background: pd.DataFrame, user_cutoffs: UserCutoffs, settings: Settings
) -> pd.DataFrame:
    """Return each flagged metric's cutoffs, their source and 95% bootstrap intervals.

    A level that `user_cutoffs` does not set is computed from `background`.
    """
    rows = [
        _compute_metric_cutoffs(name, background[name].dropna(), user_cutoffs, settings)
        for name in FLAGGED_METRICS
    ]
    cutoffs = pd.DataFrame(rows, pd.Index(FLAGGED_METRICS, name="metric"), CUTOFF_COLUMNS)
    return cutoffs.round(DECIMALS)


def _compute_metric_cutoffs(
    metric: str, values: pd.Series, user_cutoffs: UserCutoffs, settings: Settings
) -> dict[str, object]:
    user_values = user_cutoffs.values.get(metric, {})
    row: dict[str, object] = {**user_values, "background": len(values)}
    sources = dict.fromkeys(user_values, "user")
    levels = [level for level in LEVELS if level not in user_values]
    if levels and len(values) >= MIN_BACKGROUND:
        alphas = {"warn": settings.warn_alpha, "fail": settings.fail_alpha}
        alphas |= user_cutoffs.alphas.get(metric, {})
        level_alphas = [alphas[level] for level in levels]
        rule, sign = CUTOFF_FUNCTIONS[settings.cutoff_rule], _get_bad_direction(metric)
        # Sorted, so that the order of the samples does not change the draws.
        signed_values = np.sort(sign * values.to_numpy())
        estimates = sign * rule(signed_values[None, :], level_alphas)[0]
        draws = sign * _bootstrap_cutoffs(signed_values, rule, level_alphas, settings.seed)
        lows, highs = np.quantile(draws, INTERVAL_QUANTILES, axis=0)
        for level, estimate, low, high in zip(levels, estimates, lows, highs, strict=True):
            row |= {level: estimate, f"{level}_low": low, f"{level}_high": high}
            sources[level] = settings.cutoff_rule
    if len(set(sources.values())) > 1:
        row["source"] = ", ".join(f"{level}: {sources[level]}" for level in LEVELS)
    elif sources:
        row["source"] = next(iter(sources.values()))
    return row


def _bootstrap_cutoffs(
    values: np.ndarray, rule: CutoffRule, alphas: Sequence[float], seed: int
) -> np.ndarray:
    rng = np.random.default_rng(seed)
    block_size = max(1, BOOTSTRAP_VALUES_PER_BLOCK // len(values))
    sizes = [
        min(block_size, BOOTSTRAP_DRAWS - start) for start in range(0, BOOTSTRAP_DRAWS, block_size)
    ]
    return np.concatenate([rule(rng.choice(values, (n, len(values))), alphas) for n in sizes])


def _get_bad_direction(metric: str) -> int:
    return 1 if METRICS[metric].bad_direction == "high" else -1


def assign_flags(
    metrics: pd.DataFrame, cutoffs: pd.DataFrame, background: pd.DataFrame
) -> pd.DataFrame:
    """Return `pass`, `warn` or `fail` for each flagged metric; NaN without value or cutoff."""
    flags = pd.DataFrame(np.nan, metrics.index, list(FLAGGED_METRICS), dtype=object)
    for name in FLAGGED_METRICS:
        if cutoffs.loc[name, list(LEVELS)].isna().all():
            continue
        values, background_values = metrics[name], background[name].dropna()
        # A value equal to a cutoff is flagged, as in QC-DR, unless it equals the median too: a
        # constant metric must flag no sample.
        is_median = values == (
            background_values.median() if len(background_values) >= MIN_BACKGROUND else np.nan
        )
        flags.loc[values.notna(), name] = "pass"
        for level in LEVELS:
            excess = _get_bad_direction(name) * (values - cutoffs.at[name, level])
            flags.loc[(excess > 0) | ((excess == 0) & ~is_median), name] = level
    return flags
