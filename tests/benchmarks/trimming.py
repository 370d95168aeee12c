"""The trimmer against BBDuk and fastp: python tests/benchmarks/trimming.py DATA [READS_1 READS_2]

Every library in DATA, the public test data directory, is compared with BBDuk read by read. A large
pair of files, if given, is timed on one thread, from gzip to plain FASTQ.
"""

import sys
import tempfile
from pathlib import Path

from timing import time_command

sys.path.insert(0, str(Path(__file__).parents[1]))

from against_bbduk import ADAPTERS, get_bbduk_lengths, get_trimmer_lengths

from rnaverdict.measure.commands import BBDUK_TRIM

# With the checks and checksums of the input, which fastp does not make.
TRIMMING_SCRIPT = """
import sys
from pathlib import Path
from rnaverdict.measure.fastq.library import FastqLibrary
from rnaverdict.measure.fastq.writing import format_numbered_records
from rnaverdict.measure.trimming import Trimmer

adapters, *lane = map(Path, sys.argv[1:])
trimmer = Trimmer(adapters)
for mates in FastqLibrary([lane]):
    kept, places = trimmer.trim(mates)
    for reads in kept:
        sys.stdout.buffer.write(format_numbered_records(reads, places).data)
"""


def iter_real_libraries(data):
    for path in sorted([*data.glob("reads/*/*.fastq.gz"), *data.glob("screen/*.fastq.gz")]):
        mate = path.with_name(path.name.replace("_1.", "_2."))
        if "human80" in path.name:  # its mates are in different orders
            yield [path]
        elif "_2." not in path.name:
            yield [path] if mate == path else [path, mate]


def compare_with_bbduk(data, directory):
    fragments = different = 0
    for lane in iter_real_libraries(data):
        own_lengths, tool_lengths = get_trimmer_lengths(lane), get_bbduk_lengths(lane, directory)
        mismatch_count = sum(
            own_length != tool_length
            for own_length, tool_length in zip(own_lengths, tool_lengths, strict=True)
        )
        print(
            f"{lane[0].relative_to(data)}: {mismatch_count} of {len(own_lengths):,} differ",
            flush=True,
        )
        fragments, different = fragments + len(own_lengths), different + mismatch_count
    print(f"In all, {different} of {fragments:,} fragments differ")


def time_trimmers(first, second, directory):
    command = [sys.executable, "-c", TRIMMING_SCRIPT, ADAPTERS, first, second]
    time_command("to fill numba's cache", command)
    own_cost = time_command("rnaverdict", command)
    with (directory / "log").open("w") as log:
        fastp = ["fastp", "-w", 1, "-i", first, "-I", second, "--stdout", "--dont_eval_duplication"]
        fastp += ["--trim_poly_g", "--cut_tail", "--cut_tail_mean_quality", 10, "-l", 25]
        bbduk = ["bbduk.sh", "-Xmx1g", "threads=1", f"in={first}", f"in2={second}", "out=stdout.fq"]
        for peer in (fastp, [*bbduk, f"ref={ADAPTERS}", *BBDUK_TRIM]):
            cost = time_command(peer[0], peer, cwd=directory, stderr=log)
            print(f"{peer[0]} / rnaverdict: {cost.cpu_seconds / own_cost.cpu_seconds:.2f}")


data, *large_files = (Path(argument).resolve() for argument in sys.argv[1:])
with tempfile.TemporaryDirectory() as temporary:
    if large_files:
        time_trimmers(*large_files, Path(temporary))
    compare_with_bbduk(data, Path(temporary))
