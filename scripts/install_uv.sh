#!/bin/sh
# Usage: install_uv.sh DIRECTORY
# Installs uv from PyPI into DIRECTORY/bin, with any version of python3.
set -eu

scripts=$(cd "$(dirname "$0")" && pwd)
cd /  # inside the clone, pyenv's python3 fails unless the version in .python-version is installed
python3 -c 'import ensurepip' 2>/dev/null || sh "$scripts/install_tools.sh" ensurepip:python3-venv
if ! log=$({ python3 -m venv "$1" && "$1/bin/pip" install --only-binary :all: uv; } 2>&1); then
    echo "$log" >&2
    echo "Could not install uv. Put it on PATH (https://docs.astral.sh/uv), and run make again." >&2
    exit 1
fi
