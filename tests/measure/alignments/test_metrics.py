"""Each metric on a few alignments with analytically known results."""

import numpy as np
import pytest
from crafted_alignments import format_gtf, format_sam_row, make_features, write_bam
from hypothesis import given
from hypothesis import strategies as st

from rnaverdict.measure.alignments import scan_alignments
from rnaverdict.measure.alignments.tracks import find_next_bound, make_track

GENES = format_gtf(
    ("a", "chr1", "+", [(1001, 1100), (2001, 2100)]),
    ("b", "chr1", "-", [(2051, 2150)]),
    ("body", "chr1", "-", [(5001, 5101)]),
    ("rrna", "chr2", "+", [(1001, 2000)], "rRNA"),
)
MULTIMAPPED = {"mapq": 3, "tags": "NH:i:2"}


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    directory = tmp_path_factory.mktemp("metrics")
    # Only "body" is sampled for coverage: base 5100 is its first percentile, and 5001 its last.
    (directory / "body.bed").write_text("chr1\t4999\t5100\tt\t0\t-\t0\t0\t0\t1\t101\t0\n")
    features = make_features(directory, GENES, gene_body_bed=directory / "body.bed")
    return lambda *rows: scan_alignments(write_bam(directory / "a.bam", rows), features)


def make_pair(name, left, right, first=None, **second):
    return format_sam_row(name, 99, left, "10M", **first or {}), format_sam_row(
        name, 147, right, "10M", **second
    )


def test_empty_bam_gives_zero_counts(scan):
    result = scan()
    assert (result.fragments, result.duplicate_fraction, result.rrna_all) == (0, None, 0)
    assert result.gene_body.tolist() == [0] * 100


def test_fragments_are_unique_by_nh_or_else_by_mapq(scan):
    result = scan(
        format_sam_row("nh", 0, 1, "10M", mapq=1, tags="XS:A:+ MD:Z:10 NH:i:1"),
        format_sam_row("nh", 2048, 900, "10M"),
        format_sam_row("mapq", 0, 1, "10M", mapq=10, tags=""),
        format_sam_row("low", 0, 1, "10M", mapq=9, tags=""),
        format_sam_row("many", 256, 1, "10M", tags="NH:i:257"),
        format_sam_row("many", 0, 9, "10M", tags="NH:i:257"),
        format_sam_row("none", 4, 0, "*", contig="*", tags=""),
    )
    assert (result.fragments, result.unique, result.multimapped, result.unmapped) == (5, 2, 2, 1)


def test_fragments_with_same_name_are_not_merged(scan):
    assert scan(*make_pair("x", 1, 50), *make_pair("x", 7, 60)).fragments == 2


@pytest.mark.parametrize(
    ("rows", "kind", "forward", "reverse", "unstranded"),
    [
        ([format_sam_row("x", 0, 992, "10M")], "sense", "a", None, "a"),
        ([format_sam_row("x", 16, 1100, "10M")], "antisense", None, "a", "a"),
        ([format_sam_row("x", 0x99, 1001, "10M")], "sense", "a", None, "a"),
        ([format_sam_row("x", 0, 991, "10M5S")], "intergenic", None, None, None),
        ([format_sam_row("x", 0, 991, "10M100N10M")], "intronic", None, None, None),
        ([format_sam_row("x", 0, 2051, "10M")], None, "a", "b", None),
        (make_pair("x", 1001, 2120), None, "a", "b", None),
        (make_pair("x", 1001, 1500), "sense", "a", None, "a"),
        (make_pair("x", 1001, 1500, mapq=9), "sense", None, None, None),
        ([format_sam_row("x", 0, 1001, "10M", **MULTIMAPPED)], None, None, None, None),
    ],
)
def test_fragment_is_assigned_to_category_and_gene(scan, rows, kind, forward, reverse, unstranded):
    result = scan(*rows)
    for name in ("sense", "antisense", "intronic", "intergenic"):
        assert getattr(result, name) == (name == kind)
    for mode, gene in {"forward": forward, "reverse": reverse, "unstranded": unstranded}.items():
        assert result.counts[mode].tolist() == [gene == "a", gene == "b", 0, 0]


def test_rrna_counts_a_fragment_once_by_any_alignment(scan):
    result = scan(
        *make_pair("both", 1100, 1200, {"contig": "chr2"}, contig="chr2"),
        format_sam_row("before", 0, 991, "10M", contig="chr2"),
        format_sam_row("last base", 0, 2000, "10M", contig="chr2"),
        format_sam_row("after", 0, 2001, "10M", contig="chr2"),
        format_sam_row("copy", 0, 1500, "10M", **MULTIMAPPED),
        format_sam_row("copy", 256, 1500, "10M", contig="chr2", **MULTIMAPPED),
    )
    assert (result.rrna_unique, result.rrna_all) == (2, 3)


def test_unique_positions_count_distinct_5_prime_ends(scan):
    result = scan(
        format_sam_row("a", 0, 100, "10M"),
        *make_pair("same start", 100, 300),
        format_sam_row("other strand", 16, 91, "10M"),
        format_sam_row("same end", 16, 81, "20M"),
        format_sam_row("other contig", 0, 100, "10M", contig="chr2"),
        format_sam_row("not unique", 0, 700, "10M", **MULTIMAPPED),
    )
    assert result.unique_positions == 3


