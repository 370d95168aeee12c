"""The columns of the page's sample table, with their chart and QC-DR flag data."""

from typing import Any

import numpy as np
import pandas as pd

from rnaverdict.cohort.metric_table import METRIC_TABLE_COLUMNS, parse_user_columns
from rnaverdict.report.bulk import wording
from rnaverdict.report.bulk.results import ReportData
from rnaverdict.report.bulk.shapes import make_axis
from rnaverdict.schema.metrics import FLAGGED_METRICS, METRICS
from rnaverdict.verdict.endpoints import ENDPOINTS

# The first measured metric of each tuple is visible by default.
MAIN_METRICS = (
    ("sequenced_reads", "unique_reads", "exonic_reads"),
    ("unique_pct", "aligned_pct"),
    ("exonic_pct",),
    ("rrna_sequence_pct", "rrna_all_pct", "rrna_pct"),
    ("duplicate_pct",),
    ("detected_genes",),
)
MAX_VISIBLE_USER_COLUMNS = 3
_PROTOCOL_LABELS = {"full_length": "full length", "three_prime": "3′ end"}
METADATA_TITLES = {
    "run": "Run",
    "batch": "Batch",
    "group": "Group",
    "subject": "Subject",
    "sex": "Recorded sex",
    "inferred_sex": "Sex by expression",
    "contaminant": "Other organism",
    "layout": "Layout",
    "strandedness": "Strandedness",
    "protocol": "Protocol",
}


def build_table_columns(results: ReportData, batches: list[str]) -> list[dict[str, Any]]:
    """Return the page data of each table column, with quartiles for `batches`.

    Columns that are not `main` are hidden by default. `summary` columns head a sample's page.
    """
    metrics, verdicts = results.metrics, results.verdicts
    parsed = parse_user_columns(metrics)
    causes, scores = verdicts["cause_titles"].map(", ".join), verdicts["quality_score"]
    measured = set(metrics.columns[metrics.notna().any()])
    main_metrics = [
        min(available, key=names.index)
        for names in MAIN_METRICS
        if (available := measured & {*names})
    ]
    user_columns = {
        name: name for name in metrics if name not in (*METRIC_TABLE_COLUMNS, *METADATA_TITLES)
    }
    labels = {name: METRICS[name].label for name in (*main_metrics, *METRICS)}
    main = {"run", "batch", "group", *main_metrics, *list(user_columns)[:MAX_VISIBLE_USER_COLUMNS]}
    first_cause = verdicts["cause_titles"].map(lambda titles: "".join(titles[:1]))
    columns = [_build_column("Main cause", first_cause, first_cause, main=True) | {"summary": True}]
    for name, title in (METADATA_TITLES | labels | user_columns).items():
        if name in measured or name in labels:
            formatted = [
                _PROTOCOL_LABELS.get(v, v) for v in wording.format_values(name, metrics[name])
            ]
            column = _build_column(title, parsed[name], formatted, main=name in main)
            columns.append(
                column
                | _build_missing_reasons(results, name, metrics[name])
                | _build_flag_and_batch_data(results, parsed[name], batches)
            )
    for name, title in ENDPOINTS.items():
        values = results.endpoints[name]
        column = _build_column(
            title, values, wording.format_values(name, values.round(3)), main=False
        )
        columns.append(column | _build_missing_reasons(results, name, values))
    return [
        *columns,
        _build_column("Quality score", scores, scores.map(wording.format_score), main=False)
        | {"summary": True},
        _build_column("All causes", causes, causes, main=False) | {"summary": True},
    ]


def _build_column(title: str, values: pd.Series, formatted: Any, *, main: bool) -> dict[str, Any]:
    if values.isna().all():
        return {"title": title, "empty": True}
    column = {"title": title, "main": main, "shown": list(formatted)}
    if pd.api.types.is_numeric_dtype(values):
        column["numbers"] = values.astype(object).where(values.notna(), None).tolist()
    return column


def _build_missing_reasons(results: ReportData, name: str, values: pd.Series) -> dict[str, Any]:
    """Return why `values` are NA: one reason if all rows share it, else one per row index."""
    if name not in (*METRICS, *ENDPOINTS):
        return {}
    from_reads = "engine" in results.provenance["measurement"]
    is_measured = results.metrics["status"].eq("measured").tolist()
    has_reads = results.metrics["sequenced_reads"].notna().tolist()
    reasons = {
        row: wording.get_missing_reason(name, is_measured[row], has_reads[row], from_reads)
        for row in np.flatnonzero(values.isna()).tolist()
    }
    distinct_reasons = set(reasons.values())
    return {"why": distinct_reasons.pop() if len(distinct_reasons) == 1 else reasons}


def _build_flag_and_batch_data(
    results: ReportData, values: pd.Series, batches: list[str]
) -> dict[str, Any]:
    name = str(values.name)
    fields: dict[str, Any] = {}
    if name in FLAGGED_METRICS and (results.flags[name] != "NA").any():
        fields |= {"flags": list(results.flags[name]), "flagRank": FLAGGED_METRICS.index(name)}
    quartiles = results.plots["batch_quartiles"].get(name)
    if quartiles and len(batches) > 1 and name not in METADATA_TITLES:
        fields["unit"] = wording.get_unit_suffix(name)
        fields["byBatch"] = {
            "axis": make_axis(values, max_ticks=10),
            "quartiles": [quartiles.get(batch) for batch in batches],
        }
    return fields
