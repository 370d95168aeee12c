"""The verdicts' evidence plots as JSON data. The report draws each by its `kind`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rnaverdict.verdict.checks import Check
from rnaverdict.verdict.limits import LEVELS
from rnaverdict.verdict.peers import Peers

SIGNIFICANT_DIGITS = 6


def build_measure_plot(check: Check, peers: Peers) -> dict[str, Any]:
    """Return the values and cutoffs of `check` for `peers.samples`, None where missing."""
    measure, rows = check.measure, peers.is_query
    cutoffs = {
        name: measure.from_quality(check.get_cutoff(level)) for name, level in LEVELS.items()
    }
    lines = {
        "values": check.values,
        "usual": measure.from_quality(check.expected_quality),
        **cutoffs,
    }
    applies = ~np.isnan(check.values[rows])
    return {
        "kind": "measure",
        "measure": measure.name,
        "label": measure.label,
        "unit": measure.unit,
        "decimals": measure.decimals,
        "high_is_bad": measure.scale != "low_is_bad",
        "levels": check.compute_levels()[rows].tolist(),
        **{
            name: _to_json_numbers(np.where(applies, line[rows], np.nan))
            for name, line in lines.items()
        },
    }


def build_scatter_plot(
    label: str, x: tuple[str, ArrayLike], y: tuple[str, ArrayLike], classes: Sequence[str | None]
) -> dict[str, Any]:
    """Return a scatter plot of `x` and `y`, each a pair of axis label and values.

    The values and `classes` have an entry for each of `Peers.samples`.
    """
    axes = {
        "x_label": x[0],
        "x": _to_json_numbers(x[1]),
        "y_label": y[0],
        "y": _to_json_numbers(y[1]),
    }
    return {"kind": "scatter", "label": label, **axes, "classes": list(classes)}


def build_matrix_plot(label: str, samples: Sequence[str], values: np.ndarray) -> dict[str, Any]:
    """Return a plot of `values` for each pair of `samples`, which are in drawing order."""
    rows = [_to_json_numbers(row) for row in values]
    return {"kind": "matrix", "label": label, "samples": list(samples), "values": rows}


def _to_json_numbers(values: ArrayLike) -> list[float | None]:
    numbers = np.asarray(values, float)
    return [
        float(f"{number:.{SIGNIFICANT_DIGITS}g}") if is_finite else None
        for number, is_finite in zip(numbers.tolist(), np.isfinite(numbers).tolist(), strict=True)
    ]
