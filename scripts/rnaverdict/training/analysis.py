"""The paper's analysis of a training set, as tables."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from rnaverdict.cohort.labels import HIGH, LOW
from rnaverdict.cohort.metric_table import METRIC_TABLE_COLUMNS, parse_user_columns
from rnaverdict.training.decision_tree import cross_validate_tree, fit_decision_rules
from rnaverdict.training.evaluation import (
    MAX_BATCH_FOLDS,
    ForestFit,
    compute_batch_out_scores,
    compute_single_metric_scores,
    count_class_sizes,
    fit_forest,
)
from rnaverdict.training.growing import MAJORITY
from rnaverdict.training.importance import compute_main_effects, compute_pair_effects
from rnaverdict.training.labeling import STRINGENCIES, count_overlaps
from rnaverdict.training.result import TrainResult
from rnaverdict.training.training_set import TrainingSet
from rnaverdict.verdict.score.correlations import correlate_columns
from rnaverdict.verdict.score.roc import compute_auc_row, compute_roc_curve

MAX_WET_LAB_COLUMNS = 30


def analyze_training_set(
    training: TrainingSet, metrics: pd.DataFrame, endpoints: pd.DataFrame, seed: int
) -> TrainResult:
    """Fit and evaluate a forest per label set of `training`; add effects and correlations."""
    fits = {
        n: fit_forest(training.values, is_high, seed) for n, is_high in training.label_sets.items()
    }
    batches = metrics["batch"]
    batch_out_scores = {name: compute_batch_out_scores(fit, batches) for name, fit in fits.items()}
    main_effects = {name: compute_main_effects(fit) for name, fit in fits.items()}
    pair_tables = {name: compute_pair_effects(fit) for name, fit in fits.items()}
    samples = training.values.index
    endpoints = endpoints.loc[samples].dropna(axis="columns", how="all")
    wet_lab = _select_wet_lab_columns(metrics.loc[samples])
    return TrainResult(
        models={
            name: fit.build_model(_describe_model(name, fit, training))
            for name, fit in fits.items()
        },
        labelling=training.labeling_rule,
        notices=[*training.notices, *_iter_notices(batch_out_scores, batches[samples], wet_lab)],
        samples=training.values.join(endpoints),
        scores=_build_score_table(
            fits, batch_out_scores, endpoints.join(batches).reindex(metrics.index)
        ),
        performance=pd.DataFrame(_iter_performance_rows(fits, batch_out_scores)),
        batches=_stack_tables(
            {n: _evaluate_batches(batch_out_scores[n], f.high, batches) for n, f in fits.items()}
        ),
        roc=_stack_tables(
            {name: compute_roc_curve(fit.oob_scores, fit.high) for name, fit in fits.items()}
        ),
        importance=_stack_tables({name: tables[0] for name, tables in main_effects.items()}),
        ale=_stack_tables({name: tables[1] for name, tables in main_effects.items()}),
        interactions=_stack_tables({name: tables[0] for name, tables in pair_tables.items()}),
        ale_surfaces=_stack_tables({name: tables[1] for name, tables in pair_tables.items()}),
        correlations=_compute_correlations(
            training.values, wet_lab.iloc[:, :MAX_WET_LAB_COLUMNS], endpoints
        ),
        overlaps=count_overlaps(endpoints[training.used_endpoints]),
        rules=_stack_tables({name: fit_decision_rules(fit) for name, fit in fits.items()}),
    )


def _stack_tables(tables: Mapping[str, pd.DataFrame], column: str = "model") -> pd.DataFrame:
    stacked = pd.concat(tables, names=[column, None])
    return stacked.reset_index(column).reset_index(drop=True)


def _describe_model(name: str, fit: ForestFit, training: TrainingSet) -> str:
    labels = "the user's labels"
    if name in STRINGENCIES:
        endpoints = ", ".join(training.used_endpoints).upper()
        labels = f"{name} labels ({endpoints}; cutoff {STRINGENCIES[name]})"
    low_count, high_count = count_class_sizes(fit.high)
    return (
        f"A forest on {fit.values.shape[1]} metrics of {low_count} low-quality and {high_count} "
        f"high-quality samples, trained on {labels} with seed {fit.seed}."
    )


def _build_score_table(
    fits: Mapping[str, ForestFit], batch_out_scores: Mapping[str, pd.Series], context: pd.DataFrame
) -> pd.DataFrame:
    columns = {}
    for position, (name, fit) in enumerate(fits.items()):
        suffix = f"_{name}" if position else ""
        columns[f"label{suffix}"] = fit.high.map({True: HIGH, False: LOW})
        columns[f"oob_score{suffix}"] = fit.oob_scores
        columns[f"batch_out_score{suffix}"] = batch_out_scores[name]
    return pd.DataFrame(columns, context.index).join(context).reset_index()


def _iter_performance_rows(
    fits: Mapping[str, ForestFit], batch_out_scores: Mapping[str, pd.Series]
) -> Iterator[dict[str, Any]]:
    def build_row(
        model: str, labels: str, evaluation: str, predictor: str, scores: pd.Series
    ) -> dict:
        keys = {"model": model, "labels": labels, "evaluation": evaluation, "predictor": predictor}
        return keys | compute_auc_row(scores, fits[labels].high)

    for name, fit in fits.items():
        evaluations = (
            ("out_of_bag", "forest", fit.oob_scores),
            ("leave_one_batch_out", "forest", batch_out_scores[name]),
            ("cross_validation", "decision_tree", cross_validate_tree(fit).astype(float)),
        )
        for evaluation, predictor, scores in evaluations:
            yield build_row(
                name, name, evaluation, predictor, scores
            ) | _compute_classification_rates(scores, fit.high)
        for other in fits:
            if other != name:
                yield build_row(name, other, "other_labels", "forest", fit.oob_scores)
        for metric, values in fit.values.items():
            scores = compute_single_metric_scores(values, fit.high, fit.seed)
            yield build_row(name, name, "cross_validation", metric, scores)


def _compute_classification_rates(scores: pd.Series, is_high: pd.Series) -> dict[str, float]:
    predicted_low = scores.dropna() < MAJORITY
    is_high = is_high[predicted_low.index]
    return {
        "accuracy": (predicted_low != is_high).mean(),
        "low_caught": predicted_low[~is_high].mean(),
        "high_lost": predicted_low[is_high].mean(),
    }


def _evaluate_batches(scores: pd.Series, is_high: pd.Series, batches: pd.Series) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "batch": batch,
            **compute_auc_row(scores, members),
            **_compute_classification_rates(scores[members.index], members),
        }
        for batch, members in is_high.groupby(batches[is_high.index].fillna(""), sort=False)
    )


def _select_wet_lab_columns(metrics: pd.DataFrame) -> pd.DataFrame:
    """Return the user's non-constant numeric columns of `metrics`, such as RIN."""
    user_columns = (
        parse_user_columns(metrics).drop(columns=list(METRIC_TABLE_COLUMNS)).select_dtypes("number")
    )
    return user_columns.loc[:, user_columns.nunique() > 1]


