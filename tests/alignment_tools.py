"""Run the real tools that the alignment pass replaces."""

import csv
import json
import os
import shutil
import subprocess

import pytest

STRAND_OPTIONS = {"forward": "yes", "reverse": "reverse", "unstranded": "no"}


def run_tool(*command, **options):
    if shutil.which(str(command[0])) is None:
        pytest.skip(f"{command[0]} is not on PATH")
    arguments = list(map(str, command))
    return subprocess.run(arguments, check=True, capture_output=True, text=True, **options).stdout


def sort_bam(bam, directory):
    run_tool("samtools", "sort", "-l", 1, "-o", directory / "sorted.bam", bam)
    run_tool("samtools", "index", directory / "sorted.bam")
    return directory / "sorted.bam"


def run_htseq_count(bam, features, mode):
    """Return the gene counts in the order of genes.tsv."""
    table = run_tool(
        "htseq-count", "-r", "name", "-s", STRAND_OPTIONS[mode], bam, features / "genes.gtf"
    )
    counts = dict(row.split("\t") for row in table.splitlines())
    genes = (features / "genes.tsv").read_text().splitlines()[1:]
    return [int(counts[row.split("\t")[0]]) for row in genes]


def count_samtools_fragments(bam, *options):
    rows = run_tool("samtools", "view", "-F", "0x804", *options, bam).splitlines()
    return len({row.split("\t")[0] for row in rows})


def run_picard_duplicates(sorted_bam):
    """Return the duplicate fragment count and PERCENT_DUPLICATION."""
    row = _run_picard("MarkDuplicates", sorted_bam, "-O", "/dev/null", "-M")
    duplicate_count = int(row["UNPAIRED_READ_DUPLICATES"]) + int(row["READ_PAIR_DUPLICATES"])
    return duplicate_count, float(row["PERCENT_DUPLICATION"])


def run_rseqc_gene_body(sorted_bam, features):
    options = "-r", features / "gene_body.bed", "-l", 101, "--skip-plot", "-o", "body"
    run_tool("geneBody_coverage.py", "-i", sorted_bam, *options, cwd=sorted_bam.parent)
    row = sorted_bam.with_name("body.geneBodyCoverage.txt").read_text().splitlines()[1]
    return [round(float(cell)) for cell in row.split("\t")[1:]]


def run_picard_coverage_cv(sorted_bam, features):
    """Return MEDIAN_CV_COVERAGE, with the transcripts of `features` as the refFlat file."""
    rows = []
    for gene, _, _, transcripts in json.loads((features / "parsed.json").read_text())["genes"]:
        for contig, strand, *bounds in transcripts:
            starts, ends = (",".join(map(str, bounds[side::2])) for side in (0, 1))
            location = contig, strand.replace(".", "+"), *[bounds[0], bounds[-1]] * 2
            rows.append((gene, f"t{len(rows)}", *location, len(bounds) // 2, starts, ends))
    text = "".join("\t".join(map(str, row)) + "\n" for row in rows)
    sorted_bam.with_name("genes.refflat").write_text(text)
    options = "--REF_FLAT", "genes.refflat", "--STRAND", "NONE", "-O"
    return float(_run_picard("CollectRnaSeqMetrics", sorted_bam, *options)["MEDIAN_CV_COVERAGE"])


def run_picard_insert_size(sorted_bam):
    """Return MEDIAN_INSERT_SIZE. `true` stubs Rscript, which only draws the chart afterwards."""
    (sorted_bam.parent / "Rscript").symlink_to(shutil.which("true"))
    path = {"PATH": f"{sorted_bam.parent}{os.pathsep}{os.environ['PATH']}"}
    row = _run_picard(
        "CollectInsertSizeMetrics", sorted_bam, "-H", "x.pdf", "-O", env=os.environ | path
    )
    return float(row["MEDIAN_INSERT_SIZE"])


def _run_picard(tool, sorted_bam, *options, env=None):
    """Return the first metrics row. The last of `options` is the flag for the metrics file."""
    metrics = sorted_bam.with_name("picard.txt")
    launcher = "picard" if shutil.which("picard") else "PicardCommandLine"
    input_options = "-I", sorted_bam.name, "--VALIDATION_STRINGENCY", "SILENT"
    run_tool(launcher, tool, *input_options, *options, metrics.name, cwd=metrics.parent, env=env)
    lines = [line for line in metrics.read_text().splitlines() if line and line[0] != "#"]
    return next(csv.DictReader(lines, delimiter="\t"))
