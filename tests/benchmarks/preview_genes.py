"""A preview's `detected_genes` on real counts: python tests/benchmarks/preview_genes.py DATA

Each sample is thinned at random, and its genes at full depth are estimated as a preview does it.
Prints each study's mean and maximum error, in percent.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from rnaverdict.measure.alignments.saturation import compute_copy_histogram, estimate_distinct_count

# The last two exceed a preview's extrapolation limit, and show why it exists.
THINNING_FACTORS = (20, 50, 100, 1000)
MIN_PREVIEW_FRAGMENTS = 10_000


def compute_error_pct(counts, thinning_factor, rng):
    fraction = max(1 / thinning_factor, MIN_PREVIEW_FRAGMENTS / counts.sum())
    histogram = compute_copy_histogram(rng.binomial(counts, fraction))
    estimate = min(estimate_distinct_count(histogram, 1 / fraction), len(counts))
    return 100 * (estimate / np.count_nonzero(counts) - 1)


def summarize_errors(path):
    rng = np.random.default_rng(1)
    samples = pd.read_csv(path, sep="\t", index_col=0).round().to_numpy(int).T
    rows = [
        {factor: compute_error_pct(counts, factor, rng) for factor in THINNING_FACTORS}
        for counts in samples
    ]
    return pd.DataFrame(rows).agg(["mean", "max"]).unstack()


paths = sorted(Path(sys.argv[1]).glob("*/*/counts.tsv.gz"))
print(pd.DataFrame({path.parent.name: summarize_errors(path) for path in paths}).T.round(1))
