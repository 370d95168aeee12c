"""Join several runs into one cohort, blanking the metrics that were measured differently."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rnaverdict.cohort.alignment import align_cohorts, get_newest_measurement
from rnaverdict.cohort.definitions import MetricOrigin
from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.errors import InputError, format_name_list
from rnaverdict.schema.metrics import METRICS, RELATIVE_METRICS
from rnaverdict.schema.notices import Notice, deserialize_notices, serialize_notices

# Relative to the smaller matrix. Matrices differ if low-count genes were filtered out.
MIN_SHARED_GENE_FRACTION = 0.5


def derive_run_names(paths: Sequence[Path | None]) -> list[str]:
    """Return the last component that distinguishes `paths`, or else several, joined.

    For example, `2024-03/results` gives `2024-03`. A path of None gives `run<number>`.
    """
    parts = [
        (f"run{number}",)
        if path is None
        else (*path.absolute().parent.resolve().parts, _get_stem(path))
        for number, path in enumerate(paths, start=1)
    ]
    depths = range(1, max(map(len, parts)) + 1)
    single_components = ([path[-min(depth, len(path))] for path in parts] for depth in depths)
    joined_components = (["_".join(path[-depth:]) for path in parts] for depth in depths)
    for names in (*single_components, *joined_components):
        if len(set(names)) == len(names):
            return names
    duplicate = Counter(parts).most_common(1)[0][0]
    raise InputError(
        f"{Path(*duplicate)} is given twice. Give each input once, under its own name."
    )


def _get_stem(path: Path) -> str:
    name = path.resolve().name if path.name in ("", "..") else path.name
    return name if path.is_dir() else Path(name.removesuffix(".gz")).stem


def join_runs(runs: dict[str, Cohort]) -> Cohort:
    """Concatenate `runs` in order. A sample name in several runs becomes `run/name`."""
    if len(runs) == 1:
        return next(iter(runs.values()))
    alignment = align_cohorts(runs)
    notices = _merge_run_notices({name: run.notices for name, run in runs.items()})
    notices += _merge_run_notices(
        {
            name: _describe_blanked_metrics(run, alignment.cohorts[name])
            for name, run in runs.items()
        }
    )
    runs, origins = alignment.cohorts, alignment.origins
    name_counts = Counter(sample for run in runs.values() for sample in run.metrics.index)
    cohorts = [_add_run_labels(run, name, name_counts) for name, run in runs.items()]
    metrics = _concat_rows([cohort.metrics for cohort in cohorts])
    if not metrics.index.is_unique:
        duplicates = list(metrics.index[metrics.index.duplicated()])
        raise InputError(
            f"Duplicate sample names after joining runs {format_name_list(list(runs))}: "
            f"{format_name_list(duplicates)}. Give each run once."
        )
    # These were computed relative to each run's own samples.
    metrics[list(RELATIVE_METRICS)] = np.nan
    counts = _concat_shared_genes([cohort.counts for cohort in cohorts])
    abundance = (
        _concat_shared_genes([cohort.abundance for cohort in cohorts]) if counts is None else None
    )
    arrays = dict.fromkeys(name for cohort in cohorts for name in cohort.arrays)
    return Cohort(
        metrics,
        counts=counts,
        abundance=abundance,
        gene_body=_concat_columns([cohort.gene_body for cohort in cohorts]),
        histogram=_concat_columns([cohort.histogram for cohort in cohorts]),
        genes=next((cohort.genes for cohort in cohorts if cohort.genes is not None), None),
        arrays={
            name: pd.concat(
                [c.arrays[name] for c in cohorts if name in c.arrays], ignore_index=True
            )
            for name in arrays
        },
        fingerprints={s: path for cohort in cohorts for s, path in cohort.fingerprints.items()},
        data_ids={s: data_id for cohort in cohorts for s, data_id in cohort.data_ids.items()},
        directories={d: names for cohort in cohorts for d, names in cohort.directories.items()},
        genotype_files=tuple(path for cohort in cohorts for path in cohort.genotype_files),
        provenance={"measurement": _merge_measurements(runs, origins)},
        notices=tuple(notices),
    )


def _merge_run_notices(notices: Mapping[str, Sequence[Notice]]) -> list[Notice]:
    runs_by_notice: dict[Notice, list[str]] = {}
    for name, run_notices in notices.items():
        for notice in run_notices:
            runs_by_notice.setdefault(notice, []).append(name)
    return [
        notice if len(names) == len(notices) else notice.add_prefix(f"In {format_name_list(names)}")
        for notice, names in runs_by_notice.items()
    ]


def _describe_blanked_metrics(original: Cohort, aligned: Cohort) -> list[Notice]:
    is_blanked = original.metrics[list(METRICS)].count() > aligned.metrics[list(METRICS)].count()
    if not is_blanked.any():
        return []
    labels = "; ".join(METRICS[metric].label for metric in is_blanked.index[is_blanked])
    message = (
        "These figures are defined otherwise than in the other runs, so they are left out: "
        f"{labels}."
    )
    return [Notice("run_definitions", message)]


def _add_run_labels(cohort: Cohort, run: str, name_counts: Counter[str]) -> Cohort:
    """Fill the missing `run` and `batch` values, and prefix duplicate names with `run`."""
    metrics = cohort.metrics.copy()
    runs = metrics.pop("run") if "run" in metrics else pd.Series(run, metrics.index)
    metrics["run"] = runs.where(runs.notna(), run).astype(object)
    metrics["batch"] = metrics["batch"].where(metrics["batch"].notna(), metrics["run"])
    names = {sample: f"{run}/{sample}" for sample in metrics.index if name_counts[sample] > 1}
    return replace(cohort, metrics=metrics).rename_samples(names)


def _concat_rows(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate `tables`. A user column may be numeric, text or absent in each."""
    columns = dict.fromkeys(name for table in tables for name in table)
    text_columns = {
        name for table in tables for name, dtype in table.dtypes.items() if dtype.kind != "f"
    }
    dtypes = {name: object if name in text_columns else float for name in columns}
    return pd.concat([table.reindex(columns=list(columns)).astype(dtypes) for table in tables])


