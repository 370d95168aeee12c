"""Impute a missing metric from the sample's other metrics.

A typical value would count as good: a failed library would get the votes of every tree that splits
on the metric that it lacks.
"""

from dataclasses import dataclass

import numpy as np

# Stabilizes the regression if metrics are nearly collinear.
RIDGE = 0.02


@dataclass(frozen=True)
class Imputer:
    """Summary statistics of the training features, without any sample's row."""

    median: np.ndarray
    spread: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    correlation: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray) -> Imputer:
        """Summarize `features`, samples by features, with deviations from the median."""
        is_known = ~np.isnan(features)
        features = np.where(is_known | is_known.any(axis=0), features, 0)
        median = np.nanmedian(features, axis=0)
        deviations = np.where(is_known, features - median, 0)
        spread = np.sqrt(np.mean(deviations**2, axis=0))
        spread[spread == 0] = 1
        scaled = deviations / spread
        correlation = scaled.T @ scaled / len(scaled)
        lowest, highest = np.nanmin(features, axis=0), np.nanmax(features, axis=0)
        # Rounding hides the last digits, which depend on the processor.
        return cls(median, spread, lowest, highest, correlation.round(5))

    def fill(self, features: np.ndarray) -> np.ndarray:
        """Replace each NaN in `features` by its ridge regression on the row's other values."""
        filled = np.clip(features, self.lowest, self.highest)
        scaled = (filled - self.median) / self.spread
        patterns, pattern_indices = np.unique(np.isnan(features), axis=0, return_inverse=True)
        for index, missing in enumerate(patterns):
            if missing.any():
                rows, is_known = pattern_indices.ravel() == index, ~missing
                known_correlation = self.correlation[np.ix_(is_known, is_known)] + RIDGE * np.eye(
                    is_known.sum()
                )
                slopes = np.linalg.solve(
                    known_correlation, self.correlation[np.ix_(is_known, missing)]
                )
                estimate = scaled[np.ix_(rows, is_known)] @ slopes * self.spread[missing]
                filled[np.ix_(rows, missing)] = estimate + self.median[missing]
        return np.clip(filled, self.lowest, self.highest)
