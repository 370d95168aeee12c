"""Import other tools' output, from a directory or from single files."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rnaverdict.cohort.count_files import find_counts
from rnaverdict.cohort.definitions import add_origins, get_metric_origins
from rnaverdict.cohort.expression import add_expression
from rnaverdict.cohort.importers.cohort import import_tool_tables
from rnaverdict.cohort.importers.directories import scan_tool_directory
from rnaverdict.cohort.importers.logs import read_logs
from rnaverdict.cohort.importers.multiqc_data import (
    has_tool_fields,
    read_data_files,
    read_standalone_table,
)
from rnaverdict.cohort.importers.tools import ToolOutputs
from rnaverdict.readers.tables.text import open_table
from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.errors import InputError, format_name_list, raise_problems
from rnaverdict.schema.notices import Notice

MAX_STANDALONE_TABLES = 20


def read_tool_directory(directory: Path) -> ToolOutputs:
    """Read the MultiQC data and logs in `directory`, or else its standalone tables."""
    contents = scan_tool_directory(directory)
    outputs = ToolOutputs(files=contents.other_files)
    for files in contents.data_directories:
        outputs.add(read_data_files(files))
    if not (outputs.tables and contents.is_nf_core):
        outputs.add(read_logs(contents.other_files))
    for path in [] if outputs.tables else _list_candidate_tables(contents.other_files):
        with suppress(InputError):
            table = open_table(path)
            outputs.add(
                read_standalone_table(table) if has_tool_fields(table.header) else ToolOutputs()
            )
    return outputs


def _list_candidate_tables(files: list[Path]) -> list[Path]:
    """Return the `files` that may be a lab's summary table, with the tools' field names."""
    suffixes = (".csv", ".tsv", ".txt", ".xlsx")
    return [file for file in files if file.suffix.lower() in suffixes][:MAX_STANDALONE_TABLES]


def _add_exonic_pct(cohort: Cohort) -> Cohort:
    """Derive `exonic_pct` from a tool's counts. A user's matrix may have been filtered."""
    origins = get_metric_origins(cohort)
    term_origins = [origins.get(name) for name in ("exonic_reads", "unique_reads")]
    if "exonic_pct" in origins or not all(
        origin and not origin["definition"] for origin in term_origins
    ):
        return cohort
    exonic_pct = 100 * cohort.metrics["exonic_reads"] / cohort.metrics["unique_reads"]
    if not exonic_pct.max() <= 100:
        return cohort  # Mates or multimappers were counted.
    cohort = replace(cohort, metrics=cohort.metrics.assign(exonic_pct=exonic_pct))
    return add_origins(cohort, {"exonic_pct": origins["exonic_reads"]})


def import_tool_outputs(outputs: ToolOutputs, source_name: str, *, include_counts: bool) -> Cohort:
    """Build a cohort from `outputs`, with their counts if `include_counts` or no tables."""
    tables = [table for table in outputs.tables if not table.rows.empty]
    cohort = import_tool_tables(tables) if tables else None
    notices = list(outputs.get_notices())
    try:
        if (include_counts or cohort is None) and (count_source := find_counts(outputs.files)):
            cohort = _add_exonic_pct(add_expression(cohort, count_source.source, count_source.tool))
    except InputError as error:
        if cohort is None:
            raise
        notices.append(
            Notice("unused_counts", "The counts in this directory are not used.", str(error))
        )
    if cohort is None:
        raise_problems(outputs.errors)
        file_names = [file.name for file in outputs.files]
        raise InputError(
            f"{source_name}: no metric that we know is here"
            f"{f', only {format_name_list(file_names)}' if file_names else ''}. Give MultiQC's "
            "whole data directory (unzipped, and not its HTML report), a directory of tool logs "
            "or of results, or a metric table's own path."
        )
    return replace(cohort, notices=(*notices, *cohort.notices))
