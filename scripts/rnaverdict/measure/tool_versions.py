"""Parse the version of an external tool from its output."""

import re
from collections.abc import Mapping
from pathlib import Path

UNKNOWN_VERSION = "(version unknown)"

# The text before the version. Launchers and Java also print paths and options with numbers in them.
VERSION_PREFIXES = {
    "bbmap": r"^(?:BBMap version|BBTools version|Version) ",
    "star": r"^(?:STAR version=)?(?:STAR_)?",
    "fastqc": r"^(?:FastQC v|##FastQC\t)",
    "samtools": r"^(?:samtools|Version:) ",
    "picard": r"(?:^|Picard version: )(?:Version:)?",
    "rseqc": r"^geneBody_coverage\.py ",
    "htseq": r"(?:^|Part of the 'HTSeq' framework, version\s)",
}


def parse_version(tool: str, output: str) -> str | None:
    """Return the version of `tool` in `output`, which is its log or its reply to --version."""
    match = re.search(rf"(?m){VERSION_PREFIXES[tool]}(\d+(?:\.\d+)+[a-z]?)", output)
    return match and match[1]


def read_versions(paths: Mapping[str, Path]) -> dict[str, str]:
    """Return the version of each tool, from its log or its --version output in `paths`."""
    return {
        tool: parse_version(tool, path.read_text(errors="replace")) or UNKNOWN_VERSION
        for tool, path in paths.items()
    }
