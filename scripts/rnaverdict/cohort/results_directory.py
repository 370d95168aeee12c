"""Read a results directory of any release as a cohort."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from rnaverdict.cohort.data_ids import compute_read_ids
from rnaverdict.cohort.expression import (
    GENE_FLAG_COLUMNS,
    GENE_TEXT_COLUMNS,
    add_curves,
    add_expression,
    add_gene_body,
    add_histogram,
    add_matrix,
    select_measured_columns,
)
from rnaverdict.cohort.metric_table import read_metrics, read_stored_metrics
from rnaverdict.cohort.sample_columns import PERCENTILES, scale_curves
from rnaverdict.readers.tables.frames import Source
from rnaverdict.readers.tables.text import has_rows
from rnaverdict.schema.arrays import SAMPLE_ARRAYS
from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import FORMAT_VERSION, make_file_key, read_json
from rnaverdict.schema.result_files import ABUNDANCE_FILE, GENOTYPE_COMPARISON_FILE, JUDGEMENT_FILE
from rnaverdict.schema.stored_tables import read_tsv


def is_results_directory(source: Source | None) -> TypeGuard[Path | str]:
    """Return whether `source` is a directory with a metrics.tsv.

    RNA-SeQC 1 also writes a metrics.tsv; its index.html identifies it.
    """
    if not isinstance(source, Path | str):
        return False
    directory = Path(source)
    is_rna_seqc = (directory / "index.html").exists() and not (
        directory / "provenance.json"
    ).exists()
    return (directory / "metrics.tsv").exists() and not is_rna_seqc


def read_provenance(directory: Path) -> dict[str, Any]:
    """Return the content of provenance.json in `directory`, or {} if it is absent."""
    return _read_versioned_json(directory / "provenance.json")


def read_judgement_file(directory: Path) -> dict[str, Any]:
    """Return the content of judgement.json in `directory`, or {} if it is absent."""
    return _read_versioned_json(directory / JUDGEMENT_FILE)


def read_data_ids(directory: Path) -> dict[str, str]:
    """Return the data ids that are stored in `directory`, or else those of its read checksums."""
    if basis := read_judgement_file(directory):
        return basis["data_ids"]
    return compute_read_ids(read_provenance(directory).get("measurement") or {})


def find_fingerprints(directory: Path, samples: Iterable[str]) -> dict[str, Path]:
    """Return the fingerprint file of each of `samples` that has one in the results `directory`."""
    paths = {
        sample: directory / "fingerprints" / f"{make_file_key(sample)}.npz" for sample in samples
    }
    return {sample: path for sample, path in paths.items() if path.exists()}


def _read_versioned_json(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    content = read_json(path)
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int) or not isinstance(content.get("measurement") or {}, dict):
        raise InputError(f"{path}: rnaverdict did not write this file. Give a results directory.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: these results have format {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Update rnaverdict."
        )
    return content


def read_results_directory(directory: Path) -> Cohort:
    """Read the results `directory` as a cohort.

    Without a provenance, its tables may be user-made, so they are parsed as user input.
    """
    provenance = read_provenance(directory)
    cohort = Cohort(
        (read_stored_metrics if provenance else read_metrics)(directory / "metrics.tsv"),
        genes=_read_genes(directory / "genes.tsv"),
        arrays=read_arrays(directory),
        provenance=provenance,
    )
    samples, data_ids = cohort.metrics.index, read_data_ids(directory)
    cohort = replace(
        cohort,
        fingerprints=find_fingerprints(directory, cohort.measured.index),
        data_ids={sample: data_ids[sample] for sample in samples if sample in data_ids},
        directories={directory: {sample: sample for sample in samples}},
        genotype_files=(directory / GENOTYPE_COMPARISON_FILE,)
        if (directory / GENOTYPE_COMPARISON_FILE).exists()
        else (),
    )
    return (_add_stored_tables if provenance else _add_user_tables)(cohort, directory)


def _add_stored_tables(cohort: Cohort, directory: Path) -> Cohort:
    if (curves := read_sample_matrix(directory / "gene_body.tsv")) is not None:
        if len(curves) != len(PERCENTILES):
            raise InputError(
                f"{directory / 'gene_body.tsv'}: {len(curves)} rows, expected {len(PERCENTILES)}. "
                "Copy it again."
            )
        cohort = add_curves(cohort, scale_curves(curves.set_axis(PERCENTILES)))
    if (abundance := read_sample_matrix(directory / ABUNDANCE_FILE)) is not None:
        return replace(cohort, abundance=select_measured_columns(cohort, abundance))
    # Release 0.1.0 stored a normalised matrix as counts.tsv too, so its unit is still checked.
    if (counts := read_sample_matrix(directory / "counts.tsv")) is not None:
        return add_matrix(cohort, counts, str(directory / "counts.tsv"))
    histogram = read_sample_matrix(directory / "expression_histogram.tsv")
    return cohort if histogram is None else add_histogram(cohort, histogram)


def _add_user_tables(cohort: Cohort, directory: Path) -> Cohort:
    if has_rows(directory / "gene_body.tsv"):
        cohort = add_gene_body(cohort, directory / "gene_body.tsv")
    paths = (
        directory / name for name in ("counts.tsv", ABUNDANCE_FILE, "expression_histogram.tsv")
    )
    matrix = next(filter(has_rows, paths), None)
    return cohort if matrix is None else add_expression(cohort, matrix)


def read_sample_matrix(path: Path) -> pd.DataFrame | None:
    """Read the stored counts, curves or histograms at `path`; None if there are none.

    Samples whose column is entirely NA are dropped.
    """
    if not has_rows(path):
        return None
    table = read_tsv(path, default_type=float)
    values = table.iloc[:, 1:].to_numpy(float)
    has_values = ~np.isnan(values).all(axis=0)
    is_valid = (np.isfinite(values)).all(axis=0) | ~has_values
    if not is_valid.all():
        sample = table.columns[1:][~is_valid][0]
        raise InputError(f"{path}: column {sample!r} has non-finite values. Copy it again.")
    if not (table.iloc[:, 0].is_unique and table.columns[1:].is_unique):
        raise InputError(f"{path}: duplicate row or column labels. Copy it again.")
    if not has_values.any():
        return None
    labels = pd.Index(table.iloc[:, 0], name=table.columns[0])
    return pd.DataFrame(values[:, has_values], labels, table.columns[1:][has_values], copy=False)


def read_arrays(directory: Path) -> dict[str, pd.DataFrame]:
    """Return the tables of `SAMPLE_ARRAYS` that have rows in `directory`."""
    files = {name: directory / f"{name}.tsv" for name in SAMPLE_ARRAYS}
    return {n: read_tsv(path, SAMPLE_ARRAYS[n]) for n, path in files.items() if has_rows(path)}


def _read_genes(path: Path) -> pd.DataFrame | None:
    if not has_rows(path):
        return None
    table = read_tsv(path, dict.fromkeys(GENE_FLAG_COLUMNS, bool))
    if (
        list(table) != ["gene_id", *GENE_TEXT_COLUMNS, *GENE_FLAG_COLUMNS]
        or not table["gene_id"].is_unique
    ):
        raise InputError(f"{path}: not as rnaverdict wrote it. Copy it again.")
    return table.set_index("gene_id")
