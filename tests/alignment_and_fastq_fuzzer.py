"""Mutation fuzzer for small files. Any outcome but a result or an input error is a failure.

Usage: NUMBA_BOUNDSCHECK=1 python tests/alignment_and_fastq_fuzzer.py ROUNDS [SEED]
"""

import bz2
import gzip
import io
import json
import lzma
import random
import sys
import tempfile
from collections import Counter
from functools import partial
from itertools import chain
from pathlib import Path

import pysam
from crafted_alignments import (
    generate_edge_case_annotation,
    generate_edge_case_fragments,
    make_features,
    write_bam,
)
from planted_reads import generate_bases

from rnaverdict.measure.alignments import scan_any_bam
from rnaverdict.measure.alignments.bgzf import END_MARKER, write_blocks
from rnaverdict.measure.fastq.adapter_lists import ADAPTERS, reverse_complement
from rnaverdict.measure.intake import Intake
from rnaverdict.measure.screen.attribution import FIRST_ORGANISM, HOST_RRNA, ORGANISMS_FILE
from rnaverdict.measure.screen.bam import BamScreen
from rnaverdict.measure.screen.kmers import KmerTable, encode_entries, extract_kmers
from rnaverdict.measure.trimming import Trimmer
from rnaverdict.schema.errors import InputError
from rnaverdict.steps.align import iter_trimmed_reads

BOUNDARY_VALUES = (b"\0", b"\1", b"\xff", bytes(4), b"\xff" * 4, b"\xff\xff\xff\x7f", b"\0\0\0\x80")
BOUNDARY_VALUES += (b"\n", b"\r", b"\n\n", b"@", b"\n+\n", b" ", b"n", b"~")
RRNA, MICROBE = generate_bases(700, 1), generate_bases(700, 2)
ADAPTER = b"AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC"


def mutate_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(0, 3)):
        offset = rng.randrange(len(data))
        replacement = rng.choice(
            [rng.choice(BOUNDARY_VALUES), rng.randbytes(1), bytes([data[offset] ^ 1])]
        )
        data[offset : offset + (len(replacement) if rng.random() < 0.95 else rng.randrange(9))] = (
            replacement
        )
    return bytes(data[: rng.randrange(len(data))] if rng.random() < 0.03 else data)


def write_small_index(directory):
    owners = (RRNA, HOST_RRNA), (MICROBE, FIRST_ORGANISM)
    KmerTable.from_entries(
        *(encode_entries(extract_kmers(bases), owner) for bases, owner in owners)
    ).save(directory)
    (directory / ORGANISMS_FILE).write_text(
        json.dumps({"digest": "", "organisms": [["M", "bacterium"]]})
    )
    return directory


def generate_edge_case_library(rng):
    """Return each mate's records, with boundary lengths, tails, adapters, Ns and any score."""
    lengths = rng.sample(
        [0, 1, 11, 12, 13, 23, 24, 25, 26, 40, 75, 150, 324, 650], rng.randint(1, 3)
    )
    start = rng.choice([b"", b"", b"T" * 20, b"TATAGGGC"])
    scores = rng.choice([b"F", b"?", b"!#+F~", b"Bh"])
    mates = [[] for _ in range(rng.randint(1, 2))]
    for number in range(rng.choice([1, 2, 7, 130])):
        source = rng.choice([RRNA, MICROBE, b"A" * 99, b"N" * 99, b"AC" * 99, b"G" * 99])
        insert = source[rng.randrange(50) :][: rng.choice([0, 22, 60, 700])]
        for records, strand in zip(mates, (insert, reverse_complement(insert)), strict=False):
            umi = bytes(rng.choices(b"ACGT", k=len(start) % 10))
            bases = (umi + start + strand + ADAPTER + b"G" * 650)[: rng.choice(lengths)]
            read_scores = bytes(rng.choices(scores, k=len(bases)))
            records.append(b"@r%d\n%s\n+\n%s\n" % (number, bases, read_scores))
    return [chain.from_iterable(zip(*mates, strict=True))] if rng.random() < 0.2 else mates


def fuzz_fastq(directory, trimmer, rng):
    lane = []
    for mate, records in enumerate(generate_edge_case_library(rng)):
        text = b"".join(records)
        compress = rng.choice([bytes] * 6 + [gzip.compress, bz2.compress, lzma.compress])
        lane.append(directory / f"{mate}.fq")
        lane[-1].write_bytes(mutate_bytes(compress(text), rng) if rng.random() < 0.5 else text)
    intake = Intake([lane], rng.choice([None, 5]), 0, directory)
    for texts in iter_trimmed_reads(intake, trimmer):
        for lines in (text.tobytes().split(b"\n") for text in texts):
            assert list(map(len, lines[1::4])) == list(map(len, lines[3::4]))
            assert not b"".join(lines[1::4]).strip(b"ACGTN")
    assert not intake.summary.fault or str(directory) in intake.summary.fault
    json.dumps(intake.summary.metrics, allow_nan=False)
    return not intake.summary.fault


def fuzz_alignments(directory, original, rng):
    data, file = mutate_bytes(original, rng), io.BytesIO()
    if original.startswith(b"BAM"):  # under valid checksums, or the records would not be reached
        write_blocks(file, data)
        data = file.getvalue() + END_MARKER
    (directory / "mutated").write_bytes(data)
    try:
        scan = scan_any_bam(
            directory / "mutated", directory, directory, None, None, partial(BamScreen, directory)
        )
    except InputError as error:
        assert "mutated" in str(error)
        return False
    assert scan.counts["forward"].sum() <= scan.unique <= scan.fragments
    return True


def generate_alignment_files(directory):
    """Return uncompressed BAMs, unsorted and sorted, and CRAMs that need no genome."""
    bams, crams, output_path = [], [], directory / "out"
    for seed in range(20):
        rows = chain.from_iterable(
            generate_edge_case_fragments(seed, 1 + seed % 5, paired=seed % 4 > 0)
        )
        bam = write_bam(directory / "a.bam", rows)
        pysam.sort("-o", str(directory / "sorted.bam"), str(bam))
        bams += [gzip.decompress(path.read_bytes()) for path in (bam, directory / "sorted.bam")]
        pysam.view("-O", "cram,no_ref", "-o", str(output_path), str(bam), catch_stdout=False)
        crams.append(output_path.read_bytes())
    return bams, crams


def main(directory, rounds, seed=1):
    write_small_index(make_features(directory, generate_edge_case_annotation(3)))
    (bams, crams), trimmer = generate_alignment_files(directory), Trimmer(ADAPTERS)
    rng, outcomes = random.Random(seed), Counter()
    for _ in range(rounds):
        for kind, is_measured in (
            ("FASTQ", fuzz_fastq(directory, trimmer, rng)),
            ("BAM", fuzz_alignments(directory, rng.choice(bams), rng)),
            ("CRAM", fuzz_alignments(directory, rng.choice(crams), rng)),
        ):
            outcomes[f"{kind} {'measured' if is_measured else 'refused'}"] += 1
    modules = [module for name, module in sys.modules.items() if name.startswith("rnaverdict.")]
    for name, value in chain.from_iterable(vars(module).items() for module in modules):
        assert len(getattr(value, "signatures", ())) <= 1, f"{name} was given two sets of types"
    print(json.dumps(outcomes))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), *map(int, sys.argv[1:]))
