"""A sex inferred from expression that differs from the sample sheet's."""

from typing import Any

import numpy as np
import pandas as pd

from rnaverdict.schema.cohort import Cohort
from rnaverdict.verdict.cause import Assessment, Cause, Finding
from rnaverdict.verdict.evidence import build_scatter_plot
from rnaverdict.verdict.limits import WARN
from rnaverdict.verdict.peers import Peers, compute_identity

EXPRESSION_PHRASES = {"female": "XIST, as a female does", "male": "the Y genes, as a male does"}
AXIS_LABELS = {"xist": "XIST", "y": "Y genes"}


def assess(cohort: Cohort, peers: Peers) -> Assessment:
    """Warn for each sample whose inferred sex differs from its recorded sex."""
    sex_table = peers.get_cached(compute_identity).sex.reindex(peers.samples)
    recorded = cohort.measured["sex"]
    inferred = (
        sex_table["sex"]
        .astype(object)
        .where(sex_table["sex"].notna(), cohort.measured["inferred_sex"])
    )
    is_checked = (recorded.notna() & inferred.isin(EXPRESSION_PHRASES)).to_numpy(bool)
    # Only a WARN: a wrong record is at least as frequent as a wrong sample.
    findings = [
        Finding(
            row,
            WARN,
            f"It is listed as {recorded_sex}, but expresses {EXPRESSION_PHRASES[inferred_sex]}",
        )
        for row, (recorded_sex, inferred_sex) in enumerate(zip(recorded, inferred, strict=True))
        if is_checked[row] and recorded_sex != inferred_sex
    ]
    plots = [_build_plot(sex_table, recorded)] if sex_table["sex"].notna().any() else []
    return Assessment(findings, is_checked, plots=plots, metrics={"inferred_sex": inferred})


def _build_plot(sex_table: pd.DataFrame, recorded: pd.Series) -> dict[str, Any]:
    """Plot XIST against Y genes. Absent genes, as XIST in a coding matrix, get no axis."""
    axes = [
        (f"{label}, log10(1 + per million)", np.log10(sex_table[genes].to_numpy(float) + 1))
        for genes, label in AXIS_LABELS.items()
        if sex_table[genes].notna().any()
    ]
    x, y = [("Samples", np.arange(len(sex_table)) + 1), *axes][-2:]
    classes = "listed as " + recorded.astype(object).fillna("unknown")
    if recorded.isna().all():
        classes = sex_table["sex"].astype(object).fillna("undetermined")
    return build_scatter_plot("Sex by expression", x, y, classes.tolist())


CAUSE = Cause(
    name="sex_mismatch",
    title="other sex than listed",
    rank=3,
    advice=("Check the recorded sex. If it is right, the sample is probably swapped.",) * 2,
    assessment=assess,
)
