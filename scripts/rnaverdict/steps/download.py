"""The step that downloads a public FASTQ file."""

from pathlib import Path

from rnaverdict.readers.sheet import ena


def download_fastq(url: str, md5: str, target: Path) -> None:
    """Download `url` to `target`, which appears only once its checksum equals `md5`."""
    ena.download_file(url, md5, target)
