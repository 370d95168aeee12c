"""The resource limits of the host, container or cluster allocation."""

import os
from collections.abc import Iterator
from pathlib import Path

import psutil

MEGA = 1_000_000
MEBI = 1 << 20
# The remainder is reserved for the system, since STAR's index is sized to the run's limit.
USABLE_MEMORY_FRACTION = 0.92
# (mount, file name) by the controller's name in /proc/self/cgroup, which is empty in cgroup v2.
CGROUP_LIMIT_FILES = {"": ("", "memory.max"), "memory": ("memory", "memory.limit_in_bytes")}


def get_memory_limit_mb(root: Path = Path("/")) -> int:
    """Return the minimum of the usable host memory, cgroup limits and SLURM allocation."""
    host_bytes = int(psutil.virtual_memory().total * USABLE_MEMORY_FRACTION)
    return min([host_bytes, *_iter_cgroup_limits(root), *_iter_slurm_limits()]) // MEGA


def _iter_cgroup_limits(root: Path) -> Iterator[int]:
    """Yield the limit in bytes of each ancestor cgroup. A container's own cgroup is its root."""
    cgroup_file = root / "proc/self/cgroup"
    for line in cgroup_file.read_text().splitlines() if cgroup_file.exists() else []:
        _, controller, group = line.split(":", 2)
        if controller in CGROUP_LIMIT_FILES:
            mount, name = CGROUP_LIMIT_FILES[controller]
            for level in (Path(group), *Path(group).parents):
                limit_file = root / "sys/fs/cgroup" / mount / level.relative_to("/") / name
                if limit_file.exists() and (text := limit_file.read_text().strip()).isdigit():
                    yield int(text)


def _iter_slurm_limits() -> Iterator[int]:
    """Yield the allocation in bytes, which a cgroup may not enforce. Zero means the whole node."""
    per_node, per_cpu, cpus = (
        int(os.environ.get(f"SLURM_{name}") or 0)
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if mebibytes := per_node or per_cpu * cpus:
        yield mebibytes * MEBI


def get_user_cache_directory() -> Path:
    """Return $XDG_CACHE_HOME, or ~/.cache."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
