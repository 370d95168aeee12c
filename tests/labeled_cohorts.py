"""A simulated metric table with known low-quality samples, for tests and benchmarks of training."""

import numpy as np
import pandas as pd

BATCH_SIZE = 24


def make_labeled_table(sample_count=72, seed=0):
    """Return all 18 predictors and labels. Every sixth library has few positions and genes."""
    rng = np.random.default_rng(seed)

    def draw_normal(mean, sd):
        return rng.normal(mean, sd, sample_count)

    is_low_complexity = np.arange(sample_count) % 6 == 0
    positions = np.where(is_low_complexity, 1.5e5, 1.5e6) * np.exp(draw_normal(0, 0.15))
    table = pd.DataFrame(
        {
            "sample": [f"S{index:03}" for index in range(sample_count)],
            "batch": [f"batch{row // BATCH_SIZE}" for row in range(sample_count)],
            "sequenced_reads": draw_normal(20e6, 2e6).round(),
            "post_trim_pct": draw_normal(95, 0.8),
            "overrepresented_post_pct": rng.uniform(0, 2, sample_count),
            "adapter_post_pct": rng.uniform(0, 0.3, sample_count),
            "base_quality": draw_normal(35, 0.3),
            "gc_pct": draw_normal(48, 1),
            "unique_pct": draw_normal(80, 3),
            "rrna_pct": draw_normal(8, 1.5),
            "duplicate_pct": np.where(is_low_complexity, 80, 55) + draw_normal(0, 4),
            "gene_body_auc": draw_normal(0.7, 0.02),
            "exonic_pct": draw_normal(70, 3),
            "mito_pct": draw_normal(6, 1),
            "rpl_pct": draw_normal(2, 0.2),
            "detected_genes": (
                np.where(is_low_complexity, 9_000, 15_000) + draw_normal(0, 500)
            ).round(),
            "unique_positions": positions.round(),
            "RIN": draw_normal(8, 0.6),
        }
    )
    return table, pd.Series(
        np.where(is_low_complexity, "low", "high"), table["sample"], name="label"
    )
