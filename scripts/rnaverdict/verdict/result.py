"""The result type of `judge`, and functions that summarize verdicts."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.notices import Notice
from rnaverdict.verdict.basis import Basis
from rnaverdict.verdict.combine import TITLES, VERDICTS
from rnaverdict.verdict.score.validation import Validation
from rnaverdict.verdict.settings import Settings
from rnaverdict.verdict.trends import Trends


@dataclass(frozen=True, repr=False)
class Judgement:
    """The result of `judge`. Each table has the columns of the result file of the same name.

    `expression_histogram`, `gene_body` and `counts` have a column for each sample that has values,
    and are None without that input. `validation` is None without labels.
    """

    verdicts: pd.DataFrame
    metrics: pd.DataFrame
    flags: pd.DataFrame
    cutoffs: pd.DataFrame
    endpoints: pd.DataFrame
    validation: Validation | None
    notice_details: list[Notice]
    # From reading the reference. They can name its samples, so they are never stored.
    reference_notices: list[Notice]
    cohort: Cohort
    reference: Cohort | None
    basis: Basis
    model_description: str
    marked_genes: dict[str, list[str]]
    evidence: dict[str, Any]
    trends: Trends | None

    @property
    def notices(self) -> list[str]:
        """The text of each notice, including those from reading the reference."""
        return [str(notice) for notice in (*self.notice_details, *self.reference_notices)]

    @property
    def settings(self) -> Settings:
        """The value options in effect."""
        return self.basis.options.settings

    @property
    def counts(self) -> pd.DataFrame | None:
        """The count matrix, genes by samples."""
        return self.cohort.counts

    @property
    def gene_body(self) -> pd.DataFrame | None:
        """The gene-body curves, percentiles by samples."""
        return self.cohort.gene_body

    @property
    def expression_histogram(self) -> pd.DataFrame | None:
        """The gene counts, expression bins by samples."""
        return self.cohort.histogram

    def __repr__(self) -> str:
        return f"<Judgement of {format_verdict_counts(self.verdicts['verdict'])}>"


def format_verdict_counts(verdicts: pd.Series) -> str:
    """Summarize `verdicts` as in `24 samples: 21 PASS, 1 WARN, 2 FAIL`."""
    counts = verdicts.value_counts()
    parts = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in VERDICTS if verdict in counts)
    return f"{len(verdicts):,} sample{'s' * (len(verdicts) != 1)}: {parts}"


def get_cause_titles(causes: str) -> list[str]:
    """Return the titles of `causes`: `rRNA` and `low depth` for `rrna,low_depth`."""
    return [TITLES.get(name, name) for name in causes.split(",") if name]


def sort_worst_first(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Sort `verdicts` from ERROR to PASS, then by ascending quality score."""
    severity = verdicts["verdict"].map(VERDICTS.index)
    ranked = verdicts.assign(severity=severity)
    ranked = ranked.sort_values(["severity", "quality_score"], ascending=[False, True])
    return ranked.drop(columns="severity")
