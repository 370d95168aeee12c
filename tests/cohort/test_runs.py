import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rnaverdict import InputError
from rnaverdict.cohort.read import read_baseline, read_cohort

FORMAT_1_RESULTS = Path(__file__).parents[1] / "fixtures" / "results_format_1"


@pytest.fixture
def runs(tmp_path):
    directories = [tmp_path / month / "results" for month in ("may", "april")]
    for directory in directories:
        shutil.copytree(FORMAT_1_RESULTS, directory)
    return directories


def update_measurement(directory, **changes):
    provenance = json.loads((directory / "provenance.json").read_text())
    provenance["measurement"] |= changes
    (directory / "provenance.json").write_text(json.dumps(provenance))


def make_metric_table(**columns):
    return pd.DataFrame({"sample": ["a", "b"], "sequenced_reads": 1e7} | columns)


def test_duplicate_sample_names_stay_distinct_in_every_table(runs):
    single_run = read_cohort(FORMAT_1_RESULTS)
    first_sample = single_run.measured.index[0]
    (runs[1] / "saturation.tsv").write_text(
        f"sample\tfragments\tpositions\tgenes\n{first_sample}\t1\t1\t1\n"
    )
    cohort = read_cohort(runs)
    names = [f"{run}/{sample}" for run in ("may", "april") for sample in single_run.metrics.index]
    assert list(cohort.metrics.index) == names
    assert list(cohort.metrics["run"].unique()) == ["may", "april"]
    assert list(cohort.counts[f"april/{first_sample}"]) == list(single_run.counts[first_sample])
    assert list(cohort.gene_body[f"april/{first_sample}"]) == list(
        single_run.gene_body[first_sample]
    )
    assert list(cohort.arrays["saturation"]["sample"]) == [f"april/{first_sample}"]
    assert list(read_baseline(runs, cohort).metrics.index) == names


def test_only_duplicate_names_get_run_prefix():
    metrics = read_cohort(
        [make_metric_table(RIN=8.5), make_metric_table(sample=["b", "c"], RIN="low")]
    ).metrics
    assert list(metrics.index) == ["a", "run1/b", "run2/b", "c"]
    assert list(metrics["batch"]) == ["run1", "run1", "run2", "run2"]


def test_redefined_metric_is_blanked_in_older_run(runs):
    update_measurement(runs[1], versions={"reads": 2, "alignments": 2})
    cohort = read_cohort(runs)
    measured = cohort.measured.groupby("run")["adapter_pre_pct"].count()
    assert measured["may"] == 0 < measured["april"]
    assert str(cohort.notices[0]).startswith("In 'may': These figures are defined otherwise")


def test_runs_with_different_annotations_are_rejected(runs):
    update_measurement(runs[1], annotation_fingerprint="other")
    with pytest.raises(InputError, match="'april' had another annotation"):
        read_cohort(runs)


def test_version_1_preview_joins_without_subsample_metrics(runs):
    update_measurement(runs[1], preview=10_000)
    measured = read_cohort(runs).measured.groupby("run")["duplicate_pct"].count()
    assert measured["april"] == 0 < measured["may"]


def test_duplicate_run_is_rejected(runs):
    with pytest.raises(InputError, match="given twice"):
        read_cohort([runs[0], runs[1], runs[0]])


def test_different_tools_share_a_run_and_repeated_tool_starts_another(tmp_path):
    star = "Sample\ttotal_reads\tuniquely_mapped\nA\t100\t80\n"
    files = {"1/multiqc_star.txt": star, "2/multiqc_star.txt": star}
    files["1/multiqc_picard_dups.txt"] = "Sample\tPERCENT_DUPLICATION\nA\t0.2\n"
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    metrics = read_cohort([tmp_path / name for name in sorted(files)]).metrics
    assert list(metrics["unique_reads"]) == [80, 80]
    np.testing.assert_array_equal(metrics["duplicate_pct"], [20, np.nan])


