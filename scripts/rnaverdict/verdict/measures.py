"""Measures: the per-sample quantities on which a cause sets limits."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rnaverdict.verdict.peers import LABELS, Peers

MIN_LOG_ARGUMENT = 1e-6
MAX_DECIMALS = 6
LONG_TAIL_DEVIATIONS, SHORT_TAIL_DEVIATIONS = 3, -0.5

# The quantity whose ratio is compared: the value, 100 - value, or 1 / value.
type Scale = Literal["low_is_bad", "contaminant", "high_is_bad"]


@dataclass(frozen=True)
class Measure:
    """A metric or a derived quantity, with its scale and its text for reasons."""

    name: str  # its key in the limits and, without `derive`, its column in the metrics
    label: str  # for a plot's axis
    template: str  # for a reason, with {} for the number
    scale: Scale = "low_is_bad"
    decimals: int = 1
    derive: Callable[[Peers], pd.Series | np.ndarray] | None = None
    interpretation: str = ""  # what a bad value suggests; follows `template` in a reason
    # Preferred metrics. This measure applies only if a sample and its peers share none of them.
    fallback_for: tuple[str, ...] = ()
    explained_by: tuple[str, ...] = ()  # causes that have it as a side effect
    has_short_tail: bool = False
    labels: tuple[str, ...] = LABELS  # those that may explain a difference in it
    needs_expression: bool = False  # of the baseline too; see `Cohort.expression_measures`
    max_expected: float = math.inf  # caps the expected value, and so the relative cutoff

    @property
    def unit(self) -> str:
        """The suffix of formatted values."""
        return "%" if self.name.endswith("_pct") else ""

    @property
    def extra_deviations(self) -> float:
        """The addend to the `deviations` limit. Percentages are long-tailed in good data."""
        return (
            SHORT_TAIL_DEVIATIONS
            if self.has_short_tail
            else LONG_TAIL_DEVIATIONS
            if self.unit == "%"
            else 0
        )

    def get_values(self, peers: Peers) -> np.ndarray:
        """Return the stored or derived value for each row of `peers.table`."""
        baseline = peers.baseline
        if self.needs_expression and baseline and baseline.expression_measures is not None:
            return peers.stack_values(lambda cohort: cohort.get_expression_measure(self.name))
        return np.asarray(
            peers.get_cached(self.derive) if self.derive else peers.table[self.name], float
        )

    def to_quality(self, values: ArrayLike) -> np.ndarray:
        """Map `values` to a log scale where high is good and differences are ratios."""
        values = np.asarray(values, float)
        logs = np.log(
            (100 - values if self.scale == "contaminant" else values).clip(MIN_LOG_ARGUMENT)
        )
        return -logs if self.scale == "high_is_bad" else logs

    def from_quality(self, quality: np.ndarray) -> np.ndarray:
        """Invert `to_quality`."""
        values = np.exp(-quality if self.scale == "high_is_bad" else quality)
        return 100 - values if self.scale == "contaminant" else values

    def format_values(self, *values: float) -> list[str]:
        """Format `values` with enough decimals to distinguish the first two."""
        for decimals in range(self.decimals, MAX_DECIMALS + 1):
            formatted = [f"{value:z,.{decimals}f}" for value in values]
            if len(set(formatted[:2])) == len(formatted[:2]):
                break
        return [
            (text.rstrip("0").rstrip(".") if "." in text else text) + self.unit
            for text in formatted
        ]

    def describe_value(self, value: float) -> str:
        """Return `template` filled with the formatted `value`."""
        return self.template.format(*self.format_values(value))
