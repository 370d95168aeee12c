"""The types of a cause and its results. Each module in `causes/` defines one `CAUSE`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.notices import Notice
from rnaverdict.verdict.checks import Check, check_measure, iter_limit_violations
from rnaverdict.verdict.measures import Measure
from rnaverdict.verdict.peers import Peers

# In `explained_by`, a wildcard for every cause with `is_read_loss`.
ANY_READ_LOSS = "any waste"


@dataclass(frozen=True)
class Finding:
    """One sample's WARN or FAIL for one cause."""

    row: int  # in `Peers.samples`
    level: int
    reason: str
    is_outlier: bool = True  # among its peers, not only beyond an absolute limit
    explained_by: tuple[str, ...] = ()  # causes that have it as a side effect
    advice: str | None = None  # overrides `Cause.advice`


@dataclass(frozen=True)
class Assessment:
    """The result of assessing one cause on a cohort."""

    findings: list[Finding]
    is_checked: np.ndarray  # for each of `Peers.samples`, whether it could be assessed
    checks: list[Check] = field(default_factory=list)  # plotted, and input to the score
    plots: list[dict[str, Any]] = field(default_factory=list)  # additional, from evidence.py
    notices: list[Notice] = field(default_factory=list)
    metrics: dict[str, pd.Series] = field(default_factory=dict)  # by sample, to fill the table
    arrays: dict[str, pd.DataFrame] = field(default_factory=dict)  # any of `SAMPLE_ARRAYS`


@dataclass(frozen=True)
class Cause:
    """A reason for a WARN or FAIL, with its measures and advice."""

    name: str
    title: str
    rank: int  # of two equally severe causes, the lower rank is the main one
    advice: tuple[str, str]  # on WARN and on FAIL
    measures: tuple[Measure, ...] = ()
    # If None, each of `measures` is checked against its limits.
    assessment: Callable[[Cohort, Peers], Assessment] | None = None
    is_read_loss: bool = False  # it consumes reads, which lowers the usable depth
    needs_genotypes: bool = False  # without them, its stored findings cannot be reproduced
    explains_all: bool = False  # a sample with this cause is given no other
    # Maps an empty library's metrics row to a reason, if this cause applies.
    explain_empty: Callable[[pd.Series], str | None] = lambda metrics: None

    def explains(self, finding: Finding) -> bool:
        """Return whether `finding` can be a side effect of this cause."""
        causes = finding.explained_by
        return self.name in causes or (self.is_read_loss and ANY_READ_LOSS in causes)

    def assess(self, cohort: Cohort, peers: Peers) -> Assessment:
        """Assess `cohort` with `assessment`, or else by the limits of `measures`."""
        if self.assessment:
            return self.assessment(cohort, peers)
        return assess_by_limits(peers, [check_measure(measure, peers) for measure in self.measures])


def assess_by_limits(peers: Peers, checks: Iterable[Check]) -> Assessment:
    """Return an assessment with a finding for each limit violation in `checks`."""
    checks = list(checks)
    findings = [
        Finding(row, level, reason, is_outlier, check.measure.explained_by)
        for check in checks
        for row, level, is_outlier, reason in iter_limit_violations(check, peers)
    ]
    has_value = np.any([~np.isnan(check.values) for check in checks], axis=0)
    return Assessment(findings, has_value[peers.is_query], checks)
