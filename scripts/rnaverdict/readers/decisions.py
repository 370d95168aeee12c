"""Reader for decision tables. Standard library only, since planning also validates them."""

from collections.abc import Collection
from dataclasses import dataclass

from rnaverdict.readers.sheet.samples import COLUMN_ALIASES, MAX_SHEET_ROWS
from rnaverdict.readers.tables.text import MISSING, Table
from rnaverdict.schema.errors import InputError, format_name_list, raise_problems
from rnaverdict.schema.files import compute_digest

KEEP, DROP, WITHDRAW = "keep", "drop", "withdraw"
COLUMN_HEADERS = {
    "sample": COLUMN_ALIASES["sample"],
    "decision": ("decision",),
    "note": ("note", "notes", "decision_note"),
    "by": ("by", "decision_by"),
    "verdict": ("verdict",),
    "causes": ("causes",),
    "data_id": ("data_id",),
}
DECISION_HEADERS = tuple(header for headers in COLUMN_HEADERS.values() for header in headers)


@dataclass(frozen=True)
class Decision:
    """A decision on one sample, with the `verdict`, `causes` and `data_id` that it was made on.

    A table need not give those three. `entry_digest` identifies the row that the user wrote.
    """

    sample: str
    decision: str
    note: str = ""
    by: str = ""
    verdict: str = ""
    causes: str | None = None
    data_id: str = ""
    entry_digest: str = ""


def create_decision(cells: dict[str, str]) -> Decision:
    """Return the Decision for `cells`, a row whose keys are any of `COLUMN_HEADERS`."""
    entry = [cells.get(column, "") for column in ("sample", "decision", "note", "by")]
    return Decision(**cells, entry_digest=compute_digest(entry))


def read_decisions(table: Table, samples: Collection[str]) -> list[Decision]:
    """Return the rows of `table` that have a decision. Each must name one of `samples`.

    A table with only a header withdraws the decision on every sample.
    """
    positions = {
        column: position
        for column, headers in COLUMN_HEADERS.items()
        if (position := table.find_column(*headers)) is not None
    }
    if not {"sample", "decision"} <= positions.keys():
        raise InputError(
            f"{table.path}: the header has {format_name_list(table.header)}. Give the columns "
            "'sample' and 'decision' (keep or drop), and if you like 'note' and 'by'."
        )
    rows = list(table.iter_rows(MAX_SHEET_ROWS))
    if not rows:
        return [Decision(sample, WITHDRAW) for sample in samples]
    decisions: dict[str, Decision] = {}
    problems = []
    for row_number, cells in rows:
        row = {column: _normalize_cell(column, cells[index]) for column, index in positions.items()}
        if row["decision"] not in MISSING:
            errors = _validate_row(row, samples, decisions)
            problems += [f"{table.path}, row {row_number}: {error}" for error in errors]
            decisions[row["sample"]] = create_decision(row)
    raise_problems(problems)
    return list(decisions.values())


def _normalize_cell(column: str, cell: str) -> str:
    if column == "sample":
        return cell.strip()
    # A line break inside a cell would split a row for readers that do not expect quotes.
    cell = " ".join(cell.split())
    if column in ("note", "by"):
        return cell
    if column != "decision" and cell.lower() in MISSING:
        return ""
    return cell.upper() if column == "verdict" else cell.lower()


def _validate_row(
    row: dict[str, str], samples: Collection[str], decided_samples: Collection[str]
) -> list[str]:
    sample, errors = row["sample"], []
    if row["decision"] not in (KEEP, DROP, WITHDRAW):
        errors.append(f"{row['decision']!r} is no decision. Write keep, drop or withdraw.")
    if sample in decided_samples:
        errors.append(f"sample {sample!r} is decided twice. Keep one row for it.")
    if sample not in samples:
        errors.append(
            f"there is no sample {sample!r}. Spell it as in verdicts.tsv, or delete the row."
        )
    return errors
