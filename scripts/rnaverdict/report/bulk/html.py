"""report.html: the verdict summary, then the JSON data that the page's script renders."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2.utils import htmlsafe_json_dumps

from rnaverdict.report.bulk import evidence, wording
from rnaverdict.report.bulk.columns import build_table_columns
from rnaverdict.report.bulk.content import build_library_content
from rnaverdict.report.bulk.panels import HEIGHT, WIDTH, Panel
from rnaverdict.report.bulk.results import ReportData
from rnaverdict.report.bulk.shapes import (
    FLAG_FILLS,
    MARKER_COLORS,
    MARKERS,
    STYLES,
    make_axis,
    make_ring,
)
from rnaverdict.report.page import VERDICT_COLORS, VERDICT_SIGNS, write_page
from rnaverdict.schema.metrics import METRICS
from rnaverdict.verdict.combine import VERDICTS
from rnaverdict.verdict.plot_data import NO_BATCH
from rnaverdict.verdict.result import sort_worst_first
from rnaverdict.verdict.score.validation import Validation
from rnaverdict.verdict.sign_off import ACTIVE, DEFAULT_DECISIONS, SIGN_OFF

MAX_VISIBLE_PROBLEMS = 8
GROUPINGS = ("run", "batch", "group")


def write_html(
    results: ReportData,
    evidence_plots: list[evidence.EvidencePlot],
    panels: list[Panel],
    path: Path,
) -> None:
    """Write the HTML report of `results`, `evidence_plots` and `panels` to `path`."""
    verdicts = results.verdicts.assign(row=range(len(results.verdicts)))
    counts = verdicts["verdict"].value_counts()
    problems = sort_worst_first(verdicts[verdicts["verdict"] != "PASS"]).reset_index()
    passes = verdicts[verdicts["verdict"] == "PASS"]
    data: dict[str, Any] = _build_page_data(results, panels) | {
        "evidence": [vars(plot) for plot in evidence_plots],
        "heatmapOrder": results.plots["heatmap_order"],
        "worstFirst": [*problems["row"], *passes["row"]],
    }
    write_page(
        "bulk.html",
        path,
        counts={verdict: counts[verdict] for verdict in VERDICTS if verdict in counts},
        causes=list(problems["cause_titles"].explode().value_counts().items()),
        problems=problems.to_dict("records"),
        problems_shown=MAX_VISIBLE_PROBLEMS,
        has_evidence=bool(evidence_plots),
        has_batches=any("byBatch" in column for column in data["columns"]),
        has_content=bool(set(data["content"]) - {"sequences"}),
        validation=_render_validation(results),
        results=results,
        wording=wording,
        mark_colours=MARKER_COLORS,
        data=htmlsafe_json_dumps(data, separators=(",", ":"), ensure_ascii=False, allow_nan=False),
    )


def _render_validation(results: ReportData) -> str | None:
    if results.basis["options"]["labels"] is None:
        return None
    from rnaverdict.report.training.validation import render_validation_section

    return render_validation_section(Validation.read(results.directory))


def _build_page_data(results: ReportData, panels: list[Panel]) -> dict[str, Any]:
    """Return the script's data. Lists follow the order of `samples` or of `batches`."""
    batch_indices, batches = pd.factorize(results.metrics["batch"].fillna(NO_BATCH))
    return {
        **_build_verdict_data(results),
        "batches": list(batches),
        "batchOf": batch_indices.tolist(),
        "groupings": _build_groupings(results.metrics),
        "columns": build_table_columns(results, list(batches)),
        "evidenceSize": [WIDTH, evidence.HEIGHT],
        "evidenceArea": evidence.AREA,
        "evidenceNote": wording.EVIDENCE_NOTE,
        "ring": make_ring(0, 0),
        "trends": _build_trend_data(results),
        "expression": _build_expression_data(results),
        "content": build_library_content(results),
        "panels": [
            {
                "base": panel.base,
                "batches": [panel.batches.get(batch, []) for batch in batches],
                "samples": list(panel.samples.values()),
            }
            for panel in panels
        ],
        "panelSize": [WIDTH, HEIGHT],
        "styles": {name: style._asdict() for name, style in STYLES.items()},
        "legend": wording.LEGEND,
        "marks": MARKERS,
        "markColours": MARKER_COLORS,
        "colours": VERDICT_COLORS,
        "signs": VERDICT_SIGNS,
        "flagFills": FLAG_FILLS,
    }


def _build_verdict_data(results: ReportData) -> dict[str, Any]:
    verdicts = results.verdicts
    rows = results.arrays.get(SIGN_OFF, pd.DataFrame()).to_dict("index")
    active_decisions = {sample: row for sample, row in rows.items() if row["status"] == ACTIVE}
    data_ids = [results.basis["data_ids"][sample] for sample in verdicts.index]
    # The localStorage key: decisions must not leak to another report or to a later version.
    fingerprint = f"{results.title}{results.date}{verdicts.to_csv()}{data_ids}"
    return {
        "samples": list(verdicts.index),
        **{name: list(verdicts[name]) for name in ("verdict", "reasons", "advice")},
        "causes": list(verdicts["cause_titles"]),
        "notChecked": [", ".join(titles) for titles in verdicts["not_checked_titles"]],
        "score": ["" if pd.isna(s) else wording.format_score(s) for s in verdicts["quality_score"]],
        "scoreNote": list(verdicts["score_note"].where(verdicts["verdict"] != "PASS", "")),
        "decisions": [active_decisions.get(sample) for sample in verdicts.index],
        "causeNames": list(verdicts["causes"]),
        "dataIds": data_ids,
        "byVerdict": DEFAULT_DECISIONS,
        "storageKey": f"rnaverdict-{hashlib.sha256(fingerprint.encode()).hexdigest()[:16]}",
    }


def _build_groupings(metrics: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the metadata columns by which the page filters and colors samples."""
    groupings = []
    for name, column in metrics.filter(GROUPINGS).dropna(axis=1, how="all").items():
        values = wording.format_values(
            str(name), column.astype(object).where(column.notna(), "not given")
        )
        groupings.append({"name": name, "values": values, "choices": list(dict.fromkeys(values))})
    return groupings


def _build_trend_data(results: ReportData) -> dict[str, Any] | None:
    """Return the trend charts, drifted metrics first, or None without trend data."""
    stored = results.plots["trends"]
    if stored is None:
        return None
    charts = [
        chart
        | {
            "title": METRICS[name].label + wording.get_unit_suffix(name),
            "axis": make_axis(np.array(chart["lower"] + chart["upper"], float), max_ticks=5),
            "shown": wording.format_values(name, pd.Series(chart["median"], dtype=float)),
        }
        for name, chart in stored["charts"].items()
    ]
    charts.sort(key=lambda chart: not any((drift or 0) > 1 for drift in chart["drift"]))
    return stored | {"charts": charts}


def _build_expression_data(results: ReportData) -> dict[str, Any] | None:
    stored = results.plots["expression_map"]
    if stored is None:
        return None
    rows = results.verdicts.index.get_indexer(stored["samples"]).tolist()
    centroid = stored["centroid"]
    axis = make_axis([centroid["highest"]], from_zero=True)
    data = {"rows": rows, "centroid": centroid | {"axis": axis}}
    if pca := stored["pca"]:
        points = np.transpose(pca["points"] + pca["reference_points"])
        data["pca"] = pca | {"axes": [make_axis(values) for values in points]}
    if correlation := stored["correlation"]:
        data["correlation"] = correlation | {
            "names": [stored["samples"][position] for position in correlation["order"]],
            "rows": [rows[position] for position in correlation["order"]],
        }
    return data
