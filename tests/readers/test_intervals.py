import pytest

from rnaverdict.readers.annotation.intervals import read_bed12, read_intervals
from rnaverdict.schema.errors import InputError

BED12 = "chr1\t100\t400\tt\t0\t-\t100\t400\t0\t2\t50,100,\t0,200,\n"


def write_interval_file(tmp_path, text, name="given.bed"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.bed", "chr1\t9\t20\n"),
        ("a.bed", "\ufefftrack name=x\r\n# note\r\nchr1 9 20 five\r\n\t\t\r\n"),
        ("a.txt", "@SQ\tSN:chr1\tLN:99\nchr1\t10\t20\t+\tfive\n"),
        ("a.interval_list", "chr1\t10\t20\t+\tfive\n"),
    ],
)
def test_bed_is_zero_based_and_interval_list_is_one_based(tmp_path, name, text):
    [interval] = read_intervals(write_interval_file(tmp_path, text, name))
    assert (interval.contig, *interval.exons) == ("chr1", (9, 20))


def test_real_interval_list_is_parsed(real_data):
    last = read_intervals(real_data / "annotations" / "hg38_rrna.interval_list")[-1]
    assert (last.contig, *last.exons) == ("chrX", (151026294, 151026406))


def test_bed12_blocks_become_exons(tmp_path):
    [transcript] = read_bed12(write_interval_file(tmp_path, BED12))
    assert (transcript.strand, *transcript.exons) == ("-", (100, 150), (300, 400))


@pytest.mark.parametrize(
    ("reader", "text"),
    [
        (read_intervals, ""),
        (read_intervals, "chr1:1-20\n"),
        (read_intervals, "chr1\t20\t9\n"),
        (read_intervals, "chr1\tsource\trRNA\t1\t20\n"),
        (read_bed12, ""),
        (read_bed12, "chr1\t100\t400\n"),
        (read_bed12, BED12.replace("50,100,", "50,")),
        (read_bed12, BED12.replace("0,200,", "0,201,")),
        (read_bed12, BED12.replace("-", ".")),
    ],
)
def test_invalid_interval_file_is_rejected(tmp_path, reader, text):
    with pytest.raises(InputError, match=r"given\.bed"):
        reader(write_interval_file(tmp_path, text))
