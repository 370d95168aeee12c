"""Sample sheet parser: one row per lane, one `Sample` per name."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from rnaverdict.readers.tables.sex import parse_sex
from rnaverdict.readers.tables.text import Table, normalize_name_key, open_table
from rnaverdict.schema.errors import InputError, format_name_list, raise_problems
from rnaverdict.schema.files import make_file_key, resolve_user_path
from rnaverdict.schema.metrics import LEADING_COLUMNS, METRICS, TRAILING_COLUMNS

MAX_SHEET_ROWS = 100_000

COLUMN_ALIASES = {
    "sample": ("sample", "sample_id", "sample_name"),
    "fastq_1": ("fastq_1", "fq1", "read1", "R1", "fastq"),
    "fastq_2": ("fastq_2", "fq2", "read2", "R2"),
    "bam": ("bam", "cram"),
    "accession": ("accession",),
    "strandedness": ("strandedness", "strand"),
    "protocol": ("protocol",),
    "group": ("group",),
    "batch": ("batch",),
    "subject": ("subject",),
    "sex": ("sex",),
}
SHEET_HEADERS = tuple(header for headers in COLUMN_ALIASES.values() for header in headers)
CHOICES = {
    "strandedness": ("auto", "forward", "reverse", "unstranded"),
    "protocol": ("full_length", "three_prime"),
}
SOURCE_COLUMNS = ("fastq_1", "bam", "accession")
FILE_COLUMNS = ("fastq_1", "fastq_2", "bam")
# Lanes may come from different runs, but belong to one library of one specimen.
LANE_INVARIANT_COLUMNS = ("strandedness", "protocol", "group", "subject", "sex")

FASTQ_SUFFIX = re.compile(r"\.f(ast)?q(\.(gz|bgz|bz2|xz|zst))?$", re.IGNORECASE)
RUN_ACCESSION = re.compile(r"[SED]RR\d{6,}")
GEO_ACCESSION = re.compile(r"GS[EM]\d+")


@dataclass
class Sample:
    """A sample's read sources and metadata, merged from its rows in the sheet."""

    name: str
    row: int
    lanes: list[list[Path]] = field(default_factory=list)
    bam: Path | None = None
    accessions: list[str] = field(default_factory=list)
    # The sheet's other cells: strandedness, protocol, group, batch and the user's own columns.
    metadata: dict[str, str] = field(default_factory=dict)
    # The verbatim cells of `SOURCE_COLUMNS`, from which other tools may derive the sample's name.
    source_names: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        """The sample's name in a form that is safe in file names."""
        return make_file_key(self.name)

    @property
    def record(self) -> Path:
        """The path of the sample's record, relative to the results directory."""
        return Path("work/records", "bam" if self.bam else "fastq", f"{self.key}.json")

    @property
    def files(self) -> list[Path]:
        """The BAM file, or the FASTQ files of all lanes."""
        return [self.bam] if self.bam else [path for lane in self.lanes for path in lane]


def read_sheet(path: Path, *, check_files: bool = True) -> list[Sample]:
    """Return the samples in the sheet `path`, or raise one InputError with all errors.

    With `check_files`, every listed file must exist.
    """
    table, columns = open_sheet(path)
    return _read_samples(table, columns, check_files=check_files, require_reads=True)


def read_sample_metadata(table: Table, sample_position: int) -> list[Sample]:
    """Read `table` as a sheet that only describes samples, whose names are at `sample_position`."""
    columns = _get_column_names(table, find_sheet_columns(table) | {"sample": sample_position})
    return _read_samples(table, columns, check_files=False, require_reads=False)


def _read_samples(
    table: Table, columns: list[str], *, check_files: bool, require_reads: bool
) -> list[Sample]:
    path = Path(str(table.path))
    samples: dict[str, Sample] = {}
    first_row_by_source: dict[object, int] = {}
    problems = []
    for row_number, cells in table.iter_rows(MAX_SHEET_ROWS):
        row = _normalize_row(dict(zip(columns, cells, strict=True)))
        errors = _find_value_errors(row)
        files = {
            c: resolve_user_path(row[c], path.parent)
            for c in FILE_COLUMNS
            if row[c] and require_reads
        }
        if check_files:
            errors += filter(
                None, (_check_file_exists(column, file) for column, file in files.items())
            )
        if require_reads:
            errors += _find_source_errors(row) + _find_duplicate_sources(
                row, files, row_number, first_row_by_source
            )
        if row["sample"]:
            sample = samples.setdefault(row["sample"], Sample(row["sample"], row_number))
            sample.source_names += filter(None, map(row.get, SOURCE_COLUMNS))
            errors += _add_reads(sample, row, files) if require_reads else []
            errors += _add_metadata(sample, row)
        problems += [f"{path}, row {row_number}: {error}" for error in errors]
    if not samples and not problems:
        problems.append(f"{path}: no rows below the header. Add a row for each sample.")
    raise_problems(problems)
    return list(samples.values())