def test_sheet_adds_sample_metadata(tmp_path):
    (tmp_path / "sheet.csv").write_text(
        "Sample;fastq_1;Group;Subject;Sex;strandedness;RIN\n"
        "liver;a_R1.fastq.gz;sick;007;F;Reverse;8,5\nliver;a2_R1.fastq.gz;;007;female;;\n"
        "b;;well;unknown;1;;\nlost;;;;;;\n"
    )
    cohort = read_cohort(make_metric_table(group="old"), samples=tmp_path / "sheet.csv")
    columns = ["group", "subject", "sex", "declared_strandedness", "RIN"]
    assert list(cohort.metrics.loc["a", columns]) == ["sick", "007", "female", "reverse", "8,5"]
    assert list(cohort.metrics.loc["b", columns].dropna()) == ["well"]
    for substring, notice in zip(
        ("'lost'", "sex of '1'", "'unknown'"), cohort.notices, strict=True
    ):
        assert substring in notice.message


def test_sheet_matches_samples_with_or_without_run_prefix():
    sheet = pd.DataFrame({"sample": ["a", "run2/b"], "group": ["x", "y"]})
    groups = read_cohort([make_metric_table(), make_metric_table()], samples=sheet).metrics["group"]
    assert groups.dropna().to_dict() == {"run1/a": "x", "run2/a": "x", "run2/b": "y"}


@pytest.mark.parametrize(
    "sheet, message",
    [
        ({"sample": ["z"], "group": "x"}, "names none of the samples"),
        ({"sample": ["a", "a"], "sex": ["M", "F"]}, "row 2: sex is 'female', but 'male'"),
        ({"library": ["a"]}, "no column is named 'sample'"),
    ],
)
def test_invalid_sheet_is_rejected(sheet, message):
    with pytest.raises(InputError, match=message):
        read_cohort(make_metric_table(), samples=pd.DataFrame(sheet))


def test_sheet_overrides_user_column():
    sheet = pd.DataFrame({"sample": ["a", "b"], "RIN": [3.5, None]})
    assert list(read_cohort(make_metric_table(RIN=8.0), samples=sheet).metrics["RIN"]) == [
        "3.5",
        "8.0",
    ]


def test_sheet_column_with_metric_name_is_prefixed():
    sheet = pd.DataFrame({"sample": ["a", "b"], "gc_pct": [1, 2], "library_type": "polyA"})
    metrics = read_cohort(make_metric_table(gc_pct=50.0), samples=sheet).metrics
    columns = ["gc_pct", "sheet_gc_pct", "sheet_library_type"]
    assert list(metrics.loc["b", columns]) == [50, "2", "polyA"]


def test_unicode_variants_are_unified_and_case_variants_are_reported():
    composed, decomposed = "Zo\u00eb 1", "Zoe\u0308\u00a01"
    sheet = pd.DataFrame(
        {"sample": [decomposed, "b"], "subject": [composed, decomposed], "group": [*"Aa"]}
    )
    cohort = read_cohort(make_metric_table(sample=[composed, "b"]), samples=sheet)
    assert list(cohort.metrics["subject"]) == [composed] * 2
    assert list(cohort.metrics["group"]) == ["A", "a"]
    (notice,) = cohort.notices
    assert notice.code == "similar_labels" and "'A', 'a'" in notice.message


def test_stored_tables_preserve_special_sample_names(runs):
    names = {"clean_1": "NA", "clean_2": "007", "clean_3": "gene_id", "clean_4": "percentile"}
    for path in runs[0].glob("*.tsv"):
        text = path.read_text()
        for old, new in names.items():
            text = text.replace(old, new)
        path.write_text(text)
    before, after = read_cohort(FORMAT_1_RESULTS), read_cohort(runs[0])
    pd.testing.assert_frame_equal(after.counts, before.counts.rename(columns=names))
    pd.testing.assert_frame_equal(after.gene_body, before.gene_body.rename(columns=names))


@pytest.mark.parametrize("name", ["counts.tsv", "gene_body.tsv", "genes.tsv"])
def test_truncated_stored_table_is_rejected(runs, name):
    text = (runs[0] / name).read_text()
    (runs[0] / name).write_text(text[: text.rindex("\t")])
    with pytest.raises(InputError, match=name):
        read_cohort(runs[0])
