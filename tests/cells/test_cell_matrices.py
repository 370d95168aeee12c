import gzip

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from rnaverdict import InputError, cell_qc
from rnaverdict.cells.readers import matrices as cell_matrices
from rnaverdict.cells.readers.columns import ColumnOptions
from rnaverdict.cells.readers.read import read_cells

GENES = ["MT-ND1", "MTOR", "ACTB"]
BARCODES = ["AAAC-1", "AAAG-1", "AAAT-1"]
COUNTS = np.array([[4, 0, 6], [0, 0, 100], [9, 1, 990]])
EXPECTED = np.column_stack([[1, 2, 3], np.log10([2, 1, 3]), np.log([5 / 7, 1 / 101, 10 / 992])])


@pytest.fixture(autouse=True)
def small_block_size(monkeypatch, request):
    if "real_data" not in request.fixturenames:
        monkeypatch.setattr(cell_matrices, "VALUES_PER_BLOCK", 6)


def read_input(data, **options):
    return read_cells(data, ColumnOptions(**options))


def make_anndata(matrix, obs=None, **parts):
    var = pd.DataFrame(index=GENES)
    return anndata.AnnData(matrix, pd.DataFrame(obs, index=BARCODES), var, **parts)


def write_tenx_directory(directory, counts=COUNTS):
    directory.mkdir(parents=True)
    with gzip.open(directory / "matrix.mtx.gz", "wb") as stream:
        io.mmwrite(stream, sparse.coo_array(counts.T))
    features = "".join(f"id\t{gene}\tGene Expression\n" for gene in GENES)
    (directory / "features.tsv.gz").write_bytes(gzip.compress(features.encode()))
    (directory / "barcodes.tsv.gz").write_bytes(gzip.compress("\n".join(BARCODES).encode()))
    return directory


@pytest.mark.parametrize("storage", [np.array, sparse.csr_matrix, sparse.csc_matrix])
def test_anndata_and_h5ad_give_expected_metrics(tmp_path, storage):
    data = make_anndata(storage(COUNTS.astype("float32")), {"total_counts": [2.5, 2.6, 2.7]})
    data.write_h5ad(tmp_path / "x.h5ad")
    for source in (data, tmp_path / "x.h5ad"):
        table = read_input(source)
        assert table.metrics.to_numpy() == pytest.approx(EXPECTED)
        assert list(table.cells["cell_id"]) == BARCODES


def test_raw_counts_are_read_from_raw_or_counts_layer(tmp_path):
    in_raw = make_anndata(np.log1p(COUNTS))
    in_raw.raw = make_anndata(sparse.csr_matrix(COUNTS))
    for data in (in_raw, make_anndata(np.log1p(COUNTS), layers={"counts": COUNTS})):
        data.write_h5ad(tmp_path / "x.h5ad")
        assert read_input(data).metrics.to_numpy() == pytest.approx(EXPECTED)
        assert read_input(tmp_path / "x.h5ad").metrics.to_numpy() == pytest.approx(EXPECTED)


def test_normalized_matrix_is_rejected_unless_obs_metrics_are_specified():
    data = make_anndata(np.log1p(COUNTS), {"n_counts": [10, 100, 1000]})
    with pytest.raises(InputError, match=r"normalised.*--metrics n_counts"):
        read_input(data)
    assert list(read_input(data, metrics=["n_counts"]).metrics["log_counts"]) == [1, 2, 3]


def test_totals_from_before_a_gene_filter_are_preferred():
    data = make_anndata(COUNTS, {"total_counts": [100, 1000, 10_000]})
    assert list(read_input(data).metrics["log_counts"]) == [2, 3, 4]


def test_velocity_layers_give_the_splice_ratio():
    data = make_anndata(COUNTS, layers={"spliced": COUNTS, "unspliced": np.ones((3, 3))})
    assert list(read_input(data).metrics["splice_ratio"]) == pytest.approx(
        np.log2([11, 101, 1001]) - 2
    )


def test_calls_align_with_anndata_index():
    data = make_anndata(COUNTS)
    data.obs["outlier"] = cell_qc(data).cells["outlier"]
    assert data.obs["outlier"].to_dict() == dict.fromkeys(BARCODES, False)


