"""Client for the portal API of the European Nucleotide Archive (ENA)."""

import hashlib
import http.client
import re
import shutil
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterable, Sequence
from http import HTTPStatus
from pathlib import Path
from typing import TypedDict

from rnaverdict.schema.errors import InputError, format_name_list

FIELDS = (
    "run_accession",
    "experiment_accession",
    "sample_title",
    "instrument_platform",
    "library_strategy",
    "library_source",
    "library_layout",
    "fastq_ftp",
    "fastq_md5",
    "fastq_bytes",
)
RETRY_DELAYS_SECONDS = (2, 10, 30)
TIMEOUT_SECONDS = 120
# HTTP statuses for an accession unknown to ENA, or an endpoint that a mirror lacks.
NOT_FOUND_STATUSES = (400, 404, 405, 501)
_FASTQ_URL = re.compile(r"[\w.:/~%-]*?(?P<name>[SED]RR\d+(?:_(?P<mate>\d+))?\.fastq\.gz)", re.ASCII)

type EnaRun = dict[str, str]


class RemoteFile(TypedDict):
    """A FASTQ file at ENA; `size` is in bytes, or 0 if unknown."""

    name: str
    url: str
    md5: str
    size: int


def fetch_file_report(accession: str, api_url: str) -> list[EnaRun]:
    """Return the runs of a study, sample, experiment or run `accession`; [] if unknown."""
    url = f"{api_url}/filereport?{_encode_query(FIELDS, accession=accession)}"
    return _fetch_with_retries(
        lambda: _request_runs(url, None, FIELDS), f"ENA's report on {accession}"
    )


def search_runs(accessions: Sequence[str], api_url: str) -> list[EnaRun]:
    """Return the runs `accessions` in one request, which a file report cannot do."""
    form = _encode_query(FIELDS, includeAccessions=",".join(accessions))
    description = f"ENA's report on {format_name_list(accessions)}"
    return _fetch_with_retries(
        lambda: _request_runs(f"{api_url}/search", form, FIELDS), description
    )


def find_geo_series_studies(series: str, api_url: str) -> list[str]:
    """Return the studies whose alias is the GEO `series`; [] if the request fails.

    GEO submits a series with its accession as the study alias.
    """
    fields = ("study_accession",)
    try:
        runs = _request_runs(
            f"{api_url}/search", _encode_query(fields, query=f'study_alias="{series}"'), fields
        )
    except OSError, http.client.HTTPException:
        return []
    return sorted({run["study_accession"] for run in runs})


def _encode_query(fields: Sequence[str], **selection: str) -> str:
    # No pagination: limit=0 requests all rows.
    parameters = {"result": "read_run", "format": "tsv", "limit": 0, "fields": ",".join(fields)}
    return urllib.parse.urlencode(selection | parameters)


def _request_runs(url: str, form: str | None, fields: Sequence[str]) -> list[EnaRun]:
    request_body = form.encode() if form else None
    try:
        with urllib.request.urlopen(url, request_body, timeout=TIMEOUT_SECONDS) as response:
            return parse_report(response.read(), fields)
    except urllib.error.HTTPError as error:
        error.close()
        if error.code in NOT_FOUND_STATUSES:
            return []
        raise


def parse_report(response: bytes, fields: Sequence[str]) -> list[EnaRun]:
    """Parse the TSV `response`; raise OSError if its header lacks any of `fields`.

    ENA does not quote cells, and a title can contain arbitrary bytes.
    """
    lines = filter(str.strip, response.decode(errors="replace").split("\n"))
    rows = ([cell.strip() for cell in line.split("\t")] for line in lines)
    header = next(rows, fields)
    if not set(fields) <= set(header):
        raise OSError("the reply is not a table of runs")
    return [dict.fromkeys(header, "") | dict(zip(header, row, strict=False)) for row in rows]


