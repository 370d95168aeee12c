"""Vector graphics as plain data, which the page's script and the PDF writer both render.

A shape is ("path", style, [x, y, x, y...]), ("dots", style, [x, y...]) or
("text", style, [x, y], text). The origin is at the top left, as in SVG.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from rnaverdict.report.page import AMBER, GRAY, PURPLE, TEAL, VERDICT_COLORS

type Shape = tuple[Any, ...]
type Numbers = Sequence[float] | np.ndarray

TEXT_COLOR, MUTED_TEXT_COLOR, LIGHT_GRAY = "#1f2933", "#52606d", "#d9dee3"
WARN_COLOR, FAIL_COLOR = VERDICT_COLORS["WARN"], VERDICT_COLORS["FAIL"]
# Background colors for cells with dark text.
FLAG_FILLS = {"pass": "#e8ecef", "warn": "#ffd87a", "fail": "#f4978e"}
# Most samples pass, so the PASS color is muted.
MARKER_COLORS = VERDICT_COLORS | {"PASS": "#3f9d6d", "WARN": "#eba000"}
# Outlines around the origin: a disc, a triangle, a cross and a square.
MARKERS: dict[str, list[float]] = {
    "PASS": [round(3.3 * f(i * math.pi / 6), 1) for i in range(12) for f in (math.cos, math.sin)],
    "WARN": [0, -6, 5.5, 4, -5.5, 4],
    "FAIL": [-6, -4, -4, -6, 0, -2, 4, -6, 6, -4, 2, 0, 6, 4, 4, 6, 0, 2, -4, 6, -6, 4, -2, 0],
    "ERROR": [-4, -4, 4, -4, 4, 4, -4, 4],
}
# Distinct from every verdict color.
CLASS_COLORS = (PURPLE, "#0086b3", "#333333", "#cc79a7")
AXIS_MARGIN = 0.04
# Keeps the zone beyond a limit visible.
WIDE_MARGIN = 0.1
TICK_LENGTH = 3
RING_RADIUS = 9


class Style(NamedTuple):
    """A shape's style. `size` is a line width (0 fills the path), dot radius or font size."""

    colour: str
    size: float
    dash: tuple[int, ...] = ()
    anchor: Literal["start", "middle", "end"] = "start"
    bold: bool = False


STYLES = {
    "title": Style(TEXT_COLOR, 12.5, bold=True),
    "subtitle": Style(TEXT_COLOR, 10.5),
    "note": Style(MUTED_TEXT_COLOR, 10),
    "axis": Style(MUTED_TEXT_COLOR, 0.6),
    "grid": Style("#e8ecef", 1),
    "band": Style("#e3f1ef", 0),
    "drift": Style(PURPLE, 0),
    "x_text": Style(MUTED_TEXT_COLOR, 9.5, anchor="middle"),
    "y_text": Style(MUTED_TEXT_COLOR, 9.5, anchor="end"),
    "background_area": Style(LIGHT_GRAY, 0),
    "background_line": Style(GRAY, 1.4),
    "background_dots": Style(GRAY, 1.7),
    "batch_line": Style(PURPLE, 1.3),
    "batch_dots": Style(PURPLE, 2.3),
    "batch_text": Style(PURPLE, 10, anchor="end"),
    "peer_line": Style(MUTED_TEXT_COLOR, 1, dash=(3, 2)),
    "peer_dots": Style("#7f95a6", 2.1),
    "warn_zone": Style("#fff0c7", 0),
    "fail_zone": Style("#fbdad6", 0),
    **{f"class_{index}": Style(color, 2.6) for index, color in enumerate(CLASS_COLORS)},
    **{f"{verdict}_mark": Style(color, 0) for verdict, color in MARKER_COLORS.items()},
    "ring": Style(TEAL, 2),
    "sample_line": Style(TEAL, 2.4),
    "sample_dots": Style(TEAL, 5),
    "sample_text": Style(TEAL, 11, bold=True),
    "sample_detail": Style(TEAL, 10, anchor="end", bold=True),
    "warn_line": Style(WARN_COLOR, 1.1, dash=(2, 2)),
    "fail_line": Style(FAIL_COLOR, 1.1, dash=(6, 2)),
    "warn_text": Style(WARN_COLOR, 10, anchor="end"),
    "fail_text": Style(FAIL_COLOR, 10),
    "warn_badge": Style(AMBER, 0),
    "fail_badge": Style(FAIL_COLOR, 0),
    "warn_badge_text": Style(TEXT_COLOR, 10, anchor="middle", bold=True),
    "fail_badge_text": Style("#ffffff", 10, anchor="middle", bold=True),
}


def make_path(style: str, xs: Numbers, ys: Numbers) -> Shape:
    """Return a path through `xs` and `ys`, rounded to one decimal."""
    return ("path", style, np.column_stack([xs, ys]).round(1).ravel().tolist())


