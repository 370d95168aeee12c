"""Verdicts on synthetic metric tables. Expected values are calculated manually."""

import numpy as np
import pandas as pd
import pytest
from synthetic_metrics import (
    FAULTS,
    GOOD_METRICS,
    all_samples_pass,
    decide_on_table,
    find_notices,
    get_first_verdict,
    make_cohort_metrics,
    make_tissue_counts,
    set_metric_values,
)

from rnaverdict.schema.errors import InputError


@pytest.mark.parametrize("size", [3, 4, 24])
@pytest.mark.parametrize("cause", FAULTS)
def test_severe_fault_fails_with_only_its_cause(cause, size):
    faulty_samples = [f"s{i}" for i in range(max(1, size // 4))]
    verdicts = decide_on_table(
        set_metric_values(make_cohort_metrics(size), faulty_samples, **FAULTS[cause][0])
    ).verdicts
    assert list(verdicts["verdict"]) == ["FAIL"] * len(faulty_samples) + ["PASS"] * (
        size - len(faulty_samples)
    )
    assert set(verdicts.loc[faulty_samples, "causes"]) == {cause}


@pytest.mark.parametrize("cause", FAULTS)
def test_half_strength_fault_reports_its_cause(cause):
    assert (
        get_first_verdict(set_metric_values(make_cohort_metrics(), "s0", **FAULTS[cause][1]))[
            "causes"
        ]
        == cause
    )


def test_deeper_sequencing_is_advised_only_for_low_depth():
    shallow, duplicated = (
        get_first_verdict(set_metric_values(make_cohort_metrics(), "s0", **FAULTS[cause][0]))[
            "advice"
        ]
        for cause in ("low_depth", "low_complexity")
    )
    assert "deeper" in shallow
    assert "more reads will not help" in duplicated


def test_causes_are_sorted_by_severity():
    table = set_metric_values(make_cohort_metrics(), "s0", rrna_all_pct=25, gene_body_bias=0.5)
    assert get_first_verdict(table)["causes"] == "degraded,rrna"


def test_intergenic_excess_without_intronic_excess_passes():
    table = make_cohort_metrics(intronic_pct=0.3).assign(intergenic_pct=40)
    assert all_samples_pass(table) and all_samples_pass(
        set_metric_values(table, "s0", intergenic_pct=55)
    )
    assert (
        get_first_verdict(set_metric_values(table, "s0", intergenic_pct=55, intronic_pct=12))[
            "causes"
        ]
        == "genomic_dna"
    )


def test_trimming_loss_without_adapter_is_low_base_quality():
    assert (
        get_first_verdict(set_metric_values(make_cohort_metrics(), "s0", post_trim_pct=40))[
            "causes"
        ]
        == "low_base_quality"
    )


def test_multimapped_pct_is_fallback_for_rrna():
    table = make_cohort_metrics(rrna_all_pct=np.nan)
    assert (
        get_first_verdict(set_metric_values(table, "s0", multimapped_pct=55, unique_pct=40))[
            "causes"
        ]
        == "rrna"
    )


def test_a_bam_sample_is_judged_by_its_aligned_fragments():
    unknown = dict.fromkeys(["sequenced_reads", "post_trim_reads", "aligned_pct"], np.nan)
    table = set_metric_values(make_cohort_metrics(), "s0", **unknown)
    assert all_samples_pass(table)
    shallow = set_metric_values(table, "s0", unique_reads=1.7e6, unique_positions=1.3e6)
    assert tuple(get_first_verdict(shallow)[["verdict", "causes"]]) == ("FAIL", "low_depth")


@pytest.mark.parametrize("size", [1, 8])
@pytest.mark.parametrize(
    ("cause", "metrics"),
    [
        *((c, FAULTS[c][0]) for c in ("adapter", "foreign", "degraded", "low_base_quality")),
        ("rrna", {"rrna_all_pct": 85}),
        ("mitochondrial", {"mito_pct": 75}),
        ("low_complexity", {"detected_genes": 22}),
        ("low_depth", {"sequenced_reads": 6e5, "exonic_reads": 4.5e5, "detected_genes": 13_000}),
        ("low_complexity", {"duplicate_pct": 99.7}),
    ],
)
def test_uniformly_bad_cohort_is_flagged(cause, metrics, size):
    verdicts = decide_on_table(make_cohort_metrics(size).assign(**metrics)).verdicts
    assert set(verdicts["causes"].str.split(",").str[0]) == {cause}


def test_a_three_prime_library_is_not_degraded():
    three_prime_values = {"protocol": "three_prime", "gene_body_bias": 0.9, "gene_body_auc": 0.2}
    assert all_samples_pass(make_cohort_metrics(**three_prime_values))
    assert all_samples_pass(
        set_metric_values(
            make_cohort_metrics(),
            "s0",
            **three_prime_values,
            sequenced_reads=3e6,
            unique_positions=5e5,
        )
    )


def test_shifted_batch_gets_notice_and_own_expected_values():
    table = make_cohort_metrics(12, batch=list("aaaaaaaabbbb"))
    table = set_metric_values(table, table["batch"] == "b", sequenced_reads=7e6, rrna_all_pct=24)
    assert all_samples_pass(table)
    (notice,) = find_notices("Batch", table)
    assert "'b'" in notice
    assert "24% rRNA" in notice
    assert get_first_verdict(set_metric_values(table, "s0", rrna_all_pct=24))["causes"] == "rrna"


def test_group_effect_explains_high_mito_pct():
    table = make_cohort_metrics(12, group=["heart"] * 3 + ["blood"] * 9)
    assert all_samples_pass(
        set_metric_values(table, table["group"] == "heart", mito_pct=40, unique_positions=4e6)
    )


def test_group_confounding_gets_notice():
    table = make_cohort_metrics(8, group=list("ttttcccc"))
    assert not find_notices("confounded", table)
    (notice,) = find_notices(
        "confounded", set_metric_values(table, table["group"] == "t", gene_body_bias=0.3)
    )
    assert "'t'" in notice
    different_faults = set_metric_values(
        set_metric_values(table, "s0", aligned_pct=30), "s1", mito_pct=60
    )
    assert find_notices(
        "3 of 4 samples in 't'", set_metric_values(different_faults, "s2", base_quality=20)
    )
    assert find_notices("Batch is confounded", table.assign(batch=table["group"]))


def test_strandedness_is_compared_with_sheet_or_peers():
    flipped = set_metric_values(
        make_cohort_metrics(), "s0", sense_fraction=0.98, strandedness="forward"
    )
    assert tuple(get_first_verdict(flipped)[["verdict", "causes"]]) == ("WARN", "strand_mismatch")
    assert all_samples_pass(set_metric_values(flipped, "s0", declared_strandedness="forward"))
    assert (
        "sheet says forward"
        in get_first_verdict(make_cohort_metrics(declared_strandedness="forward"))["reasons"]
    )
    two_kits = set_metric_values(
        flipped, ["s1", "s2", "s3"], sense_fraction=0.98, strandedness="forward"
    )
    assert all_samples_pass(two_kits)
    assert find_notices("4 forward, 4 reverse", two_kits)


def test_single_tissue_outlier_warns_but_pair_passes():
    verdicts = decide_on_table(
        make_cohort_metrics(), counts=make_tissue_counts("baaaaaaa")
    ).verdicts
    assert list(verdicts["causes"]) == ["expression_outlier"] + [""] * 7
    assert all_samples_pass(make_cohort_metrics(), counts=make_tissue_counts("bbaaaaaa"))


def test_unmeasured_samples_never_pass():
    table = make_cohort_metrics(4).assign(status=["empty", "unreadable", "failed", "measured"])
    table[list(GOOD_METRICS)] = np.nan
    table[["strandedness", "status_reason"]] = [np.nan, "a.fq ends early"]
    verdicts = decide_on_table(table).verdicts
    assert list(verdicts["verdict"]) == ["FAIL", "ERROR", "ERROR", "WARN"]
    assert tuple(verdicts.iloc[0][["causes", "reasons"]]) == ("empty", "a.fq ends early.")
    assert list(decide_on_table(table.iloc[:2]).verdicts["verdict"]) == ["FAIL", "ERROR"]


def test_notices_state_verdict_basis():
    assert find_notices("absolute limits alone", make_cohort_metrics(1))
    assert find_notices(
        "frozen baseline of 8", make_cohort_metrics(1), reference=make_cohort_metrics()
    )
    assert find_notices("mitochondrial RNA", make_cohort_metrics(mito_pct=np.nan))


def test_limits_can_be_overridden_added_and_disabled():
    table = set_metric_values(make_cohort_metrics(), "s0", mito_pct=40)
    assert get_first_verdict(table)["verdict"] == "FAIL"
    assert (
        get_first_verdict(table, limits={"relative": {"mito_pct": {"fail": 0.5}}})["verdict"]
        == "WARN"
    )
    assert all_samples_pass(table, limits={"relative": {"mito_pct": {"warn": None, "fail": None}}})
    deep = {"absolute": {"sequenced_reads": {"warn": 30e6}}}
    assert get_first_verdict(make_cohort_metrics(), limits=deep)["causes"] == "low_depth"


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"absolut": {}}, "limits has an unknown key 'absolut'"),
        ({"absolute": {"rrna": {}}}, "limits.absolute has an unknown key 'rrna'"),
        ({"absolute": {"rrna_pct": 40}}, "limits.absolute.rrna_pct is 40"),
        ({"absolute": {"rrna_pct": {"warn": "high"}}}, "rrna_pct.warn is 'high'"),
        ({"relative": {"rrna_pct": {"warn": 40}}}, "from 0 to 1"),
        ({"deviations": {"fail": -1}}, "of 0 or more"),
        ([1], "Give a mapping"),
    ],
)
def test_invalid_limits_are_rejected(limits, message):
    with pytest.raises(InputError, match=message):
        decide_on_table(make_cohort_metrics(), limits=limits)


