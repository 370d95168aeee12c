"""CPU time and memory of single-cell QC: python tests/benchmarks/cells_speed.py [DIRECTORY]"""

import json
import sys
import tempfile
from pathlib import Path

from timing import RNAVERDICT, time_command

SIZES = ((100_000, 50), (1_000_000, 500))
PYTHON_CALL = "import sys, pandas, rnaverdict; rnaverdict.cell_qc(pandas.read_table(sys.argv[1]))"
# 50,000 cells with 1,000 of 20,000 genes each: 4 GB if it were dense.
MAKE_H5AD = """
import sys, anndata, numpy as np, scipy.sparse
rng = np.random.default_rng(0)
cells, each = 50_000, 1_000
genes = (np.arange(each) * 20 + rng.integers(20, size=(cells, 1))).astype("int32")
counts = rng.poisson(rng.lognormal(0.5, 0.3, (cells, 1)), genes.shape).astype("float32")
matrix = scipy.sparse.csr_matrix((counts.ravel(), genes.ravel(), np.arange(cells + 1) * each))
data = anndata.AnnData(matrix)
data.var_names = [f"MT-{n}" if n < 1000 else f"G{n}" for n in range(matrix.shape[1])]
data.write_h5ad(sys.argv[1])
"""


def main(scratch_directory):
    for cells, samples in SIZES:
        output_directory, label = scratch_directory / str(cells), f"{cells:,} cells"
        design = ["--cells", cells, "--samples", samples, "--seed", 2000]
        time_command(
            f"{label}: simulate",
            [*RNAVERDICT, "simulate", "cells", "--out", output_directory, *design],
        )
        table = output_directory / "cell_metrics.tsv"
        command = [*RNAVERDICT, "cells", table, "--out", output_directory]
        time_command(f"{label}: no report", [*command, "--no-report"])
        time_command(f"{label}: with report", command)
        time_command(
            f"{label}: Python, from a DataFrame", [sys.executable, "-c", PYTHON_CALL, table]
        )
        config = output_directory / "config.yaml"
        config.write_text(json.dumps({"cells": {"inputs": [str(table.resolve())]}}))
        time_command(
            f"{label}: workflow",
            [*RNAVERDICT, "run", "--config", config, "--out", output_directory / "run"],
        )
    h5ad = scratch_directory / "cells.h5ad"
    time_command("50 million counts: make .h5ad", [sys.executable, "-c", MAKE_H5AD, h5ad])
    time_command(
        "50 million counts: no report",
        [*RNAVERDICT, "cells", h5ad, "--out", scratch_directory, "--no-report"],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if sys.argv[1:] else temporary))
