import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated_tables import make_count_table, make_gene_body_table, make_metric_table

from rnaverdict import InputError, judge
from rnaverdict.report.bulk import write_reports
from rnaverdict.verdict.results_writer import judge_files

BASELINE = Path(__file__).parents[1] / "fixtures" / "results_format_1"


def read_baseline_table(name, **options):
    return pd.read_csv(BASELINE / name, sep="\t", **options)


@pytest.fixture
def query_directory(tmp_path):
    """A copy of the baseline, to be changed into a later run."""
    return shutil.copytree(BASELINE, tmp_path / "run")


def change_measurement(directory, **changes):
    provenance = json.loads((directory / "provenance.json").read_text())
    provenance["measurement"] |= changes
    (directory / "provenance.json").write_text(json.dumps(provenance))


def judge_with_faults(samples):
    """Judge `samples` of the baseline with injected faults, in two batches."""
    metrics = read_baseline_table("metrics.tsv", index_col=0).assign(
        batch=list("aaabbb"), group=list("xyxyxy")
    )
    curves, counts = (
        read_baseline_table("gene_body.tsv", index_col=0),
        read_baseline_table("counts.tsv", index_col=0),
    )
    metrics.loc["clean_2", "rrna_all_pct"] = 60
    metrics.loc["clean_3", ["duplicate_pct", "unique_positions"]] = [90, 1200]
    metrics.loc["clean_4", ["strandedness", "sense_fraction"]] = ["forward", 0.98]
    curves["clean_5"] *= curves.index
    counts["clean_6"] = counts["clean_6"].to_numpy()[::-1]
    return judge(metrics.loc[samples], reference=BASELINE, gene_body=curves, expression=counts)


@pytest.fixture(scope="module")
def full_result():
    return judge_with_faults([f"clean_{number}" for number in range(1, 7)])


def test_injected_faults_are_detected_against_baseline(full_result):
    verdicts = full_result.verdicts.set_index("sample")
    assert list(verdicts["verdict"][:3]) == ["PASS", "FAIL", "FAIL"]
    main_causes = verdicts["causes"].str.split(",").str[0].drop(["clean_1", "clean_5"])
    assert list(main_causes) == ["rrna", "low_complexity", "strand_mismatch", "expression_outlier"]
    assert full_result.flags.set_index("sample").at["clean_5", "gene_body_deviation"] == "fail"


@settings(max_examples=15)
@given(st.lists(st.integers(1, 6), min_size=1, unique=True))
def test_results_are_independent_of_other_query_samples(full_result, numbers):
    samples = [f"clean_{number}" for number in numbers]
    subset_result = judge_with_faults(samples)
    pd.testing.assert_frame_equal(subset_result.cutoffs, full_result.cutoffs)
    for name in ("verdicts", "flags", "metrics", "endpoints"):
        expected = getattr(full_result, name).set_index("sample").loc[samples]
        pd.testing.assert_frame_equal(getattr(subset_result, name).set_index("sample"), expected)


def test_a_single_sample_gets_flags_and_a_score():
    result = judge_with_faults(["clean_1"])
    assert result.flags.notna().all().all()
    assert result.verdicts.at[0, "quality_score"] > 0.5


def test_results_of_format_1_are_read_judged_and_drawn(tmp_path):
    pd.testing.assert_frame_equal(
        judge(BASELINE).flags, read_baseline_table("flags.tsv"), check_dtype=False
    )
    judge_files(BASELINE, tmp_path, {}, report=write_reports)
    assert "6 of 6 samples passed" in (tmp_path / "report.html").read_text()


def test_different_annotation_is_rejected(query_directory):
    change_measurement(query_directory, annotation_fingerprint="0" * 64)
    with pytest.raises(InputError, match="another annotation"):
        judge(query_directory, reference=BASELINE)


def test_disjoint_gene_ids_are_rejected():
    counts = read_baseline_table("counts.tsv", index_col=0).rename(index="other_{}".format)
    with pytest.raises(InputError, match="another annotation"):
        judge(read_baseline_table("metrics.tsv"), expression=counts, reference=BASELINE)


def test_different_protocol_is_rejected():
    with pytest.raises(InputError, match=r"another protocol \(full_length\)"):
        judge(read_baseline_table("metrics.tsv").assign(protocol="three_prime"), reference=BASELINE)


def test_a_previews_estimates_are_compared_with_a_full_baseline(query_directory):
    change_measurement(query_directory, preview=10_000, versions={"reads": 2, "alignments": 2})
    preview = read_baseline_table("metrics.tsv").assign(detected_genes=60, preview_reads=10_000)
    preview.to_csv(query_directory / "metrics.tsv", sep="\t", index=False)
    assert set(judge(query_directory, reference=BASELINE).verdicts["causes"]) == {"low_complexity"}


