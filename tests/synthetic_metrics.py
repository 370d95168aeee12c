"""Synthetic metric tables at human depth, and the faults that tests inject into them."""

import numpy as np
import pandas as pd

from rnaverdict.cohort.metric_table import METRIC_TABLE_COLUMNS
from rnaverdict.schema.cohort import Cohort
from rnaverdict.verdict import decide as deciding
from rnaverdict.verdict.score.storage import load_model

GOOD_METRICS = {
    "sequenced_reads": 20e6,
    "post_trim_reads": 19.6e6,
    "post_trim_pct": 98,
    "adapter_pre_pct": 1,
    "adapter_post_pct": 0.05,
    "base_quality": 36,
    "aligned_pct": 95,
    "unique_reads": 17e6,
    "unique_pct": 87,
    "multimapped_pct": 8,
    "rrna_pct": 0.2,
    "rrna_all_pct": 5,
    "mito_pct": 6,
    "exonic_reads": 14e6,
    "exonic_pct": 82,
    "intronic_pct": 10,
    "intergenic_pct": 3,
    "duplicate_pct": 25,
    "unique_positions": 8e6,
    "detected_genes": 18_000,
    "gene_body_bias": 0.05,
    "gene_body_auc": 0.78,
    "sense_fraction": 0.02,
    "median_cv_coverage": 0.5,
    "insert_size": 220,
    "globin_pct": 0.1,
}
MODEL = load_model()
NOISY_METRICS = [
    "sequenced_reads",
    "unique_positions",
    "rrna_all_pct",
    "mito_pct",
    "intergenic_pct",
]
DEFAULT_LABELS = {"status": "measured", "layout": "paired", "strandedness": "reverse"}
# Each fault's metric values, side effects included: at full, then at half strength.
FAULTS = {
    "low_depth": [
        {"sequenced_reads": 2e6, "unique_positions": 1.3e6, "detected_genes": 13_000},
        {"sequenced_reads": 6e6, "unique_positions": 2.8e6, "detected_genes": 15_500},
    ],
    "low_complexity": [
        {"unique_positions": 1.2e6, "duplicate_pct": 91},
        {"unique_positions": 2.2e6, "duplicate_pct": 82},
    ],
    "rrna": [
        {"rrna_all_pct": 50, "unique_pct": 46, "multimapped_pct": 49, "unique_positions": 4e6},
        {"rrna_all_pct": 25, "unique_pct": 69},
    ],
    "mitochondrial": [{"mito_pct": 55, "unique_positions": 4e6}, {"mito_pct": 28}],
    "adapter": [
        {"post_trim_pct": 39, "adapter_pre_pct": 61, "unique_positions": 4e6},
        {"post_trim_pct": 69, "adapter_pre_pct": 31},
    ],
    "foreign": [{"aligned_pct": 38, "unique_positions": 4e6}, {"aligned_pct": 66}],
    "genomic_dna": [
        {"intergenic_pct": 19, "intronic_pct": 28, "sense_fraction": 0.04},
        {"intergenic_pct": 11, "intronic_pct": 19},
    ],
    "degraded": [{"gene_body_bias": 0.5}, {"gene_body_bias": 0.27}],
    "globin": [
        {"globin_pct": 70, "duplicate_pct": 80, "detected_genes": 13_000},
        {"globin_pct": 35},
    ],
    "short_inserts": [{"insert_size": 50, "aligned_pct": 70}, {"insert_size": 100}],
    "low_base_quality": [
        {"base_quality": 21, "post_trim_pct": 70, "aligned_pct": 70},
        {"base_quality": 28.5},
    ],
}


def make_cohort_metrics(size=8, *, seed=0, prefix="s", **overrides):
    names = pd.Index([f"{prefix}{i}" for i in range(size)], name="sample")
    table = pd.DataFrame({**GOOD_METRICS, **DEFAULT_LABELS, **overrides}, names)
    table = table.astype(dict.fromkeys(GOOD_METRICS, float))
    table[NOISY_METRICS] *= np.random.default_rng(seed).uniform(
        0.8, 1.2, (size, len(NOISY_METRICS))
    )
    return table.reindex(columns=[name for name in METRIC_TABLE_COLUMNS if name != "sample"])


def set_metric_values(table, samples, **changes):
    table = table.copy()
    for name, value in changes.items():
        if isinstance(value, str):
            table[name] = table[name].astype(object)
        table.loc[samples, name] = value
    return table


def decide_on_table(
    table, *, reference=None, counts=None, reference_counts=None, limits=None, **cohort_fields
):
    baseline = None if reference is None else Cohort(reference, reference_counts)
    return deciding.decide_verdicts(Cohort(table, counts, **cohort_fields), baseline, MODEL, limits)


def get_first_verdict(table, **options):
    return decide_on_table(table, **options).verdicts.iloc[0]


def all_samples_pass(table, **options):
    return set(decide_on_table(table, **options).verdicts["verdict"]) == {"PASS"}


def find_notices(substring, table, **options):
    return [str(n) for n in decide_on_table(table, **options).notices if substring in str(n)]


def make_tissue_counts(tissues, prefix="s"):
    rng = np.random.default_rng(0)
    base = rng.lognormal(4, 1.5, 500)
    levels = {name: base * rng.lognormal(0, 1, 500) for name in "ab"}
    counts = [rng.poisson(levels[name] * rng.lognormal(0, 0.2, 500)) for name in tissues]
    return pd.DataFrame(counts, [f"{prefix}{i}" for i in range(len(tissues))]).T
