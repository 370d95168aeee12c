"""Single-cell QC settings, validated once for the CLI, the workflow and the API."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Real
from os import PathLike
from typing import Any

from rnaverdict.schema.errors import InputError
from rnaverdict.schema.seeds import check_seed

RULES = ("posterior", "chi2")
MAX_K = 12
# Above this percentage, most of a cell's remaining RNA is mitochondrial.
DEFAULT_MAX_MITO = 50
_CRITERION_PATTERN = re.compile(r"\s*(.+?)\s*([<>])=?\s*(-?\d*\.?\d+)\s*%?\s*")


@dataclass(frozen=True)
class ComponentCriterion:
    """A condition on a component's mean, such as `mito_pct>25`."""

    name: str
    above: bool
    limit: float

    @classmethod
    def parse(cls, text: str) -> ComponentCriterion:
        """Parse `text` of the form `NAME>LIMIT` or `NAME<LIMIT`."""
        match = _CRITERION_PATTERN.fullmatch(text)
        if match is None:
            raise InputError(f"exclude_components: write {text!r} like 'mito_pct>25'.")
        return cls(match[1], match[2] == ">", float(match[3]))

    def matches(self, means: dict[str, float]) -> bool:
        """Return whether `means`, keyed by metric, satisfies the condition."""
        if self.name not in means:
            raise InputError(
                f"exclude_components: {self.name!r} is not a metric. Use one of {', '.join(means)}."
            )
        return means[self.name] > self.limit if self.above else means[self.name] < self.limit


@dataclass(frozen=True)
class CellSettings:
    """The keyword arguments of `cell_qc`, in normalized form."""

    k: tuple[int, ...] = ()  # empty for automatic, one value for all groups, or one for each
    metrics: tuple[str, ...] = ()
    sample_column: str | None = None
    doublet_column: str | None = None
    annotations: tuple[str, ...] = ()
    rule: str = RULES[0]
    alpha: float = 0.01
    min_counts: float | None = None
    max_mito: float | None = None
    min_features: float | None = None
    mito_genes: str | tuple[str, ...] = ()  # a file path, or gene names
    cell_type_column: str | None = None
    write_h5ad: bool = False
    exclude_groups: tuple[str, ...] = ()
    exclude_components: tuple[str, ...] = ()
    umap: bool = False
    seed: int = 0

    @classmethod
    def from_options(cls, **options: Any) -> CellSettings:
        """Normalize and validate `options`.

        None selects the default, and a list may be a comma-separated string.
        """
        field_names = [field.name for field in fields(cls)]
        if unknown_names := sorted(set(options) - set(field_names)):
            raise InputError(
                f"Unknown setting {unknown_names[0]!r}. Use one of {', '.join(field_names)}."
            )
        values = {name: value for name, value in options.items() if value is not None}
        for name in ("k", "metrics", "annotations", "exclude_groups", "exclude_components"):
            values[name] = _parse_list(values.get(name, ()))
        values["k"] = _parse_k(values["k"])
        genes = values.get("mito_genes", ())
        values["mito_genes"] = (
            str(genes) if isinstance(genes, str | PathLike) else _parse_list(genes)
        )
        settings = cls(**values)
        settings._validate()
        return settings

    @property
    def criteria(self) -> list[ComponentCriterion]:
        """The parsed `exclude_components`."""
        return [ComponentCriterion.parse(text) for text in self.exclude_components]

    @property
    def mito_limit(self) -> float:
        """`max_mito` or its default, which is 100 (no limit) for the chi2 rule."""
        if self.max_mito is not None:
            return self.max_mito
        return DEFAULT_MAX_MITO if self.rule == "posterior" else 100

    def _validate(self) -> None:
        if self.rule not in RULES:
            raise InputError(f"rule is {self.rule!r}. Use {' or '.join(RULES)}.")
        if not (isinstance(self.alpha, Real) and 0 < self.alpha < 1):
            raise InputError(f"alpha is {self.alpha!r}. Give a number between 0 and 1.")
        for name in ("min_counts", "min_features"):
            minimum = getattr(self, name) or 0
            if not (isinstance(minimum, Real) and 0 <= minimum < float("inf")):
                raise InputError(f"{name} is {minimum!r}. Give a number from 0 up.")
        if not (isinstance(self.mito_limit, Real) and 0 < self.mito_limit <= 100):
            raise InputError(
                f"max_mito is {self.max_mito!r}. Give a percentage above 0; 100 means no limit."
            )
        check_seed(self.seed)
        for text in self.exclude_components:
            ComponentCriterion.parse(text)


def _parse_list(value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        value = value.split(",")
    items = value if hasattr(value, "__iter__") else [value]
    return tuple(text for item in items if (text := str(item).strip()))


def _parse_k(items: Sequence[str]) -> tuple[int, ...]:
    if tuple(items) == ("auto",):
        return ()
    if not all(item.isdecimal() and 1 <= int(item) <= MAX_K for item in items):
        raise InputError(
            f"k is {','.join(items)!r}. Give auto, a number from 1 to {MAX_K}, or one a group."
        )
    return tuple(map(int, items))