def test_duplicates_use_unclipped_ends(scan):
    result = scan(
        *make_pair("kept", 100, 300),
        format_sam_row("copy, clipped", 163, 103, "3S7M"),
        format_sam_row("copy, clipped", 83, 300, "8M2S"),
        *make_pair("other mate", 100, 301),
        format_sam_row("copy of a pair's end", 0x59, 300, "10M"),
        format_sam_row("lone", 0x49, 300, "10M"),
    )
    assert (result.duplicates, result.duplicate_fraction) == (2, 3 / 8)


def test_positions_past_512_mb_and_distant_mates_are_counted(tmp_path):
    contigs, last = dict.fromkeys(["chr1", "chr2"], 2**31 - 1), 2**31 - 20
    features = make_features(tmp_path, format_gtf(("g", "chr2", "+", [(last, last + 9)])), contigs)
    rows = [row for name in "xy" for row in make_pair(name, 1, last, contig="chr2")]
    rows += [*make_pair("z", 2, last, contig="chr2"), format_sam_row("lone", 0x49, 2, "10M")]

    result = scan_alignments(write_bam(tmp_path / "a.bam", rows, contigs), features)

    assert (result.counts["forward"].tolist(), result.duplicates) == ([3], 2)


def get_covered_bins(result):
    return {int(index) + 1: int(result.gene_body[index]) for index in result.gene_body.nonzero()[0]}


def test_gene_body_starts_at_5_prime_and_skips_gaps_and_low_quality_bases(scan):
    assert get_covered_bins(scan(format_sam_row("x", 0, 5095, "1S2M2D2M", qualities="I.-II"))) == {
        6: 1,
        2: 1,
        1: 1,
    }
    assert get_covered_bins(scan(format_sam_row("x", 0, 5001, "1M", bases="*"))) == {100: 1}


def test_gene_body_counts_overlapping_mates_once(scan):
    """Qualities 6 + 7 and 0.8 * 17 reach 13; 6 + 6 and 0.8 * 16 do not."""
    first = format_sam_row("x", 99, 5001, "5M", bases="AAAAA", qualities="I''21")
    second = format_sam_row("x", 147, 5001, "5M", bases="AAACC", qualities="I('##")
    assert get_covered_bins(scan(first, second)) == {100: 1, 99: 1, 97: 1}


def test_gene_body_skips_orphans_but_not_marked_duplicates_and_has_no_cap(scan):
    rows = [format_sam_row(f"r{number}", 0x400, 5001, "1M") for number in range(9000)]
    assert get_covered_bins(scan(*rows, format_sam_row("orphan", 0x49, 5001, "10M"))) == {100: 9000}


@given(st.sets(st.integers(0, 2**36) | st.integers(0, 50)), st.integers(0, 2**37))
def test_find_next_bound_matches_searchsorted(positions, query):
    bounds = np.array(sorted(positions), dtype=np.int64)
    track = make_track(bounds)
    for position in (query, *positions, *(position + 1 for position in positions)):
        assert find_next_bound(track, position) == np.searchsorted(bounds, position, side="right")


def test_contigs_without_genes_and_unannotated_rrna_are_not_intergenic(tmp_path):
    (tmp_path / "loci.bed").write_text("chr1\t8000\t9000\n")
    features = make_features(tmp_path, GENES, rrna_intervals=tmp_path / "loci.bed")
    rows = [
        format_sam_row("spike", 0, 1, "10M", contig="bare"),
        format_sam_row("rrna", 0, 8500, "10M"),
    ]
    bam = write_bam(tmp_path / "a.bam", [*rows, format_sam_row("dna", 0, 9500, "10M")])
    result = scan_alignments(bam, features)
    assert (result.intergenic, result.intronic, result.unannotated) == (1, 0, {"bare": 1})


def test_abundant_transcript_dominates_curve_but_not_bias(tmp_path):
    starts = 1001, 3001, 5001, 7001
    genes = format_gtf(*((f"g{start}", "chr1", "+", [(start, start + 100)]) for start in starts))
    rows = [format_sam_row(f"even{start}", 0, start, "101M") for start in starts[1:]]
    rows += [format_sam_row(f"end{number}", 0, 1052, "50M") for number in range(1000)]
    result = scan_alignments(write_bam(tmp_path / "a.bam", rows), make_features(tmp_path, genes))
    assert result.gene_body[[0, -1]].tolist() == [3, 1003]
    assert result.gene_body_bias == 1 / 4


@pytest.mark.parametrize("depth", [2, 127, 1000])
def test_coverage_cv_of_half_covered_transcript_is_one(scan, depth):
    """The depth is d and 0 in equal parts, so its SD is its mean. Picard drops a last base."""
    rows = [format_sam_row(f"r{number}", 0, 1001, "501M", contig="chr2") for number in range(depth)]
    assert scan(*rows).median_cv_coverage == pytest.approx(1)
    assert scan(rows[0]).median_cv_coverage is None


def test_insert_size_is_the_median_over_pairs(scan):
    sizes = 80, 100, 110, 10**6
    pairs = [make_pair(f"p{size}", 1, 50, mate=("=", 1, -size)) for size in sizes]
    rows = [row for mate_rows in pairs for row in mate_rows]
    assert scan(*rows, format_sam_row("lone", 0x49, 300, "10M")).median_pair_span == 105
