"""The overwrite guard of output directories: a command replaces only its unmodified files.

Each directory has a manifest of the files that each command wrote, with their digests. A file that
is not listed, or whose digest has changed, belongs to the user.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from rnaverdict.schema.errors import InputError, format_name_list
from rnaverdict.schema.files import FORMAT_VERSION, compute_file_sha256, read_json, write_json
from rnaverdict.schema.locks import lock_directory
from rnaverdict.schema.migrations import infer_manifest_entries
from rnaverdict.schema.result_files import COHORT_FILES

MANIFEST_FILE = ".rnaverdict_files.json"
WORKFLOW_COMMAND = "run"  # also `demo` and plain `snakemake`
# Workflow jobs run concurrently, so each writes its digests to a file that the run later merges.
STEP_MANIFEST_FILE = ".rnaverdict_receipt.{step}.json"
# For reads, alignments and indexes, only the first and last `HASHED_END_BYTES` are hashed.
PARTIALLY_HASHED_FILE = re.compile(r"(bam|trimmed|downloads|star_index|(demo/)?reads)/.*")
HASHED_END_BYTES = 8 << 20
WHOLE_FILE_SUFFIX = ":whole"
# The temporary paths that `_stage_files` and `write_atomically` leave if their process is killed.
PARTIAL_NAME = re.compile(r"\.partial-(\w{8}|\w+-.+)")


@contextmanager
def stage_output_directory(
    output_directory: Path | str,
    command: str,
    *,
    names: Iterable[str] = (),
    inputs: Iterable[Path | str | None] = (),
    step: str | None = None,
) -> Iterator[Path]:
    """Yield an empty staging directory, whose files then replace those of `command`.

    `output_directory` is unchanged if the block raises, or if a staged file conflicts with an
    existing file or with one of `inputs`. `names` are checked on entry, to fail early. `step` names
    the calling workflow job, whose run already holds the lock.
    """
    directory, names, inputs = Path(output_directory), list(names), list(inputs)
    OutputManifest(directory, command).check_writable(names, inputs)
    with _stage_files(directory, step) as staging_directory:
        yield staging_directory
        staged_names = [
            name for name in _list_files(staging_directory, ".") if name != MANIFEST_FILE
        ]
        manifest = OutputManifest(directory, command)  # a file may have changed during the block
        manifest.check_writable(staged_names, inputs)
        replaced_names = names if command == WORKFLOW_COMMAND else manifest.entries
        manifest.remove_files(
            {*replaced_names} - {*staged_names} - _get_input_names(inputs, directory)
        )
        digests = {name: _compute_file_digest(staging_directory, name) for name in staged_names}
        if step:
            write_json(digests, directory / STEP_MANIFEST_FILE.format(step=step))
        else:
            manifest.reserve_paths(staged_names)
        for name in staged_names:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (staging_directory / name).replace(directory / name)
        if not step:
            manifest.entries |= digests
            manifest.record_digests(scratch_prefixes=("",) if command == WORKFLOW_COMMAND else ())


def remove_partial_files(directory: Path, prefix: str = "") -> None:
    """Delete what killed commands staged in `directory`. The caller must hold its lock."""
    for path in directory.glob(f".partial-{prefix}*"):
        if PARTIAL_NAME.fullmatch(path.name):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


class OutputManifest:
    """The files that `command` has written, by their paths relative to `directory`.

    A name without a digest is reserved: any file at or below it belongs to the command. This allows
    a killed command to be rerun.
    """

    def __init__(self, directory: Path, command: str) -> None:
        self.directory, self.command = directory, command
        self.entries_by_command: dict[str, dict[str, str | None]]
        if (directory / MANIFEST_FILE).exists():
            self.entries_by_command = read_json(directory / MANIFEST_FILE)["files"]
        else:
            self.entries_by_command = infer_manifest_entries(
                directory, lambda name: _compute_file_digest(directory, name)
            )
        self.step_manifests = sorted(directory.glob(STEP_MANIFEST_FILE.format(step="*")))
        for step_manifest in self.step_manifests:
            # A job can end before it moves its files, and Snakemake restores those of a failed one.
            digests = read_json(step_manifest).items()
            verified_digests = {
                name: digest
                for name, digest in digests
                if digest == _compute_file_digest(directory, name)
            }
            self.entries_by_command.setdefault(WORKFLOW_COMMAND, {}).update(verified_digests)
        self.entries = self.entries_by_command.setdefault(command, {})

    def check_writable(
        self, names: Iterable[str], inputs: Iterable[Path | str | None] = ()
    ) -> None:
        """Raise InputError if writing `names` would overwrite `inputs` or an unowned file."""
        names = list(names)
        existing_names = {file for name in names for file in _list_files(self.directory, name)}
        if overwritten_inputs := sorted(_get_input_names(inputs, self.directory) & existing_names):
            raise InputError(
                f"{self.directory / overwritten_inputs[0]} is an input and would be overwritten. "
                "Choose another --out."
            )
        parent_names = {str(parent) for name in names for parent in Path(name).parents}
        existing_names |= {name for name in parent_names if (self.directory / name).is_file()}
        if conflicts := sorted(name for name in existing_names if not self._is_owned(name)):
            raise InputError(self._format_conflict_message(conflicts))

    def reserve_paths(self, names: Iterable[str]) -> None:
        """Reserve the files or directories `names`, which must have been checked."""
        if unreserved_names := [name for name in names if self.entries.get(name, "") is not None]:
            self.entries.update(dict.fromkeys(unreserved_names))
            self._save()

    def record_digests(self, scratch_prefixes: tuple[str, ...] = ()) -> None:
        """Replace each reservation with its files' digests, and drop deleted files.

        Names that start with one of `scratch_prefixes` stay reserved.
        """
        for name in [name for name in self.entries if not name.startswith(scratch_prefixes)]:
            if self.entries[name] is None:
                del self.entries[name]
                files = _list_files(self.directory, name)
                self.entries |= {file: _compute_file_digest(self.directory, file) for file in files}
            elif not os.path.lexists(self.directory / name):
                del self.entries[name]
        self._save()

    def remove_files(self, names: Iterable[str]) -> None:
        """Delete the owned files at or below `names`, and the directories left empty."""
        for file in [file for name in names for file in _list_files(self.directory, name)]:
            if self._is_owned(file):
                (self.directory / file).unlink()
                with suppress(OSError):
                    for parent in Path(file).parents[:-1]:
                        (self.directory / parent).rmdir()

    def _is_owned(self, name: str) -> bool:
        if any(self.entries.get(str(path), "") is None for path in (name, *Path(name).parents)):
            return True
        if (digest := self.entries.get(name)) is None:
            return False
        # Release 0.2.0 hashed only the ends of any file.
        return digest == _compute_file_digest(
            self.directory, name, ends_only=not digest.endswith(WHOLE_FILE_SUFFIX)
        )

    def _format_conflict_message(self, names: list[str]) -> str:
        writer = next(
            (command for command, files in self.entries_by_command.items() if names[0] in files),
            None,
        )
        if writer is None:
            reason = f"which `rnaverdict {self.command}` did not write"
        elif writer == self.command:
            reason = "changed since rnaverdict wrote there"
        else:
            reason = f"from the results of `rnaverdict {writer}`"
        return (
            f"{self.directory} holds {format_name_list(names, 8)}, {reason}. So that nothing is "
            f"overwritten, choose another --out, or move {'them' if names[1:] else 'it'} away."
        )

    def _save(self) -> None:
        files = {
            command: dict(sorted(names.items()))
            for command, names in self.entries_by_command.items()
        }
        write_json(
            {"format_version": FORMAT_VERSION, "files": files}, self.directory / MANIFEST_FILE
        )
        for step_manifest in self.step_manifests:
            step_manifest.unlink(missing_ok=True)


@contextmanager
def _stage_files(output_directory: Path, step: str | None) -> Iterator[Path]:
    """Yield a temporary directory in `output_directory`, so that files move by rename."""
    is_new = not output_directory.exists()
    output_directory.mkdir(parents=True, exist_ok=True)
    try:
        with nullcontext() if step else lock_directory(output_directory):
            prefix = f"{step}-" if step else ""
            remove_partial_files(output_directory, prefix)
            with TemporaryDirectory(
                prefix=f".partial-{prefix}", dir=output_directory
            ) as staging_directory:
                yield Path(staging_directory)
    finally:
        if is_new and not any(output_directory.iterdir()):
            output_directory.rmdir()


def _list_files(directory: Path, name: str) -> list[str]:
    """Return `[name]` for a file or symlink, or else the files below `name`."""
    path = directory / name
    if path.is_symlink() or path.is_file():
        return [name]
    children = sorted(path.iterdir()) if path.is_dir() else []
    return [
        file for child in children for file in _list_files(directory, str(Path(name, child.name)))
    ]


def _get_input_names(inputs: Iterable[Path | str | None], directory: Path) -> set[str]:
    """Return the relative paths of the `inputs` in `directory`.

    An input that is a directory also stands for its `COHORT_FILES`.
    """
    paths, directory = [Path(path).resolve() for path in inputs if path], directory.resolve()
    paths += [path / name for path in paths if path.is_dir() for name in COHORT_FILES]
    return {str(path.relative_to(directory)) for path in paths if path.is_relative_to(directory)}


def _compute_file_digest(directory: Path, name: str, *, ends_only: bool = False) -> str:
    """Return a digest of size and content, which stays valid if `directory` is copied."""
    path = directory / name
    if not path.is_file():
        return ""
    size = path.stat().st_size
    if not ends_only and not PARTIALLY_HASHED_FILE.fullmatch(name):
        return f"{size}:{compute_file_sha256(path)[:16]}{WHOLE_FILE_SUFFIX}"
    with path.open("rb") as stream:
        digest = hashlib.sha256(stream.read(HASHED_END_BYTES))
        stream.seek(max(stream.tell(), size - HASHED_END_BYTES))
        digest.update(stream.read())
    return f"{size}:{digest.hexdigest()[:16]}"
