"""Build a cohort from tool tables, with one definition of each metric for all samples."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rnaverdict.cohort.definitions import MetricOrigin, add_origins
from rnaverdict.cohort.importers.fields import build_tool_table
from rnaverdict.cohort.importers.multiqc_data import detect_tools
from rnaverdict.cohort.importers.samples import is_fragment_count, join_samples
from rnaverdict.cohort.importers.tools import (
    ToolMapping,
    ToolOutputs,
    ToolTable,
    load_tool_mappings,
)
from rnaverdict.cohort.metric_table import METRIC_TABLE_COLUMNS, build_metric_table
from rnaverdict.cohort.name_normalization import is_generic_name
from rnaverdict.cohort.sample_columns import scale_curves
from rnaverdict.readers.strandedness import infer_strandedness
from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.errors import format_name_list
from rnaverdict.schema.metrics import MEASURED_METRICS, METRICS
from rnaverdict.schema.notices import Notice

# A preferred definition is skipped if it has under this fraction of the best-covered one's samples.
MIN_SAMPLE_FRACTION = 0.8
# featureCounts without --countReadPairs, say, counts twice the fragments: less those that did not
# align, and more for multimappers.
MATE_RATIO_RANGE = (1.6, 2.6)
# The general statistics give some counts only through a rounded percentage.
MAX_ROUNDING_RATIO = 1.01
# RSeQC's default sample. The tools give a fraction, and not how many reads it rests on.
STRANDEDNESS_READ_COUNT = 200_000
_CURVE_METRICS = ("gene_body_auc", "gene_body_bias")


@dataclass(frozen=True)
class SourcedMetric:
    """One metric's values by sample, and the tool and definition that they come from."""

    values: pd.Series
    origin: MetricOrigin


def import_tool_tables(tables: list[ToolTable]) -> Cohort:
    """Join `tables` into a cohort, selecting one source for each metric."""
    joined = join_samples(tables)
    notices, paired = list(joined.notices), joined.paired
    curves = {t: rows for t, rows in joined.metrics.items() if t.summary == "gene_body"}
    by_tool = {t: rows for t, rows in joined.metrics.items() if t not in curves}
    may_be_paired = paired.empty or paired.any()
    for tool in [t for t in by_tool if may_be_paired and _is_counting_mates(t, by_tool)]:
        counts = [name for name in by_tool[tool] if is_fragment_count(name)]
        by_tool[tool] = by_tool[tool].assign(**(by_tool[tool][counts] / 2))
        paired = paired.combine_first(pd.Series(1.0, by_tool[tool].index))
    if paired.empty and all("mates" in tool.fields for tool in by_tool) and by_tool:
        notices.append(
            Notice(
                "unknown_layout",
                f"{next(iter(by_tool)).tool} counts each mate, and nothing here says whether the "
                "libraries are paired. If they are, the depth shown is twice the true one.",
            )
        )
    by_tool |= {tool: _compute_curve_metrics(rows) for tool, rows in curves.items()}
    sourced_metrics = {
        name: sourced_metric
        for name in (*MEASURED_METRICS, "aligner_input", "aligned_length", "inner_distance")
        if (sourced_metric := _select_metric_source(name, by_tool))
    }
    _add_depth(sourced_metrics, notices)
    _add_insert_size(sourced_metrics)

    samples = sorted(
        {sample for rows in by_tool.values() for sample in rows.index}, key=_get_natural_sort_key
    )
    if all(map(is_generic_name, samples)):
        notices.append(
            Notice(
                "generic_log_names",
                f"The logs are named {format_name_list(samples)}, after no sample. If several "
                "samples' logs had that name, MultiQC kept only one: give the logs' directory "
                "themselves.",
            )
        )
    sourced_metrics = {
        name: sourced_metric
        for name, sourced_metric in sourced_metrics.items()
        if name in MEASURED_METRICS
    }
    values = pd.DataFrame(
        {name: sourced_metric.values for name, sourced_metric in sourced_metrics.items()}, samples
    )
    if (own_rows := by_tool.get(load_tool_mappings()["rnaverdict"])) is not None:
        # A run leaves the row blank where it found no usable reads.
        values.loc[own_rows.index[own_rows.isna().all(axis=1)], "post_trim_reads"] = 0
    metrics = build_metric_table(values.assign(layout=paired.map({1: "paired", 0: "single"})))
    metrics["strandedness"] = (
        metrics["sense_fraction"].dropna().map(_classify_strandedness).astype(object)
    )
    notices += _describe_out_of_range_values(values, metrics, sourced_metrics)
    origins = {name: sourced_metric.origin for name, sourced_metric in sourced_metrics.items()}
    return Cohort(
        metrics,
        gene_body=_select_gene_body(curves, origins, metrics),
        provenance={"measurement": {"sources": origins}},
        notices=(*notices, *_describe_missing_outputs(joined.metrics, samples)),
    )


