"""Pairing of FASTQ mates by file name, confirmed by the name of the first read."""

import re
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from xopen import xopen

from rnaverdict.readers.sheet.draft import SheetDraft
from rnaverdict.readers.sheet.samples import FASTQ_SUFFIX
from rnaverdict.schema.errors import format_name_list

SAMPLED_READ_COUNT = 100
MAX_LINE_BYTES = 10_000
# Trimming drops shorter reads, so a shorter mate of a longer read is a UMI, barcode or index.
MIN_INSERT_READ_LENGTH = 25

_NAME_SUFFIX = r"(?P<chunk>_\d{3})?(?P<tag>[._-][a-z].*)?"
_LETTERED_MATE = r"(R|I|read_?|index_?)[1-4]"
_LETTERED_MATE_NAME = re.compile(
    rf"(?P<stem>.+)[._-](?P<mate>{_LETTERED_MATE}){_NAME_SUFFIX}", re.I
)
# Applied in order, each to the files that are still unpaired.
_MATE_NAME_PATTERNS = [
    re.compile(pattern, re.I)
    for pattern in (
        # Trim Galore: x_R1_val_1
        r"(?P<stem>.+)[._-]R?(?P<mate>[12])(?P<chunk>_\d{3})?(?P<tag>([._-][a-z].*)?_val)_(?P=mate)",
        # Illumina and most others: x_R1_001, x_I1 and x_UMI; then x_R1_umi.
        rf"(?P<stem>.+)[._-](?P<mate>{_LETTERED_MATE}|umi){_NAME_SUFFIX}",
        _LETTERED_MATE_NAME.pattern,
        # SRA tools: x_1 and x_pass_1. Trimmomatic: x_1P. Trim Galore's --basename: x_val_1.
        r"(?P<stem>.+?)(_val|_pass)?[._-](?P<mate>[1-4])P?(?P<chunk>)(?P<tag>)",
        rf"(?P<stem>.+)[._-](?P<mate>[1-4]){_NAME_SUFFIX}",
        rf"(?P<stem>.+)[._-](?P<mate>f|r|fwd|rev|forward|reverse){_NAME_SUFFIX}",
        rf"(?P<stem>.+)(?P<mate>R[12]){_NAME_SUFFIX}",
    )
]
_UNPAIRED = re.compile(r"[._-](unpaired|singletons?|orphans?)([._-]|$)|_[12]U$", re.I)
_LANE = re.compile(r"(_S\d+)?_L\d{3}$")


class FastqHead(NamedTuple):
    """The first header line and the maximum length of a FASTQ file's first reads."""

    header: str
    max_read_length: int

    @property
    def fragment_name(self) -> str:
        """The first read's name, without its mate suffix and comment."""
        return re.sub(r"(?s)([/.][1-4])?\s.*", "", self.header)


class DraftLane(NamedTuple):
    """The one or two FASTQ files of a lane, and the first header line."""

    name: str
    # The file name suffix after the mate number, such as `_trimmed`.
    tag: str
    files: list[Path]
    header: str


def find_lanes(paths: list[Path], draft: SheetDraft) -> list[DraftLane]:
    """Group one directory's FASTQ `paths` into lanes; record excluded files in `draft`."""
    heads = {path: _read_head(path) for path in paths}
    lanes, unassigned = [], []
    for path in paths:
        if _UNPAIRED.search(_strip_fastq_suffix(path)):
            draft.excluded["as reads that lost their mate"].append(str(path))
        else:
            unassigned.append(path)
    for pattern in _MATE_NAME_PATTERNS:
        groups: dict[tuple[str, str, str], dict[Path, str]] = defaultdict(dict)
        for path in unassigned:
            if match := pattern.fullmatch(_strip_fastq_suffix(path)):
                groups[match["stem"], match["chunk"], match["tag"] or ""][path] = match["mate"]
        assigned: set[Path] = set()
        for (stem, _, tag), mates in groups.items():
            if _is_single_lane(mates, heads):
                assigned.update(mates)
                if files := _select_insert_files(mates, heads, draft):
                    lanes.append(DraftLane(_LANE.sub("", stem), tag, files, heads[files[0]].header))
        unassigned = [path for path in unassigned if path not in assigned]
    return sorted(
        lanes + _create_single_end_lanes(unassigned, lanes, heads, draft),
        key=lambda lane: lane.files,
    )


