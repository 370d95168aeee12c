"""Identify a sample by its data, since names repeat across cohorts and after resequencing."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.files import compute_digest
from rnaverdict.schema.metrics import DECIMALS, MEASURED_METRICS

# The prefix of a data id says what was hashed: the checksums of the reads, or the metrics.
READS_PREFIX, METRICS_PREFIX = "r", "m"
# Equal metrics can be a coincidence, so they count only if the runs share this fraction of names.
MIN_SHARED_NAME_FRACTION = 0.5


def compute_read_ids(measurement: Mapping[str, Any]) -> dict[str, str]:
    """Return the data id of each sample that has file checksums in `measurement`."""
    checksums = measurement.get("inputs", {}).get("sha256_of_samples", {})
    return {
        sample: READS_PREFIX + compute_digest([sample, sorted(files.values())])
        for sample, files in checksums.items()
        if files
    }


def add_data_ids(cohort: Cohort, inherited: Mapping[str, str] | None = None) -> Cohort:
    """Give each sample without a data id the one in `inherited`, or else one from its metrics."""
    data_ids = {**(inherited or {}), **cohort.data_ids}
    keys, values = _get_sample_keys(cohort), _get_metric_values(cohort)
    if cohort.abundance is not None:  # it may give no metric at all
        totals = cohort.abundance.sum().reindex(cohort.metrics.index)
        values = np.column_stack([values, totals.round(2)])
    run_digests = {run: compute_digest(sorted(names)) for run, names in keys.groupby("run")["name"]}
    for sample, run, row in zip(keys["sample"], keys["run"], values.tolist(), strict=True):
        if sample not in data_ids:
            data_ids[sample] = METRICS_PREFIX + compute_digest([sample, run_digests[run], row])
    return replace(cohort, data_ids=data_ids)


def match_samples(source: Cohort, target: Cohort) -> dict[str, str]:
    """Map each sample of `source` to the one sample of `target` that has its name and its data.

    Names are compared without their run prefix. Data is compared by data id or, unless both ids
    are from reads, by the metrics that both samples have. A `target` sample whose job failed has
    no data, and matches by name.
    """
    keys = [_get_sample_keys(cohort) for cohort in (source, target)]
    pairs = keys[0].merge(keys[1], on="name")
    shared_name_count = pairs.groupby(["run_x", "run_y"])["name"].transform("size")
    min_run_size = np.minimum(pairs["run_size_x"], pairs["run_size_y"])
    difference = (
        _get_metric_values(source)[pairs["index_x"]] - _get_metric_values(target)[pairs["index_y"]]
    )
    has_equal_metrics = (difference == 0).any(axis=1) & ~(np.abs(difference) > 0).any(axis=1)
    has_failed = target.metrics["status"].eq("failed").to_numpy()[pairs["index_y"]]
    ids = pairs["data_id_x"], pairs["data_id_y"]
    is_match = (ids[0] == ids[1]) & (ids[0] != "") | (
        (has_equal_metrics | has_failed)
        & ~(ids[0].str.startswith(READS_PREFIX) & ids[1].str.startswith(READS_PREFIX))
        & (shared_name_count >= MIN_SHARED_NAME_FRACTION * min_run_size)
    )
    pairs = pairs[is_match]
    is_ambiguous = pairs["sample_x"].duplicated(False) | pairs["sample_y"].duplicated(False)
    pairs = pairs[~is_ambiguous | (pairs["sample_x"] == pairs["sample_y"])]
    return dict(zip(pairs["sample_x"], pairs["sample_y"], strict=True))


def _get_sample_keys(cohort: Cohort) -> pd.DataFrame:
    samples = cohort.metrics.index
    runs = cohort.metrics.reindex(columns=["run"])["run"].astype("string").fillna("").tolist()
    keys = pd.DataFrame(
        {
            "sample": list(samples),
            "name": [s.removeprefix(f"{run}/") for s, run in zip(samples, runs, strict=True)],
            "run": runs,
            "data_id": [cohort.data_ids.get(sample, "") for sample in samples],
        }
    )
    return keys.assign(run_size=keys.groupby("run")["name"].transform("size")).reset_index()


def _get_metric_values(cohort: Cohort) -> np.ndarray:
    return cohort.metrics[list(MEASURED_METRICS)].to_numpy(float).round(DECIMALS)
