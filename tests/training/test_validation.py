import numpy as np
import pandas as pd
import pytest

from rnaverdict.report.training.validation import render_validation_section
from rnaverdict.verdict.score.validation import Validation, validate_scores

NAMES = ["007", "NA", "<b>$x$", "d", "unlabelled"]
SCORES = pd.DataFrame({"quality_score": [0.9, 0.1, 0.4, 0.6, 0.0]}, NAMES)
METRICS = pd.DataFrame({"rrna_pct": [5, 60, 10, 30, 1], "ugp": [1, 0.7, 0.9, 0.8, 1]}, NAMES)
LABELS = pd.Series(["high", "low", "high", "low"], NAMES[:4])


def test_auc_and_ranks_match_known_values(tmp_path):
    validate_scores(SCORES, LABELS, METRICS).write(tmp_path)
    stored = Validation.read(tmp_path)
    aucs = stored.performance.set_index("predictor")["auc"].to_dict()
    assert aucs == pytest.approx({"quality_score": 0.75, "ugp": 1, "rrna_pct": 1})
    assert stored.ranks["sample"].tolist() == ["NA", "<b>$x$", "d", "007"]
    assert stored.ranks["rrna_pct_rank"].tolist() == [4, 2, 3, 1]
    assert render_validation_section(stored).count("<img") == 2


@pytest.mark.parametrize(("scores", "labels"), [(SCORES, LABELS[:1]), (SCORES * np.nan, LABELS)])
def test_auc_is_absent_without_scores_for_both_classes(tmp_path, scores, labels):
    validate_scores(scores, labels, METRICS[[]]).write(tmp_path)
    assert "has no AUC" in render_validation_section(Validation.read(tmp_path))
