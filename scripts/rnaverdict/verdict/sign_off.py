"""Apply decisions. A decision says whether a sample is delivered, and changes no verdict.

A decision is bound to a data id. A `keep` is also bound to the verdict and causes it was made on.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

import pandas as pd

from rnaverdict.readers.decisions import DROP, KEEP, WITHDRAW, Decision
from rnaverdict.schema.arrays import SAMPLE_ARRAYS
from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.errors import InputError, format_all_names, format_name_list
from rnaverdict.schema.notices import Notice
from rnaverdict.verdict.combine import VERDICTS, split_causes

SIGN_OFF = "sign_off"
DEFAULT_DECISIONS = {"PASS": KEEP, "WARN": KEEP, "FAIL": DROP, "ERROR": DROP}
ACTIVE, LAPSED = "active", "lapsed"
RENEWAL_HINT = (
    "To decide again, mark the sample in the new report, or give a new note in a table that has "
    "only the columns sample, decision, note and by."
)


@dataclass(frozen=True)
class SignOff:
    """The applied decisions. `columns` extend verdicts.tsv, and `table` is sign_off.tsv.

    `inactive` has, without names and notes, the decisions that lapsed or were withdrawn, and those
    on data that the cohort lacks, which apply again if that data returns.
    """

    columns: pd.DataFrame
    table: pd.DataFrame
    inactive: list[Decision]
    notices: list[Notice]


def apply_decisions(
    verdicts: pd.DataFrame,
    cohort: Cohort,
    stored: Sequence[Decision],
    new_decisions: Sequence[Decision],
) -> SignOff:
    """Decide on each sample of `verdicts`. `new_decisions` override `stored` ones."""
    data_ids = {sample: cohort.data_ids[sample] for sample in verdicts.index}
    # A withdrawal in the input or in --out also ends the copy of that decision in the other.
    withdrawals = {(d.data_id, d.entry_digest): d for d in stored if d.decision == WITHDRAW}
    standing = [d for d in stored if (d.data_id, d.entry_digest) not in withdrawals]
    withdrawn = [
        d.sample for d in stored if d.sample and (d.data_id, d.entry_digest) in withdrawals
    ]
    by_id = _index_stored_decisions(standing, new_decisions, data_ids)
    cohort_ids = set(data_ids.values())
    orphans = [decision for data_id, decision in by_id.items() if data_id not in cohort_ids]
    orphan_digests = {decision.entry_digest for decision in orphans}

    rejected = []
    for decision in new_decisions:
        data_id = data_ids[decision.sample]
        if decision.data_id not in ("", data_id):
            rejected.append(decision.sample)
        elif decision.decision == WITHDRAW:
            if ended := by_id.pop(data_id, None):
                withdrawals[data_id, ended.entry_digest] = replace(ended, decision=WITHDRAW)
                withdrawn.append(decision.sample)
        elif not decision.data_id and _repeats_entry(decision, by_id.get(data_id)):
            # A table that stays in the config must not renew its decisions at each rerun.
            by_id[data_id] = replace(by_id[data_id], note=decision.note, by=decision.by)
        elif not decision.data_id and _repeats_orphan(decision, orphan_digests):
            rejected.append(decision.sample)
        else:
            by_id[data_id] = replace(decision, data_id=data_id)
            withdrawals.pop((data_id, decision.entry_digest), None)

    decisions = {
        sample: _bind_decision(by_id[data_id], verdicts.loc[sample])
        for sample, data_id in data_ids.items()
        if data_id in by_id
    }
    table = pd.DataFrame(
        [
            asdict(decision)
            | {"sample": sample, "status": _get_status(decision, verdicts.loc[sample])}
            for sample, decision in decisions.items()
        ],
        columns=["sample", *SAMPLE_ARRAYS[SIGN_OFF]],
    )
    active = table[table["status"] == ACTIVE].set_index("sample")
    applied = active.reindex(verdicts.index)
    columns = pd.DataFrame(
        {
            "decision": applied["decision"].fillna(verdicts["verdict"].map(DEFAULT_DECISIONS)),
            "decision_note": applied["note"].fillna(""),
            "decision_by": applied["by"].fillna(""),
        },
        dtype=str,
    )
    new_orphans = [decision.sample for decision in orphans if decision.sample]
    rejected += [s for s in new_orphans if s in data_ids and s not in decisions]
    notices = [
        *_describe_inactive(
            table,
            [s for s in withdrawn if s in data_ids and s not in decisions],
            list(dict.fromkeys(rejected)),
        ),
        *_describe_orphans(sum(sample not in data_ids for sample in new_orphans)),
        *_describe_active(active, verdicts["verdict"], cohort),
    ]
    lapsed = [decision for sample, decision in decisions.items() if sample not in active.index]
    inactive = (*orphans, *lapsed, *withdrawals.values())
    anonymous = [replace(decision, sample="", note="", by="") for decision in inactive]
    return SignOff(columns, table, anonymous, notices)


def _index_stored_decisions(
    stored: Sequence[Decision], new_decisions: Sequence[Decision], data_ids: dict[str, str]
) -> dict[str, Decision]:
    """Index `stored` by data id. A conflict is an error unless in `new_decisions`."""
    by_id: dict[str, Decision] = {}
    conflicts = {d.data_id for d in stored if by_id.setdefault(d.data_id, d).decision != d.decision}
    resolved = {decision.sample for decision in new_decisions}
    if samples := [
        s for s, data_id in data_ids.items() if data_id in conflicts and s not in resolved
    ]:
        raise InputError(
            f"The sign_off.tsv files of the input and of --out decide otherwise on "
            f"{format_name_list(samples)}. Give the decisions that should hold as --decisions."
        )
    return by_id


def _repeats_entry(decision: Decision, stored: Decision | None) -> bool:
    if stored is None:
        return False
    entries = [(entry.decision, entry.note, entry.by) for entry in (decision, stored)]
    return entries[0] == entries[1] or decision.entry_digest == stored.entry_digest


def _repeats_orphan(decision: Decision, orphan_digests: set[str]) -> bool:
    """Match only a `keep`. A repeated `drop` applies: its reason may be consent."""
    return decision.decision == KEEP and decision.entry_digest in orphan_digests


def _bind_decision(decision: Decision, verdict_row: pd.Series) -> Decision:
    """Fill in the verdict and causes that `decision` does not state from `verdict_row`."""
    return replace(
        decision,
        verdict=decision.verdict if decision.verdict in VERDICTS else verdict_row["verdict"],
        causes=verdict_row["causes"] if decision.causes is None else decision.causes,
    )


def _get_status(decision: Decision, verdict_row: pd.Series) -> str:
    is_worse = VERDICTS.index(verdict_row["verdict"]) > VERDICTS.index(decision.verdict)
    has_new_cause = split_causes(verdict_row["causes"]) - split_causes(decision.causes or "")
    return LAPSED if decision.decision == KEEP and (is_worse or has_new_cause) else ACTIVE


def _describe_inactive(
    table: pd.DataFrame, withdrawn: list[str], rejected: list[str]
) -> Iterator[Notice]:
    if lapsed := list(table["sample"][table["status"] == LAPSED]):
        message = (
            f"The decision to keep {format_all_names(lapsed)} has lapsed, as there is now a new "
            "cause or a worse verdict."
        )
        yield Notice("decision_lapsed", message, RENEWAL_HINT)
    if rejected:
        message = (
            f"The decision on {format_all_names(rejected)} was made on other data, and does not "
            "apply."
        )
        yield Notice("decision_on_other_data", message, RENEWAL_HINT)
    if withdrawn:
        message = f"The decision on {format_all_names(withdrawn)} was withdrawn."
        yield Notice("decision_withdrawn", message)


def _describe_orphans(count: int) -> Iterator[Notice]:
    """Report only `count`, since the samples may be another client's."""
    if count:
        hint = f"Earlier decisions that match no sample now, and do not apply: {count}."
        yield Notice("decision_unmatched", "", hint)


def _describe_active(active: pd.DataFrame, verdicts: pd.Series, cohort: Cohort) -> Iterator[Notice]:
    verdicts, is_kept = verdicts[active.index], active["decision"] == KEEP
    overrides_verdict = active["decision"] != verdicts.map(DEFAULT_DECISIONS)
    has_counts = active.index.isin(active.index if cohort.counts is None else cohort.counts.columns)
    for code, mask, message in (
        (
            "kept",
            overrides_verdict & is_kept,
            "Kept by a recorded decision, against the verdict: {}.",
        ),
        (
            "dropped",
            overrides_verdict & ~is_kept,
            "Dropped by a recorded decision, against the verdict: {}.",
        ),
        ("without_counts", is_kept & ~has_counts, "Kept, but without counts to deliver: {}."),
        (
            "verdict_changed",
            active["verdict"] != verdicts,
            "The verdict of {} has changed since the sign-off. The decision still holds; check "
            "that it should.",
        ),
    ):
        if mask.any():
            yield Notice(
                f"decision_{code}", message.format(format_name_list(list(active.index[mask])))
            )
