"""Match the rows of several tools' tables to samples, across mates, lanes and name variants."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median

from rnaverdict.cohort.name_normalization import is_file_name, normalize_names, normalize_r_name

# Suffixes that always denote mates: Illumina's, and MultiQC's rows for the members of a pair.
_UNAMBIGUOUS_MATE = re.compile(r"[._-]R([12])_001$| \(?(?:read |R)([12])\)?$", re.I)
# Suffixes that denote either mates or replicates.
_AMBIGUOUS_MATE = re.compile(
    r"[._-](?:R|read_?)?([12])$|[._-](?:R(?=.[._-])|(?=.[._-][a-z]+$))([12])(?!.*[._-]R?[12]$)"
)
_FILE_NUMBER = re.compile(r"(?P<library>.+)[._-](?P<number>\d\d?)")
_LANE = re.compile(r"[._-](?:L0\d\d|lane_?\d+)(?=$|[._-])", re.I)
MAX_LANES = 8
_SEQUENCER_AFFIX = re.compile(r"\*(?:_S#)?(?:_L#)?(?:_R#)?")
_LANE_AFFIX = re.compile(r"[._-](?:L|lane|run|part|T)_?#", re.I)
_SEPARATOR = re.compile(r"[._ -]")


@dataclass(frozen=True)
class RowKey:
    """The sample, lane, mate and trimming state that a table row refers to."""

    sample: str
    lane: str = ""
    mate: int = 0  # 0 for a row that covers both mates
    trimmed: bool = False


@dataclass(frozen=True)
class NamedTable:
    """The row names of one tool's table, with their read counts if known."""

    names: Sequence[str]
    # Whether it has a row for each FASTQ file, as FastQC's has. An aligner's rows are libraries.
    by_file: bool = False
    reads: Mapping[str, float] = field(default_factory=dict)
    # Whether its tool names a library after the first FASTQ file, so that `_1` is a mate.
    first_file: bool = False


type RowKeys = dict[str, RowKey]


def join_names(tables: Sequence[NamedTable]) -> list[RowKeys]:
    """Return the `RowKey` of each name in each of `tables`, omitting non-libraries."""
    aligned = {
        index: normalize_names(table.names)
        for index, table in enumerate(tables)
        if not table.by_file
    }
    libraries = {
        normalized_name.name
        for normalized in aligned.values()
        for normalized_name in normalized.values()
    }
    normalized_tables = [
        normalize_names(table.names, libraries) if table.by_file else aligned[index]
        for index, table in enumerate(tables)
    ]
    rows = [
        {n: RowKey(s.name, trimmed=s.trimmed) for n, s in normalized.items()}
        for normalized in normalized_tables
    ]
    rows = _split_lanes(_split_mates(tables, rows))
    known_samples: set[str] = set()
    # Tools only add affixes, so the shortest variant is the sample name.
    for index in sorted(range(len(rows)), key=lambda index: _get_median_name_length(rows[index])):
        rows[index] = _map_to_known_samples(rows[index], known_samples, tables[index].by_file)
        known_samples |= {row.sample for row in rows[index].values()}
    is_named_after_files = all(
        t.first_file or all("_val_" in name for name in t.names) for t in tables
    )
    mate = r"(?<=.)[._]R?1$" if is_named_after_files else r"(?<=.)[._]R1$"
    if all(re.search(mate, sample) for sample in known_samples):
        return [
            {n: replace(r, sample=re.sub(mate, "", r.sample)) for n, r in t.items()} for t in rows
        ]
    return rows


def match_names(names: Sequence[str], samples: Sequence[str]) -> dict[str, str]:
    """Map each of `names` that matches one of `samples` to it. Lanes map to one sample."""
    matches = _match_r_mangled_names(names, samples)
    unmatched_samples = set(samples).difference(matches.values())
    unmatched_names = [name for name in names if name not in matches]
    if not unmatched_samples or not unmatched_names:
        return matches
    normalized = {
        name: normalized_name.name
        for name, normalized_name in normalize_names(unmatched_names).items()
    }
    stems = set(normalized.values())
    sample_by_stem = _match_r_mangled_names(stems, unmatched_samples)
    matched_samples = {*matches.values(), *sample_by_stem.values()}
    affixed_names = _match_affixed_names(
        stems - sample_by_stem.keys(),
        unmatched_samples,
        matched_samples,
        allow_any_lane_affix=False,
    )
    sample_by_stem |= {stem: sample for stem, (sample, _) in affixed_names.items()}
    # The affix may be on the sample names instead.
    affixed_samples = _match_affixed_names(
        unmatched_samples - set(sample_by_stem.values()),
        stems - sample_by_stem.keys(),
        matched_samples,
        allow_any_lane_affix=False,
    )
    stem_counts = Counter(stem for stem, _ in affixed_samples.values())
    sample_by_stem |= {
        stem: sample for sample, (stem, _) in affixed_samples.items() if stem_counts[stem] == 1
    }
    return matches | {
        name: sample_by_stem[stem] for name, stem in normalized.items() if stem in sample_by_stem
    }


