"""Assemble the cell table, the sample table and the notices from the group fits."""

from typing import Any

import numpy as np
import pandas as pd

from rnaverdict.cells.damage import MIN_CELLS
from rnaverdict.cells.distances import MIN_UMAP_SAMPLES
from rnaverdict.cells.group_fit import GroupFit
from rnaverdict.cells.readers.metrics import get_adverse_sign
from rnaverdict.cells.readers.table import CellTable
from rnaverdict.cells.reasons import REASONS, UNFITTED_REASONS
from rnaverdict.cells.result import ANNOTATION_PREFIX, LOST_PREFIX
from rnaverdict.cells.samples import HIGH_MITO_PCT, add_verdicts, apply_mad_filter
from rnaverdict.cells.settings import CellSettings
from rnaverdict.schema.errors import InputError, format_name_list

# A notice lists the samples in which more than this fraction of the kept cells has high mito.
HIGH_MITO_NOTICE_FRACTION = 0.1

# For each group and each of its samples, the rows of the fitted cells, in the order of the fit.
type GroupRows = dict[str, dict[str, np.ndarray]]


def build_cell_frame(
    table: CellTable,
    per_sample_calls: pd.DataFrame,
    fits: dict[str, GroupFit],
    group_rows: GroupRows,
    settings: CellSettings,
) -> pd.DataFrame:
    """Return the cell table. A reason from `fits` overrides that in `per_sample_calls`."""
    rows_by_sample = {
        sample: indices for group in group_rows.values() for sample, indices in group.items()
    }
    calls = pd.concat([fit.cells for fit in fits.values()])
    calls = calls.set_axis(np.concatenate(list(rows_by_sample.values()))).reindex(table.cells.index)
    group_by_sample = {sample: group for group, samples in group_rows.items() for sample in samples}
    groups = table.cells["sample_id"].map(group_by_sample)
    per_sample_reasons = per_sample_calls["reason"]
    group_reasons = calls.pop("reason").fillna("")
    reasons = group_reasons.where(group_reasons != "", per_sample_reasons)
    excluded = groups.isin(settings.exclude_groups) & ~per_sample_reasons.isin(UNFITTED_REASONS)
    reasons = reasons.mask(excluded, "excluded_group").replace({"": None})

    values = table.metrics.to_numpy()
    adverse_signs = np.array([get_adverse_sign(name) for name in table.metrics])
    mad_outlier = np.zeros(len(values), dtype=bool)
    for fitted_rows in rows_by_sample.values():
        mad_outlier[fitted_rows] = apply_mad_filter(values[fitted_rows], adverse_signs)
    calls = calls.assign(
        group=groups,
        outlier=reasons.notna(),
        reason=reasons,
        outlier_probability=per_sample_calls["outlier_probability"],
        mad_outlier=mad_outlier,
    )
    order = ["group", "component", "mahalanobis", "p_value", "outlier", "reason"]
    calls = calls[[*order, "outlier_probability", "mad_outlier"]].astype({"component": "Int64"})
    names, types = table.cells[["cell_id", "sample_id"]], table.cells.filter(["cell_type"])
    cells = pd.concat([names, table.metrics, calls, types], axis=1)
    if cells.columns.has_duplicates:
        name = cells.columns[cells.columns.duplicated()][0]
        raise InputError(f"The metric {name!r} has the name of a result column. Rename it.")
    return cells


