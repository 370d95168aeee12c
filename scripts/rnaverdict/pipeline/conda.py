"""Isolate the conda environments from the user's Python and from shell-unsafe paths."""

import os
import re
from pathlib import Path

from rnaverdict.pipeline.machine import get_user_cache_directory
from rnaverdict.schema.errors import InputError

# Activation gives an environment the PATH position of conda's base, which follows an active venv.
SHELL_PREFIX = 'export PATH="$CONDA_PREFIX/bin:$PATH" PYTHONNOUSERSITE=1; unset PYTHONHOME; '
SHELL_SAFE_PATH = re.compile(r"[\w/.+@-]+")


def resolve_conda_prefix(conda_prefix: Path | None, output_directory: Path) -> Path | None:
    """Return `conda_prefix`, or a cache directory if the default prefix is shell-unsafe.

    The launchers of BBDuk and Picard fail if their installation path contains a space.
    """
    if SHELL_SAFE_PATH.fullmatch(str((output_directory / (conda_prefix or "")).resolve())):
        return conda_prefix
    fallback = get_user_cache_directory() / "rnaverdict" / "conda"
    if conda_prefix or not SHELL_SAFE_PATH.fullmatch(str(fallback)):
        raise InputError(
            f"Conda's environments cannot be in {output_directory / (conda_prefix or '')}: "
            "some tools do not start from a path with spaces or special characters. "
            "Set --conda-prefix to a path without them."
        )
    return fallback


def hide_user_packages() -> dict[str, str]:
    """Hide the user's Python packages, and return the environment variables to restore.

    pip would not install into a new environment any package that it finds among them.
    """
    previous_values = {
        name: os.environ.get(name, "") for name in ("PYTHONNOUSERSITE", "PYTHONPATH")
    }
    os.environ.update(PYTHONNOUSERSITE="1", PYTHONPATH="")
    return previous_values
