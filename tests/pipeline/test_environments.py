"""Static checks of envs/. `make test-conda` builds those that need no bioconda."""

import ast
import platform
import re
import subprocess
import sys
from importlib.metadata import packages_distributions, requires

import pytest
import yaml

from rnaverdict.pipeline.tools import TOOLS, resolve_command
from rnaverdict.schema.files import WORKFLOW

IS_DEBIAN_12 = platform.freedesktop_os_release().get("VERSION_CODENAME") == "bookworm"
OPTIONAL_MODULES = {"umap"}
DISTRIBUTIONS = packages_distributions()
RULES = [
    rule
    for path in sorted((WORKFLOW / "rules").glob("*.smk"))
    for rule in re.split(r"(?m)^rule ", path.read_text())[1:]
]


def read_pins(name):
    entries = yaml.safe_load((WORKFLOW / "envs" / f"{name}.yaml").read_text())["dependencies"]
    entries += entries.pop()["pip"] if isinstance(entries[-1], dict) else []
    return dict(re.split("=+", entry.lower()) for entry in entries if entry != "pip")


def add_requirements(names):
    lines = [line for name in names for line in requires(name) or [] if ";" not in line]
    return names | {re.match(r"[\w-]+", line)[0].lower() for line in lines}


def find_external_imports(module, visited):
    """Return the third-party modules that `module` imports transitively, in functions too."""
    path = WORKFLOW / "scripts" / module.replace(".", "/")
    source = next((p for p in (path.with_suffix(".py"), path / "__init__.py") if p.exists()), None)
    if module in visited or source is None or module == "rnaverdict":
        return set()
    visited.add(module)
    text = re.sub(r"(?m)^if TYPE_CHECKING:\n(    .*\n)+", "", source.read_text())
    names = {module.rpartition(".")[0]}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    external = {name.split(".")[0] for name in names} - {"rnaverdict", *sys.stdlib_module_names}
    return external.union(
        *(find_external_imports(name, visited) for name in names if name.startswith("rnaverdict"))
    )


@pytest.mark.skipif(not IS_DEBIAN_12, reason="other systems bring other versions of the tools")
@pytest.mark.parametrize("tool", TOOLS)
def test_tool_pin_matches_the_installed_version(tool):
    version_command = [*resolve_command(tool), *TOOLS[tool].version_options.split()]
    process = subprocess.run(version_command, capture_output=True, errors="replace")
    output = process.stdout + process.stderr
    assert read_pins(tool)[tool] in re.findall(r"\d+\.[\w.]+", output)


def test_pins_agree_across_environments():
    all_pins = {
        pin for path in (WORKFLOW / "envs").iterdir() for pin in read_pins(path.stem).items()
    }
    all_pins.remove(("python", read_pins("htseq")["python"]))  # it runs none of our code
    assert ("python", (WORKFLOW / ".python-version").read_text().strip()) in all_pins
    assert len(all_pins) == len(dict(all_pins))


def test_rule_graph_svg_matches_the_rules():
    files = ("reference", "reads", "align_tools", "measure_tools", "collect", "judge", "report")
    text = "".join((WORKFLOW / "rules" / f"{name}.smk").read_text() for name in files)
    svg_rules = set(re.findall(r">(\w+)</text>", (WORKFLOW / "docs" / "rules.svg").read_text()))
    on_demand = {"ena_download", "reads_refresh", "bam_record", "samtools_keep_sorted"}
    assert svg_rules == set(re.findall(r"(?m)^rule (\w+):", text)) - on_demand


@pytest.mark.parametrize(
    "rule", [rule for rule in RULES if '"step ' in rule], ids=lambda rule: rule.split(":")[0]
)
def test_rule_environment_provides_its_step_imports(rule):
    pinned_packages = set(read_pins(re.search(r"envs/(\w+)\.yaml", rule)[1]))
    installed = add_requirements(add_requirements(pinned_packages - {"python", "star"}))
    for module in (
        find_external_imports(
            "rnaverdict.steps." + re.search(r"step ([\w.]+)\.\w+", rule)[1], set()
        )
        - OPTIONAL_MODULES
    ):
        assert {name.lower() for name in DISTRIBUTIONS[module]} & installed, module


def test_planning_imports_only_snakemake_dependencies():
    code = (
        "import sys, rnaverdict.pipeline.hooks, rnaverdict.pipeline.resources;"
        "print({'numpy', 'pandas', 'numba', 'pysam', 'xopen', 'click'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
