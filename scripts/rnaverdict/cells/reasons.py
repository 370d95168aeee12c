"""Reasons for excluding a barcode, with advice for samples in which one is frequent."""

from typing import NamedTuple


class ExclusionReason(NamedTuple):
    """The report's explanation of an exclusion reason, and its advice."""

    meaning: str
    advice: str = ""


_VIABILITY_ADVICE = (
    "Check viability, dissociate more gently or for less time, or remove dead cells."
)
_DEBRIS_ADVICE = (
    "Wash and filter the suspension, and check that these are not a type of small cells."
)
_MISSED_TYPE_ADVICE = "Look at the sample's plots for a cell type that was missed."

REASONS = {
    "high_mito": ExclusionReason(
        "past the limit for mitochondrial counts",
        f"{_VIABILITY_ADVICE} In heart, kidney or liver, healthy cells can have more: raise "
        "--max-mito.",
    ),
    "few_features": ExclusionReason(
        "under the limit for features", f"Sequence deeper. {_DEBRIS_ADVICE}"
    ),
    "no_nucleus": ExclusionReason(
        "almost no unspliced RNA: ambient RNA, a fragment, a red cell or a platelet",
        "Wash the suspension to remove ambient RNA.",
    ),
    "damaged": ExclusionReason(
        "leaky: more mitochondrial or nuclear RNA than healthy cells", _VIABILITY_ADVICE
    ),
    "debris": ExclusionReason("far less RNA than every healthy type", _DEBRIS_ADVICE),
    "atypical": ExclusionReason(
        "far from every healthy type in another metric", _MISSED_TYPE_ADVICE
    ),
    "distant": ExclusionReason("beyond the χ² limit of every component", _MISSED_TYPE_ADVICE),
    "excluded_component": ExclusionReason("in a component that you excluded"),
    "excluded_group": ExclusionReason("in a sample group that you excluded"),
    "doublet": ExclusionReason(
        "marked as a doublet in the input", "Load fewer cells, and break up clumps."
    ),
    "missing_metric": ExclusionReason(
        "a metric is missing", "Fill in the missing values, or leave that metric out of --metrics."
    ),
    "empty_droplet": ExclusionReason(
        "far fewer counts than the cells",
        "Check the knee plot. If it shows cells, set --min-counts.",
    ),
}
UNUSUAL_ADVICE = (
    "Compare its plots with the others'. If biology does not explain it, check its run."
)
# Barcodes with these reasons are excluded from all fits.
UNFITTED_REASONS = ("empty_droplet", "doublet", "missing_metric")
