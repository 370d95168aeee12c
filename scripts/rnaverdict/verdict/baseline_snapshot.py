"""The anonymized baseline, the only form of it that a judgement uses or stores."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from rnaverdict.cohort.data_ids import READS_PREFIX, add_data_ids
from rnaverdict.cohort.metric_table import METRIC_TABLE_COLUMNS
from rnaverdict.schema.cohort import SAMPLE_TABLES, Cohort
from rnaverdict.schema.files import compute_digest
from rnaverdict.schema.metrics import METRICS
from rnaverdict.schema.notices import parse_notices

_NUMERIC_COLUMNS = (*METRICS, "preview_reads")
# These columns hold only rnaverdict's keywords. Any other text may name a client.
_KEYWORD_COLUMNS = ("layout", "strandedness", "protocol", "status")
_CONTAMINANT_COLUMNS = ["sample", "kind", "pct"]
_PEER_LABELS = ["layout", "group", "protocol"]


def anonymize_baseline(baseline: Cohort, cohort: Cohort, *, shared_subjects: bool) -> Cohort:
    """Return `baseline` with numbers in place of its sample, run and group names.

    A group that `cohort` has too keeps its name. With `shared_subjects`, so do the subjects, and
    the samples that have one.
    """
    source = baseline.metrics
    subjects = source["subject"].where(np.full(len(source), shared_subjects))
    names = {
        sample: sample if isinstance(subject, str) else f"baseline sample {number}"
        for number, (sample, subject) in enumerate(subjects.items(), start=1)
    }
    groups = source["group"]
    metrics = source[[*_NUMERIC_COLUMNS, *_KEYWORD_COLUMNS]].reindex(columns=METRIC_TABLE_COLUMNS)
    metrics = metrics.assign(
        subject=subjects,
        group=groups.where(groups.isin(cohort.metrics["group"]), _number_labels(groups, "group")),
    )
    if "run" in source:
        metrics["run"] = _number_labels(source["run"], "run")
    contaminants = baseline.arrays.get("contaminants", pd.DataFrame(columns=_CONTAMINANT_COLUMNS))
    contaminants = contaminants.loc[contaminants["sample"].isin(names), _CONTAMINANT_COLUMNS]
    # A name can be guessed from the id of its metrics, but not from that of its reads.
    cohort_ids = set(cohort.data_ids.values())
    data_ids = {
        sample: data_id
        for sample, data_id in baseline.data_ids.items()
        if sample in names and (data_id.startswith(READS_PREFIX) or data_id in cohort_ids)
    }
    anonymous = Cohort(
        metrics,
        **{name: getattr(baseline, name) for name in SAMPLE_TABLES},
        arrays={"contaminants": contaminants},
        fingerprints=baseline.fingerprints,
        data_ids=data_ids,
        failed_samples=baseline.failed_samples,
        expression_measures=baseline.expression_measures,
        notices=baseline.notices,
    )
    return add_data_ids(anonymous.rename_samples(names))


def _number_labels(labels: pd.Series, kind: str) -> pd.Series:
    numbers = enumerate(labels.dropna().unique(), start=1)
    return labels.map({label: f"baseline {kind} {number}" for number, label in numbers})


def serialize_baseline(baseline: Cohort, cohort: Cohort) -> dict[str, Any]:
    """Return the anonymous `baseline` as JSON data, with which `cohort` can be judged again.

    Another client's counts are never stored, only the measures that were computed from them.
    """
    histogram = None if baseline.histogram is None else baseline.histogram.astype(float)
    return {
        "metrics": _serialize_frame(baseline.metrics.dropna(axis=1, how="all")),
        "gene_body": _serialize_frame(baseline.gene_body),
        "histogram": _serialize_frame(histogram),
        "contaminants": _serialize_frame(baseline.arrays["contaminants"]),
        "data_ids": baseline.data_ids,
        "failed_samples": sorted(baseline.failed_samples),
        "expression_measures": _serialize_frame(baseline.expression_measures),
        "query_expression_measures": _serialize_frame(cohort.expression_measures),
        "query_labels": _digest_labels(cohort),
        "notices": list(map(asdict, baseline.notices)),
    }


def restore_baseline(
    snapshot: dict[str, Any], cohort: Cohort, *, has_new_expression: bool
) -> tuple[Cohort, Cohort, bool]:
    """Return the baseline in `snapshot`, `cohort` with its stored measures, and an exactness flag.

    The flag is False if the cohort's labels or expression changed, as the comparison then needs
    the baseline's group names or counts.
    """
    metrics = pd.DataFrame(**snapshot["metrics"])
    metrics = metrics.reindex(columns=list(dict.fromkeys([*METRIC_TABLE_COLUMNS, *metrics])))
    dtypes = {name: float if name in _NUMERIC_COLUMNS else object for name in metrics}
    baseline = Cohort(
        metrics.astype(dtypes),
        gene_body=_deserialize_numbers(snapshot["gene_body"]),
        histogram=_deserialize_numbers(snapshot["histogram"]),
        arrays={"contaminants": pd.DataFrame(**snapshot["contaminants"])},
        data_ids=snapshot["data_ids"],
        failed_samples=frozenset(snapshot["failed_samples"]),
        notices=tuple(parse_notices(snapshot["notices"])),
    )
    is_exact = snapshot["query_labels"] == _digest_labels(cohort)
    if snapshot["expression_measures"] is None:
        return baseline, cohort, is_exact
    if has_new_expression:
        return baseline, cohort, False
    return (
        replace(
            baseline, expression_measures=_deserialize_numbers(snapshot["expression_measures"])
        ),
        replace(
            cohort, expression_measures=_deserialize_numbers(snapshot["query_expression_measures"])
        ),
        is_exact,
    )


def _digest_labels(cohort: Cohort) -> str:
    return compute_digest(cohort.measured[_PEER_LABELS].sort_index().to_csv())


def _serialize_frame(frame: pd.DataFrame | None) -> dict[str, Any] | None:
    if frame is None:
        return None
    return frame.astype(object).where(frame.notna(), None).to_dict("split")


def _deserialize_numbers(content: dict[str, Any] | None) -> pd.DataFrame | None:
    return None if content is None else pd.DataFrame(**content, dtype=float)
