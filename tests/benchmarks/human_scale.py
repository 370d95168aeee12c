"""One whole `fast` run on a simulated genome of human size, and the cost of each of its jobs.

Usage: python tests/benchmarks/human_scale.py DIR [--scale S] [--pairs N N ...] [--memory-mb MB]

At full size it needs hours, and 35 to 60 GB in DIR. Started again, it keeps its inputs and
resumes the run. `--scale 0.01 --pairs 20000 10000` is a quick trial. The exit status is 1 if a job
used more memory than it asked for. Run `rnaverdict demo --engine fast` first, so that numba has
compiled. Afterwards, `--preview N` previews the same samples with the same index.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import human_genome
from human_reads import write_reads
from timing import RNAVERDICT, time_command

from rnaverdict.simulate.plan import PlannedSample
from rnaverdict.simulate.traits import create_named_rng

SEED, READ_LENGTH = 1, 100
# STAR spends hundreds of times longer on a foreign pair in a trial's genome, so few are.
FOREIGN_FRACTION = 0.002
SECONDS_BETWEEN_DISK_CHECKS = 10


def simulate_inputs(directory, scale, pairs):
    directory.mkdir(parents=True, exist_ok=True)
    genome, biotypes = human_genome.make_genome(create_named_rng(SEED, "genome"), scale)
    human_genome.write_fasta(genome, directory / "genome.fa")
    human_genome.write_gtf(genome, biotypes, directory / "genes.gtf")
    names = [f"s{number}" for number in range(1, len(pairs) + 1)]
    cohort = [
        PlannedSample(name, "foreign", FOREIGN_FRACTION, count, READ_LENGTH, subject=name)
        for name, count in zip(names, pairs, strict=True)
    ]
    write_reads(genome, biotypes, cohort, SEED, directory)
    rows = (f"{name},{name}_1.fastq.gz,{name}_2.fastq.gz\n" for name in names)
    (directory / "samples.csv").write_text("sample,fastq_1,fastq_2\n" + "".join(rows))


def create_metering_environment(directory, output_directory, costs):
    """Return an environment in which Snakemake's shell is human_job_meter.py."""
    meter = [sys.executable, Path(__file__).resolve().with_name("human_job_meter.py"), costs]
    shim = directory / "shims" / "bash"
    shim.parent.mkdir(exist_ok=True)
    command = shlex.join(map(str, [*meter, output_directory, shutil.which("bash")]))
    shim.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    shim.chmod(0o755)
    return {**os.environ, "PATH": f"{shim.parent}{os.pathsep}{os.environ['PATH']}"}


def measure_disk_gb(path):
    du_output = subprocess.run(["du", "-sB1", path], capture_output=True, text=True).stdout
    return int(du_output.split()[0]) / 1e9 if du_output else 0


def watch_disk(path, sizes):
    while True:
        sizes.append(measure_disk_gb(path))
        time.sleep(SECONDS_BETWEEN_DISK_CHECKS)


def print_jobs(costs):
    """Print all jobs, failed attempts too, and return those that exceeded their memory request."""
    jobs = [json.loads(line) for line in costs.read_text().splitlines()]
    print("| Job | CPU s | Of which STAR | Wall s | Peak MB | Asked MB |\n" + "|---" * 6 + "|")
    for job in jobs:
        name = re.sub(r"^logs/|-[0-9a-f]{8}|\.log$", "", job["log"])
        keys = ("cpu_s", "star_cpu_s", "wall_s", "peak_mb", "asked_mb")
        cells = [name + " (failed)" * bool(job["status"]), *(f"{job[key]:,.0f}" for key in keys)]
        print(f"| {' | '.join(cells)} |")
    return [job["log"] for job in jobs if job["peak_mb"] > job["asked_mb"]]


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("directory", type=lambda text: Path(text).resolve())
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--pairs", type=int, nargs="+", default=[30_000_000, 2_000_000])
    parser.add_argument("--memory-mb", type=int)
    parser.add_argument("--preview", type=int)
    parser.add_argument("--only-simulate", action="store_true")
    args = parser.parse_args()
    inputs, full = args.directory / "input", args.directory / "results"
    output_directory = args.directory / "preview" if args.preview else full
    costs = output_directory.with_name(f"{output_directory.name}_costs.jsonl")
    if args.only_simulate:
        return simulate_inputs(inputs, args.scale, args.pairs)
    if not (inputs / "samples.csv").exists():
        # In a process of its own, so that its memory is free for the run.
        time_command("simulate", [sys.executable, *sys.argv, "--only-simulate"])

    run = [
        *RNAVERDICT,
        "run",
        "--engine",
        "fast",
        "--out",
        output_directory,
        "--gtf",
        inputs / "genes.gtf",
    ]
    run += ["--samples", inputs / "samples.csv", "--fasta", inputs / "genome.fa"]
    if args.preview:
        config = args.directory / "preview.json"
        config.write_text(json.dumps({"star_index": str(full / "star_index")}))
        run += ["--preview", args.preview, "--config", config]
    run += ["--", "--resources", f"mem_mb={args.memory_mb}"] if args.memory_mb else []
    sizes = []
    threading.Thread(target=watch_disk, args=(output_directory, sizes), daemon=True).start()
    metered = create_metering_environment(args.directory, output_directory, costs)
    time_command("this start of the run", run, env=metered, stdout=None)

    jobs_over_memory = print_jobs(costs)
    final_sizes = {
        name: measure_disk_gb(output_directory / name)
        for name in ("star_index", "bam", "work", ".")
    }
    print(
        f"Disk: inputs {measure_disk_gb(inputs):.2f} GB; results at most "
        f"{max(*sizes, final_sizes['.']):.2f} GB"
    )
    print("Kept:", ", ".join(f"{name} {size:.2f} GB" for name, size in final_sizes.items()))
    return f"More memory than asked for: {', '.join(jobs_over_memory)}" if jobs_over_memory else 0


if __name__ == "__main__":
    sys.exit(main())
