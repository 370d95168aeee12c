"""QC-DR's eight panels, in layers so that background and batch shapes are built only once."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rnaverdict.cohort.sample_columns import PERCENTILES, parse_bin_edges
from rnaverdict.report.bulk.results import ReportData
from rnaverdict.report.bulk.shapes import (
    Axis,
    PlotArea,
    Shape,
    make_axis,
    make_box,
    make_dots,
    make_text,
)
from rnaverdict.report.bulk.wording import (
    add_flag_sign,
    format_value,
    get_flag_comparator,
    get_unit_suffix,
)
from rnaverdict.schema.metrics import FLAGGED_METRICS, METRICS
from rnaverdict.verdict.plot_data import NO_BATCH

WIDTH, HEIGHT = 360, 212
# Left, top, right and bottom of the plot, and the baselines of the lines of text around it.
AREA = (38, 56, WIDTH - 12, 162)
TITLE_Y, VALUE_Y, Y_LABEL_Y, X_LABEL_Y, CUTOFF_Y = 13, 31, 48, 189, 205
BADGE_WIDTH = 56
CURVE_CLIP_FACTOR = 1.5

_PCT_AXIS_LABELS = {
    "post_trim_pct": "% of sequenced fragments kept",
    "unique_pct": "% of trimmed fragments aligned uniquely",
    "exonic_pct": "% of uniquely aligned fragments in exons",
    "rrna_pct": "% of uniquely aligned fragments in rRNA",
}


class Panel:
    """One panel in three layers: `base` for all samples, one per batch, and one per sample."""

    def __init__(self, title: str, results: ReportData, metric_names: Sequence[str]) -> None:
        self.results = results
        self.base: list[Shape] = [make_text("title", 0, TITLE_Y, title)]
        self.batches: dict[str, list[Shape]] = defaultdict(list)
        self.samples: dict[str, list[Shape]] = {name: [] for name in results.metrics.index}
        flags = results.flags[[name for name in metric_names if name in FLAGGED_METRICS]]
        badges = {level: _make_badge(level) for level in ("warn", "fail")}
        for sample, *levels in flags.itertuples(name=None):
            worst_level = next((level for level in ("fail", "warn") if level in levels), "")
            self.samples[sample] += badges.get(worst_level, [])

    def get_cutoffs(self, name: str) -> dict[str, float]:
        """Return the warn and fail cutoffs that metric `name` has, keyed by level."""
        if name not in FLAGGED_METRICS:
            return {}
        return self.results.cutoffs.loc[name, ["warn", "fail"]].dropna().to_dict()

    def add_axes(self, plot: PlotArea, x_label: str, y_label: str) -> None:
        """Add the axes of `plot`, `x_label` and `y_label` to the base layer."""
        self.base += plot.make_axes()
        self.base.append(make_text("x_text", (plot.left + plot.right) / 2, X_LABEL_Y, x_label))
        self.base.append(make_text("note", 0, Y_LABEL_Y, y_label))

    def add_value_labels(self, name: str, pattern: str = "{}") -> None:
        """Label metric `name`: each sample's value in `pattern`, batch means and cutoffs."""
        for sample, value in self.results.metrics[name].items():
            caption = pattern.format(format_value(name, value))
            caption = f"{METRICS[name].label}: NA" if pd.isna(value) else caption
            self.samples[sample].append(make_text("sample_text", 0, VALUE_Y, caption))
        means = self.results.plots["distributions"].get(name, {}).get("batch_means", {})
        for batch, mean in means.items():
            caption = f"batch mean {format_value(name, mean)}"
            self.batches[batch].append(make_text("batch_text", WIDTH, VALUE_Y, caption))
        self.add_cutoff_labels(name, (AREA[0] + AREA[2]) / 2)

    def add_detail(self, name: str, pattern: str) -> None:
        """Add each sample's value of `name`, in `pattern`, as a secondary label."""
        for sample, value in self.results.metrics[name].dropna().items():
            caption = pattern.format(format_value(name, value))
            self.samples[sample].append(make_text("sample_detail", WIDTH, Y_LABEL_Y, caption))

    def add_cutoff_labels(self, name: str, center_x: float) -> None:
        """Label the warn and fail cutoffs of `name` on either side of `center_x`."""
        for level, cutoff in self.get_cutoffs(name).items():
            caption = f"{level} {get_flag_comparator(name)} {format_value(name, cutoff)}"
            x = center_x - 5 if level == "warn" else center_x + 5
            self.base.append(make_text(f"{level}_text", x, CUTOFF_Y, caption))

    def add_histogram(self, name: str, area: tuple[float, ...], *, small: bool = False) -> PlotArea:
        """Add the background histogram of `name` in `area`, and return its plot area.

        Vertical lines mark the cutoffs, the batch mean and the sample's value.
        """
        data, cutoffs = self.results.plots["distributions"][name], self.get_cutoffs(name)
        edges, counts = data["edges"], data["counts"]
        x_axis = make_axis([*edges, *cutoffs.values()], max_ticks=4 if small else 6)
        low, high, ticks = make_axis([*counts, 1], max_ticks=4, from_zero=True)
        integer_ticks = [] if small else [tick for tick in ticks if tick[0] % 1 == 0]
        left, top, right, bottom = area
        plot = PlotArea(left, top, right, bottom, x_axis, Axis(low, high, integer_ticks))
        steps = [0, *np.repeat(counts, 2), 0]
        self.base.append(plot.make_curve("background_area", np.repeat(edges, 2), steps))
        self.base += [
            plot.make_vertical_line(f"{level}_line", cutoff) for level, cutoff in cutoffs.items()
        ]
        for batch, mean in data["batch_means"].items():
            self.batches[batch].append(plot.make_vertical_line("batch_line", mean))
        for sample, value in self.results.metrics[name].dropna().items():
            self.samples[sample].append(plot.make_vertical_line("sample_line", value))
        return plot

    def add_curves(self, xs: np.ndarray, curves: pd.DataFrame, band: dict[str, Any]) -> PlotArea:
        """Add the background band and mean, the batch means and the sample `curves`."""
        maxima = np.max([curves.max(axis=1), band.get("high", np.zeros(len(xs)))], axis=0)
        # A histogram's last bins are empty in every sample.
        end = max(2, np.flatnonzero(maxima).max(initial=0) + 2)
        xs = xs[:end]
        y_axis = make_axis(maxima, max_ticks=5, from_zero=True)
        plot = PlotArea(*AREA, make_axis(xs, from_zero=True), y_axis)
        if "mean" in band:
            outline = [*band["low"][:end], *band["high"][:end][::-1]]
            self.base.append(plot.make_curve("background_area", [*xs, *xs[::-1]], outline))
            self.base.append(plot.make_curve("background_line", xs, band["mean"][:end]))
        for batch, mean in band["batch_means"].items():
            self.batches[batch].append(plot.make_curve("batch_line", xs, mean[:end]))
        for sample, curve in zip(curves.columns, curves.to_numpy().T, strict=True):
            self.samples[sample].append(plot.make_curve("sample_line", xs, curve[:end]))
        return plot


