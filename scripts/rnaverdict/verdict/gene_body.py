"""The distance of each gene-body curve from the other samples' curves."""

import numpy as np
import pandas as pd

from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.metrics import RELATIVE_METRICS

MIN_CURVES = 2


def compare_curves(cohort: Cohort, baseline: Cohort | None) -> pd.DataFrame:
    """Return each sample's `gene_body_deviation` and `gene_body_ks`, within its protocol.

    The deviation is the summed absolute distance from the background's mean curve. The KS statistic
    is against the median curve of the sample's batch, or of `baseline`.
    """
    result = pd.DataFrame(np.nan, cohort.metrics.index, list(RELATIVE_METRICS))
    background = baseline or cohort
    if cohort.gene_body is None or background.gene_body is None:
        return result
    samples = cohort.metrics.loc[cohort.gene_body.columns]
    protocols = background.metrics.loc[background.gene_body.columns, "protocol"]
    for protocol, members in samples.groupby("protocol", dropna=False):
        is_comparable = protocols.isna() | (protocols == protocol) | pd.isna(protocol)
        peer_curves = background.gene_body.loc[:, is_comparable].to_numpy().T
        if len(peer_curves) < MIN_CURVES:
            continue
        curves = cohort.gene_body[members.index].to_numpy().T
        statistics = np.full(len(members), np.nan)
        batches = pd.factorize(members["batch"] if baseline is None else np.zeros(len(members)))[0]
        for rows in members.groupby(batches).indices.values():
            median_inputs = curves[rows] if baseline is None else peer_curves
            if len(median_inputs) >= MIN_CURVES:
                median = np.sort(np.median(median_inputs, axis=0))
                statistics[rows] = [
                    _compute_ks_statistic(curve, median) for curve in np.sort(curves[rows])
                ]
        deviations = np.abs(curves - peer_curves.mean(axis=0)).sum(axis=1)
        result.loc[members.index] = np.column_stack([deviations, statistics])
    return result


def _compute_ks_statistic(first: np.ndarray, second: np.ndarray) -> float:
    """Return the two-sample Kolmogorov-Smirnov statistic of equal-length sorted arrays."""
    points = np.concatenate([first, second])
    cumulative_counts = [series.searchsorted(points, side="right") for series in (first, second)]
    return np.abs(cumulative_counts[0] - cumulative_counts[1]).max() / len(first)
