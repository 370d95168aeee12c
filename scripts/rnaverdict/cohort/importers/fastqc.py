"""FastQC's metrics. Some are only in its plots, and it runs before and after trimming."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

import pandas as pd

from rnaverdict.cohort.importers import plots
from rnaverdict.cohort.importers.fields import add_total, build_tool_table
from rnaverdict.cohort.importers.plots import TableRecords
from rnaverdict.cohort.importers.tools import ToolTable, load_tool_mappings, normalize_table_name
from rnaverdict.cohort.name_normalization import has_trim_marker

_PLOT = re.compile(
    r"(?:mqc_)?(?:fastqc|falco)(?P<label>.*?)_(?:(?P<mean_quality>per_base_sequence_quality)"
    r"|(?P<adapter_pct>adapter_content)|(?P<overrepresented_pct>overrepresented_sequencesi?))"
    r"_plot(?:-(?P<repeat>\d+))?(?:_1)?"
)
_PLOT_METRICS: dict[str, Callable[[TableRecords], pd.Series]] = {
    "mean_quality": plots.compute_mean_quality,
    "adapter_pct": plots.compute_adapter_pct,
    "overrepresented_pct": lambda records: add_total(records)["total"],
}


def get_fastqc_plot_metric(name: str) -> str | None:
    """Return the metric that the FastQC plot `name` yields, or None."""
    plot = _PLOT.fullmatch(name)
    return next(metric for metric in _PLOT_METRICS if plot[metric]) if plot else None


def compute_fastqc_plot_values(name: str, records: TableRecords) -> pd.Series:
    """Compute the metric of the FastQC plot `name` from its `records`."""
    metric = get_fastqc_plot_metric(name) or ""
    return _PLOT_METRICS[metric](records).rename(metric)


def build_fastqc_table(records: TableRecords, name: str) -> ToolTable:
    """Convert `records` to FastQC's table `name`, with `trimmed` from each file name."""
    table = build_tool_table(load_tool_mappings()["fastqc"], records, normalize_table_name(name))
    files = [str(row.get("Filename", "")) for row in records.values()]
    is_trimmed = [
        has_trim_marker(re.sub(r"\..*(?<!trimmed)\.f(ast)?q.*", "", file)) for file in files
    ]
    return replace(table, rows=table.rows.assign(trimmed=is_trimmed))


def add_fastqc_plots(
    tables: list[ToolTable], plot_values: Mapping[str, pd.Series]
) -> list[ToolTable]:
    """Add each of `plot_values` to the table of its FastQC run, by label or else by order."""
    if plot_values and not tables:
        tables = [
            ToolTable(
                load_tool_mappings()["fastqc"],
                pd.DataFrame(),
                normalize_table_name(next(iter(plot_values))),
            )
        ]
    tables = sorted(tables, key=lambda table: (has_trim_marker(table.name), table.name))
    for name, values in plot_values.items():
        plot, metric = _PLOT.fullmatch(name), values.name
        assert plot
        label = normalize_table_name(f"x{plot['label']}").removeprefix("x")
        matching_indices = [
            index for index, table in enumerate(tables) if label and label in table.name
        ]
        index = (
            matching_indices[0]
            if matching_indices
            else min(len(tables) - 1, bool(plot["repeat"] or label))
        )
        rows = tables[index].rows.combine_first(values.to_frame())
        if metric == "adapter_pct":
            rows[metric] = rows[metric].fillna(0)  # MultiQC leaves out lines under 0.1%.
        tables[index] = replace(tables[index], rows=rows)
    return tables


def detect_trimmed_rows(files: pd.DataFrame) -> pd.Series:
    """Return a mask of the trimmed rows of `files`: marked, or with the shorter reads."""
    groups = files.groupby(["sample", "lane", "mate"])
    trimmed = files["trimmed"]
    if "read_length" in files:
        is_unmarked = ~groups["trimmed"].transform("any")
        is_shorter = files["read_length"] < groups["read_length"].transform("max")
        trimmed = trimmed | (is_unmarked & is_shorter)
    return trimmed
