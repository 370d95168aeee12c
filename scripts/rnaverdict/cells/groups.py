"""Cluster samples into groups that one mixture can describe.

R's SampleQC runs Louvain on the 5 nearest neighbors by MMD, which cannot isolate a single outlier
sample and splits homogeneous groups. Here dissimilar samples get no edge, and similar communities
are merged.
"""

from collections import Counter

import numpy as np

NEIGHBOR_COUNT = 5
# The mean shape distance is below this between samples of one kind, and above it between kinds.
MAX_SHAPE_DISTANCE = 0.15
# Small cohorts have a higher threshold, since a singleton group has no peers for comparison.
SMALL_COHORT_SIZE, SMALL_COHORT_MAX_SHAPE_DISTANCE = 10, 0.25
# A smaller sample's shape is too noisy to define a group, so it is assigned to the nearest one.
MIN_CELLS = 150


def cluster_samples(distances: np.ndarray, cell_counts: np.ndarray) -> np.ndarray:
    """Return each sample's group index, with groups ordered by descending size."""
    large_indices = np.flatnonzero(cell_counts >= MIN_CELLS)
    if not len(large_indices):
        return np.zeros(len(cell_counts), dtype=int)
    large_distances = distances[np.ix_(large_indices, large_indices)]
    max_distance = (
        MAX_SHAPE_DISTANCE
        if len(large_indices) > SMALL_COHORT_SIZE
        else SMALL_COHORT_MAX_SHAPE_DISTANCE
    )
    groups = [
        large_indices[members]
        for members in _merge_similar_groups(
            _find_communities(large_distances), large_distances, max_distance
        )
    ]
    # Do not assign small samples to singleton groups, which are the most likely to be abnormal.
    candidate_groups = [members for members in groups if len(members) > 1] or groups
    nearest = np.argmin(
        [distances[:, members].mean(axis=1) for members in candidate_groups], axis=0
    )
    labels = np.array([members[0] for members in candidate_groups])[nearest]
    for members in groups:
        labels[members] = members[0]
    ranks = {label: rank for rank, (label, _) in enumerate(Counter(labels).most_common())}
    return np.array([ranks[label] for label in labels])


def _find_communities(distances: np.ndarray) -> list[list[int]]:
    """Return the Louvain communities of the nearest-neighbor graph, without long edges."""
    import networkx as nx

    graph = nx.empty_graph(len(distances))
    for sample, row in enumerate(distances + np.diag(np.full(len(distances), np.inf))):
        for neighbor in np.argsort(row, kind="stable")[:NEIGHBOR_COUNT]:
            if row[neighbor] < MAX_SHAPE_DISTANCE:
                graph.add_edge(
                    sample, int(neighbor), weight=1 / (row[neighbor] + MAX_SHAPE_DISTANCE / 10)
                )
    return [sorted(members) for members in nx.community.louvain_communities(graph, seed=0)]


def _merge_similar_groups(
    groups: list[list[int]], distances: np.ndarray, max_distance: float
) -> list[list[int]]:
    """Merge `groups` by average linkage up to `max_distance`; Louvain splits even uniform data."""
    weights = np.zeros((len(groups), len(distances)))
    for row, members in zip(weights, groups, strict=True):
        row[members] = 1 / len(members)
    group_distances = weights @ distances @ weights.T
    np.fill_diagonal(group_distances, np.inf)
    while group_distances.min() <= max_distance:
        target, source = np.unravel_index(group_distances.argmin(), group_distances.shape)
        sizes = [len(groups[target]), len(groups[source])]
        group_distances[target] = group_distances[:, target] = np.average(
            group_distances[[target, source]], axis=0, weights=sizes
        )
        group_distances[source] = group_distances[:, source] = np.inf
        groups[target], groups[source] = groups[target] + groups[source], []
    return [members for members in groups if members]
