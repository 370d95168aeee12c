"""Memory limits, HOME and paths in containers and on clusters."""

import os
from pathlib import Path

import pytest
from workflow_runs import run_snakemake, run_workflow, write_config

from rnaverdict.cli import main
from rnaverdict.pipeline.conda import resolve_conda_prefix
from rnaverdict.pipeline.machine import get_memory_limit_mb
from rnaverdict.schema.errors import InputError

CGROUP_V1_UNLIMITED = "9223372036854771712"


@pytest.fixture
def table_config(tmp_path):
    (tmp_path / "metrics.csv").write_text("sample,aligned_pct\na,90\n")
    return write_config(tmp_path, metrics="metrics.csv")


@pytest.mark.parametrize(
    ("groups", "limits", "slurm", "expected"),
    [
        ("0::/", {"memory.max": "300000000"}, {}, 300),
        ("0::/job/step", {"job/memory.max": "200000000", "job/step/memory.max": "max"}, {}, 200),
        ("2:cpu:/a\n1:memory:/docker/x", {"memory/memory.limit_in_bytes": "100000000"}, {}, 100),
        (
            "1:memory:/",
            {"memory/memory.limit_in_bytes": CGROUP_V1_UNLIMITED},
            {"SLURM_MEM_PER_NODE": "500"},
            524,
        ),
        ("0::/", {}, {"SLURM_MEM_PER_CPU": "100", "SLURM_CPUS_ON_NODE": "4"}, 419),
    ],
)
def test_memory_limit_follows_cgroup_and_slurm_limits(
    tmp_path, monkeypatch, groups, limits, slurm, expected
):
    files = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{k}": v for k, v in limits.items()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    for name, value in slurm.items():
        monkeypatch.setenv(name, value)
    assert get_memory_limit_mb(tmp_path) == expected


@pytest.mark.parametrize(("options", "limit"), [([], 1048), (["--resources", "mem_mb=900"], 900)])
def test_plain_snakemake_respects_the_memory_limit(table_config, options, limit):
    allocation = {**os.environ, "SLURM_MEM_PER_NODE": "1000"}
    process = run_snakemake(table_config, "-n", *options, env=allocation)
    assert f"mem_mb={limit}," in process.stdout and "mem_mb=2000" not in process.stdout


def test_run_succeeds_with_an_unwritable_home(table_config, tmp_path):
    (tmp_path / "home").write_text("not a directory, so not even root can write in it")
    environment = {**os.environ, "HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": ""}
    process = run_workflow(table_config, "--", "verdicts.tsv", env=environment)
    assert process.returncode == 0, process.stderr


def test_memory_error_is_reported_in_one_line(table_config, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(
        "rnaverdict.verdict.results_writer.run_judgement", lambda *_, **__: bytearray(1 << 60)
    )
    assert main(["judge", str(tmp_path / "metrics.csv"), "--out", str(tmp_path / "out")]) == 1
    assert capsys.readouterr().err.startswith("Error: memory ran out.")


def test_conda_prefix_never_contains_a_space(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", "/cache")
    assert resolve_conda_prefix(None, Path("/data/results")) is None
    assert resolve_conda_prefix(None, Path("/my data/results")) == Path("/cache/rnaverdict/conda")
    assert resolve_conda_prefix(Path("/envs"), Path("/my data/results")) == Path("/envs")
    with pytest.raises(InputError, match="--conda-prefix"):
        resolve_conda_prefix(Path("/my envs"), Path("/data/results"))
