"""`rnaverdict judge`: verdicts, flags and reports from QC that is already measured."""

from pathlib import Path
from typing import Any

import click

from rnaverdict.cli.run import shared_subjects_option

_PATH = click.Path(path_type=Path)
_ALPHA = click.FloatRange(0, 0.5, min_open=True, max_open=True)


@click.command(
    "judge", short_help="Judge samples from MultiQC data, logs, counts or earlier results."
)
@click.argument("inputs", metavar="[INPUT]...", type=_PATH, nargs=-1)
@click.option("--out", "-out", required=True, type=_PATH, help="The directory for the results.")
@click.option("-qry", "query", type=_PATH, help="An INPUT, as QC-DR takes it.")
@click.option("--samples", type=_PATH, help="A sheet with batch, group, subject and sex.")
@click.option(
    "--reference", "-ref", type=_PATH, multiple=True, help="An INPUT to compare with; repeatable."
)
@click.option("--gene-body", "-gc", type=_PATH, help="Gene-body coverage, a column a sample.")
@click.option(
    "--expression",
    "-hist",
    type=_PATH,
    help="A count matrix, a directory of count files, or a QC-DR histogram.",
)
@click.option("--cutoffs", "-ctf", type=_PATH, help="Flag cutoffs that replace the computed ones.")
@click.option(
    "--cutoff-rule",
    type=click.Choice(["qcdr", "percentile"]),
    help="How flag cutoffs are computed.  [default: qcdr]",
)
@click.option("--warn-alpha", "-wrna", type=_ALPHA, help="For warn flags.  [default: 0.1]")
@click.option("--fail-alpha", "-fla", type=_ALPHA, help="For fail flags.  [default: 0.05]")
@click.option("--model", type=_PATH, help="A model.json of `train`, in place of the default.")
@click.option("--labels", type=_PATH, help="Known quality labels, to validate the model on.")
@click.option("--marker-genes", type=_PATH, help="Genes of the expected cell type, for CTS.")
@click.option("--contaminant-genes", type=_PATH, help="Genes of other cell types, for CTS.")
@click.option("--decisions", type=_PATH, help="Samples to keep or drop, whatever their verdict.")
@shared_subjects_option
@click.option(
    "--reset-settings",
    is_flag=True,
    default=None,
    help="Ignore the reference and settings that a results INPUT has stored.",
)
@click.option("--title", help="The title of the reports.")
@click.option("--seed", type=click.IntRange(0), help="For the bootstrap.  [default: 0]")
@click.option("--config", type=_PATH, help="A workflow config, for limits and other settings.")
@click.option("--no-report", is_flag=True, help="Write only the tables.")
def command(
    inputs: tuple[Path, ...],
    query: Path | None,
    out: Path,
    config: Path | None,
    no_report: bool,
    **options: Any,
) -> int:
    """Give each sample QC-DR's flags, a quality score and a verdict with its reason.

    An INPUT is MultiQC's data directory or one of its files, an nf-core/rnaseq results directory, a
    directory of tool logs, a metric table (CSV, TSV or xlsx), or a results directory of ours.
    Several are judged together, as runs. With none, --expression is judged alone. A results
    directory keeps its reference and settings, and may be its own --out.
    """
    if inputs and query:
        raise click.UsageError("Give INPUT or -qry, not both.")
    overrides = {name: value for name, value in options.items() if value not in (None, ())}
    settings = _read_config(config) | overrides
    sources = list(inputs) or query or settings.get("metrics")
    if not sources and not settings.get("expression"):
        raise click.UsageError("Give an INPUT, or counts with --expression.")

    from rnaverdict.cli.summary import print_summary
    from rnaverdict.schema.result_files import MULTIQC_FILES
    from rnaverdict.verdict.results_writer import judge_files

    had_report = (out / "report.html").exists()
    had_multiqc = (out / MULTIQC_FILES[0]).exists()
    judge_files(sources, out, settings, report=None if no_report else _write_reports)
    # Judging a workflow's results in place removes their MultiQC report, which shows decisions.
    if had_multiqc and not no_report and not (out / MULTIQC_FILES[0]).exists():
        from rnaverdict.report.multiqc import write_multiqc

        write_multiqc(out)
    if had_report and no_report:
        click.echo(
            "Note: the earlier reports were removed, as they would be out of date.", err=True
        )
    return print_summary(out)


def _write_reports(directory: Path) -> None:
    from rnaverdict.report.bulk import write_reports

    write_reports(directory)


def _read_config(path: Path | None) -> dict[str, Any]:
    if path is None:
        return {}
    from rnaverdict.readers.config import read_yaml, resolve_config

    raw_config = read_yaml(path)
    config = resolve_config(raw_config, path.parent, path)
    config["seed"] = raw_config.get("seed")  # the default must not replace a stored one
    # Without `metrics`, the sheet lists the reads of a workflow, which need not be these samples.
    return config if config["metrics"] or not config["fasta"] else config | {"samples": None}
