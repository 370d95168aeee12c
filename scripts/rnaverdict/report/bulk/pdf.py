"""qcdr_report.pdf: the verdicts and their evidence, the QC-DR view, and a page for each sample."""

import math
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from rnaverdict.report.bulk import evidence, wording
from rnaverdict.report.bulk.panels import HEIGHT, WIDTH, Panel
from rnaverdict.report.bulk.pdf_writer import (
    BODY,
    BOTTOM,
    MARGIN,
    PAGE_HEIGHT,
    TEXT_WIDTH,
    PdfWriter,
    measure_text_width,
    wrap_text,
)
from rnaverdict.report.bulk.results import ReportData
from rnaverdict.report.bulk.shapes import (
    FLAG_FILLS,
    LIGHT_GRAY,
    MARKER_COLORS,
    MARKERS,
    MUTED_TEXT_COLOR,
    STYLES,
    TEXT_COLOR,
    WARN_COLOR,
    Shape,
    Style,
    make_line,
    make_ring,
    make_text,
)
from rnaverdict.report.page import AMBER, VERDICT_COLORS, VERDICT_SIGNS
from rnaverdict.schema.files import write_atomically
from rnaverdict.schema.metrics import METRICS
from rnaverdict.verdict.plot_data import NO_BATCH
from rnaverdict.verdict.result import VERDICTS, sort_worst_first

TITLE, HEADING = Style(TEXT_COLOR, 16, bold=True), Style(TEXT_COLOR, 11.5, bold=True)
NOTE, SMALL = Style(MUTED_TEXT_COLOR, 8), Style(TEXT_COLOR, 7.5)
PREVIEW = Style(WARN_COLOR, 8.5, bold=True)
CUTOFF_WIDTHS = (137, 42, 142, 142, 64)
ROW_HEIGHT, CELL_WIDTH, NAME_WIDTH, LABEL_HEIGHT = 11, 26, 160, 106
PANEL_GAP = 22
LEGEND_HEIGHT, LEGEND_SCALE = 36, 0.75
LIST_WIDTHS = (46, 100, 245, 142)
# In multiples of the font size.
BADGE_WIDTH = 6.2


def write_pdf(
    results: ReportData,
    evidence_plots: list[evidence.EvidencePlot],
    panels: list[Panel],
    path: Path,
) -> None:
    """Write the PDF report of `results`, `evidence_plots` and `panels` to `path`."""
    with write_atomically(path) as temporary_path:
        writer = PdfWriter(temporary_path, results.title)
        _write_verdict_list(writer, results)
        implicating_plots = [plot for plot in evidence_plots if plot.against and plot.places]
        _write_cohort_evidence(writer, implicating_plots)
        _write_methods(writer, results)
        _write_cutoffs(writer, results)
        _draw_heatmap(writer, results)
        batches = results.metrics["batch"].fillna(NO_BATCH).tolist()
        is_preview = results.metrics["preview_reads"].notna().tolist()
        for row, (sample, verdict) in enumerate(results.verdicts.to_dict("index").items()):
            _write_sample_heading(writer, sample, batches[row], verdict, is_preview[row])
            _write_sample_evidence(writer, implicating_plots, row, verdict["cause_titles"])
            _draw_sample_panels(writer, panels, sample, batches[row])
            writer.end_page()
        writer.canvas.save()


def _write_heading(writer: PdfWriter, text: str) -> None:
    writer.ensure_space(5 * HEADING.size)
    writer.y += HEADING.size
    writer.write_paragraph(text, HEADING)


def _draw_badge(writer: PdfWriter, verdict: str, left: float, top: float, size: float) -> None:
    fill, text_color = (
        (AMBER, TEXT_COLOR) if verdict == "WARN" else (VERDICT_COLORS[verdict], "#ffffff")
    )
    width = BADGE_WIDTH * size
    writer.draw_box(fill, left, top, width, 1.6 * size)
    style = Style(text_color, size, anchor="middle", bold=True)
    writer.draw_text(
        style, left + width / 2, top + 1.17 * size, f"{VERDICT_SIGNS[verdict]} {verdict}"
    )


