"""The evidence plots, laid out by their `kind` alone, so that a new cause needs no code."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rnaverdict.report.bulk.panels import TITLE_Y, WIDTH
from rnaverdict.report.bulk.results import ReportData
from rnaverdict.report.bulk.shapes import (
    CLASS_COLORS,
    WIDE_MARGIN,
    Axis,
    PlotArea,
    Shape,
    make_axis,
    make_dots,
    make_log_axis,
    make_text,
)
from rnaverdict.verdict.limits import FAIL, PASS, WARN

HEIGHT = 200
AREA = (44, 40, WIDTH - 6, 168)
LABEL_Y, X_LABEL_Y = 29, 195
# With more samples than this, only those that the check implicates are clickable.
MAX_CLICKABLE_POINTS = 400
# Positive values that span more than this factor get a logarithmic axis.
LOG_AXIS_MIN_RATIO = 50
MARKER_BY_LEVEL = {PASS: "PASS", WARN: "WARN", FAIL: "FAIL"}
SERIES_KEYS = ("values", "usual", "warn", "fail")


@dataclass(frozen=True)
class EvidencePlot:
    """One evidence plot. `against`, `places`, `marked` and `readings` are keyed by row index."""

    cause: str
    label: str
    # The samples that the check implicates, each with its marker.
    against: dict[int, str]
    shapes: list[Shape] = field(default_factory=list)
    places: dict[int, tuple[float, float]] = field(default_factory=dict)
    # The samples that have an individual marker, each with its style name.
    marked: dict[int, str] = field(default_factory=dict)
    # Measure plots: the value, the peers' median, the warn and fail limits, and the outcome.
    readings: dict[int, list[str]] = field(default_factory=dict)
    # Scatter plots: the style name of each class.
    classes: dict[str, str] = field(default_factory=dict)
    matrix: dict[str, Any] | None = None


def make_evidence_plots(results: ReportData) -> list[EvidencePlot]:
    """Lay out the stored plots of `results`, those that implicate most samples first."""
    stored = results.plots["evidence"]
    verdicts = results.verdicts.assign(row=range(len(results.verdicts))).loc[stored["samples"]]
    causes = [names.split(",") for names in verdicts["causes"]]
    builders = {
        "measure": _make_measure_plot,
        "scatter": _make_scatter_plot,
        "matrix": _make_matrix_plot,
    }
    evidence_plots = [
        builders[plot["kind"]](plot, verdicts.assign(blamed=[plot["cause"] in c for c in causes]))
        for plot in stored["plots"]
    ]
    return sorted(
        filter(None, evidence_plots), key=lambda evidence_plot: -len(evidence_plot.against)
    )


def _make_heading(plot: dict[str, Any], implicated: dict[int, str], detail: str) -> list[Shape]:
    """Use the cause as the title only if `implicated`; otherwise it would read as a finding."""
    title = _capitalize(plot["title"] if implicated else plot["label"])
    return [make_text("title", 0, TITLE_Y, title), make_text("note", 0, LABEL_Y, detail)]


def _capitalize(title: str) -> str:
    """Uppercase the first letter of `title`, unless the second is uppercase (rRNA)."""
    return title if title[1:2].isupper() else title[:1].upper() + title[1:]


def _make_measure_plot(plot: dict[str, Any], verdicts: pd.DataFrame) -> EvidencePlot | None:
    """Plot each sample's value over its warn and fail zones; return None without values."""
    table = pd.DataFrame(
        {name: np.array(plot[name], float) for name in SERIES_KEYS}, verdicts.index
    )
    table = table.assign(level=plot["levels"]).join(verdicts).dropna(subset="values")
    if table.empty:
        return None
    # Hide a limit that is unreachable, or that a sample exceeded and still passed.
    is_exempt = (table["level"] > PASS) & (table["verdict"] == "PASS")
    for limit in ("warn", "fail"):
        is_reachable = table[limit].between(0, 100 if plot["unit"] == "%" else np.inf)
        table[limit] = table[limit].where(is_reachable & ~is_exempt)
    table = table.assign(has_limit=table["warn"].notna() | table["fail"].notna())
    table = table.sort_values(["has_limit", "usual"], ascending=plot["high_is_bad"])
    exceeds_limit = (table["level"] > PASS) & (table["verdict"] != "PASS")
    rows, levels = (
        table["row"].tolist(),
        table["level"].where(exceeds_limit & table["blamed"], PASS),
    )
    implicated = {r: MARKER_BY_LEVEL[level] for r, level in zip(rows, levels, strict=True) if level}

    visible_values = table[
        list(SERIES_KEYS if exceeds_limit.any() else SERIES_KEYS[:-1])
    ].to_numpy()
    # If `high_is_bad`, values far below the limits are equivalent and need no log axis.
    min_value = table[["warn", "fail"] if plot["high_is_bad"] else list(SERIES_KEYS[:-1])].min(
        axis=None
    )
    is_log = (
        np.nanmin(visible_values) > 0 and np.nanmax(visible_values) > LOG_AXIS_MIN_RATIO * min_value
    )
    y_axis = (
        make_log_axis(visible_values)
        if is_log
        else make_axis(visible_values, max_ticks=5, margin=WIDE_MARGIN)
    )
    area = PlotArea(*AREA, Axis(0, len(table), []), y_axis)
    with np.errstate(divide="ignore"):
        y_positions = area.scale_y(
            np.log10(table[list(SERIES_KEYS)]) if is_log else table[list(SERIES_KEYS)]
        )
    y_positions = y_positions.clip(area.top, area.bottom)
    fail_edge = area.top if plot["high_is_bad"] else area.bottom
    label = plot["label"] + f" ({plot['unit']})" * bool(plot["unit"])
    detail = (label if implicated else f"A check for {plot['title']}") + ", log scale" * bool(
        is_log
    )
    x_label = "Samples, by their peers' median" if table["usual"].nunique() > 1 else "Samples"
    shapes = [
        *_make_heading(plot | {"label": label}, implicated, detail),
        *(
            _make_limit_zone(f"{n}_zone", area, y_positions[n].fillna(fail_edge), fail_edge)
            for n in ("warn", "fail")
        ),
        ("path", "peer_line", _compute_step_points(area, y_positions["usual"])),
        *area.make_axes(),
        make_text("x_text", (area.left + area.right) / 2, area.bottom + 14, x_label),
    ]
    outcomes = np.select(
        [exceeds_limit, table["has_limit"]],
        ["past a limit, but explained by another cause", "within limits"],
        "no limit applies",
    )
    readings = _format_readings(plot, table, outcomes.tolist())
    evidence_plot = EvidencePlot(
        plot["title"], plot["label"], implicated, shapes, readings=readings
    )
    xs = area.scale_x(np.arange(len(table)) + 0.5)
    return _add_points(
        evidence_plot, rows, xs, y_positions["values"].to_numpy(), ["peer_dots"] * len(rows)
    )


