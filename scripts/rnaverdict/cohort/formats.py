"""Detect the format of an input. Each format has one importer in read.py."""

from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from rnaverdict.cohort.importers.logs import LOG_SUFFIXES
from rnaverdict.cohort.importers.multiqc_data import has_tool_fields, is_data_file
from rnaverdict.cohort.metric_table import KNOWN_HEADERS, find_sample_column, open_metric_table
from rnaverdict.cohort.results_directory import is_results_directory
from rnaverdict.readers.tables.frames import Source
from rnaverdict.readers.tables.text import Table, normalize_name_key
from rnaverdict.schema.metrics import METRICS

_KNOWN_HEADER_KEYS = frozenset(map(normalize_name_key, (*KNOWN_HEADERS, "gene_id")))


class InputFormat(Enum):
    """The kinds of input that `judge` takes."""

    RESULTS_DIRECTORY = auto()
    TOOL_DIRECTORY = auto()
    MULTIQC_JSON = auto()
    MULTIQC_TABLE = auto()
    TOOL_LOG = auto()
    TOOL_TABLE = auto()
    COUNT_MATRIX = auto()
    METRIC_TABLE = auto()


class DetectedInput(NamedTuple):
    """`table` is the opened source, if its header was needed to detect the format."""

    format: InputFormat
    source: Source
    table: Table | None = None


def detect_format(source: Source, source_name: str) -> DetectedInput:
    """Return the format of `source`, by name or header. `source_name` names a DataFrame."""
    if isinstance(source, Path) and (input_format := _detect_from_path(source)):
        return DetectedInput(input_format, source)
    table = open_metric_table(source, source_name)
    # An exact match, to exclude Picard's MEDIAN_CV_COVERAGE and RNA-SeQC's `Exonic Reads`.
    if any(header in metric.headers for metric in METRICS.values() for header in table.header):
        input_format = InputFormat.METRIC_TABLE
    elif has_tool_fields(table.header):
        input_format = InputFormat.TOOL_TABLE
    elif table.find_column("gene_id") is not None and find_sample_column(table) is None:
        input_format = InputFormat.COUNT_MATRIX
    elif isinstance(source, Path) and _KNOWN_HEADER_KEYS.isdisjoint(
        map(normalize_name_key, table.header)
    ):
        input_format = InputFormat.TOOL_LOG
    else:
        input_format = InputFormat.METRIC_TABLE
    return DetectedInput(input_format, source, table)


def _detect_from_path(path: Path) -> InputFormat | None:
    if path.is_dir():
        is_results = is_results_directory(path)
        return InputFormat.RESULTS_DIRECTORY if is_results else InputFormat.TOOL_DIRECTORY
    if path.name.removesuffix(".gz").endswith("data.json"):
        return InputFormat.MULTIQC_JSON
    if is_data_file(path.name):
        return InputFormat.MULTIQC_TABLE
    return InputFormat.TOOL_LOG if path.is_file() and path.name.endswith(LOG_SUFFIXES) else None
