"""Entry point of single-cell QC, based on SampleQC (Macnair and Robinson 2023)."""

from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rnaverdict import __version__
from rnaverdict.cells import distances
from rnaverdict.cells.cell_types import build_loss_notices, compute_loss_by_type
from rnaverdict.cells.damage import MIN_CELLS, call_damaged_cells
from rnaverdict.cells.group_fit import GroupFit, fit_group
from rnaverdict.cells.groups import cluster_samples
from rnaverdict.cells.readers.columns import ColumnOptions
from rnaverdict.cells.readers.metrics import LOGIT_MITO, NUCLEAR_FRACTION, SPLICE_RATIO
from rnaverdict.cells.readers.read import read_cells
from rnaverdict.cells.readers.table import CellTable
from rnaverdict.cells.reasons import UNFITTED_REASONS
from rnaverdict.cells.result import CellResult
from rnaverdict.cells.screen import screen_barcodes
from rnaverdict.cells.settings import CellSettings
from rnaverdict.cells.space import StandardizedSample, compute_mito_resolution
from rnaverdict.cells.summary import (
    GroupRows,
    build_cell_frame,
    build_group_record,
    build_notices,
    build_sample_frame,
)
from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import FORMAT_VERSION
from rnaverdict.schema.threads import limit_blas_threads

# As in SampleQC, the chi2 rule fits up to this many samples as a single group.
CHI2_MAX_UNGROUPED_SAMPLES = 10


def cell_qc(
    data: Any,
    *,
    k: str | int | Sequence[int] = "auto",
    metrics: Sequence[str] | None = None,
    sample_column: str | None = None,
    doublet_column: str | None = None,
    annotations: Sequence[str] | None = None,
    rule: str = "posterior",
    alpha: float = 0.01,
    min_counts: float | None = None,
    max_mito: float | None = None,
    min_features: float | None = None,
    mito_genes: Path | str | Sequence[str] | None = None,
    cell_type_column: str | None = None,
    write_h5ad: bool = False,
    exclude_groups: Sequence[str] | None = None,
    exclude_components: Sequence[str] | None = None,
    umap: bool = False,
    seed: int = 0,
) -> CellResult:
    """Find the low-quality cells and the unusual samples of a single-cell experiment.

    Args:
        data: A table of per-cell QC metrics, an AnnData, or the path of a table, .h5ad, 10x .h5
            file or directory of matrices; or several, as a list or as a dict by sample name.
        k: The number of QC cell types: "auto", one number, or one for each sample group.
        metrics: The metrics or numeric columns to use. By default, all that are recognised.
        sample_column: The column that names each cell's sample, if its name is not standard.
        doublet_column: The column that marks doublets, if its name is not standard.
        annotations: Columns that describe samples, by which the report colours them.
        rule: "posterior" excludes a cell that is on the bad side of its sample's types. "chi2" is
            the paper's rule: a Mahalanobis distance with a p-value under `alpha`.
        alpha: The tail of the "chi2" rule, and of the report's ellipses.
        min_counts: Barcodes with fewer counts are empty droplets. By default they are found by
            their gap to the cells.
        max_mito: No cell above this percentage of mitochondrial counts is kept. By default 50,
            and no limit under "chi2".
        min_features: No cell with fewer features is kept.
        mito_genes: The mitochondrial genes of a matrix, or a file that lists them.
        cell_type_column: The column of your own cell types, if its name is not standard.
        write_h5ad: Give the result an `anndata` of the counts and the calls, which it writes too.
        exclude_groups: Sample groups to exclude whole, such as ["SG2"].
        exclude_components: Criteria on a component's mean, such as ["mito_pct>25"].
        umap: Also embed the samples with UMAP, which needs umap-learn.
        seed: For the sample distances and their embeddings. No call depends on it.

    Returns:
        A result whose `cells` are in input order, and share the index of a DataFrame or AnnData.

    Raises:
        InputError: The data or a setting cannot be used; the message says what to change.
    """
    options = {name: value for name, value in locals().items() if name != "data"}
    return analyze_cells(data, CellSettings.from_options(**options))


