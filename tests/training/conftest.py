from pathlib import Path

import pytest

from rnaverdict.training.growing import grow_forest


@pytest.fixture
def few_trees(monkeypatch):
    """Reduce every forest to 40 trees, for speed."""
    monkeypatch.setattr(
        "rnaverdict.training.evaluation.grow_forest",
        lambda features, is_high, _, seed: grow_forest(features, is_high, 40, seed),
    )


@pytest.fixture(scope="session")
def format_1_model():
    return Path(__file__).parents[1] / "fixtures" / "model_format_1.json"