def _write_verdict_list(writer: PdfWriter, results: ReportData) -> None:
    writer.add_bookmark("Verdicts")
    writer.write_paragraph(results.title, TITLE)
    writer.write_paragraph(wording.format_dateline(results), NOTE)
    verdicts = sort_worst_first(results.verdicts)
    counts = verdicts["verdict"].value_counts()
    _write_heading(writer, wording.format_headline(verdicts["verdict"]))
    left: float = MARGIN
    for verdict in filter(counts.__contains__, VERDICTS):
        width = TEXT_WIDTH * counts[verdict] / len(verdicts)
        writer.draw_box(MARKER_COLORS[verdict], left, writer.y, width, 6)
        left += width
    writer.y += 9
    count_labels = (f"{counts[v]:,} {v} ({wording.MEANINGS[v]})" for v in VERDICTS if v in counts)
    writer.write_paragraph(", ".join(count_labels), NOTE)
    if preview := wording.format_preview_note(results):
        writer.write_paragraph(preview, PREVIEW)
    default_passes = []
    for sample, row in verdicts.to_dict("index").items():
        decision = wording.format_decision(row)
        if row["verdict"] == "PASS" and not decision:
            default_passes.append(sample)
            continue
        cause = f"{', '.join(row['cause_titles'])}: " * bool(row["cause_titles"])
        writer.ensure_space(4 * BODY.size)
        writer.draw_box(LIGHT_GRAY, MARGIN, writer.y + 1, TEXT_WIDTH, 0.4)
        _draw_badge(writer, row["verdict"], MARGIN, writer.y + 4, 6.5)
        writer.y += 1.5
        writer.write_row(
            ["", sample, cause + row["reasons"], f"{row['advice']} {decision}"], LIST_WIDTHS, SMALL
        )
    if default_passes:
        _write_heading(writer, "Passed")
        writer.write_paragraph(
            ", ".join(sorted(default_passes, key=results.verdicts.index.get_loc)), SMALL
        )
    _write_heading(writer, "About these verdicts")
    for notice in results.notices or [wording.format_background_note(results)]:
        writer.write_paragraph(notice)


def _write_cohort_evidence(writer: PdfWriter, evidence_plots: list[evidence.EvidencePlot]) -> None:
    if not evidence_plots:
        return
    writer.ensure_space(evidence.HEIGHT)
    _write_heading(writer, "Evidence")
    writer.write_paragraph(wording.EVIDENCE_NOTE, NOTE)
    for start in range(0, len(evidence_plots), 2):
        _draw_evidence_row(writer, evidence_plots, range(len(evidence_plots))[start : start + 2])


def _write_sample_evidence(
    writer: PdfWriter, evidence_plots: list[evidence.EvidencePlot], row: int, causes: list[str]
) -> None:
    """Draw at most two plots for `row`: one per cause before any cause gets a second."""
    indices_by_cause = [
        [n for n, e in enumerate(evidence_plots) if e.cause == c and row in e.against]
        for c in causes
    ]
    ranked = [
        index
        for same_rank in zip_longest(*indices_by_cause)
        for index in same_rank
        if index is not None
    ]
    if ranked:
        _draw_evidence_row(writer, evidence_plots, ranked[:2], row)


def _draw_evidence_row(
    writer: PdfWriter,
    evidence_plots: list[evidence.EvidencePlot],
    indices: Sequence[int],
    row: int | None = None,
) -> None:
    scale = TEXT_WIDTH / (2 * WIDTH + PANEL_GAP)
    height = scale * (evidence.HEIGHT + 18)
    writer.ensure_space(height)
    for column, index in enumerate(indices):
        plot = evidence_plots[index]
        with writer.apply_transform(
            MARGIN + scale * (WIDTH + PANEL_GAP) * column, writer.y + 4, scale
        ):
            writer.draw_shared_shapes(f"exhibit{index}", _iter_evidence_shapes(plot))
            if row is not None:
                writer.draw_shapes([make_ring(*plot.places[row])])
    writer.y += height


