# From RNA-seq reads to a verdict for each sample, with the reason.

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from snakemake.utils import min_version

VERSION = "0.3.0"

min_version("9.27")
if sys.version_info < (3, 14):
    sys.exit(
        f"Error: rnaverdict needs Snakemake on Python 3.14 or later, not {sys.version.split()[0]}. "
        "`make install` in a clone puts one in .venv/bin."
    )

# A clone contains the package. A module that is loaded from a URL uses the installed one, and
# its rules: Snakemake cannot resolve relative paths from the top of a git repository.
sys.path.insert(0, str(Path(str(workflow.current_basedir), "scripts")))
if find_spec("rnaverdict") is None or import_module("rnaverdict").__version__ != VERSION:
    sys.exit(
        "Error: this module needs the rnaverdict package of the same version, in Snakemake's "
        "environment. Run `pip install git+URL@TAG` with the module's URL and tag."
    )

from rnaverdict.schema.files import WORKFLOW

RULES = WORKFLOW / "rules"


configfile: WORKFLOW / "config" / "config.yaml"


include: RULES / "common.smk"


# Rule paths are relative to this directory, so no tool receives a space or a raw sample name.
workdir: SETTINGS["out"]


rule all:
    default_target: True
    input:
        PLAN.targets,


with exit_on_user_error():
    HOOKS.check_module_import(rules.all)


if PLAN.samples:

    include: RULES / "reference.smk"
    include: RULES / "reads.smk"
    include: RULES / "collect.smk"

    if SETTINGS["engine"] == "tools":

        include: RULES / "align_tools.smk"
        include: RULES / "measure_tools.smk"

    else:

        include: RULES / ("align_previews.smk" if PLAN.batches_previews else "align_fast.smk")
        include: RULES / "measure_fast.smk"


if PLAN.has_bulk:

    include: RULES / "judge.smk"
    include: RULES / "report.smk"


if SETTINGS["train"]:

    include: RULES / "train.smk"


if SETTINGS["cells"]:

    include: RULES / "cells.smk"


if PLAN.is_demo:

    include: RULES / "demo.smk"


onstart:
    HOOKS.on_start()


onsuccess:
    HOOKS.on_success()


onerror:
    HOOKS.on_error()
