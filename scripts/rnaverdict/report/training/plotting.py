"""Plotting functions that the training report and the validation section share."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rnaverdict.report.page import FIGURE_STYLE, GRAY, PURPLE, TEAL
from rnaverdict.schema.metrics import METRICS

LABEL_COLORS = {"high": TEAL, "low": "#d1495b"}
LINE_COLORS = (TEAL, PURPLE, "#e08e0b")
MAX_NAME_LENGTH = 34
_TITLES = {"msc": "MSC", "ugp": "UGP", "cts": "CTS", "quality_score": "Quality score"}
_TITLES |= {
    name: metric.label + (" (%)" if metric.unit == "percent" else "")
    for name, metric in METRICS.items()
}


@contextmanager
def use_report_style() -> Iterator[None]:
    """Apply `FIGURE_STYLE` and suppress missing-glyph warnings within the context."""
    with matplotlib.rc_context(FIGURE_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def get_column_title(column: str) -> str:
    """Return the display title of `column`, or its truncated name if it has none."""
    return _TITLES.get(column) or truncate_name(column)


def truncate_name(name: str) -> str:
    """Replace the middle of `name` with an ellipsis if it exceeds `MAX_NAME_LENGTH`."""
    half = MAX_NAME_LENGTH // 2
    return name if len(name) <= MAX_NAME_LENGTH else f"{name[:half]}…{name[-half:]}"


def create_figure(width: float, height: float) -> Figure:
    """Create a constrained-layout figure of `width` by `height` inches."""
    return Figure(figsize=(width, height), layout="constrained")


def draw_roc(axes: Axes, curves: Mapping[str, pd.DataFrame]) -> None:
    """Draw `curves`, which maps each legend entry to its rows of a ROC table."""
    axes.plot([0, 1], [0, 1], color=GRAY, linestyle=":")
    for (name, curve), color in zip(curves.items(), LINE_COLORS, strict=False):
        axes.plot([0, *curve["high_lost"]], [0, *curve["low_caught"]], color=color, label=name)
    axes.set(
        xlabel="Share of high-quality samples rejected",
        ylabel="Share of low-quality samples caught",
        aspect="equal",
    )
    axes.legend(loc="lower right", frameon=False)


def draw_aucs(axes: Axes, rows: pd.DataFrame, names: pd.Series, highlighted: pd.Series) -> None:
    """Draw the AUC and its 95% interval for each of the performance table's `rows`."""
    y_positions = np.arange(len(rows))[::-1]
    colors = [TEAL if is_highlighted else "#52606d" for is_highlighted in highlighted]
    axes.hlines(y_positions, rows["auc_lower"], rows["auc_upper"], colors=colors, linewidth=1)
    axes.scatter(rows["auc"], y_positions, c=colors, s=18)
    axes.axvline(0.5, color=GRAY, linestyle=":")
    axes.set_yticks(y_positions, list(names))
    axes.set(xlabel="AUC, with 95% interval", ylim=(-0.7, len(rows) - 0.3))


def draw_heatmap(
    axes: Axes, values: pd.DataFrame, texts: pd.DataFrame | None = None, **color_options: Any
) -> Any:
    """Draw `values` with row and column labels and cell `texts`; return the image."""
    image = axes.imshow(values.to_numpy(dtype=float), aspect="auto", **color_options)
    axes.set_xticks(
        range(values.shape[1]),
        list(values.columns),
        rotation=45,
        ha="right",
        rotation_mode="anchor",
    )
    axes.set_yticks(range(len(values)), list(values.index))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    cells: Any = np.empty((0, 0), dtype=str) if texts is None else texts.fillna("").to_numpy()
    for (row, column), text in np.ndenumerate(cells):
        if text:
            is_dark = sum(image.to_rgba(values.iat[row, column])[:3]) < 1.5
            color = "white" if is_dark else "black"
            axes.text(column, row, text, ha="center", va="center", color=color, in_layout=False)
    return image
