"""Judge files and write the results directory."""

import os
import platform
import sys
from collections.abc import Callable
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rnaverdict import __version__
from rnaverdict.cohort.expression import GENE_FLAG_COLUMNS, GENE_TEXT_COLUMNS
from rnaverdict.cohort.read import list_input_files, list_sources
from rnaverdict.cohort.results_directory import read_provenance
from rnaverdict.identity.evidence import save_evidence
from rnaverdict.readers.tables.text import has_rows
from rnaverdict.schema.arrays import SAMPLE_ARRAYS
from rnaverdict.schema.files import FORMAT_VERSION, compute_file_sha256, write_json, write_tsv
from rnaverdict.schema.metrics import DECIMALS
from rnaverdict.schema.notices import serialize_notices
from rnaverdict.schema.outputs import WORKFLOW_COMMAND, OutputManifest, stage_output_directory
from rnaverdict.schema.result_files import (
    ABUNDANCE_FILE,
    COHORT_FILES,
    GENOTYPE_COMPARISON_FILE,
    JUDGEMENT_FILE,
    MULTIQC_FILES,
    REPORT_FILES,
    RESULT_FILES,
    SIGN_OFF_FILE,
    WORKFLOW_COHORT,
)
from rnaverdict.verdict.baseline_snapshot import serialize_baseline
from rnaverdict.verdict.delivery import write_delivery, write_sample_matrix
from rnaverdict.verdict.judging import FILE_OPTIONS, VALUE_OPTIONS, run_judgement
from rnaverdict.verdict.plot_data import build_plot_data
from rnaverdict.verdict.result import Judgement
from rnaverdict.verdict.score.validation import VALIDATION_FILES
from rnaverdict.verdict.settings import GENE_LIST_OPTIONS
from rnaverdict.verdict.sign_off import SIGN_OFF

OUTPUTS = (*RESULT_FILES, ABUNDANCE_FILE, *REPORT_FILES, *VALIDATION_FILES)
# Verdicts are computed from these, so judgement.json lists those that have rows.
EVIDENCE_FILES = (
    *(
        name
        for name in COHORT_FILES
        if name not in (JUDGEMENT_FILE, GENOTYPE_COMPARISON_FILE, SIGN_OFF_FILE, "identity.tsv")
    ),
    ABUNDANCE_FILE,
)
JUDGE_STAMP = "work/stamps/judge.json"


def judge_files(
    source: Any,
    output_directory: Path,
    config: dict[str, Any],
    *,
    is_workflow_job: bool = False,
    report: Callable[[Path], None] | None = None,
) -> None:
    """Judge `source`, one input or a list, and write the results to `output_directory`.

    The keys of `config` that `judge` takes are used; None selects the default. `report` is called
    on the staged results. `is_workflow_job` is set by the workflow, which owns `output_directory`.
    """
    options = {k: config[k] for k in (*FILE_OPTIONS, *VALUE_OPTIONS) if config.get(k) is not None}
    inputs = _list_input_paths(source, options)
    is_in_place = (
        len(list_sources(source)) == 1
        and inputs.get("metrics", Path(os.devnull)).resolve() == output_directory.resolve()
    )
    protected = [path for role, path in inputs.items() if not (is_in_place and role == "metrics")]
    files = [file for path in protected for file in list_input_files(path)]
    is_workflow = is_workflow_job or (
        is_in_place and OutputManifest(output_directory, WORKFLOW_COMMAND).entries
    )
    command, names = (
        (WORKFLOW_COMMAND, (*OUTPUTS, *MULTIQC_FILES)) if is_workflow else ("judge", OUTPUTS)
    )
    step = "judge" if is_workflow_job else None
    with stage_output_directory(
        output_directory, command, names=names, inputs=files, step=step
    ) as staging_directory:
        has_own_fingerprints = is_workflow_job and source == WORKFLOW_COHORT
        judgement = run_judgement(
            source, options, output_directory, has_own_fingerprints=has_own_fingerprints
        )
        for notice in judgement.reference_notices:
            print(f"Note: {notice}", file=sys.stderr)
        # A workflow has a fixed list of outputs, so its tables are written even when empty.
        keep_empty = is_workflow_job or any(
            (path / "counts.tsv").exists() for path in judgement.cohort.directories
        )
        _write_tables(judgement, staging_directory, keep_empty=keep_empty)
        if judgement.validation is not None:
            judgement.validation.write(staging_directory)
        if judgement.basis.genotypes.examined or is_workflow_job:
            save_evidence(judgement.basis.genotypes, staging_directory / GENOTYPE_COMPARISON_FILE)
        write_json(build_plot_data(judgement), staging_directory / "plot_data.json", indent=None)
        descriptions = _describe_inputs(inputs)
        if is_in_place:
            original = read_provenance(output_directory).get("inputs", {})
            descriptions |= {r: entry for r, entry in original.items() if r.startswith("metrics")}
        write_json(
            _build_provenance(judgement, descriptions), staging_directory / "provenance.json"
        )
        write_json(
            _serialize_basis(judgement, staging_directory),
            staging_directory / JUDGEMENT_FILE,
            indent=None,
        )
        if report:
            report(staging_directory)
    if is_workflow and not is_workflow_job:
        (output_directory / JUDGE_STAMP).unlink(missing_ok=True)  # the next run judges again


