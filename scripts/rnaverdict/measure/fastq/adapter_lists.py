"""The adapters that are trimmed, and the probes by which adapter content is counted."""

from pathlib import Path

from rnaverdict.readers.annotation.genome import read_fasta
from rnaverdict.schema.errors import InputError, format_name_list
from rnaverdict.schema.files import RESOURCES, write_text
from rnaverdict.schema.notices import Notice

ADAPTERS, PROBES = RESOURCES / "adapters.fa", RESOURCES / "adapter_probes.tsv"
K = 23  # BBDuk's `k`. It silently skips a shorter adapter.
PROBE_LENGTH = 12
SHARED_BASES = 10  # an adapter with this many consecutive bases of a probe is already counted
MAX_BASES = 100_000


def reverse_complement(bases: bytes) -> bytes:
    """Return the reverse complement of the uppercase `bases`."""
    return bases[::-1].translate(bytes.maketrans(b"ACGT", b"TGCA"))


def check_adapters(fasta: Path) -> list[Notice]:
    """Return a notice if adapters in `fasta` are shorter than K; raise InputError if all are."""
    adapters = read_adapters(fasta)
    short_names = [name for name, bases in adapters if len(bases) < K]
    message = (
        f"{fasta}: {format_name_list(short_names)} cannot be trimmed. Give at least {K} bases of "
        "each adapter, as they follow the insert."
    )
    if len(short_names) == len(adapters):
        raise InputError(message)
    notice = Notice("short_adapters", "Some of the given adapters were not trimmed.", message)
    return [notice] if short_names else []


def read_adapters(fasta: Path) -> list[tuple[str, bytes]]:
    """Return the (name, bases) of the adapters in `fasta`.

    A short one, such as Trim Galore's AGATCGGAAGAGC, expands to the bundled adapters that contain
    it.
    """
    bundled, adapters, total = list(read_fasta(ADAPTERS)), [], 0
    for name, bases in read_fasta(fasta):
        if (total := total + len(bases)) > MAX_BASES:
            raise InputError(f"{fasta}: has over {MAX_BASES:,} bases. Give only the adapters.")
        strands = (bases, reverse_complement(bases)) if PROBE_LENGTH <= len(bases) < K else ()
        full_adapters = [
            entry for entry in bundled if any(strand in entry[1] for strand in strands)
        ]
        adapters += full_adapters or [(name, bases)]
    return adapters


def read_probes(fasta: Path | None = None) -> list[bytes]:
    """Return the bundled probes, plus the prefix of each adapter in `fasta` that they miss.

    FastQC's adapter content is a sum over probes, so a second probe for one adapter would double
    it.
    """
    probes = [row.split(b"\t")[1] for row in PROBES.read_bytes().splitlines()[1:]]
    covered = set().union(*map(_extract_substrings, probes))
    for _, bases in read_fasta(fasta) if fasta else ():
        probe = bases[:PROBE_LENGTH]
        # Lists of adapters often hold poly-A and poly-G, which are not adapter content.
        is_usable = len(probe) == PROBE_LENGTH and not probe.strip(b"ACGT") and len(set(probe)) > 2
        if is_usable and covered.isdisjoint(
            _extract_substrings(bases) | _extract_substrings(reverse_complement(bases))
        ):
            probes.append(probe)
            covered |= _extract_substrings(probe)
    return probes


def _extract_substrings(bases: bytes) -> set[bytes]:
    return {bases[start : start + SHARED_BASES] for start in range(len(bases) - SHARED_BASES + 1)}


def write_adapters(fasta: Path | None, adapters_path: Path, probes_path: Path) -> None:
    """Write the adapters of `fasta`, or the bundled ones, and the probes for FastQC.

    The copies give the tools paths that contain no space.
    """
    adapters = read_adapters(fasta or ADAPTERS)
    write_text("".join(f">{name}\n{bases.decode()}\n" for name, bases in adapters), adapters_path)
    added = map(bytes.decode, read_probes(adapters_path)[len(read_probes()) :])
    write_text(
        PROBES.read_text() + "".join(f"Given {entry}\t{entry}\n" for entry in added), probes_path
    )
