"""The training report's figures of labels, performance, correlations and the decision tree."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from rnaverdict.report.page import GRAY
from rnaverdict.report.training.plotting import (
    LABEL_COLORS,
    LINE_COLORS,
    create_figure,
    draw_aucs,
    draw_heatmap,
    draw_roc,
    get_column_title,
)
from rnaverdict.training.labeling import MIN_LOW_ENDPOINTS, STRINGENCIES
from rnaverdict.training.result import TrainResult
from rnaverdict.verdict.endpoints import ENDPOINTS

# The centers of two or three overlapping circles of radius 1.
_VENN_CENTERS = {2: [(-0.6, 0), (0.6, 0)], 3: [(-0.6, 0.35), (0.6, 0.35), (0, -0.69)]}


def plot_endpoint_histograms(result: TrainResult) -> Figure:
    """Plot a histogram of each endpoint, with the cutoff of each stringency."""
    measured = result.samples.filter(list(ENDPOINTS))
    figure = create_figure(1 + 3.5 * measured.shape[1], 2.6)
    panels = figure.subplots(1, measured.shape[1], squeeze=False)[0]
    for axes, (name, values) in zip(panels, measured.items(), strict=True):
        axes.hist(values.dropna(), bins=40, color=GRAY)
        for (stringency, cutoff), color in zip(STRINGENCIES.items(), LINE_COLORS, strict=True):
            axes.axvline(cutoff, color=color, linestyle="--", label=f"{stringency} {cutoff:.2f}")
        axes.set(xlabel=ENDPOINTS[name], ylabel="Samples")
    panels[0].legend(frameon=False, loc="upper left")
    return figure


def plot_overlap_diagrams(result: TrainResult) -> Figure:
    """Plot a Venn diagram per stringency of the samples below each endpoint's cutoff."""
    figure = create_figure(10.5, 3.3)
    groups = result.overlaps.groupby("stringency", sort=False)
    for axes, (stringency, rows) in zip(figure.subplots(1, len(groups)), groups, strict=True):
        _draw_venn(axes, rows.set_index("endpoints")["samples"])
        axes.set_title(f"Under {STRINGENCIES[stringency]:.2f} ({stringency})")
    return figure


def _draw_venn(axes: Axes, sample_counts: pd.Series) -> None:
    names = [name for name in sample_counts.index if name in ENDPOINTS]
    centers = dict(zip(names, np.array(_VENN_CENTERS[len(names)]), strict=True))
    for name, (x, y) in centers.items():
        axes.add_patch(Circle((x, y), 1, facecolor=(GRAY, 0.18), edgecolor="#52606d"))
        axes.text(1.5 * x, y + (1.15 if y >= 0 else -1.25), name.upper(), ha="center")
    for region, count in sample_counts.drop("none").items():
        members = region.split("+")
        x, y = np.mean([centers[name] for name in members], axis=0) * 1.7
        is_low = len(members) >= MIN_LOW_ENDPOINTS
        style: dict[str, Any] = {"color": LABEL_COLORS["low"], "weight": "bold"} if is_low else {}
        axes.text(x, y, f"{count:,}", ha="center", va="center", size=11, **style)
    axes.text(
        0, -2.35 if len(names) == 3 else -1.4, f"{sample_counts['none']:,} outside", ha="center"
    )
    axes.set(xlim=(-1.9, 1.9), ylim=(-2.4 if len(names) == 3 else -1.5, 1.8), aspect="equal")
    axes.set_axis_off()


def plot_scores(result: TrainResult) -> Figure:
    """Plot the out-of-bag ROC curves, and the main model's scores by label."""
    figure = create_figure(10.5, 4)
    left, right = figure.subplots(1, 2)
    draw_roc(left, dict(list(result.roc.groupby("model", sort=False))))
    for label, scores in result.scores.groupby("label")["oob_score"]:
        right.hist(
            scores,
            bins=20,
            range=(0, 1),
            weights=np.full(len(scores), 1 / len(scores)),
            color=LABEL_COLORS[label],
            alpha=0.7,
            hatch="//" if label == "low" else None,
            label=f"labelled {label} ({len(scores):,})",
        )
    right.set(xlabel=f"Out-of-bag score, {result.name} model", ylabel="Share of the class")
    right.legend(frameon=False, loc="upper left")
    return figure


