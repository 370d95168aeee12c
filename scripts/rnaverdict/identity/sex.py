"""Infer sex from the expression of XIST and of the Y genes, for human and mouse."""

import numpy as np
import pandas as pd

from rnaverdict.readers.count_metrics import build_role_masks

# Excluded from a sample's total, since genes such as globin can make up 90% of it.
TOP_GENES, MAX_TOP_FRACTION = 100, 0.01
# Counts per million of the remaining total. The genes of a sample's own sex reach several hundred.
MIN_PRESENT_CPM, MIN_DECISIVE_CPM = 20, 40
MIN_READS = 10
# Relative to the median of that sex. Lower levels are index hopping and misaligned reads.
MIN_FRACTION_OF_EXPECTED = 0.03
# A single Y gene can receive misaligned reads from its X homolog.
MAX_SINGLE_Y_GENE_FRACTION = 0.99
SAMPLES_PER_BLOCK = 200


def infer_sex(
    expression: pd.DataFrame, names: pd.Series | None, *, is_counts: bool
) -> pd.DataFrame:
    """Return each sample's `xist` and `y` levels and `sex`: male, female, mixed or undetermined.

    A level is NaN if `expression` lacks its genes; if it lacks both sets, there are no rows.
    `names` has the gene symbols by gene id.
    """
    ids = expression.index
    symbols = None if names is None else names.reindex(ids).fillna("").tolist()
    masks = build_role_masks(ids.astype(str).tolist(), symbols)
    # A single Y gene symbol may be a homolog's, in an animal with no Y.
    if not masks["xist"].any() and masks["y"].sum() < 2:
        return pd.DataFrame(columns=["xist", "y", "sex"])
    xist_genes, y_genes = (expression[masks[role]].to_numpy(float) for role in ("xist", "y"))
    reads = np.array([xist_genes.sum(axis=0), y_genes.sum(axis=0)])
    levels = reads * 1e6 / _sum_excluding_top_genes(expression).clip(np.finfo(float).eps)

    is_present = (levels >= MIN_PRESENT_CPM) & (reads >= MIN_READS * is_counts)
    if len(y_genes) > 2:
        is_present[1] &= y_genes.max(axis=0) <= MAX_SINGLE_Y_GENE_FRACTION * reads[1]
    for own, other in ((0, 1), (1, 0)):
        is_dominant = is_present[own] & (levels[own] > levels[other])
        expected = np.median(levels[own, is_dominant]) if is_dominant.any() else levels[other]
        is_present[own] &= levels[own] >= MIN_FRACTION_OF_EXPECTED * expected
    has_xist, has_y = is_present & (levels >= MIN_DECISIVE_CPM)
    sex = np.select(
        [is_present.all(axis=0), has_xist, has_y], ["mixed", "female", "male"], "undetermined"
    )
    levels[[not len(xist_genes), not len(y_genes)]] = np.nan
    return pd.DataFrame({"xist": levels[0], "y": levels[1], "sex": sex}, expression.columns)


def _sum_excluding_top_genes(expression: pd.DataFrame) -> np.ndarray:
    top_count = min(TOP_GENES, int(MAX_TOP_FRACTION * len(expression)))
    totals = []
    for start in range(0, expression.shape[1], SAMPLES_PER_BLOCK):
        block = expression.iloc[:, start : start + SAMPLES_PER_BLOCK].to_numpy(np.float32).T
        rest = np.partition(block, -top_count - 1, axis=1)[:, : len(expression) - top_count]
        totals.append(rest.sum(axis=1, dtype=float))
    return np.concatenate(totals)
