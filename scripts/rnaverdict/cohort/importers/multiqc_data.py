"""Read the tool tables in a MultiQC data directory, its multiqc_data.json, or one file."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

from rnaverdict.cohort.importers.fastqc import (
    add_fastqc_plots,
    build_fastqc_table,
    compute_fastqc_plot_values,
    get_fastqc_plot_metric,
)
from rnaverdict.cohort.importers.fields import (
    LINE_PLOTS,
    build_tool_table,
    match_general_stats_header,
    split_general_stats,
)
from rnaverdict.cohort.importers.plots import TableRecords, parse_plot_records, read_line_plot
from rnaverdict.cohort.importers.tools import (
    ToolMapping,
    ToolOutputs,
    ToolTable,
    find_tool_for_table,
    load_tool_mappings,
    normalize_field_name,
    normalize_table_name,
)
from rnaverdict.cohort.metric_table import (
    MAX_SAMPLES,
    SAMPLE_HEADERS,
    find_sample_column,
    find_summary_rows,
    require_sample_column,
)
from rnaverdict.readers.config import read_yaml
from rnaverdict.readers.tables.text import Table, has_rows, open_table
from rnaverdict.schema.errors import InputError, raise_problems
from rnaverdict.schema.files import read_json

DATA_JSON = "multiqc_data.json"
# Above this size, the directory's other files are read instead: they need far less memory.
LARGE_JSON_BYTES = 200_000_000
# A sample can have a row for each mate of each lane.
MAX_TABLE_ROWS = 16 * MAX_SAMPLES
_SUFFIXES = (".txt", ".tsv", ".csv", ".json", ".yaml")
_GENERAL_STATS = "general_stats"
# FastQC's other plots and tables have names like those of its main table.
_OTHER_FASTQC = re.compile(r".*(_plot|_table|heatmap).*")

type Loaders = Mapping[str, Callable[[], TableRecords]]


def is_data_file(name: str) -> bool:
    """Return whether `name` is that of a MultiQC data file that can be imported."""
    stem, suffix = Path(name).stem, Path(name).suffix
    has_multiqc_name = stem.startswith(("multiqc_", "mqc_")) or re.search(
        r"_plot|_table|^qualimap_|^picard_rna_coverage$|^rseqc_(gene_body_cov|inner_distance)$",
        stem,
    )
    return name == DATA_JSON or (
        suffix in _SUFFIXES and bool(has_multiqc_name) and _is_supported(stem)
    )


def read_data_files(files: list[Path]) -> ToolOutputs:
    """Read the `files` of one data directory. Some versions keep data only in the JSON."""
    json_path = next((file for file in files if file.name == DATA_JSON), None)
    loaders: Loaders = {file.stem: partial(_read_file, file) for file in files if file != json_path}
    json_outputs = ToolOutputs()
    if json_path and (json_path.stat().st_size < LARGE_JSON_BYTES or len(loaders) < 2):
        with json_outputs.collect_errors(json_path):
            loaders = {**loaders, **_make_json_loaders(json_path)}
    outputs = _load_tool_tables(loaders, files[0].parent)
    outputs.add(json_outputs)
    return outputs


def read_data_json(path: Path) -> ToolOutputs:
    """Read the tables and plots of the multiqc_data.json at `path`."""
    outputs = ToolOutputs()
    with outputs.collect_errors(path):
        outputs.add(_load_tool_tables(_make_json_loaders(path), path))
    return outputs


def _make_json_loaders(path: Path) -> Loaders:
    dump = read_json(path)
    if not isinstance(dump, dict) or "report_saved_raw_data" not in dump:
        raise InputError(f"{path}: this is not MultiQC's {DATA_JSON}. Give that, or its directory.")
    plots = {
        name: partial(parse_plot_records, plot)
        for name, plot in dump.get("report_plot_data", {}).items()
        if re.search("bar|line", plot.get("plot_type", ""))
    }
    return plots | {name: table.copy for name, table in dump["report_saved_raw_data"].items()}


def read_standalone_table(table: Table) -> ToolOutputs:
    """Read `table`, detecting the tools by its headers. It may hold several tools' fields."""
    outputs = ToolOutputs()
    with outputs.collect_errors(table.path):
        records = _read_table_records(table)
        outputs.tables += [
            _convert_records(tool, records, "") for tool in detect_tools(table.header)
        ]
        outputs.tables += split_general_stats(records)
    raise_problems(outputs.errors)
    for imported_table in outputs.tables:
        for name in find_summary_rows(
            imported_table.rows.index.to_series(), imported_table.rows.select_dtypes(float)
        ):
            raise InputError(f"{table.path}: {name!r} sums up the others. Delete the row.")
    return outputs


