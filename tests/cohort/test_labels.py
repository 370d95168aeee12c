import pandas as pd
import pytest

from rnaverdict import InputError
from rnaverdict.cohort.labels import get_sample_labels, read_labels


def read_label_text(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    return read_labels(tmp_path / "labels.csv").to_dict()


@pytest.mark.parametrize(
    "text",
    [
        "sample,label\n007,high\nNA,low\nc,\n",
        "Our labels\n\nQuality;Sample ID\r\nHigh quality;007\r\nlow-quality;NA\r\n",
        "sample\tlabel\toob_score\n007\tPASS\t1\nNA\tbad\t0\nc\tNA\tNA\n",
        "sample,low_quality\n007,0\nNA,1\n",
        "sample,High quality\n007,TRUE\nNA,no\n",
    ],
)
def test_label_formats_are_parsed(tmp_path, text):
    assert read_label_text(tmp_path, text) == {"007": "high", "NA": "low"}


def test_series_name_determines_boolean_labels():
    flagged = pd.Series({"a": True, "b": False}, name="low_quality")
    assert read_labels(flagged).to_dict() == {"a": "low", "b": "high"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,label\na,1\n", "row 2: .* name the column 'high_quality' or 'low_quality'"),
        ("sample,label\na,high\nb,warn\n", "row 3: the label 'warn'"),
        ("sample,label\na,high\na,low\n", "row 3: sample 'a' is labelled twice"),
        ("sample,label\n,high\n", "row 2: no sample name"),
        ("sample,label\na,\n", "every label is blank"),
        ("sample,tissue\na,lung\n", "no column is named 'label'"),
    ],
)
def test_invalid_labels_are_rejected(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_label_text(tmp_path, text)


def test_labels_match_samples_across_unicode_forms():
    labels = pd.Series({"Zoe\u0308": "low", "b": "high"})
    assert get_sample_labels(pd.Index(["Zo\u00eb", "b"]), labels).to_list() == ["low", "high"]
