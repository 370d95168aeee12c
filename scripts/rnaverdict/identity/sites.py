"""Find the sites at which fingerprints vary, and gather each sample's reads there."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rnaverdict.identity.fingerprint import (
    MINUS_EXON,
    MITOCHONDRIAL,
    PLUS_EXON,
    TILE_BASES,
    TILE_BITS,
    A,
    C,
    Fingerprint,
    G,
    T,
)
from rnaverdict.identity.genotypes import MIN_DEPTH, Genotypes, is_confident_allele

MAX_SITES = 6000
MAX_MITO_SITES = 2000
# A whole gene can lose an allele, so the sites per locus are capped.
LOCUS_BASES, MAX_SITES_PER_LOCUS = 4096, 4
# Three variants this close are hyper-editing, a paralog's reads or an antibody gene.
CLUSTER_BASES = 30
# Random positions, to estimate how many bases two samples both cover.
PROBE_COUNT = 2000


@dataclass(frozen=True)
class VariantSites:
    """Ascending variant positions, each with its two alleles, and coverage probe positions."""

    positions: np.ndarray
    alleles: np.ndarray
    is_mito: np.ndarray
    probes: np.ndarray
    # The bases that one probe represents, scaled by the fraction of variation retained.
    bases_per_probe: float


def find_sites(fingerprints: Iterable[Fingerprint]) -> VariantSites:
    """Select variant sites and coverage probes in one pass over `fingerprints`."""
    consensus = _Consensus()
    sample_keys = [np.empty(0, np.int64)]
    for fingerprint in fingerprints:
        sample_keys.append(encode_variant_keys(*_find_variants(fingerprint, consensus)))
    keys, carriers = np.unique(np.concatenate(sample_keys), return_counts=True)
    selected_keys, retained_fraction = select_sites(keys, carriers)
    positions, alleles, is_mito = decode_variant_keys(selected_keys)

    nuclear = consensus.tiles[~consensus.is_mito]
    rng = np.random.default_rng(0)
    probes = np.sort(rng.choice(nuclear, PROBE_COUNT)) if len(nuclear) else nuclear
    probes = (probes << TILE_BITS) + rng.integers(TILE_BASES, size=len(probes))
    return VariantSites(
        positions,
        alleles,
        is_mito,
        probes,
        retained_fraction * TILE_BASES * len(nuclear) / PROBE_COUNT,
    )


def gather_genotypes(fingerprints: Iterable[Fingerprint], sites: VariantSites) -> Genotypes:
    """Return the allele read counts and expression of each of `fingerprints` at `sites`."""
    reads, expression, is_deep, error_rates = [], [], [], []
    for fingerprint in fingerprints:
        counts, tiles = get_base_counts(fingerprint, sites.positions)
        reads.append(np.take_along_axis(counts, sites.alleles, axis=1))
        expression.append(fingerprint.expression[tiles] * counts.any(axis=1))
        is_deep.append(get_base_counts(fingerprint, sites.probes)[0].sum(axis=1) >= MIN_DEPTH)
        error_rates.append(fingerprint.error_rate)
    shape = len(reads), len(sites.positions)
    deep = np.array(is_deep, np.float32).reshape(len(reads), len(sites.probes))
    return Genotypes(
        reads=np.array(reads, np.uint16).reshape(*shape, 2),
        is_mito=sites.is_mito,
        shared_bases=deep @ deep.T * sites.bases_per_probe,
        expression=np.array(expression, np.float32).reshape(shape),
        error_rates=np.array(error_rates),
    )


def encode_variant_keys(
    positions: np.ndarray, alleles: np.ndarray, kinds: np.ndarray
) -> np.ndarray:
    """Encode each variant as one integer, less those that editing or misalignment explains.

    ADAR edits A to G on the transcript, which is T to C on the genome for a minus-strand gene.
    """
    low, high = np.sort(alleles, axis=1).T.astype(np.int64)
    is_edit = (low == A) & (high == G) & (kinds & PLUS_EXON > 0)
    is_edit |= (low == C) & (high == T) & (kinds & MINUS_EXON > 0)
    is_mito = kinds == MITOCHONDRIAL
    starts_cluster = positions[2:] - positions[:-2] <= CLUSTER_BASES
    is_clustered = np.zeros(len(positions), bool)
    for member in range(3):
        is_clustered[member:][: len(starts_cluster)] |= starts_cluster
    keys = positions << 5 | is_mito << 4 | low << 2 | high
    return keys[is_mito | ~(is_edit | is_clustered)]


def decode_variant_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the positions, alleles and mitochondrial flags encoded in `keys`."""
    return keys >> 5, np.column_stack([keys >> 2 & 3, keys & 3]), keys >> 4 & 1 == 1


def select_sites(keys: np.ndarray, carriers: np.ndarray) -> tuple[np.ndarray, float]:
    """Sample `keys` weighted by `carriers`; also return the fraction of variation retained.

    Taking the most frequent instead would favor artifacts, which all samples have.
    """
    positions, _, is_mito = decode_variant_keys(keys)
    order = np.argsort(np.random.default_rng(0).exponential(size=len(keys)) / carriers)
    mito, nuclear = order[is_mito[order]][:MAX_MITO_SITES], order[~is_mito[order]]
    loci = positions[nuclear] // LOCUS_BASES
    by_locus = np.argsort(loci, kind="stable")
    rank = np.empty(len(loci), int)
    rank[by_locus] = np.arange(len(loci)) - np.searchsorted(loci[by_locus], loci[by_locus])
    thinned = nuclear[rank < MAX_SITES_PER_LOCUS]
    selected = thinned[:MAX_SITES]
    retained_fraction = carriers[selected].sum() / carriers[thinned].sum() if len(selected) else 1.0
    return keys[np.sort(np.concatenate([mito, selected]))], float(retained_fraction)


