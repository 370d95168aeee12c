"""Map the columns of a cell table to metrics, quantities and identifiers."""

from collections.abc import Sequence
from dataclasses import dataclass

from rnaverdict.cells.readers.metrics import CELL_METRICS, QUANTITIES
from rnaverdict.readers.tables.text import Table, normalize_name_key
from rnaverdict.schema.errors import InputError, format_name_list

# Each list has the preferred name first.
CELL_ID_COLUMNS = (
    "cell_id",
    "barcode",
    "barcodes",
    "cell_barcode",
    "cell",
    "cell_name",
    "cell_names",
)
# The headers that R and pandas give a first column of row names.
ROW_NAME_COLUMNS = ("", "Unnamed: 0", "X", "index", "rn", "rowname", "...1")
SAMPLE_COLUMNS = (
    *("sample_id", "sample", "sample_name", "orig.ident", "library_id", "library"),
    *("donor_id", "donor", "batch"),
)
DOUBLET_COLUMNS = (
    *("doublet", "is_doublet", "predicted_doublet", "predicted_doublets", "scDblFinder.class"),
    *("doublet_class", "doublet_call", "doublet_status", "HTO_classification.global"),
)
DOUBLET_FINDER_PREFIX = normalize_name_key("DF.classifications")
CELL_TYPE_COLUMNS = (
    *("cell_type", "cell_types", "cell_ontology_class", "cell_annotation", "cell_label"),
    *("predicted.celltype", "predicted.celltype.l1", "predicted.id", "majority_voting"),
    *("predicted_labels", "annotation", "label", "labels"),
    *("cluster", "clusters", "seurat_clusters", "leiden", "louvain"),
)
ANNOTATION_COLUMNS = (
    *("batch", "condition", "treatment", "genotype", "tissue", "donor", "patient", "sex"),
    *("lane", "tenx_lane", "run", "chemistry"),
)
# Quantities that can be derived from their fraction of the total counts.
QUANTITY_BY_FRACTION = {"mito_share": "mito", "included_spike_in_pct": "spike_in"}
RECOGNIZED_COLUMNS = (
    *(name for names in QUANTITIES.values() for name in names),
    *CELL_METRICS,
    *("cell_id", "barcode"),
    *SAMPLE_COLUMNS,
)


@dataclass(frozen=True)
class ColumnOptions:
    """The columns that the user specified. The others are detected by name."""

    metrics: Sequence[str] = ()
    sample_column: str | None = None
    doublet_column: str | None = None
    annotations: Sequence[str] = ()
    cell_type_column: str | None = None
    mito_genes: str | Sequence[str] = ()  # a file path, or gene names

    @property
    def names(self) -> list[str]:
        """All specified column names."""
        columns = (self.sample_column, self.doublet_column, self.cell_type_column)
        return [name for name in (*self.metrics, *columns, *self.annotations) if name]


@dataclass(frozen=True)
class ColumnPositions:
    """The selected metrics, and the column positions by role."""

    metrics: list[str]
    precomputed: dict[str, int]  # metrics that are columns of the table
    quantities: dict[str, int]
    identifiers: dict[str, int]  # cell_id, sample_id, doublet and cell_type, where present
    annotations: dict[str, int]


