import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated_tables import make_count_table, make_metric_table

from rnaverdict import InputError, judge
from rnaverdict.verdict.delivery import write_sample_matrix
from rnaverdict.verdict.judging import run_judgement
from rnaverdict.verdict.results_writer import judge_files

DECISIONS = (
    'Sample;Decision;Note;By\r\nS03;Keep;"only biopsy;\nprecious";Ana\r\nS05;DROP;;\r\nS06;;;\r\n'
)


def read_table(path, **options):
    return pd.read_csv(path, sep="\t", keep_default_na=False, index_col=0, **options)


@pytest.fixture
def judge_cohort(tmp_path):
    """Twelve simulated samples. S03 has a hundredth of the reads, and S12 could not be read."""
    metrics = make_metric_table().assign(group=["treated", "control"] * 6, RIN=8.5)
    metrics.loc[2, metrics.columns.str.startswith("#")] //= 100
    metrics["status"] = ["measured"] * 11 + ["unreadable"]
    metrics.to_csv(tmp_path / "metrics.csv", index=False)
    estimates = make_count_table().astype(float)
    estimates.iloc[::5] += 0.3
    estimates.to_csv(tmp_path / "counts.csv")
    (tmp_path / "decisions.csv").write_text(DECISIONS)

    def run_judge(source="metrics.csv", output_directory="out", **config):
        config = {key: tmp_path / name for key, name in config.items()}
        judge_files(
            tmp_path / source,
            tmp_path / output_directory,
            {"expression": tmp_path / "counts.csv"} | config,
        )
        return read_table(tmp_path / output_directory / "verdicts.tsv")

    return run_judge


def test_kept_counts_are_integers_and_match_sample_table(judge_cohort, tmp_path):
    verdicts = judge_cohort()
    assert list(verdicts.index[verdicts["decision"] == "drop"]) == ["S03", "S12"]
    counts = read_table(tmp_path / "out" / "counts_kept.tsv")
    samples = read_table(tmp_path / "out" / "samples_kept.tsv")
    expected = make_count_table().drop(columns=["S03", "S12"])
    assert list(counts) == ["gene_name", *expected] and list(samples.index) == list(expected)
    pd.testing.assert_frame_equal(counts[list(expected)], expected)
    assert samples.loc["S02", ["batch", "group", "RIN"]].tolist() == ["batch1", "control", 8.5]


def test_decision_overrides_delivery_and_preserves_verdict(judge_cohort, tmp_path):
    verdicts = judge_cohort(decisions="decisions.csv")
    columns = ["verdict", "decision", "decision_note", "decision_by"]
    assert verdicts.loc["S03", columns].tolist() == ["FAIL", "keep", "only biopsy; precious", "Ana"]
    assert verdicts.loc["S05", columns].tolist() == ["PASS", "drop", "", ""]
    assert verdicts.at["S06", "decision"] == "keep"
    kept = read_table(tmp_path / "out" / "counts_kept.tsv")
    assert "S03" in kept and "S05" not in kept


def test_decisions_persist_across_reruns(judge_cohort, tmp_path):
    first = judge_cohort(decisions="decisions.csv")
    for actual in (judge_cohort(), judge_cohort("out", "elsewhere")):
        pd.testing.assert_frame_equal(actual.filter(like="decision"), first.filter(like="decision"))
    (tmp_path / "none.csv").write_text("sample,decision\n")
    for withdrawn in (judge_cohort(decisions="none.csv"), judge_cohort()):
        assert withdrawn.loc[["S03", "S05"], "decision"].tolist() == ["drop", "keep"]


def get_notice_codes(output_directory):
    return {
        n["code"]
        for n in json.loads((output_directory / "provenance.json").read_text())["notice_details"]
    }


def edit_metrics(path, edit):
    edit(pd.read_csv(path)).to_csv(path, index=False)


def test_new_decisions_are_merged_and_withdrawal_is_reported(judge_cohort, tmp_path):
    judge_cohort(decisions="decisions.csv")
    (tmp_path / "later.csv").write_text("sample,decision\nS01,drop\nS03,withdraw\nS05,\n")
    verdicts = judge_cohort(decisions="later.csv")
    assert list(verdicts.index[verdicts["decision"] == "drop"]) == ["S01", "S03", "S05", "S12"]
    assert "decision_withdrawn" in get_notice_codes(tmp_path / "out")


