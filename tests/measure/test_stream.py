"""The alignment pass on STAR's output stream, with a STAR stub that prints a fixed BAM."""

import os

import pysam
import pytest
from crafted_alignments import (
    generate_edge_case_annotation,
    generate_edge_case_fragments,
    make_features,
    write_bam,
)

from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import RESOURCES
from rnaverdict.steps.align import trim_and_align
from rnaverdict.steps.records import write_fast_record

READ_COUNT = 20_000  # exceeds the pipe buffer
STAR_STUB = """#!/bin/sh
for last; do :; done
{script}
printf 'Number of input reads | %s\nUniquely mapped reads number | 0
Number of reads mapped to multiple loci | 0\n' {reads} > qc/Log.final.out
"""
SUCCESS_SCRIPT = "cat $last > /dev/null; cat given.bam"


@pytest.fixture
def run_alignment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    features = make_features(tmp_path / "features", generate_edge_case_annotation(1))
    rows = [
        row for fragment in generate_edge_case_fragments(1, 1500, paired=False) for row in fragment
    ]
    write_bam(tmp_path / "given.bam", rows, mode="wb0")
    (tmp_path / "r.fq").write_text(f"@r\n{'ACGTTGCA' * 5}\n+\n{'I' * 40}\n" * READ_COUNT)

    def run_script(script):
        (tmp_path / "STAR").write_text(STAR_STUB.format(script=script, reads=READ_COUNT))
        (tmp_path / "STAR").chmod(0o755)
        outputs = tmp_path / "kept.bam", None, tmp_path / "qc", tmp_path / "summary.json"
        library = [[tmp_path / "r.fq"]], RESOURCES / "adapters.fa"
        trim_and_align(*library, tmp_path, 2, tmp_path, *outputs, features)

    return run_script


def compute_record_text(directory):
    paths = "summary.json", "kept.bam", "features", "record.json"
    write_fast_record(*(directory / name for name in paths))
    return (directory / "record.json").read_text()


def test_stream_and_saved_bam_give_the_same_record(run_alignment, tmp_path):
    run_alignment(SUCCESS_SCRIPT)
    saved_bam = tmp_path / "kept.bam"
    assert pysam.view("kept.bam") == pysam.view("given.bam")
    assert saved_bam.stat().st_size < (tmp_path / "given.bam").stat().st_size / 1.5
    content = saved_bam.read_bytes()
    # Only the header's block and the end marker remain, so the first record cannot come from it.
    header_size = int.from_bytes(content[16:18], "little") + 1
    saved_bam.write_bytes(content[:header_size].ljust(len(content) - 28, b"\0") + content[-28:])
    streamed = compute_record_text(tmp_path)
    saved_bam.write_bytes(content)
    assert not (tmp_path / "streamed_scan").exists() and compute_record_text(tmp_path) == streamed


def test_changed_features_invalidate_the_scan_cache(run_alignment, tmp_path):
    run_alignment(SUCCESS_SCRIPT)
    make_features(tmp_path / "features", generate_edge_case_annotation(2))
    assert compute_record_text(tmp_path) == compute_record_text(tmp_path)


@pytest.mark.parametrize(
    "script", ["exit 3", "cat $last >/dev/null; head -c 70000 given.bam; exit 3"]
)
def test_star_exit_status_is_reported_instead_of_truncation(run_alignment, script):
    with pytest.raises(OSError, match="STAR ended with status 3"):
        run_alignment(script)


def test_truncated_alignments_are_rejected(run_alignment):
    with pytest.raises(InputError, match="truncated"):
        run_alignment("cat $last > /dev/null; head -c 70000 given.bam")


def test_full_disk_is_reported_instead_of_broken_pipe(run_alignment, tmp_path):
    (tmp_path / "kept.bam").symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left"):
        run_alignment("exec cat given.bam given.bam")
