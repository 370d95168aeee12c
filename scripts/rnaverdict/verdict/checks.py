"""Check one measure against its absolute limits and against each sample's peers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rnaverdict.verdict.limits import FAIL, LEVELS, PASS, WARN
from rnaverdict.verdict.measures import Measure
from rnaverdict.verdict.peers import MIN_RELIABLE_PEERS, Expectation, Peers

MAX_CLIPPING_ROUNDS = 10

type Cutoffs = dict[int, np.ndarray]  # by level, for each row, on the quality scale; NaN for none


@dataclass(frozen=True)
class Check:
    """A measure's values and cutoffs, with an entry for each row of `Peers.table`."""

    measure: Measure
    values: np.ndarray  # NaN where the measure does not apply
    expectation: Expectation  # on the quality scale
    absolute: Cutoffs
    relative: Cutoffs
    max_relaxation: float

    @cached_property
    def quality(self) -> np.ndarray:
        """`values` on the quality scale."""
        return self.measure.to_quality(self.values)

    @cached_property
    def expected_quality(self) -> np.ndarray:
        """The fitted quality, or the peers' overall median where the fit is far worse."""
        expected, center = self.expectation.expected, self.expectation.center
        return np.where(
            (expected < center - self.max_relaxation) | (expected < self.relative[WARN]),
            center,
            expected,
        )

    def is_plotted(self, peers: Peers) -> bool:
        """Return whether a query sample has a limit and a nonzero value, or is flagged."""
        has_limit = ~np.isnan(self.get_cutoff(WARN)) | ~np.isnan(self.get_cutoff(FAIL))
        has_value = np.nan_to_num(self.values) != 0
        is_informative = (has_limit & has_value) | (self.compute_levels() > PASS)
        return bool(is_informative[peers.is_query].any())

    def drop_absolute_cutoff(self, level: int, rows: np.ndarray | bool) -> Check:
        """Return a copy without the absolute cutoff of `level` for `rows`."""
        cutoff = np.where(rows, np.nan, self.absolute[level])
        return replace(self, absolute=self.absolute | {level: cutoff})

    def get_cutoff(self, level: int) -> np.ndarray:
        """Return the stricter of the absolute and the relative cutoff of `level`."""
        return np.fmax(self.absolute[level], self.relative[level])

    def compute_levels(self, cutoffs: Cutoffs | None = None) -> np.ndarray:
        """Return each row's PASS, WARN or FAIL under `cutoffs`, by default the stricter."""
        cutoffs = cutoffs or {level: self.get_cutoff(level) for level in (WARN, FAIL)}
        quality = self.quality
        return np.select([quality < cutoffs[FAIL], quality < cutoffs[WARN]], [FAIL, WARN], PASS)


def check_measure(
    measure: Measure,
    peers: Peers,
    *,
    applies_where: np.ndarray | bool = True,
    compare_where: np.ndarray | bool = True,
) -> Check:
    """Check `measure` in the rows of `applies_where`.

    Only the rows of `compare_where` get relative cutoffs besides the absolute ones.
    """
    values = measure.get_values(peers)
    quality = measure.to_quality(values)
    expectation = peers.fit_expected_values(quality, measure.labels)
    # A sample is no peer of itself.
    has_no_peer = peers.is_peer & (expectation.peer_count < 2)
    expectation = replace(
        expectation,
        center=np.where(has_no_peer, np.nan, expectation.center),
        expected=np.where(has_no_peer, np.nan, expectation.expected),
    )
    # A measure's `leeway` limit defaults to its relative warn limit.
    warn_ratio = peers.limits.get("relative", measure.name, "warn")
    max_relaxation = _ratio_to_log_distance(
        peers.limits.get("leeway", measure.name, default=warn_ratio)
    )
    max_relaxation = np.nan_to_num(max_relaxation, nan=np.inf, posinf=np.inf)

    relative = {
        LEVELS[n]: _compute_relative_cutoff(measure, n, expectation, max_relaxation, peers)
        for n in LEVELS
    }
    # Outliers inflate the SD, so exclude them and refit (sigma clipping). The WARN cutoff only
    # tightens and FAIL keeps its first value, so that a worse value never gets a better level.
    is_excluded = np.zeros(len(values), dtype=bool)
    for _ in range(MAX_CLIPPING_ROUNDS if measure.extra_deviations <= 0 else 0):
        is_outlier = (
            peers.is_peer
            & (quality < relative[WARN])
            & (expectation.peer_count >= MIN_RELIABLE_PEERS)
        )
        if (is_outlier == is_excluded).all():
            break
        is_excluded, expectation = (
            is_outlier,
            peers.fit_expected_values(quality, measure.labels, is_outlier),
        )
        refitted_cutoff = _compute_relative_cutoff(
            measure, "warn", expectation, max_relaxation, peers
        )
        relative[WARN] = np.fmax(relative[WARN], refitted_cutoff)

    absolute = {LEVELS[name]: _compute_absolute_cutoff(measure, name, peers) for name in LEVELS}
    if preferred_metrics := list(measure.fallback_for):
        applies_where = (
            applies_where
            & peers.select_comparable_metrics(preferred_metrics).isna().all(axis=1).to_numpy()
        )
        # Absolute limits need no peers, so those of a preferred metric suffice.
        has_preferred = peers.table[preferred_metrics].notna().any(axis=1).to_numpy()
        absolute = {level: np.where(has_preferred, np.nan, c) for level, c in absolute.items()}
    return Check(
        measure,
        np.where(applies_where, values, np.nan),
        expectation,
        absolute=absolute,
        relative={level: np.where(compare_where, c, np.nan) for level, c in relative.items()},
        max_relaxation=float(max_relaxation),
    )