def test_cell_ranger_runs_are_named_after_their_directories(tmp_path):
    matrix_directory = write_tenx_directory(
        tmp_path / "liver 1" / "outs" / "filtered_feature_bc_matrix"
    )
    write_tenx_directory(tmp_path / "liver 2" / "outs" / "filtered_feature_bc_matrix")
    table = read_input([matrix_directory, tmp_path / "liver 2"])
    assert list(table.cells["sample_id"]) == ["liver 1"] * 3 + ["liver 2"] * 3
    assert table.metrics.to_numpy() == pytest.approx(np.vstack([EXPECTED] * 2))


def test_invalid_matrix_error_names_the_cause(tmp_path):
    with pytest.raises(InputError, match="normalised"):
        read_input(write_tenx_directory(tmp_path / "scaled", np.log1p(COUNTS)))
    with pytest.raises(InputError, match="2 cells and 3 features, but 3 barcodes"):
        read_input(write_tenx_directory(tmp_path / "short", COUNTS[:2]))
    matrix = write_tenx_directory(tmp_path / "cut") / "matrix.mtx.gz"
    original_bytes = matrix.read_bytes()
    for corrupt_bytes in (original_bytes[:-20], original_bytes[:21] + b"\xff" * 40):
        matrix.write_bytes(corrupt_bytes)
        with pytest.raises(InputError, match="damaged matrix"):
            read_input(matrix.parent)
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match=r"no matrix\.mtx"):
        read_input(tmp_path / "empty")
    for name in ("x.h5", "x.h5ad"):
        (tmp_path / name).write_text("not HDF5")
        with pytest.raises(InputError, match=name):
            read_input(tmp_path / name)


@pytest.mark.parametrize("storage", [sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize(
    ("part", "values"),
    [("X/indices", [0, 2, 2, 0, 1, 10**9]), ("X/indptr", [0, 2, 7, 6]), ("obs/_index", [1, 2, 3])],
)
def test_corrupt_h5ad_is_rejected(tmp_path, storage, part, values):
    make_anndata(storage(COUNTS)).write_h5ad(tmp_path / "x.h5ad")
    with h5py.File(tmp_path / "x.h5ad", "a") as file:
        attributes = dict(file.pop(part).attrs)
        file.create_dataset(part, data=values).attrs.update(attributes)
    with pytest.raises(InputError, match=r"x\.h5ad: cannot be read"):
        read_input(tmp_path / "x.h5ad")


@pytest.mark.parametrize(("shape", "indptr"), [([3], [0, 1, 2, 3]), ([3, 3], [0, 1])])
def test_corrupt_h5_is_rejected(tmp_path, shape, indptr):
    parts = {"shape": shape, "indptr": indptr, "data": [1, 2, 3], "indices": [0, 1, 2]}
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_group("matrix").update(parts | {"barcodes": BARCODES, "gene_names": GENES})
    with pytest.raises(InputError, match="not a Cell Ranger matrix"):
        read_input(tmp_path / "x.h5")


def test_real_h5_matches_its_stored_values(real_data):
    path = real_data / "cells" / "matrices" / "chr21_v3.h5"
    with h5py.File(path) as file:
        values, offsets = file["matrix/data"][:], file["matrix/indptr"][:]
    table = read_input(path)
    assert list(table.cells["counts"]) == [part.sum() for part in np.split(values, offsets[1:-1])]
    assert list(table.metrics) == ["log_counts", "log_feats"]


def test_real_citeseq_separates_antibody_counts(real_data):
    directory = real_data / "cells" / "matrices" / "citeseq_v3"
    matrix = io.mmread(directory / "matrix.mtx.gz", spmatrix=False).tocsr()
    metrics = read_input(directory).metrics
    assert (10 ** metrics["log_counts"]).sum() == pytest.approx(matrix[:-53].sum())
    assert (10 ** metrics["log_counts_adt"]).sum() == pytest.approx(matrix[-53:].sum())
    assert "logit_mito" in metrics