def make_line(style: str, x0: float, y0: float, x1: float, y1: float) -> Shape:
    """Return a line segment from (`x0`, `y0`) to (`x1`, `y1`)."""
    return ("path", style, [round(float(v), 1) for v in (x0, y0, x1, y1)])


def make_box(style: str, left: float, top: float, right: float, bottom: float) -> Shape:
    """Return a rectangle with the given edges, as a path."""
    return ("path", style, [left, top, right, top, right, bottom, left, bottom])


def make_dots(style: str, xs: Numbers, ys: Numbers) -> Shape:
    """Return dots at `xs` and `ys`, rounded to integers."""
    # Dots on the same pixel are deduplicated, which bounds the cost of a large cohort.
    pixels = dict.fromkeys(zip(np.round(xs).tolist(), np.round(ys).tolist(), strict=True))
    return ("dots", style, [int(value) for pixel in pixels for value in pixel])


def make_text(style: str, x: float, y: float, text: str) -> Shape:
    """Return a shape that shows `text` at (`x`, `y`)."""
    return ("text", style, [round(float(x), 1), round(float(y), 1)], text)


class Axis(NamedTuple):
    """An axis range and its ticks, as (value, label) pairs."""

    low: float
    high: float
    ticks: list[tuple[float, str]]


def make_axis(
    values: Any, *, max_ticks: int = 6, from_zero: bool = False, margin: float = AXIS_MARGIN
) -> Axis:
    """Return an axis that spans `values` plus a relative `margin`, with round-number ticks."""
    low, high = 0.0 if from_zero else float(np.nanmin(values)), float(np.nanmax(values))
    margin *= high - low or abs(high) or 1
    low, high = low if from_zero else low - margin, high + margin
    min_step = (high - low) / max_ticks
    power = 10.0 ** math.floor(math.log10(min_step))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= min_step)
    tick_values = [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]
    unit, suffix = (1e6, " M") if high >= 1e6 else (1e3, " k") if high >= 1e4 else (1, "")
    return Axis(low, high, [(v, f"{v / unit:.8g}{suffix}" if v else "0") for v in tick_values])


def make_log_axis(values: np.ndarray) -> Axis:
    """Return an axis that spans log10 of `values`, with ticks at powers of ten."""
    low, high, _ = make_axis(np.log10(values), margin=WIDE_MARGIN)
    powers = range(math.ceil(low), math.floor(high) + 1, math.ceil((high - low) / 6))
    labels = [f"{10 ** (p - 6)} M" if p >= 6 else f"{10.0**p:,g}" for p in powers]
    return Axis(low, high, list(zip(powers, labels, strict=True)))


def make_ring(x: float, y: float) -> Shape:
    """Return a circle of `RING_RADIUS` around (`x`, `y`), which highlights a sample."""
    angles = np.linspace(0, 2 * np.pi, 25)
    return make_path("ring", x + RING_RADIUS * np.cos(angles), y + RING_RADIUS * np.sin(angles))


@dataclass(frozen=True)
class PlotArea:
    """A rectangle with two axes, which maps data values to drawing coordinates."""

    left: float
    top: float
    right: float
    bottom: float
    x_axis: Axis
    y_axis: Axis

    def scale_x(self, value: Any) -> Any:
        """Map the data `value` to an x coordinate."""
        low, high, _ = self.x_axis
        return self.left + (value - low) / (high - low) * (self.right - self.left)

    def scale_y(self, value: Any) -> Any:
        """Map the data `value` to a y coordinate."""
        low, high, _ = self.y_axis
        return self.bottom - (value - low) / (high - low) * (self.bottom - self.top)

    def make_curve(self, style: str, xs: Numbers, ys: Numbers) -> Shape:
        """Return a path through the data values `xs` and `ys`."""
        return make_path(style, self.scale_x(np.asarray(xs)), self.scale_y(np.asarray(ys)))

    def make_vertical_line(self, style: str, value: float) -> Shape:
        """Return a full-height vertical line at the x-axis `value`."""
        return make_line(style, self.scale_x(value), self.top, self.scale_x(value), self.bottom)

    def make_axes(self) -> list[Shape]:
        """Return the axis lines, ticks and tick labels."""
        shapes = [make_line("axis", self.left, self.bottom, self.right, self.bottom)]
        if self.y_axis.ticks:
            shapes.append(make_line("axis", self.left, self.top, self.left, self.bottom))
        for value, label in self.x_axis.ticks:
            x = self.scale_x(value)
            shapes.append(make_line("axis", x, self.bottom, x, self.bottom + TICK_LENGTH))
            shapes.append(make_text("x_text", x, self.bottom + 13, label))
        for value, label in self.y_axis.ticks:
            y = self.scale_y(value)
            shapes.append(make_line("axis", self.left - TICK_LENGTH, y, self.left, y))
            shapes.append(make_text("y_text", self.left - 5, y + 3, label))
        return shapes
