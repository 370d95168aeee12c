"""Filters that precede the fit: non-cell barcodes and fixed limits."""

import numpy as np
import pandas as pd

from rnaverdict.cells.empty import is_empty
from rnaverdict.cells.readers.metrics import NUCLEAR_FRACTION
from rnaverdict.cells.readers.table import CellTable
from rnaverdict.cells.reasons import UNFITTED_REASONS
from rnaverdict.cells.settings import CellSettings
from rnaverdict.schema.errors import InputError

# A barcode with under a fifth of the nuclear fraction of its sample's upper quartile holds no
# nucleus. Where that quartile is under 0.1, introns were hardly counted, so the test is skipped.
NO_NUCLEUS_RATIO, MIN_NUCLEAR_FRACTION = 0.2, 0.1


def screen_barcodes(
    table: CellTable, quantities: pd.DataFrame, settings: CellSettings
) -> pd.Series:
    """Return each barcode's exclusion reason, or "" if it passes all filters."""
    for option, name, message in (
        (settings.min_counts, "counts", "min_counts needs each cell's total counts"),
        (settings.min_features, "features", "min_features needs each cell's features"),
    ):
        if option and quantities[name].isna().all():
            raise InputError(f"{message}. Add them to the input.")
    unfitted_masks = [
        _find_empty_droplets(table, quantities, settings),
        table.cells["doublet"],
        table.metrics.isna().any(axis=1),
    ]
    reasons = dict(zip(UNFITTED_REASONS, unfitted_masks, strict=True))
    reasons["high_mito"] = quantities["mito_pct"].round(9) > settings.mito_limit
    reasons["few_features"] = quantities["features"] < (settings.min_features or 0)
    if NUCLEAR_FRACTION in table.metrics and settings.rule == "posterior":
        nuclear_fraction = table.metrics[NUCLEAR_FRACTION].mask(np.any(unfitted_masks, axis=0))
        upper_quartile = nuclear_fraction.groupby(table.cells["sample_id"]).transform(
            "quantile", 0.75
        )
        has_intron_counts = upper_quartile > MIN_NUCLEAR_FRACTION
        reasons["no_nucleus"] = has_intron_counts & (
            nuclear_fraction < NO_NUCLEUS_RATIO * upper_quartile
        )
    return pd.Series(np.select(list(reasons.values()), list(reasons), ""), dtype=object)


def _find_empty_droplets(
    table: CellTable, quantities: pd.DataFrame, settings: CellSettings
) -> np.ndarray:
    if settings.min_counts is not None:
        return (
            (quantities["counts"] < settings.min_counts) | (quantities["counts"] == 0)
        ).to_numpy()
    input_counts = table.cells["counts"].to_numpy()
    # Deriving counts from log_counts assumes its unit, and the χ² rule is scale-invariant.
    counts = quantities["counts"].to_numpy() if settings.rule == "posterior" else input_counts
    empty = np.zeros(len(counts), dtype=bool)
    for rows in table.cells.groupby("sample_id", sort=False).indices.values():
        valid_rows = rows[~np.isnan(counts[rows])]
        empty[valid_rows] = is_empty(
            counts[valid_rows], is_prefiltered=bool(np.isnan(input_counts[rows]).all())
        )
    return empty
