"""Mitochondrial RNA, which outlasts the rest in dying cells."""

from rnaverdict.verdict.cause import Cause
from rnaverdict.verdict.measures import Measure

CAUSE = Cause(
    name="mitochondrial",
    title="mitochondrial RNA",
    rank=50,
    advice=(
        "Keep it, leave mitochondrial genes out of normalisation, and check the cells' viability.",
        "Unless the tissue is rich in mitochondria, remake the library from healthier material.",
    ),
    measures=(Measure("mito_pct", "Mitochondrial", "{} mitochondrial", "contaminant"),),
    is_read_loss=True,
)
