"""Assess every cause, and combine the findings and the score into verdicts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from rnaverdict.identity.evidence import GenotypeEvidence
from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.notices import Notice
from rnaverdict.verdict.cause import Assessment
from rnaverdict.verdict.causes import CAUSES, MEASURES
from rnaverdict.verdict.combine import TITLES, apply_score_limits, combine_assessments
from rnaverdict.verdict.evidence import build_measure_plot
from rnaverdict.verdict.limits import LEVELS, Limits
from rnaverdict.verdict.notices import iter_cohort_notices
from rnaverdict.verdict.peers import Peers, compute_identity
from rnaverdict.verdict.score.scoring import compute_quality_scores
from rnaverdict.verdict.score.storage import Model

VERDICT_COLUMNS = (
    "verdict",
    "quality_score",
    "causes",
    "reasons",
    "advice",
    "score_note",
    "not_checked",
)
EXPRESSION_MEASURES = [m for cause in CAUSES.values() for m in cause.measures if m.needs_expression]


@dataclass(frozen=True)
class Outcome:
    """The verdicts of a cohort, with their notices and evidence."""

    verdicts: pd.DataFrame  # by sample, with `VERDICT_COLUMNS`
    notices: list[Notice]
    # `samples`, the `plots` that have a value for each of them, and the causes' `titles`.
    evidence: dict[str, Any]
    cohort: Cohort  # with the metrics and arrays that the causes computed
    genotypes: GenotypeEvidence
    # The measures with `needs_expression`, for the cohort's measured samples and then the peers.
    expression_measures: pd.DataFrame


def assess_all_causes(
    cohort: Cohort, baseline: Cohort | None = None, limits: Mapping[str, Any] | None = None
) -> tuple[dict[str, Assessment], Peers]:
    """Return each cause's assessment of `cohort` against `baseline`, and the peer model."""
    peers = Peers(cohort, baseline, Limits(MEASURES, limits))
    return {name: cause.assess(cohort, peers) for name, cause in CAUSES.items()}, peers


def decide_verdicts(
    cohort: Cohort, baseline: Cohort | None, model: Model, limits: Mapping[str, Any] | None = None
) -> Outcome:
    """Judge each sample against `baseline` or, without one, against the other samples."""
    assessments, peers = assess_all_causes(cohort, baseline, limits)
    verdicts = combine_assessments(assessments, peers)
    scores = compute_quality_scores(model, assessments, peers)
    # On held-out cohorts, the default model detects little that the limits miss.
    if not model.by_cause or "quality_score" in peers.limits.overrides:
        score_limits = {name: peers.limits.get("quality_score", name) for name in LEVELS}
        verdicts = apply_score_limits(verdicts, scores["quality_score"], score_limits)
    notices = iter_cohort_notices(assessments, verdicts.loc[peers.samples], peers)
    return Outcome(
        verdicts.join(scores)[list(VERDICT_COLUMNS)],
        list(notices) if len(peers.samples) else [],
        {
            "samples": list(peers.samples),
            "titles": TITLES,
            "plots": _collect_plots(assessments, peers),
        },
        _add_assessment_results(cohort, assessments),
        peers.get_cached(compute_identity).evidence,
        pd.DataFrame({m.name: m.get_values(peers) for m in EXPRESSION_MEASURES}),
    )


def _collect_plots(assessments: Mapping[str, Assessment], peers: Peers) -> list[dict[str, Any]]:
    plots = []
    for name, assessment in assessments.items():
        measure_plots = [
            build_measure_plot(c, peers) for c in assessment.checks if c.is_plotted(peers)
        ]
        cause_fields = {"cause": name, "title": CAUSES[name].title}
        plots += [cause_fields | plot for plot in (*measure_plots, *assessment.plots)]
    return plots


def _add_assessment_results(cohort: Cohort, assessments: Mapping[str, Assessment]) -> Cohort:
    metrics, arrays = cohort.metrics, cohort.arrays
    for assessment in assessments.values():
        metrics, arrays = metrics.assign(**assessment.metrics), arrays | assessment.arrays
    return replace(cohort, metrics=metrics, arrays=arrays)
