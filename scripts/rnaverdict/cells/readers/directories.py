"""Find the count matrices in a directory, and derive sample names from their paths."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rnaverdict.cells.readers.mtx import extract_sample_name
from rnaverdict.schema.errors import InputError, format_name_list

MAX_DEPTH = 6
# If a run has one of these, its other directories only duplicate the same cells.
EXCLUSIVE_DIRECTORIES = ("outs", "per_sample_outs", "all-sample", "all-well")
SKIPPED_DIRECTORIES = re.compile(r"\..*|Velocyto|SJ|Transcript3p|analysis|spatial|vdj_.*")
_MATRIX = re.compile(r".*\.(mtx(\.gz)?|h5)")
# Secondary layers of a matrix, and files that are not count matrices.
_NOT_MATRIX = re.compile(
    r"(^|[._])(unspliced|ambiguous|nascent|cell|nucleus|total)\.mtx|^UniqueAndMult|^umiDedup"
    r"|molecule_info|probe_bc_matrix|^\."
)
_SUFFIX = re.compile(r"(\.(tsv|csv|txt|xlsx|h5ad|h5|gz))+$", re.IGNORECASE)
# Names that a tool uses for every sample; the sample name is in a parent directory.
_TOOL_NAME = re.compile(
    r"[_.-]?(sample_)?(filtered|raw)_(feature|gene)_bc(_matri(x|ces))?(_h5|_mex)?$|[_.-]?Solo\.out$"
    r"|^(outs|count|per_sample_outs|Gene|GeneFull\w*|filtered|raw|alevin|af_quant|all-sample"
    r"|all-well|(DGE|counts)_(un)?filtered(_modified)?)$"
)
_UNFILTERED = re.compile(r"(^|[/_.-])(raw|unfiltered)([/_.-]|$)")


def is_mtx(path: Path) -> bool:
    """Return whether `path` has a Matrix Market extension."""
    return path.name.lower().endswith((".mtx", ".mtx.gz"))


def find_matrices(directory: Path) -> list[Path]:
    """Return one matrix per sample under `directory`, preferring filtered, then with introns."""

    def get_sort_key(path: Path) -> tuple[bool, ...]:
        name = path.relative_to(directory).as_posix()
        # kallisto's `_modified` has the barcodes after the replacement that the user asked for.
        is_preferred = "GeneFull" in name or "filtered_modified" in name
        return bool(_UNFILTERED.search(name)), not is_preferred, is_mtx(path)

    by_sample: dict[tuple[str, ...], list[Path]] = {}
    for path in _iter_matrix_files(directory, MAX_DEPTH):
        by_sample.setdefault(tuple(get_sample_path_parts(path)), []).append(path)
    if not by_sample:
        raise InputError(
            f"{directory}: no matrix.mtx or .h5 file. Give the output directory of Cell Ranger, "
            "STARsolo, Parse, alevin-fry or kallisto, or name each table or .h5ad file."
        )
    return [min(paths, key=get_sort_key) for _, paths in sorted(by_sample.items())]


def _iter_matrix_files(directory: Path, depth: int) -> Iterator[Path]:
    entries = sorted(directory.iterdir())
    directories = [path for path in entries if path.is_dir()]
    files = [p for p in entries if _MATRIX.fullmatch(p.name) and not _NOT_MATRIX.search(p.name)]
    if exclusive_directories := [
        path for path in directories if path.name in EXCLUSIVE_DIRECTORIES
    ]:
        files, directories = [], exclusive_directories[:1]
    elif any(map(is_mtx, files)):
        directories = []
    # If the total matrix is present, the spliced counts are only a layer of it.
    yield from [path for path in files if "spliced.mtx" not in path.name] or files
    for subdirectory in directories if depth else []:
        if not SKIPPED_DIRECTORIES.fullmatch(subdirectory.name):
            yield from _iter_matrix_files(subdirectory, depth - 1)


def get_sample_path_parts(path: Path) -> list[str]:
    """Return the parts of `path` that can name a sample, without tool-specific names."""
    *directories, name = Path(os.path.normpath(path.absolute())).parts
    parts = [*directories[1:], extract_sample_name(path) if is_mtx(path) else _SUFFIX.sub("", name)]
    # Cell Ranger 2 has a subdirectory for the genome.
    parent_child_pairs = zip(["", *parts], parts, strict=False)
    parts = [
        _TOOL_NAME.sub("", part)
        for parent, part in parent_child_pairs
        if "_gene_bc_matrices" not in parent
    ]
    return [part for part in parts if part] or [name]


def derive_sample_names(paths: Sequence[Path | None]) -> list[str]:
    """Return a unique name for each of `paths`, with as many parent directories as needed."""
    part_lists = [
        get_sample_path_parts(path) if path else [f"sample{n}"]
        for n, path in enumerate(paths, start=1)
    ]
    for depth in range(1, max(map(len, part_lists), default=0) + 1):
        names = ["/".join(parts[-depth:]) for parts in part_lists]
        if len(set(names)) == len(names):
            return names
    duplicates = [
        str(path)
        for path, path_parts in zip(paths, part_lists, strict=True)
        if part_lists.count(path_parts) > 1
    ]
    if duplicates:
        raise InputError(
            f"{format_name_list(duplicates)} are the same sample. Give each sample once."
        )
    return []
