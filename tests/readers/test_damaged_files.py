"""For any corruption of a file, its reader returns a result or raises InputError."""

import io
import re
import zipfile
from contextlib import suppress

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnaverdict import InputError
from rnaverdict.cohort.read import read_cohort
from rnaverdict.readers.annotation.read import read_annotation
from rnaverdict.readers.config import read_yaml, resolve_config
from rnaverdict.readers.sheet import ena
from rnaverdict.readers.sheet.samples import read_sheet

CORRUPT_TOKENS = [
    b"",
    b"\t",
    b'"',
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b"inf",
    b"-1",
    b"9" * 400,
    b"[]",
    b"true",
]
CORRUPT_TOKENS += [b"2020-13-45", b"~nobody_here", b"Undetermined_S0"]
EDITS = st.lists(
    st.tuples(st.integers(0, 500), st.sampled_from(CORRUPT_TOKENS)), min_size=1, max_size=3
)


def corrupt_content(content, edits):
    tokens = re.split(rb'([\t,;\n=" ])', content)
    for position, replacement in edits:
        tokens[position % len(tokens)] = replacement
    return b"".join(tokens)


FILES = {
    "sheet.csv": (read_sheet, b"sample,accession,subject,sex\na,ERR000001,P1,M\nb,ERR000002,,F\n"),
    "config.yaml": (
        lambda path: resolve_config(read_yaml(path), path.parent),
        b"samples: s.tsv\nout: results\n",
    ),
    "genes.gtf": (read_annotation, b'1\ts\texon\t1\t9\t.\t+\t.\tgene_id "g"; transcript_id "t";\n'),
    "genes.gff3": (
        read_annotation,
        b"1\ts\tmRNA\t1\t9\t.\t+\t.\tID=t;Parent=g\n1\ts\texon\t1\t9\t.\t+\t.\tParent=t\n",
    ),
    "multiqc_general_stats.txt": (
        read_cohort,
        b"Sample\tSTAR_uniquely_mapped\tFastQC_total_sequences\nA\t8\t\nA_1\t\t9\nA_2\t\t9\n",
    ),
    "multiqc_data.json": (
        read_cohort,
        b'{"report_saved_raw_data": {"multiqc_star": {"A": {"total_reads": 9 }}}}',
    ),
}


@pytest.mark.parametrize("name", FILES)
@given(edits=EDITS)
def test_corrupt_text_file_parses_or_raises_input_error(tmp_path_factory, name, edits):
    read, content = FILES[name]
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(corrupt_content(content, edits))
    with suppress(InputError):
        assert read(path)


@given(edits=EDITS)
def test_corrupt_workbook_parses_or_raises_input_error(tmp_path_factory, edits):
    workbook, intact_file = openpyxl.Workbook(), io.BytesIO()
    for row in (["sample", "gc_pct"], ["a", 40.5]):
        workbook.active.append(row)
    workbook.save(intact_file)
    path = tmp_path_factory.getbasetemp() / "metrics.xlsx"
    with zipfile.ZipFile(intact_file) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            target.writestr(name, corrupt_content(content, edits) if "sheet1" in name else content)
    with suppress(InputError):
        assert read_cohort(path)


@given(edits=EDITS)
def test_corrupt_ena_row_parses_or_raises_input_error(edits):
    fields = ("run_accession", "library_layout", "fastq_ftp", "fastq_md5", "fastq_bytes")
    row = b"ERR000001\tPAIRED\th/ERR000001_1.fastq.gz;h/ERR000001_2.fastq.gz\tab;cd\t12;13\n"
    for run in ena.parse_report(
        "\t".join(fields).encode() + b"\n" + corrupt_content(row, edits), fields
    ):
        with suppress(InputError):
            assert all(file["url"].isascii() for file in ena.select_fastq_files(run, "http://h"))
