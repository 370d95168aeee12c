"""Print a short summary of the verdicts to the terminal."""

import shutil
import textwrap
from pathlib import Path

import click

from rnaverdict.cohort.results_directory import read_provenance
from rnaverdict.verdict.result import format_verdict_counts, get_cause_titles, sort_worst_first
from rnaverdict.verdict.results_reader import read_notices, read_verdicts

MAX_PRINTED_SAMPLES = 8
MAX_PRINTED_NOTICES = 10
MAX_WIDTH = 120
VERDICT_COLORS = {"WARN": "yellow", "FAIL": "red", "ERROR": "magenta"}


def print_summary(results_directory: Path) -> int:
    """Print the verdicts in `results_directory`. Return 1 if any is ERROR, else 0."""
    verdicts = read_verdicts(results_directory)
    click.secho(format_verdict_counts(verdicts["verdict"]), bold=True)
    if preview := read_provenance(results_directory).get("measurement", {}).get("preview"):
        click.echo(f"This is a preview, from at most {preview:,} fragments of each library.")
    non_passing = sort_worst_first(verdicts[verdicts["verdict"] != "PASS"])
    for sample, row in non_passing.head(MAX_PRINTED_SAMPLES).iterrows():
        click.secho(f"  {row['verdict']:6}", fg=VERDICT_COLORS[row["verdict"]], bold=True, nl=False)
        causes = f" ({', '.join(get_cause_titles(row['causes']))})" if row["causes"] else ""
        click.echo(_wrap_text(f"{sample}{causes}: {row['reasons']}", indent=8))
    if len(non_passing) > MAX_PRINTED_SAMPLES:
        click.echo(f"  ... and {len(non_passing) - MAX_PRINTED_SAMPLES:,} more that did not pass.")
    notices = read_notices(results_directory)
    for notice in notices[:MAX_PRINTED_NOTICES]:
        click.echo(f"Note: {_wrap_text(str(notice), indent=6)}")
    if len(notices) > MAX_PRINTED_NOTICES:
        click.echo(f"      ... and {len(notices) - MAX_PRINTED_NOTICES} more in provenance.json.")
    click.echo(f"Verdicts: {results_directory / 'verdicts.tsv'}")
    if (results_directory / "report.html").exists():
        click.echo(f"Report:   {results_directory / 'report.html'}")
    return int((verdicts["verdict"] == "ERROR").any())


def _wrap_text(text: str, indent: int) -> str:
    width = min(shutil.get_terminal_size((MAX_WIDTH, 0)).columns, MAX_WIDTH)
    lines = textwrap.wrap(text, max(width - indent, 40), break_on_hyphens=False)
    return f"\n{' ' * indent}".join(lines)
