"""Figures of excluded barcodes: knee plots of raw input, and the loss per cell type."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from rnaverdict.cells.readers.metrics import LOG_COUNTS
from rnaverdict.report.cells.style import MAD_FILTER_COLOR, OUTLIER_COLOR, shorten_names
from rnaverdict.report.page import GRAY, TEAL

KNEE_POINTS = 300
MAX_KNEE_PLOTS = 24
PANELS_PER_ROW = 4
MAX_TYPES = 40


def plot_knees(cells: pd.DataFrame, names: list[str]) -> Figure:
    """Plot counts against barcode rank for the first `MAX_KNEE_PLOTS` samples in `names`."""
    names = names[:MAX_KNEE_PLOTS]
    column_count = min(len(names), PANELS_PER_ROW)
    row_count = -(-len(names) // column_count)
    figure = Figure(
        figsize=(max(2.9 * column_count, 4.5), 0.3 + 2.4 * row_count), layout="constrained"
    )
    by_sample = cells.dropna(subset=LOG_COUNTS).groupby("sample_id")
    for index, (name, title) in enumerate(zip(names, shorten_names(names), strict=True), start=1):
        sample_cells = by_sample.get_group(name)
        counts = 10 ** np.sort(sample_cells[LOG_COUNTS].to_numpy())[::-1]
        called_count = int((sample_cells["reason"] != "empty_droplet").sum())
        axes = figure.add_subplot(
            row_count, column_count, index, title=f"{title}: {called_count:,} cells"
        )
        segments = (
            (1, called_count, TEAL, "cells"),
            (called_count + 1, len(counts), GRAY, "empty droplets"),
        )
        for first, last, color, label in segments:
            if first <= last:
                ranks = np.unique(np.geomspace(first, last, KNEE_POINTS).round().astype(int))
                axes.loglog(ranks, counts[ranks - 1], color=color, linewidth=2, label=label)
        axes.set(xlabel="barcode rank", ylabel="counts")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:,.0f}")
            axis.set_minor_locator(NullLocator())
        axes.locator_params(axis="x", numticks=4)
    figure.axes[0].legend(frameon=False, loc="lower left")
    return figure


def plot_loss_by_type(types: pd.DataFrame) -> Figure:
    """Plot the loss of the first `MAX_TYPES` of `types`, with the MAD filter's loss."""
    types = types.head(MAX_TYPES)
    figure = Figure(figsize=(7.5, 1 + 0.2 * len(types)), layout="constrained")
    axes, rows = figure.subplots(), np.arange(len(types))
    colors = np.where(types["warning"], OUTLIER_COLOR, TEAL).tolist()
    axes.barh(rows, types["lost_pct"], color=colors)
    markers = axes.plot(types["mad_outlier_pct"], rows, "x", color=MAD_FILTER_COLOR, clip_on=False)
    names = zip(shorten_names(list(types["cell_type"])), types["cells"], strict=True)
    axes.set_yticks(rows, [f"{name} ({cells:,})" for name, cells in names], fontsize=8)
    x_max = max(10, 1.05 * types[["lost_pct", "mad_outlier_pct"]].max(axis=None))
    axes.set(xlabel="cells lost (%)", xlim=(0, x_max), ylim=(len(types) - 0.4, -0.6))
    figure.legend(markers, ["a MAD filter's loss"], loc="outside upper right", frameon=False)
    return figure
