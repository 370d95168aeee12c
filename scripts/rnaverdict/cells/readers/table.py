"""Parse one cell table, from a file or a DataFrame, into identifiers and metrics."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit

from rnaverdict.cells.readers.columns import ColumnOptions, ColumnPositions, locate_columns
from rnaverdict.cells.readers.limits import MAX_CELLS
from rnaverdict.cells.readers.metrics import (
    CELL_METRICS,
    LOG_COUNTS,
    LOG_FEATS,
    LOGIT_MITO,
    NUCLEAR_FRACTION,
    SPLICE_RATIO,
)
from rnaverdict.readers.tables.frames import FrameTable, read_frame
from rnaverdict.readers.tables.text import MISSING, Table, normalize_name_key
from rnaverdict.schema.errors import InputError, format_name_list, raise_problems

MAX_VALUE = 1e15
DOUBLET_LABELS = ("true", "t", "yes", "y", "1", "1.0", "dbl", "multiplet")
FRACTION_KEYWORDS = ("prop", "frac", "ratio")
# A column that differs more from its formula was computed with another definition.
MAX_MEDIAN_DIFFERENCE = 0.1
# A column with values outside its range is not in the units that its name implies.
STANDARD_RANGES = {LOG_COUNTS: (0, 8), LOG_FEATS: (0, 5.5), LOGIT_MITO: (-18, 12)}


@dataclass(frozen=True)
class CellTable:
    """Per-cell identifiers, metrics and annotations.

    `cells` has cell_id, sample_id, doublet and any cell_type. It also has counts, features and
    mito_pct, which are NaN if the input had only their metrics.
    """

    cells: pd.DataFrame
    metrics: pd.DataFrame
    annotations: pd.DataFrame
    notices: list[str] = field(default_factory=list)

    def get_natural_quantities(self) -> pd.DataFrame:
        """Return counts, features, mito_pct and mito: as input, derived from metrics, or NaN."""
        metrics = self.metrics.reindex(columns=list(STANDARD_RANGES))
        for name, (low, high) in STANDARD_RANGES.items():
            if not metrics[name].quantile([0.01, 0.99]).between(low, high).all():
                metrics[name] = np.nan
        derived = {
            "counts": 10 ** metrics[LOG_COUNTS].clip(upper=15),
            "features": (10 ** metrics[LOG_FEATS].clip(upper=15)).round(3),
            "mito_pct": 100 * expit(metrics[LOGIT_MITO]),
        }
        quantities = self.cells[list(derived)].fillna(pd.DataFrame(derived))
        return quantities.assign(mito=quantities["mito_pct"] * quantities["counts"] / 100)

    def drop_redundant_metric(self, name: str) -> pd.DataFrame:
        """Return the metrics, without `name` if it is redundant.

        The splice ratio and the nuclear fraction are equivalent, so a fit uses only one.
        """
        has_both = {SPLICE_RATIO, NUCLEAR_FRACTION} <= set(self.metrics)
        return self.metrics.drop(columns=name) if has_both else self.metrics

    def get_sample_annotations(self, required_names: Sequence[str]) -> pd.DataFrame:
        """Return the annotations that are constant within samples, as `required_names` must be."""
        by_sample = self.annotations.groupby(self.cells["sample_id"], sort=False)
        uniform = by_sample.first().loc[:, (by_sample.nunique() <= 1).all()]
        if varying_names := [name for name in required_names if name not in uniform]:
            raise InputError(
                f"{varying_names[0]!r} differs within a sample. Take it out of --annotations."
            )
        return uniform


def read_cell_table(table: Table, options: ColumnOptions, default_sample: str) -> CellTable:
    """Parse and validate `table`. Without a sample column, use `default_sample`."""
    columns = locate_columns(table, options)
    notices: list[str] = []
    frame = _read_columns(table, columns)

    def select_columns(positions: dict[str, int], kind: str) -> pd.DataFrame:
        selected = {name: frame[f"{kind}{position}"] for name, position in positions.items()}
        return pd.DataFrame(selected, index=frame.index)

    quantities = _derive_quantities(
        table, columns, select_columns(columns.quantities, "number"), notices
    )
    metrics = _compute_metrics(
        table, columns, select_columns(columns.precomputed, "number"), quantities, notices
    )
    identifiers = select_columns(columns.identifiers, "text")
    cells = pd.DataFrame(index=frame.index)
    cells["cell_id"] = identifiers.get(
        "cell_id", np.arange(1, len(frame) + 1).astype(str).astype(object)
    )
    cells["sample_id"] = identifiers.get("sample_id", default_sample)
    cells["doublet"] = _parse_doublets(table, columns, identifiers, notices)
    raw = quantities.reindex(columns=["counts", "features", "mito"])
    cells[["counts", "features"]] = raw[["counts", "features"]]
    cells["mito_pct"] = 100 * raw["mito"] / raw["counts"]
    if "counts" not in quantities and "mito_share" in quantities:
        fraction, name = quantities["mito_share"], table.header[columns.quantities["mito_share"]]
        cells["mito_pct"] = (
            100 * fraction / _infer_mito_scale(name, fraction, raw["counts"], notices)
        )
    if not cells["mito_pct"].any():
        # Zeros throughout come from a pattern that matched no gene, such as ^MT- in a mouse.
        cells["mito_pct"] = np.nan
    if "cell_type" in identifiers:
        types = identifiers["cell_type"]
        cells["cell_type"] = types.mask(types.str.lower().isin(MISSING), "")
    if SPLICE_RATIO in metrics and NUCLEAR_FRACTION not in metrics and not options.metrics:
        metrics[NUCLEAR_FRACTION] = expit(-np.log(2) * metrics[SPLICE_RATIO])
    _reject_rows(table, cells["sample_id"] == "", "the cell has no sample. Fill it in.")
    if "sample_id" not in identifiers and not isinstance(table, FrameTable):
        notices.append(
            f"{table.path.name} has no sample column, so it is one sample. "
            "If it holds several, name the column with --sample-column."
        )
    return CellTable(cells, metrics, select_columns(columns.annotations, "text"), notices)


def _read_columns(table: Table, columns: ColumnPositions) -> pd.DataFrame:
    texts = {
        f"text{position}": position
        for position in [*columns.identifiers.values(), *columns.annotations.values()]
    }
    numbers = {
        f"number{position}": position
        for position in [*columns.precomputed.values(), *columns.quantities.values()]
    }
    return read_frame(table, text=texts, numbers=numbers, limit=MAX_CELLS)


def _derive_quantities(
    table: Table, columns: ColumnPositions, quantities: pd.DataFrame, notices: list[str]
) -> pd.DataFrame:
    names = {quantity: table.header[position] for quantity, position in columns.quantities.items()}
    for quantity, values in quantities.items():
        message = f"{names[quantity]!r} is negative or above {MAX_VALUE:g}. Give the raw values."
        _reject_rows(table, (values < 0) | (values > MAX_VALUE), message)
    if "counts" not in names:
        return quantities
    counts = quantities["counts"]
    if "mito_share" in names and "mito" not in names:
        fraction, names["mito"] = quantities["mito_share"], names["mito_share"]
        scale = _infer_mito_scale(names["mito"], fraction, counts, notices)
        quantities = quantities.assign(mito=fraction / scale * counts)
    if "mito" in names:
        message = f"{names['mito']!r} is more than all of the cell's counts. Correct it."
        _reject_rows(table, quantities["mito"] > counts * (1 + 1e-6), message)
    if "included_spike_in_pct" in names and "spike_in" not in names:
        fraction = quantities["included_spike_in_pct"]
        _reject_rows(
            table, fraction > 100, f"{names['included_spike_in_pct']!r} is over 100. Correct it."
        )
        endogenous_counts = np.fmax(
            counts * (1 - fraction.fillna(0) / 100), quantities.get("mito", np.nan)
        )
        quantities = quantities.assign(spike_in=counts * fraction / 100, counts=endogenous_counts)
    return quantities


def _infer_mito_scale(name: str, fraction: pd.Series, counts: pd.Series, notices: list[str]) -> int:
    """Return 100 for a percentage and 1 for a fraction. `percent.mito` is used for both."""
    if fraction.max() > 1 or not fraction.any():
        return 100
    if any(keyword in normalize_name_key(name) for keyword in FRACTION_KEYWORDS):
        return 1
    for scale in (100, 1):
        mito = (fraction / scale * counts)[fraction > 0]
        if ((mito - mito.round()).abs() < 0.02).mean() > 0.9 and mito.median() > 0.5:
            return scale
    scale = 1 if normalize_name_key(name) == normalize_name_key("percent.mito") else 100
    notices.append(
        f"{name!r} never passes 1 and was read as a {'fraction' if scale == 1 else 'percentage'}. "
        f"If that is wrong, rename it to {'mito_pct' if scale == 1 else 'mito_fraction'}."
    )
    return scale


def _compute_metrics(
    table: Table,
    columns: ColumnPositions,
    precomputed: pd.DataFrame,
    quantities: pd.DataFrame,
    notices: list[str],
) -> pd.DataFrame:
    metrics = {}
    for name in columns.metrics:
        metric, derived = CELL_METRICS.get(name), None
        if metric and set(metric.required_quantities) <= set(quantities):
            derived = metric.transform(
                *(quantities[quantity] for quantity in metric.required_quantities)
            )
        metrics[name] = precomputed.get(name, derived)
        _reject_rows(
            table, metrics[name].abs() > MAX_VALUE, f"{name!r} is not finite. Leave it empty."
        )
        if metric and metric.max_value:
            is_out_of_range = (metrics[name] < 0) | (metrics[name] > metric.max_value)
            _reject_rows(
                table,
                is_out_of_range,
                f"{name!r} is not between 0 and {metric.max_value}. Correct it.",
            )
        if (
            derived is not None
            and (metrics[name] - derived).abs().quantile() > MAX_MEDIAN_DIFFERENCE
        ):
            notices.append(
                f"The column {name!r} was used as given, but it disagrees with the raw columns "
                f"beside it. Remove it to have it computed from them."
            )
    if LOGIT_MITO in metrics and "mito" in quantities and not quantities["mito"].any():
        # Without mitochondrial counts the formula depends only on the total.
        metrics[LOGIT_MITO] = metrics[LOGIT_MITO] * np.nan
    return pd.DataFrame(metrics)


def _parse_doublets(
    table: Table, columns: ColumnPositions, identifiers: pd.DataFrame, notices: list[str]
) -> pd.Series | bool:
    if "doublet" not in identifiers:
        return False
    name = table.header[columns.identifiers["doublet"]]
    normalized_labels = {label: label.casefold() for label in identifiers["doublet"].unique()}
    scores = [
        text
        for text in normalized_labels.values()
        if text[:2] in ("0.", "0,") and text[2:].strip("0")
    ]
    if scores:
        raise InputError(
            f"{table.path}: {name!r} holds scores such as {format_name_list(scores)}, not calls. "
            "Rename it, or name a column of true and false with --doublet-column."
        )
    doublet_labels = [
        label
        for label, text in normalized_labels.items()
        if text in DOUBLET_LABELS or text.startswith("doublet")
    ]
    doublets = identifiers["doublet"].isin(doublet_labels)
    notices.append(f"{doublets.sum():,} doublets, marked in {name!r}, were left out of the fit.")
    return doublets


def _reject_rows(table: Table, is_invalid: pd.Series, message: str) -> None:
    rows = is_invalid.index[is_invalid]
    problems = [f"{table.path}, row {row}: {message}" for row in rows[:5]]
    if len(rows) > len(problems):
        problems.append(f"The same holds for {len(rows) - len(problems):,} more rows.")
    raise_problems(problems)
