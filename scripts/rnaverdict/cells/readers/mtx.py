"""Matrix Market counts, as Cell Ranger, STARsolo, Parse, alevin-fry and kallisto write them."""

import io
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
from isal.igzip_lib import IsalError
from scipy import sparse
from scipy.io import mmread
from xopen import xopen

from rnaverdict.cells.readers.limits import MAX_CELLS
from rnaverdict.cells.readers.matrices import (
    EXPRESSION,
    SPLICE_LAYERS,
    SPLICE_STATES,
    CountMatrix,
    check_raw_counts,
    check_shape,
)
from rnaverdict.readers.tables.frames import read_frame
from rnaverdict.readers.tables.text import open_table
from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import open_text

# The part of a file name that identifies its content. The remainder identifies the sample.
_CONTENT = re.compile(
    r"(?:count_matrix|matrix|DGE|barcodes|cell_metadata|features|all_genes|genes(?:\.names)?"
    r"|quants_mat(?:_rows|_cols)?|mature|nascent|ambiguous|(?:un)?spliced)(?![a-z])"
)
READ_BYTES = 1 << 20
# A corrupt size line can cause a MemoryError.
_READ_ERRORS: Any = (ValueError, EOFError, OSError, OverflowError, MemoryError, IsalError)
_SUFFIX = re.compile(r"\.(mtx|tsv|csv|txt)(\.gz)?$")


def extract_sample_name(path: Path) -> str:
    """Return the sample name in `path`: `GSM1_P1` for GSM1_P1_matrix.mtx.gz."""
    name = _SUFFIX.sub("", path.name).replace("cells_x_genes", "")
    if contents := list(_CONTENT.finditer(name)):
        name = name[: contents[-1].start()].rstrip("_.-") + name[contents[-1].end() :]
    return name.strip("_.-")


def read_mtx(path: Path) -> CountMatrix:
    """Read the matrix at `path` and its sidecar files, detecting the tool from file names."""
    if "quants_mat" in path.name:
        return _read_alevin_fry_matrix(path)
    if "cells_x_genes" in path.name:
        return _read_kallisto_matrix(path)
    if path.with_name("spliced.barcodes.txt").exists():
        return _read_kallisto_lamanno_matrix(path.parent)
    if any(path.parent.glob("*cell_metadata.csv*")) and not any(path.parent.glob("*barcodes*")):
        return _read_parse_biosciences_matrix(path)
    return _read_tenx_matrix(path)


def _read_tenx_matrix(path: Path) -> CountMatrix:
    cells = pd.DataFrame(index=_read_first_column(_find_sidecar_file(path, "barcodes", "tsv")))
    rows = _read_rows(_find_sidecar_file(path, "features|genes", "tsv"))
    features = pd.DataFrame(
        {
            "gene_ids": [row[0] for row in rows],
            "feature_types": [row[2] if len(row) > 2 else EXPRESSION for row in rows],
        },
        [row[min(1, len(row) - 1)] for row in rows],
    )
    matrix = _read_count_matrix(path, cells, features, transposed=True)
    return replace(matrix, layers=_read_velocyto_layers(path, matrix))


def _read_velocyto_layers(path: Path, matrix: CountMatrix) -> dict[str, sparse.csr_array]:
    """Read STARsolo's splice layers from Velocyto/, preferring raw/, which has all barcodes."""
    parts = ("raw", "filtered")
    for part in parts if path.absolute().parent.name in parts else ():
        directory = path.absolute().parent.parent.parent / "Velocyto" / part
        files = {layer: file for layer in SPLICE_STATES for file in directory.glob(f"{layer}.mtx*")}
        if set(SPLICE_LAYERS) <= set(files):
            barcodes = _find_sidecar_file(directory / "matrix.mtx", "barcodes", "tsv")
            return {
                layer: _read_layer(file, barcodes, matrix, transposed=True)
                for layer, file in files.items()
            }
    return {}


def _read_parse_biosciences_matrix(path: Path) -> CountMatrix:
    cells = _read_csv_columns(
        _find_sidecar_file(path, "cell_metadata", "csv"), ["bc_wells", "sample"]
    )
    features = _read_csv_columns(_find_sidecar_file(path, "genes", "csv"), ["gene_name", "gene_id"])
    return _read_count_matrix(path, cells, features)


