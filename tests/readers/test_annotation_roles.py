import pytest

from rnaverdict.readers.annotation.genes import Annotation, Gene, Transcript
from rnaverdict.readers.annotation.roles import find_organelles, is_rpl, is_rrna


def make_gene(name, contig="1", biotype=""):
    return Gene(name, name, biotype, [Transcript.from_exons(contig, "+", [(0, 9)])])


def find_mitochondrial_contigs(*genes, compartments=None):
    return find_organelles(
        Annotation([make_gene("a"), *genes], compartments or {}), None
    ).mitochondrial


@pytest.mark.parametrize(
    "contig",
    [
        "MT",
        "chrM",
        "ChrM",
        "Mito",
        "Mt",
        "MtDNA",
        "chrMT",
        "mitochondrion_genome",
        "GRCh38_chrM",
        "NC_012920.1",
    ],
)
def test_mitochondrial_contig_is_detected_by_name(contig):
    assert find_mitochondrial_contigs(make_gene("x", contig)) == {contig}


def test_mitochondrial_contig_is_detected_by_markers_or_compartment():
    genes = [make_gene(name, "NC_9.1") for name in ("ND1", "ND2", "COX1", "CYTB")]
    assert find_mitochondrial_contigs(*genes) == {"NC_9.1"}
    assert find_mitochondrial_contigs(genes[0]) == set()
    assert find_mitochondrial_contigs(genes[0], compartments={"NC_9.1": "mitochondrion"}) == {
        "NC_9.1"
    }


def test_chromosome_m_among_lettered_chromosomes_is_nuclear():
    assert find_mitochondrial_contigs(
        *(make_gene(name, name) for name in ("ChrB", "ChrM", "mito"))
    ) == {"mito"}


def test_rpl_genes_are_detected_across_organisms():
    rpl_names = [
        "RPL7A",
        "Rpl36al",
        "RPLP0",
        "RPL3L",
        "RpL3",
        "RpLP1",
        "rpl-7A",
        "rpl-11.1",
        "rla-1",
        "RPL10aA",
        "rpl5b",
    ]
    other_names = [
        "MRPL3",
        "mRpL3",
        "RPL7P1",
        "RPL23AP17",
        "RPL34-AS1",
        "RPL17-C18orf32",
        "Rpl7a-ps5",
        "RPS6",
        "RPLP0P2",
    ]
    genes = [make_gene(name) for name in rpl_names + other_names]
    genes += [
        make_gene("rpl2", "Pt"),
        make_gene("rpl5", "Mt"),
        make_gene("Rpl9", biotype="processed_pseudogene"),
    ]
    organelles = find_organelles(Annotation(genes, {}), None)
    assert [candidate.name for candidate in genes if is_rpl(candidate, organelles)] == rpl_names


def test_rrna_biotype_takes_precedence_over_name():
    assert all(is_rrna(make_gene(name)) for name in ("RNA45SN1", "Rn18s", "RDN25-1", "28SrRNA:CR4"))
    assert not any(is_rrna(make_gene(name)) for name in ("RNASE1", "RNF18", "RNR1P", "RNR2"))
    assert is_rrna(make_gene("x", biotype="Mt_rRNA"))
    assert not is_rrna(make_gene("Rn18s", biotype="protein_coding"))
