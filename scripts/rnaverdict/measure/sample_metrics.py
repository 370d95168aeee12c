"""Build a sample's record from its read summary and alignment scan, for both engines."""

import csv
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from rnaverdict.measure.alignments import AlignmentScan
from rnaverdict.measure.alignments.saturation import (
    DEPTHS,
    compute_copy_histogram,
    estimate_distinct_count,
    estimate_saturation_curve,
)
from rnaverdict.readers.count_metrics import build_role_masks, compute_count_metrics
from rnaverdict.readers.gene_roles import get_gene_role
from rnaverdict.readers.strandedness import infer_strandedness
from rnaverdict.schema.errors import format_name_list
from rnaverdict.schema.notices import Notice
from rnaverdict.schema.record import ReadStats, ReadSummary, Record

type MetricValues = dict[str, float | None]
type GeneRows = list[dict[str, str]]

UNANNOTATED_NOTICE_PCT = 1
MAX_LISTED_CONTIGS = 3
# The largest multiple of a preview's depth to extrapolate detected genes to. At 100, the estimate
# for a real library can be about twice the true value.
MAX_GENE_EXTRAPOLATION = 50


def select_counting_strand(scan: AlignmentScan) -> str:
    """Return the strand inferred from `scan`, never the sheet's; unstranded if undetermined."""
    inferred = infer_strandedness(scan.sense, scan.antisense)
    return "unstranded" if inferred == "undetermined" else inferred


def build_record(reads: ReadSummary, scan: AlignmentScan | None, features: Path) -> Record:
    """Return the record of `reads` and `scan`. For a BAM-only sample, `reads.raw` is empty."""
    record = Record("measured", None, "paired" if reads.paired else "single")
    record.checksums = reads.checksums
    if reads.fault or scan is None:
        record.status, record.status_reason = "unreadable", reads.fault
        return record
    record.labels, record.arrays = dict(reads.labels), dict(reads.arrays)
    record.notices = list(reads.notices)
    if not scan.unique + scan.multimapped:
        record.status, record.status_reason = "empty", _explain_empty_sample(reads)
        record.metrics = dict(reads.metrics)
        return record

    counts = np.asarray(scan.counts[select_counting_strand(scan)])
    record.strandedness = infer_strandedness(scan.sense, scan.antisense)
    record.counts = counts.tolist()
    genes = read_genes(features)
    record.metrics = _compute_read_metrics(reads) | _compute_alignment_rates(reads, scan)
    record.metrics |= _compute_alignment_metrics(scan) | _compute_gene_metrics(counts, genes, scan)
    record.metrics["insert_size"] = _estimate_insert_size(scan, record.metrics)
    record.metrics |= reads.metrics
    _add_gene_body(record, np.asarray(scan.gene_body, float))
    depth = reads.raw[0].reads if reads.raw else scan.fragments
    record.arrays |= {"saturation": _compute_saturation(scan, counts, depth)}
    record.arrays |= {"biotypes": _count_biotypes(counts, genes)}
    record.notices += _build_unannotated_notices(scan)
    if reads.raw and depth < reads.fragments:
        _estimate_full_depth(record, scan, counts, depth, reads.fragments)
    return record


def _explain_empty_sample(reads: ReadSummary) -> str:
    if not reads.raw:
        return "the BAM file has no aligned read"
    if not reads.fragments:
        return "the FASTQ files hold no reads"
    if not reads.trimmed[0].reads:
        return (
            f"none of {reads.raw[0].reads:,} fragments was left after trimming "
            "(adapter dimers, very poor bases, or reads under 25 bases)"
        )
    return f"none of {reads.trimmed[0].reads:,} trimmed fragments aligned to this genome"


def _compute_pct(numerator: float | None, denominator: float) -> float | None:
    return None if numerator is None or not denominator else numerator / denominator * 100


def _average_mates(mates: list[ReadStats], metric: str) -> float | None:
    values = [value for mate in mates if (value := getattr(mate, metric)) is not None]
    return fmean(values) if values else None


