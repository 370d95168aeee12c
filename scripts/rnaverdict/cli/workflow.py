"""Run the workflow in a terminal: show its progress, then print the verdicts."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from rnaverdict.pipeline.launch import LOG_PATH, SnakemakeResult, run_snakemake
from rnaverdict.pipeline.plan import WorkflowPlan, make_plan
from rnaverdict.readers.config import Config

# With these options Snakemake runs no job, so its output is printed unfiltered.
NO_JOB_OPTION_PATTERN = re.compile(
    r"-[a-zA-Z]*n[a-zA-Z]*|--(dry-?run|\w*(dag|graph)|(detailed-)?summary|lint|list.*|help|unlock"
    r"|conda-create-envs-only|report|delete-.*|touch)"
)
MAX_PRINTED_LOG_LINES = 8
MAX_PRINTED_LOGS = 3


def run_workflow(config: Config, options: Sequence[str]) -> int:
    """Run the workflow for `config` with the Snakemake `options`, and return the exit code."""
    click.echo("Checking the inputs ...", err=True)
    plan = make_plan(config)
    if any(map(NO_JOB_OPTION_PATTERN.fullmatch, options)):
        result = run_snakemake(config, options, click.echo, lambda *_: None, write_log=False)
        return int(bool(result.exit_code))

    with _show_progress() as (print_message, update_progress):

        def on_line(line: str) -> None:
            if line.startswith(("Note: ", "Creating conda env")):
                print_message(line)

        result = run_snakemake(config, options, on_line, update_progress)
    if result.exit_code and not result.judged_without_failures:
        _print_failure(result, Path(config["out"]))
        return 1
    return _print_results(plan)


@contextmanager
def _show_progress() -> Iterator[tuple[Callable[[str], None], Callable[[int, int], None]]]:
    """Yield (print, update) callbacks: a bar on a terminal, else a line per 10% of the steps."""
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    columns = ("Steps", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=None)

        def update_progress(done: int, total: int) -> None:
            previous_done = bar.tasks[0].completed
            bar.update(task, completed=done, total=total)
            if not console.is_terminal and 10 * done // total > 10 * previous_done // total:
                console.print(f"{done} of {total} steps done")

        yield console.print, update_progress


def _print_failure(result: SnakemakeResult, output_directory: Path) -> None:
    logs = [log for log in result.failed_logs if log.exists() and log.stat().st_size]
    for log in logs[-MAX_PRINTED_LOGS:] or [output_directory / LOG_PATH]:
        text = log.read_text(errors="replace").strip()
        if error_match := re.search(r"(?ms)^Error: .*", text):
            click.echo(error_match[0], err=True)
        else:
            last_lines = "\n  ".join(text.splitlines()[-MAX_PRINTED_LOG_LINES:])
            click.echo(f"A step failed. {log} ends with:\n  {last_lines}", err=True)
    if result.failed_logs:
        remedy = "Once the cause is fixed, the same command resumes; finished steps are kept."
        click.echo(f"{remedy} Log: {output_directory / LOG_PATH}", err=True)


def _print_results(plan: WorkflowPlan) -> int:
    from rnaverdict.cli.summary import print_summary

    output_directory = Path(plan.config["out"])
    exit_code = (
        print_summary(output_directory)
        if plan.has_bulk and (output_directory / "verdicts.tsv").exists()
        else 0
    )
    for label, report in (("Training:", "training/report.html"), ("Cells:", "cells/report.html")):
        if report in plan.targets and (output_directory / report).exists():
            click.echo(f"{label:10}{output_directory / report}")
    if plan.is_demo and (output_directory / "self_test.txt").exists():
        click.echo((output_directory / "self_test.txt").read_text(), nl=False)
    return exit_code
