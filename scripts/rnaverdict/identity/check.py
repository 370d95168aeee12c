"""Run all identity checks on a cohort and its baseline."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from rnaverdict.identity.evidence import GenotypeEvidence, collect_evidence, load_evidence
from rnaverdict.identity.libraries import DuplicateLibraryPair, find_duplicate_libraries
from rnaverdict.identity.mixtures import Mixture
from rnaverdict.identity.pairs import (
    DIFFERENT,
    RELATIONS,
    SAME,
    SAME_LIBRARY,
    UNDETERMINED,
    GenotypeComparison,
)
from rnaverdict.identity.sex import infer_sex
from rnaverdict.identity.subjects import SubjectMismatch, find_mismatches, is_checked
from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.errors import format_name_list
from rnaverdict.schema.metrics import DECIMALS
from rnaverdict.schema.notices import Notice

# Above this sample count, identity.tsv lists only matches and same-subject pairs, up to a limit.
MAX_SAMPLES_FOR_ALL_PAIRS, MAX_PAIRS_PER_SAMPLE = 200, 50
# The `source` of a mixture that matches only baseline samples that may not be named.
HIDDEN_SOURCE = -1


class IdentityCandidate(NamedTuple):
    """A measured sample of the query or the baseline, eligible for comparison."""

    name: str
    data_id: str
    subject: str | None
    fingerprint: Path | None
    is_query: bool


@dataclass(frozen=True)
class IdentityResult:
    """The results of all identity checks.

    Sample indices refer to `names`: the genotyped samples, with those of the baseline last.
    """

    names: list[str]
    subjects: list[str | None]
    comparison: GenotypeComparison
    mismatches: dict[int, SubjectMismatch]
    mixtures: list[Mixture]
    foreign_lanes: dict[str, tuple[int, ...]]
    duplicate_libraries: list[DuplicateLibraryPair]
    checked: list[str]  # compared with their subject's samples, and between lanes
    sex: pd.DataFrame
    pairs: pd.DataFrame
    notices: list[Notice]
    evidence: GenotypeEvidence

    @property
    def inferred_sex(self) -> pd.Series:
        """The sex inferred from expression, by sample."""
        return self.sex["sex"]

    @property
    def mixture_pct(self) -> pd.Series:
        """The percentage of reads from a second individual, by genotyped query sample."""
        percentages = [100 * mixture.fraction for mixture in self.mixtures]
        return pd.Series(percentages, self.names[: len(percentages)], dtype=float).round(2)

    def format_samples(self, rows: list[int]) -> str:
        """Format the sample names of `rows`, with their subject if all have the same one."""
        subjects = {self.subjects[row] for row in rows}
        name_list = format_name_list([self.names[row] for row in rows])
        return (
            f"{name_list} (subject {subjects.pop()})"
            if len(subjects) == 1 and all(subjects)
            else name_list
        )


def check_identity(cohort: Cohort, baseline: Cohort | None = None) -> IdentityResult:
    """Check `cohort`, and compare it with the samples of `baseline` that have a subject.

    The baseline's other samples only help to find variant sites and the source of a mixture.
    """
    candidates = _list_candidates(cohort, baseline)
    evidence = _collect_evidence(cohort, candidates)
    compared_ids = set(evidence.data_ids)
    compared = [candidate for candidate in candidates if candidate.data_id in compared_ids]
    rows = [row for row, each in enumerate(compared) if each.is_query or each.subject]
    names = [compared[row].name for row in rows]
    query_count = sum(candidate.is_query for candidate in compared)
    comparison = GenotypeComparison(
        **{name: matrix[np.ix_(rows, rows)] for name, matrix in vars(evidence.comparison).items()}
    )
    subject_by_sample = {each.name: each.subject for each in candidates if each.subject}

    duplicates = [] if cohort.counts is None else find_duplicate_libraries(cohort.counts)
    duplicates = _mark_duplicate_libraries(duplicates, names, comparison.relation)
    sex = _infer_cohort_sex(cohort)
    recorded = cohort.metrics.reindex(index=names, columns=["sex"])["sex"]
    inferred = sex["sex"].reindex(names)
    sex_is_wrong = recorded.notna() & inferred.isin(["male", "female"]) & (recorded != inferred)

    subjects = [subject_by_sample.get(name) for name in names]
    codes, _ = pd.factorize(pd.Series(subjects, dtype=object))
    mismatches = find_mismatches(comparison.relation, codes, sex_is_wrong.to_numpy(bool))
    checked = np.flatnonzero(is_checked(comparison.relation, codes)[:query_count])
    query_ids = {each.name: each.data_id for each in candidates if each.is_query}
    lanes = {name: evidence.lanes[id_] for name, id_ in query_ids.items() if id_ in evidence.lanes}
    return IdentityResult(
        names=names,
        subjects=subjects,
        comparison=comparison,
        mismatches={row: result for row, result in mismatches.items() if row < query_count},
        mixtures=[_map_source(m, rows, evidence) for m in evidence.mixtures[:query_count]],
        foreign_lanes={name: result.foreign for name, result in lanes.items() if result.foreign},
        duplicate_libraries=duplicates,
        checked=[names[row] for row in checked if lanes[names[row]].are_checked],
        sex=sex,
        pairs=_build_pair_table(
            comparison, names, query_count, codes, duplicates, subject_by_sample
        ),
        notices=list(_describe_evidence(evidence, query_ids, compared)),
        evidence=evidence,
    )


def _list_candidates(cohort: Cohort, baseline: Cohort | None) -> list[IdentityCandidate]:
    """List the measured samples, query first. A sample in both cohorts is listed once."""
    candidates: list[IdentityCandidate] = []
    for source_cohort in filter(None, (cohort, baseline)):
        listed_ids, subjects = (
            {candidate.data_id for candidate in candidates},
            _get_subjects(source_cohort),
        )
        for sample in source_cohort.measured.index:
            if (data_id := source_cohort.data_ids.get(sample)) and data_id not in listed_ids:
                has_name_collision = source_cohort is not cohort and sample in cohort.metrics.index
                name = f"reference/{sample}" if has_name_collision else sample
                fingerprint = source_cohort.fingerprints.get(sample)
                candidates.append(
                    IdentityCandidate(
                        name, data_id, subjects.get(sample), fingerprint, source_cohort is cohort
                    )
                )
    return candidates


def _collect_evidence(cohort: Cohort, candidates: list[IdentityCandidate]) -> GenotypeEvidence:
    return collect_evidence(
        [each.data_id for each in candidates if each.is_query],
        [each.data_id for each in candidates if not each.is_query],
        {each.data_id: each.fingerprint for each in candidates if each.fingerprint},
        list(map(load_evidence, cohort.genotype_files)),
    )


def _map_source(mixture: Mixture, rows: list[int], evidence: GenotypeEvidence) -> Mixture:
    """Express the source of `mixture` as an index into `rows`, the samples that may be named."""
    if mixture.source is None:
        return mixture
    if mixture.source in rows:
        return mixture._replace(source=rows.index(mixture.source))
    matches = np.flatnonzero(evidence.comparison.relation[mixture.source, rows] == SAME)
    return mixture._replace(source=int(matches[0]) if len(matches) else HIDDEN_SOURCE)


def _describe_evidence(
    evidence: GenotypeEvidence, query_ids: dict[str, str], compared: list[IdentityCandidate]
) -> Iterator[Notice]:
    if evidence.other_genome:
        names = [name for name, data_id in query_ids.items() if data_id in evidence.other_genome]
        yield Notice(
            "other_genome",
            f"The genotypes of {format_name_list(names) or 'baseline samples'} are not compared, "
            "since they were aligned to other contigs than the rest.",
        )
    is_query = np.array([each.is_query for each in compared], bool)
    is_hidden = ~is_query & np.array([not each.subject for each in compared], bool)
    relation = evidence.comparison.relation
    has_match = is_query & (relation[:, is_hidden] == SAME).any(axis=1)
    # Clones and inbred animals all match. Only the operator may learn of a match in another study.
    if has_match.any() and (relation == DIFFERENT).any():
        names = [compared[row].name for row in np.flatnonzero(has_match)]
        hint = (
            f"The genotype of {format_name_list(names)} is also in the baseline. If the studies "
            "share subjects, pass --shared-subjects; otherwise check for a swap between them."
        )
        yield Notice("genotype_in_baseline", "", hint)


def _get_subjects(cohort: Cohort) -> dict[str, str]:
    column = cohort.metrics.reindex(columns=["subject"])["subject"].dropna()
    return {str(name): str(subject) for name, subject in column.items()}


def _infer_cohort_sex(cohort: Cohort) -> pd.DataFrame:
    expression = pd.DataFrame() if cohort.expression is None else cohort.expression
    symbols = None if cohort.genes is None else cohort.genes["gene_name"]
    return infer_sex(expression, symbols, is_counts=cohort.counts is not None)


def _mark_duplicate_libraries(
    duplicates: list[DuplicateLibraryPair], names: list[str], relation: np.ndarray
) -> list[DuplicateLibraryPair]:
    """Mark `duplicates` in `relation`, and return them less pairs whose genotypes differ."""
    row_by_name = {name: index for index, name in enumerate(names)}
    confirmed = []
    for pair in duplicates:
        if pair.sample in row_by_name and pair.other in row_by_name:
            pair_rows = [row_by_name[pair.sample], row_by_name[pair.other]]
            if relation[pair_rows[0], pair_rows[1]] not in (SAME, UNDETERMINED):
                continue
            relation[pair_rows, pair_rows[::-1]] = SAME_LIBRARY
        confirmed.append(pair)
    return confirmed


def _build_pair_table(
    comparison: GenotypeComparison,
    names: list[str],
    query_count: int,
    subjects: np.ndarray,
    duplicates: list[DuplicateLibraryPair],
    subject_by_sample: dict[str, str],
) -> pd.DataFrame:
    listed = np.triu(np.ones((query_count, len(names)), bool), 1)
    if len(names) > MAX_SAMPLES_FOR_ALL_PAIRS:
        relation = comparison.relation[:query_count]
        is_same_subject = (subjects[:query_count, None] == subjects) & (subjects >= 0)
        expected_match = (
            listed & (relation == SAME) & (is_same_subject | (subjects[:query_count, None] < 0))
        )
        notable = (
            listed & (is_same_subject | np.isin(relation, (SAME, SAME_LIBRARY))) & ~expected_match
        )
        listed = _limit_pairs_per_sample(expected_match) | _limit_pairs_per_sample(notable)
    rows, columns = np.nonzero(listed)
    table = pd.DataFrame(
        {
            "sample": np.array(names, object)[rows],
            "other": np.array(names, object)[columns],
            "sites": comparison.sites[rows, columns],
            "discordance": comparison.discordance[rows, columns].astype(float).round(DECIMALS),
            "relation": np.array(RELATIONS, object)[comparison.relation[rows, columns]],
        }
    )
    genotyped = set(names)
    for first, second, _ in duplicates:
        if not {first, second} <= genotyped:
            table.loc[len(table)] = [first, second, 0, np.nan, RELATIONS[SAME_LIBRARY]]
    sample_subject, other_subject = (
        table["sample"].map(subject_by_sample),
        table["other"].map(subject_by_sample),
    )
    expected = pd.Series(
        np.where(sample_subject == other_subject, "same", "different"), dtype=object
    )
    return table.assign(expected=expected.where(sample_subject.notna() & other_subject.notna()))


def _limit_pairs_per_sample(mask: np.ndarray) -> np.ndarray:
    return mask & (mask.cumsum(axis=1, dtype=np.int32) <= MAX_PAIRS_PER_SAMPLE)
