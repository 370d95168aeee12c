"""Compute per-cell totals of a count matrix in blocks, without densifying it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rnaverdict.cells.readers.metrics import QUANTITIES
from rnaverdict.readers.count_metrics import build_role_masks
from rnaverdict.readers.tables.text import normalize_name_key
from rnaverdict.schema.errors import InputError, format_name_list

EXPRESSION, ANTIBODIES = "Gene Expression", "Antibody Capture"
SPLICE_LAYERS = ("spliced", "unspliced")
SPLICE_STATES = (*SPLICE_LAYERS, "ambiguous")
VALUES_PER_BLOCK = 20_000_000
# Tools that distribute multi-mapped reads write some fractions; normalizing leaves few integers.
MIN_INTEGER_FRACTION = 0.5
# A feature table column whose name contains one of these holds gene identifiers.
NAME_KEYWORDS = ("symbol", "name", "gene", "hgnc", "mgi", "ensembl", "entrez", "id")
MITO_FLAGS = ("mt", "mito")
CONTIG_COLUMNS = ("chrom", "chromosome", "chr", "seqname", "seqnames", "chromosome_name")
MITO_CONTIGS = ("mt", "m", "chrm", "chrmt", "mito")


@dataclass(frozen=True)
class CountMatrix:
    """A cells-by-features matrix. `cells` is indexed by barcode, `features` by id or name."""

    title: str
    counts: Any
    cells: pd.DataFrame
    features: pd.DataFrame
    layers: Mapping[str, Any] = field(default_factory=dict)

    def compute_totals(self, mito_genes: Collection[str] = ()) -> pd.DataFrame:
        """Return each cell's totals, under the preferred column names of `QUANTITIES`."""
        feature_types = self.features.get(
            "feature_types", pd.Series(EXPRESSION, self.features.index)
        )
        is_mito, is_spike_in = classify_features(self.features, mito_genes, self.title)
        keys = np.array(
            [normalize_name_key(str(feature_type)) for feature_type in feature_types], dtype=str
        )
        is_gene = (keys == normalize_name_key(EXPRESSION)) & ~is_spike_in
        is_antibody = keys == normalize_name_key(ANTIBODIES)
        if not (is_gene | is_antibody).any():
            raise InputError(
                f"{self.title}: no feature has the type {EXPRESSION!r}; the types are "
                f"{format_name_list(sorted(set(map(str, feature_types))))}. Give a matrix of RNA "
                "counts, or take the third column out of features.tsv if it is no type."
            )
        feature_sets = np.column_stack([is_gene, is_gene & is_mito, is_antibody, is_spike_in])
        counts, detected = sum_feature_sets(self.counts, feature_sets)
        totals: dict[str, np.ndarray] = {}
        if is_gene.any():
            totals |= {"counts": counts[:, 0], "features": detected[:, 0]}
        if is_mito.any():
            totals["mito"] = counts[:, 1]
        if is_antibody.any():
            totals |= {"adt_counts": counts[:, 2], "adt_features": detected[:, 2]}
        # Many references list spike-ins that were never added.
        if counts[:, 3].any():
            totals["spike_in"] = counts[:, 3]
        totals |= self._compute_splice_totals()
        columns = {QUANTITIES[quantity][0]: values for quantity, values in totals.items()}
        return pd.DataFrame(columns, self.cells.index)

    def _compute_splice_totals(self) -> dict[str, np.ndarray]:
        """Return the spliced and unspliced totals, or {} without raw splice layers.

        kallisto and alevin-fry call a read within one exon ambiguous. It is nearly always from
        mature RNA, so it counts as spliced. scVelo normalizes these layers in place.
        """
        layers = {name: self.layers[name] for name in SPLICE_STATES if name in self.layers}
        if not set(SPLICE_LAYERS) <= set(layers):
            return {}
        if not all(
            are_raw_counts(read_first_nonzero_values(layers[name])) for name in SPLICE_LAYERS
        ):
            return {}
        layer_totals = {
            name: sum_feature_sets(layer, np.ones((layer.shape[1], 1)))[0][:, 0]
            for name, layer in layers.items()
        }
        return {
            "spliced": layer_totals["spliced"] + layer_totals.get("ambiguous", 0),
            "unspliced": layer_totals["unspliced"],
        }


def check_shape(title: object, shape: tuple[int, ...], cell_count: int, feature_count: int) -> None:
    """Raise InputError unless `shape` is (`cell_count`, `feature_count`)."""
    if shape != (cell_count, feature_count):
        raise InputError(
            f"{title}: the matrix has {shape[0]:,} cells and {shape[1]:,} features, but "
            f"{cell_count:,} barcodes and {feature_count:,} features are listed. Use the files of "
            "one run."
        )


def check_raw_counts(title: object, counts: Any) -> None:
    """Raise InputError if `counts` is normalized."""
    if not are_raw_counts(read_first_nonzero_values(counts)):
        raise InputError(f"{title}: the matrix is normalised. Give the raw counts.")


