"""Two generators of small single-cell experiments with known ground truth.

`simulate_experiment` uses SampleQC's covariance and the simulator's leak, which the posterior rule
models: it validates the fit, not the model. `simulate_counted_cells` is independent of the package,
and samples molecules per gene.
"""

import numpy as np
import pandas as pd

from rnaverdict.simulate.cells import METRICS, WITHIN_TYPE, simulate_leakage

MAIN_TYPE = (3.8, 3.4, -3.5)
GENE_COUNT = 3000


def make_leak_function(loss):
    return lambda rng, values: simulate_leakage(rng, values, loss)


def simulate_experiment(
    types=((1, MAIN_TYPE),),
    *,
    sample_count=4,
    cell_count=800,
    damaged_fraction=0.08,
    damage=None,
    seed=0,
):
    """Simulate a table of metrics from `types`, a sequence of (proportion, mean).

    `cell_count` and `damaged_fraction` are scalars, or have one value per sample.
    """
    rng = np.random.default_rng(seed)
    proportions, means = zip(*types, strict=True)
    frames = []
    sizes, damaged_fractions = (
        np.broadcast_to(cell_count, sample_count),
        np.broadcast_to(damaged_fraction, sample_count),
    )
    for index, (size, sample_fraction) in enumerate(zip(sizes, damaged_fractions, strict=True)):
        kind = rng.choice(len(types), size, p=proportions)
        values = np.array(means)[kind] + rng.multivariate_normal(np.zeros(3), WITHIN_TYPE, size)
        values += rng.normal(0, [0.08, 0.08, 0.25])
        is_damaged = rng.random(size) < sample_fraction
        values[is_damaged] = (damage or make_leak_function(0.5))(rng, values[is_damaged])
        frame = pd.DataFrame(values, columns=METRICS)
        frames.append(frame.assign(sample_id=f"s{index}", kind=kind, bad=is_damaged))
    table = pd.concat(frames, ignore_index=True)
    return table.assign(cell_id="c" + table.index.astype(str))


def simulate_counted_cells(*populations, seed=0):
    """Simulate one sample from (cell count, nuclear-gene molecules, mito molecules) tuples.

    The molecule counts are medians. Genes follow Zipf's law, so features decrease more slowly than
    counts, as in real cells.
    """
    rng = np.random.default_rng(seed)
    profile = 1 / np.arange(10, GENE_COUNT + 10)
    frames = []
    for kind, (cell_count, molecules, mito_molecules) in enumerate(populations):
        size = rng.lognormal(0, 0.3, cell_count)
        genes = rng.multinomial(rng.poisson(molecules * size), profile / profile.sum())
        mito = rng.poisson(mito_molecules * size * rng.lognormal(0, 0.3, cell_count))
        columns = {
            "total_counts": genes.sum(axis=1) + mito,
            "detected": np.count_nonzero(genes, axis=1) + np.minimum(mito, 13),
            "total_counts_mt": mito,
        }
        frames.append(pd.DataFrame(columns).assign(kind=kind))
    return pd.concat(frames, ignore_index=True)


def convert_to_seurat(table):
    """Convert `table` to integer counts under Seurat's column names."""
    counts = np.round(10 ** table["log_counts"])
    mito = np.round(counts / (1 + np.exp(-table["logit_mito"])))
    columns = {
        "orig.ident": table["sample_id"],
        "nCount_RNA": counts,
        "nFeature_RNA": np.round(10 ** table["log_feats"]),
        "percent.mt": 100 * mito / counts,
    }
    return pd.DataFrame(columns).set_axis(list(table["cell_id"]))


def compute_f1(called, truth):
    return 2 * (called & truth).sum() / (called.sum() + truth.sum())


def compute_max_type_loss(table, result):
    """Return the maximum over types of the fraction of undamaged cells that are excluded."""
    return result.cells["outlier"][~table["bad"]].groupby(table["kind"]).mean().max()
