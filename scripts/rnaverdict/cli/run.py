"""`rnaverdict run`: the whole workflow, from reads to verdicts."""

from pathlib import Path
from typing import Any

import click

DEFAULT_CONFIG = Path("config.yaml")

cores_option = click.option("--cores", type=click.IntRange(1), help="[default: all]")
engine_option = click.option(
    "--engine",
    type=click.Choice(["tools", "fast"]),
    help="The named tools, or our own pass with the same numbers.  [default: tools]",
)
shared_subjects_option = click.option(
    "--shared-subjects/--no-shared-subjects",
    default=None,
    help="The reference's subject names mean the same individuals; its samples may be named.",
)
snakemake_options = click.argument("snakemake", metavar="[-- SNAKEMAKE_OPTIONS]", nargs=-1)


@click.command("run", short_help="Measure and judge samples, from their reads.")
@click.option(
    "--config",
    "config_file",
    type=click.Path(path_type=Path),
    help="Settings; the options below replace its keys.  [default: config.yaml, without --samples]",
)
@click.option("--samples", metavar="PATH", help="The sample sheet: CSV, TSV or xlsx.")
@click.option("--fasta", metavar="PATH", help="The genome.")
@click.option("--gtf", metavar="PATH", help="The annotation: GTF or GFF3.")
@click.option("--out", metavar="PATH", help="The directory for the results.  [default: results]")
@cores_option
@engine_option
@click.option("--preview", type=int, metavar="N", help="Judge N random fragments of each library.")
@click.option(
    "--reference",
    metavar="PATH",
    multiple=True,
    callback=lambda _context, _option, paths: list(paths) or None,
    help="Earlier results or a table to compare with. Can be repeated.",
)
@click.option(
    "--decisions", metavar="PATH", help="Samples to keep or drop, whatever their verdict."
)
@shared_subjects_option
@click.option("--title", help="The title of the reports.")
@snakemake_options
def command(config_file: Path | None, snakemake: tuple[str, ...], **options: Any) -> int:
    """Give each sample of a sheet a verdict, with the reason. A second run resumes the first."""
    if config_file is None and options["samples"] is None:
        if not DEFAULT_CONFIG.exists():
            raise click.UsageError("Give --samples or --config. `rnaverdict init` drafts both.")
        config_file = DEFAULT_CONFIG

    from rnaverdict.cli.workflow import run_workflow
    from rnaverdict.pipeline.plan import INPUT_KEYS
    from rnaverdict.readers.config import read_yaml, resolve_config
    from rnaverdict.schema.errors import InputError

    file_config = (
        resolve_config(read_yaml(config_file), config_file.parent, config_file)
        if config_file
        else {}
    )
    overrides = {name: value for name, value in options.items() if value is not None}
    config = resolve_config(file_config | overrides, Path.cwd(), "options")
    if not any(config[key] for key in INPUT_KEYS):
        raise InputError(f"{config_file} names no input. Set `samples`, or try `rnaverdict demo`.")
    return run_workflow(config, snakemake)
