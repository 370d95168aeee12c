"""The sample sheet rows that `init` proposes, and how they are written or appended."""

import csv
import io
import os
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from rnaverdict.readers.sheet.samples import (
    FILE_COLUMNS,
    MAX_SHEET_ROWS,
    SOURCE_COLUMNS,
    open_sheet,
)
from rnaverdict.readers.tables.text import Table
from rnaverdict.schema.errors import InputError, format_name_list
from rnaverdict.schema.files import (
    read_json,
    resolve_user_path,
    write_atomically,
    write_json,
    write_text,
)

# Files are absolute paths until they are written.
type DraftRow = dict[str, str]

FASTQ_COLUMNS = ("sample", "fastq_1", "fastq_2")
OPTIONAL_COLUMNS = ("strandedness", "batch", "group", "subject", "sex")
TEXT_SUFFIXES = (".tsv", ".csv", ".txt", ".tab", "")


@dataclass
class SheetDraft:
    """Proposed sheet rows, with notes for the user and the excluded inputs."""

    rows: list[DraftRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Files or runs, by exclusion reason.
    excluded: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def format_notes(self) -> list[str]:
        """Return a note for each exclusion reason, followed by `notes`."""
        exclusions = self.excluded.items()
        exclusion_notes = [
            f"Left out, {reason}: {format_name_list(names, len(names))}."
            for reason, names in exclusions
        ]
        return exclusion_notes + self.notes


def write_sheet(draft: SheetDraft, sheet: Path) -> None:
    """Create or extend `sheet` from `draft`; reduce `draft.rows` to the rows written."""
    # Previously drafted sources are stored, so that a row that the user deleted is not re-added.
    history_path = sheet.with_name(f".{sheet.name}.drafted.json")
    previous_sources = set(
        read_json(history_path) if history_path.exists() and sheet.exists() else []
    )
    drafted_sources = {_get_source(_make_paths_relative(row, sheet)) for row in draft.rows}
    if sheet.exists():
        _extend_sheet(draft, sheet, previous_sources)
    else:
        draft.notes += _disambiguate_names(draft.rows, [])
        used_columns = (
            dict.fromkeys(column for row in draft.rows for column in row) or FASTQ_COLUMNS
        )
        columns = [*(c for c in used_columns if c not in OPTIONAL_COLUMNS), *OPTIONAL_COLUMNS]
        header = dict(zip(columns, columns, strict=True))
        rows = [header, *(_make_paths_relative(row, sheet) for row in draft.rows)]
        write_text(_format_rows(rows, columns, "\t", "\n"), sheet)
    write_json(sorted(previous_sources | drafted_sources), history_path)


def _extend_sheet(draft: SheetDraft, sheet: Path, previous_sources: set[str]) -> None:
    if sheet.suffix.lower() not in TEXT_SUFFIXES:
        raise InputError(f"{sheet}: rows can be added only to a CSV or TSV file. Save it as one.")
    table, columns = open_sheet(sheet)
    cells = (map(str.strip, row) for _, row in table.iter_rows(MAX_SHEET_ROWS))
    existing_rows = [
        _make_paths_absolute(dict(zip(columns, row, strict=True)), sheet) for row in cells
    ]
    samples_by_source = {
        source_key: row["sample"] for row in existing_rows for source_key in _get_source_keys(row)
    }
    # A new lane takes its sample's current name, which the user may have edited.
    names_by_library = {
        _get_library_key(row): samples_by_source[source_key]
        for row in draft.rows
        for source_key in _get_source_keys(row) & samples_by_source.keys()
    }
    lanes, samples = [], []
    for row in draft.rows:
        if _get_source_keys(row) & samples_by_source.keys():
            continue
        if (source := _get_source(_make_paths_relative(row, sheet))) in previous_sources:
            draft.excluded["as its row was deleted from the sheet"].append(source)
        elif name := names_by_library.get(_get_library_key(row)):
            lanes.append(row | {"sample": name, "batch": ""})
        else:
            samples.append(row)
    if extended_samples := sorted({row["sample"] for row in lanes}):
        draft.notes.append(
            f"New files were taken for further lanes of {format_name_list(extended_samples)}."
        )
    draft.notes += _disambiguate_names(samples, existing_rows)
    draft.rows = lanes + samples
    if draft.rows:
        _append_rows([_make_paths_relative(row, sheet) for row in draft.rows], table, columns)


def _append_rows(rows: list[DraftRow], table: Table, columns: list[str]) -> None:
    """Append `rows`, preserving all existing bytes except a header that needs new columns."""
    lines = table.path.read_bytes().splitlines(keepends=True)
    header = lines[table.header_row - 1]
    newline = "\r\n" if header.endswith(b"\r\n") else "\n"
    required_columns = [c for c in (*FILE_COLUMNS, "accession") if any(row.get(c) for row in rows)]
    if new_columns := [column for column in required_columns if column not in columns]:
        header_suffix = table.separator.join(["", *new_columns]) + newline
        lines[table.header_row - 1] = (
            header.rstrip(f"{table.separator}\r\n".encode()) + header_suffix.encode()
        )
    if not lines[-1].endswith((b"\n", b"\r")):
        lines.append(newline.encode())
    lines.append(_format_rows(rows, columns + new_columns, table.separator, newline).encode())
    with write_atomically(table.path.resolve()) as partial_path:
        partial_path.write_bytes(b"".join(lines))
        partial_path.chmod(table.path.stat().st_mode)


def _format_rows(rows: list[DraftRow], columns: list[str], separator: str, newline: str) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=newline)
    writer.writerows([row.get(column, "") for column in columns] for row in rows)
    return text.getvalue()


