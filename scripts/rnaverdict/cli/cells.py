"""`rnaverdict cells`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rnaverdict.cells.settings import RULES, CellSettings
from rnaverdict.schema.errors import InputError

if TYPE_CHECKING:
    from rnaverdict.cells.result import CellResult

MAX_PRINTED_SAMPLES = 20


@click.command("cells")
@click.argument("inputs", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Directory for the results.",
)
@click.option(
    "--k",
    metavar="auto|N|N,N,...",
    help="QC cell types in every sample group, or in each: at most 8 by auto, 12 by hand. It "
    "changes calls only under chi2 or with --exclude-components.  [default: auto]",
)
@click.option(
    "--metrics",
    metavar="A,B,C",
    help="Metrics, or any numeric columns, which are judged on both sides.  "
    "[default: all recognised]",
)
@click.option("--sample-column", help="Column of each cell's sample.  [default: found by name]")
@click.option("--doublet-column", help="Column that marks doublets.  [default: found by name]")
@click.option(
    "--annotations",
    metavar="A,B",
    help="Sample-level columns to colour the report by.  "
    "[default: batch, condition, donor and the like]",
)
@click.option(
    "--rule",
    type=click.Choice(RULES),
    default=RULES[0],
    show_default=True,
    help="Call the cells on the bad side of their sample's types, or use the paper's rule.",
)
@click.option(
    "--alpha",
    default=CellSettings.alpha,
    show_default=True,
    help="Tail fraction of the chi2 rule, and of the report's ellipses.",
)
@click.option(
    "--min-counts",
    type=float,
    help="Fewer counts make an empty droplet.  [default: found for each sample]",
)
@click.option(
    "--max-mito",
    type=float,
    metavar="PCT",
    help="Keep no cell with more mitochondrial counts.  [default: 50; none under chi2]",
)
@click.option("--min-features", type=float, metavar="N", help="Keep no cell with fewer features.")
@click.option(
    "--mito-genes",
    type=click.Path(dir_okay=False),
    help="File of the mitochondrial genes.  [default: found by name or id]",
)
@click.option("--cell-type-column", help="Column of your own cell types, to report their losses.")
@click.option(
    "--write-h5ad",
    is_flag=True,
    help="Also write cells.h5ad: the counts with the calls. This loads all counts into memory.",
)
@click.option("--exclude-groups", metavar="SG2,SG3", help="Sample groups to exclude whole.")
@click.option(
    "--exclude-components",
    metavar="'mito_pct>25',...",
    help="Exclude the components whose mean meets a criterion.",
)
@click.option("--umap", is_flag=True, help="Also embed the samples with UMAP (needs umap-learn).")
@click.option(
    "--seed",
    default=CellSettings.seed,
    show_default=True,
    help="Seed of the sample distances and UMAP; calls use none.",
)
@click.option("--no-report", is_flag=True, help="Write no report.html.")
def command(inputs: tuple[Path, ...], out: Path, no_report: bool, **settings: Any) -> int:
    """Find low-quality cells and unusual samples in single-cell data.

    INPUTS are per-cell QC tables from scater, Seurat or scanpy, .h5ad files, 10x .h5 files, or
    directories from Cell Ranger, STARsolo, Parse, alevin-fry, kallisto-bustools or GEO.
    """
    try:
        CellSettings.from_options(**settings)
    except InputError as error:
        raise click.UsageError(str(error)) from None
    from rnaverdict.steps.cells import run_cells

    _print_summary(run_cells(inputs, out, report=not no_report, **settings))
    click.echo(f"Results: {out}" if no_report else f"Report: {out / 'report.html'}")
    return 0


def _print_summary(result: CellResult) -> None:
    cells, samples = result.cells, result.samples
    for notice in result.notices:
        click.echo(f"Notice: {notice}", err=True)
    reason_counts = cells["reason"].value_counts()
    empty_droplet_count = (
        reason_counts.pop("empty_droplet") if "empty_droplet" in reason_counts else 0
    )
    click.echo(f"Kept {(~cells['outlier']).sum():,} of {len(cells) - empty_droplet_count:,} cells.")
    if len(reason_counts):
        click.echo(
            f"Lost: {', '.join(f'{count:,} {reason}' for reason, count in reason_counts.items())}."
        )
    for group in result.model["groups"]:
        click.echo(f"{group['group']}: {len(group['samples'])} sample(s), K = {group['k']}")
    flagged = samples[samples["verdict"] != "PASS"].sort_values("verdict", kind="stable")
    click.echo(f"{len(samples) - len(flagged)} of {len(samples)} sample(s) pass.")
    for sample in flagged.head(MAX_PRINTED_SAMPLES).itertuples():
        click.echo(f"{sample.verdict} {sample.sample_id}: {sample.reasons}")
        if isinstance(sample.advice, str):
            click.echo(f"  {sample.advice}")
    if len(flagged) > MAX_PRINTED_SAMPLES:
        click.echo(f"... and {len(flagged) - MAX_PRINTED_SAMPLES} more in samples.tsv.")
