"""Make cohorts comparable: joined runs with each other, and a baseline with its query."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rnaverdict.cohort.definitions import MetricOrigin, get_metric_origins
from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.errors import InputError, format_name_list
from rnaverdict.schema.metrics import METRICS
from rnaverdict.schema.migrations import FIRST_VERSIONS, get_redefined_metrics


class Alignment(NamedTuple):
    """`cohorts` have NA for each metric that differs from the standard, which is `origins`.

    For each cohort, `redefined` has the metrics that another release measured, and `differing`
    the origin of those that another tool defines otherwise.
    """

    cohorts: dict[str, Cohort]
    origins: dict[str, MetricOrigin]
    redefined: dict[str, set[str]]
    differing: dict[str, dict[str, MetricOrigin]]


def align_cohorts(cohorts: Mapping[str, Cohort], query: Cohort | None = None) -> Alignment:
    """Blank each metric of `cohorts` that is not defined as in `query`; refuse another annotation.

    Without `query`, the standard is the newest release and the definition that most samples have.
    A plain table does not say how it was measured, so all its metrics stay.
    """
    _check_annotation({**({"the query": query} if query else {}), **cohorts})
    measurement = query.measurement if query else get_newest_measurement(cohorts)
    redefined = {n: get_redefined_metrics(c.measurement, measurement) for n, c in cohorts.items()}
    cohort_origins = {name: get_metric_origins(cohort) for name, cohort in cohorts.items()}
    origins = (
        get_metric_origins(query)
        if query
        else _select_majority_origins(cohorts, cohort_origins, redefined)
    )
    differing = {
        name: {
            metric: origin
            for metric, origin in cohort_origins[name].items()
            if origins.get(metric, origin)["definition"] != origin["definition"]
        }
        for name in cohorts
    }
    aligned = {n: _blank_metrics(c, {*redefined[n], *differing[n]}) for n, c in cohorts.items()}
    return Alignment(aligned, origins, redefined, differing)


def get_newest_measurement(cohorts: Mapping[str, Cohort]) -> dict[str, Any]:
    """Return the measurement with the latest definitions among the `cohorts` that we measured."""
    measurements = [c.measurement for c in cohorts.values() if "engine" in c.measurement]
    return max(
        measurements, key=lambda m: sum(m.get("versions", FIRST_VERSIONS).values()), default={}
    )


def _check_annotation(cohorts: Mapping[str, Cohort]) -> None:
    fingerprints = {
        name: fingerprint
        for name, cohort in cohorts.items()
        if (fingerprint := cohort.measurement.get("annotation_fingerprint"))
    }
    first_name = next(iter(fingerprints), "")
    if mismatched_names := [
        name for name, value in fingerprints.items() if value != fingerprints[first_name]
    ]:
        raise InputError(
            f"Unlike {first_name!r}, {format_name_list(mismatched_names)} had another annotation, "
            "so gene counts and exonic fractions cannot be compared. Measure all with one "
            "annotation, or judge them apart."
        )


def _select_majority_origins(
    cohorts: Mapping[str, Cohort],
    origins: dict[str, dict[str, MetricOrigin]],
    redefined: dict[str, set[str]],
) -> dict[str, MetricOrigin]:
    selected = {}
    for metric in METRICS:
        candidates = {n: o[metric] for n, o in origins.items() if metric in o.keys() - redefined[n]}
        sample_counts: Counter[str] = Counter()
        for name, origin in candidates.items():
            sample_counts[origin["definition"]] += int(cohorts[name].metrics[metric].count())
        if candidates:
            selected[metric] = max(
                candidates.values(), key=lambda o: sample_counts[o["definition"]]
            )
    return selected


def _blank_metrics(cohort: Cohort, metrics: set[str]) -> Cohort:
    # The AUC is the mean of the curve, so the two share one definition.
    curves = None if "gene_body_auc" in metrics else cohort.gene_body
    blanked = cohort.metrics.assign(**dict.fromkeys(metrics, np.nan))
    return replace(cohort, metrics=blanked, gene_body=curves)
