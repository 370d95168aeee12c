"""Record order, compression, other aligners, and corrupt files."""

import gzip
import io
import json
import os
import random
import subprocess
import sys
from dataclasses import asdict
from itertools import chain
from pathlib import Path

import numpy as np
import pysam
import pytest
from crafted_alignments import (
    CONTIGS,
    format_sam_row,
    generate_edge_case_annotation,
    generate_edge_case_fragments,
    make_features,
    write_bam,
)

from rnaverdict.measure.alignments import fragments, scan_alignments, scan_any_bam
from rnaverdict.schema.errors import InputError

FRAGMENTS = generate_edge_case_fragments(2, 1500, paired=True)
ROWS = list(chain.from_iterable(FRAGMENTS))


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    return make_features(tmp_path_factory.mktemp("features"), generate_edge_case_annotation(2))


@pytest.fixture(scope="module")
def bam(features):
    return write_bam(features / "a.bam", ROWS)


def assert_scans_equal(first, second):
    np.testing.assert_equal(*(asdict(scan) for scan in (first, second)))


@pytest.mark.parametrize("chunk_bytes", [1, 1000, 70_001])
def test_scan_is_invariant_to_order_compression_and_chunk_size(
    bam, features, tmp_path, monkeypatch, chunk_bytes
):
    expected = scan_alignments(bam, features)
    rng = random.Random(chunk_bytes)
    shuffled = [rng.sample(rows, len(rows)) for rows in rng.sample(FRAGMENTS, len(FRAGMENTS))]
    other_bam = write_bam(tmp_path / "b.bam", chain.from_iterable(shuffled), mode="wbu")
    monkeypatch.setattr(fragments, "CHUNK_BYTES", chunk_bytes)
    assert_scans_equal(scan_alignments(io.BytesIO(other_bam.read_bytes()), features), expected)


def test_sorted_bam_is_collated_or_rejected(bam, features, tmp_path):
    sorted_bam, scratch = tmp_path / "-sorted file.bam", tmp_path / "scratch"
    pysam.sort("-o", str(sorted_bam), str(bam))

    assert_scans_equal(scan_any_bam(sorted_bam, features, scratch), scan_alignments(bam, features))
    assert list(scratch.iterdir()) == []
    with pytest.raises(InputError, match="samtools collate"):
        scan_alignments(sorted_bam, features)


def test_a_pair_with_unmapped_records_is_one_fragment(features, tmp_path):
    rows = [
        format_sam_row("half", 0x49, 100, "10M"),
        format_sam_row("none", 0x4D, 0, "*", contig="*"),
        format_sam_row("half", 0x85, 100, "*"),
        format_sam_row("none", 0x8D, 0, "*", contig="*"),
    ]
    scan = scan_any_bam(write_bam(tmp_path / "a.bam", rows), features, tmp_path)
    assert (scan.fragments, scan.unique, scan.unmapped) == (2, 1, 1)


def test_hisat2_bam_matches_tool_counts(real_data, tmp_path):
    """The expected values are samtools flagstat's, htseq-count's and Picard's."""
    input_path = real_data / "bams" / "SRR446039.hisat.bam"
    with pysam.AlignmentFile(input_path) as bam:
        contigs = dict(zip(bam.references, bam.lengths, strict=True))
    features = make_features(tmp_path, real_data / "reads/arabidopsis/genes.gff", contigs)

    scan = scan_any_bam(input_path, features, tmp_path)

    assert (scan.paired, scan.fragments, scan.unique) == (False, 99717, 95346)
    assert (scan.counts["unstranded"].sum(), scan.duplicates) == (49152, 77650)


