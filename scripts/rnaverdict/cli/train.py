"""`rnaverdict train`."""

from pathlib import Path
from typing import Any

import click

_PATH = click.Path(path_type=Path)


@click.command("train")
@click.argument("source", metavar="TABLE_OR_RESULTS", type=_PATH)
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Directory for the model, its tables and the report.",
)
@click.option(
    "--labels",
    type=_PATH,
    help="Your own labels: a table of `sample` and `label` (high or low, "
    "good or bad, pass or fail; blank leaves a sample out). For 1 and 0, "
    "name the column high_quality or low_quality.",
)
@click.option(
    "--endpoint",
    type=click.Choice(["msc", "ugp", "cts"], case_sensitive=False),
    help="Label by this endpoint alone.  [default: by all that are measured]",
)
@click.option("--expression", type=_PATH, help="Count matrix, for MSC, CTS and detected genes.")
@click.option("--gene-body", type=_PATH, help="Gene-body curves, for their AUC.")
@click.option("--marker-genes", type=_PATH, help="Genes of the expected cell type, for CTS.")
@click.option("--contaminant-genes", type=_PATH, help="Genes of other cell types, for CTS.")
@click.option(
    "--ugp-limit",
    type=click.IntRange(min=2),
    help="Unique positions of a well-sequenced sample; lower it for a small genome or shallow "
    "sequencing.  [default: 2000000]",
)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="The same seed, input and scikit-learn release give the same model.",
)
def command(source: Path, out: Path, **settings: Any) -> int:
    """Train a quality model on your own cohort, and analyse it."""
    from rnaverdict.steps.train import train_files

    if settings["labels"] and settings["endpoint"]:
        raise click.UsageError("Give --labels or --endpoint, not both.")
    result = train_files(source, out, **settings)
    for message in (result.labelling, *result.notices):
        click.echo(message)
    evaluations = result.performance.query("predictor == 'forest' and model == labels").dropna()
    for row in evaluations.itertuples():
        click.echo(
            f"{row.model:9}  {row.low_samples} low, {row.high_samples} high  "
            f"AUC {row.auc:.3f} ({row.auc_lower:.3f} to {row.auc_upper:.3f})  "
            f"{row.evaluation.replace('_', ' ')}"
        )
    click.echo(f"Model ({result.name}): {out / 'model.json'}\nReport: {out / 'report.html'}")
    return 0