def add_tool_column_metrics(cohort: Cohort, source_name: str) -> Cohort:
    """Fill the empty metrics of `cohort` from the tools' own columns in its table.

    Fragment counts are not filled. `source_name` names the table in notices.
    """
    metrics = cohort.metrics
    user_columns = metrics.drop(columns=list(METRIC_TABLE_COLUMNS))
    if not (detected_tools := detect_tools(user_columns.columns)):
        return cohort
    outputs, records = ToolOutputs(), user_columns.to_dict("index")
    for tool in (tool for tool in load_tool_mappings().values() if tool in detected_tools):
        with outputs.collect_errors(f"{source_name}, {tool.tool}'s columns"):
            outputs.tables.append(build_tool_table(tool, records))
    by_tool = {table.tool: table.compute_metrics() for table in outputs.tables}
    sourced_metrics = {
        name: sourced_metric
        for name in MEASURED_METRICS
        if metrics[name].isna().all() and not is_fragment_count(name)
        if (sourced_metric := _select_metric_source(name, by_tool))
    }
    values = build_metric_table(
        pd.DataFrame({n: f.values for n, f in sourced_metrics.items()}, metrics.index)
    )
    cohort = replace(
        cohort,
        metrics=metrics.assign(**values[list(sourced_metrics)]),
        notices=outputs.get_notices(),
    )
    return (
        add_origins(cohort, {n: f.origin for n, f in sourced_metrics.items()})
        if sourced_metrics
        else cohort
    )


def _get_natural_sort_key(name: str) -> list[tuple[int, str]]:
    """Return a key that sorts S2 before S10."""
    return [(len(digits), digits + text) for digits, text in re.findall(r"(\d*)(\D*)", name)]


def _select_metric_source(
    name: str, by_tool: dict[ToolMapping, pd.DataFrame]
) -> SourcedMetric | None:
    """Return the metric `name` in the first definition that covers enough samples.

    Tools with the same definition fill each other's missing values; definitions are never mixed.
    """
    candidates: dict[str, SourcedMetric] = {}
    for tool, rows in by_tool.items():
        values = rows[name].dropna() if name in rows else pd.Series()
        # Without rRNA intervals, a tool reports none in every sample.
        if values.empty or (name.startswith("rrna") and not values.any()):
            continue
        definition = tool.get_definition(name)
        existing = candidates.setdefault(
            definition, SourcedMetric(values, _make_origin(tool.tool, definition))
        )
        if len(values.index.difference(existing.values.index)):
            names = " and ".join(
                dict.fromkeys([*existing.origin["tool"].split(" and "), tool.tool])
            )
            candidates[definition] = SourcedMetric(
                existing.values.combine_first(values), _make_origin(names, definition)
            )
    max_sample_count = max((len(candidate.values) for candidate in candidates.values()), default=0)
    return next(
        (o for o in candidates.values() if len(o.values) >= MIN_SAMPLE_FRACTION * max_sample_count),
        None,
    )


def _make_origin(tool: str, definition: str = "") -> MetricOrigin:
    return {"tool": tool, "definition": definition}


def _is_counting_mates(tool: ToolMapping, by_tool: dict[ToolMapping, pd.DataFrame]) -> bool:
    """Return whether `tool` counts mates, from the ratios of its counts to other tools'.

    A ratio within rounding of 1 or 2 is decisive; otherwise the first ratio must be in
    `MATE_RATIO_RANGE`.
    """
    other_tools = {other: rows for other, rows in by_tool.items() if other.tool != tool.tool}
    quotients = [
        (by_tool[tool][f"{name}_here"] / other.values).astype(float).dropna()
        for name in tool.should_be
        if f"{name}_here" in by_tool[tool] and (other := _select_metric_source(name, other_tools))
    ]
    ratios = [float(by_sample.median()) for by_sample in quotients if len(by_sample)]
    deviations = sorted((abs(ratio / mates - 1), mates) for ratio in ratios for mates in (1, 2))
    if deviations and deviations[0][0] < MAX_ROUNDING_RATIO - 1:
        return deviations[0][1] == 2
    return bool(ratios) and MATE_RATIO_RANGE[0] < ratios[0] < MATE_RATIO_RANGE[1]


