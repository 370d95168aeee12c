"""User-supplied quality labels: `high` or `low` for each sample."""

import pandas as pd

from rnaverdict.cohort.metric_table import MAX_SAMPLES, SAMPLE_HEADERS
from rnaverdict.readers.tables.frames import Source, open_source, read_frame
from rnaverdict.readers.tables.text import MISSING, Table, normalize_name_key, normalize_unicode
from rnaverdict.schema.errors import InputError, format_name_list, raise_problems

HIGH, LOW = "high", "low"

_LABEL_BY_KEYWORD = {
    **dict.fromkeys(("high", "highquality", "good", "pass"), HIGH),
    **dict.fromkeys(("low", "lowquality", "bad", "poor", "fail"), LOW),
}
_TRUE_VALUES, _FALSE_VALUES = ("1", "1.0", "true", "yes"), ("0", "0.0", "false", "no")
# A 1 can mean "good" or "flagged", so it is accepted only under an unambiguous header.
_BOOLEAN_LABELS_BY_HEADER = {
    "label": {},
    "quality": {},
    "high_quality": dict.fromkeys(_TRUE_VALUES, HIGH) | dict.fromkeys(_FALSE_VALUES, LOW),
    "low_quality": dict.fromkeys(_TRUE_VALUES, LOW) | dict.fromkeys(_FALSE_VALUES, HIGH),
}


def read_labels(source: Source | pd.Series) -> pd.Series:
    """Read `source` as `high` or `low`, indexed by sample. Blank labels are dropped."""
    if isinstance(source, pd.Series):
        header = source.name if source.name in _BOOLEAN_LABELS_BY_HEADER else "label"
        source = source.rename_axis("sample").to_frame(header)
    table = open_source(source, "labels", [*SAMPLE_HEADERS, *_BOOLEAN_LABELS_BY_HEADER])
    header, position = _require_column(table, tuple(_BOOLEAN_LABELS_BY_HEADER))
    _, sample_position = _require_column(table, (*SAMPLE_HEADERS, ""))
    rows = read_frame(table, text={"sample": sample_position, "text": position}, limit=MAX_SAMPLES)
    rows = rows[~rows["text"].str.lower().isin(MISSING)]
    labels = [
        _LABEL_BY_KEYWORD.get(normalize_name_key(t))
        or _BOOLEAN_LABELS_BY_HEADER[header].get(t.lower())
        for t in rows["text"]
    ]
    rows = rows.assign(label=labels)
    raise_problems(_find_label_problems(table, rows))
    return rows.set_index("sample")["label"]


def get_sample_labels(samples: pd.Index, labels: pd.Series) -> pd.Series:
    """Return the `labels` of `samples`, in their order; raise InputError if none has one."""
    unlabeled_by_key = {
        normalize_unicode(sample): sample for sample in samples.difference(labels.index)
    }
    new_names = {
        name: unlabeled_by_key.pop(normalize_unicode(name), name)
        for name in labels.index.difference(samples)
    }
    matched_labels = labels.rename(new_names).reindex(samples).dropna()
    if matched_labels.empty:
        raise InputError(
            "The labels name none of the samples: they have "
            f"{format_name_list(list(labels.index))}, and the cohort has "
            f"{format_name_list(list(samples))}. Use the same names in both."
        )
    return matched_labels


def _require_column(table: Table, headers: tuple[str, ...]) -> tuple[str, int]:
    for header in headers:
        if (position := table.find_column(header)) is not None:
            return header, position
    raise InputError(
        f"{table.path}: no column is named {headers[0]!r}; the header has "
        f"{format_name_list(table.header)}. Give the columns 'sample' and 'label', with high or "
        "low for each sample."
    )


def _find_label_problems(table: Table, rows: pd.DataFrame) -> list[str]:
    if rows.empty:
        return [f"{table.path}: every label is blank. Write high or low for each sample."]
    problems = [
        f"{table.path}, row {row}: the label {text!r} is not understood. Write high or low, or "
        "leave it blank. For 1 and 0, name the column 'high_quality' or 'low_quality'."
        for row, text in rows["text"][rows["label"].isna()].items()
    ]
    names = rows["sample"]
    problems += [
        f"{table.path}, row {row}: sample {name!r} is labelled twice. Keep one row for it."
        if name
        else f"{table.path}, row {row}: no sample name. Add it, or delete the row."
        for row, name in names[names.duplicated() | names.eq("")].items()
    ]
    return problems
