import numpy as np
import pandas as pd
import pytest

from rnaverdict import InputError
from rnaverdict.cohort.read import read_cohort
from rnaverdict.cohort.sample_columns import read_expression, read_gene_body

RAMP = pd.DataFrame({"a": np.arange(100) * 10 + 50}, pd.RangeIndex(1, 101, name="Xaxis"))


def read_expression_text(tmp_path, text, samples=("a", "b")):
    (tmp_path / "table.csv").write_text(text)
    return read_expression(tmp_path / "table.csv", samples)


@pytest.mark.parametrize(
    "table", [RAMP, RAMP[::-1], RAMP.reset_index(drop=True), RAMP.T.rename_axis("Percentile")]
)
def test_curve_is_scaled_and_ordered_from_five_prime_end(table):
    np.testing.assert_allclose(read_gene_body(table, ["a"])["a"], np.arange(100) / 99)


@pytest.mark.parametrize(
    "table, message",
    [
        (RAMP[:99], "99 rows"),
        (RAMP.rename(index={2: 1}), "blank or repeated"),
        (RAMP.replace(60, np.nan), "row 2, sample 'a': the value is blank"),
        (RAMP.replace(60, "high"), "'high' is not a number"),
        (RAMP.rename(columns={"a": "z"}), "shares no sample .* 'z', .* 'a'"),
        (RAMP[["a", "a"]], "duplicate sample 'a'"),
    ],
)
def test_invalid_gene_body_table_is_rejected(table, message):
    with pytest.raises(InputError, match=message):
        read_gene_body(table, ["a"])


def test_counts_exclude_annotation_columns_and_summary_rows(tmp_path):
    text = "Geneid,symbol,Length,a,b\ng1,ACTB,900,5,0\ng2,NA,80,1,2\n__no_feature,,,9,9\n"
    counts, histogram, names = read_expression_text(tmp_path, text)
    assert counts.to_dict("index") == {"g1": {"a": 5, "b": 0}, "g2": {"a": 1, "b": 2}}
    assert list(names) == ["ACTB", "NA"]
    assert histogram is None


def test_r_mangled_names_match_unless_ambiguous(tmp_path):
    text = ",X1.a,b.1\ng1,5,6\n"
    assert list(read_expression_text(tmp_path, text, ["1-a", "b-1", "b_1"]).counts) == ["1-a"]


def test_sample_names_may_be_numeric_or_equal_first_header(tmp_path):
    text = "gene_id,1,gene_id\ng1,1,7\ng2,1,1\n"
    counts = read_expression_text(tmp_path, text, ["1", "gene_id"]).counts
    assert counts.to_dict("list") == {"1": [1, 1], "gene_id": [7, 1]}


def test_a_histogram_keeps_its_bins_and_gives_detected_genes():
    bins = pd.DataFrame({"a": [4, 3, 900], "b": np.nan}, ["(0.5,1]", "(0,0.5]", "(-0.5,0]"])
    cohort = read_cohort(pd.DataFrame({"sample": ["a", "b"]}), expression=bins)
    assert list(cohort.histogram["a"].items()) == [("(0,0.5]", 3), ("(0.5,1]", 4)]
    np.testing.assert_array_equal(cohort.metrics["detected_genes"], [7, np.nan])


@pytest.mark.parametrize(
    "text, message",
    [
        ("a,b\n1,2\n", "first column must name the genes"),
        ("gene,a,b\ng1,-1.5,200\n", "blank or negative"),
        ("gene,a,b\ng1,1,2\n,1,2\n", "row 3: no gene or bin is named"),
        ("gene,a,b\ng1,1e308,2\n", "too large"),
        ("gene,a,b\n", "no rows"),
    ],
)
def test_invalid_count_table_is_rejected(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_expression_text(tmp_path, text)
