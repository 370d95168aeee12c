"""Sample verdicts, from each sample's cell loss and its deviation from the other samples.

A sample is unusual if its outlier percentage, a shift or a component proportion has a robust
z-score above 3.5. The limit is higher in a small cohort, and at least three samples are required. A
`max_mito` above 50 scales the mitochondrial limits proportionally.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from rnaverdict.cells.readers.metrics import get_metric_label
from rnaverdict.cells.reasons import REASONS, UNFITTED_REASONS, UNUSUAL_ADVICE
from rnaverdict.cells.result import LOST_PREFIX
from rnaverdict.cells.settings import DEFAULT_MAX_MITO, CellSettings
from rnaverdict.schema.metrics import MAD_TO_SD

# scater's conventional filter, which the report shows for comparison.
MAD_FILTER_SDS = 2.5
UNUSUAL_SDS = 3.5
MIN_PEERS = 3
MIN_CELLS = 50
# A singleton group or deviating proportions are not unusual in a larger fraction of the samples.
MAX_UNUSUAL_FRACTION = 0.25
WARN_OUTLIER_PCT, FAIL_OUTLIER_PCT = 20, 50
# A sample whose median mito exceeds HIGH_MITO_PCT, and DYING_MITO_RATIO times that of the other
# samples, is damaged throughout, so none of its cells is an outlier within it.
HIGH_MITO_PCT, DYING_MITO_RATIO = 25, 3
# Lower bounds of the between-sample SD, so that negligible differences are not flagged in a
# homogeneous cohort.
MIN_SHIFT_SPREAD = 0.6  # in standard deviations of a cell type
MIN_PROPORTION_SPREAD = 0.3  # in log odds
MIN_OUTLIER_SPREAD = 3.0  # in percentage points
MIN_PROPORTION_DIFFERENCE = 0.2

type SampleFinding = tuple[int, str, str]  # the sample's row, the verdict, the reason


def apply_mad_filter(values: np.ndarray, adverse_signs: np.ndarray) -> np.ndarray:
    """Mark the cells more than `MAD_FILTER_SDS` scaled MADs from the median of `values`.

    The test is one-sided for the metrics whose `adverse_signs` are not 0.
    """
    deviations = values - np.median(values, axis=0)
    limit = MAD_FILTER_SDS * MAD_TO_SD * np.median(np.abs(deviations), axis=0)
    return (
        np.where(adverse_signs == 0, np.abs(deviations), deviations * adverse_signs) > limit
    ).any(axis=1)


def add_verdicts(samples: pd.DataFrame, sds: pd.DataFrame, settings: CellSettings) -> pd.DataFrame:
    """Add `verdict`, `reasons` and `advice` to `samples`.

    `sds` holds, for each sample, the within-type SDs of its group.
    """
    lost_counts = samples[[LOST_PREFIX + name for name in REASONS]].set_axis(list(REASONS), axis=1)
    dying = _find_dying_samples(samples, settings)
    losses = _find_high_losses(samples, lost_counts)
    unusual = [
        *_find_unusual_shifts(samples, sds),
        *_find_unusual_proportions(samples),
        *_find_small_or_isolated_samples(samples),
    ]
    findings = [
        *_find_unusable_samples(samples, settings.exclude_groups),
        *losses,
        *dying,
        *unusual,
    ]
    verdicts = ["PASS"] * len(samples)
    reasons: list[list[str]] = [[] for _ in verdicts]
    for row, verdict, reason in findings:
        verdicts[row] = "FAIL" if "FAIL" in (verdict, verdicts[row]) else verdict
        reasons[row].append(reason)
    # Later entries override earlier ones, so a sample's last cause determines its advice.
    main_reasons = lost_counts.drop(columns="empty_droplet").idxmax(axis=1)
    causes = {row: "damaged" for row, *_ in dying} | {row: main_reasons[row] for row, *_ in losses}
    causes |= dict.fromkeys(
        lost_counts.index[lost_counts["empty_droplet"] == samples["cells"]], "empty_droplet"
    )
    advice = {row: UNUSUAL_ADVICE for row, *_ in unusual}
    advice |= {row: REASONS[cause].advice for row, cause in causes.items()}
    return samples.assign(
        verdict=verdicts,
        reasons=["; ".join(r) or None for r in reasons],
        advice=[advice.get(row) or None for row in samples.index],
    )


def _find_unusable_samples(
    samples: pd.DataFrame, excluded_groups: Sequence[str]
) -> list[SampleFinding]:
    unusable = samples.index[samples["fitted_cells"] == 0]
    excluded = samples["group"][samples["group"].isin(excluded_groups)]
    return [
        *((row, "FAIL", "no barcode is a single cell with all metrics") for row in unusable),
        *((row, "FAIL", f"you excluded its group, {name}") for row, name in excluded.items()),
    ]


def _find_high_losses(samples: pd.DataFrame, lost_counts: pd.DataFrame) -> list[SampleFinding]:
    lost_pcts = samples["outlier_pct"]
    lost_pcts = lost_pcts[(samples["fitted_cells"] >= MIN_CELLS) | (lost_pcts >= FAIL_OUTLIER_PCT)]
    main_reasons = lost_counts.drop(columns=list(UNFITTED_REASONS)).idxmax(axis=1)
    median_pct = lost_pcts.quantile()
    is_high = _is_unusual(lost_pcts - median_pct, MIN_OUTLIER_SPREAD) & (lost_pcts > median_pct)
    findings = []
    for row, lost_pct in lost_pcts[is_high | (lost_pcts >= WARN_OUTLIER_PCT)].items():
        description = f"are outliers, mostly {main_reasons[row].replace('_', ' ')}"
        findings.append(
            _build_loss_finding(
                row, lost_pct, description, f"the typical sample has {median_pct:.0f}%"
            )
        )
    for name, description in (("doublet", "are doublets"), ("missing_metric", "lack a metric")):
        lost_pcts = 100 * lost_counts[name] / (samples["cells"] - lost_counts["empty_droplet"])
        findings += [
            _build_loss_finding(row, pct, description)
            for row, pct in lost_pcts[lost_pcts >= WARN_OUTLIER_PCT].items()
        ]
    return findings


def _build_loss_finding(
    row: Any, lost_pct: float, description: str, comparison: str = ""
) -> SampleFinding:
    is_failure = lost_pct >= FAIL_OUTLIER_PCT
    if lost_pct >= (limit := FAIL_OUTLIER_PCT if is_failure else WARN_OUTLIER_PCT):
        comparison = f"limit {limit}%"
    return (
        row,
        "FAIL" if is_failure else "WARN",
        f"{lost_pct:.0f}% of its cells {description} ({comparison})",
    )


def _find_dying_samples(samples: pd.DataFrame, settings: CellSettings) -> list[SampleFinding]:
    mito = samples["median_mito_pct"].dropna()
    # A raised `max_mito` implies a tissue that is rich in mitochondria.
    limit = HIGH_MITO_PCT * max(1, (settings.max_mito or 0) / DEFAULT_MAX_MITO)
    findings = []
    for row, sample_mito in mito[mito > limit].items():
        peer_median = mito.drop(row).quantile()
        is_failure = sample_mito > DYING_MITO_RATIO * peer_median or sample_mito > 2 * limit
        comparison = (
            f"the others have {peer_median:.0f}%" if peer_median < limit else f"limit {limit:.0f}%"
        )
        reason = f"its typical cell has {sample_mito:.0f}% mitochondrial counts ({comparison})"
        findings.append((row, "FAIL" if is_failure else "WARN", reason))
    return findings


def _find_unusual_shifts(samples: pd.DataFrame, sds: pd.DataFrame) -> list[SampleFinding]:
    findings = []
    for metric in sds:
        shifts = _select_samples_with_peers(samples)[f"shift_{metric}"]
        for row, shift in shifts[
            _is_unusual(shifts / sds[metric][shifts.index], MIN_SHIFT_SPREAD)
        ].items():
            direction = "above" if shift > 0 else "below"
            reason = (
                f"unusual shift: {get_metric_label(metric)} is {abs(shift):.2f} {direction} "
                "its group's median"
            )
            findings.append((row, "WARN", reason))
    return findings


def _find_unusual_proportions(samples: pd.DataFrame) -> list[SampleFinding]:
    peers = _select_samples_with_peers(samples)
    proportions = peers.filter(regex=r"^share_\d+$")
    group_medians = proportions.groupby(peers["group"]).transform("median")
    is_multicomponent = group_medians.count(axis=1) > 1
    log_odds = logit(proportions[is_multicomponent].clip(0.01, 0.99)) - logit(
        group_medians[is_multicomponent].clip(0.01, 0.99)
    )
    log_odds = log_odds.melt(ignore_index=False).dropna()
    findings = {}
    for row, column in log_odds["variable"][
        _is_unusual(log_odds["value"], MIN_PROPORTION_SPREAD)
    ].items():
        proportion, expected = proportions[column][row], group_medians[column][row]
        if abs(proportion - expected) > MIN_PROPORTION_DIFFERENCE:
            findings[row] = (
                f"unusual mix of cell types: {proportion:.0%} in component "
                f"{column.removeprefix('share_')}, against {expected:.0%} in its group"
            )
    flags_by_group = pd.Series(peers.index.isin(findings), peers.index).groupby(peers["group"])
    is_common = (flags_by_group.transform("mean") > MAX_UNUSUAL_FRACTION) & (
        flags_by_group.transform("sum") >= MIN_PEERS
    )
    return [(row, "WARN", reason) for row, reason in findings.items() if not is_common[row]]


def _find_small_or_isolated_samples(samples: pd.DataFrame) -> list[SampleFinding]:
    cell_counts = samples["fitted_cells"]
    low_cell_counts = cell_counts[(cell_counts > 0) & (cell_counts < MIN_CELLS)]
    group_sizes = samples["group"].map(samples["group"].value_counts())
    singletons = samples.index[group_sizes == 1]
    if len(singletons) > MAX_UNUSUAL_FRACTION * group_sizes.count():
        singletons = singletons[:0]
    return [
        *((row, "WARN", "its QC distribution is unlike any other sample's") for row in singletons),
        *(
            (row, "WARN", f"only {n} cells (limit {MIN_CELLS})")
            for row, n in low_cell_counts.items()
        ),
    ]


def _select_samples_with_peers(samples: pd.DataFrame) -> pd.DataFrame:
    large_samples = samples[samples["fitted_cells"] >= MIN_CELLS]
    return large_samples[
        large_samples["group"].map(large_samples["group"].value_counts()) >= MIN_PEERS
    ]


def _is_unusual(deviations: pd.Series, min_spread: float) -> pd.Series:
    """Mark the `deviations` whose robust z-score exceeds the limit, widened for few values."""
    if len(deviations) < MIN_PEERS:
        return pd.Series(False, deviations.index)
    spread = max(MAD_TO_SD * deviations.abs().median(), min_spread)
    return deviations.abs() > UNUSUAL_SDS * (1 + MIN_PEERS / len(deviations)) * spread
