"""Genomes and libraries with known sequences in them, for the screen's tests and benchmarks."""

import numpy as np

from rnaverdict.measure.intake import Intake
from rnaverdict.measure.reference import write_annotation
from rnaverdict.measure.screen.index import write_index
from rnaverdict.readers.annotation.genome import read_fasta, read_fasta_contigs

BASES = np.frombuffer(b"ACGT", np.uint8)
COMPLEMENT = bytes.maketrans(b"ACGT", b"TGCA")


def read_public_sequences(data):
    files = sorted((data / "sequences").glob("*.fa.gz"))
    return {header.split()[0]: bases for file in files for header, bases in read_fasta(file)}


def select_by_prefix(sequences, *prefixes):
    """Return the sequences whose names, such as Mus_musculus|18S|..., start with `prefixes`."""
    return [sequences[name] for prefix in prefixes for name in sequences if name.startswith(prefix)]


def generate_bases(length, seed=0):
    return np.random.default_rng([seed, length]).choice(BASES, length).tobytes()


def add_substitutions(bases, rate, rng):
    letters = np.frombuffer(bases, np.uint8).copy()
    error_positions = np.flatnonzero(rng.random(len(letters)) < rate)
    letters[error_positions] = BASES[
        (
            np.searchsorted(BASES, letters[error_positions])
            + rng.integers(1, 4, len(error_positions))
        )
        % 4
    ]
    return letters.tobytes()


def write_fasta(path, records):
    path.write_bytes(b"".join(b">%s\n%s\n" % (name.encode(), records[name]) for name in records))
    return path


def make_index(directory, contigs, genes=(), **options):
    """Write an index. `genes` are (contig, start, end, biotype); contig 1 has a coding gene."""
    directory.mkdir(parents=True, exist_ok=True)
    fasta = write_fasta(directory / "genome.fa", contigs)
    rows = [
        f'{contig}\tx\texon\t{start + 1}\t{end}\t.\t+\t.\tgene_id "g{i}"; transcript_id "t{i}"; '
        f'gene_biotype "{biotype}";\n'
        for i, (contig, start, end, biotype) in enumerate(
            [(next(iter(contigs)), 0, 500, "protein_coding"), *genes]
        )
    ]
    (directory / "given.gtf").write_text("".join(rows))
    parsed = directory / "parsed.json"
    write_annotation(
        directory / "given.gtf", read_fasta_contigs(fasta), directory / "genes.gtf", parsed
    )
    write_index(fasta, parsed, directory, **options)
    return directory


def write_library(directory, parts, *, mates=2, length=75, errors=0.005, seed=0):
    """Write one lane from `parts`, (sequences, fragment count) pairs, sampled by length."""
    rng, fragments = np.random.default_rng(seed), []
    for sequences, count in parts:
        lengths = np.array([len(bases) for bases in sequences])
        for number in rng.choice(len(sequences), count, p=lengths / lengths.sum()):
            insert = min(2 * length + 30, lengths[number])
            start = rng.integers(lengths[number] - insert + 1)
            bases = sequences[number][start : start + insert]
            strands = bases, bases[::-1].translate(COMPLEMENT)
            fragments.append(strands[:: rng.choice([-1, 1])])
    order = rng.permutation(len(fragments))
    directory.mkdir(parents=True, exist_ok=True)
    lane = [directory / f"reads_{mate + 1}.fastq" for mate in range(mates)]
    for mate, path in enumerate(lane):
        reads = (add_substitutions(fragments[i][mate][:length], errors, rng) for i in order)
        records = (b"@r%d\n%s\n+\n%s\n" % (i, r, b"F" * len(r)) for i, r in enumerate(reads))
        path.write_bytes(b"".join(records))
    return lane


def run_screen(lane, index, preview=None):
    intake = Intake([lane], preview, 0, index)
    for _ in intake:
        pass
    return intake.summary


def get_contaminant_pcts(summary):
    table = summary.arrays["contaminants"]
    return dict(zip(table["organism"], table["pct"], strict=True))
