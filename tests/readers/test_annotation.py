import gzip
import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnaverdict.readers.annotation.genes import merge_spans
from rnaverdict.readers.annotation.read import read_annotation
from rnaverdict.schema.errors import InputError


def format_row(feature_type, start, end, attributes, strand="+", contig="1", source="x"):
    return f"{contig}\t{source}\t{feature_type}\t{start}\t{end}\t.\t{strand}\t.\t{attributes}\n"


def format_exon_rows(attributes, **options):
    return format_row("exon", 11, 20, attributes, **options) + format_row(
        "exon", 31, 40, attributes, **options
    )


def read_annotation_text(tmp_path, text):
    (tmp_path / "genes.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_annotation(tmp_path / "genes.txt")


def summarize_genes(annotation):
    return [
        (gene.id, gene.name, gene.biotype, [list(t.exons) for t in gene.transcripts])
        for gene in annotation.genes
    ]


ENSEMBL = format_exon_rows('gene_id "G"; transcript_id "T"; gene_name "A;1"; gene_biotype "rRNA";')
GFF3 = (
    format_row("gene", 11, 40, "ID=gene-G;Name=A%3B1")
    + format_row("rRNA", 11, 40, "ID=rna-T;Parent=gene-G")
    + format_exon_rows("Parent=rna-T")
)
DIALECTS = {
    "ensembl": ENSEMBL,
    "gencode": format_exon_rows(
        'gene_id "G"; transcript_id "T"; gene_type "rRNA"; gene_name "A;1"; level 2;'
    ),
    "old ensembl": format_exon_rows(
        ' gene_id "G"; transcript_id "T"; gene_name "A;1";', source="rRNA"
    ),
    "refseq": format_row(
        "gene", 11, 40, 'gene_id "G"; transcript_id ""; gene "A;1"; gene_biotype "rRNA";'
    )
    + format_exon_rows('gene_id "G"; transcript_id "T"; '),
    "gene row last": format_exon_rows('gene_id "G"; transcript_id "T";')
    + format_row("gene", 11, 40, 'gene_id "G"; gene_name "A;1"; gene_biotype "rRNA";'),
    "flybase": format_row("gene", 11, 40, 'gene_id "G"; gene_symbol "A;1";')
    + format_row("rRNA", 11, 40, 'gene_id "G"; transcript_id "T";')
    + format_exon_rows('gene_id "G"; transcript_id "T";'),
    "gffread": format_row("rRNA", 11, 40, "ID=T;geneID=G;gene_name=A%3B1")
    + format_exon_rows("Parent=T"),
    "empty transcript_id": ENSEMBL.replace('"T"', '""'),
    "stringtie": format_exon_rows(
        'ref_gene_id "R"; transcript_id "T"; gene_id "G"; ref_gene_name "A;1"; gene_type "rRNA"'
    ),
    "no quotes": format_exon_rows(
        'gene_id G; transcript_id T; gene_name "A;1"; gene_biotype rRNA;'
    ),
    "windows": "\ufeff#!build 1\r\n\r\n" + ENSEMBL.replace("\n", "\r\n"),
    "latin-1 note": ENSEMBL.replace("\n", ' note "é";\n').encode("latin-1"),
    "repeated rows": ENSEMBL * 2,
    "refseq gff3": "##gff-version 3\n" + GFF3 + "##FASTA\n>1\nACGT\n",
    "children first": "".join(reversed(GFF3.splitlines(keepends=True))),
    "ensembl gff3": format_row("ncRNA_gene", 11, 40, "ID=gene:G;Name=A%3B1;biotype=rRNA;gene_id=G")
    + format_row("rRNA", 11, 40, "ID=transcript:T;Parent=gene:G")
    + format_exon_rows("Parent=transcript:T;Name=E1"),
}


@pytest.mark.parametrize("text", DIALECTS.values(), ids=DIALECTS)
def test_every_dialect_gives_the_same_gene(tmp_path, text):
    assert summarize_genes(read_annotation_text(tmp_path, text)) == [
        ("G", "A;1", "rRNA", [[(10, 20), (30, 40)]])
    ]


def test_gene_ids_with_common_prefix_are_distinct(tmp_path):
    text = format_exon_rows("transcript_id T; gene_id G") + format_exon_rows(
        "transcript_id T; gene_id G2"
    )
    assert [gene.id for gene in read_annotation_text(tmp_path, text).genes] == ["G", "G2"]


def test_exon_with_two_parents_is_added_to_both(tmp_path):
    text = (
        GFF3
        + format_row("rRNA", 11, 60, "ID=U;Parent=gene-G")
        + format_row("exon", 51, 60, "Parent=U,rna-T")
    )
    assert summarize_genes(read_annotation_text(tmp_path, text))[0][3] == [
        [(10, 20), (30, 40), (50, 60)],
        [(50, 60)],
    ]


@pytest.mark.parametrize(
    "text",
    [
        format_row("CDS", 1, 27, 'gene_id "ND1";')
        + format_row("stop_codon", 28, 30, 'gene_id "ND1";'),
        format_row("gene", 1, 30, "ID=gene-ND1")
        + format_row("CDS", 1, 30, "ID=cds-1;Parent=gene-ND1"),
        format_row("gene", 1, 30, "ID=ND1") + format_row("tRNA", 1, 30, "ID=rna-1;Parent=ND1"),
        format_row("region", 1, 30, "ID=1;Is_circular=true") + format_row("CDS", 1, 45, "ID=ND1"),
    ],
)
def test_gene_without_exon_rows_uses_other_features(tmp_path, text):
    [(gene_id, _, _, transcripts)] = summarize_genes(read_annotation_text(tmp_path, text))
    assert (gene_id, transcripts) == ("ND1", [[(0, 30)]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no exon"),
        (">1\nACGT\n", "row 1: a GTF or GFF3 row has 9 columns"),
        (ENSEMBL.replace("\t", " "), "row 1: .* with tabs"),
        (ENSEMBL + ENSEMBL[:12], "row 3"),
        (gzip.compress(ENSEMBL.encode(), mtime=0), "end its name with .gz"),
        (ENSEMBL.replace("31", "41"), "row 2: '41' to '40'"),
        (ENSEMBL.replace("\t11", "\t0"), "row 1: '0' to '20'"),
        (ENSEMBL.replace("40", "4e+01"), "row 2"),
        (ENSEMBL.replace("40", str(2**31)), "row 2"),
        (format_exon_rows('name "G";'), "row 1: the exon has no gene_id"),
        (format_exon_rows("Name=G"), "row 1: the exon has no Parent"),
        (GFF3.replace("\tgene\t", "\tx\t").replace(";Name", ";Parent=rna-T;Name"), "own parents"),
        pytest.param("x" * 2_000_000, "past the limit", id="long line"),
    ],
)
def test_invalid_annotation_is_rejected(tmp_path, text, message):
    with pytest.raises(InputError, match=f"genes.txt.*{message}"):
        read_annotation_text(tmp_path, text)


@given(st.sampled_from([ENSEMBL, GFF3]), st.randoms(use_true_random=False))
def test_corrupt_annotation_parses_or_raises_input_error(tmp_path_factory, text, rng):
    characters = list(text)
    for _ in range(rng.randint(1, 4)):
        characters[rng.randrange(len(characters))] = rng.choice(["", *'\t\n";=,%-09 #é\0'])
    try:
        annotation = read_annotation_text(tmp_path_factory.mktemp("damaged"), "".join(characters))
    except InputError as error:
        assert "genes.txt" in str(error)
    else:
        assert all(gene.id and '"' not in gene.id for gene in annotation.genes)
        assert all(
            0 <= start < end for t in annotation.iter_transcripts() for start, end in t.exons
        )


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(1, 9))))
def test_merged_spans_cover_the_same_bases(starts_and_sizes):
    spans = [(start, start + size) for start, size in starts_and_sizes]
    bases = sorted({base for span in spans for base in range(*span)})
    merged = merge_spans(spans)
    assert [base for span in merged for base in range(*span)] == bases
    assert not {end for _, end in merged} & set(bases)


