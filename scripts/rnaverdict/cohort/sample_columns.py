"""Tables with a column for each sample: gene-body curves, expression histograms and counts."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from rnaverdict.cohort.expression_units import is_log_scaled
from rnaverdict.cohort.metric_table import MAX_COUNT, MAX_SAMPLES, find_summary_rows
from rnaverdict.cohort.names import are_distinct_lanes, infer_sample_names, match_names
from rnaverdict.readers.tables.frames import Source, is_number, open_source, read_frame
from rnaverdict.readers.tables.text import HEADER_SEARCH_ROWS, Table, normalize_name_key
from rnaverdict.schema.errors import InputError, format_name_list, raise_problems

PERCENTILES = pd.RangeIndex(1, 101, name="percentile")
MAX_GENES = 1_000_000
MAX_CURVE_ROWS = 1000

_PERCENTILE_HEADERS = ("percentile", "xaxis")
_GENE_ID_HEADERS = ("gene_id", "ensembl_gene_id", "bin", "bins")
_GENE_NAME_HEADERS = ("gene_name", "symbol", "gene_symbol", "external_gene_name", "hgnc_symbol")
# The headers of numeric gene annotations, which are not samples.
_GENE_ANNOTATION = re.compile(r"\w*length|width|entrez(gene)?(id)?|ncbigeneid|gccontent|basemean")
_CHROMOSOME = re.compile(r"chr(om(osome)?(name)?)?|seqnames")
_LOCUS = re.compile(rf"{_CHROMOSOME.pattern}|(gene)?(start|end)(position)?|strand")
_BIN = re.compile(r"[(\[]\s*(-?\d+\.?\d*)\s*,\s*(\d+\.?\d*)\s*[)\]]")
# HTSeq and STAR put their totals of uncounted reads among the genes, and users add a sum.
_SUMMARY_ROW = r"__\w+|[Tt]otal|TOTAL|N_(?:unmapped|multimapping|noFeature|ambiguous)"


# The query's samples, each with whether a baseline is barred from its column of a shared table.
type ReservedColumns = Mapping[str, bool] | None


class NoSharedSampleError(InputError):
    """The error for a table that contains none of the requested samples."""


class ExpressionTable(NamedTuple):
    """A count matrix, with the genes' names if it has them, or else a histogram."""

    counts: pd.DataFrame | None = None
    histogram: pd.DataFrame | None = None
    gene_names: pd.Series | None = None


def read_gene_body(
    source: Source, samples: Sequence[str], reserved_columns: ReservedColumns = None
) -> pd.DataFrame:
    """Read the curves of `samples` from `source`, 5' to 3', each scaled to [0, 1]."""
    table = open_source(source, "gene_body", _PERCENTILE_HEADERS)
    if table.header[1:] == [str(percentile) for percentile in PERCENTILES]:
        curves = _read_rseqc_rows(table, samples, reserved_columns)
    else:
        curves = _read_curve_columns(table, samples, reserved_columns)
    return scale_curves(_validate_columns(table, curves).set_axis(PERCENTILES))


def scale_curves(curves: pd.DataFrame) -> pd.DataFrame:
    """Scale each of `curves` to (x - min) / (max - min), dropping all-zero columns."""
    curves = curves.loc[:, curves.max() > 0]
    span = curves.max() - curves.min()
    # A constant curve is uniform coverage.
    return ((curves - curves.min()) / span.replace(0, np.nan)).fillna(1.0)


def _read_curve_columns(
    table: Table, samples: Sequence[str], reserved_columns: ReservedColumns
) -> pd.DataFrame:
    positions = _find_first_positions(
        table, table.header, samples, reserved_columns, _PERCENTILE_HEADERS
    )
    position = _find_label_position(table, set(positions.values()), _PERCENTILE_HEADERS)
    if position is None and 0 not in positions.values():
        position = 0
    # No sample has an empty name, so that key is free.
    numbers = positions if position is None else {"": position, **positions}
    curves = read_frame(table, numbers=numbers, limit=MAX_CURVE_ROWS)
    if len(curves) != len(PERCENTILES):
        raise InputError(
            f"{table.path}: {len(curves)} rows. A gene-body table has one row for each "
            "percentile, 1 to 100, and a column for each sample."
        )
    if position is None:
        return curves
    percentiles = curves.pop("")
    if percentiles.nunique() != len(PERCENTILES):
        raise InputError(f"{table.path}: a percentile is blank or repeated. Number them 1 to 100.")
    return curves.loc[percentiles.sort_values().index]