@pytest.mark.parametrize("options", [{}, {"decisions": "decisions.csv"}])
def test_keep_decision_is_invalidated_by_new_data(options, judge_cohort, tmp_path):
    judge_cohort(decisions="decisions.csv")
    edit_metrics(tmp_path / "metrics.csv", lambda m: m.replace({m.iat[2, 2]: m.iat[2, 2] + 1}))
    for round_index in range(2):
        verdicts = judge_cohort(**options)
        assert verdicts.loc["S03", ["decision", "decision_note"]].tolist() == ["drop", ""]
        assert verdicts.at["S05", "decision"] == "drop"
        is_named = "decision_on_other_data" in get_notice_codes(tmp_path / "out")
        assert is_named == bool(options or round_index == 0)
    (tmp_path / "renewed.csv").write_text("sample,decision,note\nS03,keep,seen again\n")
    assert judge_cohort(decisions="renewed.csv").at["S03", "decision"] == "keep"


@pytest.mark.parametrize("options", [{}, {"decisions": "decisions.csv"}])
def test_a_keep_lapses_with_a_new_cause_and_a_drop_does_not(options, judge_cohort, tmp_path):
    judge_cohort(decisions="decisions.csv")
    qualities = [36, 36, 15, 36, 29] + [36] * 7
    edit_metrics(tmp_path / "metrics.csv", lambda m: m.assign(base_quality=qualities))
    verdicts = judge_cohort(**options)
    assert "low_base_quality" in verdicts.at["S03", "causes"]
    assert verdicts.loc[["S03", "S05"], "decision"].tolist() == ["drop", "drop"]
    assert list(read_table(tmp_path / "out/sign_off.tsv")["status"]) == ["lapsed", "active"]
    assert "decision_lapsed" in get_notice_codes(tmp_path / "out")


def test_a_lapsed_keep_is_not_renewed_by_deleting_the_sign_off(judge_cohort, tmp_path):
    judge_cohort(decisions="decisions.csv")
    edit_metrics(tmp_path / "metrics.csv", lambda m: m.assign(base_quality=[36, 36, 15] + [36] * 9))
    judge_cohort()
    (tmp_path / "out/sign_off.tsv").unlink()
    assert judge_cohort(decisions="decisions.csv").at["S03", "decision"] == "drop"


def test_a_withdrawal_reaches_a_copy_that_is_refreshed(judge_cohort, tmp_path):
    judge_cohort(decisions="decisions.csv")
    judge_cohort("out", "copy")
    (tmp_path / "later.csv").write_text("sample,decision\nS03,withdraw\n")
    judge_cohort(decisions="later.csv")
    assert judge_cohort("out", "copy").at["S03", "decision"] == "drop"
    assert "decision_withdrawn" in get_notice_codes(tmp_path / "copy")


def test_decisions_without_a_data_id_return_with_their_cohort(judge_cohort, tmp_path):
    judge_cohort(decisions="decisions.csv")
    output_directory = tmp_path / "out"
    read_table(output_directory / "sign_off.tsv").iloc[:, :4].to_csv(
        output_directory / "sign_off.tsv", sep="\t"
    )
    (output_directory / "judgement.json").unlink()
    other = run_judgement(make_metric_table(seed=1), {}, output_directory)
    (notice,) = (n for n in other.notice_details if n.code == "decision_on_other_data")
    assert "'S03', 'S05'" in notice.message
    data_ids = judge(tmp_path / "metrics.csv", expression=tmp_path / "counts.csv").cohort.data_ids
    assert [d.data_id for d in other.basis.inactive_decisions] == [data_ids["S03"], data_ids["S05"]]


def test_drop_decision_is_restored_with_its_sample(judge_cohort, tmp_path):
    judge_cohort(decisions="decisions.csv")
    original = (tmp_path / "metrics.csv").read_text()
    edit_metrics(tmp_path / "metrics.csv", lambda m: m.drop(index=4))
    assert judge_cohort().at["S03", "decision"] == "keep"
    assert "S05" not in (tmp_path / "out/sign_off.tsv").read_text()
    (tmp_path / "metrics.csv").write_text(original)
    assert judge_cohort().at["S05", "decision"] == "drop"


def test_decision_persists_after_joining_runs(tmp_path):
    may = make_metric_table(4)
    june = may.assign(Sample=["S01", "J2", "J3", "J4"])
    paths = [tmp_path / "may.csv", tmp_path / "june.csv"]
    for table, path in zip((may, june), paths, strict=True):
        table.to_csv(path, index=False)
    decisions = pd.DataFrame({"sample": ["S01"], "decision": ["drop"]})
    judge_files(paths[0], tmp_path / "out", {"decisions": decisions})
    judge_files([tmp_path / "out", paths[1]], tmp_path / "joined", {})
    judge_files(paths, tmp_path / "out", {})
    for name, expected in (("out", "may/S01"), ("joined", "out/S01")):
        verdicts = read_table(tmp_path / name / "verdicts.tsv")
        assert list(verdicts.index[verdicts["decision"] == "drop"]) == [expected]


