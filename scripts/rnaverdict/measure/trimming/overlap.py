"""Trimming of both mates to the insert length from their overlap, for adapter too short to match.

An insert length is scored by the mismatch fraction of the overlap that it implies. The best is
accepted only if it scores at most MAX_SCORE and no alternative is close, as occurs in a repeat.
"""

import numpy as np

from rnaverdict.measure.compiled import inlined, kernel
from rnaverdict.measure.fastq.chunks import MAX_READ_LENGTH, Mates, N
from rnaverdict.measure.trimming.ends import ERROR_PROBABILITIES

MAX_EXPECTED_ERRORS = 15
# The minimum insert and overlap of an accepted result, and of an alternative that rejects it.
MIN_INSERT, MIN_OVERLAP = 40, 14
MIN_ALTERNATIVE_INSERT, MIN_ALTERNATIVE_OVERLAP = 16, 7
# A score is (BASE_WEIGHT * mismatches + PRIOR_MISMATCHES) / overlap.
BASE_WEIGHT, PRIOR_MISMATCHES = 0.95, 0.5
MAX_SCORE, MIN_ALTERNATIVE_SCORE, ALTERNATIVE_FACTOR = 0.05, 0.12, 9
PACKED_BASES = 32
_LOW_BITS = np.uint64(0x5555_5555_5555_5555)
_COMPLEMENTS = np.frombuffer(bytes.maketrans(b"ACGT", b"TGCA"), np.uint8).copy()


def trim_by_overlap(mates: Mates, lengths: np.ndarray) -> None:
    """Reduce `lengths`, which has a row per mate, to each pair's inferred insert length."""
    mate_buffer = np.empty(MAX_READ_LENGTH, np.uint8)
    _trim_pairs(*mates[0], *mates[1], _COMPLEMENTS, ERROR_PROBABILITIES, mate_buffer, lengths)


@kernel
def _trim_pairs(
    data_1: np.ndarray,
    lines_1: np.ndarray,
    data_2: np.ndarray,
    lines_2: np.ndarray,
    complements: np.ndarray,
    error_rates: np.ndarray,
    mate_buffer: np.ndarray,
    lengths: np.ndarray,
) -> None:
    for pair in range(len(lines_1)):
        read_1 = data_1[lines_1[pair, 1] : lines_1[pair, 1] + lengths[0, pair]]
        read_2 = data_2[lines_2[pair, 1] : lines_2[pair, 1] + lengths[1, pair]]
        reverse_mate = mate_buffer[: len(read_2)]
        for i in range(len(read_2)):
            reverse_mate[np.uint64(len(read_2) - 1 - i)] = complements[read_2[i]]
        insert = _find_short_insert(read_1, reverse_mate)
        if not insert or _is_ambiguous_insert(read_1, reverse_mate, insert):
            continue
        errors_1 = _sum_expected_errors(read_1, data_1[lines_1[pair, 3] :], error_rates)
        errors_2 = _sum_expected_errors(read_2, data_2[lines_2[pair, 3] :], error_rates)
        if max(errors_1, errors_2) < MAX_EXPECTED_ERRORS:
            lengths[0, pair], lengths[1, pair] = min(len(read_1), insert), min(len(read_2), insert)


@inlined
def _find_short_insert(read: np.ndarray, reverse_mate: np.ndarray) -> int:
    """Return the best acceptable insert length that is shorter than a read, or 0.

    `reverse_mate` is the mate's reverse complement.
    """
    if min(len(read), len(reverse_mate)) < MIN_OVERLAP:
        return 0
    # The last bases of the overlap, packed into a word, rule out nearly every length.
    max_length, packed = (
        max(len(read), len(reverse_mate)),
        min(PACKED_BASES, len(read), len(reverse_mate)),
    )
    max_mismatches = int(MAX_SCORE * min(len(read), len(reverse_mate)) / BASE_WEIGHT)
    mask = _LOW_BITS >> np.uint64(2 * (PACKED_BASES - packed))
    fixed = moving = np.uint64(0)
    # The longer read slides along the other's last bases: from its own start, whichever it is.
    is_first = len(read) >= len(reverse_mate)
    for i in range(packed):
        base = reverse_mate[len(reverse_mate) - packed + i] if is_first else read[packed - 1 - i]
        fixed = fixed << np.uint64(2) | np.uint64(base >> 1 & 3)
    best_insert, best_score = 0, MAX_SCORE
    for insert in range(1, max_length):
        base = (
            read[np.uint64(insert - 1)]
            if is_first
            else reverse_mate[np.uint64(max_length - insert)]
        )
        moving = moving << np.uint64(2) | np.uint64(base >> 1 & 3)
        different = moving ^ fixed
        if (
            insert >= MIN_INSERT
            and _count_bits((different | different >> np.uint64(1)) & mask) <= max_mismatches
        ):
            score = _score_overlap(read, reverse_mate, insert)[0]
            if score <= best_score:
                best_insert, best_score = insert, score
    return best_insert


@inlined
def _is_ambiguous_insert(read: np.ndarray, reverse_mate: np.ndarray, best_insert: int) -> bool:
    best_score, matches, _ = _score_overlap(read, reverse_mate, best_insert)
    if matches < MIN_OVERLAP:
        return True
    for insert in range(
        MIN_ALTERNATIVE_INSERT, len(read) + len(reverse_mate) - MIN_ALTERNATIVE_OVERLAP + 1
    ):
        score, matches, mismatches = _score_overlap(read, reverse_mate, insert)
        is_short_and_exact = not mismatches and MIN_ALTERNATIVE_OVERLAP < matches < MIN_OVERLAP
        if insert != best_insert and (
            is_short_and_exact
            or score < max(ALTERNATIVE_FACTOR * best_score, MIN_ALTERNATIVE_SCORE)
        ):
            return True
    return False


@inlined
def _score_overlap(
    read: np.ndarray, reverse_mate: np.ndarray, insert: int
) -> tuple[float, float, int]:
    """Return the score, weighted matches and mismatches of the overlap that `insert` implies."""
    read_part, mate_part = (
        read[max(insert - len(reverse_mate), 0) : insert],
        reverse_mate[max(len(reverse_mate) - insert, 0) :],
    )
    mismatches = unknown = np.uint16(0)
    for i in range(len(read_part)):
        mismatches = np.uint16(mismatches + (read_part[i] != mate_part[i]))
        unknown = np.uint16(unknown + ((read_part[i] == N) & (mate_part[i] == N)))
    score = (BASE_WEIGHT * mismatches + PRIOR_MISMATCHES) / len(read_part)
    return score, BASE_WEIGHT * (len(read_part) - mismatches - unknown), int(mismatches)


@inlined
def _count_bits(even_bits: np.uint64) -> int:
    """Return the population count of `even_bits`, whose odd bits are all 0."""
    pairs, nibbles = np.uint64(0x3333_3333_3333_3333), np.uint64(0x0F0F_0F0F_0F0F_0F0F)
    sums = (even_bits & pairs) + (even_bits >> np.uint64(2) & pairs)
    sums = sums + (sums >> np.uint64(4)) & nibbles
    return int(np.int64(sums * np.uint64(0x0101_0101_0101_0101) >> np.uint64(56)))


@inlined
def _sum_expected_errors(bases: np.ndarray, scores: np.ndarray, error_rates: np.ndarray) -> float:
    errors = 0.0
    for i in range(len(bases)):
        errors += 0 if bases[i] == N else error_rates[scores[i]]
    return errors
