"""Convert an AnnData or .h5ad file to a cell table: `obs` plus the raw count totals."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata.io import read_elem, sparse_dataset

from rnaverdict.cells.readers.columns import ColumnOptions, resolve_metric_name
from rnaverdict.cells.readers.matrices import CountMatrix, are_raw_counts, read_first_nonzero_values
from rnaverdict.cells.readers.metrics import CELL_METRICS, QUANTITIES
from rnaverdict.schema.errors import InputError

COUNT_LAYERS = ("counts", "raw_counts", "raw", "count", "umi", "matrix")
# kallisto's names for the spliced and unspliced layers.
LAYER_SYNONYMS = {"mature": "spliced", "nascent": "unspliced"}

# A matrix and the table of its features.
type Assay = tuple[Any, pd.DataFrame]


def read_anndata(data: Any, options: ColumnOptions) -> pd.DataFrame:
    """Return the cell table of the in-memory AnnData `data`."""
    main_assays = [(data.X, data.var)] if data.X is not None else []
    if data.raw is not None:
        main_assays.append((data.raw.X, data.raw.var))
    return _build_cell_table("AnnData", data.obs, data.var, data.layers, main_assays, options)


def read_h5ad(path: Path, options: ColumnOptions) -> pd.DataFrame:
    """Return the cell table of the .h5ad file at `path`; the matrices stay on disk."""

    def open_lazily(element: Any) -> Any:
        return sparse_dataset(element) if isinstance(element, h5py.Group) else element

    try:
        with h5py.File(path) as file:
            obs, var = pd.DataFrame(read_elem(file["obs"])), pd.DataFrame(read_elem(file["var"]))
            layers = {name: open_lazily(layer) for name, layer in file.get("layers", {}).items()}
            main_assays = [(open_lazily(file["X"]), var)] if "X" in file else []
            if "raw/X" in file:
                main_assays.append((open_lazily(file["raw/X"]), read_elem(file["raw/var"])))
            return _build_cell_table(str(path), obs, var, layers, main_assays, options)
    except InputError:
        raise
    # anndata has no public class for its errors, among them an encoding of a later release.
    except Exception as error:
        raise InputError(
            f"{path}: cannot be read as .h5ad ({error}). Write it again, or update anndata."
        ) from None


def _build_cell_table(
    title: str,
    obs: pd.DataFrame,
    var: pd.DataFrame,
    layers: Mapping[str, Any],
    main_assays: list[Assay],
    options: ColumnOptions,
) -> pd.DataFrame:
    table = obs.drop(columns="cell_id", errors="ignore").rename_axis("cell_id")
    assays = [(layers[name], var) for name in COUNT_LAYERS if name in layers] + main_assays
    if options.metrics and all(name in obs for name in options.metrics):
        return table
    values = [read_first_nonzero_values(matrix) for matrix, _ in assays]
    if not any(map(len, values)):
        return table
    raw_assays = [
        a
        for a, sampled_values in zip(assays, values, strict=True)
        if len(sampled_values) and are_raw_counts(sampled_values)
    ]
    if not raw_assays:
        metric_columns = [
            str(name) for name in obs if resolve_metric_name(str(name)) in CELL_METRICS
        ]
        raise InputError(
            f"{title}: the matrix is normalised, and neither .raw nor a 'counts' layer holds raw "
            "counts. Put them in layers['counts'], or, if obs has QC metrics from before "
            f"normalising, name them: --metrics {','.join(metric_columns) or 'A,B,C'}"
        )
    # X may have been subset to the variable genes.
    matrix, features = max(raw_assays, key=lambda assay: len(assay[1]))
    layers = {LAYER_SYNONYMS.get(name, name): layer for name, layer in layers.items()}
    totals = CountMatrix(title, matrix, table, features, layers).compute_totals(options.mito_genes)
    if options.mito_genes:
        table = _drop_overlapping_columns(table, preferred=totals)
    return _merge_totals(table, totals)


def _merge_totals(obs: pd.DataFrame, totals: pd.DataFrame) -> pd.DataFrame:
    """Join `totals` to `obs`. They replace its totals, unless those predate a gene filter."""
    counts_column = QUANTITIES["counts"][0]
    obs_totals = obs[[name for name in QUANTITIES["counts"] if name in obs]].select_dtypes("number")
    if counts_column in totals and not obs_totals.empty:
        obs_counts, matrix_counts = (
            obs_totals.iloc[:, 0].to_numpy(float, na_value=np.nan),
            totals[counts_column],
        )
        matrix_counts = matrix_counts + totals.get(QUANTITIES["spike_in"][0], 0)
        are_raw_totals = (obs_counts == obs_counts.round()).all() and np.ptp(obs_counts) > 0
        if (
            are_raw_totals
            and (obs_counts >= matrix_counts).all()
            and (obs_counts > matrix_counts).any()
        ):
            totals = _drop_overlapping_columns(totals, preferred=obs)
    return pd.concat([_drop_overlapping_columns(obs, preferred=totals), totals], axis=1)


def _drop_overlapping_columns(table: pd.DataFrame, preferred: pd.DataFrame) -> pd.DataFrame:
    preferred_names = {resolve_metric_name(str(name)) for name in preferred} | set(preferred)
    return table[[name for name in table if resolve_metric_name(str(name)) not in preferred_names]]