def _add_depth(sourced_metrics: dict[str, SourcedMetric], notices: list[Notice]) -> None:
    """Fill `post_trim_reads` from the aligner's input, and derive `post_trim_pct`."""
    if aligner_input := sourced_metrics.get("aligner_input"):
        post_trim = sourced_metrics.get("post_trim_reads", aligner_input)
        sourced_metrics["post_trim_reads"] = SourcedMetric(
            post_trim.values.combine_first(aligner_input.values), post_trim.origin
        )
    if "sequenced_reads" not in sourced_metrics or "post_trim_reads" not in sourced_metrics:
        return
    sequenced, post_trim = sourced_metrics["sequenced_reads"], sourced_metrics["post_trim_reads"]
    fraction = (post_trim.values / sequenced.values).replace(np.inf, np.nan).dropna()
    if undercounted_samples := list(fraction.index[fraction > MAX_ROUNDING_RATIO]):
        notices.append(
            Notice(
                "missing_lane_log",
                f"{sequenced.origin['tool']} saw fewer reads of "
                f"{format_name_list(undercounted_samples)} than {post_trim.origin['tool']} did "
                "later, so a lane's log may be missing. Their sequenced fragments are NA.",
            )
        )
        sourced_metrics["sequenced_reads"] = SourcedMetric(
            sequenced.values.drop(undercounted_samples), sequenced.origin
        )
    fraction = fraction.drop(undercounted_samples)
    rounded_up = fraction.index[fraction > 1]
    capped = sequenced.values[rounded_up].combine_first(post_trim.values)
    sourced_metrics["post_trim_reads"], fraction = (
        SourcedMetric(capped, post_trim.origin),
        fraction.clip(upper=1),
    )
    if not aligner_input or post_trim.origin != aligner_input.origin:
        sourced_metrics["post_trim_pct"] = SourcedMetric(100 * fraction, post_trim.origin)
    # If all reads reach the aligner, they were counted after trimming. SortMeRNA's loss is rRNA.
    elif (fraction < 0.9995).any() and "rrna_sequence_pct" not in sourced_metrics:
        origin = _make_origin(post_trim.origin["tool"], "of the reads, given to the aligner")
        sourced_metrics["post_trim_pct"] = SourcedMetric(100 * fraction, origin)


def _add_insert_size(sourced_metrics: dict[str, SourcedMetric]) -> None:
    if (
        "insert_size" not in sourced_metrics
        and {"inner_distance", "aligned_length"} <= sourced_metrics.keys()
    ):
        size = sourced_metrics["inner_distance"].values + sourced_metrics["aligned_length"].values
        origin = _make_origin("RSeQC and STAR", "median inner distance plus mean aligned length")
        sourced_metrics["insert_size"] = SourcedMetric(size.where(size > 0), origin)


def _compute_curve_metrics(curves: pd.DataFrame) -> pd.DataFrame:
    five_prime, three_prime = (half.sum(axis=1) for half in np.hsplit(curves.to_numpy(), 2))
    bias = (three_prime - five_prime) / (three_prime + five_prime)
    auc = scale_curves(curves.T).mean()
    return pd.DataFrame(dict(zip(_CURVE_METRICS, (auc, bias), strict=True)), curves.index)


def _select_gene_body(
    curves: dict[ToolMapping, pd.DataFrame], origins: dict[str, MetricOrigin], metrics: pd.DataFrame
) -> pd.DataFrame | None:
    measured = metrics.index[metrics["gene_body_auc"].notna()]
    for tool, rows in curves.items():
        if len(measured) and tool.tool == origins["gene_body_auc"]["tool"]:
            return scale_curves(rows.loc[measured].T.rename_axis(columns=None))
    return None


def _classify_strandedness(sense_fraction: float) -> str:
    sense = round(sense_fraction * STRANDEDNESS_READ_COUNT)
    return infer_strandedness(sense, STRANDEDNESS_READ_COUNT - sense)


def _describe_out_of_range_values(
    values: pd.DataFrame, metrics: pd.DataFrame, sourced_metrics: dict[str, SourcedMetric]
) -> list[Notice]:
    is_blanked = (values.notna() & metrics[values.columns].isna())[metrics["status"] == "measured"]
    return [
        Notice(
            "impossible_metric",
            f"{sourced_metrics[name].origin['tool']} gives "
            f"{format_name_list(list(is_blanked.index[samples]))} an impossible figure for "
            f"'{METRICS[name].label}', so it is NA.",
        )
        for name, samples in is_blanked.items()
        if samples.any()
    ]


def _describe_missing_outputs(
    by_tool: dict[ToolMapping, pd.DataFrame], samples: list[str]
) -> list[Notice]:
    """Return notices of the samples that a tool lacks: unmatched, or lost by a step."""
    samples_by_tool: dict[str, set[str]] = {}
    for tool, rows in by_tool.items():
        samples_by_tool.setdefault(tool.tool, set()).update(rows.index)
    tools_by_missing_samples: dict[tuple[str, ...], list[str]] = {}
    for tool_name, tool_samples in samples_by_tool.items():
        tools_by_missing_samples.setdefault(
            tuple(s for s in samples if s not in tool_samples), []
        ).append(tool_name)
    return [
        Notice(
            "missing_tool_output",
            f"There is no output of {' or '.join(names)} for {format_name_list(missing_samples)}.",
        )
        for missing_samples, names in tools_by_missing_samples.items()
        if missing_samples
    ]
