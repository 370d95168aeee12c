"""`rnaverdict simulate reads`."""

from pathlib import Path
from typing import Any

import click


@click.command("reads")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Output directory.",
)
@click.option("--seed", type=int, help="The same seed gives the same files.  [default: 1]")
@click.option(
    "--plan",
    type=click.Path(path_type=Path),
    help="Table of samples and their faults.  [default: ten samples, three bad]",
)
@click.option("--fragments", type=int, help="Typical depth of a sample.  [default: 40000]")
@click.option("--samples", type=int, help="Cut the plan short, or repeat it, to this many samples.")
@click.option("--genes", type=int, help="Genes on the chromosomes.  [default: 300]")
def command(out: Path, **options: Any) -> int:
    """Write a genome, an annotation and a cohort of FASTQ files with planted faults.

    The genome is random sequence with spliced genes, isoforms, antisense overlaps, paralogues, rRNA
    copies and a mitochondrion. Cohorts with the same seed and genes can share a STAR index, unless
    a plan has globin or spike_in. A sample's reads depend only on its own row of the plan and the
    rows that it names. A good sample passes from about 20,000 fragments and 75 for each gene.
    """
    from rnaverdict.simulate.reads import simulate_reads

    overrides = {name: value for name, value in options.items() if value is not None}
    truth = simulate_reads(out, **overrides)
    faulty_count = (truth["fault"] != "none").sum()
    click.echo(
        f"Simulated {len(truth)} samples, {faulty_count} with a fault. Sheet: {out}/samples.tsv"
    )
    return 0
