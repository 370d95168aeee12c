"""Transform a sample's metrics so that cell types are elliptical and a leak is linear."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit

from rnaverdict.cells.mixture import MixtureModel
from rnaverdict.cells.readers.metrics import (
    LOG_COUNTS,
    LOG_FEATS,
    LOGIT_MITO,
    NUCLEAR_FRACTION,
    SPIKE_IN_PCT,
    get_adverse_sign,
)
from rnaverdict.schema.metrics import MAD_TO_SD

SIZE_METRICS = (LOG_FEATS, LOG_COUNTS)
# RNA that is retained when cytoplasm is lost, so that its fraction increases.
DAMAGE_MARKERS = (LOGIT_MITO, NUCLEAR_FRACTION)
# The spike-in fraction increases too, but is no marker: it is high in any cell with little RNA.
LEAK_METRICS = (*SIZE_METRICS, *DAMAGE_MARKERS, SPIKE_IN_PCT)
# Fractions are clipped to this range; differences closer to 0 or 1 are noise.
FRACTION_RANGE = (0.01, 0.99)
# Lower bound of an SD: differences of 10% (0.1 on the log scale) do not indicate quality.
MIN_SD = 0.1
# If the upper quartile is lower, as in clean nuclei, logit_mito only reflects the library size.
MIN_MITO_COUNTS = 2
# The minimum SD of a component, in any direction.
MIN_RESOLUTION = 0.005
# Bounds on standardized SDs and values, for numerical stability with extreme input.
MIN_Z, MAX_Z = 0.001, 100


@dataclass(frozen=True)
class StandardizedSample:
    """One sample's metrics as natural logarithms and log odds, in robust z-scores."""

    metrics: list[str]
    values: np.ndarray  # cells, metrics
    centre: np.ndarray
    scales: np.ndarray
    worse: np.ndarray  # the sign of an adverse change in each metric; 0 if undefined
    start: MixtureModel
    ambient: float  # the standardised counts of the largest empty droplet; NaN if there is none

    @classmethod
    def from_metrics(
        cls, metrics: pd.DataFrame, mito_counts: np.ndarray, ambient_counts: float
    ) -> StandardizedSample:
        """Center `metrics` on the median, scale by the MAD, and build the initial model.

        `ambient_counts` is the total count of the largest empty droplet, or 0 if there is none.
        """
        names = list(metrics)
        columns = {name: _convert_to_log_scale(name, metrics[name].to_numpy()) for name in names}
        if LOG_COUNTS in names and LOGIT_MITO in names:
            # A leak removes only non-mitochondrial counts.
            columns[LOG_COUNTS] -= np.logaddexp(0, columns[LOGIT_MITO])
        values = np.column_stack(list(columns.values()))
        center = np.median(values, axis=0)
        adverse_signs = np.array([get_adverse_sign(name) for name in names])
        scales = np.where(
            adverse_signs == 0,
            estimate_robust_sd(values),
            np.maximum(estimate_robust_sd(values), MIN_SD),
        )

        markers = [name for name in names if name in DAMAGE_MARKERS]
        if LOGIT_MITO in markers and np.quantile(mito_counts, 0.75) < MIN_MITO_COUNTS:
            markers.remove(LOGIT_MITO)
        if NUCLEAR_FRACTION in markers and center[names.index(NUCLEAR_FRACTION)] > 0:
            # A sample of nuclei: residual cytoplasm, so a low nuclear fraction, is adverse.
            adverse_signs[names.index(NUCLEAR_FRACTION)], markers = -1, []
        is_size = np.isin(names, SIZE_METRICS)
        leak_vector = (
            adverse_signs * np.isin(names, LEAK_METRICS) * (bool(markers) and is_size.any())
        )
        thinning = is_size * np.exp(-np.maximum(values, 0)).mean(axis=0)
        resolution = MIN_RESOLUTION * np.where(adverse_signs == 0, scales, 1)
        if LOGIT_MITO in names:
            resolution[names.index(LOGIT_MITO)] = compute_mito_resolution(mito_counts)
        resolution = np.maximum(resolution / scales, MIN_Z)
        initial_model = MixtureModel.create_initial(
            leak_vector / scales, thinning / scales**2, resolution
        )
        standardized = np.clip((values - center) / scales, -MAX_Z, MAX_Z)
        ambient = np.nan
        if LOG_COUNTS in names and ambient_counts > 0:
            counts_index = names.index(LOG_COUNTS)
            ambient = (np.log(ambient_counts) - center[counts_index]) / scales[counts_index]
        return cls(names, standardized, center, scales, adverse_signs, initial_model, ambient)

    def standardize_mito_pct(self, percent: float) -> float:
        """Return the standardized `logit_mito` of `percent` mitochondrial counts."""
        mito_index = self.metrics.index(LOGIT_MITO)
        return (logit(percent / 100) - self.centre[mito_index]) / self.scales[mito_index]


def estimate_robust_sd(values: np.ndarray) -> np.ndarray:
    """Return each column's scaled MAD; if that is 0, its SD; if both are 0, 1."""
    mad = MAD_TO_SD * np.median(np.abs(values - np.median(values, axis=0)), axis=0)
    sd = values.std(axis=0)
    return np.select([mad > 1e-9, sd > 1e-9], [mad, sd], 1)


def compute_mito_resolution(mito_counts: np.ndarray) -> float:
    """Return the minimum SD of `logit_mito`: about half of its Poisson noise.

    Narrower components would fit the discrete levels of 0, 1 and 2 counts.
    """
    valid_counts = mito_counts[~np.isnan(mito_counts)]
    noise_variance = np.mean(1 / (valid_counts + 1)) if len(valid_counts) else 0
    return float(np.hypot(MIN_RESOLUTION, np.sqrt(noise_variance) / 2))


def _convert_to_log_scale(name: str, values: np.ndarray) -> np.ndarray:
    if name in (NUCLEAR_FRACTION, SPIKE_IN_PCT):
        return logit(np.clip(values / (100 if name == SPIKE_IN_PCT else 1), *FRACTION_RANGE))
    return values * (np.log(10) if get_adverse_sign(name) < 0 else 1)
