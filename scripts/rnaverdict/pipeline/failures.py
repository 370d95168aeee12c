"""Judge the cohort without the samples whose jobs still fail after their retries.

A job that the cluster kills cannot record its failure, and in Snakemake one failed job blocks all
its dependents. So if only per-sample jobs have failed, a second Snakemake pass runs with those
samples excluded. The exclusion does not persist: the next run retries them.
"""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rnaverdict.readers.sheet.samples import Sample
from rnaverdict.schema.files import read_json, write_json

FAILURES_PATH = Path("work/failures.json")
SECOND_PASS_VARIABLE = "RNAVERDICT_SECOND_PASS"
COHORT_RULES = ("all", "collect", "judge", "report", "multiqc", "train", "demo_self_test")
# These rules are still pending for the other previews in a failed sample's batch.
PREVIEW_RULES = ("preview_align", "preview_keep", "fast_record", "samtools_keep_sorted")
SECOND_PASS_MESSAGE = "Judged without the samples whose jobs failed; a rerun tries them again."
MAX_REASON_LENGTH = 300


def read_failed_samples(output_directory: Path) -> dict[str, str]:
    """Return the failure reason by sample key in the second pass, and {} otherwise."""
    return read_json(output_directory / FAILURES_PATH) if SECOND_PASS_VARIABLE in os.environ else {}


def judge_without_failures(
    samples: dict[str, Sample],
    failed_jobs: Iterable[Any],
    unfinished_jobs: Iterable[Any],
    launch_directory: Path | str,
) -> None:
    """Run the second pass in `launch_directory`, excluding the samples of `failed_jobs`.

    Do nothing unless each of `unfinished_jobs` belongs to, or depends on, a failed sample.
    """
    jobs = [job for group in failed_jobs for job in (group.jobs if group.is_group() else [group])]
    jobs.sort(key=lambda job: (_read_last_log_line(job) != "", job.name))
    reasons = {
        job.wildcards.key: _format_failure_reason(job) for job in jobs if job.wildcards.get("key")
    }
    if (
        SECOND_PASS_VARIABLE in os.environ
        or not reasons
        or any(not job.wildcards.get("key") for job in jobs)
    ):
        return
    pending_rules = {job.name for job in unfinished_jobs if job.wildcards.get("key") not in reasons}
    allowed_rules = {*COHORT_RULES, *(PREVIEW_RULES if "preview_align" in pending_rules else ())}
    if pending_rules - allowed_rules:
        return
    for key in reasons:
        samples[key].record.unlink(missing_ok=True)  # it describes the sample's previous inputs
    write_json(reasons, FAILURES_PATH)
    # --allowed-rules keeps a --forceall on the command line from repeating the alignments.
    command = [sys.executable, "-m", "snakemake", "--allowed-rules", *allowed_rules, "--nolock"]
    environment = {**os.environ, SECOND_PASS_VARIABLE: "1"}
    if (
        subprocess.run([*command, *sys.argv[1:]], cwd=launch_directory, env=environment).returncode
        == 0
    ):
        print(SECOND_PASS_MESSAGE, file=sys.stderr)


def _format_failure_reason(job: Any) -> str:
    message = _read_last_log_line(job)
    return f"the step {job.name} failed{f' ({message})' if message else ''}; see {job.log[0]}"


def _read_last_log_line(job: Any) -> str:
    log_path = Path(job.log[0])
    lines = log_path.read_text(errors="replace").strip().splitlines() if log_path.exists() else []
    return lines[-1].removeprefix("Error: ")[:MAX_REASON_LENGTH] if lines else ""
