"""Lists of marker and contaminant genes."""

from pathlib import Path

from rnaverdict.readers.tables.text import Table, open_table
from rnaverdict.schema.errors import InputError

GENE_HEADERS = ("gene", "genes", "gene_name", "gene_symbol", "symbol", "gene_id")
MAX_LISTED_GENES = 100_000


def read_gene_list(path: Path | str) -> list[str]:
    """Return the unique gene names or IDs in `path`: one per line, or a `gene` column."""
    table = open_table(Path(path), GENE_HEADERS)
    names = (cell.strip() for cell in _read_gene_cells(table))
    genes = list(dict.fromkeys(name for name in names if name and not name.startswith("#")))
    if not genes:
        raise InputError(f"{path}: no genes are listed. Write one gene name or id on each line.")
    return genes


def _read_gene_cells(table: Table) -> list[str]:
    rows = [cells for _, cells in table.iter_rows(MAX_LISTED_GENES)]
    for header in GENE_HEADERS:
        if (position := table.find_column(header)) is not None:
            return [cells[position] for cells in rows]
    if rows and len(table.header) > 1:
        raise InputError(
            f"{table.path}: several columns, and none is named 'gene'. Name the column of genes, "
            "or write one gene on each line."
        )
    return [*table.header, *(cells[0] for cells in rows)]