def _strip_fastq_suffix(path: Path) -> str:
    return FASTQ_SUFFIX.sub("", path.name)


def _read_head(path: Path) -> FastqHead:
    try:
        with xopen(path, "rb", threads=0) as stream:
            lines = list(
                islice(iter(lambda: stream.readline(MAX_LINE_BYTES), b""), 4 * SAMPLED_READ_COUNT)
            )
    except Exception:  # Each codec has its own exceptions. The run reports the corrupt file.
        lines = []
    header = lines[0].decode(errors="replace") if lines else ""
    return FastqHead(header, max((len(bases.strip()) for bases in lines[1::4]), default=0))


def _is_single_lane(mates: dict[Path, str], heads: dict[Path, FastqHead]) -> bool:
    """Distinguish mates from replicates named `ctrl_1`, `ctrl_2` or `ctrl_R1`, `ctrl_R2`."""
    fragment_names = {heads[path].fragment_name for path in mates} - {""}
    numbered_mate_lengths = [
        heads[path].max_read_length for path, mate in mates.items() if mate.isdigit()
    ]
    if sum(length >= MIN_INSERT_READ_LENGTH for length in numbered_mate_lengths) > 2:
        return False
    return len(set(mates.values())) == len(mates) > 1 and len(fragment_names) <= 1


def _is_index_read(mate: str) -> bool:
    return mate[0] in "IiUu"


def _select_insert_files(
    mates: dict[Path, str], heads: dict[Path, FastqHead], draft: SheetDraft
) -> list[Path]:
    """Return the one or two files of `mates` with insert reads, not UMI or index reads."""
    lengths = {
        path: heads[path].max_read_length for path in mates if not _is_index_read(mates[path])
    }
    min_length = min(max(lengths.values(), default=0), MIN_INSERT_READ_LENGTH)
    longest_first = sorted(lengths, key=lambda path: -lengths[path])
    # An empty or corrupt mate is retained, so that its sample gets an ERROR verdict.
    files = sorted(path for path in longest_first[:2] if not 0 < lengths[path] < min_length)
    for path in mates:
        if path not in files:
            draft.excluded["as UMI or index reads"].append(str(path))
    return files


def _create_single_end_lanes(
    paths: list[Path], lanes: list[DraftLane], heads: dict[Path, FastqHead], draft: SheetDraft
) -> list[DraftLane]:
    """Return a lane for each of `paths`. `x_R1` is named x unless that is ambiguous."""
    paired_names = {lane.name for lane in lanes if len(lane.files) == 2}
    lettered_matches = {
        path: match
        for path in paths
        if (match := _LETTERED_MATE_NAME.fullmatch(_strip_fastq_suffix(path)))
    }
    stems_with_later_mate = {
        m["stem"]
        for m in lettered_matches.values()
        if m["mate"][-1] != "1" and not _is_index_read(m["mate"])
    }
    paths_by_fragment = Counter(heads[path].fragment_name for path in paths)
    single_end_lanes, unpaired_paths = [], []
    for path in paths:
        name, tag, match = _strip_fastq_suffix(path), "", lettered_matches.get(path)
        if match and _is_index_read(match["mate"]):
            draft.excluded["as UMI or index reads"].append(str(path))
            continue
        if name in paired_names:
            draft.excluded["as reads that lost their mate"].append(str(path))
            continue
        if (
            match
            and match["stem"] not in stems_with_later_mate
            and _LANE.sub("", match["stem"]) not in paired_names
        ):
            name, tag = match["stem"], match["tag"] or ""
        elif match or paths_by_fragment[heads[path].fragment_name] > 1:
            unpaired_paths.append(str(path))
        single_end_lanes.append(DraftLane(_LANE.sub("", name), tag, [path], heads[path].header))
    if paired_names:
        unpaired_paths = [str(lane.files[0]) for lane in single_end_lanes]
    if unpaired_paths:
        names = format_name_list(unpaired_paths, len(unpaired_paths))
        draft.notes.append(f"No mate was found, so listed as single-end: {names}.")
    return single_end_lanes