def open_sheet(path: Path) -> tuple[Table, list[str]]:
    """Return the table at `path` and its header with canonical column names."""
    table = open_table(path, SHEET_HEADERS)
    columns = _get_column_names(table, find_sheet_columns(table))
    location = f"{table.path}, row {table.header_row}"
    if "sample" not in columns or not set(SOURCE_COLUMNS) & set(columns):
        raise InputError(
            f"{location}: the header needs `sample` and one of `fastq_1`, `bam` or `accession`, "
            f"but has {format_name_list(table.header, 6)}. `rnaverdict init` drafts a sheet."
        )
    return table, columns


def _get_column_names(table: Table, positions: dict[str, int]) -> list[str]:
    """Return the header of `table`, with the canonical names in `positions`."""
    names = {position: name for name, position in positions.items()}
    columns = [names.get(position, header) for position, header in enumerate(table.header)]
    if duplicates := sorted(name for name, count in Counter(columns).items() if name and count > 1):
        raise InputError(
            f"{table.path}, row {table.header_row}: two columns are named "
            f"{format_name_list(duplicates)}. Rename one."
        )
    return columns


def find_sheet_columns(table: Table) -> dict[str, int]:
    """Return the index in `table` of each column of `COLUMN_ALIASES` that it has.

    The canonical name takes precedence: if `sample` exists, `sample_id` is a metadata column.
    """
    positions = {}
    for name, aliases in COLUMN_ALIASES.items():
        position = table.find_column(name)
        position = table.find_column(*aliases) if position is None else position
        if position is not None:
            positions[name] = position
    return positions


@cache
def get_metadata_column_name(column: str) -> str:
    """Return `column`, prefixed with `sheet_` if it collides with a result column."""
    aliases = (name for metric in METRICS.values() for name in (metric.name, *metric.headers))
    reserved_keys = {
        normalize_name_key(name) for name in (*LEADING_COLUMNS, *TRAILING_COLUMNS, *aliases)
    }
    reserved_keys |= {normalize_name_key(name) for name in COLUMN_ALIASES["sample"]}
    return f"sheet_{column}" if normalize_name_key(column) in reserved_keys else column


def _normalize_row(cells: dict[str, str]) -> dict[str, str]:
    row = dict.fromkeys(COLUMN_ALIASES, "") | {name: cell.strip() for name, cell in cells.items()}
    row.pop("", None)
    for column in (*FILE_COLUMNS, "accession", "subject", "sex", *CHOICES):
        if row[column].upper() in ("NA", "N/A", "-"):
            row[column] = ""
    for column, choices in CHOICES.items():
        by_key = {normalize_name_key(choice): choice for choice in choices}
        row[column] = by_key.get(normalize_name_key(row[column]), row[column])
    row["strandedness"] = "" if row["strandedness"] == "auto" else row["strandedness"]
    row["sex"] = parse_sex(row["sex"]) or row["sex"]
    row["accession"] = row["accession"].upper() if not row["fastq_1"] + row["bam"] else ""
    return row


def _find_value_errors(row: dict[str, str]) -> list[str]:
    errors = []
    if not row["sample"]:
        errors.append("the sample has no name. Fill it in; lanes repeat their sample's name.")
    elif re.search(r"[\x00-\x1f]", row["sample"]):
        errors.append(f"the name {row['sample']!r} holds a tab or line break. Remove it.")
    return errors + [
        f"{column} is {row[column]!r}. Use one of: {', '.join(choices)}."
        for column, choices in CHOICES.items()
        if row[column] and row[column] not in choices
    ]


