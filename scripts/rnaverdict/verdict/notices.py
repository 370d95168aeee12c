"""Notices about the cohort as a whole."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from rnaverdict.schema.errors import format_name_list
from rnaverdict.schema.notices import Notice
from rnaverdict.verdict.cause import Assessment
from rnaverdict.verdict.causes import CAUSES
from rnaverdict.verdict.checks import Check
from rnaverdict.verdict.peers import MIN_PEERS, MIN_RELIABLE_PEERS, Peers

MAJORITY_FRACTION = 0.5
# A group is reported if its flag rate is at least this multiple of the other samples' rate.
MIN_FLAG_RATE_RATIO = 3
MIN_MEMBERS = {"batch": MIN_PEERS, "group": 2}
MAX_SHIFT_NOTICES = 10
CONFOUNDED = "Quality is confounded with the biological group"


def iter_cohort_notices(
    assessments: Mapping[str, Assessment], verdicts: pd.DataFrame, peers: Peers
) -> Iterator[Notice]:
    """Yield the cohort's notices. `verdicts` has the rows of `peers.samples`."""
    checks = [check for assessment in assessments.values() for check in assessment.checks]
    yield from _describe_basis(peers)
    if unchecked_titles := [
        CAUSES[name].title for name, a in assessments.items() if not a.is_checked.any()
    ]:
        yield Notice(
            "not_checked",
            f"Not checked, for lack of data: {', '.join(unchecked_titles)}.",
        )
    yield from _describe_shared_traits(checks, peers)
    yield from _describe_shared_causes(verdicts["causes"])
    for assessment in assessments.values():
        yield from assessment.notices
    for name, message in _find_median_shifts("batch", checks, peers).items():
        yield (
            Notice(
                "batch_shift",
                f"Batch {name!r} differs as a whole from the other batches (medians: {message}). "
                "Adjust for batch in the analysis.",
            )
        )
    yield from _describe_confounding(
        _find_median_shifts("group", checks, peers), verdicts["verdict"], peers
    )


def _describe_basis(peers: Peers) -> Iterator[Notice]:
    peer_count = int(peers.is_peer.sum())
    if peer_count == 1 and peers.baseline is None:
        yield (
            Notice(
                "single_sample",
                "With one measured sample, the verdict rests on absolute limits alone.",
                "Give an earlier run as --reference to compare it with others.",
            )
        )
        return
    source_phrase = "this cohort's" if peers.baseline is None else "a frozen baseline of"
    yield (
        Notice(
            "basis",
            f"Verdicts rest on absolute limits and on comparison with {source_phrase} "
            f"{peer_count:,} measured sample{'s' * (peer_count > 1)}.",
            severity="info",
        )
    )
    if peer_count < MIN_RELIABLE_PEERS:
        yield Notice(
            "few_peers",
            "So few samples say little about normal variation, so comparisons are rough.",
            severity="info",
        )


def _describe_shared_traits(checks: list[Check], peers: Peers) -> Iterator[Notice]:
    """Report the measures in which most samples are beyond their `notice` limit.

    Such a trait can come from the organism, annotation or kit, so it flags no sample.
    """
    traits = []
    for check in checks:
        measure, values = check.measure, check.values[peers.is_query]
        limit = measure.to_quality(peers.limits.get("notice", measure.name))
        if np.mean(measure.to_quality(values) < limit) > MAJORITY_FRACTION:
            traits.append(measure.describe_value(np.nanmedian(values)))
    if traits:
        yield (
            Notice(
                "unusual_cohort",
                f"The cohort as a whole is unusual (medians: {'; '.join(dict.fromkeys(traits))}). "
                "That can come from the organism, tissue, annotation or kit, so it counts "
                "against no sample. If you expected otherwise, check the protocol and the "
                "reference.",
            )
        )


def _describe_shared_causes(causes: pd.Series) -> Iterator[Notice]:
    counts = causes.str.split(",").explode().value_counts()
    for name, cause in CAUSES.items():
        if counts.get(name, 0) > max(1, MAJORITY_FRACTION * len(causes)):
            yield (
                Notice(
                    "shared_cause",
                    f"{counts[name]:,} of {len(causes):,} samples share one cause, {cause.title}: "
                    "look for it in the protocol, the run or the reference.",
                )
            )


def _find_median_shifts(label: str, checks: list[Check], peers: Peers) -> dict[str, str]:
    """Describe each value of `label` whose median is beyond a relative warn limit."""
    strata = pd.Series(peers.encode_strata(label))[peers.is_query]
    strata = strata[strata > 0]
    first_rows = strata.drop_duplicates()
    row_by_stratum = pd.Series(first_rows.index, first_rows.to_numpy())
    descriptions = defaultdict(list)
    for check in checks if len(row_by_stratum) > 1 else []:
        measure = check.measure
        by_stratum = pd.Series(check.quality)[strata.index].groupby(strata)
        medians = by_stratum.median()[by_stratum.count() >= MIN_MEMBERS[label]]
        protocols = peers.is_three_prime[row_by_stratum[medians.index]]
        expected = medians.groupby(protocols).transform("quantile", 0.5, interpolation="higher")
        warn_ratio = peers.limits.get("relative", measure.name, "warn")
        for stratum in medians.index[np.exp(medians - expected) < warn_ratio]:
            stratum_value, expected_value = measure.from_quality(
                np.array([medians[stratum], expected[stratum]])
            )
            name = peers.table.at[row_by_stratum[stratum], label]
            descriptions[name].append(
                f"{measure.describe_value(stratum_value)} against "
                f"{measure.format_values(expected_value)[0]}"
            )
    ranked_names = sorted(descriptions, key=lambda name: (-len(descriptions[name]), name))
    return {name: "; ".join(descriptions[name]) for name in ranked_names[:MAX_SHIFT_NOTICES]}


def _describe_confounding(
    shifts: dict[str, str], verdicts: pd.Series, peers: Peers
) -> Iterator[Notice]:
    for name, message in shifts.items():
        yield (
            Notice(
                "group_shift",
                f"{CONFOUNDED}: {name!r} differs from the other groups (medians: {message}). "
                "A difference in expression may be technical.",
            )
        )
    labels = peers.cohort.measured
    groups = labels["group"].dropna()
    if groups.nunique() < 2:
        return
    flagged = (verdicts[groups.index] != "PASS").groupby(groups)
    flagged_count, group_size = flagged.sum(), flagged.size()
    other_flag_rate = (flagged_count.sum() - flagged_count) / (group_size.sum() - group_size)
    is_enriched = (flagged_count >= MIN_MEMBERS["group"]) & (
        flagged_count / group_size > MAJORITY_FRACTION
    )
    is_enriched &= flagged_count / group_size >= MIN_FLAG_RATE_RATIO * other_flag_rate
    for name in flagged_count.index[is_enriched].difference(list(shifts))[:MAX_SHIFT_NOTICES]:
        yield (
            Notice(
                "group_flagged",
                f"{CONFOUNDED}: {flagged_count[name]} of {group_size[name]} samples in {name!r} "
                f"do not pass, against {other_flag_rate[name]:.0%} of the others. Dropping them "
                "may bias the comparison.",
            )
        )
    design = labels[["batch", "group"]].dropna().drop_duplicates()
    if design["group"].nunique() > 1 and design["batch"].is_unique:
        yield (
            Notice(
                "batch_confounded",
                f"Batch is confounded with the biological group: no batch holds more than one of "
                f"{format_name_list(sorted(design['group'].unique()))}, so their effects cannot "
                "be told apart.",
            )
        )
