import csv

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnaverdict.readers.sheet.samples import read_sheet
from rnaverdict.schema.errors import InputError


def read_sheet_text(tmp_path, text, **options):
    path = tmp_path / "sheet.csv"
    path.write_bytes(text.encode())
    return read_sheet(path, **{"check_files": False, **options})


def get_lane_file_names(samples):
    return [(s.name, [[f.name for f in lane] for lane in s.lanes]) for s in samples]


VALID_SHEET = "sample,fastq_1,fastq_2\n007,a1,a2\nNA,b1,\n007,c1,c2\n"


@pytest.mark.parametrize(
    "text",
    [
        VALID_SHEET,
        "\ufeff" + VALID_SHEET.replace("\n", "\r\n"),
        VALID_SHEET.replace(",", ";"),
        VALID_SHEET.replace(",", "\t"),
        "Run 12, January\n,,\n" + VALID_SHEET.replace("\nNA", "\n,,\n\nNA"),
        VALID_SHEET.replace("sample,fastq_1,fastq_2", "Sample ID, FASTQ 1 ,Read2"),
        VALID_SHEET.replace("b1,", "b1,NA"),
    ],
)
def test_sheet_format_variants_parse_identically(tmp_path, text):
    assert get_lane_file_names(read_sheet_text(tmp_path, text)) == [
        ("007", [["a1", "a2"], ["c1", "c2"]]),
        ("NA", [["b1"]]),
    ]


def test_xlsx_sheet_is_parsed(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["Sample", "fastq_1", "RIN"], [12, "reads/a.fq", 8.5]):
        workbook.active.append(row)
    workbook.save(tmp_path / "sheet.xlsx")
    (sample,) = read_sheet(tmp_path / "sheet.xlsx", check_files=False)
    assert (sample.name, sample.metadata["RIN"]) == ("12", "8.5")
    assert sample.lanes == [[tmp_path / "reads" / "a.fq"]]


def test_lane_metadata_is_merged(tmp_path):
    text = "sample,fastq_1,strandedness,batch,Protocol\na,1,auto,x,Three prime\na,2,Reverse,y,\n"
    details = read_sheet_text(tmp_path, text)[0].metadata
    assert details == {
        "subject": "",
        "sex": "",
        "strandedness": "reverse",
        "protocol": "three_prime",
        "batch": "x; y",
        "group": "",
    }


def test_all_errors_are_reported_with_row_numbers(tmp_path):
    for name in "abcdefgh":
        (tmp_path / name).touch()
    (tmp_path / "link").symlink_to("a")
    rows = {
        "s1,a,b,,,": None,
        "s1,c,,,,": "mixes single-end and paired",
        "s2,a,,,,": "already listed in row 2",
        "s3,absent,,,,": "absent does not exist",
        ",d,,,,": "no name",
        "s4,e,,sideways,,": "Use one of: auto, forward",
        "s5,,,,,": "exactly one of",
        "s6,,,,PRJNA1,": "not a run accession",
        "s1,link,f,,,": "already listed in row 2",
        "s7,g,,,,h_R2.fastq.gz": "would not be read",
    }
    header = "sample,fastq_1,fastq_2,strandedness,accession,reverse_file\n"
    with pytest.raises(InputError) as error:
        read_sheet_text(tmp_path, header + "\n".join(rows), check_files=True)
    lines = str(error.value).splitlines()
    expected = [
        (row_number, message) for row_number, message in enumerate(rows.values(), 2) if message
    ]
    assert len(lines) == len(expected)
    for line, (row_number, message) in zip(lines, expected, strict=True):
        assert f"sheet.csv, row {row_number}: " in line and message in line


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,file\na,b\n", "header needs `sample`"),
        ("sample,fastq_1\n", "no rows"),
        ("sample,fastq_1,group\na,1,liver\na,2,brain\n", "make them agree"),
        ("sample,bam\na,1\na,2\n", "two BAM files"),
        ("sample,bam,fastq_1\na,1,\na,,2\n", "Use one kind"),
    ],
)
def test_invalid_sheet_is_rejected(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_sheet_text(tmp_path, text)


NAME = st.text(st.characters(exclude_categories=["C", "Z"]) | st.just(" "), min_size=1)


@given(st.lists(NAME.map(str.strip).filter(bool), min_size=1, max_size=8, unique=True))
def test_sample_names_are_preserved_with_unique_safe_keys(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("sheet") / "sheet.csv"
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([("sample", "fastq_1"), *zip(names, "abcdefgh", strict=False)])
    samples = read_sheet(path, check_files=False)
    assert [sample.name for sample in samples] == names
    assert len({sample.key.lower() for sample in samples}) == len(names)
    assert all(
        s.key.isascii() and s.key.replace("-", "").replace("_", "").isalnum() for s in samples
    )


def test_subject_and_sex_are_normalized(tmp_path):
    rows = "a,1.fq,P1,M", "a,2.fq,P1,male", "b,3.fq,NA,Female", "c,4.fq,,unknown"
    (tmp_path / "s.csv").write_text("\n".join(["sample,fastq_1,Subject,SEX", *rows]))
    samples = read_sheet(tmp_path / "s.csv", check_files=False)
    subjects_and_sexes = [
        (sample.metadata["subject"], sample.metadata["sex"]) for sample in samples
    ]
    assert subjects_and_sexes == [("P1", "male"), ("", "female"), ("", "unknown")]
