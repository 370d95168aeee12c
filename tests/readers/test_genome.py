import gzip

import pysam
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnaverdict.readers.annotation import genome
from rnaverdict.schema.errors import InputError


@given(
    st.lists(st.text("ACGTn", min_size=1, max_size=90), min_size=1, max_size=5),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(30, 70),
)
def test_contigs_and_copy_do_not_depend_on_chunks(
    tmp_path_factory, sequences, line_end, chunk_size
):
    directory = tmp_path_factory.mktemp("genome")
    lines = []
    for number, bases in enumerate(sequences):
        lines += [f">chr{number} a >note", *(bases[i : i + 20] for i in range(0, len(bases), 20))]
    (directory / "g.fa.gz").write_bytes(gzip.compress(line_end.join(lines).encode()))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(genome, "CHUNK_CHARACTERS", chunk_size)
        contigs = genome.read_fasta_contigs(directory / "g.fa.gz")
        genome.copy_fasta(directory / "g.fa.gz", directory / "copy.fa")
    assert contigs == {f"chr{number}": len(bases) for number, bases in enumerate(sequences)}
    with pysam.FastxFile(str(directory / "copy.fa")) as copy:
        assert [contig.sequence for contig in copy] == [bases.upper() for bases in sequences]


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "not a FASTA"), ("chr1\tgene\n>a\nAC\n", "not a FASTA"), (">a\nA\n>a\nC\n", "repeated")],
)
def test_invalid_fasta_is_rejected(tmp_path, text, message):
    (tmp_path / "g.fa").write_text(text)
    with pytest.raises(InputError, match=message):
        genome.read_fasta_contigs(tmp_path / "g.fa")


def test_contigs_come_from_the_first_readable_bam(tmp_path):
    (tmp_path / "bad.bam").write_text("not a BAM")
    pysam.AlignmentFile(
        tmp_path / "good.bam", "wb", reference_names=["1", "MT"], reference_lengths=[600_000_000, 9]
    ).close()
    contigs = genome.read_bam_contigs([tmp_path / "bad.bam", tmp_path / "good.bam"])
    assert contigs == {"1": 600_000_000, "MT": 9}


@pytest.mark.parametrize(
    ("version", "contigs", "message"),
    [("20201", {"1": 10}, "format 20201"), ("2.7.4a", {"1": 11}, "another genome")],
)
def test_incompatible_star_index_is_rejected(tmp_path, version, contigs, message):
    with pytest.raises(InputError, match="not a whole STAR index"):
        genome.check_star_index(tmp_path, contigs, tmp_path / "g.fa")
    for name in genome.STAR_INDEX_FILES:
        (tmp_path / name).touch()
    (tmp_path / "genomeParameters.txt").write_text(f"### STAR\nversionGenome\t{version}\n")
    (tmp_path / "chrNameLength.txt").write_text("1\t10\n")
    with pytest.raises(InputError, match=message):
        genome.check_star_index(tmp_path, contigs, tmp_path / "g.fa")
