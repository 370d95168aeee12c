"""Sex, duplicate libraries and mislabeled groups, on real counts with injected errors."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import rnaverdict
from rnaverdict.identity.groups import find_mislabeled_samples
from rnaverdict.identity.libraries import find_duplicate_libraries
from rnaverdict.identity.sex import infer_sex
from rnaverdict.schema.cohort import Cohort


@pytest.fixture
def load_study(real_data):
    def read_study(name):
        files = (real_data / "counts" / name / file for file in ("counts.tsv.gz", "samples.tsv"))
        return [pd.read_csv(file, sep="\t", index_col=0) for file in files]

    return read_study


def judge_counts(counts, **columns):
    sheet = pd.DataFrame(columns, counts.columns).rename_axis("sample").reset_index()
    return rnaverdict.judge(expression=counts, samples=sheet)


def get_samples_with_cause(judgment, cause):
    verdicts = judgment.verdicts
    return verdicts.loc[verdicts["causes"].str.contains(cause), "sample"].tolist()


def test_airway_flags_only_the_donor_with_a_sex_mismatch(load_study):
    counts, sheet = load_study("airway")
    judgment = judge_counts(counts, sex=sheet["sex_recorded"], group=sheet["treatment"])
    assert (
        get_samples_with_cause(judgment, "sex_mismatch")
        == get_samples_with_cause(judgment, ".")
        == list(sheet.index[-2:])
    )
    assert judgment.metrics["inferred_sex"].tolist() == sheet["sex_by_expression"].tolist()


def test_tb_paired_has_no_identity_causes(load_study):
    counts, sheet = load_study("tb_paired")
    judgment = judge_counts(counts, sex=sheet["sex"], group=sheet["condition"])
    assert (
        get_samples_with_cause(judgment, "sex_mismatch|mixture|identity|expression_outlier") == []
    )
    assert not judgment.verdicts["not_checked"].str.contains("sex_mismatch").any()


def test_sex_evidence_omits_xist_if_the_matrix_lacks_it(load_study):
    counts, _ = load_study("tb_paired")
    judgment = judge_counts(counts.drop("XIST"), sex="F")
    (plot,) = (p for p in judgment.evidence["plots"] if p["cause"] == "sex_mismatch")
    assert get_samples_with_cause(judgment, "sex_mismatch")
    assert "XIST" not in plot["x_label"] + plot["y_label"] + judgment.verdicts["reasons"].sum()


def test_sex_inference_is_robust_to_high_globin(load_study):
    assert set(infer_sex(load_study("blood_globin")[0], None, is_counts=True)["sex"]) == {"male"}


def test_sex_is_mixed_with_both_markers_and_undetermined_with_neither(load_study):
    counts, _ = load_study("tb_paired")
    counts["pt01_Media"] = 0.9 * counts["pt01_Media"] + 0.1 * counts["pt06_Media"]
    counts.loc["XIST", "pt07_Media"] = 0
    judgment = judge_counts(counts, sex=["M"] * 10 + ["F"] * 4 + ["M"] * 4 + ["F"] * 2)
    assert get_samples_with_cause(judgment, "mixture|sex_mismatch") == ["pt01_Media"]
    assert judgment.metrics.set_index("sample").loc["pt07_Media", "inferred_sex"] == "undetermined"


def test_mammary_flags_only_the_swapped_pair(load_study):
    counts, sheet = load_study("mammary")
    judgment = judge_counts(counts, group=sheet["celltype_recorded"])
    assert get_samples_with_cause(judgment, "expression_outlier") == ["MCL1.DG", "MCL1.LA"]
    assert "other way round for MCL1.LA" in judgment.verdicts["reasons"][0]
    assert set(judgment.metrics["inferred_sex"]) == {"female"}


def test_airway_treatment_swaps_are_all_detected(load_study):
    counts, sheet = load_study("airway")
    for pair in product(sheet.index[::2], sheet.index[1::2]):
        groups = sheet["treatment"].rename(dict(zip(pair, pair[::-1], strict=True)))
        assert set(find_mislabeled_samples(Cohort(groups.to_frame("group"), counts=counts))) == set(
            pair
        )


def test_unlisted_factor_across_all_groups_causes_no_false_positive(load_study):
    counts, sheet = load_study("mammary")
    groups = sheet["status"].rename({"MCL1.DG": "MCL1.LC", "MCL1.LC": "MCL1.DG"})
    assert set(find_mislabeled_samples(Cohort(groups.to_frame("group"), counts=counts))) <= {
        "MCL1.DG",
        "MCL1.LC",
    }


def test_batch_confounder_is_not_reported_as_a_swap(load_study):
    counts, sheet = load_study("mammary")
    labels = {"group": sheet["celltype_recorded"], "batch": sheet["celltype_corrected"]}
    assert find_mislabeled_samples(Cohort(pd.DataFrame(labels), counts=counts)) == {}


@pytest.mark.parametrize("name", ["airway", "mammary", "tb_paired", "blood_globin"])
def test_real_libraries_are_not_duplicates(load_study, name):
    assert find_duplicate_libraries(load_study(name)[0]) == []


@pytest.mark.parametrize(
    ("kind", "verdict"), [("copy", "FAIL"), ("half", "FAIL"), ("rerun", "WARN")]
)
def test_duplicate_library_flags_both_samples(load_study, kind, verdict):
    counts, _ = load_study("airway")
    all_reads = counts["SRR1039508"]
    half = np.random.default_rng(0).binomial(all_reads, 0.5)
    counts["SRR1039508"] = all_reads - half if kind == "rerun" else all_reads
    counts["again"] = all_reads if kind == "copy" else half
    judgment = judge_counts(counts)
    assert get_samples_with_cause(judgment, "identity") == ["SRR1039508", "again"]
    assert judgment.verdicts["verdict"].iloc[-1] == verdict
    assert judgment.cohort.arrays["identity"]["relation"].tolist() == ["same_library"]


def test_low_depth_replicates_are_not_duplicates():
    """They differ by little more than sampling noise, but lack the depth to exclude more."""
    rng = np.random.default_rng(0)
    means = np.repeat(rng.lognormal(3, 1, (2000, 3)), 2, axis=1) * rng.lognormal(0, 0.04, (2000, 6))
    assert find_duplicate_libraries(pd.DataFrame(rng.poisson(means))) == []
