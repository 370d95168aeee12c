"""Attribution of fragments to the host and to a minimal set of organisms, chosen greedily.

Reads from only a conserved region can be attributed to a relative.
"""

from typing import NamedTuple

import numpy as np

from rnaverdict.measure.screen.kmers import KmerTable

# Owner IDs in the index. ORGANISMS_FILE lists those from FIRST_ORGANISM on, each with its kind.
HOST_RRNA, GENOME, FIRST_ORGANISM = range(3)
ORGANISMS_FILE = "organisms.json"
RELATIVE = "relative"  # a kind whose fragments count as the host's rRNA

# An owner explains a fragment if its score is at least this fraction of the best score.
MIN_ASSIGNMENT_RATIO = 2 / 3
# A sample's strain is rarely the panel's, and its divergent reads must not identify more genera. So
# a fragment is no further evidence once an identified organism has this fraction of its best score.
MIN_SIMILARITY_RATIO = 1 / 3
# An organism is identified if it scores best on this many distinct fragments, each with this
# fraction of its probes matching.
MIN_FRAGMENTS, MIN_PROBE_FRACTION = 3, 1 / 4


class Attribution(NamedTuple):
    """The fragment counts of host rRNA and of each identified organism."""

    own_rrna: int
    organisms: dict[int, int]  # fragments, by index in ORGANISMS_FILE


def attribute_fragments(probes: np.ndarray, table: KmerTable, organism_count: int) -> Attribution:
    """Attribute the rows of `probes`, one per fragment with a non-host k-mer, to their owners."""
    first_owners = table.find_first_owners(probes)
    scores = table.count_hits_by_owner(probes, FIRST_ORGANISM + organism_count)[:, FIRST_ORGANISM:]
    best_scores = scores.max(axis=1)
    min_scores = np.ceil(MIN_ASSIGNMENT_RATIO * best_scores).astype(np.uint8)
    is_foreign = np.sum(first_owners < FIRST_ORGANISM, axis=1) < min_scores
    is_strong = best_scores >= MIN_PROBE_FRACTION * probes.shape[1]
    is_distinct = np.zeros(len(probes), bool)
    is_distinct[np.unique(probes, axis=0, return_index=True)[1]] = True

    is_assigned = np.zeros(len(probes), bool)
    counts = {}
    evidence_rows = np.flatnonzero(is_foreign & is_strong & is_distinct)
    votes = (scores[evidence_rows] == best_scores[evidence_rows, None]).sum(axis=0)
    while votes.max() >= MIN_FRAGMENTS:
        organism = int(votes.argmax())
        is_explained = is_foreign & ~is_assigned & (scores[:, organism] >= min_scores)
        counts[organism] = int(is_explained.sum())
        is_assigned |= is_explained
        is_similar = (
            scores[evidence_rows, organism] >= MIN_SIMILARITY_RATIO * best_scores[evidence_rows]
        )
        removed_rows, evidence_rows = evidence_rows[is_similar], evidence_rows[~is_similar]
        votes -= (scores[removed_rows] == best_scores[removed_rows, None]).sum(axis=0)
    is_host_rrna = (first_owners == HOST_RRNA).any(axis=1) & ~is_foreign
    return Attribution(int(is_host_rrna.sum()), counts)