# Genes with exon rows, and exon rows, as awk counts them.
@pytest.mark.parametrize(
    ("name", "genes", "exon_rows"),
    [
        ("annotations/10x_gencode_GRCh38-2020-A_subsampled.gtf", 2, 92),
        ("annotations/B16.stringtie.head.gtf", 82, 890),
        ("annotations/ensembl56_old_yeast_SGD1.01.gtf.gz", 7124, 7547),
        ("annotations/ensembl_grch37.head.gtf", 69, 581),
        ("annotations/gencode_mouse_chr9_4M.gtf.gz", 23, 264),
        ("annotations/refseq.ucsc.small.gtf", 2, 16),
        ("annotations/refseq_human_GRCh38.p13_subsample.gff.gz", 1060, 53477),
        ("annotations/refseq_mouse_GRCm38.p6_chr19.gtf.gz", 1154, 38388),
        ("bams/genes_chr21.gtf.gz", 339, 5770),
        ("reads/arabidopsis/genes.gff", 152, 677),
        ("reads/mouse/genes.gtf", 67, 830),
        ("reads/yeast/genes.gtf.gz", 7126, 7553),
    ],
)
def test_real_annotations_have_expected_gene_and_exon_counts(real_data, name, genes, exon_rows):
    annotation = read_annotation(real_data / name)
    assert len(annotation.genes) == genes
    assert sum(len(list(t.exons)) for t in annotation.iter_transcripts()) == exon_rows


def test_fingerprint_ignores_dialect_and_order_but_not_exons(tmp_path, real_data):
    directory = real_data / "reads" / "arabidopsis"
    rows = (directory / "genes.gtf").read_text().splitlines(keepends=True)
    random.Random(1).shuffle(rows)
    fingerprint = read_annotation(directory / "genes.gff").compute_fingerprint()
    assert read_annotation_text(tmp_path, "".join(rows)).compute_fingerprint() == fingerprint
    assert read_annotation_text(tmp_path, "".join(rows[50:])).compute_fingerprint() != fingerprint


def test_reference_check_does_not_import_numpy():
    code = "import sys, rnaverdict.readers.annotation.check; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
