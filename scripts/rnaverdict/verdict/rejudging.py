"""Judge stored results again: options are inherited, and lost evidence improves nothing."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from rnaverdict.schema.errors import InputError, format_all_names
from rnaverdict.schema.notices import Notice
from rnaverdict.verdict.combine import TITLES, VERDICTS, split_causes
from rnaverdict.verdict.results_reader import GENOTYPE_CAUSES, VERDICT_OPTIONS, StoredResults

_RETAINED_COLUMNS = ["verdict", "quality_score", "causes", "reasons", "advice", "score_note"]
_EVIDENCE_TITLES = {
    "reference": "the baseline",
    "model": "the model",
    "limits": "the limits",
    "shared_subjects": "whether the baseline's subjects are shared",
    "expression": "the counts",
    "gene_body": "the gene-body curves",
}


def inherit_options(
    inputs: Sequence[StoredResults], user_options: Mapping[str, Any], input_count: int
) -> tuple[dict[str, Any], set[str]]:
    """Return `user_options` completed by those of `inputs`, and the missing evidence.

    An option is inherited if all `inputs` have the same value. A baseline is inherited only if
    `input_count` is 1, since its stored form is specific to one cohort.
    """
    stored = [results.basis["options"] for results in inputs]
    options, missing = {}, {name for results in inputs for name in results.get_missing_evidence()}
    for name in {name for values in stored for name, value in values.items() if value is not None}:
        is_shared = all(values.get(name) == stored[0].get(name) for values in stored)
        if is_shared and (name != "reference" or input_count == 1):
            options[name] = stored[0][name]
        elif name in VERDICT_OPTIONS:
            missing.add(name)
    if "reference" in user_options:
        options.pop("shared_subjects", None)
    return options | dict(user_options), missing - user_options.keys()


def retain_stored_verdicts(
    verdicts: pd.DataFrame,
    inputs: Sequence[StoredResults],
    missing: set[str],
    without_genotypes: Sequence[StoredResults],
    *,
    shared_subjects: bool,
) -> tuple[pd.DataFrame, list[Notice]]:
    """Restore each stored verdict that `verdicts` improves on while its evidence is missing.

    If anything is `missing`, this holds for all samples of `inputs`. For the results in
    `without_genotypes`, it holds for the samples with a cause that needs genotypes.
    """
    verdicts, retained = verdicts.copy(), []
    evidence_list = _format_evidence_list(
        missing | ({"the genotypes"} if without_genotypes else set())
    )
    scopes = [(results, False) for results in inputs if missing]
    for results, genotypes_only in (*scopes, *((results, True) for results in without_genotypes)):
        if results.verdicts is None:
            raise InputError(
                f"{results.directory} lacks verdicts.tsv and {evidence_list}, so its "
                "verdicts cannot be reproduced. Restore the files, or pass --reset-settings."
            )
        redact = results.may_name_baseline and not shared_subjects
        for sample, row in _find_improved_rows(results.verdicts, verdicts):
            if not genotypes_only or split_causes(row["causes"]) & GENOTYPE_CAUSES:
                verdicts.loc[sample, _RETAINED_COLUMNS] = _get_retained_cells(row, redact=redact)
                retained.append(sample)
    if not (missing or retained):
        return verdicts, []
    message = f"No verdict may improve on the stored one, as evidence is missing: {evidence_list}."
    if retained:
        message += f" The stored verdict stands for {format_all_names(retained)}."
    hint = "Give or restore that evidence, or pass --reset-settings to judge without it."
    return verdicts, [Notice("missing_evidence", message, hint)]


def describe_changed_verdicts(
    verdicts: pd.Series, stored: Sequence[StoredResults]
) -> Iterator[Notice]:
    """Name each sample whose verdict differs from that in the first of `stored` that has it."""
    previous: dict[str, str] = {}
    for results in reversed(stored):
        previous |= {} if results.verdicts is None else results.verdicts["verdict"].to_dict()
    if changes := [
        f"{sample!r} from {previous[sample]} to {verdict}"
        for sample, verdict in verdicts.items()
        if previous.get(sample, verdict) != verdict
    ]:
        message = (
            f"Verdicts that changed since the same data was last judged: {'; '.join(changes)}."
        )
        yield Notice("verdicts_changed", message)


def _find_improved_rows(
    stored_verdicts: pd.DataFrame, verdicts: pd.DataFrame
) -> Iterator[tuple[str, pd.Series]]:
    """Yield the stored rows that have a worse verdict, or an equal one with a further cause."""
    for sample, row in stored_verdicts[stored_verdicts["verdict"] != "PASS"].iterrows():
        stored, current = map(VERDICTS.index, (row["verdict"], verdicts.at[sample, "verdict"]))
        lost_causes = split_causes(row["causes"]) - split_causes(verdicts.at[sample, "causes"])
        if stored > current or (stored == current and lost_causes):
            yield sample, row


def _get_retained_cells(row: pd.Series, *, redact: bool) -> list[Any]:
    """With `redact`, a reason that can name a baseline's samples is replaced by its causes."""
    if redact and split_causes(row["causes"]) & GENOTYPE_CAUSES:
        titles = ", ".join(TITLES[name] for name in row["causes"].split(","))
        row = row.replace({row["reasons"]: f"An earlier judgement found: {titles}."})
    return row[_RETAINED_COLUMNS].tolist()


def _format_evidence_list(missing: set[str]) -> str:
    return ", ".join(sorted(_EVIDENCE_TITLES.get(name, name) for name in missing))
