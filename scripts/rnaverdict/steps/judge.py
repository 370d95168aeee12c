"""The step that judges the cohort."""

from pathlib import Path
from typing import Any

from rnaverdict.verdict.results_writer import judge_files


def judge_cohort(source: Any, config: dict[str, Any], out: Path) -> None:
    """Judge `source`, a path or a list of paths, into the workflow's results directory `out`."""
    judge_files(source, out, config, is_workflow_job=True)
