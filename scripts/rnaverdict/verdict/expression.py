"""Expression on the one scale that histograms, endpoints, rules and plots share."""

import numpy as np
import pandas as pd

BIN_WIDTH = 0.25
# Enough for a gene that has every read: log2 of a million is under 20.
BIN_COUNT = 80


def compute_log_cpm(counts: pd.DataFrame) -> pd.DataFrame:
    """Return log2(CPM + 1) of `counts`, genes by samples; NaN for an all-zero sample."""
    levels = _apply_log_cpm(counts.to_numpy(dtype=float, na_value=np.nan, copy=True))
    return pd.DataFrame(levels, counts.index, counts.columns, copy=False)


def compute_expression_histogram(counts: pd.DataFrame) -> pd.DataFrame:
    """Count each sample's genes in right-closed bins of log2(CPM + 1) above zero."""
    columns = []
    for _, sample in counts.items():
        levels = _apply_log_cpm(sample.to_numpy(dtype=float, copy=True))
        bins = np.ceil(levels[levels > 0] / BIN_WIDTH).astype(int) - 1
        columns.append(np.bincount(bins, minlength=BIN_COUNT))
    labels = [f"({i * BIN_WIDTH:g},{(i + 1) * BIN_WIDTH:g}]" for i in range(BIN_COUNT)]
    return pd.DataFrame(np.transpose(columns), pd.Index(labels, name="bin"), counts.columns)


def _apply_log_cpm(values: np.ndarray) -> np.ndarray:
    """Transform `values` in place, since a count matrix can fill most of the memory."""
    totals = values.sum(axis=0)
    values *= 1e6 / np.where(totals > 0, totals, np.nan)
    values += 1
    return np.log2(values, out=values)
