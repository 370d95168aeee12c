"""Hierarchical simulator of per-cell QC metrics (Macnair and Robinson 2023).

An experiment has QC cell types; a sample group has a subset of them and its own damage level; a
sample has a shift, cell-type fractions and a fraction of damaged cells.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import write_tsv
from rnaverdict.schema.outputs import stage_output_directory

METRICS = ["log_counts", "log_feats", "logit_mito"]
COUNTS, FEATURES, MITO = range(3)
CELLS_PER_SAMPLE = 2000
DEFAULT_GROUP_COUNT = 4


def _build_covariance(sds: list[float], correlations: list[float]) -> np.ndarray:
    counts_features, counts_mito, features_mito = correlations
    matrix = [
        [1, counts_features, counts_mito],
        [counts_features, 1, features_mito],
        [counts_mito, features_mito, 1],
    ]
    return np.outer(sds, sds) * matrix


CENTER = np.array([3.6, 3.3, -4.0])
BETWEEN_GROUPS = _build_covariance([0.3, 0.3, 1.2], [0.9, -0.3, -0.5])
BETWEEN_TYPES = _build_covariance([0.4, 0.3, 1.5], [0.9, -0.3, -0.5])
BETWEEN_SAMPLES = _build_covariance([0.25, 0.25, 0.6], [0.9, -0.3, -0.5])
WITHIN_TYPE = _build_covariance([0.15, 0.13, 0.54], [0.99, -0.6, -0.7])
TYPE_JITTER = WITHIN_TYPE / 50**2
WISHART_DF = 10
GROUP_CONCENTRATION, TYPE_CONCENTRATION = 10, 5
SAMPLE_SIZE_LOG_SD = 0.5
DAMAGED_FRACTION, DAMAGED_LOGIT_SD, DAMAGED_CONCENTRATION = 0.08, 0.2, 50
LOSS_LOGIT_SD = 0.5
SCATTER_MARGIN = np.array([0.3, 0.3, 1.0])
MITO_LOGIT_INCREASE = (1.5, 3.0)
DEBRIS_OFFSET = np.array([-0.8, -0.8, 1.0])
DEBRIS_COVARIANCE = _build_covariance([0.25, 0.25, 1.0], [0.95, -0.2, -0.3])


@dataclass(frozen=True)
class _GroupParameters:
    types: np.ndarray
    means: np.ndarray
    covariances: np.ndarray
    damaged_fraction: float
    loss_logit: float


def simulate_cells(
    *,
    cells: int = 100_000,
    samples: int | None = None,
    groups: int | None = None,
    cell_types: int = 4,
    df: float | None = None,
    damage: str = "leak",
    seed: int = 0,
) -> pd.DataFrame:
    """Return a row per cell: IDs, metrics, `true_group`, `true_celltype`, `is_outlier`.

    `df` makes the cell types t-distributed. `damage="leak"` is the paper's model; the other damage
    models are specific to rnaverdict.
    """
    groups = groups or min(DEFAULT_GROUP_COUNT, samples or cells, 2**cell_types - 1)
    samples = samples or max(groups, round(cells / CELLS_PER_SAMPLE))
    if not groups <= samples <= cells:
        raise InputError(
            f"Expected groups <= samples <= cells, but got {groups}, {samples} and {cells}. "
            "Each group needs a sample, and each sample a cell."
        )
    if groups >= 2**cell_types:
        raise InputError(
            f"{groups} groups cannot have distinct subsets of {cell_types} cell types."
        )
    rng = np.random.default_rng(seed)
    group_parameters = _draw_groups(rng, groups, cell_types)
    samples_per_group = _draw_partition(rng, samples, rng.dirichlet([GROUP_CONCENTRATION] * groups))
    sizes = _draw_partition(rng, cells, rng.lognormal(0, SAMPLE_SIZE_LOG_SD, samples))
    frames = [
        _draw_sample(rng, group_parameters[group], size, df, damage).assign(
            sample_id=f"sample{index + 1:0{len(str(samples))}}", true_group=f"QC{group + 1}"
        )
        for index, (group, size) in enumerate(
            zip(np.repeat(range(groups), samples_per_group), sizes, strict=True)
        )
    ]
    table = pd.concat(frames, ignore_index=True)
    table["cell_id"] = [f"cell{index + 1}" for index in range(cells)]
    return table[["cell_id", "sample_id", *METRICS, "true_group", "true_celltype", "is_outlier"]]


def write_simulation(table: pd.DataFrame, output_directory: Path) -> tuple[Path, Path]:
    """Write the metrics and ground truth of `table` as two TSV files; return their paths."""
    metrics, truth = "cell_metrics.tsv", "cell_truth.tsv"
    with stage_output_directory(output_directory, "simulate cells") as staging_directory:
        write_tsv(table[["cell_id", "sample_id", *METRICS]].round(4), staging_directory / metrics)
        write_tsv(table.drop(columns=["sample_id", *METRICS]), staging_directory / truth)
    return output_directory / metrics, output_directory / truth


def _draw_partition(rng: np.random.Generator, total: int, weights: np.ndarray) -> np.ndarray:
    """Split `total` multinomially by `weights`, with at least 1 in each part."""
    return 1 + rng.multinomial(total - len(weights), weights / weights.sum())


def _draw_groups(
    rng: np.random.Generator, group_count: int, cell_type_count: int
) -> list[_GroupParameters]:
    means = rng.multivariate_normal(np.zeros(3), BETWEEN_TYPES, cell_type_count)
    draws = rng.multivariate_normal(np.zeros(3), WITHIN_TYPE, (cell_type_count, WISHART_DF))
    covariances = draws.mT @ draws / WISHART_DF
    group_parameters = []
    for subset in 1 + rng.choice(2**cell_type_count - 1, group_count, replace=False):
        types = np.flatnonzero(subset >> np.arange(cell_type_count) & 1)
        group_parameters.append(
            _GroupParameters(
                types=types + 1,
                means=rng.multivariate_normal(CENTER, BETWEEN_GROUPS) + means[types],
                covariances=covariances[types],
                damaged_fraction=expit(rng.normal(logit(DAMAGED_FRACTION), DAMAGED_LOGIT_SD)),
                loss_logit=rng.normal(0, LOSS_LOGIT_SD),
            )
        )
    return group_parameters


def _draw_sample(
    rng: np.random.Generator, group: _GroupParameters, size: int, df: float | None, damage: str
) -> pd.DataFrame:
    type_count = len(group.types)
    means = group.means + rng.multivariate_normal(np.zeros(3), BETWEEN_SAMPLES)
    means += rng.multivariate_normal(np.zeros(3), TYPE_JITTER, type_count)
    types = rng.choice(type_count, size, p=rng.dirichlet([TYPE_CONCENTRATION] * type_count))
    noise = np.linalg.cholesky(group.covariances)[types] @ rng.normal(size=(size, 3, 1))
    if df is not None:
        noise *= np.sqrt(df / rng.chisquare(df, (size, 1, 1)))
    values = means[types] + noise[..., 0]

    shape = DAMAGED_CONCENTRATION * np.array([group.damaged_fraction, 1 - group.damaged_fraction])
    is_damaged = rng.random(size) < rng.beta(*shape)
    if damage == "leak":
        values[is_damaged] = simulate_leakage(
            rng, values[is_damaged], expit(rng.normal(group.loss_logit, LOSS_LOGIT_SD))
        )
    elif damage == "scatter":
        bounds = values.min(axis=0) - SCATTER_MARGIN, values.max(axis=0) + SCATTER_MARGIN
        values[is_damaged] = rng.uniform(*bounds, (is_damaged.sum(), 3))
    elif damage == "mito":
        values[is_damaged, MITO] += rng.uniform(*MITO_LOGIT_INCREASE, is_damaged.sum())
    else:
        center = means[means[:, COUNTS].argmin()] + DEBRIS_OFFSET
        values[is_damaged] = rng.multivariate_normal(center, DEBRIS_COVARIANCE, is_damaged.sum())
    return pd.DataFrame(values, columns=METRICS).assign(
        true_celltype=group.types[types], is_outlier=is_damaged.astype(int)
    )


def simulate_leakage(rng: np.random.Generator, values: np.ndarray, loss: float) -> np.ndarray:
    """Return `values` after binomial thinning of features and non-mitochondrial counts.

    Each is retained with probability 1 - `loss`.
    """
    counts = 10 ** np.clip(values[:, COUNTS], 0, 9)
    mito = np.round(counts * expit(values[:, MITO]))
    non_mito = rng.binomial(np.maximum(counts - mito, 0).round().astype(int), 1 - loss)
    features = rng.binomial(
        np.round(10 ** np.clip(values[:, FEATURES], 0, 9)).astype(int), 1 - loss
    )
    return np.column_stack(
        [
            np.log10(np.maximum(mito + non_mito, 1)),
            np.log10(np.maximum(features, 1)),
            np.log((mito + 1) / (non_mito + 1)),
        ]
    )
