"""Reads that are not standard bulk RNA-seq, from the simulator and from real files."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted_reads import generate_bases
from xopen import xopen

from rnaverdict.measure.fastq.library import FastqLibrary
from rnaverdict.measure.fastq.statistics import MateStatistics
from rnaverdict.measure.fastq.writing import delete_bases, format_numbered_records
from rnaverdict.measure.intake import Intake
from rnaverdict.schema.record import ReadSummary
from rnaverdict.simulate.reads import simulate_reads
from rnaverdict.steps.reads import refresh_summary

FAULTS = ("none", "adapter", "mgi_dimers", "poly_a_tails", "inline_umi", "placeholder_scores")
FAULTS += ("small_rna", "single_cell", "low_complexity", "rrna")


@pytest.fixture(scope="module")
def lanes(tmp_path_factory):
    directory = tmp_path_factory.mktemp("simulated")
    rows = (f"{fault},{fault},2000,100\n" for fault in FAULTS)
    (directory / "plan.csv").write_text("sample,fault,fragments,read_length\n" + "".join(rows))
    simulate_reads(directory / "out", plan=directory / "plan.csv", genes=40)
    return {fault: sorted(directory.glob(f"out/reads/{fault}_[12].*")) for fault in FAULTS}


def run_intake(lanes):
    """Return the summary, and each mate's reads and raw statistics."""
    intake = Intake(lanes, None, 0)
    reads, statistics = [[], []], [MateStatistics(trimmed=False) for _ in range(2)]
    for mates, numbers in intake:
        for mate, chunk in enumerate(mates):
            reads[mate] += format_numbered_records(chunk, numbers).tobytes().splitlines()[1::4]
            statistics[mate].add(chunk)
    return intake.summary, reads, [mate.compute_statistics() for mate in statistics]


def read_lines(path):
    with xopen(path, "rb", threads=0) as stream:
        return stream.read().splitlines(keepends=True)


def read_sequences(path):
    return [line.strip() for line in read_lines(path)[1::4]]


@pytest.mark.parametrize("fault", ["none", "adapter", "mgi_dimers", "low_complexity", "rrna"])
def test_bulk_library_is_unchanged(lanes, fault):
    summary, reads, _ = run_intake([lanes[fault]])
    assert (summary.labels["library_type"], summary.notices, summary.metrics) == (None, [], {})
    assert reads == list(map(read_sequences, lanes[fault]))


def test_real_bulk_libraries_have_no_special_structure(real_data):
    files = sorted(real_data.glob("reads/*/*.fastq.gz"))
    for path in (path for path in files if "_2." not in path.name):
        mates = dict.fromkeys([path, path.with_name(path.name.replace("_1.", "_2."))])
        structure = Intake([list(mates)], None, 0).structure
        assert (structure.library_type, structure.get_notices()) == (None, []), path


def test_mgi_dimers_count_as_adapter(lanes):
    for mate in run_intake([lanes["mgi_dimers"]])[2]:
        assert mate.adapter_pct == pytest.approx(60, abs=4)


def test_tails_are_cut_and_the_adapters_after_them_still_count(lanes):
    summary, reads, statistics = run_intake([lanes["poly_a_tails"]])
    assert summary.metrics["poly_a_pct"] == pytest.approx(50, abs=4)
    original_reads = read_sequences(lanes["poly_a_tails"][0])
    assert not any(b"A" * 15 in read.partition(b"AGATCGGAAGAG")[0] for read in reads[0])
    assert all(
        original.startswith(read[:20])
        for original, read in zip(original_reads, reads[0], strict=True)
    )
    adapter_count = sum(b"AGATCGGAAGAG" in read for read in original_reads)
    assert statistics[0].adapter_pct == pytest.approx(100 * adapter_count / len(original_reads))


def test_a_umi_and_linker_are_cut(lanes):
    summary, reads, _ = run_intake([lanes["inline_umi"]])
    first, second = map(read_sequences, lanes["inline_umi"])
    assert reads == [[read[12 + 19 :] for read in first], second]
    assert "read 1 starts with a UMI and linker of 31 bases" in str(summary.notices[0])


def test_placeholder_scores_give_no_base_quality(lanes):
    summary = run_intake([lanes["placeholder_scores"]])[0]
    assert summary.metrics == {"base_quality": None} and "placeholders" in str(summary.notices[0])


@pytest.mark.parametrize("kind", ["small_rna", "single_cell"])
def test_non_bulk_library_type_is_detected(lanes, kind):
    assert run_intake([lanes[kind]])[0].labels["library_type"] == kind


