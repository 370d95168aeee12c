"""Offline decoding of a user-supplied CRAM to BAM, with a local genome only."""

import os
from pathlib import Path

from rnaverdict.readers.alignment_files import forbid_genome_downloads
from rnaverdict.readers.annotation.genome import read_fasta
from rnaverdict.schema.errors import InputError


def decode_cram(cram: Path, fasta: Path | None, directory: Path) -> Path:
    """Decode `cram` to a BAM in `directory`, and return its path.

    Without `fasta`, the genome must be embedded or at the path that the header names.
    """
    import pysam

    forbid_genome_downloads()
    bam, source = directory / "decoded.bam", str(cram.resolve())
    reference_options = ("--reference", str(_stage_fasta(fasta, directory))) if fasta else ()
    view_options = "--no-PG", "--input-fmt-option", "decode_md=0", *reference_options
    try:
        pysam.quickcheck("-u", source)
    except pysam.SamtoolsError:
        raise InputError(f"{cram}: cannot be read, as it is truncated. Copy it again.") from None
    try:
        pysam.view(*view_options, "-1", "-o", str(bam), source, catch_stdout=False)
    except pysam.SamtoolsError:
        # If decoding to the null device succeeds, the error came from the disk, not the file.
        try:
            pysam.view(*view_options, "-u", "-o", os.devnull, source, catch_stdout=False)
        except pysam.SamtoolsError:
            raise InputError(
                f"{cram}: cannot be read, as it is corrupt or was made with a genome that was not "
                "given. Name that genome with the config key `fasta`; it is never downloaded."
            ) from None
        raise
    return bam


def _stage_fasta(fasta: Path, directory: Path) -> Path:
    """Link or decompress `fasta` into `directory`, and return the new path.

    htslib cannot read gzip, and would write its index beside the user's file.
    """
    staged_path = directory / "genome.fa"
    if fasta.suffix.lower() == ".gz":
        with staged_path.open("wb") as output:
            for header, bases in read_fasta(fasta):
                output.writelines((f">{header}\n".encode(), bases, b"\n"))
    else:
        staged_path.symlink_to(fasta.resolve())
    return staged_path