def _ratio_to_log_distance(ratio: float) -> float:
    """Return -log(`ratio`): the quality lost at this ratio to the peers' value."""
    return np.inf if ratio == 0 else -np.log(ratio)


def _compute_absolute_cutoff(measure: Measure, level: str, peers: Peers) -> np.ndarray:
    default_limit = peers.limits.get("absolute", measure.name, level)
    three_prime = peers.limits.get("three_prime", measure.name, level, default=default_limit)
    return measure.to_quality(np.where(peers.is_three_prime, three_prime, default_limit))


def _compute_relative_cutoff(
    measure: Measure, level: str, expectation: Expectation, max_relaxation: float, peers: Peers
) -> np.ndarray:
    """Return the cutoff beyond which a difference exceeds both the ratio and SD limits.

    Label effects and the SD together relax it by at most `max_relaxation`.
    """
    limits = peers.limits
    ratio_distance = _ratio_to_log_distance(limits.get("relative", measure.name, level))
    deviations = np.nan_to_num(limits.get("deviations", level) + measure.extra_deviations)
    sd_distance = deviations * expectation.robust_sd
    expected, center = np.minimum(
        [expectation.expected, expectation.center], np.log(measure.max_expected)
    )
    cutoff = np.maximum(
        expected - np.maximum(ratio_distance, sd_distance), center - ratio_distance - max_relaxation
    )
    ample = measure.to_quality(limits.get("ample", measure.name, level))
    return np.where(cutoff > ample, ample, cutoff)


def iter_limit_violations(check: Check, peers: Peers) -> Iterator[tuple[int, int, bool, str]]:
    """Yield (row, level, is_outlier, reason) for each query sample beyond a cutoff."""
    measure, levels = check.measure, check.compute_levels()
    is_outlier = check.compute_levels(check.relative) > PASS
    cutoffs = {level: measure.from_quality(check.get_cutoff(level)) for level in (WARN, FAIL)}
    expected = measure.from_quality(check.expected_quality)
    side = "below" if measure.scale == "low_is_bad" else "above"
    peer_phrase = (
        "its peers typically have" if peers.baseline is None else "the baseline typically has"
    )
    for row in np.flatnonzero(levels * peers.is_query).tolist():
        level = int(levels[row])
        value, limit, expected_text = measure.format_values(
            check.values[row], cutoffs[level][row], expected[row]
        )
        message = ", ".join(filter(None, [measure.template.format(value), measure.interpretation]))
        level_name = "fail" if level == FAIL else "warn"
        reason = f"{message[0].upper()}{message[1:]} ({level_name} {side} {limit})"
        if is_outlier[row]:
            reason += f"; {peer_phrase} {expected_text}"
        yield row, level, bool(is_outlier[row]), reason
