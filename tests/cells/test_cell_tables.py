import numpy as np
import pandas as pd
import pytest

from rnaverdict import InputError
from rnaverdict.cells.readers.columns import ColumnOptions
from rnaverdict.cells.readers.read import read_cells

# Two cells: 1000 counts, 100 features and 49 mito; 100.5 counts, 1000 features and no mito.
EXPECTED = [[3, 2, np.log(50 / 952)], [np.log10(100.5), 3, np.log(1 / 101.5)]]
TABLES = {
    "scater": "Sample\tsum\tdetected\tsubsets_Mito_sum\ttotal\n"
    "A-1\t007\t1000\t100\t49\t1000\nB-1\tNA\t100.5\t1000\t0\t100.5\n",
    "seurat": '"","orig.ident","nCount_RNA","nFeature_RNA","percent.mt"\n'
    '"A-1","007",1000,100,4.9\n"B-1","NA",100.5,1000,0\n',
    "scanpy": ",sample,n_genes_by_counts,total_counts,pct_counts_mt\n"
    "A-1,007,100,1000,4.9\nB-1,NA,1000,100.5,0\n",
    "fraction": "barcode,sample,nUMI,nGene,percent.mito\n"
    "A-1,007,1000,100,0.049\nB-1,NA,100.5,1000,0\n",
    "excel": "\ufeffQC of run 3\r\n\r\nCELL_ID;SAMPLE;TOTAL;DETECTED;MITO_PCT\r\n"
    "A-1;007;1000;100;4,9\r\n\r\nB-1;NA;100,5;1000;0\r\n",
}


def read_input(data, **options):
    return read_cells(data, ColumnOptions(**options))


def make_frame(**columns):
    return pd.DataFrame({"total": [1000, 2000], "detected": [400, 700], **columns})


@pytest.mark.parametrize("dialect", TABLES)
def test_tables_are_read_with_no_options(tmp_path, dialect):
    path = tmp_path / "cells.txt"
    path.write_text(TABLES[dialect], encoding="utf-8", newline="")
    table = read_input(path)
    assert table.metrics.to_numpy() == pytest.approx(np.array(EXPECTED))
    assert table.cells[["cell_id", "sample_id"]].values.tolist() == [["A-1", "007"], ["B-1", "NA"]]
    assert table.notices == []


def test_percentage_below_one_is_not_parsed_as_fraction():
    table = read_input(make_frame(**{"percent.mito": [0.5, 0.1]}))
    assert list(table.metrics["logit_mito"]) == pytest.approx(np.log([6 / 996, 3 / 1999]))


def test_inferred_mito_unit_adds_notice():
    rounded = make_frame(total=[1234, 2345], pct_counts_mt=[0.33, 0.87])
    assert "read as a percentage" in read_input(rounded).notices[0]


def test_splice_ratio_adt_and_custom_metrics_are_read():
    cells = make_frame(spliced=[7, 0], unspliced=[1, 3], nCount_ADT=[10, 100], tss=[4.0, 9.0])
    metrics = read_input(cells, metrics=["splice_ratio", "nCount_ADT", "tss"]).metrics
    assert metrics.to_dict("list") == {
        "splice_ratio": [2, -2],
        "log_counts_adt": [1, 2],
        "tss": [4, 9],
    }


@pytest.mark.parametrize("mito", [{}, {"percent.mt": [0, 0]}, {"percent.mt": [np.nan] * 2}])
def test_without_mito_the_metric_is_dropped_with_a_notice(mito):
    table = read_input(make_frame(**mito))
    assert list(table.metrics) == ["log_counts", "log_feats"]
    assert "no mitochondrial genes" in table.notices[0]
    assert table.get_natural_quantities()["mito_pct"].isna().all()


def test_normalized_totals_are_dropped():
    assert "log_counts" not in read_input(make_frame(total=[9999.999, 10000.001])).metrics


def test_cells_are_keyed_by_sample_and_barcode():
    assert len(read_input(make_frame(barcode="A", sample=["x", "y"])).cells) == 2
    with pytest.raises(InputError, match="'A' is in sample 'x' more than once"):
        read_input(make_frame(barcode="A", sample="x"))


@pytest.mark.parametrize(
    "column",
    [{"predicted_doublet": [False, True]}, {"DF.classifications_0.25_9": ["Singlet", "Doublet"]}],
)
def test_doublet_columns_are_detected(column):
    assert list(read_input(make_frame(**column)).cells["doublet"]) == [False, True]


def test_files_without_a_sample_column_are_named_by_their_paths(tmp_path):
    paths = [tmp_path / name / "qc.csv" for name in ("a", "b")]
    for path in paths:
        path.parent.mkdir()
        make_frame().to_csv(path)
    assert list(read_input(paths).cells["sample_id"]) == ["a/qc", "a/qc", "b/qc", "b/qc"]
    with pytest.raises(InputError, match="Give each sample once"):
        read_input([paths[0], paths[0]])


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (make_frame(total=[5, -1]), {}, "row 2: 'total' is negative"),
        (make_frame(total=[5, "many"]), {}, "row 2, column 'total'"),
        (make_frame(mito_pct=[5, 120]), {}, "row 2: 'mito_pct' is more than all"),
        (make_frame(sample=["a", None]), {}, "row 2: the cell has no sample"),
        (make_frame(doublet=[0.02, 0.7]), {}, "holds scores"),
        (make_frame(), {"metrics": ["tss"]}, "no column for 'tss'"),
        (make_frame(), {"sample_column": "donor"}, "Correct --sample-column"),
        (make_frame()[:0], {}, "no rows"),
        (pd.DataFrame({"gene": ["A"], "x": [1]}), {}, "no column holds counts"),
        (pd.DataFrame({"sample": range(2001), "total": 5}), {}, "the limit is 2,000"),
        (42, {}, "not a int"),
    ],
)
def test_invalid_table_error_names_the_cause(cells, options, message):
    with pytest.raises(InputError, match=message):
        read_input(cells, **options)
