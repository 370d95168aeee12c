"""`rnaverdict simulate cells`."""

from pathlib import Path
from typing import Any

import click

from rnaverdict.cells.readers.limits import MAX_CELLS, MAX_SAMPLES

MAX_CELL_TYPES = 10


@click.command("cells")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Directory for the metrics and the truth.",
)
@click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="Seed of all random draws."
)
@click.option(
    "--cells",
    type=click.IntRange(1, MAX_CELLS),
    default=100_000,
    show_default=True,
    help="Cells in all.",
)
@click.option(
    "--samples",
    type=click.IntRange(1, MAX_SAMPLES),
    help="Samples in all.  [default: one for 2,000 cells]",
)
@click.option(
    "--groups",
    type=click.IntRange(1),
    help="Sample groups.  [default: 4, if there are enough samples and types]",
)
@click.option(
    "--cell-types",
    type=click.IntRange(1, MAX_CELL_TYPES),
    default=4,
    show_default=True,
    help="QC cell types; each group has a subset.",
)
@click.option(
    "--df",
    type=click.FloatRange(1, 1000),
    help="Make the cell types t-distributed, with these degrees of freedom.",
)
@click.option(
    "--damage",
    type=click.Choice(["leak", "scatter", "mito", "debris"]),
    default="leak",
    show_default=True,
    help="Bad cells lose about half of their features and non-mitochondrial counts (leak, as in "
    "the paper), lie anywhere (scatter), gain mitochondrial counts (mito), or form a cloud of "
    "small ones (debris).",
)
def command(out: Path, **design: Any) -> int:
    """Simulate the per-cell QC metrics of an experiment, with the truth."""
    from rnaverdict.simulate.cells import simulate_cells, write_simulation

    for path in write_simulation(simulate_cells(**design), out):
        click.echo(f"Wrote {path}")
    return 0