def test_first_release_preview_is_not_flagged_for_detected_genes(query_directory):
    change_measurement(query_directory, preview=10_000)
    preview = read_baseline_table("metrics.tsv").assign(detected_genes=60, preview_reads=10_000)
    preview.to_csv(query_directory / "metrics.tsv", sep="\t", index=False)
    result = judge(query_directory, reference=BASELINE)
    assert result.flags["detected_genes"].isna().all() and result.endpoints["ugp"].isna().all()
    assert set(result.verdicts["verdict"]) == {"PASS"}
    output_directory = query_directory.parent / "out"
    judge_files(query_directory, output_directory, {"reference": BASELINE})
    write_reports(output_directory)
    assert "PREVIEW" in (output_directory / "report.html").read_text()


def test_curves_are_not_compared_within_the_run_when_the_baseline_has_none(query_directory):
    (query_directory / "gene_body.tsv").unlink()
    result = judge(BASELINE, reference=query_directory)
    assert result.flags["gene_body_deviation"].isna().all()
    assert any("no gene-body curves" in notice for notice in result.notices)


def test_newer_format_is_rejected(query_directory):
    (query_directory / "provenance.json").write_text('{"format_version": 2}')
    with pytest.raises(InputError, match="Update rnaverdict"):
        judge(BASELINE, reference=query_directory)


def create_metrics(prefix, rrna_pcts, **columns):
    names = [f"{prefix}{index}" for index in range(len(rrna_pcts))]
    depths = [20e6 + 1e5 * index for index in range(len(names))]
    table = {"sample": names, "sequenced_reads": depths, "rrna_pct": rrna_pcts}
    return pd.DataFrame(table | columns)


@pytest.mark.parametrize("is_stored", [True, False])
def test_failed_baseline_samples_are_not_peers(is_stored, tmp_path):
    baseline = create_metrics("old", [3.1, 2.8, 3.4, 2.9, 85, 84, 86, 83, 85])
    judge_files(baseline, tmp_path, {})
    result = judge(create_metrics("new", [45]), reference=tmp_path if is_stored else baseline)
    assert result.verdicts.loc[0, ["verdict", "causes"]].tolist() == ["FAIL", "rrna"]


def test_baseline_with_only_failures_is_rejected():
    with pytest.raises(InputError, match="no peer for 'new0'"):
        judge(create_metrics("new", [3]), reference=create_metrics("old", [90, 91, 92]))


@pytest.mark.parametrize("protocols", [(None, "three_prime"), ("three_prime", None)])
def test_protocol_propagates_between_query_and_baseline(protocols):
    query = create_metrics("new", [45], protocol=protocols[0])
    baseline = create_metrics("old", [4, 3.5, 4.2, 3.9], protocol=protocols[1])
    assert judge(query, reference=baseline).verdicts.at[0, "verdict"] == "FAIL"


def test_missing_protocol_with_mixed_baseline_is_rejected():
    baseline = create_metrics("old", [4] * 4, protocol=["three_prime", "full_length"] * 2)
    with pytest.raises(InputError, match="Add a `protocol` column"):
        judge(create_metrics("new", [4]), reference=baseline)


@pytest.mark.parametrize("prefix", ["", "old_"])
def test_baseline_table_does_not_use_query_columns(prefix):
    baseline = make_metric_table(8, seed=1).assign(Sample=lambda table: prefix + table["Sample"])
    tables = {"expression": make_count_table(8), "gene_body": make_gene_body_table(8)}
    result = judge(make_metric_table(8), reference=baseline, **tables)
    assert result.reference.counts is None and result.reference.gene_body is None
    assert result.verdicts["not_checked"].str.contains("expression_outlier").all()


def test_a_sample_that_is_in_the_baseline_too_is_not_its_own_peer():
    counts = make_count_table(8)
    counts["S01"] = counts["S01"].to_numpy()[::-1]
    result = judge(make_metric_table(8), reference=make_metric_table(8), expression=counts)
    assert list(result.verdicts["causes"]) == ["expression_outlier"] + [""] * 7


def test_a_query_that_is_most_of_its_baseline_does_not_set_its_own_limits():
    query = create_metrics("new", [25, 26, 25.5, 24, 27, 25, 26, 24.5])
    clean = create_metrics("old", [3.1, 2.8, 3.4, 2.9])
    expected = judge(query, reference=clean).verdicts
    assert "PASS" not in set(expected["verdict"])
    pd.testing.assert_frame_equal(
        judge(query, reference=pd.concat([clean, query])).verdicts, expected
    )