def infer_sample_names(headers: Sequence[str]) -> dict[str, str]:
    """Map each of a matrix's `headers` to its sample. Only file names are normalized."""
    files = [header for header in headers if is_file_name(header)]
    (rows,) = join_names([NamedTable(files)])
    lane_counts = Counter((row.sample, row.lane) for row in rows.values())
    normalized = {
        name: row.sample for name, row in rows.items() if lane_counts[row.sample, row.lane] == 1
    }
    return {header: normalized.get(header, header) for header in headers}


def are_distinct_lanes(name: str, other: str) -> bool:
    """Return whether two names of one sample differ in their numbers, as lanes do."""
    return re.findall(r"\d+", name) != re.findall(r"\d+", other)


def _match_r_mangled_names(names: Iterable[str], samples: Collection[str]) -> dict[str, str]:
    names, sample_set = list(names), set(samples)
    unmatched_samples = sample_set.difference(names)
    key_counts = Counter(map(normalize_r_name, samples if unmatched_samples else ()))
    sample_by_key = {
        key: name for name in unmatched_samples if key_counts[key := normalize_r_name(name)] == 1
    }
    matches = {n: n if n in sample_set else sample_by_key.get(normalize_r_name(n)) for n in names}
    return {name: sample for name, sample in matches.items() if sample is not None}


def _get_median_name_length(rows: RowKeys) -> float:
    return median(len(row.sample) for row in rows.values()) if rows else 0


def _parse_mate(pattern: re.Pattern[str], name: str) -> RowKey | None:
    if not (mate := pattern.search(name)):
        return None
    return RowKey(name[: mate.start()] + name[mate.end() :], mate=int(mate[1] or mate[2]))


def _split_mates(tables: Sequence[NamedTable], rows: list[RowKeys]) -> list[RowKeys]:
    libraries: set[str] = set()
    reads: dict[str, set[float]] = {}  # of each FASTQ file, before and after trimming
    for table, row_keys in zip(tables, rows, strict=True):
        for name, row in row_keys.items():
            if not table.by_file:
                libraries.add(row.sample)
            else:
                reads.setdefault(row.sample, set()).update(filter(None, [table.reads.get(name)]))
    files = _find_mate_pairs(libraries, reads) | _parse_numbered_files(libraries, reads)
    split_tables = []
    for table, row_keys in zip(tables, rows, strict=True):
        names = {row.sample for row in row_keys.values()}
        mate_keys = {
            name: _parse_mate(_UNAMBIGUOUS_MATE, name) or files.get(name) for name in names
        }
        # An aligner's row can be named after the first file, but `A_1` beside `A` is a library.
        split_keys = {
            n: r for n, r in mate_keys.items() if r and (table.by_file or r.sample not in names)
        }
        split_tables.append(
            {
                n: replace(split_keys.get(r.sample, r), trimmed=r.trimmed)
                for n, r in row_keys.items()
            }
        )
    return split_tables


def _find_mate_pairs(libraries: set[str], reads: dict[str, set[float]]) -> RowKeys:
    """Pair `A_1` and `A_2` if their read counts are equal, or if `A` is in `libraries`."""
    pairs: dict[str, dict[int, str]] = defaultdict(dict)
    for name in reads:
        if row := _parse_mate(_AMBIGUOUS_MATE, name):
            pairs[row.sample][row.mate] = name
    mates: RowKeys = {}
    for stem, pair in pairs.items():
        if len(pair) < 2:
            continue
        aligned_mate_count = sum(name in libraries for name in pair.values())
        has_equal_reads = (
            bool(reads[pair[1]] & reads[pair[2]]) or not reads[pair[1]] | reads[pair[2]]
        )
        has_third = "3".join(pair[2].rsplit("2", 1)) in reads
        if stem in libraries:
            is_pair = has_equal_reads or not aligned_mate_count
        else:
            is_pair = has_equal_reads and aligned_mate_count < 2 and not has_third
        if is_pair:
            mates |= {name: RowKey(stem, mate=mate) for mate, name in pair.items()}
    # A file among pairs can be a singleton: its library is single-end, or its mate is missing.
    mate_suffixes = {name.removeprefix(row.sample) for name, row in mates.items()}
    for stem, pair in pairs.items():
        mate, name = next(iter(pair.items()))
        suffix = name.removeprefix(stem)
        is_singleton = len(pair) == 1 and name not in libraries and stem not in reads
        if is_singleton and suffix in mate_suffixes and (stem in libraries or "R" in suffix):
            mates[name] = RowKey(stem, mate=mate)
    return mates


def _parse_numbered_files(libraries: set[str], reads: dict[str, set[float]]) -> RowKeys:
    """Assign the files `A_1` to `A_n` of a library `A` to lanes, by equal read count."""
    numbered: dict[str, dict[int, str]] = defaultdict(dict)
    for name in reads.keys() - libraries:
        if (match := _FILE_NUMBER.fullmatch(name)) and match["library"] in libraries:
            numbered[match["library"]][int(match["number"])] = name
    files: RowKeys = {}
    for library, names in numbered.items():
        if len(names) > 2:
            mates: Counter[str] = Counter()
            for _, name in sorted(names.items()):
                lane = str(max(reads[name], default=name))
                mates[lane] += 1
                files[name] = RowKey(library, lane, mates[lane])
    return files