def _compute_step_points(area: PlotArea, y_positions: pd.Series) -> list[float]:
    """Return a step line through `y_positions`, skipping NaN and merging equal neighbors."""
    ys = y_positions.to_numpy().round(1)
    starts = np.flatnonzero(np.diff(ys, prepend=np.inf))
    ends = np.append(starts[1:], len(ys))
    corners = np.column_stack([area.scale_x(starts), ys[starts], area.scale_x(ends), ys[starts]])
    return corners[~np.isnan(ys[starts])].round(1).ravel().tolist()


def _make_limit_zone(style: str, area: PlotArea, y_positions: pd.Series, edge: float) -> Shape:
    return (
        "path",
        style,
        [area.left, edge, *_compute_step_points(area, y_positions), area.right, edge],
    )


def _format_readings(
    plot: dict[str, Any], table: pd.DataFrame, outcomes: list[str]
) -> dict[int, Any]:
    def format_value(value: float) -> str:
        if value >= 1e6:
            return f"{value / 1e6:.2f} M"
        return f"{value:z,.{plot['decimals']}f}{plot['unit']}"

    comparator = "> " if plot["high_is_bad"] else "< "
    columns = []
    for name, prefix in zip(SERIES_KEYS, ("", "", comparator, comparator), strict=True):
        # Peers share their median and limits, so format each distinct value once.
        labels = {value: prefix + format_value(value) for value in table[name].dropna().unique()}
        columns.append([labels.get(value, "") for value in table[name].tolist()])
    return dict(zip(table["row"].tolist(), zip(*columns, outcomes, strict=True), strict=True))


