"""User-supplied adapters."""

import pytest
from against_bbduk import get_trimmer_lengths
from planted_reads import generate_bases, write_fasta

from rnaverdict.measure.fastq.adapter_lists import check_adapters, read_probes, write_adapters
from rnaverdict.measure.fastq.adapters import AdapterFinder
from rnaverdict.measure.fastq.library import FastqLibrary
from rnaverdict.schema.errors import InputError

TRUSEQ, NOVEL = b"AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC", b"TTGCAGTACCGATAGGCTAACGTTCAGTCCA"


def write_reads(directory, adapters):
    reads = [generate_bases(40, seed) + adapter for seed, adapter in enumerate(adapters)]
    path = directory / "reads.fq"
    path.write_bytes(b"".join(b"@r\n%s\n+\n%s\n" % (read, b"F" * len(read)) for read in reads))
    return path


def test_each_adapter_counts_once_and_poly_a_is_ignored(tmp_path):
    user_adapters = {
        "without its A": TRUSEQ[1:],
        "other strand": b"ACACTCTTTCCCTACACGACGCTCTTCCGATCT",
        "poly-A": b"A" * 30,
        **{f"barcode {seed}": NOVEL + generate_bases(8, seed) for seed in range(3)},
        **{f"other {seed}": generate_bases(30, 1000 + seed) for seed in range(100)},
    }
    finder = AdapterFinder(read_probes(write_fasta(tmp_path / "a.fa", user_adapters)))
    planted = [TRUSEQ, NOVEL * 2, user_adapters["other 99"], b"A" * 30, b""]
    ((reads,),) = FastqLibrary([[write_reads(tmp_path, planted)]])
    assert finder.count_hits(reads) == 3
    assert finder.find_insert_lengths(reads).tolist() == [40, 40, 40, 70, 40]


def test_prefix_of_bundled_adapter_is_expanded_and_trimmed(tmp_path):
    user_adapters = write_fasta(tmp_path / "a.fa", {"illumina": TRUSEQ[:13], "own": NOVEL})
    assert check_adapters(user_adapters) == []
    write_adapters(user_adapters, tmp_path / "plain.fa", tmp_path / "probes.tsv")
    reads = write_reads(tmp_path, [TRUSEQ, NOVEL])
    assert get_trimmer_lengths([reads], tmp_path / "plain.fa") == [(40,), (40,)]
    assert (tmp_path / "probes.tsv").read_text().endswith("\tTTGCAGTACCGA\n")


def test_short_adapter_is_reported(tmp_path):
    (notice,) = check_adapters(write_fasta(tmp_path / "a.fa", {"stub": NOVEL[:22], "b": TRUSEQ}))
    assert "stub" in str(notice)
    with pytest.raises(InputError, match="at least 23 bases"):
        check_adapters(write_fasta(tmp_path / "a.fa", {"stub": NOVEL[:22]}))
    with pytest.raises(InputError, match="over 100,000 bases"):
        check_adapters(write_fasta(tmp_path / "a.fa", {"genome": generate_bases(100_001)}))
