"""A judgement's inputs besides the cohort's tables, and their form in judgement.json."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from rnaverdict.cohort.cutoff_table import UserCutoffs, read_cutoffs
from rnaverdict.cohort.labels import read_labels
from rnaverdict.identity.evidence import GenotypeEvidence
from rnaverdict.readers.decisions import Decision
from rnaverdict.readers.gene_lists import read_gene_list
from rnaverdict.schema.notices import parse_notices
from rnaverdict.verdict.score.storage import Model, load_model, parse_model, reject_unusable_model
from rnaverdict.verdict.settings import GENE_LIST_OPTIONS, SETTING_NAMES, GeneList, Settings


class StoredOption(dict[str, Any]):
    """The content of a file option, as judgement.json holds it."""


@dataclass(frozen=True)
class LoadedOptions:
    """The options of `judge`, with each file read. `model` is None for the default model."""

    settings: Settings
    gene_lists: dict[str, list[str]]
    cutoffs: UserCutoffs | None
    model: Model | None
    labels: pd.Series | None

    def serialize(self) -> dict[str, Any]:
        """Return JSON data from which `load_options` makes equal options."""
        return asdict(self.settings) | {
            **{name: genes or None for name, genes in self.gene_lists.items()},
            "cutoffs": self.cutoffs and asdict(self.cutoffs),
            "model": self.model and self.model.serialize(),
            "labels": None if self.labels is None else self.labels.to_dict(),
        }


@dataclass(frozen=True)
class Basis:
    """The options and evidence of a judgement.

    `missing` names the lost evidence, and `genotyped` the samples that ever had genotypes.
    """

    options: LoadedOptions
    genotypes: GenotypeEvidence
    genotyped: list[str]
    missing: list[str]
    inactive_decisions: list[Decision]


def load_options(options: dict[str, Any]) -> LoadedOptions:
    """Validate `options` and read their files. A StoredOption replaces a file."""
    cutoffs, model, labels = map(options.get, ("cutoffs", "model", "labels"))
    if isinstance(cutoffs, StoredOption):
        cutoffs = UserCutoffs(
            cutoffs["values"], cutoffs["alphas"], parse_notices(cutoffs["notices"])
        )
    elif cutoffs is not None:
        cutoffs = read_cutoffs(cutoffs)
    if isinstance(model, StoredOption):
        source = "the model in judgement.json"
        with reject_unusable_model(source):
            model = parse_model(model, source)
    if isinstance(labels, StoredOption):
        labels = pd.Series(dict(labels))
    return LoadedOptions(
        Settings(**{name: options[name] for name in SETTING_NAMES if name in options}),
        {name: _load_gene_list(options.get(name)) for name in GENE_LIST_OPTIONS},
        cutoffs,
        None if model is None else load_model(model),
        None if labels is None else read_labels(labels),
    )


def _load_gene_list(genes: GeneList | None) -> list[str]:
    if isinstance(genes, Path | str):
        return read_gene_list(genes)
    return [] if genes is None else list(genes)
