"""Conversion of a table to typed columns, with a decimal point or a decimal comma."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from rnaverdict.readers.tables.text import (
    MAX_ROWS,
    MISSING,
    BufferedFifo,
    Table,
    TableRow,
    open_stream,
    open_table,
)
from rnaverdict.schema.errors import InputError, raise_problems

CELLS_PER_CHUNK = 500_000
LARGE_FILE_BYTES = 100_000
# Digit strings that a float cannot preserve: a leading zero, or 16 or more digits.
_IDENTIFIER = re.compile(r"0\d+|\d{16,}")
# A mark is a thousands separator only if exactly three digits follow it.
_UNAMBIGUOUS_DECIMAL = re.compile(r"[.,](?:\d{1,2}\t|\d{4})")

type Source = Path | str | BufferedFifo | pd.DataFrame
type Sources = Source | list[Source] | tuple[Source, ...]


def _compile_number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    integer_part = rf"(?:[1-9]\d{{0,2}}(?:[{grouping}'’\s]\d{{3}})+|\d+)"
    return re.compile(rf"[+-]?(?:{integer_part}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?")


_NUMBER_PATTERNS = {".": _compile_number_pattern(".", ","), ",": _compile_number_pattern(",", ".")}


@dataclass(frozen=True)
class FrameTable(Table):
    """A Table backed by a DataFrame, so that it is validated like a file."""

    frame: pd.DataFrame

    def iter_rows(self, limit: int = MAX_ROWS) -> Iterator[TableRow]:
        """Yield (row number, cells as text) per row; raise InputError beyond `limit` rows."""
        if len(self.frame) > limit:
            raise InputError(f"{self.path}: more than {limit:,} rows. Split the table.")
        for row_number, row in enumerate(self.frame.itertuples(index=False, name=None), start=1):
            yield row_number, ["" if pd.isna(cell) is True else str(cell) for cell in row]


def open_source(source: Source, title: str, expected_headers: Collection[str] = ()) -> Table:
    """Open `source`, a file or a DataFrame, as a Table.

    Error messages name a DataFrame by `title`, and its labeled index becomes a column.
    """
    if isinstance(source, Path | str | BufferedFifo):
        return open_table(Path(source) if isinstance(source, str) else source, expected_headers)
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"{title}: give a DataFrame or a path, not a {type(source).__name__}.")
    index = source.index
    is_labeled = index.name is not None or not pd.api.types.is_integer_dtype(index)
    if is_labeled and index.name not in source.columns:
        source = source.reset_index(names=[name or "" for name in index.names])
    return FrameTable(Path(title), "\t", 0, [str(name).strip() for name in source.columns], source)


def read_frame(
    table: Table,
    *,
    text: Mapping[str, int] | None = None,
    numbers: Mapping[str, int] | None = None,
    limit: int = MAX_ROWS,
    integers: bool = False,
) -> pd.DataFrame:
    """Read the `text` and `numbers` columns of `table`; each maps a name to a position.

    Text is only stripped, so `NA` and `007` remain strings. Numbers are finite floats, or NaN if
    missing. The index is the row number in the file, for error messages. With `integers`, the
    numbers are counts, so `1,187` is 1187 unless another cell implies a decimal comma.
    """
    text, numbers = text or {}, numbers or {}
    positions = list(numbers.values())
    if isinstance(table, FrameTable) and _is_numeric_block(block := table.frame.iloc[:, positions]):
        # Converting a count matrix to text and back would take far longer than judging it.
        text_frame = table.frame.iloc[:, list(text.values()) or [0]]
        text_table = replace(table, frame=text_frame, header=list(text_frame.columns))
        text_columns = read_frame(
            text_table, text={name: i for i, name in enumerate(text)}, limit=limit
        )
        floats = pd.DataFrame(
            block.to_numpy(float, na_value=np.nan), text_columns.index, list(numbers)
        )
        return pd.concat([text_columns, floats], axis=1)
    if (regular_frame := _read_regular_file(table, text, numbers, limit)) is not None:
        return regular_frame
    row_numbers: list[int] = []
    texts: dict[str, list[str]] = {name: [] for name in text}
    blocks = []
    for chunk in _iter_row_chunks(table, limit):
        row_numbers += [row_number for row_number, _ in chunk]
        for name, position in text.items():
            texts[name] += [cells[position].strip() for _, cells in chunk]
        blocks.append(_parse_block(table, chunk, positions, integers))
    if not row_numbers:
        raise InputError(f"{table.path}: no rows below the header. Add the data.")
    index = pd.Index(row_numbers, name="row")
    values = pd.DataFrame(np.concatenate(blocks), index, list(numbers), copy=False)
    return pd.concat([pd.DataFrame(texts, index), values], axis=1)


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number with either decimal mark."""
    return any(pattern.fullmatch(_normalize_number(cell)) for pattern in _NUMBER_PATTERNS.values())


def convert_if_numeric(column: pd.Series) -> pd.Series:
    """Return a `column` of unknown type as floats if all values are numbers, else as is."""
    cells = [
        "" if is_missing else _normalize_number(str(cell))
        for cell, is_missing in zip(column, column.isna(), strict=True)
    ]
    if any(_IDENTIFIER.fullmatch(cell) for cell in cells):
        return column
    for decimal, pattern in _NUMBER_PATTERNS.items():
        if all(cell in MISSING or pattern.fullmatch(cell) for cell in cells):
            values = [_parse_float(cell, decimal) for cell in cells]
            if not np.isinf(values).any():
                return pd.Series(values, column.index, name=column.name)
    return column


