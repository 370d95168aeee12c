"""Time start-up, large dry runs and rejected inputs: python tests/benchmarks/planning.py"""

import resource
import subprocess
import tempfile
from pathlib import Path

from timing import RNAVERDICT, time_command

MEMORY_LIMIT_BYTES = 2 << 30


def limit_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))


def write_sample_sheet(directory, sample_count):
    rows = ["sample,fastq_1,fastq_2"]
    for number in range(sample_count):
        files = [directory / f"s{number}_{mate}.fq" for mate in (1, 2)]
        rows.append(f"s{number},{files[0]},{files[1]}")
        for file in files:
            file.touch()
    (directory / "sheet.csv").write_text("\n".join(rows))
    return directory / "sheet.csv"


with tempfile.TemporaryDirectory() as temporary:
    directory = Path(temporary)
    limited_options = {"stderr": subprocess.DEVNULL, "preexec_fn": limit_memory}
    time_command("--help", [*RNAVERDICT, "--help"])
    time_command(
        "simulate", [*RNAVERDICT, "simulate", "reads", "--out", directory / "sim", "--samples", 1]
    )
    run_command = [
        *RNAVERDICT,
        "run",
        "--fasta",
        directory / "sim/genome.fa",
        "--out",
        directory / "out",
    ]
    run_command += ["--gtf", directory / "sim/genes.gtf", "--samples"]
    for samples, engine in ((200, "tools"), (2000, "tools"), (2000, "fast")):
        dry_run = [
            *run_command,
            write_sample_sheet(directory, samples),
            "--engine",
            engine,
            "--",
            "--dry-run",
        ]
        time_command(f"dry run, {samples} samples, {engine}", dry_run, stderr=subprocess.DEVNULL)
    time_command(
        "refusal, 10,001 samples",
        [*run_command, write_sample_sheet(directory, 10_001)],
        expected_status=1,
        **limited_options,
    )
    (directory / "long.csv").write_text("sample\n" + "".join(f"s{n}\n" for n in range(3_000_000)))
    judge_command = [*RNAVERDICT, "judge", "--out", directory / "judged"]
    time_command(
        "refusal, a table of 3 million samples",
        [*judge_command, directory / "long.csv"],
        expected_status=1,
        **limited_options,
    )
    (directory / "wide.csv").write_text("sample," * 50_000_000)
    time_command(
        "refusal, a line of 350 MB",
        [*judge_command, directory / "wide.csv"],
        expected_status=1,
        **limited_options,
    )
