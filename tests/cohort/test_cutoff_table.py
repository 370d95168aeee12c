import pytest

from rnaverdict import InputError
from rnaverdict.cohort.cutoff_table import read_cutoffs


def read_cutoff_text(tmp_path, text):
    (tmp_path / "cutoffs.csv").write_text(text)
    return read_cutoffs(tmp_path / "cutoffs.csv")


def test_legacy_qcdr_workbooks_are_parsed(real_data):
    cutoffs = read_cutoffs(real_data / "qcdr" / "cutoffs_filled.xlsx")
    assert cutoffs.values["sequenced_reads"] == {"warn": 15e6, "fail": 13e6}
    assert cutoffs.values["exonic_pct"] == {"warn": 30, "fail": 15}
    assert "rrna_pct" not in cutoffs.values
    assert set(cutoffs.alphas) == {"detected_genes", "gene_body_deviation"}
    assert any("millions" in str(notice) for notice in cutoffs.notices)
    assert any("Pre-Trim" in str(notice) for notice in cutoffs.notices)
    assert read_cutoffs(real_data / "qcdr" / "cutoffs_blank.xlsx").values == {}


@pytest.mark.parametrize(
    "warn, fail, expected, converted",
    [
        ("0.25", "0.5", (25, 50), True),
        ("25", "50", (25, 50), False),
        (".5%", "1%", (0.5, 1), False),
    ],
)
def test_rrna_cutoff_conversion_is_reported(tmp_path, warn, fail, expected, converted):
    cutoffs = read_cutoff_text(tmp_path, f"Cutoff,% rRNA Reads\nWarn,{warn}\nFail,{fail}\n")
    assert tuple(cutoffs.values["rrna_pct"].values()) == expected
    assert bool(cutoffs.notices) == converted


def test_blank_cells_and_remark_columns_are_ignored(tmp_path):
    text = "Cutoff,# Detected Genes,Gene Body Coverage,Remarks\nFail,9000,9,ok\nWarn,,7,\n"
    assert read_cutoff_text(tmp_path, text).values == {
        "detected_genes": {"fail": 9000},
        "gene_body_deviation": {"warn": 7, "fail": 9},
    }


@pytest.mark.parametrize(
    "text, message",
    [
        ("Cutoff,# Sequenced Reads\nWarn,15\nFail,13\n", "looks like millions"),
        ("Cutoff,% Aligned\nWarn,15\n", "'% Aligned' is no metric"),
        ("Cutoff,% rRNA Reads\nWarn,high\n", "'high' is not a number"),
        ("Cutoff,% rRNA Reads\nWarn,5\nWarn,6\n", "row 3"),
        ("metric,warn,fail\nunique_pct,30,50\n", "Swap them"),
        ("metric,warn,fail\nrrna_pct,3,5\nrrna_pct,4,5\n", "twice"),
        ("sample,rrna_pct\na,3\n", "a cutoff table has"),
    ],
)
def test_invalid_cutoff_table_is_rejected(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_cutoff_text(tmp_path, text)
