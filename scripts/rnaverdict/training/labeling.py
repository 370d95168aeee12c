"""Labels from the endpoints, at the paper's three stringencies."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress, product

import pandas as pd

from rnaverdict.schema.errors import InputError
from rnaverdict.verdict.endpoints import ENDPOINTS

STRINGENCIES = {"base": 0.88, "stricter": 0.90, "strictest": 0.91}
MIN_LOW_ENDPOINTS = 2

_ENDPOINT_REQUIREMENTS = {
    "msc": "a count matrix",
    "ugp": "unique_positions from whole libraries",
    "cts": "a count matrix and lists of marker and contaminant genes",
}


def select_endpoints(endpoints: pd.DataFrame, endpoint: str | None) -> list[str]:
    """Return the endpoints to label by: `endpoint` if given, else all measured ones."""
    if endpoint is not None and endpoint not in ENDPOINTS:
        raise InputError(
            f"The endpoint {endpoint!r} is unknown. Choose from {', '.join(ENDPOINTS)}."
        )
    requested = [endpoint] if endpoint else list(ENDPOINTS)
    measured = [name for name in requested if endpoints[name].notna().any()]
    if not measured:
        requirements = "; ".join(
            f"{name.upper()} needs {_ENDPOINT_REQUIREMENTS[name]}" for name in requested
        )
        raise InputError(
            f"No endpoint can label these samples: {requirements}. Supply that, or give your own "
            "--labels."
        )
    return measured


def label_by_endpoints(endpoints: pd.DataFrame, cutoff: float) -> pd.Series:
    """Return False where `MIN_LOW_ENDPOINTS` `endpoints` are below `cutoff`, else True.

    A single endpoint decides alone. Samples whose label depends on a missing value are omitted.
    """
    min_low_count = min(MIN_LOW_ENDPOINTS, endpoints.shape[1])
    low_counts = endpoints.lt(cutoff).sum(axis="columns")
    is_determined = (low_counts >= min_low_count) | (
        low_counts + endpoints.isna().sum(axis="columns") < min_low_count
    )
    return (low_counts < min_low_count)[is_determined]


def describe_labeling_rule(endpoint_names: Sequence[str]) -> str:
    """Return the report's description of how `endpoint_names` determine the labels."""
    names = [name.upper() for name in endpoint_names]
    if len(names) == 1:
        return (
            f"{names[0]} alone gives the labels: a sample under the cutoff is low. One endpoint is "
            "an easier target than the paper's three, so these AUCs cannot be set beside its own."
        )
    if len(names) == MIN_LOW_ENDPOINTS:
        return (
            f"Only {' and '.join(names)} were measured, so a sample is low when both are under "
            "the cutoff."
        )
    return "A sample is low when at least two of MSC, UGP and CTS are under the cutoff."


def count_overlaps(endpoints: pd.DataFrame) -> pd.DataFrame:
    """Count the samples below each cutoff in exactly each subset of `endpoints`."""
    rows = []
    for stringency, cutoff in STRINGENCIES.items() if len(endpoints.columns) else ():
        pattern_counts = Counter(endpoints.lt(cutoff).itertuples(index=False, name=None))
        for is_below in product((True, False), repeat=len(endpoints.columns)):
            names = "+".join(compress(endpoints.columns, is_below)) or "none"
            rows.append((stringency, names, pattern_counts[is_below]))
    return pd.DataFrame(rows, columns=["stringency", "endpoints", "samples"])
