"""Errors that are reported to the user as a message without a traceback."""

import errno
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

MAX_REPORTED_PROBLEMS = 30


class InputError(ValueError):
    """Invalid input. The message names the file, the row or sample, and the remedy."""


USER_ERRORS = (InputError, OSError, MemoryError)


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Exit with status 1 and a message if the block raises one of `USER_ERRORS`."""
    try:
        yield
    except USER_ERRORS as error:
        sys.exit(format_error(error))


def format_error(error: Exception) -> str:
    """Return the terminal message for `error`."""
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return "Error: memory ran out. Run this with more memory, or on fewer samples or cells."
    return f"Error: {error}"


def raise_problems(problems: Sequence[str]) -> None:
    """Raise one InputError that lists `problems`, if any, so that one edit can fix all."""
    if not problems:
        return
    lines = list(problems[:MAX_REPORTED_PROBLEMS])
    if len(problems) > len(lines):
        lines.append(f"... and {len(problems) - len(lines)} more.")
    raise InputError("\n".join(lines))


def format_name_list(names: Sequence[str], max_count: int = 3) -> str:
    """Return the first `max_count` of `names`, quoted, and the count of the remainder."""
    examples = ", ".join(repr(name) for name in names[:max_count])
    return examples if len(names) <= max_count else f"{examples} and {len(names) - max_count} more"


def format_all_names(names: Iterable[str]) -> str:
    """Return all distinct `names`, quoted, without truncation."""
    return ", ".join(map(repr, dict.fromkeys(names)))
