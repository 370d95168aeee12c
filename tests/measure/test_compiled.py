"""The numba cache, tested from new processes."""

import os
import shutil
import subprocess
import sys

import pytest

from rnaverdict.measure import compiled

CALLEE = "from compiled import inlined\n@inlined\ndef step(x):\n    return x + {}\n"
CALLER = """
from compiled import kernel
from other.callee import step
@kernel
def run(x):
    return 10 * step(x) + step(0.0)
"""
JOB_SCRIPT = (
    "from caller import run; print(run(1), 'loaded' if run.stats.cache_hits else 'compiled')"
)


@pytest.fixture
def sources(tmp_path):
    """A directory with a kernel whose source files are in two directories."""
    directory = tmp_path / "package" / "measure"
    (directory / "other").mkdir(parents=True)
    shutil.copy(compiled.__file__, directory)
    (directory / "other" / "callee.py").write_text(CALLEE.format(1))
    (directory / "caller.py").write_text(CALLER)
    return directory


def start_job(sources, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    command = [sys.executable, "-B", "-c", JOB_SCRIPT]
    return subprocess.Popen(
        command, cwd=sources, env=environment, stdout=subprocess.PIPE, text=True
    )


def read_output(process):
    return process.communicate()[0].split()


def test_concurrent_jobs_share_a_cache_that_a_changed_callee_invalidates(sources, tmp_path):
    assert [read_output(job)[0] for job in [start_job(sources, tmp_path) for _ in range(3)]] == [
        "21.0"
    ] * 3
    assert read_output(start_job(sources, tmp_path)) == ["21.0", "loaded"]
    # Jobs that wrote code for two types under one name could mix them up.
    assert len(list(tmp_path.rglob("*.nbc"))) == 1
    (sources / "other" / "callee.py").write_text(CALLEE.format(2))
    assert read_output(start_job(sources, tmp_path)) == ["32.0", "compiled"]


def test_unwritable_cache_compiles_without_writing_to_the_installation(sources):
    assert read_output(start_job(sources, os.devnull)) == ["21.0", "compiled"]
    assert not list(sources.rglob("*.nbi"))
