"""The metric table: a row per sample, with rnaverdict's or QC-DR's column names."""

import re
from collections.abc import Hashable
from pathlib import Path

import numpy as np
import pandas as pd

from rnaverdict.readers.tables.frames import Source, convert_if_numeric, open_source, read_frame
from rnaverdict.readers.tables.text import Table, normalize_name_key
from rnaverdict.schema.errors import InputError, format_name_list, raise_problems
from rnaverdict.schema.metrics import LEADING_COLUMNS, METRICS, TRAILING_COLUMNS
from rnaverdict.schema.stored_tables import read_tsv

MAX_SAMPLES = 100_000
MAX_COUNT = 1e13
METRIC_TABLE_COLUMNS = (*LEADING_COLUMNS[1:], *METRICS, *TRAILING_COLUMNS)
SAMPLE_HEADERS = ("sample", "sample_id", "sample_name")

_NUMERIC_HEADERS = {name: metric.headers for name, metric in METRICS.items()}
_NUMERIC_HEADERS["preview_reads"] = ("preview_reads",)
_TEXT_COLUMNS = tuple(name for name in METRIC_TABLE_COLUMNS if name not in _NUMERIC_HEADERS)
KNOWN_HEADERS = (
    *SAMPLE_HEADERS,
    *_TEXT_COLUMNS,
    *(n for names in _NUMERIC_HEADERS.values() for n in names),
)
_CHOICES = {
    "layout": ("single", "paired"),
    "strandedness": ("forward", "reverse", "unstranded", "undetermined", "auto"),
    "declared_strandedness": ("forward", "reverse", "unstranded", "auto"),
    "protocol": ("full_length", "three_prime"),
    "status": ("measured", "empty", "unreadable", "failed"),
    "library_type": ("small_rna", "single_cell"),
    "inferred_sex": ("male", "female", "mixed", "undetermined"),
}
# Users have their own columns with these names, so other values are passed through.
_OPEN_CHOICES = ("library_type", "inferred_sex")
_RATIO_TERMS = {name: metric.ratio_terms for name, metric in METRICS.items() if metric.ratio_terms}
# A percentage can exceed 100 by rounding.
_RANGES = {"count": (0, MAX_COUNT), "percent": (0, 100.5), "fraction": (0, 1), "phred": (0, 93)}
# FastQC reports each adapter on its own, and one read can hold several.
_UNBOUNDED_METRICS = ("adapter_pre_pct", "adapter_post_pct")
# No whole cohort is under 1% in these, so such a column holds fractions.
_LARGE_PERCENTAGES = ("post_trim_pct", "unique_pct", "exonic_pct", "aligned_pct")
_SUMMARY_NAMES = ("total", "totals", "grandtotal", "sum", "mean", "average", "median")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.0|\.\d*[1-9])?")
# Non-integer counts below this are in millions.
MILLIONS_THRESHOLD = 1000


def read_metrics(source: Source | Table, source_name: str = "metrics") -> pd.DataFrame:
    """Read `source`, indexed by sample, with `METRIC_TABLE_COLUMNS` and then user columns.

    A missing percentage is derived from its count, and vice versa. `source_name` names a DataFrame
    in error messages.
    """
    table = source if isinstance(source, Table) else open_metric_table(source, source_name)
    text_positions = {"sample": require_sample_column(table)}
    text_positions |= {
        name: position
        for name in _TEXT_COLUMNS
        if (position := table.find_column(name)) is not None
    }
    number_positions = {
        n: position
        for n, names in _NUMERIC_HEADERS.items()
        if (position := table.find_column(*names)) is not None
    }
    user_columns = _find_user_columns(table, {*text_positions.values(), *number_positions.values()})
    frame = read_frame(
        table, text=text_positions | user_columns, numbers=number_positions, limit=MAX_SAMPLES
    )
    return _validate_metrics(
        table.path,
        frame,
        {name: table.header[position] for name, position in number_positions.items()},
    )


def read_stored_metrics(path: Path) -> pd.DataFrame:
    """Read the stored metrics.tsv at `path`, in the form that `read_metrics` returns.

    It is validated too, since users edit its groups.
    """
    frame = read_tsv(path, dict.fromkeys(_NUMERIC_HEADERS, float))
    if "sample" not in frame or frame.empty or not frame.columns.is_unique:
        raise InputError(f"{path}: not as rnaverdict wrote it. Copy it again.")
    frame.index += 2  # as the file's rows are numbered
    return _validate_metrics(
        path, frame, {name: name for name in _NUMERIC_HEADERS if name in frame}
    )


