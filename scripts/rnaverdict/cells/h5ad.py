"""Export the input counts and the QC calls as an AnnData for scanpy."""

from typing import Any

import anndata
import pandas as pd

from rnaverdict.cells.readers.merged import read_merged_anndata
from rnaverdict.cells.result import CellResult


def build_annotated_counts(data: Any, result: CellResult) -> anndata.AnnData:
    """Return the counts of `data` with the calls of `result` in `obs`."""
    cells, cell_ids = result.cells, result.cells["cell_id"]
    merged = read_merged_anndata(
        data, cell_ids if cell_ids.is_unique else cells["sample_id"] + "_" + cell_ids
    )
    verdicts = cells["sample_id"].map(result.samples.set_index("sample_id")["verdict"])
    calls = cells.drop(columns=["cell_id", "cell_type"], errors="ignore")
    for name, column in calls.assign(sample_verdict=verdicts).items():
        is_text = not pd.api.types.is_numeric_dtype(column)
        # Do not overwrite the input's columns.
        key = f"qc_{name}" if name in merged.obs else name
        merged.obs[key] = pd.Categorical(column.astype(object)) if is_text else column.array
    return merged