@pytest.mark.parametrize(("barcodes", "kind"), [(300, "single_cell"), (1, None), (0, None)])
def test_a_short_first_read_is_single_cell_only_with_many_barcodes(lanes, tmp_path, barcodes, kind):
    lines = read_lines(lanes["none"][0])
    lines[1::2] = [line[:28] + b"\n" for line in lines[1::2]]
    if barcodes:
        lines[1::4] = [
            generate_bases(16, i % barcodes) + generate_bases(12, i) + b"\n" for i in range(2000)
        ]
    (tmp_path / "1.fq").write_bytes(b"".join(lines))
    assert run_intake([[tmp_path / "1.fq", lanes["none"][1]]])[0].labels["library_type"] == kind


def test_real_small_rna_is_detected(real_data):
    summary = run_intake([[real_data / "screen/smallRNA_20k.fastq.gz"]])[0]
    assert summary.labels["library_type"] == "small_rna"


def write_interleaved(lane, path, omitted_index=None):
    mates = [read_lines(file) for file in lane]
    records = [b"".join(mate[i : i + 4]) for i in range(0, len(mates[0]), 4) for mate in mates]
    with xopen(path, "wb", threads=0) as stream:
        stream.writelines(record for i, record in enumerate(records) if i != omitted_index)
    return path


def test_an_interleaved_zstd_file_gives_the_same_pairs(lanes, tmp_path):
    summary, *actual = run_intake([[write_interleaved(lanes["none"], tmp_path / "both.fq.zst")]])
    assert (summary.paired, summary.fragments, summary.lane_fragments) == (True, 2000, [2000])
    assert actual == list(run_intake([lanes["none"]])[1:])


def test_truncated_zstd_file_is_rejected(lanes, tmp_path):
    path = write_interleaved(lanes["none"], tmp_path / "both.fq.zst")
    path.write_bytes(path.read_bytes()[:-100])
    assert "truncated or corrupt" in run_intake([[path]])[0].fault


@pytest.mark.parametrize(("omitted_index", "read"), [(101, "101"), (3999, "3,999")])
def test_interleaved_file_with_unpaired_read_is_rejected(lanes, tmp_path, omitted_index, read):
    path = write_interleaved(lanes["none"], tmp_path / "both.fq", omitted_index)
    assert f"is interleaved, but read {read} is not followed" in run_intake([[path]])[0].fault


def test_interleaved_and_single_lanes_do_not_mix(lanes, tmp_path):
    interleaved = write_interleaved(lanes["none"], tmp_path / "both.fq")
    assert f"{interleaved} holds pairs" in run_intake([[interleaved], lanes["rrna"][:1]])[0].fault


@pytest.mark.parametrize("name", ["SRR1.{}", "SRR1.{} length=4", "same"])
def test_single_reads_with_similar_names_are_not_pairs(tmp_path, name):
    path = tmp_path / "reads.fq"
    path.write_text("".join(f"@{name.format(i)}\nACGT\n+\nFFFF\n" for i in range(1, 9)))
    summary = run_intake([[path]])[0]
    assert (summary.paired, summary.fragments) == (False, 8)


def test_pair_too_long_for_star_is_rejected(tmp_path):
    lane = [tmp_path / f"{base}.fq" for base in "AC"]
    for path in lane:
        path.write_text(f"@r\n{path.stem * 325}\n+\n{'F' * 325}\n")
    assert "over 649 bases in its two mates" in run_intake([lane])[0].fault


def test_reads_changed_after_alignment_are_rejected(lanes, tmp_path):
    ReadSummary(paired=True, checksums={"a.fq": "0" * 64}).save(tmp_path / "old.json")
    refresh_summary(
        [lanes["mgi_dimers"]], None, 0, None, tmp_path / "old.json", tmp_path / "new.json"
    )
    assert "changed after they were aligned" in ReadSummary.load(tmp_path / "new.json").fault


@given(st.lists(st.tuples(*[st.text("ACGT", max_size=9)] * 3), min_size=1, max_size=5))
def test_delete_bases_removes_matching_scores(tmp_path_factory, reads):
    def format_fastq(sequences):
        return "".join(f"@r\n{bases}\n+\n{bases.replace('A', '#')}\n" for bases in sequences)

    path = tmp_path_factory.mktemp("r") / "r.fq"
    path.write_text(format_fastq("A" + "".join(parts) for parts in reads))
    ((chunk,),) = FastqLibrary([[path]])
    ends = chunk.lengths - [len(last) for _, _, last in reads]
    result = delete_bases(chunk, ends - [len(middle) for _, middle, _ in reads], ends)
    expected = format_fastq("A" + first + last for first, _, last in reads)
    assert result.data.tobytes().decode() == expected
    assert format_numbered_records(result, [0] * len(reads)).tobytes().decode() == expected.replace(
        "@", "@0_"
    )
