"""Time `train` through the CLI, Python and the workflow: training.py SCRIPT_TABLE

The larger cohort is a simulated table. The workflow judges the cohort first.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import RNAVERDICT, time_command

sys.path.append(str(Path(__file__).parents[1]))
from labeled_cohorts import make_labeled_table

LARGE_SAMPLE_COUNT, BATCH_COUNT = 2630, 11
API = "import rnaverdict, sys; rnaverdict.train(sys.argv[1])"


def write_noisy_table(sample_count, path):
    """Write a table with label noise, which makes trees as deep as real data do."""
    table, _ = make_labeled_table(sample_count)
    noise = np.random.default_rng(1).lognormal(0, 0.6, sample_count)
    table["unique_positions"] = (table["unique_positions"] * noise).round()
    table.assign(batch=table.index % BATCH_COUNT).to_csv(path, index=False)
    return path


def main(script_table, directory):
    large_table = write_noisy_table(LARGE_SAMPLE_COUNT, directory / "large.csv")
    for label, table in (("SCRIPT", script_table), (f"{LARGE_SAMPLE_COUNT} samples", large_table)):
        output_directory, config = directory / table.stem, directory / "config.yaml"
        time_command(
            f"{label}: CLI", [*RNAVERDICT, "train", table, "--out", output_directory / "cli"]
        )
        time_command(f"{label}: Python, no report", [sys.executable, "-c", API, table])
        config.write_text(json.dumps({"metrics": str(table), "train": True}))
        time_command(
            f"{label}: workflow",
            [*RNAVERDICT, "run", "--config", config, "--out", output_directory / "run"],
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
