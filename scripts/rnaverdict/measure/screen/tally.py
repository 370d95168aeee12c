"""The k-mer screen, which consumes one chunk of fragments at a time."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from rnaverdict.measure.fastq.chunks import Mates
from rnaverdict.measure.screen.attribution import (
    FIRST_ORGANISM,
    HOST_RRNA,
    ORGANISMS_FILE,
    RELATIVE,
    attribute_fragments,
)
from rnaverdict.measure.screen.kmers import NO_OWNER, KmerTable, extract_probes
from rnaverdict.measure.screen.thinning import StridedSample
from rnaverdict.schema.files import read_json
from rnaverdict.schema.record import ReadSummary

# Most fragments match nothing, or only the host. Of the rest, a systematic sample is attributed.
MAX_CANDIDATES = 10_000
# rDNA copies vary, so up to this fraction of an animal or plant host's rRNA may match another's.
MAX_CROSS_MATCH_FRACTION = 0.003


def read_index_digest(index: Path) -> str:
    """Return the SHA-256 digest stored in the index directory `index`."""
    return read_json(index / ORGANISMS_FILE)["digest"]


class KmerScreen:
    """A tally of host rRNA fragments and of candidate contaminant fragments."""

    def __init__(self, index: Path) -> None:
        """Load the directory `index`, which `write_index` wrote."""
        self.table = KmerTable.load(index)
        self.organisms: list[tuple[str, str]] = read_json(index / ORGANISMS_FILE)["organisms"]
        self.fragments = self.own_rrna = 0
        self.candidates = StridedSample(MAX_CANDIDATES)

    def add(self, mates: Mates, aligned: np.ndarray | None = None) -> None:
        """Screen `mates`. A fragment marked in `aligned` is the host's, whatever it matches."""
        probes = extract_probes(mates)
        self.fragments += len(probes)
        owners = self.table.find_first_owners(probes)
        hit_rows = np.flatnonzero(owners != NO_OWNER) // owners.shape[1]
        matching = np.flatnonzero(np.bincount(hit_rows))
        owners = owners[matching]
        is_candidate = ((owners >= FIRST_ORGANISM) & (owners != NO_OWNER)).any(axis=1)
        if aligned is not None:
            is_candidate &= ~aligned[matching]
        self.own_rrna += int(np.sum((owners == HOST_RRNA).any(axis=1) & ~is_candidate))
        candidates = matching[is_candidate]
        sampled_probes = probes[candidates[self.candidates.select_indices(len(candidates))]]
        # A BAM file can mix pairs and single reads.
        self.candidates.append_rows(np.tile(sampled_probes, 2 // len(mates)))

    def update_summary(self, summary: ReadSummary, insert_fraction: float = 1) -> None:
        """Add the rRNA and contaminant percentages to `summary`.

        The denominator is scaled by `insert_fraction`, so that adapter dimers do not dilute them.
        """
        own_rrna, contaminant_counts = self._attribute_candidates()
        screened_count = max(
            self.fragments * insert_fraction, own_rrna + sum(contaminant_counts.values())
        )
        if not screened_count:
            return
        ranked = sorted(contaminant_counts, key=contaminant_counts.__getitem__, reverse=True)
        percentages = [100 * contaminant_counts[organism] / screened_count for organism in ranked]
        summary.arrays["contaminants"] = {
            "organism": [name for name, _ in ranked],
            "fragments": [round(contaminant_counts[organism]) for organism in ranked],
            "pct": percentages,
            "kind": [kind for _, kind in ranked],
        }
        summary.labels["contaminant"] = ranked[0][0] if ranked else None
        summary.metrics["contaminant_pct"] = max(percentages, default=0)
        summary.metrics["rrna_sequence_pct"] = 100 * own_rrna / screened_count

    def _attribute_candidates(self) -> tuple[float, dict[tuple[str, str], float]]:
        """Return the fragment counts of host rRNA, and of each contaminant by (name, kind)."""
        if not self.candidates.item_count:
            return self.own_rrna, {}
        sample = self.candidates.get_rows()
        scale = self.candidates.item_count / len(sample)
        attribution = attribute_fragments(sample, self.table, len(self.organisms))
        own_rrna = self.own_rrna + scale * attribution.own_rrna
        contaminant_counts: dict[tuple[str, str], float] = defaultdict(float)
        for organism_index, count in attribution.organisms.items():
            name, kind = self.organisms[organism_index]
            if kind == RELATIVE:
                own_rrna += scale * count
            else:
                contaminant_counts[name, kind] += scale * count
        return own_rrna, {
            (name, kind): count
            for (name, kind), count in contaminant_counts.items()
            if kind not in ("animal", "plant") or count >= MAX_CROSS_MATCH_FRACTION * own_rrna
        }
