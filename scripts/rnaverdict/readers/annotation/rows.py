"""Parsing common to GTF and GFF3: nine-column rows, and grouping exons into transcripts."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from rnaverdict.readers.annotation.genes import UNSTRANDED, Gene, Transcript, iter_spans
from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import open_text

MAX_POSITION = 2**31 - 1  # The maximum in BAM.
MAX_LINE_CHARACTERS = 1_000_000
MAX_ROWS = 50_000_000
COLUMN_COUNT = 9

EXON_TYPES = frozenset({"exon", "pseudogenic_exon", "noncoding_exon"})
# Bacteria, and RefSeq's mitochondrial genes, have only these in place of exons.
PART_TYPES = frozenset(
    {"CDS", "stop_codon", "UTR", "5UTR", "3UTR"}
    | {"five_prime_UTR", "three_prime_UTR", "five_prime_utr", "three_prime_utr"}
)
# A single row of these types can represent a complete transcript.
RNA_TYPES = frozenset({"rRNA", "tRNA", "tmRNA", "ncRNA", "snRNA", "snoRNA", "miRNA", "misc_RNA"})

# The row number, then contig, source, type, start, end, score, strand, phase and attributes.
type FeatureRow = tuple[int, list[str]]
# Gene ID, transcript ID, contig and strand. UCSC reuses one ID for copies at several loci.
type TranscriptKey = tuple[str, str, str, str]
type BoundsByTranscript = defaultdict[TranscriptKey, "array[int]"]


def iter_numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield (1-based line number, line) from `path`, within the size limits."""
    # Unused description attributes are often not UTF-8.
    with open_text(path, errors="replace", newline=None) as stream:
        for row_number, line in enumerate(
            iter(partial(stream.readline, MAX_LINE_CHARACTERS), ""), 1
        ):
            if len(line) == MAX_LINE_CHARACTERS or row_number > MAX_ROWS:
                raise InputError(
                    f"{path}, row {row_number}: past the limit of {MAX_ROWS:,} rows of "
                    f"{MAX_LINE_CHARACTERS:,} characters. Check that this is the right file."
                )
            yield row_number, line


def iter_annotation_rows(path: Path) -> Iterator[FeatureRow]:
    """Yield the feature rows of `path`, skipping comments and any trailing FASTA."""
    for row_number, line in iter_numbered_lines(path):
        cells = line.split("\t", COLUMN_COUNT - 1)
        if len(cells) == COLUMN_COUNT and line[0] != "#" and not line.isspace():
            yield row_number, cells
        elif line.startswith(("##FASTA", ">")) and row_number > 1:
            return
        elif line.strip() and not line.lstrip().startswith(("#", "track ", "browser ")):
            raise InputError(
                f"{path}, row {row_number}: a GTF or GFF3 row has {COLUMN_COUNT} columns with "
                f"tabs between them, and this has {len(cells)}. Download the annotation again; if "
                "it is gzipped, end its name with .gz."
            )


def parse_span(
    path: Path, row_number: int, start_text: str, end_text: str, *, origin: int = 1
) -> tuple[int, int]:
    """Return a 0-based half-open span, from a format whose first base is `origin`."""
    try:
        start, end = int(start_text) - origin, int(end_text)
        if 0 <= start < end <= MAX_POSITION:
            return start, end
    except ValueError:
        pass
    raise InputError(
        f"{path}, row {row_number}: {start_text[:30]!r} to {end_text[:30]!r} is not a start and "
        f"an end. Give whole numbers from {origin} to {MAX_POSITION:,}, the smaller first."
    )


def parse_optional_span(
    path: Path, row_number: int, start_text: str, end_text: str
) -> tuple[int, ...]:
    """Return `parse_span`, or () for a zero-length feature.

    Some converters write an empty CDS before a stop codon.
    """
    with suppress(ValueError):
        if int(end_text) == int(start_text) - 1:
            return ()
    return parse_span(path, row_number, start_text, end_text)


def create_bounds_by_transcript() -> BoundsByTranscript:
    """Return an empty mapping of TranscriptKey to an array of starts and ends."""
    return defaultdict(partial(array, "i"))


def fill_gene_attributes(gene: Gene, attributes: dict[str, str]) -> None:
    """Set the name and biotype of `gene` from `attributes`, where they are empty."""
    if not gene.name:
        gene.name = get_first_attribute(
            attributes, "gene_name", "gene", "gene_symbol", "ref_gene_name"
        )
    if not gene.biotype:
        gene.biotype = get_first_attribute(attributes, "gene_biotype", "gene_type", "biotype")


def get_first_attribute(attributes: dict[str, str], *keys: str) -> str:
    """Return the first nonempty sanitized value of `keys` in `attributes`, or ""."""
    return next(
        (value for key in keys if (value := sanitize_attribute(attributes.get(key, "")))), ""
    )


def sanitize_attribute(text: str) -> str:
    """Return `text` made safe for a table cell and for a quoted GTF value."""
    return " ".join(text.replace('"', "'").split())


def assemble_genes(
    genes: dict[str, Gene], exons: BoundsByTranscript, parts: BoundsByTranscript
) -> list[Gene]:
    """Return `genes`, sorted by ID, with transcripts built from `exons`, which is consumed.

    A gene without exons uses `parts`; a gene with neither is omitted.
    """
    genes_with_exons = {key[0] for key in exons}
    exons.update(
        {key: part for key, part in parts.items() if part and key[0] not in genes_with_exons}
    )
    while exons:
        (gene_id, _, contig, strand), bounds = exons.popitem()
        strand = strand if strand in ("+", "-") else UNSTRANDED
        transcript = Transcript.from_exons(contig.strip(), strand, iter_spans(bounds))
        genes[gene_id].transcripts.append(transcript)
    for gene in genes.values():
        gene.transcripts.sort()
    return [genes[gene_id] for gene_id in sorted(genes) if genes[gene_id].transcripts]
