"""A quality score for each sample, with the metrics that lowered it."""

import math
from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from rnaverdict.verdict.cause import Assessment
from rnaverdict.verdict.peers import MIN_PEERS, Peers
from rnaverdict.verdict.score.features import (
    Features,
    build_distance_features,
    build_metric_features,
    build_progress_features,
)
from rnaverdict.verdict.score.storage import Model

# Below this fraction of a model's metrics, the score would depend on imputed values alone.
MIN_MEASURED_FRACTION = 0.25
# A note names at most this many metrics, each of which took at least this much off the score.
MAX_NOTE_METRICS = 3
MIN_SCORE_REDUCTION = 0.02


def compute_quality_scores(
    model: Model, assessments: Mapping[str, Assessment], peers: Peers
) -> pd.DataFrame:
    """Return `quality_score`, the fraction of votes for high quality, and `score_note`.

    The note names what lowered the score, or says why there is none.
    """
    if model.by_cause:
        features = build_progress_features(model.features, assessments, peers)
    elif model.floors:
        features = build_distance_features(model, model.floors, peers)
    else:
        return score_samples(model, peers.cohort.metrics)
    scores = _score_features(model, features, peers.samples).reindex(peers.cohort.metrics.index)
    notes = scores["score_note"].astype(object).fillna("No score: the sample was not measured.")
    return scores.assign(score_note=notes)


def score_samples(model: Model, metrics: pd.DataFrame) -> pd.DataFrame:
    """Score `metrics` with a `model` from `train`, which needs no peers."""
    values = metrics[list(model.features)].to_numpy(dtype=float)
    return _score_features(model, build_metric_features(model, values), metrics.index)


def count_required_metrics(feature_count: int) -> int:
    """Return the min number of measured metrics for a model with `feature_count`."""
    return math.ceil(MIN_MEASURED_FRACTION * feature_count)


def _score_features(model: Model, features: Features, samples: pd.Index) -> pd.DataFrame:
    usable = ~np.isnan(features.values)
    required_count = 1 if model.by_cause else count_required_metrics(len(model.features))
    is_scored = usable.sum(axis=1) >= required_count
    # An unchecked cause gets a progress of 0, as it did in training.
    impute = np.nan_to_num if model.by_cause else model.imputer.fill
    scores, contributions = np.full(len(samples), np.nan), np.zeros(usable.shape)
    scores[is_scored], contributions[is_scored] = model.forest.predict_scores(
        impute(features.values[is_scored])
    )
    reductions = np.where(usable & (scores < 1)[:, None], -contributions, 0)
    notes = [
        _explain_score(model, features, row, reductions[row])
        if is_scored[row]
        else _explain_missing_score(model, usable[row], required_count)
        for row in range(len(samples))
    ]
    return pd.DataFrame({"quality_score": scores, "score_note": notes}, samples)


def _explain_score(model: Model, features: Features, row: int, reductions: np.ndarray) -> str:
    reduction_by_text: Counter[str] = Counter()
    for column in np.flatnonzero(reductions > 0).tolist():
        reduction_by_text[features.describe(row, column)] += reductions[column]
    top_texts = [
        text
        for text, reduction in reduction_by_text.most_common(MAX_NOTE_METRICS)
        if reduction >= MIN_SCORE_REDUCTION
    ]
    sentences = [f"Lowered by {', '.join(top_texts)}."] if top_texts else []
    values = features.values[row]
    usable_count = np.count_nonzero(~np.isnan(values))
    if usable_count < len(values) and not model.by_cause:
        sentences.append(f"Scored from {usable_count} of the model's {len(values)} metrics.")
    is_out_of_range = (values < model.imputer.lowest) | (values > model.imputer.highest)
    if not model.needs_peers and is_out_of_range.sum() * 2 > usable_count:
        sentences.append("Most metrics are outside the range that the model was trained on.")
    return " ".join(sentences)


def _explain_missing_score(model: Model, usable: np.ndarray, required_count: int) -> str:
    if model.needs_peers:
        return (
            f"No score: the model compares a sample's metrics with those of at least {MIN_PEERS} "
            "measured samples of its protocol, and there are fewer. Give a larger reference."
        )
    return (
        f"No score: {usable.sum()} of the model's {len(usable)} metrics were measured, "
        f"and it needs {required_count}."
    )
