"""Figures that compare the samples of a single-cell experiment."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rnaverdict.cells.readers.metrics import CELL_METRICS
from rnaverdict.cells.result import ANNOTATION_PREFIX
from rnaverdict.readers.tables.frames import convert_if_numeric
from rnaverdict.report.cells.style import PALETTE, get_axis_label, shorten_names
from rnaverdict.report.page import VERDICT_COLORS

MAX_NAMED_SAMPLES = 60
MAX_LABELED_POINTS = 12
PANELS_PER_ROW = 3
VERDICT_MARKERS = {"PASS": "o", "WARN": "^", "FAIL": "X"}


def plot_mmd_heatmap(samples: pd.DataFrame, mmd: pd.DataFrame) -> Figure:
    """Plot the `mmd` matrix, with `samples` ordered by group."""
    samples = samples.sort_values(["group", "mds_1"])
    names = list(samples["sample_id"])
    side_length = float(np.clip(2.5 + len(names) / 8, 4, 8.5))
    figure = Figure(figsize=(side_length + 1.2, side_length), layout="compressed")
    axes = figure.subplots()
    image = axes.imshow(
        mmd.loc[names, names].to_numpy(), cmap="viridis", vmin=0, interpolation="nearest"
    )
    figure.colorbar(image, label="squared MMD", shrink=0.6)
    group_sizes = samples.groupby("group").size()
    group_ends = group_sizes.cumsum()
    for end in group_ends[:-1]:
        axes.axhline(end - 0.5, color="white")
        axes.axvline(end - 0.5, color="white")
    axes.set_xticks(group_ends - (group_sizes + 1) / 2, group_sizes.index)
    if len(names) <= MAX_NAMED_SAMPLES:
        axes.set_yticks(range(len(names)), shorten_names(names), fontsize=7)
    else:
        axes.set_yticks(group_ends - (group_sizes + 1) / 2, group_sizes.index)
    return figure


def plot_embeddings(samples: pd.DataFrame, method: str, model: dict[str, Any]) -> Figure:
    """Plot the `method` embedding of `samples`, with one panel per covariate."""
    columns = {"group": "sample group", "verdict": "verdict"}
    columns |= {
        n: n.removeprefix(ANNOTATION_PREFIX) for n in samples if n.startswith(ANNOTATION_PREFIX)
    }
    columns |= {"outlier_pct": "outliers (%)", "fitted_cells": "cells"}
    for metric in model["metrics"]:
        name = f"median_{metric}"
        columns[name] = f"median {get_axis_label(metric)}"
        if metric in CELL_METRICS and CELL_METRICS[metric].natural_name:
            samples = samples.assign(
                **{name: samples[name].map(CELL_METRICS[metric].to_natural_units)}
            )
    row_count = -(-len(columns) // PANELS_PER_ROW)
    figure = Figure(figsize=(11.5, 2.7 * row_count), layout="constrained")
    points = samples[[f"{method.lower()}_1", f"{method.lower()}_2"]].to_numpy()
    for index, (column, title) in enumerate(columns.items(), start=1):
        axes = figure.add_subplot(row_count, PANELS_PER_ROW, index)
        axes.set(title=title, xticks=[], yticks=[], xlabel=f"{method} 1", ylabel=f"{method} 2")
        axes.margins(0.15)
        _draw_colored_points(axes, points, samples[column])
    if len(samples) <= MAX_LABELED_POINTS:
        for name, point in zip(shorten_names(list(samples["sample_id"])), points, strict=True):
            figure.axes[0].annotate(name, point, xytext=(4, 3), textcoords="offset points", size=7)
    return figure


def _draw_colored_points(axes: Axes, points: np.ndarray, values: pd.Series) -> None:
    if values.nunique() > len(PALETTE) and not pd.api.types.is_numeric_dtype(values):
        values = convert_if_numeric(values)
    if pd.api.types.is_numeric_dtype(values):
        axes.figure.colorbar(
            axes.scatter(points[:, 0], points[:, 1], c=values, s=22, cmap="viridis"), ax=axes
        )
        return
    values = values.fillna("")
    levels = sorted(values.unique())
    handles = []
    for index, level in enumerate(levels):
        style: dict[str, Any] = {
            "color": PALETTE[index % len(PALETTE)],
            "marker": "osD^v"[index // len(PALETTE) % 5],
        }
        if values.name == "verdict":
            style = {"color": VERDICT_COLORS[level], "marker": VERDICT_MARKERS[level]}
        handles += axes.plot(*points[values == level].T, linestyle="", markersize=4.5, **style)
    if len(levels) <= len(PALETTE):
        names = shorten_names([level or "not given" for level in levels])
        axes.legend(handles, names, loc="center left", bbox_to_anchor=(1, 0.5), fontsize=7)
