"""Reads that are not from the genome, named if the contaminant screen identifies them."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from rnaverdict.cohort.definitions import get_metric_origins
from rnaverdict.schema.cohort import Cohort
from rnaverdict.verdict.cause import Assessment, Cause, Finding, assess_by_limits
from rnaverdict.verdict.checks import check_measure, iter_limit_violations
from rnaverdict.verdict.limits import WARN
from rnaverdict.verdict.measures import Measure
from rnaverdict.verdict.peers import Peers

# The screen detects all reads of these kinds, and only the rRNA of the others.
FULLY_SCREENED_KINDS = ("control", "user")
# Kinds that matter at a lower percentage than the rest, and so have their own measure.
MEASURE_BY_KIND = {
    "mycoplasma": "mycoplasma_pct",
    "animal": "other_species_pct",
    "plant": "other_species_pct",
}
DEFAULT_MEASURE = "contaminant_pct"
# By kind, on WARN and on FAIL.
ADVICE_BY_KIND = {
    "mycoplasma": ("Mycoplasma changes expression: test the culture, and start from clean cells.",)
    * 2,
    "control": (
        "Keep it if enough other fragments remain, and check the demultiplexing.",
        "Check the demultiplexing and the amount spiked in, and sequence the library again.",
    ),
}
DEFAULT_ADVICE = (
    "Find where it came in. Keep the sample if it is expected, or is harmless here.",
    "Unless it is expected, as in an infection or a graft, find its source and remake the library.",
)


def find_top_contaminants(cohort: Cohort, measure: str) -> pd.DataFrame:
    """Return each sample's largest contaminant among the kinds that `measure` covers."""
    contaminants = cohort.arrays.get(
        "contaminants", pd.DataFrame(columns=["sample", "kind", "pct"])
    )
    contaminants = contaminants[
        contaminants["kind"].map(MEASURE_BY_KIND).fillna(DEFAULT_MEASURE) == measure
    ]
    return (
        contaminants.sort_values("pct", kind="stable")
        .drop_duplicates("sample", keep="last")
        .set_index("sample")
    )


def _get_contaminant_pct(measure: str, peers: Peers) -> np.ndarray:
    pcts = peers.stack_values(lambda cohort: find_top_contaminants(cohort, measure)["pct"])
    table_pcts = peers.table["contaminant_pct"].to_numpy()
    # A metric table alone has only the largest percentage, of an unknown kind.
    uses_table_pct = measure == DEFAULT_MEASURE and "contaminants" not in peers.cohort.arrays
    default_pcts = np.where(np.isnan(table_pcts), np.nan, 0)
    return np.where(np.isnan(pcts), table_pcts if uses_table_pct else default_pcts, pcts)


CONTAMINANT_MEASURES = tuple(
    Measure(
        name,
        label,
        "{} of the fragments",
        "contaminant",
        decimals=2,
        derive=partial(_get_contaminant_pct, name),
    )
    for name, label in (
        ("mycoplasma_pct", "Mycoplasma rRNA"),
        ("other_species_pct", "rRNA of another animal or plant"),
        (DEFAULT_MEASURE, "Other named contaminant"),
    )
)
ALIGNMENT_LOSS_CAUSES = ("low_base_quality", "short_inserts", "rrna")
ALIGNMENT_MEASURES = (
    Measure("aligned_pct", "Aligned", "{} aligned", explained_by=ALIGNMENT_LOSS_CAUSES),
    Measure(
        "unique_pct",
        "Uniquely aligned",
        "{} aligned uniquely",
        interpretation="the rest being foreign or rRNA",
        fallback_for=("aligned_pct",),
        explained_by=ALIGNMENT_LOSS_CAUSES,
    ),
)


def assess(cohort: Cohort, peers: Peers) -> Assessment:
    """Check the alignment rates, and the screen's percentage of each contaminant kind."""
    aligned, unique = (check_measure(measure, peers) for measure in ALIGNMENT_MEASURES)
    # Against transcripts alone, as by Salmon, most of a good total-RNA library does not align.
    has_tool_definition = bool(get_metric_origins(cohort).get("aligned_pct", {}).get("definition"))
    unaligned = assess_by_limits(
        peers, [aligned.drop_absolute_cutoff(WARN, has_tool_definition), unique]
    )
    checks = [check_measure(measure, peers) for measure in CONTAMINANT_MEASURES]
    measured, findings = cohort.measured, []
    for check in checks:
        contaminants = find_top_contaminants(cohort, check.measure.name)
        for row, level, _, pct_text in iter_limit_violations(check, peers):
            sample = measured.iloc[row]
            organism, kind = sample["contaminant"], None
            if sample.name in contaminants.index:
                organism, kind = contaminants.loc[sample.name, ["organism", "kind"]]
            reason = _format_reason(organism, kind, pct_text, 100 - sample["aligned_pct"])
            advice = ADVICE_BY_KIND.get(kind or "", DEFAULT_ADVICE)[level - WARN]
            findings.append(Finding(row, level, reason, advice=advice))
    return replace(
        unaligned, findings=[*findings, *unaligned.findings], checks=[*checks, *unaligned.checks]
    )


def _format_reason(organism: object, kind: str | None, pct_text: str, unaligned_pct: float) -> str:
    name = organism if isinstance(organism, str) else "A contaminant"
    if kind in ("animal", "plant"):
        name += ", or a relative,"  # much of their rRNA is the same, as in all mammals
    reason = f"{name} makes up {pct_text}"
    if kind and kind not in FULLY_SCREENED_KINDS:
        reason += ", counting only its distinctive rRNA"
    if not np.isnan(unaligned_pct):
        reason += f"; {max(unaligned_pct, 0):.1f}% of all fragments do not align"
    return reason


CAUSE = Cause(
    name="foreign",
    title="foreign reads",
    rank=60,
    advice=(
        "Identify the unaligned reads, for example by BLAST of the commonest ones.",
        "Check for a swap, contamination or the wrong reference; if none, remake the library.",
    ),
    measures=(*CONTAMINANT_MEASURES, *ALIGNMENT_MEASURES),
    assessment=assess,
    is_read_loss=True,
)
