"""Single-cell QC from files to files, for the command line and the workflow."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rnaverdict.cells.api import analyze_cells
from rnaverdict.cells.result import OUTPUT_FILES, CellResult
from rnaverdict.cells.settings import CellSettings
from rnaverdict.schema.outputs import stage_output_directory


def run_cells(
    inputs: Sequence[Path | str], out: Path, *, report: bool = True, **settings: Any
) -> CellResult:
    """Run single-cell QC on `inputs` into the directory `out`, with the `settings` of `cell_qc`."""
    paths = [Path(path) for path in inputs]
    with stage_output_directory(out, "cells", names=OUTPUT_FILES, inputs=paths) as stage:
        result = analyze_cells(paths, CellSettings.from_options(**settings))
        result.write_files(stage)
        if report:
            from rnaverdict.report.cells.html import write_report

            write_report(stage)
    return result