@pytest.mark.parametrize(
    ("contigs", "message"),
    [
        ({"1": 30_000, "2": 20_000}, "It has '1', '2'; the annotation has 'chr.', 'chr.'"),
        (CONTIGS | {"chr2": 20_001}, "another assembly"),
        ({"chr1": 30_000}, "lacks 'chr2'"),
        ({}, "not aligned"),
    ],
)
def test_mismatched_contigs_are_rejected(features, tmp_path, contigs, message):
    with pytest.raises(InputError, match=message):
        scan_any_bam(write_bam(tmp_path / "a.bam", [], contigs), features, tmp_path)


def test_contigs_may_be_in_another_order_or_extra(bam, features, tmp_path):
    other_bam = write_bam(
        tmp_path / "b.bam", ROWS, {"spike": 900} | dict(reversed(CONTIGS.items()))
    )
    assert_scans_equal(scan_alignments(other_bam, features), scan_alignments(bam, features))


CORRUPTIONS = {
    "empty": lambda data: b"",
    "cut in a block": lambda data: data[:-5000],
    "cut between blocks": lambda data: data[:-28],
    "cut in a record": lambda data: gzip.compress(gzip.decompress(data)[:-9], 1) + data[-28:],
    "flipped byte": lambda data: data[:-900] + bytes([data[-900] ^ 1]) + data[-899:],
    "two files joined": lambda data: data * 2,
    "sam": lambda data: "\n".join(ROWS).encode(),
    "fastq": lambda data: gzip.compress(b"@read\nACGT\n+\nIIII\n"),
}


@pytest.mark.parametrize("damage", CORRUPTIONS.values(), ids=CORRUPTIONS)
def test_corrupt_bam_is_rejected(bam, features, tmp_path, monkeypatch, damage):
    """The file is sorted and read in small chunks, so its order is detected before the error."""
    monkeypatch.setattr(fragments, "CHUNK_BYTES", 10_000)
    pysam.sort("-o", str(tmp_path / "bad.bam"), str(bam))
    (tmp_path / "bad.bam").write_bytes(damage((tmp_path / "bad.bam").read_bytes()))
    with pytest.raises(InputError, match=r"bad\.bam: cannot be read as BAM"):
        scan_any_bam(tmp_path / "bad.bam", features, tmp_path)


def test_disk_error_is_not_an_input_error(bam, features, tmp_path, monkeypatch):
    def raise_disk_full(*_, **__):
        raise pysam.SamtoolsError("No space left on device")

    pysam.sort("-o", str(tmp_path / "sorted.bam"), str(bam))
    monkeypatch.setattr(pysam, "collate", raise_disk_full)
    with pytest.raises(pysam.SamtoolsError):
        scan_any_bam(tmp_path / "sorted.bam", features, tmp_path)


def test_missing_file_is_rejected(features, tmp_path):
    with pytest.raises(InputError, match=r"none\.bam: No such file"):
        scan_any_bam(tmp_path / "none.bam", features, tmp_path)


@pytest.mark.parametrize("damage", [(b"@SQ\tSN", b"@SQ\t\tN"), (b"pair\0", b"pa\xb8r\0")])
def test_invalid_header_text_or_read_name_is_rejected(features, tmp_path, damage):
    rows = [
        format_sam_row(name, flag, 100, "9M") for flag in (0x63, 0x93) for name in ("pair", "x")
    ]
    data = gzip.decompress(write_bam(tmp_path / "a.bam", rows).read_bytes())
    with pysam.BGZFile(str(tmp_path / "bad.bam"), "wb") as file:
        file.write(data.replace(*damage))
    with pytest.raises(InputError, match=r"bad\.bam: cannot be read as BAM"):
        scan_any_bam(tmp_path / "bad.bam", features, tmp_path)


def test_mutated_files_are_never_read_out_of_bounds():
    fuzzer = Path(__file__).parents[2] / "alignment_and_fastq_fuzzer.py"
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    outcomes = json.loads(subprocess.check_output([sys.executable, fuzzer, "100"], env=environment))
    assert len(outcomes) == 6 and min(outcomes.values()) > 10  # each kind measured and rejected
