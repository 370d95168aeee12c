import numpy as np
import pytest
from against_bbduk import get_bbduk_lengths, get_trimmer_lengths
from planted_reads import COMPLEMENT, add_substitutions, generate_bases, write_fasta

TRUSEQ = b"AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC", b"AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTGT"
INSERT = generate_bases(60)


def write_lane(directory, fragments):
    """Write a FASTQ per mate. Each of `fragments` has (bases, scores) for each mate."""
    lane = [directory / f"{mate}.fq" for mate in range(len(fragments[0]))]
    for mate, path in enumerate(lane):
        path.write_bytes(b"".join(b"@r\n%s\n+\n%s\n" % fragment[mate] for fragment in fragments))
    return lane


def add_high_scores(bases):
    return bases, b"F" * len(bases)


@pytest.mark.parametrize(
    ("read", "expected"),
    [
        (add_high_scores(INSERT), (60,)),
        (add_high_scores(INSERT + TRUSEQ[0]), (60,)),
        (add_high_scores(INSERT + b"AGATCGTAAGA"), (60,)),  # 11 bases with one miscall
        (add_high_scores(INSERT + TRUSEQ[0][:10]), (70,)),
        (add_high_scores(INSERT[:24] + TRUSEQ[0]), None),
        (add_high_scores(INSERT + b"A" + b"G" * 10), (61,)),
        (add_high_scores(INSERT + b"A" + b"G" * 9), (70,)),
        # BBDuk 39.01 overlooks this adapter because of its N, but not the next.
        (add_high_scores(b"TTTGTCCCTGNTGTCTCTTATACACA"), (26,)),
        (add_high_scores(INSERT + b"AGNTCGGAAGAGCACACGTCTGAAC"), (60,)),
        ((INSERT, b"F" * 50 + b"##F#######"), (50,)),
    ],
)
def test_single_read_is_trimmed_to_expected_length(tmp_path, read, expected):
    assert get_trimmer_lengths(write_lane(tmp_path, [(read,)])) == [expected]


def test_mate_overlap_trims_short_adapter(tmp_path):
    reverse_insert = INSERT[::-1].translate(COMPLEMENT)
    pair = add_high_scores(INSERT + TRUSEQ[0][:3]), add_high_scores(reverse_insert + TRUSEQ[1][:3])
    assert get_trimmer_lengths(write_lane(tmp_path, [pair])) == [(60, 60)]


def generate_edge_case_pairs(count, adapters, seed=0):
    """Yield pairs with short or repetitive inserts, low-quality ends, Ns, poly-G, unequal mates."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        length = rng.choice([50, 76, 100, 150])
        insert = generate_bases(rng.integers(1, length + 40), number)
        if rng.random() < 0.2:
            start = rng.integers(len(insert))
            insert = (insert[:start] + insert[-rng.integers(1, 30) :] * 200)[: len(insert)]
        mates = []
        for strand, adapter in zip(
            (insert, insert[::-1].translate(COMPLEMENT)), adapters, strict=True
        ):
            read_length = length - rng.integers(30) * (rng.random() < 0.2)
            bases = add_substitutions(
                (strand + adapter + b"G" * 150)[:read_length], rng.choice([0, 0.01, 0.04]), rng
            )
            bases = np.frombuffer(bases, np.uint8).copy()
            scores = rng.normal(
                36 - np.linspace(0, rng.choice([0, 0, 20, 40]), read_length), 5
            ).clip(2, 41)
            is_n = rng.random(read_length) < rng.choice([0, 0, 0, 0.02])
            bases[is_n], scores[is_n] = ord("N"), 2
            mates.append((bases.tobytes(), (scores + 33).astype(np.uint8).tobytes()))
        yield mates


def compute_agreement(actual_lengths, expected_lengths):
    assert len(set(expected_lengths)) > 50  # much was trimmed
    return np.mean(
        [
            actual == expected
            for actual, expected in zip(actual_lengths, expected_lengths, strict=True)
        ]
    )


def test_edge_case_pairs_match_bbduk(tmp_path):
    lane = write_lane(tmp_path, list(generate_edge_case_pairs(5000, TRUSEQ)))
    assert compute_agreement(get_trimmer_lengths(lane), get_bbduk_lengths(lane, tmp_path)) >= 0.999


def test_user_adapters_match_bbduk(tmp_path):
    adapters = {
        "long": generate_bases(58),
        "too short": generate_bases(19),
        "with N": b"ACGTN" + INSERT,
    }
    fasta = write_fasta(tmp_path / "adapters.fa", adapters)
    pairs = [
        *generate_edge_case_pairs(500, (adapters["long"], INSERT)),
        *generate_edge_case_pairs(500, [adapters["too short"]] * 2),
    ]
    lane = write_lane(tmp_path, pairs)
    assert (
        compute_agreement(
            get_trimmer_lengths(lane, fasta), get_bbduk_lengths(lane, tmp_path, fasta)
        )
        >= 0.999
    )


def test_real_pairs_match_bbduk(tmp_path, real_data):
    lane = sorted(real_data.glob("reads/arabidopsis/SRR446039_*"))
    assert compute_agreement(get_trimmer_lengths(lane), get_bbduk_lengths(lane, tmp_path)) >= 0.999