def test_the_reason_gives_value_limit_and_peers():
    table = make_cohort_metrics(5).assign(rrna_all_pct=[41, 3, 6, 4, 5])
    # The median is 5, and 100 - 0.7 * 95 = 33.5.
    assert (
        get_first_verdict(table)["reasons"]
        == "41% rRNA (fail above 33.5%); its peers typically have 5%."
    )


def test_ample_limit_caps_relative_cutoff():
    table = make_cohort_metrics(sequenced_reads=200e6, post_trim_reads=196e6, unique_positions=40e6)
    assert all_samples_pass(set_metric_values(table, "s0", **GOOD_METRICS))


def test_low_depth_advice_estimates_additional_fragments():
    curve = pd.DataFrame(
        {"sample": "s0", "fragments": [2e6, 20e6], "positions": 0, "genes": [13_000, 17_000]}
    )
    table = set_metric_values(
        make_cohort_metrics().assign(sequenced_reads=20e6), "s0", sequenced_reads=2e6
    )
    advice = get_first_verdict(table, arrays={"saturation": curve})["advice"]
    assert "about 18,000,000 fragments" in advice and "4,000 more genes" in advice


@pytest.mark.parametrize(
    ("genes", "verdict"), [(60_000, "FAIL"), (12_000, "WARN"), (4_400, "PASS")]
)
def test_depth_limit_scales_with_transcriptome_size(genes, verdict):
    shallow = make_cohort_metrics(3, exonic_reads=4.5e5, detected_genes=4000)
    annotation = pd.DataFrame({"is_mito": False, "is_rrna": False, "gene_name": ""}, range(genes))
    assert get_first_verdict(shallow, genes=annotation)["verdict"] == verdict


