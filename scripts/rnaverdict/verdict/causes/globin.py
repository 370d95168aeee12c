"""Haemoglobin mRNA, from blood that was not depleted or not washed out."""

from rnaverdict.verdict.cause import Cause
from rnaverdict.verdict.measures import Measure

CAUSE = Cause(
    name="globin",
    title="globin",
    rank=55,
    advice=(
        "Keep it if enough other fragments remain, and leave globin genes out of normalisation.",
        "Remake the library with globin depletion, or from tissue with less blood.",
    ),
    measures=(Measure("globin_pct", "Globin", "{} globin", "contaminant"),),
    is_read_loss=True,
)
