"""Classify genes as mitochondrial, rRNA, globin, spike-in or sex-specific, by name or ID.

Symbols cover the common model organisms; Ensembl and Entrez IDs cover human and mouse. Standard
library only, because the annotation is validated before any environment exists.
"""

import re
from functools import cache, lru_cache

from rnaverdict.schema.files import RESOURCES, read_tsv_rows

_SYMBOL_PATTERNS = {
    # MT-CO1, mt-Co1, mt:CoI and R's MT.CO1; NCBI's bare names; yeast, Arabidopsis and worm loci.
    "mito": r"mt[-:.][\w:-]+|nd[1-6]|nd4l|cox[1-3]|cytb|atp[68]|q0\d{3}|atmg\d{5}|mtce\.\d+",
    # RNA45SN1 (human), Rn18s (mouse), RDN25-1 (yeast), 28SrRNA (fly). Gm42418 is a mouse 18S copy.
    "rrna": r"rna?(45|28|18|5-8|5\.8|5)s(n?\d*|-rs\d+)|rdn\d+-\d+|[\d._]+s_?rrna.*|gm42418",
    # RPL7A and Rpl36al (mammals), RpL3 (fly), rpl-7A and rla-1 (worm), RPL10aA (plants).
    # Not MRPL3, the pseudogenes RPL7P1 and RPL23AP7, the antisense RPL34-AS1, or a read-through.
    "rpl": r"(?!.*p\d+$)rpl-?\d+[a-z]{0,2}(\.?\d)?|(rplp|rla-)[0-2][a-z]?",
    # HBA1 (human), Hbb-bs (mouse), hbaa1 (zebrafish). Not HBEGF, HBP1 or the pseudogene HBBP1.
    "globin": r"hb(a[12]?|b|d|e1|g[12]?|m|q1[ab]?|z)|hb[ab][-.][abxy]\w*|hb[ab][ae]\d(\.\d)?",
    "spike_in": r"ercc[-._]\d{5}|sirv\d+\w*",
    "xist": r"xist",
    # The Y genes that nearly every male tissue expresses.
    "y": r"ddx3y|kdm5d|uty|eif1ay|rps4y1|usp9y|eif2s3y",
    "malat1": r"malat1",
}
ROLES = tuple(_SYMBOL_PATTERNS)
# A symbol may follow a GFF3 prefix, a genome name (GRCh38_MT-CO1) or an ID (ENSG01|HBB).
_ROLE = re.compile(
    r"(?:gene[-:]|.*[|_])?(?:"
    + "|".join(f"(?P<{role}>{symbols})" for role, symbols in _SYMBOL_PATTERNS.items())
    + ")",
    re.I,
)
_ENSEMBL_ID = re.compile(r"ENS[A-Z]*G\d{11}")


@cache
def _load_symbols_by_id() -> dict[str, str]:
    return {
        gene_id: symbol
        for symbol, species in read_tsv_rows(RESOURCES / "gene_ids.tsv").items()
        for ids in species.values()
        for gene_id in ids.split()
    }


def get_gene_symbol(gene_id: str, gene_name: str = "") -> str:
    """Return the upper-case symbol from gene_ids.tsv, else `gene_name`, else `gene_id`."""
    ensembl = _ENSEMBL_ID.search(gene_id)
    # If `gene_name` is set, a numeric `gene_id` may be a row number instead of an Entrez ID.
    key = ensembl[0] if ensembl else gene_name or gene_id
    return _load_symbols_by_id().get(key) or (gene_name or gene_id).upper()


@lru_cache(maxsize=2**17)  # many runs repeat one annotation
def get_gene_role(gene_id: str, gene_name: str = "") -> str | None:
    """Return one of `ROLES`, or None. Mitochondrial rRNAs have the role `mito`."""
    match = _ROLE.fullmatch(get_gene_symbol(gene_id, gene_name))
    return match.lastgroup if match else None
