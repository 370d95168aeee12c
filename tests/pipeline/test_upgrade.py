"""Results and models that each release stored, used by this version."""

import json

import pytest
from workflow_runs import (
    read_executed_rules,
    read_result_table,
    run_workflow,
    write_config,
    write_sheet,
)

from rnaverdict import judge
from rnaverdict.readers.sheet.samples import Sample
from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import make_file_key
from rnaverdict.schema.migrations import get_redefined_metrics
from rnaverdict.schema.record import PASS_VERSIONS, Record
from rnaverdict.steps.collect import collect_records


def write_stored_config(directory, engine):
    """Write the config with which a release made `run_ENGINE` in `directory`."""
    inputs = {"fasta": "inputs/genome.fa", "gtf": "inputs/genes.gtf"}
    return write_config(
        directory, samples=f"inputs/{engine}.csv", engine=engine, out=f"run_{engine}", **inputs
    )


@pytest.mark.parametrize("engine", ["tools", "fast"])
def test_release_0_2_0_run_is_not_realigned(engine, extract_release):
    directory = extract_release("0.2.0")
    output_directory = directory / f"run_{engine}"
    counts, verdicts = (
        read_result_table(output_directory, "counts"),
        read_result_table(output_directory, "verdicts")["verdict"],
    )
    process = run_workflow(write_stored_config(directory, engine), "--", "verdicts.tsv")
    assert process.returncode == 0, process.stderr
    assert "judge" in read_executed_rules(output_directory)
    assert not {"star_index", "star_align", "fast_align"} & {*read_executed_rules(output_directory)}
    assert read_result_table(output_directory, "counts").equals(counts)
    assert read_result_table(output_directory, "verdicts")["verdict"].equals(verdicts)


def test_release_0_2_0_model_reproduces_its_stored_scores(extract_release):
    directory = extract_release("0.2.0")
    judgement = judge(directory / "inputs/metrics.csv", model=directory / "train/model.json")
    expected = read_result_table(directory / "judged_with_model", "verdicts")["quality_score"]
    assert list(judgement.verdicts["quality_score"]) == pytest.approx(list(expected), abs=1e-6)


@pytest.mark.parametrize("engine", ["tools", "fast"])
def test_release_0_1_0_run_is_realigned_once(engine, extract_release):
    directory = extract_release("0.1.0")
    config, output_directory = write_stored_config(directory, engine), directory / f"run_{engine}"
    before = read_result_table(output_directory, "metrics")

    process = run_workflow(config, "--", "verdicts.tsv")
    assert process.returncode == 0, process.stderr
    after = read_result_table(output_directory, "metrics")
    unchanged_metrics = ["sequenced_reads", "post_trim_reads", "unique_reads", "exonic_reads"]
    assert list(after.loc["c", unchanged_metrics]) == list(before.loc["c", unchanged_metrics])
    assert after.loc["c", ["insert_size", "rrna_sequence_pct"]].notna().all()
    assert (output_directory / "fingerprints" / f"{make_file_key('c')}.npz").exists()
    assert (
        json.loads((output_directory / "provenance.json").read_text())["measurement"]["versions"]
        == PASS_VERSIONS
    )
    if engine == "fast":
        assert (
            before.loc["dimers", "post_trim_pct"] > 95 and after.loc["dimers", "post_trim_pct"] < 81
        )
    assert "Nothing to be done" in run_workflow(config, "--", "-n", "verdicts.tsv").stdout


def test_a_record_of_another_version_is_never_collected(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "genes.tsv").write_text("gene_id\ng\n")
    sheet = write_sheet(tmp_path / "sheet.csv", [{"sample": "a", "fastq_1": "a.fq"}])
    Record("empty", versions={"reads": 1, "alignments": 1}).save(Sample("a", 2).record)
    with pytest.raises(InputError, match="another version"):
        collect_records(sheet, None, tmp_path, {}, tmp_path / "cohort")


def test_redefined_metrics_are_detected_between_versions():
    released, current = {"engine": "fast"}, {"versions": PASS_VERSIONS}
    assert (
        "rrna_pct"
        in get_redefined_metrics(current, released)
        == get_redefined_metrics(released, current)
    )
    assert "unique_pct" not in get_redefined_metrics(current, released)
    assert get_redefined_metrics(current, current) == get_redefined_metrics(current, {}) == set()
