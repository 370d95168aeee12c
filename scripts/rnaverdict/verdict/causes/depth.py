"""Too few fragments for the transcriptome size, or relative to the peers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.notices import Notice
from rnaverdict.verdict.cause import ANY_READ_LOSS, Assessment, Cause, assess_by_limits
from rnaverdict.verdict.checks import check_measure
from rnaverdict.verdict.limits import FAIL, PASS, WARN
from rnaverdict.verdict.measures import Measure
from rnaverdict.verdict.peers import Peers
from rnaverdict.verdict.transcriptome import (
    DEPTH_METRICS,
    MAX_GENES,
    coalesce_metrics,
    estimate_transcriptome_size,
)

# The advice aims at twice the warn limit.
ADVICE_LOG_MARGIN = np.log(2)
# Above this factor, the library has effectively failed, and no amount is estimated.
MAX_DEPTH_FACTOR = 1000
ASSUMED_GENE_COUNT_NOTICE = Notice(
    "assumed_gene_count",
    f"Nothing here says how many genes the organism has, so depth is held against {MAX_GENES:,}.",
    "Give counts with --expression to use the real number.",
)
READ_LOSS_CAUSES = ("low_depth", "genomic_dna", ANY_READ_LOSS)


def compute_fragments_per_gene(peers: Peers) -> np.ndarray:
    """Return the usable fragments divided by the transcriptome size, or by `MAX_GENES`."""
    genes = np.nan_to_num(peers.get_cached(estimate_transcriptome_size), nan=MAX_GENES)
    return coalesce_metrics(peers, DEPTH_METRICS) / genes


COUNT_MEASURES = (
    Measure("sequenced_reads", "Sequenced fragments", "{} fragments sequenced", decimals=0),
    Measure(
        "post_trim_reads",
        "Fragments after trimming",
        "{} fragments left after trimming",
        decimals=0,
        explained_by=("low_depth", "adapter", "low_base_quality"),
    ),
    Measure(
        "unique_reads",
        "Uniquely aligned fragments",
        "{} fragments aligned uniquely",
        decimals=0,
        fallback_for=("sequenced_reads",),
        explained_by=READ_LOSS_CAUSES,
    ),
    Measure(
        "exonic_reads",
        "Fragments on genes",
        "{} fragments on genes",
        decimals=0,
        fallback_for=("sequenced_reads", "unique_reads"),
        explained_by=READ_LOSS_CAUSES,
    ),
)
PER_GENE = Measure(
    "fragments_per_gene",
    "Usable fragments for each gene",
    "{} usable fragments for each gene",
    derive=compute_fragments_per_gene,
    explained_by=READ_LOSS_CAUSES,
)


def assess(cohort: Cohort, peers: Peers) -> Assessment:
    """Check the fragment counts, and estimate how many more each flagged sample needs."""
    # If the transcriptome size is assumed, the organism may need far fewer reads.
    is_size_assumed = np.isnan(peers.get_cached(estimate_transcriptome_size))
    per_gene = check_measure(PER_GENE, peers).drop_absolute_cutoff(FAIL, is_size_assumed)
    assessment = assess_by_limits(
        peers, [*(check_measure(measure, peers) for measure in COUNT_MEASURES), per_gene]
    )
    if not assessment.findings:
        return assessment
    # The log of the depth factor that reaches the peers and passes each limit with a margin.
    shortfalls = [
        np.where(
            c.compute_levels() > PASS,
            np.fmax(c.expected_quality, c.get_cutoff(WARN) + ADVICE_LOG_MARGIN),
            np.nan,
        )
        - c.quality
        for c in assessment.checks
    ]
    factors = np.exp(np.fmax.reduce(shortfalls))
    depths = coalesce_metrics(peers, DEPTH_METRICS[::-1])
    saturation = cohort.arrays.get("saturation")
    curves = {} if saturation is None else dict(iter(saturation.groupby("sample")))
    findings = []
    for finding in assessment.findings:
        curve = curves.get(peers.samples[finding.row])
        advice = _build_advice(finding.level, depths[finding.row], factors[finding.row], curve)
        findings.append(replace(finding, advice=advice))
    uses_assumed_size = (is_size_assumed & (per_gene.compute_levels() > PASS))[peers.is_query].any()
    return replace(
        assessment,
        findings=findings,
        notices=[ASSUMED_GENE_COUNT_NOTICE] if uses_assumed_size else [],
    )


def _build_advice(
    level: int, depth: float, factor: float, curve: pd.DataFrame | None
) -> str | None:
    if not depth or factor > MAX_DEPTH_FACTOR:
        return None
    extra_fragments = _format_rounded((factor - 1) * depth)
    advice = f"Sequence this library deeper, by about {extra_fragments} fragments"
    if curve is not None:
        current, projected = np.interp([depth, factor * depth], curve["fragments"], curve["genes"])
        if projected - current >= 1:
            advice += f"; that would show about {_format_rounded(projected - current)} more genes"
    return advice + (
        "." if level == FAIL else ". Or keep it, and expect noisy counts for weak genes."
    )


def _format_rounded(number: float) -> str:
    return f"{float(f'{number:.2g}'):,.0f}"


CAUSE = Cause(
    name="low_depth",
    title="low depth",
    rank=10,
    advice=(
        "Sequence this library deeper, or keep it and expect noisy counts for weak genes.",
        "Sequence this library deeper.",
    ),
    measures=(*COUNT_MEASURES, PER_GENE),
    assessment=assess,
)
