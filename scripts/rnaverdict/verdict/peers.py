"""The peer model that all causes and the quality score share.

Within a protocol, a sample's expected value is the peers' median plus the effects of its layout,
group and batch: one sweep of Tukey's median polish.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rnaverdict.cohort.metric_table import METRIC_TABLE_COLUMNS
from rnaverdict.identity.check import IdentityResult, check_identity
from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.metrics import MAD_TO_SD
from rnaverdict.verdict.limits import Limits

# A label with fewer samples gets no effect: two bad samples could mask each other.
MIN_PEERS = 3
# With fewer peers no SD is estimated, and only the size of a difference counts.
MIN_PEERS_FOR_SD = 4
# From this count on, the peers give a reliable estimate of their own variation.
MIN_RELIABLE_PEERS = 6
LABELS = ("layout", "group", "batch")


@dataclass(frozen=True)
class Expectation:
    """The peers' fit of one quantity. Each array has an entry for each table row."""

    center: np.ndarray  # the median of all peers of the row's protocol
    expected: np.ndarray  # `center` plus the effects of the row's labels
    robust_sd: np.ndarray  # around `expected`; 0 if unknown
    peer_count: np.ndarray  # peers of the row's protocol that have a value


class Peers:
    """A metric `table` of the measured query samples, followed by the baseline's."""

    def __init__(self, cohort: Cohort, baseline: Cohort | None, limits: Limits) -> None:
        self.cohort, self.baseline, self.limits = cohort, baseline, limits
        self.samples = cohort.measured.index
        parts = [cohort.measured] if baseline is None else [cohort.measured, baseline.measured]
        self.table = pd.DataFrame(
            {
                name: np.concatenate([part[name].to_numpy() for part in parts])
                for name in METRIC_TABLE_COLUMNS
            }
        )
        rows = np.arange(len(self.table))
        self.is_query = rows < len(self.samples)
        self.is_peer = rows >= len(rows) - len(parts[-1])
        self.is_three_prime = (self.table["protocol"] == "three_prime").to_numpy(bool)
        # A baseline's batches differ from the query's, even if a name is reused.
        labels = [name for name in LABELS if baseline is None or name != "batch"]
        self._strata = {name: self.encode_strata(name) for name in labels}
        self._cache: dict[Callable[..., Any], Any] = {}

    def stack_values(self, get_values: Callable[[Cohort], pd.Series | None]) -> np.ndarray:
        """Return `get_values` of the cohort and the baseline, in the order of `table`."""
        parts = []
        for cohort in filter(None, (self.cohort, self.baseline)):
            values = get_values(cohort)
            values = pd.Series(dtype=float) if values is None else values
            parts.append(values.reindex(cohort.measured.index).to_numpy(float, na_value=np.nan))
        return np.concatenate(parts)

    def get_data_id_codes(self) -> np.ndarray:
        """Return an integer for each row of `table`, equal only for rows with one data id."""
        data_ids = [
            cohort.data_ids.get(sample, (part, sample))
            for part, cohort in enumerate(filter(None, (self.cohort, self.baseline)))
            for sample in cohort.measured.index
        ]
        return pd.factorize(pd.Series(data_ids, dtype=object))[0]

    def select_comparable_metrics(self, metrics: list[str]) -> pd.DataFrame:
        """Return the `metrics` columns of `table` for which some peer has a value."""
        table = self.table[metrics]
        return table.loc[:, table[self.is_peer].notna().any()]

    def get_cached[T](self, function: Callable[[Peers], T]) -> T:
        """Return `function(self)`, computed once for all causes."""
        if function not in self._cache:
            self._cache[function] = function(self)
        return self._cache[function]

    def encode_strata(self, label: str) -> np.ndarray:
        """Return a code for each row's protocol and `label` value, or 0 if it has none."""
        codes, _ = pd.factorize(self.table[label])
        return np.where(codes < 0, 0, 1 + 2 * codes + self.is_three_prime)

    def fit_expected_values(
        self,
        values: np.ndarray,
        labels: tuple[str, ...] = LABELS,
        is_excluded: np.ndarray | bool = False,
    ) -> Expectation:
        """Fit `values`, in which high is good, with an effect for each of `labels`.

        Rows with `is_excluded` contribute to no median.
        """
        protocols = self.is_three_prime.astype(int)
        has_peer_value = self.is_peer & ~np.isnan(values)
        peer_values = np.where(has_peer_value & ~np.asarray(is_excluded), values, np.nan)
        center = expected = _compute_stratum_medians(peer_values, protocols)
        for strata in (self._strata[name] for name in labels if name in self._strata):
            has_effect = (strata > 0) & (np.bincount(strata, has_peer_value)[strata] >= MIN_PEERS)
            expected = (
                expected
                + np.nan_to_num(_compute_stratum_medians(peer_values - expected, strata))
                * has_effect
            )
        # The sum of two effects can exceed the maximum of the peers.
        expected = np.minimum(expected, np.fmax.reduce(peer_values, initial=-np.inf))
        peer_count = np.bincount(protocols, has_peer_value)[protocols]
        robust_sd = np.zeros(len(values))
        for protocol in np.unique(protocols[peer_count >= MIN_PEERS_FOR_SD]):
            rows = (protocols == protocol) & ~np.isnan(peer_values)
            robust_sd[protocols == protocol] = _estimate_robust_sd(
                peer_values[rows], expected[rows]
            )
        return Expectation(center, expected, robust_sd, peer_count)


def compute_identity(peers: Peers) -> IdentityResult:
    """Run the identity check. Three causes share it through `Peers.get_cached`."""
    return check_identity(peers.cohort, peers.baseline)


def _estimate_robust_sd(values: np.ndarray, fitted: np.ndarray) -> float:
    # Each fitted median is one sample's value, whose zero residual is uninformative.
    skipped_count = min(len(np.unique(fitted)), len(values) // 3)
    deviations = np.sort(np.abs(values - fitted))[skipped_count:]
    return MAD_TO_SD * deviations[(len(deviations) - 1) // 2] if len(deviations) else 0.0


def _compute_stratum_medians(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Return for each row the upper median of the non-NaN `values` in its stratum."""
    has_value = ~np.isnan(values)
    counts = np.bincount(strata[has_value], minlength=strata.max(initial=0) + 1)
    sorted_values = np.append(
        values[has_value][np.lexsort((values[has_value], strata[has_value]))], np.nan
    )
    return np.where(counts > 0, sorted_values[counts.cumsum() - counts + counts // 2], np.nan)[
        strata
    ]
