from crafted_alignments import format_gtf, make_features

from rnaverdict.measure import reference
from rnaverdict.measure.alignments.features import load_features

GENES = format_gtf(
    ("Rpl3", "chr1", "-", [(101, 200), (301, 350)], "protein_coding"),
    ("Rpl3", "chr1", "-", [(101, 220)], "protein_coding"),
    ("short", "chr1", "+", [(501, 600)], "tRNA"),
    ("no strand", "chr1", ".", [(701, 900)]),
    ("18S", "chr1", "+", [(1001, 2800)], "rRNA"),
    ("ND1", "MT", "+", [(1, 900)], "protein_coding"),
    ("elsewhere", "patch", "+", [(1, 900)]),
)
CONTIGS = {"chr1": 9000, "MT": 1000}


def read_rows(path):
    return [line.split("\t") for line in path.read_text().splitlines()]


def test_feature_files_match_the_annotation(tmp_path):
    make_features(tmp_path, GENES, CONTIGS)

    assert read_rows(tmp_path / "genes.tsv")[1:] == [
        ["18S", "18S", "rRNA", "false", "true", "false"],
        ["ND1", "ND1", "protein_coding", "true", "false", "false"],
        ["Rpl3", "Rpl3", "protein_coding", "false", "false", "true"],
        ["no strand", "no strand", "NA", "false", "false", "false"],
        ["short", "short", "tRNA", "false", "false", "false"],
    ]
    assert read_rows(tmp_path / "rrna.bed") == [["chr1", "1000", "2800"]]
    assert read_rows(tmp_path / "gene_body.bed") == [
        ["chr1", "100", "350", "t1", "0", "-", "100", "350", "0", "2", "100,50,", "0,200,"]
    ]
    assert [row[6] for row in read_rows(tmp_path / "genes.gtf") if "no strand" in row[8]] == [
        "+",
        "-",
    ]
    assert load_features(tmp_path).rrna is not None


def test_features_are_empty_without_large_rrna_or_usable_transcripts(tmp_path):
    make_features(tmp_path, format_gtf(("5S", "chr1", "+", [(1, 120)], "rRNA")))
    assert load_features(tmp_path).rrna is None
    assert read_rows(tmp_path / "rrna.bed") == read_rows(tmp_path / "gene_body.bed") == []


def test_user_interval_files_override_the_annotation(tmp_path):
    rrna, bodies = tmp_path / "a.interval_list", tmp_path / "a.bed"
    rrna.write_text("chr1\t5001\t6000\t+\tx\npatch\t1\t9\t+\ty\n")
    bodies.write_text("MT\t0\t200\tt1\t0\t+\t0\t200\t0\t1\t200,\t0,\n")
    make_features(tmp_path, GENES, CONTIGS, rrna_intervals=rrna, gene_body_bed=bodies)
    assert read_rows(tmp_path / "rrna.bed") == [["chr1", "5000", "6000"]]
    assert read_rows(tmp_path / "gene_body.bed") == read_rows(bodies)


def test_gene_body_selection_prefers_coding_genes_and_ignores_input_order(tmp_path, monkeypatch):
    monkeypatch.setattr(reference, "MAX_GENE_BODY_TRANSCRIPTS", 5)
    genes = [
        (
            f"g{i}",
            "chr1",
            "+",
            [(1000 * i + 1, 1000 * i + 200)],
            ("lncRNA", "protein_coding")[i % 2],
        )
        for i in range(20)
    ]
    selected, selected_from_reversed = (
        read_rows(make_features(tmp_path / name, format_gtf(*order)) / "gene_body.bed")
        for name, order in (("a", genes), ("b", genes[::-1]))
    )
    assert selected == selected_from_reversed
    assert [int(row[1]) % 2000 for row in selected] == [1000] * 5
