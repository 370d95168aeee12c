"""`cell_qc` on simulations and against R: python tests/benchmarks/cells_accuracy.py [PART...]

The parts are named in PARTS. `--first-seed N` moves the simulations to other seeds.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.metrics import adjusted_rand_score, f1_score

from rnaverdict import cell_qc
from rnaverdict.simulate.cells import METRICS, simulate_cells, simulate_leakage

sys.path.append(str(Path(__file__).parents[1]))
from cell_data import simulate_counted_cells

DATA_DIRECTORY = Path(__file__).resolve().parents[3] / "shared" / "data" / "cells"


def read_cell_table(name):
    return pd.read_csv(DATA_DIRECTORY / f"{name}.tsv.gz", sep="\t")


def print_scores(title, rows):
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def compute_scores(table, result):
    good = table["is_outlier"] == 0
    false_positives = result.cells["outlier"][good]
    true_groups = table.groupby("sample_id", sort=False)["true_group"].first()
    return {
        "F1": f1_score(~good, result.cells["outlier"]),
        "good lost %": 100 * false_positives.mean(),
        "worst type %": 100 * false_positives.groupby(table["true_celltype"]).mean().max(),
        "group ARI": adjusted_rand_score(true_groups, result.samples["group"]),
        "flagged %": 100 * (result.samples["verdict"] != "PASS").mean(),
    }


def benchmark_r_simulations(_):
    rows = {}
    for name in ("sim01", "sim02", "sim03", "sim04", "sim09", "sim11"):
        table = read_cell_table(f"simulated/{name}").merge(
            read_cell_table(f"simulated/{name}.truth")
        )
        # Up to 40% of a simulation's healthy cells exceed the default `max_mito`.
        result, default = cell_qc(table, max_mito=100), cell_qc(table).cells
        under_mito_limit = default["reason"] != "high_mito"
        rows[name] = compute_scores(table, result) | {
            "F1, default limit": f1_score(table["is_outlier"], default["outlier"]),
            "its ceiling": f1_score(table["is_outlier"], ~under_mito_limit | table["is_outlier"]),
            "F1 under it": f1_score(
                table["is_outlier"][under_mito_limit], default["outlier"][under_mito_limit]
            ),
            "chi2 F1": f1_score(table["is_outlier"], cell_qc(table, rule="chi2").cells["outlier"]),
        }
        if name == "sim01":
            r_mmd = read_cell_table("simulated/sim01.r_mmd").set_index("sample_id")
            pairs = np.triu_indices(len(r_mmd), 1)
            own_mmd = result.mmd.loc[r_mmd.index, r_mmd.index].to_numpy()[pairs]
            print(f"Spearman with R's MMDs: {spearmanr(own_mmd, r_mmd.to_numpy()[pairs])[0]:.3f}")
    print_scores("The R package's simulations (sim09 is t-distributed)", rows)


def benchmark_own_simulations(first_seed):
    for title, df, count in (("Gaussian", None, 10), ("t, 5 degrees of freedom", 5, 4)):
        seeds = range(first_seed, first_seed + count)
        tables = ((seed, simulate_cells(seed=seed, df=df)) for seed in seeds)
        print_scores(
            f"Own simulator, {title}",
            {seed: compute_scores(t, cell_qc(t, max_mito=100)) for seed, t in tables},
        )


def benchmark_other_damage(first_seed):
    for damage in ("scatter", "mito", "debris"):
        rows = {}
        for seed in range(first_seed, first_seed + 6):
            table = simulate_cells(cells=40_000, seed=seed, damage=damage)
            chi2 = cell_qc(table, rule="chi2").cells["outlier"]
            rows[seed] = compute_scores(table, cell_qc(table, max_mito=100)) | {
                "chi2 F1": f1_score(table["is_outlier"], chi2),
            }
        print_scores(f"Damage: {damage}", rows)


def benchmark_lost_molecules(first_seed):
    """Simulate leakage gene by gene, independently of the rule's leakage model."""
    rows = {}
    for loss in (0.5, 0.6, 0.7, 0.8, 0.9):
        rows[f"{loss:.0%} lost"] = scores = {}
        for mito in (80, 150, 400):
            kinds = (900, 4000, mito), (80, 4000 * (1 - loss), mito)
            samples = [simulate_counted_cells(*kinds, seed=first_seed + n) for n in range(4)]
            leaked, called = pd.concat(samples)["kind"] == 1, cell_qc(samples).cells["outlier"]
            scores[f"F1 at {mito / (4000 + mito):.0%} mito"] = f1_score(leaked, called)
    print_scores("Cells that lost molecules of their genes", rows)


def benchmark_bad_sample(first_seed):
    rows = {}
    for seed in range(first_seed, first_seed + 20):
        rng = np.random.default_rng(seed)
        table = simulate_cells(cells=30_000, groups=1 + seed % 2, seed=seed)
        in_first_sample = table["sample_id"] == table["sample_id"].iloc[0]
        good = table.index[in_first_sample & (table["is_outlier"] == 0)]
        damaged = rng.choice(good, len(good) - round(0.7 * in_first_sample.sum()), replace=False)
        table.loc[damaged, METRICS] = simulate_leakage(
            rng, table.loc[damaged, METRICS].to_numpy(), 0.5
        )
        good = good.difference(damaged)
        result = cell_qc(table, max_mito=100)
        rows[seed] = {
            "good lost %": 100 * result.cells["outlier"][good].mean(),
            "excluded %": result.samples["outlier_pct"][0],
            "flagged": float(result.samples["verdict"][0] != "PASS"),
            "chi2 good lost %": 100 * cell_qc(table, rule="chi2").cells["outlier"][good].mean(),
        }
    print_scores("One sample with 30% leaking cells", rows)


def benchmark_overlap_with_r(_):
    rows = {}
    for name in ("Shekhar", "Zeisel", "hgsoc", "citeseq"):
        table = read_cell_table(f"tables/{name}")
        # For citeseq there are only the authors' calls, made with K = 2.
        r_calls = (
            table["outlier"]
            if name == "citeseq"
            else read_cell_table(f"tables/{name}.r_calls")["outlier_K1"]
        )
        own_calls = cell_qc(table, rule="chi2", k=2 if name == "citeseq" else 1).cells["outlier"]
        rows[name] = {
            "Jaccard": (own_calls & (r_calls == 1)).sum() / (own_calls | (r_calls == 1)).sum(),
            "R %": 100 * r_calls.mean(),
            "chi2 %": 100 * own_calls.mean(),
            "default %": 100 * cell_qc(table).cells["outlier"].mean(),
        }
    print_scores("The chi-squared rule against R", rows)


PARTS = {
    part.__name__.removeprefix("benchmark_"): part
    for part in (
        benchmark_r_simulations,
        benchmark_own_simulations,
        benchmark_other_damage,
        benchmark_lost_molecules,
        benchmark_bad_sample,
        benchmark_overlap_with_r,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--first-seed", type=int, default=5000)
    arguments = parser.parse_args()
    for name in arguments.parts:
        PARTS[name](arguments.first_seed)
