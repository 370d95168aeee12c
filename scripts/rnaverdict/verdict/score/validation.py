"""Validate a model's scores on an independent cohort against that cohort's labels."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from rnaverdict.cohort.labels import HIGH, get_sample_labels
from rnaverdict.schema.files import write_tsv
from rnaverdict.schema.metrics import METRICS, PREDICTORS
from rnaverdict.schema.stored_tables import read_tsv
from rnaverdict.verdict.endpoints import ENDPOINTS
from rnaverdict.verdict.score.correlations import correlate_columns
from rnaverdict.verdict.score.roc import compute_auc_row, compute_roc_curve

SCORE = "quality_score"
MIN_RELIABLE_CLASS_SIZE = 5
VALIDATION_FILES = (
    "validation.tsv",
    "validation_roc.tsv",
    "validation_ranks.tsv",
    "validation_correlations.tsv",
)


@dataclass(frozen=True)
class Validation:
    """The tables of a validation.

    `performance` has the AUC of the score, then of each metric alone. `ranks` is sorted by
    ascending score, with 1 as each column's best rank.
    """

    performance: pd.DataFrame
    roc: pd.DataFrame
    ranks: pd.DataFrame
    correlations: pd.DataFrame

    def write(self, directory: Path) -> None:
        """Write the tables to `directory` as `VALIDATION_FILES`."""
        for name, table in zip(VALIDATION_FILES, vars(self).values(), strict=True):
            write_tsv(table, directory / name)

    @classmethod
    def read(cls, directory: Path) -> Validation:
        """Read the tables that `write` stored in `directory`."""
        tables = [pd.read_csv(directory / name, sep="\t") for name in VALIDATION_FILES]
        # A sample may be called NA or 007.
        ranks = read_tsv(directory / "validation_ranks.tsv", {"label": str}, default_type=float)
        return replace(cls(*tables), ranks=ranks)

    @property
    def summary(self) -> str:
        """A sentence with the class sizes, the score's AUC and its interval."""
        row = self.performance.iloc[0]
        sizes = f"{row['low_samples']} low-quality and {row['high_samples']} high-quality samples"
        if pd.isna(row["auc"]):
            return f"The score has no AUC on {sizes}: it needs a scored sample of each kind."
        is_small = min(row["low_samples"], row["high_samples"]) < MIN_RELIABLE_CLASS_SIZE
        return (
            f"On {sizes}, the score's AUC is {row['auc']:.3f} (95% interval "
            f"{row['auc_lower']:.3f} to {row['auc_upper']:.3f})."
            + (" So few samples say little about the model." if is_small else "")
        )


def validate_scores(scores: pd.DataFrame, labels: pd.Series, metrics: pd.DataFrame) -> Validation:
    """Validate `scores` against `labels` as the QC-DR paper does.

    Any `msc`, `ugp` and `cts` in `metrics` are ranked too.
    """
    labels = get_sample_labels(metrics.index, labels)
    is_high = labels.eq(HIGH)
    candidates = metrics.reindex(columns=[*ENDPOINTS, *PREDICTORS]).astype(float)
    values = candidates.loc[labels.index].dropna(axis="columns", how="all")
    score = scores.loc[labels.index, [SCORE]]
    signs = {name: sign for name in values if (sign := _get_good_direction(name))}
    signed_values = score.join(values[list(signs)] * pd.Series(signs, dtype=float))
    performance = [
        {"predictor": name, **compute_auc_row(signed_values[name], is_high)}
        for name in signed_values
    ]
    ranks = signed_values.rank(ascending=False).add_suffix("_rank")
    ranks = pd.concat([labels.rename("label"), score, ranks], axis="columns")
    return Validation(
        performance=pd.DataFrame(performance),
        roc=compute_roc_curve(score[SCORE], is_high),
        ranks=ranks.sort_values(SCORE, kind="stable").rename_axis("sample").reset_index(),
        correlations=correlate_columns(score, values),
    )


def _get_good_direction(name: str) -> int:
    """Return 1 if a higher value of `name` is better, -1 if worse, and 0 if neither."""
    return {"low": 1, "high": -1, None: 0}[METRICS[name].bad_direction] if name in METRICS else 1
