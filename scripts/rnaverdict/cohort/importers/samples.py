"""Reduce the tools' rows, with their mates, lanes and name variants, to a row per sample."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import pandas as pd

from rnaverdict.cohort.importers.fastqc import detect_trimmed_rows
from rnaverdict.cohort.importers.renamed import drop_job_log_copies, join_renamed_libraries
from rnaverdict.cohort.importers.tools import ToolMapping, ToolTable, load_tool_mappings
from rnaverdict.cohort.name_normalization import has_trim_marker, is_generic_name
from rnaverdict.cohort.names import NamedTable, RowKey, RowKeys, join_names
from rnaverdict.schema.errors import InputError, format_name_list
from rnaverdict.schema.notices import Notice

_KEY_COLUMNS = ["sample", "lane", "mate"]
_ROW_KEY_FIELDS = [field.name for field in fields(RowKey)]
_POST_TRIM_NAMES = {
    "sequenced_reads": "post_trim_reads",
    "adapter_pre_pct": "adapter_post_pct",
    "overrepresented_pre_pct": "overrepresented_post_pct",
}


@dataclass(frozen=True)
class JoinedTables:
    """Each tool's metrics by sample, the layout of each sample, and the join's notices."""

    # In the order of the mapping: a tool's metrics, or its curves, with a row for each sample.
    metrics: dict[ToolMapping, pd.DataFrame]
    paired: pd.Series
    notices: list[Notice]


def join_samples(tables: list[ToolTable]) -> JoinedTables:
    """Match the rows of `tables` to samples, and aggregate their mates and lanes."""
    notices: list[Notice] = []
    row_keys = join_names(
        [
            NamedTable(
                list(t.rows.index), t.tool.by_file, t.reads.dropna().to_dict(), t.tool.first_file
            )
            for t in tables
        ]
    )
    row_keys = join_renamed_libraries(tables, drop_job_log_copies(tables, row_keys), notices)
    pairs = list(_drop_unmatched_tables(list(zip(tables, row_keys, strict=True)), notices))
    if not pairs:
        names = [name for table in tables for name in table.rows.index]
        raise InputError(
            f"Only {format_name_list(names)} were measured, which are index, unpaired or "
            "undetermined reads, or an aligner's first pass. Give the QC of the libraries "
            "themselves."
        )
    keyed_tables = [(table, _tabulate_row_keys(table, rows)) for table, rows in pairs]
    paired = _infer_paired(keyed_tables)
    by_tool: dict[ToolMapping, list[pd.DataFrame]] = {}
    for table, keys in keyed_tables:
        mates = keys["sample"].map(paired).eq(1) + 1
        values = table.rows if table.tool.summary == "gene_body" else table.compute_metrics(mates)
        # A left join: the excluded rows would turn the boolean columns of `keys` into objects.
        rows = keys.join(values.drop(columns="paired", errors="ignore"))
        by_tool.setdefault(table.tool, []).append(rows.assign(reads=table.reads))
    rows_by_tool = {tool: pd.concat(frames).rename_axis("name") for tool, frames in by_tool.items()}
    if (fastqc := rows_by_tool.get(load_tool_mappings()["fastqc"])) is not None:
        is_trimmed = detect_trimmed_rows(fastqc.reset_index()).to_numpy()
        rows_by_tool[load_tool_mappings()["fastqc"]] = fastqc[~is_trimmed]
        rows_by_tool[load_tool_mappings()["fastqc_trimmed"]] = fastqc[is_trimmed].rename(
            columns=_POST_TRIM_NAMES
        )
    metrics = {
        tool: _aggregate_by_sample(_deduplicate_logs(tool, rows_by_tool[tool], notices))
        for tool in load_tool_mappings().values()
        if tool in rows_by_tool and len(rows_by_tool[tool])
    }
    return JoinedTables(metrics, paired, list(dict.fromkeys(notices)))


def _drop_unmatched_tables(
    pairs: list[tuple[ToolTable, RowKeys]], notices: list[Notice]
) -> Iterator[tuple[ToolTable, RowKeys]]:
    """Omit each table whose names match no other table's and would duplicate the cohort."""
    keys = {table.tool.key for table, _ in pairs}
    pairs = [pair for pair in pairs if pair[1] and not keys.intersection(pair[0].tool.unless)]
    pairs.sort(key=lambda pair: list(load_tool_mappings()).index(pair[0].tool.key))
    # If the names disagree, an aligner's metrics take precedence over a trimmer's.
    trimmers_last = sorted(pairs, key=lambda pair: pair[0].tool.sees_raw_reads)
    libraries = [
        {r.sample for r in rows.values()} for t, rows in trimmers_last if not t.tool.by_file
    ]
    aligned_samples, main_samples = set().union(*libraries), max(libraries, key=len, default=set())
    main_tool = next(
        (t.tool for t, rows in pairs if {r.sample for r in rows.values()} == main_samples), None
    )
    for table, rows in pairs:
        samples = {row.sample for row in rows.values()}
        if table.tool.by_file:
            is_unmatched = bool(aligned_samples) and samples.isdisjoint(aligned_samples)
        else:
            # As many libraries under other names, or all logs under the one name of their files.
            is_duplicate = len(samples) in (1, len(main_samples)) and table.tool is not main_tool
            is_unmatched = (
                is_duplicate or all(map(is_generic_name, samples))
            ) and samples.isdisjoint(main_samples)
        if is_unmatched and all(map(is_generic_name, main_samples)):
            raise InputError(
                "The logs are named after their files, such as "
                f"{format_name_list([*main_samples, *rows], 3)}, and not after samples, so "
                "MultiQC kept only one of each. Give the directory of the logs themselves, or "
                "run MultiQC with --dirs."
            )
        if is_unmatched:
            notices.append(
                Notice(
                    "unmatched_tool_names",
                    f"{table.tool.tool}'s figures are left out: its names, such as "
                    f"{format_name_list(list(rows), 2)}, match none of "
                    f"{format_name_list(sorted(main_samples), 2)}.",
                    "Give the files of a sample one name, or use MultiQC's --dirs or "
                    "--replace-names.",
                )
            )
        else:
            yield table, rows


