"""The model type and its file format: versioned JSON, fully validated when read."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import FORMAT_VERSION, RESOURCES, open_text, write_text
from rnaverdict.schema.metrics import MEASURED_METRICS
from rnaverdict.verdict.causes import CAUSES
from rnaverdict.verdict.score.forest import LEAF, Forest
from rnaverdict.verdict.score.imputation import RIDGE, Imputer

DEFAULT_MODEL = RESOURCES / "default_model.json"
KIND = "rnaverdict quality forest"
WORST = "worst"  # the feature that is the max over all causes
MAX_CHARACTERS = 100_000_000
MAX_TREES = 5_000
MAX_DEPTH = 100
MAX_MAGNITUDE = 1e15


@dataclass(frozen=True)
class Model:
    """A forest on `features`, which features.py computes.

    They are raw metrics; with `floors`, the metrics' distances from the peers; and with `by_cause`,
    causes. `description` states the training data.
    """

    features: tuple[str, ...]
    floors: dict[str, float] | None
    imputer: Imputer
    forest: Forest
    description: str
    by_cause: bool = False

    @property
    def needs_peers(self) -> bool:
        """Whether the features are relative to the peers."""
        return self.by_cause or self.floors is not None

    def save(self, path: Path | str) -> None:
        """Write the model to `path` as JSON."""
        text = json.dumps(self.serialize(), separators=(",", ":"), allow_nan=False)
        write_text(text + "\n", Path(path))

    def serialize(self) -> dict[str, Any]:
        """Return the JSON data of a model file."""
        return {
            "kind": KIND,
            "format_version": FORMAT_VERSION,
            "description": self.description,
            "features": self.features,
            "floors": self.floors and [self.floors[name] for name in self.features],
            **({"by_cause": True} if self.by_cause else {}),
            "imputer": _serialize_arrays(self.imputer),
            "forest": _serialize_arrays(self.forest),
        }


def load_model(source: Model | Path | str | None = None) -> Model:
    """Read a model file; None gives the default model. Reading runs no code from the file."""
    if isinstance(source, Model):
        return source
    path = DEFAULT_MODEL if source is None else Path(source)
    with open_text(path) as stream:
        text = stream.read(MAX_CHARACTERS + 1)
    with reject_unusable_model(path):
        _require(len(text) <= MAX_CHARACTERS, "it is too large")
        return parse_model(json.loads(text), path)


@contextmanager
def reject_unusable_model(path: Path | str) -> Iterator[None]:
    """Convert a failure to parse a model into an InputError that names `path`."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: not a usable model: {error}. Give the model.json that `rnaverdict train` "
            "wrote, unchanged."
        ) from None


def _serialize_arrays(part: Imputer | Forest) -> dict[str, list[Any]]:
    """Return the arrays of `part` as lists, with the shortest digits that round-trip."""
    shortest = {name: array.ravel().astype(str).astype(float) for name, array in vars(part).items()}
    return {
        name: [int(number) if number.is_integer() else number for number in numbers.tolist()]
        for name, numbers in shortest.items()
    }


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def parse_model(content: Any, path: Path | str) -> Model:
    """Return the model in the JSON data `content`. Messages call its source `path`."""
    _require(isinstance(content, dict) and content.get("kind") == KIND, "it holds no forest")
    version = content.get("format_version")
    _require(type(version) is int and version > 0, "it has no format version")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: this model has format {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Update rnaverdict."
        )
    features, description = content.get("features"), content.get("description")
    _require(isinstance(description, str) and description.isprintable(), "it has no description")
    _require(isinstance(features, list) and features, "it names no features")
    by_cause = content.get("by_cause") is True
    valid_features = (*CAUSES, WORST) if by_cause else MEASURED_METRICS
    _require(all(name in valid_features for name in features), "a feature is not a known metric")
    _require(len(set(features)) == len(features), "a feature is named twice")
    floors = None
    if content.get("floors") is not None:
        floor_values = _parse_numbers(content, "floors")
        _require(
            len(floor_values) == len(features) and _are_valid_scales(floor_values),
            "its floors are damaged",
        )
        floors = dict(zip(features, floor_values.tolist(), strict=True))
    imputer = _parse_imputer(content.get("imputer"), len(features))
    forest = _parse_forest(content.get("forest"), len(features))
    return Model(tuple(features), floors, imputer, forest, description, by_cause)


def _parse_numbers(section: Any, name: str) -> np.ndarray:
    values: Any = section.get(name) if isinstance(section, dict) else None
    _require(isinstance(values, list) and values, f"{name!r} is missing")
    _require(set(map(type, values)) <= {int, float}, f"{name!r} holds more than numbers")
    try:
        numbers = np.array(values, dtype=float)
    except OverflowError:
        numbers = np.array([np.inf])
    _require((np.abs(numbers) <= MAX_MAGNITUDE).all(), f"{name!r} is out of range")
    return numbers


def _are_valid_scales(values: np.ndarray) -> bool:
    return bool((values >= 1 / MAX_MAGNITUDE).all())


def _parse_imputer(section: Any, feature_count: int) -> Imputer:
    arrays = {field.name: _parse_numbers(section, field.name) for field in fields(Imputer)}
    correlation = arrays.pop("correlation")
    sizes_agree = {len(array) for array in arrays.values()} == {feature_count}
    _require(sizes_agree and len(correlation) == feature_count**2, "its imputer has the wrong size")
    correlation = correlation.reshape(feature_count, feature_count)
    _require(
        _are_valid_scales(arrays["spread"])
        and (arrays["lowest"] <= arrays["highest"]).all()
        and (np.abs(correlation) <= 1).all()
        and (correlation == correlation.T).all()
        and np.linalg.eigvalsh(correlation).min() > -RIDGE / 2,
        "its imputer is damaged",
    )
    return Imputer(correlation=correlation, **arrays)


def _parse_forest(section: Any, feature_count: int) -> Forest:
    arrays = {field.name: _parse_numbers(section, field.name) for field in fields(Forest)}
    for name in ("roots", "feature", "skip"):
        _require((arrays[name] % 1 == 0).all(), f"{name!r} holds fractions")
        arrays[name] = arrays[name].astype(np.intp)
    arrays["threshold"] = arrays["threshold"].astype(np.float32)
    forest = Forest(**arrays)
    sizes = {len(array) for name, array in arrays.items() if name != "roots"}
    _require(len(sizes) == 1, "its lists of nodes differ in length")
    _require(len(forest.roots) <= MAX_TREES, f"it has more than {MAX_TREES:,} trees")
    _require(
        ((forest.feature >= LEAF) & (forest.feature < feature_count)).all(),
        "a split has no feature",
    )
    _require(((forest.value >= 0) & (forest.value <= 1)).all(), "a vote is not between 0 and 1")
    _check_trees(forest)
    return forest


def _check_trees(forest: Forest) -> None:
    """Require each path to end within `MAX_DEPTH`, and each node to be reached once."""
    visits = np.zeros(len(forest.feature), dtype=np.intp)
    level = forest.roots
    for _ in range(MAX_DEPTH + 1):
        _require(((level >= 0) & (level < len(visits))).all(), "a tree leads outside the forest")
        np.add.at(visits, level, 1)
        _require((visits[level] == 1).all(), "a tree runs in a circle")
        splits = level[forest.feature[level] != LEAF]
        level = np.concatenate([splits + 1, splits + forest.skip[splits]])
    _require(level.size == 0, f"a tree is more than {MAX_DEPTH} splits deep")
    _require(visits.all(), "some nodes belong to no tree")
