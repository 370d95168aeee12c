import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnaverdict.cohort.names import NamedTable, infer_sample_names, join_names, match_names


def make_aligner_table(names):
    return NamedTable(names.split(","))


def make_fastqc_table(names, reads=None):
    names = names.split(",")
    return NamedTable(names, True, dict(zip(names, reads or [100] * len(names), strict=True)))


def join_sample_names(*tables):
    return [",".join(row.sample for row in rows.values()) for rows in join_names(tables)]


@pytest.mark.parametrize(
    "template",
    [
        "{}_",
        "{}Log.final.out",
        "/data/star/{}.Aligned.sortedByCoord.out.bam",
        "C:\\bam\\{}.markdup.sorted.bam",
        "out/{}/accepted_hits.bam",
        "results | {} | star | Log.final.out",
        "RSeQC_{}",
        "{}_trimmed.read_distribution",
        "{}.genes.results",
        "{}_hg38",
        "Sample_{}",
        "{}_S7_L005_R1_001_val_1",
    ],
)
def test_tool_name_variant_maps_to_same_sample(template):
    names = ["P1", "P11", "P11_1"]
    other = NamedTable([template.format(name) for name in names])
    assert join_sample_names(NamedTable(names), other) == ["P1,P11,P11_1"] * 2


@pytest.mark.parametrize(
    "tables, expected",
    [
        # Mates, beside a sample whose name ends like one.
        (
            [make_aligner_table("A,A_1"), make_fastqc_table("A_1,A_2,A_1_1,A_1_2")],
            ["A,A_1", "A,A,A_1,A_1"],
        ),
        ([make_fastqc_table("gut_1,gut_2")], ["gut,gut"]),
        ([make_fastqc_table("A_R1_001,A_R2_001,A_R1_001_val_1", [9, 9, 8])], ["A,A,A"]),
        (
            [make_aligner_table("A_R1,B_R1"), make_fastqc_table("A_R1,A_R2,B_R1,B_R2")],
            ["A,B", "A,A,B,B"],
        ),
        ([make_aligner_table("A"), make_fastqc_table("A,A Read 1,A Read 2")], ["A", "A,A,A"]),
        (
            [make_aligner_table("A,B"), make_fastqc_table("A_merge_R1,A_merge_R2,B_merge_R1")],
            ["A,B", "A,A,B"],
        ),
        ([make_fastqc_table("A_1_test,A_2_test")], ["A_test,A_test"]),
        ([make_fastqc_table("A_R1,A_R2,B_R2")], ["A,A,B"]),
        ([make_fastqc_table("A,B,A_filtered_good_out", [9, 7, 8])], ["A,B,A"]),
        # Single-end replicates.
        (
            [make_fastqc_table("WT_1_liver,WT_2_liver,WT_3_liver")],
            ["WT_1_liver,WT_2_liver,WT_3_liver"],
        ),
        ([make_fastqc_table("WT_1,WT_2", [100, 101])], ["WT_1,WT_2"]),
        ([make_fastqc_table("WT_1,WT_2,WT_3")], ["WT_1,WT_2,WT_3"]),
        (
            [make_aligner_table("WT_R1,WT_R2"), make_fastqc_table("WT_R1,WT_R2")],
            ["WT_R1,WT_R2"] * 2,
        ),
        # Lanes, and names that only look like them.
        ([make_aligner_table("A_S1_L001,A_S1_L002,B_S2_L001")], ["A_S1,A_S1,B_S2"]),
        ([make_aligner_table("A_S1_L001,B_S2_L001")], ["A_S1_L001,B_S2_L001"]),
        (
            [make_aligner_table("A,B"), make_fastqc_table("A_T1,A_T2,B_T1,B_T2", [1, 2, 3, 4])],
            ["A,B", "A,A,B,B"],
        ),
        ([make_aligner_table("worm_L1,worm_L2,fly_L1,fly_L2")], ["worm_L1,worm_L2,fly_L1,fly_L2"]),
        ([make_aligner_table("mouse_L001,mouse_L002")], ["mouse_L001,mouse_L002"]),
        # Libraries that differ by a word.
        ([make_aligner_table("x,x_trimmed,y")], ["x,x_trimmed,y"]),
        (
            [make_aligner_table("m_raw,m_filtered"), make_fastqc_table("m_raw,m_filtered")],
            ["m_raw,m_filtered"] * 2,
        ),
        (
            [make_aligner_table("WT,KO,HET"), make_aligner_table("WT,KO,HET,WT_heat")],
            ["WT,KO,HET", "WT,KO,HET,WT_heat"],
        ),
        (
            [make_aligner_table("007,1e5,NA,17"), make_aligner_table("17.0")],
            ["007,1e5,NA,17", "17"],
        ),
        (
            [make_aligner_table("A_hg38,B_hg38"), make_fastqc_table("A_reads,B_reads")],
            ["A_hg38,B_hg38"] * 2,
        ),
        (
            [
                make_aligner_table("A,A._STARpass1"),
                make_fastqc_table("A,A_I1_001,Undetermined_S0_R1_001"),
            ],
            ["A", "A"],
        ),
    ],
)
def test_join_names_groups_rows_by_sample(tables, expected):
    assert join_sample_names(*tables) == expected


library_names = st.lists(
    st.from_regex(r"[A-K]{1,2}\d(_[1-3])?", fullmatch=True), min_size=1, unique=True
)


@given(library_names, st.sampled_from(["_{}", "_R{}", "_R{}_001", "_{0}_val_{0}"]))
def test_mate_files_map_to_their_library(libraries, mate):
    files = {
        name + mate.format(number): (name, 1000 + index)
        for index, name in enumerate(libraries)
        for number in (1, 2)
    }
    reads = NamedTable(list(files), True, {file: count for file, (_, count) in files.items()})
    logs = NamedTable([f"{name}.Log.final.out" for name in libraries])
    by_file, by_log = join_names([reads, logs])
    assert [row.sample for row in by_log.values()] == libraries
    assert [row.sample for row in by_file.values()] == [name for name, _ in files.values()]


def test_match_names_accepts_affix_on_either_side():
    assert match_names(["a/S1.bam", "a/S10.bam"], ["S10", "S1"]) == {
        "a/S1.bam": "S1",
        "a/S10.bam": "S10",
    }
    assert match_names(["A", "B"], ["A_S1_L001", "B_S2_L001"]) == {
        "A": "A_S1_L001",
        "B": "B_S2_L001",
    }
    assert match_names(["WT"], ["WT_1", "WT_2"]) == {}
    assert match_names(["S1", "S2", "S3_old"], ["S1", "S2", "S3"]) == {"S1": "S1", "S2": "S2"}


def test_only_file_names_are_normalized_in_matrix_headers():
    headers = ["a_sorted", "b_sorted", "bam/c.bam", "run1/d.bam", "run2/d.bam"]
    assert list(infer_sample_names(headers).values()) == [*headers[:2], "c", *headers[3:]]
