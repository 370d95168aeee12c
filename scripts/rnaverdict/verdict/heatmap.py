"""The order in which the flag heatmap shows the samples."""

import numpy as np
import pandas as pd

FLAG_SCORES = {"warn": 0.5, "fail": 1.0}


def order_heatmap_rows(flags: pd.DataFrame) -> list[int]:
    """Return the row indices of `flags` in the order of the QC-DR paper's heatmap.

    Samples that fail several metrics come first, then those that fail one, then the rest. Each set
    is clustered by complete linkage on the Euclidean distance of its flags (0, 0.5 and 1).
    """
    from scipy.cluster.hierarchy import leaves_list, linkage

    scores = sum((flags == flag).to_numpy() * score for flag, score in FLAG_SCORES.items())
    fail_counts = np.minimum((flags == "fail").sum(axis=1).to_numpy(), 2)
    order: list[int] = []
    for count in np.unique(fail_counts)[::-1]:
        rows = np.flatnonzero(fail_counts == count)
        # Equal rows join at distance zero, so only the distinct patterns need clustering.
        patterns, pattern_indices = np.unique(np.asarray(scores)[rows], axis=0, return_inverse=True)
        leaves = leaves_list(linkage(patterns, "complete")) if len(patterns) > 1 else np.array([0])
        # The direction of the leaf order is arbitrary; start at the worse end.
        if patterns[leaves[0]].sum() < patterns[leaves[-1]].sum():
            leaves = leaves[::-1]
        order += rows[np.argsort(np.argsort(leaves)[pattern_indices], kind="stable")].tolist()
    return order
