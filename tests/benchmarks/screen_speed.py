"""Screen CPU time and memory: python tests/benchmarks/screen_speed.py FASTA GTF READS...

READS are the one or two files of a library.
"""

import sys
import tempfile

from timing import time_command

INDEX_SCRIPT = """
import sys
from pathlib import Path
from rnaverdict.readers.annotation.genome import read_fasta_contigs
from rnaverdict.measure.reference import write_annotation
from rnaverdict.measure.screen.index import write_index

fasta, gtf, out = map(Path, sys.argv[1:])
write_annotation(gtf, read_fasta_contigs(fasta), out / "genes.gtf", out / "parsed.json")
write_index(fasta, out / "parsed.json", out)
"""
INTAKE_SCRIPT = """
import sys
from pathlib import Path
from rnaverdict.measure.intake import Intake

index, *files = sys.argv[1:]
intake = Intake([list(map(Path, files))], None, 0, Path(index) if index else None)
for _ in intake:
    pass
print(intake.summary.fragments, intake.summary.metrics, intake.summary.arrays)
"""

fasta, gtf, *reads = sys.argv[1:]
with tempfile.TemporaryDirectory() as index_directory:
    time_command("the index", [sys.executable, "-c", INDEX_SCRIPT, fasta, gtf, index_directory])
    time_command(
        "to fill numba's cache",
        [sys.executable, "-c", INTAKE_SCRIPT, index_directory, *reads],
        stdout=None,
    )
    usage_without_screen = time_command(
        "without the screen", [sys.executable, "-c", INTAKE_SCRIPT, "", *reads]
    )
    usage_with_screen = time_command(
        "with the screen", [sys.executable, "-c", INTAKE_SCRIPT, index_directory, *reads]
    )
print(
    f"The screen: {usage_with_screen.cpu_seconds - usage_without_screen.cpu_seconds:.2f} CPU s, "
    f"{usage_with_screen.peak_mb - usage_without_screen.peak_mb:.0f} MB"
)
