"""Time `judge` on MultiQC data or STAR's logs: python tests/benchmarks/imports.py DIRECTORY...

Each directory's samples are replicated under new names, to 100 and to 1,000 samples.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import RNAVERDICT, time_command

from rnaverdict.cohort.read import read_cohort

SAMPLE_COUNTS = (100, 1000)


def name_copies(name, samples, sample_count):
    """Return the names of the copies of row `name`, or `[name]` if it matches no sample."""
    sample_indices = [index for index, sample in enumerate(samples) if name.startswith(sample)]
    return (
        [f"c{n}x{name}" for n in range(sample_indices[-1], sample_count, len(samples))]
        if sample_indices
        else [name]
    )


def replicate_table(text, samples, sample_count):
    rows = [line.partition("\t") for line in text.splitlines()]
    return "".join(
        f"{c}\t{rest}\n" for name, _, rest in rows for c in name_copies(name, samples, sample_count)
    )


def replicate_json(value, samples, sample_count):
    if isinstance(value, dict) and "bar" in str(value.get("plot_type")):
        return {}  # small, and with the names apart from the values
    if isinstance(value, dict):
        replicated = {
            key: replicate_json(inner, samples, sample_count) for key, inner in value.items()
        }
        return {
            copy: inner
            for key, inner in replicated.items()
            for copy in name_copies(key, samples, sample_count)
        }
    if isinstance(value, list) and value and isinstance(value[0], dict) and "name" in value[0]:
        return [
            v | {"name": copy}
            for v in value
            for copy in name_copies(v["name"], samples, sample_count)
        ]
    return (
        [replicate_json(v, samples, sample_count) for v in value]
        if isinstance(value, list)
        else value
    )


def main(source, temporary_directory):
    samples = list(read_cohort(source).metrics.index)
    for sample_count in SAMPLE_COUNTS:
        directory = temporary_directory / str(sample_count)
        directory.mkdir()
        for file in source.glob("*.txt"):
            (directory / file.name).write_text(
                replicate_table(file.read_text(), samples, sample_count)
            )
        for file in source.glob("multiqc_data.json"):
            replicated = replicate_json(json.loads(file.read_text()), samples, sample_count)
            (directory / file.name).write_text(json.dumps(replicated, indent=4))
        for file in source.glob("*Log.final.out"):
            for name in name_copies(file.name, samples, sample_count):
                (directory / name).write_bytes(file.read_bytes())
        megabytes = sum(file.stat().st_size for file in directory.iterdir()) / 1e6
        command = [
            *RNAVERDICT,
            "judge",
            directory,
            "--out",
            temporary_directory / f"judged{sample_count}",
        ]
        time_command(
            f"{sample_count} samples, {megabytes:.0f} MB, tables only", [*command, "--no-report"]
        )
        time_command(f"{sample_count} samples, with reports", command)
        assert len((command[-1] / "verdicts.tsv").read_text().splitlines()) == sample_count + 1
        script = f"import rnaverdict; rnaverdict.judge({str(directory)!r})"
        time_command(f"{sample_count} samples, Python", [sys.executable, "-c", script])
        config = temporary_directory / f"{sample_count}.yaml"
        config.write_text(json.dumps({"metrics": str(directory), "out": f"run{sample_count}"}))
        workflow = [*RNAVERDICT, "run", "--config", config, "--cores", 1]
        time_command(f"{sample_count} samples, workflow", workflow, stderr=subprocess.DEVNULL)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(argument)
        with tempfile.TemporaryDirectory() as temporary:
            main(Path(argument), Path(temporary))
