"""The metric registry: each metric's column, label, unit, bad direction and header aliases."""

from dataclasses import dataclass
from typing import Literal

# Precise enough for every metric, and coarse enough to hide the effect of summation order.
# Values are judged after rounding, so that stored results reproduce their flags.
DECIMALS = 6
MAD_TO_SD = 1.4826

type MetricUnit = Literal["count", "percent", "fraction", "phred", "index"]
type Direction = Literal["low", "high"]


@dataclass(frozen=True)
class Metric:
    """The definition of one metric. `name` is its column in metrics.tsv."""

    name: str
    label: str
    unit: MetricUnit
    bad_direction: Direction | None
    # For a percentage: the count metrics that are its numerator and denominator.
    ratio_terms: tuple[str, str] | None = None

    @property
    def headers(self) -> tuple[str, ...]:
        """The column headers that denote this metric: its name, then QC-DR's aliases."""
        return (self.name, *_QCDR_HEADERS.get(self.name, ()))


# The headers of QC-DR's metric and cutoff tables: the paper's, the current and the older ones.
_QCDR_HEADERS = {
    "sequenced_reads": ("# Sequenced Reads", "Sequencing Depth"),
    "post_trim_reads": ("# Post-Trim Reads",),
    "post_trim_pct": ("% Post-Trim Reads", "% of Reads After Trimming"),
    "overrepresented_pre_pct": (
        "% Overrepresented Sequences (Pre-trim)",
        "% Overrep Sequences (Pre-Trim)",
    ),
    "overrepresented_post_pct": (
        "% Overrepresented Sequences (Post-trim)",
        "% Overrep Sequences (Post-Trim)",
    ),
    "adapter_pre_pct": ("% Adapter Content (Pre-trim)",),
    "adapter_post_pct": ("% Adapter Content (Post-trim)",),
    "unique_reads": ("# Uniquely Aligned Reads",),
    "unique_pct": ("% Uniquely Aligned Reads", "% Uniquely Aligned Reads / Trimmed Reads"),
    "rrna_reads": ("# rRNA Reads", "# Aligned Reads Overlapping rRNA"),
    "rrna_pct": ("% rRNA Reads",),
    "exonic_reads": ("# Mapped to Exons", "# Reads Mapped to Exons"),
    "exonic_pct": (
        "% Mapped to Exons",
        "% Reads Mapped to Exons",
        "% Exonic Reads / Aligned Reads",
        "% Mapped Reads / Aligned Reads",
    ),
    "duplicate_pct": ("% Duplicate Reads",),
    "detected_genes": ("# Detected Genes",),
    "gene_body_auc": ("AUC-GBC",),
    "gene_body_deviation": ("Gene Body Coverage",),
}


_PAPER_METRICS = (
    Metric("sequenced_reads", "Sequenced fragments", "count", "low"),
    Metric("overrepresented_pre_pct", "Overrepresented, before trimming", "percent", "high"),
    Metric("overrepresented_post_pct", "Overrepresented, after trimming", "percent", "high"),
    Metric("adapter_pre_pct", "Adapter, before trimming", "percent", "high"),
    Metric("adapter_post_pct", "Adapter, after trimming", "percent", "high"),
    Metric("post_trim_reads", "Fragments after trimming", "count", "low"),
    Metric(
        "post_trim_pct",
        "Kept by trimming",
        "percent",
        "low",
        ratio_terms=("post_trim_reads", "sequenced_reads"),
    ),
    Metric("base_quality", "Base quality", "phred", "low"),
    Metric("gc_pct", "GC content", "percent", None),
    Metric("unique_reads", "Uniquely aligned fragments", "count", "low"),
    Metric(
        "unique_pct",
        "Uniquely aligned",
        "percent",
        "low",
        ratio_terms=("unique_reads", "post_trim_reads"),
    ),
    Metric("rrna_reads", "rRNA fragments", "count", "high"),
    Metric(
        "rrna_pct",
        "rRNA, unique reads",
        "percent",
        "high",
        ratio_terms=("rrna_reads", "unique_reads"),
    ),
    Metric("duplicate_pct", "Duplicates", "percent", "high"),
    Metric("gene_body_auc", "Gene-body AUC", "fraction", "low"),
    Metric("exonic_reads", "Exonic fragments", "count", "low"),
    Metric("exonic_pct", "Exonic", "percent", "low", ratio_terms=("exonic_reads", "unique_reads")),
    Metric("mito_pct", "Mitochondrial", "percent", "high"),
    Metric("rpl_pct", "RPL genes", "percent", None),
    Metric("detected_genes", "Detected genes", "count", "low"),
)
_ADDITIONAL_METRICS = (
    Metric("rrna_all_pct", "rRNA, with multimappers", "percent", "high"),
    Metric("rrna_sequence_pct", "rRNA, by sequence", "percent", "high"),
    Metric("aligned_pct", "Aligned", "percent", "low"),
    Metric("multimapped_pct", "Multimapped", "percent", "high"),
    Metric("intronic_pct", "Intronic", "percent", "high"),
    Metric("intergenic_pct", "Intergenic", "percent", "high"),
    Metric("sense_fraction", "Sense fraction", "fraction", None),
    Metric("gene_body_bias", "Gene-body 3′ bias", "index", "high"),
    Metric("unique_positions", "Unique positions", "count", "low"),
    Metric("median_cv_coverage", "Median CV of coverage", "index", "high"),
    Metric("insert_size", "Insert size", "count", "low"),
    Metric("poly_a_pct", "Poly(A) tails", "percent", None),
    Metric("globin_pct", "Globin", "percent", "high"),
    Metric("spike_in_pct", "Spike-ins", "percent", None),
    Metric("top_genes_pct", "Top genes", "percent", "high"),
    Metric("contaminant_pct", "Main contaminant", "percent", "high"),
    Metric("mixture_pct", "Second individual", "percent", "high"),
)
# These depend on the other samples, so judging adds them.
_RELATIVE_METRICS = (
    Metric("gene_body_deviation", "Gene-body deviation", "index", "high"),
    Metric("gene_body_ks", "Gene-body KS statistic", "fraction", "high"),
)

METRICS = {
    metric.name: metric for metric in (*_PAPER_METRICS, *_ADDITIONAL_METRICS, *_RELATIVE_METRICS)
}
MEASURED_METRICS = tuple(metric.name for metric in (*_PAPER_METRICS, *_ADDITIONAL_METRICS))
RELATIVE_METRICS = tuple(metric.name for metric in _RELATIVE_METRICS)
PREDICTORS = tuple(metric.name for metric in _PAPER_METRICS if "_pre_" not in metric.name)
FLAGGED_METRICS = (
    "sequenced_reads",
    "post_trim_pct",
    "unique_pct",
    "exonic_pct",
    "rrna_pct",
    "overrepresented_post_pct",
    "adapter_post_pct",
    "detected_genes",
    "gene_body_deviation",
)

# The categorical measurements of a sample.
MEASURED_LABELS = ("library_type", "contaminant", "inferred_sex")
# The non-metric columns of metrics.tsv, before and after the metrics.
LEADING_COLUMNS = ("sample", "batch", "layout", "strandedness")
TRAILING_COLUMNS = (
    *MEASURED_LABELS,
    "group",
    "subject",
    "sex",
    "protocol",
    "declared_strandedness",
    "preview_reads",
    "status",
    "status_reason",
)
