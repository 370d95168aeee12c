"""`rnaverdict init`: a config and a draft sample sheet."""

from pathlib import Path

import click

CONFIG_TEMPLATE = """\
# Paths are relative to this file. config/README.md in rnaverdict's repository lists every key.
samples: samples.tsv
fasta:  # the genome's FASTA file
gtf:  # its annotation, GTF or GFF3
out: results
engine: tools  # `fast` gives the same numbers sooner
"""
_DIRECTORY = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command("init", short_help="Draft a config and a sample sheet, or add to the sheet.")
@click.argument("directory", metavar="[DIR]", type=click.Path(path_type=Path), default=".")
@click.option(
    "--fastq-dir",
    type=_DIRECTORY,
    multiple=True,
    help="List the FASTQ files in this directory and below it, and the BAMs of samples that have "
    "none. Can be repeated.",
)
@click.option(
    "--bam-dir",
    type=_DIRECTORY,
    multiple=True,
    help="List only BAM and CRAM files. Can be repeated.",
)
@click.option(
    "--study",
    metavar="ACCESSION",
    multiple=True,
    help="List the bulk RNA-seq runs of a public study. Can be repeated.",
)
@click.option("--ena-url", metavar="URL", help="A mirror of ENA's portal API, for --study.")
def command(
    directory: Path,
    fastq_dir: tuple[Path, ...],
    bam_dir: tuple[Path, ...],
    study: tuple[str, ...],
    ena_url: str | None,
) -> int:
    """Write config.yaml and samples.tsv in DIR, for you to check and complete.

    If DIR has a sheet already, what is new is added below its rows, and your edits stay.
    """
    if (fastq_dir or bam_dir) and study:
        raise click.UsageError("Give directories (--fastq-dir, --bam-dir) or --study, not both.")

    from rnaverdict.readers.config import read_yaml, resolve_config
    from rnaverdict.readers.sheet.directories import draft_from_directories
    from rnaverdict.readers.sheet.draft import SheetDraft, write_sheet
    from rnaverdict.readers.sheet.study import draft_from_studies
    from rnaverdict.schema.errors import InputError, format_name_list
    from rnaverdict.schema.files import write_text

    config_path = directory / "config.yaml"
    raw_config = read_yaml(config_path) if config_path.exists() else {}
    if config_path.exists() and not raw_config.get("samples"):
        raise InputError(
            f"{config_path} exists already, and names no `samples`. Choose another DIR."
        )
    settings = resolve_config(raw_config | ({"ena_url": ena_url} if ena_url else {}), directory)
    sheet_path = Path(settings["samples"] or directory / "samples.tsv")
    sheet_exists = sheet_path.exists()
    if study:
        draft = draft_from_studies(study, settings["ena_url"])
    elif fastq_dir or bam_dir:
        draft = draft_from_directories(fastq_dir, bam_dir)
    elif sheet_exists:
        raise InputError(
            f"{sheet_path} exists already. To add to it, give --fastq-dir, --bam-dir or --study."
        )
    else:
        draft = SheetDraft()
    write_sheet(draft, sheet_path)

    for note in draft.format_notes():
        click.echo(f"Note: {note}")
    samples = list(dict.fromkeys(row["sample"] for row in draft.rows))
    size_text = f"{len(samples)} samples in {len(draft.rows)} rows"
    if not sheet_exists:
        click.echo(f"Check {sheet_path} ({size_text}), and fill in batch and group.")
    elif samples:
        click.echo(
            f"Added {size_text} to {sheet_path}: {format_name_list(samples)}. Check them, and "
            "fill in group."
        )
    else:
        click.echo(f"Nothing new was found, so {sheet_path} is unchanged.")
    if not config_path.exists():
        write_text(CONFIG_TEMPLATE + (f"\nena_url: {ena_url}\n" if ena_url else ""), config_path)
        click.echo(f"Name the genome and annotation in {config_path}.")
    click.echo(f"Then: rnaverdict run --config {config_path}")
    return 0
