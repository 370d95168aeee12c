"""How well scores separate high-quality samples from low-quality ones."""

from statistics import NormalDist

import numpy as np
import pandas as pd

CONFIDENCE = 0.95
_GRID = np.linspace(0, 1, 10_001)


def compute_auc_row(scores: pd.Series, high: pd.Series) -> dict[str, float]:
    """Return class sizes, AUC (Mann-Whitney) and its interval, for scored, labeled samples."""
    scores, is_high = _align_scores(scores, high)
    high_count, low_count = int(is_high.sum()), int((~is_high).sum())
    auc = lower = upper = np.nan
    if high_count and low_count:
        auc = (scores.rank()[is_high].sum() - high_count * (high_count + 1) / 2) / (
            high_count * low_count
        )
        lower, upper = compute_auc_interval(auc, high_count, low_count)
    return {
        "low_samples": low_count,
        "high_samples": high_count,
        "auc": auc,
        "auc_lower": lower,
        "auc_upper": upper,
    }


def compute_auc_interval(auc: float, high_count: int, low_count: int) -> tuple[float, float]:
    """Return Newcombe's (2006) score interval for `auc`.

    Unlike DeLong's or a bootstrap's, it keeps a width when a few low samples separate perfectly.
    """
    n_star = (high_count + low_count) / 2 - 1
    inflation = 1 + n_star * ((1 - _GRID) / (2 - _GRID) + _GRID / (1 + _GRID))
    variance = _GRID * (1 - _GRID) * inflation / (high_count * low_count)
    z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    plausible = np.append(_GRID[np.abs(_GRID - auc) <= z * np.sqrt(variance)], auc)
    return float(plausible.min()), float(plausible.max())


def compute_roc_curve(scores: pd.Series, high: pd.Series) -> pd.DataFrame:
    """Return for each `cutoff` the fractions of low and high samples with a score <= it."""
    scores, is_high = _align_scores(scores, high)
    cutoffs = np.unique(scores) if is_high.nunique() == 2 else np.array([])

    def compute_ecdf(members: pd.Series) -> np.ndarray:
        return np.searchsorted(np.sort(members), cutoffs, side="right") / max(len(members), 1)

    return pd.DataFrame(
        {
            "cutoff": cutoffs,
            "low_caught": compute_ecdf(scores[~is_high]),
            "high_lost": compute_ecdf(scores[is_high]),
        }
    )


def _align_scores(scores: pd.Series, high: pd.Series) -> tuple[pd.Series, pd.Series]:
    scores = scores.reindex(high.index).dropna()
    return scores, high[scores.index].astype(bool)
