"""`rnaverdict demo`: run the workflow on simulated reads, and check the verdicts."""

from pathlib import Path
from typing import Any

import click

from rnaverdict.cli.run import cores_option, engine_option, snakemake_options


@click.command("demo", short_help="Run a simulated cohort, as a test of this installation.")
@click.option("--out", metavar="PATH", default="results/demo", show_default=True)
@cores_option
@engine_option
@snakemake_options
def command(snakemake: tuple[str, ...], **options: Any) -> int:
    """Simulate a small cohort with planted faults, run the workflow, and check the verdicts."""
    from rnaverdict.cli.workflow import run_workflow
    from rnaverdict.readers.config import resolve_config

    return run_workflow(resolve_config(options, Path.cwd(), "options"), snakemake)