def _validate_metrics(path: Path, frame: pd.DataFrame, headers: dict[str, str]) -> pd.DataFrame:
    """Validate and complete `frame`. `headers` maps numeric columns to input headers."""
    user_columns = frame.columns.difference(["sample", *METRIC_TABLE_COLUMNS], sort=False)
    frame = frame.reindex(columns=["sample", *METRIC_TABLE_COLUMNS, *user_columns])
    for name in (*_TEXT_COLUMNS, *user_columns):
        frame[name] = frame[name].astype(object).mask(frame[name].isin(["", "NA"]))
    names = frame["sample"]
    raise_problems(
        _find_name_problems(path, names)
        + [
            f"{path}, row {row}: {names[row]!r} sums up the others. Delete the row."
            for row in find_summary_rows(names, frame[list(headers)])
        ]
        + normalize_choices(path, frame)
        + _find_range_problems(path, frame, headers)
        + _find_unit_problems(path, frame, headers)
    )
    # In stored tables, NA is deliberate: a count and its percentage can come from different tools.
    if frame["status"].isna().any() or not headers.keys() >= _RATIO_TERMS.keys():
        _fill_ratio_terms(frame)
        raise_problems(_find_ratio_problems(path, frame))
    _fill_status(frame)
    return frame.set_index("sample")


def parse_user_columns(metrics: pd.DataFrame) -> pd.DataFrame:
    """Return `metrics` with the user's numeric columns as numbers, for a plot or a correlation.

    Tables keep the text, in which `1,2` may be two lanes and `1.10` a kit's version.
    """
    user_columns = metrics.columns.difference([*METRIC_TABLE_COLUMNS, "run"])
    return metrics.assign(**{name: convert_if_numeric(metrics[name]) for name in user_columns})


def parse_plain_user_columns(metrics: pd.DataFrame) -> pd.DataFrame:
    """Return `metrics` with each of the user's columns as numbers if that loses nothing."""
    texts = metrics[metrics.columns.difference([*METRIC_TABLE_COLUMNS, "run"])]
    return metrics.assign(
        **{
            name: column.astype(float)
            for name, column in texts.items()
            if all(map(_PLAIN_NUMBER.fullmatch, column.dropna().astype(str)))
        }
    )


def open_metric_table(source: Source, source_name: str) -> Table:
    """Open `source` as a table with `KNOWN_HEADERS`. `source_name` names a DataFrame."""
    return open_source(source, source_name, KNOWN_HEADERS)


def find_sample_column(table: Table) -> int | None:
    """Return the index of the sample column of `table`, or None."""
    for header in SAMPLE_HEADERS:
        if (position := table.find_column(header)) is not None:
            return position
    return 0 if table.header[:1] == [""] else None


def require_sample_column(table: Table) -> int:
    """Return the index of the sample column of `table`, or raise InputError."""
    if (position := find_sample_column(table)) is None:
        raise InputError(
            f"{table.path}: no column is named 'sample'; the header has "
            f"{format_name_list(table.header)}. Put 'sample' above the samples' names."
        )
    return position


def build_metric_table(values: pd.DataFrame) -> pd.DataFrame:
    """Return the computed `values` in the form of `read_metrics`, NaN if out of range."""
    frame = values.reindex(columns=METRIC_TABLE_COLUMNS).astype(
        dict.fromkeys(_TEXT_COLUMNS, object)
    )
    for name, metric in METRICS.items():
        low, high = _get_value_range(name)
        in_range = frame[name].astype(float).where(frame[name].between(low - 1e-6, high))
        frame[name] = in_range.round() if metric.unit == "count" else in_range.clip(lower=low)
    _fill_status(frame)
    return frame.rename_axis("sample")


def _get_value_range(name: str) -> tuple[float, float]:
    return (
        (0, np.inf)
        if name in _UNBOUNDED_METRICS
        else _RANGES.get(METRICS[name].unit, (-np.inf, np.inf))
    )


def _find_user_columns(table: Table, used_positions: set[int]) -> dict[str, int]:
    user_columns: dict[str, int] = {}
    for position, name in enumerate(table.header):
        if position in used_positions or not name:
            continue
        if name in user_columns:
            raise InputError(f"{table.path}: two columns are named {name!r}. Rename one.")
        user_columns[name] = position
    return user_columns


def _find_name_problems(path: Path, names: pd.Series) -> list[str]:
    problems = []
    first_row: dict[str, int] = {}
    for row, name in names.items():
        if not name:
            problems.append(f"{path}, row {row}: no sample name. Add it, or delete the row.")
        elif first_row.setdefault(name, row) != row:
            problems.append(
                f"{path}, row {row}: duplicate sample {name!r}, also in row "
                f"{first_row[name]}. Keep one row for each sample."
            )
    return problems


