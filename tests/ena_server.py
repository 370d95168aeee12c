"""A mock ENA server on loopback: file report, search and FASTQ downloads."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit


class MockEnaServer(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), MockEnaHandler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}/api"
        self.runs, self.files, self.requests = [], {}, []
        self.injected_failures = []  # one per upcoming request: an HTTP status, or "truncate"
        self.supports_ranges, self.bytes_sent, self.connection_count = True, 0, 0

    def verify_request(self, *_):
        self.connection_count += 1
        return True

    def add_run(self, run, layout, files, **fields):
        self.files.update({f"/vol1/{name}": content for name, content in files.items()})
        self.runs.append(
            {
                "study_accession": "PRJEB1",
                "run_accession": run,
                "experiment_accession": run.replace("RR", "RX"),
                "sample_title": "liver",
                "study_alias": "GSE1",
                "instrument_platform": "ILLUMINA",
                "library_strategy": "RNA-Seq",
                "library_source": "TRANSCRIPTOMIC",
                "library_layout": layout,
                "fastq_ftp": ";".join(f"{self.host}/vol1/{name}" for name in files),
                "fastq_md5": ";".join(hashlib.md5(data).hexdigest() for data in files.values()),
                "fastq_bytes": ";".join(str(len(data)) for data in files.values()),
                **fields,
            }
        )

    def build_report(self, query):
        fields = query["fields"][0].split(",")
        selector = (query.get("accession") or query.get("includeAccessions") or query["query"])[0]
        accessions = set(selector.split(",")) if "includeAccessions" in query else {selector}
        runs = [
            run
            for run in self.runs
            if accessions & {run["study_accession"], run["run_accession"]}
            or selector == f'study_alias="{run["study_alias"]}"'
        ]
        runs = runs if query.get("limit") == ["0"] else runs[:1]
        rows = [fields, *([run[field] for field in fields] for run in runs)]
        return "".join("\t".join(row) + "\n" for row in rows).encode()


class MockEnaHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, server = urlsplit(self.path), self.server
        if url.path == "/api/filereport":
            self.send_reply(200, server.build_report(parse_qs(url.query)))
        elif self.headers["Range"] and server.supports_ranges:
            remaining = server.files[url.path][int(self.headers["Range"][len("bytes=") : -1]) :]
            self.send_reply(206 if remaining else 416, remaining)
        else:
            self.send_reply(200, server.files[url.path])

    def do_POST(self):
        form = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.send_reply(
            200 if self.path == "/api/search" else 404, self.server.build_report(parse_qs(form))
        )

    def send_reply(self, status, body):
        server = self.server
        server.requests.append(urlsplit(self.path).path)
        failure = server.injected_failures.pop(0) if server.injected_failures else 200
        status, body = (status, body) if failure in (200, "truncate") else (failure, b"")
        sent_body = body[: len(body) // 2] if failure == "truncate" else body
        server.bytes_sent += len(sent_body)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(sent_body)

    def log_message(self, *_):
        pass


@contextmanager
def run_mock_ena_server():
    with MockEnaServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
