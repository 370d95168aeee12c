"""Pearson correlations between two sets of columns, adjusted as one family of tests."""

from itertools import combinations, product

import numpy as np
import pandas as pd

MIN_PAIRS = 3
SIGNIFICANCE_LEVEL = 0.05


def correlate_columns(first: pd.DataFrame, second: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return `r`, `p_value` and the Benjamini-Hochberg `p_adjusted` for each pair of columns.

    Without `second` the pairs are those within `first`, each counted once. A pair uses the
    samples that have both values.
    """
    from scipy.special import betainc

    pairs = (
        combinations(first.items(), 2) if second is None else product(first.items(), second.items())
    )
    rows = [(x_name, y_name, *_compute_pearson(x, y)) for (x_name, x), (y_name, y) in pairs]
    table = pd.DataFrame(rows, columns=["first", "second", "samples", "r"])
    table = table.astype({"samples": int, "r": float})
    # The two-sided t test of r, written as a beta distribution so that r = 1 needs no exception.
    table["p_value"] = betainc(table["samples"] / 2 - 1, 0.5, 1 - table["r"] ** 2)
    table["p_adjusted"] = adjust_benjamini_hochberg(table["p_value"].dropna())
    table["significant"] = table["p_adjusted"] < SIGNIFICANCE_LEVEL
    return table


def adjust_benjamini_hochberg(p_values: pd.Series) -> pd.Series:
    """Return min over j >= i of p(j) * n / j for each i-th smallest of n `p_values`."""
    # scipy.stats has this too, but takes longer to import than `judge` takes to run.
    descending = p_values.sort_values(ascending=False)
    return (descending * len(descending) / np.arange(len(descending), 0, -1)).cummin()


def _compute_pearson(first: pd.Series, second: pd.Series) -> tuple[int, float]:
    values = np.array([first, second], dtype=float)
    values = values[:, ~np.isnan(values).any(axis=0)]
    sample_count = values.shape[1]
    if sample_count < MIN_PAIRS or (np.ptp(values, axis=1) == 0).any():
        return sample_count, np.nan
    return sample_count, float(np.corrcoef(values)[0, 1])