def _add_points(
    evidence_plot: EvidencePlot, rows: list[int], xs: np.ndarray, ys: np.ndarray, styles: list[str]
) -> EvidencePlot:
    positions = zip(xs.round(1).tolist(), ys.round(1).tolist(), strict=True)
    evidence_plot.places.update(zip(rows, positions, strict=True))
    is_marked = np.array(
        [len(rows) <= MAX_CLICKABLE_POINTS or row in evidence_plot.against for row in rows]
    )
    evidence_plot.marked.update((rows[i], styles[i]) for i in np.flatnonzero(is_marked))
    for style in dict.fromkeys(styles):
        is_unmarked = ~is_marked & (np.array(styles) == style)
        evidence_plot.shapes.append(make_dots(style, xs[is_unmarked], ys[is_unmarked]))
    return evidence_plot


def _get_implicated_verdicts(verdicts: pd.DataFrame) -> dict[int, str]:
    implicated = verdicts[verdicts["blamed"]]
    return dict(zip(implicated["row"].tolist(), implicated["verdict"], strict=True))


def _make_scatter_plot(plot: dict[str, Any], verdicts: pd.DataFrame) -> EvidencePlot | None:
    """Plot x against y for each sample, colored by class; return None without values."""
    table = verdicts.assign(**{name: np.array(plot[name], float) for name in "xy"})
    table = table.assign(kind=pd.Series(plot["classes"], table.index, object))
    table = table.dropna(subset=["x", "y"])
    if table.empty:
        return None
    area = PlotArea(*AREA, make_axis(table["x"]), make_axis(table["y"], max_ticks=5))
    middle = (area.left + area.right) / 2
    shapes = [
        *_make_heading(plot, _get_implicated_verdicts(table), plot["y_label"]),
        *area.make_axes(),
    ]
    shapes.append(make_text("x_text", middle, X_LABEL_Y, plot["x_label"]))
    class_names = sorted(table["kind"].dropna().unique())
    style_by_class = {kind: f"class_{i % len(CLASS_COLORS)}" for i, kind in enumerate(class_names)}
    evidence_plot = EvidencePlot(
        plot["title"],
        plot["label"],
        _get_implicated_verdicts(table),
        shapes,
        classes=style_by_class,
    )
    styles = [style_by_class.get(kind, "peer_dots") for kind in table["kind"]]
    xs, ys = area.scale_x(table["x"].to_numpy()), area.scale_y(table["y"].to_numpy())
    return _add_points(evidence_plot, table["row"].tolist(), xs, ys, styles)


def _make_matrix_plot(plot: dict[str, Any], verdicts: pd.DataFrame) -> EvidencePlot | None:
    """Plot a pairwise matrix, darkest at the extreme nearest the mean of the diagonal."""
    values = np.array(plot["values"], float)
    if np.isnan(values).all():
        return None
    diagonal_mean = np.nan_to_num(np.diagonal(values)).mean()
    value_range = sorted(
        [np.nanmin(values), np.nanmax(values)], key=lambda end: -abs(end - diagonal_mean)
    )
    row_by_sample = verdicts["row"].to_dict()
    matrix = {
        "names": plot["samples"],
        "rows": [row_by_sample.get(name) for name in plot["samples"]],
        "values": plot["values"],
        "range": value_range,
    }
    implicated = _get_implicated_verdicts(verdicts)
    title = _capitalize(plot["title"]) if implicated else "Each sample against each other"
    shapes = [make_text("title", 0, TITLE_Y, title)]
    return EvidencePlot(plot["title"], plot["label"], implicated, shapes, matrix=matrix)
