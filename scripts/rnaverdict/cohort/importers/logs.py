"""Parse the tools' log files with MultiQC."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from rnaverdict.cohort.importers.multiqc_data import DATA_JSON, read_data_json
from rnaverdict.cohort.importers.tools import ToolOutputs

# Not HTSeq, whose files are read as counts: MultiQC takes a merged matrix for one sample.
MULTIQC_MODULES = (
    *("fastqc", "fastp", "cutadapt", "trim_galore", "trimmomatic", "sortmerna", "star", "hisat2"),
    *("bowtie2", "tophat", "salmon", "kallisto", "rsem", "picard", "qualimap", "rseqc"),
    *("rna_seqc", "featurecounts", "samtools"),
)
LOG_SUFFIXES = (".out", ".log", ".summary", "_fastqc.zip", ".json", ".metrics.tsv")
# MultiQC keeps one log per name, and truncates names at tokens such as `_qual`: keep full names.
_MULTIQC_SETTINGS = {
    "prepend_dirs": True,
    "fn_clean_exts": [{"type": "regex", "pattern": r"\.f(ast)?q(\.gz)?$"}],
    "fn_clean_trim": [],
    # RSeQC's table under any name, as in rnaverdict's qc/.
    "sp": {
        "rseqc/gene_body_coverage": [
            {"fn": "*.geneBodyCoverage.txt"},
            {"contents": "Percentile\t1\t2\t3", "num_lines": 1},
        ]
    },
    "no_version_check": True,
    "no_ai": True,
    "make_report": False,
    "skip_generalstats": False,
}


def _may_be_log(file: Path) -> bool:
    is_data = file.name.lower().endswith((".csv", ".xlsx", ".gz", ".sf", ".results", ".tab"))
    return not is_data and "\n" not in str(file)


def read_logs(files: list[Path]) -> ToolOutputs:
    """Parse the logs among `files` with MultiQC.

    It runs in a subprocess, since it reconfigures logging and keeps global state.
    """
    paths = [file.absolute() for file in files if _may_be_log(file)]
    if not paths:
        return ToolOutputs()
    root = Path(os.path.commonpath([path.parent for path in paths]))
    with TemporaryDirectory() as temporary:
        work_directory = Path(temporary)
        (work_directory / "files.txt").write_text("\n".join(map(str, paths)), encoding="utf-8")
        (work_directory / "settings.yaml").write_text(json.dumps(_MULTIQC_SETTINGS))
        command = [sys.executable, "-m", "multiqc", "--file-list", "files.txt", "--quiet"]
        command += ["--config", "settings.yaml", "--no-megaqc-upload", "--data-dir"]
        command += [f"--module={module}" for module in MULTIQC_MODULES]
        process = subprocess.run(
            command, cwd=work_directory, capture_output=True, text=True, errors="replace"
        )
        json_path, output_text = (
            work_directory / "multiqc_data" / DATA_JSON,
            process.stdout + process.stderr,
        )
        outputs = read_data_json(json_path) if json_path.exists() else ToolOutputs()
    if process.returncode and (
        failed_modules := re.findall(r"The '(\w+)' MultiQC module broke", output_text)
    ):
        outputs.errors.append(
            f"{root}: MultiQC cannot parse a log of {' or '.join(failed_modules)}, so none of "
            "that tool's is used. Run multiqc on the directory to see which file, and correct or "
            "remove it."
        )
    elif process.returncode and "No analysis" not in output_text:
        outputs.errors.append(f"{root}: MultiQC failed on these logs: {output_text.strip()[-500:]}")
    # The directories above the logs' common parent do not identify a sample.
    ancestor_prefix = "".join(f"{part} | " for part in root.parts[:-1])
    outputs.tables = [
        replace(table, rows=table.rows.rename(index=lambda name: name.replace(ancestor_prefix, "")))
        for table in outputs.tables
    ]
    return outputs
