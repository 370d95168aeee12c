"""Build the default model.

    PYTHONPATH=scripts python -m build_resources.default_model script_extended.tsv STUDY...

Each study's directory holds metrics.tsv, labels.tsv and any counts.tsv.gz.
"""

from collections.abc import Mapping
from pathlib import Path

import click
import numpy as np
import pandas as pd

from build_resources.simulated_cohorts import simulate_cohort
from rnaverdict.cohort.metric_table import METRIC_TABLE_COLUMNS
from rnaverdict.cohort.read import read_cohort
from rnaverdict.schema.cohort import Cohort
from rnaverdict.training.growing import TREE_COUNT, grow_forest
from rnaverdict.training.labeling import STRINGENCIES
from rnaverdict.verdict.decide import assess_all_causes
from rnaverdict.verdict.endpoints import UGP_LIMIT, compute_ugp
from rnaverdict.verdict.score.features import build_progress_features
from rnaverdict.verdict.score.imputation import Imputer
from rnaverdict.verdict.score.storage import DEFAULT_MODEL, WORST, Model

# The causes that occur in the training data. Others enter only through the `WORST` feature.
FEATURES = (
    WORST,
    "low_depth",
    "adapter",
    "low_base_quality",
    "rrna",
    "mitochondrial",
    "foreign",
    "genomic_dna",
    "degraded",
    "low_complexity",
    "expression_outlier",
)
SIMULATED_COHORT_COUNT = 100
# Each class of a larger cohort is downsampled to this, so that no study dominates the model.
MAX_SAMPLES_PER_CLASS = 150
SEED = 1
# A worse measure must never raise the score.
TREE_OPTIONS = {
    "max_features": 0.4,
    "max_leaf_nodes": 12,
    "min_samples_leaf": 4,
    "monotonic_cst": [-1] * len(FEATURES),
}


def train_default_model(real: Mapping[str, pd.DataFrame], simulated: pd.DataFrame) -> Model:
    """Train on the feature tables of the `real` cohorts and on `simulated` features."""
    downsampled = [
        rows.sample(min(len(rows), MAX_SAMPLES_PER_CLASS), random_state=SEED)
        for name in sorted(real)
        for _, rows in real[name].groupby("high")
    ]
    rows = pd.concat([*downsampled, simulated])
    features = rows[list(FEATURES)].fillna(0).to_numpy()
    ensemble = grow_forest(features, rows["high"].to_numpy(bool), TREE_COUNT, SEED, **TREE_OPTIONS)
    description = (
        f"The default model, trained on {len(rows) - len(simulated):,} samples of {len(real)} real "
        f"cohorts and on {len(simulated):,} simulated samples, some with planted faults."
    )
    return Model(FEATURES, None, Imputer.fit(features), ensemble.forest, description, by_cause=True)


def compute_labeled_features(cohort: Cohort, is_high: pd.Series) -> pd.DataFrame:
    """Return the features of the samples in `is_high`, with it as the column `high`."""
    assessments, peers = assess_all_causes(cohort)
    features = build_progress_features(FEATURES, assessments, peers).values
    return pd.DataFrame(features, peers.samples, list(FEATURES)).join(
        is_high.rename("high"), how="inner"
    )


def read_labeled_cohort(directory: Path) -> tuple[Cohort, pd.Series]:
    """Read the cohort in `directory`, and whether its labels.tsv says `kept` per sample."""
    counts_path = directory / "counts.tsv.gz"
    cohort = read_cohort(
        directory / "metrics.tsv", expression=counts_path if counts_path.exists() else None
    )
    labels = pd.read_csv(directory / "labels.tsv", sep="\t", index_col=0, dtype=str).iloc[:, 0]
    return cohort, labels.dropna() == "kept"


def compute_script_features(table_path: Path) -> pd.DataFrame:
    """Return SCRIPT's features, labeled by UGP; mask unique_positions against leakage."""
    metrics = read_cohort(table_path).metrics
    is_high = compute_ugp(metrics, UGP_LIMIT) >= STRINGENCIES["base"]
    return compute_labeled_features(Cohort(metrics.assign(unique_positions=np.nan)), is_high)


def compute_simulated_features() -> pd.DataFrame:
    """Return features of simulated cohorts, for faults that are rare in the real ones."""
    rng = np.random.default_rng(SEED)
    tables = []
    for _ in range(SIMULATED_COHORT_COUNT):
        simulated = simulate_cohort(rng)
        metrics = simulated.reindex(columns=list(METRIC_TABLE_COLUMNS)).assign(status="measured")
        tables.append(compute_labeled_features(Cohort(metrics), simulated["fault"].isna()))
    rows = pd.concat(tables, ignore_index=True)
    # Drop undetectable faults, and fault-free samples that are too shallow to be high quality.
    return rows[rows["high"] == (rows[WORST] < 1)]


@click.command()
@click.argument("script_table", type=click.Path(exists=True, path_type=Path))
@click.argument("cohorts", nargs=-1, type=click.Path(exists=True, path_type=Path))
def main(script_table: Path, cohorts: tuple[Path, ...]) -> None:
    """Rebuild resources/default_model.json from SCRIPT's table and cohort directories."""
    real = {
        directory.name: compute_labeled_features(*read_labeled_cohort(directory))
        for directory in cohorts
    }
    real["SCRIPT"] = compute_script_features(script_table)
    train_default_model(real, compute_simulated_features()).save(DEFAULT_MODEL)
    click.echo(f"Wrote {DEFAULT_MODEL}")


if __name__ == "__main__":
    main()
