import bz2
import gzip
import hashlib
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnaverdict.measure import tool_outputs
from rnaverdict.measure.fastq import chunks
from rnaverdict.measure.fastq.library import FastqLibrary
from rnaverdict.measure.fastq.statistics import MateStatistics
from rnaverdict.measure.fastq.writing import format_numbered_records
from rnaverdict.measure.intake import Intake
from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import RESOURCES

ADAPTER, NEXTERA = "AGATCGGAAGAG", "CTGTCTCTTATA"


def format_record(name="r", bases="ACGT", scores=None):
    return f"@{name}\n{bases}\n+\n{scores or '5' * len(bases)}\n"


def format_records(count, suffix=""):
    return "".join(format_record(f"r{i}{suffix}") for i in range(count))


def write_file(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def format_interleaved(mates, numbers):
    lines = [format_numbered_records(reads, numbers).tobytes().split(b"\n") for reads in mates]
    records = (mate[4 * i : 4 * i + 4] for i in range(len(numbers)) for mate in lines)
    return b"".join(line + b"\n" for record in records for line in record)


def run_intake(lanes, preview=None, seed=0):
    intake = Intake(lanes, preview, seed)
    text = b"".join(format_interleaved(mates, numbers) for mates, numbers in intake)
    return text.decode("latin-1"), intake.summary


def compute_statistics(path):
    mate = MateStatistics(trimmed=True)
    for (chunk,) in FastqLibrary([[path]]):
        mate.add(chunk)
    return mate.compute_statistics()


def test_statistics_match_known_values(tmp_path):
    reads = [
        format_record(bases="GGGG" + ADAPTER, scores="I" * 16),  # Q40; 10 of 16 are G or C
        format_record(bases="AANT", scores="++++"),  # Q10
    ]
    actual = compute_statistics(write_file(tmp_path / "r.fq", "".join(reads)))
    assert actual.reads == 2
    assert actual.adapter_pct == 50
    assert actual.overrepresented_pct == 100
    assert actual.base_quality == pytest.approx((4 * 25 + 12 * 40) / 16)
    assert actual.gc_pct == pytest.approx(100 * 10 / 19)


@given(st.lists(st.lists(st.sampled_from([*"ACGTN", ADAPTER, NEXTERA, ADAPTER[:11]])), min_size=1))
def test_adapter_pct_matches_substring_search(tmp_path_factory, pieces):
    reads = ["T" * 13, *("".join(read)[:600] for read in pieces)]
    path = write_file(
        tmp_path_factory.mktemp("r") / "r.fq", "".join(format_record(bases=r) for r in reads)
    )
    hits = sum(probe in read for read in reads for probe in (ADAPTER, NEXTERA))
    assert compute_statistics(path).adapter_pct == pytest.approx(100 * hits / len(reads))


@pytest.mark.parametrize("scores", ["I", "5I#"], ids=["only-high", "typical"])
def test_statistics_agree_with_fastqc(tmp_path, scores):
    """Over 100,000 distinct reads, with a late repeat that FastQC no longer tracks."""

    def make_distinct_read(number):
        return "".join("ACGT"[number >> 2 * i & 3] for i in range(10)) + "TTGACC" * (number % 14)

    reads = [make_distinct_read(7) + ADAPTER + "A" * (n % 9) for n in range(3000)]
    reads += ["C" * 50 + make_distinct_read(n) + "G" * 20 for n in range(500)]
    reads += [make_distinct_read(n) for n in range(100_000 if scores != "I" else 100)] + [
        "GATTACA" * 5
    ] * 900
    text = "".join(format_record("r", read, (scores * 200)[: len(read)]) for read in reads)
    path = write_file(tmp_path / "r.fastq", text)
    probes = RESOURCES / "adapter_probes.tsv"
    subprocess.run(["fastqc", "-q", "--nogroup", "--adapters", probes, path], check=True)

    actual, expected = (
        compute_statistics(path),
        tool_outputs.read_fastqc_stats(tmp_path / "r_fastqc.zip"),
    )
    assert actual.reads == expected.reads
    assert actual.adapter_pct == pytest.approx(expected.adapter_pct)
    assert actual.overrepresented_pct == pytest.approx(expected.overrepresented_pct)
    assert actual.base_quality == pytest.approx(expected.base_quality)
    assert int(actual.gc_pct) == expected.gc_pct


CLEAN = format_record("a", "ACGN", "I5+#") + format_record("b", "TTTT", "IIII")
EQUIVALENT_FILES = {
    "gzip": gzip.compress(CLEAN.encode()),
    "concatenated gzip": gzip.compress(CLEAN[:9].encode()) + gzip.compress(CLEAN[9:].encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "no last line end": CLEAN[:-1],
    "blank last lines": CLEAN + "\n\n\n\n\n",
    "name on the plus line": CLEAN.replace("\n+\nI5", "\n+a\nI5"),
    "comment": CLEAN.replace("@a", "@a 1:N:0:ACGT"),
    "name that is not ASCII": CLEAN.replace("@a", "@a\xb5").encode("latin-1"),
    "lower case and dot": CLEAN.replace("ACGN", "acg."),
    "RNA letters and ambiguity codes": CLEAN.replace("ACGN", "ACGY").replace("TTTT", "UUuT"),
    "phred+64": format_record("a", "ACGN", "hTJB") + format_record("b", "TTTT", "hhhh"),
}


@pytest.mark.parametrize("form", EQUIVALENT_FILES)
def test_every_encoding_gives_the_same_reads(tmp_path, form):
    path = write_file(tmp_path / "reads", EQUIVALENT_FILES[form])
    text, summary = run_intake([[path]])
    assert text == CLEAN.replace("@a", "@1_a").replace("@b", "@2_b")
    assert (summary.fault, summary.fragments) == (None, 2)
    assert summary.checksums == {str(path): hashlib.sha256(path.read_bytes()).hexdigest()}


def compress_with_bad_crc(text):
    compressed = bytearray(gzip.compress(text.encode()))
    compressed[-6] ^= 0xFF
    return bytes(compressed)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(format_records(20_000).encode())[:-20], "truncated or corrupt"),
        (compress_with_bad_crc(format_records(20_000)), "truncated or corrupt"),
        (bz2.compress(format_records(20).encode()).replace(b"1AY", b"2AY"), "truncated or corrupt"),
        (format_records(9000) + "@x\nACGT\n", "line 36,001 is truncated"),
        (format_records(1) + format_record(scores="III"), "line 5 has different numbers"),
        (">x\nACGT\n>y\nACGT\n", "line 1 does not start with '@'"),
        (format_record(bases="AC-T"), "not a letter"),
        (format_record(scores="II I"), "not a printable"),
        (format_record(bases="A" * 651), "longer than 650"),
        ("A" * 3_000_000, "not FASTQ"),
        (format_records(8192) + format_record(scores="hhhh"), "mixes phred+33 and phred+64"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_corrupt_file_error_names_the_file(tmp_path, content, message):
    path = write_file(tmp_path / "r.fq", content)
    error_message = run_intake([[path]])[1].fault
    assert str(path) in error_message and message in error_message


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (format_records(10, "/1"), format_records(9, "/2"), "one ends after 9"),
        (format_records(8192, "/1"), format_records(8193, "/2"), "one ends after 8,192"),
        ("", format_records(1), "one ends after 0"),
        (
            format_records(3) + format_record("r3"),
            format_records(3) + format_record("r4"),
            "read 4 is '@r3' and '@r4'",
        ),
        (format_records(3), format_records(3), "copies of one file"),
    ],
    ids=["shorter", "longer", "empty", "names", "copy"],
)
def test_mismatched_mates_error_names_both_files(tmp_path, first, second, message):
    lane = [write_file(tmp_path / "1.fq", first), write_file(tmp_path / "2.fq", second)]
    error_message = run_intake([lane])[1].fault
    assert message in error_message and all(str(path) in error_message for path in lane)


