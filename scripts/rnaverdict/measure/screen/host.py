"""Selection of the panel sequences that substitute for host rRNA missing from the genome.

Assemblies often lack the rDNA or an organelle: the mouse assembly has no complete 28S. Reads from
there match the host's relatives in the panel, and must count as host rRNA, not as a contaminant.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from rnaverdict.measure.screen.kmers import NO_KMER, KmerTable
from rnaverdict.readers.screen_panel import EUKARYOTES, MITOCHONDRIAL, NUCLEAR, PanelSequence

type KmerMatches = dict[PanelSequence, np.ndarray]  # whether the genome has each of its k-mers

MIN_HOST_KMERS = 200
# With this fraction of its k-mers in the genome, a sequence may be a variant of the host's own.
MIN_SEQUENCE_MATCH_FRACTION = 0.85
MIN_GENUS_MATCH_FRACTION = 0.9  # exact matches only
# An organism far from the panel's still shares k-mers with nearly every part of a molecule.
PART_COUNT, MIN_PARTS = 10, 9


class HostProfile(NamedTuple):
    """The host's candidate organism kinds, and the panel k-mers presumed to be its rRNA."""

    kinds: Collection[str]
    presumed_rrna: np.ndarray  # k-mers


def infer_host(
    panel: list[PanelSequence],
    kmers: list[np.ndarray],
    rrna: KmerTable,
    variants: KmerTable,
    *,
    has_rrna_genes: bool,
    assembled: Collection[str],
) -> HostProfile:
    """Infer the host from `kmers`, one array per `panel` sequence, and the genome's `rrna`.

    `variants` are the panel k-mers one substitution from `rrna`. `assembled` names the molecules
    whose expected location, such as an organelle contig, is in the genome.
    """
    eukaryotes = {
        sequence: sequence_kmers[sequence_kmers != NO_KMER]
        for sequence, sequence_kmers in zip(panel, kmers, strict=True)
        if sequence.kind in EUKARYOTES
    }
    exact = {
        sequence: rrna.contains_kmers(sequence_kmers)
        for sequence, sequence_kmers in eukaryotes.items()
    }
    approximate = {
        s: exact[s] | variants.contains_kmers(sequence_kmers)
        for s, sequence_kmers in eukaryotes.items()
    }
    kinds, complete = (
        _infer_host_kinds(exact, has_rrna_genes),
        _find_complete_molecules(approximate, assembled),
    )
    matching = {
        sequence
        for sequence in approximate
        if approximate[sequence].mean() >= MIN_SEQUENCE_MATCH_FRACTION
    }
    genera = _infer_host_genera(matching, exact)
    presumed = [
        sequence_kmers
        for s, sequence_kmers in eukaryotes.items()
        if (s.kind in kinds and (s.kind, s.molecule) not in complete)
        or (s.molecule in NUCLEAR and (s in matching or s.organism in genera))
    ]
    return HostProfile(kinds, np.concatenate([[NO_KMER], *presumed]))


def _infer_host_kinds(exact: KmerMatches, has_rrna_genes: bool) -> Collection[str]:
    nearest = max(exact, key=lambda sequence: exact[sequence].sum())
    if exact[nearest].sum() >= MIN_HOST_KMERS:
        return [nearest.kind]
    # With rRNA unlike any in the panel it is none of them. With no rRNA it could be any.
    return [] if has_rrna_genes else EUKARYOTES


def _find_complete_molecules(
    approximate: KmerMatches, assembled: Collection[str]
) -> set[tuple[str, str]]:
    """Return the (kind, molecule) pairs that are complete in the genome.

    Diverged, scattered copies also cover every part, so coverage counts only for `assembled`.
    """
    by_molecule = defaultdict(list)
    for sequence, matches in approximate.items():
        by_molecule[sequence.kind, sequence.molecule].append(matches)
    complete = set()
    for (kind, molecule), sequences in by_molecule.items():
        full_length = 0.9 * np.median([len(matches) for matches in sequences])
        best = max((m for m in sequences if len(m) >= full_length), key=np.mean)
        covered_parts = sum(map(np.any, np.array_split(best, PART_COUNT)))
        if best.mean() >= MIN_SEQUENCE_MATCH_FRACTION or (
            molecule in assembled and covered_parts >= MIN_PARTS
        ):
            complete.add((kind, molecule))
    return complete


def _infer_host_genera(matching: set[PanelSequence], exact: KmerMatches) -> set[str]:
    """Return the host's candidate genera. Mammals share their 18S, but not their mitochondria."""
    genera = {s.organism for s in matching if exact[s].mean() >= MIN_GENUS_MATCH_FRACTION}
    if mito_genera := {s.organism for s in matching if s.molecule in MITOCHONDRIAL}:
        genera -= {s.organism for s in exact if s.molecule in MITOCHONDRIAL} - mito_genera
    return genera
