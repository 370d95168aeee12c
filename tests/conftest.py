import os
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# htseq-count, RSeQC and MultiQC are installed in the interpreter's directory.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(scope="session")
def real_data():
    """The directory of public test data, which is not part of the repository."""
    directory = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("the public test data (../shared/data) is absent")
    return directory


@pytest.fixture
def extract_release(tmp_path):
    """Return a function that extracts what a release stored; see fixtures/README.md."""

    def extract(version):
        with tarfile.open(Path(__file__).parent / f"fixtures/release_{version}.tar.xz") as archive:
            archive.extractall(tmp_path)
        return tmp_path / version

    return extract


@pytest.fixture
def open_report():
    """Open an HTML file in Chromium. The test fails on a console error or a network request."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    problems = []

    def record_request(request):
        if not request.url.startswith(("file:", "data:", "blob:")):
            problems.append(request.url)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def open_page(path):
            page = browser.new_page(viewport={"width": 1280, "height": 900})
            page.on("console", lambda line: line.type == "error" and problems.append(line.text))
            page.on("pageerror", lambda error: problems.append(str(error)))
            page.on("request", record_request)
            page.goto(path.resolve().as_uri())
            return page

        yield open_page
        browser.close()
    assert problems == []
