"""Detect one library under two sample names, from gene counts.

Two sequencings of one library differ by sampling noise alone: their index of dispersion, the mean
squared binomial z-score of a gene, is 1. It is lower for files that share reads, and 0 for copies.
Separate libraries, even of one RNA, differ by a few percent more in their highest-count genes.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtr

TOP_GENES, MIN_GENES, MIN_READS = 300, 5, 20
NEIGHBOR_COUNT = 4
MAX_SHARED_DISPERSION, MAX_SHARED_P_VALUE = 0.6, 1e-9
# To be called resequenced, the counts must exclude that a gene varies by more than this.
MAX_VARIATION, MIN_GENES_FOR_VARIATION, Z = 0.02, 100, 3.0
MAX_COPY_DISPERSION = 0.01


class DuplicateLibraryPair(NamedTuple):
    """Two samples that are the same library."""

    sample: str
    other: str
    share_reads: bool  # False for two sequencings


def find_duplicate_libraries(counts: pd.DataFrame) -> list[DuplicateLibraryPair]:
    """Return the pairs of columns of `counts` that share reads or are one library resequenced."""
    matrix = counts.to_numpy()
    top_genes = np.argsort(-matrix.sum(axis=1))[:TOP_GENES]
    top_counts = matrix[top_genes].T.astype(float)
    dispersions, resequenced = {}, []
    for pair in _find_nearest_pairs(top_counts):
        dispersion, gene_count, information = _compute_dispersion(
            top_counts[pair[0]], top_counts[pair[1]]
        )
        if gene_count < MIN_GENES:
            continue
        margin = Z * np.sqrt(2 / gene_count)
        # A difference of two logarithms has twice the variance of each.
        is_precise = (max(dispersion - 1, 0) + margin) / information <= 2 * MAX_VARIATION**2
        if (
            dispersion <= MAX_SHARED_DISPERSION
            and chdtr(gene_count - 1, dispersion * (gene_count - 1)) < MAX_SHARED_P_VALUE
        ):
            dispersions[pair] = dispersion
        elif dispersion <= 1 + margin and gene_count >= MIN_GENES_FOR_VARIATION and is_precise:
            resequenced.append(pair)

    # If most samples seem to share reads, the counts were scaled down, so report only copies.
    is_scaled = len({sample for pair in dispersions for sample in pair}) > max(
        len(top_counts) / 2, 4
    )
    shared = [
        pair
        for pair, dispersion in dispersions.items()
        if not is_scaled or dispersion < MAX_COPY_DISPERSION
    ]
    # Likewise, many samples with no variation between them are averages or a simulation.
    partner_counts = np.bincount(np.ravel(resequenced).astype(int), minlength=len(top_counts))
    exclusive_pairs = [pair for pair in resequenced if (partner_counts[list(pair)] == 1).all()]
    names = counts.columns
    return [
        DuplicateLibraryPair(names[a], names[b], (a, b) in dispersions)
        for a, b in sorted(shared + exclusive_pairs)
    ]


def _find_nearest_pairs(counts: np.ndarray) -> list[tuple[int, int]]:
    """Pair each sample with its `NEIGHBOR_COUNT` nearest neighbors by Hellinger distance."""
    roots = np.sqrt(counts / counts.sum(axis=1, keepdims=True).clip(1))
    similarity = roots @ roots.T
    np.fill_diagonal(similarity, -1)
    neighbor_count = min(NEIGHBOR_COUNT, len(counts) - 1)
    nearest = np.argpartition(-similarity, neighbor_count, axis=1)[:, :neighbor_count]
    return sorted({(min(a, b), max(a, b)) for a, row in enumerate(nearest.tolist()) for b in row})


def _compute_dispersion(first: np.ndarray, second: np.ndarray) -> tuple[float, int, float]:
    """Return the index of dispersion, the gene count used, and their mean binomial variance."""
    totals = first + second
    first_fraction = first.sum() / max(totals.sum(), 1)
    variance = totals * first_fraction * (1 - first_fraction)
    is_informative = variance >= MIN_READS / 4
    if is_informative.sum() < MIN_GENES:
        return np.nan, 0, np.nan
    squared_z_scores = (first - first_fraction * totals)[is_informative] ** 2 / variance[
        is_informative
    ]
    return (
        float(squared_z_scores.mean()),
        int(is_informative.sum()),
        float(variance[is_informative].mean()),
    )
