"""The settings of a judgement. Their names are those of the workflow's config."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from rnaverdict.cohort.cutoff_table import MAX_ALPHA
from rnaverdict.readers.sheet.samples import CHOICES
from rnaverdict.schema.errors import InputError
from rnaverdict.verdict.endpoints import UGP_LIMIT

CUTOFF_RULES = ("qcdr", "percentile")

GENE_LIST_OPTIONS = ("marker_genes", "contaminant_genes")

type GeneList = Path | str | Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The value options of `judge`. An invalid value raises InputError."""

    cutoff_rule: str = "qcdr"
    warn_alpha: float = 0.1
    fail_alpha: float = 0.05
    seed: int = 0
    limits: Mapping[str, Any] | None = None
    marker_genes: GeneList | None = None
    contaminant_genes: GeneList | None = None
    ugp_limit: int = UGP_LIMIT
    protocol: str | None = None
    shared_subjects: bool = False
    title: str | None = None

    def __post_init__(self) -> None:
        if self.cutoff_rule not in CUTOFF_RULES:
            raise InputError(
                f"cutoff_rule is {self.cutoff_rule!r}. Use {' or '.join(CUTOFF_RULES)}."
            )
        if self.protocol not in (None, *CHOICES["protocol"]):
            raise InputError(
                f"protocol is {self.protocol!r}. Use {' or '.join(CHOICES['protocol'])}."
            )
        are_numbers = isinstance(self.warn_alpha, Real) and isinstance(self.fail_alpha, Real)
        if not (are_numbers and 0 < self.fail_alpha <= self.warn_alpha < MAX_ALPHA):
            raise InputError(
                f"fail_alpha is {self.fail_alpha!r} and warn_alpha is {self.warn_alpha!r}. Choose "
                f"them so that 0 < fail_alpha <= warn_alpha < {MAX_ALPHA}."
            )
        if not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise InputError(f"seed is {self.seed!r}. Give a whole number, 0 or more.")
        if not (isinstance(self.ugp_limit, Real) and self.ugp_limit > 1):
            raise InputError(f"ugp_limit is {self.ugp_limit!r}. Give a number above 1.")


SETTING_NAMES = tuple(field.name for field in fields(Settings))