def find_summary_rows(names: pd.Series, numbers: pd.DataFrame) -> list[Hashable]:
    """Return the rows of `numbers` that are the sum, mean or median of the other rows.

    Such a row would shift every cutoff. Both name and values must match, since a real sample may be
    named `Total`.
    """
    is_candidate = names.map(normalize_name_key).isin(_SUMMARY_NAMES)
    if numbers.empty or not is_candidate.any():
        return []
    summaries = numbers[~is_candidate].agg(["sum", "mean", "median"])
    rows = []
    for row, values in numbers[is_candidate].iterrows():
        positive_values = values[values > 0]
        match_counts = np.isclose(summaries[positive_values.index], positive_values, atol=0).sum(
            axis=1
        )
        if match_counts.max() > len(positive_values) / 2:
            rows.append(row)
    return rows


def normalize_choices(path: Path, frame: pd.DataFrame) -> list[str]:
    """Normalize the keyword columns of `frame` in place; return a message per bad cell."""
    problems = []
    for name in frame.columns.intersection(list(_CHOICES)):
        choices = _CHOICES[name]
        by_key = {normalize_name_key(choice): choice for choice in choices}
        texts = frame[name].dropna()
        normalized = texts.map(
            {text: by_key.get(normalize_name_key(text)) for text in texts.unique()}
        )
        if name in _OPEN_CHOICES:
            normalized = normalized.where(normalized.notna(), texts)
        problems += [
            f"{path}, row {row}: {name} is {text!r}. Write one of {', '.join(choices)}, "
            "or rename the column if it means something else."
            for row, text in texts[normalized.isna()].items()
        ]
        frame[name] = normalized.astype(object)
    return problems


def _find_range_problems(path: Path, frame: pd.DataFrame, headers: dict[str, str]) -> list[str]:
    problems = []
    for name, header in headers.items():
        if name not in METRICS:
            continue
        (low, high), unit, values = _get_value_range(name), METRICS[name].unit, frame[name]
        problems += [
            f"{path}, row {row}, column {header!r}: {value:g} is out of range for a {unit} "
            f"value ({low} to {high:,.0f}). Correct it, or leave the cell empty."
            for row, value in zip(frame.index, values.tolist(), strict=True)
            if value < low or value > high
        ]
    return problems


def _find_unit_problems(path: Path, frame: pd.DataFrame, headers: dict[str, str]) -> list[str]:
    """Return a message per column in a wrong unit, which would fail every sample.

    The unit is never guessed.
    """
    if frame["status"].notna().all():
        return []  # The workflow wrote this table.
    problems = []
    for name, header in headers.items():
        values = frame[name].dropna()
        location = f"{path}, column {header!r}"
        if name in _LARGE_PERCENTAGES and 0 < values.max() <= 1:
            problems.append(
                f"{location}: all values are 1 or less. Give percentages, from 0 to 100."
            )
        elif name.endswith("_reads") and values.max() < MILLIONS_THRESHOLD and (values % 1).any():
            problems.append(f"{location}: the values look like millions. Give whole read counts.")
    return problems


def _fill_ratio_terms(frame: pd.DataFrame) -> None:
    # The registry is in pipeline order, so each denominator is filled before it is used.
    for percentage, (numerator, denominator) in _RATIO_TERMS.items():
        frame[numerator] = frame[numerator].fillna(
            (frame[percentage] / 100 * frame[denominator]).round()
        )
        frame[percentage] = frame[percentage].fillna(
            100 * frame[numerator] / frame[denominator].replace(0, np.nan)
        )


def _find_ratio_problems(path: Path, frame: pd.DataFrame) -> list[str]:
    return [
        f"{path}, row {row}: {numerator} ({frame.at[row, numerator]:,.0f}) is more than "
        f"{denominator} ({frame.at[row, denominator]:,.0f}). Count a pair once in every column."
        for percentage, (numerator, denominator) in _RATIO_TERMS.items()
        for row in frame.index[frame[percentage] > _RANGES["percent"][1]]
    ]


def _fill_status(frame: pd.DataFrame) -> None:
    is_empty = frame["status"].isna() & frame[["sequenced_reads", "post_trim_reads"]].eq(0).any(
        axis=1
    )
    frame.loc[is_empty, ["status", "status_reason"]] = ["empty", "the library has no usable reads"]
    frame.loc[is_empty, list(METRICS)] = np.nan
    frame.loc[frame["status"].isna(), "status"] = "measured"
