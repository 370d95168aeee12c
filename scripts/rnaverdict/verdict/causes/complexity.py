"""Too few distinct molecules, so that further reads only repeat them."""

import numpy as np

from rnaverdict.verdict.cause import ANY_READ_LOSS, Cause
from rnaverdict.verdict.measures import Measure
from rnaverdict.verdict.peers import Peers
from rnaverdict.verdict.transcriptome import (
    DEPTH_METRICS,
    coalesce_metrics,
    estimate_transcriptome_size,
)

# Not genomic DNA, which takes reads from the genes too, but adds positions and genes.
DEPTH_REDUCING_CAUSES = ("low_depth", ANY_READ_LOSS)


def compute_molecules_per_gene(peers: Peers) -> np.ndarray:
    """Return the non-duplicate fragments divided by the transcriptome size."""
    aligned = coalesce_metrics(peers, DEPTH_METRICS[1:])
    distinct = aligned * (1 - peers.table["duplicate_pct"].to_numpy() / 100)
    return distinct / peers.get_cached(estimate_transcriptome_size)


def compute_detected_pct(peers: Peers) -> np.ndarray:
    """Return the detected genes as a percentage of the transcriptome size, at most 100."""
    fraction = peers.table["detected_genes"].to_numpy() / peers.get_cached(
        estimate_transcriptome_size
    )
    return 100 * fraction.clip(max=1)


CAUSE = Cause(
    name="low_complexity",
    title="low complexity",
    rank=100,
    advice=(
        "Keep it, but expect noisy counts; more reads will not help.",
        "Remake the library from more RNA; more reads will not help.",
    ),
    measures=(
        # A shallow library has few duplicates, so low depth never explains them.
        Measure(
            "duplicate_pct",
            "Duplicates",
            "{} duplicates",
            "contaminant",
            explained_by=("rrna", "mitochondrial", "globin"),
        ),
        Measure(
            "unique_positions",
            "Distinct positions",
            "{} distinct fragment positions",
            decimals=0,
            explained_by=DEPTH_REDUCING_CAUSES,
        ),
        Measure(
            "detected_genes",
            "Detected genes",
            "{} genes detected",
            decimals=0,
            # The gene count varies by tissue, but a lower count in a batch is a defect.
            labels=("group",),
            has_short_tail=True,
            explained_by=DEPTH_REDUCING_CAUSES,
        ),
        Measure(
            "molecules_per_gene",
            "Distinct fragments for each gene",
            "{} distinct fragments for each gene",
            derive=compute_molecules_per_gene,
            explained_by=("low_complexity", *DEPTH_REDUCING_CAUSES),
        ),
        Measure(
            "detected_pct",
            "Share of the transcriptome detected",
            "{} of the transcriptome detected",
            derive=compute_detected_pct,
            explained_by=("low_complexity", *DEPTH_REDUCING_CAUSES),
        ),
    ),
)
