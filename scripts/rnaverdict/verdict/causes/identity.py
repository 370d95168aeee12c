"""Sample identity errors: a wrong genotype, a foreign lane, or a duplicate library."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from rnaverdict.identity.check import IdentityResult
from rnaverdict.identity.pairs import DIFFERENT, SAME, SAME_LIBRARY, UNDETERMINED
from rnaverdict.identity.subjects import SubjectMismatch
from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.errors import format_name_list
from rnaverdict.schema.notices import Notice
from rnaverdict.verdict.cause import Assessment, Cause, Finding
from rnaverdict.verdict.evidence import build_matrix_plot
from rnaverdict.verdict.limits import FAIL, WARN
from rnaverdict.verdict.peers import Peers, compute_identity

MAX_PLOTTED = 100
LANE_ADVICE = "Take the wrong lane's files out of the sample sheet, and run again."
DUPLICATE_ADVICE = "Check the files in the sample sheet. List two runs of a library under one name."


def assess(cohort: Cohort, peers: Peers) -> Assessment:
    """Convert the identity check's mismatches, foreign lanes and duplicates to findings."""
    identity = peers.get_cached(compute_identity)
    findings = [
        Finding(peers.samples.get_loc(sample), level, reason, advice=advice)
        for sample, level, reason, advice in _iter_identity_problems(identity)
    ]
    is_checked = peers.samples.isin(identity.checked)
    is_checked[[finding.row for finding in findings]] = True
    has_pairs = bool(identity.names or identity.duplicate_libraries)
    return Assessment(
        findings,
        is_checked,
        plots=_build_plots(identity),
        notices=[*identity.notices, *_describe_shared_genotypes(identity)],
        arrays={"identity": identity.pairs} if has_pairs else {},
    )


def _iter_identity_problems(identity: IdentityResult) -> Iterator[tuple[str, int, str, str | None]]:
    for row, mismatch in identity.mismatches.items():
        # Identical twins match each other too, so a match alone is no proof.
        level = FAIL if mismatch.differs_from or mismatch.partners else WARN
        yield identity.names[row], level, _describe_mismatch(identity, row, mismatch), None
    for sample, lanes in identity.foreign_lanes.items():
        lane_phrase = f"lane {lanes[0]} is" if len(lanes) == 1 else f"lanes {str(lanes)[1:-1]} are"
        reason = (
            f"In the order of the sample sheet, {lane_phrase} from another individual than the rest"
        )
        yield sample, FAIL, reason, LANE_ADVICE
    for first, second, share_reads in identity.duplicate_libraries:
        for sample, other in ((first, second), (second, first)):
            evidence = "they share reads" if share_reads else "they differ by counting noise alone"
            reason = f"It is the same library as {other}: {evidence}"
            yield sample, FAIL if share_reads else WARN, reason, DUPLICATE_ADVICE


def _describe_mismatch(identity: IdentityResult, row: int, mismatch: SubjectMismatch) -> str:
    subject, sentences = identity.subjects[row], []
    if mismatch.differs_from:
        other, pairs = mismatch.differs_from[0], identity.comparison
        sentences.append(
            f"Its genotype differs from that of {identity.format_samples(mismatch.differs_from)}, "
            f"at {pairs.discordance[row, other]:.0%} of {pairs.sites[row, other]:,} sites"
        )
    if mismatch.matches:
        sentences.append(
            f"Listed as {subject}, it matches {identity.format_samples(mismatch.matches)}"
        )
    elif mito_matches := _find_mito_matches(identity, row):
        sentences.append(
            f"Its mitochondrion matches that of {identity.format_samples(mito_matches)}"
        )
    else:
        sentences.append("It matches no other subject")
    if mismatch.partners:
        partners = format_name_list([identity.names[partner] for partner in mismatch.partners])
        sentences.append(f"It may be swapped with {partners}")
    if mismatch.is_tied:
        sentences.append(f"The genotypes cannot tell which sample is truly {subject}")
    return ". ".join(sentences)


def _find_mito_matches(identity: IdentityResult, row: int) -> list[int]:
    pairs = identity.comparison
    mito_matches = np.flatnonzero(
        pairs.mito_agrees[row] & (pairs.relation[row] != DIFFERENT)
    ).tolist()
    return [other for other in mito_matches if identity.subjects[other] != identity.subjects[row]]


def _describe_shared_genotypes(identity: IdentityResult) -> Iterator[Notice]:
    """List the matching samples as information, if no query sample has a subject."""
    query_count = len(identity.mixtures)
    relation = identity.comparison.relation
    if any(identity.subjects[:query_count]) or not (relation == DIFFERENT).any():
        return
    matches = np.isin(relation[:query_count], (SAME, SAME_LIBRARY))
    genotype_groups = {tuple(np.flatnonzero(row)) for row in matches if row.sum() > 1}
    group_texts = [
        " = ".join(identity.names[row] for row in rows[:6]) for rows in sorted(genotype_groups)[:5]
    ]
    if group_texts:
        is_truncated = len(genotype_groups) > len(group_texts) or any(
            len(rows) > 6 for rows in genotype_groups
        )
        yield (
            Notice(
                "shared_genotype",
                "These samples have one genotype: "
                f"{'; '.join(group_texts)}{', and more' * is_truncated}.",
                "Add a `subject` column to have that checked; identity.tsv lists the pairs.",
                severity="info",
            )
        )


def _build_plots(identity: IdentityResult) -> list[dict[str, Any]]:
    """Plot the discordance of `MAX_PLOTTED` samples, preferring those in a mismatch."""
    pairs, query_count = identity.comparison, len(identity.mixtures)
    mismatch_rows = [
        other
        for row, mismatch in identity.mismatches.items()
        for other in (row, *mismatch.differs_from[:3], *mismatch.matches[:3])
    ]
    matched_rows = np.flatnonzero((pairs.relation[:query_count] == SAME).any(axis=0)).tolist()
    rows = list(dict.fromkeys([*mismatch_rows, *range(query_count), *matched_rows]))[:MAX_PLOTTED]
    submatrix = np.ix_(rows, rows)
    values = np.where(
        pairs.relation[submatrix] == UNDETERMINED, np.nan, pairs.discordance[submatrix]
    )
    np.fill_diagonal(values, 0)
    distances = squareform(values, checks=False) if len(rows) > 1 else np.empty(0)
    if np.isnan(distances).all():
        return []
    order = leaves_list(linkage(np.nan_to_num(distances, nan=0.5), "average"))
    label = "Genotype discordance: near 0 within an individual"
    names = [identity.names[rows[index]] for index in order]
    return [build_matrix_plot(label, names, values[np.ix_(order, order)].astype(float).round(2))]


CAUSE = Cause(
    name="identity",
    title="wrong identity",
    rank=1,
    advice=(
        "Unless they are identical twins or clones, check the labels and the sample sheet.",
        "Trace the tubes and the sample sheet, and correct the labels before you use the sample.",
    ),
    assessment=assess,
    needs_genotypes=True,
)
