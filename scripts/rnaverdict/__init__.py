"""From RNA-seq reads to a verdict for each sample, with the reason."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rnaverdict.schema.errors import InputError

if TYPE_CHECKING:
    from rnaverdict.cells.api import cell_qc
    from rnaverdict.training.api import train
    from rnaverdict.verdict.api import judge

__version__ = "0.3.0"
__all__ = ["InputError", "cell_qc", "judge", "train"]

# Every workflow job imports this package, so pandas and scikit-learn load on first use only.
_PACKAGE_BY_FUNCTION = {"judge": "verdict", "train": "training", "cell_qc": "cells"}


def __getattr__(name: str) -> Any:
    if name not in _PACKAGE_BY_FUNCTION:
        raise AttributeError(f"module 'rnaverdict' has no attribute {name!r}")
    return getattr(import_module(f"rnaverdict.{_PACKAGE_BY_FUNCTION[name]}.api"), name)
