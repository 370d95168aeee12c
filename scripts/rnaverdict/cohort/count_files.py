"""Readers for each tool's counts: a file per sample, or a pipeline's merged table."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from rnaverdict.cohort.sample_columns import MAX_GENES
from rnaverdict.readers.strandedness import infer_strandedness
from rnaverdict.readers.tables.frames import read_frame
from rnaverdict.readers.tables.text import Table, open_table
from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import open_text

# nf-core/rnaseq's, from version 3 back to 1.
MERGED_COUNT_FILES = (
    *(f"{tool}.merged.gene_counts.tsv" for tool in ("rsem", "salmon", "kallisto")),
    "featurecounts.merged.counts.tsv",
    "merged_gene_counts.txt",
    "salmon_merged_gene_counts.csv",
)
MAX_HTSEQ_BYTES = 100_000_000
_BIOTYPE_OPTION = re.compile(r'"-g" "\w*type"')
_TEXT_SUFFIXES = (".txt", ".tsv", ".tab", ".out", ".count", ".counts", ".htseq")


class CountFormat(NamedTuple):
    """One tool's count file format: a predicate on a path, and a reader."""

    tool: str
    matches: Callable[[Path], bool]
    read: Callable[[Path], pd.DataFrame]


class CountSource(NamedTuple):
    """A count matrix or its path, and the tool that produced it."""

    tool: str
    source: Path | pd.DataFrame


def find_counts(files: Sequence[Path]) -> CountSource | None:
    """Return a merged table in `files`, or else the counts of the first matching format."""
    for name in MERGED_COUNT_FILES:
        if merged_files := [file for file in files if file.name == name]:
            # With an aligner and a pseudoaligner, the aligner's results are the main ones.
            return CountSource(
                name, min(merged_files, key=lambda file: "star" not in file.parent.name)
            )
    for count_format in _FORMATS:
        if matching_files := [file for file in files if count_format.matches(file)]:
            return CountSource(count_format.tool, _concat_count_files(matching_files, count_format))
    return None


def read_count_file(path: Path) -> CountSource | None:
    """Read `path` if it has a tool's own count format; return None for a plain matrix."""
    formats = (
        count_format
        for count_format in _FORMATS
        if count_format.tool != "featureCounts" and count_format.matches(path)
    )
    return next(
        (CountSource(count_format.tool, count_format.read(path)) for count_format in formats), None
    )


def _concat_count_files(files: list[Path], count_format: CountFormat) -> pd.DataFrame:
    tables = [count_format.read(file) for file in files]
    for file, table in zip(files, tables, strict=True):
        if not table.index.equals(tables[0].index) and set(table.index) != set(tables[0].index):
            raise InputError(
                f"{file} has other genes than {files[0]}. Count all samples with one annotation."
            )
    matrix = pd.concat(tables, axis=1)
    # If run in each sample's directory, featureCounts names every column after the same BAM file.
    if len(matrix.columns) == len(files) and matrix.columns.has_duplicates:
        directories = [file.absolute().parent for file in files]
        matrix.columns = [
            str(directory / name) for directory, name in zip(directories, matrix, strict=True)
        ]
    return matrix


def _make_suffix_matcher(*suffixes: str) -> Callable[[Path], bool]:
    return lambda path: path.name.removesuffix(".gz").endswith(suffixes)


def _make_column_reader(header: str) -> Callable[[Path], pd.DataFrame]:
    def read(path: Path) -> pd.DataFrame:
        table = open_table(path, [header])
        if (position := table.find_column(header)) is None:
            raise InputError(f"{path}: no column is named {header!r}. Copy the file again.")
        return _read_count_columns(table, {_format_header(path): position})

    return read


def _format_header(path: Path) -> str:
    return str(path.absolute())


def _read_count_columns(table: Table, columns: dict[str, int]) -> pd.DataFrame:
    frame = read_frame(table, text={"gene_id": 0}, numbers=columns, limit=MAX_GENES)
    return frame.set_index("gene_id")


def _read_star(path: Path) -> pd.DataFrame:
    """Read the one of STAR's three count columns that matches the inferred strandedness."""
    strands = ("unstranded", "forward", "reverse")
    counts = _read_count_columns(
        Table(path, "\t", 0, ["", *strands]), dict(zip(strands, (1, 2, 3), strict=True))
    )
    counts = counts[~counts.index.str.startswith("N_")]
    strand = infer_strandedness(*(int(counts[name].sum()) for name in strands[1:]))
    return counts[strand if strand in strands else "unstranded"].to_frame(_format_header(path))


def _is_text(path: Path) -> bool:
    return (
        _make_suffix_matcher(*_TEXT_SUFFIXES)(path)
        and path.is_file()
        and path.stat().st_size < MAX_HTSEQ_BYTES
    )


def _is_htseq(path: Path) -> bool:
    """Detect HTSeq's default format: no header, and trailing rows of uncounted reads."""
    if not _is_text(path):
        return False
    try:
        with open_text(path) as stream:
            first_row = stream.readline(100_000).rstrip("\r\n").split("\t")
            has_no_header = len(first_row) > 1 and bool(first_row[0]) and first_row[-1].isdigit()
            is_counts = has_no_header and first_row[0] not in ("gene_id", "gene")
            return is_counts and any(line.startswith("__no_feature") for line in stream)
    except InputError:
        return False


def _read_htseq(path: Path) -> pd.DataFrame:
    with open_text(path) as stream:
        first_row = stream.readline().rstrip("\r\n").split("\t")
    # --additional-attr puts text ahead of the counts.
    positions = [position for position, cell in enumerate(first_row) if position and cell.isdigit()]
    columns = {f"sample_{number}": position for number, position in enumerate(positions, start=1)}
    if len(positions) == 1:
        columns = {_format_header(path): positions[0]}
    return _read_count_columns(
        Table(path, "\t", 0, [str(position + 1) for position in range(len(first_row))]), columns
    )


def _is_featurecounts(path: Path) -> bool:
    """Detect featureCounts output, except the per-biotype counts for nf-core's report."""
    if not _is_text(path):
        return False
    try:
        with open_text(path) as stream:
            command = stream.readline(100_000)
    except InputError:
        return False
    return command.startswith("# Program:featureCounts") and not _BIOTYPE_OPTION.search(command)


def _read_featurecounts(path: Path) -> pd.DataFrame:
    table = open_table(path, ["Geneid"])
    first_count_position = (table.find_column("Length") or 0) + 1
    return _read_count_columns(
        table,
        {
            name: position
            for position, name in enumerate(table.header)
            if position >= first_count_position
        },
    )


# Genes come before transcripts.
_FORMATS = (
    CountFormat("featureCounts", _is_featurecounts, _read_featurecounts),
    CountFormat(
        "RSEM", _make_suffix_matcher(".genes.results"), _make_column_reader("expected_count")
    ),
    CountFormat("Salmon", _make_suffix_matcher("quant.genes.sf"), _make_column_reader("NumReads")),
    CountFormat("HTSeq", _is_htseq, _read_htseq),
    CountFormat("STAR", _make_suffix_matcher("ReadsPerGene.out.tab"), _read_star),
    CountFormat(
        "Salmon's transcripts", _make_suffix_matcher("quant.sf"), _make_column_reader("NumReads")
    ),
    CountFormat(
        "kallisto's transcripts",
        _make_suffix_matcher("abundance.tsv"),
        _make_column_reader("est_counts"),
    ),
)
