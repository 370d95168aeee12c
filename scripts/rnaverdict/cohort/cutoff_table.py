"""The user's cutoffs: an edited cutoffs.tsv, or one of QC-DR's cutoff tables."""

import math
from dataclasses import dataclass, field

import pandas as pd

from rnaverdict.cohort.metric_table import MILLIONS_THRESHOLD
from rnaverdict.readers.tables.frames import Source, convert_if_numeric, open_source, read_frame
from rnaverdict.readers.tables.text import Table, normalize_name_key
from rnaverdict.schema.errors import InputError, format_name_list
from rnaverdict.schema.metrics import FLAGGED_METRICS, METRICS
from rnaverdict.schema.notices import Notice

LEVELS = ("warn", "fail")
MAX_ALPHA = 0.5
MAX_CUTOFF_ROWS = 1000

# Headers of QC-DR's older tables, which also imply the unit.
_DEPTH_IN_MILLIONS = normalize_name_key("Sequencing Depth")
_GENE_BODY_ALPHA = normalize_name_key("Gene Body Coverage (Pval)")
_METRIC_BY_KEY = {
    **{
        normalize_name_key(text): name
        for name, metric in METRICS.items()
        for text in metric.headers
    },
    normalize_name_key("rRNA Reads / Aligned Reads"): "rrna_pct",
    _GENE_BODY_ALPHA: "gene_body_deviation",
}

type Levels = dict[str, float]


@dataclass
class UserCutoffs:
    """For each metric, the levels that the user fixed, as values or as significance levels."""

    values: dict[str, Levels] = field(default_factory=dict)
    alphas: dict[str, Levels] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)


def read_cutoffs(source: Source) -> UserCutoffs:
    """Read and validate the cutoff table `source`, in rnaverdict's or QC-DR's layout."""
    table = open_source(source, "cutoffs", ["metric", "cutoff", *LEVELS, *_METRIC_BY_KEY])
    cutoffs = UserCutoffs()
    if (position := table.find_column("metric")) is not None:
        _read_metric_rows(table, position, cutoffs)
    elif (position := table.find_column("cutoff")) is not None or table.header[0] == "":
        _read_qcdr_columns(table, position or 0, cutoffs)
    else:
        raise InputError(
            f"{table.path}: a cutoff table has the columns 'metric', 'warn' and 'fail', or a "
            "'Cutoff' column with rows 'Warn' and 'Fail'. This has "
            f"{format_name_list(table.header)}."
        )
    for metric, levels in cutoffs.values.items():
        _check_order(table, metric, levels, is_decreasing=METRICS[metric].bad_direction == "low")
    for metric, levels in cutoffs.alphas.items():
        _check_order(table, metric, levels, is_decreasing=True)
    return cutoffs


def _read_metric_rows(table: Table, position: int, cutoffs: UserCutoffs) -> None:
    numbers = {level: index for level in LEVELS if (index := table.find_column(level)) is not None}
    if len(numbers) < len(LEVELS):
        raise InputError(f"{table.path}: add the columns 'warn' and 'fail'; cells may be blank.")
    frame = read_frame(table, text={"metric": position}, numbers=numbers, limit=MAX_CUTOFF_ROWS)
    for number, row in frame.iterrows():
        levels = row[list(LEVELS)].dropna().to_dict()
        if metric := _resolve_flagged_metric(
            f"{table.path}, row {number}", row["metric"], levels, cutoffs
        ):
            cutoffs.values[metric] = levels


def _read_qcdr_columns(table: Table, position: int, cutoffs: UserCutoffs) -> None:
    columns = {str(index): index for index in range(len(table.header)) if index != position}
    texts = read_frame(table, text={"level": position, **columns}, limit=MAX_CUTOFF_ROWS)
    level_names = texts["level"].map(normalize_name_key)
    if len(invalid_rows := texts.index[~level_names.isin(LEVELS) | level_names.duplicated()]):
        raise InputError(
            f"{table.path}, row {invalid_rows[0]}: {texts.at[invalid_rows[0], 'level']!r} under "
            "'Cutoff'. Give one row 'Warn' and one row 'Fail'."
        )
    # An unknown column may hold remarks, but one with numbers is a misspelt metric.
    columns = {
        key: index
        for key, index in columns.items()
        if normalize_name_key(table.header[index]) in _METRIC_BY_KEY
        or convert_if_numeric(texts[key]).dtype == float
    }
    numbers = read_frame(table, numbers=columns).set_axis(pd.Index(level_names))
    for key, index in columns.items():
        header, levels = table.header[index], numbers[key].dropna().to_dict()
        location = f"{table.path}, column {header!r}"
        if metric := _resolve_flagged_metric(location, header, levels, cutoffs):
            has_percent_sign = texts[key].str.endswith("%").any()
            _add_converted_cutoffs(location, header, metric, levels, has_percent_sign, cutoffs)


