"""The alignment pass against featureCounts, as whole processes with a warm numba cache.

Usage: python tests/benchmarks/alignment_pass.py BAM FEATURES GTF

BAM is STAR's unsorted output for paired reads; FEATURES and GTF are the directory and the plain GTF
that a run derived from the annotation.
"""

import subprocess
import sys
import tempfile
from statistics import median

from timing import time_command

REPEATS = 5
SCAN_SCRIPT = """
import sys
from pathlib import Path
from rnaverdict.measure.alignments import scan_alignments

bam, features = sys.argv[1:]
scan_alignments(sys.stdin.buffer if bam == "-" else Path(bam), Path(features))
"""


def main(bam, features, gtf):
    scan_command = [sys.executable, "-c", SCAN_SCRIPT, bam, features]
    subprocess.run(scan_command, check=True)
    ratios = []
    with tempfile.TemporaryDirectory() as directory:
        options = (
            "-p",
            "--countReadPairs",
            "-s",
            2,
            "--tmpDir",
            directory,
            "-o",
            f"{directory}/counts",
        )
        peer_command = ["featureCounts", *options, "-a", gtf, bam]
        for _ in range(REPEATS):
            scan = time_command("alignment pass, all metrics", scan_command)
            counts = time_command(
                "featureCounts, counts alone", peer_command, stderr=subprocess.DEVNULL
            )
            ratios.append(counts.cpu_seconds / scan.cpu_seconds)
    print(f"featureCounts takes {median(ratios):.2f} times the CPU time (median)")


if __name__ == "__main__":
    main(*sys.argv[1:])
