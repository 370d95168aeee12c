"""Read a cohort from inputs of any supported format."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from rnaverdict.cohort.data_ids import match_samples
from rnaverdict.cohort.expression import add_expression, add_gene_body
from rnaverdict.cohort.formats import DetectedInput, InputFormat, detect_format
from rnaverdict.cohort.importers.cohort import add_tool_column_metrics
from rnaverdict.cohort.importers.logs import read_logs
from rnaverdict.cohort.importers.multiqc_data import (
    read_data_files,
    read_data_json,
    read_standalone_table,
)
from rnaverdict.cohort.importers.read import (
    import_tool_outputs,
    read_tool_directory,
)
from rnaverdict.cohort.importers.tools import ToolOutputs
from rnaverdict.cohort.metric_table import (
    METRIC_TABLE_COLUMNS,
    open_metric_table,
    read_metrics,
)
from rnaverdict.cohort.results_directory import is_results_directory, read_results_directory
from rnaverdict.cohort.runs import derive_run_names, join_runs
from rnaverdict.cohort.sample_columns import NoSharedSampleError
from rnaverdict.cohort.sample_metadata import add_sample_sheet, normalize_sample_metadata
from rnaverdict.readers.tables.frames import Source, Sources
from rnaverdict.readers.tables.text import BufferedFifo, Table, buffer_fifo
from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.errors import InputError, format_name_list
from rnaverdict.schema.metrics import METRICS
from rnaverdict.schema.result_files import ABUNDANCE_FILE, COHORT_FILES


def read_cohort(
    sources: Sources | None,
    *,
    gene_body: Source | None = None,
    expression: Source | None = None,
    samples: Source | None = None,
) -> Cohort:
    """Read `sources`: metric tables, results directories or other tools' output.

    Without `sources`, `expression` defines the samples. `gene_body` and `expression` replace the
    sources' own tables, and the sheet `samples` adds metadata.
    """
    runs = _read_runs(list_sources(sources), "metrics", include_counts=expression is None)
    cohort = join_runs({name: run for name, (_, run) in runs.items()}) if runs else None
    if expression is not None:
        cohort = add_expression(cohort, expression)
    if cohort is None:
        raise InputError("There is nothing to judge. Give an input, or a count matrix.")
    if gene_body is not None:
        cohort = add_gene_body(cohort, gene_body)
    if gene_body is None and expression is None:
        for source, run in runs.values():
            _require_metrics(run, source, "metrics")
    return normalize_sample_metadata(
        cohort if samples is None else add_sample_sheet(cohort, samples)
    )


def read_baseline(
    sources: Sources,
    query: Cohort,
    *,
    gene_body: Source | None = None,
    expression: Source | None = None,
) -> Cohort:
    """Read `sources` as the baseline of `query`.

    As in QC-DR, the query's `gene_body` and `expression` may also hold the samples of a baseline
    table. The column of a `query` sample is reserved for it, unless the baseline has the identical
    sample. A baseline directory takes nothing from these two tables, whatever its sample names.
    """
    runs = {}
    for name, (source, run) in _read_runs(
        list_sources(sources), "reference", include_counts=True
    ).items():
        shared_samples = match_samples(query, run)
        reserved_columns = {sample: sample not in shared_samples for sample in query.metrics.index}
        for add_table, table in ((add_gene_body, gene_body), (add_expression, expression)):
            if table is not None and not _get_source_path(source, "").is_dir():
                with suppress(NoSharedSampleError):
                    run = add_table(run, table, reserved_columns=reserved_columns)
        _require_metrics(run, source, "reference")
        runs[name] = run
    return normalize_sample_metadata(join_runs(runs))


def list_sources(sources: Sources | None) -> list[Source]:
    """Return `sources`, which is None, one source or several, as a list."""
    if isinstance(sources, list | tuple):
        return list(sources)
    return [] if sources is None else [sources]


def list_input_files(path: Path) -> list[Path]:
    """Return the regular files of the input `path`, for checksums. Pipes are excluded."""
    if is_results_directory(path):
        files = [path / name for name in (*COHORT_FILES, ABUNDANCE_FILE)]
    else:
        files = sorted(path.glob("multiqc_*")) if path.is_dir() else [path]
    return [file for file in files if file.is_file()]


def make_rereadable(source: Source) -> Source:
    """Return `source`, buffered if it is a pipe, so that it can be read repeatedly."""
    return buffer_fifo(Path(source)) if isinstance(source, Path | str) else source


def _get_source_path(source: Source, source_name: str) -> Path:
    return Path(
        str(source) if isinstance(source, Path | str | BufferedFifo) else source_name or "a table"
    )


def _read_runs(
    sources: list[Source], source_name: str, *, include_counts: bool
) -> dict[str, tuple[Source, Cohort]]:
    """Read each of `sources` as a run, merging consecutive outputs of different tools.

    For example, `star/` and `fastqc/` form one run.
    """
    runs: list[tuple[Source, Cohort | ToolOutputs]] = []
    for source, imported in _import_sources(sources, source_name):
        previous = runs[-1][1] if runs else None
        if (
            isinstance(previous, ToolOutputs)
            and isinstance(imported, ToolOutputs)
            and previous.can_merge(imported)
        ):
            previous.add(imported)
        else:
            runs.append((source, imported))
    paths = [Path(source) if isinstance(source, Path | str) else None for source, _ in runs]
    return {
        name: (
            source,
            import_tool_outputs(
                imported, str(_get_source_path(source, source_name)), include_counts=include_counts
            )
            if isinstance(imported, ToolOutputs)
            else imported,
        )
        for name, (source, imported) in zip(
            derive_run_names(paths) if runs else [], runs, strict=True
        )
    }


def _import_sources(
    sources: list[Source], source_name: str
) -> Iterator[tuple[Source, Cohort | ToolOutputs]]:
    """Import each of `sources`. Tool logs are parsed together, and come last."""
    inputs = [detect_format(make_rereadable(source), source_name) for source in sources]
    logs = [
        Path(str(detected.source)) for detected in inputs if detected.format is InputFormat.TOOL_LOG
    ]
    for detected in inputs:
        if detected.format is not InputFormat.TOOL_LOG:
            yield detected.source, _import_input(detected)
    if logs and (outputs := read_logs(logs)).tables:
        yield logs[0], replace(outputs, files=logs)
    else:  # The metric table's reader names the header that it lacks.
        yield from (
            (path, _import_metric_table(open_metric_table(path, source_name))) for path in logs
        )


def _import_input(detected: DetectedInput) -> Cohort | ToolOutputs:
    match detected:
        case (InputFormat.RESULTS_DIRECTORY, Path() as path, _):
            return read_results_directory(path)
        case (InputFormat.TOOL_DIRECTORY, Path() as path, _):
            return read_tool_directory(path)
        case (InputFormat.MULTIQC_JSON, Path() as path, _):
            return read_data_json(path)
        case (InputFormat.MULTIQC_TABLE, Path() as path, _):
            return read_data_files([path])
        case (InputFormat.TOOL_TABLE, _, Table() as table):
            return read_standalone_table(table)
        case (InputFormat.COUNT_MATRIX, source, _):
            return add_expression(None, source)
        case (InputFormat.METRIC_TABLE, _, Table() as table):
            return _import_metric_table(table)
    raise AssertionError(f"{detected.format} has no importer")


def _import_metric_table(table: Table) -> Cohort:
    return add_tool_column_metrics(Cohort(read_metrics(table)), str(table.path))


def _require_metrics(cohort: Cohort, source: Source, source_name: str) -> None:
    metrics: pd.DataFrame = cohort.metrics
    has_values = metrics[list(METRICS)].notna().any(axis=None) or cohort.expression is not None
    if has_values or cohort.measured.empty:
        return
    columns = [
        name for name in metrics if name not in METRIC_TABLE_COLUMNS or metrics[name].notna().any()
    ]
    columns = [name for name in columns if name != "status"]
    raise InputError(
        f"{_get_source_path(source, source_name)}: no metric that we know has a value"
        f"{f'; the columns are {format_name_list(columns, 12)}' if columns else ''}. Name the "
        "columns like sequenced_reads, unique_reads, aligned_pct, rrna_pct, duplicate_pct or "
        "detected_genes (docs/outputs.md lists all), or give MultiQC's whole data directory."
    )
