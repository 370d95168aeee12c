"""Render the single-cell HTML report from a stored result."""

from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd

from rnaverdict.cells.readers.metrics import CELL_METRICS, LOG_COUNTS
from rnaverdict.cells.reasons import REASONS
from rnaverdict.cells.result import REPORT_FILE, CellResult
from rnaverdict.report.cells import experiment, groups, losses
from rnaverdict.report.cells import samples as sample_plots
from rnaverdict.report.cells.style import PALETTE, get_axis_label
from rnaverdict.report.page import FIGURE_STYLE, embed_figure, write_page

VERDICT_ORDER = {"FAIL": 0, "WARN": 1, "PASS": 2}
# These limit the page size. Flagged samples and the largest groups are plotted first.
MAX_PLOTTED_SAMPLES, MAX_PLOTTED_GROUPS = 60, 12


def write_report(output_directory: Path | str) -> None:
    """Write report.html for the result in `output_directory`."""
    result = CellResult.read(output_directory)
    samples = result.samples.sort_values(
        "verdict", key=lambda verdicts: verdicts.map(VERDICT_ORDER), kind="stable"
    )
    lost_counts = result.cells.groupby("sample_id")["reason"].value_counts()
    is_empty = result.cells["reason"] == "empty_droplet"
    plotted_samples = list(samples.dropna(subset="group")["sample_id"].head(MAX_PLOTTED_SAMPLES))
    with matplotlib.rc_context(FIGURE_STYLE):
        figures = {
            "comparison": _render_comparison(result),
            "groups": [
                _build_group_section(
                    group, samples, result.model["metrics"], index < MAX_PLOTTED_GROUPS
                )
                for index, group in enumerate(result.model["groups"])
            ],
            "sample_figures": sample_plots.render_sample_figures(result, set(plotted_samples)),
            **_render_loss_figures(result, samples, is_empty),
        }
    write_page(
        "cells.html",
        Path(output_directory) / REPORT_FILE,
        **figures,
        model=result.model,
        palette=PALETTE,
        labels=[get_axis_label(metric) for metric in result.model["metrics"]],
        samples=_build_sample_rows(samples, lost_counts),
        cells=int((~is_empty).sum()),
        empty=int(is_empty.sum()),
        kept=int(samples["kept_cells"].sum()),
        reasons=[
            (name, count, REASONS[name].meaning)
            for name, count in result.cells["reason"][~is_empty].value_counts().items()
        ],
    )


def _build_sample_rows(samples: pd.DataFrame, lost_counts: pd.Series) -> list[dict[Any, Any]]:
    by_sample: dict[str, dict[str, int]] = {name: {} for name in samples["sample_id"]}
    for (name, reason), count in lost_counts.to_dict().items():
        by_sample[name][reason] = count
    samples = samples.assign(anchor=samples.index, advice=samples.get("advice"))
    rows = samples.astype(object).where(samples.notna(), None).to_dict("records")
    for row in rows:
        row["lost"] = by_sample[row["sample_id"]]
        row["empty"] = row["lost"].pop("empty_droplet", 0)
    return rows


def _render_loss_figures(
    result: CellResult, samples: pd.DataFrame, is_empty: pd.Series
) -> dict[str, Any]:
    figures: dict[str, Any] = {"knees": None, "type_figure": None}
    if LOG_COUNTS in result.cells and is_empty.any():
        names = samples["sample_id"]
        unfiltered_samples = list(names[names.isin(result.cells["sample_id"][is_empty])])
        figures["knees"] = embed_figure(
            losses.plot_knees(result.cells, unfiltered_samples), "Knee plots"
        )
    if len(types := result.cell_types):
        figures["type_figure"] = embed_figure(losses.plot_loss_by_type(types), "Loss by cell type")
    return figures


def _render_comparison(result: CellResult) -> dict[str, Any]:
    """Render the figures that compare samples, or return {} for fewer than two samples."""
    samples = result.samples.dropna(subset="group")
    if len(samples) < 2:
        return {}
    embeddings = {
        method: embed_figure(
            experiment.plot_embeddings(samples, method, result.model), f"{method} of the samples"
        )
        for method in ("MDS", "UMAP")
        if f"{method.lower()}_1" in samples
    }
    heatmap = experiment.plot_mmd_heatmap(samples, result.mmd)
    return {"heatmap": embed_figure(heatmap, "MMD between samples"), "embeddings": embeddings}


def _build_group_section(
    group: dict[str, Any], samples: pd.DataFrame, metrics: list[str], include_plots: bool
) -> dict[str, Any]:
    name = group["group"]
    group_samples = samples[samples["group"] == name].head(MAX_PLOTTED_SAMPLES)
    # A metric is shown in natural units where it has them.
    natural_names = {name: metric.natural_name for name, metric in CELL_METRICS.items()}
    figures = []
    if include_plots:
        parameters = groups.plot_sample_parameters(group_samples, group, metrics)
        figures = [
            embed_figure(groups.plot_diagnostics(group), f"Choice of K and QQ plot of {name}"),
            embed_figure(parameters, f"Shifts and proportions in {name}"),
        ]
    columns = [natural_names.get(metric) or metric for metric in metrics]
    return group | {"columns": columns, "figures": figures, "plotted": len(group_samples)}
