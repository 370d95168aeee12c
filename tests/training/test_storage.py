import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rnaverdict import InputError
from rnaverdict.verdict.score.scoring import score_samples
from rnaverdict.verdict.score.storage import DEFAULT_MODEL, load_model

SAMPLES = pd.DataFrame(
    {
        "detected_genes": [15_000, 10_000, 15_000, 4_000, np.nan, np.nan, np.nan],
        "rrna_pct": [10, 10, 50, 10, 10, 60, np.nan],
    }
)
ARBITRARY_JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-9, 9)
    | st.just(10**400)
    | st.floats()
    | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=3,
)


def test_format_1_model_gives_known_scores(format_1_model):
    scores = score_samples(load_model(format_1_model), SAMPLES)
    # With 60% rRNA, detected genes are estimated at 14,000 - 0.8 / 1.02 * 5 * 2,000 = 6,157.
    np.testing.assert_array_equal(scores["quality_score"], [1, 0.5, 0.5, 0, 1, 0, np.nan])
    assert scores["score_note"].tolist()[:3] == [
        "",
        "Lowered by detected genes (10,000; typical 14,000).",
        "Lowered by rRNA, unique reads (50.0%; typical 10.0%).",
    ]
    assert scores["score_note"][5] == (
        "Lowered by rRNA, unique reads (60.0%; typical 10.0%). "
        "Scored from 1 of the model's 2 metrics."
    )
    assert scores["score_note"][6].startswith("No score: 0 of the model's 2 metrics")


def test_model_round_trip_is_byte_identical(tmp_path):
    load_model().save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == DEFAULT_MODEL.read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 2', "Update rnaverdict"),
        ("rnaverdict quality forest", "cells", "holds no forest"),
        ('"rrna_pct"', '"__class__"', "not a known metric"),
        ('"skip": [2,', '"skip": [0,', "circle"),
        ('"skip": [2,', '"skip": [99,', "outside the forest"),
        ('"roots": [0, 3]', '"roots": [0]', "no tree"),
        ('"feature": [0,', '"feature": [2,', "no feature"),
        ('"threshold": [10000', '"threshold": [NaN', "out of range"),
        ('"value": [0.8, 0,', '"value": [0.8, 7,', "between 0 and 1"),
        ('"spread": [2000', '"spread": [0', "imputer is damaged"),
        ("]\n  }\n}", "", "not a usable model"),
    ],
)
def test_corrupt_model_is_rejected(format_1_model, tmp_path, old, new, message):
    (tmp_path / "model.json").write_text(format_1_model.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "model.json")


@pytest.mark.parametrize(
    "content", [b"", b"[" * 100_000, b"9" * 9_000, pickle.dumps(print)], ids=len
)
def test_non_model_files_are_rejected(tmp_path, content):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(InputError, match=r"model\.json"):
        load_model(tmp_path / "model.json")


def test_excessively_deep_tree_is_rejected(format_1_model, tmp_path):
    content, split_count = json.loads(format_1_model.read_text()), 5_000
    nodes = {"feature": [0, -1], "threshold": [0, 0], "skip": [2, 0], "value": [1, 1]}
    content["forest"] = {"roots": [0]} | {k: v * split_count + v[1:] for k, v in nodes.items()}
    (tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match="deep"):
        load_model(tmp_path / "model.json")


def iter_json_locations(content):
    """Yield every (container, key) in the JSON document `content`."""
    for key in content if isinstance(content, dict) else range(len(content)):
        yield content, key
        if isinstance(content[key], dict | list):
            yield from iter_json_locations(content[key])


@settings(max_examples=400)
@given(data=st.data(), floors=st.sampled_from([None, (0.1, 0.1)]))
def test_mutated_model_is_rejected_or_gives_valid_scores(
    format_1_model, tmp_path_factory, data, floors
):
    content = json.loads(format_1_model.read_text()) | {"floors": floors and list(floors)}
    locations = list(iter_json_locations(content))
    container, key = locations[data.draw(st.integers(0, len(locations) - 1))]
    if data.draw(st.integers(0, 5)):
        container[key] = data.draw(ARBITRARY_JSON)
    else:
        del container[key]
    path = tmp_path_factory.getbasetemp() / "changed_model.json"
    path.write_text(json.dumps(content))
    try:
        model = load_model(path)
    except InputError:
        return
    assert score_samples(model, SAMPLES)["quality_score"][:4].between(0, 1).all()
