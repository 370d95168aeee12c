"""Merge all inputs into one in-memory AnnData, row-aligned with their cell table."""

import warnings
from typing import Any

import anndata
import pandas as pd
from scipy import sparse

from rnaverdict.cells.readers.matrices import CountMatrix, get_barcode_mask
from rnaverdict.cells.readers.read import is_h5ad, list_named_sources, open_matrix


def read_merged_anndata(data: Any, cell_names: pd.Series) -> anndata.AnnData:
    """Concatenate the counts of `data`, indexed by `cell_names`.

    If any input is a table, which has no counts, the result has only the index.
    """
    index = pd.Index(cell_names.to_numpy(object), dtype=object)
    # anndata warns of barcodes that occur in several samples; they are renamed below.
    with warnings.catch_warnings(action="ignore"):
        parts = [_read_counts(source) for _, source in list_named_sources(data)]
        count_parts = [part for part in parts if part is not None]
        if len(count_parts) < len(parts):
            return anndata.AnnData(obs=pd.DataFrame(index=index))
        merged = (
            anndata.concat(count_parts, join="outer", merge="first")
            if count_parts[1:]
            else count_parts[0]
        )
    merged.obs_names = index
    return merged


def _read_counts(source: Any) -> anndata.AnnData | None:
    if matrix := open_matrix(source):
        return _convert_to_anndata(matrix)
    if is_h5ad(source):
        return anndata.read_h5ad(source)
    return source.to_memory(copy=True) if isinstance(source, anndata.AnnData) else None


def _convert_to_anndata(matrix: CountMatrix) -> anndata.AnnData:
    barcode_mask = get_barcode_mask(matrix.compute_totals())
    counts = sparse.csr_matrix(matrix.counts[:])[barcode_mask]
    layers = {name: sparse.csr_matrix(layer)[barcode_mask] for name, layer in matrix.layers.items()}
    data = anndata.AnnData(counts, matrix.cells[barcode_mask], matrix.features, layers=layers)
    data.var_names_make_unique()
    return data