def make_panels(results: ReportData) -> list[Panel]:
    """Build the panels that have data; one that lacks its table becomes a histogram."""
    rrna = ("rrna_pct", "rrna_all_pct", "rrna_sequence_pct")
    gene_body = ("gene_body_deviation", "gene_body_auc")
    panels = [
        _make_histogram_panel(results, "Sequencing depth", ["sequenced_reads"]),
        _make_histogram_panel(results, "Trimming", ["post_trim_pct"]),
        _make_histogram_panel(results, "Alignment", ["unique_pct"]),
        _make_histogram_panel(results, "Exons", ["exonic_pct"]),
        _make_rrna_panel(results) or _make_histogram_panel(results, "Ribosomal RNA", rrna),
        _make_contamination_panel(results),
        _make_expression_panel(results)
        or _make_histogram_panel(results, "Gene expression", ["detected_genes"]),
        _make_gene_body_panel(results)
        or _make_histogram_panel(results, "Gene-body coverage", gene_body),
    ]
    return [panel for panel in panels if panel is not None]


def _make_badge(level: str) -> list[Shape]:
    return [
        make_box(f"{level}_badge", WIDTH - BADGE_WIDTH, 1, WIDTH, TITLE_Y + 4),
        make_text(
            f"{level}_badge_text", WIDTH - BADGE_WIDTH / 2, TITLE_Y, add_flag_sign(level, level)
        ),
    ]


def _make_histogram_panel(
    results: ReportData, title: str, metric_names: Sequence[str]
) -> Panel | None:
    """Plot the first of `metric_names` that was measured; return None if none was."""
    name = next((name for name in metric_names if name in results.plots["distributions"]), None)
    if name is None:
        return None
    panel = Panel(title, results, [name])
    label = METRICS[name].label + get_unit_suffix(name)
    panel.add_axes(panel.add_histogram(name, AREA), _PCT_AXIS_LABELS.get(name, label), "Samples")
    panel.add_value_labels(name)
    return panel


