"""Count the bases of unique fragments, for each lane, in a bounded pool of tiles.

RNA-seq artifacts are filtered here where possible: a duplicate counts once, as do overlapping
mates, and bases next to a splice junction, an indel or a read end are skipped.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rnaverdict.identity.counting import (
    EDGE_BASES,
    FRAGMENT_HASH_BITS,
    LANE_BITS,
    MAX_LANES,
    MIN_BASE_QUALITY,
    SATURATION_MASK,
    SLOT_DTYPE,
    is_first_copy,
)
from rnaverdict.identity.fingerprint import TILE_BASES, TILE_BITS, Fingerprint
from rnaverdict.identity.summary import get_tile_kinds, summarize_pileup
from rnaverdict.measure.alignments.features import Features
from rnaverdict.measure.alignments.fragments import AlignmentChunk
from rnaverdict.measure.alignments.records import NAME_OFFSET, parse_name_number
from rnaverdict.measure.compiled import GOLDEN_RATIO, inlined, kernel

POOL_TILES = 1 << 20
SLOTS_PER_TILE = 2
COUNT_INCREMENTS = np.zeros(16, dtype=np.uint32)
COUNT_INCREMENTS[[1, 2, 4, 8]] = 1 << 8 * np.arange(4)  # by BAM's codes for A, C, G and T


class TilePool(NamedTuple):
    """The preallocated arrays of a `Pileup`, as its kernels take them."""

    slots: np.ndarray  # a hash table
    counts: np.ndarray  # a row per tile, with a uint32 per position
    seen: np.ndarray
    lane_ends: np.ndarray  # the number of each lane's last fragment, except the last lane's


class Pileup:
    """A tally of base counts by tile and lane, from which a fingerprint is built."""

    def __init__(self, features: Features, lane_fragments: Sequence[int] = ()) -> None:
        """`lane_fragments` may still be incremented, provided it stays ahead of the alignments."""
        self._features, self._lane_fragments = features, lane_fragments
        self._pool = TilePool(
            np.zeros(SLOTS_PER_TILE * POOL_TILES, SLOT_DTYPE),
            np.zeros((POOL_TILES, TILE_BASES), np.uint32),
            np.zeros(1 << FRAGMENT_HASH_BITS - 3, np.uint8),
            self._compute_lane_ends(),
        )
        self._row_count = self._fragment_count = 0

    def add(self, chunk: AlignmentChunk) -> None:
        """Count the bases of the fragments in `chunk`, evicting tiles when the pool is full."""
        self._pool.lane_ends[:] = self._compute_lane_ends()
        tables = chunk.data, chunk.records, chunk.blocks
        pending = chunk.fragments
        self._fragment_count += int(np.count_nonzero(pending["countable"]))
        while True:
            processed_count, self._row_count = _count_fragments(
                *tables, pending, self._pool, self._row_count
            )
            if processed_count == len(pending):
                return
            self._evict_tiles()
            pending = pending[processed_count + 1 :]

    def build_fingerprint(self) -> Fingerprint:
        """Return the fingerprint of the alignments added so far."""
        slots, lane_count = self._get_used_slots(), len(self._pool.lane_ends) + 1
        return summarize_pileup(
            slots, self._pool.counts, lane_count, self._fragment_count, self._features
        )

    def _compute_lane_ends(self) -> np.ndarray:
        return np.cumsum(self._lane_fragments[:MAX_LANES], dtype=np.int64)[:-1]

    def _get_used_slots(self) -> np.ndarray:
        return self._pool.slots[np.flatnonzero(self._pool.slots["key"])]

    def _evict_tiles(self) -> None:
        """Evict all tiles but the best-covered exonic ones, which fill at most half the pool."""
        slots, counts, _, _ = self._pool
        retained = self._get_used_slots()
        retained = retained[get_tile_kinds(retained["key"] >> LANE_BITS, self._features) > 0]
        retained = retained[np.argsort(retained["reads"], kind="stable")[-len(counts) // 2 :]]
        retained = retained[np.argsort(retained["row"])]
        slots[:] = 0
        _compact_pool(retained, slots, counts)
        self._row_count = len(retained)
        counts[self._row_count :] = 0


@kernel
def _count_fragments(
    data: np.ndarray,
    records: np.ndarray,
    blocks: np.ndarray,
    fragments: np.ndarray,
    pool: TilePool,
    row_count: int,
) -> tuple[int, int]:
    """Return how many fragments were counted before the pool was full, and the rows in use."""
    for index in range(len(fragments)):
        fragment = fragments[index]
        if not fragment.countable:
            continue
        lead = records[fragment.lead]
        has_mate = fragment.mate >= 0
        # Trimming moves an unpaired read's other end, so its direction is hashed instead.
        other_end = records[fragment.mate].unclipped if has_mate else lead.unclipped > lead.start
        is_new = is_first_copy(pool.seen, lead.unclipped, other_end)
        lane = _get_lane(data, lead.offset + NAME_OFFSET, pool.lane_ends)
        for mate_index in range(1 + has_mate):
            read = records[fragment.mate if mate_index else fragment.lead]
            for block in blocks[read.first_block : read.end_block if read.length else 0]:
                start, end = block.start + EDGE_BASES, block.end - EDGE_BASES
                if mate_index and start >= lead.start:
                    start = max(start, lead.end - EDGE_BASES)
                elif mate_index:
                    end = min(end, lead.start + EDGE_BASES)
                while start < end:
                    tile = start >> TILE_BITS
                    slot = pool.slots[_find_slot(pool.slots, tile << LANE_BITS | lane)]
                    if slot.key == 0:
                        if row_count == len(pool.counts):
                            return index, row_count
                        slot.key, slot.row = tile << LANE_BITS | lane, row_count
                        row_count += 1
                    slot.reads += 1
                    stop = min(end, (tile + 1) << TILE_BITS)
                    cells = pool.counts[slot.row, start & TILE_BASES - 1 :][: stop - start]
                    if is_new and not (cells[0] & SATURATION_MASK and cells[-1] & SATURATION_MASK):
                        _count_bases(data, read, block.in_read + start - block.start, cells)
                    start = stop
    return len(fragments), row_count


@inlined
def _count_bases(data: np.ndarray, read: np.record, read_offset: int, cells: np.ndarray) -> None:
    # Unsigned, or each look-up would be tested for a negative index.
    bases, qualities, one = np.uint64(read.bases), np.uint64(read.qualities), np.uint64(1)
    index = np.uint64(read_offset)
    for cell in range(len(cells)):
        code = data[bases + (index >> one)] >> ((~index & one) << np.uint64(2)) & np.uint64(15)
        is_counted = (data[qualities + index] >= MIN_BASE_QUALITY) & (
            cells[cell] & SATURATION_MASK == 0
        )
        cells[cell] += COUNT_INCREMENTS[code] * is_counted
        index += one


@inlined
def _get_lane(data: np.ndarray, name_offset: int, lane_ends: np.ndarray) -> int:
    """Return the lane index from the fragment number that prefixes the read name."""
    number, lane = parse_name_number(data, name_offset)[0] if len(lane_ends) else 0, 0
    while lane < len(lane_ends) and number > lane_ends[lane]:
        lane += 1
    return lane


@inlined
def _find_slot(slots: np.ndarray, key: int) -> int:
    """Return the index of the slot that holds `key`, or of the empty slot to insert it in."""
    index_mask = len(slots) - 1
    # Four consecutive tiles share a CPU cache line.
    group, group_offset = key & ~(3 << LANE_BITS), key >> LANE_BITS & 3
    index = (
        np.int64(np.uint64(group) * GOLDEN_RATIO >> np.uint64(32)) << 2 & index_mask | group_offset
    )
    while slots[index].key != key and slots[index].key != 0:
        index = index + 5 & index_mask
    return int(index)


@kernel
def _compact_pool(retained: np.ndarray, slots: np.ndarray, counts: np.ndarray) -> None:
    """Reinsert `retained`. It is sorted by row, so no move overwrites a row still in use."""
    for row in range(len(retained)):
        slot = slots[_find_slot(slots, retained[row].key)]
        slot.key, slot.row, slot.reads = retained[row].key, row, retained[row].reads
        for cell in range(TILE_BASES):
            counts[row, cell] = counts[retained[row].row, cell]
