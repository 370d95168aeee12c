import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ks_2samp
from simulated_tables import make_gene_body_table, make_metric_table

from rnaverdict import InputError, judge

# As printed in the report of QC-DR's authors on the SCRIPT table: warn, fail and the unit.
PUBLISHED_CUTOFFS = {
    "sequenced_reads": ("17.237", "16.247", 1e6),
    "post_trim_pct": ("95.698", "94.155", 1),
    "unique_pct": ("33.992", "25.928", 1),
    "exonic_pct": ("51.024", "47.090", 1),
    "rrna_pct": ("26.9", "31.2", 1),
    "overrepresented_post_pct": ("1.055", "1.291", 1),
    "adapter_post_pct": ("0.283", "0.378", 1),
}


@pytest.fixture(scope="module")
def script_result(real_data):
    return judge(
        real_data / "qcdr" / "script_metrics.csv",
        gene_body=real_data / "qcdr" / "script_gene_body.csv",
        expression=real_data / "qcdr" / "script_expression_histogram.csv",
    )


def make_table(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(sample=[f"s{row}" for row in frame.index])


def get_cutoffs(result, metric):
    return result.cutoffs.set_index("metric").loc[metric]


@pytest.mark.parametrize("metric", PUBLISHED_CUTOFFS)
def test_cutoffs_match_published_values(script_result, metric):
    *printed, unit = PUBLISHED_CUTOFFS[metric]
    for level, expected in zip(("warn", "fail"), printed, strict=True):
        digits = len(expected.partition(".")[2])
        assert f"{get_cutoffs(script_result, metric)[level] / unit:.{digits}f}" == expected


def test_flags_match_paper_examples(script_result):
    flags = script_result.flags.set_index("sample")
    assert list(flags.columns[flags.loc["RNA_B03_20"] != "pass"]) == ["detected_genes"]
    assert list(flags.columns[flags.loc["RNA_B01_04"] == "pass"]) == ["unique_pct"]
    mixed = flags.loc["RNA_B11_01", ["detected_genes", "exonic_pct", "gene_body_deviation"]]
    assert list(mixed) == ["fail", "pass", "pass"]


def test_gene_body_auc_matches_published_values(script_result, real_data):
    published = pd.read_csv(real_data / "qcdr" / "script_extended.tsv", sep="\t")
    np.testing.assert_allclose(
        script_result.metrics["gene_body_auc"], published["gene_body_auc"], atol=1e-5
    )


def test_qcdr_rule_matches_manual_calculation():
    # The mean is 5 and the population SD 2. A blank is missing, not zero.
    result = judge(make_table(rrna_pct=[2, 4, 4, 4, 5, 5, 7, 9, None]), warn_alpha=0.125)
    cutoffs = get_cutoffs(result, "rrna_pct")
    assert list(cutoffs[["warn", "fail"]]) == pytest.approx(
        [5 + 2 * 0.67449, 5 + 2 * 1.28155], 1e-5
    )
    assert list(result.flags["rrna_pct"].fillna("NA")[5:]) == ["pass", "warn", "fail", "NA"]
    assert result.flags["exonic_pct"].isna().all()


def test_the_percentile_rule_flags_the_tails():
    result = judge(make_table(unique_pct=range(1, 101)), cutoff_rule="percentile")
    assert list(result.flags["unique_pct"]) == ["fail"] * 5 + ["warn"] * 5 + ["pass"] * 90


def test_bootstrap_interval_has_theoretical_width():
    values = np.random.default_rng(1).normal(50, 5, 400)
    cutoffs = get_cutoffs(judge(make_table(exonic_pct=values)), "exonic_pct")
    standard_error = 5 * np.sqrt((1 + 1.282**2 / 2) / 400)
    assert cutoffs["fail_low"] < cutoffs["fail"] < cutoffs["fail_high"]
    assert cutoffs["fail_high"] - cutoffs["fail_low"] == pytest.approx(3.92 * standard_error, 0.2)


@pytest.mark.parametrize("rule", ["qcdr", "percentile"])
def test_constant_metric_flags_no_sample(rule):
    result = judge(make_table(adapter_post_pct=[0.1] * 7), cutoff_rule=rule)
    assert set(result.flags["adapter_post_pct"]) == {"pass"}


def test_two_samples_get_no_flags_and_a_notice():
    result = judge(make_metric_table(2))
    assert result.flags.drop(columns="sample").isna().all().all()
    assert any("at least 3 values" in notice for notice in result.notices)


def test_user_cutoff_overrides_one_level_and_flags_ties():
    user_cutoffs = pd.DataFrame({"metric": ["rrna_pct"], "warn": [None], "fail": [7]})
    result = judge(make_table(rrna_pct=[2, 4, 4, 4, 5, 5, 7, 9]), cutoffs=user_cutoffs)
    cutoffs = get_cutoffs(result, "rrna_pct")
    assert cutoffs["warn"] == pytest.approx(5 + 2 * 0.84162, 1e-5)
    assert cutoffs["source"] == "warn: qcdr, fail: user"
    assert list(result.flags["rrna_pct"][5:]) == ["pass", "fail", "fail"]


@settings(max_examples=10)
@given(
    st.lists(st.floats(0, 100), min_size=3, max_size=12), st.sampled_from(["qcdr", "percentile"])
)
def test_flags_are_monotonic_and_reproducible_from_cutoffs(values, rule):
    metrics = make_table(rrna_pct=sorted(values))
    result = judge(metrics, cutoff_rule=rule)
    ranks = result.flags["rrna_pct"].map(["pass", "warn", "fail"].index)
    assert ranks.is_monotonic_increasing
    pd.testing.assert_frame_equal(judge(metrics, cutoffs=result.cutoffs).flags, result.flags)


def test_mirrored_curve_changes_deviation_but_not_ks():
    ramp = np.linspace(0, 1, 100)
    curves = pd.DataFrame({"s0": ramp, "s1": ramp, "s2": ramp, "s3": ramp[::-1]})
    metrics = judge(make_table(gc_pct=[40] * 4), gene_body=curves).metrics
    total_distance = 5000 / 99  # The sum of |2x - 1| over the 100 points.
    expected = np.array([1, 1, 1, 3]) * total_distance / 4
    np.testing.assert_allclose(metrics["gene_body_deviation"], expected, rtol=1e-5)
    assert list(metrics["gene_body_ks"]) == [0] * 4


def test_ks_matches_scipy_against_batch_median():
    result = judge(make_metric_table(30), gene_body=make_gene_body_table(30))
    batch = result.gene_body.iloc[:, 24:]
    expected = [ks_2samp(batch[name], batch.median(axis=1), method="asymp")[0] for name in batch]
    np.testing.assert_allclose(result.metrics["gene_body_ks"][24:], expected)


def test_curves_are_compared_within_protocol():
    ramp = np.linspace(0, 1, 100)
    curves = pd.DataFrame({"s0": ramp, "s1": ramp, "s2": ramp**9, "s3": ramp**9})
    metrics = make_table(protocol=["full_length"] * 2 + ["three_prime"] * 2)
    assert list(judge(metrics, gene_body=curves).metrics["gene_body_deviation"]) == [0] * 4


def test_the_histogram_of_counts_has_right_closed_bins():
    # With a million reads, log2(CPM + 1) is 1 for one read, 1.58 for two and 2 for three.
    counts = pd.DataFrame({"s0": [0, 1, 2, 3, 999_994]}, list("abcde"))
    result = judge(make_table(gc_pct=[40]), expression=counts)
    histogram = result.expression_histogram["s0"]
    assert list(histogram.index[histogram > 0]) == [
        "(0.75,1]",
        "(1.5,1.75]",
        "(1.75,2]",
        "(19.75,20]",
    ]
    assert result.metrics.at[0, "detected_genes"] == 4


@pytest.mark.parametrize(
    "options", [{"fail_alpha": 0.2}, {"cutoff_rule": "z"}, {"seed": -1}, {"alpha": 0.1}]
)
def test_invalid_option_is_named_in_error(options):
    with pytest.raises(InputError, match=next(iter(options))):
        judge(make_metric_table(), **options)