def _read_rseqc_rows(
    table: Table, samples: Sequence[str], reserved_columns: ReservedColumns
) -> pd.DataFrame:
    """Read RSeQC's layout, which has a row per sample."""
    numbers = {f"percentile {position}": position for position in PERCENTILES}
    rows = read_frame(table, text={"sample": 0}, numbers=numbers, limit=MAX_SAMPLES)
    positions = _find_first_positions(table, list(rows["sample"]), samples, reserved_columns)
    return rows.drop(columns="sample").iloc[list(positions.values())].set_axis(list(positions)).T


def read_expression(
    source: Source, samples: Sequence[str] | None, reserved_columns: ReservedColumns = None
) -> ExpressionTable:
    """Read `source` as a matrix or, if its rows are bins such as `(0,0.5]`, a histogram.

    If `samples` is None, each numeric column is a sample. The lane columns of a sample are summed.
    """
    table = open_source(source, "expression", ["gene_id"])
    if samples is None:
        lane_positions = _infer_sample_positions(table)
    else:
        lane_positions = _find_sample_positions(
            table, table.header, samples, reserved_columns, _GENE_ID_HEADERS
        )
    sample_positions = {position for positions in lane_positions.values() for position in positions}
    id_position = _find_label_position(table, sample_positions, _GENE_ID_HEADERS) or 0
    name_position = _find_label_position(table, sample_positions, _GENE_NAME_HEADERS)
    if id_position in sample_positions:
        raise InputError(f"{table.path}: the first column must name the genes. Add that column.")
    # No sample has an empty header or a padded one, so these keys are free.
    text = {"": id_position} if name_position is None else {"": id_position, " name": name_position}
    numbers = {
        table.header[position]: position
        for positions in lane_positions.values()
        for position in positions
    }
    frame = read_frame(table, text=text, numbers=numbers, limit=MAX_GENES, integers=True)
    if (is_summary := frame[""].str.fullmatch(_SUMMARY_ROW)).any():
        frame = frame[~is_summary]
    labels = frame[""]
    if labels.empty or (labels == "").any():
        row = next(iter(labels.index[labels == ""]), table.header_row + 1)
        raise InputError(f"{table.path}, row {row}: no gene or bin is named. Name each row.")
    values = _validate_columns(table, frame.iloc[:, len(text) :], allow_log_scale=True)
    sample_by_name = {
        table.header[position]: sample
        for sample, positions in lane_positions.items()
        for position in positions
    }
    values = values.rename(columns=sample_by_name)
    if not values.columns.is_unique:
        values = values.T.groupby(level=0, sort=False).sum().T
    if samples is None and (
        totals := find_summary_rows(values.columns.to_series(), values.head(1000).T)
    ):
        values = values.drop(columns=totals)

    if _BIN.fullmatch(labels.iloc[0]):
        return ExpressionTable(histogram=_build_histogram(table, labels, values))
    # Symbols repeat in real matrices, and so do those that Excel turned into dates.
    ids = pd.Index(labels, name="gene_id")
    counts = values.set_axis(ids)
    if not ids.is_unique:
        counts = counts.groupby(level=0, sort=False).sum()
    names = None if name_position is None else frame[" name"].set_axis(ids)[~ids.duplicated()]
    return ExpressionTable(counts=counts, gene_names=names)


def parse_bin_edges(label: str) -> tuple[float, float]:
    """Return the lower and upper edge of the histogram bin `label`, such as `(0,0.5]`."""
    low, high = re.findall(r"-?\d+\.?\d*", label)
    return float(low), float(high)


def _build_histogram(table: Table, labels: pd.Series, values: pd.DataFrame) -> pd.DataFrame:
    raise_problems(
        [
            f"{table.path}, row {row}: {label!r} is not a new bin such as (0,0.5]. Correct it."
            for (row, label), repeated in zip(labels.items(), labels.duplicated(), strict=True)
            if repeated or not _BIN.fullmatch(label)
        ]
    )
    histogram = values.set_axis(pd.Index(labels, name="bin"))
    # A bin that ends at zero holds the genes that were not detected.
    return histogram.loc[
        [b for b in sorted(labels, key=parse_bin_edges) if parse_bin_edges(b)[1] > 0]
    ]


def _find_annotation_headers(headers: Sequence[str]) -> set[str]:
    """Return the `headers` of gene annotations. `Start` and `End` need a chromosome column."""
    keys = {header: normalize_name_key(header) for header in headers}
    has_locus = any(map(_CHROMOSOME.fullmatch, keys.values()))
    return {
        header
        for header, key in keys.items()
        if _GENE_ANNOTATION.fullmatch(key) or (has_locus and _LOCUS.fullmatch(key))
    }


