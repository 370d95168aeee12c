"""A library that is not bulk RNA-seq. The other limits would flag even a good one."""

import numpy as np
import pandas as pd

from rnaverdict.schema.cohort import Cohort
from rnaverdict.verdict.cause import Assessment, Cause, Finding
from rnaverdict.verdict.limits import FAIL
from rnaverdict.verdict.peers import Peers

TYPE_TITLES = {"small_rna": "small-RNA", "single_cell": "single-cell"}
ADVICE = "Leave it out here, and check it with a pipeline for its kind. The library may be good."


def _format_reason(library_type: str) -> str:
    return f"Its reads are those of a {TYPE_TITLES[library_type]} library, not of bulk RNA-seq."


def explain_empty(metrics: pd.Series) -> str | None:
    """Return the reason for an out-of-scope type. Trimming discards all small RNAs."""
    return (
        _format_reason(metrics["library_type"]) if metrics["library_type"] in TYPE_TITLES else None
    )


def assess(cohort: Cohort, peers: Peers) -> Assessment:
    """Fail each sample whose `library_type` is out of scope."""
    library_types = cohort.measured["library_type"]
    findings = [
        Finding(row, FAIL, _format_reason(library_types.iloc[row]))
        for row in np.flatnonzero(library_types.isin(TYPE_TITLES)).tolist()
    ]
    # This check is optional, so it is never listed in `not_checked`.
    return Assessment(findings, np.ones(len(library_types), dtype=bool))


CAUSE = Cause(
    name="out_of_scope",
    title="not bulk RNA-seq",
    rank=0,
    advice=(ADVICE, ADVICE),
    assessment=assess,
    explains_all=True,
    explain_empty=explain_empty,
)
