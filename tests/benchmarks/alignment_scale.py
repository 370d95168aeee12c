"""Time and memory with a synthetic annotation of human size, at 2 and 20 million pairs.

Usage: python tests/benchmarks/alignment_scale.py

The alignments are synthetic, spread evenly over all genes, and streamed uncompressed as STAR's are.
Helper processes generate them, so that their memory is not counted.
"""

import struct
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
from alignment_pass import SCAN_SCRIPT
from isal import isal_zlib
from timing import time_command

CONTIGS = {f"chr{number}": 130_000_000 for number in range(1, 25)}
GENES, GENES_PER_CONTIG, GENE_SPACING = 60_000, 2_500, 50_000
ISOFORMS, EXONS_IN_GENE, EXON_BASES, INTRON_BASES = 4, 8, 300, 3_000
READ_BASES, PAIRS_PER_BATCH, BLOCK_BYTES = 100, 100_000, 0xFF00
PAIRS = 2_000_000, 20_000_000

BAM_RECORD_DTYPE = np.dtype(
    [
        *[(name, "<i4") for name in ("size", "contig", "position")],
        *[("name_length", "u1"), ("mapq", "u1"), ("bin", "<u2")],
        *[("cigar_length", "<u2"), ("flag", "<u2")],
        *[(name, "<i4") for name in ("length", "mate_contig", "mate_position", "span")],
        *[("name", "S24"), ("cigar", "<u4", 3)],
        *[("bases", "u1", READ_BASES // 2), ("qualities", "u1", READ_BASES), ("tags", "S16")],
    ]
)
IMPORT_PREAMBLE = (
    "from pathlib import Path; import sys; from rnaverdict.measure.reference import *; "
)


def write_gtf(path):
    """Write a GTF in GENCODE's layout, with its long attributes and a CDS row for each exon."""
    with Path(path).open("w") as file:
        for gene in range(GENES):
            contig, slot = divmod(gene, GENES_PER_CONTIG)
            biotype = "protein_coding" if gene % 1000 else "rRNA"
            for isoform in range(ISOFORMS):
                attributes = (
                    f'gene_id "ENSG{gene:011}.1"; transcript_id "ENST{gene:09}{isoform:02}.1"; '
                    f'gene_type "{biotype}"; gene_name "G{gene}"; ' + 'tag "basic"; ' * 20
                )
                for exon in set(range(EXONS_IN_GENE)) - {isoform + 1}:
                    start = slot * GENE_SPACING + exon * (EXON_BASES + INTRON_BASES)
                    location = f"{start + 1}\t{start + EXON_BASES}\t.\t{'+-'[gene % 2]}\t."
                    for kind in ("exon", "CDS"):
                        file.write(f"chr{contig + 1}\tmade\t{kind}\t{location}\t{attributes}\n")


def simulate_pairs(rng, first_number):
    """Return BAM records: read 1 lies in an exon, and read 2 is spliced from it to the next."""
    pairs = np.zeros((PAIRS_PER_BATCH, 2), BAM_RECORD_DTYPE)
    contig, slot = np.divmod(rng.integers(GENES, size=PAIRS_PER_BATCH), GENES_PER_CONTIG)
    exon = rng.integers(EXONS_IN_GENE - 1, size=PAIRS_PER_BATCH)
    exon_start = slot * GENE_SPACING + exon * (EXON_BASES + INTRON_BASES)
    overhang = rng.integers(1, READ_BASES, size=PAIRS_PER_BATCH)
    pairs["position"][:, 0] = exon_start + rng.integers(
        EXON_BASES - READ_BASES, size=PAIRS_PER_BATCH
    )
    pairs["position"][:, 1] = exon_start + EXON_BASES - overhang
    pairs["cigar"][:, 0] = 2 << 4 | 4, (READ_BASES - 4) << 4, 2 << 4 | 4
    spliced = (
        overhang << 4,
        np.full_like(overhang, INTRON_BASES << 4 | 3),
        READ_BASES - overhang << 4,
    )
    pairs["cigar"][:, 1] = np.column_stack(spliced)
    pairs["contig"] = pairs["mate_contig"] = contig[:, None]
    pairs["mate_position"] = pairs["position"][:, ::-1]
    pairs["name"] = (10**15 + first_number + np.arange(PAIRS_PER_BATCH)).astype("S24")[:, None]
    pairs["size"], pairs["name_length"], pairs["cigar_length"] = (
        BAM_RECORD_DTYPE.itemsize - 4,
        24,
        3,
    )
    pairs["mapq"], pairs["flag"], pairs["length"] = 255, (99, 147), READ_BASES
    pairs["bases"], pairs["qualities"], pairs["tags"] = 0x12, 37, b"NHC\1HIC\1ASC\xc6nMC\1"
    return pairs.tobytes()


def write_blocks(data):
    for start in range(0, len(data), BLOCK_BYTES):
        part = data[start : start + BLOCK_BYTES]
        stored = zlib.compress(part, level=0, wbits=-15)
        head = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(stored) + 25)
        sys.stdout.buffer.write(
            head + stored + struct.pack("<II", isal_zlib.crc32(part), len(part))
        )


def stream_bam(pairs):
    from rnaverdict.measure.alignments.bgzf import END_MARKER

    header = b"BAM\1" + struct.pack("<ii", 0, len(CONTIGS))
    for name, length in CONTIGS.items():
        header += struct.pack(f"<i{len(name) + 1}si", len(name) + 1, name.encode(), length)
    write_blocks(header)
    rng = np.random.default_rng(1)
    for first_number in range(0, int(pairs), PAIRS_PER_BATCH):
        write_blocks(simulate_pairs(rng, first_number))
    sys.stdout.buffer.write(END_MARKER)


def main():
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        subprocess.run([sys.executable, __file__, "write_gtf", directory / "given.gtf"], check=True)
        steps = {
            "annotation: read and rewrite": (
                f"write_annotation(Path('given.gtf'), {CONTIGS}, Path('genes.gtf'), Path('parsed'))"
            ),
            "annotation: derive the features": (
                "write_features(Path('parsed'), Path(), "
                "rrna_intervals=None, gene_body_bed=None, mito_contig=None)"
            ),
        }
        for label, call in steps.items():
            time_command(label, [sys.executable, "-c", IMPORT_PREAMBLE + call], cwd=directory)
        # The first, small run warms numba's cache.
        for pairs in (PAIRS_PER_BATCH, *PAIRS):
            producer_command = [sys.executable, __file__, "stream_bam", str(pairs)]
            with subprocess.Popen(producer_command, stdout=subprocess.PIPE) as producer:
                scan = [sys.executable, "-c", SCAN_SCRIPT, "-", directory]
                time_command(f"alignment pass, {pairs:,} pairs", scan, stdin=producer.stdout)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        {"write_gtf": write_gtf, "stream_bam": stream_bam}[sys.argv[1]](sys.argv[2])
    else:
        main()
