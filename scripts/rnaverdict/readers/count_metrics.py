"""Metrics from one library's gene counts, used by both engines and the importer."""

from collections.abc import Mapping, Sequence

import numpy as np

from rnaverdict.readers.gene_roles import ROLES, get_gene_role

TOP_GENE_COUNT = 20
_PCT_ROLES = ("mito", "rpl", "globin", "spike_in")
# Each has its own metric, and none reflects mRNA diversity.
_ROLES_EXCLUDED_FROM_TOP = ("mito", "rrna", "spike_in")


def build_role_masks(
    ids: Sequence[str], names: Sequence[str] | None = None
) -> dict[str, np.ndarray]:
    """Return a boolean mask over the genes `ids` for each of `ROLES`."""
    genes = zip(ids, [""] * len(ids) if names is None else names, strict=True)
    roles = np.array([get_gene_role(gene_id, name) or "" for gene_id, name in genes], dtype=str)
    return {role: roles == role for role in ROLES}


def compute_count_metrics(
    counts: np.ndarray, masks: Mapping[str, np.ndarray]
) -> dict[str, float | None]:
    """Return each role's percentage of `counts`, `top_genes_pct` and `detected_genes`.

    A percentage is None if its mask in `masks` selects no gene. `top_genes_pct` is the percentage
    in the 20 highest-count genes, after excluding mitochondrial genes, rRNA and spike-ins.
    """
    total = counts.sum()
    metrics: dict[str, float | None] = {
        f"{role}_pct": _compute_pct(counts[masks[role]].sum(), total) if masks[role].any() else None
        for role in _PCT_ROLES
    }
    sorted_counts = np.sort(
        counts[~np.any([masks[role] for role in _ROLES_EXCLUDED_FROM_TOP], axis=0)]
    )
    metrics["top_genes_pct"] = _compute_pct(
        sorted_counts[-TOP_GENE_COUNT:].sum(), sorted_counts.sum()
    )
    metrics["detected_genes"] = int(np.count_nonzero(counts))
    return metrics


def _compute_pct(part: float, total: float) -> float | None:
    return float(100 * part / total) if total else None
