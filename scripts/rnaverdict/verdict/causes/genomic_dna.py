"""Genomic DNA, which raises intergenic, intronic and antisense reads together."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rnaverdict.schema.cohort import Cohort
from rnaverdict.verdict.cause import Assessment, Cause, assess_by_limits
from rnaverdict.verdict.checks import check_measure
from rnaverdict.verdict.measures import Measure
from rnaverdict.verdict.peers import Peers

# Above this, the kit is unstranded, and strands are no evidence of DNA.
MAX_STRANDLESS_PCT = 75
# The min ratio to the peers' value at which a second signal confirms the first.
MIN_RISE_RATIO = 1.25
MIN_RISE_PCT = 2
# DNA itself is about this intronic, so it cannot raise a higher percentage.
DNA_INTRONIC_PCT = 30
# DNA adds similar intergenic and intronic amounts. A higher intronic ratio than this is RNA.
UNSPLICED_FACTOR = 3


def compute_strandless_pct(peers: Peers) -> pd.Series:
    """Return twice the minor strand's percentage, as DNA covers both strands equally."""
    strandless = 100 * (1 - (2 * peers.table["sense_fraction"] - 1).abs())
    return strandless.where(strandless < MAX_STRANDLESS_PCT)


INTERGENIC = Measure("intergenic_pct", "Intergenic", "{} intergenic", "contaminant")
STRANDLESS = Measure(
    "strandless_pct",
    "From both strands alike",
    "{} of the fragments on genes come from both strands alike",
    "contaminant",
    derive=compute_strandless_pct,
)
EXONIC = Measure(
    "exonic_pct",
    "Exonic",
    "{} exonic",
    interpretation="the rest being DNA or unspliced RNA",
    fallback_for=("intergenic_pct",),
    explained_by=("rrna", "low_complexity"),
)


def assess(cohort: Cohort, peers: Peers) -> Assessment:
    """Check the signals of DNA, applying a relative limit only if a second one agrees.

    One signal alone has another source: unannotated genes, unspliced RNA or another kit.
    """
    table = peers.table
    intergenic, intronic = table["intergenic_pct"].to_numpy(), table["intronic_pct"].to_numpy()
    introns_to_exons = intronic / (100 - intronic - intergenic).clip(1)
    strandless = STRANDLESS.get_values(peers)

    def get_peer_median(values: np.ndarray) -> np.ndarray:
        return -peers.fit_expected_values(-values).center

    is_intergenic_high = intergenic > MIN_RISE_RATIO * get_peer_median(intergenic)
    is_flat = intronic <= np.minimum(get_peer_median(intronic) + MIN_RISE_PCT / 2, DNA_INTRONIC_PCT)
    is_intronic_high = ~(
        is_flat | (introns_to_exons <= MIN_RISE_RATIO * get_peer_median(introns_to_exons))
    )
    is_strandless_high = strandless > MIN_RISE_RATIO * get_peer_median(strandless) + MIN_RISE_PCT
    assessment = assess_by_limits(
        peers,
        [
            check_measure(INTERGENIC, peers, compare_where=is_intronic_high | is_strandless_high),
            check_measure(STRANDLESS, peers, compare_where=is_intergenic_high),
            check_measure(EXONIC, peers),
        ],
    )
    excess = [values - get_peer_median(values) for values in (intronic, intergenic)]
    is_rna = (excess[0] > UNSPLICED_FACTOR * excess[1]) & ~is_strandless_high
    findings = [
        replace(finding, explained_by=(*finding.explained_by, "unspliced"))
        if is_rna[finding.row]
        else finding
        for finding in assessment.findings
    ]
    # An unstranded kit, or strands alone, cannot show DNA.
    has_regions = table[["intergenic_pct", "exonic_pct"]].notna().any(axis=1).to_numpy()
    return replace(assessment, findings=findings, is_checked=has_regions[peers.is_query])


CAUSE = Cause(
    name="genomic_dna",
    title="genomic DNA",
    rank=70,
    advice=(
        "Keep it, but distrust weak genes, and treat further samples with DNase.",
        "Treat the RNA with DNase and remake the library.",
    ),
    measures=(INTERGENIC, STRANDLESS, EXONIC),
    assessment=assess,
)
