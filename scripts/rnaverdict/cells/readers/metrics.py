"""The per-cell quantities of scater, Seurat and scanpy, and the metrics derived from them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

LOG_COUNTS, LOG_FEATS, LOGIT_MITO = "log_counts", "log_feats", "logit_mito"
SPLICE_RATIO, NUCLEAR_FRACTION, SPIKE_IN_PCT = "splice_ratio", "nuclear_fraction", "spike_in_pct"

_MITO_FRACTION_NAMES = (
    *("subsets_mito_percent", "subsets_mt_percent", "pct_counts_mt", "pct_counts_mito"),
    *("percent.mt", "percent.mito", "mito_pct", "pct_mito", "pct_mt", "mito_percent"),
    *("mt_percent", "% mito", "mito %", "mito_prop", "mito_frac", "mt_frac", "mito_fraction"),
    "mitoRatio",
)
# The names of each quantity, the preferred one first. Case and punctuation do not matter.
QUANTITIES = {
    "counts": (
        *("total_counts", "nCount_RNA", "sum", "total", "n_counts", "nUMI", "n_umis", "counts"),
        *("nCount_originalexp", "nCount_Spatial", "library_size"),
    ),
    "features": (
        *("n_genes_by_counts", "nFeature_RNA", "detected", "n_genes", "nGene", "n_features"),
        *("features", "total_features_by_counts", "total_features", "nFeature_originalexp"),
        "nFeature_Spatial",
    ),
    "mito": ("total_counts_mt", "total_counts_mito", "subsets_mito_sum", "subsets_mt_sum"),
    "mito_share": _MITO_FRACTION_NAMES,
    "spliced": ("total_spliced", "nCount_spliced", "spliced", "initial_size_spliced"),
    "unspliced": ("total_unspliced", "nCount_unspliced", "unspliced", "initial_size_unspliced"),
    "spike_in": ("altexps_ERCC_sum", "nCount_ERCC", "spike_in_counts"),
    # These tools leave the spike-ins among the genes, so the total counts include them.
    "included_spike_in_pct": (
        *("pct_counts_ercc", "percent.ercc", "subsets_ERCC_percent", "pct_counts_spike"),
    ),
    "adt_counts": ("total_counts_adt", "nCount_ADT", "altexps_ADT_sum"),
    "adt_features": ("n_adt_by_counts", "nFeature_ADT", "altexps_ADT_detected"),
}


def _compute_log10(counts: pd.Series) -> pd.Series:
    return np.log10(counts.clip(lower=1))


def _compute_logit_mito(mito: pd.Series, counts: pd.Series) -> pd.Series:
    return np.log((mito + 1) / (counts - mito + 1))


def _compute_splice_ratio(spliced: pd.Series, unspliced: pd.Series) -> pd.Series:
    return np.log2((spliced + 1) / (unspliced + 1))


def _compute_nuclear_fraction(unspliced: pd.Series, spliced: pd.Series) -> pd.Series:
    return unspliced / (spliced + unspliced).clip(lower=1)


def _compute_spike_in_pct(spike_in: pd.Series, counts: pd.Series) -> pd.Series:
    return 100 * spike_in / (spike_in + counts).clip(lower=1)


def _invert_log10(value: float) -> float:
    return float(np.power(10.0, min(value, 30)))


def _convert_logit_to_pct(log_odds: float) -> float:
    return float(50 * (1 + np.tanh(log_odds / 2)))


@dataclass(frozen=True)
class CellMetric:
    """A QC metric's label, formula and conversion to natural units."""

    label: str
    required_quantities: tuple[str, ...]
    transform: Callable[..., pd.Series]
    adverse_sign: int  # the sign of an adverse change; 0 if protocol-dependent
    natural_name: str | None = None
    to_natural_units: Callable[[float], float] = _invert_log10
    synonyms: tuple[str, ...] = ()
    max_value: float | None = None  # of a fraction, whose minimum is 0


CELL_METRICS = {
    LOG_COUNTS: CellMetric("log10 counts", ("counts",), _compute_log10, -1, "counts"),
    LOG_FEATS: CellMetric("log10 features", ("features",), _compute_log10, -1, "features"),
    LOGIT_MITO: CellMetric(
        "logit mito", ("mito", "counts"), _compute_logit_mito, 1, "mito_pct", _convert_logit_to_pct
    ),
    SPLICE_RATIO: CellMetric(
        "log2 splice ratio", ("spliced", "unspliced"), _compute_splice_ratio, 0
    ),
    NUCLEAR_FRACTION: CellMetric(
        "nuclear fraction",
        ("unspliced", "spliced"),
        _compute_nuclear_fraction,
        1,
        synonyms=("nuclear_frac", "intronic_fraction", "fraction_unspliced", "unspliced_fraction"),
        max_value=1,
    ),
    SPIKE_IN_PCT: CellMetric(
        "spike-ins (%)",
        ("spike_in", "counts"),
        _compute_spike_in_pct,
        1,
        synonyms=("altexps_ERCC_percent", "altexps_SIRV_percent", "altexps_spikes_percent"),
        max_value=100,
    ),
    "log_counts_adt": CellMetric(
        "log10 ADT counts", ("adt_counts",), _compute_log10, -1, "adt_counts"
    ),
    "log_feats_adt": CellMetric(
        "log10 ADT features", ("adt_features",), _compute_log10, -1, "adt_features"
    ),
}


def get_metric_label(metric: str) -> str:
    """Return the display label of `metric`, or its name if it is user-defined."""
    return CELL_METRICS[metric].label if metric in CELL_METRICS else metric


def get_adverse_sign(metric: str) -> int:
    """Return the sign of an adverse change in `metric`, or 0 if it is undefined."""
    return CELL_METRICS[metric].adverse_sign if metric in CELL_METRICS else 0


def convert_to_natural_units(values: dict[str, float]) -> dict[str, float]:
    """Convert the `values` that have natural units, such as counts, features and mito_pct."""
    return {
        metric.natural_name: metric.to_natural_units(values[name])
        for name, metric in CELL_METRICS.items()
        if name in values and metric.natural_name
    }