def _compute_read_metrics(reads: ReadSummary) -> MetricValues:
    post_trim_pct = _compute_pct(reads.trimmed[0].reads, reads.raw[0].reads) if reads.raw else None
    return {
        "sequenced_reads": reads.fragments if reads.raw else None,
        "overrepresented_pre_pct": _average_mates(reads.raw, "overrepresented_pct"),
        "overrepresented_post_pct": _average_mates(reads.trimmed, "overrepresented_pct"),
        "adapter_pre_pct": _average_mates(reads.raw, "adapter_pct"),
        "adapter_post_pct": _average_mates(reads.trimmed, "adapter_pct"),
        "post_trim_pct": post_trim_pct,
        "base_quality": _average_mates(reads.trimmed, "base_quality"),
        "gc_pct": _average_mates(reads.trimmed, "gc_pct"),
    }


def _compute_alignment_rates(reads: ReadSummary, scan: AlignmentScan) -> MetricValues:
    """Return percentages of the aligner's input, less those that a filtered BAM cannot give.

    A BAM with no unmapped, or no multimapped, fragments is assumed to be filtered.
    """
    if not reads.raw and not scan.unmapped:
        return {"multimapped_pct": _compute_pct(scan.multimapped or None, scan.fragments)}
    input_count = reads.trimmed[0].reads if reads.raw else scan.fragments
    return {
        "post_trim_reads": input_count,
        "unique_pct": _compute_pct(scan.unique, input_count),
        "aligned_pct": _compute_pct(scan.unique + scan.multimapped, input_count),
        "multimapped_pct": _compute_pct(scan.multimapped, input_count),
    }


def _compute_alignment_metrics(scan: AlignmentScan) -> MetricValues:
    informative = scan.sense + scan.antisense
    return {
        "unique_reads": scan.unique,
        "rrna_reads": scan.rrna_unique,
        "rrna_pct": _compute_pct(scan.rrna_unique, scan.unique),
        "rrna_all_pct": _compute_pct(scan.rrna_all, scan.unique + scan.multimapped),
        "duplicate_pct": _compute_pct(scan.duplicate_fraction, 1),
        "intronic_pct": _compute_pct(scan.intronic, scan.unique),
        "intergenic_pct": _compute_pct(scan.intergenic, scan.unique),
        "sense_fraction": scan.sense / informative if informative else None,
        "unique_positions": scan.unique_positions,
        "gene_body_bias": scan.gene_body_bias,
        "median_cv_coverage": scan.median_cv_coverage,
    }


def _estimate_insert_size(scan: AlignmentScan, metrics: MetricValues) -> float | None:
    """Return the median insert size; for single reads, only if most read into the adapter."""
    if scan.paired:
        return None if scan.median_pair_span is None else round(scan.median_pair_span)
    adapter_pct, post_trim_pct = metrics["adapter_pre_pct"], metrics["post_trim_pct"]
    if adapter_pct is None or post_trim_pct is None or scan.median_read_length is None:
        return None
    retained_adapter_pct = adapter_pct - (
        100 - post_trim_pct
    )  # lower bound: all dropped may be dimers
    return round(scan.median_read_length) if retained_adapter_pct > post_trim_pct / 2 else None


def read_genes(features: Path) -> GeneRows:
    """Return the rows of genes.tsv in the directory `features`."""
    with (features / "genes.tsv").open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))


def _compute_gene_metrics(counts: np.ndarray, genes: GeneRows, scan: AlignmentScan) -> MetricValues:
    masks = build_role_masks(
        [gene["gene_id"] for gene in genes], [gene["gene_name"] for gene in genes]
    )
    # For these roles the annotation is more reliable than the gene symbol.
    for role in ("mito", "rrna", "rpl"):
        masks[role] = np.array([gene[f"is_{role}"] == "true" for gene in genes])
    exonic = int(counts.sum())
    metrics = compute_count_metrics(counts, masks)
    # Spike-ins are often added to the genome and not to the annotation.
    if unannotated_spike_ins := sum(
        n for name, n in scan.unannotated.items() if get_gene_role(name) == "spike_in"
    ):
        annotated_spike_ins = int(counts[masks["spike_in"]].sum())
        metrics["spike_in_pct"] = _compute_pct(
            annotated_spike_ins + unannotated_spike_ins, exonic + unannotated_spike_ins
        )
    return metrics | {"exonic_reads": exonic, "exonic_pct": _compute_pct(exonic, scan.unique)}


