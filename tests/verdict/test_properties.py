"""Property-based tests of the verdicts on arbitrary metric tables."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic_metrics import (
    FAULTS,
    GOOD_METRICS,
    decide_on_table,
    get_first_verdict,
    make_cohort_metrics,
    make_tissue_counts,
    set_metric_values,
)

from rnaverdict.schema.metrics import METRICS

SEVERITY = {"PASS": 0, "WARN": 1, "FAIL": 2}
EXTREME_FAULTS = {
    "low_complexity": {"duplicate_pct": 99},
    "rrna": {"rrna_all_pct": 70},
    "foreign": {"aligned_pct": 25},
    "adapter": {"post_trim_pct": 25, "adapter_pre_pct": 70},
    "low_depth": {"sequenced_reads": 1e6},
    "mitochondrial": {"mito_pct": 75},
    "degraded": {"gene_body_bias": 0.7},
    "genomic_dna": {"intergenic_pct": 35, "intronic_pct": 40},
}
DIRECTIONAL_METRICS = [name for name in GOOD_METRICS if METRICS[name].bad_direction]
label_lists = st.lists(st.sampled_from(["a", "b", "c", None]), min_size=12, max_size=12)


def degrade_value(name, value, fraction):
    """Return `value` of the metric `name` with `fraction` of its quality lost."""
    metric = METRICS[name]
    if metric.bad_direction == "low":
        return value * (1 - fraction)
    if name == "median_cv_coverage":
        return value / (1 - fraction)
    return value + fraction * ((100 if metric.unit == "percent" else 1) - value)


@st.composite
def varied_cohorts(draw):
    """Draw a noisy cohort with random labels, missing metrics and faulty samples."""
    size, seed = draw(st.integers(2, 12)), draw(st.integers(0, 1000))
    table = make_cohort_metrics(
        size, seed=seed, batch=draw(label_lists)[:size], group=draw(label_lists)[:size]
    )
    rng, noise = np.random.default_rng(seed), draw(st.sampled_from([0.05, 0.3, 0.6]))
    for name in DIRECTIONAL_METRICS:
        table[name] = degrade_value(name, table[name], noise * rng.uniform(size=size) ** 3)
    for sample in table.index[: draw(st.integers(0, 3))]:
        fault = FAULTS[draw(st.sampled_from(sorted(FAULTS)))]
        table = set_metric_values(table, sample, **draw(st.sampled_from(fault)))
    return table.assign(
        **dict.fromkeys(draw(st.sets(st.sampled_from(DIRECTIONAL_METRICS), max_size=12)), np.nan)
    )


@settings(max_examples=40)
@given(varied_cohorts(), st.sampled_from(DIRECTIONAL_METRICS))
def test_worsening_a_metric_never_improves_a_verdict(table, name):
    severities = [
        SEVERITY[
            get_first_verdict(
                set_metric_values(
                    table, "s0", **{name: degrade_value(name, table.at["s0", name], fraction)}
                )
            )["verdict"]
        ]
        for fraction in (0, 0.2, 0.6, 0.97)
    ]
    assert severities == sorted(severities)


@settings(max_examples=40)
@given(
    st.sampled_from(sorted(EXTREME_FAULTS)),
    st.integers(1, 6),
    label_lists,
    label_lists,
    st.booleans(),
)
def test_extreme_fault_fails_under_any_labels(
    cause, faulty_count, batches, groups, has_separate_labels
):
    table = make_cohort_metrics(12, batch=batches, group=groups)
    separate_labels = {"batch": "own", "group": "own"} if has_separate_labels else {}
    verdicts = decide_on_table(
        set_metric_values(
            table, table.index[:faulty_count], **EXTREME_FAULTS[cause], **separate_labels
        )
    ).verdicts
    assert set(verdicts["verdict"][:faulty_count]) == {"FAIL"}
    assert set(verdicts["causes"][:faulty_count].str.split(",").str[0]) == {cause}


@settings(max_examples=40)
@given(varied_cohorts())
def test_causes_are_consistent_with_limit_violations(table):
    outcome = decide_on_table(table)
    for row, (verdict, causes) in enumerate(outcome.verdicts[["verdict", "causes"]].to_numpy()):
        violated = set()
        for plot in (p for p in outcome.evidence["plots"] if p["kind"] == "measure"):
            value, sign = plot["values"][row], 1 if plot["high_is_bad"] else -1
            limits = [plot[level][row] for level in ("warn", "fail")]
            if any(limit is not None and sign * (value - limit) > 0 for limit in limits):
                violated.add(plot["cause"])
        assert set(causes.split(",")) - {"", "strand_mismatch"} <= violated
        assert verdict != "PASS" or not violated


metric_overrides = st.dictionaries(
    st.sampled_from(sorted(GOOD_METRICS)), st.sampled_from([0, 0.5, 1, 30, 100, np.nan]), max_size=8
)


@settings(max_examples=25)
@given(first_values=metric_overrides, other_values=metric_overrides, size=st.integers(2, 6))
def test_baseline_verdict_is_independent_of_other_query_samples(first_values, other_values, size):
    query = make_cohort_metrics(size, prefix="new", batch="one", group="a")
    query = set_metric_values(
        set_metric_values(query, "new0", **first_values), query.index[1:], **other_values
    )
    counts = make_tissue_counts("ab" * 3, "new").iloc[:, :size]
    baseline = {
        "reference": make_cohort_metrics(batch="one"),
        "reference_counts": make_tissue_counts("a" * 8),
    }
    single_verdict = get_first_verdict(query.iloc[:1], counts=counts.iloc[:, :1], **baseline)
    assert get_first_verdict(query, counts=counts, **baseline).to_dict() == single_verdict.to_dict()


@settings(max_examples=25)
@given(changes=st.lists(metric_overrides, min_size=1, max_size=7))
def test_verdicts_are_explained_and_order_independent(changes):
    table = make_cohort_metrics(len(changes), batch=list("aaabbbb")[: len(changes)])
    for sample, values in zip(table.index, changes, strict=True):
        table = set_metric_values(table, sample, **values)
    verdicts = decide_on_table(table).verdicts
    explained = (verdicts[["causes", "reasons", "advice"]] != "").all(axis=1)
    assert list(explained) == list(verdicts["verdict"] != "PASS")
    assert not verdicts["reasons"].str.contains(r"\b(?:nan|inf)\b").any()
    pd.testing.assert_frame_equal(decide_on_table(table.iloc[::-1]).verdicts.iloc[::-1], verdicts)
