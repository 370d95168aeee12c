"""Training from files to files, for the command and the workflow's rule."""

from pathlib import Path
from typing import Any

from rnaverdict.schema.outputs import stage_output_directory
from rnaverdict.training.api import train
from rnaverdict.training.result import FILES, REPORT, TrainResult


def train_files(source: Path, out: Path, **settings: Any) -> TrainResult:
    """Train with the keyword arguments of `train`; write the results, and then the report."""
    from rnaverdict.report.training.html import write_report

    paths = [value for value in (source, *settings.values()) if isinstance(value, Path | str)]
    # Next to verdicts.tsv, the training report.html would be mistaken for the verdicts' report.
    with stage_output_directory(
        out, "train", names=(*FILES, "verdicts.tsv"), inputs=paths
    ) as stage:
        result = train(source, **settings)
        result.write_files(stage)
        write_report(result, stage / REPORT)
    return result
