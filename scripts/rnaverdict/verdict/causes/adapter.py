"""Adapter dimers, and adapter that remains after trimming."""

from dataclasses import replace

import numpy as np

from rnaverdict.schema.cohort import Cohort
from rnaverdict.verdict.cause import Assessment, Cause, assess_by_limits
from rnaverdict.verdict.checks import check_measure
from rnaverdict.verdict.measures import Measure
from rnaverdict.verdict.peers import Peers

# Dimers appear as adapter before trimming. If they explain less than this fraction of the trimming
# loss, it is attributed to base quality.
MIN_ADAPTER_LOSS_FRACTION = 0.25

POST_TRIM = Measure(
    "post_trim_pct",
    "Kept by trimming",
    "{} kept by trimming",
    explained_by=("low_base_quality", "short_inserts"),
)
RESIDUAL_ADAPTER = Measure(
    "adapter_post_pct", "Adapter after trimming", "{} adapter after trimming", "contaminant"
)


def is_non_adapter_loss(peers: Peers) -> np.ndarray:
    """Return for each row whether adapter and poly(A) fail to explain the trimming loss."""
    table = peers.table
    # Dimers that no adapter probe matches are still an overrepresented sequence.
    dimer_pct = np.fmax(table["adapter_pre_pct"], table["overrepresented_pre_pct"])
    explained_pct = dimer_pct.where(table["adapter_pre_pct"].notna()) + table["poly_a_pct"].fillna(
        0
    )
    return (explained_pct < MIN_ADAPTER_LOSS_FRACTION * (100 - table["post_trim_pct"])).to_numpy()


def assess(cohort: Cohort, peers: Peers) -> Assessment:
    """Check the trimming loss that adapter explains, and the residual adapter."""
    post_trim = check_measure(POST_TRIM, peers, applies_where=~is_non_adapter_loss(peers))
    assessment = assess_by_limits(peers, [post_trim, check_measure(RESIDUAL_ADAPTER, peers)])
    return replace(
        assessment, is_checked=assessment.is_checked | is_non_adapter_loss(peers)[peers.is_query]
    )


CAUSE = Cause(
    name="adapter",
    title="adapter",
    rank=20,
    advice=(
        "Keep it if enough fragments remain; clean up the library before sequencing more.",
        "Remove the adapter dimers by size selection and sequence again, or remake the library.",
    ),
    measures=(POST_TRIM, RESIDUAL_ADAPTER),
    assessment=assess,
    is_read_loss=True,
)