def test_assumed_transcriptome_size_only_warns_with_notice():
    shallow = make_cohort_metrics(3, exonic_reads=1e5, detected_genes=np.nan)
    assert get_first_verdict(shallow)["verdict"] == "WARN" and find_notices(
        "against 20,000", shallow
    )
    assert not find_notices("against 20,000", make_cohort_metrics(3, detected_genes=np.nan))


def test_low_depth_does_not_mask_other_causes():
    tiny = make_cohort_metrics(sequenced_reads=2e4, exonic_reads=1.4e4)
    assert (
        get_first_verdict(set_metric_values(tiny, "s0", rrna_all_pct=25))["causes"]
        == "low_depth,rrna"
    )
    both = set_metric_values(make_cohort_metrics(), "s0", sequenced_reads=2e6, duplicate_pct=95)
    assert get_first_verdict(both)["causes"] == "low_depth,low_complexity"


@pytest.mark.parametrize(
    "trait",
    [
        {"intergenic_pct": 31, "intronic_pct": 26, "exonic_pct": 43},
        {"intronic_pct": 55, "exonic_pct": 35},
        {"globin_pct": 70},
        {"insert_size": 60},
    ],
)
def test_cohort_wide_trait_gives_one_notice(trait):
    assert all_samples_pass(make_cohort_metrics(**trait))
    assert len(find_notices("as a whole is unusual", make_cohort_metrics(**trait))) == 1
    assert not find_notices("as a whole is unusual", make_cohort_metrics())


