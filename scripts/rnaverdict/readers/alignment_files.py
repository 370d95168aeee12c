"""Open a user's BAM or CRAM file with pysam, without downloading a CRAM's genome."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pysam

# htslib's field bitmask. If bases are not decoded, most records need no genome.
_QNAME_ONLY_OPTION = "required_fields=1"


def is_cram(path: Path) -> bool:
    """Return whether `path` starts with the CRAM magic bytes.

    Return False if it cannot be opened; the next reader reports that error.
    """
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(4) == b"CRAM"
    return False


def forbid_genome_downloads() -> None:
    """Disable REF_PATH, where htslib looks up sequences by checksum; it can be a URL."""
    os.environ["REF_PATH"] = f"{os.devnull}/%s"


@contextmanager
def open_for_read_names(path: Path) -> Iterator[pysam.AlignmentFile]:
    """Open the BAM or CRAM file `path` to read only its header and read names."""
    import pysam

    forbid_genome_downloads()
    options = [_QNAME_ONLY_OPTION] if is_cram(path) else []
    previous_verbosity = pysam.set_verbosity(0)  # htslib logs a missing CRAM index as an error
    try:
        with pysam.AlignmentFile(str(path), check_sq=False, format_options=options) as records:
            yield records
    finally:
        pysam.set_verbosity(previous_verbosity)
