"""The default limits, with the user's changes."""

import math
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import Any

import yaml

from rnaverdict.schema.errors import raise_problems
from rnaverdict.schema.files import RESOURCES

PASS, WARN, FAIL = 0, 1, 2
LEVELS = {"warn": WARN, "fail": FAIL}
# The kinds of key in each section, outermost first.
MEASURE, LEVEL = "measure", "level"
SECTIONS = {
    "absolute": (MEASURE, LEVEL),
    "three_prime": (MEASURE, LEVEL),
    "relative": (MEASURE, LEVEL),
    "ample": (MEASURE, LEVEL),
    "leeway": (MEASURE,),
    "notice": (MEASURE,),
    "deviations": (LEVEL,),
    "quality_score": (LEVEL,),
}
FRACTION_SECTIONS = ("relative", "leeway", "quality_score")


class Limits:
    """The default limits with `overrides`. An invalid key or value raises InputError."""

    def __init__(self, measures: Collection[str], overrides: Mapping[str, Any] | None) -> None:
        self.overrides = {} if overrides is None else overrides
        keys = {MEASURE: measures, LEVEL: LEVELS}
        raise_problems(list(_iter_problems(self.overrides, ("limits",), keys)))
        self._values = _flatten(_load_defaults()) | _flatten(self.overrides)

    def get(self, *path: str, default: float = math.nan) -> float:
        """Return the limit at `path`, such as ("absolute", "rrna_pct", "warn"); NaN if off."""
        value = self._values.get(path, default)
        return math.nan if value is None else float(value)


@cache
def _load_defaults() -> dict[str, Any]:
    return yaml.safe_load((RESOURCES / "limits.yaml").read_text(encoding="utf-8"))


def _flatten(tree: Any, path: tuple[str, ...] = ()) -> dict[tuple[str, ...], float | None]:
    if not isinstance(tree, Mapping):
        return {path: tree}
    return {
        key_path: v
        for key, subtree in tree.items()
        for key_path, v in _flatten(subtree, (*path, key)).items()
    }


def _iter_problems(node: Any, path: tuple[str, ...], keys: Mapping[str, Any]) -> Iterator[str]:
    location = ".".join(path)
    remaining_keys = SECTIONS[path[1]][len(path) - 2 :] if len(path) > 1 else None
    if remaining_keys == ():
        max_value = (
            1 if path[1] in FRACTION_SECTIONS else 100 if path[2].endswith("_pct") else math.inf
        )
        is_number = isinstance(node, int | float) and not isinstance(node, bool)
        if node is not None and not (is_number and 0 <= node <= max_value):
            expected_range = "of 0 or more" if math.isinf(max_value) else f"from 0 to {max_value}"
            yield f"{location} is {node!r}. Give a number {expected_range}, or null for no limit."
        return
    choices = SECTIONS if remaining_keys is None else keys[remaining_keys[0]]
    if not isinstance(node, Mapping):
        yield f"{location} is {node!r}. Give a mapping with any of the keys {', '.join(choices)}."
        return
    for key, value in node.items():
        if key in choices:
            yield from _iter_problems(value, (*path, key), keys)
        else:
            yield f"{location} has an unknown key {key!r}. Use one of {', '.join(choices)}."
