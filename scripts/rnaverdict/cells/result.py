"""The single-cell QC result and its serialization to a directory."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass
from math import isnan
from pathlib import Path
from typing import Any

import pandas as pd

from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import (
    FORMAT_VERSION,
    open_reproducible_gzip,
    read_json,
    write_json,
    write_tsv,
)
from rnaverdict.schema.outputs import stage_output_directory

CELLS_FILE, SAMPLES_FILE, MMD_FILE, MODEL_FILE, REPORT_FILE = OUTPUT_FILES = (
    "cells.tsv.gz",
    "samples.tsv",
    "mmd.tsv",
    "model.json",
    "report.html",
)
CELL_TYPES_FILE, H5AD_FILE = "cell_types.tsv", "cells.h5ad"  # optional outputs
ANNOTATION_PREFIX = "annotation_"
LOST_PREFIX = "lost_"
ROWS_PER_BLOCK = 20_000


@dataclass(frozen=True)
class CellResult:
    """The result of `cell_qc`.

    `cells` has one row per cell, in input order, and `samples` one per sample. `mmd` holds the
    squared distances between samples, and `model` the fitted parameters.
    """

    cells: pd.DataFrame
    samples: pd.DataFrame
    mmd: pd.DataFrame
    model: dict[str, Any]
    anndata: Any = None  # the counts with the calls, if `write_h5ad` was set

    @property
    def cell_types(self) -> pd.DataFrame:
        """The loss per input cell type; empty if the input has no cell types."""
        return pd.DataFrame(self.model.get("cell_types", []))

    @property
    def notices(self) -> list[str]:
        """The messages for the user about the input and the fit."""
        return self.model["notices"]

    def write(self, out: Path | str) -> None:
        """Write the tables and the model to `out`, replacing any previous result and report."""
        with stage_output_directory(Path(out), "cells") as staging_directory:
            self.write_files(staging_directory)

    def write_files(self, staging_directory: Path) -> None:
        """Write the result files to the empty `staging_directory`, with no output guard."""
        _write_cells(self.cells, staging_directory / CELLS_FILE)
        write_tsv(self.samples, staging_directory / SAMPLES_FILE)
        write_tsv(self.mmd, staging_directory / MMD_FILE, index=True)
        write_json(self.model, staging_directory / MODEL_FILE)
        if len(self.cell_types):
            write_tsv(self.cell_types, staging_directory / CELL_TYPES_FILE)
        if self.anndata is not None:
            self.anndata.write_h5ad(
                staging_directory / H5AD_FILE, compression="gzip", compression_opts=1
            )

    @classmethod
    def read(cls, output_directory: Path | str) -> CellResult:
        """Load the result in `output_directory`, after checking its format version."""
        output_directory = Path(output_directory)
        model = read_json(output_directory / MODEL_FILE)
        if model.get("format_version") != FORMAT_VERSION or "groups" not in model:
            raise InputError(
                f"{output_directory / MODEL_FILE}: not a single-cell result of format "
                f"{FORMAT_VERSION}. If a newer rnaverdict wrote it, update this one."
            )
        cells = _read_table(output_directory / CELLS_FILE, ["cell_id", "sample_id", "cell_type"])
        samples = _read_table(output_directory / SAMPLES_FILE, ["sample_id"])
        mmd = pd.read_csv(output_directory / MMD_FILE, sep="\t").iloc[:, 1:].to_numpy(float)
        sample_ids = pd.Index(samples["sample_id"])
        return cls(cells, samples, pd.DataFrame(mmd, sample_ids, sample_ids), model)


def _write_cells(cells: pd.DataFrame, path: Path) -> None:
    """Write `cells` as gzipped TSV. `write_tsv` would take longer than the fit itself."""
    with open_reproducible_gzip(path) as stream:
        stream.write(_encode_tsv([cells.columns]))
        for start in range(0, len(cells), ROWS_PER_BLOCK):
            block = cells.iloc[start : start + ROWS_PER_BLOCK]
            stream.write(
                _encode_tsv(zip(*(_format_column(block[name]) for name in block), strict=True))
            )


def _encode_tsv(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _format_column(column: pd.Series) -> list[str]:
    if column.dtype == bool:
        return ["true" if value else "false" for value in column.tolist()]
    if column.dtype == float:
        return ["NA" if isnan(value) else f"{value:.7g}" for value in column.tolist()]
    return column.to_numpy(object, na_value="NA").tolist()


def _read_table(path: Path, text_columns: list[str]) -> pd.DataFrame:
    """Read a result table. Annotations and `text_columns` remain strings, even `NA`."""
    header = pd.read_csv(path, sep="\t", nrows=0).columns
    text_columns = [*text_columns, *header[header.str.startswith(ANNOTATION_PREFIX)]]
    return pd.read_csv(
        path,
        sep="\t",
        dtype=dict.fromkeys(text_columns, str),
        keep_default_na=False,
        na_values={name: ["NA"] for name in header if name not in text_columns},
        low_memory=False,
    )
