"""`rnaverdict.train`: the QC-DR paper's forest and analysis, on the user's own cohort."""

from pathlib import Path

import pandas as pd

from rnaverdict.cohort.labels import read_labels
from rnaverdict.cohort.metric_table import parse_user_columns
from rnaverdict.cohort.read import read_cohort
from rnaverdict.cohort.results_directory import is_results_directory
from rnaverdict.readers.gene_lists import read_gene_list
from rnaverdict.readers.tables.frames import Source
from rnaverdict.schema.errors import InputError
from rnaverdict.schema.seeds import check_seed
from rnaverdict.schema.stored_tables import read_tsv
from rnaverdict.schema.threads import limit_blas_threads
from rnaverdict.training.analysis import analyze_training_set
from rnaverdict.training.result import TrainResult
from rnaverdict.training.training_set import build_training_set
from rnaverdict.verdict.endpoints import ENDPOINTS, UGP_LIMIT, compute_endpoints
from rnaverdict.verdict.settings import GeneList


@limit_blas_threads()
def train(
    metrics: Source,
    *,
    labels: Source | pd.Series | None = None,
    endpoint: str | None = None,
    expression: Source | None = None,
    gene_body: Source | None = None,
    marker_genes: GeneList | None = None,
    contaminant_genes: GeneList | None = None,
    ugp_limit: float | None = None,
    seed: int = 0,
    markers: GeneList | None = None,
    contaminants: GeneList | None = None,
) -> TrainResult:
    """Train random forests that score sample quality, as in Hamilton et al. (QC-DR).

    Args:
        metrics: A metric table, as a DataFrame or a path, or a results directory. Its other
            numeric columns are wet-lab values, except `msc`, `ugp` or `cts`.
        labels: `high` or `low` for each sample. Without them the endpoints label the samples.
        endpoint: `msc`, `ugp` or `cts`, to label by that one alone.
        expression: A count matrix, for MSC, CTS and detected genes.
        gene_body: Gene-body curves, for their AUC.
        marker_genes: The genes of the expected cell type, as a list or a path, for CTS.
        contaminant_genes: The genes of other cell types, likewise.
        ugp_limit: The unique positions of a well-sequenced sample; 2 million by default.
        seed: The same seed and input give the same models.
        markers: Another name for `marker_genes`.
        contaminants: Another name for `contaminant_genes`.
    """
    markers = _load_genes(markers if marker_genes is None else marker_genes)
    contaminants = _load_genes(contaminants if contaminant_genes is None else contaminant_genes)
    if labels is not None and endpoint is not None:
        raise InputError(f"Give either --labels or --endpoint ({endpoint!r}), not both.")
    check_seed(seed)
    if (markers is None) != (contaminants is None):
        raise InputError("CTS needs both lists. Give marker and contaminant genes, or neither.")
    cohort = read_cohort(metrics, gene_body=gene_body, expression=expression)
    if markers is not None and cohort.counts is None:
        raise InputError("CTS needs gene counts. Give a count matrix as --expression.")
    endpoint_values = compute_endpoints(
        cohort.metrics,
        cohort.counts,
        genes=cohort.genes,
        markers=markers,
        contaminants=contaminants,
        ugp_limit=UGP_LIMIT if ugp_limit is None else ugp_limit,
    )
    # Stored endpoints take precedence, unless this call has the argument that computes them.
    recompute_arguments = {"msc": expression, "ugp": ugp_limit, "cts": markers}
    for name, values in _read_stored_endpoints(metrics, cohort.metrics).items():
        if recompute_arguments[name] is None or endpoint_values[name].isna().all():
            endpoint_values[name] = values
    table = cohort.metrics.loc[:, ~cohort.metrics.columns.str.lower().isin(ENDPOINTS)]
    user_labels = None if labels is None else read_labels(labels)
    return analyze_training_set(
        build_training_set(table, endpoint_values, user_labels, endpoint),
        table,
        endpoint_values,
        int(seed),
    )


def _load_genes(genes: GeneList | None) -> list[str] | None:
    if genes is None:
        return None
    return read_gene_list(genes) if isinstance(genes, Path | str) else list(genes)


def _read_stored_endpoints(source: Source, metrics: pd.DataFrame) -> dict[str, pd.Series]:
    """Return the endpoints in `source`'s endpoints.tsv, or else in `metrics`."""
    if is_results_directory(source) and (path := Path(source) / "endpoints.tsv").exists():
        metrics = read_tsv(path, default_type=float).set_index("sample")
    stored = {}
    for header, column in parse_user_columns(metrics).items():
        if header.lower() in ENDPOINTS and column.notna().any():
            if column.dtype != float or column.abs().max() > 1:
                raise InputError(
                    f"The column {header!r} is read as an endpoint, so it must hold numbers up "
                    "to 1. Correct it, or rename it if it means something else."
                )
            stored[header.lower()] = column
    return stored
