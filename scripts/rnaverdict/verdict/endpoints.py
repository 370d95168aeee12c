"""The three endpoints of Hamilton et al. (QC-DR). Each is at most 1, and high is good."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rnaverdict.schema.errors import InputError, format_name_list
from rnaverdict.verdict.expression import compute_log_cpm

ENDPOINTS = {
    "msc": "Mean sample correlation (MSC)",
    "ugp": "Unique genomic positions (UGP)",
    "cts": "Cell type score (CTS)",
}
UGP_LIMIT = 2_000_000


def compute_endpoints(
    metrics: pd.DataFrame,
    counts: pd.DataFrame | None,
    *,
    genes: pd.DataFrame | None = None,
    markers: Sequence[str] | None = None,
    contaminants: Sequence[str] | None = None,
    ugp_limit: float = UGP_LIMIT,
    baseline_counts: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Return `msc`, `ugp` and `cts` for each row of `metrics`, NaN if not measurable.

    `counts` is genes by samples. With `baseline_counts`, MSC is against the baseline's mean.
    """
    table = pd.DataFrame(np.nan, metrics.index, list(ENDPOINTS))
    table["ugp"] = compute_ugp(metrics, ugp_limit)
    if counts is not None:
        table["msc"] = compute_msc(counts, baseline_counts)
        if markers and contaminants:
            table["cts"] = compute_cts(counts, genes, markers, contaminants)
    return table


def compute_msc(counts: pd.DataFrame, baseline_counts: pd.DataFrame | None) -> pd.Series:
    """Return Pearson's r of each sample's log2(CPM + 1) with the mean over samples."""
    if baseline_counts is not None:
        shared_genes = counts.index.intersection(baseline_counts.index, sort=False)
        counts, baseline_counts = counts.loc[shared_genes], baseline_counts.loc[shared_genes]
    expression = compute_log_cpm(counts).to_numpy()
    background = (
        expression if baseline_counts is None else compute_log_cpm(baseline_counts).to_numpy()
    )
    is_measured = ~np.isnan(background).any(axis=0)
    # A single sample would be compared with itself.
    if len(counts) < 2 or is_measured.sum() < (2 if baseline_counts is None else 1):
        return pd.Series(np.nan, counts.columns)
    centroid = background.mean(axis=1, where=is_measured)
    centroid -= centroid.mean()
    # By sample, since a centered copy of a large matrix would raise the peak memory.
    sums_of_squares = len(expression) * np.array([sample.var() for sample in expression.T])
    scale = np.sqrt(sums_of_squares * (centroid @ centroid))
    correlation = centroid @ expression / np.where(scale > 0, scale, np.nan)
    return pd.Series(correlation.clip(-1, 1), counts.columns)


def compute_ugp(metrics: pd.DataFrame, limit: float) -> pd.Series:
    """Return log(min(U, `limit`)) / log(`limit`), for U unique positions."""
    if not 1 < limit < np.inf:
        raise InputError(f"ugp_limit is {limit}. Give a number of positions, such as {UGP_LIMIT}.")
    positions = metrics["unique_positions"].astype(float)
    return np.log(positions.clip(1, limit)) / np.log(limit)


def compute_cts(
    counts: pd.DataFrame,
    genes: pd.DataFrame | None,
    markers: Sequence[str],
    contaminants: Sequence[str],
) -> pd.Series:
    """Return M / (M + C), for the mean counts M of `markers` and C of `contaminants`."""
    marker_ids = _require_gene_ids(markers, "marker", counts.index, genes)
    contaminant_ids = _require_gene_ids(contaminants, "contaminant", counts.index, genes)
    if overlap := list(marker_ids.intersection(contaminant_ids)):
        raise InputError(
            f"{format_name_list(overlap)}: both a marker and a contaminant. Keep it in one list."
        )
    # The library's size cancels, so counts give what CPM would.
    marker, contaminant = counts.loc[marker_ids].mean(), counts.loc[contaminant_ids].mean()
    return marker / (marker + contaminant).replace(0, np.nan)


def find_genes(gene_list: Sequence[str], ids: pd.Index, genes: pd.DataFrame | None) -> pd.Index:
    """Return the `ids` in `gene_list`, by id or name, ignoring case and Ensembl version."""
    keys = _normalize_gene_names(pd.Index(gene_list, dtype=object))
    is_match = _normalize_gene_names(ids).isin(keys)
    if genes is not None:
        is_match |= ids.isin(
            genes.index[_normalize_gene_names(pd.Index(genes["gene_name"].fillna(""))).isin(keys)]
        )
    return ids[is_match]


def _require_gene_ids(
    gene_list: Sequence[str], kind: str, ids: pd.Index, genes: pd.DataFrame | None
) -> pd.Index:
    matched_ids = find_genes(gene_list, ids, genes)
    if matched_ids.empty:
        raise InputError(
            f"No {kind} gene is in the counts: the list has {format_name_list(gene_list)}, and "
            f"the counts have {format_name_list(list(ids))}. List this annotation's gene names or "
            "ids."
        )
    return matched_ids


def _normalize_gene_names(names: pd.Index) -> pd.Index:
    return names.astype(str).str.casefold().str.replace(r"^(ens\w+)\.\d+$", r"\1", regex=True)
