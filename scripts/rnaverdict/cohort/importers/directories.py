"""Find the MultiQC data, logs and counts in a directory of other tools' output."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from rnaverdict.cohort.importers.multiqc_data import is_data_file
from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import walk_following_links

MAX_FILES = 500_000
# Nextflow's and Snakemake's copies of every file, MultiQC's plots, and STAR's temporary files.
_SKIPPED_DIRECTORIES = ("_plots", "_STARpass1", "_STARtmp", "_STARgenome")
_NON_LOG_SUFFIXES = (
    ".html",
    ".pdf",
    ".png",
    ".svg",
    ".bam",
    ".bai",
    ".cram",
    ".bw",
    ".bigwig",
    ".rds",
)


@dataclass
class DirectoryContents:
    """The data files of each MultiQC data directory, and the remaining candidate files."""

    data_directories: list[list[Path]] = field(default_factory=list)
    other_files: list[Path] = field(default_factory=list)
    # nf-core gives every log to MultiQC, so they need not be read again.
    is_nf_core: bool = False


def scan_tool_directory(directory: Path) -> DirectoryContents:
    """Classify the files below `directory` as MultiQC data or as possible logs and counts."""
    contents = DirectoryContents()
    for parent, names in _walk_tool_directory(directory):
        contents.is_nf_core |= parent.name == "pipeline_info"
        data_files = [parent / name for name in names if is_data_file(name)]
        if any(file.name.startswith(("multiqc_", "mqc_")) for file in data_files):
            contents.data_directories.append(data_files)
        else:
            contents.other_files += [
                parent / n for n in names if not n.lower().endswith(_NON_LOG_SUFFIXES)
            ]
    return contents


def _walk_tool_directory(directory: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield each subdirectory with its files, following the symlinks that pipelines publish."""
    entry_count = 0
    for parent, subdirectories, names in walk_following_links(directory):
        if "verdicts.tsv" in names and "provenance.json" in names:  # rnaverdict's results
            subdirectories.clear()
            continue
        subdirectories[:] = [
            n for n in subdirectories if n != "work" and not n.endswith(_SKIPPED_DIRECTORIES)
        ]
        if (entry_count := entry_count + len(names) + 1) > MAX_FILES:
            raise InputError(f"{directory}: more than {MAX_FILES:,} files. Give the QC directory.")
        yield parent, names