def _disambiguate_names(rows: list[DraftRow], existing_rows: list[DraftRow]) -> list[str]:
    """Prefix ambiguous sample names in `rows` with their directories; return any note.

    One name in two directories may be two samples, and merging them would be a silent error.
    """
    directories_by_name = defaultdict(set)
    for row in rows:
        if not row.get("accession"):
            directories_by_name[row["sample"]].add(_get_library_key(row)[0])
    existing_names = {row["sample"] for row in existing_rows}
    ambiguous_names = {
        name
        for name, directories in directories_by_name.items()
        if len(directories) > 1 or name in existing_names
    }
    names = {}
    for name in ambiguous_names:
        # Use the minimum number of parent directories that makes the name unique.
        candidates_by_directory = {
            directory: _list_qualified_names(directory, name)
            for directory in directories_by_name[name]
        }
        candidate_counts = Counter(chain(*candidates_by_directory.values()))
        for directory, candidates in candidates_by_directory.items():
            available = (
                candidate
                for candidate in candidates
                if candidate_counts[candidate] == 1 and candidate not in existing_names
            )
            names[directory, name] = next(available, f"{directory}/{name}")
    for row in rows:
        row["sample"] = names.get(_get_library_key(row), row["sample"])
    note = (
        "Found in several directories, and named after them: "
        f"{format_name_list(sorted(ambiguous_names))}. If they are lanes of one library, give "
        "them one name."
    )
    return [note] if ambiguous_names else []


def _list_qualified_names(directory: Path, name: str) -> list[str]:
    return [
        str(Path(*directory.parts[-depth:], name)) for depth in range(1, len(directory.parts) + 1)
    ]


def _get_source(row: DraftRow) -> str:
    return next(row[column] for column in SOURCE_COLUMNS if row.get(column))


def _get_library_key(row: DraftRow) -> tuple[Path, str]:
    return Path(_get_source(row)).parent, row["sample"]


def _get_source_keys(row: DraftRow) -> set[str]:
    files = {os.path.realpath(row[column]) for column in FILE_COLUMNS if row.get(column)}
    return files | {row.get("accession", "").upper()} - {""}


def _make_paths_absolute(row: DraftRow, sheet: Path) -> DraftRow:
    return row | {
        c: str(resolve_user_path(row[c], sheet.parent)) for c in FILE_COLUMNS if row.get(c)
    }


def _make_paths_relative(row: DraftRow, sheet: Path) -> DraftRow:
    directory = sheet.parent.resolve()
    return row | {c: os.path.relpath(row[c], directory) for c in FILE_COLUMNS if row.get(c)}
