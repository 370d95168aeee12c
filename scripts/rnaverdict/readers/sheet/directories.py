"""Draft a sample sheet from directories of FASTQ, BAM and CRAM files."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from rnaverdict.readers.alignment_files import open_for_read_names
from rnaverdict.readers.sheet.draft import DraftRow, SheetDraft
from rnaverdict.readers.sheet.pairing import DraftLane, find_lanes
from rnaverdict.readers.sheet.samples import FASTQ_SUFFIX
from rnaverdict.schema.errors import InputError, format_name_list
from rnaverdict.schema.files import walk_following_links

MAX_HEADER_CHARACTERS = 300
ALIGNMENT_SUFFIX = re.compile(r"\.(bam|cram)$", re.I)
# Suffixes that aligners and pipelines append to a sample name.
_BAM_NAME_SUFFIX = re.compile(
    r"([._-]?Aligned\..*|accepted_hits|[._-](sort|sorted|markdup|md|dedup|genome|star|hisat2?))+$"
)
_TRANSCRIPTOME_BAM = re.compile(r"toTranscriptome|[._]transcript(ome)?\.")
# Control characters, and bytes that are invalid UTF-8.
_INVALID_PATH_CHARACTER = re.compile(r"[\x00-\x1f\ud800-\udfff]")
_SAMPLE_NUMBER = re.compile(r"_S(\d+)_L\d{3}")
_FLOW_CELL = re.compile(
    r"[\w-]+:\d+:([A-Za-z0-9][\w-]*)(?::\d+){4}"  # Illumina, Element: machine:run:FLOW CELL:lane...
    r"|(?:^|[@ ])([A-Za-z][\w-]*)(?::\d+){4}"  # older Illumina: MACHINE_RUN:lane:tile:x:y
    r"|([A-Z]+\d+)L\dC\d{3}R\d{3}"  # MGI: FLOW CELL, lane, column, row
)


def draft_from_directories(
    fastq_directories: Sequence[Path], bam_directories: Sequence[Path]
) -> SheetDraft:
    """Return a draft with a row per lane, and per BAM whose sample has no FASTQ files."""
    draft = SheetDraft()
    fastqs = _find_files(fastq_directories, FASTQ_SUFFIX, draft)
    bams = _find_files([*fastq_directories, *bam_directories], ALIGNMENT_SUFFIX, draft)
    for paths in fastqs.values():
        draft.rows += _create_fastq_rows(find_lanes(paths, draft), draft)
    fastq_samples = {row["sample"] for row in draft.rows}
    for paths in bams.values():
        draft.rows += _create_bam_rows(paths, fastq_samples, draft)

    nonempty_directories = {
        parent
        for paths_by_directory in (fastqs, bams)
        for path in paths_by_directory
        for parent in (path, *path.parents)
    }
    empty_directory_notes = [
        f"{directory}: no FASTQ, BAM or CRAM files."
        for directory in (*fastq_directories, *bam_directories)
        if directory not in nonempty_directories
    ]
    if not draft.rows:
        raise InputError(
            "\n".join(
                [
                    *empty_directory_notes,
                    *draft.format_notes(),
                    "No sample was found. Check the directory.",
                ]
            )
        )
    draft.notes += empty_directory_notes
    return draft


def _find_files(
    directories: Sequence[Path], suffix: re.Pattern[str], draft: SheetDraft
) -> dict[Path, list[Path]]:
    """Return the files that match `suffix` by directory, deduplicated by real path."""
    paths_by_directory, paths_by_target = defaultdict(list), {}
    for path in (path for directory in directories for path in _walk_files(directory, draft)):
        if not suffix.search(path.name):
            continue
        if _INVALID_PATH_CHARACTER.search(str(path)):
            draft.excluded["as its path cannot be written in a sheet"].append(str(path))
        elif path.name.startswith("Undetermined_"):
            draft.excluded["as undetermined reads"].append(str(path))
        elif (real_path := os.path.realpath(path)) not in paths_by_target:
            paths_by_target[real_path] = path
            paths_by_directory[path.parent].append(path)
        elif paths_by_target[real_path] != path:
            draft.excluded["as a link to a file that is listed"].append(str(path))
    return paths_by_directory


def _walk_files(root: Path, draft: SheetDraft) -> Iterator[Path]:
    def record_unreadable(error: OSError) -> None:
        directories = draft.excluded["as a directory that cannot be read"]
        if error.filename not in directories:
            directories.append(error.filename)

    return (
        directory / name
        for directory, _, names in walk_following_links(root, record_unreadable)
        for name in names
    )


def _create_fastq_rows(lanes: list[DraftLane], draft: SheetDraft) -> list[DraftRow]:
    """Return a row per lane; raw and trimmed copies get distinct sample names."""
    tags, sample_numbers = defaultdict(set), defaultdict(set)
    for lane in lanes:
        tags[lane.name].add(lane.tag)
        sample_numbers[lane.name].update(_SAMPLE_NUMBER.findall(lane.files[0].name)[-1:])
    if renumbered := [name for name, values in sample_numbers.items() if len(values) > 1]:
        draft.notes.append(
            f"Taken for lanes, though the sequencer gave them different numbers (_S1, _S2): "
            f"{format_name_list(renumbered)}. If they are different libraries, name them apart."
        )
    if multi_version_names := [name for name, values in tags.items() if len(values) > 1]:
        draft.notes.append(
            "Found in several versions, such as raw and trimmed: "
            f"{format_name_list(multi_version_names)}. Keep the rows of one, the raw if you have "
            "it."
        )
    return [
        {
            "sample": lane.name + (lane.tag if len(tags[lane.name]) > 1 else ""),
            "fastq_1": str(lane.files[0]),
            "fastq_2": "".join(map(str, lane.files[1:])),
            "batch": parse_flow_cell(lane.header),
        }
        for lane in lanes
    ]


def _create_bam_rows(
    paths: list[Path], fastq_samples: set[str], draft: SheetDraft
) -> list[DraftRow]:
    rows: dict[str, DraftRow] = {}
    for path in paths:
        name = _BAM_NAME_SUFFIX.sub("", ALIGNMENT_SUFFIX.sub("", path.name)) or path.parent.name
        name_prefixes = {
            name,
            *(name[: delimiter.start()] for delimiter in re.finditer(r"[._-]", name)),
        }
        if _TRANSCRIPTOME_BAM.search(path.name):
            draft.excluded["as aligned to transcripts, not to the genome"].append(str(path))
        elif name in rows or name_prefixes & fastq_samples:
            draft.excluded["as its sample is listed by another file"].append(str(path))
        else:
            rows[name] = {
                "sample": name,
                "bam": str(path),
                "batch": parse_flow_cell(_read_first_read_name(path)),
            }
    return list(rows.values())


def _read_first_read_name(path: Path) -> str:
    try:
        with open_for_read_names(path) as records:
            return next((record.query_name or "" for record in records), "")
    except OSError, ValueError:
        return ""  # The run reports the corrupt file.


def parse_flow_cell(header: str) -> str:
    """Return the flow cell ID in the read `header`, or ""."""
    match = _FLOW_CELL.search(header[:MAX_HEADER_CHARACTERS])
    return "".join(match.groups("")) if match else ""
