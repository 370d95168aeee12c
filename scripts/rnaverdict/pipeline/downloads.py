"""Resolve the sample sheet's ENA accessions to lanes and remote files."""

import sys
from pathlib import Path

from rnaverdict.readers.config import Config
from rnaverdict.readers.sheet import ena
from rnaverdict.readers.sheet.samples import Sample
from rnaverdict.schema.errors import InputError, raise_problems
from rnaverdict.schema.files import read_json, write_json

CACHE_PATH = Path("work/ena.json")
RUNS_PER_REQUEST = 500


def plan_downloads(samples: list[Sample], config: Config) -> dict[str, ena.RemoteFile]:
    """Append a lane to `samples` for each accession; return the remote files by local path."""
    runs = _fetch_runs([run for sample in samples for run in sample.accessions], config)
    downloads, problems = {}, []
    for sample in samples:
        try:
            for accession in sample.accessions:
                if accession not in runs:
                    raise InputError(f"ENA has no FASTQ for {accession}. Check the accession.")
                files = ena.select_fastq_files(runs[accession], config["ena_url"])
                lane = {f"downloads/{sample.key}/{file['name']}": file for file in files}
                sample.lanes.append([Path(path) for path in lane])
                downloads.update(lane)
            if len({len(lane) for lane in sample.lanes}) > 1:
                raise InputError("its runs are single-end and paired. Name them as two samples.")
        except InputError as error:
            problems.append(f"{config['samples']}, row {sample.row}, {sample.name!r}: {error}")
    raise_problems(problems)
    return downloads


def _fetch_runs(accessions: list[str], config: Config) -> dict[str, ena.EnaRun]:
    """Return ENA's runs by accession, cached so that reruns and cluster jobs work offline."""
    cache_path = Path(config["out"]) / CACHE_PATH
    runs = read_json(cache_path) if cache_path.exists() else {}
    uncached = [accession for accession in accessions if accession not in runs]
    for start in range(0, len(uncached), RUNS_PER_REQUEST):
        batch = uncached[start : start + RUNS_PER_REQUEST]
        print(
            f"Looking up runs in ENA: {start + len(batch):,} of {len(uncached):,}", file=sys.stderr
        )
        fetched_runs = {
            run["run_accession"]: run for run in ena.search_runs(batch, config["ena_url"])
        }
        # The search index can lag behind the file reports, and a mirror may have only those.
        for accession in sorted(set(batch) - fetched_runs.keys()):
            report = ena.fetch_file_report(accession, config["ena_url"])
            fetched_runs |= {run["run_accession"]: run for run in report}
        runs |= {accession: run for accession, run in fetched_runs.items() if run["fastq_ftp"]}
        write_json(runs, cache_path, indent=None)
    for notice in ena.get_single_file_notices(runs[name] for name in uncached if name in runs):
        print(f"Note: {notice}", file=sys.stderr)
    return runs
