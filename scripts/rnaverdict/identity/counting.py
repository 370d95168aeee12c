"""Base filters and data layout of the genotype pileup."""

import numpy as np

from rnaverdict.measure.compiled import GOLDEN_RATIO, inlined

MIN_BASE_QUALITY = 20
# Bases this close to a splice, an indel or a read's end are often misaligned.
EDGE_BASES = 5
# A position's four counts are the bytes of one uint32, which saturates when any reaches 128.
SATURATION_MASK = 0x80808080
# One bit per fragment hash. After 100 million fragments, a third of new ones collide as duplicates.
FRAGMENT_HASH_BITS = 28

# The pileup's entry for one tile of one lane. Key: tile << LANE_BITS | lane, or 0 if empty.
SLOT_DTYPE = np.dtype([("key", "i8"), ("row", "i4"), ("reads", "u4")], align=True)
LANE_BITS = 6
MAX_LANES = 1 << LANE_BITS


@inlined
def is_first_copy(seen: np.ndarray, one_end: int, other_end: int) -> bool:
    """Add the hash of both ends to the bitset `seen`, and return whether it was absent."""
    hashed = np.uint64(min(one_end, other_end)) * GOLDEN_RATIO
    hashed = (
        (hashed >> np.uint64(29)) ^ hashed ^ np.uint64(max(one_end, other_end))
    ) * GOLDEN_RATIO
    bit = np.int64(hashed >> np.uint64(64 - FRAGMENT_HASH_BITS))
    previous_byte = seen[bit >> 3]
    seen[bit >> 3] = previous_byte | 1 << (bit & 7)
    return previous_byte >> (bit & 7) & 1 == 0