def analyze_cells(data: Any, settings: CellSettings) -> CellResult:
    """Read `data` and run single-cell QC with the validated `settings`."""
    column_options = ColumnOptions(
        *(getattr(settings, field.name) for field in fields(ColumnOptions))
    )
    table = read_cells(data, column_options)
    with limit_blas_threads():
        result = _analyze_table(table, settings)
    if settings.write_h5ad:
        from rnaverdict.cells.h5ad import build_annotated_counts

        result = replace(result, anndata=build_annotated_counts(data, result))
    source = data if isinstance(data, pd.DataFrame) else getattr(data, "obs", None)
    if isinstance(source, pd.DataFrame):
        result.cells.index = source.index
    return result


def _analyze_table(table: CellTable, settings: CellSettings) -> CellResult:
    quantities = table.get_natural_quantities()
    calls = pd.DataFrame(
        {"reason": screen_barcodes(table, quantities, settings), "outlier_probability": np.nan}
    )
    rows_by_sample = _get_sorted_rows(table, ~calls["reason"].isin(UNFITTED_REASONS))
    if settings.rule == "posterior":
        calls = _add_damage_calls(calls, table, quantities, rows_by_sample, settings)

    metrics = table.drop_redundant_metric(NUCLEAR_FRACTION)
    values, is_kept = metrics.to_numpy(), (calls["reason"] == "").to_numpy()
    mito_counts = quantities["mito"].to_numpy()
    samples = [values[sample_rows] for sample_rows in rows_by_sample.values()]
    mmd = distances.compute_mmd(samples, np.random.default_rng(settings.seed))
    groups = _assign_groups(samples, settings)
    group_names = [f"SG{group_index + 1}" for group_index in range(groups.max() + 1)]
    fits: dict[str, GroupFit] = {}
    group_rows: GroupRows = {}
    for group_index, (name, k) in enumerate(
        zip(group_names, _resolve_k_per_group(settings, group_names), strict=True)
    ):
        group_rows[name] = dict(compress(rows_by_sample.items(), groups == group_index))
        member_rows = group_rows[name].values()
        # If a sample has no kept cell, fit its shift to its excluded cells.
        kept_values = [
            values[sample_rows[is_kept[sample_rows]] if is_kept[sample_rows].any() else sample_rows]
            for sample_rows in member_rows
        ]
        resolution = pd.Series(0.0, metrics.columns)
        if LOGIT_MITO in metrics and settings.rule == "posterior":
            resolution[LOGIT_MITO] = compute_mito_resolution(
                mito_counts[np.concatenate(list(member_rows))]
            )
        fits[name] = fit_group(
            [values[sample_rows] for sample_rows in member_rows],
            kept_values,
            resolution,
            k,
            settings,
        )

    cells = build_cell_frame(table, calls, fits, group_rows, settings)
    embedding = _embed_samples(mmd, settings).set_axis(list(rows_by_sample))
    sample_table = build_sample_frame(
        table, cells, quantities, fits, group_rows, embedding, settings
    )
    cell_types = compute_loss_by_type(cells)
    notices = build_notices(sample_table, cells, quantities, fits, settings)
    model = {
        "format_version": FORMAT_VERSION,
        "rnaverdict": __version__,
        "settings": asdict(settings),
        "metrics": list(metrics),
        "notices": table.notices + notices + build_loss_notices(cell_types),
        "groups": [build_group_record(name, fit, group_rows, cells) for name, fit in fits.items()],
        "cell_types": cell_types,
    }
    sample_ids = pd.Index(sample_table["sample_id"])
    mmd_table = pd.DataFrame(mmd, list(rows_by_sample), list(rows_by_sample)).reindex(
        index=sample_ids, columns=sample_ids
    )
    return CellResult(cells, sample_table, mmd_table, model)