def _iter_evidence_shapes(plot: evidence.EvidencePlot) -> Iterator[Shape]:
    """Yield the shapes of `plot`, then the markers and legend that the page's script adds."""
    yield from plot.shapes
    for row, style in sorted(plot.marked.items(), key=lambda item: item[0] in plot.against):
        position, marker = plot.places[row], plot.against.get(row)
        if marker is None:
            yield ("dots", style, position)
        else:
            yield (
                "path",
                f"{marker}_mark",
                (np.reshape(MARKERS[marker], (-1, 2)) + position).ravel().tolist(),
            )
    x = 0.0
    for name, style in plot.classes.items():
        yield from (
            ("dots", style, [x + 3, evidence.HEIGHT + 4]),
            make_text("note", x + 10, evidence.HEIGHT + 7.5, name),
        )
        x += 22 + measure_text_width(name, STYLES["note"])


def _write_methods(writer: PdfWriter, results: ReportData) -> None:
    writer.ensure_space(PAGE_HEIGHT / 5)
    _write_heading(writer, "Inputs and methods")
    for cells in wording.build_input_rows(results):
        writer.write_row(cells, (100, TEXT_WIDTH - 100))
    if methods := results.provenance["measurement"].get("methods"):
        writer.write_paragraph(methods)
    if results.metrics["duplicate_pct"].notna().any():
        writer.write_paragraph(wording.DUPLICATES_NOTE, NOTE)
    writer.end_page()


def _write_cutoffs(writer: PdfWriter, results: ReportData) -> None:
    writer.add_bookmark("QC-DR view")
    writer.write_paragraph("QC-DR view", TITLE)
    writer.write_paragraph(
        f"{wording.FLAGS_ARE_NOT_VERDICTS} {wording.format_background_note(results)}"
    )
    if cutoffs := wording.build_cutoff_rows(results):
        _write_heading(writer, "Flag cutoffs")
        writer.write_row(wording.CUTOFF_HEADERS, CUTOFF_WIDTHS, SMALL._replace(bold=True, size=7))
        for cutoff in cutoffs:
            writer.write_row(cutoff, CUTOFF_WIDTHS, SMALL._replace(size=7))
        writer.write_paragraph(wording.describe_cutoff_rule(results), NOTE)


def _draw_heatmap(writer: PdfWriter, results: ReportData) -> None:
    flags = results.flags.loc[:, (results.flags != "NA").any()]
    if flags.empty:
        writer.end_page()
        return
    verdicts = results.verdicts["verdict"].to_dict()
    left = MARGIN + NAME_WIDTH + 6
    _write_heatmap_heading(writer, list(flags), left)
    for sample, *levels in flags.iloc[results.plots["heatmap_order"]].itertuples(name=None):
        lines = wrap_text(sample, SMALL, NAME_WIDTH)
        height = ROW_HEIGHT * len(lines)
        if writer.y + height > BOTTOM:
            writer.end_page()
            _write_heatmap_heading(writer, list(flags), left)
        baseline = writer.y + ROW_HEIGHT - 3
        for index, text in enumerate(lines):
            y = baseline + index * ROW_HEIGHT
            writer.draw_text(SMALL._replace(anchor="end"), left - 6, y, text)
        for column, level in enumerate(levels):
            x = left + column * CELL_WIDTH
            if level in FLAG_FILLS:
                writer.draw_box(FLAG_FILLS[level], x, writer.y, CELL_WIDTH - 1, height - 1)
            if sign := wording.FLAG_SIGNS[level]:
                writer.draw_text(
                    SMALL._replace(anchor="middle"), x + CELL_WIDTH / 2, baseline, sign
                )
        style = Style(VERDICT_COLORS[verdicts[sample]], SMALL.size, bold=True)
        writer.draw_text(style, left + len(levels) * CELL_WIDTH + 6, baseline, verdicts[sample])
        writer.y += height
    writer.end_page()