def locate_columns(table: Table, options: ColumnOptions) -> ColumnPositions:
    """Find the columns of `table`. Raise InputError if one named in `options` is missing."""
    quantities = _find_columns(table, {name: list(names) for name, names in QUANTITIES.items()})
    requested_metrics = [resolve_metric_name(name) for name in options.metrics]
    metrics = list(dict.fromkeys(requested_metrics or CELL_METRICS))
    precomputed = _find_columns(table, {metric: _get_metric_aliases(metric) for metric in metrics})
    available_quantities = {
        *quantities,
        *(QUANTITY_BY_FRACTION[name] for name in quantities if name in QUANTITY_BY_FRACTION),
    }
    derivable = [
        name
        for name, metric in CELL_METRICS.items()
        if available_quantities >= set(metric.required_quantities)
    ]
    missing = [
        metric for metric in metrics if metric not in precomputed and metric not in derivable
    ]
    if requested_metrics and missing:
        raise _build_missing_column_error(table, missing[0], "--metrics")
    if missing == metrics:
        raise InputError(
            f"{table.path}: no column holds counts, features or mito; it has "
            f"{format_name_list(table.header, 8)}. Give a table of per-cell QC metrics from "
            "scater, Seurat or scanpy, or name your own columns with --metrics."
        )

    doublet_finder = [
        n for n in table.header if normalize_name_key(n).startswith(DOUBLET_FINDER_PREFIX)
    ]
    identifiers = _find_columns(
        table,
        {
            "cell_id": CELL_ID_COLUMNS,
            "sample_id": SAMPLE_COLUMNS,
            "doublet": [*DOUBLET_COLUMNS, *doublet_finder],
        },
    )
    if table.header[0] in ROW_NAME_COLUMNS:
        identifiers.setdefault("cell_id", 0)
    if options.sample_column:
        identifiers["sample_id"] = _require_column(table, options.sample_column, "--sample-column")
    if options.doublet_column:
        identifiers["doublet"] = _require_column(table, options.doublet_column, "--doublet-column")
    if options.cell_type_column:
        identifiers["cell_type"] = _require_column(
            table, options.cell_type_column, "--cell-type-column"
        )
    else:
        # Several aliases may be present; that is not an error for this optional column.
        keys = [normalize_name_key(name) for name in table.header]
        if type_positions := [
            keys.index(key) for key in map(normalize_name_key, CELL_TYPE_COLUMNS) if key in keys
        ]:
            identifiers["cell_type"] = type_positions[0]
    annotations = _find_columns(table, {name: [name] for name in ANNOTATION_COLUMNS})
    if options.annotations:
        annotations = {
            name: _require_column(table, name, "--annotations") for name in options.annotations
        }
    metrics = [metric for metric in metrics if metric not in missing]
    return ColumnPositions(metrics, precomputed, quantities, identifiers, annotations)


def resolve_metric_name(name: str) -> str:
    """Return the metric that `name` denotes, as log_counts for `nCount_RNA`, or else `name`."""
    key = normalize_name_key(name)
    for metric_name, metric in CELL_METRICS.items():
        aliases = [
            *_get_metric_aliases(metric_name),
            metric.required_quantities[0],
            *QUANTITIES[metric.required_quantities[0]],
        ]
        for fraction in (
            fraction
            for fraction, quantity in QUANTITY_BY_FRACTION.items()
            if quantity == metric.required_quantities[0]
        ):
            aliases += QUANTITIES[fraction]
        if key in map(normalize_name_key, aliases):
            return metric_name
    return name


def _get_metric_aliases(metric: str) -> list[str]:
    return [metric, *(CELL_METRICS[metric].synonyms if metric in CELL_METRICS else ())]


def _find_columns(table: Table, aliases_by_role: dict[str, Sequence[str]]) -> dict[str, int]:
    positions = {role: _find_first_column(table, names) for role, names in aliases_by_role.items()}
    return {role: position for role, position in positions.items() if position is not None}


def _find_first_column(table: Table, names: Sequence[str]) -> int | None:
    for name in names:
        position = (
            table.header.index(name) if table.header.count(name) == 1 else table.find_column(name)
        )
        if position is not None:
            return position
    return None


def _require_column(table: Table, name: str, option: str) -> int:
    position = _find_first_column(table, [name])
    if position is None:
        raise _build_missing_column_error(table, name, option)
    return position


def _build_missing_column_error(table: Table, name: str, option: str) -> InputError:
    return InputError(
        f"{table.path}: no column for {name!r}; it has {format_name_list(table.header, 12)}. "
        f"Correct {option}."
    )