def test_genomic_dna_requires_two_signals():
    assert all_samples_pass(
        set_metric_values(make_cohort_metrics(), "s0", intergenic_pct=18, intronic_pct=8.5)
    )
    total_rna = get_first_verdict(
        set_metric_values(make_cohort_metrics(), "s0", intronic_pct=45, intergenic_pct=8)
    )
    assert tuple(total_rna[["verdict", "causes"]]) == ("WARN", "unspliced")
    other_kit = set_metric_values(
        make_cohort_metrics(), "s0", sense_fraction=0.5, strandedness="unstranded"
    )
    assert get_first_verdict(other_kit)["causes"] == "strand_mismatch"


def test_genomic_dna_in_compact_genome_is_detected_by_strand():
    weakly_stranded = set_metric_values(
        make_cohort_metrics(),
        "s0",
        intergenic_pct=8,
        sense_fraction=0.3,
        strandedness="undetermined",
    )
    assert tuple(get_first_verdict(weakly_stranded)[["verdict", "causes"]]) == (
        "FAIL",
        "genomic_dna",
    )


def test_uneven_coverage_is_degradation_but_a_peak_in_the_curve_is_not():
    uneven = get_first_verdict(
        set_metric_values(make_cohort_metrics(), "s0", median_cv_coverage=1.1)
    )
    assert uneven["causes"] == "degraded" and uneven["reasons"].startswith("A median CV")
    assert all_samples_pass(set_metric_values(make_cohort_metrics(), "s0", gene_body_auc=0.3))


def make_contaminant_arrays(*rows):
    table = pd.DataFrame(rows, columns=["sample", "organism", "kind", "pct"])
    return {"contaminants": table.assign(fragments=100)}


def test_mycoplasma_is_named_in_every_sample_and_under_a_larger_contaminant():
    arrays = make_contaminant_arrays(
        ("s0", "PhiX", "control", 0.8),
        *((f"s{i}", "Mycoplasma", "mycoplasma", 0.3) for i in range(8)),
    )
    verdicts = decide_on_table(make_cohort_metrics(contaminant_pct=0.8), arrays=arrays).verdicts
    assert set(verdicts["causes"]) == {"foreign"}
    assert verdicts["reasons"].str.startswith("Mycoplasma makes up 0.3%").all()
    assert all_samples_pass(
        make_cohort_metrics(contaminant_pct=0),
        arrays=make_contaminant_arrays(("s0", "PhiX", "control", 0.8)),
    )


def test_out_of_scope_suppresses_other_causes_and_remake_advice():
    row = get_first_verdict(
        set_metric_values(
            make_cohort_metrics(), "s0", library_type="small_rna", **FAULTS["adapter"][0]
        )
    )
    assert row["causes"] == "out_of_scope" and "remake" not in row["advice"].lower()


def test_not_checked_is_per_sample_and_sparse_row_warns():
    verdicts = decide_on_table(
        set_metric_values(make_cohort_metrics(), "s0", mito_pct=np.nan)
    ).verdicts
    unchecked_first, unchecked_second = (
        set(causes.split(",")) for causes in verdicts["not_checked"][:2]
    )
    assert unchecked_first - unchecked_second == {"mitochondrial"} and set(verdicts["verdict"]) == {
        "PASS"
    }
    depth_only = set_metric_values(
        make_cohort_metrics(), "s0", **dict.fromkeys(list(GOOD_METRICS)[1:], np.nan)
    )
    assert tuple(get_first_verdict(depth_only)[["verdict", "causes"]]) == ("WARN", "incomplete")


def test_correlated_outliers_are_detected_in_large_group():
    counts = make_tissue_counts("bb" + "a" * 10)
    counts.iloc[:, :2] += 3 * make_tissue_counts("a" * 12).iloc[:, :2]
    assert all_samples_pass(make_cohort_metrics(12), counts=counts)
    verdicts = decide_on_table(make_cohort_metrics(12, group="wild type"), counts=counts).verdicts
    assert list(verdicts["causes"]) == ["expression_outlier"] * 2 + [""] * 10


def test_default_score_applies_only_with_limits_and_adds_no_cause():
    table = set_metric_values(make_cohort_metrics(), "s0", aligned_pct=78)
    assert all_samples_pass(table)
    row = get_first_verdict(table, limits={"quality_score": {"warn": 1}})
    assert tuple(row[["verdict", "causes"]]) == ("WARN", "")
    warned = set_metric_values(make_cohort_metrics(), "s0", aligned_pct=60)
    assert get_first_verdict(warned)["verdict"] == "WARN"
    assert get_first_verdict(warned, limits={"quality_score": {"fail": 0.6}})["verdict"] == "FAIL"


