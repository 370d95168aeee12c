"""Reuse, recompute or delete the outputs of a previous run in the same directory.

Paths are relative to the output directory.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rnaverdict.pipeline.plan import WorkflowPlan
from rnaverdict.pipeline.stamps import Stamps
from rnaverdict.schema import result_files
from rnaverdict.schema.errors import format_name_list
from rnaverdict.schema.outputs import WORKFLOW_COMMAND, OutputManifest

ALIGNMENT_RULES = {"star_align", "fast_align", "preview_keep"}  # these write a sample's BAM
INPUT_READING_RULES = {"check_reads", "fast_align", "preview_trim", "bam_record"}
RECORD_RULES = {"tools_record", "fast_record", "bam_record"}
FINGERPRINT = "fingerprints/{key}.npz"
OPTIONAL_SAMPLE_OUTPUTS = ("bam/{key}.sorted.bam", "bam/{key}.sorted.bam.csi", "trimmed/{key}")
SAMPLE_DIRECTORIES = ("bam", "trimmed", "qc", "downloads", "fingerprints")
SCRATCH_PREFIXES = ("work/", "logs/")
UPDATED_RESULTS = {
    *(*result_files.RESULT_FILES, result_files.ABUNDANCE_FILE),
    *(*result_files.REPORT_FILES, *result_files.MULTIQC_FILES),
}


def is_alignment_current(plan: WorkflowPlan, stamps: Stamps, key: str) -> bool:
    """Return whether the alignment outputs of sample `key` exist and match their stamp."""
    companion_output = (
        "qc/{key}/star" if plan.config["engine"] == "tools" else plan.read_summary_path
    )
    outputs = ("bam/{key}.bam", companion_output)
    return not stamps.alignment.get_changed_inputs(key) and all(
        Path(output.format(key=key)).exists() for output in outputs
    )


def reserve_outputs(jobs: Iterable[Any]) -> None:
    """Check and reserve the outputs of `jobs`, since Snakemake deletes any file at those paths.

    UPDATED_RESULTS are only checked: their jobs update them, and check again just before writing.
    """
    names: list[str] = []
    for job in jobs:
        names += map(str, (*job.output, *job.log))
        if job.name == "judge":  # which of these it writes depends on the cohort
            names += [*result_files.RESULT_FILES, result_files.ABUNDANCE_FILE]
    manifest = OutputManifest(Path(), WORKFLOW_COMMAND)
    manifest.check_writable(names)
    manifest.reserve_paths(name for name in names if name not in UPDATED_RESULTS)


def record_outputs(*, all_jobs_ended: bool) -> None:
    """Record the digests of the reserved outputs in the output manifest.

    Unless `all_jobs_ended`, a long job may still be writing, so its paths stay reserved.
    """
    in_progress_prefixes = (
        () if all_jobs_ended else (*(f"{name}/" for name in SAMPLE_DIRECTORIES), "star_index")
    )
    OutputManifest(Path(), WORKFLOW_COMMAND).record_digests(
        (*SCRATCH_PREFIXES, *in_progress_prefixes)
    )


def remove_stale_files(plan: WorkflowPlan, stamps: Stamps, jobs: list[Any]) -> None:
    """Delete the outputs of a sample's previous inputs, even those that `jobs` do not replace.

    The BAM itself is kept until its job starts, so that a run started by mistake can be stopped.
    """
    names = []
    for key in {job.wildcards.key for job in jobs if job.name in INPUT_READING_RULES}:
        is_bam = plan.samples[key].bam is not None
        changed_inputs = ["reads"] if is_bam else stamps.alignment.get_changed_inputs(key)
        names += [name.format(key=key) for name in OPTIONAL_SAMPLE_OUTPUTS if changed_inputs]
        names += [f"qc/{key}"] if "reads" in changed_inputs else []
        # A sample's row can change from FASTQs to a BAM, and back.
        names += [f"bam/{key}.bam"] if is_bam else []
        names.append(f"work/records/{'fastq' if is_bam else 'bam'}/{key}.json")
    for key in plan.failed_samples:
        names.append(FINGERPRINT.format(key=key))
        names += [f"bam/{key}.bam"] if stamps.alignment.get_changed_inputs(key) else []
    OutputManifest(Path(), WORKFLOW_COMMAND).remove_files(names)


def describe_reruns(plan: WorkflowPlan, stamps: Stamps, jobs: Iterable[Any]) -> list[str]:
    """Return a message for each kind of rerun that `jobs` perform on already measured samples."""
    rules_by_key = defaultdict(set)
    for job in jobs:
        rules_by_key[job.wildcards.get("key")].add(job.name)
    names_by_description = defaultdict(list)
    for key, sample in plan.samples.items():
        if sample.record.exists() and rules_by_key[key] & RECORD_RULES:
            names_by_description[_describe_sample_rerun(stamps, key, rules_by_key[key])].append(
                sample.name
            )
    return [
        f"{description}: {format_name_list(names)}."
        for description, names in names_by_description.items()
    ]


def _describe_sample_rerun(stamps: Stamps, key: str, rules: set[str]) -> str:
    if not rules & ALIGNMENT_RULES:
        reads_clause = " and the reads" if "reads_refresh" in rules else ""
        return f"To be measured again from the BAM{reads_clause}, with no new alignment"
    if stamps.alignment.stored_digests(key) and (
        changed_inputs := stamps.alignment.get_changed_inputs(key)
    ):
        return f"To be aligned again, for a change of {' and '.join(changed_inputs)}"
    return "To be aligned again, as no BAM of today's reads and settings is kept"


def describe_orphaned_files(plan: WorkflowPlan) -> list[str]:
    """Return a message listing the files of samples that were removed from the sheet, if any.

    The files are not deleted, since the samples may be added again.
    """
    owned_paths = {
        "/".join(name.split("/")[:2]) for name in OutputManifest(Path(), WORKFLOW_COMMAND).entries
    }
    orphaned_paths = sorted(
        name
        for name in owned_paths
        if Path(name).parent.name in SAMPLE_DIRECTORIES and Path(name).exists()
        if Path(name).name.split(".")[0] not in plan.samples
    )
    if not orphaned_paths:
        return []
    return [
        "Of samples that are no longer in the sheet, and safe to delete: "
        f"{format_name_list(orphaned_paths, 12)}."
    ]