def _infer_sample_positions(table: Table) -> dict[str, list[int]]:
    first_rows = [cells for _, cells in islice(table.iter_rows(), HEADER_SEARCH_ROWS)]
    labels = {normalize_name_key(header) for header in (*_GENE_ID_HEADERS, *_GENE_NAME_HEADERS, "")}
    annotation_headers = _find_annotation_headers(table.header)
    columns = [
        name
        if position
        and name not in annotation_headers
        and normalize_name_key(name) not in labels
        and is_numeric
        else ""
        for position, name in enumerate(table.header)
        for is_numeric in [
            2 * sum(is_number(cells[position]) for cells in first_rows) > len(first_rows)
        ]
    ]
    if not any(columns):
        raise InputError(
            f"{table.path}: no column holds a sample's counts; the header has "
            f"{format_name_list(table.header, 8)}. Put the genes first, then a named column for "
            "each sample."
        )
    return _group_positions(table, columns, infer_sample_names([name for name in columns if name]))


def _find_first_positions(
    table: Table,
    names: Sequence[str],
    samples: Sequence[str],
    reserved_columns: ReservedColumns,
    label_headers: Sequence[str] = (),
) -> dict[str, int]:
    return {
        s: positions[0]
        for s, positions in _find_sample_positions(
            table, names, samples, reserved_columns, label_headers
        ).items()
    }


def _find_sample_positions(
    table: Table,
    names: Sequence[str],
    samples: Sequence[str],
    reserved_columns: ReservedColumns,
    label_headers: Sequence[str] = (),
) -> dict[str, list[int]]:
    # The first column labels the rows, even if a sample has the same name.
    names = [
        "" if position == 0 and name in label_headers else name
        for position, name in enumerate(names)
    ]
    nonempty_names = [name for name in names if name]
    sample_by_name = match_names(nonempty_names, samples)
    if reserved_columns:
        reserved_names = {
            name
            for name, s in match_names(nonempty_names, list(reserved_columns)).items()
            if reserved_columns[s]
        }
        sample_by_name = {
            name: sample for name, sample in sample_by_name.items() if name not in reserved_names
        }
    positions_by_sample = _group_positions(table, names, sample_by_name)
    if not positions_by_sample:
        annotation_headers = _find_annotation_headers(names)
        candidate_names = [name for name in names[1:] if name and name not in annotation_headers]
        raise NoSharedSampleError(
            f"{table.path} shares no sample with the metric table: it has "
            f"{format_name_list(candidate_names)}, and the metric table has "
            f"{format_name_list(samples)}. Use the same names in both."
        )
    return {
        sample: positions_by_sample[sample] for sample in samples if sample in positions_by_sample
    }


def _group_positions(
    table: Table, names: Sequence[str], sample_by_name: dict[str, str]
) -> dict[str, list[int]]:
    positions_by_sample: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        if name in sample_by_name:
            lane_positions = positions_by_sample.setdefault(sample_by_name[name], [])
            if lane_positions and not are_distinct_lanes(name, names[lane_positions[0]]):
                raise InputError(
                    f"{table.path}: duplicate sample {sample_by_name[name]!r}. Keep one of the two."
                )
            lane_positions.append(position)
    return positions_by_sample


def _find_label_position(
    table: Table, sample_positions: set[int], headers: Sequence[str]
) -> int | None:
    """Return the index of the first non-sample column with one of `headers`, or None."""
    keys = {normalize_name_key(header) for header in headers}
    labels = (
        position for position, name in enumerate(table.header) if normalize_name_key(name) in keys
    )
    return next((position for position in labels if position not in sample_positions), None)


def _validate_columns(
    table: Table, values: pd.DataFrame, allow_log_scale: bool = False
) -> pd.DataFrame:
    """Drop the all-blank columns of `values`; raise on blank or out-of-range cells."""
    numbers = values.to_numpy()
    is_blank, is_negative = np.isnan(numbers), numbers < 0
    if allow_log_scale and is_negative.any() and is_log_scaled(numbers):
        is_negative[:] = False
    is_unmeasured = is_blank.all(axis=0)
    is_invalid = (is_blank | is_negative | (numbers > MAX_COUNT)) & ~is_unmeasured
    raise_problems(
        [
            f"{table.path}, row {values.index[is_invalid[:, column].argmax()]}, sample "
            f"{values.columns[column]!r}: the value is blank or negative, or too large. Give the "
            "raw value, or leave the whole sample blank."
            for column in np.flatnonzero(is_invalid.any(axis=0))
        ]
    )
    return values.loc[:, ~is_unmeasured] if is_unmeasured.any() else values
