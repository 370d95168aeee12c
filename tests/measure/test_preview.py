"""Comparison of a preview's estimates with simulated libraries of known molecules."""

import numpy as np
import pytest
from crafted_alignments import CONTIGS, format_gtf, format_sam_row, make_features, write_bam

from rnaverdict.measure.fastq import sketch
from rnaverdict.measure.fastq.writing import format_numbered_records
from rnaverdict.measure.intake import Intake
from rnaverdict.schema.record import ReadStats, Record
from rnaverdict.steps.records import write_fast_record

LENGTH, FRAGMENTS, PREVIEW_SIZE = 30, 60_000, 6000
ADAPTER = "AGATCGGAAGAGC"
GENOME = np.random.default_rng(0).integers(0, 4, CONTIGS["chr1"])


def write_fastq(path, reads):
    path.write_text("".join(f"@{n}\n{r}\n+\n{'I' * len(r)}\n" for n, r in enumerate(reads)))
    return path


def decode_bases(bases):
    return [row.tobytes().decode() for row in np.frombuffer(b"ACGT", np.uint8)[bases]]


def build_preview_record(directory, starts, miscall_rate):
    """Return the record of single reads from `starts`, each aligned to its true position."""
    bases = GENOME[starts[:, None] + np.arange(LENGTH)]
    miscalls = np.random.default_rng(1).random(bases.shape) < miscall_rate
    shifts = np.random.default_rng(2).integers(1, 4, bases.shape)
    fastq = write_fastq(directory / "r.fq", decode_bases((bases + miscalls * shifts) % 4))
    intake, rows = Intake([[fastq]], PREVIEW_SIZE, 1), []
    for (reads,), numbers in intake:
        for name in format_numbered_records(reads, numbers).tobytes().decode().splitlines()[::4]:
            read = int(name.rpartition("_")[2])
            tags = f"NH:i:1 nM:i:{miscalls[read].sum()}"
            rows.append(format_sam_row(name[1:], 0, starts[read] + 1, f"{LENGTH}M", tags=tags))
    intake.summary.raw = intake.summary.trimmed = [ReadStats(PREVIEW_SIZE)]
    intake.summary.save(directory / "summary.json")
    features = make_features(directory / "features", format_gtf(("g", "chr1", "+", [(1, 29_000)])))
    bam = write_bam(directory / "a.bam", rows)
    write_fast_record(directory / "summary.json", bam, features, directory / "record.json")
    return Record.load(directory / "record.json")


@pytest.mark.parametrize(
    "molecules, miscall_rate, abundant_fraction, max_keys",
    [
        (28_000, 0, 0, 1 << 24),
        (3000, 0.01, 0, 1 << 24),  # by sequence alone, this library has four times the molecules
        (28_000, 0.01, 0.5, 20_000),  # one read is half of a library that overflows the sketch
    ],
)
def test_duplicates_and_positions_estimate_the_full_library(
    tmp_path, monkeypatch, molecules, miscall_rate, abundant_fraction, max_keys
):
    monkeypatch.setattr(sketch, "MAX_KEYS", max_keys)
    rng = np.random.default_rng(3)
    starts = rng.integers(0, molecules, FRAGMENTS) * (rng.random(FRAGMENTS) >= abundant_fraction)
    record, distinct = build_preview_record(tmp_path, starts, miscall_rate), len(set(starts))
    assert record.metrics["duplicate_pct"] == pytest.approx(100 - distinct / 600, abs=1.5)
    assert record.metrics["unique_positions"] == pytest.approx(distinct, rel=0.06)
    curve = record.arrays["saturation"]
    half = curve["positions"][curve["fragments"].index(FRAGMENTS // 2)]
    assert half == pytest.approx(len(set(starts[::2])), rel=0.06)


def test_duplicates_are_none_with_too_few_exact_matches(tmp_path):
    record = build_preview_record(tmp_path, np.arange(20_000), miscall_rate=0.2)
    assert record.metrics["duplicate_pct"] is record.metrics["unique_positions"] is None


def test_pair_copy_count_ignores_mate_order(tmp_path):
    a, b, c = decode_bases(GENOME[: 3 * LENGTH].reshape(3, LENGTH))
    mates = [a, a, b, a] * 10, [b, b, a, c] * 10
    lane = [write_fastq(tmp_path / f"{n}.fq", reads) for n, reads in enumerate(mates)]
    ((_, numbers),) = Intake([lane], 39, 1)
    assert set(map(tuple, numbers[:, [1, 3]].tolist())) == {(30, 30), (10, 30), (30, 10)}


def test_adapters_are_counted_in_all_reads_and_dimers_sampled_proportionally(tmp_path):
    reads = [ADAPTER + "C" * 17] * 3001 + decode_bases(
        GENOME[np.arange(6999)[:, None] + range(LENGTH)]
    )
    intake = Intake([[write_fastq(tmp_path / "r.fq", reads)]], 1000, 1)
    text = b"".join(
        format_numbered_records(chunk, numbers).tobytes() for (chunk,), numbers in intake
    )
    assert intake.summary.metrics["adapter_pre_pct"] == pytest.approx(30.01)
    assert text.count(ADAPTER.encode()) == pytest.approx(300, abs=45)
