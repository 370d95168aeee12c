"""The origin of each metric, since tools use one name for different definitions."""

from dataclasses import replace

from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.metrics import MEASURED_METRICS

# A metric's `tool`, and its `definition`, which is empty if it equals rnaverdict's.
type MetricOrigin = dict[str, str]


def add_origins(cohort: Cohort, origins: dict[str, MetricOrigin]) -> Cohort:
    """Return `cohort` with `origins` merged into the `sources` of its measurement."""
    sources = cohort.measurement.get("sources", {}) | origins
    measurement = cohort.measurement | {"sources": sources}
    return replace(cohort, provenance=cohort.provenance | {"measurement": measurement})


def get_metric_origins(cohort: Cohort) -> dict[str, MetricOrigin]:
    """Return the known origin of each metric that has a value in `cohort`."""
    has_values = cohort.metrics.notna().any()
    sources = cohort.measurement.get("sources", {})
    if "engine" in cohort.measurement:
        sources = {
            name: {"tool": "rnaverdict", "definition": ""} for name in MEASURED_METRICS
        } | sources
    return {name: source for name, source in sources.items() if has_values.get(name)}
