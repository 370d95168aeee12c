"""Time `init` on paired FASTQ files in four lanes: python tests/benchmarks/init.py"""

import gzip
import random
import tempfile
from itertools import product
from pathlib import Path

from timing import RNAVERDICT, time_command

SAMPLE_COUNTS = (96, 960)
READ_COUNT = 1000


def make_gzipped_fastq():
    bases = ("".join(random.choices("ACGT", k=100)) for _ in range(READ_COUNT))
    records = (f"@M:1:FC1:1:1:1:{n}\n{read}\n+\n{'I' * 100}\n" for n, read in enumerate(bases))
    return gzip.compress("".join(records).encode())


def main(work_directory):
    content = make_gzipped_fastq()
    for sample_count in SAMPLE_COUNTS:
        directory = work_directory / f"fastq{sample_count}"
        directory.mkdir()
        for sample, lane, mate in product(range(sample_count), range(1, 5), (1, 2)):
            (directory / f"s{sample}_S{sample}_L00{lane}_R{mate}_001.fastq.gz").write_bytes(content)
        project = work_directory / f"project{sample_count}"
        command = [*RNAVERDICT, "init", project, "--fastq-dir", directory]
        time_command(f"{sample_count} samples, {8 * sample_count} files", command)
        time_command(f"{sample_count} samples, again, with nothing to add", command)
        assert len((project / "samples.tsv").read_text().splitlines()) == 4 * sample_count + 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
