"""Figures of one sample group's fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from rnaverdict.cells.readers.metrics import CELL_METRICS, LOGIT_MITO
from rnaverdict.report.cells.style import (
    MAD_FILTER_COLOR,
    OUTLIER_COLOR,
    get_axis_label,
    get_component_color,
    shorten_names,
)
from rnaverdict.report.page import GRAY, TEAL, VERDICT_COLORS, VERDICT_SIGNS

# Distances past this multiple of the largest expected one are drawn at the edge.
QQ_RANGE = 2
GUIDE_COLOR = "#e4e8ec"


def plot_diagnostics(group: dict[str, Any]) -> Figure:
    """Plot the selection of K and the QQ plot of the distances in `group`."""
    figure = Figure(figsize=(9, 2.9), layout="constrained")
    k_axes, qq_axes = figure.subplots(1, 2)
    _draw_k_selection(k_axes, group["search"])
    _draw_qq_plot(qq_axes, group)
    return figure


def _draw_qq_plot(axes: Axes, group: dict[str, Any]) -> None:
    expected, observed = (np.array(group["qq"][side]) for side in ("expected", "observed"))
    y_max = QQ_RANGE * expected.max()
    axes.plot(expected, expected, color=GRAY)
    axes.plot(expected[observed <= y_max], observed[observed <= y_max], ".", color=TEAL)
    clipped = expected[observed > y_max]
    axes.plot(clipped, np.full(len(clipped), y_max), "^", color=TEAL, markersize=4)
    distribution = "χ²" if group["tail_df"] is None else f"t, {group['tail_df']:g} df"
    axes.set(
        title="Squared Mahalanobis distances",
        xlabel=f"expected ({distribution})",
        ylabel="observed",
    )


def _draw_k_selection(axes: Axes, search: dict[str, Any]) -> None:
    steps = search["gains"]
    colors = [TEAL if step["k"] <= search["k"] else GRAY for step in steps]
    names = [f"{step['k'] - 1} → {step['k']}" for step in steps]
    bars = axes.bar(range(len(steps)), [max(s["gain"], 1) for s in steps], 0.6, color=colors)
    axes.bar_label(bars, [f"{step['gain']:,.0f}" for step in steps])
    axes.axhline(search["needed_gain"], color=OUTLIER_COLOR, linestyle="--", linewidth=1)
    max_gain = max([search["needed_gain"], *(step["gain"] for step in steps)])
    axes.set(
        title="What one more cell type adds", xlabel="K", ylabel="log likelihood", yscale="log"
    )
    axes.set(ylim=(1, max_gain * 4), xlim=(-1, max(len(steps), 1)))
    axes.set_xticks(range(len(steps)), names)
    axes.yaxis.set(major_formatter="{x:,.0f}", minor_locator=NullLocator())


def plot_sample_parameters(
    samples: pd.DataFrame, group: dict[str, Any], metrics: Sequence[str]
) -> Figure:
    """Plot the shifts, component proportions and outlier percentage of each of `samples`."""
    height = 1.3 + 0.17 * len(samples)
    figure = Figure(figsize=(11.5, height), layout="constrained")
    *shift_axes, proportion_axes, loss_axes = figure.subplots(
        1, len(metrics) + 2, width_ratios=[*[3 / len(metrics)] * len(metrics), 1.5, 1.5]
    )
    rows = np.arange(len(samples))
    colors = samples["verdict"].map(VERDICT_COLORS | {"PASS": TEAL})
    for axes, metric in zip(shift_axes, metrics, strict=True):
        axes.scatter(samples[f"shift_{metric}"], rows, c=colors, s=14, zorder=2)
        _format_shift_axis(axes, metric)
    left = np.zeros(len(samples))
    for component in group["components"]:
        component_pcts = 100 * samples[f"share_{component['component']}"].to_numpy()
        color = get_component_color(component)
        proportion_axes.barh(
            rows, component_pcts, left=left, color=color, label=component["component"]
        )
        left += component_pcts
    proportion_axes.set(xlabel="cells in each component (%)", xlim=(0, 100))
    loss_axes.plot(
        samples["outlier_pct"], rows, "o", color=OUTLIER_COLOR, markersize=4, label="outliers"
    )
    loss_axes.plot(
        samples["mad_outlier_pct"],
        rows,
        "x",
        color=MAD_FILTER_COLOR,
        markersize=4,
        label="MAD filter",
    )
    loss_axes.set(xlabel="cells excluded (%)", xlim=(0, None))
    for axes in (proportion_axes, loss_axes):
        axes.legend(
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=4,
            frameon=False,
            fontsize=7,
            columnspacing=0.8,
        )
    for axes in figure.axes:
        axes.hlines(
            rows, 0, 1, GUIDE_COLOR, linewidth=0.6, zorder=0, transform=axes.get_yaxis_transform()
        )
        axes.set(yticks=[], ylim=(len(samples) - 0.4, -0.6))
    _label_rows(shift_axes[0], samples)
    return figure


def _format_shift_axis(axes: Axes, metric: str) -> None:
    axes.axvline(0, color=GRAY, linewidth=1)
    axes.locator_params(axis="x", nbins=3)
    if metric in CELL_METRICS and CELL_METRICS[metric].natural_name:
        base, name = (
            (np.e, "odds of mito") if metric == LOGIT_MITO else (10, get_axis_label(metric))
        )
        axes.xaxis.set_major_formatter(lambda shift, _: f"×{base ** min(shift, 30):.3g}")
        axes.set_xlabel(f"{name},\nagainst the group")
    else:
        axes.set_xlabel(f"shift in\n{get_axis_label(metric)}")


def _label_rows(axes: Axes, samples: pd.DataFrame) -> None:
    signs = samples["verdict"].map(VERDICT_SIGNS | {"PASS": ""})
    names = zip(signs, shorten_names(list(samples["sample_id"])), strict=True)
    axes.set_yticks(range(len(samples)), [f"{sign} {name}" for sign, name in names], fontsize=7)
