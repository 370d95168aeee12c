"""The MultiQC report: the verdict table, the rnaverdict metrics, then each tool's output."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import multiqc
from markupsafe import escape
from multiqc.plots import linegraph, table

from rnaverdict.report.page import VERDICT_COLORS, strip_directories
from rnaverdict.schema.files import (
    RESOURCES,
    make_file_key,
    read_json,
    read_tsv_rows,
    write_json,
)
from rnaverdict.schema.metrics import MEASURED_METRICS, METRICS
from rnaverdict.schema.outputs import WORKFLOW_COMMAND, stage_output_directory
from rnaverdict.schema.result_files import MULTIQC_FILES

type RowsBySample = dict[str, dict[str, str]]

DEFAULT_VISIBLE_METRICS = (
    *("sequenced_reads", "post_trim_pct", "unique_pct", "exonic_pct", "rrna_all_pct"),
    *("duplicate_pct", "mito_pct", "detected_genes", "gene_body_auc"),
)
# For each engine: a path in a sample's qc/ directory, and the suffix that MultiQC detects.
TOOL_FILES = {
    "tools": {
        "star/Log.final.out": "Log.final.out",
        "picard.txt": ".txt",
        "htseq.txt": ".tsv",
        "gene_body.txt": ".geneBodyCoverage.txt",
        **{
            f"fastqc_{stage}/reads_{mate}_fastqc.zip": f"-{mate}_fastqc.zip"
            for stage in ("raw", "trimmed")
            for mate in (1, 2)
        },
    },
    "fast": {"fast/Log.final.out": "Log.final.out"},
}


def write_multiqc(results_directory: Path, step: str | None = None) -> None:
    """Write `MULTIQC_FILES` into `results_directory`; `step` goes to the output guard."""
    verdicts, metrics = (
        read_tsv_rows(results_directory / name) for name in ("verdicts.tsv", "metrics.tsv")
    )
    _format_verdict_rows(
        verdicts, read_json(results_directory / "plot_data.json")["evidence"]["titles"]
    )
    provenance = read_json(results_directory / "provenance.json")
    title, engine = (
        provenance.get("title") or "Sample verdicts",
        provenance["measurement"]["engine"],
    )
    measured_samples = [name for name, row in metrics.items() if row["status"] == "measured"]
    with (
        TemporaryDirectory() as temporary,
        stage_output_directory(
            results_directory, WORKFLOW_COMMAND, names=MULTIQC_FILES, step=step
        ) as output_directory,
    ):
        staging_directory = Path(temporary)
        display_names = _link_tool_files(
            measured_samples, results_directory / "qc", TOOL_FILES[engine], staging_directory
        )
        write_json(_build_config(display_names, title), staging_directory / "config.yaml")
        options: dict[str, Any] = {
            "config_files": [staging_directory / "config.yaml"],
            "no_version_check": True,
            "quiet": step is None,
        }
        multiqc.parse_logs(staging_directory, preserve_module_raw_data=False, **options)
        multiqc.report.modules.insert(
            0, _build_rnaverdict_module(verdicts, metrics, results_directory / "gene_body.tsv")
        )
        multiqc.write_report(
            output_dir=staging_directory / "out",
            filename="report.html",
            make_data_dir=True,
            **options,
        )
        report, data = (output_directory / name for name in MULTIQC_FILES)
        data.parent.mkdir()
        shutil.copyfile(staging_directory / "out" / "report.html", report)
        shutil.copyfile(next((staging_directory / "out").glob("*/multiqc_data.json")), data)


def _format_verdict_rows(verdicts: RowsBySample, titles: dict[str, str]) -> None:
    """Replace cause names with `titles`, and strip directories from reasons, in place.

    `titles` are the stored ones: importing the causes needs pandas, which this step lacks.
    """
    for row in verdicts.values():
        causes = (titles[name] for name in row["causes"].split(",") if name)
        row.update(causes=", ".join(causes), reasons=strip_directories(row["reasons"]))


def _build_rnaverdict_module(
    verdicts: RowsBySample, metrics: RowsBySample, gene_body: Path
) -> multiqc.BaseMultiqcModule:
    """Build a module, since MultiQC rewrites the sample names in custom-content files."""
    module = multiqc.BaseMultiqcModule("rnaverdict", "rnaverdict")
    values = {
        _escape_html(name): _parse_floats(row, MEASURED_METRICS) for name, row in metrics.items()
    }
    module.write_data_file(values, "multiqc_rnaverdict")
    is_preview = any(row["preview_reads"] != "NA" for row in metrics.values())
    for name, description, plot in (
        (
            "Verdicts (a preview, from part of each library)" if is_preview else "Verdicts",
            "Which samples to keep, and why. report.html has the evidence.",
            _build_verdict_table(verdicts),
        ),
        (
            "Metrics",
            "Counts are fragments: a pair counts once. An empty cell was not measured.",
            _build_metric_table(metrics),
        ),
        (
            "Gene-body coverage",
            "Degraded RNA has little coverage at the 5′ end.",
            _build_gene_body_plot(gene_body),
        ),
    ):
        if plot is not None:
            module.add_section(name, description=description, plot=plot)
    return module


def _escape_html(text: str) -> str:
    """Escape `text`: MultiQC inserts names and cells into its page unescaped."""
    return str(escape(text))


def _parse_floats(row: dict[str, str], columns: Any) -> dict[str, Any]:
    return {column: float(row[column]) for column in columns if row[column] != "NA"}


def _build_verdict_table(verdicts: RowsBySample) -> Any:
    order = ("ERROR", "FAIL", "WARN", "PASS")
    sorted_rows = sorted(verdicts.items(), key=lambda item: order.index(item[1]["verdict"]))
    headers: Any = {
        "verdict": {
            "title": "Verdict",
            "scale": False,
            "cond_formatting_rules": {verdict: [{"s_eq": verdict}] for verdict in order},
            "cond_formatting_colours": [{v: color} for v, color in VERDICT_COLORS.items()],
        },
        "decision": {"title": "Decision", "scale": False},
        "quality_score": {"title": "Quality score", "min": 0, "max": 1, "format": "{:.2f}"},
        "causes": {"title": "Causes", "scale": False},
        "reasons": {"title": "Reasons", "scale": False},
    }
    rows: Any = {
        _escape_html(name): _parse_floats(row, ["quality_score"])
        | {c: _escape_html(row[c]) for c in ("verdict", "decision", "causes", "reasons")}
        for name, row in sorted_rows
    }
    plot_config = {
        "id": "verdict_table",
        "title": "Verdicts",
        "no_violin": True,
        "sort_rows": False,
    }
    return table.plot(rows, headers, plot_config)


def _build_metric_table(metrics: RowsBySample) -> Any:
    formats = {"count": "{:,.0f}", "percent": "{:.1f}%", "phred": "{:.1f}"}
    headers: Any = {
        name: {
            "title": METRICS[name].label,
            "description": name,
            "format": formats.get(METRICS[name].unit, "{:.2f}"),
            "hidden": name not in DEFAULT_VISIBLE_METRICS,
        }
        for name in MEASURED_METRICS
    }
    rows: Any = {
        _escape_html(name): values
        for name, row in metrics.items()
        if (values := _parse_floats(row, MEASURED_METRICS))
    }
    return table.plot(rows, headers, {"id": "metric_table", "title": "Metrics"}) if rows else None


def _build_gene_body_plot(path: Path) -> Any:
    curves: dict[str, dict[int, float]] = {}
    for percentile, row in read_tsv_rows(path).items():
        for name, value in _parse_floats(row, row).items():
            curves.setdefault(_escape_html(name), {})[int(percentile)] = value
    plot_config = {"id": "gene_body_plot", "title": "Gene-body coverage", "ylab": "Scaled coverage"}
    plot_config["xlab"] = "Position in the gene, from 5′ to 3′ (%)"
    return linegraph.plot(curves, plot_config) if curves else None


def _link_tool_files(
    samples: list[str], qc_directory: Path, suffixes: dict[str, str], staging_directory: Path
) -> dict[str, str]:
    """Symlink each file under an alias that MultiQC cannot truncate.

    Return the display name of each alias.
    """
    display_names = {}
    for index, sample in enumerate(samples):
        alias = f"rnaverdict{index}x"
        display_names[alias] = _escape_html(sample)
        display_names.update(
            {f"{alias}-{mate}": f"{display_names[alias]} (read {mate})" for mate in (1, 2)}
        )
        for file, suffix in suffixes.items():
            source = qc_directory / make_file_key(sample) / file
            if source.exists():
                link = (
                    staging_directory
                    / Path(file).parts[0].removesuffix(".txt")
                    / f"{alias}{suffix}"
                )
                link.parent.mkdir(exist_ok=True)
                link.symlink_to(source.resolve())
    return display_names


def _build_config(display_names: dict[str, str], title: str) -> dict[str, Any]:
    fastqc = [
        {
            "fastqc": {
                "name": f"FastQC ({stage})",
                "anchor": f"fastqc_{stage}",
                "path_filters": [f"*/fastqc_{stage}/*"],
            }
        }
        for stage in ("raw", "trimmed")
    ]
    return {
        "title": _escape_html(title),
        "intro_text": "The verdicts of rnaverdict, then the output of each tool.",
        "thousandsSep_format": ",",  # by default, every comma in a cell becomes a space
        "no_ai": True,
        "show_analysis_paths": False,
        "skip_generalstats": True,
        "module_order": [*fastqc, "star", "picard", "rseqc", "htseq"],
        "max_table_rows": 10_001,
        "plots_force_interactive": True,
        "use_filename_as_sample_name": True,
        "sample_names_replace": display_names,
        "sample_names_replace_exact": True,
        "custom_css_files": [str(RESOURCES / "templates" / "multiqc.css")],
    }
