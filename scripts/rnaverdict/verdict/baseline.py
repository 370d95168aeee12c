"""Align a baseline with the query: which metrics, protocol and samples can be compared."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rnaverdict.cohort.alignment import align_cohorts
from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.errors import InputError, format_name_list
from rnaverdict.schema.metrics import MEASURED_METRICS, METRICS
from rnaverdict.schema.notices import Notice
from rnaverdict.verdict.combine import combine_assessments
from rnaverdict.verdict.decide import assess_all_causes
from rnaverdict.verdict.peers import MIN_RELIABLE_PEERS
from rnaverdict.verdict.results_reader import get_input_results

THREE_PRIME = "three_prime"
BASELINE_NAME = "the reference"  # in messages


def align_baseline(cohort: Cohort, baseline: Cohort) -> Cohort:
    """Return the measured part of `baseline`, aligned with `cohort`.

    Its notices name what cannot be compared. An incompatible baseline raises InputError.
    """
    metrics = baseline.measured
    if metrics.empty:
        raise InputError("The reference has no measured sample. Give another reference.")
    baseline = replace(baseline, metrics=metrics)
    alignment = align_cohorts({BASELINE_NAME: baseline}, cohort)
    _require_shared_genes(cohort, baseline)
    _require_same_protocol(cohort, baseline)
    _require_shared_metrics(cohort, baseline)
    notices = []
    if cohort.gene_body is not None and baseline.gene_body is None:
        notices.append(
            Notice(
                "baseline_without_curves",
                "The reference has no gene-body curves, so there is no gene-body flag.",
            )
        )
    if differing := alignment.differing[BASELINE_NAME]:
        metric_list = "; ".join(
            f"{METRICS[name].label} ({alignment.origins[name]['tool']}, {origin['tool']})"
            for name, origin in differing.items()
        )
        notices.append(
            Notice(
                "baseline_definitions",
                f"These samples and the reference define some figures differently, so they are not "
                f"compared: {metric_list}.",
            )
        )
    if redefined := sorted(alignment.redefined[BASELINE_NAME]):
        notices.append(
            Notice(
                "baseline_versions",
                "The reference was measured by another release, which defined these differently, "
                "so they are not compared: "
                f"{'; '.join(METRICS[name].label for name in redefined)}.",
                "Run the reference's config again to bring it up to date.",
            )
        )
    return replace(alignment.cohorts[BASELINE_NAME], notices=tuple(notices))


def align_protocols(cohort: Cohort, baseline: Cohort) -> tuple[Cohort, Cohort]:
    """Fill the protocol of `cohort` or `baseline` if it has none and the other is three_prime.

    A sample with no protocol counts as full_length, and would otherwise have no peers.
    """
    protocols = [set(part.measured["protocol"].fillna("")) for part in (cohort, baseline)]
    if protocols[0] == {""} and THREE_PRIME in protocols[1]:
        if len(protocols[1]) > 1:
            raise InputError(
                "The samples have no protocol, and the reference has both full_length and "
                "three_prime libraries. Add a `protocol` column, or set `protocol` in the config."
            )
        message = (
            "No protocol is given, so these are taken for 3′ libraries, as the baseline's are."
        )
        notices = (*cohort.notices, Notice("protocol_from_baseline", message))
        return replace(fill_protocol(cohort, THREE_PRIME), notices=notices), baseline
    if protocols == [{THREE_PRIME}, {""}]:
        return cohort, fill_protocol(baseline, THREE_PRIME)
    return cohort, baseline


def fill_protocol(cohort: Cohort, protocol: str | None) -> Cohort:
    """Return `cohort` with `protocol` for each sample that has none."""
    if protocol is None:
        return cohort
    protocols = cohort.metrics["protocol"].astype(object).fillna(protocol)
    return replace(cohort, metrics=cohort.metrics.assign(protocol=protocols))


def find_failed_samples(baseline: Cohort, limits: Mapping[str, Any] | None) -> frozenset[str]:
    """Return the samples with a stored FAIL or, without stored verdicts, one under `limits`."""
    verdicts: dict[str, str] = {}
    for results in get_input_results(baseline):
        verdicts |= {} if results.verdicts is None else results.verdicts["verdict"].to_dict()
    if not verdicts.keys() >= {*baseline.measured.index}:
        verdicts = (
            combine_assessments(*assess_all_causes(baseline, None, limits))["verdict"].to_dict()
            | verdicts
        )
    return frozenset(s for s in baseline.measured.index if verdicts[s] == "FAIL")


def find_query_samples(baseline: Cohort, cohort: Cohort) -> list[str]:
    """Return the samples of `baseline` that have the data id of a sample of `cohort`."""
    cohort_ids = set(cohort.data_ids.values())
    return [s for s in baseline.metrics.index if baseline.data_ids.get(s) in cohort_ids]


def select_peers(baseline: Cohort, cohort: Cohort) -> Cohort:
    """Return `baseline` without its FAILs. Each measured sample of `cohort` must have a peer.

    The samples of `cohort` itself are left out too, if enough others remain or if they would be
    the majority and so set their own limits.
    """
    peers = baseline.metrics.drop(list(baseline.failed_samples))
    mismatched = peers.drop(find_query_samples(baseline, cohort), errors="ignore")
    if len(mismatched) >= MIN_RELIABLE_PEERS or 0 < len(mismatched) < len(peers) / 2:
        peers = mismatched
    is_three_prime = cohort.measured["protocol"].eq(THREE_PRIME)
    has_peers = is_three_prime.isin(peers["protocol"].eq(THREE_PRIME))
    if peers.empty or not has_peers.all():
        raise InputError(
            "The reference has no peer for "
            f"{format_name_list(list(has_peers.index[~has_peers]))}: of its "
            f"{len(baseline.metrics):,} measured samples, {len(baseline.failed_samples):,} FAIL "
            f"and {len(peers):,} have another protocol. Give a reference with good samples of the "
            "same protocol, or judge without one."
        )
    return replace(baseline, metrics=peers)


def _require_shared_genes(cohort: Cohort, baseline: Cohort) -> None:
    if cohort.counts is None or baseline.counts is None:
        return
    if cohort.counts.index.intersection(baseline.counts.index).empty:
        raise InputError(
            "The reference was made with another annotation: its genes are named like "
            f"{format_name_list(list(baseline.counts.index))}, and these like "
            f"{format_name_list(list(cohort.counts.index))}. Count both with one annotation."
        )


def _require_same_protocol(cohort: Cohort, baseline: Cohort) -> None:
    baseline_protocols = sorted(set(baseline.metrics["protocol"].dropna()))
    protocols = cohort.metrics["protocol"].dropna()
    mismatched = protocols[~protocols.isin(baseline_protocols)]
    if baseline_protocols and len(mismatched):
        raise InputError(
            f"The reference was made with another protocol ({', '.join(baseline_protocols)}) than "
            f"{format_name_list(list(mismatched.index))} ({mismatched.iloc[0]}). Give a reference "
            "of the same protocol, or judge those samples without one."
        )


def _require_shared_metrics(cohort: Cohort, baseline: Cohort) -> None:
    in_query, in_baseline = (
        c.metrics[list(MEASURED_METRICS)].notna().any() for c in (cohort, baseline)
    )
    if in_query.any() and not (in_query & in_baseline).any():
        raise InputError(
            "The reference shares no metric with these samples, which have "
            f"{format_name_list(list(in_query.index[in_query]))}. Give a reference with the same "
            "columns."
        )
