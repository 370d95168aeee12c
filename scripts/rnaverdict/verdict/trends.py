"""Each metric by run, and the runs that drifted from the preceding ones.

This is a control chart for individuals (Shewhart) on the runs' medians. The SD is estimated from
successive differences, so that neither a slow drift nor one change of kit inflates it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.metrics import MAD_TO_SD, MEASURED_METRICS, METRICS
from rnaverdict.schema.notices import Notice

MIN_RUN_SAMPLES = 3
MIN_PRECEDING_RUNS = 3
# A stable run is reported with this probability divided by the number of preceding runs, so that
# false alarms grow slowly with the history: 0.08 are expected in 50 runs.
FALSE_ALARM_RATE = 0.03
# A difference above this multiple of the median difference is a level shift, and is clipped.
MAX_DIFFERENCE_RATIO = 4
# Successive differences give about two thirds of a degree of freedom each.
DEGREES_OF_FREEDOM_PER_DIFFERENCE = 2 / 3
# The prior SD between runs, as a fraction of the SD within a run, and the prior's weight.
PRIOR_SD_RATIO, PRIOR_DEGREES_OF_FREEDOM = 0.5, 3
# A smaller shift is ignored even if significant: 5% in a count, or in a percentage's odds.
MIN_SHIFT = 0.05
# Added to both terms of the odds, so that 0.01% against 0.03% is no threefold change.
PSEUDO_PCT = 0.5
MAX_NOTICE_METRICS = 3
QUERY_RUN, BASELINE_RUN = "This run", "Reference"


@dataclass(frozen=True)
class Trends:
    """The control charts: a table for each metric, with a row for each of `runs`.

    The columns are `lower`, `median` and `upper` (the run's quartiles), `expected`, `low` and
    `high` (from the preceding runs), and `drift`: the median's distance from `expected` divided by
    the limit's. A run has drifted if `drift` exceeds 1.
    """

    runs: pd.Series
    charts: dict[str, pd.DataFrame]

    @property
    def drift(self) -> pd.DataFrame:
        """The `drift` of each chart, runs by metrics."""
        return pd.DataFrame({name: chart["drift"] for name, chart in self.charts.items()})


def find_trends(cohort: Cohort, baseline: Cohort | None) -> Trends | None:
    """Chart the runs of `baseline`, then `cohort`, in input order; None for a single run."""
    parts = [] if baseline is None else [(baseline.measured, BASELINE_RUN)]
    parts.append((cohort.measured, QUERY_RUN))
    if not any("run" in table for table, _ in parts):
        return None
    runs = np.concatenate(
        [
            table.reindex(columns=["run"])["run"].astype("string").fillna(default_run)
            for table, default_run in parts
        ]
    )
    values = pd.DataFrame(
        np.concatenate([table[list(MEASURED_METRICS)].to_numpy(float) for table, _ in parts]),
        index=runs,
        columns=list(MEASURED_METRICS),
    )
    sizes = values.groupby(level=0, sort=False).size()
    # In tables from the SRA, `run` is an accession that is unique to each sample.
    if len(sizes) < 2 or sizes.median() < 2:
        return None
    values = values.dropna(axis=1, how="all")
    # A count of aligned or exonic fragments is redundant with the depth and the percentages.
    redundant = {metric.ratio_terms[0] for metric in METRICS.values() if metric.ratio_terms}
    names = [name for name in values if name not in redundant or "sequenced_reads" not in values]
    return Trends(sizes, {name: _build_control_chart(values[name], len(names)) for name in names})


def _build_control_chart(values: pd.Series, metric_count: int) -> pd.DataFrame:
    from scipy.special import stdtrit

    name, by_run = str(values.name), values.groupby(level=0, sort=False)
    quartiles = {"lower": 0.25, "median": 0.5, "upper": 0.75}
    chart = pd.DataFrame({column: by_run.quantile(q) for column, q in quartiles.items()})
    scaled = _stabilize_variance(values, name)
    distances = (scaled - scaled.groupby(level=0).transform("median")).abs()
    run_sds = MAD_TO_SD * distances.groupby(level=0, sort=False).median()
    sizes = by_run.count()
    is_tested = sizes >= MIN_RUN_SAMPLES
    medians = _stabilize_variance(chart["median"], name)[is_tested]
    levels, within_sd, sample_counts = (
        medians.to_numpy(),
        run_sds[is_tested].to_numpy(),
        sizes[is_tested],
    )

    center, half_width = np.full((2, len(levels)), np.nan)
    for run in range(MIN_PRECEDING_RUNS, len(levels)):
        sd, degrees = _estimate_between_run_sd(levels[:run], float(np.median(within_sd[:run])))
        # The variance of a median is pi / 2 times that of a mean. A small run's is large.
        sampling_variance = np.pi / 2 * np.median(within_sd[:run]) ** 2 / sample_counts.iat[run]
        variance = max(sd**2, sampling_variance) + np.pi / 2 * sd**2 / run
        t = -stdtrit(degrees, FALSE_ALARM_RATE / run / metric_count / 2)
        center[run], half_width[run] = np.median(levels[:run]), max(t * variance**0.5, MIN_SHIFT)
    for column, limit in (
        ("expected", center),
        ("low", center - half_width),
        ("high", center + half_width),
    ):
        chart[column] = pd.Series(_invert_stabilization(limit, name), medians.index)
    return chart.assign(drift=(medians - center).abs() / half_width)


def _estimate_between_run_sd(medians: np.ndarray, within_sd: float) -> tuple[float, float]:
    """Return the SD of stable runs' `medians`, and its degrees of freedom."""
    differences = np.abs(np.diff(medians))
    prior = PRIOR_SD_RATIO * within_sd
    differences = np.minimum(differences, MAX_DIFFERENCE_RATIO * max(np.median(differences), prior))
    degrees = DEGREES_OF_FREEDOM_PER_DIFFERENCE * len(differences)
    sum_of_squares = degrees * np.mean(differences**2) / 2 + PRIOR_DEGREES_OF_FREEDOM * prior**2
    return float(
        np.sqrt(sum_of_squares / (degrees + PRIOR_DEGREES_OF_FREEDOM))
    ), degrees + PRIOR_DEGREES_OF_FREEDOM


def _stabilize_variance(values: pd.Series, name: str) -> pd.Series:
    """Return log odds for a percentage, log1p for a count or Phred score, else `values`."""
    unit = METRICS[name].unit
    if unit == "percent":
        pcts = values.clip(0, 100)
        return np.log((pcts + PSEUDO_PCT) / (100 - pcts + PSEUDO_PCT))
    return np.log1p(values) if unit in ("count", "phred") else values


def _invert_stabilization(values: np.ndarray, name: str) -> np.ndarray:
    unit = METRICS[name].unit
    if unit == "percent":
        pcts = (100 + 2 * PSEUDO_PCT) * (1 + np.tanh(values / 2)) / 2 - PSEUDO_PCT
        return pcts.clip(0, 100)
    # Avoid overflow: beyond exp(100), the limit is effectively infinite.
    return np.expm1(np.minimum(values, 100)) if unit in ("count", "phred") else values


def build_drift_notices(trends: Trends | None) -> list[Notice]:
    """Return a notice for each run that starts a drift, naming the runs that continue it."""
    if trends is None:
        return []
    episodes: list[tuple[pd.Series, list[str]]] = []
    for run, drift in trends.drift.iterrows():
        drifted = drift[drift > 1].sort_values(ascending=False)
        if drifted.empty:
            continue
        matching_episodes = [
            runs for first_drift, runs in episodes if drifted.index[0] in first_drift
        ]
        if matching_episodes:
            matching_episodes[-1].append(str(run))
        else:
            episodes.append((drifted, [str(run)]))
    return [
        Notice("drift", _describe_drift(trends, list(drifted.index), *runs))
        for drifted, runs in episodes
    ]


def _describe_drift(trends: Trends, metrics: list[str], first_run: str, *later_runs: str) -> str:
    changes = (
        _describe_change(name, trends.charts[name].loc[first_run])
        for name in metrics[:MAX_NOTICE_METRICS]
    )
    subject = first_run if first_run == QUERY_RUN else f"Run {first_run!r}"
    notice = f"{subject} has drifted from the runs before it (medians: {'; '.join(changes)})."
    return (
        f"{notice} The same holds for {', '.join(map(repr, later_runs))}." if later_runs else notice
    )


def _describe_change(name: str, run: pd.Series) -> str:
    metric = METRICS[name]
    pattern = {"count": "{:,.0f}", "percent": "{:.3g}%"}.get(metric.unit, "{:.3g}")
    return (
        f"{metric.label} {pattern.format(run['median'])} against {pattern.format(run['expected'])}"
    )
