import numpy as np
import pandas as pd

from rnaverdict.cohort.read import read_cohort
from rnaverdict.training.labeling import (
    STRINGENCIES,
    count_overlaps,
    describe_labeling_rule,
    label_by_endpoints,
)
from rnaverdict.verdict.endpoints import compute_endpoints

ENDPOINTS = pd.DataFrame(
    {
        "none": [0.95, 0.95, 0.95],
        "one": [0.5, 0.95, 0.95],
        "two": [0.5, 0.5, 0.95],
        "on_the_cutoff": [0.88, 0.88, 0.88],
        "undecided": [0.5, 0.95, np.nan],
        "decided": [0.95, 0.95, np.nan],
    },
    ["msc", "ugp", "cts"],
).T


def test_two_of_three_endpoints_make_a_sample_low():
    assert label_by_endpoints(ENDPOINTS, 0.88).to_dict() == {
        "none": True,
        "one": True,
        "two": False,
        "on_the_cutoff": True,
        "decided": True,
    }


def test_low_label_requires_both_of_two_endpoints_below_cutoff():
    is_high = label_by_endpoints(ENDPOINTS[["msc", "ugp"]], 0.88)
    assert list(is_high.index[~is_high]) == ["two"]
    assert "both are under" in describe_labeling_rule(["msc", "ugp"])


def test_overlaps_count_each_sample_once():
    counts = count_overlaps(ENDPOINTS).query("stringency == 'stricter' and samples > 0")
    expected = {"msc+ugp+cts": 1, "msc+ugp": 1, "msc": 2, "none": 2}
    assert counts.set_index("endpoints")["samples"].to_dict() == expected


def test_ugp_labels_reproduce_known_script_counts(real_data):
    ugp = compute_endpoints(read_cohort(real_data / "qcdr/script_extended.tsv").metrics, None)[
        ["ugp"]
    ]
    assert [(~label_by_endpoints(ugp, cutoff)).sum() for cutoff in STRINGENCIES.values()] == [
        19,
        33,
        42,
    ]
