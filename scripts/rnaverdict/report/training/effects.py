"""The training report's figures of feature importance and accumulated local effects (ALE)."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from rnaverdict.report.page import GRAY
from rnaverdict.report.training.plotting import (
    LABEL_COLORS,
    LINE_COLORS,
    create_figure,
    draw_heatmap,
    get_column_title,
)
from rnaverdict.training.result import TrainResult

IMPORTANCE_TITLES = {"gini": "Gini", "selection": "Selection", "ale": "ALE"}
CURVES_PER_ROW = 4
MAX_PLOTTED_SAMPLES = 1_000


def plot_importance_heatmap(result: TrainResult) -> Figure:
    """Plot each model's three importances by metric, min-max shaded per column."""
    ranked_metrics = _get_ranked_metrics(result)
    figure = create_figure(3 + 2.4 * len(result.models), 0.25 * len(ranked_metrics) + 1.1)
    panels = figure.subplots(1, len(result.models), sharey=True, squeeze=False)[0]
    for axes, (name, rows) in zip(
        panels, result.importance.groupby("model", sort=False), strict=True
    ):
        values = rows.set_index("metric").loc[ranked_metrics, list(IMPORTANCE_TITLES)]
        values = values.rename(index=get_column_title, columns=IMPORTANCE_TITLES)
        normalized = ((values - values.min()) / (values.max() - values.min())).fillna(0)
        draw_heatmap(axes, normalized, values.map("{:.3f}".format), cmap="Purples", vmin=0, vmax=1)
        axes.set_title(name)
    return figure


def plot_ale_curves(result: TrainResult) -> Figure:
    """Plot each metric's ALE curve for every model, over a rug of sample values."""
    ranked_metrics = _get_ranked_metrics(result)
    row_count = math.ceil(len(ranked_metrics) / CURVES_PER_ROW)
    figure = create_figure(11.5, 1.8 * row_count + 0.4)
    panels = figure.subplots(row_count, CURVES_PER_ROW, sharey=True, squeeze=False).ravel()
    for axes, metric in zip(panels, ranked_metrics, strict=False):
        curves = result.ale[result.ale["metric"] == metric].groupby("model", sort=False)
        axes.axhline(0, color=GRAY, linewidth=0.6)
        for (name, curve), color in zip(curves, LINE_COLORS, strict=False):
            axes.plot(curve["value"], curve["effect"], color=color, label=name)
        rug_values = result.samples[metric].head(MAX_PLOTTED_SAMPLES)
        axes.plot(rug_values, rug_values * 0, "|", color=GRAY, transform=axes.get_xaxis_transform())
        _label_axis(axes.xaxis, metric, rug_values)
    for axes in panels[len(ranked_metrics) :]:
        axes.set_axis_off()
    figure.supylabel("Effect on the score", size="medium")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def plot_ale_surfaces(result: TrainResult) -> Figure:
    """Plot the main model's strongest second-order ALE surfaces, with the samples."""
    cells = result.ale_surfaces[result.ale_surfaces["model"] == result.name]
    pairs = cells.groupby(["first", "second"], sort=False)
    figure = create_figure(10.5, 3.6 * math.ceil(len(pairs) / 2))
    limit = cells["effect"][cells["samples"] > 0].abs().max() or 1
    samples = result.samples.join(result.scores.set_index("sample")["label"]).head(
        MAX_PLOTTED_SAMPLES
    )
    for subplot_index, (pair, surface) in enumerate(pairs, start=1):
        axes = figure.add_subplot(math.ceil(len(pairs) / 2), 2, subplot_index)
        _draw_surface(axes, surface, limit)
        for label, marker in (("high", "."), ("low", "x")):
            points = samples.loc[samples["label"] == label, list(pair)].T.to_numpy()
            color = "#1f2933" if label == "high" else LABEL_COLORS["low"]
            axes.plot(*points, marker, color=color, markersize=2 if label == "high" else 5)
        for axis, metric in zip((axes.xaxis, axes.yaxis), pair, strict=True):
            _label_axis(axis, metric, samples[metric])
    mesh = figure.axes[0].collections[0]
    figure.colorbar(mesh, ax=figure.axes, label="Joint effect on the score", shrink=0.6)
    return figure


def _draw_surface(axes: Axes, cells: pd.DataFrame, limit: float) -> None:
    masked = cells.assign(effect=cells["effect"].where(cells["samples"] > 0))
    grid = masked.pivot(index="second_from", columns="first_from", values="effect")
    x = np.append(grid.columns, cells["first_to"].max())
    y = np.append(grid.index, cells["second_to"].max())
    axes.set_facecolor("#d9dee3")
    axes.pcolormesh(x, y, grid, cmap="BrBG", vmin=-limit, vmax=limit)


def _label_axis(axis: Axis, metric: str, values: pd.Series) -> None:
    axis.set_label_text(get_column_title(metric))
    axis.set_major_locator(MaxNLocator(4))
    if values.max() >= 10_000:
        axis.set_major_formatter(EngFormatter(sep=""))


def _get_ranked_metrics(result: TrainResult) -> list[str]:
    return list(result.importance["metric"][result.importance["model"] == result.name])
