"""Summarize the pileup as a fingerprint of bounded size."""

import hashlib
from typing import NamedTuple

import numpy as np

from rnaverdict.identity.counting import LANE_BITS, MAX_LANES
from rnaverdict.identity.fingerprint import (
    MINUS_EXON,
    MITOCHONDRIAL,
    PLUS_EXON,
    TILE_BASES,
    TILE_BITS,
    Fingerprint,
)
from rnaverdict.measure.alignments.features import NO_GENE, Features
from rnaverdict.measure.alignments.tracks import compute_contig_origins
from rnaverdict.measure.compiled import inlined, kernel

# Two million bases, which hold about a thousand heterozygous sites of a human.
MAX_TILES = 1 << 16
MAX_MINOR_SITES = 200_000
MAX_LANE_CELLS = 40_000
MIN_DEPTH = 3
LANE_MIN_DEPTH = 10
# A minor base above this fraction is an allele, not an error.
MIN_ALLELE_FRACTION = 0.2
MIN_ALLELE_READS = 3


class TileCalls(NamedTuple):
    """Base calls: the first three arrays are tiles by positions, and the rest are by tile."""

    minor_bases: np.ndarray
    minor_reads: np.ndarray
    major_reads: np.ndarray
    consensus: np.ndarray
    covered: np.ndarray
    depths: np.ndarray


def _get_tile_midpoints(tiles: np.ndarray) -> np.ndarray:
    return (tiles << TILE_BITS) + TILE_BASES // 2


def get_tile_segments(tiles: np.ndarray, features: Features) -> np.ndarray:
    """Return the annotation segment at the midpoint of each of `tiles`."""
    return features.segments[
        np.searchsorted(features.segment_ends.bounds, _get_tile_midpoints(tiles), "right")
    ]


def get_tile_kinds(tiles: np.ndarray, features: Features) -> np.ndarray:
    """Return the `Fingerprint.kinds` flags of `tiles`.

    Unusable tiles get 0: those outside exons, or in rRNA, whose copies differ and are modified.
    """
    midpoints, segments = _get_tile_midpoints(tiles), get_tile_segments(tiles, features)
    kinds = PLUS_EXON * (segments["plus"] != NO_GENE) + MINUS_EXON * (segments["minus"] != NO_GENE)
    if features.rrna is not None:
        kinds[np.searchsorted(features.rrna.bounds, midpoints, "right") % 2 == 1] = 0
    origins = compute_contig_origins(features.contig_lengths)
    for contig in features.mito_contigs:
        start = origins[contig]
        kinds[(start <= midpoints) & (midpoints < start + features.contig_lengths[contig])] = (
            MITOCHONDRIAL
        )
    return kinds.astype(np.uint8)


def summarize_pileup(
    slots: np.ndarray, counts: np.ndarray, lane_count: int, fragment_count: int, features: Features
) -> Fingerprint:
    """Build a fingerprint from the pileup's `counts`, on at most `MAX_TILES` tiles.

    `slots` has the pileup's key, row and read count for each tile of each lane.
    """
    counts = counts.view(np.uint8).reshape(-1, TILE_BASES, 4)
    tiles, tile_of_slot = np.unique(slots["key"] >> LANE_BITS, return_inverse=True)
    reads = np.bincount(tile_of_slot, slots["reads"], len(tiles))
    kinds = get_tile_kinds(tiles, features)
    priority = np.where(kinds == MITOCHONDRIAL, np.inf, reads)
    usable = np.flatnonzero((kinds > 0) & (reads >= MIN_DEPTH))
    top_tiles = usable[np.argsort(-priority[usable], kind="stable")[:MAX_TILES]]

    rank = np.full(len(tiles), -1)
    rank[top_tiles] = np.arange(len(top_tiles))
    ranks = rank[tile_of_slot]
    slots, ranks = slots[ranks >= 0], ranks[ranks >= 0]
    rows = np.full((len(top_tiles), lane_count), -1)
    rows[ranks, slots["key"] % MAX_LANES] = slots["row"]
    calls = _call_bases(counts, rows)

    is_within_limit = np.count_nonzero(calls.minor_reads, axis=1).cumsum() <= MAX_MINOR_SITES
    retained = np.flatnonzero(is_within_limit & (calls.covered > 0))
    retained = retained[np.argsort(top_tiles[retained])]
    calls, rows, top_tiles = (
        TileCalls(*(array[retained] for array in calls)),
        rows[retained],
        top_tiles[retained],
    )
    tile, offset = np.nonzero(calls.minor_reads)
    lane_tile, lane_offset, lane_reads, lane_bases = _select_lane_sites(counts, rows, calls)
    return Fingerprint(
        genome=hashlib.sha256(repr([*features.contig_lengths.values()]).encode()).hexdigest()[:16],
        error_rate=_estimate_error_rate(calls),
        tiles=tiles[top_tiles],
        kinds=kinds[top_tiles],
        consensus=calls.consensus,
        covered=calls.covered,
        depths=calls.depths,
        expression=(reads[top_tiles] * 1e6 / max(fragment_count, 1))
        .clip(max=6e4)
        .astype(np.float16),
        minor_positions=(tiles[top_tiles][tile] << TILE_BITS) + offset,
        minor_bases=calls.minor_bases[tile, offset],
        minor_reads=calls.minor_reads[tile, offset],
        major_reads=calls.major_reads[tile, offset],
        lane_positions=(tiles[top_tiles][lane_tile] << TILE_BITS) + lane_offset,
        lane_kinds=kinds[top_tiles][lane_tile],
        lane_reads=lane_reads,
        lane_bases=lane_bases,
    )