def _is_numeric_block(block: pd.DataFrame) -> bool:
    numeric = not block.empty and all(dtype.kind in "iuf" for dtype in block.dtypes)
    return numeric and not np.isinf(block.to_numpy(float, na_value=np.nan)).any()


def _read_regular_file(
    table: Table, text: Mapping[str, int], numbers: Mapping[str, int], limit: int
) -> pd.DataFrame | None:
    """Parse a large file with pandas, several times faster; return None if irregular."""
    is_text_file = type(table) is Table and table.separator in ("\t", ",") and not table.fifo
    if not is_text_file or not numbers or table.path.stat().st_size < LARGE_FILE_BYTES:
        return None
    positions = list(numbers.values())
    types: dict[int, type] = dict.fromkeys(range(len(table.header)), str)
    try:
        with open_stream(table.path) as stream:
            for _ in range(table.header_row):
                stream.readline()
            cells = pd.read_csv(
                stream,
                sep=table.separator,
                header=None,
                dtype=types | dict.fromkeys(positions, float),
                na_values={position: ["", "NA"] for position in positions},
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                nrows=limit + 1,
            )
    except ValueError, IndexError:
        return None
    if cells.shape[1] != len(table.header) or len(cells) > limit:
        return None
    values = cells[positions].to_numpy()
    if np.isinf(values).any() or np.isnan(values).all(axis=1).any():
        return None
    index = pd.RangeIndex(len(cells), name="row") + table.header_row + 1
    texts = {
        name: cells[column_index].fillna("").str.strip().to_numpy(object)
        for name, column_index in text.items()
    }
    return pd.concat(
        [pd.DataFrame(texts, index), pd.DataFrame(values, index, list(numbers), copy=False)], axis=1
    )


def _iter_row_chunks(table: Table, limit: int) -> Iterator[list[TableRow]]:
    rows = table.iter_rows(limit)
    while chunk := list(islice(rows, max(1, CELLS_PER_CHUNK // len(table.header)))):
        yield chunk


def _parse_plain_numbers(
    chunk: list[TableRow], positions: list[int], separator: str
) -> np.ndarray | None:
    """Parse `chunk` with NumPy, which is much faster; return None if a cell is not plain."""
    rows = ([row[position] or "NA" for position in positions] for _, row in chunk)
    # The trailing "0" prevents a blank line.
    lines = ["\t".join([*row, "0"]).replace("NA", "nan") for row in rows]
    # Semicolon separators come from locales in which 1.234 can mean 1234.
    if separator == ";":
        marks = {mark for line in lines for mark in _NUMBER_PATTERNS if mark in line}
        if len(marks) > 1 or (marks and not any(map(_UNAMBIGUOUS_DECIMAL.search, lines))):
            return None
        lines = [line.replace(",", ".") for line in lines]
    try:
        values = np.loadtxt(lines, delimiter="\t", comments=None, ndmin=2)[:, :-1]
    except ValueError:
        return None
    is_valid = values.shape == (len(chunk), len(positions)) and not np.isinf(values).any()
    return values if is_valid else None


def _parse_block(
    table: Table, chunk: list[TableRow], positions: list[int], integers: bool
) -> np.ndarray:
    if (plain_values := _parse_plain_numbers(chunk, positions, table.separator)) is not None:
        return plain_values

    cells = [row[position] for _, row in chunk for position in positions]
    normalized = {cell: _normalize_number(cell) for cell in set(cells)}
    decimal = _infer_decimal_mark(list(normalized.values()))
    if integers and decimal is None:
        decimal = "." if any("," in cell for cell in normalized) else ","
    errors = {
        cell: _get_number_error(value, decimal, table.separator)
        for cell, value in normalized.items()
    }
    raise_problems(
        [
            f"{table.path}, row {row_number}, column {table.header[position]!r}: "
            f"{row[position].strip()[:60]!r} {error}"
            for row_number, row in (chunk if any(errors.values()) else [])
            for position in positions
            if (error := errors[row[position]])
        ]
    )
    values = {cell: _parse_float(value, decimal or ".") for cell, value in normalized.items()}
    return np.array([values[cell] for cell in cells], dtype=float).reshape(
        len(chunk), len(positions)
    )


def _normalize_number(cell: str) -> str:
    return cell.strip().lower().replace("−", "-").removesuffix("%").rstrip()


def _infer_decimal_mark(cells: Sequence[str]) -> str | None:
    """Return the majority decimal mark of the unambiguous `cells`, or None if none are."""
    votes = dict.fromkeys(_NUMBER_PATTERNS, 0)
    for cell in cells:
        matching_marks = [
            mark for mark, pattern in _NUMBER_PATTERNS.items() if pattern.fullmatch(cell)
        ]
        if len(matching_marks) == 1:
            votes[matching_marks[0]] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def _get_number_error(cell: str, decimal: str | None, separator: str) -> str | None:
    if cell in MISSING:
        return None
    if not _NUMBER_PATTERNS[decimal or "."].fullmatch(cell):
        if any(pattern.fullmatch(cell) for pattern in _NUMBER_PATTERNS.values()):
            return "has another decimal mark than the other numbers. Use one mark throughout."
        return "is not a number. Correct it, or leave the cell empty."
    if decimal is None and ("," in cell or ("." in cell and separator == ";")):
        return "could be a decimal or a thousand. Save the table without thousands separators."
    if np.isinf(_parse_float(cell, decimal or ".")):
        return "is too large. Correct it, or leave the cell empty."
    return None


def _parse_float(cell: str, decimal: str) -> float:
    if cell in MISSING:
        return np.nan
    return float(re.sub(rf"[^\de+\-{decimal}]", "", cell).replace(",", "."))