def _write_heatmap_heading(writer: PdfWriter, names: list[str], left: float) -> None:
    _write_heading(writer, "QC-DR flag heatmap")
    writer.write_paragraph(
        "✕ fail, ! warn, grey pass, – no flag. Samples that fail several metrics come first, then "
        "those that fail one, then the rest; each set is clustered by its flags.",
        NOTE,
    )
    writer.y += LABEL_HEIGHT
    for column, label in enumerate([*(METRICS[name].label for name in names), "Verdict"]):
        with writer.apply_transform(left + (column + 0.5) * CELL_WIDTH, writer.y - 4, degrees=45):
            writer.draw_text(SMALL, 0, 0, label)


def _write_sample_heading(
    writer: PdfWriter, sample: str, batch: str, verdict: dict[str, Any], is_preview: bool
) -> None:
    writer.add_bookmark(f"{sample} ({verdict['verdict']})")
    width = BADGE_WIDTH * 12
    _draw_badge(writer, verdict["verdict"], MARGIN + TEXT_WIDTH - width, MARGIN + 6, 12)
    writer.write_row([sample], [TEXT_WIDTH - width - 6], TITLE)
    details = [f"Batch: {batch}"] * bool(batch)
    details.append(f"Quality score: {wording.format_score(verdict['quality_score'])}")
    writer.write_paragraph(
        ". ".join([*details, *["Preview of a subsample"] * int(is_preview)]) + ".", NOTE
    )
    lines = {
        "Cause:": ", ".join(verdict["cause_titles"]),
        "Why:": verdict["reasons"],
        "What to do:": verdict["advice"],
        "Decision:": wording.format_decision(verdict),
        "Not checked:": ", ".join(verdict["not_checked_titles"]),
    }
    for title, text in lines.items():
        if text:
            writer.write_row([title, text], (66, TEXT_WIDTH - 66))


def _draw_sample_panels(writer: PdfWriter, panels: list[Panel], sample: str, batch: str) -> None:
    if not panels:
        return
    writer.ensure_space(PAGE_HEIGHT / 2)
    with writer.apply_transform(MARGIN, writer.y + 8, LEGEND_SCALE):
        writer.draw_shared_shapes("legend", QCDR_HEADING)
    top = writer.y + LEGEND_HEIGHT + 8
    row_count = math.ceil(len(panels) / 2)
    # Scale the panels down if a long reason would make them overflow the page.
    scale = min(TEXT_WIDTH / (2 * WIDTH + PANEL_GAP), (BOTTOM - top) / (row_count * (HEIGHT + 8)))
    for index, panel in enumerate(panels):
        x = MARGIN + scale * (WIDTH + PANEL_GAP) * (index % 2)
        with writer.apply_transform(x, top + scale * (HEIGHT + 8) * (index // 2), scale):
            writer.draw_shared_shapes(f"panel{index}", panel.base)
            writer.draw_shared_shapes(
                f"panel{index}_{batch.encode().hex()}", panel.batches.get(batch, [])
            )
            writer.draw_shapes(panel.samples[sample])


def _make_legend(labels: dict[str, str], y: float) -> list[Shape]:
    shapes = []
    for index, (style, text) in enumerate(labels.items()):
        x = index * 130
        shapes += [make_line(style, x, y, x + 22, y), make_text("note", x + 28, y + 3.5, text)]
    return shapes


QCDR_HEADING = [
    make_line("axis", 0, 0, TEXT_WIDTH / LEGEND_SCALE, 0),
    make_text("title", 0, 18, "QC-DR view"),
    make_text(
        "note", 96, 18, "Flags are not verdicts: they mark the extremes even of a clean cohort."
    ),
    *_make_legend(wording.LEGEND, 34),
]
