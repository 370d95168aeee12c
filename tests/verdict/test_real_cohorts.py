"""Verdicts against what each study's own authors kept or dropped."""

import pandas as pd
import pytest

from rnaverdict import judge


@pytest.fixture(scope="module")
def labeled_verdicts(real_data):
    tables = []
    for path in real_data.glob("cohorts/*/labels.tsv"):
        counts = path.with_name("counts.tsv.gz")
        result = judge(
            path.with_name("metrics.tsv"), expression=counts if counts.exists() else None
        )
        labels = (
            pd.read_csv(path, sep="\t", dtype=str).iloc[:, :2].set_axis(["sample", "label"], axis=1)
        )
        tables.append(result.verdicts.merge(labels).assign(study=path.parent.name))
    return pd.concat(tables).eval("flagged = verdict != 'PASS'", engine="python")


def test_kept_samples_pass_and_dropped_ones_do_not(labeled_verdicts):
    non_gtex = labeled_verdicts[labeled_verdicts["study"] != "gtex_v4"]
    kept, dropped = (non_gtex[non_gtex["label"] == label] for label in ("kept", "dropped"))
    assert (len(kept), len(dropped)) == (502, 54)
    assert kept["flagged"].mean() <= 0.04 and kept["verdict"].eq("FAIL").mean() <= 0.01
    assert kept.groupby("study")["flagged"].mean().max() <= 0.15
    assert dropped["flagged"].mean() >= 0.75
    assert dropped.loc[dropped["study"] == "yeast48", "flagged"].sum() >= 8
    assert labeled_verdicts["quality_score"].notna().all()


def test_gtex_flag_rates_separate_kept_from_dropped(labeled_verdicts):
    flagged = (
        labeled_verdicts[labeled_verdicts["study"] == "gtex_v4"].groupby("label")["flagged"].mean()
    )
    assert flagged["kept"] <= 0.06 and flagged["dropped"] >= 0.25


def test_failed_libraries_fail_with_and_without_good_peers(real_data):
    table = pd.read_csv(real_data / "cohorts/treehouse/metrics.tsv", sep="\t")
    is_failed = table["detected_genes"] < 1000
    for verdicts in (judge(table).verdicts[is_failed], judge(table[is_failed]).verdicts):
        assert list(verdicts["verdict"]) == ["FAIL"] * 78
        assert verdicts["causes"].str.startswith("low_complexity").all()


def test_intergenic_reads_in_stranded_study_are_not_genomic_dna(real_data):
    verdicts = judge(real_data / "cohorts/mouse_kidney/metrics.tsv").verdicts
    assert list(verdicts.loc[verdicts["verdict"] != "PASS", "causes"]) == ["foreign,low_depth"]


def test_script_cohort_mostly_passes_and_low_ugp_does_not(real_data):
    directory = real_data / "qcdr"
    extended = pd.read_csv(directory / "script_extended.tsv", sep="\t")
    low_ugp = extended.loc[extended["unique_positions"] < 2e6**0.88, "sample"]
    three_tables = judge(
        directory / "script_metrics.csv",
        gene_body=directory / "script_gene_body.csv",
        expression=directory / "script_expression_histogram.csv",
    )
    for result in (three_tables, judge(extended)):
        passes = result.verdicts.set_index("sample")["verdict"] == "PASS"
        assert passes.mean() >= 0.8
        assert len(low_ugp) == 19 and not passes[low_ugp].any()
