"""A bash wrapper for a workflow run that appends each job's cost to a file, as a line of JSON.

Usage: python human_job_meter.py COSTS RESULTS BASH -c COMMAND
"""

import json
import os
import re
import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

POLL_INTERVAL_SECONDS = 0.5


def read_requested_mb(results, log):
    """Return the mem_mb that Snakemake logged at the start of the job that writes `log`."""
    log_text = (Path(results) / "logs/snakemake.log").read_text()
    return int(re.findall(rf"(?s)log: {re.escape(log)}\n.*?mem_mb=(\d+)", log_text)[-1])


def main(costs, results, *command):
    log = re.search(r"logs/(?:([\w-]+)/)?([\w.]+)\.log", command[-1])
    if not log:
        os.execv(command[0], command)
    started, peak, cpu_by_process = time.time(), 0, {}
    job = subprocess.Popen(command)
    while job.poll() is None:
        # A job's processes run concurrently, so their memory is summed.
        with suppress(psutil.Error):
            processes = psutil.Process().children(recursive=True)
            peak = max(peak, sum(process.memory_info().rss for process in processes))
            cpu_by_process |= {p.pid: (p.name(), sum(p.cpu_times()[:2])) for p in processes}
        with suppress(subprocess.TimeoutExpired):
            job.wait(POLL_INTERVAL_SECONDS)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = {
        "log": log[0],
        "status": job.returncode,
        "cpu_s": usage.ru_utime + usage.ru_stime,
        "star_cpu_s": sum(cpu for name, cpu in cpu_by_process.values() if name[:4] == "STAR"),
        "wall_s": time.time() - started,
        "peak_mb": max(peak, usage.ru_maxrss * 1024) / 1e6,
        "asked_mb": read_requested_mb(results, log[0]),
    }
    with Path(costs).open("a") as file:
        print(json.dumps(cost), file=file)
    return job.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