def plot_single_metric_aucs(result: TrainResult) -> Figure:
    """Plot each forest's AUC beside those of the single-metric regressions."""
    compared = result.performance.query(
        "evaluation in ['out_of_bag', 'cross_validation'] and predictor != 'decision_tree'"
    )
    order = compared[compared["model"] == result.name].sort_values("auc", ascending=False)
    figure = create_figure(4 + 2.4 * len(result.models), 0.2 * len(order) + 1)
    panels = figure.subplots(1, len(result.models), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (name, rows) in zip(panels, compared.groupby("model", sort=False), strict=True):
        rows = rows.set_index("predictor").loc[order["predictor"]].reset_index()
        is_forest = rows["predictor"].eq("forest")
        draw_aucs(
            axes, rows, rows["predictor"].map(get_column_title).mask(is_forest, "Forest"), is_forest
        )
        axes.set_title(name)
    return figure


def plot_correlation_heatmap(result: TrainResult, family: str) -> Figure:
    """Plot Pearson's r for the pairs of `family`; `*` marks a significant one."""
    pairs = result.correlations[result.correlations["family"] == family]
    numbers = pairs["r"].map("{:.2f}".format, na_action="ignore").fillna("").astype(str)
    pairs = pairs.assign(text=numbers + np.where(pairs["significant"], "*", ""))
    rows, columns = pairs["first"].unique(), pairs["second"].unique()
    grid = pairs.pivot(index="first", columns="second")
    values, texts = (grid[name].reindex(index=rows, columns=columns) for name in ("r", "text"))
    values = values.rename(index=get_column_title, columns=get_column_title)
    # Pairs within one set fill a triangle; transpose it to the lower one.
    if family in ("pipeline", "among_endpoints"):
        values, texts = values.T, texts.T
    figure = create_figure(3.6 + 0.5 * values.shape[1], 1.9 + 0.26 * len(values))
    image = draw_heatmap(figure.subplots(), values, texts, cmap="RdBu", vmin=-1, vmax=1)
    figure.colorbar(image, label="Pearson's r", shrink=0.6)
    return figure


def plot_decision_tree(result: TrainResult) -> Figure:
    """Plot the decision tree that was fitted to the main model's labels."""
    nodes = result.rules[result.rules["model"] == result.name].to_dict("records")
    depth, leaf_count = max(node["depth"] for node in nodes), (len(nodes) + 1) // 2
    figure = create_figure(2.7 * leaf_count + 1, 1.1 * depth + 0.8)
    axes = figure.subplots()
    _draw_subtree(axes, nodes, list(range(leaf_count)))
    axes.set(xlim=(-0.6, leaf_count - 0.4), ylim=(depth + 0.35, -0.35))
    axes.set_axis_off()
    return figure


def _draw_subtree(axes: Axes, nodes: list[dict[str, Any]], leaf_positions: list[int]) -> float:
    """Pop and draw the next subtree of the preorder `nodes`; return its root's x."""
    node = nodes.pop(0)
    y, color = node["depth"], LABEL_COLORS.get(node["label"])
    if color:
        x, heading = float(leaf_positions.pop(0)), f"{node['label']} quality"
    else:
        heading = nodes[0]["rule"].split(" and ")[-1] + "?"
        yes, no = (_draw_subtree(axes, nodes, leaf_positions) for _ in range(2))
        x = (yes + no) / 2
        for answer, child in (("yes", yes), ("no", no)):
            axes.plot([x, child], [y, y + 1], color=GRAY)
            axes.text((x + child) / 2, y + 0.5, answer, ha="center", backgroundcolor="white")
    box = {"boxstyle": "round,pad=0.5", "facecolor": "white", "edgecolor": color or GRAY, "lw": 2}
    text = f"{heading}\n{node['low_samples']:,} low, {node['high_samples']:,} high"
    axes.text(x, y, text, ha="center", va="center", bbox=box)
    return x
