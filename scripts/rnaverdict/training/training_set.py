"""The training data of a forest: the usable samples and metrics, and the label sets."""

from dataclasses import dataclass

import pandas as pd

from rnaverdict.cohort.labels import HIGH, get_sample_labels
from rnaverdict.schema.errors import InputError, format_name_list
from rnaverdict.schema.metrics import PREDICTORS
from rnaverdict.training.evaluation import MIN_CLASS_SIZE, count_class_sizes
from rnaverdict.training.labeling import (
    STRINGENCIES,
    describe_labeling_rule,
    label_by_endpoints,
    select_endpoints,
)
from rnaverdict.verdict.score.scoring import count_required_metrics

MAX_TRAINING_SAMPLES = 20_000
MIN_FEATURES = 2
USER_LABELS = "user"


@dataclass(frozen=True)
class TrainingSet:
    """Predictor `values`, and `label_sets`: by model name, whether each sample is high."""

    values: pd.DataFrame
    label_sets: dict[str, pd.Series]
    used_endpoints: list[str]
    labeling_rule: str
    notices: list[str]


def build_training_set(
    metrics: pd.DataFrame, endpoints: pd.DataFrame, labels: pd.Series | None, endpoint: str | None
) -> TrainingSet:
    """Select the usable `metrics`, and label samples by `labels`, or else by `endpoints`."""
    measured = metrics.index[metrics["status"].eq("measured")]
    if labels is None:
        used_endpoints = select_endpoints(endpoints.loc[measured], endpoint)
        values = _select_predictors(metrics.loc[measured])
        endpoint_values = endpoints.loc[values.index, used_endpoints]
        label_sets = {
            name: label_by_endpoints(endpoint_values, cutoff)
            for name, cutoff in STRINGENCIES.items()
        }
        labeling_rule, unknown_samples = describe_labeling_rule(used_endpoints), []
    else:
        used_endpoints, is_high = [], get_sample_labels(metrics.index, labels).eq(HIGH)
        values = _select_predictors(metrics.loc[measured.intersection(is_high.index, sort=False)])
        label_sets = {USER_LABELS: is_high[values.index]}
        labeling_rule = "The labels are the user's own."
        unknown_samples = list(labels.index.difference(metrics.index))

    label_sets, size_notices = _filter_trainable_sets(label_sets, used_endpoints)
    omissions = {
        "Labelled, but not in the cohort": unknown_samples,
        "Samples left out for want of metrics or a label": list(
            metrics.index.difference(next(iter(label_sets.values())).index, sort=False)
        ),
        "Metrics left out as constant or mostly missing": [
            name for name in PREDICTORS if name not in values
        ],
    }
    notices = [
        f"{reason}: {format_name_list(names, 8)}." for reason, names in omissions.items() if names
    ]
    return TrainingSet(values, label_sets, used_endpoints, labeling_rule, [*size_notices, *notices])


def _select_predictors(metrics: pd.DataFrame) -> pd.DataFrame:
    if len(metrics) > MAX_TRAINING_SAMPLES:
        raise InputError(
            f"{len(metrics):,} samples are more than the {MAX_TRAINING_SAMPLES:,} that training "
            "takes. Train on a part, and validate on the rest with `judge --model --labels`."
        )
    if len(metrics) < 2 * MIN_CLASS_SIZE:
        raise InputError(_format_too_few_samples(f"there are {len(metrics)} to train on"))
    values = metrics[list(PREDICTORS)]
    values = values.loc[:, (values.notna().mean() >= 0.5) & (values.nunique() > 1)]
    if values.shape[1] < MIN_FEATURES:
        raise InputError(
            f"A forest needs at least {MIN_FEATURES} metrics that vary and that half of the "
            f"samples have; this cohort has {values.shape[1]}. Add some of {', '.join(PREDICTORS)}."
        )
    return values[values.count(axis="columns") >= count_required_metrics(values.shape[1])]


def _filter_trainable_sets(
    label_sets: dict[str, pd.Series], endpoints: list[str]
) -> tuple[dict[str, pd.Series], list[str]]:
    """Return the sets with `MIN_CLASS_SIZE` samples per class, and a notice per other set."""
    trainable = {
        n: is_high
        for n, is_high in label_sets.items()
        if min(count_class_sizes(is_high)) >= MIN_CLASS_SIZE
    }
    size_descriptions = {
        name: "the {} labels have {} low and {} high".format(name, *count_class_sizes(is_high))
        for name, is_high in label_sets.items()
        if name not in trainable
    }
    if not trainable:
        message = _format_too_few_samples("; ".join(size_descriptions.values()))
        if "ugp" in endpoints:
            message += " For a small genome or shallow sequencing, lower --ugp-limit."
        raise InputError(message)
    return trainable, [
        f"No {name} model: {description}, and a model needs {MIN_CLASS_SIZE} of each."
        for name, description in size_descriptions.items()
    ]


def _format_too_few_samples(detail: str) -> str:
    return (
        f"Too few samples: a model needs at least {MIN_CLASS_SIZE} of low and {MIN_CLASS_SIZE} of "
        f"high quality, and {detail}. Add samples or --labels, or keep to the default model."
    )
