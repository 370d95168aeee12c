"""The default rule on real tables: python tests/benchmarks/cells_real.py [--stability]

Labels are those of each table's authors. The comparator is a 3-MAD filter of each sample.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from rnaverdict import cell_qc

DATA_DIRECTORY = Path(__file__).resolve().parents[3] / "shared" / "data" / "cells"
MIN_TYPE_CELLS = 50
OUTLIER_DIRECTIONS = {"log_counts": -1, "log_feats": -1, "logit_mito": 1}


def iter_real_tables():
    """Yield each table's name, cells and truth (`label`, and `bad` if available)."""
    for directory in sorted(DATA_DIRECTORY.glob("real/*/")):
        cells, truth = pd.read_table(directory / "cells.tsv.gz"), directory / "truth.tsv.gz"
        labels = pd.read_table(truth) if truth.exists() else cells[[]]
        yield directory.name, cells, labels.reindex(columns=["label", "bad"])
    cells = pd.read_table(DATA_DIRECTORY / "tables" / "Shekhar.tsv.gz")
    types = cells["cluster"].replace({"Doublets/Contaminants": None})
    yield "Shekhar", cells, pd.DataFrame({"label": types, "bad": np.nan})


def apply_mad_filter(cells):
    metrics = cells.filter(OUTLIER_DIRECTIONS)
    deviations = metrics - metrics.groupby(cells["sample_id"]).transform("median")
    limits = 3 * 1.4826 * deviations.abs().groupby(cells["sample_id"]).transform("median")
    return (deviations * pd.Series(OUTLIER_DIRECTIONS)[deviations.columns] > limits).any(axis=1)


def compute_f1(removed, truth):
    scored = truth["bad"].notna()
    removed, bad = removed[scored], truth["bad"][scored] == 1
    return 2 * (removed & bad).sum() / (removed.sum() + bad.sum()) if scored.any() else np.nan


def compute_max_type_loss(removed, truth):
    good = (truth["bad"] == 0) | truth["bad"].isna().all()
    types = removed.groupby(truth["label"].where(good)).agg(["mean", "size"])
    return 100 * types["mean"][types["size"] >= MIN_TYPE_CELLS].max()


def compute_jaccard(a, b):
    return (a & b).sum() / (a | b).sum() if (a | b).any() else 1.0


def measure_stability(table, removed, rule):
    def compute_overlap(rows, seed):
        rerun_calls = cell_qc(rows, seed=seed, rule=rule).cells["outlier"]
        return compute_jaccard(rerun_calls, removed[rows.index])

    overlaps = {f"{rule}: shuffled": compute_overlap(table.sample(frac=1, random_state=0), 2)}
    samples = table["sample_id"].unique()
    if len(samples) >= 4 and rule == "posterior":
        overlaps["one left out"] = min(
            compute_overlap(table[table["sample_id"] != s], 0) for s in samples
        )
    return overlaps


def main(include_stability):
    rows = {}
    for name, table, truth in iter_real_tables():
        cells = cell_qc(table).cells
        own_calls, mad_calls = cells["outlier"], apply_mad_filter(cells)
        rows[name] = {
            "removed %": 100 * own_calls.mean(),
            "F1": compute_f1(own_calls, truth),
            "3-MAD F1": compute_f1(mad_calls, truth),
            "worst type %": compute_max_type_loss(own_calls, truth),
            "3-MAD worst type %": compute_max_type_loss(mad_calls, truth),
        }
        if include_stability:
            rows[name] |= measure_stability(table, own_calls, "posterior")
            rows[name] |= measure_stability(
                table, cell_qc(table, rule="chi2").cells["outlier"], "chi2"
            )
    print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    main("--stability" in sys.argv)
