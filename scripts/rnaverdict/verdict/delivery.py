"""Matrices with a column for each sample, and the kept counts as DESeq2 and edgeR take them."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from rnaverdict.readers.decisions import KEEP
from rnaverdict.schema.files import write_atomically, write_tsv
from rnaverdict.schema.metrics import METRICS
from rnaverdict.verdict.result import Judgement

# Nearly all counts are below this, and a table lookup is several times faster than str.
STRING_CACHE_SIZE = 20_000
_NON_COVARIATE_COLUMNS = (
    "declared_strandedness",
    "preview_reads",
    "status",
    "status_reason",
    *METRICS,
)
_VERDICT_COLUMNS = ["sample", "verdict", "causes", "decision_note"]


def write_delivery(judgement: Judgement, output_directory: Path) -> None:
    """Write counts_kept.tsv and samples_kept.tsv, with the same samples in the same order.

    A preview's counts are a subsample, so it is left out. A cohort of previews gets neither file.
    """
    counts, genes = judgement.counts, judgement.cohort.genes
    if counts is None:
        counts = pd.DataFrame()
    is_preview = judgement.cohort.measured["preview_reads"].notna()
    if is_preview.any() and is_preview.all():
        return
    deliverable = counts.columns.difference(is_preview.index[is_preview])
    verdicts = judgement.verdicts
    kept_verdicts = verdicts[(verdicts["decision"] == KEEP) & verdicts["sample"].isin(deliverable)]
    covariates = judgement.cohort.metrics.reset_index().drop(
        columns=list(_NON_COVARIATE_COLUMNS), errors="ignore"
    )
    covariates = covariates.rename(columns={name: f"sheet_{name}" for name in _VERDICT_COLUMNS[1:]})
    samples = covariates.dropna(axis=1, how="all").merge(
        kept_verdicts[_VERDICT_COLUMNS], on="sample"
    )
    write_tsv(samples, output_directory / "samples_kept.tsv")

    names = {} if genes is None else genes["gene_name"].dropna().to_dict()
    positions = counts.columns.get_indexer(samples["sample"])
    rows = (
        ([gene, names.get(gene) or gene], values)
        for gene, row in zip(counts.index, counts.to_numpy(), strict=True)
        # Salmon and RSEM estimate fractional counts. DESeq2 rejects those, and NA.
        if not np.isnan(values := np.rint(row[positions])).any()
    )
    _write_matrix(
        ["gene_id", "gene_name", *samples["sample"]], rows, output_directory / "counts_kept.tsv"
    )


def write_sample_matrix(
    table: pd.DataFrame | None, label: str, samples: pd.Index, path: Path
) -> None:
    """Write `table` to `path` with a column for each of `samples`, NA if it has none."""
    table = pd.DataFrame() if table is None else table
    # A sample that is not in the table has position -1, which is the NaN at the end of a row.
    positions = table.columns.get_indexer(samples)
    rows = (
        ([name], np.append(row, np.nan)[positions])
        for name, row in zip(table.index, table.to_numpy(), strict=True)
    )
    _write_matrix([label, *samples], rows, path)


def _write_matrix(
    header: list[str], rows: Iterable[tuple[list[str], np.ndarray]], path: Path
) -> None:
    """Write rows of labels and numbers, NaN as NA. pandas is slow on so wide a table."""
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="") as stream,
    ):
        csv.writer(stream, delimiter="\t", lineterminator="\n").writerow(header)
        label_writer = csv.writer(stream, delimiter="\t", lineterminator="")
        for labels, cells in _format_count_rows(rows):
            label_writer.writerow(labels)
            stream.write("\t".join(["", *cells]) + "\n")


def _format_count_rows(
    rows: Iterable[tuple[list[str], np.ndarray]],
) -> Iterator[tuple[list[str], list[str]]]:
    string_cache = np.array([str(count) for count in range(STRING_CACHE_SIZE)], dtype=object)
    for labels, values in rows:
        is_cached = (values >= 0) & (values < len(string_cache)) & (values == np.rint(values))
        cells = string_cache[np.where(is_cached, values, 0).astype(np.intp)]
        cells[~is_cached] = [
            repr(value).removesuffix(".0").replace("nan", "NA")
            for value in values[~is_cached].tolist()
        ]
        yield labels, cells.tolist()
