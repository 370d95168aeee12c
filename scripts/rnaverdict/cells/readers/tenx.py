"""Cell Ranger's .h5 files, versions 2 and 3."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from rnaverdict.cells.readers.matrices import CountMatrix, check_raw_counts, check_shape
from rnaverdict.schema.errors import InputError

_FEATURE_COLUMNS = {
    "gene_ids": ("features/id", "genes"),
    "gene_name": ("features/name", "gene_names"),
    "feature_types": ("features/feature_type",),
}


@dataclass(frozen=True)
class _LazyH5Matrix:
    """A cells-by-features matrix in an .h5 file, read one slice of cells at a time."""

    path: Path
    group: str
    offsets: np.ndarray
    shape: tuple[int, int]

    def __getitem__(self, cells: slice) -> sparse.csr_array:
        start, stop, _ = cells.indices(self.shape[0])
        offsets = self.offsets[start : stop + 1]
        shape = (len(offsets) - 1, self.shape[1])
        if offsets[0] == offsets[-1]:
            return sparse.csr_array(shape)
        with _open_h5(self.path) as file:
            group, span = file[self.group], slice(offsets[0], offsets[-1])
            parts = group["data"][span], group["indices"][span], offsets - offsets[0]
            block = sparse.csr_array(parts, shape=shape)
            block.check_format()
        return block


def read_tenx_h5(path: Path) -> CountMatrix:
    """Open the Cell Ranger matrix at `path`, and check its shape and that it is raw."""
    with _open_h5(path) as file:
        groups = [file["matrix"]] if "matrix" in file else list(file.values())
        cells = pd.DataFrame(index=groups[0]["barcodes"].asstr("utf-8")[:])
        features = pd.concat([_read_features(group) for group in groups])
        parts = [_open_lazy_matrix(path, group) for group in groups]
        # Version 2 has a group for each genome, over the same barcodes.
        counts = sparse.hstack([part[:] for part in parts], "csr") if parts[1:] else parts[0]
    check_shape(path, counts.shape, len(cells), len(features))
    check_raw_counts(path, counts)
    return CountMatrix(str(path), counts, cells, features)


def _open_lazy_matrix(path: Path, group: h5py.Group) -> _LazyH5Matrix:
    (feature_count, cell_count), offsets = map(int, group["shape"][:]), group["indptr"][:]
    if offsets.shape != (cell_count + 1,):
        raise ValueError(f"indptr has shape {offsets.shape}, expected ({cell_count + 1},)")
    return _LazyH5Matrix(path, group.name, offsets, (cell_count, feature_count))


def _read_features(group: h5py.Group) -> pd.DataFrame:
    columns = {
        name: group[key].asstr("utf-8")[:]
        for name, keys in _FEATURE_COLUMNS.items()
        for key in keys
        if key in group
    }
    return pd.DataFrame(columns).set_index("gene_name").rename_axis(None)


@contextmanager
def _open_h5(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path) as file:
            yield file
    except InputError:
        raise
    except (OSError, KeyError, ValueError, IndexError, TypeError) as error:
        raise InputError(
            f"{path}: not a Cell Ranger matrix ({error}). Give its feature_bc_matrix.h5."
        ) from None
