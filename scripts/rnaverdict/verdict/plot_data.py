"""The statistics that the reports draw, as JSON data that is stored with the results."""

from typing import Any

import numpy as np
import pandas as pd

from rnaverdict.cohort.metric_table import parse_user_columns
from rnaverdict.schema.files import FORMAT_VERSION, read_json
from rnaverdict.schema.metrics import METRICS
from rnaverdict.verdict.expression_map import build_expression_map
from rnaverdict.verdict.heatmap import order_heatmap_rows
from rnaverdict.verdict.result import Judgement
from rnaverdict.verdict.trends import Trends

NO_BATCH = ""
MIN_BARS, MAX_BARS = 12, 40
BAND_QUANTILES = (0.05, 0.95)
DIGITS = 4


def build_plot_data(judgement: Judgement) -> dict[str, Any]:
    """Return the content of plot_data.json for `judgement`."""
    cohort = judgement.cohort
    background = judgement.reference or cohort
    metrics = cohort.metrics
    background_metrics = background.measured
    batches = metrics["batch"].fillna(NO_BATCH)
    means = metrics[list(METRICS)].groupby(batches).mean()
    return {
        "format_version": FORMAT_VERSION,
        "evidence": judgement.evidence,
        "heatmap_order": order_heatmap_rows(judgement.flags.set_index("sample")),
        "background_samples": len(background_metrics),
        "distributions": {
            name: _build_distribution(metrics[name], background_metrics[name], means[name])
            for name in METRICS
            if metrics[name].notna().any()
        },
        "rrna_points": _to_rounded_list(
            background_metrics[["unique_reads", "rrna_reads"]].dropna()
        ),
        "gene_body": _build_curve_band(cohort.gene_body, background.gene_body, batches),
        "expression": _build_curve_band(cohort.histogram, background.histogram, batches),
        "batch_quartiles": _compute_batch_quartiles(metrics, batches),
        "expression_map": _read_expression_map(judgement) or build_expression_map(judgement),
        "trends": _serialize_trends(judgement.trends),
    }


def _read_expression_map(judgement: Judgement) -> dict[str, Any] | None:
    """Return the input's stored map if it was drawn with counts that only its baseline had."""
    baseline, cohort = judgement.reference, judgement.cohort
    if baseline is None or baseline.expression is not None or cohort.expression_measures is None:
        return None
    path = next(iter(cohort.directories)) / "plot_data.json"
    stored = read_json(path)["expression_map"] if path.exists() else None
    return stored if stored and {*stored["samples"]} <= {*cohort.metrics.index} else None


def _serialize_trends(trends: Trends | None) -> dict[str, Any] | None:
    if trends is None or not trends.charts:
        return None
    return {
        "runs": list(trends.runs.index),
        "samples": trends.runs.tolist(),
        "charts": {
            name: chart.round(DIGITS).astype(object).where(chart.notna(), None).to_dict("list")
            for name, chart in trends.charts.items()
        },
    }


def _build_distribution(
    values: pd.Series, background: pd.Series, means: pd.Series
) -> dict[str, Any]:
    background_values = background.dropna()
    all_values = np.concatenate([values.dropna(), background_values])
    bar_count = int(np.clip(len(background_values), MIN_BARS, MAX_BARS))
    low, high = all_values.min(), all_values.max()
    margin = 0 if high > low else (abs(high) or 1) / MIN_BARS
    counts, edges = np.histogram(
        background_values, bar_count, (low - margin * (low != 0), high + margin)
    )
    return {
        "edges": edges.tolist(),
        "counts": counts.tolist(),
        "batch_means": means.dropna().round(DIGITS).to_dict(),
    }


def _build_curve_band(
    curves: pd.DataFrame | None, background: pd.DataFrame | None, batches: pd.Series
) -> dict[str, Any] | None:
    """Return the quantiles and mean of `background`, and each batch's mean of `curves`."""
    if curves is None:
        return None
    means = curves.T.groupby(batches).mean()
    band: dict[str, Any] = {
        "batch_means": dict(zip(means.index, _to_rounded_list(means), strict=True))
    }
    # Histograms with other bins cannot share an axis.
    if background is not None and background.index.equals(curves.index):
        band["low"], band["high"] = _to_rounded_list(
            np.quantile(background, BAND_QUANTILES, axis=1)
        )
        band["mean"] = _to_rounded_list(background.mean(axis=1))
    return band


def _compute_batch_quartiles(metrics: pd.DataFrame, batches: pd.Series) -> dict[str, Any]:
    """Return the three quartiles of each numeric column of `metrics` in each batch."""
    numbers = parse_user_columns(metrics).select_dtypes("number").dropna(axis=1, how="all")
    if numbers.empty:
        return {}
    quartiles = numbers.groupby(batches).quantile(np.array([0.25, 0.5, 0.75]))
    tables = {name: column.unstack().dropna() for name, column in quartiles.items()}
    return {
        name: dict(zip(t.index, _to_rounded_list(t), strict=True)) for name, t in tables.items()
    }


def _to_rounded_list(values: Any) -> list[Any]:
    return np.asarray(values, dtype=float).round(DIGITS).tolist()
