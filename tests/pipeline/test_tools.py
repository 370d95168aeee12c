"""Tools as clusters provide them: old versions, Picard as a jar, and small annotations."""

import os
import random
import shutil
from pathlib import Path

import pytest
from workflow_runs import (
    install_tool_stub,
    read_result_table,
    run_workflow,
    write_config,
    write_sheet,
)

from rnaverdict.measure.tool_versions import parse_version
from rnaverdict.pipeline.tools import check_tools, resolve_command
from rnaverdict.schema.errors import InputError

DEBIAN_PICARD_JAR = Path("/usr/share/java/picard.jar")


@pytest.mark.parametrize(
    ("tool", "output", "expected"),
    [
        ("star", "2.7.11b\n", "2.7.11b"),
        ("fastqc", "##FastQC\t0.12.1\n>>Basic", "0.12.1"),
        ("star", "STAR_2.5.3a\n", "2.5.3a"),
        ("bbmap", "java -cp /opt/bbmap-38.18/current jgi.BBDuk\nBBMap version 38.90\n", "38.90"),
        ("picard", "Picked up JAVA_TOOL_OPTIONS: -Xmx1.5g\nVersion:3.1.1\n", "3.1.1"),
        ("picard", "2.18.2-SNAPSHOT\n", "2.18.2"),
        ("picard", "UnsupportedClassVersionError: (class file version 61.0)\n", None),
        ("samtools", "samtools 1.9\nUsing htslib 1.21\n", "1.9"),
    ],
)
def test_parse_version(tool, output, expected):
    assert parse_version(tool, output) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("echo samtools 1.9", r"version 1\.9, and 1\.13 or later"),
        ("echo 'libcrypto.so.1.0.0: cannot open' >&2; exit 127", "no version .*libcrypto"),
    ],
)
def test_outdated_or_broken_tool_is_rejected(script, expected, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", install_tool_stub(tmp_path, "samtools", script)["PATH"])
    with pytest.raises(InputError, match=expected):
        check_tools(["star", "samtools"])


def test_an_old_tool_stops_the_run_before_any_job(genome_files, sheet_row, tmp_path):
    sheet = write_sheet(tmp_path / "sheet.csv", [sheet_row("b")])
    config = write_config(tmp_path, samples=sheet, engine="fast", **genome_files)
    process = run_workflow(config, env=install_tool_stub(tmp_path, "STAR", "echo STAR_2.5.3a"))
    assert process.returncode == 1 and "reports version 2.5.3a" in process.stderr
    assert [log.name for log in (tmp_path / "results/logs").iterdir()] == ["snakemake.log"]


def test_the_configured_jar_takes_precedence_over_a_launcher():
    assert resolve_command("picard", picard_jar="/a b.jar") == ["java", "-jar", "/a b.jar"]


@pytest.mark.skipif(not DEBIAN_PICARD_JAR.exists(), reason="needs Debian's picard.jar")
def test_run_succeeds_with_a_picard_module_and_an_old_rseqc_on_path(
    genome_files, sheet_row, tmp_path
):
    environment = install_tool_stub(
        tmp_path, "geneBody_coverage.py", "echo no such option >&2; exit 2"
    )
    for directory in os.get_exec_path():
        for program in Path(directory).glob("*"):
            link = tmp_path / "bin" / program.name
            if "picard" not in program.name.lower() and not os.path.lexists(link):
                link.symlink_to(program)
    (tmp_path / "picard module").mkdir()
    (tmp_path / "picard module/picard.jar").symlink_to(DEBIAN_PICARD_JAR)
    environment |= {"PATH": str(tmp_path / "bin"), "EBROOTPICARD": str(tmp_path / "picard module")}
    assert not shutil.which("PicardCommandLine", path=environment["PATH"])

    sheet = write_sheet(tmp_path / "sheet.csv", [sheet_row("b")])
    config = write_config(tmp_path, samples=sheet, **genome_files)
    process = run_workflow(config, "--", "verdicts.tsv", env=environment)
    assert process.returncode == 0, process.stderr
    metrics = read_result_table(tmp_path / "results", "metrics")
    assert metrics.loc["b", ["duplicate_pct", "gene_body_auc"]].notna().all()


def test_annotation_without_introns_gives_correct_counts(tmp_path):
    generator, gene_count, period = random.Random(3), 100, 2600
    genome = "".join(generator.choices("ACGT", k=gene_count * period + 500))
    (tmp_path / "genome.fa").write_text(f">1\n{genome}\n")
    starts = range(800, gene_count * period, period)
    (tmp_path / "genes.gtf").write_text(
        "".join(
            f'1\t.\texon\t{start + 1}\t{start + 1800}\t.\t+\t.\tgene_id "g{start}";\n'
            for start in starts
        )
    )
    positions = [start + offset for start in starts for offset in range(100, 1100, 100)]
    (tmp_path / "a.fq").write_text(
        "".join(f"@r{p}\n{genome[p : p + 60]}\n+\n{'F:' * 30}\n" for p in positions)
    )
    sheet = write_sheet(tmp_path / "sheet.csv", [{"sample": "a", "fastq_1": "a.fq"}])
    config = write_config(
        tmp_path, samples=sheet, fasta="genome.fa", gtf="genes.gtf", engine="fast"
    )
    process = run_workflow(config, "--", "verdicts.tsv")
    assert process.returncode == 0, process.stderr
    assert list(read_result_table(tmp_path / "results", "counts")["a"]) == [10] * gene_count
