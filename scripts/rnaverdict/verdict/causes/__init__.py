"""One file for each cause: its measures, exceptions and advice. A new file here is a new cause."""

from importlib import import_module
from pkgutil import iter_modules

from rnaverdict.verdict.cause import Cause

_discovered: list[Cause] = [
    import_module(f"{__name__}.{m.name}").CAUSE for m in iter_modules(__path__)
]
CAUSES = {cause.name: cause for cause in sorted(_discovered, key=lambda cause: cause.rank)}
MEASURES = {measure.name: measure for cause in CAUSES.values() for measure in cause.measures}
