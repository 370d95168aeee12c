"""Colors, labels and ticks for the figures of the single-cell report."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axis import Axis
from matplotlib.colors import to_hex

from rnaverdict.cells.readers.metrics import CELL_METRICS, LOGIT_MITO, get_metric_label
from rnaverdict.report.page import GRAY, VERDICT_COLORS

OUTLIER_COLOR = VERDICT_COLORS["FAIL"]
MAD_FILTER_COLOR = "#e08a00"
# No red or grey: those mean outliers and debris.
PALETTE = [to_hex(colormaps["tab20"](i)) for i in (0, 4, 8, 18, 2, 10, 16, 12, 1, 5, 9, 19)]
MAX_NAME_LENGTH = 24
MAX_TICKS = 5
PERCENT_TICKS = np.array([0.001, 0.01, 0.1, 0.5, 1, 2, 5, 10, 20, 30, 50, 70, 90, 99])
COUNT_TICKS = np.outer(10.0 ** np.arange(9), [1, 2, 3, 5]).ravel()


def get_component_color(component: dict) -> str:
    """Return the palette color of a healthy `component`, otherwise gray."""
    return PALETTE[component["component"] - 1] if component["role"] == "healthy" else GRAY


def get_axis_label(metric: str) -> str:
    """Return the label of `metric` in natural units."""
    if metric == LOGIT_MITO:
        return "mitochondrial counts (%)"
    return get_metric_label(metric).removeprefix("log10 ")


def set_natural_ticks(axis: Axis, metric: str, low: float, high: float) -> None:
    """Set ticks at round counts or percentages between the transformed `low` and `high`."""
    if metric not in CELL_METRICS or not CELL_METRICS[metric].natural_name:
        return
    values = PERCENT_TICKS if metric == LOGIT_MITO else COUNT_TICKS
    positions = np.log(values / (100 - values)) if metric == LOGIT_MITO else np.log10(values)
    ticks: dict[float, float] = {}
    # Round values first; the others fill the gaps.
    for position, value in sorted(
        zip(positions, values, strict=True), key=lambda tick: _rank_leading_digit(tick[1])
    ):
        is_separated = all(
            abs(position - other) > (high - low) / (MAX_TICKS + 1) for other in ticks
        )
        if low <= position <= high and is_separated:
            ticks[position] = value
    if len(ticks) < 2:
        ticks = {
            position: float(f"{CELL_METRICS[metric].to_natural_units(position):.3g}")
            for position in np.linspace(low, high, MAX_TICKS)[1:-1]
        }
    axis.set_ticks(list(ticks), [f"{value:,.10g}" for value in ticks.values()])


def _rank_leading_digit(value: float) -> int:
    return "1532790".index(f"{value:e}"[0])


def shorten_names(names: Sequence[str]) -> list[str]:
    """Collapse whitespace in `names`, and elide the middle of those above `MAX_NAME_LENGTH`."""
    names = [" ".join(name.split()) for name in names]
    half = MAX_NAME_LENGTH // 2
    return [
        name if len(name) <= MAX_NAME_LENGTH else f"{name[: half - 1]}…{name[-half:]}"
        for name in names
    ]
