"""The step that renders the bulk reports."""

from pathlib import Path

from rnaverdict.report.bulk import write_reports
from rnaverdict.schema.outputs import WORKFLOW_COMMAND, stage_output_directory
from rnaverdict.schema.result_files import REPORT_FILES


def publish_reports(directory: Path) -> None:
    """Write the reports into the workflow's results `directory`, through its output guard."""
    with stage_output_directory(
        directory, WORKFLOW_COMMAND, names=REPORT_FILES, step="report"
    ) as stage:
        write_reports(directory, stage)