def test_first_release_measures_still_accept_limits():
    released = """sequenced_reads post_trim_reads unique_reads fragments_per_gene post_trim_pct
    adapter_post_pct base_quality rrna_pct multimapped_pct mito_pct aligned_pct unique_pct
    intergenic_pct strandless_pct exonic_pct end_coverage gene_body_auc
    unique_positions detected_genes duplicate_pct best_correlation"""
    disabled = {name: {"warn": None, "fail": None} for name in released.split()}
    failed = set_metric_values(make_cohort_metrics(), "s0", rrna_all_pct=90, aligned_pct=3)
    assert all_samples_pass(
        failed, limits=dict.fromkeys(["absolute", "three_prime", "relative"], disabled)
    )
    strict = {"absolute": {"intergenic_pct": {"warn": 1}}}
    assert get_first_verdict(make_cohort_metrics(), limits=strict)["causes"] == "genomic_dna"


@pytest.mark.parametrize(("organism", "kind"), [("PhiX", "control"), ("E. coli", "bacterium")])
def test_contaminant_fail_advice_does_not_suggest_keeping(organism, kind):
    low_pct, high_pct = (
        get_first_verdict(
            make_cohort_metrics(contaminant_pct=0),
            arrays=make_contaminant_arrays(("s0", organism, kind, pct)),
        )
        for pct in (2, 12)
    )
    assert (low_pct["verdict"], high_pct["verdict"]) == ("WARN", "FAIL")
    assert "Keep" in low_pct["advice"] and "keep" not in high_pct["advice"].lower()
    assert high_pct["reasons"].startswith(
        f"{organism} makes up 12% of the fragments (fail above 10%)"
    )


def test_empty_small_rna_library_is_out_of_scope():
    table = set_metric_values(make_cohort_metrics(), "s0", status="empty", library_type="small_rna")
    assert tuple(get_first_verdict(table)[["verdict", "causes"]]) == ("FAIL", "out_of_scope")
    assert get_first_verdict(set_metric_values(table, "s0", status="failed"))["verdict"] == "ERROR"


# The metrics that a QC-DR table lacks.
NON_QCDR_METRICS = dict.fromkeys(
    [
        *("aligned_pct", "multimapped_pct", "rrna_all_pct", "intronic_pct", "intergenic_pct"),
        *("gene_body_bias", "median_cv_coverage"),
    ],
    np.nan,
)


@pytest.mark.parametrize(
    ("cause", "metrics"),
    [
        ("foreign", {"aligned_pct": 45, "unique_pct": 41}),
        ("degraded", {"gene_body_bias": 0.3, "gene_body_auc": 0.45}),
        ("genomic_dna", {"intergenic_pct": 25, "intronic_pct": 35, "exonic_pct": 40}),
        ("rrna", {"rrna_all_pct": 45, "rrna_pct": 35}),
    ],
)
def test_baseline_with_fallback_metrics_is_compared_on_them(cause, metrics):
    query = set_metric_values(make_cohort_metrics(2, prefix="new"), "new0", **metrics)
    verdicts = decide_on_table(query, reference=make_cohort_metrics(**NON_QCDR_METRICS)).verdicts
    assert verdicts[["verdict", "causes"]].to_numpy().tolist() == [["FAIL", cause], ["PASS", ""]]


def test_rrna_all_pct_is_not_compared_with_baseline_rrna_pct():
    query = make_cohort_metrics(1).assign(rrna_all_pct=35)
    assert all_samples_pass(query, reference=make_cohort_metrics(**NON_QCDR_METRICS))
    assert (
        get_first_verdict(
            query.assign(rrna_all_pct=85), reference=make_cohort_metrics(**NON_QCDR_METRICS)
        )["verdict"]
        == "FAIL"
    )


def test_shift_notice_omits_measure_interpretation():
    table = make_cohort_metrics(12, aligned_pct=np.nan, batch=list("aaaaaaaabbbb"))
    (notice,) = find_notices(
        "Batch", set_metric_values(table, table["batch"] == "b", unique_pct=55)
    )
    assert "(medians: 55% aligned uniquely against 87%)" in notice
