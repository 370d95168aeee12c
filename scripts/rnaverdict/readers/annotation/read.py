"""Read a gene annotation in any common dialect of GTF or GFF3.

Only the standard library is used, because the Snakefile checks the annotation before any
environment exists.
"""

import re
from itertools import chain, islice
from pathlib import Path

from rnaverdict.readers.annotation.genes import Annotation
from rnaverdict.readers.annotation.gff3 import read_gff3
from rnaverdict.readers.annotation.gtf import read_gtf
from rnaverdict.readers.annotation.rows import iter_annotation_rows
from rnaverdict.schema.errors import InputError

DIALECT_SEARCH_ROWS = 100
_GFF3_ATTRIBUTES = re.compile(r"\s*+[\w.-]++=")


def read_annotation(path: Path) -> Annotation:
    """Read the GTF or GFF3 file `path`, optionally gzipped; detect the format by content."""
    rows = iter_annotation_rows(path)
    leading_rows = list(islice(rows, DIALECT_SEARCH_ROWS))
    is_gff3 = any(_GFF3_ATTRIBUTES.match(cells[-1]) for _, cells in leading_rows)
    annotation = (read_gff3 if is_gff3 else read_gtf)(path, chain(leading_rows, rows))
    if not annotation.genes:
        raise InputError(
            f"{path}: no exon or CDS rows. Give the genome's full annotation, as GTF or GFF3."
        )
    return annotation
