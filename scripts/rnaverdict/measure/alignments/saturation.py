"""Expected number of distinct positions or genes at other sequencing depths."""

import numpy as np

# As multiples of the depth that was sequenced.
DEPTHS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.5, 2, 3, 5, 10)
# An item with this many copies is observed at all of these depths.
MAX_COPIES = 500
MAX_RARE_COPIES = 10
_INTEGRATION_STEPS = 200


def estimate_saturation_curve(histogram: np.ndarray, sampled_fraction: float = 1) -> list[int]:
    """Return the expected distinct count at each of `DEPTHS`.

    `histogram` is from `sampled_fraction` of the library.
    """
    return [estimate_distinct_count(histogram, depth / sampled_fraction) for depth in DEPTHS]


def estimate_distinct_count(histogram: np.ndarray, depth: float) -> int:
    """Return the expected number of distinct items at `depth` times the reads.

    `histogram[k]` items were observed k times. Up to depth 1, each is lost with probability (1 -
    depth)**k.
    """
    observed, copies = histogram[1:].sum(), np.arange(1, len(histogram))
    return round(
        observed
        + (
            _extrapolate_new_items(histogram, depth)
            if depth > 1
            else -histogram[1:] @ (1 - depth) ** copies
        )
    )


def compute_copy_histogram(counts: np.ndarray) -> np.ndarray:
    """Return the histogram of `counts`, with values clamped to MAX_COPIES."""
    return np.bincount(counts.clip(max=MAX_COPIES), minlength=MAX_COPIES + 1)


def _extrapolate_new_items(histogram: np.ndarray, depth: float) -> float:
    """Return the expected number of new items at `depth`, if rare abundances are gamma-distributed.

    Then (k + 1) histogram[k + 1] / histogram[k] is linear in k, which determines the distribution.
    With zero dispersion this is Chao's estimate.
    """
    rare = np.pad(histogram, (0, MAX_RARE_COPIES + 2))[1 : MAX_RARE_COPIES + 2]
    copies = np.arange(1, MAX_RARE_COPIES + 1)
    ratios = (copies + 1) * (rare[1:] + 0.5) / (rare[:-1] + 1)
    dispersion, decay = np.polyfit(copies - 1, ratios, 1, w=np.sqrt(rare[:-1] + 1) / (copies + 1))
    singletons, dispersion, decay = rare[0], np.clip(dispersion, 1e-6, 1), max(decay, 0)
    # Log-spaced steps, since a preview extrapolates far and most new items appear early.
    depths = depth ** ((np.arange(_INTEGRATION_STEPS) + 0.5) / _INTEGRATION_STEPS)
    rates = singletons * (1 + dispersion * (depths - 1)) ** (-decay / dispersion)
    return np.log(depth) * np.mean(rates * depths)
