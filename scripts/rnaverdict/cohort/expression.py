"""Add an expression matrix and gene-body curves to a cohort, with the metrics they yield."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from rnaverdict.cohort.count_files import CountSource, find_counts, read_count_file
from rnaverdict.cohort.definitions import MetricOrigin, add_origins, get_metric_origins
from rnaverdict.cohort.expression_units import (
    ExpressionUnit,
    compute_linear_abundance,
    infer_expression_unit,
)
from rnaverdict.cohort.importers.directories import scan_tool_directory
from rnaverdict.cohort.metric_table import build_metric_table
from rnaverdict.cohort.sample_columns import ReservedColumns, read_expression, read_gene_body
from rnaverdict.readers.count_metrics import build_role_masks, compute_count_metrics
from rnaverdict.readers.tables.frames import Source
from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.errors import InputError
from rnaverdict.schema.notices import Notice

UNKNOWN_COUNT_TOOL = "the counts"
GENE_TEXT_COLUMNS = ("gene_name", "biotype")
GENE_FLAG_COLUMNS = ("is_mito", "is_rrna", "is_rpl")
_TRANSCRIPT_ID = r"ENS[A-Z]*T\d{11}|[NX][MR]_\d+"
_NON_COUNT_DESCRIPTIONS = {
    "normalised": "normalised values such as TPM or FPKM, not counts. It gives detected genes and "
    "the samples' similarity",
    "log": "log or variance-stabilised values, not counts. It gives only the samples' similarity",
}


def add_expression(
    cohort: Cohort | None,
    source: Source,
    tool: str = UNKNOWN_COUNT_TOOL,
    *,
    reserved_columns: ReservedColumns = None,
) -> Cohort:
    """Add `source`, a matrix, a histogram or a directory of count files, to `cohort`.

    If `cohort` is None, the columns of `source` define the samples.
    """
    tool, source = _find_tool_counts(source) or (tool, source)
    samples = None if cohort is None else list(cohort.metrics.index)
    expression = read_expression(source, samples, reserved_columns)
    table = expression.histogram if expression.counts is None else expression.counts
    assert table is not None
    cohort = cohort or _create_cohort(table)
    cohort = replace(cohort, counts=None, abundance=None, histogram=None)
    if expression.counts is None:
        return add_histogram(cohort, table)
    source_name = "expression" if isinstance(source, pd.DataFrame) else str(source)
    return add_matrix(cohort, table, source_name, gene_names=expression.gene_names, tool=tool)


def add_histogram(cohort: Cohort, histogram: pd.DataFrame) -> Cohort:
    """Add `histogram` to `cohort`, and fill missing `detected_genes` from its totals."""
    if (values := select_measured_columns(cohort, histogram)) is None:
        return cohort
    detected = _drop_previews(cohort, values).sum().round()
    metrics = cohort.metrics.fillna({"detected_genes": detected})
    return replace(cohort, metrics=metrics, histogram=values)


def add_matrix(
    cohort: Cohort,
    matrix: pd.DataFrame,
    source_name: str,
    *,
    gene_names: pd.Series | None = None,
    tool: str = UNKNOWN_COUNT_TOOL,
) -> Cohort:
    """Add `matrix` to `cohort` as counts or, if it is normalised, as abundances."""
    if (values := select_measured_columns(cohort, matrix)) is None:
        return cohort
    cohort = _add_genes(cohort, values.index, gene_names)
    unit = infer_expression_unit(values)
    if unit in _NON_COUNT_DESCRIPTIONS:
        notice = Notice(
            "not_counts",
            f"The expression matrix holds {_NON_COUNT_DESCRIPTIONS[unit]}.",
            "Give raw counts to judge more.",
        )
        abundance = compute_linear_abundance(values, unit, source_name)
        cohort = replace(cohort, abundance=abundance, notices=(*cohort.notices, notice))
    else:
        cohort = replace(cohort, counts=values)
    return _add_derived_metrics(cohort, _drop_previews(cohort, values), unit, tool)


def add_gene_body(
    cohort: Cohort, source: Source, *, reserved_columns: ReservedColumns = None
) -> Cohort:
    """Read the gene-body table `source`, and add its curves to `cohort`."""
    return add_curves(cohort, read_gene_body(source, list(cohort.metrics.index), reserved_columns))


def add_curves(cohort: Cohort, curves: pd.DataFrame) -> Cohort:
    """Add `curves` to `cohort`, and fill missing `gene_body_auc` with their means."""
    if (measured_curves := select_measured_columns(cohort, curves)) is None:
        return replace(cohort, gene_body=None)
    metrics = cohort.metrics.fillna({"gene_body_auc": measured_curves.mean()})
    return replace(cohort, metrics=metrics, gene_body=measured_curves)


def select_measured_columns(cohort: Cohort, table: pd.DataFrame) -> pd.DataFrame | None:
    """Return the columns of `table` that are measured samples of `cohort`, or None."""
    is_measured = table.columns.isin(cohort.measured.index)
    if not is_measured.any():
        return None
    return table if is_measured.all() else table.loc[:, is_measured]


def _drop_previews(cohort: Cohort, table: pd.DataFrame) -> pd.DataFrame:
    """Drop previews from `table`: subsample counts do not give the library's metrics."""
    is_preview = cohort.metrics.loc[table.columns, "preview_reads"].notna().to_numpy()
    return table.loc[:, ~is_preview] if is_preview.any() else table


