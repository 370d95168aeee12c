"""Reads of a second individual, seen in the genotype or in the genes of both sexes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rnaverdict.identity.check import HIDDEN_SOURCE, IdentityResult
from rnaverdict.identity.pairs import SAME
from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.notices import Notice
from rnaverdict.verdict.cause import Assessment, Cause, Finding, assess_by_limits
from rnaverdict.verdict.checks import check_measure
from rnaverdict.verdict.limits import WARN
from rnaverdict.verdict.measures import Measure
from rnaverdict.verdict.peers import Peers, compute_identity

# A signal in more samples than both the fraction and the count is a property of the material.
MAX_MIXED_SEX_FRACTION, MAX_SOURCELESS_FRACTION, MAX_ISOLATED_CASES = 1 / 3, 1 / 2, 2
# A genotype mixture below this overrides the expression of both sexes' genes.
MAX_CLEAN_PCT = 0.5
# DNA gives a male sample XIST reads, and duplication can amplify a few stray reads.
STRAY_READ_CAUSES = ("identity", "genomic_dna", "low_complexity")
MIXED_SEX_REASON = (
    "It expresses both XIST and the Y genes, as a mixture of a female and a male does"
)


def _get_mixture_pcts(peers: Peers) -> np.ndarray:
    """Return `mixture_pct` from the genotypes, or else from the metric table."""
    identity = peers.get_cached(compute_identity)
    pcts = peers.table["mixture_pct"].to_numpy(float, copy=True)
    measured = identity.mixture_pct.dropna()
    pcts[peers.samples.get_indexer(measured.index)] = measured
    return pcts


MIXTURE = Measure(
    "mixture_pct",
    "Reads from a second individual",
    "{} of the reads come from a second individual",
    "contaminant",
    derive=_get_mixture_pcts,
    explained_by=("identity",),
)


def assess(cohort: Cohort, peers: Peers) -> Assessment:
    """Find mixtures by genotype and by sex genes. Cohort-wide signals become notices."""
    identity = peers.get_cached(compute_identity)
    assessment = assess_by_limits(peers, [check_measure(MIXTURE, peers)])
    pcts = pd.Series(MIXTURE.get_values(peers)[peers.is_query], peers.samples)
    by_genotype, pool_notices = _assess_genotypes(assessment.findings, identity, pcts)
    by_sex, sex_notices = _assess_sex_genes(identity, pcts)
    is_checked = assessment.is_checked.copy()
    is_checked[[finding.row for finding in by_sex]] = True
    return replace(
        assessment,
        findings=[*by_genotype, *by_sex],
        is_checked=is_checked,
        notices=[*pool_notices, *sex_notices],
        metrics={"mixture_pct": pcts},
    )


def _assess_genotypes(
    findings: list[Finding], identity: IdentityResult, pcts: pd.Series
) -> tuple[list[Finding], list[Notice]]:
    rows = {name: row for row, name in enumerate(identity.names)}
    with_source, without_source = [], []
    for finding in findings:
        row = rows.get(pcts.index[finding.row])
        source = None if row is None else identity.mixtures[row].source
        if source is None:
            suffix = "" if row is None else ". No sample could be named as their source"
            without_source.append(replace(finding, reason=finding.reason + suffix, is_outlier=True))
        elif source == HIDDEN_SOURCE:
            suffix = ". They match a sample of the baseline"
            with_source.append(replace(finding, reason=finding.reason + suffix, is_outlier=True))
        else:
            same_genotype = np.flatnonzero(identity.comparison.relation[source] == SAME).tolist()
            matches = list(dict.fromkeys([source, *same_genotype]))
            suffix = f". They match {identity.format_samples(matches)}"
            with_source.append(replace(finding, reason=finding.reason + suffix, is_outlier=True))
    if len(without_source) <= max(MAX_SOURCELESS_FRACTION * pcts.count(), MAX_ISOLATED_CASES):
        return [*with_source, *without_source], []
    return with_source, [
        Notice(
            "pooled_genotypes",
            f"{len(without_source)} of {pcts.count()} samples hold more than one genotype, from no "
            "source among the samples. Pools and polyploids do; if these are neither, look for "
            "contamination.",
        )
    ]


def _assess_sex_genes(
    identity: IdentityResult, pcts: pd.Series
) -> tuple[list[Finding], list[Notice]]:
    is_mixed_sex = identity.inferred_sex.reindex(pcts.index) == "mixed"
    if is_mixed_sex.sum() <= max(MAX_MIXED_SEX_FRACTION * len(is_mixed_sex), MAX_ISOLATED_CASES):
        rows = np.flatnonzero(is_mixed_sex & ~(pcts < MAX_CLEAN_PCT)).tolist()
        return [
            Finding(row, WARN, MIXED_SEX_REASON, explained_by=STRAY_READ_CAUSES) for row in rows
        ], []
    return [], [
        Notice(
            "pooled_sexes",
            f"{is_mixed_sex.sum()} of {len(is_mixed_sex)} samples express both XIST and the Y "
            "genes, as pooled animals, testis and placenta do, so none is called a mixture for "
            "that alone.",
        )
    ]


CAUSE = Cause(
    name="mixture",
    title="mixed individuals",
    rank=2,
    advice=(
        "Unless it is a pool or a graft, look for carry-over. Do not use it to call variants.",
        "Unless it is a pool or a graft, make the library again from fresh RNA.",
    ),
    measures=(MIXTURE,),
    assessment=assess,
    needs_genotypes=True,
)
