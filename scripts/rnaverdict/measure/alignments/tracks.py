"""Bucket-indexed sorted positions, on one axis that concatenates all contigs."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from rnaverdict.measure.compiled import inlined

# Padding for clipped bases that extend past a contig's end.
CONTIG_GAP = 1 << 16
BUCKETS_PER_BOUND = 4
MIN_BUCKETS = 1 << 12
END_SENTINEL = np.iinfo(np.int64).max


class Track(NamedTuple):
    """Sorted positions with a bucket index that narrows the binary search."""

    # Ascending positions, followed by END_SENTINEL so that a linear scan always terminates.
    bounds: np.ndarray
    # For each window of 2**shift bases, the number of bounds before it.
    buckets: np.ndarray
    shift: int


def compute_contig_origins(lengths: dict[str, int]) -> dict[str, int]:
    """Return each contig's start on the axis, with CONTIG_GAP bases before each."""
    starts = accumulate((length + CONTIG_GAP for length in lengths.values()), initial=CONTIG_GAP)
    return dict(zip(lengths, starts, strict=False))


def make_track(positions: np.ndarray) -> Track:
    """Return a Track of `positions`, which must be in ascending order."""
    last = int(positions[-1]) if len(positions) else 0
    shift = (last // max(MIN_BUCKETS, BUCKETS_PER_BOUND * len(positions))).bit_length()
    # The last bucket is empty, and takes every position after the last bound.
    buckets = np.searchsorted(positions, np.arange((last >> shift) + 3) << shift)
    return Track(np.append(positions, END_SENTINEL), buckets.astype(np.uint32), shift)


@inlined
def find_next_bound(track: Track, position: int) -> int:
    """Return the index of the first bound of `track` that is greater than `position`."""
    bucket = min(position >> track.shift, len(track.buckets) - 2)
    low, high = np.int64(track.buckets[bucket]), np.int64(track.buckets[bucket + 1])
    while low < high:
        middle = (low + high) >> 1
        if track.bounds[middle] <= position:
            low = middle + 1
        else:
            high = middle
    return int(low)
