"""Expression that differs from the peers', with no technical cause to explain it."""

from dataclasses import replace

from rnaverdict.identity.groups import find_mislabeled_samples
from rnaverdict.schema.cohort import Cohort
from rnaverdict.verdict.cause import ANY_READ_LOSS, Assessment, Cause, Finding, assess_by_limits
from rnaverdict.verdict.checks import check_measure
from rnaverdict.verdict.limits import WARN
from rnaverdict.verdict.measures import Measure
from rnaverdict.verdict.peers import Peers
from rnaverdict.verdict.similarity import compute_best_correlation, compute_group_distance

TECHNICAL_CAUSES = (
    "identity",
    "mixture",
    "low_depth",
    "low_complexity",
    "degraded",
    "genomic_dna",
    ANY_READ_LOSS,
)


def assess(cohort: Cohort, peers: Peers) -> Assessment:
    """Find expression outliers, and samples that match another group than their own."""
    outliers = assess_by_limits(
        peers, [check_measure(measure, peers) for measure in CAUSE.measures]
    )
    group_mismatches = [
        Finding(peers.samples.get_loc(sample), WARN, reason)
        for sample, reason in find_mislabeled_samples(cohort).items()
    ]
    return replace(outliers, findings=[*group_mismatches, *outliers.findings])


CAUSE = Cause(
    name="expression_outlier",
    title="expression outlier",
    rank=110,
    advice=("Check for a swap, for tissue of another kind, or for a fault in handling.",) * 2,
    measures=(
        Measure(
            "best_correlation",
            "Correlation with the most similar peer",
            "a correlation of {} with its most similar peer",
            decimals=3,
            derive=compute_best_correlation,
            explained_by=TECHNICAL_CAUSES,
            needs_expression=True,
        ),
        Measure(
            "group_distance",
            "Distance from its group (1 − r)",
            "a distance (1 − r) of {} from its group's expression",
            "high_is_bad",
            decimals=4,
            derive=compute_group_distance,
            explained_by=TECHNICAL_CAUSES,
            needs_expression=True,
        ),
    ),
    assessment=assess,
)
