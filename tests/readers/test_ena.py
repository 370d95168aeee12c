import pytest
from ena_server import run_mock_ena_server

from rnaverdict.cli import main
from rnaverdict.pipeline.downloads import plan_downloads
from rnaverdict.readers.sheet import ena
from rnaverdict.readers.sheet.samples import Sample, read_sheet
from rnaverdict.schema.errors import InputError


@pytest.fixture
def ena_server(monkeypatch):
    monkeypatch.setattr(ena, "RETRY_DELAYS_SECONDS", (0, 0, 0))
    with run_mock_ena_server() as ena_server:
        yield ena_server


def add_run_and_list_files(ena_server, layout, suffixes):
    ena_server.add_run(
        "ERR000001", layout, {f"ERR000001{e}.fastq.gz": b"reads" + e.encode() for e in suffixes}
    )
    return ena.select_fastq_files(
        ena.fetch_file_report("ERR000001", ena_server.url)[0], ena_server.url
    )


@pytest.mark.parametrize(
    ("layout", "suffixes", "expected_suffixes"),
    [
        ("PAIRED", ["", "_2", "_1"], ["_1", "_2"]),
        ("PAIRED", [""], [""]),
        ("PAIRED", ["_1", "_3"], ["_1", "_3"]),
        ("SINGLE", [""], [""]),
        ("SINGLE", ["_1"], ["_1"]),
    ],
)
def test_fastq_selection_returns_mates_or_single_file(
    ena_server, layout, suffixes, expected_suffixes
):
    names = [file["name"] for file in add_run_and_list_files(ena_server, layout, suffixes)]
    assert names == [f"ERR000001{suffix}.fastq.gz" for suffix in expected_suffixes]


@pytest.mark.parametrize(
    ("layout", "suffixes"),
    [("SINGLE", ["_1", "_2"]), ("PAIRED", ["_1", "_2", "_3"])],
)
def test_fastq_selection_rejects_layout_mismatch(ena_server, layout, suffixes):
    with pytest.raises(InputError, match=f"ERR000001 is {layout}, but has"):
        add_run_and_list_files(ena_server, layout, suffixes)


@pytest.mark.parametrize("status", [200, 204, 400])
def test_an_unknown_accession_has_no_runs(ena_server, status):
    ena_server.injected_failures = [status]
    assert ena.fetch_file_report("ERR999999", ena_server.url) == []


def test_download_retries_http_errors_and_truncation(ena_server, tmp_path):
    ena_server.injected_failures = [503, "truncate", 200]
    (file,) = add_run_and_list_files(ena_server, "SINGLE", [""])
    ena_server.injected_failures = [429, "truncate"]
    ena.download_file(file["url"], file["md5"], tmp_path / "r.fastq.gz")
    assert (tmp_path / "r.fastq.gz").read_bytes() == b"reads"


def test_md5_mismatch_leaves_no_file(ena_server, tmp_path):
    (file,) = add_run_and_list_files(ena_server, "SINGLE", [""])
    with pytest.raises(InputError, match="MD5"):
        ena.download_file(file["url"], "0" * 32, tmp_path / "r.fastq.gz")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("supports_ranges", [True, False])
def test_truncated_download_resumes_in_later_run(ena_server, tmp_path, supports_ranges):
    content = bytes(range(256)) * 4
    ena_server.add_run("ERR000001", "SINGLE", {"ERR000001.fastq.gz": content})
    (file,), target = (
        ena.select_fastq_files(ena_server.runs[0], ena_server.url),
        tmp_path / "r.fastq.gz",
    )
    ena_server.supports_ranges, ena_server.injected_failures = (
        supports_ranges,
        ["truncate", 503, 503, 503],
    )
    with pytest.raises(InputError, match="run again"):
        ena.download_file(file["url"], file["md5"], target)
    assert not target.exists()

    # More truncations than retries, but each attempt makes progress.
    ena_server.injected_failures = ["truncate"] * (8 if supports_ranges else 1)
    ena.download_file(file["url"], file["md5"], target)

    assert (target.read_bytes(), list(tmp_path.iterdir())) == (content, [target])
    assert ena_server.bytes_sent == (1024 if supports_ranges else 2048)


