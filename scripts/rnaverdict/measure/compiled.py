"""The numba decorators for hot loops.

A compiled function must not allocate or return an array: its caller allocates them.
"""

import atexit
import functools
import gc
import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.extending import register_jitable

# 2**64 over the golden ratio. Multiplying by it spreads keys over the high bits, and loses none.
GOLDEN_RATIO = np.uint64(0x9E37_79B9_7F4A_7C15)

# `_nrt`, which numba documents under `register_jitable`, is its only switch for counting references
# to arrays. With counting, the FASTQ pass takes 1.2 times as long and the alignment pass 1.3 to 1.4
# times, whether or not `inline="always"` is set.
JIT_OPTIONS: Any = {"nogil": True, "error_model": "numpy", "forceinline": True, "_nrt": False}
KERNEL_PACKAGES = ("measure", "identity", "steps")
NUMBA_SETTINGS: Any = numba.config

# Otherwise garbage collection of numba's many objects at exit takes a tenth of a short job.
atexit.register(gc.freeze)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a function that Python calls: compiled on first call, or loaded from the cache.

    Always call it with the same argument types. numba's cache takes no lock, so concurrent jobs are
    safe only because they write the same code.
    """
    directory = _get_cache_directory()
    # numba reads the setting here, so other libraries' functions keep their own cache.
    previous_directory, NUMBA_SETTINGS.CACHE_DIR = NUMBA_SETTINGS.CACHE_DIR, directory
    try:
        return numba.njit(function, cache=bool(directory), **JIT_OPTIONS)
    finally:
        NUMBA_SETTINGS.CACHE_DIR = previous_directory


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a function that only kernels call, with any types. It is inlined into each."""
    return register_jitable(**JIT_OPTIONS)(function)


@functools.cache
def _get_cache_directory() -> str | None:
    """Return the cache directory; None, to disable caching, if unwritable or another user's."""
    cache_home = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    try:
        root = Path(cache_home, "rnaverdict").expanduser()
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryFile(dir=root) as probe:
            probe.write(b"is the quota full?")
    except OSError, RuntimeError:
        return None
    # The cache holds executable code, so the current user must own it.
    return str(root / _compute_build_digest()) if root.lstat().st_uid == os.getuid() else None


def _compute_build_digest() -> str:
    """Hash all that the machine code depends on, so each build has its own cache directory.

    numba tracks only a kernel's own file, and not those of its constants and inlined functions.
    """
    processor = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    build = sys.version, numba.__version__, NUMBA_SETTINGS.BOUNDSCHECK, processor
    digest = hashlib.sha256(repr(build).encode())
    package = Path(__file__).parents[1]
    for path in sorted(p for name in KERNEL_PACKAGES for p in (package / name).rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