def _resolve_flagged_metric(
    location: str, name: str, levels: Levels, cutoffs: UserCutoffs
) -> str | None:
    """Return the flagged metric for `name`; None if it is unflagged or `levels` is empty."""
    if not levels:
        return None
    metric = _METRIC_BY_KEY.get(normalize_name_key(name))
    if metric is None:
        raise InputError(
            f"{location}: {name!r} is no metric. Use one of {', '.join(FLAGGED_METRICS)}."
        )
    if metric in cutoffs.values or metric in cutoffs.alphas:
        raise InputError(f"{location}: {metric} has cutoffs twice. Keep one.")
    if metric not in FLAGGED_METRICS:
        cutoffs.notices.append(
            Notice(
                "unused_cutoff",
                f"The cutoffs for '{name}' are not used: that metric is not flagged.",
            )
        )
        return None
    return metric


def _add_converted_cutoffs(
    location: str,
    header: str,
    metric: str,
    levels: Levels,
    has_percent_sign: bool,
    cutoffs: UserCutoffs,
) -> None:
    """Add `levels` to `cutoffs` in the metric's unit, with a notice of any conversion.

    QC-DR's tables mix units.
    """
    max_value = max(levels.values())
    if _are_alphas(header, metric, levels):
        if not all(0 < alpha < MAX_ALPHA for alpha in levels.values()):
            raise InputError(f"{location}: give significance levels between 0 and {MAX_ALPHA}.")
        cutoffs.alphas[metric] = levels
        cutoffs.notices.append(
            Notice(
                "cutoffs_as_alphas",
                f"The cutoffs for '{header}' were read as significance levels.",
                severity="info",
            )
        )
        return
    factor = 1.0
    if metric == "sequenced_reads" and 0 < min(levels.values()) < MILLIONS_THRESHOLD:
        if normalize_name_key(header) != _DEPTH_IN_MILLIONS or max_value >= MILLIONS_THRESHOLD:
            raise InputError(f"{location}: a value looks like millions. Give whole read counts.")
        factor = 1e6
        cutoffs.notices.append(
            Notice(
                "cutoffs_in_millions",
                f"The cutoffs for '{header}' were read as millions of reads.",
                severity="info",
            )
        )
    elif metric == "rrna_pct" and header != metric and max_value <= 1 and not has_percent_sign:
        factor = 100
        cutoffs.notices.append(
            Notice(
                "cutoffs_as_fractions",
                f"The cutoffs for '{header}' were read as fractions, as QC-DR does: {max_value:g} "
                f"is {max_value * factor:g}%.",
                "For a percentage of 1 or less, write the % sign.",
                severity="info",
            )
        )
    cutoffs.values[metric] = {level: value * factor for level, value in levels.items()}


def _are_alphas(header: str, metric: str, levels: Levels) -> bool:
    if metric == "detected_genes":
        return 0 < min(levels.values()) < 1
    # Deviations increase from warn to fail, whereas significance levels decrease.
    is_decreasing = 1 > levels.get("warn", math.nan) > levels.get("fail", math.nan)
    return metric == "gene_body_deviation" and (
        normalize_name_key(header) == _GENE_BODY_ALPHA or is_decreasing
    )


def _check_order(table: Table, metric: str, levels: Levels, *, is_decreasing: bool) -> None:
    warn, fail = (levels.get(level, math.nan) for level in LEVELS)
    if (warn < fail) if is_decreasing else (warn > fail):
        raise InputError(
            f"{table.path}: for {metric}, the fail cutoff ({fail:g}) is milder than the warn "
            f"cutoff ({warn:g}). Swap them."
        )
