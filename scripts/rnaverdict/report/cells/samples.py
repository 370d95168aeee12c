"""Per-sample plots of the cells, the fitted ellipses and the outliers.

One figure is reused for all samples, since creating axes is slower than drawing on them.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rnaverdict.cells.result import CellResult
from rnaverdict.report.cells.style import (
    MAD_FILTER_COLOR,
    OUTLIER_COLOR,
    get_axis_label,
    get_component_color,
    set_natural_ticks,
)
from rnaverdict.report.page import GRAY, embed_figure

BIN_COUNT = 70
MAX_POINTS = 3000
PANELS_PER_ROW = 3
PANEL_WIDTH, PANEL_HEIGHT = 3.7, 2.6
VISIBLE_QUANTILES = (0.0005, 0.9995)
DENSITY_COLORMAP = LinearSegmentedColormap.from_list("density", ["#d3d9de", "#1f2933"])
UNIT_CIRCLE = np.array([f(np.linspace(0, 2 * np.pi, 80)) for f in (np.cos, np.sin)])


def render_sample_figures(result: CellResult, names: Collection[str]) -> dict[str, Markup]:
    """Return the embedded figure of each sample in `names`."""
    metrics = result.model["metrics"]
    if len(metrics) == 1:
        return _render_histograms(result, names, metrics[0])
    # Plot each metric against the first; repeat the third (or else second) for the MAD filter.
    pairs = [(0, other) for other in range(1, len(metrics))]
    panels = [(pair, "outlier") for pair in pairs] + [(pairs[:2][-1], "mad_outlier")]
    figure, grid = _create_figure(panels, metrics)
    cells_by_sample = result.cells.dropna(subset="component").groupby("sample_id", sort=False)
    samples = result.samples.set_index("sample_id")
    images = {}
    for group in result.model["groups"]:
        for name in [name for name in group["samples"] if name in names]:
            cells = cells_by_sample.get_group(name)
            shift = samples.loc[name, [f"shift_{metric}" for metric in metrics]].to_numpy(float)
            for axes, (pair, flag_column) in zip(grid, panels, strict=True):
                for artist in [*axes.lines, *axes.images]:
                    artist.remove()
                _draw_cells(axes, cells[metrics].to_numpy()[:, pair], cells[flag_column])
                for axis, metric in zip((axes.xaxis, axes.yaxis), pair, strict=True):
                    set_natural_ticks(axis, metrics[metric], *axis.get_view_interval())
                if flag_column == "outlier":
                    _draw_ellipses(axes, group, metrics, shift, list(pair))
            images[name] = embed_figure(figure, f"Cells of {name}", dpi=96)
    return images


def _render_histograms(
    result: CellResult, names: Collection[str], metric: str
) -> dict[str, Markup]:
    cells_by_sample = result.cells.dropna(subset="component").groupby("sample_id", sort=False)
    images = {}
    for name in names:
        cells = cells_by_sample.get_group(name)
        figure = Figure(figsize=(1.5 * PANEL_WIDTH, PANEL_HEIGHT), layout="constrained")
        axes = figure.add_subplot(xlabel=get_axis_label(metric), ylabel="cells")
        parts = [cells[metric][cells["outlier"] == outlier] for outlier in (False, True)]
        axes.hist(
            parts, BIN_COUNT, histtype="stepfilled", stacked=True, color=[GRAY, OUTLIER_COLOR]
        )
        set_natural_ticks(axes.xaxis, metric, *axes.get_xlim())
        images[name] = embed_figure(figure, f"Cells of {name}", dpi=96)
    return images


def _create_figure(panels: list[Any], metrics: list[str]) -> tuple[Figure, list[Axes]]:
    row_count, column_count = -(-len(panels) // PANELS_PER_ROW), min(len(panels), PANELS_PER_ROW)
    figure = Figure(figsize=(PANEL_WIDTH * column_count, PANEL_HEIGHT * row_count))
    grid = []
    for index, ((x, y), flag_column) in enumerate(panels):
        row, column = divmod(index, PANELS_PER_ROW)
        corner = (column + 0.19) / column_count, (row_count - row - 0.83) / row_count
        axes = figure.add_axes((*corner, 0.76 / column_count, 0.73 / row_count))
        title = (
            "Outliers and fitted components"
            if flag_column == "outlier"
            else "MAD filter, for comparison"
        )
        # With fixed label positions, matplotlib does not measure the labels on each draw.
        axes.set_title(title, y=1, fontsize=9)
        for axis, metric, label_position in (
            (axes.xaxis, x, (0.5, -0.13)),
            (axes.yaxis, y, (-0.17, 0.5)),
        ):
            axis.set_label_text(get_axis_label(metrics[metric]))
            axis.set_label_coords(*label_position)
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        grid.append(axes)
    return figure, grid


def _draw_cells(axes: Axes, points: np.ndarray, is_flagged: pd.Series) -> None:
    low, high = np.quantile(points, VISIBLE_QUANTILES, axis=0)
    margin = np.where(high > low, (high - low) / 12, 0.5)
    low, high = low - margin, high + margin
    points = np.clip(points, low, high)
    x, y = points[~is_flagged].T
    counts = np.histogram2d(x, y, BIN_COUNT, np.column_stack([low, high]))[0]
    axes.imshow(
        DENSITY_COLORMAP(
            np.ma.masked_equal(np.sqrt(counts.T / max(counts.max(), 1)), 0), bytes=True
        ),
        extent=(low[0], high[0], low[1], high[1]),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )
    drawn_points = points[is_flagged][:: 1 + is_flagged.sum() // MAX_POINTS]
    color = OUTLIER_COLOR if is_flagged.name == "outlier" else MAD_FILTER_COLOR
    axes.plot(*drawn_points.T, ".", color=color, markersize=3.5, markeredgewidth=0)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))


def _draw_ellipses(
    axes: Axes, group: dict[str, Any], metrics: list[str], shift: np.ndarray, pair: list[int]
) -> None:
    for component in group["components"]:
        center = (np.array([component["mean"][metric] for metric in metrics]) + shift)[pair]
        values, vectors = np.linalg.eigh(np.array(component["covariance"])[np.ix_(pair, pair)])
        outline = vectors * np.sqrt(np.abs(values) * group["ellipse_distance"]) @ UNIT_CIRCLE
        style = "-" if component["role"] == "healthy" else "--"
        axes.plot(
            *(center[:, None] + outline), style, color=get_component_color(component), linewidth=1.2
        )
