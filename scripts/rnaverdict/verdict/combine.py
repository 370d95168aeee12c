"""From the causes' findings to a verdict for each sample. docs/verdicts.md states the rules."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from rnaverdict.verdict.cause import Assessment, Finding
from rnaverdict.verdict.causes import CAUSES
from rnaverdict.verdict.limits import FAIL, LEVELS, WARN
from rnaverdict.verdict.peers import Peers

VERDICTS = ("PASS", "WARN", "FAIL", "ERROR")  # from best to worst
VERDICT_BY_LEVEL = {WARN: "WARN", FAIL: "FAIL"}
EMPTY = "empty"  # a status of the record, with nothing to assess
TITLES = {EMPTY: "empty"} | {name: cause.title for name, cause in CAUSES.items()}

type NamedFinding = tuple[str, Finding]  # the name of a cause, and its finding


class VerdictRow(NamedTuple):
    """One sample's verdict and its text columns."""

    verdict: str
    causes: str = ""
    reasons: str = ""
    advice: str = ""
    not_checked: str = ""


def combine_assessments(assessments: Mapping[str, Assessment], peers: Peers) -> pd.DataFrame:
    """Return a verdict row from `assessments` for every sample, measured or not."""
    findings: dict[int, list[NamedFinding]] = defaultdict(list)
    for cause, assessment in assessments.items():
        for finding in assessment.findings:
            findings[finding.row].append((cause, finding))
    unchecked = ~np.column_stack([assessment.is_checked for assessment in assessments.values()])
    causes = np.array(list(assessments))
    rows = {
        sample: _build_measured_row(rank_findings(findings[row]), ",".join(causes[unchecked[row]]))
        for row, sample in enumerate(peers.samples)
    }
    metrics = peers.cohort.metrics
    ordered_rows = [
        rows.get(sample) or _build_unmeasured_row(metrics.loc[sample]) for sample in metrics.index
    ]
    return pd.DataFrame(ordered_rows, metrics.index, list(VerdictRow._fields))


def split_causes(causes: str) -> set[str]:
    """Return the names in `causes`, a cell of the column of that name."""
    return set(filter(None, causes.split(",")))


def rank_findings(findings: list[NamedFinding]) -> list[NamedFinding]:
    """Sort `findings` by severity, and drop those that one at least as severe explains.

    A finding that is no outlier, as the whole cohort may share it, cannot explain one that is.
    """
    findings = [
        named_finding for named_finding in findings if CAUSES[named_finding[0]].explains_all
    ] or findings
    retained = sorted(findings, key=lambda named_finding: CAUSES[named_finding[0]].rank)
    for named_finding in reversed(retained.copy()):
        effect = named_finding[1]
        if any(
            CAUSES[cause].explains(effect)
            and other is not effect
            and other.level >= effect.level
            and other.is_outlier >= effect.is_outlier
            for cause, other in retained
        ):
            retained.remove(named_finding)
    return sorted(
        retained,
        key=lambda named_finding: (named_finding[1].level, named_finding[1].is_outlier),
        reverse=True,
    )


def _build_measured_row(findings: list[NamedFinding], not_checked: str) -> VerdictRow:
    if not findings:
        return VerdictRow("PASS", not_checked=not_checked)
    cause, main_finding = findings[0]
    return VerdictRow(
        verdict=VERDICT_BY_LEVEL[main_finding.level],
        causes=",".join(dict.fromkeys(cause for cause, _ in findings)),
        reasons=" ".join(_end_sentence(finding.reason) for _, finding in findings),
        advice=main_finding.advice or CAUSES[cause].advice[main_finding.level - WARN],
        not_checked=not_checked,
    )


def _build_unmeasured_row(metrics: pd.Series) -> VerdictRow:
    status, status_reason = metrics["status"], metrics["status_reason"]
    message = _end_sentence(
        status_reason
        if isinstance(status_reason, str) and status_reason
        else f"the sample is {status}"
    )
    if status != EMPTY:
        remedy = "Copy or download its files again" if status == "unreadable" else "Read its log"
        return VerdictRow("ERROR", "", message, f"{remedy}, then rerun.", ",".join(CAUSES))
    for name, cause in CAUSES.items():
        if reason := cause.explain_empty(metrics):
            not_checked = ",".join(other for other in CAUSES if other != name)
            return VerdictRow("FAIL", name, reason, cause.advice[-1], not_checked)
    advice = "Check the demultiplexing and the reference; then sequence or remake the library."
    return VerdictRow("FAIL", EMPTY, message, advice, ",".join(CAUSES))


def _end_sentence(message: str) -> str:
    """End `message` with one period. Keep its case, as it can start with a file name."""
    return message.rstrip(".") + "."


def apply_score_limits(
    verdicts: pd.DataFrame, scores: pd.Series, limits: Mapping[str, float]
) -> pd.DataFrame:
    """Turn PASS into WARN for `scores` below the `warn` limit; WARN into FAIL below `fail`.

    No cause is added: the measure nearest to its limit is often not the defect.
    """
    verdicts = verdicts.copy()
    rows_by_level = {
        "warn": (verdicts["verdict"] == "PASS") & (scores < limits["warn"]),
        "fail": (verdicts["verdict"] == "WARN") & (scores < limits["fail"]),
    }
    for name, rows in rows_by_level.items():
        for sample, row in verdicts[rows].iterrows():
            reason = f"The quality score is {scores[sample]:.2f} ({name} below {limits[name]:g})."
            cause = CAUSES.get(row["causes"].split(",")[0])
            verdicts.loc[sample, ["verdict", "reasons", "advice"]] = [
                VERDICT_BY_LEVEL[LEVELS[name]],
                f"{row['reasons']} {reason}".strip(),
                cause.advice[-1] if cause else row["advice"] or "See what lowered the score.",
            ]
    return verdicts
