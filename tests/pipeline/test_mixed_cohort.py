"""One run of each engine, with the real tools, on valid, corrupt and unusually named samples."""

import gzip
import json
import shutil
from pathlib import Path

import pysam
import pytest
from workflow_runs import (
    USER_FILE_CONTENT,
    assert_engines_agree,
    list_output_files,
    read_result_table,
    run_snakemake,
    run_workflow,
    write_config,
    write_sheet,
    write_user_files,
)

import rnaverdict
from rnaverdict.pipeline.plan import make_plan
from rnaverdict.readers.config import read_yaml, resolve_config
from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import compute_file_sha256, make_file_key

pytestmark = pytest.mark.xdist_group("mixed")

MARKUP = '=é "x" <img src=x onerror=console.error(1)> $(touch hit)/y'
LIBRARIES = {"007": "a", "NA": "b", "007_trimmed": "c", MARKUP: "d"}
DIMER = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC"


def read_gzip_lines(path):
    return gzip.decompress(path.read_bytes()).splitlines(keepends=True)


def write_gzip_lines(path, lines):
    path.write_bytes(gzip.compress(b"".join(lines), 1))
    return path


def add_poly_g(lines):
    """Append 20 high-quality Gs to each read, as a two-color sequencer does without signal."""
    tails = (b"", b"G" * 20, b"", b"F" * 20)
    return [line[:-1] + tails[number % 4] + b"\n" for number, line in enumerate(lines)]


@pytest.fixture(scope="module")
def sheet(tmp_path_factory, sheet_row):
    directory = tmp_path_factory.mktemp("mixed")
    lines_by_mate = {mate: read_gzip_lines(sheet_row("a")[mate]) for mate in ("fastq_1", "fastq_2")}
    lanes = [
        {"sample": "007", "RIN": "8,5"}
        | {
            mate: write_gzip_lines(directory / f"{mate}{n}.fq.gz", lines[part])
            for mate, lines in lines_by_mate.items()
        }
        for n, part in enumerate((slice(20_000), slice(20_000, None)))
    ]
    (directory / "cut.fq.gz").write_bytes(sheet_row("b")["fastq_1"].read_bytes()[:-5000])
    (directory / "empty.fq.gz").touch()
    dimers = [f"@d\n{DIMER}\n+\n{'F' * len(DIMER)}\n".encode()] * 50
    rows = [
        *lanes,
        {
            "sample": "NA",
            "fastq_1": write_gzip_lines(
                directory / "g.gz", add_poly_g(read_gzip_lines(sheet_row("b")["fastq_1"]))
            ),
        },
        sheet_row("c", "007_trimmed") | {"gc_pct": "1"},
        sheet_row("d", MARKUP) | {"strandedness": "forward"},
        {"sample": "cut", "fastq_1": "cut.fq.gz"},
        sheet_row("a", "unequal")
        | {"fastq_2": write_gzip_lines(directory / "short.gz", lines_by_mate["fastq_2"][:-4])},
        {"sample": "1e5", "fastq_1": "empty.fq.gz"},
        {"sample": "a.b", "fastq_1": write_gzip_lines(directory / "dimers.gz", dimers)},
    ]
    return write_sheet(directory / "sheet.csv", rows)


@pytest.fixture(scope="module")
def results(sheet, genome_files):
    """The output directory and completed process of each engine."""
    rrna = sheet.with_name("rRNA genes.fa")
    exons = [
        row.split("\t") for row in genome_files["gtf"].read_text().splitlines() if "rRNA" in row
    ]
    with pysam.FastxFile(str(genome_files["fasta"])) as contigs:
        genome = {contig.name: contig.sequence for contig in contigs}
    contig, _, _, start, end = exons[0][:5]
    rrna.write_text(f">28S\n{genome[contig][int(start) - 1 : int(end)].replace('T', 'U')}\n")

    runs_by_engine, index = {}, None
    for engine in ("tools", "fast"):
        output_directory = sheet.parent / engine / "my results"
        settings = {
            "samples": sheet,
            "engine": engine,
            "out": output_directory,
            "star_index": index,
        }
        settings |= {"rrna_sequences": rrna, "keep_trimmed_reads": True, **genome_files}
        settings |= {"keep_sorted_bam": engine == "fast"}
        runs_by_engine[engine] = (
            output_directory,
            run_workflow(write_config(output_directory.parent, **settings), "--cores", "2"),
        )
        index = output_directory / "star_index"
    return runs_by_engine