def _split_lanes(rows: list[RowKeys]) -> list[RowKeys]:
    """Move the lane from the sample name to `lane`, if any sample has several lanes."""
    if not any(_has_lanes({row.sample for row in row_keys.values()}) for row_keys in rows):
        return rows
    return [
        {
            name: replace(row, sample=_LANE.sub("", row.sample), lane=lane[0]) if lane else row
            for name, row in row_keys.items()
            for lane in [_LANE.search(row.sample)]
        }
        for row_keys in rows
    ]


def _has_lanes(names: set[str]) -> bool:
    lanes = Counter(_LANE.sub("", name) for name in names if _LANE.search(name))
    # With only one stem, the numbers denote libraries: Mouse_L001, Mouse_L002.
    several_samples = len(lanes) > 1 or any(re.search(r"_S\d+$", stem) for stem in lanes)
    return several_samples and 1 < max(lanes.values()) <= MAX_LANES


def _map_to_known_samples(rows: RowKeys, known_samples: set[str], by_file: bool) -> RowKeys:
    stems = {row.sample for row in rows.values()}
    sample_by_stem = _match_r_mangled_names(stems, known_samples)
    matches = {stem: (sample, "") for stem, sample in sample_by_stem.items()}
    matches |= _match_affixed_names(
        stems - sample_by_stem.keys(),
        known_samples,
        set(sample_by_stem.values()),
        allow_any_lane_affix=by_file,
    )
    matches = matches or _match_stems(stems, known_samples)
    return {
        name: replace(row, sample=sample, lane=row.lane + lane)
        for name, row in rows.items()
        for sample, lane in [matches.get(row.sample, (row.sample, ""))]
    }


def _match_affixed_names(
    names: set[str], samples: set[str], matched_samples: set[str], *, allow_any_lane_affix: bool
) -> dict[str, tuple[str, str]]:
    """Map each of `names` that is one of `samples` plus an affix to (sample, lane).

    A tool adds the same affix to all samples, so a single `WT_heat` does not match `WT`.
    `matched_samples` are in the table under their exact name. With `allow_any_lane_affix`, any
    numbered affix can be a lane.
    """
    matches = {
        name: match for name in names if (match := next(_iter_affix_splits(name, samples), None))
    }
    members: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, match in matches.items():
        members[match].append(name)
    affix_counts = Counter(affix for _, affix in members)
    row_counts = Counter(sample for sample, _ in matches.values())
    unique_samples = {
        sample for sample, count in row_counts.items() if count == 1
    } - matched_samples
    is_mostly_unique = len(unique_samples) > (len(names) + len(matched_samples)) / 2
    accepted = {}
    for (sample, affix), group in members.items():
        is_common = (
            affix_counts[affix]
            > max(len(row_counts.keys() | matched_samples), len(samples) > 1) / 2
        )
        is_expected = sample not in matched_samples and _SEQUENCER_AFFIX.fullmatch(affix)
        if len(group) == 1 and (
            is_common or is_expected or (is_mostly_unique and sample in unique_samples)
        ):
            accepted[group[0]] = (sample, "")
        elif is_expected or (is_common and (allow_any_lane_affix or _LANE_AFFIX.search(affix))):
            accepted |= {name: (sample, name) for name in group}
    return accepted


def _iter_affix_splits(name: str, samples: set[str]) -> Iterator[tuple[str, str]]:
    """Yield each of `samples` that starts or ends `name`, longest first, with the affix."""
    separator_positions = [separator.start() for separator in _SEPARATOR.finditer(name)]
    splits = [
        (name[:position], f"*{name[position:]}") for position in reversed(separator_positions)
    ]
    splits += [
        (name[position + 1 :], f"{name[: position + 1]}*")
        for position in separator_positions
        if not name[position + 1 :].isdigit()
    ]
    return (
        (base, re.sub(r"\d+|[ACGTN]{6,}", "#", affix)) for base, affix in splits if base in samples
    )


def _match_stems(names: set[str], samples: set[str]) -> dict[str, tuple[str, str]]:
    """Match `A_hg38` to `A_sequence` if each side has one suffix on all its names."""
    name_by_stem, sample_by_stem = _strip_common_suffix(names), _strip_common_suffix(samples)
    shared_stems = name_by_stem.keys() & sample_by_stem.keys()
    if (
        len(shared_stems) < 2
        or len(shared_stems) <= max(len(name_by_stem), len(sample_by_stem)) / 2
    ):
        return {}
    return {name_by_stem[stem]: (sample_by_stem[stem], "") for stem in shared_stems}


def _strip_common_suffix(names: set[str]) -> dict[str, str]:
    tokens = {name: _SEPARATOR.split(name) for name in names}
    while len({parts[-1] if parts else "" for parts in tokens.values()}) == 1 and all(
        len(parts) > 1 for parts in tokens.values()
    ):
        tokens = {name: parts[:-1] for name, parts in tokens.items()}
    return {"_".join(parts): name for name, parts in tokens.items()}
