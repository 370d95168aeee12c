from pathlib import Path

import pytest
from crafted_alignments import format_sam_row, write_bam
from xopen import xopen

from rnaverdict.cli import main
from rnaverdict.readers.config import read_yaml, resolve_config
from rnaverdict.readers.sheet.samples import read_sheet


def test_a_draft_pairs_mates_and_lanes_but_not_replicates(tmp_path, capsys):
    headers_by_file = {
        **{f"A_S1_L00{lane}_{r}_001.fastq": "@a" for lane in (1, 2) for r in ("R1", "R2", "I1")},
        "Undetermined_S0_L001_R1_001.fastq": "@u",
        "SRR1_1.fq": "@SRR1.1 x/1",
        "SRR1_2.fq": "@SRR1.1 x/2",
        "ctrl_1.fq": "@one",
        "ctrl_2.fq": "@another",
        "B_R1.fq": "@b",
        "monday/reads.fq": "@m",
        "tuesday/reads.fq": "@t",
    }
    for name, header in headers_by_file.items():
        path = tmp_path / "my reads" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{header}\nA\n+\nI\n")
    project = tmp_path / "project"
    assert main(["init", str(project), "--fastq-dir", str(tmp_path / "my reads")]) == 0

    config = resolve_config(read_yaml(project / "config.yaml"), project)
    assert config["samples"] == str(project / "samples.tsv")
    lanes = {s.name: [len(lane) for lane in s.lanes] for s in read_sheet(project / "samples.tsv")}
    single_end_names = ("ctrl_1", "ctrl_2", "B", "monday/reads", "tuesday/reads")
    assert lanes == {"A": [2, 2], "SRR1": [2], **{name: [1] for name in single_end_names}}
    assert "Undetermined" in capsys.readouterr().out


def test_init_never_overwrites(tmp_path, capsys):
    (tmp_path / "samples.tsv").write_text("mine")
    assert main(["init", str(tmp_path)]) == 1
    assert "exists already" in capsys.readouterr().err
    assert (tmp_path / "samples.tsv").read_text() == "mine"


def write_reads(directory, *names, header="@r", read_length=50):
    directory.mkdir(parents=True, exist_ok=True)
    for name in names:
        with xopen(directory / name, "wt", threads=0) as stream:
            stream.write(f"{header}\n{'A' * read_length}\n+\n{'I' * read_length}\n")


def run_init(project, *directories):
    options = [
        argument for directory in directories for argument in ("--fastq-dir", str(directory))
    ]
    assert main(["init", str(project), *options]) == 0
    sheet = resolve_config(read_yaml(project / "config.yaml"), project)["samples"]
    return {sample.name: sample for sample in read_sheet(Path(sheet))}


def get_file_names(samples):
    return {name: [path.name for path in sample.files] for name, sample in samples.items()}


@pytest.mark.parametrize(
    ("mates", "excluded"),
    [
        ("x_R1_val_1.fq.gz x_R2_val_2.fq.gz", "x_R1_unpaired_1.fq.gz"),
        ("x_S1_L001_R1_001_val_1.fq x_S1_L001_R2_001_val_2.fq", ""),
        ("x_1_val_1.fq x_2_val_2.fq", ""),
        ("x_val_1.fq x_val_2.fq", ""),
        ("x_1P.fq x_2P.fq", "x_1U.fq x_2U.fq"),
        ("x_forward_paired.fq x_reverse_paired.fq", "x_forward_unpaired.fq"),
        ("x_1.fastp.fastq.gz x_2.fastp.fastq.gz", ""),
        ("x.R1.trimmed.fastq.zst x.R2.trimmed.fastq.zst", ""),
        ("x_pass_1.fastq x_pass_2.fastq", ""),
        ("x_1.fastq x_3.fastq", "x.fastq"),
        ("x_R1.fq x_R2.fq", "x_UMI.fq x_I1.fq"),
        ("x_R1_umi.fq x_R2_umi.fq", ""),
        ("x_read1.fq x_read2.fq", ""),
        ("xR1.fq xR2.fq", ""),
    ],
)
def test_mates_are_paired_for_common_naming_schemes(tmp_path, capsys, mates, excluded):
    write_reads(tmp_path / "fq", *mates.split(), *excluded.split())
    assert get_file_names(run_init(tmp_path, tmp_path / "fq")) == {"x": mates.split()}
    output = capsys.readouterr().out
    assert all(name in output for name in excluded.split())


@pytest.mark.parametrize(("umi", "expected_mates"), [("R2", ["R1", "R3"]), ("R1", ["R2"])])
def test_umi_read_is_detected_by_length(tmp_path, capsys, umi, expected_mates):
    names = [f"x_{read}_001.fq" for read in expected_mates]
    write_reads(tmp_path / "fq", *names)
    write_reads(tmp_path / "fq", f"x_{umi}_001.fq", read_length=11)
    assert get_file_names(run_init(tmp_path, tmp_path / "fq")) == {"x": names}
    assert f"x_{umi}_001.fq" in capsys.readouterr().out


