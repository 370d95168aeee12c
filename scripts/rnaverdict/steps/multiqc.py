"""The step that writes the MultiQC report. Its environment has no pandas."""

from pathlib import Path

from rnaverdict.report.multiqc import write_multiqc


def publish_multiqc(directory: Path) -> None:
    """Write the MultiQC report into the workflow's results `directory`."""
    write_multiqc(directory, step="multiqc")
