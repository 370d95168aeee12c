"""Read statistics from a BAM or CRAM."""

import gzip
import random
import subprocess
from dataclasses import asdict
from itertools import chain

import numpy as np
import pysam
import pytest
from alignment_tools import run_tool
from crafted_alignments import (
    CONTIGS,
    format_sam_row,
    generate_edge_case_annotation,
    generate_edge_case_fragments,
    make_features,
    write_bam,
)
from ena_server import run_mock_ena_server

from rnaverdict.measure.alignments import scan_any_bam
from rnaverdict.readers.annotation.genome import read_bam_contigs
from rnaverdict.schema.errors import InputError
from rnaverdict.schema.record import ReadSummary


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    return make_features(tmp_path_factory.mktemp("features"), generate_edge_case_annotation(2))


class RecordingScreen:
    def __init__(self):
        self.fragments = []

    def add(self, mates, aligned):
        reads = [
            [bytes(data[offsets[1] : offsets[2] - 1]) for offsets in lines] for data, lines in mates
        ]
        self.fragments += zip(*reads, aligned.tolist(), strict=True)

    def update_summary(self, summary):
        summary.arrays["seen"] = self.fragments


def scan_with_summary(path, features, fasta=None):
    summary = ReadSummary(paired=True)
    scratch = features / "scratch"
    return scan_any_bam(path, features, scratch, fasta, summary, RecordingScreen), summary


def test_each_read_is_restored_once_as_it_was_sequenced(features, tmp_path):
    rows = [
        format_sam_row("pair", 0x93, 200, "5M", bases="AACGN", qualities="+++II"),
        format_sam_row("pair", 0x63, 100, "4M", bases="GGGA", qualities="5555"),
        format_sam_row("pair", 0x163, 900, "4M", bases="TTTT"),
        format_sam_row("lost", 0x4D, 0, "*", contig="*", bases="CA", qualities="II"),
        format_sam_row("lost", 0x8D, 0, "*", contig="*", bases="T", qualities="5"),
        format_sam_row("alone", 0x49, 100, "2M", bases="CC", qualities="??"),
    ]
    _, summary = scan_with_summary(write_bam(tmp_path / "a.bam", rows), features)

    fragments = [(b"GGGA", b"NCGTT", True), (b"CA", b"T", False), (b"CC", b"", True)]
    assert summary.arrays["seen"] == fragments
    # The mean scores by cycle are 30 30 20 20, and 30 40 10 10 10.
    metrics = [(mate.reads, mate.gc_pct, mate.base_quality) for mate in summary.trimmed]
    assert metrics == [(3, 75, 25), (2, 40, 20)]


@pytest.mark.parametrize("scores", ["*", "?" * 10])
def test_missing_or_placeholder_scores_give_no_base_quality(features, tmp_path, scores):
    bam = write_bam(tmp_path / "a.bam", [format_sam_row("x", 0, 1, "10M", qualities=scores)])
    assert scan_with_summary(bam, features)[1].metrics["base_quality"] is None


@pytest.mark.parametrize(("dimers", "expected_pct"), [(0, None), (1, 25)])
def test_clipped_adapter_is_not_residual_adapter(features, tmp_path, dimers, expected_pct):
    adapter = "AGATCGGAAGAGCACACGTC"
    rows = [format_sam_row(name, 0, 1, "30M20S", bases="C" * 30 + adapter) for name in "abc"]
    rows += [format_sam_row("dimer", 4, 0, "*", contig="*", bases=adapter)] * dimers
    _, summary = scan_with_summary(write_bam(tmp_path / "a.bam", rows), features)
    assert summary.metrics["adapter_post_pct"] == expected_pct


@pytest.fixture(scope="module")
def cram(features):
    """A CRAM whose header names a genome on a loopback server, which must get no request."""
    rng, fasta = random.Random(1), features / "made_with.fa"
    text = "".join(f">{c}\n{''.join(rng.choices('ACGT', k=n))}\n" for c, n in CONTIGS.items())
    fasta.write_text(text)
    (features / "genome.fa.gz").write_bytes(gzip.compress(text.encode()))
    (features / "other.fa").write_text(text.replace("A", "C"))
    rows = chain.from_iterable(generate_edge_case_fragments(2, 300, paired=True))
    bam, cram = features / "sorted.bam", features / "a.cram"
    pysam.sort("-o", str(bam), str(write_bam(features / "a.bam", rows)))
    pysam.view("-C", "-T", str(fasta), "-o", str(cram), str(bam), catch_stdout=False)
    fasta.rename(features / "genome.fa")
    with run_mock_ena_server() as archive:
        header = run_tool("samtools", "view", "-H", cram).replace(
            str(fasta), f"{archive.url}/genome.fa"
        )
        (features / "header.sam").write_text(header)
        with (features / "remote.cram").open("wb") as output:
            command = "samtools", "reheader", features / "header.sam", cram
            subprocess.run(command, stdout=output, check=True)
        assert archive.url in run_tool("samtools", "view", "-H", output.name)
        archive.connection_count = 0
        yield features / "remote.cram", archive


@pytest.mark.parametrize("genome", ["genome.fa", "genome.fa.gz"])
def test_cram_results_equal_bam_results(features, cram, genome):
    scan, summary = scan_with_summary(cram[0], features, features / genome)
    bam_scan, bam_summary = scan_with_summary(features / "sorted.bam", features)

    assert summary == bam_summary
    np.testing.assert_equal(asdict(scan), asdict(bam_scan))
    assert read_bam_contigs([cram[0]]) == CONTIGS
    assert not (features / f"{genome}.fai").exists()


@pytest.mark.parametrize("genome", ["other.fa", None])
def test_a_genome_is_never_fetched(features, cram, genome, monkeypatch):
    cram, archive = cram
    monkeypatch.setenv("REF_PATH", f"{archive.url}/%s")
    with pytest.raises(InputError, match="`fasta`"):
        scan_with_summary(cram, features, genome and features / genome)
    assert archive.connection_count == 0


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-38], lambda data: data[:-900] + bytes(50) + data[-850:]]
)
def test_corrupt_cram_is_rejected(features, cram, tmp_path, damage):
    (tmp_path / "bad.cram").write_bytes(damage((features / "a.cram").read_bytes()))
    with pytest.raises(InputError, match=r"bad\.cram: cannot be read"):
        scan_with_summary(tmp_path / "bad.cram", features, features / "genome.fa")
