"""Parse the plot data of any MultiQC version, and derive metrics from it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rnaverdict.cohort.sample_columns import PERCENTILES
from rnaverdict.schema.files import open_text

# By name: a table's cells, a bar's categories, or a line's y for each x.
type TableRecords = Mapping[str, Mapping[Any, Any]]
# FastQC lists these among the adapters.
_HOMOPOLYMER_TAILS = ("polya", "polyg")


def read_line_plot(path: Path) -> TableRecords:
    """Read the line plot file `path` as y by x for each line.

    Each line is a row: under a header of x values, with `(x, y)` cells, or after its own row of x
    values.
    """
    lines: dict[str, dict[str, str]] = {}
    x_values: list[str] = []
    with open_text(path) as stream:
        for row in stream:
            name, *cells = row.rstrip("\r\n").split("," if path.suffix == ".csv" else "\t")
            if cells[:1] == ["X"]:
                x_values = cells[1:]
            elif not x_values or not name:
                x_values = cells
            elif pairs := re.findall(r"[(\[]([^,]+), ([^)\]]+)[)\]]", "".join(cells)):
                lines[name] = dict(pairs)
            else:
                lines[name] = dict(zip(x_values, cells[cells[:1] == ["Y"] :], strict=False))
    return lines


def parse_plot_records(plot: Mapping[str, Any]) -> TableRecords:
    """Return the first dataset of a line or bar `plot` from multiqc_data.json."""
    data: Any = next(iter(plot.get("datasets") or []), [])
    if "bar" in plot.get("plot_type", ""):
        is_legacy_format = isinstance(data, list)
        names, categories = (
            (plot["samples"][0], data) if is_legacy_format else (data["samples"], data["cats"])
        )
        return {
            str(name): {
                category["name"]: category["data"][index]
                for category in categories
                if index < len(category["data"])
            }
            for index, name in enumerate(names)
        }
    lines = data if isinstance(data, list) else data.get("lines", [])
    points = {str(line["name"]): line.get("pairs") or line.get("data") or [] for line in lines}
    return {name: dict(pairs) for name, pairs in points.items() if pairs}


def _iter_lines(records: TableRecords) -> Iterable[tuple[str, np.ndarray, np.ndarray]]:
    for name, line in records.items():
        pairs = [pair for pair in line.items() if pair[1] not in ("", None)]
        points = np.array(pairs, dtype=float).reshape(-1, 2)
        points = points[np.isfinite(points).all(axis=1)]
        if len(points):
            x, y = points[np.argsort(points[:, 0])].T
            yield name, x, y


def interpolate_gene_body(records: TableRecords) -> pd.DataFrame:
    """Interpolate each line of `records` to 100 percentiles, unscaled. Picard has 101."""
    curves = {
        name: np.interp(np.linspace(x[0], x[-1], len(PERCENTILES)), x, y)
        for name, x, y in _iter_lines(records)
        if y.any()
    }
    return pd.DataFrame(curves, PERCENTILES).T


def compute_median_position(records: TableRecords) -> pd.DataFrame:
    """Return the median of x, weighted by y, for each line of `records`."""
    medians = {
        name: x[np.searchsorted(y.cumsum(), y.sum() / 2)]
        for name, x, y in _iter_lines(records)
        if y.any()
    }
    return pd.Series(medians, dtype=float).to_frame("median")


def compute_mean_quality(records: TableRecords) -> pd.Series:
    """Return the mean of y for each line of `records`."""
    return pd.Series({name: y.mean() for name, _, y in _iter_lines(records)}, dtype=float)


def compute_adapter_pct(records: TableRecords) -> pd.Series:
    """Return each sample's sum over adapters at the last position, without poly(A/G).

    `records` has a line per sample and adapter, named `sample - adapter`.
    """
    percentages: dict[str, float] = defaultdict(float)
    for line, _, y in _iter_lines(records):
        name, _, adapter = line.rpartition(" - ")
        percentages[name] += 0 if adapter.lower() in _HOMOPOLYMER_TAILS else y[-1]
    return pd.Series(percentages, dtype=float)
