"""The locations of the packaged files, and safe file input and output."""

import csv
import gzip
import hashlib
import json
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from rnaverdict.schema.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds the workflow inside the package; a clone holds the package inside the workflow.
WORKFLOW = _PACKAGE / "workflow" if (_PACKAGE / "workflow").is_dir() else _PACKAGE.parents[1]
RESOURCES = WORKFLOW / "resources"


def resolve_user_path(path_text: str, directory: Path) -> Path:
    """Return the absolute path for `path_text`, from a sheet or config in `directory`."""
    return (directory / os.path.expanduser(path_text)).absolute()  # noqa: PTH111 (never raises)


def walk_following_links(
    root: Path, on_error: Callable[[OSError], None] | None = None
) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Walk `root` like `os.walk`, in sorted order and without hidden names.

    Symlinks are followed, and each target is visited once.
    """
    visited = set()
    for directory, subdirectories, names in os.walk(root, onerror=on_error, followlinks=True):
        if (real_path := os.path.realpath(directory)) in visited:
            subdirectories.clear()
            continue
        visited.add(real_path)
        subdirectories[:] = sorted(name for name in subdirectories if not name.startswith("."))
        yield (
            Path(directory),
            subdirectories,
            sorted(name for name in names if not name.startswith(".")),
        )


@contextmanager
def open_text(path: Path, *, errors: str = "strict", newline: str | None = "") -> Iterator[TextIO]:
    """Open the UTF-8 file `path`, plain or .gz. Read errors become InputError."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors=errors, newline=newline) as stream:
            yield stream
    except UnicodeDecodeError:
        raise InputError(
            f"{path}: not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8'); "
            "if it is gzipped, end its name with .gz."
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: damaged gzip file ({error}). Copy it again.") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{error.filename}: {error.strerror}. Check the path.") from None


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield partial_path
        partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)


@contextmanager
def open_reproducible_gzip(path: Path) -> Iterator[gzip.GzipFile]:
    """Open `path` for an atomic, deterministic gzip write, without file name or mtime.

    ISA-L is faster, but its output depends on the memory address of its state.
    """
    with (
        write_atomically(path) as partial_path,
        partial_path.open("wb") as file,
        gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as stream,
    ):
        yield stream


def write_text(text: str, path: Path) -> None:
    """Write `text` to `path` atomically, as UTF-8."""
    with write_atomically(path) as partial_path:
        partial_path.write_text(text, encoding="utf-8")


def write_json(content: Any, path: Path, *, indent: int | None = 2) -> None:
    """Write `content` to `path` atomically, as JSON. NaN raises ValueError."""
    write_text(json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False) + "\n", path)


def read_json(path: Path) -> Any:
    """Return the parsed JSON of `path`; raise InputError if it is invalid."""
    with open_text(path) as stream:
        try:
            return json.load(stream)
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"{path}: not valid JSON ({error}). Copy it again.") from None


def read_tsv_rows(path: Path) -> dict[str, dict[str, str]]:
    """Return the rows of the result table `path`, by first column, without pandas."""
    with path.open(encoding="utf-8", newline="") as stream:
        header, *rows = csv.reader(stream, delimiter="\t")
    return {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in rows}


def write_tsv(frame: pd.DataFrame, path: Path, *, index: bool = False) -> None:
    """Write `frame` to `path` atomically, as UTF-8 TSV with NA for missing values."""
    with write_atomically(path) as partial_path:
        frame.to_csv(partial_path, sep="\t", na_rep="NA", index=index, lineterminator="\n")


def compute_file_sha256(path: Path) -> str:
    """Return the hexadecimal SHA-256 of the file `path`."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def compute_digest(value: Any) -> str:
    """Return 16 hexadecimal digits of the SHA-256 of `value`, which must be JSON data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def make_file_key(name: str) -> str:
    """Return a stable file name for `name`; a digest separates `a b`, `a/b` and `A_B`."""
    slug = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:40] or "sample"
    return f"{slug}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
