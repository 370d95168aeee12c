"""Poor base calls, seen in their scores or in the reads that trimming discards."""

from rnaverdict.schema.cohort import Cohort
from rnaverdict.verdict.cause import Assessment, Cause, assess_by_limits
from rnaverdict.verdict.causes.adapter import POST_TRIM, is_non_adapter_loss
from rnaverdict.verdict.checks import check_measure
from rnaverdict.verdict.measures import Measure
from rnaverdict.verdict.peers import Peers

BASE_QUALITY = Measure("base_quality", "Mean base quality", "Q{} mean base quality")


def assess(cohort: Cohort, peers: Peers) -> Assessment:
    """Check the mean base quality, and the trimming loss that adapter does not explain."""
    loss_check = check_measure(POST_TRIM, peers, applies_where=is_non_adapter_loss(peers))
    by_score = assess_by_limits(peers, [check_measure(BASE_QUALITY, peers)])
    by_loss = assess_by_limits(peers, [loss_check])
    # A loss within its limits is no evidence on base quality.
    checks = [*by_score.checks, loss_check] if by_loss.findings else by_score.checks
    findings = [*by_score.findings, *by_loss.findings]
    return Assessment(
        findings, by_score.is_checked | (loss_check.compute_levels() > 0)[peers.is_query], checks
    )


CAUSE = Cause(
    name="low_base_quality",
    title="low base quality",
    rank=30,
    advice=(
        "Keep it for counting, and check the sequencing run.",
        "Check the sequencing run, and sequence the same library again.",
    ),
    measures=(BASE_QUALITY, POST_TRIM),
    assessment=assess,
    is_read_loss=True,
)
