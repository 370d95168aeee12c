"""The PCA of expression, the samples' correlations, and each sample against the centroid."""

import base64
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rnaverdict.verdict.result import Judgement

PCA_GENES = 1000
MIN_SAMPLES = 3
# The page holds one byte for each sample and gene drawn, so large cohorts show fewer genes.
MAX_CENTROID_BYTES = 1_500_000
CENTROID_GENE_RANGE = (300, 3000)
STEPS_PER_LOG2 = 12
MAX_LABELS = 40
# With more samples, a cell of the heatmap is under two pixels wide.
MAX_HEATMAP_SAMPLES = 300
# In log2(CPM + 1). Below it, counting noise dominates the correlation.
MIN_EXPRESSED_LEVEL = 1
VALUES_PER_BLOCK = 2_000_000


@dataclass(frozen=True)
class LazyLogCpm:
    """log2(CPM + 1), computed by block, since a count matrix can fill most of the memory."""

    values: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    to_cpm: np.ndarray

    @classmethod
    def from_expression(cls, expression: pd.DataFrame, genes: pd.Index) -> LazyLogCpm:
        """Wrap the rows `genes` of `expression`, without the samples that sum to zero."""
        values = expression.to_numpy(float)
        totals = values.sum(axis=0)
        columns = np.flatnonzero(totals > 0)
        return cls(values, expression.index.get_indexer(genes), columns, 1e6 / totals[columns])

    def get_block(self, genes: Any, samples: Any = slice(None)) -> np.ndarray:
        """Return log2(CPM + 1) at the indices `genes` and `samples`."""
        block = self.values[np.ix_(self.rows[genes], self.columns[samples])]
        return np.log2(1 + block * self.to_cpm[samples], dtype=np.float32)

    def compute_moments(self) -> np.ndarray:
        """Return three rows: each gene's mean, variance and maximum."""
        block_size = max(1, VALUES_PER_BLOCK // len(self.columns))
        blocks = (
            self.get_block(slice(start, start + block_size))
            for start in range(0, len(self.rows), block_size)
        )
        return np.hstack([[b.mean(axis=1), b.var(axis=1), b.max(axis=1)] for b in blocks])


def build_expression_map(judgement: Judgement) -> dict[str, Any] | None:
    """Return the expression plots of `judgement` as JSON data; None without expression.

    A baseline with expression provides the centroid and is included in the PCA.
    """
    query = judgement.cohort.expression
    baseline = judgement.reference.expression if judgement.reference else None
    if query is None:
        return None
    genes = (
        query.index if baseline is None else query.index.intersection(baseline.index, sort=False)
    )
    parts = [
        LazyLogCpm.from_expression(table, genes) for table in (query, baseline) if table is not None
    ]
    if genes.empty or not len(parts[0].columns):
        return None
    parts = [part for part in parts if len(part.columns)]
    sizes = [len(part.columns) for part in parts]
    if sum(sizes) < 2:
        return None
    means, variances, maxima = np.stack([part.compute_moments() for part in parts], axis=1)
    mean = np.average(means, axis=0, weights=sizes)
    variance = np.average(variances + (means - mean) ** 2, axis=0, weights=sizes)
    samples = query.columns[parts[0].columns]
    is_pass = judgement.verdicts.set_index("sample")["verdict"][samples].eq("PASS").to_numpy()
    centroid = pd.Series(means[-1], genes)
    return {
        "samples": list(samples),
        "pca": _compute_pca(parts, variance),
        "correlation": _compute_correlation_heatmap(parts[0], means[0], is_pass),
        "centroid": _build_centroid_plot(parts[0], centroid, maxima.max(axis=0), judgement),
    }


def _compute_pca(parts: list[LazyLogCpm], variance: np.ndarray) -> dict[str, Any] | None:
    """Return the first two principal components of the genes with the highest `variance`."""
    ranked = np.argsort(-variance, kind="stable")[:PCA_GENES]
    genes = ranked[variance[ranked] > np.finfo(np.float32).eps]
    levels = np.hstack([part.get_block(genes) for part in parts]).astype(float)
    if levels.shape[1] < MIN_SAMPLES or len(genes) < 2:
        return None
    centered = levels - levels.mean(axis=1, keepdims=True)
    # Either cross product gives the components, and the smaller one is faster.
    by_gene = len(centered) < centered.shape[1]
    eigenvalues, vectors = np.linalg.eigh(
        centered @ centered.T if by_gene else centered.T @ centered
    )
    eigenvalues, vectors = eigenvalues[::-1].clip(0), vectors[:, ::-1][:, :2]
    points = centered.T @ vectors if by_gene else vectors * np.sqrt(eigenvalues[:2])
    # The sign of a component is arbitrary; fix it, so that a rerun draws the same picture.
    points *= np.sign(points[np.abs(points).argmax(axis=0), [0, 1]])
    query_count = len(parts[0].columns)
    return {
        "genes": len(genes),
        "explained_pct": (100 * eigenvalues[:2] / eigenvalues.sum()).round(1).tolist(),
        "points": points[:query_count].round(2).tolist(),
        "reference_points": points[query_count:].round(2).tolist(),
    }


def _compute_correlation_heatmap(
    levels: LazyLogCpm, mean: np.ndarray, is_pass: np.ndarray
) -> dict[str, Any] | None:
    """Return Pearson's r between samples, clustered by average linkage.

    The key `order` indexes the samples that have expression.
    """
    from scipy.cluster.hierarchy import leaves_list, linkage

    flagged_indices = _subsample_evenly(
        np.flatnonzero(~is_pass), max(MAX_HEATMAP_SAMPLES // 2, MAX_HEATMAP_SAMPLES - is_pass.sum())
    )
    plotted_indices = np.sort(
        [
            *flagged_indices,
            *_subsample_evenly(np.flatnonzero(is_pass), MAX_HEATMAP_SAMPLES - len(flagged_indices)),
        ]
    )
    genes = np.flatnonzero(mean >= MIN_EXPRESSED_LEVEL)
    if len(genes) < MIN_SAMPLES:
        return None
    block = levels.get_block(genes, plotted_indices)
    varies = np.ptp(block, axis=0) > 0
    if varies.sum() < MIN_SAMPLES:
        return None
    r = np.corrcoef(block[:, varies], rowvar=False)
    pairs = r[np.triu_indices(len(r), 1)]
    order = leaves_list(linkage((1 - pairs).clip(0), "average"))
    return {
        "genes": len(genes),
        # One failed library would otherwise span the whole color scale.
        "range": np.quantile(pairs, [0.02, 1]).round(3).tolist(),
        "order": plotted_indices[varies][order].tolist(),
        "values": r[np.ix_(order, order)].round(3).tolist(),
    }


def _subsample_evenly(items: np.ndarray, max_count: int) -> np.ndarray:
    return items[np.linspace(0, len(items) - 1, min(max_count, len(items))).round().astype(int)]


def _build_centroid_plot(
    levels: LazyLogCpm, centroid: pd.Series, maxima: np.ndarray, judgement: Judgement
) -> dict[str, Any]:
    """Encode the marked genes, then others evenly spaced over the ranks of `centroid`."""
    genes = judgement.cohort.genes
    kinds = {g: kind for kind, ids in judgement.marked_genes.items() for g in ids[:MAX_LABELS]}
    marked_ids = [gene for gene in kinds if gene in centroid.index]
    expressed = np.flatnonzero(maxima > 0)
    ranked = expressed[np.argsort(centroid.to_numpy()[expressed], kind="stable")]
    sampled_indices = _subsample_evenly(
        ranked, int(np.clip(MAX_CENTROID_BYTES // len(levels.columns), *CENTROID_GENE_RANGE))
    )
    plotted_indices = [*centroid.index.get_indexer(marked_ids), *sampled_indices]
    names = {} if genes is None else genes["gene_name"].dropna().to_dict()
    return {
        "steps_per_log2": STEPS_PER_LOG2,
        "highest": round(float(maxima.max()), 2),
        "genes_shown": len(sampled_indices),
        "genes_expressed": len(ranked),
        "labels": [[names.get(gene) or gene, kinds[gene]] for gene in marked_ids],
        "mean": _encode_levels(centroid.to_numpy()[plotted_indices]),
        "levels": [_encode_levels(column) for column in levels.get_block(plotted_indices).T],
    }


def _encode_levels(levels: np.ndarray) -> str:
    return base64.b64encode(np.round(levels * STEPS_PER_LOG2).astype(np.uint8).tobytes()).decode()