def _concat_columns(tables: list[pd.DataFrame | None]) -> pd.DataFrame | None:
    present_tables = [table for table in tables if table is not None]
    compatible_tables = [
        table for table in present_tables if table.index.equals(present_tables[0].index)
    ]
    return pd.concat(compatible_tables, axis=1) if compatible_tables else None


def _concat_shared_genes(tables: list[pd.DataFrame | None]) -> pd.DataFrame | None:
    present_tables = [table for table in tables if table is not None]
    if not present_tables:
        return None
    genes = present_tables[0].index
    for table in present_tables:
        genes = genes if genes.equals(table.index) else genes.intersection(table.index, sort=False)
        if len(genes) < MIN_SHARED_GENE_FRACTION * min(len(table), len(present_tables[0])):
            raise InputError(
                f"The runs were counted with different annotations: genes are named like "
                f"{format_name_list(list(present_tables[0].index))} in one and "
                f"{format_name_list(list(table.index))} in another. Count all with one "
                "annotation, or judge them apart."
            )
    # One block, in which each sample's counts are contiguous.
    aligned = (
        table if table.index.equals(genes) else table.reindex(genes) for table in present_tables
    )
    values = np.concatenate([table.to_numpy().T for table in aligned])
    return pd.DataFrame(values.T, genes, [s for table in present_tables for s in table], copy=False)


def _merge_measurements(
    runs: dict[str, Cohort], origins: dict[str, MetricOrigin]
) -> dict[str, Any]:
    newest = get_newest_measurement(runs)
    copied_keys = ("engine", "versions", "preview", "annotation_fingerprint")
    measurement = {key: newest[key] for key in copied_keys if key in newest}
    methods = {run.measurement.get("methods") for run in runs.values()}
    notices = {name: deserialize_notices(run.measurement) for name, run in runs.items()}
    merged = {
        "methods": methods.pop() if len(methods) == 1 else None,
        **serialize_notices(_merge_run_notices(notices)),
        "sources": {m: origin for m, origin in origins.items() if origin["tool"] != "rnaverdict"},
    }
    return measurement | {key: value for key, value in merged.items() if value}