class _Consensus:
    """A substitute for the genome: each position's base in the first sample that covered it."""

    def __init__(self) -> None:
        self.tiles, self.is_mito = np.empty(0, np.int64), np.empty(0, bool)
        self._bases, self._covered = np.empty(0, np.uint64), np.empty(0, np.uint64)

    def add(self, fingerprint: Fingerprint) -> np.ndarray:
        """Merge `fingerprint`, and return its tiles' XOR with the consensus where covered."""
        indices, is_present = _search_sorted(self.tiles, fingerprint.tiles)
        if not is_present.all():
            insert_indices = np.searchsorted(self.tiles, fingerprint.tiles[~is_present])
            self.tiles = np.insert(self.tiles, insert_indices, fingerprint.tiles[~is_present])
            self.is_mito = np.insert(
                self.is_mito, insert_indices, fingerprint.kinds[~is_present] == MITOCHONDRIAL
            )
            self._bases, self._covered = (
                np.insert(self._bases, insert_indices, 0),
                np.insert(self._covered, insert_indices, 0),
            )
            indices = np.searchsorted(self.tiles, fingerprint.tiles)
        covered, previously_covered = (
            _double_bits(_get_confirmed_mask(fingerprint)),
            self._covered[indices],
        )
        bases = self._bases[indices] | fingerprint.consensus & ~previously_covered
        self._bases[indices], self._covered[indices] = bases, previously_covered | covered
        return (fingerprint.consensus ^ bases) & covered


def _get_confirmed_mask(fingerprint: Fingerprint) -> np.ndarray:
    """Return `covered` without the positions whose alleles could be a paralog's."""
    positions, covered = fingerprint.unconfirmed_positions, fingerprint.covered.copy()
    tiles, is_present = _search_sorted(fingerprint.tiles, positions >> TILE_BITS)
    np.bitwise_and.at(
        covered, tiles[is_present], ~(1 << positions[is_present] % TILE_BASES).astype(np.uint32)
    )
    return covered


def _find_variants(
    fingerprint: Fingerprint, consensus: _Consensus
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return positions, alleles and tile kinds where the sample is biallelic or non-consensus."""
    changes = consensus.add(fingerprint)
    changed = np.flatnonzero(changes)
    flips = _unpack_bases(changes[changed, None], np.arange(TILE_BASES))
    row, offset = np.nonzero(flips)
    minor, major = fingerprint.minor_reads, fingerprint.major_reads
    mixed = np.flatnonzero(is_confident_allele(minor, minor + major))
    mixed = mixed[~np.isin(fingerprint.minor_positions[mixed], fingerprint.unconfirmed_positions)]
    positions, first_indices = np.unique(
        np.concatenate(
            [
                fingerprint.minor_positions[mixed],
                (fingerprint.tiles[changed[row]] << TILE_BITS) + offset,
            ]
        ),
        return_index=True,
    )
    tiles = np.searchsorted(fingerprint.tiles, positions >> TILE_BITS)
    own_bases = _unpack_bases(fingerprint.consensus[tiles], positions % TILE_BASES)
    consensus_bases = (
        _unpack_bases(fingerprint.consensus[changed[row]], offset) ^ flips[row, offset]
    )
    other_bases = np.concatenate([fingerprint.minor_bases[mixed], consensus_bases])[first_indices]
    return positions, np.column_stack([own_bases, other_bases]), fingerprint.kinds[tiles]


def get_base_counts(
    fingerprint: Fingerprint, positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the read counts of the four bases at each of `positions`, and its tile index."""
    counts = np.zeros((len(positions), 4), np.uint16)
    tiles, is_found = _search_sorted(fingerprint.tiles, positions >> TILE_BITS)
    rows = np.flatnonzero(
        is_found & (fingerprint.covered[tiles] >> positions % TILE_BASES & 1 == 1)
    )
    major = _unpack_bases(fingerprint.consensus[tiles[rows]], positions[rows] % TILE_BASES)
    counts[rows, major] = fingerprint.depths[tiles[rows]]
    indices, has_minor = _search_sorted(fingerprint.minor_positions, positions[rows])
    rows, major, indices = rows[has_minor], major[has_minor], indices[has_minor]
    counts[rows, major] = fingerprint.major_reads[indices]
    counts[rows, fingerprint.minor_bases[indices]] = fingerprint.minor_reads[indices]
    return counts, tiles


def _search_sorted(sorted_values: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    indices = np.searchsorted(sorted_values, queries).clip(max=len(sorted_values) - 1)
    return indices, sorted_values[indices] == queries if len(sorted_values) else np.zeros(
        len(queries), bool
    )


def _unpack_bases(packed: np.ndarray, offset: np.ndarray) -> np.ndarray:
    return (packed >> (2 * offset).astype(np.uint64) & np.uint64(3)).astype(np.uint8)


# Maps each uint16 to the uint32 in which every bit is repeated.
_DOUBLED_BITS_TABLE = sum(
    (np.arange(1 << 16, dtype=np.uint32) >> bit & 1) * 3 << 2 * bit for bit in range(16)
)


def _double_bits(bits: np.ndarray) -> np.ndarray:
    return np.take(_DOUBLED_BITS_TABLE, bits.view(np.uint16)).view(np.uint64)