def _call_bases(counts: np.ndarray, rows: np.ndarray) -> TileCalls:
    calls = TileCalls(
        *(np.zeros((len(rows), TILE_BASES), dtype) for dtype in (np.uint8, np.uint16, np.uint16)),
        *(np.zeros(len(rows), dtype) for dtype in (np.uint64, np.uint32, np.uint16)),
    )
    _call_tiles(counts, rows, np.zeros((TILE_BASES, 5), np.int64), calls)
    return calls


@kernel
def _call_tiles(counts: np.ndarray, rows: np.ndarray, pooled: np.ndarray, calls: TileCalls) -> None:
    """Fill `calls`. A covered position has half its tile's maximum depth, so one mean fits all."""
    for tile in range(len(rows)):
        max_depth = _pool_lanes(counts, rows[tile], pooled)
        position_count = total = 0
        for offset in range(TILE_BASES):
            reads = pooled[offset]
            if reads[4] < MIN_DEPTH or 2 * reads[4] < max_depth:
                continue
            major, minor = (0, 1) if reads[0] >= reads[1] else (1, 0)
            for base in (2, 3):
                if reads[base] > reads[major]:
                    major, minor = base, major
                elif reads[base] > reads[minor]:
                    minor = base
            calls.consensus[tile] |= np.uint64(major) << np.uint64(2 * offset)
            calls.covered[tile] |= 1 << offset
            calls.minor_bases[tile, offset] = minor
            calls.minor_reads[tile, offset] = reads[minor]
            calls.major_reads[tile, offset] = reads[major]
            position_count, total = position_count + 1, total + reads[4]
        calls.depths[tile] = (total + position_count // 2) // max(position_count, 1)


@inlined
def _pool_lanes(counts: np.ndarray, rows: np.ndarray, pooled: np.ndarray) -> int:
    """Fill `pooled` with each position's four counts and their sum. Return the highest sum."""
    max_depth = 0
    for offset in range(TILE_BASES):
        pooled[offset, 4] = 0
        for base in range(4):
            reads = 0
            for row in rows:
                reads += counts[row, offset, base] if row >= 0 else 0
            pooled[offset, base] = reads
            pooled[offset, 4] += reads
        max_depth = max(max_depth, pooled[offset, 4])
    return max_depth


def _estimate_error_rate(calls: TileCalls) -> float:
    sites = np.nonzero(calls.minor_reads)
    minor, major = calls.minor_reads[sites], calls.major_reads[sites]
    errors = minor[minor < MIN_ALLELE_FRACTION * (minor + major)]
    return float(errors.sum() / max(calls.major_reads.sum(), 1))


def _select_lane_sites(
    counts: np.ndarray, rows: np.ndarray, calls: TileCalls
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return each site's tile, offset and reads by lane, and each lane's covered base count."""
    lane_count = rows.shape[1] if rows.shape[1] > 1 else 0
    tile, offset = np.nonzero(calls.minor_reads >= MIN_ALLELE_READS)
    site_rows = rows[tile, :lane_count].T
    reads = counts[site_rows, offset] * (site_rows >= 0)[..., None]
    minor = reads[:, np.arange(len(tile)), calls.minor_bases[tile, offset]]
    has_allele = (minor >= MIN_ALLELE_READS) & (minor >= MIN_ALLELE_FRACTION * reads.sum(axis=2))
    sites = np.flatnonzero(has_allele.any(axis=0))
    step = len(sites) * lane_count // MAX_LANE_CELLS + 1
    sites = sites[::step]
    # A tile's midpoint represents all its bases. Dividing by `step` keeps the sites-to-bases ratio.
    is_deep = (counts[rows[:, :lane_count], TILE_BASES // 2].sum(axis=2) >= LANE_MIN_DEPTH) & (
        rows[:, :lane_count] >= 0
    )
    return tile[sites], offset[sites], reads[:, sites], TILE_BASES * is_deep.sum(axis=0) // step
