"""Trimming of a read's poly-G tail, and then of its low-quality 3' end."""

import numpy as np

from rnaverdict.measure.compiled import inlined, kernel
from rnaverdict.measure.fastq.chunks import FIRST_SCORE, G, N, ReadChunk

MIN_POLY_G_LENGTH = 10
TRIM_SCORE = 10
# Indexed by score character, and capped at the error of a random base, which an N also gets.
RANDOM_BASE_ERROR = np.float32(0.75)
ERROR_PROBABILITIES = (10 ** (-(np.arange(256) - FIRST_SCORE).clip(0) / 10)).astype(np.float32)
ERROR_PROBABILITIES[: FIRST_SCORE + 2] = RANDOM_BASE_ERROR
ERROR_PROBABILITIES[FIRST_SCORE + 1] = 0.7


def trim_ends(reads: ReadChunk, lengths: np.ndarray) -> None:
    """Reduce `lengths` in place by each read's poly-G tail and low-quality end."""
    _trim_ends(*reads, ERROR_PROBABILITIES, FIRST_SCORE + TRIM_SCORE, lengths)


@kernel
def _trim_ends(
    data: np.ndarray,
    lines: np.ndarray,
    error_rates: np.ndarray,
    threshold: int,
    lengths: np.ndarray,
) -> None:
    for record in range(len(lines)):
        bases, scores = data[lines[record, 1] :], data[lines[record, 3] :]
        length = end = lengths[record]
        while end > 0 and bases[end - 1] == G:
            end -= 1
        if length - end >= MIN_POLY_G_LENGTH:
            length = end
        lengths[record] = _find_best_segment_end(
            bases[:length], scores[:length], error_rates, threshold
        )


@inlined
def _find_best_segment_end(
    bases: np.ndarray, scores: np.ndarray, error_rates: np.ndarray, threshold: int
) -> int:
    """Return the end of the best segment by Mott's algorithm. The longer segment wins a tie.

    Each base scores the error probability at `threshold` minus its own.
    """
    low_quality_count = 0
    for i in range(len(bases)):
        low_quality_count += (scores[i] <= threshold) | (bases[i] == N)
    if not low_quality_count:
        return len(bases)
    total = best = np.float32(0)
    start = best_length = best_end = 0
    for i in range(len(bases)):
        total += error_rates[threshold] - (
            RANDOM_BASE_ERROR if bases[i] == N else error_rates[scores[i]]
        )
        if total <= 0:
            total, start = np.float32(0), i + 1
        elif total > best or (total == best and i + 1 - start > best_length):
            best, best_length, best_end = total, i + 1 - start, i + 1
    return best_end