def _find_tool_counts(source: Source) -> CountSource | None:
    if not isinstance(source, Path | str):
        return None
    if not Path(source).is_dir():
        return read_count_file(Path(source))
    if (count_source := find_counts(scan_tool_directory(Path(source)).other_files)) is None:
        raise InputError(
            f"{source}: no counts of featureCounts, HTSeq, STAR, Salmon, kallisto or RSEM are "
            "here. Give their directory, or a matrix."
        )
    return count_source


def _create_cohort(matrix: pd.DataFrame) -> Cohort:
    metrics = build_metric_table(pd.DataFrame(index=matrix.columns))
    is_empty = ~matrix.any()
    metrics.loc[is_empty, ["status", "status_reason"]] = ["empty", "no read is on a gene"]
    return Cohort(metrics, provenance={"measurement": {"sources": {}}})


def _add_genes(cohort: Cohort, ids: pd.Index, names: pd.Series | None) -> Cohort:
    if cohort.genes is not None:
        return cohort
    genes = pd.DataFrame({"gene_name": "" if names is None else names, "biotype": ""}, ids)
    masks = build_role_masks(ids.tolist(), genes["gene_name"].tolist())
    genes = genes.assign(
        **{flag_column: masks[flag_column.removeprefix("is_")] for flag_column in GENE_FLAG_COLUMNS}
    )
    is_informative = names is not None or genes[list(GENE_FLAG_COLUMNS)].any(axis=None)
    return replace(cohort, genes=genes if is_informative else None)


def _add_derived_metrics(
    cohort: Cohort, values: pd.DataFrame, unit: ExpressionUnit, tool: str
) -> Cohort:
    """Fill missing metrics from `values`, and replace those that a tool defines otherwise."""
    has_value = cohort.metrics.loc[values.columns, ["detected_genes", "top_genes_pct"]].notna()
    if unit == "log" or has_value.all(axis=None):
        return cohort
    if unit == "normalised":
        derived = (values > 0).sum().to_frame("detected_genes")
    else:
        derived = _derive_count_metrics(cohort, values)
    metric_definitions = _get_definitions(values.index, unit, tool)
    existing_origins, metrics = get_metric_origins(cohort), cohort.metrics.copy()
    origins: dict[str, MetricOrigin] = {}
    for name, column in derived.dropna(axis=1, how="all").items():
        origin = {"tool": tool, "definition": metric_definitions.get(name, "")}
        if (
            name in existing_origins
            and existing_origins[name]["definition"] != origin["definition"]
        ):
            if not existing_origins[name]["definition"] or name == "exonic_reads":
                continue
            metrics[name] = float("nan")
        if metrics[name].isna().all():
            origins[name] = origin
        metrics[name] = metrics[name].fillna(column.astype(float))
    cohort = replace(cohort, metrics=metrics)
    return add_origins(cohort, origins) if "sources" in cohort.measurement else cohort


def _derive_count_metrics(cohort: Cohort, counts: pd.DataFrame) -> pd.DataFrame:
    genes = pd.DataFrame(index=counts.index, columns=["gene_name", *GENE_FLAG_COLUMNS])
    genes = genes if cohort.genes is None else cohort.genes.reindex(counts.index)
    masks = build_role_masks(counts.index.tolist(), genes["gene_name"].fillna("").tolist())
    for flag_column in GENE_FLAG_COLUMNS:
        if genes[flag_column].eq(True).any():
            masks[flag_column.removeprefix("is_")] = genes[flag_column].eq(True).to_numpy()
    rows = {
        sample: compute_count_metrics(column.to_numpy(), masks) for sample, column in counts.items()
    }
    metrics = pd.DataFrame.from_dict(rows, orient="index", dtype=float)
    return metrics.assign(exonic_reads=_convert_to_fragments(counts.sum(), cohort.metrics))


def _convert_to_fragments(totals: pd.Series, metrics: pd.DataFrame) -> pd.Series:
    """Halve `totals` if they exceed the depth, since they then count mates.

    featureCounts counts mates unless it is run with --countReadPairs.
    """
    ratios = (totals / metrics[["sequenced_reads", "post_trim_reads"]].min(axis=1)).dropna()
    return (totals / (2 if len(ratios) and ratios.median() > 1.01 else 1)).round()


def _get_definitions(ids: pd.Index, unit: ExpressionUnit, tool: str) -> dict[str, str]:
    metric_definitions = {}
    if unit == "estimated counts":
        metric_definitions["exonic_reads"] = "on transcripts, with multimappers"
    if tool.endswith("transcripts") or ids[:1000].str.match(_TRANSCRIPT_ID).mean() > 0.5:
        metric_definitions |= dict.fromkeys(
            ("detected_genes", "top_genes_pct"), "transcripts, not genes"
        )
    return metric_definitions
