"""The pileup and the stored fingerprint, against hard-coded counts and pysam's."""

import numpy as np
import pysam
import pytest
from crafted_alignments import format_gtf, format_sam_row, make_features, write_bam

from rnaverdict.identity import pileup
from rnaverdict.identity.fingerprint import load_fingerprint, save_fingerprint
from rnaverdict.identity.pileup import Pileup
from rnaverdict.identity.sites import get_base_counts
from rnaverdict.measure.alignments import scan_alignments
from rnaverdict.measure.alignments.features import load_features
from rnaverdict.measure.alignments.tracks import CONTIG_GAP
from rnaverdict.schema.errors import InputError

SITE = 1040  # 1-based, as in SAM


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    genes = format_gtf(("gene", "chr1", "+", [(900, 9000)]))
    return make_features(tmp_path_factory.mktemp("features"), genes)


def make_read(name, start, base="A", *, flag=0, cigar="60M", score="I", **options):
    """Return a SAM row of all As, except `base` at `SITE`. `cigar` must have no gap before it."""
    bases, scores = ["A"] * 60, ["I"] * 60
    bases[SITE - start], scores[SITE - start] = base, score
    fields = {"bases": "".join(bases), "qualities": "".join(scores)}
    return format_sam_row(name, flag, start, cigar, **fields, **options)


REFERENCE_READS = [make_read(f"b{i}", 1000 + i) for i in range(10)]


def scan_fingerprint(bam, features, lane_fragments=()):
    pileup = Pileup(load_features(features), lane_fragments)
    scan_alignments(bam, features, [pileup])
    return pileup.build_fingerprint()


def compute_base_counts(rows, features, directory, positions=(SITE,)):
    fingerprint = scan_fingerprint(write_bam(directory / "a.bam", rows), features)
    save_fingerprint(fingerprint, directory / "a.npz")
    axis_positions = np.array(positions) - 1 + CONTIG_GAP
    return get_base_counts(load_fingerprint(directory / "a.npz"), axis_positions)[0].tolist()


@pytest.mark.parametrize(
    ("rows", "counted"),
    [
        ([make_read("x", 1015, "C"), make_read("y", 1016, "C")], 2),
        ([make_read("x", 1015, "C"), make_read("copy", 1015, "C")], 1),
        ([make_read("x", 1015, "C"), make_read("other_strand", 1015, "C", flag=16)], 2),
        ([make_read("pair", 1015, "C", flag=99), make_read("pair", 1020, "C", flag=147)], 1),
        ([make_read("pair", 1020, "C", flag=83), make_read("pair", 1015, "C", flag=163)], 1),
        ([make_read("q19", 1015, "C", score="4"), make_read("q20", 1016, "C", score="5")], 1),
        ([make_read("fifth_base", SITE - 4, "C"), make_read("sixth_base", SITE - 5, "C")], 1),
        ([make_read("by_splice", 1015, "C", cigar="28M100N32M")], 0),
        ([make_read("by_deletion", 1015, "C", cigar="28M2D32M")], 0),
        ([make_read("multimapped", 1015, "C", mapq=3, tags="NH:i:2")], 0),
        ([make_read("no_call", 1015, "N")], 0),
    ],
)
def test_pileup_counts_only_bases_that_pass_the_filters(features, tmp_path, rows, counted):
    # With no minor base, the stored depth is the tile's mean.
    depth = pytest.approx(10, abs=0 if counted else 1)
    assert compute_base_counts(REFERENCE_READS + rows, features, tmp_path) == [
        [depth, counted, 0, 0]
    ]


def make_random_reads(count):
    rng = np.random.default_rng(0)
    starts = rng.choice(np.arange(1000, 3000), count, replace=False)
    bases = rng.choice(list("CT"), (count, 60), p=[0.7, 0.3])
    return [
        format_sam_row(f"r{position}", 0, position, "60M", bases="".join(b))
        for position, b in zip(starts, bases, strict=True)
    ]


def test_pileup_matches_pysam_on_end_trimmed_reads(features, tmp_path):
    rows, positions = make_random_reads(1500), range(1100, 2900)
    trimmed = []
    for name, _, _, start, *_, bases, _, _ in sorted(map(str.split, rows), key=lambda r: int(r[3])):
        trimmed.append(format_sam_row(name, 0, int(start) + 5, "50M", bases=bases[5:-5]))
    pysam.index(str(write_bam(tmp_path / "trimmed.bam", trimmed)))
    with pysam.AlignmentFile(tmp_path / "trimmed.bam") as bam:
        expected = np.transpose(bam.count_coverage("chr1", 1099, 2899))
    assert compute_base_counts(rows, features, tmp_path, positions) == expected.tolist()


def test_eviction_retains_the_best_covered_tiles(features, tmp_path, monkeypatch):
    monkeypatch.setattr(pileup, "POOL_TILES", 64)
    scattered = [
        format_sam_row(f"s{position}", 0, position, "60M") for position in range(2000, 25_000, 90)
    ]
    rows = [
        *REFERENCE_READS,
        make_read("early", 1015, "G"),
        *scattered,
        make_read("late", 1016, "G"),
    ]
    assert compute_base_counts(rows, features, tmp_path) == [[10, 0, 2, 0]]


def test_lanes_are_assigned_by_fragment_number(features, tmp_path):
    rows = [make_read(f"{i + 1}_name", 1000 + i, "A" if i < 12 else "T") for i in range(23)]
    fingerprint = scan_fingerprint(write_bam(tmp_path / "a.bam", rows), features, [12, 11])
    assert fingerprint.lane_reads.tolist() == [[[12, 0, 0, 0]], [[0, 0, 0, 11]]]


def test_truncated_fingerprint_error_names_the_file(tmp_path):
    save_fingerprint(None, tmp_path / "a.npz")
    assert load_fingerprint(tmp_path / "a.npz") is None
    (tmp_path / "a.npz").write_bytes((tmp_path / "a.npz").read_bytes()[:-30])
    with pytest.raises(InputError, match=r"a\.npz: this fingerprint is damaged"):
        load_fingerprint(tmp_path / "a.npz")
