"""One sample through each engine: python tests/benchmarks/engines.py DIR PAIRS [RUN ...]

RUN is tools, fast or preview (by default the first two). Reads are simulated, 2 x 100 bases unless
--read-length says otherwise. Each tool is timed by GNU time, within the same run. Run
`rnaverdict demo --engine fast` first, so that numba has compiled.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from timing import RNAVERDICT, time_command

from rnaverdict.pipeline.tools import TOOLS, resolve_command
from rnaverdict.readers.sheet.samples import read_sheet

OPTIONS = {
    "tools": ["--engine", "tools"],
    "fast": ["--engine", "fast"],
    "preview": ["--engine", "fast", "--preview", "500000"],
}


def simulate_inputs(directory, pairs, read_length):
    plan = directory / "plan.csv"
    # On a small genome STAR spends 50 times longer on a pair that does not align, so few may.
    plan.write_text(
        f"sample,fragments,read_length,fault,strength\nbig,{pairs},{read_length},foreign,0.002\n"
    )
    command = ["simulate", "reads", "--out", directory / "input", "--plan", plan, "--genes", 4000]
    time_command("simulate", [*RNAVERDICT, *command, "--seed", 11])


def create_timing_environment(directory, timings_path):
    """Return an environment in which each tool appends its name and cost to `timings_path`."""
    shims = directory / "shims"
    shims.mkdir(exist_ok=True)
    for command in filter(shutil.which, (resolve_command(tool)[0] for tool in TOOLS)):
        name = Path(command).name
        timer = ["/usr/bin/time", "-q", "-a", "-o", str(timings_path), "-f", f"{name} %U %S %M"]
        (shims / name).write_text(
            f'#!/bin/sh\nexec {shlex.join([*timer, shutil.which(command)])} "$@"\n'
        )
        (shims / name).chmod(0o755)
    return {**os.environ, "PATH": f"{shims}{os.pathsep}{os.environ['PATH']}"}


def time_run(directory, name):
    inputs, output_directory, timings_path = (
        directory / "input",
        directory / name,
        directory / f"{name}.times",
    )
    shutil.rmtree(output_directory, ignore_errors=True)
    timings_path.unlink(missing_ok=True)
    config, index = directory / "config.yaml", []
    if name == args.runs[0]:
        config.write_text("{}")
        index = ["star_index"]
    run = [*RNAVERDICT, "run", "--samples", inputs / "samples.tsv", "--fasta", inputs / "genome.fa"]
    run += [
        "--config",
        config,
        "--gtf",
        inputs / "genes.gtf",
        "--out",
        output_directory,
        "--cores",
        1,
        *OPTIONS[name],
        "--",
    ]
    quiet = {"stderr": subprocess.DEVNULL}
    time_command(f"{name}: reference", [*run, "work/reference/features", *index], **quiet)
    config.write_text(json.dumps({"star_index": str(directory / args.runs[0] / "star_index")}))

    record = read_sheet(inputs / "samples.tsv")[0].record
    cost = time_command(
        f"{name}: sample",
        [*run, record],
        env=create_timing_environment(directory, timings_path),
        **quiet,
    )
    seconds = Counter()
    for command, user, system, _ in map(str.split, timings_path.read_text().splitlines()):
        seconds[command] += float(user) + float(system)
    print(
        "  of which",
        ", ".join(f"{tool} {cpu_seconds:.1f}" for tool, cpu_seconds in seconds.items()),
    )

    print(f"  whole / STAR: {cost.cpu_seconds / seconds['STAR']:.3f}", flush=True)
    return cost.cpu_seconds, json.loads((output_directory / record).read_text())["metrics"]


parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("directory", type=lambda text: Path(text).resolve())
parser.add_argument("pairs", type=int)
parser.add_argument("runs", nargs="*", default=["tools", "fast"])
parser.add_argument("--read-length", type=int, default=100)
args = parser.parse_args()
args.directory.mkdir(parents=True, exist_ok=True)
simulate_inputs(args.directory, args.pairs, args.read_length)
(first_cost, first_metrics), *other_results = (time_run(args.directory, name) for name in args.runs)
for name, (cost, metrics) in zip(args.runs[1:], other_results, strict=True):
    print(f"{args.runs[0]} / {name}: {first_cost / cost:.2f}")
    for metric, value in first_metrics.items():
        print(f"  {metric:28} {value!s:>22} {metrics[metric]!s:>22}")