def build_sample_frame(
    table: CellTable,
    cells: pd.DataFrame,
    quantities: pd.DataFrame,
    fits: dict[str, GroupFit],
    group_rows: GroupRows,
    embedding: pd.DataFrame,
    settings: CellSettings,
) -> pd.DataFrame:
    """Return the sample table: verdicts, losses, fitted parameters, medians and `embedding`."""
    by_sample = cells.groupby("sample_id", sort=False)
    fitted_cells = cells[~cells["reason"].isin(UNFITTED_REASONS)]
    fitted_by_sample = fitted_cells.groupby("sample_id", sort=False)
    samples = pd.DataFrame({"group": by_sample["group"].first(), "cells": by_sample.size()})
    samples["outlier_pct"] = 100 * fitted_by_sample["outlier"].mean()
    component_fractions = (
        fitted_by_sample["component"].value_counts(normalize=True).astype(float).unstack()
    )
    parameters, sds = [], []
    for group, fit in fits.items():
        names, components = list(group_rows[group]), range(1, fit.description["k"] + 1)
        shifts = pd.DataFrame(fit.shifts, names, fit.sds.index).add_prefix("shift_")
        proportions = component_fractions.reindex(index=names, columns=components).fillna(0)
        parameters.append(shifts.join(proportions.add_prefix("share_")))
        sds.append(pd.DataFrame([fit.sds] * len(names), names))
    lost_counts = by_sample["reason"].value_counts().unstack(fill_value=0)
    lost_counts = lost_counts.reindex(index=samples.index, columns=list(REASONS), fill_value=0)
    details = pd.DataFrame(
        {
            "fitted_cells": fitted_by_sample.size().reindex(samples.index, fill_value=0),
            "kept_cells": samples["cells"] - by_sample["outlier"].sum(),
            "mad_outlier_pct": 100 * fitted_by_sample["mad_outlier"].mean(),
        }
    )
    medians = fitted_cells[list(table.metrics)].assign(mito_pct=quantities["mito_pct"])
    medians = medians.groupby(fitted_cells["sample_id"]).median().add_prefix("median_")
    annotations = table.get_sample_annotations(settings.annotations).add_prefix(ANNOTATION_PREFIX)
    parts = [pd.concat(parameters), details, medians, embedding, annotations]
    samples = pd.concat([samples, *parts, lost_counts.add_prefix(LOST_PREFIX)], axis=1)
    spreads = pd.concat(sds).reindex(samples.index).reset_index(drop=True)
    samples = add_verdicts(samples.rename_axis("sample_id").reset_index(), spreads, settings)
    verdicts = [samples.pop(name) for name in ("reasons", "verdict")]
    insert_index = list(samples).index("fitted_cells")
    for column in verdicts:
        samples.insert(insert_index, column.name, column)
    return samples


def build_group_record(
    name: str, fit: GroupFit, group_rows: GroupRows, cells: pd.DataFrame
) -> dict[str, Any]:
    """Return the model.json entry of group `name`, with the loss of each component."""
    group_cells = cells.loc[np.concatenate(list(group_rows[name].values()))]
    lost_pcts = 100 * group_cells.groupby("component")[
        ["outlier", "mad_outlier"]
    ].mean().add_suffix("_pct")
    losses_by_component, null_losses = lost_pcts.to_dict("index"), dict.fromkeys(lost_pcts)
    components = [
        c | losses_by_component.get(c["component"], null_losses)
        for c in fit.description["components"]
    ]
    return {
        "group": name,
        "samples": list(group_rows[name]),
        **fit.description,
        "components": components,
    }


def build_notices(
    samples: pd.DataFrame,
    cells: pd.DataFrame,
    quantities: pd.DataFrame,
    fits: dict[str, GroupFit],
    settings: CellSettings,
) -> list[str]:
    """Return the notices about excluded barcodes, unused `settings` and unreliable fits."""
    notices = []
    if empty_count := samples[f"{LOST_PREFIX}empty_droplet"].sum():
        notices.append(
            f"{empty_count:,} barcodes have so few counts that they were taken for "
            "empty droplets and left out of the fit. Set --min-counts to draw that line yourself."
        )
    if missing_count := samples[f"{LOST_PREFIX}missing_metric"].sum():
        notices.append(f"{missing_count:,} cells lack a metric and count as outliers.")
    if settings.max_mito is not None and quantities["mito_pct"].isna().all():
        notices.append("--max-mito was not applied: the input has no mitochondrial counts.")
    if settings.umap and len(samples) < MIN_UMAP_SAMPLES:
        notices.append(f"UMAP was not run: it needs {MIN_UMAP_SAMPLES} samples.")
    small_samples = samples["sample_id"][samples["fitted_cells"].between(1, MIN_CELLS - 1)]
    if len(small_samples) and settings.rule == "posterior":
        notices.append(
            f"{format_name_list(list(small_samples))}: too few cells to tell outliers, so only "
            "the limits apply."
        )
    for name, fit in fits.items():
        if not fit.description["converged"]:
            notices.append(f"The fit of {name} did not converge. Check its ellipses, or set --k.")
        if not fit.description["judged"] and settings.rule == "chi2":
            notices.append(f"{name} has too few cells to tell outliers, so none was called.")
    kept_mito = quantities["mito_pct"][~cells["outlier"]]
    high_mito_fractions = (kept_mito > HIGH_MITO_PCT).groupby(cells["sample_id"], sort=False).mean()
    if settings.max_mito is None and len(
        high_mito_fractions := high_mito_fractions[high_mito_fractions > HIGH_MITO_NOTICE_FRACTION]
    ):
        notices.append(
            f"In {format_name_list(list(high_mito_fractions.index))}, up to "
            f"{high_mito_fractions.max():.0%} of the kept cells have over {HIGH_MITO_PCT}% "
            "mitochondrial counts: they may be a cell type, or dying. If your tissue has no such "
            f"cells, add --max-mito {HIGH_MITO_PCT} or --exclude-components "
            f"'mito_pct>{HIGH_MITO_PCT}'."
        )
    return notices
