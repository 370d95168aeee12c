"""CPU time and peak memory of a whole process, with its children."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

RNAVERDICT = [sys.executable, "-m", "rnaverdict"]

# htseq-count, RSeQC and MultiQC are installed beside the interpreter.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


class ResourceUsage(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    peak_mb: float


def time_command(label, command, *, expected_status=0, **options):
    """Run `command`, print its resource usage under `label`, and return that usage."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), **{"stdout": subprocess.DEVNULL, **options})
    _, wait_status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(wait_status)
    if process.returncode != expected_status:
        raise subprocess.CalledProcessError(process.returncode, command)
    cost = ResourceUsage(
        usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / 1024
    )
    print(f"{label:50} {cost[0]:8.2f} CPU s {cost[1]:8.2f} s {cost[2]:7.0f} MB", flush=True)
    return cost
