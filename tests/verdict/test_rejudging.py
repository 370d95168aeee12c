"""A results directory stores its verdicts' inputs, and no name from a baseline."""

import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated_tables import make_count_table, make_gene_body_table, make_metric_table
from workflow_runs import read_result_table

from rnaverdict import InputError, judge
from rnaverdict.cli import main
from rnaverdict.report.bulk import write_reports
from rnaverdict.verdict.combine import VERDICTS
from rnaverdict.verdict.results_writer import judge_files

pytestmark = pytest.mark.xdist_group("rejudging")

MODEL = Path(__file__).parents[1] / "fixtures" / "model_format_1.json"
SAMPLES = list(make_metric_table(6)["Sample"])
SWAPPED = ["control_4", "treated_3"]
# These record when and from what they were made.
RUN_RECORDS = {"provenance.json", ".rnaverdict_files.json"}


def write_baseline(directory, name, seed):
    """Judge eight clean samples in which every label holds `name`."""
    rename = f"{name}_{{}}".format
    metrics = make_metric_table(8, seed).assign(
        Sample=lambda table: table["Sample"].map(rename),
        Batch=rename("batch"),
        group=["liver"] * 4 + [rename("group")] * 4,
        subject=[rename(index) for index in range(8)],
        sex=rename("sex"),
        contaminant=rename("virus"),
        site=rename("site"),
    )
    tables = {"expression": make_count_table(8, seed), "gene_body": make_gene_body_table(8, seed)}
    judge_files(metrics, directory / name, {k: t.rename(columns=rename) for k, t in tables.items()})
    return directory / name


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Six samples, with faults that only the baseline, the limits or the counts reveal."""
    directory = tmp_path_factory.mktemp("rejudging")
    metrics, counts = make_metric_table(6).assign(group="liver"), make_count_table(6)
    metrics.loc[:3, "# Aligned Reads Overlapping rRNA"] = 0.45 * metrics["# Uniquely Aligned Reads"]
    metrics.loc[4, "% Adapter Content (Post-trim)"] = 0.5
    counts["S06"] = counts["S06"].to_numpy()[::-1]
    options = {
        "reference": [write_baseline(directory, f"Acme{seed}", seed) for seed in (1, 2)],
        "expression": counts,
        "gene_body": make_gene_body_table(6),
        "limits": {"absolute": {"adapter_post_pct": {"warn": 0.3, "fail": 0.4}}},
        "cutoffs": pd.DataFrame({"metric": ["unique_pct"], "warn": [81], "fail": [79]}),
        "labels": pd.Series(["low"] * 3 + ["high"] * 3, SAMPLES),
        "marker_genes": ["gene1", "gene2"],
        "contaminant_genes": ["gene3"],
        "title": "Liver study",
        "warn_alpha": 0.2,
    }
    judge_files(metrics, directory / "results", options, report=write_reports)
    for baseline in options["reference"]:
        shutil.rmtree(baseline)
    verdicts = read_result_table(directory / "results", "verdicts")
    assert list(verdicts["verdict"]) == ["FAIL"] * 5 + ["WARN"]
    return directory / "results"


def read_files(directory):
    names = (path for path in directory.iterdir() if path.suffix in (".tsv", ".json"))
    return {path.name: path.read_text() for path in names if path.name not in RUN_RECORDS}


def get_ranks(verdicts):
    return verdicts["verdict"].map(VERDICTS.index).to_numpy()


def test_rejudging_is_idempotent(results, tmp_path):
    judge_files(results, tmp_path / "second", {})
    judge_files(tmp_path / "second", tmp_path / "third", {})
    judge_files(tmp_path / "third", tmp_path / "third", {})
    expected = read_files(results)
    for name in ("second", "third"):
        actual = read_files(tmp_path / name)
        assert [file for file in expected if actual[file] != expected[file]] == []
        assert (
            json.loads((tmp_path / name / "provenance.json").read_text())["title"] == "Liver study"
        )


def test_a_model_is_stored_with_its_results(tmp_path):
    model = shutil.copy(MODEL, tmp_path)
    judge_files(make_metric_table(), tmp_path / "out", {"model": model})
    Path(model).unlink()
    expected = judge(make_metric_table(), model=MODEL).verdicts
    pd.testing.assert_frame_equal(judge(tmp_path / "out").verdicts, expected)


def test_notice_names_each_changed_verdict(results):
    result = judge(results, reset_settings=True)
    changed = get_ranks(result.verdicts) != get_ranks(read_result_table(results, "verdicts"))
    (notice,) = (n for n in result.notice_details if n.code == "verdicts_changed")
    assert changed.sum() >= 4
    assert [repr(sample) in notice.message for sample in SAMPLES] == list(changed)


def test_joining_results_without_their_baseline_improves_no_verdict(results):
    other = make_metric_table(3, seed=5).assign(Sample=["x", "y", "z"])
    verdicts = judge([results, other]).verdicts[:6]
    assert (get_ranks(verdicts) >= get_ranks(read_result_table(results, "verdicts"))).all()


@settings(max_examples=8)
@given(
    st.lists(
        st.dictionaries(
            st.sampled_from(SAMPLES), st.sampled_from(["keep", "drop", "withdraw"]), min_size=1
        ),
        min_size=1,
        max_size=3,
    ),
    st.booleans(),
)
def test_a_decision_changes_no_verdict_and_no_other_sample(
    results, tmp_path_factory, rounds, in_place
):
    directory = tmp_path_factory.mktemp("rounds")
    source, original = (
        shutil.copytree(results, directory / "start"),
        read_result_table(results, "verdicts"),
    )
    expected = original.copy()
    for index, decisions in enumerate(rounds):
        output_directory = source if in_place else directory / str(index)
        decision_table = pd.DataFrame(decisions.items(), columns=["sample", "decision"])
        judge_files(source, output_directory, {"decisions": decision_table})
        for sample, decision in decisions.items():
            default = original.at[sample, "decision"]
            expected.at[sample, "decision"] = default if decision == "withdraw" else decision
        pd.testing.assert_frame_equal(read_result_table(output_directory, "verdicts"), expected)
        delivered = list(read_result_table(output_directory, "counts_kept"))[1:]
        assert delivered == list(expected.index[expected["decision"] == "keep"])
        source = output_directory


@pytest.fixture
def demo(extract_release):
    """The demo of 0.2.0, with two swapped samples, judged again in place by this release."""
    directory = extract_release("0.2.0") / "demo"
    stored = read_result_table(directory, "verdicts")
    assert main(["judge", str(directory), "--out", str(directory), "--no-report"]) == 0
    pd.testing.assert_frame_equal(read_result_table(directory, "verdicts"), stored)
    assert stored.loc[SWAPPED, "causes"].str.startswith("identity").all()
    assert list(stored.loc[["control_3", "treated_1"], "decision"]) == ["keep", "drop"]
    return directory


def assert_deletion_improves_nothing(source, names, directory):
    stored, copy = (
        read_result_table(source, "verdicts"),
        shutil.copytree(source, directory / "copy"),
    )
    for path in map(copy.joinpath, names):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    try:
        judge_files(copy, directory / "second", {})
    except InputError:
        assert {"metrics.tsv", "verdicts.tsv"} & {*names}
        return
    for verdicts in (
        read_result_table(directory / "second", "verdicts"),
        judge(directory / "second").verdicts,
    ):
        assert (get_ranks(verdicts) >= get_ranks(stored)).all(), names
        if not {"sign_off.tsv", "verdicts.tsv"} <= {*names}:
            assert (verdicts["decision"].to_numpy()[stored["decision"] == "drop"] == "drop").all()


@settings(max_examples=15)
@given(st.data())
def test_deleting_files_never_improves_a_verdict(results, tmp_path_factory, data):
    evidence = ["counts.tsv", "judgement.json", "provenance.json", "gene_body.tsv", "verdicts.tsv"]
    names = data.draw(st.sets(st.sampled_from(evidence), min_size=1, max_size=2))
    assert_deletion_improves_nothing(results, names, tmp_path_factory.mktemp("deleted"))


def test_deleting_the_fingerprints_and_any_file_never_improves_a_verdict(demo, tmp_path):
    for path in sorted(demo.iterdir()):
        if path.is_file() and path.name != "metrics.tsv":
            assert_deletion_improves_nothing(
                demo, ["fingerprints", path.name], tmp_path / path.name
            )


def test_release_0_2_results_retain_fails_without_fingerprints(extract_release):
    directory = extract_release("0.2.0") / "demo"
    shutil.rmtree(directory / "fingerprints")
    result = judge(directory)
    assert list(result.verdicts["verdict"]) == list(
        read_result_table(directory, "verdicts")["verdict"]
    )
    assert "missing_evidence" in {notice.code for notice in result.notice_details}


def read_content(path):
    if path.suffix == ".pdf":
        return subprocess.check_output(["pdftotext", path, "-"])
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def test_output_files_contain_no_baseline_name(results):
    assert {"report.html", "qcdr_report.pdf", "flags.xlsx"} <= {p.name for p in results.iterdir()}
    assert [path.name for path in results.iterdir() if b"Acme" in read_content(path)] == []


@settings(max_examples=5)
@given(st.from_regex(r"Zq[A-Z][a-z]{5}", fullmatch=True), st.integers(1, 3))
def test_arbitrary_baseline_names_are_not_stored(tmp_path_factory, name, run_count):
    directory = tmp_path_factory.mktemp("names")
    baselines = [write_baseline(directory, f"{name}{seed}", seed) for seed in range(run_count)]
    options = {"reference": baselines, "expression": make_count_table(3, 9)}
    judge_files(make_metric_table(3, 9), directory / "out", options)
    assert not any(name.encode() in read_content(path) for path in (directory / "out").iterdir())


def test_lost_genotypes_without_stored_verdicts_are_refused(demo):
    shutil.rmtree(demo / "fingerprints")
    for name in ("verdicts.tsv", "genotype_comparison.zip"):
        (demo / name).unlink()
    with pytest.raises(InputError, match=r"lacks verdicts\.tsv and the genotypes"):
        judge(demo)


def test_a_facility_wide_sheet_and_labels_leak_no_baseline_name(tmp_path):
    baseline = write_baseline(tmp_path, "Acme", 1)
    names = [*SAMPLES, *read_result_table(baseline, "verdicts").index]
    sheet = pd.DataFrame({"sample": names, "label": ["low", "high"] * 7})
    options = {"reference": baseline, "samples": sheet[["sample"]], "labels": sheet}
    judge_files(make_metric_table(6), tmp_path / "out", options)
    assert not any(b"Acme" in read_content(path) for path in (tmp_path / "out").iterdir())
