"""The import mapping of resources/import_fields.yaml, and its evaluation on a table."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import yaml

from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import RESOURCES
from rnaverdict.schema.metrics import MEASURED_METRICS
from rnaverdict.schema.notices import Notice

type Expressions = str | list[str]
_PARSE_ERRORS = (ValueError, TypeError, LookupError, AttributeError, OverflowError)


@dataclass(frozen=True, eq=False)
class ToolMapping:
    """One entry of the mapping. The header of the YAML file documents the attributes."""

    key: str
    tool: str
    tables: str | None = None
    section: str | None = None
    signature: str | None = None
    by_file: bool = False
    first_file: bool = False
    summary: str = "fields"
    reads: Expressions = field(default_factory=list)
    counts: Sequence[str] = ()
    fractions: Sequence[str] = ()
    figures: dict[str, Expressions] = field(default_factory=dict)
    should_be: dict[str, Expressions] = field(default_factory=dict)
    definitions: dict[str, list[str]] = field(default_factory=dict)
    unless: Sequence[str] = ()

    @cached_property
    def fields(self) -> frozenset[str]:
        """The fields that its expressions use."""
        expressions = (self.reads, *self.figures.values(), *self.should_be.values())
        return frozenset(
            name
            for e in expressions
            for expression in _list_expressions(e)
            for name in _extract_identifiers(expression)
        )

    @property
    def sees_raw_reads(self) -> bool:
        """Whether the tool runs before alignment, as FastQC and trimmers do."""
        return self.by_file or ("post_trim_reads" in self.figures and self.key != "rnaverdict")

    def get_definition(self, metric: str) -> str:
        """Return the tool's definition of `metric`, or "" if it equals rnaverdict's."""
        return next((text for text, names in self.definitions.items() if metric in names), "")


@dataclass(frozen=True)
class ToolTable:
    """A tool's fields, or its curves, with a row for each name that MultiQC gave."""

    tool: ToolMapping
    rows: pd.DataFrame
    name: str = ""

    def evaluate(self, expressions: Expressions, **extra: Any) -> pd.Series:
        """Return for each row the first finite value of `expressions`, or else NaN."""
        variables = dict(self.rows.items()) | extra
        values = pd.Series(np.nan, self.rows.index)
        for expression in _list_expressions(expressions):
            if _extract_identifiers(expression) <= variables.keys():
                result = pd.eval(expression, resolvers=[variables], engine="python").astype(float)
                values = values.where(values.notna(), result.where(np.isfinite(result)))
        return values

    @cached_property
    def reads(self) -> pd.Series:
        """The read count of each row."""
        return self.evaluate(self.tool.reads)

    def compute_metrics(self, mates: pd.Series | int = 1) -> pd.DataFrame:
        """Evaluate the tool's metrics on this table, with `mates` reads per fragment.

        An expression can use the preceding metrics. Metrics without any value are dropped.
        """
        metrics: dict[str, pd.Series] = {}
        checks = {f"{name}_here": expression for name, expression in self.tool.should_be.items()}
        for name, expressions in (self.tool.figures | checks).items():
            metrics[name] = self.evaluate(expressions, reads=self.reads, mates=mates, **metrics)
        return pd.DataFrame(metrics, self.rows.index).dropna(axis=1, how="all")


@dataclass
class ToolOutputs:
    """The tables, read errors and remaining files of other tools' output."""

    tables: list[ToolTable] = field(default_factory=list)
    # A message for each unreadable file. Such a file does not prevent judging the others.
    errors: list[str] = field(default_factory=list)
    # The other files, among which there may be counts.
    files: list[Path] = field(default_factory=list)

    def add(self, other: Self) -> None:
        """Append the tables, errors and files of `other`."""
        self.tables += other.tables
        self.errors += other.errors
        self.files += other.files

    def can_merge(self, other: Self) -> bool:
        """Return whether `other` is part of the same run: no tool is in both."""
        own_tools, other_tools = (
            {table.tool for table in outputs.tables} for outputs in (self, other)
        )
        return bool(own_tools) and not own_tools & other_tools

    def get_notices(self) -> tuple[Notice, ...]:
        """Return a notice for each of `errors`, whose text is for the operator."""
        message = "Part of the tools' output could not be read."
        return tuple(Notice("unreadable_tool_output", message, error) for error in self.errors)

    @contextmanager
    def collect_errors(self, location: object) -> Iterator[None]:
        """Append an input or parse error of the block to `errors`, instead of raising it.

        Third-party files fail in too many ways for specific messages, so a parse error gets a
        generic one with `location`.
        """
        try:
            yield
        except InputError as error:
            self.errors.append(str(error))
        except _PARSE_ERRORS as error:
            self.errors.append(f"{location} cannot be read: {error}. Correct it, or copy it again.")


@cache
def load_tool_mappings() -> dict[str, ToolMapping]:
    """Return the entries of resources/import_fields.yaml by key, in order of preference."""
    mapping = yaml.safe_load((RESOURCES / "import_fields.yaml").read_text(encoding="utf-8"))
    own_metrics = (
        name for name in MEASURED_METRICS if name != "mixture_pct"
    )  # that is judged from genotypes
    mapping["rnaverdict"]["figures"] = {name: name for name in own_metrics}
    return {key: ToolMapping(key, **entry) for key, entry in mapping.items()}


@cache
def normalize_field_name(header: str) -> str:
    """Return `header` as an identifier: `5'UTR_Exons` as `_5_utr_exons`, `%GC` as `pct_gc`."""
    name = re.sub(r"[\W_]+", "_", header.lower().replace("%", "pct_")).strip("_")
    return f"_{name}" if name[:1].isdigit() else name


def normalize_table_name(name: str) -> str:
    """Return the MultiQC table or plot `name` in a form that is the same in all versions."""
    return re.sub(r"^(multiqc|mqc)_", "", normalize_field_name(name))


def find_tool_for_table(table: str) -> ToolMapping | None:
    """Return the first tool whose `tables` pattern matches the name `table`, or None."""
    matches = (
        t
        for t in load_tool_mappings().values()
        if t.tables and re.fullmatch(t.tables, normalize_table_name(table))
    )
    return next(matches, None)


def _list_expressions(expressions: Expressions) -> list[str]:
    return [expressions] if isinstance(expressions, str) else expressions


def _extract_identifiers(expression: str) -> set[str]:
    return set(re.findall(r"\b[a-z_]\w*", expression)) - {"where"}
