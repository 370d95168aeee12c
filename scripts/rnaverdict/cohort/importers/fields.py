"""Parse the cells of a MultiQC table into the numeric fields of the import mapping."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from rnaverdict.cohort.importers import plots
from rnaverdict.cohort.importers.plots import TableRecords
from rnaverdict.cohort.importers.tools import (
    ToolMapping,
    ToolTable,
    load_tool_mappings,
    normalize_field_name,
)
from rnaverdict.cohort.metric_table import MILLIONS_THRESHOLD
from rnaverdict.readers.annotation.roles import OrganelleContigs, get_mitochondrial_contigs
from rnaverdict.readers.tables.frames import convert_if_numeric, is_number
from rnaverdict.readers.tables.text import MISSING

LINE_PLOTS = {
    "gene_body": plots.interpolate_gene_body,
    "median_position": plots.compute_median_position,
}
_SHORT_HEADER = re.compile(r"(?!.*generalstats)[a-z][\w-]*-[a-zA-Z]\w*(-\d)?")
# What Picard and C's printf write for a division by zero.
_MISSING_VALUES = MISSING | {"?", "-nan"}
_PERCENT_TOKEN = re.compile(r"_(percent|pct)(_|$)")


def build_tool_table(tool: ToolMapping, records: TableRecords, name: str = "") -> ToolTable:
    """Convert the `records` of the MultiQC table `name`, as `tool.summary` specifies."""
    if tool.summary in LINE_PLOTS:
        return ToolTable(tool, LINE_PLOTS[tool.summary](records), name)
    return ToolTable(
        tool, _convert_units(tool, _SUMMARIES[tool.summary](records, tool.fields)), name
    )


def split_general_stats(records: TableRecords) -> list[ToolTable]:
    """Split the general statistics `records` into a table for each run of a tool."""
    columns: dict[tuple[ToolMapping, str], dict[str, str]] = {}
    for header in _list_headers(records):
        for tool, section, name in match_general_stats_header(header):
            columns.setdefault((tool, section), {})[header] = name
    tables = []
    for (tool, section), names in columns.items():
        cells = {
            sample: {name: row[header] for header, name in names.items() if header in row}
            for sample, row in records.items()
        }
        # Since version 1.22 or so, the file has shorter headers and uses display units.
        has_display_units = all(map(_SHORT_HEADER.fullmatch, names))
        rows = _convert_units(
            tool, _parse_numbers(cells).dropna(how="all"), has_display_units=has_display_units
        )
        tables.append(ToolTable(tool, rows, section))
    return tables


@cache
def match_general_stats_header(header: str) -> list[tuple[ToolMapping, str, str]]:
    """Return (tool, section, field) for each tool that uses the column `header`."""
    # A duplicate column has a numeric suffix.
    key, repeat = re.findall(r"(.*?)(_\d)?$", normalize_field_name(header))[0]
    return [
        (tool, section + repeat, name)
        for tool in load_tool_mappings().values()
        for name in tool.fields
        if tool.section and key.endswith(f"_{name}")
        for section in [re.sub(r".*mqc_generalstats_", "", key.removesuffix(f"_{name}"))]
        # `percent_assigned` is a field of its own, and not `assigned` in a longer section.
        if re.fullmatch(tool.section, section) and not _PERCENT_TOKEN.search(section)
    ]


def _convert_units(
    tool: ToolMapping, rows: pd.DataFrame, *, has_display_units: bool = False
) -> pd.DataFrame:
    """Convert the counts in `rows` from millions, and the fractions from percent, if needed."""
    counts, fractions = ([n for n in names if n in rows] for names in (tool.counts, tool.fractions))
    is_small = rows[counts].max().max() < MILLIONS_THRESHOLD
    if is_small and (has_display_units or (rows[counts] % 1 > 0).any(axis=None)):
        rows[counts] = (rows[counts] * 1e6).round()
    if has_display_units or rows[fractions].max().max() > 1:
        rows[fractions] = rows[fractions] / 100
    return rows


def _list_headers(records: TableRecords) -> list[str]:
    return list(dict.fromkeys(header for row in records.values() for header in row))


def _parse_numbers(cells: Mapping[str, Mapping[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(list(cells.values()), pd.Index(list(cells), dtype=object), dtype=object)
    return pd.DataFrame(
        {name: _parse_number_column(column) for name, column in table.items()}, table.index
    )


def _parse_number_column(cells: pd.Series) -> pd.Series:
    values = pd.Series([_parse_float(cell) for cell in cells], cells.index, dtype=float)
    texts = {name: str(cell).strip() for name, cell in cells[~np.isfinite(values)].items()}
    unparsed = {name: text for name, text in texts.items() if text.lower() not in _MISSING_VALUES}
    if not unparsed:
        return values
    # A spreadsheet may have saved the table with decimal commas or thousands separators.
    numbers = convert_if_numeric(cells.drop(list(texts.keys() - unparsed.keys())))
    if numbers.dtype == float:
        return numbers.reindex(cells.index)
    name = min(unparsed, key=lambda name: is_number(unparsed[name]))
    raise ValueError(f"{cells.name} of {name!r} is {unparsed[name][:60]!r}, not a plain number")


def _parse_float(cell: Any) -> float:
    """Return `cell` as a float, or NaN. Pandas 2's `to_numeric` crashes on 1e4004047157."""
    try:
        return float(cell)
    except ValueError, TypeError:
        return np.nan


