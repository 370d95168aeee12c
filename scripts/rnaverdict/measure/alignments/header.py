"""A BAM's contigs, validated against the reference and mapped to the features' axis."""

from typing import NamedTuple

import numpy as np

from rnaverdict.measure.alignments.bgzf import BgzfReader, CorruptBamError
from rnaverdict.measure.alignments.features import Features
from rnaverdict.measure.alignments.tracks import CONTIG_GAP, compute_contig_origins
from rnaverdict.readers.annotation.check import contigs_match
from rnaverdict.schema.errors import InputError, format_name_list

MAX_TEXT_BYTES = 1 << 28
MAX_NAME_BYTES = 1 << 12


class BamHeader(NamedTuple):
    """The contig lengths and the raw bytes of a BAM header."""

    contigs: dict[str, int]  # each one's length, in the BAM's order
    raw: bytes


def read_header(reader: BgzfReader) -> BamHeader:
    """Read the header from `reader`. Raise CorruptBamError if it is malformed."""
    raw = bytearray()

    def read_bytes(size: int) -> bytes:
        raw.extend(data := reader.read(size))
        return data

    def read_integer(limit: int = 2**31 - 1) -> int:
        value = int.from_bytes(read_bytes(4), "little")
        if value > limit:
            raise CorruptBamError("its header is corrupt")
        return value

    if read_bytes(4) != b"BAM\1":
        raise CorruptBamError("it is compressed like a BAM, but is another kind of file")
    read_bytes(read_integer(MAX_TEXT_BYTES))
    contigs = {}
    for _ in range(read_integer()):
        name = read_bytes(read_integer(MAX_NAME_BYTES))[:-1].decode(errors="replace")
        if name in contigs:
            raise CorruptBamError(f"its header lists the contig {name!r} twice")
        contigs[name] = read_integer()
    return BamHeader(contigs, bytes(raw))


def check_contigs(name: str, contigs: dict[str, int], features: Features) -> None:
    """Raise InputError, naming the file `name`, if `contigs` do not match `features`."""
    advice = "Use the genome and annotation that the reads were aligned to."
    if not contigs:
        raise InputError(f"{name}: the BAM is not aligned. Align it, or give its reads as FASTQ.")
    if not contigs_match(features.contig_transcripts, contigs):
        annotation_only = [
            contig for contig in features.contig_transcripts if contig not in contigs
        ]
        bam_only = [contig for contig in contigs if contig not in features.contig_transcripts]
        raise InputError(
            f"{name}: its contigs do not match the annotation's. It has "
            f"{format_name_list(bam_only)}; the annotation has "
            f"{format_name_list(annotation_only)}. {advice}"
        )
    if missing := [contig for contig in features.needed_contigs if contig not in contigs]:
        raise InputError(
            f"{name}: it lacks {format_name_list(missing)}, so its mitochondrial or rRNA fraction "
            f"would falsely read low. {advice}"
        )
    for contig, length in contigs.items():
        if features.contig_lengths.get(contig, length) != length:
            raise InputError(
                f"{name}: {contig} has {length:,} bases, but {features.contig_lengths[contig]:,} "
                f"in the genome, so this is another assembly. {advice}"
            )


def compute_contig_bounds(contigs: dict[str, int], features: Features) -> np.ndarray:
    """Return each contig's origin on the axis, and the maximum end of an alignment to it.

    Contigs absent from the reference follow the reference's contigs, where there are no features.
    """
    origins = compute_contig_origins(features.contig_lengths | contigs)
    bounds = [(origins[name], origins[name] + size + CONTIG_GAP) for name, size in contigs.items()]
    return np.array(bounds, dtype=np.int64)