def _compute_correlations(
    pipeline: pd.DataFrame, wet_lab: pd.DataFrame, endpoints: pd.DataFrame
) -> pd.DataFrame:
    """Correlate the tables; as in the paper, each heatmap is one family of tests."""
    families = {
        "pipeline": correlate_columns(pipeline),
        "wet_lab": correlate_columns(pipeline, wet_lab),
        "endpoints": correlate_columns(pipeline.join(wet_lab), endpoints),
        "among_endpoints": correlate_columns(endpoints),
    }
    return _stack_tables({name: t for name, t in families.items() if not t.empty}, "family")


def _iter_notices(
    batch_out_scores: Mapping[str, pd.Series], batches: pd.Series, wet_lab: pd.DataFrame
) -> Iterator[str]:
    batch_count = batches.nunique(dropna=False)
    if batch_count == 1:
        yield "There is one batch, so none can be left out: the models are untested on a new batch."
    elif unscored := [name for name, scores in batch_out_scores.items() if scores.isna().any()]:
        yield (
            f"One batch holds every sample of a class ({', '.join(unscored)} labels), so it cannot "
            "be left out. The model may have learnt the batch, and not the quality."
        )
    if batch_count > MAX_BATCH_FOLDS:
        yield f"The {batch_count:,} batches were left out in {MAX_BATCH_FOLDS} sets."
    if wet_lab.shape[1] > MAX_WET_LAB_COLUMNS:
        yield f"Only the first {MAX_WET_LAB_COLUMNS} wet-lab columns are in the correlations."
