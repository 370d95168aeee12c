"""Run Snakemake on the bundled workflow, and parse its output."""

import ctypes
import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from rnaverdict.pipeline.failures import SECOND_PASS_MESSAGE
from rnaverdict.pipeline.machine import get_user_cache_directory
from rnaverdict.readers.config import Config
from rnaverdict.schema.files import WORKFLOW, write_json
from rnaverdict.schema.locks import LOCK_VARIABLE, acquire_workflow_lock

LOG_PATH = Path("logs/snakemake.log")
PROFILE_DIRECTORY = WORKFLOW / "config" / "profiles"
PR_SET_PDEATHSIG = 1
PROGRESS_PATTERN = re.compile(r"(\d+) of (\d+) steps \(.*\) done")
FAILED_LOG_PATTERN = re.compile(r"\s+log: (\S+) \(check log file")


@dataclass
class SnakemakeResult:
    """The exit code of a Snakemake process, and the failures parsed from its output."""

    exit_code: int = 0
    judged_without_failures: bool = False
    failed_logs: dict[Path, None] = field(default_factory=dict)  # an ordered set


def run_snakemake(
    config: Config,
    options: Sequence[str],
    on_line: Callable[[str], None],
    on_progress: Callable[[int, int], None],
    *,
    write_log: bool = True,
) -> SnakemakeResult:
    """Run the workflow, calling `on_line(line)` and `on_progress(done, total)` on its output.

    If `write_log` is false, as for a dry run, the previous run's log is kept.
    """
    output_directory, result = Path(config["out"]), SnakemakeResult()
    (output_directory / LOG_PATH).parent.mkdir(parents=True, exist_ok=True)
    log_path = output_directory / LOG_PATH if write_log else Path(os.devnull)
    with (
        acquire_workflow_lock(output_directory) as lock,
        log_path.open("w", encoding="utf-8") as log,
    ):
        config_path = output_directory / "work" / "config.json"
        write_json(config, config_path)
        command = [sys.executable, "-m", "snakemake", *_build_options(config, config_path, options)]
        environment = _build_environment(output_directory) | {
            LOCK_VARIABLE: str(output_directory.resolve())
        }
        with _start_process(command, environment, lock) as process:
            assert process.stdout is not None
            for line in (line.rstrip("\n") for line in process.stdout):
                print(line, file=log, flush=True)
                on_line(line)
                result.judged_without_failures |= line == SECOND_PASS_MESSAGE
                if progress := PROGRESS_PATTERN.match(line):
                    on_progress(int(progress[1]), int(progress[2]))
                if failure := FAILED_LOG_PATTERN.match(line):
                    result.failed_logs[output_directory / failure[1]] = None
    result.exit_code = process.returncode
    return result


@contextmanager
def _start_process(
    command: list[str], environment: dict[str, str], lock: IO[str]
) -> Iterator[subprocess.Popen[str]]:
    """Yield the process, and drain its output on exit: Snakemake blocks on a full pipe."""
    with subprocess.Popen(
        command,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        pass_fds=[lock.fileno()],
        preexec_fn=_interrupt_when_orphaned,
    ) as process:
        try:
            yield process
        finally:
            process.communicate()  # after Ctrl-C, it is cancelling its jobs


def _build_environment(output_directory: Path) -> dict[str, str]:
    """Redirect the cache if HOME is read-only, as in containers: Snakemake requires one."""
    try:
        cache = get_user_cache_directory() / "snakemake"
        cache.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=cache).close()
    except OSError:
        return {**os.environ, "XDG_CACHE_HOME": str(output_directory / "work" / "cache")}
    return dict(os.environ)


def _interrupt_when_orphaned() -> None:
    """Request SIGINT on the parent's death. Snakemake's SIGTERM handler can deadlock.

    The disposition is reset first, since a shell makes a background job ignore SIGINT.
    """
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGINT)


def _build_options(config: Config, config_path: Path, user_options: Sequence[str]) -> list[str]:
    """Return the defaults, then `user_options`, which override them.

    A profile or executor sets its own cores and retries.
    """
    options = ["--snakefile", str(WORKFLOW / "Snakefile"), "--configfile", str(config_path)]
    if config["cores"]:
        options += ["--cores", str(config["cores"])]
    if not any(re.match("--(workflow-)?profile|--executor|-e$", option) for option in user_options):
        options += [] if config["cores"] else ["--cores", str(len(os.sched_getaffinity(0)))]
        options += ["--retries", "1"]
    bundled_profiles = {profile.name: str(profile) for profile in PROFILE_DIRECTORY.iterdir()}
    user_options = [
        bundled_profiles.get(option, option) if previous_option == "--profile" else option
        for previous_option, option in zip(["", *user_options], user_options, strict=False)
    ]
    # The default scheduler runs a solver for each job selection, which is slower than a short job.
    return [*options, "--nolock", "--rerun-incomplete", "--scheduler", "greedy", *user_options]
