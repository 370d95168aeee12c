import numpy as np
import pandas as pd
import pytest

from rnaverdict.readers.count_metrics import build_role_masks, compute_count_metrics
from rnaverdict.readers.gene_roles import get_gene_role

NAMES_BY_ROLE = {
    "mito": "MT-CO1 mt-Nd4l mt:CoI MT.ND1 GRCh38_MT-CYB gene-ND5 ENSG00000198804.2 4512 Q0045",
    "rrna": "RNA45SN1 Rn18s-rs5 RDN25-1 28SrRNA:CR45837 5_8S_rRNA 100008588",
    "rpl": "RPL7A Rpl36al RPLP0",
    "globin": "HBB Hbb-bs hbaa1 ENSG00000244734.4_HBB ENSG00000206172|HBA1 3043",
    "spike_in": "ERCC-00002 ERCC.00130 gSpikein_ERCC-00002 SIRV101",
    None: "MTOR MT1A MTND1P23 COX4I1 HBEGF HBBP1 HBP1 ERCC1 MRPL3 RPL7P1 RNR1 TSIX 1",
}


@pytest.mark.parametrize("role", NAMES_BY_ROLE)
def test_gene_names_map_to_roles(role):
    assert {name: get_gene_role(name) for name in NAMES_BY_ROLE[role].split()} == dict.fromkeys(
        NAMES_BY_ROLE[role].split(), role
    )


def test_numeric_id_is_ignored_if_name_is_set():
    assert get_gene_role("4512", "ACTB") is None


def test_ids_agree_with_an_independent_list(real_data):
    genes = pd.read_csv(real_data / "sequences/genes.tsv", sep="\t", dtype=str)
    # Ensembl links MT-TS1 to the Entrez id of a microRNA inside it.
    entrez = genes[genes.symbol != "MT-TS1"].entrez.dropna().str.split(",").str[0]
    for names in (genes.gene_id, genes.symbol, entrez):
        assert list(names.map(get_gene_role)) == list(genes["class"][names.index])


def test_count_metrics_match_known_values():
    ids = ["MT-CO1", "HBB", "RNA18SN1", *(f"g{i}" for i in range(30))]
    counts = np.array([100, 360, 500, *[2] * 20, *[0] * 10])
    assert compute_count_metrics(counts, build_role_masks(ids)) == {
        "mito_pct": 10,
        "rpl_pct": None,
        "globin_pct": 36,
        "spike_in_pct": None,
        "top_genes_pct": 99.5,
        "detected_genes": 23,
    }


def test_ribosomal_protein_pseudogenes_have_no_role():
    symbols = ("RPL23A", "RPL23AP7", "RPL13AP5", "RPL7P1", "RPLP1", "RPLP0P2")
    assert [get_gene_role(symbol) for symbol in symbols] == ["rpl", None, None, None, "rpl", None]
