"""The jobs that rerun after a changed input, a failed job or a killed process."""

import json
import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest
from ena_server import run_mock_ena_server
from workflow_runs import (
    build_run_command,
    install_tool_stub,
    read_executed_rules,
    read_result_table,
    read_table_bytes,
    run_snakemake,
    run_workflow,
    write_config,
    write_sheet,
)

from rnaverdict.measure import commands
from rnaverdict.pipeline.plan import make_plan
from rnaverdict.pipeline.stamps import Stamps
from rnaverdict.pipeline.user_files import get_directory_state
from rnaverdict.readers.config import read_yaml, resolve_config
from rnaverdict.schema.files import make_file_key, write_text
from rnaverdict.schema.locks import acquire_workflow_lock

TABLES_ONLY = ("--", "verdicts.tsv")
SINGLE_SAMPLE_RULES = ["collect", "fast_align", "fast_record", "judge"]


@pytest.fixture
def project_config(tmp_path, genome_files):
    def write_project(rows, **settings):
        sheet = tmp_path / "sheet.csv"
        if rows:
            write_sheet(sheet, rows)
        return write_config(
            tmp_path, **{"samples": sheet, "engine": "fast", **genome_files, **settings}
        )

    return write_project


def test_changed_input_reruns_only_its_dependents(
    project_config, genome_files, sheet_row, tmp_path
):
    output_directory, fastq_path, key = (
        tmp_path / "results",
        tmp_path / "own.fq.gz",
        make_file_key("own"),
    )
    shutil.copy(sheet_row("c")["fastq_1"], fastq_path)
    rows = [sheet_row("b"), {"sample": "own", "fastq_1": fastq_path}]
    assert run_workflow(project_config(rows[:1]), *TABLES_ONLY).returncode == 0

    sorted_bam = f"bam/{key}.sorted.bam"
    run_workflow(project_config(rows, keep_trimmed_reads=True), *TABLES_ONLY, sorted_bam)
    assert read_executed_rules(output_directory) == [*SINGLE_SAMPLE_RULES, "samtools_keep_sorted"]

    run_workflow(project_config(None, warn_alpha=0.2), *TABLES_ONLY)
    assert read_executed_rules(output_directory) == ["judge"]

    shutil.rmtree(output_directory / ".snakemake")
    run_workflow(project_config([rows[0] | {"strandedness": "forward"}, rows[1]]), *TABLES_ONLY)
    assert read_executed_rules(output_directory) == ["collect", "judge"]

    shutil.copy(sheet_row("d")["fastq_1"], fastq_path)
    os.utime(fastq_path, (0, 0))  # a replacement can be older than the results
    assert (output_directory / sorted_bam).exists() and (
        output_directory / "trimmed" / key
    ).exists()
    process = run_workflow(
        project_config(rows[1:]), "--", "--rerun-triggers", "mtime", *TABLES_ONLY
    )
    assert read_executed_rules(output_directory) == SINGLE_SAMPLE_RULES
    assert read_result_table(output_directory, "metrics").loc["own", "strandedness"] == "reverse"
    assert (
        not (output_directory / sorted_bam).exists()
        and not (output_directory / "trimmed" / key).exists()
    )
    assert "aligned again, for a change of reads: 'own'" in process.stderr
    assert f"safe to delete: 'bam/{make_file_key('b')}.bam'" in process.stderr

    (tmp_path / "rrna.fa").write_text(f">r\n{'ACGTTGCATGGATCCAGTACGGATTACAGCTAGGCATCA' * 3}\n")
    run_workflow(project_config(None, rrna_sequences="rrna.fa"), *TABLES_ONLY)
    assert "reads_refresh" in read_executed_rules(
        output_directory
    ) and "fast_align" not in read_executed_rules(output_directory)

    (tmp_path / "genes.gtf").write_text(f"# edited\n{genome_files['gtf'].read_text()}")
    dry_run_output = run_workflow(project_config(None, gtf="genes.gtf"), "--", "-n").stdout
    assert "rule star_index:" in dry_run_output and "rule fast_align:" in dry_run_output


def test_changed_table_is_rejudged_despite_equal_size_and_mtime(tmp_path):
    metrics = tmp_path / "metrics.csv"
    config = write_config(tmp_path, metrics="metrics.csv")
    for aligned in (90, 10):
        metrics.write_text(f"sample,aligned_pct\na,{aligned}\n")
        os.utime(metrics, (0, 0))
        shutil.rmtree(tmp_path / "results" / ".snakemake", ignore_errors=True)
        run_snakemake(config, "--rerun-triggers", "mtime", *TABLES_ONLY)
        assert read_result_table(tmp_path / "results", "metrics").loc["a", "aligned_pct"] == aligned