@pytest.mark.parametrize(
    "other",
    [make_metric_table(seed=1), make_metric_table(4).assign(Sample=["S01", "B2", "B3", "B4"])],
)
def test_decision_does_not_apply_to_another_cohort(other, tmp_path):
    decisions = pd.DataFrame({"sample": ["S01", "S02"], "decision": "drop", "note": "Acme"})
    judge_files(make_metric_table(len(other)), tmp_path / "out", {"decisions": decisions})
    downloaded = read_table(tmp_path / "out/sign_off.tsv")[:1]
    for options in ({}, {"decisions": downloaded}):
        judge_files(other, tmp_path / "out", options)
        assert set(read_table(tmp_path / "out/verdicts.tsv")["decision"]) == {"keep"}
        assert not [path for path in (tmp_path / "out").iterdir() if b"Acme" in path.read_bytes()]


def test_the_counts_of_a_preview_are_not_delivered(tmp_path):
    for preview_reads, expected in (([10_000, None, None], ["S02", "S03"]), (10_000, None)):
        metrics = make_metric_table(3).assign(preview_reads=preview_reads)
        judge_files(metrics, tmp_path, {"expression": make_count_table(3)})
        kept = tmp_path / "counts_kept.tsv"
        assert (list(read_table(kept))[1:] if kept.exists() else None) == expected
        assert "preview_not_delivered" in get_notice_codes(tmp_path)


def test_a_users_columns_keep_their_text(tmp_path):
    user_columns = {
        "lanes": ["1,2", "3,4", "1"],
        "well": ["1E2", "1E3", "2E4"],
        "kit": ["1.10", "1.1", "2.0"],
    }
    table = make_metric_table(3)
    for metrics, sheet in (
        (table.assign(**user_columns), None),
        (table, table[["Sample"]].assign(**user_columns)),
    ):
        judge_files(metrics, tmp_path, {"expression": make_count_table(3), "samples": sheet})
        for name in ("metrics.tsv", "samples_kept.tsv"):
            assert (
                read_table(tmp_path / name, dtype=str)[list(user_columns)].to_dict("list")
                == user_columns
            )


def test_a_sample_with_lanes_in_two_batches_has_both():
    sheet = pd.DataFrame({"sample": ["S01", "S01", "S02"], "batch": ["A", "B", "A"]})
    assert list(judge(make_metric_table(2), samples=sheet).metrics["batch"]) == ["A; B", "A"]


def test_conflicting_stored_decisions_are_rejected(judge_cohort, tmp_path):
    judge_cohort(decisions="decisions.csv")
    (tmp_path / "later.csv").write_text("sample,decision\nS03,drop\n")
    assert judge_cohort("out", "again", decisions="later.csv").at["S03", "decision"] == "drop"
    with pytest.raises(InputError, match="decide otherwise on 'S03'"):
        judge_cohort("out", "again")


def test_decision_table_errors_are_reported_by_row():
    rows = {"sample": ["S01", "S01", "S1", "S02"], "decision": ["keep", "drop", "drop", "maybe"]}
    with pytest.raises(InputError) as error:
        judge(make_metric_table(), decisions=pd.DataFrame(rows))
    for message in ("row 2: sample 'S01' is decided twice", "row 3: there is no", "row 4: 'maybe'"):
        assert message in str(error.value)
    with pytest.raises(InputError, match="Give the columns 'sample' and 'decision'"):
        judge(make_metric_table(), decisions=pd.DataFrame({"sample": ["S01"], "keep": ["yes"]}))


@given(st.lists(st.floats(allow_infinity=False) | st.integers(0, 30_000), min_size=1, max_size=6))
def test_sample_matrix_round_trips_exactly(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "matrix.tsv"
    table = pd.DataFrame([values], ['a\t"gene"'], dtype=float).rename(columns=str)
    write_sample_matrix(table, "gene_id", pd.Index(["absent", *table]), path)
    actual = read_table(path, na_values=["NA"], dtype=str)
    assert list(actual.index) == list(table.index)
    np.testing.assert_array_equal([float(cell) for cell in actual.iloc[0]], [np.nan, *values])
