import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnaverdict import InputError
from rnaverdict.cohort.metric_table import parse_plain_user_columns, read_metrics

VALID_CSV = "sample,sequenced_reads,unique_pct\n007,1234567,45.5\nNA,2000000,\n"


def read_metric_text(tmp_path, text):
    (tmp_path / "table.csv").write_bytes(text.encode())
    return read_metrics(tmp_path / "table.csv")


@pytest.mark.parametrize(
    "header, values",
    [
        ("# Sequenced Reads,# Post-Trim Reads,# rRNA Reads,# Mapped to Exons", "1000,800,40,300"),
        (
            "# Sequenced Reads,# Post-trim Reads,# Aligned Reads Overlapping rRNA,"
            "# Reads Mapped to Exons",
            "1000,800,40,300",
        ),
        (
            "Sequencing Depth,% of Reads After Trimming,# rRNA Reads,"
            "% Exonic Reads / Aligned Reads",
            "1000,80,40,75",
        ),
    ],
)
def test_qcdr_header_sets_yield_counts_and_percentages(tmp_path, header, values):
    row = read_metric_text(
        tmp_path, f"Sample,# Uniquely Aligned Reads,{header}\na,400,{values}\n"
    ).loc["a"]
    assert list(row[["post_trim_reads", "exonic_reads"]]) == [800, 300]
    assert list(row[["post_trim_pct", "unique_pct", "rrna_pct", "exonic_pct"]]) == [80, 50, 10, 75]


@pytest.mark.parametrize(
    "text",
    [
        VALID_CSV,
        "\ufeff" + VALID_CSV.replace("\n", "\r\n"),
        VALID_CSV.replace(",", "\t"),
        "Run of Monday,,\n,,\n" + VALID_CSV + ",,\n",
        "```csv\n" + VALID_CSV + "```\n",
        "Sample;Sequenced Reads;UNIQUE_PCT\n007;1.234.567;45,5\nNA;2.000.000;\n",
        "sample;sequenced_reads;unique_pct\n007;1234567;45,5\nNA;2000000;\n",
        'sample,sequenced_reads,unique_pct\n007,"1,234,567",45.5%\nNA,2e6,n/a\n',
        "sequenced_reads\tunique_pct\n007\t1234567\t45.5\nNA\t2000000\tNA\n",
    ],
)
def test_table_dialects_are_parsed(tmp_path, text):
    metrics = read_metric_text(tmp_path, text)
    assert metrics["sequenced_reads"].to_dict() == {"007": 1234567, "NA": 2000000}
    np.testing.assert_array_equal(metrics["unique_pct"], [45.5, np.nan])


def test_workbook_with_cover_sheet_and_percent_cells_is_parsed(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Exported by the facility"])
    sheet = workbook.create_sheet()
    sheet.append(["Sample", "% Uniquely Aligned Reads"])
    sheet.append(["a", 0.455])
    sheet["B2"].number_format = "0.0%"
    workbook.save(tmp_path / "table.xlsx")
    assert read_metrics(tmp_path / "table.xlsx")["unique_pct"].to_dict() == {"a": 45.5}


def test_user_columns_are_preserved_and_identifiers_stay_text(tmp_path):
    metrics = read_metric_text(tmp_path, "sample,RIN,donor\na,8.5,007\nb,,012\n")
    assert list(metrics["RIN"].dropna()) == ["8.5"]
    parsed = parse_plain_user_columns(metrics)
    np.testing.assert_array_equal(parsed["RIN"], [8.5, np.nan])
    assert list(parsed["donor"]) == ["007", "012"]


def test_a_library_without_reads_is_empty_and_has_no_metrics(tmp_path):
    metrics = read_metric_text(tmp_path, "sample,sequenced_reads,rrna_pct\na,0,0\nb,50000,3\n")
    assert list(metrics["status"]) == ["empty", "measured"]
    assert np.isnan(metrics.at["a", "rrna_pct"])


def test_sample_named_total_is_accepted(tmp_path):
    assert (
        len(read_metric_text(tmp_path, "sample,sequenced_reads\nPolyA,50000\nTotal,70000\n")) == 2
    )


@pytest.mark.parametrize(
    "text, message",
    [
        ("sample,gc_pct\na,40\nb,41\na,42\n", "row 4: duplicate sample 'a', also in row 2"),
        ("sample,gc_pct\na,40\nb,low\n", "row 3, column 'gc_pct': 'low' is not a number"),
        ("sample,gc_pct\na,inf\n", "is not a number"),
        ("sample,gc_pct\n,40\n", "row 2: no sample name"),
        ("library,gc_pct\na,40\n", "no column is named 'sample'"),
        ("sample,gc_pct\n", "no rows"),
        ("sample,gc_pct\na,140\n", "out of range"),
        ("sample,unique_pct\na,0.8\nb,0.7\n", "Give percentages"),
        ("sample,sequenced_reads\na,21.5\n", "look like millions"),
        ("sample;sequenced_reads\na;21.500\n", "a decimal or a thousand"),
        ("sample,sequenced_reads,post_trim_reads\na,100,190\n", "Count a pair once"),
        ("sample,sequenced_reads\na,5000\nb,7000\nTotal,12000\n", "row 4: 'Total' sums up"),
        ("sample,protocol\na,quantseq\n", "Write one of full_length, three_prime"),
        ("sample,sequenced_reads,Sequencing Depth\na,1,1\n", "mean the same"),
    ],
)
def test_invalid_table_is_rejected_with_specific_message(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_metric_text(tmp_path, text)


def test_measured_labels_are_normalized_and_other_text_is_preserved(tmp_path):
    text = "sample,gc_pct,library_type,inferred_sex\na,50,Small RNA,FEMALE\nb,50,polyA,XXY\n"
    table = read_metric_text(tmp_path, text)
    assert list(table["library_type"]) == ["small_rna", "polyA"]
    assert list(table["inferred_sex"]) == ["female", "XXY"]


sample_names = st.text(st.characters(exclude_categories=["C", "Z"]), min_size=1, max_size=8)


@given(
    st.dictionaries(sample_names, st.floats(0, 100), min_size=1, max_size=4), st.sampled_from(",\t")
)
def test_values_round_trip_through_dataframe_and_file(tmp_path_factory, values, separator):
    frame = pd.DataFrame({"sample": list(values), "gc_pct": list(values.values())})
    path = tmp_path_factory.mktemp("table") / "table.txt"
    frame.to_csv(path, sep=separator, index=False)
    for source in (frame, frame.set_index("sample"), path):
        assert read_metrics(source)["gc_pct"].to_dict() == values
