"""Tolerant reader for CSV, TSV and xlsx tables.

Standard library only, because the Snakefile reads the sample sheet before any environment exists.
`frames.py` converts a table to typed columns.
"""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TextIO

from rnaverdict.schema.errors import InputError, format_name_list
from rnaverdict.schema.files import open_text

SEPARATORS = ("\t", ";", ",", "|")
HEADER_SEARCH_ROWS = 30
HEADER_SEARCH_WIDTH = 200
SHEET_SEARCH_LIMIT = 3
# Missing-value markers, in lower case.
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "<na>"})
MAX_ROWS = 20_000_000
MAX_COLUMNS = 100_000
MAX_LINE_CHARACTERS = 10_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000
MAX_FIFO_CHARACTERS = 1_000_000_000

type TableRow = tuple[int, list[str]]
_BLANK = re.compile(r"\s*(?:```\w*\s*)?")

# During separator detection, a wide row can parse as a single cell.
csv.field_size_limit(MAX_LINE_CHARACTERS)


@lru_cache(maxsize=2**16)
def normalize_name_key(name: str) -> str:
    """Return `name` casefolded, without spaces or punctuation except the units # and %."""
    return re.sub(r"[^\w#%]|_", "", name.casefold())


def normalize_unicode(text: str) -> str:
    """Return `text` in NFKC form with collapsed whitespace.

    This unifies visually identical text, such as macOS's decomposed accents and no-break spaces.
    """
    return " ".join(unicodedata.normalize("NFKC", text).split())


@dataclass(frozen=True)
class BufferedFifo:
    """The buffered content of a FIFO, which can be read only once."""

    path: Path
    text: str = field(repr=False)

    def __str__(self) -> str:
        return str(self.path)


def buffer_fifo(path: Path | BufferedFifo) -> Path | BufferedFifo:
    """Return a BufferedFifo if `path` is a FIFO, else `path` unchanged."""
    if isinstance(path, BufferedFifo) or not path.is_fifo():
        return path
    with open_text(path) as stream:
        text = stream.read(MAX_FIFO_CHARACTERS)
    if len(text) == MAX_FIFO_CHARACTERS:
        raise InputError(f"{path}: too large for a pipe. Save the table as a file.")
    return BufferedFifo(path, text)


@dataclass(frozen=True)
class Table:
    """The location, separator and header of a table whose rows are read on demand."""

    path: Path
    separator: str
    header_row: int
    header: list[str]
    sheet: int = field(default=0, kw_only=True)
    fifo: BufferedFifo | None = field(default=None, kw_only=True)

    def find_column(self, *aliases: str) -> int | None:
        """Return the index of the column whose normalized name is in `aliases`, or None."""
        keys = {normalize_name_key(alias) for alias in aliases}
        indices = [i for i, name in enumerate(self.header) if normalize_name_key(name) in keys]
        if len(indices) > 1:
            names = format_name_list([self.header[i] for i in indices])
            raise InputError(
                f"{self.path}, row {self.header_row}: columns {names} mean the same. Keep one."
            )
        return indices[0] if indices else None

    def iter_rows(self, limit: int = MAX_ROWS) -> Iterator[TableRow]:
        """Yield (row number, unstripped cells padded to the header's width) per data row.

        Raise InputError beyond `limit` rows.
        """
        width = len(self.header)
        rows = _iter_nonblank_rows(self.fifo or self.path, self.separator, self.sheet)
        data_rows = (row for row in rows if row[0] > self.header_row)
        for count, (row_number, cells) in enumerate(data_rows):
            if count == limit:
                raise InputError(f"{self.path}: more than {limit:,} rows. Split the table.")
            if len(cells) != width:
                if _get_filled_width(cells) > width:
                    raise InputError(
                        f"{self.path}, row {row_number}: {_get_filled_width(cells)} values under "
                        f"{width} column names. Name each column, and quote values that hold the "
                        "separator."
                    )
                cells = (cells + [""] * width)[:width]
            yield row_number, cells


def open_table(source: Path | BufferedFifo, expected_headers: Collection[str] = ()) -> Table:
    """Detect the separator and the header row of `source`, which may start with a title.

    The header is the row with the most `expected_headers` or, if no row has any, the first row as
    wide as the data. In a workbook, the first sheet with an expected header is read.
    """
    keys = {normalize_name_key(name) for name in expected_headers} - {""}
    source = buffer_fifo(source)
    path, piped = (source.path, source) if isinstance(source, BufferedFifo) else (source, None)
    sheet = _find_sheet_with_headers(path, keys) if _is_workbook(path) else 0
    rows_by_separator = {
        separator: _read_leading_rows(source, separator, sheet)
        for separator in (("",) if _is_workbook(path) else SEPARATORS)
    }
    if not all(rows_by_separator.values()):
        raise InputError(f"{path}: the table is empty. It needs a header and at least one row.")
    matches = [
        (len(keys & _get_leading_keys(cells)), len(cells) > 1, separator, position)
        for separator, leading_rows in rows_by_separator.items()
        for position, (_, cells) in enumerate(leading_rows if keys else [])
    ]
    match_count, _, separator, position = max(
        matches, key=lambda m: m[:2], default=(0, False, "", 0)
    )
    if not match_count:
        separator = max(
            rows_by_separator,
            key=lambda candidate: _count_consistent_rows(rows_by_separator[candidate]),
        )
        position = _find_first_full_row(rows_by_separator[separator])

    row_number, cells = rows_by_separator[separator][position]
    data_rows = [row for _, row in rows_by_separator[separator][position + 1 :]]
    header = [cell.strip() for cell in cells[: _get_filled_width(cells)]]
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{path}: more than {MAX_COLUMNS:,} columns. Split the table.")
    if _has_row_names(cells, data_rows):
        header.insert(0, "")
    return Table(path, separator, row_number, header, sheet=sheet, fifo=piped)


