"""Override Snakemake's behavior, and handle the start and end of a run.

A Snakefile has no documented API to list its jobs or to set Snakemake's options, and a workflow
profile is ignored once a user specifies their own. So this module and failures.py use attributes of
`workflow` and of its jobs. Without them, plain `snakemake` deletes a user's file at an output path,
starts more STAR processes than fit in memory, realigns after a move, and gives no verdict once one
sample fails. tests/pipeline covers each case, and pyproject.toml bounds Snakemake's version.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from snakemake.settings.enums import RerunTrigger
from snakemake_interface_executor_plugins.settings import DeploymentMethod

from rnaverdict.pipeline import conda, failures, machine, reruns, star_index, tools
from rnaverdict.pipeline.plan import WorkflowPlan
from rnaverdict.pipeline.stamps import RERUN_TRIGGER, Stamp, Stamps, touch_rerun_trigger
from rnaverdict.schema.errors import InputError, exit_on_user_error
from rnaverdict.schema.files import write_text
from rnaverdict.schema.locks import LOCK_VARIABLE, acquire_workflow_lock
from rnaverdict.schema.outputs import remove_partial_files

BAM_UPSTREAM_RULES = {"check_reads", "bbduk_trim", "preview_trim", "preview_align"}
BAM_UPSTREAM_RULES |= reruns.ALIGNMENT_RULES
INDEX_LOADING_RULES = {"star_align", "fast_align", "preview_align"}


class WorkflowHooks:
    """The Snakefile's callbacks: constructed before `workdir:` applies, and called after."""

    def __init__(
        self, workflow: Any, plan: WorkflowPlan, log_warning: Callable[[str], None]
    ) -> None:
        self.workflow, self.plan, self.log_warning = workflow, plan, log_warning
        self.stamps, self.is_prepared = Stamps(plan), False
        # With --directory, Snakemake has already left the launch directory, and would ignore
        # `workdir:`. Clearing the override sends the results to `out` in that case too.
        self.launch_directory = (
            os.environ.get("PWD", ".") if workflow.overwrite_workdir else Path.cwd()
        )
        workflow.overwrite_workdir = None
        self.is_module = not workflow.modifier.is_main_snakefile()

        deployment = workflow.deployment_settings
        self.uses_conda = DeploymentMethod.CONDA in deployment.deployment_method
        self.saved_environment: dict[str, str] = {}
        if self.uses_conda and workflow.is_main_process:
            output_directory = Path(plan.config["out"])
            deployment.conda_prefix = conda.resolve_conda_prefix(
                deployment.conda_prefix, output_directory
            )
            self.saved_environment = conda.hide_user_packages()

    def get_rerun_trigger(self, stamp: Stamp, *key: str) -> list[str]:
        """Return the trigger file if `stamp` differs for `key`, else []; always [] in a job.

        A cluster job needs no trigger, since the main process selects what it runs.
        """
        self._configure_workflow()
        return (
            [RERUN_TRIGGER]
            if self.workflow.is_main_process and stamp.get_changed_inputs(*key)
            else []
        )

    def is_summary_stale(self, key: str) -> bool:
        """Return whether the FASTQ pass must rerun for sample `key` without a new alignment."""
        self._configure_workflow()
        return self.stamps.is_summary_stale(key)

    def can_reuse_alignment(self, key: str) -> bool:
        """Return whether the alignment of sample `key` is up to date and not forced to rerun."""
        return self._is_reuse_allowed(BAM_UPSTREAM_RULES, key) and reruns.is_alignment_current(
            self.plan, self.stamps, key
        )

    def can_reuse_index(self) -> bool:
        """Return whether the generated STAR index is up to date and not forced to rerun."""
        return (
            self._is_reuse_allowed({"reference_genome"}, "star_index")
            and not self.stamps.star_index.get_changed_inputs()
            and Path("star_index").exists()
        )

    def _is_reuse_allowed(self, rules: set[str], name: str) -> bool:
        """Return False if the user forces one of `rules`, or a target that contains `name`."""
        self._configure_workflow()
        if not self.workflow.is_main_process:
            return False
        dag_settings = self.workflow.dag_settings
        forced = {
            *dag_settings.forcerun,
            *(dag_settings.targets if dag_settings.forcetargets else ()),
        }
        return not dag_settings.forceall and not any(
            target in rules or name in target for target in forced
        )

    def _configure_workflow(self) -> None:
        """Configure Snakemake on the first input function call: parsing precedes these settings."""
        workflow = self.workflow
        if self.is_prepared or not workflow.is_main_process:
            return
        self.is_prepared = True
        workflow.dag_settings.rerun_triggers = frozenset({RerunTrigger.MTIME})  # see stamps.py
        # Snakemake schedules by the jobs' mem_mb only if a global memory limit is set.
        if workflow.local_exec and not {"mem", "mem_mb", "mem_mib"} & {*workflow.global_resources}:
            workflow.register_resource("mem_mb", machine.get_memory_limit_mb())
        if self.is_module:
            self._register_handlers()
        touch_rerun_trigger()
        self._log_notes(reruns.describe_orphaned_files(self.plan))

    def _register_handlers(self) -> None:
        """Call our handlers before those of the main Snakefile. Snakemake ignores a module's."""
        handlers = {
            "_onstart": self.on_start,
            "_onsuccess": self.on_success,
            "_onerror": self.on_error,
        }
        for name, handler in handlers.items():
            setattr(self.workflow, name, _chain_handlers(handler, getattr(self.workflow, name)))

    def on_start(self) -> None:
        """Lock the directory, check tools, memory and output paths, and remove stale files."""
        plan, jobs = self.plan, list(self.workflow.dag.needrun_jobs())
        os.environ.update(self.saved_environment)  # the environments are built by now
        with exit_on_user_error():
            self._acquire_lock()
            calls_tools = any(job.name == "star_index" or job.wildcards.get("key") for job in jobs)
            if calls_tools and not self.uses_conda:
                tools.check_tools(tools.get_required_tools(plan), plan.config["picard_jar"])
            self._check_memory(jobs)
            reruns.reserve_outputs(jobs)
        # One sample's failure must not stop the others, with or without --keep-going.
        self.workflow.scheduler.keepgoing = True
        if plan.is_demo:
            self._log_notes(["no input is named, so this is the demo on simulated reads."])
        self._log_notes(
            [*map(str, plan.genome.notices), *reruns.describe_reruns(plan, self.stamps, jobs)]
        )
        if not self.workflow.touch:
            reruns.remove_stale_files(plan, self.stamps, jobs)
            return
        for job in (job for job in jobs if job.output.get("stamp")):
            write_text(job.params.stamp, Path(job.output.stamp))

    def on_success(self) -> None:
        """Record the digests of the outputs in the output manifest."""
        reruns.record_outputs(all_jobs_ended=True)

    def on_error(self) -> None:
        """Record the finished outputs, and judge the cohort without its failed samples."""
        if os.environ.get(LOCK_VARIABLE) != str(Path.cwd()):
            return  # the directory belongs to another run
        reruns.record_outputs(all_jobs_ended=False)
        failed_jobs, unfinished_jobs = (
            self.workflow.scheduler.failed,
            self.workflow.dag.needrun_jobs(),
        )
        failures.judge_without_failures(
            self.plan.samples, failed_jobs, unfinished_jobs, self.launch_directory
        )

    def _acquire_lock(self) -> None:
        """Take the lock of `rnaverdict run`, unless a parent process holds it."""
        directory = Path.cwd()
        if os.environ.get(LOCK_VARIABLE) != str(directory):
            self.lock = acquire_workflow_lock(directory)
            os.environ[LOCK_VARIABLE] = str(directory)
        remove_partial_files(directory)

    def _check_memory(self, jobs: list[Any]) -> None:
        """Check STAR's memory against each job's mem_mb, after --resources and --set-resources."""
        plan = self.plan
        jobs_by_rule = {job.name: job for job in jobs if not self.workflow.touch}
        if index_job := jobs_by_rule.get("star_index"):
            self._log_notes(
                star_index.check_build_memory(plan.dense_index_layout, index_job.resources.mem_mb)
            )
            return
        for name in jobs_by_rule.keys() & INDEX_LOADING_RULES:
            memory_mb = jobs_by_rule[name].resources.mem_mb
            star_index.check_load_memory(plan.star_index, plan.dense_index_layout, memory_mb)

    def check_module_import(self, rule_all: Any) -> None:
        """Reject a `use rule` statement that changed the name or the inputs of `rule_all`."""
        if rule_all.rule.name != "all" or list(rule_all.input) != self.plan.targets:
            raise InputError(
                "The rules of the rnaverdict module cannot be renamed or prefixed. Write `use rule "
                "* from MODULE` without `as` and `prefix`, and set the directory with `out`."
            )

    def _log_notes(self, messages: list[str]) -> None:
        for message in [] if self.plan.failed_samples else messages:
            self.log_warning(f"Note: {message}")


def _chain_handlers(
    first: Callable[[], None], second: Callable[[Any], None]
) -> Callable[[Any], None]:
    def call_handlers(log: Any) -> None:
        first()
        second(log)

    return call_handlers