def _tabulate_row_keys(table: ToolTable, rows: RowKeys) -> pd.DataFrame:
    keys = pd.DataFrame([vars(row) for row in rows.values()], list(rows), _ROW_KEY_FIELDS)
    is_marked = table.rows["trimmed"].eq(True) if "trimmed" in table.rows else False
    return keys.assign(
        trimmed=(keys["trimmed"] | is_marked | has_trim_marker(table.name)).astype(bool)
    )


def _infer_paired(keyed_tables: list[tuple[ToolTable, pd.DataFrame]]) -> pd.Series:
    """Return 1 for paired samples and 0 for single-end ones, omitting unknown layouts.

    One tool that reports pairs suffices, since others may have been run on one mate.
    """
    indicators = []
    for table, keys in keyed_tables:
        reported = table.evaluate(table.tool.figures.get("paired", []))[keys.index]
        indicators.append(
            reported.clip(upper=1).mask(keys["mate"] == 2, 1).set_axis(keys["sample"])
        )
    return (pd.concat(indicators).dropna() > 0).groupby(level=0).max().astype(float)


def _deduplicate_logs(tool: ToolMapping, rows: pd.DataFrame, notices: list[Notice]) -> pd.DataFrame:
    """Keep one log per file: with the most reads if `tool.by_file`, else the fewest.

    That is the first log of a trimmer, and the last of an aligner.
    """
    rows = rows.reset_index()
    if "aligned_pct" in rows:  # Of two with the same reads, the other is a screen, as for rRNA.
        rows = rows.sort_values("aligned_pct", ascending=False, kind="stable")
    rows = rows.sort_values("reads", ascending=not tool.by_file, kind="stable")
    # Drop MultiQC's sum row if the mates have rows. A merged file takes precedence over its lanes.
    has_mates = rows.groupby("sample")["mate"].transform("max").gt(0) & tool.by_file
    rows = rows[~has_mates | rows["mate"].gt(0)]
    is_merged = rows["lane"].eq("")
    rows = rows[is_merged | ~is_merged.groupby(rows["sample"]).transform("any")]
    reads = rows.groupby(_KEY_COLUMNS)["reads"]
    conflicting_rows = rows[reads.transform("max") > 1.001 * reads.transform("min")]
    if len(conflicting_rows):
        example_rows = conflicting_rows[
            conflicting_rows["sample"] == conflicting_rows["sample"].min()
        ].drop_duplicates("reads")
        notices.append(
            Notice(
                "several_logs",
                f"{tool.tool} has several logs for "
                f"{format_name_list(sorted(set(conflicting_rows['sample'])))}, such as "
                f"{format_name_list(list(example_rows['name']))}. Only the one with the "
                f"{'most' if tool.by_file else 'fewest'} reads is used.",
                "If they are different runs, give each run's directory as an input.",
            )
        )
    return rows.drop_duplicates(_KEY_COLUMNS).drop(columns=["name", "mate", "trimmed"]).sort_index()


def _aggregate_by_sample(rows: pd.DataFrame) -> pd.DataFrame:
    """Average mates; then sum counts over lanes, and average the rest weighted by reads."""
    lanes = rows.groupby(["sample", "lane"], sort=False).mean().droplevel("lane")
    weights = lanes.pop("reads").fillna(1).clip(lower=1)
    if lanes.index.is_unique:
        return lanes

    def sum_lanes(values: pd.DataFrame) -> pd.DataFrame:
        return values.groupby(level=0, sort=False).sum(min_count=1)

    means = sum_lanes(lanes.mul(weights.to_numpy(), axis=0)) / sum_lanes(
        lanes.notna().mul(weights.to_numpy(), axis=0)
    )
    counts = [name for name in lanes if is_fragment_count(name)]
    means[counts] = sum_lanes(lanes[counts])
    return means


def is_fragment_count(metric: object) -> bool:
    """Return whether `metric` names a count of fragments, which is additive over lanes."""
    return str(metric).removesuffix("_here").endswith(("_reads", "aligner_input"))
