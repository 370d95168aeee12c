"""Fitting a forest to one label set, and scoring held-out samples."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from rnaverdict.training.growing import TREE_COUNT, TreeEnsemble, grow_forest
from rnaverdict.verdict.score.imputation import Imputer
from rnaverdict.verdict.score.storage import Model

FOLD_COUNT = 5
# Each fold of the cross-validation needs a sample of each class.
MIN_CLASS_SIZE = FOLD_COUNT
# With more batches than this, a fold holds out several batches.
MAX_BATCH_FOLDS = 20
# Leave-one-batch-out forests dominate the run time and serve only for evaluation. Compared with
# 500 trees, the AUC changes by under 0.001 on SCRIPT, and by about 0.01 at an AUC of 0.7.
BATCH_OUT_TREE_COUNT = 100
# At this SD, the default penalty only keeps the slope finite where a metric separates the classes.
LOGISTIC_SCALE = 100


@dataclass(frozen=True)
class ForestFit:
    """A forest with its training samples: `values` as measured, and `features` imputed."""

    values: pd.DataFrame
    high: pd.Series
    seed: int
    imputer: Imputer
    features: np.ndarray
    ensemble: TreeEnsemble

    @cached_property
    def oob_scores(self) -> pd.Series:
        """The out-of-bag score of each training sample."""
        return pd.Series(self.ensemble.predict_oob_scores(self.features), self.values.index)

    def build_model(self, description: str) -> Model:
        """Return the forest and its imputer as a storable model with `description`."""
        names = tuple(self.values.columns)
        return Model(names, None, self.imputer, self.ensemble.forest, description)


def fit_forest(
    values: pd.DataFrame, is_high: pd.Series, seed: int, tree_count: int = TREE_COUNT
) -> ForestFit:
    """Fit an imputer and `tree_count` trees to the rows of `values` that `is_high` labels."""
    values = values.loc[is_high.index]
    imputer = Imputer.fit(values.to_numpy())
    features = imputer.fill(values.to_numpy())
    ensemble = grow_forest(features, is_high.to_numpy(), tree_count, seed)
    return ForestFit(values, is_high, seed, imputer, features, ensemble)


def count_class_sizes(is_high: pd.Series) -> tuple[int, int]:
    """Return the number of low and the number of high samples in `is_high`."""
    return int((~is_high).sum()), int(is_high.sum())


def compute_batch_out_scores(fit: ForestFit, batches: pd.Series) -> pd.Series:
    """Return leave-one-batch-out scores; NaN where the other `batches` lack a class."""
    folds = pd.factorize(batches[fit.high.index], use_na_sentinel=False)[0] % MAX_BATCH_FOLDS
    scores = pd.Series(np.nan, fit.high.index)
    for fold in np.unique(folds):
        is_held_out = folds == fold
        if min(count_class_sizes(fit.high[~is_held_out])) > 0:
            fold_fit = fit_forest(
                fit.values, fit.high[~is_held_out], fit.seed, BATCH_OUT_TREE_COUNT
            )
            features = fold_fit.imputer.fill(fit.values[is_held_out].to_numpy())
            scores[is_held_out] = fold_fit.ensemble.predict_scores(features)
    return scores


def compute_single_metric_scores(values: pd.Series, is_high: pd.Series, seed: int) -> pd.Series:
    """Return cross-validated log odds of `is_high`, by logistic regression.

    `values` is the only predictor. Scores are NaN if it is constant or a class is too small.
    """
    values = values.dropna()
    is_high, scores = is_high[values.index], pd.Series(np.nan, values.index)
    if min(count_class_sizes(is_high)) < MIN_CLASS_SIZE or values.nunique() < 2:
        return scores
    scaled = (LOGISTIC_SCALE * (values - values.mean()) / values.std()).to_numpy()[:, None]
    for train_indices, test_indices in split_folds(is_high, seed):
        regression = LogisticRegression().fit(scaled[train_indices], is_high.iloc[train_indices])
        scores.iloc[test_indices] = regression.decision_function(scaled[test_indices])
    return scores


def split_folds(is_high: pd.Series, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Return the train and test indices of `FOLD_COUNT` folds stratified by `is_high`."""
    return StratifiedKFold(FOLD_COUNT, shuffle=True, random_state=seed).split(is_high, is_high)
