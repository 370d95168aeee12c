"""Batched previews, compared with the `tools` engine, which runs STAR once for each sample."""

import numpy as np
import pysam
import pytest
from workflow_runs import (
    install_tool_stub,
    read_executed_rules,
    read_result_table,
    run_workflow,
    write_config,
    write_sheet,
)

from rnaverdict.identity.fingerprint import load_fingerprint
from rnaverdict.schema.files import make_file_key

TABLES_ONLY = ("--", "verdicts.tsv")


@pytest.fixture
def project_config(tmp_path, genome_files):
    def write_project(rows, **settings):
        sheet = write_sheet(tmp_path / "sheet.csv", rows)
        settings = {
            "samples": sheet,
            "engine": "fast",
            "preview": 10_000,
            **genome_files,
            **settings,
        }
        return write_config(tmp_path, **settings)

    return write_project


def read_alignments(output_directory, name):
    return sorted(
        pysam.view(str(output_directory / "bam" / f"{make_file_key(name)}.bam")).splitlines()
    )


def test_the_index_is_loaded_once_for_each_layout(project_config, sheet_row, tmp_path):
    output_directory, start_log = tmp_path / "results", tmp_path / "starts"
    counting_script = f'case "$*" in *--readFilesIn*) echo >> {start_log};; esac; exec "$real" "$@"'
    environment = install_tool_stub(tmp_path, "STAR", counting_script)
    (tmp_path / "cut.fq.gz").write_bytes(sheet_row("b")["fastq_1"].read_bytes()[:-100])
    rows = [
        sheet_row("a"),
        {"sample": "cut", "fastq_1": "cut.fq.gz"},
        sheet_row("b"),
        sheet_row("c"),
    ]
    assert run_workflow(project_config(rows), *TABLES_ONLY, env=environment).returncode == 1
    assert start_log.read_text() == "\n" * 2
    assert list(read_result_table(output_directory, "metrics")["status"]) == [
        "measured",
        "unreadable",
        *["measured"] * 2,
    ]

    # Only a new sample and a sample whose BAM was deleted are aligned.
    reused_bam = output_directory / "bam" / f"{make_file_key('a')}.bam"
    mtime_ns, deleted_bam = (
        reused_bam.stat().st_mtime_ns,
        output_directory / "bam" / f"{make_file_key('c')}.bam",
    )
    deleted_bam.unlink()
    run_workflow(
        project_config([sheet_row("d"), *rows]),
        *TABLES_ONLY,
        str(deleted_bam.relative_to(output_directory)),
    )
    assert (
        read_executed_rules(output_directory).count("preview_trim") == 2
        and reused_bam.stat().st_mtime_ns == mtime_ns
    )
    assert (
        "Nothing to be done"
        in run_workflow(tmp_path / "config.yaml", "--", "-n", "verdicts.tsv").stdout
    )

    unbatched_directory = tmp_path / "alone"
    config = project_config(
        [sheet_row("a"), sheet_row("c")], engine="tools", out=unbatched_directory
    )
    run_workflow(config, "--", *(f"work/samples/{make_file_key(name)}/scan.json" for name in "ac"))
    for name in "ac":
        assert (
            read_alignments(output_directory, name)
            == read_alignments(unbatched_directory, name)
            != []
        )
        batched, unbatched = (
            load_fingerprint(directory / f"fingerprints/{make_file_key(name)}.npz")
            for directory in (output_directory, unbatched_directory)
        )
        assert batched.tiles.size and np.array_equal(batched.tiles, unbatched.tiles)


def test_failed_job_does_not_block_the_rest_of_its_batch(project_config, sheet_row, tmp_path):
    output_directory, rows = tmp_path / "results", [sheet_row("a"), sheet_row("c"), sheet_row("d")]
    config = project_config(rows, keep_bam=False)
    pattern = f"*previews.trim_preview*{make_file_key('c')}*"
    failing_script = f'case "$*" in {pattern}) exit 9;; esac; exec "$real" "$@"'
    failing_environment = install_tool_stub(tmp_path, "bash", failing_script)
    assert run_workflow(config, *TABLES_ONLY, env=failing_environment).returncode == 1
    assert list(read_result_table(output_directory, "metrics")["status"]) == [
        "measured",
        "failed",
        "measured",
    ]

    assert run_workflow(config, *TABLES_ONLY).returncode == 0
    assert read_executed_rules(output_directory).count("preview_trim") == 1
    assert list(read_result_table(output_directory, "metrics")["preview_reads"]) == [10_000] * 3
