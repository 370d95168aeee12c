"""How often drift is reported in stable runs and in runs with an injected change.

Simulated runs, and the real samples of GTEx assigned to runs at random.
Run: python tests/benchmarks/trends.py ../shared/data
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from rnaverdict.cohort.metric_table import read_metrics
from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.metrics import MEASURED_METRICS
from rnaverdict.verdict.trends import build_drift_notices, find_trends

TRIAL_COUNT = 20
RUN_COUNT, SAMPLE_COUNT = 50, 96
MEAN_PCTS = {"unique_pct": 85, "exonic_pct": 70, "rrna_pct": 5, "duplicate_pct": 30, "mito_pct": 8}
MEAN_PCTS |= {"post_trim_pct": 97, "intronic_pct": 20, "gc_pct": 48}
WITHIN_RUN_SD = 0.2


def simulate_runs(rng, between_sd_ratio, rrna_shift):
    """Simulate samples with an SD of 0.2 in log odds, and runs with a multiple of it."""
    run = np.repeat(np.arange(RUN_COUNT), SAMPLE_COUNT)
    table = pd.DataFrame(np.nan, range(len(run)), list(MEASURED_METRICS))
    for name, pct in MEAN_PCTS.items():
        noise = WITHIN_RUN_SD * (
            rng.normal(size=len(run)) + between_sd_ratio * rng.normal(size=RUN_COUNT)[run]
        )
        odds = pct / (100 - pct) * np.exp(noise + (name == "rrna_pct") * rrna_shift[run])
        table[name] = 100 * odds / (1 + odds)
    return table.assign(run=run, status="measured")


def get_drift_notices(table):
    return list(map(str, build_drift_notices(find_trends(Cohort(table), None))))


def format_notice_counts(counts):
    return f"none in {counts.count(0)}, one in {counts.count(1)}, of {len(counts)} trials"


def main(data):
    rng, run = np.random.default_rng(0), np.arange(RUN_COUNT)
    changes = {
        "rRNA doubles in the last run": np.log(2) * (run == RUN_COUNT - 1),
        "rRNA doubles over the last ten": np.log(2) * np.maximum(run - RUN_COUNT + 11, 0) / 10,
    }
    for between_sd_ratio in (0, 0.5, 1):
        counts = [
            len(get_drift_notices(simulate_runs(rng, between_sd_ratio, 0 * run)))
            for _ in range(TRIAL_COUNT)
        ]
        print(
            f"Run-to-run SD {between_sd_ratio} of the samples'. Notices when steady: "
            f"{format_notice_counts(counts)}"
        )
        for title, shift in changes.items():
            trial_notices = (
                get_drift_notices(simulate_runs(rng, between_sd_ratio, shift))
                for _ in range(TRIAL_COUNT)
            )
            detected_count = sum(
                any("rRNA" in n and "'49'" in n for n in messages) for messages in trial_notices
            )
            print(f"  {title}: named in {detected_count}")
    real = read_metrics(data / "cohorts" / "gtex_v4" / "metrics.tsv")
    assignments = (rng.permutation(len(real)) % RUN_COUNT for _ in range(TRIAL_COUNT))
    counts = [len(get_drift_notices(real.assign(run=runs))) for runs in assignments]
    print(f"GTEx dealt into {RUN_COUNT} runs: {format_notice_counts(counts)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