def _read_alevin_fry_matrix(path: Path) -> CountMatrix:
    cells = pd.DataFrame(
        index=_read_first_column(_find_sidecar_file(path, "quants_mat_rows", "txt"))
    )
    genes = _read_first_column(_find_sidecar_file(path, "quants_mat_cols", "txt"))
    matrix = _read_count_matrix(path, cells, pd.DataFrame(index=genes))
    gene_count = len(genes) // 3
    if gene_count and genes[gene_count] == f"{genes[0]}-U":
        # USA mode lists every gene three times: spliced, unspliced and ambiguous.
        parts = [
            matrix.counts[:, start : start + gene_count]
            for start in (0, gene_count, 2 * gene_count)
        ]
        matrix = _sum_splice_states(replace(matrix, features=matrix.features[:gene_count]), *parts)
    symbol_paths = [
        path.with_name("gene_id_to_name.tsv"),
        path.parent.parent / "gene_id_to_name.tsv",
    ]
    if symbol_path := next((file for file in symbol_paths if file.exists()), None):
        symbols = {row[0]: row[-1] for row in _read_rows(symbol_path)}
        ids = matrix.features.index
        features = pd.DataFrame({"gene_ids": list(ids)}, [symbols.get(id_, id_) for id_ in ids])
        matrix = replace(matrix, features=features)
    return matrix


def _read_kallisto_matrix(path: Path) -> CountMatrix:
    ids = _read_first_column(_find_sidecar_file(path, "genes", "txt"))
    has_names = any(path.parent.glob("*genes.names.txt*"))
    names = (
        _read_first_column(_find_sidecar_file(path, r"genes\.names", "txt")) if has_names else ids
    )
    features = pd.DataFrame({"gene_ids": ids}, names if len(names) == len(ids) else ids)
    cells = pd.DataFrame(index=_read_first_column(_find_sidecar_file(path, "barcodes", "txt")))
    matrix = _read_count_matrix(path, cells, features)
    # `kb count --batch-barcodes` gives each barcode a prefix that identifies its sample.
    if (prefixes := path.with_name("cells_x_genes.barcodes.prefix.txt")).exists():
        samples = _read_first_column(prefixes)
        check_shape(prefixes, matrix.counts.shape, len(samples), len(features))
        matrix = replace(matrix, cells=cells.assign(sample=samples))
    if ".mature." not in path.name:
        return matrix
    layer_paths = [_find_sidecar_file(path, state, "mtx") for state in ("nascent", "ambiguous")]
    parts = [_read_sparse_counts(other, len(cells), len(features)) for other in layer_paths]
    return _sum_splice_states(matrix, matrix.counts, *parts)


def _read_kallisto_lamanno_matrix(directory: Path) -> CountMatrix:
    """Read the older velocity workflow, in which each matrix has its own barcodes."""
    cells = pd.DataFrame(index=_read_first_column(directory / "spliced.barcodes.txt"))
    features = pd.DataFrame(index=_read_first_column(directory / "spliced.genes.txt"))
    matrix = _read_count_matrix(directory / "spliced.mtx", cells, features)
    unspliced = _read_layer(
        directory / "unspliced.mtx", directory / "unspliced.barcodes.txt", matrix
    )
    return _sum_splice_states(matrix, matrix.counts, unspliced)


def _sum_splice_states(matrix: CountMatrix, *states: sparse.csr_array) -> CountMatrix:
    """Set the layers to `states`, in `SPLICE_STATES` order, and the counts to their sum."""
    layers = dict(zip(SPLICE_STATES, states, strict=False))
    return replace(matrix, counts=sum(states), layers=layers)


def _read_count_matrix(
    path: Path, cells: pd.DataFrame, features: pd.DataFrame, *, transposed: bool = False
) -> CountMatrix:
    counts = _read_sparse_counts(path, len(cells), len(features), transposed)
    check_raw_counts(path, counts)
    return CountMatrix(str(path), counts, cells, features)


