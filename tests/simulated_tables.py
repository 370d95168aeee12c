"""Simulated metric, gene-body and count tables, for tests and benchmarks of judging."""

import numpy as np
import pandas as pd

BATCH_SIZE = 24


def make_sample_names(sample_count):
    return [f"S{number:02}" for number in range(1, sample_count + 1)]


def make_metric_table(sample_count=12, seed=0):
    """Return a fault-free cohort with QC-DR's current headers."""
    rng = np.random.default_rng(seed)

    def draw_subset_counts(totals, mean_fraction):
        return (totals * rng.normal(mean_fraction, 0.01, sample_count)).round()

    sequenced = rng.normal(20e6, 1e6, sample_count).round()
    trimmed = draw_subset_counts(sequenced, 0.94)
    unique = draw_subset_counts(trimmed, 0.8)
    return pd.DataFrame(
        {
            "Sample": make_sample_names(sample_count),
            "Batch": [f"batch{row // BATCH_SIZE + 1}" for row in range(sample_count)],
            "# Sequenced Reads": sequenced,
            "# Post-Trim Reads": trimmed,
            "% Overrepresented Sequences (Pre-trim)": rng.uniform(1, 2, sample_count).round(2),
            "% Adapter Content (Pre-trim)": rng.uniform(1, 3, sample_count).round(2),
            "% Overrepresented Sequences (Post-trim)": rng.uniform(0, 1, sample_count).round(2),
            "% Adapter Content (Post-trim)": rng.uniform(0, 0.2, sample_count).round(3),
            "# Uniquely Aligned Reads": unique,
            "# Aligned Reads Overlapping rRNA": draw_subset_counts(unique, 0.06),
            "# Reads Mapped to Exons": draw_subset_counts(unique, 0.7),
        }
    )


def make_gene_body_table(sample_count=12, seed=0):
    mean_curve = np.sin(np.linspace(0.05, np.pi - 0.05, 100)) ** 0.4
    curves = mean_curve[:, None] * np.random.default_rng(seed).normal(1, 0.01, (100, sample_count))
    index = pd.RangeIndex(1, 101, name="percentile")
    return pd.DataFrame(curves.round(6), index, make_sample_names(sample_count))


def make_count_table(sample_count=12, seed=0, genes=500):
    means = np.random.default_rng(0).lognormal(3, 2, genes)
    counts = np.random.default_rng(seed).negative_binomial(
        30, 30 / (30 + means), (sample_count, genes)
    )
    index = pd.Index([f"gene{number}" for number in range(genes)], name="gene_id")
    return pd.DataFrame(counts.T, index, make_sample_names(sample_count))


def make_histogram_table(sample_count=12, seed=0):
    lower_edges = np.arange(0, 15, 0.25)
    means = 600 * np.exp(-(((lower_edges - 4) / 4) ** 2))
    counts = np.random.default_rng(seed).poisson(means, (sample_count, len(lower_edges)))
    index = pd.Index([f"({low},{low + 0.25}]" for low in lower_edges], name="Bins")
    return pd.DataFrame(counts.T, index, make_sample_names(sample_count))