def select_fastq_files(run: EnaRun, api_url: str) -> list[RemoteFile]:
    """Return the two mate files of `run`, or its only file; skip a third, unpaired file.

    ENA provides one file for a PAIRED run whose reads were all submitted unpaired.
    """
    accession, layout = run["run_accession"], run["library_layout"].upper()
    scheme = urllib.parse.urlsplit(api_url).scheme  # ENA lists URLs without a scheme
    entries = zip(
        *(run[f"fastq_{field}"].split(";") for field in ("ftp", "md5", "bytes")), strict=False
    )
    files = {
        match["mate"] or "": RemoteFile(
            name=match["name"],
            url=f"{scheme}://{address}",
            md5=md5,
            size=int(size) if size.isdecimal() else 0,
        )
        for address, md5, size in entries
        if (match := _FASTQ_URL.fullmatch(address))
    }
    if len(files) == 1:
        return list(files.values())
    if layout == "PAIRED" and len(mates := sorted(files.keys() - {""})) == 2:
        return [files[mate] for mate in mates]
    file_names = format_name_list([file["name"] for file in files.values()]) or "no FASTQ file"
    raise InputError(
        f"ENA says that {accession} is {layout}, but has {file_names}. Download the right files "
        "yourself, and list them as `fastq_1` and `fastq_2`."
    )


def get_single_file_notices(runs: Iterable[EnaRun]) -> list[str]:
    """Return a notice if any PAIRED run in `runs` has only one FASTQ file."""
    paired_runs = (run for run in runs if run["library_layout"].upper() == "PAIRED")
    names = [run["run_accession"] for run in paired_runs if ";" not in run["fastq_ftp"]]
    notice = (
        f"ENA lists {format_name_list(names)} as PAIRED, but with one FASTQ file. Such a run is "
        "read as single-end, unless the file holds both mates in turn."
    )
    return [notice] if names else []


def download_file(url: str, md5: str, target: Path) -> None:
    """Download `url` to `target` and verify `md5`.

    A `.partial` file next to `target` lets a retry or a later run resume the download.
    """
    partial_path = target.with_name(f"{target.name}.partial")
    partial_path.parent.mkdir(parents=True, exist_ok=True)

    def get_downloaded_size() -> int:
        return partial_path.stat().st_size if partial_path.exists() else 0

    def fetch() -> None:
        _download_from_offset(url, partial_path, get_downloaded_size())
        with partial_path.open("rb") as stream:
            digest = hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False))
        if digest.hexdigest() != md5:
            partial_path.unlink()
            raise OSError(f"its MD5 is {digest.hexdigest()}, but ENA lists {md5}")

    _fetch_with_retries(fetch, url, get_downloaded_size)
    partial_path.replace(target)


def _download_from_offset(url: str, partial_path: Path, offset: int) -> None:
    request = urllib.request.Request(url, headers={"Range": f"bytes={offset}-"} if offset else {})
    try:
        response = urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS)
    except urllib.error.HTTPError as error:
        error.close()
        if offset and error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # No bytes remain after `offset`.
        raise
    # A server may ignore the range, and send the whole file.
    with (
        response,
        partial_path.open(
            "ab" if response.status == HTTPStatus.PARTIAL_CONTENT else "wb"
        ) as output_stream,
    ):
        expected_size = output_stream.tell() + int(response.headers.get("Content-Length", 0))
        shutil.copyfileobj(response, output_stream)
        if output_stream.tell() < expected_size:
            raise OSError(
                f"the connection ended after {output_stream.tell():,} of {expected_size:,} bytes"
            )


def _fetch_with_retries[Result](
    fetch: Callable[[], Result], description: str, get_progress: Callable[[], int] = lambda: 0
) -> Result:
    """Call `fetch` with retries, which reset when `get_progress` reaches a new maximum."""
    delays, max_progress = list(RETRY_DELAYS_SECONDS), get_progress()
    while True:
        try:
            return fetch()
        except (OSError, http.client.HTTPException) as error:
            if get_progress() > max_progress:
                delays, max_progress = list(RETRY_DELAYS_SECONDS), get_progress()
            if not delays:
                raise InputError(
                    f"Could not fetch {description}: {error}. Check the network, and run again."
                ) from None
            time.sleep(delays.pop(0))
