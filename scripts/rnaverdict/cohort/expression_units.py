"""Infer whether an expression matrix holds counts or normalised values."""

from typing import Literal

import numpy as np
import pandas as pd

from rnaverdict.schema.errors import InputError

type ExpressionUnit = Literal["counts", "estimated counts", "normalised", "log"]

# No gene has 2**30 reads, and any library has a gene with more than 30.
MAX_LOG_VALUE = 30
# Salmon and RSEM apportion only ambiguous reads, so most low counts stay integers. Scaled
# values are integers only by rounding: one in ten, with a single decimal.
LOW_COUNT_THRESHOLD = 10
MIN_INTEGER_FRACTION = 0.25
PER_MILLION_TOLERANCE = 0.01
INSPECTED_SAMPLE_COUNT = 50


def is_log_scaled(values: np.ndarray) -> bool:
    """Return whether the finite `values` are under `MAX_LOG_VALUE` and not all integers."""
    values = values[np.isfinite(values)]
    return bool(len(values) and np.abs(values).max() < MAX_LOG_VALUE and (values % 1).any())


def infer_expression_unit(matrix: pd.DataFrame) -> ExpressionUnit:
    """Infer the unit of `matrix` from the range, sums and integrality of some columns."""
    values = matrix.iloc[:, :: max(1, matrix.shape[1] // INSPECTED_SAMPLE_COUNT)].to_numpy()
    if is_log_scaled(values):
        return "log"
    # Rounded TPM or CPM values are integers too, but sum to nearly a million in every sample.
    relative_error = np.abs(values.sum(axis=0) / 1e6 - 1)
    if 0 < relative_error.max() < PER_MILLION_TOLERANCE:
        return "normalised"
    if (values == values.round()).all():
        return "counts"
    low_values = values[(values > 0) & (values < LOW_COUNT_THRESHOLD)]
    low_values = low_values if len(low_values) else values[values > 0]
    return (
        "estimated counts"
        if (low_values == low_values.round()).mean() > MIN_INTEGER_FRACTION
        else "normalised"
    )


def compute_linear_abundance(
    matrix: pd.DataFrame, unit: ExpressionUnit, source_name: str
) -> pd.DataFrame:
    """Return `matrix` on a linear scale, with each column summing to one million.

    Log values x become 2**x - 2**min(x): base 2 is assumed, and a sample's minimum denotes no
    reads.
    """
    if unit == "log":
        is_centered = (matrix.mean(axis=1).abs() < 0.01).all()
        if is_centered:
            raise InputError(f"{source_name}: each gene is centred on zero. Give the raw counts.")
        matrix = 2**matrix - 2 ** matrix.min()
    return (matrix * (1e6 / matrix.sum().replace(0, 1))).round(4)
