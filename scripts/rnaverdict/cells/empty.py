"""Detect empty droplets as a histogram peak far below the counts of a sample's cells."""

from typing import NamedTuple

import numpy as np

BIN_WIDTH = 0.05  # in log10 counts
PEAK_WIDTH_BINS = 10
SMOOTHING_KERNEL = np.array([1, 4, 8, 12, 14, 12, 8, 4, 1]) / 64
MIN_PEAK_BARCODES = 3
# Only an unfiltered matrix has many barcodes of almost no counts.
TRACE_COUNTS, TRACE_FRACTION = 30, 0.1
# Exceeds the number of cells that one droplet channel yields.
PLATEAU_BARCODES = 20_000


class EmptyPeakCriteria(NamedTuple):
    """Conditions for calling a peak empty; stricter where it could be small cells."""

    max_counts: float  # at the peak
    min_gap: float  # the factor by which the barcodes above it have more counts
    min_excess: float  # the factor by which it outnumbers them
    min_barcodes: int = 0
    min_count_fraction_above: float = 0.15  # their fraction of the sample's counts


DEFAULT_CRITERIA = (
    EmptyPeakCriteria(60, 10, 0),
    EmptyPeakCriteria(300, 40, 0),
    EmptyPeakCriteria(300, 10, 2),
    EmptyPeakCriteria(3000, 4, 4, PLATEAU_BARCODES, 0.02),
)
# An unfiltered matrix is known to hold empty droplets, and after a failed run nothing else.
UNFILTERED_CRITERIA = (
    EmptyPeakCriteria(1000, 4, 2, 0, 0.02),
    EmptyPeakCriteria(200, 0, 2, PLATEAU_BARCODES, 0),
)
# A table with only transformed metrics was derived from called cells.
PREFILTERED_CRITERIA = (EmptyPeakCriteria(100, 10, 4),)


def is_empty(counts: np.ndarray, *, is_prefiltered: bool = False) -> np.ndarray:
    """Mark the `counts` of one sample below the valley between empty droplets and cells."""
    if not (counts >= 1).any():
        return counts < 1
    bins = (np.log10(np.maximum(counts, 1)) / BIN_WIDTH).astype(int)
    barcode_histogram, molecule_histogram = (
        _smooth_histogram(np.bincount(bins, weights)) for weights in (None, counts)
    )
    is_unfiltered = np.mean(counts < TRACE_COUNTS) > TRACE_FRACTION
    criteria_sets = (
        PREFILTERED_CRITERIA
        if is_prefiltered
        else DEFAULT_CRITERIA + UNFILTERED_CRITERIA * bool(is_unfiltered)
    )
    for peak in reversed(_find_peaks(barcode_histogram)):
        valley = peak + _find_first_valley(barcode_histogram[peak:], molecule_histogram[peak:])
        if barcode_histogram[peak] <= max(MIN_PEAK_BARCODES, 2 * barcode_histogram[valley]):
            continue
        is_below_valley, peak_counts = bins <= valley, 10 ** (peak * BIN_WIDTH)
        peak_size, counts_above = (
            np.count_nonzero(is_below_valley & (bins >= peak - PEAK_WIDTH_BINS)),
            counts[~is_below_valley],
        )
        gap = (
            np.quantile(counts_above, 0.75) / peak_counts
            if len(counts_above) >= MIN_PEAK_BARCODES**2
            else 0
        )
        if any(
            peak_counts < criteria.max_counts
            and gap >= criteria.min_gap
            and peak_size >= max(criteria.min_barcodes, criteria.min_excess * len(counts_above))
            and counts_above.sum() >= criteria.min_count_fraction_above * counts.sum()
            for criteria in criteria_sets
        ):
            return is_below_valley
    return counts < 1


def _find_first_valley(barcode_histogram: np.ndarray, molecule_histogram: np.ndarray) -> int:
    """Return the lowest bin before the first clear rise, so that small cells above it are kept.

    Cells that form only a shoulder in `barcode_histogram` still form a peak in
    `molecule_histogram`.
    """
    rises = barcode_histogram > 2 * np.minimum.accumulate(barcode_histogram) + MIN_PEAK_BARCODES
    if rises.any():
        leading_bins = barcode_histogram[: rises.argmax()]
        return int(np.median(np.flatnonzero(leading_bins == leading_bins.min())))
    is_below_half_max = molecule_histogram < np.maximum.accumulate(molecule_histogram) / 2
    minima = np.flatnonzero(is_below_half_max[:-1] & (np.diff(molecule_histogram) >= 0))
    return int(min(minima, default=len(barcode_histogram) - 1))


def _smooth_histogram(histogram: np.ndarray) -> np.ndarray:
    return np.convolve(histogram, SMOOTHING_KERNEL)[len(SMOOTHING_KERNEL) // 2 :]


def _find_peaks(heights: np.ndarray) -> list[int]:
    padded = np.pad(heights, 1)
    return np.flatnonzero((heights > padded[:-2]) & (heights >= padded[2:])).tolist()