def _get_sorted_rows(table: CellTable, is_cell: pd.Series) -> dict[str, np.ndarray]:
    """Return the row indices of each sample's cells, sorted by their metrics.

    Samples are sorted by name, so the result does not depend on the input order.
    """
    cells = table.metrics[is_cell]
    if cells.empty:
        raise InputError(
            "No cell is left: all are empty droplets or doublets, or lack a metric. "
            "Check min_counts, the doublet column and the metrics."
        )
    sorted_rows = cells.index.to_numpy()[np.lexsort(cells.to_numpy().T[::-1])]
    by_sample = pd.Series(sorted_rows).groupby(table.cells["sample_id"].to_numpy()[sorted_rows])
    return {str(name): sample_rows.to_numpy() for name, sample_rows in by_sample}


def _add_damage_calls(
    calls: pd.DataFrame,
    table: CellTable,
    quantities: pd.DataFrame,
    rows_by_sample: dict[str, np.ndarray],
    settings: CellSettings,
) -> pd.DataFrame:
    """Add the posterior rule's calls for the cells that passed the screen."""
    passed_screen = (calls["reason"] == "").to_numpy()
    calls.loc[~passed_screen & ~calls["reason"].isin(UNFITTED_REASONS), "outlier_probability"] = 1
    eligible_rows = {
        name: sample_rows[passed_screen[sample_rows]]
        for name, sample_rows in rows_by_sample.items()
    }
    eligible_rows = {
        name: sample_rows
        for name, sample_rows in eligible_rows.items()
        if len(sample_rows) >= MIN_CELLS
    }
    if not eligible_rows:
        return calls
    # A user-defined `min_counts` is no estimate of the upper bound of the ambient counts.
    is_detected_empty = (calls["reason"] == "empty_droplet") & (settings.min_counts is None)
    max_empty_counts = (
        quantities["counts"][is_detected_empty].groupby(table.cells["sample_id"]).max()
    )
    metrics, mito = table.drop_redundant_metric(SPLICE_RATIO), quantities["mito"].to_numpy()
    spaces = [
        StandardizedSample.from_metrics(
            metrics.iloc[sample_rows], mito[sample_rows], max_empty_counts.get(name, 0)
        )
        for name, sample_rows in eligible_rows.items()
    ]
    damage_calls = call_damaged_cells(spaces).set_axis(np.concatenate(list(eligible_rows.values())))
    calls.loc[damage_calls.index, damage_calls.columns] = damage_calls
    return calls


def _assign_groups(samples: list[np.ndarray], settings: CellSettings) -> np.ndarray:
    if len(samples) <= (CHI2_MAX_UNGROUPED_SAMPLES if settings.rule == "chi2" else 1):
        return np.zeros(len(samples), dtype=int)
    cell_counts = np.array([len(sample) for sample in samples])
    return cluster_samples(distances.compute_shape_distances(samples), cell_counts)


def _resolve_k_per_group(settings: CellSettings, group_names: list[str]) -> Sequence[int | None]:
    valid_groups_message = f"the groups are {', '.join(group_names)}"
    if unknown_groups := [name for name in settings.exclude_groups if name not in group_names]:
        raise InputError(
            f"exclude_groups names {unknown_groups[0]!r}, but {valid_groups_message}. Name one of "
            "them."
        )
    if len(settings.k) <= 1:
        return [settings.k[0] if settings.k else None] * len(group_names)
    if len(settings.k) != len(group_names):
        raise InputError(
            f"k has {len(settings.k)} values, but {valid_groups_message}. Give one for each, or "
            "auto."
        )
    return settings.k


def _embed_samples(mmd: np.ndarray, settings: CellSettings) -> pd.DataFrame:
    embedding = pd.DataFrame(distances.embed_mds(mmd), columns=["mds_1", "mds_2"])
    if settings.umap and len(mmd) >= distances.MIN_UMAP_SAMPLES:
        embedding[["umap_1", "umap_2"]] = distances.embed_umap(mmd, settings.seed)
    return embedding