@pytest.mark.parametrize("partial_content", [b"reads", b"rx", b"reads and more"])
def test_download_handles_complete_or_corrupt_partial_file(ena_server, tmp_path, partial_content):
    (file,) = add_run_and_list_files(ena_server, "SINGLE", [""])
    (tmp_path / "r.gz.partial").write_bytes(partial_content)
    ena.download_file(file["url"], file["md5"], tmp_path / "r.gz")
    assert (tmp_path / "r.gz").read_bytes() == b"reads"


def plan_run_downloads(ena_server, directory, runs):
    samples = [Sample(run, row, accessions=[run]) for row, run in enumerate(runs)]
    return plan_downloads(
        samples, {"out": directory, "ena_url": ena_server.url, "samples": "s.tsv"}
    )


def test_run_lookup_is_batched_and_cached(ena_server, tmp_path, capsys):
    runs = [f"ERR{number:06d}" for number in range(1200)]
    for run in runs:
        ena_server.add_run(run, "PAIRED", {f"{run}.fastq.gz": b""})
    assert (
        len(plan_run_downloads(ena_server, tmp_path, runs))
        == len(plan_run_downloads(ena_server, tmp_path, runs))
        == 1200
    )
    assert ena_server.requests == ["/api/search"] * 3
    output = capsys.readouterr().err
    assert "1,000 of 1,200" in output and "as PAIRED, but with one FASTQ file" in output


def test_run_lookup_falls_back_to_file_report(ena_server, tmp_path):
    ena_server.add_run("ERR000001", "SINGLE", {"ERR000001.fastq.gz": b""})
    ena_server.injected_failures = [404]
    assert len(plan_run_downloads(ena_server, tmp_path, ["ERR000001"])) == 1


def run_init(ena_server, directory, study):
    return main(["init", str(directory), "--study", study, "--ena-url", ena_server.url])


def test_init_lists_bulk_runs_and_reports_exclusions(ena_server, tmp_path, capsys):
    for run, suffixes in {"ERR000002": "12", "ERR000001": "12", "ERR000003": "1"}.items():
        files = {f"{run}_{suffix}.fastq.gz": b"" for suffix in suffixes}
        ena_server.add_run(run, "PAIRED", files, experiment_accession="ERX1")
    excluded_runs = {
        "not RNA-seq": {"library_strategy": "WGS"},
        "small RNA": {"library_strategy": "miRNA-Seq"},
        "single-nucleus": {"library_source": "TRANSCRIPTOMIC SINGLE CELL"},
        "long reads": {"instrument_platform": "OXFORD_NANOPORE"},
        "FASTQ files": {"fastq_ftp": ""},
    }
    for number, fields in enumerate(excluded_runs.values()):
        ena_server.add_run(
            f"ERR10000{number}", "SINGLE", {f"ERR10000{number}.fastq.gz": b""}, **fields
        )

    assert run_init(ena_server, tmp_path, "PRJEB1") == run_init(ena_server, tmp_path, "PRJEB1") == 0

    samples = {sample.name: sample.accessions for sample in read_sheet(tmp_path / "samples.tsv")}
    assert samples == {"ERX1": ["ERR000001", "ERR000002"], "ERX1_single": ["ERR000003"]}
    output = capsys.readouterr().out
    assert all(
        f"{reason}: 'ERR10000{number}'" in output for number, reason in enumerate(excluded_runs)
    )


@pytest.mark.parametrize(("geo", "remedy"), [("gse1", "--study PRJEB1"), ("GSE2", "BioProject")])
def test_geo_accession_error_suggests_alternative(ena_server, tmp_path, capsys, geo, remedy):
    ena_server.add_run("ERR000001", "SINGLE", {})
    assert run_init(ena_server, tmp_path, geo) == 1
    assert remedy in capsys.readouterr().err
