"""Detect changes to the user's files, independently of their parent directory's path.

Comparing mtimes is not sufficient: a replacement file can be older than the output.
"""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from rnaverdict.schema.files import walk_following_links

SMALL_FILE_BYTES = 1 << 20
HEAD_BYTES = 4096


def get_file_state(path: Path) -> list[Any]:
    """Return the name, size and SHA-256 of `path`; for a large file, add its mtime.

    Above SMALL_FILE_BYTES, only the first HEAD_BYTES are hashed.
    """
    stat = path.stat()
    is_small = stat.st_size <= SMALL_FILE_BYTES
    digest = hashlib.sha256()
    with suppress(PermissionError), path.open("rb") as stream:  # the job that reads it reports this
        digest.update(stream.read(SMALL_FILE_BYTES if is_small else HEAD_BYTES))
    mtime_ns = None if is_small else stat.st_mtime_ns
    return [path.name, stat.st_size, mtime_ns, digest.hexdigest()]


def get_directory_state(directory: Path, output_directory: Path) -> list[Any]:
    """Return the relative path, size and mtime of each file under `directory`.

    Symlinks are followed, and `output_directory` is excluded.
    """
    states = []
    for parent, subdirectories, files in walk_following_links(directory):
        # In a results directory, only the top-level tables and the fingerprints are inputs.
        is_results_directory = {"provenance.json", "verdicts.tsv"} <= {*files}
        subdirectories[:] = [
            name
            for name in subdirectories
            if Path(parent, name).resolve() != output_directory.resolve()
            if name == "fingerprints" or not is_results_directory
        ]
        for path in (parent / name for name in files):
            if path.is_file():
                stat = path.stat()
                states.append([str(path.relative_to(directory)), stat.st_size, stat.st_mtime_ns])
    return sorted(states)