def _count_biotypes(counts: np.ndarray, genes: GeneRows) -> dict[str, list[Any]]:
    totals: Counter[str] = Counter()
    for gene, count in zip(genes, counts.tolist(), strict=True):
        totals["unspecified" if gene["biotype"] == "NA" else gene["biotype"]] += count
    nonzero_totals = dict((+totals).most_common())
    percentages = [_compute_pct(count, totals.total()) for count in nonzero_totals.values()]
    return {
        "biotype": list(nonzero_totals),
        "fragments": list(nonzero_totals.values()),
        "pct": percentages,
    }


def _compute_saturation(
    scan: AlignmentScan, counts: np.ndarray, depth: int
) -> dict[str, list[int]]:
    return {
        "fragments": [round(depth * multiple) for multiple in DEPTHS],
        "positions": estimate_saturation_curve(np.array(scan.position_copies)),
        "genes": estimate_saturation_curve(compute_copy_histogram(counts)),
    }


def _build_unannotated_notices(scan: AlignmentScan) -> list[Notice]:
    contigs = Counter(scan.unannotated)
    if 100 * contigs.total() <= UNANNOTATED_NOTICE_PCT * scan.unique:
        return []
    top_contigs = sorted(name for name, _ in contigs.most_common(MAX_LISTED_CONTIGS))
    return [
        Notice(
            "unannotated_contigs",
            f"Over {UNANNOTATED_NOTICE_PCT}% of the fragments lie on contigs that have no "
            f"annotated gene, chiefly {format_name_list(top_contigs, MAX_LISTED_CONTIGS)}. They "
            "count as neither exonic nor intergenic.",
            "If these are spike-ins or transgenes, add them to the annotation to have "
            "them counted.",
        )
    ]


def _add_gene_body(record: Record, coverage: np.ndarray) -> None:
    if coverage.any() and np.ptp(coverage):
        curve = (coverage - coverage.min()) / np.ptp(coverage)
        record.gene_body = curve.tolist()
        record.metrics["gene_body_auc"] = curve.mean()


def _estimate_full_depth(
    record: Record, scan: AlignmentScan, counts: np.ndarray, sampled: int, depth: int
) -> None:
    """Extrapolate depth-dependent metrics from `sampled` to `depth`, to compare with full runs."""
    record.preview_reads = sampled
    metrics, scale = record.metrics, depth / sampled
    for name in ("post_trim_reads", "unique_reads", "rrna_reads", "exonic_reads"):
        if (count := metrics[name]) is not None:
            metrics[name] = round(count * scale)
    genes = [
        min(n, len(counts))
        for n in estimate_saturation_curve(compute_copy_histogram(counts), 1 / scale)
    ]
    can_extrapolate = scale <= MAX_GENE_EXTRAPOLATION
    metrics["detected_genes"] = genes[DEPTHS.index(1)] if can_extrapolate else None
    # Sampling noise dominates the variation of coverage.
    metrics |= dict.fromkeys(("median_cv_coverage", "duplicate_pct", "unique_positions"))
    del record.arrays["saturation"]
    if scan.all_fragments:
        histogram, fraction = scan.all_fragments
        aligned = (scan.unique + scan.multimapped) * scale
        metrics["duplicate_pct"] = 100 * max(
            1 - estimate_distinct_count(np.array(histogram), 1 / fraction) / aligned, 0
        )
    if scan.all_positions:
        histogram, fraction = scan.all_positions
        positions = estimate_saturation_curve(np.array(histogram), fraction)
        metrics["unique_positions"] = positions[DEPTHS.index(1)]
        if can_extrapolate:
            record.arrays["saturation"] = {
                "fragments": [round(depth * multiple) for multiple in DEPTHS],
                "positions": positions,
                "genes": genes,
            }
