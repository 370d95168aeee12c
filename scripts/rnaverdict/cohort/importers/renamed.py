"""Match a library that has two unrelated names, by its metric values."""

import re
from collections import defaultdict
from dataclasses import replace

from pandas.util import hash_pandas_object

from rnaverdict.cohort.importers.tools import ToolTable
from rnaverdict.cohort.names import RowKeys
from rnaverdict.schema.errors import format_name_list
from rnaverdict.schema.notices import Notice

# Smaller read counts can be equal by chance, and round counts indicate subsamples.
MIN_READS = 100_000
ROUND_COUNT_MULTIPLE = 1000
_READ_COUNTS = ("sequenced_reads", "post_trim_reads", "aligner_input")
# As `slurm-4711`, `align.o4711` or `align_4711815`.
_JOB_LOG = re.compile(r"slurm|\.[oe]\d+$|[._-]\d{6,}(_\d+)?$")


def drop_job_log_copies(tables: list[ToolTable], row_keys: list[RowKeys]) -> list[RowKeys]:
    """Drop from `row_keys` the cluster job logs that duplicate another row of their table.

    A job log repeats a tool's summary, under a name that no other tool has.
    """
    tools_by_sample = defaultdict(set)
    for table, rows in zip(tables, row_keys, strict=True):
        for row in rows.values():
            tools_by_sample[row.sample].add(table.tool.tool)
    filtered_keys = []
    for table, rows in zip(tables, row_keys, strict=True):
        single_tool_samples = {
            name: row.sample for name, row in rows.items() if len(tools_by_sample[row.sample]) == 1
        }
        job_logs = {name for name, sample in single_tool_samples.items() if _JOB_LOG.search(sample)}
        if job_logs and not table.tool.by_file:
            row_hashes = hash_pandas_object(table.rows.loc[list(rows)], index=False)
            copies = job_logs.intersection(
                row_hashes.index[row_hashes.isin(row_hashes.drop(list(job_logs)))]
            )
            rows = {name: row for name, row in rows.items() if name not in copies}
        filtered_keys.append(rows)
    return filtered_keys


def join_renamed_libraries(
    tables: list[ToolTable], row_keys: list[RowKeys], notices: list[Notice]
) -> list[RowKeys]:
    """Merge each unaligned sample with the only aligned one of equal read count.

    For example, `SRR123` may become `liver`. A merge appends a notice to `notices`.
    """
    pairs = list(zip(tables, row_keys, strict=True))
    aligned = {
        row.sample for t, rows in pairs if not t.tool.sees_raw_reads for row in rows.values()
    }
    unaligned = {row.sample for rows in row_keys for row in rows.values()} - aligned
    if not aligned or not unaligned:
        return row_keys
    matches = {
        (old.pop(), new.pop())
        for samples in _group_samples_by_read_count(pairs).values()
        for old, new in [(samples & unaligned, samples & aligned)]
        if len(old) == len(new) == 1
    }
    new_names = dict(sorted(matches))
    # A real renaming is one-to-one, and covers most of the study.
    if not len(aligned) / 2 < len(matches) == len(new_names) == len(set(new_names.values())):
        return row_keys
    if all(map(_JOB_LOG.search, new_names.values())):
        new_names = {job: sample for sample, job in new_names.items()}
    notices.append(
        Notice(
            "matched_by_read_count",
            f"{format_name_list(list(new_names), 2)} are taken for "
            f"{format_name_list(list(new_names.values()), 2)}, in that order, since they have "
            "exactly as many reads.",
        )
    )
    return [
        {name: replace(r, sample=new_names.get(r.sample, r.sample)) for name, r in rows.items()}
        for rows in row_keys
    ]


def _group_samples_by_read_count(pairs: list[tuple[ToolTable, RowKeys]]) -> dict[int, set[str]]:
    samples = defaultdict(set)
    for table, rows in pairs:
        if table.tool.summary == "gene_body":
            continue
        # It is not yet known which libraries are paired.
        for mates in (1, 2):
            for _, counts in table.compute_metrics(mates).filter(_READ_COUNTS).items():
                for name, count in counts.dropna().round().items():
                    if name in rows and count >= MIN_READS and count % ROUND_COUNT_MULTIPLE:
                        samples[int(count)].add(rows[str(name)].sample)
    return samples