def test_directory_state_follows_symlinks(tmp_path):
    for name in ("store/A", "inputs"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "store/A/matrix.mtx").write_text("1")
    (tmp_path / "inputs/A").symlink_to("../store/A")
    states = get_directory_state(tmp_path / "inputs", tmp_path / "results")
    assert [state[:2] for state in states] == [["A/matrix.mtx", 1]]


def test_invalid_input_and_dry_runs_preserve_previous_results(project_config, sheet_row, tmp_path):
    output_directory = tmp_path / "results"
    assert run_workflow(project_config([sheet_row("b")]), *TABLES_ONLY).returncode == 0
    tables, log = (
        read_table_bytes(output_directory),
        (output_directory / "logs/snakemake.log").read_text(),
    )
    (tmp_path / "decisions.csv").write_text("sample,decision\nB,keep\n")
    assert (
        "no sample 'B'"
        in run_workflow(project_config(None, decisions="decisions.csv"), *TABLES_ONLY).stderr
    )
    assert run_workflow(project_config(None, seed=1), "--", "-n").returncode == 0
    assert (output_directory / "logs/snakemake.log").read_text() == log

    with acquire_workflow_lock(output_directory):
        assert "Another run" in run_snakemake(project_config(None, seed=1), *TABLES_ONLY).stderr
    (tmp_path / "reference.csv").write_text("sample,aligned_pct\na,many\n")
    assert (
        "is not a number"
        in run_workflow(project_config(None, reference="reference.csv"), *TABLES_ONLY).stderr
    )
    assert read_table_bytes(output_directory) == tables
    assert run_workflow(project_config(None), *TABLES_ONLY).returncode == 0


def test_provenance_records_tool_versions_per_sample(project_config, sheet_row, tmp_path):
    output_directory = tmp_path / "results"
    assert run_workflow(project_config([sheet_row("b")]), *TABLES_ONLY).returncode == 0
    record = output_directory / f"work/records/fastq/{make_file_key('b')}.json"
    installed_version = subprocess.check_output(["STAR", "--version"], text=True).strip()
    record.write_text(record.read_text().replace(installed_version, "2.7.4a"))
    assert (
        run_workflow(project_config([sheet_row("b"), sheet_row("c")]), *TABLES_ONLY).returncode == 0
    )
    measurement = json.loads((output_directory / "provenance.json").read_text())["measurement"]
    assert measurement["software_of_samples"] == {
        "b": {"star": "2.7.4a"},
        "c": {"star": installed_version},
    }
    assert "2.7.4a" in measurement["methods"] and installed_version in measurement["methods"]


def test_other_trimming_options_change_the_alignment_stamp(
    project_config, sheet_row, tmp_path, monkeypatch
):
    plan = make_plan(resolve_config(read_yaml(project_config([sheet_row("b")])), tmp_path))
    monkeypatch.chdir(plan.config["out"])
    key, stamp = make_file_key("b"), Stamps(plan).alignment
    write_text(stamp.format_json([key]), stamp.get_path(key))
    monkeypatch.setattr(commands, "BBDUK_TRIM", (*commands.BBDUK_TRIM, "minlen=30"))
    assert Stamps(plan).alignment.get_changed_inputs(key) == ["the trimming options"]


def test_tool_failure_affects_one_sample_and_is_retried_on_rerun(
    project_config, sheet_row, tmp_path
):
    config, output_directory = (
        project_config([sheet_row("b"), sheet_row("c")]),
        tmp_path / "results",
    )
    failing_script = f'case "$*" in *{make_file_key("c")}*) kill -9 $$;; esac; exec "$real" "$@"'
    failing_environment = install_tool_stub(tmp_path, "STAR", failing_script)

    forced = run_snakemake(config, "--forceall", *TABLES_ONLY, env=failing_environment)
    assert forced.returncode == 1
    assert forced.stderr.count("\nlocalrule fast_align:") == 2  # not again for the second pass
    verdicts = read_result_table(output_directory, "verdicts")
    assert verdicts.loc["c", "verdict"] == "ERROR" != verdicts.loc["b", "verdict"]
    assert "fast_align failed" in verdicts.loc["c", "reasons"]
    assert not (output_directory / "bam" / f"{make_file_key('c')}.bam").exists()

    rerun = run_workflow(config, *TABLES_ONLY, env=failing_environment)
    assert rerun.returncode == 1 and "1 ERROR" in rerun.stdout

    assert run_workflow(config, *TABLES_ONLY).returncode == 0
    assert read_executed_rules(output_directory) == SINGLE_SAMPLE_RULES
    assert list(read_result_table(output_directory, "metrics")["status"]) == [
        "measured",
        "measured",
    ]


