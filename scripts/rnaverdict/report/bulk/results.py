"""Reading of stored results. Reports are rendered only from results of this release."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from rnaverdict.cohort.metric_table import read_stored_metrics
from rnaverdict.cohort.results_directory import (
    read_arrays,
    read_judgement_file,
    read_provenance,
    read_sample_matrix,
)
from rnaverdict.report.page import strip_directories
from rnaverdict.schema.files import read_json
from rnaverdict.schema.stored_tables import read_tsv
from rnaverdict.verdict.result import get_cause_titles
from rnaverdict.verdict.results_reader import read_notices, read_verdicts

DEFAULT_TITLE = "RNA-seq sample quality"


@dataclass(frozen=True)
class ReportData:
    """The tables, plot data and provenance of one results directory."""

    directory: Path
    title: str
    date: date
    verdicts: pd.DataFrame
    metrics: pd.DataFrame
    flags: pd.DataFrame
    cutoffs: pd.DataFrame
    endpoints: pd.DataFrame
    gene_body: pd.DataFrame | None
    histogram: pd.DataFrame | None
    arrays: dict[str, pd.DataFrame]
    plots: dict[str, Any]
    provenance: dict[str, Any]
    basis: dict[str, Any]
    notices: list[str]


def read_results(directory: Path) -> ReportData:
    """Read everything that the bulk reports need from the results `directory`."""
    provenance, verdicts = read_provenance(directory), read_verdicts(directory)
    return ReportData(
        directory=directory,
        title=provenance["title"] or DEFAULT_TITLE,
        date=date.fromisoformat(provenance["date"]),
        verdicts=_add_display_columns(verdicts),
        metrics=read_stored_metrics(directory / "metrics.tsv"),
        flags=read_tsv(directory / "flags.tsv").set_index("sample"),
        cutoffs=read_tsv(directory / "cutoffs.tsv", {"source": str}, default_type=float).set_index(
            "metric"
        ),
        endpoints=read_tsv(directory / "endpoints.tsv", default_type=float).set_index("sample"),
        gene_body=read_sample_matrix(directory / "gene_body.tsv"),
        histogram=read_sample_matrix(directory / "expression_histogram.tsv"),
        arrays={name: table.set_index("sample") for name, table in read_arrays(directory).items()},
        plots=read_json(directory / "plot_data.json"),
        provenance=provenance,
        basis=read_judgement_file(directory),
        notices=list(
            dict.fromkeys(filter(None, (notice.message for notice in read_notices(directory))))
        ),
    )


def _add_display_columns(verdicts: pd.DataFrame) -> pd.DataFrame:
    return verdicts.assign(
        reasons=verdicts["reasons"].map(strip_directories),
        cause_titles=verdicts["causes"].map(get_cause_titles),
        not_checked_titles=verdicts["not_checked"].map(get_cause_titles),
    )
