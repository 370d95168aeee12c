"""Read single-cell inputs of any format into one cell table."""

import math
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from rnaverdict.cells.readers.columns import RECOGNIZED_COLUMNS, ColumnOptions
from rnaverdict.cells.readers.directories import derive_sample_names, find_matrices, is_mtx
from rnaverdict.cells.readers.limits import MAX_METRICS, MAX_SAMPLES
from rnaverdict.cells.readers.matrices import CountMatrix, get_barcode_mask
from rnaverdict.cells.readers.metrics import LOGIT_MITO
from rnaverdict.cells.readers.mtx import read_mtx
from rnaverdict.cells.readers.table import CellTable, read_cell_table
from rnaverdict.readers.gene_lists import read_gene_list
from rnaverdict.readers.tables.frames import open_source
from rnaverdict.schema.errors import InputError, format_name_list

# Totals taken after normalising differ only by rounding.
CONSTANT_TOLERANCE = 1e-5


def read_cells(data: Any, options: ColumnOptions) -> CellTable:
    """Read a path, DataFrame or AnnData; or several, as a list or a dict by sample name."""
    if isinstance(options.mito_genes, str):
        options = replace(options, mito_genes=read_gene_list(options.mito_genes))
    sources = list_named_sources(data)
    parts = [_read_source(source, name, options) for name, source in sources]
    cells, metrics, annotations = (
        pd.concat([getattr(part, field) for part in parts], ignore_index=True)
        for field in ("cells", "metrics", "annotations")
    )
    _check_identifiers(cells, format_name_list([name for name, _ in sources]))
    notices = list(dict.fromkeys(notice for part in parts for notice in part.notices))
    metrics = _select_usable_metrics(metrics, cells["sample_id"], options, notices)
    return CellTable(cells.fillna({"cell_type": ""}), metrics, annotations.fillna(""), notices)


def list_named_sources(data: Any) -> list[tuple[str, Any]]:
    """Return (default sample name, source) for each table, AnnData or matrix in `data`."""
    if isinstance(data, Mapping):
        pairs = []
        for key, item in data.items():
            item_sources = list_named_sources([item])
            pairs += [
                (f"{key}/{name}" if item_sources[1:] else str(key), source)
                for name, source in item_sources
            ]
        return pairs or list_named_sources([])
    sources: list[Any] = []
    paths: list[Path | None] = []
    for item in data if isinstance(data, list | tuple) else [data]:
        path = Path(item) if isinstance(item, str | PathLike) else None
        if path and not path.exists():
            raise InputError(f"{path}: no such file or directory. Check the path.")
        item_files = find_matrices(path) if path and path.is_dir() else [path or item]
        sources += item_files
        paths += item_files if item_files[1:] else [path]
    if not sources:
        raise InputError("No input. Give a cell table, an .h5ad or 10x matrices.")
    return list(zip(derive_sample_names(paths), sources, strict=True))


def open_matrix(source: Any) -> CountMatrix | None:
    """Return the counts if `source` is a Matrix Market or 10x .h5 file, otherwise None."""
    if isinstance(source, Path) and source.suffix.lower() == ".h5":
        from rnaverdict.cells.readers.tenx import read_tenx_h5

        return read_tenx_h5(source)
    return read_mtx(source) if isinstance(source, Path) and is_mtx(source) else None


def is_h5ad(source: Any) -> bool:
    """Return whether `source` is a path with the extension .h5ad."""
    return isinstance(source, Path) and source.suffix.lower() == ".h5ad"


def _read_source(source: Any, name: str, options: ColumnOptions) -> CellTable:
    title = str(source) if isinstance(source, Path) else "the cell table"
    notices: list[str] = []
    if matrix := open_matrix(source):
        source = _build_matrix_table(matrix, name, options, notices)
    elif is_h5ad(source) or hasattr(source, "obs"):
        from rnaverdict.cells.readers.anndata import read_anndata, read_h5ad

        source = read_h5ad(source, options) if is_h5ad(source) else read_anndata(source, options)
    elif options.mito_genes:
        notices.append(f"--mito-genes was not used for {name}: a table of cells lists no genes.")
    table = read_cell_table(
        open_source(source, title, [*RECOGNIZED_COLUMNS, *options.names]), options, name
    )
    table.notices.extend(notices)
    return table


def _build_matrix_table(
    matrix: CountMatrix, name: str, options: ColumnOptions, notices: list[str]
) -> pd.DataFrame:
    totals = matrix.compute_totals(options.mito_genes)
    barcode_mask = get_barcode_mask(totals)
    if not barcode_mask.all():
        notices.append(
            f"{name}: {(~barcode_mask).sum():,} barcodes without any count are not listed."
        )
    table = pd.concat([matrix.cells, totals], axis=1)[barcode_mask].rename_axis("cell_id")
    # `cellranger aggr` appends the sample number to the barcode.
    wells = table.index.str.extract(r"^[ACGT]+(-\d+)$", expand=False)
    if wells.notna().all() and wells.nunique() > 1:
        return table.assign(sample_id=name + wells)
    return table


def _check_identifiers(cells: pd.DataFrame, title: str) -> None:
    sample_count = cells["sample_id"].nunique()
    if sample_count > MAX_SAMPLES:
        raise InputError(
            f"{title}: {sample_count:,} samples, where the limit is {MAX_SAMPLES:,}. "
            "Check --sample-column, or split the data."
        )
    duplicates = cells[cells.duplicated(["sample_id", "cell_id"])]
    if len(duplicates):
        cell, sample = duplicates[["cell_id", "sample_id"]].iloc[0]
        raise InputError(
            f"{title}: cell {cell!r} is in sample {sample!r} more than once ({len(duplicates):,} "
            "repeats in all). Remove the repeats, or name the column that tells the samples apart "
            "with --sample-column."
        )


def _select_usable_metrics(
    metrics: pd.DataFrame, sample_ids: pd.Series, options: ColumnOptions, notices: list[str]
) -> pd.DataFrame:
    if LOGIT_MITO not in metrics and not options.metrics:
        metrics = metrics.assign(**{LOGIT_MITO: float("nan")})
    has_values = metrics.groupby(sample_ids, sort=False).count() > 0
    # A sample without any value does not restrict the metrics of the other samples.
    has_values = has_values[has_values.any(axis=1)]
    problems = {}
    for name, values in metrics.items():
        if not (len(has_values) and has_values[name].all()):
            description = "mitochondrial genes or counts" if name == LOGIT_MITO else "values"
            missing_samples = format_name_list(list(has_values.index[~has_values[name]]))
            problems[name] = (
                f"no {description} were found in "
                f"{missing_samples if has_values[name].any() else 'any sample'}"
            )
        elif math.isclose(values.min(), values.max(), rel_tol=CONSTANT_TOLERANCE):
            problems[name] = "it is the same in every cell"
    messages = [f"{name} is not used: {problem}." for name, problem in problems.items()]
    if len(problems) == metrics.shape[1]:
        raise InputError(" ".join([*messages, "No metric is left. Give cells that differ."]))
    if metrics.shape[1] - len(problems) > MAX_METRICS:
        raise InputError(f"More than {MAX_METRICS} metrics. Name fewer with --metrics.")
    notices += messages
    return metrics.drop(columns=list(problems))