def _list_input_paths(source: Any, options: dict[str, Any]) -> dict[str, Path]:
    """Return each path among `source` and `options` by its role, such as `reference_2`."""
    paths_by_role = {role: options.get(role) for role in (*FILE_OPTIONS, *GENE_LIST_OPTIONS)}
    return {
        role if number == 1 else f"{role}_{number}": Path(path)
        for role, paths in ({"metrics": source} | paths_by_role).items()
        if role not in GENE_LIST_OPTIONS or isinstance(paths, Path | str)
        for number, path in enumerate(list_sources(paths), start=1)
        if isinstance(path, Path | str)
    }


def _describe_inputs(inputs: dict[str, Path]) -> dict[str, Any]:
    """Return each input's path and checksums. A baseline's path and file names are left out."""
    descriptions = {}
    for role, path in inputs.items():
        checksums = {file.name: compute_file_sha256(file) for file in list_input_files(path)}
        descriptions[role] = {"path": str(path), "sha256": checksums}
        if role.startswith("reference"):
            numbered = {
                str(number): checksum for number, checksum in enumerate(checksums.values(), 1)
            }
            descriptions[role] = {"path": "(baseline)", "sha256": numbered}
    return descriptions


def _serialize_basis(judgement: Judgement, directory: Path) -> dict[str, Any]:
    basis, cohort, baseline = judgement.basis, judgement.cohort, judgement.reference
    snapshot = baseline and serialize_baseline(baseline, cohort)
    return {
        "format_version": FORMAT_VERSION,
        "data_ids": {sample: cohort.data_ids[sample] for sample in cohort.metrics.index},
        "files": [name for name in EVIDENCE_FILES if has_rows(directory / name)],
        "missing": basis.missing,
        "genotyped": basis.genotyped,
        "inactive_decisions": list(map(asdict, basis.inactive_decisions)),
        "options": basis.options.serialize() | {"reference": snapshot},
    }


def _write_tables(judgement: Judgement, output_directory: Path, *, keep_empty: bool) -> None:
    write_tsv(judgement.verdicts.round(DECIMALS), output_directory / "verdicts.tsv")
    write_tsv(
        _cast_integral_columns(judgement.cohort.metrics.reset_index()),
        output_directory / "metrics.tsv",
    )
    write_tsv(judgement.flags, output_directory / "flags.tsv")
    write_tsv(judgement.cutoffs, output_directory / "cutoffs.tsv")
    write_tsv(judgement.endpoints.round(DECIMALS), output_directory / "endpoints.tsv")
    cohort = judgement.cohort
    for name, label, table in (
        ("counts.tsv", "gene_id", cohort.counts),
        ("gene_body.tsv", "percentile", cohort.gene_body),
        ("expression_histogram.tsv", "bin", cohort.histogram),
    ):
        if table is not None or keep_empty:
            write_sample_matrix(table, label, cohort.metrics.index, output_directory / name)
    if cohort.abundance is not None:
        write_sample_matrix(
            cohort.abundance, "gene_id", cohort.metrics.index, output_directory / ABUNDANCE_FILE
        )
    if cohort.counts is not None or keep_empty:
        write_delivery(judgement, output_directory)
    for name, columns in SAMPLE_ARRAYS.items():
        if name in cohort.arrays or keep_empty or name == SIGN_OFF:
            empty = pd.DataFrame(columns=["sample", *columns])
            write_tsv(cohort.arrays.get(name, empty), output_directory / f"{name}.tsv")
    if cohort.genes is not None:
        write_tsv(cohort.genes, output_directory / "genes.tsv", index=True)
    elif keep_empty:
        write_tsv(
            pd.DataFrame(columns=["gene_id", *GENE_TEXT_COLUMNS, *GENE_FLAG_COLUMNS]),
            output_directory / "genes.tsv",
        )


def _cast_integral_columns(table: pd.DataFrame) -> pd.DataFrame:
    numbers = table.select_dtypes("float").fillna(0)
    is_integral = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
    return table.astype(dict.fromkeys(numbers.columns[is_integral], "Int64"))


def _build_provenance(judgement: Judgement, inputs: dict[str, Any]) -> dict[str, Any]:
    settings = asdict(judgement.settings)
    return {
        "format_version": FORMAT_VERSION,
        "date": date.today().isoformat(),
        "software": {
            "rnaverdict": __version__,
            "python": platform.python_version(),
            "numpy": np.__version__,
            "pandas": pd.__version__,
        },
        "parameters": {k: str(v) if isinstance(v, Path) else v for k, v in settings.items()},
        "inputs": inputs,
        "model": judgement.model_description,
        **serialize_notices(judgement.notice_details),
        "measurement": judgement.cohort.measurement,
        "title": judgement.settings.title,
    }
