"""Locks that keep two commands from writing to one directory. Each ends with its process."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from rnaverdict.schema.errors import InputError

# A file, since a lock on a directory is not seen by the other hosts of a network file system.
WORKFLOW_LOCK = Path("work/lock")
# Holds the results directory whose workflow lock a parent process has taken.
LOCK_VARIABLE = "RNAVERDICT_LOCKED_DIRECTORY"


def acquire_workflow_lock(directory: Path) -> IO[str]:
    """Lock the results `directory` for a workflow run, until the returned file is closed."""
    (directory / WORKFLOW_LOCK).parent.mkdir(parents=True, exist_ok=True)
    lock = (directory / WORKFLOW_LOCK).open("w")
    try:
        _lock_descriptor(lock.fileno(), directory)
    except InputError:
        lock.close()
        raise
    return lock


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Exclude other commands, and workflow runs, from `directory`."""
    with ExitStack() as stack:
        descriptor = os.open(directory, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        _lock_descriptor(descriptor, directory)
        if (directory / WORKFLOW_LOCK).is_file():
            lock = stack.enter_context((directory / WORKFLOW_LOCK).open("a"))
            _lock_descriptor(lock.fileno(), directory)
        yield


def _lock_descriptor(descriptor: int, directory: Path) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(
            f"Another run is writing to {directory}. Wait, or choose another --out."
        ) from None