def test_ambiguous_files_are_not_merged_and_are_reported(tmp_path, capsys):
    write_reads(tmp_path / "fq", "a_R1.fq", "a_R2.fq", "a_R1_val_1.fq", "a_R2_val_2.fq", "wt_R1.fq")
    write_reads(tmp_path / "fq", "wt_R2.fq", "b_R2.fq", header="@another")
    assert set(run_init(tmp_path, tmp_path / "fq")) == {"a", "a_val", "wt_R1", "wt_R2", "b_R2"}
    output = capsys.readouterr().out
    assert "raw and trimmed: 'a'" in output and "wt_R1.fq" in output and "b_R2.fq" in output


def test_three_numbered_files_are_replicates_despite_equal_read_names(tmp_path):
    write_reads(tmp_path / "fq", "c_1.fq", "c_2.fq", "c_3.fq")
    assert set(run_init(tmp_path, tmp_path / "fq")) == {"c_1", "c_2", "c_3"}


def test_all_directories_are_searched_without_duplicates(tmp_path):
    for run in ("one", "two"):
        write_reads(tmp_path / run / "fastq", f"{run}.fq", "both.fq")
    (tmp_path / "one" / "loop").symlink_to(tmp_path / "one")
    samples = run_init(
        tmp_path / "p", tmp_path / "one", tmp_path / "two", tmp_path / "two" / "fastq"
    )
    assert set(samples) == {"one", "two", "one/fastq/both", "two/fastq/both"}


@pytest.mark.parametrize(
    ("header", "batch"),
    [
        ("@NS500173:498:HHKKTBGXB:1:11101:25626:5166 1:N:0:GCCAATAT", "HHKKTBGXB"),
        ("@SRR1.1 M0:4:000000000-A3B4C:1:1101:15:13:ACGT/1", "000000000-A3B4C"),
        ("@HWI-EAS407_0126:7:69:8824:1057/2", "HWI-EAS407_0126"),
        ("@V300012345L1C001R0010000001/1", "V300012345"),
        ("@SRR1552447.1", ""),
    ],
)
def test_the_batch_is_the_flow_cell(tmp_path, header, batch):
    write_reads(tmp_path / "fq", "x.fq", header=header)
    assert run_init(tmp_path, tmp_path / "fq")["x"].metadata["batch"] == batch


def test_bams_are_listed_unless_their_sample_has_reads(tmp_path, capsys):
    write_reads(tmp_path / "d", "a.fq")
    names = "a.sorted.bam", "b.Aligned.out.bam", "b.Aligned.toTranscriptome.out.bam", "c.bam"
    for name in names:
        write_bam(tmp_path / "d" / name, [format_sam_row("M:1:FC7:1:2:3:4", 0, 1, "10M")])
    samples = run_init(tmp_path, tmp_path / "d")
    assert get_file_names(samples) == {"a": ["a.fq"], "b": [names[1]], "c": ["c.bam"]}
    assert samples["c"].metadata["batch"] == "FC7"
    assert "a.sorted.bam" in capsys.readouterr().out


def test_extending_sheet_preserves_user_edits(tmp_path, capsys):
    reads, sheet = tmp_path / "runs", tmp_path / "samples.tsv"
    write_reads(reads / "1", "a_L001_R1.fq", "b.fq", "unwanted.fq")
    run_init(tmp_path, reads)
    edited = (
        "\ufeffOur study\r\nRIN;Sample;FASTQ_1;Batch\r\n"
        '7,5;"Müller; liver";runs/1/a_L001_R1.fq;May\r\n\r\n8;b;runs/1/b.fq;May'
    ).encode()
    sheet.write_bytes(edited)
    write_reads(reads / "1", "a_L002_R1.fq")
    write_reads(reads / "2", "b.fq", "c_R1.fq", "c_R2.fq", header="@M:1:FC2:1:2:3:4")

    samples = run_init(tmp_path, reads)

    assert sheet.read_bytes().startswith(edited.replace(b"Batch", b"Batch;fastq_2"))
    assert {name: (len(s.files), s.metadata["batch"]) for name, s in samples.items()} == {
        "Müller; liver": (2, "May"),
        "b": (1, "May"),
        "2/b": (1, "FC2"),
        "c": (2, "FC2"),
    }
    assert "deleted from the sheet: 'runs/1/unwanted.fq'" in capsys.readouterr().out
    extended = sheet.read_bytes()
    run_init(tmp_path, reads)
    assert sheet.read_bytes() == extended


def test_lanes_with_different_sample_numbers_are_reported(tmp_path, capsys):
    write_reads(tmp_path / "fq", "wt_S1_L001_R1_001.fq", "wt_S2_L001_R1_001.fq")
    run_init(tmp_path, tmp_path / "fq")
    assert "different numbers (_S1, _S2): 'wt'" in capsys.readouterr().out


def test_non_utf8_file_name_is_excluded(tmp_path, capsys):
    write_reads(tmp_path / "fq", "a.fq", "M\udcfcller.fq")
    assert set(run_init(tmp_path, tmp_path / "fq")) == {"a"}
    assert "ller.fq" in capsys.readouterr().out
