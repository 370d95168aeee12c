#!/bin/sh
# Usage: install_tools.sh COMMAND[,OTHER_NAME]:DEBIAN_PACKAGE ...
# Installs Debian's package for each command that is not on PATH.
set -eu

missing=""
for tool in "$@"; do
    names=${tool%:*}
    command -v "${names%,*}" >/dev/null || command -v "${names#*,}" >/dev/null ||
        missing="$missing ${tool#*:}"
done
[ -n "$missing" ] || exit 0

as_root=""
[ "$(id -u)" = 0 ] || as_root=sudo
if command -v apt-get >/dev/null && command -v "${as_root:-sh}" >/dev/null; then
    echo "Not on PATH, so installing Debian's packages with ${as_root:+sudo }apt-get:$missing"
    $as_root apt-get update -qq &&
        $as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get install -qq --yes --no-install-recommends $missing >/dev/null &&
        exit 0
fi
echo "Could not install:$missing" >&2
echo "Let conda provide the tools instead: .venv/bin/rnaverdict demo -- --use-conda" >&2
exit 1
