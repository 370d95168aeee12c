"""Degraded RNA, which covers genes unevenly and loses their 5′ ends."""

import pandas as pd

from rnaverdict.schema.cohort import Cohort
from rnaverdict.verdict.cause import ANY_READ_LOSS, Assessment, Cause, assess_by_limits
from rnaverdict.verdict.checks import check_measure
from rnaverdict.verdict.measures import Measure
from rnaverdict.verdict.peers import Peers


def compute_end_coverage(peers: Peers) -> pd.Series:
    """Return the ratio of 5′-half to 3′-half coverage: (1 - bias) / (1 + bias)."""
    bias = peers.table["gene_body_bias"]
    return (1 - bias) / (1 + bias).where(bias > -1)


MEASURES = (
    Measure(
        "end_coverage",
        "5′ coverage over 3′ coverage",
        "{} times the coverage in the 5′ half of genes as in the 3′ half",
        decimals=2,
        derive=compute_end_coverage,
        max_expected=1.2,
    ),
    # Low depth makes coverage uneven too.
    Measure(
        "median_cv_coverage",
        "Median CV of coverage",
        "a median CV of coverage of {}",
        "high_is_bad",
        decimals=2,
        explained_by=("low_depth", "low_complexity", "degraded", "genomic_dna", ANY_READ_LOSS),
    ),
    # One peak lowers a min-max scaled curve as a whole, so this is only a fallback.
    Measure(
        "gene_body_auc",
        "Gene-body AUC",
        "a gene-body AUC of {}",
        decimals=2,
        fallback_for=("gene_body_bias", "median_cv_coverage"),
    ),
)


def assess(cohort: Cohort, peers: Peers) -> Assessment:
    """Check the coverage measures of all samples but 3′ libraries."""
    return assess_by_limits(
        peers, [check_measure(m, peers, applies_where=~peers.is_three_prime) for m in MEASURES]
    )


CAUSE = Cause(
    name="degraded",
    title="degraded RNA",
    rank=90,
    advice=(
        "Keep it and adjust for RNA integrity. If it is a 3′ library, list it as three_prime.",
        "Extract the RNA again and remake the library.",
    ),
    measures=MEASURES,
    assessment=assess,
)
