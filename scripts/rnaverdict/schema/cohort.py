"""The cohort: all data on a set of samples before they are judged."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from rnaverdict.schema.notices import Notice

# The fields of a Cohort that have a column for each sample.
SAMPLE_TABLES = ("counts", "abundance", "gene_body", "histogram")


@dataclass(frozen=True)
class Cohort:
    """A set of samples.

    `metrics` has a row per sample; each of `SAMPLE_TABLES` has a column per measured sample.
    """

    metrics: pd.DataFrame
    counts: pd.DataFrame | None = None
    gene_body: pd.DataFrame | None = None
    histogram: pd.DataFrame | None = None
    genes: pd.DataFrame | None = None
    # Those of `SAMPLE_ARRAYS` that any sample has, each with `sample` as its first column.
    arrays: dict[str, pd.DataFrame] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)
    # For a normalised matrix, in place of `counts`: linear, but with no depth or counting noise.
    abundance: pd.DataFrame | None = None
    # By sample: the genotype fingerprints that a results directory holds.
    fingerprints: dict[str, Path] = field(default_factory=dict)
    # The notices from reading the inputs.
    notices: tuple[Notice, ...] = ()
    # By sample: a digest of its name and data. See cohort/data_ids.py.
    data_ids: dict[str, str] = field(default_factory=dict)
    # For each results directory that was read: its sample names, mapped to those in `metrics`.
    directories: dict[Path, dict[str, str]] = field(default_factory=dict)
    # The stored genotype comparisons that may cover these samples.
    genotype_files: tuple[Path, ...] = ()
    # In a baseline: the samples with a FAIL verdict, which are excluded from the peers.
    failed_samples: frozenset[str] = frozenset()
    # By sample: the measures that need a baseline's counts, which results do not store.
    expression_measures: pd.DataFrame | None = None

    def get_expression_measure(self, name: str) -> pd.Series | None:
        """Return the column `name` of `expression_measures`, if there is one."""
        return None if self.expression_measures is None else self.expression_measures.get(name)

    def rename_samples(self, names: Mapping[str, str]) -> Self:
        """Return a copy in which each sample that is a key of `names` has its new name."""

        def rename(sample: str) -> str:
            return names.get(sample, sample)

        tables = {
            name: table.rename(columns=rename)
            for name in SAMPLE_TABLES
            if (table := getattr(self, name)) is not None
        }
        measures = self.expression_measures
        return replace(
            self,
            metrics=self.metrics.rename(index=rename),
            arrays={
                name: rows.assign(sample=list(map(rename, rows["sample"])))
                for name, rows in self.arrays.items()
            },
            fingerprints={rename(sample): path for sample, path in self.fingerprints.items()},
            data_ids={rename(sample): data_id for sample, data_id in self.data_ids.items()},
            directories={
                directory: {stored: rename(sample) for stored, sample in samples.items()}
                for directory, samples in self.directories.items()
            },
            failed_samples=frozenset(map(rename, self.failed_samples)),
            expression_measures=None if measures is None else measures.rename(index=rename),
            **tables,
        )

    @property
    def expression(self) -> pd.DataFrame | None:
        """`counts` or else `abundance`, for uses that need no depth: similarity, PCA, sex."""
        return self.abundance if self.counts is None else self.counts

    @property
    def measured(self) -> pd.DataFrame:
        """The rows of `metrics` with status `measured`: only these can form a background."""
        return self.metrics[self.metrics["status"] == "measured"]

    @property
    def measurement(self) -> dict[str, Any]:
        """The `measurement` section of the provenance. Empty for a metric table."""
        return self.provenance.get("measurement") or {}
