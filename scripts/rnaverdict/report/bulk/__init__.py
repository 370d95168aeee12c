"""The bulk reports, rendered from a results directory alone."""

from pathlib import Path

from rnaverdict.report.bulk.evidence import make_evidence_plots
from rnaverdict.report.bulk.html import write_html
from rnaverdict.report.bulk.panels import make_panels
from rnaverdict.report.bulk.pdf import write_pdf
from rnaverdict.report.bulk.results import read_results
from rnaverdict.report.bulk.workbook import write_workbook


def write_reports(results_directory: Path, output_directory: Path | None = None) -> None:
    """Write report.html, qcdr_report.pdf and flags.xlsx for `results_directory`.

    `output_directory` defaults to `results_directory`.
    """
    output_directory = output_directory or results_directory
    results = read_results(results_directory)
    evidence_plots, panels = make_evidence_plots(results), make_panels(results)
    write_html(results, evidence_plots, panels, output_directory / "report.html")
    write_workbook(results, output_directory / "flags.xlsx")
    write_pdf(results, evidence_plots, panels, output_directory / "qcdr_report.pdf")