@pytest.fixture(params=["tools", "fast"])
def output_directory(request, results):
    directory, process = results[request.param]
    assert {"report.html", "multiqc_report.html"} <= {*list_output_files(directory)}, process.stderr
    return directory


def test_each_sample_gets_a_verdict_and_the_exit_status_is_1(output_directory, results):
    verdicts = read_result_table(output_directory, "verdicts")
    assert list(verdicts.index) == [*LIBRARIES, "cut", "unequal", "1e5", "a.b"]
    assert set(verdicts.loc[list(LIBRARIES), "verdict"]) <= {"PASS", "WARN"}
    assert list(verdicts["verdict"][-4:]) == ["ERROR", "ERROR", "FAIL", "FAIL"]
    assert list(verdicts["causes"][-2:]) == ["empty", "empty"]
    assert "cut.fq.gz" in verdicts.loc["cut", "reasons"]
    assert all(name in verdicts.loc["unequal", "reasons"] for name in ("a_1.fastq.gz", "short.gz"))
    assert "left after trimming" in verdicts.loc["a.b", "reasons"]
    assert read_result_table(output_directory, "metrics")["unique_reads"][-4:].isna().all()
    assert list(read_result_table(output_directory, "counts").columns) == list(verdicts.index)
    assert [process.returncode for _, process in results.values()] == [1, 1]
    assert not list(output_directory.parent.rglob("hit"))


def test_metrics_match_the_simulated_truth(output_directory, simulated_directory):
    metrics = read_result_table(output_directory, "metrics").rename(LIBRARIES).loc[list("abcd")]
    truth = read_result_table(simulated_directory, "truth")
    assert list(metrics["sequenced_reads"]) == list(truth["fragments"])
    assert list(metrics["layout"]) == ["paired", "single", "paired", "paired"]
    assert list(metrics["strandedness"]) == ["reverse", "forward", "unstranded", "reverse"]
    assert list(metrics["sense_fraction"]) == pytest.approx(list(truth["sense_fraction"]), abs=0.03)
    assert list(metrics["base_quality"]) == pytest.approx(list(truth["base_quality"]), abs=1)
    rrna = list(100 * truth["rrna_fragments"] / truth["fragments"])
    assert list(metrics["rrna_all_pct"]) == pytest.approx(rrna, abs=1)
    assert list(metrics["rrna_sequence_pct"]) == pytest.approx(rrna, abs=1)
    aligned = 100 - 100 * truth["foreign_fragments"] / truth["fragments"]
    assert list(metrics["aligned_pct"]) == pytest.approx(list(aligned), abs=2)
    counts = read_result_table(output_directory, "counts").rename(columns=LIBRARIES)
    true_counts = read_result_table(simulated_directory, "true_counts")
    # Reads of duplicated genes are multi-mapped, and are counted for neither copy.
    assert ((counts["a"] / true_counts["a"]).median()) == pytest.approx(1, abs=0.1)


def test_poly_g_is_trimmed_and_is_not_adapter(output_directory):
    trimmed = read_gzip_lines(
        output_directory / "trimmed" / make_file_key("NA") / "reads_1.fastq.gz"
    )[1::4]
    assert len(trimmed) > 15_000 and max(map(len, trimmed)) <= len("A" * 50 + "\n")
    assert read_result_table(output_directory, "metrics").loc["NA", "adapter_pre_pct"] < 5


def test_sheet_columns_are_copied_but_never_replace_metrics(output_directory):
    metrics = read_result_table(output_directory, "metrics")
    assert metrics.loc["007", "RIN"] == "8,5"
    assert metrics.loc["007_trimmed", "sheet_gc_pct"] == 1 < metrics.loc["007_trimmed", "gc_pct"]
    assert (
        "strand_mismatch" in read_result_table(output_directory, "verdicts").loc[MARKUP, "causes"]
    )


def test_the_engines_agree(results):
    assert_engines_agree(results["tools"][0], results["fast"][0])


def test_plain_snakemake_runs_no_job_in_a_moved_directory(output_directory):
    moved = output_directory.with_name("moved")
    output_directory.rename(moved)
    try:
        process = run_snakemake(output_directory.parent / "config.yaml", "--config", "out=moved")
    finally:
        moved.rename(output_directory)
    assert "Nothing to be done" in process.stderr


