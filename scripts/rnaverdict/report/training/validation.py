"""The report section on a model's performance on an independent, labeled cohort."""

from markupsafe import Markup
from matplotlib.figure import Figure

from rnaverdict.report.page import embed_figure
from rnaverdict.report.training.plotting import (
    LABEL_COLORS,
    create_figure,
    draw_aucs,
    draw_heatmap,
    draw_roc,
    get_column_title,
    truncate_name,
    use_report_style,
)
from rnaverdict.verdict.score.validation import SCORE, Validation

MAX_NAMED_SAMPLES = 60
_CAPTIONED_PARAGRAPH = Markup('<p>{}</p><p class="note">{}</p>')


def render_validation_section(validation: Validation) -> Markup:
    """Return HTML with the AUC summary, ROC curve and rank heatmap of `validation`."""
    parts = [
        _CAPTIONED_PARAGRAPH.format(
            validation.summary, "This holds only if the model was not trained on them."
        )
    ]
    with use_report_style():
        if not validation.roc.empty:
            caption = "The score's ROC curve, and its AUC beside that of each metric alone."
            parts.append(
                _CAPTIONED_PARAGRAPH.format(embed_figure(_plot_roc(validation), caption), caption)
            )
        caption = (
            "Ranks among the labelled samples, from the lowest score on the left; darker is "
            "worse. A triangle marks a sample labelled low, and a star a row that correlates "
            "with the score (Pearson, adjusted p under 0.05)."
        )
        parts.append(
            _CAPTIONED_PARAGRAPH.format(embed_figure(_plot_ranks(validation), caption), caption)
        )
    return Markup("").join(parts)


def _plot_roc(validation: Validation) -> Figure:
    figure = create_figure(10, 4.4)
    left, right = figure.subplots(1, 2)
    draw_roc(left, {f"AUC {validation.performance['auc'].iloc[0]:.3f}": validation.roc})
    rows = validation.performance.dropna().sort_values("auc", ascending=False, kind="stable")
    draw_aucs(right, rows, rows["predictor"].map(get_column_title), rows["predictor"].eq(SCORE))
    return figure


def _plot_ranks(validation: Validation) -> Figure:
    samples = validation.ranks
    ranks = samples.filter(regex="_rank$").rename(columns=lambda name: name.removesuffix("_rank"))
    significant = set(validation.correlations.query("significant")["second"])
    ranks.columns = [
        ("* " if name in significant else "") + get_column_title(name) for name in ranks
    ]
    show_names = len(samples) <= MAX_NAMED_SAMPLES
    figure = create_figure(11, 0.2 * ranks.shape[1] + (2.2 if show_names else 1))
    axes = figure.subplots()
    if show_names:
        ranks.index = samples["sample"].map(truncate_name)
        image = draw_heatmap(axes, ranks.T, cmap="Purples")
    else:
        image = axes.imshow(ranks.T, cmap="Purples", aspect="auto", interpolation="nearest")
        axes.set_yticks(range(ranks.shape[1]), list(ranks.columns))
        axes.set(xticks=[], xlabel=f"{len(samples):,} samples, named in validation_ranks.tsv")
    low_indices = samples.index[samples["label"].eq("low")]
    axes.scatter(low_indices, [-1] * len(low_indices), marker="v", s=22, color=LABEL_COLORS["low"])
    axes.set_ylim(ranks.shape[1] - 0.5, -1.6)
    figure.colorbar(image, label="Rank (1 is best)", shrink=0.6)
    return figure
