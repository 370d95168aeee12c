import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

from rnaverdict.training.evaluation import (
    compute_batch_out_scores,
    compute_single_metric_scores,
    fit_forest,
)
from rnaverdict.training.growing import grow_forest
from rnaverdict.training.importance import compute_main_effects, compute_pair_effects
from rnaverdict.verdict.score.roc import compute_auc_row
from rnaverdict.verdict.score.scoring import score_samples
from rnaverdict.verdict.score.storage import load_model

NAMES = ["sequenced_reads", "rrna_pct", "gene_body_auc", "mito_pct"]


def make_noisy_cohort(sample_count=200, seed=0):
    """Label low where the first two metrics are both in their bad half; flip 10% of labels."""
    rng = np.random.default_rng(seed)
    fractions = rng.uniform(size=(sample_count, 4))
    is_low = (fractions[:, 0] < 0.5) & (fractions[:, 1] > 0.5)
    values = pd.DataFrame(fractions * [9e7, 100, 1, 30], columns=NAMES)
    return values, pd.Series(is_low == (rng.uniform(size=sample_count) < 0.1))


def test_a_saved_model_gives_exactly_the_votes_of_its_trees(tmp_path):
    fit = fit_forest(*make_noisy_cohort(), seed=0)
    fit.build_model("a test").save(tmp_path / "model.json")
    # Values on and beside the thresholds are where a lost digit would show.
    new = make_noisy_cohort(600, seed=1)[0].to_numpy() * 1.1
    for row, tree in enumerate(fit.ensemble.trees):
        threshold = np.float32(tree.tree_.threshold[0])
        adjacent_floats = [np.nextafter(threshold, np.float32(side)) for side in (-np.inf, np.inf)]
        new[row, tree.tree_.feature[0]] = [threshold, *adjacent_floats][row % 3]

    scores = score_samples(load_model(tmp_path / "model.json"), pd.DataFrame(new, columns=NAMES))

    assert len(fit.ensemble.trees) == 500
    votes = np.mean([tree.predict(new) > 0.5 for tree in fit.ensemble.trees], axis=0)
    assert scores["quality_score"].tolist() == votes.tolist()


def test_out_of_bag_scores_agree_with_scikit_learns_forest():
    values, is_high = make_noisy_cohort()
    sklearn_forest = RandomForestClassifier(500, oob_score=True, random_state=0).fit(
        values, is_high
    )
    fit = fit_forest(values, is_high, seed=1)
    assert np.abs(fit.oob_scores - sklearn_forest.oob_decision_function_[:, 1]).mean() < 0.03
    gini = compute_main_effects(fit)[0].set_index("metric")["gini"]
    assert gini[NAMES].to_numpy() == pytest.approx(sklearn_forest.feature_importances_, abs=0.02)


def test_held_out_scores_have_no_label_leakage(few_trees):
    values, _ = make_noisy_cohort(400)
    random_labels = pd.Series(np.random.default_rng(5).uniform(size=400) < 0.5)
    fit = fit_forest(values, random_labels, seed=0)
    for scores in (
        fit.oob_scores,
        compute_batch_out_scores(fit, pd.Series(np.arange(400) % 4)),
        compute_single_metric_scores(values["rrna_pct"], random_labels, seed=0),
    ):
        assert compute_auc_row(scores, random_labels)["auc"] == pytest.approx(0.5, abs=0.1)
    assert (
        compute_auc_row(pd.Series(fit.ensemble.predict_scores(fit.features)), random_labels)["auc"]
        > 0.99
    )


def test_informative_metrics_and_their_interaction_rank_first(few_trees):
    fit = fit_forest(*make_noisy_cohort(600), seed=0)
    importance = compute_main_effects(fit)[0].set_index("metric")
    for measure in ("gini", "ale"):
        assert set(importance[measure].nlargest(2).index) == set(NAMES[:2])
    assert compute_pair_effects(fit)[0].iloc[0][["first", "second"]].tolist() == NAMES[:2]


def test_feature_contributions_sum_to_the_score():
    values, is_high = make_noisy_cohort()
    forest = grow_forest(values.to_numpy(), is_high.to_numpy(), tree_count=40, seed=0).forest
    scores, contributions = forest.predict_scores(values.to_numpy())
    assert contributions.sum(axis=1) + forest.value[forest.roots].mean() == pytest.approx(scores)
