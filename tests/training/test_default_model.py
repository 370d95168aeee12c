import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic_metrics import (
    FAULTS,
    GOOD_METRICS,
    MODEL,
    decide_on_table,
    make_cohort_metrics,
    set_metric_values,
)

from build_resources.default_model import (
    compute_labeled_features,
    compute_script_features,
    compute_simulated_features,
    read_labeled_cohort,
    train_default_model,
)
from rnaverdict.schema.cohort import Cohort
from rnaverdict.verdict import decide as deciding
from rnaverdict.verdict.score.storage import load_model

NOTES = {"rrna": "rRNA (50%", "foreign": "aligned (38%", "low_complexity": "duplicates (91%"}


def get_quality_scores(table, **options):
    return decide_on_table(table, **options).verdicts["quality_score"]


@pytest.mark.parametrize("cause", FAULTS)
def test_a_serious_fault_lowers_the_score_of_that_sample_alone(cause):
    verdicts = decide_on_table(
        set_metric_values(make_cohort_metrics(), "s0", **FAULTS[cause][0])
    ).verdicts
    assert verdicts["quality_score"].iloc[0] < 0.5 < 0.9 < verdicts["quality_score"].iloc[1:].min()
    assert NOTES.get(cause, "Lowered by") in verdicts["score_note"].iloc[0]


@pytest.mark.parametrize("metric", ["aligned_pct", "detected_genes", "sequenced_reads"])
def test_single_metric_suffices_for_a_score(metric):
    table = make_cohort_metrics().assign(
        **{name: np.nan for name in GOOD_METRICS if name != metric}
    )
    quality_scores = get_quality_scores(
        set_metric_values(table, "s0", **{metric: GOOD_METRICS[metric] / 10})
    )
    assert quality_scores.iloc[0] < 0.5 and quality_scores.iloc[1:].min() > 0.9


@settings(max_examples=20)
@given(
    st.lists(st.floats(0, 5), min_size=len(MODEL.features), max_size=len(MODEL.features)), st.data()
)
def test_a_worse_feature_never_raises_the_score(features, data):
    rows = np.array([features, features])
    rows[1, data.draw(st.integers(0, len(features) - 1))] += data.draw(st.floats(0, 3))
    before, after = MODEL.forest.predict_scores(rows)[0]
    assert after <= before


def test_too_few_samples_have_no_score_and_a_reason():
    verdicts = decide_on_table(make_cohort_metrics(2)).verdicts
    assert verdicts["quality_score"].isna().all()
    assert verdicts["score_note"].str.contains("at least 3 .* reference").all()


def test_a_stored_model_of_distances_still_scores(format_1_model):
    """The fixture's first split, detected genes <= 10,000, is rescaled to SDs here."""
    stored = load_model(format_1_model)
    forest = replace(
        stored.forest, threshold=np.where(stored.forest.feature == 0, -2, 5).astype("f4")
    )
    imputer = replace(stored.imputer, lowest=np.array([-20, -20]), highest=np.array([20, 20]))
    model = replace(
        stored, floors={"detected_genes": 0.15, "rrna_pct": 0.1}, forest=forest, imputer=imputer
    )
    table = set_metric_values(make_cohort_metrics(), "s0", detected_genes=9000)
    quality_scores = deciding.decide_verdicts(Cohort(table), None, model).verdicts["quality_score"]
    assert quality_scores.iloc[0] < quality_scores.iloc[1:].min() == 1


def test_build_script_reproduces_the_shipped_model(real_data):
    directories = [path.parent for path in real_data.glob("cohorts/*/labels.tsv")]
    real = {
        directory.name: compute_labeled_features(*read_labeled_cohort(directory))
        for directory in directories
    }
    real["SCRIPT"] = compute_script_features(real_data / "qcdr/script_extended.tsv")
    features = pd.concat(real.values()).fillna(0)
    rebuilt, shipped = (
        model.forest.predict_scores(features[list(model.features)].to_numpy())[0]
        for model in (train_default_model(real, compute_simulated_features()), MODEL)
    )
    # Another release of scikit-learn may fit different trees, but the scores stay close.
    assert rebuilt == pytest.approx(shipped, abs=0.15)


def test_judging_imports_no_scikit_learn():
    code = "import sys, rnaverdict.verdict.api; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "matplotlib"} & set(modules)
