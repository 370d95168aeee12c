"""A strandedness other than the sheet's or, where the sheet has none, than the peers'."""

import numpy as np

from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.notices import Notice
from rnaverdict.verdict.cause import Assessment, Cause, Finding
from rnaverdict.verdict.evidence import build_scatter_plot
from rnaverdict.verdict.limits import WARN
from rnaverdict.verdict.peers import Peers

SENSE_FRACTIONS = {"forward": 1.0, "unstranded": 0.5, "reverse": 0.0}
# Half the difference between a stranded and an unstranded library.
MAX_SENSE_DIFFERENCE = 0.25


def assess(cohort: Cohort, peers: Peers) -> Assessment:
    """Warn where `sense_fraction` differs from the declared value, or else the peers'."""
    inferred, declared = peers.table["strandedness"], peers.table["declared_strandedness"]
    sense = (
        peers.table["sense_fraction"].fillna(inferred.map(SENSE_FRACTIONS).astype(float)).to_numpy()
    )
    declared_sense = declared.map(SENSE_FRACTIONS).to_numpy(float)
    # If two kits are equally frequent, the lower and the upper median differ.
    upper_median, lower_median = (
        peers.fit_expected_values(sense).expected,
        -peers.fit_expected_values(-sense).expected,
    )
    expected = np.where(
        np.isnan(declared_sense),
        np.clip(
            sense, np.minimum(lower_median, upper_median), np.maximum(lower_median, upper_median)
        ),
        declared_sense,
    )
    differs = (np.abs(sense - expected) > MAX_SENSE_DIFFERENCE) & (inferred != declared).to_numpy()
    peer_phrase = "most of its peers have" if peers.baseline is None else "the baseline has"
    findings = []
    for row in np.flatnonzero(differs & peers.is_query).tolist():
        kind = f" ({inferred[row]})" if inferred[row] in SENSE_FRACTIONS else ""
        expected_phrase = (
            f"{peer_phrase} about {expected[row]:.0%}"
            if np.isnan(declared_sense[row])
            else f"the sheet says {declared[row]}"
        )
        reason = f"{sense[row]:.0%} of first reads on the gene's strand{kind}; {expected_phrase}"
        # DNA and low depth can weaken the strand signal, but not invert it.
        explained_by = (
            () if inferred[row] in ("forward", "reverse") else ("genomic_dna", "low_depth")
        )
        findings.append(Finding(row, WARN, reason, explained_by=explained_by))

    rows = peers.is_query
    is_checked = ~np.isnan(sense[rows])
    kinds = [kind if isinstance(kind, str) else None for kind in inferred[rows]]
    x = (
        "Expected from the sheet or the peers (%)",
        100 * np.where(np.isnan(declared_sense), upper_median, declared_sense)[rows],
    )
    y = ("First reads on the gene's strand (%)", 100 * sense[rows])
    notices = _describe_mixed_kits(kinds)
    plots = [build_scatter_plot("Strandedness", x, y, kinds)] if findings or notices else []
    return Assessment(findings, is_checked, plots=plots, notices=notices)


def _describe_mixed_kits(kinds: list[str | None]) -> list[Notice]:
    frequent_kinds = [
        f"{kinds.count(kind):,} {kind}" for kind in SENSE_FRACTIONS if kinds.count(kind) > 1
    ]
    notice = Notice(
        "mixed_strandedness",
        f"The libraries differ in strandedness ({', '.join(frequent_kinds)}); adjust for the kit.",
    )
    return [notice] if len(frequent_kinds) > 1 else []


CAUSE = Cause(
    name="strand_mismatch",
    title="strand mismatch",
    rank=80,
    advice=("Check for a swap or another library kit, and correct the sheet's strandedness.",) * 2,
    assessment=assess,
)