def _make_rrna_panel(results: ReportData) -> Panel | None:
    read_counts = results.metrics[["unique_reads", "rrna_reads"]].dropna()
    if read_counts.empty:
        return None
    panel = Panel("Ribosomal RNA", results, ["rrna_pct"])
    background = np.reshape(results.plots["rrna_points"], (-1, 2))
    xs, ys = np.concatenate([read_counts, background]).T
    plot = PlotArea(
        *AREA, make_axis(xs, from_zero=True), make_axis(ys, max_ticks=5, from_zero=True)
    )

    def make_point_cloud(style: str, points: np.ndarray) -> Shape:
        return make_dots(style, plot.scale_x(points[:, 0]), plot.scale_y(points[:, 1]))

    panel.base.append(make_point_cloud("background_dots", background))
    for level, cutoff in panel.get_cutoffs("rrna_pct").items():
        slope = max(cutoff, 0) / 100
        end = min(plot.x_axis.high, plot.y_axis.high / slope if slope else np.inf)
        panel.base.append(plot.make_curve(f"{level}_line", [0, end], [0, end * slope]))
    for batch, members in read_counts.groupby(results.metrics["batch"].fillna(NO_BATCH)):
        panel.batches[batch].append(make_point_cloud("batch_dots", members.to_numpy()))
    for sample, point in zip(read_counts.index, read_counts.to_numpy(), strict=True):
        panel.samples[sample].append(make_point_cloud("sample_dots", point[None, :]))
    panel.add_axes(plot, "Uniquely aligned fragments", "rRNA fragments")
    panel.add_value_labels("rrna_pct", "{} of uniquely aligned")
    # rRNA genes are repeated, so the uniquely aligned fraction underestimates rRNA.
    panel.add_detail("rrna_all_pct", "{} with multimappers")
    return panel


def _make_contamination_panel(results: ReportData) -> Panel | None:
    """Plot adapter and overrepresented sequences, before and after trimming."""
    kinds = {"adapter": "Adapter", "overrepresented": "Overrepresented"}
    stages = {"pre": ("before trimming", 46), "post": ("after trimming", 125)}
    measured = results.plots["distributions"]
    if not any(f"{kind}_{stage}_pct" in measured for kind in kinds for stage in stages):
        return None
    panel = Panel("Contamination", results, [f"{kind}_post_pct" for kind in kinds])
    width, height = 166, 44
    for left, (kind, label) in zip((0, WIDTH - width), kinds.items(), strict=True):
        panel.base.append(make_text("subtitle", left, VALUE_Y, f"{label} (%)"))
        for stage, (stage_label, y) in stages.items():
            name, right = f"{kind}_{stage}_pct", left + width
            panel.base.append(make_text("note", left, y, stage_label))
            if name in measured:
                area = (left + 6, y + 6, right - 6, y + 6 + height)
                panel.base += panel.add_histogram(name, area, small=True).make_axes()
            panel.add_cutoff_labels(name, left + width / 2)
            flags = results.flags[name].to_dict() if name in FLAGGED_METRICS else {}
            for sample, value in results.metrics[name].items():
                caption = add_flag_sign(format_value(name, value), flags.get(sample))
                panel.samples[sample].append(make_text("sample_detail", right, y, caption))
    return panel


def _make_expression_panel(results: ReportData) -> Panel | None:
    if results.histogram is None:
        return None
    panel = Panel("Gene expression", results, ["detected_genes"])
    bin_centers = np.mean([parse_bin_edges(label) for label in results.histogram.index], axis=1)
    band = results.plots["expression"]
    # One sample's spike would flatten every other sample's curve.
    clip_limit = CURVE_CLIP_FACTOR * max(
        map(max, [*band["batch_means"].values(), band.get("high", [0])])
    )
    plot = panel.add_curves(bin_centers, results.histogram.clip(upper=clip_limit), band)
    peaks = results.histogram.max()
    for sample, peak in peaks[peaks > clip_limit].items():
        caption = f"peak of {peak:,.0f} is off the scale"
        panel.samples[sample].append(make_text("sample_detail", WIDTH, Y_LABEL_Y, caption))
    panel.add_axes(plot, "Expression, log2(CPM + 1)", "Genes")
    panel.add_value_labels("detected_genes", "{} genes detected")
    return panel


def _make_gene_body_panel(results: ReportData) -> Panel | None:
    if results.gene_body is None:
        return None
    panel = Panel("Gene-body coverage", results, ["gene_body_deviation"])
    plot = panel.add_curves(PERCENTILES.to_numpy(), results.gene_body, results.plots["gene_body"])
    panel.add_axes(plot, "Position in the transcript, 5′ to 3′ (%)", "Scaled coverage")
    panel.add_value_labels("gene_body_deviation", "deviation {}")
    panel.add_detail("gene_body_auc", "AUC {}")
    return panel
