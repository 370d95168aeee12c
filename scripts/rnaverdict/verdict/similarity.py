"""How well each sample's expression agrees with that of its peers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rnaverdict.verdict.peers import MIN_PEERS, MIN_RELIABLE_PEERS, Peers

MIN_MEAN_COUNT = 5
MIN_GENES, MAX_GENES = 20, 6000
# On the log scale all genes have similar weight, so an even subsample suffices.
MAX_LOG_GENES = 1000
PSEUDOCOUNT = 5
# Below this fraction of the median depth, counting noise alone makes a sample an outlier.
MIN_DEPTH_FRACTION = 1 / 3
SAMPLES_PER_BLOCK = 500


@dataclass(frozen=True)
class ExpressionProfiles:
    """The depth-normalized counts of the samples that are deep enough to compare."""

    rows: np.ndarray  # indices into `Peers.table`
    counts: np.ndarray  # `rows` by genes, scaled to the peers' median depth


def build_profiles(peers: Peers) -> ExpressionProfiles | None:
    """Return profiles of the most expressed genes, or None if there is too little data.

    Mitochondrial and rRNA genes are excluded, since they have their own causes.
    """
    cohorts = [cohort for cohort in (peers.cohort, peers.baseline) if cohort]
    matrices = [cohort.expression for cohort in cohorts if cohort.expression is not None]
    if len(matrices) < len(cohorts):
        return None
    peer_matrix = matrices[-1]
    is_measured = peer_matrix.columns.isin(cohorts[-1].measured.index)
    totals = pd.Series(peer_matrix.to_numpy().sum(axis=1, where=is_measured), peer_matrix.index)
    # `isin` is several times slower for Arrow strings.
    is_shared = matrices[0].index.unique().get_indexer(totals.index) >= 0
    totals = totals[(totals >= MIN_MEAN_COUNT * is_measured.sum()) & is_shared]
    if (genes := peers.cohort.genes) is not None:
        totals = totals.drop(genes.index[genes["is_mito"] | genes["is_rrna"]], errors="ignore")
    ranked_genes = totals.sort_index().sort_values(ascending=False, kind="stable").index
    # The top genes dominate on the square-root scale. The rest are subsampled evenly.
    top, rest = ranked_genes[: MAX_GENES // 2], ranked_genes[MAX_GENES // 2 :]
    selected_genes = top.append(rest[:: len(rest) // (MAX_GENES // 2) + 1])
    counts = np.vstack(
        [
            matrix.loc[selected_genes]
            .reindex(columns=cohort.measured.index, fill_value=0)
            .to_numpy(np.float32)
            .T
            for matrix, cohort in zip(matrices, cohorts, strict=True)
        ]
    )
    depths = counts.sum(axis=1, dtype=float)
    is_counted_peer = peers.is_peer & (depths > 0)
    if len(selected_genes) < MIN_GENES or is_counted_peer.sum() < 2:
        return None
    median_depth = np.median(depths[is_counted_peer])
    rows = np.flatnonzero(depths >= median_depth * MIN_DEPTH_FRACTION)
    return ExpressionProfiles(
        rows, counts[rows] * (median_depth / depths[rows, None]).astype(np.float32)
    )


def compute_best_correlation(peers: Peers) -> np.ndarray:
    """Return each row's max Pearson's r of log counts with a peer.

    If a baseline has the sample's group, only that group counts. Two samples of a second tissue
    match each other, so only a single one is an outlier.
    """
    correlations = np.full(len(peers.table), np.nan)
    if (profiles := peers.get_cached(build_profiles)) is None:
        return correlations
    stride = profiles.counts.shape[1] // MAX_LOG_GENES + 1
    levels = _standardize_rows(np.log(profiles.counts[:, ::stride] + PSEUDOCOUNT))
    groups, is_peer = peers.encode_strata("group")[profiles.rows], peers.is_peer[profiles.rows]
    # Ignore groups without a baseline: a swap could remove a good sample's only true replicate.
    groups[(np.bincount(groups, is_peer)[groups] < MIN_PEERS) | (peers.baseline is None)] = 0
    peer_indices = np.flatnonzero(is_peer)
    # A sample that is in the baseline too must not be its own peer.
    data_ids = peers.get_data_id_codes()[profiles.rows]
    peer_levels = levels[peer_indices].T
    for start in range(0, len(levels), SAMPLES_PER_BLOCK):
        block = np.arange(start, min(start + SAMPLES_PER_BLOCK, len(levels)))
        is_candidate = (groups[block, None] == groups[peer_indices]) | (groups[block, None] == 0)
        is_candidate &= data_ids[block, None] != data_ids[peer_indices]
        maxima = (levels[block] @ peer_levels).max(axis=1, where=is_candidate, initial=-np.inf)
        correlations[profiles.rows[block]] = np.where(np.isinf(maxima), np.nan, maxima)
    return correlations.round(4)


def compute_group_distance(peers: Peers) -> np.ndarray:
    """Return 1 - r between each sample's square-root counts and its group's median.

    The square root stabilizes counting noise. Bad replicates often resemble each other, which the
    best correlation cannot detect; but only a large group gives the expected distance.
    """
    distance = np.full(len(peers.table), np.nan)
    if (profiles := peers.get_cached(build_profiles)) is None:
        return distance
    groups, is_peer = peers.encode_strata("group")[profiles.rows], peers.is_peer[profiles.rows]
    for group in np.flatnonzero(np.bincount(groups, is_peer)[1:] >= MIN_RELIABLE_PEERS) + 1:
        members = groups == group
        roots = np.sqrt(profiles.counts[members], dtype=float)
        median_profile = np.median(roots[is_peer[members]], axis=0, keepdims=True)
        distance[profiles.rows[members]] = (
            1 - _standardize_rows(roots) @ _standardize_rows(median_profile)[0]
        )
    return distance.round(6)


def _standardize_rows(levels: np.ndarray) -> np.ndarray:
    """Center and scale the rows, so that the dot product of two is their correlation."""
    centered = levels - levels.mean(axis=1, keepdims=True, dtype=float)
    return centered / np.linalg.norm(centered, axis=1, keepdims=True).clip(np.finfo(float).tiny)
