"""The size of the transcriptome, so that one absolute limit suits mammals, yeast and bacteria."""

import numpy as np

from rnaverdict.verdict.peers import Peers

# About the number of genes that an animal or plant tissue expresses, whatever is annotated.
MAX_GENES = 20_000
# Few detected genes at a high depth indicate a failed library, not a small transcriptome.
MIN_GENES, MAX_FRAGMENTS_PER_GENE = 2_000, 1_000
# The metrics of usable fragments, from the most to the least exact.
DEPTH_METRICS = ["exonic_reads", "unique_reads", "post_trim_reads", "sequenced_reads"]


def estimate_transcriptome_size(peers: Peers) -> np.ndarray:
    """Return for each row the annotation's gene count, or else the peers' max detected.

    The result is at most `MAX_GENES`, and NaN if unknown.
    """
    cohort = peers.cohort
    for gene_table in (cohort.genes, cohort.counts):
        if gene_table is not None:
            return np.full(len(peers.table), min(len(gene_table), MAX_GENES), dtype=float)
    detected = peers.table["detected_genes"].to_numpy(float)
    depth = coalesce_metrics(peers, DEPTH_METRICS)
    estimates = np.fmax(detected, np.minimum(depth / MAX_FRAGMENTS_PER_GENE, MIN_GENES))
    estimates[np.isnan(detected)] = np.nan
    peer_estimates = np.sort(estimates[peers.is_peer & ~np.isnan(estimates)])[::-1]
    if len(peer_estimates) == 0:
        return estimates.clip(1, MAX_GENES)
    # The peer with the max gets the second highest, if any, and not its own value.
    is_max = peers.is_peer & (estimates == peer_estimates[0])
    return np.where(is_max, peer_estimates[:2][-1], peer_estimates[0]).clip(1, MAX_GENES)


def coalesce_metrics(peers: Peers, metrics: list[str]) -> np.ndarray:
    """Return for each row of `peers.table` the first non-NaN value among `metrics`."""
    return peers.table[metrics].astype(float).bfill(axis=1).iloc[:, 0].to_numpy()
