"""Both engines on public reads, compared with the metrics of the tools run individually."""

import pytest
from workflow_runs import (
    assert_engines_agree,
    read_result_table,
    run_workflow,
    write_config,
    write_sheet,
)

from rnaverdict.readers.sheet.samples import read_sheet

COUNT_METRICS = [
    "sequenced_reads",
    "post_trim_reads",
    "unique_reads",
    "exonic_reads",
    "detected_genes",
]


@pytest.mark.parametrize(
    ("organism", "name", "strandedness", "counts", "duplicates"),
    [
        ("arabidopsis", "SRR446027", "unstranded", [57997, 56666, 54198, 32532, 117], 12.32),
        ("yeast", "phred64", "forward", [24999, 24207, 20119, 18707, 3674], 15.42),
        ("mouse", "test1", "reverse", [2000, 1984, 1449, 500, 7], 3.76),
    ],
)
def test_both_engines_match_the_expected_metrics_on_real_reads(
    real_data, tmp_path, organism, name, strandedness, counts, duplicates
):
    directory = real_data / "reads" / organism
    (sample,) = (s for s in read_sheet(next(directory.glob("samples.*"))) if s.name == name)
    row = {"sample": name} | {f"fastq_{mate}": file for mate, file in enumerate(sample.files, 1)}
    settings = {
        "samples": write_sheet(tmp_path / "sheet.csv", [row]),
        "fasta": next(directory.glob("genome.fa*")),
        "gtf": next(directory.glob("genes.gtf*")),
    }
    for engine in ("tools", "fast"):
        config = write_config(tmp_path, engine=engine, out=engine, **settings)
        process = run_workflow(config, "--cores", "2", "--", "verdicts.tsv")
        assert process.returncode == 0, process.stderr
        settings["star_index"] = tmp_path / "tools" / "star_index"

    metrics = read_result_table(tmp_path / "tools", "metrics")
    assert list(metrics.loc[name, COUNT_METRICS]) == pytest.approx(counts, rel=0.02)
    assert metrics.loc[name, "duplicate_pct"] == pytest.approx(duplicates, abs=1)
    assert metrics.loc[name, "strandedness"] == strandedness
    assert metrics["rrna_pct"].isna().all() == (organism == "mouse")
    assert_engines_agree(tmp_path / "tools", tmp_path / "fast")


def test_bam_files_need_no_genome(real_data, tmp_path):
    (tmp_path / "cut.bam").write_bytes(
        next((real_data / "bams").glob("*chr21*.bam")).read_bytes()[:9000]
    )
    bams = [*sorted((real_data / "bams").glob("*chr21*.bam")), tmp_path / "cut.bam"]
    sheet = write_sheet(tmp_path / "sheet.csv", [{"sample": bam.stem, "bam": bam} for bam in bams])
    config = write_config(tmp_path, samples=sheet, gtf=real_data / "bams" / "genes_chr21.gtf.gz")
    process = run_workflow(config)
    metrics = read_result_table(tmp_path / "results", "metrics")
    assert process.returncode == 1
    assert list(metrics["status"]) == ["measured"] * 3 + ["unreadable"]
    assert (metrics["exonic_reads"][:3] > 0).all() and metrics["sequenced_reads"].isna().all()
    assert list(metrics["layout"][:3]) == ["paired"] * 3
