"""Injected swaps, mixtures and foreign lanes, from alignments to verdicts."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated_alignments import RnaSource, SimulatedPopulation

import rnaverdict
from rnaverdict.cli import main
from rnaverdict.identity.pairs import DIFFERENT, SAME, UNDETERMINED
from rnaverdict.identity.subjects import find_mismatches, is_checked
from rnaverdict.schema.files import make_file_key
from rnaverdict.verdict.results_writer import judge_files

SISTER, BROTHER = ("sister", "A", "B"), ("brother", "A", "B")
OUTBRED = {
    **{
        f"{donor}{i}": [RnaSource(donor, tissue)]
        for donor in "AB"
        for i, tissue in enumerate("aba")
    },
    "C0": [RnaSource("C")],
    "D0": [RnaSource("D")],
    "sister": [RnaSource(SISTER)],
    "brother": [RnaSource(BROTHER, "b")],
    "tumour": [RnaSource("C", "b", loh_fraction=0.4)],
    "mixed": [RnaSource("A", fraction=0.95), RnaSource("B", fraction=0.05)],
    "outsider": [RnaSource("D", fraction=0.75), RnaSource("X", fraction=0.25)],
    "halves": [RnaSource("A", fraction=0.55), RnaSource("C", fraction=0.45)],
    "lanes": [RnaSource("B", fraction=0.8), RnaSource("C", fraction=0.2)],
    "good_lanes": [RnaSource("B", fraction=0.5), RnaSource("B", fraction=0.5)],
}
INBRED = {
    f"{strain}{i}": [RnaSource(strain, tissue)] for strain in "PQ" for i, tissue in enumerate("aba")
}
INBRED["F1"] = [RnaSource("P", fraction=0.5), RnaSource("Q", fraction=0.5)]
INBRED_MIXTURE = {"PQ": [RnaSource("P", fraction=0.95), RnaSource("Q", fraction=0.05)]}
TRUE_SUBJECTS = {name: name[0] for name in OUTBRED if name[0].isupper()}
TRUE_SUBJECTS |= {"sister": "S", "brother": "T", "tumour": "C", "good_lanes": "B"}
CAUSES = {"identity", "mixture", "sex_mismatch"}


@pytest.fixture(scope="module")
def fingerprint_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("fingerprints")
    for samples, inbred in ((OUTBRED, False), (INBRED | INBRED_MIXTURE, True)):
        population = SimulatedPopulation(directory, 7, genes=900, inbred=inbred)
        for name, sources in samples.items():
            population.write_fingerprint(
                directory / f"{name}.npz", 130_000, *sources, as_lanes="lanes" in name
            )
    population.write_fingerprint(directory / "shallow.npz", 300, RnaSource("P"))
    lanes = RnaSource("P", fraction=0.999), RnaSource("Q", fraction=0.001)
    population.write_fingerprint(directory / "thin_lane.npz", 130_000, *lanes, as_lanes=True)
    return directory


@pytest.fixture
def make_results(fingerprint_directory, tmp_path):
    def make_directory(subjects, name="results"):
        (tmp_path / name / "fingerprints").mkdir(parents=True)
        for sample in subjects:
            copy = tmp_path / name / "fingerprints" / f"{make_file_key(sample)}.npz"
            shutil.copy(fingerprint_directory / f"{sample}.npz", copy)
        sheet = pd.DataFrame({"subject": subjects, "sequenced_reads": 2e7}).rename_axis("sample")
        sheet.to_csv(tmp_path / name / "metrics.tsv", sep="\t")
        return tmp_path / name

    return make_directory


def get_flagged_verdicts(judgment):
    verdicts = judgment.verdicts.set_index("sample")
    return verdicts[[bool(CAUSES & set(causes.split(","))) for causes in verdicts["causes"]]]


def get_relations(judgment):
    return judgment.cohort.arrays["identity"].set_index(["sample", "other"])["relation"]


def test_correct_labels_pass_and_relatives_are_different(make_results):
    judgment = rnaverdict.judge(make_results(TRUE_SUBJECTS))
    assert get_flagged_verdicts(judgment).empty
    relation_by_pair = get_relations(judgment)
    assert relation_by_pair["A0", "A1"] == "same"
    assert relation_by_pair["sister", "brother"] == relation_by_pair["A0", "sister"] == "different"
    assert relation_by_pair["C0", "tumour"] != "different"


def test_a_swap_fails_both_samples_and_names_the_partner(make_results):
    flagged = get_flagged_verdicts(
        rnaverdict.judge(make_results(TRUE_SUBJECTS | {"A1": "B", "B2": "A"}))
    )
    assert flagged["verdict"].to_dict() == {"A1": "FAIL", "B2": "FAIL"}
    assert "(subject A). It may be swapped with 'B2'." in flagged.loc["A1", "reasons"]


def test_swap_with_a_single_sample_subject_fails_both(make_results):
    flagged = get_flagged_verdicts(
        rnaverdict.judge(make_results(TRUE_SUBJECTS | {"A1": "D", "D0": "A"}))
    )
    assert flagged["verdict"].to_dict() == {"A1": "FAIL", "D0": "FAIL"}
    assert "swapped with 'A1'" in flagged.loc["D0", "reasons"]


def test_tied_conflict_flags_both_samples(make_results):
    flagged = get_flagged_verdicts(rnaverdict.judge(make_results({"A0": "A", "C0": "A"})))
    assert flagged["reasons"].str.contains("cannot tell which").to_dict() == {
        "A0": True,
        "C0": True,
    }


def test_mixtures_and_foreign_lanes_are_detected_without_subjects(make_results):
    judgment = rnaverdict.judge(make_results(dict.fromkeys(OUTBRED)))
    flagged = get_flagged_verdicts(judgment)
    assert flagged["causes"].to_dict() == {
        "mixed": "mixture",
        "outsider": "mixture",
        "halves": "mixture",
        "lanes": "identity",
    }
    assert flagged["verdict"].tolist() == ["WARN", "FAIL", "FAIL", "FAIL"]
    assert "They match 'B" in flagged.loc["mixed", "reasons"]
    assert "No sample could be named" in flagged.loc["outsider", "reasons"]
    assert "lane 2 is from another individual" in flagged.loc["lanes", "reasons"]
    percentages = judgment.metrics.set_index("sample")["mixture_pct"]
    assert percentages["mixed"] == pytest.approx(5, abs=2)
    assert percentages["outsider"] == pytest.approx(25, abs=6)
    assert any("A0 = A1 = A2" in notice for notice in judgment.notices)


@pytest.mark.parametrize("get_subject", [lambda name: name, lambda name: name[0]])
def test_inbred_strains_and_their_hybrid_are_not_flagged(make_results, get_subject):
    judgment = rnaverdict.judge(make_results({name: get_subject(name) for name in INBRED}))
    assert get_flagged_verdicts(judgment).empty
    assert get_relations(judgment)["P0"][["P2", "Q0"]].tolist() == ["same", "different"]


@pytest.mark.parametrize("samples", [["P0", "P1", "P2"], ["A0", "A1", "A2"]])
def test_one_genotype_under_several_subjects_is_not_flagged(make_results, samples):
    judgment = rnaverdict.judge(make_results({name: name for name in samples}))
    assert get_flagged_verdicts(judgment).empty
    assert judgment.metrics["mixture_pct"].isna().all()


def test_mostly_pooled_cohort_gets_a_notice_and_no_flag(make_results):
    directory = make_results({"A0": "A", "B0": "B", "C0": "C", "outsider": None})
    metrics = pd.read_csv(directory / "metrics.tsv", sep="\t")
    pools = pd.DataFrame({"sample": list("wxyz"), "sequenced_reads": 2e7, "mixture_pct": 20})
    pd.concat([metrics, pools]).to_csv(directory / "metrics.tsv", sep="\t", index=False)
    judgment = rnaverdict.judge(directory)
    assert get_flagged_verdicts(judgment).empty
    assert any("5 of 8 samples hold more than one" in notice for notice in judgment.notices)


def test_inbred_mixture_source_is_identified(make_results):
    judgment = rnaverdict.judge(make_results({"P0": "P", "Q0": "Q", "PQ": "P"}))
    assert "They match 'Q0' (subject Q)" in get_flagged_verdicts(judgment).loc["PQ", "reasons"]
    assert judgment.metrics["mixture_pct"].tolist() == pytest.approx([0, 0, 5], abs=2)


def test_too_few_sites_is_not_checked(make_results):
    judgment = rnaverdict.judge(make_results({"P0": "P", "P2": "P", "Q0": "Q", "shallow": "P"}))
    assert get_relations(judgment)["P0", "shallow"] == "undetermined"
    unchecked = judgment.verdicts["not_checked"].str.contains("identity")
    assert unchecked.tolist() == [False, False, False, True]


def test_low_depth_lane_is_not_checked(make_results):
    judgment = rnaverdict.judge(make_results({"P0": "P", "Q0": "Q", "thin_lane": "P"}))
    assert get_relations(judgment)["P0", "thin_lane"] == "same"
    assert judgment.verdicts["not_checked"].str.contains("identity").tolist() == [False] * 2 + [
        True
    ]


def test_single_sample_without_a_self_match_is_not_checked():
    relation = np.array([[SAME, DIFFERENT], [DIFFERENT, UNDETERMINED]])
    assert is_checked(relation, np.arange(2)).tolist() == [True, False]


def test_shared_subjects_are_checked_against_the_baseline(make_results):
    baseline = make_results({"A0": "A", "A2": "A", "B0": "B", "B2": "B"}, "baseline")
    query = make_results({"A1": "A", "B1": "A"})
    judgment = rnaverdict.judge(query, reference=baseline, shared_subjects=True)
    assert get_flagged_verdicts(judgment).index.tolist() == ["B1"]
    assert "Listed as A, it matches 'B0'" in get_flagged_verdicts(judgment).loc["B1", "reasons"]


def test_baseline_subjects_are_distinct_by_default(make_results):
    baseline = make_results({"A0": "P01", "A2": "P01", "B0": "P02"}, "baseline")
    judgment = rnaverdict.judge(make_results({"C0": "P01", "B1": "P03"}), reference=baseline)
    assert get_flagged_verdicts(judgment).empty
    assert get_relations(judgment).to_dict() == {("C0", "B1"): "different"}
    (match,) = (n for n in judgment.notice_details if n.code == "genotype_in_baseline")
    assert match.message == "" and "'B1'" in match.operator_hint


def test_stored_genotype_evidence_gives_the_same_verdicts(make_results, tmp_path):
    subjects = {"A0": "A", "A1": "A", "B0": "A", "B1": "B", "mixed": "A", "lanes": "B"}
    source, output_directory = make_results(subjects), tmp_path / "out"
    options = {
        "reference": make_results({"B2": "B", "C0": "C"}, "baseline"),
        "shared_subjects": True,
    }
    expected = rnaverdict.judge(source, **options)
    assert {"B0", "mixed", "lanes"} <= {*get_flagged_verdicts(expected).index}
    judge_files(source, output_directory, options)
    rejudged = rnaverdict.judge(output_directory)
    pd.testing.assert_frame_equal(rejudged.verdicts, expected.verdicts)
    pd.testing.assert_series_equal(get_relations(rejudged), get_relations(expected))

    corrected = pd.DataFrame({"sample": ["B0"], "subject": ["B"]})
    assert (
        "B0"
        not in get_flagged_verdicts(rnaverdict.judge(output_directory, samples=corrected)).index
    )


def test_a_new_sample_is_compared_while_the_others_have_only_stored_evidence(
    make_results, tmp_path
):
    judge_files(make_results({"A0": "A", "A1": "A", "B0": "A"}), tmp_path / "first", {})
    later = make_results({"C0": "C", "D0": "C"}, "later")
    assert {*get_flagged_verdicts(rnaverdict.judge([tmp_path / "first", later])).index} == {
        "B0",
        "C0",
        "D0",
    }


def test_written_results_contain_no_genotypes_and_can_be_rejudged(make_results, tmp_path):
    source = make_results({"P0": "P", "P1": "P", "Q0": None, "shallow": "P"})
    assert main(["judge", str(source), "--out", str(tmp_path / "out"), "--no-report"]) == 0
    assert not list((tmp_path / "out").rglob("*.npz"))
    header = (tmp_path / "out/identity.tsv").read_text().splitlines()[0]
    assert header.split() == ["sample", "other", "sites", "discordance", "relation", "expected"]
    assert len(rnaverdict.judge(tmp_path / "out").verdicts) == 4


@given(st.lists(st.integers(3, 5), min_size=2, max_size=6), st.randoms())
def test_swap_flags_only_the_pair_given_three_samples_per_subject(sizes, random):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    first = random.randrange(len(truth))
    second = random.choice(np.flatnonzero(truth != truth[first]).tolist())
    labels = truth.copy()
    labels[[first, second]] = truth[[second, first]]
    relation = np.where(truth == truth[:, None], SAME, DIFFERENT)
    mismatches = find_mismatches(relation, labels, np.zeros(len(truth), bool))
    assert {row: m.partners for row, m in mismatches.items()} == {first: [second], second: [first]}