def test_user_file_at_any_output_path_is_rejected_and_preserved(output_directory):
    """Paths that planning checks are tested one by one, and job outputs together."""
    config, user_directory, job_outputs = (
        output_directory.parent / "config.yaml",
        output_directory.with_name("mine"),
        [],
    )
    settings = resolve_config(
        read_yaml(config) | {"out": str(user_directory)}, output_directory.parent
    )
    for name in list_output_files(output_directory):
        if "-" in name and make_file_key("007") not in name:  # one sample is representative
            continue
        write_user_files(user_directory, [name])
        try:
            make_plan(settings)
            job_outputs.append(name)
        except InputError as error:
            assert repr(name) in str(error)
        assert (user_directory / name).read_text() == USER_FILE_CONTENT
        shutil.rmtree(user_directory)
    write_user_files(user_directory, job_outputs)
    process = run_snakemake(config, "--config", "out=mine")
    assert process.returncode == 1
    assert (
        f" and {len(job_outputs) - 8} more, which `rnaverdict run` did not write" in process.stderr
    )
    assert {(user_directory / name).read_text() for name in job_outputs} == {USER_FILE_CONTENT}


def test_temporary_files_are_deleted_and_bams_are_retained(results):
    (tools, _), (fast, _) = results.values()
    assert list((tools / "work").rglob("*.bam")) + list((tools / "work").rglob("*.gz")) == []
    assert (tools / "bam" / f"{make_file_key('007')}.bam").stat().st_size
    with pysam.AlignmentFile(fast / "bam" / f"{make_file_key('007')}.sorted.bam") as bam:
        assert bam.mapped > 25_000


def test_provenance_records_checksums_and_tool_versions(output_directory, sheet_row):
    measurement = json.loads((output_directory / "provenance.json").read_text())["measurement"]
    for path, checksum in measurement["inputs"]["sha256_of_samples"]["007"].items():
        assert checksum == compute_file_sha256(Path(path))
    assert measurement["software"]["star"].startswith("2.7.")
    assert f"STAR {measurement['software']['star']} (Dobin" in measurement["methods"]
    assert "unknown" not in measurement["methods"]


def test_multiqc_report_is_offline_shows_verdicts_first_and_escapes_names(
    output_directory, open_report
):
    page = open_report(output_directory / "multiqc_report.html")
    first_table = page.locator("table.mqc_per_sample_table").first
    assert "Verdict" in first_table.inner_text() and "15,999" in first_table.inner_text()
    names = first_table.locator(".th-sample-name").all_inner_texts()
    assert sorted(names) == sorted(read_result_table(output_directory, "verdicts").index)
    star = page.locator("#star_summary_table_table .th-sample-name").all_text_contents()
    assert sorted(star) == sorted(LIBRARIES)
    assert page.locator("img[src=x]").count() == 0


def test_imported_multiqc_data_reproduces_the_verdicts(results):
    output_directory, _ = results["tools"]
    imported = rnaverdict.judge(output_directory / "multiqc_data").verdicts.set_index("sample")
    # The sheet's strandedness, which one sample contradicts, is not in MultiQC's data.
    names = ["007", "NA", "007_trimmed", "1e5", "a.b"]
    expected = read_result_table(output_directory, "verdicts").loc[names]
    assert list(imported.loc[names, "verdict"]) == list(expected["verdict"])
    assert list(imported.loc[names, "causes"].fillna("")) == list(expected["causes"].fillna(""))


def test_imported_tool_logs_reproduce_the_metrics(results):
    output_directory, _ = results["tools"]
    imported = rnaverdict.judge(output_directory / "qc").metrics.set_index("sample")
    names = ["007", "NA", "007_trimmed"]
    for metric in (
        *("sequenced_reads", "post_trim_reads", "unique_reads", "exonic_reads", "detected_genes"),
        *("duplicate_pct", "adapter_pre_pct", "gene_body_auc"),
    ):
        expected = list(read_result_table(output_directory, "metrics").loc[names, metric])
        assert list(imported.loc[names, metric]) == pytest.approx(expected, rel=0.005), metric
    assert imported.at["1e5", "status"] == "empty"
