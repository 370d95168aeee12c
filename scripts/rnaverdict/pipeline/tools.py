"""The external programs that a run needs: their commands, and their minimum versions."""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from rnaverdict.measure.tool_versions import parse_version
from rnaverdict.pipeline.plan import WorkflowPlan
from rnaverdict.schema.errors import raise_problems

VERSION_TIMEOUT_SECONDS = 300
# Environment modules have no launcher for Picard. Each variable names its jar, or the directory.
PICARD_VARIABLES = ("EBROOTPICARD", "PICARD", "PICARD_JAR", "PICARD_HOME")
CONDA_REMEDY = "Let conda provide the tools (`rnaverdict run ... -- --use-conda`)"


class ToolRequirement(NamedTuple):
    """The executables, minimum version and Debian package of an external program."""

    executables: tuple[str, ...]  # alternatives; the first is bioconda's
    version_options: str
    min_version: str
    debian_package: str | None  # None: pip installs it with rnaverdict


# By the name of the tool's file in envs/. Each comment names what needs `min_version`.
TOOLS = {
    "bbmap": ToolRequirement(
        ("bbduk.sh",), "-Xmx64m --version", "38.22", "bbmap"
    ),  # trimpolygright
    "star": ToolRequirement(("STAR",), "--version", "2.7.4", "rna-star"),  # the index format
    "fastqc": ToolRequirement(("fastqc",), "--version", "0.11.6", "fastqc"),  # long custom adapters
    "samtools": ToolRequirement(("samtools",), "--version", "1.13", "samtools"),  # --subsample
    "picard": ToolRequirement(  # POSIX-style options
        ("picard", "PicardCommandLine"), "MarkDuplicates --version", "2.23.3", "picard-tools"
    ),
    "rseqc": ToolRequirement(("geneBody_coverage.py",), "--version", "5.0.5", None),  # --skip-plot
    "htseq": ToolRequirement(
        ("htseq-count",), "--version", "2.0", None
    ),  # the tested major version
}
FAST_ENGINE_TOOLS = ("star",)


def get_required_tools(plan: WorkflowPlan) -> list[str]:
    """Return the names of the tools that the jobs of `plan` can call."""
    if not plan.fastq_keys:
        return []
    if plan.config["engine"] == "tools":
        return list(TOOLS)
    return [*FAST_ENGINE_TOOLS, *(["samtools"] if plan.config["keep_sorted_bam"] else [])]


def resolve_command(tool: str, *, conda: bool = False, picard_jar: str | None = None) -> list[str]:
    """Return the argument list that starts `tool`. The executable need not exist.

    A Python tool that is installed with rnaverdict takes precedence over any copy on PATH.
    """
    executables = TOOLS[tool].executables
    if tool == "picard" and picard_jar:
        return ["java", "-jar", picard_jar]
    if conda:
        return [executables[0]]
    bundled = Path(sysconfig.get_path("scripts"), executables[0])
    if TOOLS[tool].debian_package is None and bundled.exists():
        return [str(bundled)]
    if executable := next(filter(shutil.which, executables), None):
        return [executable]
    if tool == "picard" and (jar := _find_picard_jar()):
        return ["java", "-jar", str(jar)]
    return [executables[0]]


def _find_picard_jar() -> Path | None:
    paths = [Path(value) for name in PICARD_VARIABLES if (value := os.environ.get(name))]
    jars = (path if path.suffix == ".jar" else path / "picard.jar" for path in paths)
    return next((jar.absolute() for jar in jars if jar.is_file()), None)


def check_tools(tools: Iterable[str], picard_jar: str | None = None) -> None:
    """Raise an InputError that names each of `tools` that is missing, broken or too old."""
    commands = {tool: resolve_command(tool, picard_jar=picard_jar) for tool in tools}
    missing = {
        tool: command[0] for tool, command in commands.items() if not shutil.which(command[0])
    }
    present = [tool for tool in commands if tool not in missing]
    with ThreadPoolExecutor() as pool:
        problems = pool.map(lambda tool: _check_version(tool, commands[tool]), present)
    raise_problems([*_describe_missing(missing), *filter(None, problems)])


def _describe_missing(executables: dict[str, str]) -> list[str]:
    if not executables:
        return []
    remedy = "reinstall rnaverdict"
    if packages := " ".join(filter(None, (TOOLS[tool].debian_package for tool in executables))):
        remedy = f"on Debian or Ubuntu run `apt-get install {packages}`"
    jar_remedy = " For Picard as a jar, set `picard_jar` and put java on PATH."
    return [
        f"Not on PATH: {', '.join(executables.values())}. {CONDA_REMEDY}, or {remedy}."
        + (jar_remedy if "picard" in executables else "")
    ]


def _check_version(tool: str, command: list[str]) -> str | None:
    """Return an error message unless `command` reports the tool's minimum version or later."""
    min_version = TOOLS[tool].min_version
    arguments = [shutil.which(command[0]) or "", *command[1:], *TOOLS[tool].version_options.split()]
    try:
        output = subprocess.run(
            arguments,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=VERSION_TIMEOUT_SECONDS,
        ).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        output = str(error)
    version = parse_version(tool, output)
    if version and _split_version(version) >= _split_version(min_version):
        return None
    last_line = output.strip().rpartition("\n")[2].strip()
    reported = (
        f"version {version}" if version else f"no version (its output ends with {last_line!r})"
    )
    return (
        f"`{shlex.join(arguments)}` reports {reported}, and {min_version} or later is required. "
        f"{CONDA_REMEDY}, or install or load a working version."
    )


def _split_version(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
