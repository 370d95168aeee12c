"""Too few metrics for a verdict: a PASS would mean only that nothing was checked."""

from dataclasses import replace

import pandas as pd

from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.metrics import MEASURED_METRICS
from rnaverdict.verdict.cause import Assessment, Cause, assess_by_limits
from rnaverdict.verdict.checks import check_measure
from rnaverdict.verdict.evidence import build_measure_plot
from rnaverdict.verdict.measures import Measure
from rnaverdict.verdict.peers import Peers


def count_known_metrics(peers: Peers) -> pd.Series:
    """Count each row's metrics. Expression is one, as a normalized matrix has few others."""
    has_profile = (
        peers.stack_values(lambda c: None if c.expression is None else c.expression.iloc[0]) >= 0
    )
    return peers.table[list(MEASURED_METRICS)].notna().sum(axis=1) + has_profile


KNOWN_METRICS = Measure(
    "known_metrics",
    "Metrics measured",
    "Metrics measured: {}",
    decimals=0,
    derive=count_known_metrics,
    labels=(),
    needs_expression=True,
)


def assess(cohort: Cohort, peers: Peers) -> Assessment:
    """Check the number of measured metrics."""
    metric_check = check_measure(KNOWN_METRICS, peers)
    assessment = assess_by_limits(peers, [metric_check])
    # Missing metrics make a library no worse, so they are excluded from the score.
    return replace(
        assessment,
        checks=[],
        plots=[build_measure_plot(metric_check, peers)] if assessment.findings else [],
    )


CAUSE = Cause(
    name="incomplete",
    title="missing metrics",
    rank=200,
    advice=("Add its metrics, and check that each table spells its name alike.",) * 2,
    measures=(KNOWN_METRICS,),
    assessment=assess,
)
