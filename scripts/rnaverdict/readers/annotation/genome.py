"""Contig names and lengths from a FASTA file, a BAM header or a STAR index."""

import gzip
import struct
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from rnaverdict.readers.alignment_files import is_cram, open_for_read_names
from rnaverdict.schema.errors import InputError, format_name_list
from rnaverdict.schema.files import open_text, write_atomically

STAR_INDEX_VERSION = "2.7.4a"  # the index format of STAR 2.7.4a to 2.7.11
STAR_INDEX_FILES = ("Genome", "SA", "SAindex", "chrNameLength.txt", "genomeParameters.txt")
CHUNK_CHARACTERS = 1 << 22


def read_fasta_contigs(path: Path, *, unique_names: bool = True) -> dict[str, int]:
    """Return the length of each contig in the FASTA file `path`.

    With `unique_names`, raise InputError for an empty or duplicate name.
    """
    contigs: dict[str, int] = {}
    name = None
    for header, bases in _iter_fasta_chunks(path):
        if header is not None:
            name = _parse_contig_name(header)
            if unique_names and (not name or name in contigs):
                raise InputError(
                    f"{path}: the contig name {name!r} is empty or repeated. Rename it."
                )
            contigs[name] = 0
        if name is None and bases:
            break
        if name is not None:
            contigs[name] += len(bases)
    if not any(contigs.values()):
        raise InputError(f"{path}: not a FASTA file. It must start with a '>' line, then bases.")
    return contigs


def copy_fasta(source: Path, target: Path) -> None:
    """Copy `source` to `target` as uncompressed upper-case DNA.

    STAR cannot read gzip, and BBDuk cannot read paths with special characters.
    """
    with (
        write_atomically(target) as partial_path,
        partial_path.open("w", encoding="utf-8") as output_stream,
    ):
        for header, bases in _iter_fasta_chunks(source):
            if header is not None:
                output_stream.write(f">{_parse_contig_name(header)}\n")
            if bases:
                output_stream.write(_normalize_to_dna(bases) + "\n")


def read_fasta(path: Path) -> Iterator[tuple[str, bytes]]:
    """Yield the header and the upper-case DNA sequence of each record in `path`."""
    current_header = None
    chunks: list[bytes] = []
    for header, bases in _iter_fasta_chunks(path):
        if header is not None:
            if current_header is not None:
                yield current_header, b"".join(chunks)
            current_header, chunks = header, []
        chunks.append(_normalize_to_dna(bases).encode())
    if current_header is not None:
        yield current_header, b"".join(chunks)


def _parse_contig_name(header: str) -> str:
    return (header.split() or [""])[0]


def _normalize_to_dna(bases: str) -> str:
    return bases.upper().replace("U", "T")


def _iter_fasta_chunks(path: Path) -> Iterator[tuple[str | None, str]]:
    """Yield (header, bases) chunks; header is None except in a contig's first chunk."""
    with open_text(path) as stream:
        while text := stream.read(CHUNK_CHARACTERS):
            if not text.endswith("\n") and ">" in text[text.rfind("\n") + 1 :]:
                text += stream.readline(CHUNK_CHARACTERS)
            continuation, *new_records = f"\n{text}".split("\n>")
            yield None, _remove_whitespace(continuation)
            for contig in new_records:
                header, _, bases = contig.partition("\n")
                yield header.strip(), _remove_whitespace(bases)


def _remove_whitespace(bases: str) -> str:
    return bases.replace("\n", "").replace("\r", "").replace(" ", "")


def read_bam_contigs(paths: Sequence[Path]) -> dict[str, int]:
    """Return the contig lengths from the first readable BAM or CRAM header in `paths`.

    Corrupt files are skipped, since each only gives its own sample an ERROR verdict.
    """
    for path in paths:
        try:
            if contigs := _read_header_contigs(path):
                return contigs
        except InputError:
            raise
        except OSError, EOFError, ValueError, struct.error, zlib.error:
            continue
    raise InputError(
        f"No BAM header can be read: {format_name_list([str(path) for path in paths])}."
    )


def _read_header_contigs(path: Path) -> dict[str, int]:
    """Parse a BAM header without pysam, which the Snakefile's environment may lack."""
    if is_cram(path):
        return _read_cram_contigs(path)
    with gzip.open(path) as stream:

        def read_uint32() -> int:
            return struct.unpack("<I", stream.read(4))[0]

        if stream.read(4) != b"BAM\1":
            return {}
        stream.seek(read_uint32(), 1)
        return {
            stream.read(read_uint32() & 0xFFFF)[:-1].decode(): read_uint32()
            for _ in range(read_uint32())
        }


def _read_cram_contigs(path: Path) -> dict[str, int]:
    try:
        with open_for_read_names(path) as cram:
            return dict(zip(cram.references, cram.lengths, strict=True))
    except ImportError:
        raise InputError(
            f"{path} is a CRAM file. Name its genome with the config key `fasta`."
        ) from None


def check_star_index(index: Path, contigs: dict[str, int], fasta: Path) -> None:
    """Raise InputError unless `index` is complete, compatible and matches `contigs`."""
    remedy = "Remove `star_index` from the config, and a fitting index is built."
    if missing := [name for name in STAR_INDEX_FILES if not (index / name).is_file()]:
        raise InputError(
            f"{index}: not a whole STAR index, it lacks {format_name_list(missing)}. {remedy}"
        )
    version = _read_key_value_pairs(index / "genomeParameters.txt").get("versionGenome")
    if version != STAR_INDEX_VERSION:
        raise InputError(
            f"{index}: has index format {version}, but STAR needs {STAR_INDEX_VERSION}. {remedy}"
        )
    indexed_contigs = _read_key_value_pairs(index / "chrNameLength.txt").items()
    if differing := indexed_contigs ^ {(name, str(length)) for name, length in contigs.items()}:
        raise InputError(
            f"{index}: built from another genome than {fasta}; contigs "
            f"{format_name_list(sorted({name for name, _ in differing}))} differ in name or "
            f"length. {remedy}"
        )


def _read_key_value_pairs(path: Path) -> dict[str, str]:
    with open_text(path) as stream:
        return {fields[0]: fields[1] for fields in map(str.split, stream) if len(fields) > 1}