def _find_source_errors(row: dict[str, str]) -> list[str]:
    errors = []
    if sum(bool(row[source]) for source in SOURCE_COLUMNS) != 1 or (
        row["fastq_2"] and not row["fastq_1"]
    ):
        errors.append(
            "give exactly one of `fastq_1` (with `fastq_2` if paired), `bam` or `accession`."
        )
    if GEO_ACCESSION.fullmatch(row["accession"]):
        errors.append(f"{row['accession']} is a GEO number. {format_geo_remedy(row['accession'])}")
    elif row["accession"] and not RUN_ACCESSION.fullmatch(row["accession"]):
        errors.append(
            f"{row['accession']!r} is not a run accession (SRR, ERR or DRR). "
            "For a study, use `rnaverdict init --study`."
        )
    errors += [
        f"column {column!r} names a FASTQ file that would not be read. Name it `fastq_2`."
        for column, cell in row.items()
        if column not in COLUMN_ALIASES and FASTQ_SUFFIX.search(cell)
        if row["fastq_1"] and not row["fastq_2"]
    ]
    return errors


def format_geo_remedy(accession: str) -> str:
    """Return instructions for finding the ENA equivalent of the GEO `accession`."""
    accession_type = (
        "BioProject (PRJNA...)" if accession.startswith("GSE") else "SRA experiment (SRX...)"
    )
    return (
        f"Give `rnaverdict init --study` the {accession_type} that is listed under Relations at "
        f"https://www.ncbi.nlm.nih.gov/geo/query/acc.cgi?acc={accession}"
    )


def _check_file_exists(column: str, file: Path) -> str | None:
    if not os.path.isfile(file):  # noqa: PTH113 (never raises)
        return f"{column} {file} does not exist. Relative paths start at the sheet's directory."
    return None


def _find_duplicate_sources(
    row: dict[str, str],
    files: dict[str, Path],
    row_number: int,
    first_row_by_source: dict[object, int],
) -> list[str]:
    """Return an error for each file or accession that an earlier row lists.

    One file as both mates of a row is not detected here; that sample gets an ERROR verdict.
    """
    labels_by_key: dict[object, object] = (
        {row["accession"]: row["accession"]} if row["accession"] else {}
    )
    for file in files.values():
        labels_by_key[os.path.normpath(file)] = labels_by_key[
            row["sample"], os.path.realpath(file)
        ] = file
    duplicate_rows = {
        label: first_row_by_source[source_key]
        for source_key, label in labels_by_key.items()
        if first_row_by_source.setdefault(source_key, row_number) != row_number
    }
    return [
        f"{label} is already listed in row {first_row}. List it once."
        for label, first_row in duplicate_rows.items()
    ]


def _add_reads(sample: Sample, row: dict[str, str], files: dict[str, Path]) -> list[str]:
    is_second_bam = sample.bam is not None and "bam" in files
    sample.bam = files.get("bam", sample.bam)
    if row["accession"]:
        sample.accessions.append(row["accession"])
    if "fastq_1" in files:
        sample.lanes.append([files[mate] for mate in ("fastq_1", "fastq_2") if mate in files])

    location = f"sample {sample.name!r} (first in row {sample.row})"
    if is_second_bam:
        return [f"{location} has two BAM files. Merge them, or name the samples apart."]
    if sum(map(bool, (sample.lanes, sample.bam, sample.accessions))) > 1:
        return [f"{location} mixes FASTQ, BAM or accession rows. Use one kind for a sample."]
    if "fastq_1" in files and len(sample.lanes[-1]) != len(sample.lanes[0]):
        return [f"{location} mixes single-end and paired lanes. Name them as two samples."]
    return []


def _add_metadata(sample: Sample, row: dict[str, str]) -> list[str]:
    errors = []
    for column, cell in row.items():
        if column in ("sample", "accession", *FILE_COLUMNS):
            continue
        cell = "" if cell == "NA" else cell
        existing = sample.metadata.setdefault(column, cell)
        if not cell or cell == existing or cell in existing.split("; "):
            continue
        if existing and column in LANE_INVARIANT_COLUMNS:
            errors.append(
                f"{column} is {cell!r}, but {existing!r} in an earlier row of sample "
                f"{sample.name!r}. Rows with one name are lanes of one library: make them agree."
            )
        else:
            sample.metadata[column] = f"{existing}; {cell}" if existing else cell
    return errors
