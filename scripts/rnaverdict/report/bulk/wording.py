"""Number formatting and explanatory text for the HTML and PDF reports."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import pandas as pd

from rnaverdict.readers.decisions import KEEP
from rnaverdict.report.bulk.results import ReportData
from rnaverdict.schema.metrics import METRICS, RELATIVE_METRICS
from rnaverdict.schema.result_files import WORKFLOW_COHORT
from rnaverdict.verdict.sign_off import DEFAULT_DECISIONS

FLAG_SIGNS = {"pass": "", "warn": "!", "fail": "✕", "NA": "–"}
FLAGS_ARE_NOT_VERDICTS = (
    "QC-DR's flags are not verdicts. A flag only says that a value is among the most extreme of "
    "the background, so even a clean cohort has some, and a sample can pass with several."
)
EVIDENCE_NOTE = (
    "Each dot is a sample; a triangle (warn) or a cross (fail) is one that the check counts "
    "against. The amber and red zones start at the verdicts' own limits, which follow the median "
    "of a sample's peers (dashed). A grey dot in a zone is explained by another cause."
)
MEANINGS = {
    "PASS": "fit for analysis",
    "WARN": "usable, with care",
    "FAIL": "should be left out",
    "ERROR": "could not be measured",
}
DUPLICATES_NOTE = "Duplicates are found by position only; UMIs are not used."
LEGEND = {
    "sample_line": "this sample",
    "batch_line": "its batch",
    "background_line": "background",
    "warn_line": "warn flag",
    "fail_line": "fail flag",
}
CUTOFF_HEADERS = ("Metric", "Flagged", "Warn (95% interval)", "Fail (95% interval)", "Source")

_INPUT_TITLES = {"metrics": "Metrics", "gene_body": "Gene-body table"}
_SOURCE_TITLES = {"qcdr": "QC-DR rule", "user": "your table"}
_METRIC_REQUIREMENTS = {
    **dict.fromkeys(
        ("rrna_reads", "rrna_pct", "rrna_all_pct"), "needs rRNA genes that its rRNA reads align to"
    ),
    "rrna_sequence_pct": "needs raw reads",
    "insert_size": "needs aligned read pairs",
    "globin_pct": "needs globin genes in the annotation, and counted reads",
    "spike_in_pct": "needs spike-ins in the reference",
    "contaminant_pct": "needs raw reads",
    "mixture_pct": "needs enough reads at sites where individuals differ",
    "mito_pct": "needs mitochondrial genes in the annotation, and counted reads",
    "rpl_pct": "needs RPL genes in the annotation, and counted reads",
    "gene_body_auc": "needs coverage of the transcripts",
    "gene_body_bias": "needs coverage of the transcripts",
    "median_cv_coverage": "needs coverage of the transcripts, in a full run",
    "detected_genes": "needs a larger preview, or a full run",
    "sense_fraction": "needs reads in genes that have no gene on the other strand",
    **dict.fromkeys(RELATIVE_METRICS, "needs gene-body curves of this sample and of others"),
    "msc": "needs gene counts of this sample and of others",
    "ugp": "needs the unique positions of the whole library",
    "cts": "needs gene counts, and lists of marker and contaminant genes",
}


def format_dateline(results: ReportData) -> str:
    """Return the date and the sample count of `results` as one line."""
    count, day = len(results.verdicts), results.date
    return f"{day.day} {day:%B %Y} · {count:,} sample{'s' * (count != 1)}"


def format_headline(verdicts: pd.Series) -> str:
    """Return a sentence that says how many of `verdicts` are PASS."""
    total = len(verdicts)
    return f"{verdicts.eq('PASS').sum():,} of {total:,} sample{'s' * (total != 1)} passed"


def format_decision(verdict: Mapping[str, Any]) -> str:
    """Return the decision in the row `verdict`, such as `Kept by Ana: only biopsy`.

    Return "" for the default decision of the verdict if it has neither author nor note.
    """
    name, note = verdict["decision_by"], verdict["decision_note"]
    if not (name or note) and verdict["decision"] == DEFAULT_DECISIONS[verdict["verdict"]]:
        return ""
    action = "Kept" if verdict["decision"] == KEEP else "Dropped"
    return f"{action} by {name or 'decision'}" + f": {note}" * bool(note)


def format_value(name: str, value: Any, *, exact: bool = False) -> str:
    """Format `value` in the unit of metric `name`; `exact` keeps enough digits to verify a flag."""
    if pd.isna(value):
        return "NA"
    if isinstance(value, str):
        return value
    if name not in METRICS:
        return f"{value:.10g}"
    unit = METRICS[name].unit
    if unit == "count":
        return f"{value / 1e6:.2f} M" if abs(value) >= 1e6 and not exact else f"{value:,.0f}"
    digits = 3 if exact or unit == "fraction" else 2 if abs(value) < 10 or value > 99 else 1
    return f"{value:z.{digits}f}{'%' if unit == 'percent' else ''}"


def format_values(name: str, values: pd.Series) -> list[str]:
    """Apply `format_value` to each of the `values` of metric `name`."""
    return [format_value(name, value) for value in values.tolist()]


def get_unit_suffix(name: str) -> str:
    """Return " (%)" if `name` is a percentage metric, else ""."""
    return " (%)" * (name in METRICS and METRICS[name].unit == "percent")


def format_score(value: float) -> str:
    """Format the quality score `value` with two decimals, or as NA."""
    return "NA" if pd.isna(value) else f"{value:.2f}"


def add_flag_sign(text: str, flag: str | None) -> str:
    """Prefix `text` with the symbol of `flag` if that is warn or fail."""
    return f"{FLAG_SIGNS[flag]} {text}" if flag in ("warn", "fail") else text


def get_flag_comparator(name: str) -> str:
    """Return ≤ if low values of metric `name` are flagged, else ≥."""
    return "≤" if METRICS[name].bad_direction == "low" else "≥"


def get_missing_reason(name: str, is_measured: bool, has_reads: bool, from_reads: bool) -> str:
    """Return why a sample has no value for the metric or endpoint `name`."""
    if not is_measured:
        return "the sample could not be measured"
    if not from_reads and name in METRICS and name not in RELATIVE_METRICS:
        return "not in the tables that were given"
    if name in _METRIC_REQUIREMENTS:
        return _METRIC_REQUIREMENTS[name]
    if not has_reads:
        return "needs raw reads, and this sample came as a BAM file"
    return "does not apply to this library, or no reads reached that step"


def format_preview_note(results: ReportData) -> str | None:
    """Return the notice about subsampling, or None if `results` has no preview sample."""
    preview_reads = results.metrics["preview_reads"].dropna()
    if preview_reads.empty:
        return None
    return (
        f"Preview: at most {preview_reads.max():,.0f} fragments of each sample were measured. Read "
        "counts, duplicates, positions and detected genes are estimates for the whole library; "
        "gene counts are the subsample's."
    )


def format_background_note(results: ReportData) -> str:
    """Return a sentence that says what the samples of `results` were compared with."""
    sample_count = results.plots["background_samples"]
    samples = f"{sample_count:,} sample{'s' * (sample_count != 1)}"
    if results.basis["options"]["reference"]:
        return f"Compared with a reference of {samples}."
    if sample_count < 2:
        return "There is no other sample to compare with, and no reference."
    return f"Compared with each other ({samples} measured)."


def build_input_rows(results: ReportData) -> list[tuple[str, str]]:
    """Return (title, text) rows for the input files, metric sources, baseline and model."""
    provenance = results.provenance
    measurement = provenance["measurement"]
    names: dict[str, list[str]] = {}
    for role, entry in provenance["inputs"].items():
        kind = re.sub(r"_\d+$", "", role)
        # Skip the intermediate directory that holds the workflow's own measurements.
        if kind != "reference" and not PurePath(entry["path"]).match(WORKFLOW_COHORT):
            title = _INPUT_TITLES.get(kind, kind.replace("_", " ").capitalize())
            names.setdefault(title, []).append(PurePath(entry["path"]).name)
    for metric, source in measurement.get("sources", {}).items():
        label = METRICS[metric].label if metric in METRICS else metric
        text = f"{label} ({source['definition']})" if source["definition"] else label
        names.setdefault(f"From {source['tool']}", []).append(text)
    rows = [(title, "; ".join(entries)) for title, entries in names.items()]
    if results.basis["options"]["reference"]:
        rows.append(("Reference", f"{results.plots['background_samples']:,} measured samples"))
    return [*rows, ("Quality score", provenance["model"])]


def describe_cutoff_rule(results: ReportData) -> str:
    """Return a sentence with the cutoff rule and the alphas of `results`."""
    parameters = results.provenance["parameters"]
    rule = "QC-DR's rule" if parameters["cutoff_rule"] == "qcdr" else "percentiles"
    return (
        f"Computed cutoffs follow {rule}, with an alpha of {parameters['warn_alpha']:g} for warn "
        f"and {parameters['fail_alpha']:g} for fail."
    )


def build_cutoff_rows(results: ReportData) -> list[tuple[str, ...]]:
    """Return the cells under `CUTOFF_HEADERS` for each metric that has a cutoff."""
    rows: list[tuple[str, ...]] = []
    for name, row in results.cutoffs.dropna(subset=["warn", "fail"], how="all").iterrows():
        source = row["source"]
        for key, title in _SOURCE_TITLES.items():
            source = source.replace(key, title)
        warn, fail = (_format_cutoff_interval(name, row, level) for level in ("warn", "fail"))
        rows.append((METRICS[name].label, f"if {METRICS[name].bad_direction}", warn, fail, source))
    return rows


def _format_cutoff_interval(name: str, row: pd.Series, level: str) -> str:
    cutoff = format_value(name, row[level], exact=True)
    low, high = row[f"{level}_low"], row[f"{level}_high"]
    return (
        cutoff
        if pd.isna(low)
        else f"{cutoff} ({format_value(name, low)} to {format_value(name, high)})"
    )