def has_tool_fields(headers: list[str]) -> bool:
    """Return whether `headers` include a tool's signature or a general statistics field."""
    return bool(detect_tools(headers)) or any(map(match_general_stats_header, headers))


def detect_tools(headers: Iterable[str]) -> list[ToolMapping]:
    """Return the first tool of the mapping for each signature field in `headers`."""
    fields = set(map(normalize_field_name, headers))
    tool_by_signature = {
        tool.signature: tool for tool in reversed(load_tool_mappings().values()) if tool.signature
    }
    return [tool for signature, tool in tool_by_signature.items() if signature in fields]


def _is_supported(name: str) -> bool:
    tool = find_tool_for_table(name)
    if tool is load_tool_mappings()["fastqc"] and _OTHER_FASTQC.fullmatch(name):
        return bool(get_fastqc_plot_metric(name))
    return tool is not None or normalize_table_name(name) == _GENERAL_STATS


def _load_tool_tables(loaders: Loaders, source_path: Path) -> ToolOutputs:
    outputs = ToolOutputs()
    tables: list[ToolTable] = []
    general_stats: list[ToolTable] = []
    fastqc_plots = {}
    for name in sorted(filter(_is_supported, loaders), key=_get_load_order):
        tool = find_tool_for_table(name)
        with outputs.collect_errors(f"{source_path}, {name}"):
            if tool is None:
                general_stats = split_general_stats(loaders[name]())
            elif get_fastqc_plot_metric(name):
                fastqc_plots[name] = compute_fastqc_plot_values(name, loaders[name]())
            # MultiQC stores a curve up to three times.
            elif not (_get_load_order(name)[0] and any(table.tool is tool for table in tables)):
                table = _convert_records(tool, loaders[name](), name)
                tables += [] if table.rows.empty else [table]
    # The general statistics are a rounded excerpt of a tool's own table.
    tools_with_tables = {table.tool for table in tables}
    tables += [table for table in general_stats if table.tool not in tools_with_tables]
    fastqc = [table for table in tables if table.tool.key == "fastqc"]
    other_tables = [table for table in tables if table.tool.key != "fastqc"]
    outputs.tables = [*add_fastqc_plots(fastqc, fastqc_plots), *other_tables]
    return outputs


def _get_load_order(name: str) -> tuple[bool, str]:
    return bool(re.search("_plot|_profile", name)), name


def _convert_records(tool: ToolMapping, records: TableRecords, name: str) -> ToolTable:
    return (
        build_fastqc_table(records, name)
        if tool.key == "fastqc"
        else build_tool_table(tool, records, name)
    )


def _read_file(path: Path) -> TableRecords:
    if path.suffix == ".json":
        return read_json(path)
    if path.suffix == ".yaml":
        return {str(name): row for name, row in read_yaml(path).items()}
    tool, metric = find_tool_for_table(path.stem), get_fastqc_plot_metric(path.stem)
    if (tool and tool.summary in LINE_PLOTS) or metric in ("mean_quality", "adapter_pct"):
        return read_line_plot(path)
    return _read_table_records(open_table(path, ["Sample"])) if has_rows(path) else {}


def _read_table_records(table: Table) -> TableRecords:
    is_first = table.header[0].casefold() in SAMPLE_HEADERS
    position = 0 if is_first else find_sample_column(table) or 0
    if has_tool_fields([table.header[position]]):
        position = require_sample_column(table)
    records: dict[str, dict[str, str]] = {}
    for row, cells in table.iter_rows(MAX_TABLE_ROWS):
        if (name := cells[position].strip()) in records or not name:
            raise InputError(
                f"{table.path}, row {row}: the sample's name is blank or repeated. "
                "Keep one named row for each sample."
            )
        records[name] = {h: cell for h, cell in zip(table.header, cells, strict=True) if cell}
        del records[name][table.header[position]]
    return records