def _read_layer(
    path: Path, barcode_file: Path, matrix: CountMatrix, *, transposed: bool = False
) -> sparse.csr_array:
    """Read a layer and align it to the barcodes of `matrix`, with zeros for missing ones."""
    barcodes, feature_count = pd.Index(_read_first_column(barcode_file)), len(matrix.features)
    if barcodes.has_duplicates:
        duplicate = barcodes[barcodes.duplicated()][0]
        raise InputError(f"{barcode_file}: duplicate barcode {duplicate!r}. Copy the file again.")
    parts = [
        _read_sparse_counts(path, len(barcodes), feature_count, transposed),
        sparse.csr_array((1, feature_count)),
    ]
    return sparse.vstack(parts, "csr")[barcodes.get_indexer(matrix.cells.index)]


def _read_sparse_counts(
    path: Path, cell_count: int, feature_count: int, transposed: bool = False
) -> sparse.csr_array:
    try:
        with xopen(path, "rb", threads=0) as stream:
            counts = mmread(io.BufferedReader(_SanitizedStream(stream), READ_BYTES), spmatrix=False)
        if counts.dtype.kind == "c":
            raise ValueError("it holds complex numbers")
    except _READ_ERRORS as error:
        raise InputError(f"{path}: damaged matrix ({error}). Copy it again.") from None
    counts = counts.T if transposed else counts
    check_shape(path, counts.shape, cell_count, feature_count)
    return sparse.csr_array(counts)


class _SanitizedStream(io.RawIOBase):
    """A stream that rejects NUL bytes and appends a newline.

    SciPy 1.17's reader crashes the process on a NUL byte, as in an incomplete download, and on a
    last line that has a space or a carriage return but no newline.
    """

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self._ending = stream, [b"\n"]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._stream.read(len(buffer)) or (self._ending.pop() if self._ending else b"")
        if b"\0" in block:
            raise ValueError("it holds zero bytes")
        buffer[: len(block)] = block
        return len(block)


def _find_sidecar_file(matrix_path: Path, content: str, extension: str) -> Path:
    """Return the `content` file of the sample of `matrix_path`, or else the one common to all."""
    pattern = re.compile(
        rf"({content})(?!(\.genes)?\.names|\.barcodes)(?![a-z]).*\.{extension}(\.gz)?$"
    )
    candidates = sorted(file for file in matrix_path.parent.iterdir() if pattern.search(file.name))
    same_sample_files = [
        file for file in candidates if extract_sample_name(file) == extract_sample_name(matrix_path)
    ]
    if not same_sample_files:
        # A file that belongs to another matrix is not shared.
        matrix_samples = {extract_sample_name(other) for other in matrix_path.parent.glob("*.mtx*")}
        candidates = [
            file
            for file in candidates
            if content != "barcodes" or extract_sample_name(file) not in matrix_samples
        ]
    if not same_sample_files and len({file.name.removesuffix(".gz") for file in candidates}) != 1:
        raise InputError(
            f"{matrix_path}: no {content.split('|')[0]}.{extension} with the same prefix was "
            "found. Keep each matrix in one directory with its barcodes and features."
        )
    return (same_sample_files or candidates)[0]


def _read_csv_columns(path: Path, columns: list[str]) -> pd.DataFrame:
    """Read `columns` from the CSV file at `path`, indexed by the first of them."""
    table = open_table(path, columns)
    positions = {
        name: position for name in columns if (position := table.find_column(name)) is not None
    }
    if columns[0] not in positions:
        raise InputError(f"{path}: no column {columns[0]!r}. Give the file as Parse wrote it.")
    return (
        read_frame(table, text=positions, limit=MAX_CELLS).set_index(columns[0]).rename_axis(None)
    )


def _read_first_column(path: Path) -> list[str]:
    return [row[0] for row in _read_rows(path)]


def _read_rows(path: Path) -> list[list[str]]:
    with open_text(path) as stream:
        rows = (line.rstrip("\r\n").split("\t") for line in stream if line.strip())
        # R's write.table puts text in quotes.
        return [[cell.strip(' "') for cell in row] for row in rows]
