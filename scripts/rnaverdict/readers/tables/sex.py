"""Parsing of the `sex` column of sample sheets and metric tables."""

from rnaverdict.readers.tables.text import normalize_name_key
from rnaverdict.schema.errors import format_name_list
from rnaverdict.schema.notices import Notice

_SEXES = {"m": "male", "male": "male", "f": "female", "female": "female"}


def parse_sex(cell: str) -> str | None:
    """Return `male` or `female`, or None for any other `cell`, such as a numeric code."""
    return _SEXES.get(normalize_name_key(cell))


def get_unrecognized_sex_notices(cells: list[str]) -> list[Notice]:
    """Return a notice if `parse_sex` rejects any of `cells` other than blanks and NA."""
    unrecognized = sorted(
        {c for c in cells if normalize_name_key(c) not in ("", "na") and not parse_sex(c)}
    )
    if not unrecognized:
        return []
    return [
        Notice(
            "unrecognized_sex",
            f"A sex of {format_name_list(unrecognized)} counts as not recorded, so it is not "
            "checked.",
            "Write male or female to have it checked.",
        )
    ]
