"""User-supplied sample metadata: batch, group, subject and sex."""

from collections import defaultdict
from dataclasses import replace

import pandas as pd

from rnaverdict.cohort.metric_table import require_sample_column
from rnaverdict.cohort.name_normalization import normalize_names
from rnaverdict.cohort.names import match_names
from rnaverdict.readers.sheet.samples import (
    COLUMN_ALIASES,
    SHEET_HEADERS,
    Sample,
    get_metadata_column_name,
    read_sample_metadata,
)
from rnaverdict.readers.tables.frames import Source, open_source
from rnaverdict.readers.tables.sex import get_unrecognized_sex_notices, parse_sex
from rnaverdict.readers.tables.text import normalize_name_key, normalize_unicode
from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.errors import InputError, format_name_list
from rnaverdict.schema.notices import Notice

_GROUPING_COLUMNS = ("batch", "group", "subject")
# As a subject id, such a placeholder would assign all its samples to one individual.
_SUBJECT_PLACEHOLDERS = (
    "",
    "na",
    "#na",
    "nan",
    "none",
    "null",
    "unknown",
    "missing",
    "pool",
    "pooled",
)


def add_sample_sheet(cohort: Cohort, source: Source) -> Cohort:
    """Add the sample sheet `source` to `cohort`, whose values it overrides.

    The sheet needs no file columns.
    """
    table = open_source(source, "samples", SHEET_HEADERS)
    samples = read_sample_metadata(table, require_sample_column(table))
    metadata = _tabulate_metadata(samples)
    names = _match_sheet_names(cohort.metrics, samples)
    if not names:
        raise InputError(
            f"{table.path} names none of the samples: it has "
            f"{format_name_list(list(metadata.index))}, and they are "
            f"{format_name_list(list(cohort.metrics.index))}. Use the same names in both."
        )
    metrics = cohort.metrics.copy()
    sheet_values = metadata.loc[list(names.values())].set_axis(list(names)).reindex(metrics.index)
    for name, values in sheet_values.items():
        # `run` identifies the input, whereas in a sheet from SRA it is an accession.
        if name == "run" and name in metrics:
            continue
        metrics[name] = values.where(values.notna(), metrics.get(name))
    notices = []
    if unlisted_samples := [sample for sample in metrics.index if sample not in names]:
        notices.append(
            Notice(
                "unlisted_samples",
                f"The sample sheet does not list {format_name_list(unlisted_samples)}.",
            )
        )
    if sheet_only_samples := list(metadata.index.difference(list(names.values()), sort=False)):
        notices.append(
            Notice(
                "samples_without_metrics",
                f"The sample sheet lists {format_name_list(sheet_only_samples)}, of which there "
                "are no metrics.",
            )
        )
    return replace(cohort, metrics=metrics, notices=(*cohort.notices, *notices))


def normalize_sample_metadata(cohort: Cohort) -> Cohort:
    """Normalize `sex` to male or female, and the Unicode of batch, group and subject.

    An unrecognized sex or a placeholder subject becomes NaN, with a notice.
    """
    metrics = cohort.metrics.assign(
        **{n: _unify_unicode_variants(cohort.metrics[n]) for n in _GROUPING_COLUMNS}
    )
    sexes, subjects = metrics["sex"], metrics["subject"]
    notices = get_unrecognized_sex_notices(list(sexes.dropna()))
    placeholders = sorted(
        {cell for cell in subjects.dropna() if normalize_name_key(cell) in _SUBJECT_PLACEHOLDERS}
    )
    if placeholders:
        notices.append(
            Notice(
                "unrecognized_subject",
                f"A subject of {format_name_list(placeholders)} counts as not recorded.",
            )
        )
    parsed_sexes = sexes.map({cell: parse_sex(cell) for cell in sexes.dropna()}).astype(object)
    metrics = metrics.assign(
        sex=parsed_sexes.where(parsed_sexes.notna()),
        subject=subjects.mask(subjects.isin(placeholders)),
    )
    notices += [
        notice for name in _GROUPING_COLUMNS for notice in _describe_case_variants(metrics[name])
    ]
    return replace(cohort, metrics=metrics, notices=(*cohort.notices, *notices))


def _unify_unicode_variants(labels: pd.Series) -> pd.Series:
    first_by_key: dict[str, str] = {}
    variants = {
        text: first_by_key.setdefault(normalize_unicode(text), text)
        for text in labels.dropna().unique()
    }
    return labels.map(variants).astype(object)


def _describe_case_variants(labels: pd.Series) -> list[Notice]:
    """Return a notice of the `labels` that differ only in case or trailing dots.

    They are not merged: `p1` and `P1` may be a typo, but `Aa` and `AA` are genotypes.
    """
    variants = defaultdict(list)
    for text in labels.dropna().unique():
        variants[text.casefold().rstrip(".")].append(text)
    similar_labels = [text for texts in variants.values() if len(texts) > 1 for text in texts]
    notice = Notice(
        "similar_labels",
        f"In the column '{labels.name}', {format_name_list(similar_labels, 6)} count as different.",
        "If they are the same, spell them alike.",
    )
    return [notice] if similar_labels else []


def _tabulate_metadata(samples: list[Sample]) -> pd.DataFrame:
    """Return the sheet's cells by sample, under their names in metrics.tsv, and NaN where blank."""
    table = pd.DataFrame([s.metadata for s in samples], [s.name for s in samples], dtype=object)
    table = table.rename(
        columns=lambda name: name if name in COLUMN_ALIASES else get_metadata_column_name(name)
    )
    return table.mask(table == "").rename(columns={"strandedness": "declared_strandedness"})


def _match_sheet_names(metrics: pd.DataFrame, samples: list[Sample]) -> dict[str, str]:
    """Map each sample to its sheet name, matching also by file name or without the run."""
    sheet_names = [sample.name for sample in samples]
    runs = metrics["run"].fillna("") if "run" in metrics else pd.Series("", metrics.index)
    exact_names = set(sheet_names)
    lookup_names = {
        s: s if s in exact_names else s.removeprefix(f"{run}/") for s, run in runs.items()
    }
    unique_names = list(dict.fromkeys(lookup_names.values()))
    matches = {sample: name for name, sample in match_names(sheet_names, unique_names).items()}
    sample_by_source = {source: sample.name for sample in samples for source in sample.source_names}
    files = {
        normalized_name.name: sample_by_source[source]
        for source, normalized_name in normalize_names(list(sample_by_source)).items()
    }
    matches = {
        s: files[file] for file, s in match_names(list(files), unique_names).items()
    } | matches
    return {sample: matches[name] for sample, name in lookup_names.items() if name in matches}
