"""The demo cohort, which is also the self-test of an installation."""

from pathlib import Path

from rnaverdict.readers.sheet.samples import Sample
from rnaverdict.schema.files import RESOURCES, read_tsv_rows

PLAN_PATH = RESOURCES / "demo_plan.tsv"
INPUT_FILES = {"samples": "demo/samples.tsv", "fasta": "demo/genome.fa", "gtf": "demo/genes.gtf"}


def list_samples() -> list[Sample]:
    """Return the demo's samples before their simulation, so that Snakemake can plan jobs."""
    numbered_names = enumerate(read_tsv_rows(PLAN_PATH))
    return [
        Sample(name, row, [[Path(f"demo/reads/{name}_{mate}.fastq.gz") for mate in (1, 2)]])
        for row, name in numbered_names
    ]
