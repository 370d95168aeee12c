"""Scale a job's memory and runtime by the sizes of its sample and of the genome."""

from collections.abc import Callable
from math import ceil
from typing import Any

from rnaverdict.pipeline.plan import WorkflowPlan
from rnaverdict.pipeline.star_index import get_loaded_mb

type ResourceFunction = Callable[[Any, int], int]

GIGA = 1e9


def make_scaled_resource(
    plan: WorkflowPlan, base: int, *, per_gb: int = 0, per_gigabase: int = 0
) -> ResourceFunction:
    """Return a Snakemake resource function that grows with input size, genome size and attempt.

    Its value is (base + per_gb * input GB) * 2^(attempt - 1), plus per_gigabase * genome gigabases
    * (1 + (attempt - 1) / 4).
    """
    gigabases = sum(plan.genome.contigs.values()) / GIGA

    def compute_resource(wildcards: Any, attempt: int) -> int:
        input_term = per_gb and per_gb * plan.get_input_bytes(wildcards.key) / GIGA
        return ceil(
            (base + input_term) * 2 ** (attempt - 1)
            + per_gigabase * gigabases * _get_retry_factor(attempt)
        )

    return compute_resource


def add_index_memory(plan: WorkflowPlan, other_memory: ResourceFunction) -> ResourceFunction:
    """Return a resource function that adds the STAR index's memory in MB to `other_memory`.

    The index size is known, so a retry does not double it: twice 30 GB may exceed every node.
    """
    return lambda wildcards, attempt: (
        get_loaded_mb(plan.star_index, plan.dense_index_layout) + other_memory(wildcards, attempt)
    )


def _get_retry_factor(attempt: int) -> float:
    return 1 + (attempt - 1) / 4
