"""Ribosomal RNA that depletion or poly(A) selection left in."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rnaverdict.schema.cohort import Cohort
from rnaverdict.verdict.cause import Assessment, Cause, assess_by_limits
from rnaverdict.verdict.checks import check_measure
from rnaverdict.verdict.measures import Measure
from rnaverdict.verdict.peers import Peers

# Each misses some: rRNA genes are repeated, unannotated or absent from the genome.
RRNA_METRICS = ["rrna_all_pct", "rrna_sequence_pct"]


def compute_max_rrna_pct(peers: Peers) -> pd.Series:
    """Return the max of `RRNA_METRICS`, or `rrna_pct` if both are missing."""
    return peers.table[RRNA_METRICS].max(axis=1).fillna(peers.table["rrna_pct"])


def compute_comparable_rrna_pct(peers: Peers) -> pd.Series:
    """Return the max of the `RRNA_METRICS` that the peers have, or else `rrna_pct`."""
    return peers.select_comparable_metrics(RRNA_METRICS).max(axis=1).fillna(peers.table["rrna_pct"])


RRNA = Measure("rrna_pct", "rRNA", "{} rRNA", "contaminant", derive=compute_max_rrna_pct)
COMPARABLE_RRNA = replace(
    RRNA, label="rRNA, as the baseline measures it", derive=compute_comparable_rrna_pct
)
# A metric that depends on the annotation can be near zero in a failed library.
MULTIMAPPED = Measure(
    "multimapped_pct",
    "Multimapped",
    "{} multimapped",
    "contaminant",
    interpretation="a sign of rRNA",
    fallback_for=("rrna_sequence_pct",),
    explained_by=("rrna", "globin"),
)


def assess(cohort: Cohort, peers: Peers) -> Assessment:
    """Check rRNA, comparing with the peers only on the metrics that they have.

    A metric that the baseline lacks would make every sample look worse than its peers.
    """
    max_pct = RRNA.get_values(peers)
    is_incomparable = ~np.isnan(max_pct) & (max_pct != COMPARABLE_RRNA.get_values(peers))
    checks = [
        check_measure(RRNA, peers, compare_where=~is_incomparable),
        check_measure(MULTIMAPPED, peers),
    ]
    if is_incomparable.any():
        checks.append(check_measure(COMPARABLE_RRNA, peers, applies_where=is_incomparable))
    return assess_by_limits(peers, checks)


CAUSE = Cause(
    name="rrna",
    title="rRNA",
    rank=40,
    advice=(
        "Keep it if enough other fragments remain, and leave rRNA genes out of normalisation.",
        "Remake the library: rRNA depletion or poly(A) selection failed.",
    ),
    measures=(RRNA, MULTIMAPPED),
    assessment=assess,
    is_read_loss=True,
)