def get_barcode_mask(totals: pd.DataFrame) -> np.ndarray:
    """Return the mask of barcodes to keep: those with counts if a minority, otherwise all.

    A raw matrix lists the kit's entire whitelist, including barcodes that were never observed.
    """
    has_counts = totals.any(axis=1).to_numpy()
    return has_counts if 0 < has_counts.mean() < 0.5 else np.ones(len(has_counts), dtype=bool)


def classify_features(
    features: pd.DataFrame, mito_genes: Collection[str], title: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mitochondrial and spike-in masks. `mito_genes` overrides the detection."""
    columns = {normalize_name_key(str(name)): column for name, column in features.items()}
    name_columns = [
        c for key, c in columns.items() if any(keyword in key for keyword in NAME_KEYWORDS)
    ]
    # Row numbers and other numeric "gene" columns would be misread as Entrez ids.
    identifier_columns = [
        column.astype(str).fillna("")
        for column in (features.index.to_series(), *name_columns)
        if "entrez" in str(column.name).lower() or not _is_row_numbering(column)
    ]
    # Seurat turns the underscore after a genome's name into a hyphen.
    roles = [
        build_role_masks(list(s.str.replace(r"(?i)^.+-(?=mt-)", "", regex=True)))
        for s in identifier_columns
    ]
    empty_masks = [np.zeros(len(features), dtype=bool)]
    is_spike_in = np.any(empty_masks + [masks["spike_in"] for masks in roles], axis=0)
    if mito_genes:
        requested_genes = _normalize_gene_names(pd.Series(list(mito_genes)))
        is_mito = np.any(
            empty_masks
            + [_normalize_gene_names(s).isin(requested_genes) for s in identifier_columns],
            axis=0,
        )
        if not is_mito.any():
            raise InputError(
                f"{title}: none of the genes of --mito-genes is among its features, such as "
                f"{format_name_list(list(features.index.astype(str)))}. List the matrix's names "
                "or ids."
            )
        return is_mito, is_spike_in
    flags = [columns[key] for key in MITO_FLAGS if key in columns and columns[key].dtype == bool]
    contigs = [columns[key] for key in map(normalize_name_key, CONTIG_COLUMNS) if key in columns]
    on_contig = [column.astype(str).str.lower().isin(MITO_CONTIGS) for column in contigs]
    mito_masks = [*empty_masks, *(masks["mito"] for masks in roles), *flags, *on_contig]
    return np.any(mito_masks, axis=0), is_spike_in


def _is_row_numbering(column: pd.Series) -> bool:
    first_values = list(column[:3].astype(str))
    return pd.api.types.is_numeric_dtype(column) or first_values in (
        ["0", "1", "2"],
        ["1", "2", "3"],
    )


def _normalize_gene_names(genes: pd.Series) -> pd.Series:
    return genes.str.upper().str.replace(r"^(ENS\w+)\.\d+$", r"\1", regex=True)


def read_first_nonzero_values(matrix: Any) -> np.ndarray:
    """Return the nonzero values of the first block of `matrix` that has any."""
    values = next(
        (block.data for _, _, block in _iter_blocks(matrix) if block.data.any()), np.zeros(0)
    )
    return values[values != 0]


def are_raw_counts(values: np.ndarray) -> bool:
    """Return whether `values` are nonnegative, with at least `MIN_INTEGER_FRACTION` integers."""
    integer_count = np.count_nonzero(values == np.round(values))
    return bool((values >= 0).all() and integer_count >= MIN_INTEGER_FRACTION * len(values))


def sum_feature_sets(matrix: Any, feature_sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's counts and detected features per boolean column of `feature_sets`."""
    counts, detected = np.zeros((2, matrix.shape[0], feature_sets.shape[1]))
    for cells, features, block in _iter_blocks(matrix):
        members = feature_sets[features].astype(float)
        counts[cells] += block @ members
        detected[cells] += (block > 0) @ members
    return counts, detected


def _iter_blocks(matrix: Any) -> Iterator[tuple[slice, slice, sparse.csr_array]]:
    """Yield blocks along the storage axis of `matrix`, which is in memory or on disk."""
    by_feature = getattr(matrix, "format", None) == "csc"
    length, width = matrix.shape[::-1] if by_feature else matrix.shape
    step = max(1, VALUES_PER_BLOCK // max(width, 1))
    for start in range(0, length, step):
        part, full_slice = slice(start, min(start + step, length)), slice(None)
        block = matrix[:, part] if by_feature else matrix[part]
        if sparse.issparse(block):
            # SciPy does not validate stored indices, and would write out of bounds.
            block.check_format()
        cells, features = (full_slice, part) if by_feature else (part, full_slice)
        yield cells, features, sparse.csr_array(block)
