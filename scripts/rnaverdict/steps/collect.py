"""Join the samples' records into the tables that JUDGE reads."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rnaverdict.measure.provenance import read_legacy_versions, read_star_sparsity, write_provenance
from rnaverdict.measure.sample_metrics import read_genes
from rnaverdict.readers.sheet.samples import (
    COLUMN_ALIASES,
    Sample,
    get_metadata_column_name,
    read_sheet,
)
from rnaverdict.schema.arrays import SAMPLE_ARRAYS
from rnaverdict.schema.errors import InputError, format_name_list
from rnaverdict.schema.files import read_json, write_text, write_tsv
from rnaverdict.schema.metrics import (
    DECIMALS,
    MEASURED_LABELS,
    MEASURED_METRICS,
    METRICS,
)
from rnaverdict.schema.notices import Notice, parse_notices
from rnaverdict.schema.record import PASS_VERSIONS, Record

GENE_BODY_BINS = 100


def collect_records(
    sheet: Path,
    failures: Path | None,
    features: Path,
    run: dict[str, Any],
    out: Path,
) -> None:
    """Join the records of the samples in `sheet` into the tables of the directory `out`."""
    samples = read_sheet(sheet, check_files=False)
    failed = read_json(failures) if failures else {}
    genes = pd.Index([gene["gene_id"] for gene in read_genes(features)], name="gene_id")
    bins = pd.RangeIndex(1, GENE_BODY_BINS + 1, name="percentile")
    rows, counts, curves, checksums, software = [], {}, {}, {}, {}
    arrays: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
    samples_by_notice = defaultdict(list)
    for sample in samples:
        if sample.key in failed:
            record = Record("failed", failed[sample.key])
        else:
            record = _load_current_record(sample)
        rows.append(_build_metric_row(sample, record, run["protocol"] or "full_length"))
        counts[sample.name] = pd.array(record.counts or [pd.NA] * len(genes), "Int64")
        curves[sample.name] = np.round(record.gene_body or [np.nan] * len(bins), DECIMALS)
        checksums[sample.name] = record.checksums
        if sample.lanes and record.status == "measured":
            software[sample.name] = record.software or read_legacy_versions(run["engine"])
        for name, array in record.arrays.items():
            columns = (array[column] for column in SAMPLE_ARRAYS[name])
            arrays[name] += [(sample.name, *row) for row in zip(*columns, strict=True)]
        for notice in record.notices:
            samples_by_notice[notice].append(sample.name)

    write_tsv(_build_metric_table(rows), out / "metrics.tsv")
    write_tsv(pd.DataFrame(counts, genes), out / "counts.tsv", index=True)
    write_tsv(pd.DataFrame(curves, bins), out / "gene_body.tsv", index=True)
    for name, types in SAMPLE_ARRAYS.items():
        table = pd.DataFrame(arrays[name], columns=["sample", *types])
        write_tsv(table.round(DECIMALS), out / f"{name}.tsv")
    write_text((features / "genes.tsv").read_text(encoding="utf-8"), out / "genes.tsv")
    measured = {row["sample"] for row in rows if row["status"] == "measured"}
    run["notices"] = parse_notices(run["notices"])
    run["notices"] += _build_identical_file_notices(
        {name: checksums[name] for name in sorted(measured)}
    )
    run["notices"] += [
        notice.add_prefix(format_name_list(names)) for notice, names in samples_by_notice.items()
    ]
    run["sparsity"] = {s.name: read_star_sparsity(s.key, run["engine"]) for s in samples if s.lanes}
    write_provenance(run, checksums, software, features, out / "provenance.json")


def _load_current_record(sample: Sample) -> Record:
    """Load the record of `sample`, and raise InputError if its versions are outdated.

    Only `snakemake --touch` or manually copied files let an outdated record reach this step.
    """
    record = Record.load(sample.record)
    if record.versions != PASS_VERSIONS:
        raise InputError(
            f"{sample.name!r} was measured by another version of rnaverdict, and cannot be "
            f"compared with the rest. Delete {sample.record} in the results, and run again."
        )
    return record


def _build_metric_row(sample: Sample, record: Record, default_protocol: str) -> dict[str, Any]:
    details = {column: cell or None for column, cell in sample.metadata.items()}
    row = {
        "sample": sample.name,
        "batch": details.get("batch"),
        "layout": record.layout,
        "strandedness": record.strandedness,
        **{name: record.metrics.get(name) for name in MEASURED_METRICS},
        **{name: record.labels.get(name) for name in MEASURED_LABELS},
        **{name: details.get(name) for name in ("group", "subject", "sex")},
        "protocol": details.get("protocol") or default_protocol,
        "declared_strandedness": details.get("strandedness") or "auto",
        "preview_reads": record.preview_reads,
        "status": record.status,
        "status_reason": record.status_reason and " ".join(record.status_reason.split()),
    }
    extra_columns = {
        get_metadata_column_name(name): cell
        for name, cell in details.items()
        if name not in COLUMN_ALIASES
    }
    return row | extra_columns


def _build_metric_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    table[list(MEASURED_METRICS)] = table[list(MEASURED_METRICS)].astype(float).round(DECIMALS)
    integer_columns = [
        "preview_reads",
        *(name for name in MEASURED_METRICS if METRICS[name].unit == "count"),
    ]
    return table.astype(dict.fromkeys(integer_columns, "Int64"))


def _build_identical_file_notices(checksums: dict[str, dict[str, str]]) -> list[Notice]:
    by_content = defaultdict(list)
    for name, files in checksums.items():
        by_content[frozenset(files.values())].append(name)
    return [
        Notice(
            "identical_files",
            f"Samples {format_name_list(names, 10)} are copies of the same files. Check the "
            "sample sheet.",
        )
        for names in by_content.values()
        if len(names) > 1
    ]
