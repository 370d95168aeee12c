"""Our FASTQ pass against Sequali: python tests/benchmarks/fastq_pass.py READS_1 READS_2

Sequali (`pip install sequali`) must be on PATH.
"""

import subprocess
import sys
import tempfile

from timing import time_command

# Validation, checksums, and every statistic that we take from FastQC, before or after trimming.
PASS_SCRIPT = """
import sys
from pathlib import Path
from rnaverdict.measure.fastq.library import FastqLibrary
from rnaverdict.measure.fastq.statistics import MateStatistics

statistics = [MateStatistics(trimmed=True) for _ in sys.argv[1:]]
for mates in FastqLibrary([[Path(name) for name in sys.argv[1:]]]):
    for mate, chunk in zip(statistics, mates):
        mate.add(chunk)
print([mate.compute_statistics() for mate in statistics])
"""

reads = sys.argv[1:]
time_command("to fill numba's cache", [sys.executable, "-c", PASS_SCRIPT, *reads])
own_cost = time_command("rnaverdict", [sys.executable, "-c", PASS_SCRIPT, *reads])
with tempfile.TemporaryDirectory() as output_directory:
    sequali = ["sequali", "--threads", "1", "--outdir", output_directory, *reads]
    peer_cost = time_command("Sequali", sequali, stderr=subprocess.DEVNULL)
print(f"Sequali / rnaverdict: {peer_cost.cpu_seconds / own_cost.cpu_seconds:.2f}")
