import gc
import os
import shlex
from dataclasses import asdict
from functools import cache, partial

import snakemake as snakemake_package
from rnaverdict.measure import commands
from rnaverdict.pipeline import conda as conda_setup, demo, failures, reruns, tools
from rnaverdict.pipeline.hooks import WorkflowHooks
from rnaverdict.pipeline.plan import CELL_RESULTS, make_plan, TRAINING_RESULTS
from rnaverdict.pipeline.preview_batches import PreviewBatches
from rnaverdict.pipeline.resources import make_scaled_resource, add_index_memory
from rnaverdict.pipeline.stamps import RERUN_TRIGGER
from rnaverdict.steps.dispatch import serialize_arguments
from rnaverdict.schema import result_files
from rnaverdict.schema.errors import exit_on_user_error

# A large cohort's jobs are millions of objects, which would trigger constant garbage collection.
gc.set_threshold(200_000)

with exit_on_user_error():
    PLAN = make_plan(config, check=workflow.is_main_process)
    HOOKS = WorkflowHooks(workflow, PLAN, logger.warning)

SETTINGS, STAMPS = PLAN.config, HOOKS.stamps
SAMPLE_KEYS = PLAN.drop_failed_keys(PLAN.samples)
BATCHES = PreviewBatches(PLAN, STAMPS)
TRIMMED_READS = "trimmed/{key}"
PREVIEW_BAMS = "work/previews/{batch}"
FEATURES = "work/reference/features"
SCREEN = "work/reference/screen"
ADAPTERS = "work/reference/adapters.fa"
REFRESHED_SUMMARY = "work/samples/{key}/refreshed.json"
PROBES = "work/reference/adapter_probes.tsv"
# No rule has it as an input, so users can delete genotypes without triggering a rerun.
FINGERPRINT = reruns.FINGERPRINT
GENES_GTF = "work/reference/genes.gtf"
STAR_INDEX = str(PLAN.star_index)

# `step MODULE.FUNCTION name=value ...` calls a function of steps/: see steps/dispatch.py.
STEP_COMMAND = shlex.join(
    ["python" if HOOKS.uses_conda else sys.executable, str(WORKFLOW / "scripts" / "step.py")]
)
ISOLATION_PREFIX = conda_setup.SHELL_PREFIX if HOOKS.uses_conda else ""
shell.prefix('set -euo pipefail; {ISOLATION_PREFIX}step() {{ {STEP_COMMAND} "$@"; }}; ')

scale_resource = partial(make_scaled_resource, PLAN)
get_command = cache(
    partial(tools.resolve_command, conda=HOOKS.uses_conda, picard_jar=SETTINGS["picard_jar"])
)


wildcard_constraints:
    key=r"\w+-[0-9a-f]{8}",


def get_rerun_trigger(stamp):
    """Return an input function that triggers a rerun if the job's inputs differ from `stamp`."""
    return lambda wildcards: HOOKS.get_rerun_trigger(stamp, *wildcards)


def get_alignment_inputs(*paths, include_reads=False):
    """Return an input function for `paths` that returns [] while the sample's BAM is reusable.

    This keeps them from triggering an alignment. ancient() is unsuitable: if an ancient input is
    regenerated, Snakemake ignores every other reason to run the job and its dependents.
    """

    def get_inputs(wildcards):
        if HOOKS.can_reuse_alignment(wildcards.key):
            return []
        inputs = [path.format(key=wildcards.key) for path in filter_generated_paths(paths)]
        return inputs + (get_sample_files(wildcards) if include_reads else [])

    return get_inputs


def filter_generated_paths(paths):
    """Return the relative `paths`, which rules generate. A user's path may contain braces."""
    return [str(path) for path in paths if path and not Path(path).is_absolute()]


def defer_arguments(**values):
    """Return a params function for `values`, so that braces in a path are not wildcards."""
    return lambda wildcards: serialize_arguments(**values)


def mark_temp_unless(config_key, path):
    """Mark `path` as temporary unless the setting `config_key` is true."""
    return path if SETTINGS[config_key] else temp(path)


def get_sample_files(wildcards):
    """Return the sample's read files that rules generate: demo files and downloads."""
    return filter_generated_paths(PLAN.samples[wildcards.key].files)


def get_batch_directory(wildcards):
    """Return the directory of the sample's preview batch, or [] if its BAM is reusable."""
    if HOOKS.can_reuse_alignment(wildcards.key):
        return []
    return PREVIEW_BAMS.format(batch=BATCHES.get_batch_id(wildcards.key))


def expand_batch_paths(path):
    """Return an input function that expands `path` for each sample of the batch."""
    return lambda wildcards: expand(path, key=BATCHES.get_sample_keys(wildcards.batch))


def get_stale_batch_trigger(wildcards):
    """Trigger a rerun if an interrupted run left the batch directory: its samples may differ."""
    return [RERUN_TRIGGER] if Path(PREVIEW_BAMS.format(batch=wildcards.batch)).exists() else []


def get_current_summary(wildcards):
    """Return the path of the sample's read summary, or of the refreshed one if it is stale."""
    is_stale = HOOKS.is_summary_stale(wildcards.key)
    return (REFRESHED_SUMMARY if is_stale else PLAN.read_summary_path).format(key=wildcards.key)


def get_library_arguments(wildcards):
    """Return the step serialize_arguments for the sample's lanes, the preview size and its seed."""
    lanes = PLAN.samples[wildcards.key].lanes
    preview = SETTINGS["preview"]
    return serialize_arguments(
        lanes=lanes, preview=preview, seed=SETTINGS["seed"] if preview else 0
    )


def select_settings(settings, *keys):
    """Return the entries of `settings` for `keys` (default: all) that are not None."""
    return {key: settings[key] for key in keys or settings if settings[key] is not None}
