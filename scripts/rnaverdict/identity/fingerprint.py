"""The stored fingerprint: the consensus of well-covered exons, and the minor allele counts.

No genome is needed, since samples are compared with each other. Positions are on the features'
coordinate axis, divided into tiles of 32 bases. Bases are 0 to 3 for A, C, G and T.
"""

import zlib
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import write_atomically

FINGERPRINT_FORMAT = 1
TILE_BITS = 5
TILE_BASES = 1 << TILE_BITS
A, C, G, T = range(4)
# Bits of `kinds`: the strands on which a tile is exonic, or that it is on the mitochondrion.
PLUS_EXON, MINUS_EXON, MITOCHONDRIAL = 1, 2, 4
# These arrays are sorted, so delta encoding compresses them far better.
_DELTA_ENCODED = ("tiles", "minor_positions")


@dataclass(frozen=True)
class Fingerprint:
    """One sample's base calls on its best-covered tiles. Field names are the stored keys."""

    # A digest of the contigs' lengths. Positions are comparable only if the digests are equal.
    genome: str
    # The fraction of non-consensus bases at apparently homozygous sites.
    error_rate: float

    tiles: np.ndarray  # ascending; a position's tile is position >> TILE_BITS
    kinds: np.ndarray
    consensus: np.ndarray  # two bits per position, least significant first
    covered: np.ndarray  # one bit per position
    depths: np.ndarray  # mean over the covered positions, without duplicates, and capped
    expression: np.ndarray  # reads on the tile per million fragments, duplicates included

    # The covered positions that have a minor base.
    minor_positions: np.ndarray
    minor_bases: np.ndarray
    minor_reads: np.ndarray
    major_reads: np.ndarray

    # With several lanes: where any lane has two alleles or they disagree.
    lane_positions: np.ndarray
    lane_kinds: np.ndarray
    lane_reads: np.ndarray  # shape (lanes, sites, 4 bases)
    lane_bases: np.ndarray  # how many bases each lane covers deeply enough for a genotype

    # Only in small previews of 0.2.0: where unaligned reads showed a base that no aligned read had.
    unconfirmed_positions: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))


def save_fingerprint(fingerprint: Fingerprint | None, path: Path | None) -> None:
    """Write `fingerprint` to `path`, unless `path` is None.

    A None `fingerprint` (an unreadable sample) is written with no data, to replace an earlier
    run's.
    """
    if path is None:
        return
    arrays = dict(vars(fingerprint)) if fingerprint else {}
    for name in arrays.keys() & _DELTA_ENCODED:
        deltas = np.diff(arrays[name], prepend=0)
        arrays[name] = deltas.astype(np.min_scalar_type(deltas.max(initial=0)))
    with write_atomically(path) as temporary_path:
        np.savez_compressed(temporary_path, allow_pickle=False, format=FINGERPRINT_FORMAT, **arrays)


def load_fingerprint(path: Path) -> Fingerprint | None:
    """Read the fingerprint at `path`. Return None if it was saved as None."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            if stored["format"] > FINGERPRINT_FORMAT:
                raise InputError(f"{path}: a later release wrote this file. Update rnaverdict.")
            if "tiles" not in stored:
                return None
            arrays = {name: stored[name] for name in stored if name != "format"}
        arrays |= {name: np.cumsum(arrays[name], dtype=np.int64) for name in _DELTA_ENCODED}
        arrays |= {"genome": str(arrays["genome"]), "error_rate": float(arrays["error_rate"])}
        return Fingerprint(**arrays)
    except BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError:
        raise InputError(
            f"{path}: this fingerprint is damaged. Copy it again, or delete it to judge the "
            "sample without its genotype."
        ) from None