def test_same_file_for_both_mates_is_rejected(tmp_path):
    path = write_file(tmp_path / "1.fq", format_records(2))
    assert "are one file" in run_intake([[path, path]])[1].fault


def test_lanes_are_merged_in_order_with_distinct_names(tmp_path):
    lanes = [
        [
            write_file(tmp_path / f"{bases}{mate}", format_record(f"r/{mate}", bases))
            for mate in (1, 2)
        ]
        for bases in ("TT", "AA")
    ]
    assert run_intake(lanes)[0] == "".join(
        format_record(f"{number}_r/{mate}", bases)
        for number, bases in ((1, "TT"), (2, "AA"))
        for mate in (1, 2)
    )


def test_preview_is_a_uniform_seeded_sample_of_pairs(tmp_path):
    lane = [
        write_file(tmp_path / f"{mate}.fq", format_records(50_000, f"/{mate}")) for mate in (1, 2)
    ]
    text, summary = run_intake([lane], preview=5000, seed=1)
    sampled = [int(name.split("_r")[1][:-2]) for name in text.splitlines()[::4]]
    assert summary.fragments == 50_000
    assert sampled[::2] == sampled[1::2] == sorted(set(sampled)) and len(sampled) == 10_000
    # Each fifth of the file expects 1,000, with a standard deviation of 27.
    for fifth in range(5):
        assert 880 < sum(number // 10_000 == fifth for number in sampled[::2]) < 1120
    assert text == run_intake([lane], 5000, seed=1)[0] != run_intake([lane], 5000, seed=2)[0]
    assert run_intake([lane], preview=60_000)[0] == run_intake([lane])[0]


@given(
    st.lists(st.text("ACGT", max_size=30), max_size=12),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(8, 64),
)
def test_reads_are_invariant_to_chunk_boundaries(tmp_path_factory, reads, line_end, chunk):
    text = "".join(format_record(f"r{i}", read) for i, read in enumerate(reads))
    path = write_file(tmp_path_factory.mktemp("r") / "r.fq", text.replace("\n", line_end))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "BYTES_PER_READ", chunk)
        patch.setattr(chunks, "RECORDS_PER_CHUNK", 4)
        actual, summary = run_intake([[path]])
    assert summary.fault is None
    assert actual.splitlines()[1::4] == reads


@given(st.lists(st.tuples(st.integers(0, 10**6), st.binary(max_size=3)), min_size=1, max_size=4))
def test_mutated_fastq_is_rejected_or_gives_well_formed_reads(tmp_path_factory, edits):
    content = bytearray(format_records(5).encode())
    for position, replacement in edits:
        start = position % len(content)
        content[start : start + 1] = replacement
    path = write_file(tmp_path_factory.mktemp("r") / "r.fq", bytes(content))
    try:
        text = b"".join(
            format_interleaved(m, range(len(m[0].lines))) for m in FastqLibrary([[path]])
        )
    except InputError as error:
        assert str(path) in str(error)
    else:
        lines = text.split(b"\n")[:-1]
        assert all(name.startswith(b"@") for name in lines[::4])
        assert list(map(len, lines[1::4])) == list(map(len, lines[3::4]))
