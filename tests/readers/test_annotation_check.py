import pytest
from crafted_alignments import format_gtf

from rnaverdict.readers.annotation.check import check_reference
from rnaverdict.schema.errors import InputError

GENOME = {"chr1": 50_000, "chr2": 40_000, "chrM": 16_000, "GL1": 1_000}
GENE = "gene", "chr1", "+", [(1, 500)]
RRNA = "18S", "chr2", "+", [(1, 1000)], "rRNA"
MITO = "ND1", "chrM", "+", [(1, 500)]


@pytest.fixture
def reference_checker(tmp_path):
    def get_notices(*transcripts, mito_contig=None, genome=GENOME, **texts):
        files = {"rrna_intervals": None, "gene_body_bed": None}
        for key, text in {"annotation": format_gtf(*transcripts), **texts}.items():
            files[key] = tmp_path / key
            files[key].write_text(text)
        return check_reference(contig_lengths=genome, mito_contig=mito_contig, **files)[0]

    return lambda *args, **kwargs: list(map(str, get_notices(*args, **kwargs)))


def test_a_complete_reference_has_no_notice(reference_checker):
    assert reference_checker(GENE, RRNA, MITO) == []


def test_contig_name_mismatch_is_rejected_despite_shared_scaffold(reference_checker):
    genes = [(name, name, "+", [(1, 9)]) for name in ("1", "2", "GL1")]
    with pytest.raises(InputError, match="It has '1', '2'; the genome has 'chr1', 'chr2'"):
        reference_checker(*genes)


def test_transcripts_on_missing_contigs_are_reported(reference_checker):
    missing_transcripts = [(name, name, "+", [(1, 9)]) for name in ("chr3", "chr4", "chr5", "chr6")]
    [notice] = reference_checker(GENE, RRNA, MITO, *missing_transcripts)
    assert "4 of 7 transcripts" in notice


def test_exon_beyond_contig_end_is_rejected(reference_checker):
    assert reference_checker(GENE, RRNA, MITO, ("last", "GL1", "+", [(1, 1000)])) == []
    with pytest.raises(InputError, match=r"GL1:1,001.*same assembly"):
        reference_checker(GENE, ("late", "GL1", "+", [(1, 1001)]))


@pytest.mark.parametrize(
    "files",
    [
        {"rrna_intervals": "1\t0\t100\n"},
        {"rrna_intervals": "chr1\t0\t60000\n"},
        {"gene_body_bed": "1\t0\t200\tt\t0\t+\t0\t200\t0\t1\t200,\t0,\n"},
    ],
)
def test_mismatched_interval_file_is_rejected(reference_checker, files):
    with pytest.raises(InputError, match=next(iter(files))):
        reference_checker(GENE, **files)


@pytest.mark.parametrize(
    "contig", ["chr1_KI270762v1_alt", "chr6_apd_hap1", "CHR_HG986_PATCH", "HSCHR1_1_CTG3"]
)
def test_alt_contig_notice_recommends_primary_assembly(reference_checker, contig):
    scaffolds = dict.fromkeys(["chrUn_KI270302v1", "chr1_KI270706v1_random", "ERCC-00002"], 900)
    assert reference_checker(GENE, MITO, genome=GENOME | scaffolds) == []
    [notice] = reference_checker(GENE, MITO, genome=GENOME | {contig: 900})
    assert contig in notice and "primary assembly" in notice


def test_mito_contig_overrides_detection(reference_checker):
    genes = GENE, RRNA, ("x", "GL1", "+", [(1, 90)])
    assert "`mito_contig`" in reference_checker(*genes)[0]
    assert reference_checker(*genes, mito_contig="GL1") == []
    with pytest.raises(InputError, match=r"'MT'.*'chrM'"):
        reference_checker(*genes, mito_contig="MT")


def test_isoforms_annotated_as_genes_are_reported(reference_checker):
    isoforms = [(name, "chr1", "+", [(1, 50), (90, 200)]) for name in ("NM_1", "NM_2")]
    assert "each isoform" in reference_checker(RRNA, MITO, *isoforms)[0]