def _extract_fields(records: TableRecords, field_names: Collection[str]) -> pd.DataFrame:
    @cache
    def is_field_prefix(name: str) -> bool:
        return any(field == name or field.startswith(f"{name}_") for field in field_names)

    def flatten_row(row: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        """Flatten fastp's nested report, whose parts a table stores as Python literals."""
        for header, cell in row.items():
            if is_field_prefix(name := prefix + normalize_field_name(header)):
                value = _parse_python_literal(cell)
                if isinstance(value, dict):
                    yield from flatten_row(value, f"{name}_")
                elif name in field_names:
                    yield name, fmean(value or [0]) if isinstance(value, list) else value

    return _parse_numbers({sample: dict(flatten_row(row, "")) for sample, row in records.items()})


def _parse_python_literal(cell: Any) -> Any:
    if isinstance(cell, str) and cell.startswith(("{", "[")):
        with suppress(json.JSONDecodeError):
            return json.loads(cell.replace("'", '"'))
    return cell


def add_total(records: TableRecords, field_names: Collection[str] = ()) -> pd.DataFrame:
    """Return the bar plot `records` with a `total` column, and 0 for omitted categories."""
    categories = _parse_numbers(
        {s: {normalize_field_name(k): v for k, v in row.items()} for s, row in records.items()}
    )
    return categories.fillna(0).assign(total=categories.sum(axis=1))


def _select_main_orientation(records: TableRecords, field_names: Collection[str]) -> pd.DataFrame:
    """Keep each sample's most frequent mate orientation, of Picard's `S1_FR`, `S1_RF`."""
    rows = _extract_fields(records, field_names)
    if "read_pairs" in rows:
        rows = rows.sort_values("read_pairs", ascending=False, kind="stable")
    rows.index = rows.index.str.replace(r"_(FR|RF|TANDEM)$", "", regex=True)
    return rows[~rows.index.duplicated()]


def _add_layout(records: TableRecords, field_names: Collection[str]) -> pd.DataFrame:
    """Add `library_is_paired`: Salmon's paired types start with an orientation, as `ISR`."""
    types = {sample: str(row.get("library_types", "")) for sample, row in records.items()}
    paired = {name: bool(re.search("[IOM][US]", text)) for name, text in types.items() if text}
    return _extract_fields(records, field_names).assign(
        library_is_paired=pd.Series(paired, dtype=float)
    )


def _sum_contig_alignments(records: TableRecords, field_names: Collection[str]) -> pd.DataFrame:
    """Sum all and mitochondrial alignments. A cell is a count, or `[count, length]`."""
    organelle_contigs = get_mitochondrial_contigs(
        OrganelleContigs(frozenset(), frozenset()), _list_headers(records)
    )

    def sum_alignments(cells: Collection[Any]) -> float:
        return sum(float(str(cell).lstrip("[(").partition(",")[0] or 0) for cell in cells)

    return _parse_numbers(
        {
            sample: {
                "total": sum_alignments(row.values()),
                "mitochondrial": sum_alignments(
                    [row.get(contig, 0) for contig in organelle_contigs]
                ),
            }
            for sample, row in (records.items() if organelle_contigs else ())
        }
    )


_SUMMARIES: dict[str, Callable[[TableRecords, Collection[str]], pd.DataFrame]] = {
    "fields": _extract_fields,
    "with_total": add_total,
    "main_orientation": _select_main_orientation,
    "with_layout": _add_layout,
    "contigs": _sum_contig_alignments,
}
