"""Compatibility with the results of earlier releases: redefined metrics, and 0.1.0's files.

Release 0.1.0 wrote no output manifest, so its files are recognised by content. The globs are
frozen: a file name from a later release is never attributed to 0.1.0.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

# The versions of the two passes in release 0.1.0, which stored none.
FIRST_VERSIONS = {"reads": 1, "alignments": 1}
# By pass and version: the metrics whose definition changed. New metrics need no entry.
REDEFINED_METRICS: dict[tuple[str, int], tuple[str, ...]] = {
    ("reads", 2): ("adapter_pre_pct", "adapter_post_pct", "rrna_sequence_pct"),
    ("alignments", 2): (
        *("rrna_reads", "rrna_pct", "rrna_all_pct"),
        *("gene_body_bias", "intergenic_pct"),
    ),
}
# A version 1 preview computed these on its subsample, not for the whole library.
_SUBSAMPLE_METRICS = {"duplicate_pct", "detected_genes", "unique_positions"}

FILE_KEY_GLOB = "*-" + "[0-9a-f]" * 8
MAX_SEARCH_BYTES = 1 << 20
EDITED_DIGEST = "edited"  # a sentinel that matches no file's digest
# Each command wrote one of these after its other tables, and before its reports.
LAST_TABLES = ("provenance.json", "model.json", "truth.tsv", "cell_truth.tsv")
MAX_SKEW_SECONDS, MAX_REPORT_SECONDS = 1, 3600

JUDGE_GLOBS = (
    "verdicts.tsv flags.tsv cutoffs.tsv endpoints.tsv plot_data.json metrics.tsv counts.tsv "
    "gene_body.tsv expression_histogram.tsv genes.tsv provenance.json report.html qcdr_report.pdf "
    "flags.xlsx validation.tsv validation_roc.tsv validation_ranks.tsv validation_correlations.tsv"
)
CELL_GLOBS = "cells.tsv.gz samples.tsv mmd.tsv model.json report.html"
TRAINING_GLOBS = (
    "model.json model_base.json model_stricter.json model_strictest.json report.html scores.tsv "
    "performance.tsv batches.tsv roc.tsv importance.tsv ale.tsv interactions.tsv ale_surfaces.tsv "
    "correlations.tsv overlaps.tsv rules.tsv"
)
SIMULATION_GLOBS = "genome.fa genes.gtf samples.tsv truth.tsv true_counts.tsv reads/*_[12].fastq.gz"
WORK_GLOBS = (
    "work/reference work/reference_check.json work/samples work/records work/versions work/cohort "
    "work/config.json work/ena.json work/failures.json work/lock "
    f"bam/{FILE_KEY_GLOB}.bam bam/{FILE_KEY_GLOB}.sorted.bam* qc/{FILE_KEY_GLOB} "
    f"trimmed/{FILE_KEY_GLOB} downloads/{FILE_KEY_GLOB} logs/{FILE_KEY_GLOB} logs/snakemake.log "
    "logs/reference_*.log logs/version_*.log logs/demo_*.log logs/cells*.log logs/star_index.log "
    "logs/collect.log logs/judge.log logs/report.log logs/multiqc.log logs/train.log"
)
PROVENANCE_PATTERN = r'"software": \{\s+"rnaverdict"'
CELL_MODEL_PATTERN = r'"rnaverdict": "[\d.]+",\s+"settings"'
FOREST_PATTERN = "rnaverdict quality forest"
READ_TRUTH_PATTERN = "read_through_fragments\tbase_quality"
CELL_TRUTH_PATTERN = "^cell_id\ttrue_group"


class OutputSignature(NamedTuple):
    """Evidence that `command` wrote `globs` in `subdirectory`: a regex for each of some files."""

    command: str
    patterns: dict[str, str]
    globs: str
    subdirectory: str = "."


# Users delete work/ and logs/, and runs are interrupted, so a run has several signatures.
RUN_GLOBS = f"{WORK_GLOBS} {JUDGE_GLOBS} multiqc_report.html"
CELL_RUN_PATTERNS = {"cells/model.json": CELL_MODEL_PATTERN, "logs/cells.log": ""}
OUTPUT_SIGNATURES = (
    OutputSignature("run", {"provenance.json": '"path": "work/cohort"'}, RUN_GLOBS),
    OutputSignature(
        "run", {"provenance.json": PROVENANCE_PATTERN, "work/cohort/provenance.json": ""}, RUN_GLOBS
    ),
    OutputSignature(
        "run",
        {"provenance.json": PROVENANCE_PATTERN, "logs/judge.log": ""},
        f"{WORK_GLOBS} {JUDGE_GLOBS}",
    ),
    OutputSignature("run", {"work/reference_check.json": '"fingerprint"'}, WORK_GLOBS),
    OutputSignature("run", {"work/config.json": '"keep_trimmed_reads"'}, WORK_GLOBS),
    OutputSignature("run", {"star_index/Log.out": "work/reference/genome.fa"}, "star_index"),
    OutputSignature("run", {"logs/demo_simulate.log": ""}, f"{WORK_GLOBS} self_test.txt"),
    OutputSignature("run", {"logs/demo_simulate.log": ""}, SIMULATION_GLOBS, "demo"),
    OutputSignature("run", CELL_RUN_PATTERNS, WORK_GLOBS),
    OutputSignature("run", CELL_RUN_PATTERNS, CELL_GLOBS, "cells"),
    OutputSignature(
        "run",
        {"training/model.json": FOREST_PATTERN, "logs/train.log": ""},
        TRAINING_GLOBS,
        "training",
    ),
    OutputSignature("judge", {"provenance.json": PROVENANCE_PATTERN}, JUDGE_GLOBS),
    # Results of a later release, copied without the hidden manifest.
    OutputSignature("judge", {"judgement.json": '"data_ids"'}, "judgement.json sign_off.tsv"),
    OutputSignature("cells", {"model.json": CELL_MODEL_PATTERN}, CELL_GLOBS),
    OutputSignature("train", {"model.json": FOREST_PATTERN, "performance.tsv": ""}, TRAINING_GLOBS),
    OutputSignature(
        "simulate reads", {"truth.tsv": READ_TRUTH_PATTERN, "true_counts.tsv": ""}, SIMULATION_GLOBS
    ),
    OutputSignature(
        "simulate cells", {"cell_truth.tsv": CELL_TRUTH_PATTERN}, "cell_metrics.tsv cell_truth.tsv"
    ),
)


def get_redefined_metrics(measurement: dict[str, Any], other: dict[str, Any]) -> set[str]:
    """Return the metrics that are not comparable between `measurement` and `other`.

    Each argument is the `measurement` section of a cohort's provenance.
    """
    if not measurement or not other:
        return set()  # a metric table has no provenance
    own_versions, other_versions = (
        section.get("versions", FIRST_VERSIONS) for section in (measurement, other)
    )
    subsample_sizes = {
        (section.get("preview") or 0) if versions["alignments"] == 1 else 0
        for section, versions in ((measurement, own_versions), (other, other_versions))
    }
    return (_SUBSAMPLE_METRICS if len(subsample_sizes) > 1 else set()) | {
        metric
        for (stage, version), metrics in REDEFINED_METRICS.items()
        if (own_versions[stage] < version) != (other_versions[stage] < version)
        for metric in metrics
    }


def infer_manifest_entries(
    directory: Path, compute_digest: Callable[[str], str]
) -> dict[str, dict[str, str | None]]:
    """Return each command's manifest entries for a `directory` without a manifest.

    The first matching signature determines a file's command. A result file gets its digest from
    `compute_digest`, unless it was edited. A directory or an intermediate file gets None.
    """
    writers: dict[str, str] = {}
    for command, patterns, globs, subdirectory in OUTPUT_SIGNATURES:
        if all(_contains_pattern(directory / name, pattern) for name, pattern in patterns.items()):
            for path in (
                path for glob in globs.split() for path in (directory / subdirectory).glob(glob)
            ):
                if path.name != "report.html" or _contains_pattern(path, "· rnaverdict</title>"):
                    writers.setdefault(str(path.relative_to(directory)), command)
    entries: dict[str, dict[str, str | None]] = {command: {} for command in writers.values()}
    for name, command in writers.items():
        if name.startswith(("work/", "logs/", "bam/")) or (directory / name).is_dir():
            entries[command][name] = None
        else:
            entries[command][name] = (
                EDITED_DIGEST if _is_edited(directory / name) else compute_digest(name)
            )
    return entries


def _is_edited(path: Path) -> bool:
    """Return whether `path` is newer than the last table or, for a report, the PDF."""
    is_report = path.suffix in (".html", ".xlsx", ".pdf")
    for name in (*(["qcdr_report.pdf"] if is_report else []), *LAST_TABLES):
        if name != path.name and (last_path := path.with_name(name)).is_file():
            is_written_later = is_report and name in LAST_TABLES
            tolerance = MAX_REPORT_SECONDS if is_written_later else MAX_SKEW_SECONDS
            return path.stat().st_mtime > last_path.stat().st_mtime + tolerance
    return False


def _contains_pattern(path: Path, pattern: str) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as stream:
        return re.search(pattern, stream.read(MAX_SEARCH_BYTES)) is not None


def drop_removed_limits(limits: Any) -> Any:
    """Return the stored `limits` without the measure `non_exonic_pct`, which 0.3.0 removed."""
    if not isinstance(limits, dict):
        return limits
    return {key: drop_removed_limits(v) for key, v in limits.items() if key != "non_exonic_pct"}
