"""Comparison of the saturation curve with libraries simulated at each depth."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnaverdict.measure.alignments.saturation import (
    DEPTHS,
    compute_copy_histogram,
    estimate_saturation_curve,
)


@pytest.mark.parametrize(("mean", "log_sd"), [(0.2, 0), (3, 0), (0.1, 2), (5, 2)])
def test_curve_matches_simulated_depths(mean, log_sd):
    rng = np.random.default_rng(1)
    abundance = rng.lognormal(np.log(mean), log_sd, 200_000)
    curve = estimate_saturation_curve(compute_copy_histogram(rng.poisson(abundance)))
    for depth, expected in zip(DEPTHS, curve, strict=True):
        simulated = np.count_nonzero(rng.poisson(abundance * depth))
        assert expected == pytest.approx(simulated, rel=0.05 if depth <= 3 else 0.15)


@given(st.lists(st.integers(0, 4) | st.integers(0, 10_000), min_size=1))
def test_curve_is_monotonic_exact_at_depth_1_and_at_most_linear(counts):
    curve = estimate_saturation_curve(compute_copy_histogram(np.array(counts)))
    observed = np.count_nonzero(counts)
    assert curve == sorted(curve)
    assert curve[DEPTHS.index(1)] == observed
    assert curve[-1] <= observed * DEPTHS[-1]