def test_truncated_tool_output_is_regenerated_without_realignment(
    project_config, sheet_row, tmp_path
):
    config, output_directory = (
        project_config([sheet_row("b")], engine="tools"),
        tmp_path / "results",
    )
    # As on a full disk, where FastQC leaves a broken archive and exits 0.
    failing_environment = install_tool_stub(
        tmp_path, "fastqc", '"$real" "$@" && truncate -s 99 qc/*/fastqc_*/*.zip'
    )
    assert run_workflow(config, *TABLES_ONLY, env=failing_environment).returncode == 1
    assert (
        "fastqc_trimmed could not be read"
        in read_result_table(output_directory, "verdicts").loc["b", "reasons"]
    )
    assert run_workflow(config, *TABLES_ONLY).returncode == 0
    assert read_result_table(output_directory, "metrics").loc["b", "sequenced_reads"] == 16_000
    assert not {"star_align", "picard_duplicates"} & {*read_executed_rules(output_directory)}


@pytest.mark.parametrize("engine", ["tools", "fast"])
def test_run_killed_in_every_step_matches_an_uninterrupted_run(
    project_config, sheet_row, tmp_path, engine
):
    config, killed_directory = project_config([sheet_row("c")], engine=engine), tmp_path / "killed"
    assert run_workflow(config, "--cores", "2", *TABLES_ONLY).returncode == 0

    seen_logs = set()
    while True:
        resume_command = build_run_command(
            config, "--out", killed_directory, "--cores", "1", *TABLES_ONLY
        )
        with subprocess.Popen(resume_command, start_new_session=True) as process:
            while process.poll() is None and not (
                new_logs := list_step_logs(killed_directory) - seen_logs
            ):
                time.sleep(0.02)
            if process.poll() is not None:
                break
            seen_logs |= new_logs
            time.sleep(0.3)
            os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 0
    assert seen_logs == list_step_logs(tmp_path / "results")
    assert read_table_bytes(killed_directory) == read_table_bytes(tmp_path / "results")


def test_snakemake_exits_when_its_parent_is_killed(project_config, sheet_row, tmp_path):
    config = project_config([sheet_row("c")])
    with subprocess.Popen(build_run_command(config, *TABLES_ONLY)) as process:
        while not list_step_logs(tmp_path / "results"):
            time.sleep(0.02)
        children = psutil.Process(process.pid).children()
        process.kill()
    _, alive = psutil.wait_procs(children, timeout=60)
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
    assert run_workflow(config, *TABLES_ONLY).returncode == 0


def list_step_logs(output_directory):
    """Return the logs of the started steps, except version queries, which are too brief to kill."""
    logs = {log.name for log in (output_directory / "logs").rglob("*.log")}
    return {name for name in logs if not name.startswith(("snakemake", "version_"))}


def test_public_runs_are_downloaded_once_and_previewed(project_config, sheet_row, tmp_path):
    mates = {
        f"ERR000001_{mate}.fastq.gz": sheet_row("c")[f"fastq_{mate}"].read_bytes()
        for mate in (1, 2)
    }
    with run_mock_ena_server() as archive:
        archive.add_run("ERR000001", "PAIRED", {"ERR000001.fastq.gz": b"unpaired", **mates})
        rows = [{"sample": "public", "accession": "ERR000001"}]
        config = project_config(rows, ena_url=archive.url, preview=10_000, keep_bam=False)
        assert run_workflow(config, *TABLES_ONLY).returncode == 0
        assert "preview, from at most 10,000" in run_workflow(config, *TABLES_ONLY).stdout
    assert sorted(archive.requests) == ["/api/search", *(f"/vol1/{name}" for name in mates)]
    metrics = read_result_table(tmp_path / "results", "metrics").loc["public"]
    assert list(metrics[["layout", "sequenced_reads", "preview_reads"]]) == [
        "paired",
        16_000,
        10_000,
    ]
    assert not list(tmp_path.rglob("*.bam"))
