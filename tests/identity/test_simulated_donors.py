"""The read simulator's donors and sample swaps, verified from the FASTQ files independently."""

from collections import Counter

import pandas as pd
import pysam
import pytest

from rnaverdict.schema.errors import InputError
from rnaverdict.simulate.reads import simulate_reads

PLAN = """sample,fault,strength,other,subject,sex,mother,father,lanes
mum,,,,M,female
dad,,,,D,male,,,2
child,,,,C,female,M,D
swapped,swap,,dad,M,female
mixed,mixture,0.3,dad,M,female
topped,wrong_lane,0.25,dad,M,female
copy,same_library,0.5,mum,C,female
mislisted,sex_mismatch,,,D,male
"""
K, DEPTH = 25, 10_000


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("donors")
    (directory / "plan.csv").write_text(PLAN)
    simulate_reads(directory, seed=3, plan=directory / "plan.csv", genes=20, fragments=DEPTH)
    return directory


def read_sequences(directory, name):
    return [read.sequence for read in pysam.FastxFile(directory / f"reads/{name}_2.fastq.gz")]


def count_kmers(sequences):
    return Counter(read[i : i + K] for read in sequences for i in range(len(read) - K))


def test_reads_carry_the_alleles_of_their_true_source(directory):
    mother_kmers, father_kmers = (
        count_kmers(read_sequences(directory, "mum")),
        count_kmers(read_sequences(directory, "dad") + read_sequences(directory, "lane2/dad")),
    )
    # K-mers with an allele that one parent has and the other lacks.
    paternal_kmers, maternal_kmers = (
        [kmer for kmer, count in own.items() if count >= 25 and kmer not in other]
        for own, other in ((father_kmers, mother_kmers), (mother_kmers, father_kmers))
    )

    def get_paternal_fraction(name):
        kmer_counts = count_kmers(read_sequences(directory, name))
        paternal = sum(kmer_counts[kmer] for kmer in paternal_kmers) / sum(
            father_kmers[kmer] for kmer in paternal_kmers
        )
        return paternal / (
            paternal
            + sum(kmer_counts[k] for k in maternal_kmers)
            / sum(mother_kmers[k] for k in maternal_kmers)
        )

    expected = {"topped": 0, "copy": 0, "swapped": 1, "lane2/topped": 1, "mixed": 0.3}
    assert {name: get_paternal_fraction(name) for name in expected} == pytest.approx(
        expected, abs=0.1
    )
    assert 0.15 < get_paternal_fraction("child") < 0.5  # the mitochondrion is the mother's alone


def test_sheet_and_xist_counts_follow_the_plan(directory):
    sheet = pd.read_csv(directory / "samples.tsv", sep="\t", index_col="sample")
    assert sheet.loc["dad", "fastq_1"].tolist() == [
        "reads/dad_1.fastq.gz",
        "reads/lane2/dad_1.fastq.gz",
    ]
    assert sheet.loc[["swapped", "mislisted"], "sex"].tolist() == ["female", "female"]
    xist = next(row for row in (directory / "genes.gtf").read_text().splitlines() if "XIST" in row)
    counts = pd.read_csv(directory / "true_counts.tsv", sep="\t", index_col=0).loc[
        xist.split('"')[1]
    ]
    assert counts.index[counts == 0].tolist() == ["dad", "swapped", "mislisted"]
    assert len(read_sequences(directory, "copy")) == round(
        len(read_sequences(directory, "mum")) / 2
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,swap,,,A", "needs a second party"),
        ("a,mixture,,b", "Give the sample a subject"),
        ("a,same_library,,a", "a library of its own"),
        ("a,sex_mismatch", "needs the true sex"),
        ("a,,,,A,,B", "Give all three"),
        ("a,,,,A,,A,B", "has a loop"),
    ],
)
def test_invalid_plan_is_rejected(tmp_path, rows, message):
    (tmp_path / "plan.csv").write_text(f"{PLAN.splitlines()[0]}\n{rows}\n")
    with pytest.raises(InputError, match=f"row 2: .*{message}"):
        simulate_reads(tmp_path / "out", plan=tmp_path / "plan.csv")