def has_rows(path: Path) -> bool:
    """Return whether the TSV file `path` exists and has at least one data row."""
    return path.exists() and len(list(islice(_iter_nonblank_rows(path, "\t", 0), 2))) == 2


def _read_leading_rows(path: Path | BufferedFifo, separator: str, sheet: int) -> list[TableRow]:
    return list(islice(_iter_nonblank_rows(path, separator, sheet), HEADER_SEARCH_ROWS))


def _find_sheet_with_headers(path: Path, keys: set[str]) -> int:
    for sheet in range(SHEET_SEARCH_LIMIT if keys else 0):
        if any(keys & _get_leading_keys(cells) for _, cells in _read_leading_rows(path, "", sheet)):
            return sheet
    return 0


def _get_leading_keys(cells: list[str]) -> set[str]:
    """Normalize only the leading `cells`: they identify a header, and rows can be wide."""
    names = (cell[:HEADER_SEARCH_WIDTH] for cell in cells[:HEADER_SEARCH_WIDTH])
    return {normalize_name_key(name) for name in names if not name.isdigit()}


def _get_filled_width(cells: list[str]) -> int:
    """Return the number of `cells` up to and including the last nonblank one."""
    return next((i + 1 for i in reversed(range(len(cells))) if cells[i].strip()), 0)


def _count_consistent_rows(leading_rows: list[TableRow]) -> int:
    """Count the rows that have the modal cell count, ignoring single-cell rows."""
    widths = [len(cells) for _, cells in leading_rows if len(cells) > 1]
    return max((widths.count(width) for width in set(widths)), default=0)


def _find_first_full_row(leading_rows: list[TableRow]) -> int:
    rows = [cells for _, cells in leading_rows]
    # A title row is narrow, whereas a header has at most one cell fewer than the data rows.
    filled_widths = sorted(_get_filled_width(cells) for cells in rows)
    width = filled_widths[len(filled_widths) * 3 // 4]
    return next(
        i
        for i, cells in enumerate(rows)
        if _get_filled_width(cells) >= max(width - 1, min(width, 2))
    )


def _has_row_names(header: list[str], data_rows: list[list[str]]) -> bool:
    """Detect R's write.table format: an unnamed first column of distinct row names."""
    return (
        len(data_rows) > 0
        and all(len(row) == _get_filled_width(row) == len(header) + 1 for row in data_rows)
        and len({row[0] for row in data_rows}) == len(data_rows)
    )


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def _iter_nonblank_rows(
    path: Path | BufferedFifo, separator: str, sheet: int
) -> Iterator[TableRow]:
    if isinstance(path, Path) and _is_workbook(path):
        rows = _iter_workbook_rows(path, sheet)
    else:
        rows = _iter_text_rows(path, separator)
    # A table copied from a chat or a notebook can keep its code fence.
    return (row for row in rows if not _BLANK.fullmatch("".join(row[1])))


def open_stream(path: Path | BufferedFifo) -> AbstractContextManager[TextIO]:
    """Open the file or buffered FIFO `path` as a text stream."""
    return io.StringIO(path.text, newline="") if isinstance(path, BufferedFifo) else open_text(path)


def _iter_text_rows(path: Path | BufferedFifo, separator: str) -> Iterator[TableRow]:
    with open_stream(path) as stream:

        def iter_lines() -> Iterator[str]:
            while line := stream.readline(MAX_LINE_CHARACTERS):
                if len(line) == MAX_LINE_CHARACTERS or "\0" in line:
                    raise InputError(f"{path}: not a text table. Save it as 'CSV UTF-8' or xlsx.")
                yield line

        reader = csv.reader(iter_lines(), delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                yield reader.line_num, cells
        except csv.Error as error:
            raise InputError(f"{path}, row {reader.line_num}: {error}. Check the quotes.") from None


def _iter_workbook_rows(path: Path, sheet_index: int) -> Iterator[TableRow]:
    import openpyxl

    try:
        with path.open("rb") as stream, zipfile.ZipFile(stream) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(f"{path}: the workbook is too large. Save the sheet as CSV.")
            # openpyxl warns about styles and validations, which do not change values.
            with warnings.catch_warnings(action="ignore"):
                workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            for sheet in workbook.worksheets[sheet_index : sheet_index + 1]:
                sheet.reset_dimensions()
                for row_number, cells in enumerate(sheet.iter_rows(), start=1):
                    yield (
                        row_number,
                        [_format_cell(cell.value, cell.number_format) for cell in cells],
                    )
    except InputError, MemoryError:
        raise
    except Exception as error:  # openpyxl has no common exception class, and raises many types.
        raise InputError(f"{path}: cannot be read as xlsx ({error}). Save it again.") from None


def _format_cell(value: object, number_format: str | None) -> str:
    if isinstance(value, int | float) and number_format:
        # Excel stores 45% as 0.45, and 007 as 7 with a format that pads it.
        if number_format.endswith("%"):
            return f"{value * 100:.12g}%"
        if set(number_format) == {"0"} and isinstance(value, int):
            return str(value).zfill(len(number_format))
    return "" if value is None else str(value)
