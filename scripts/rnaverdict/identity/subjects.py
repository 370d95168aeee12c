"""Find the samples whose genotype contradicts their subject in the sheet."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from rnaverdict.identity.pairs import DIFFERENT, SAME, SAME_LIBRARY, UNDETERMINED

# With fewer genotypes than this for each subject, they are clones or strains, and may match.
MIN_GENOTYPES_PER_SUBJECT = 0.7


class SubjectMismatch(NamedTuple):
    """The evidence against one sample's subject label. Samples are row indices."""

    differs_from: list[int]  # of its own subject
    matches: list[int]  # of other subjects
    partners: list[int]  # its likely swap partners
    # The best-supported conflicting sample has equal support for the subject label.
    is_tied: bool


def find_mismatches(
    relation: np.ndarray, subjects: np.ndarray, sex_is_wrong: np.ndarray
) -> dict[int, SubjectMismatch]:
    """Return the mismatches by row. Of two conflicting samples, flag the less supported.

    `subjects` has integer codes, with -1 for none.
    """
    same = np.isin(relation, (SAME, SAME_LIBRARY)) & ~np.eye(len(relation), dtype=bool)
    has_subjects = (subjects >= 0) & (subjects >= 0)[:, None]
    same_subject = has_subjects & (subjects == subjects[:, None])
    conflicts, cross_matches = (
        same_subject & (relation == DIFFERENT),
        same & has_subjects & ~same_subject,
    )
    is_distinct = _are_subjects_distinct(relation, same, subjects)

    agreeing = (same & same_subject).sum(axis=1)
    # One match in another subject is no evidence against a sample: that match may be mislabeled.
    support = agreeing - is_distinct * (cross_matches.sum(axis=1) - 1).clip(0) - 0.5 * sex_is_wrong
    stronger_conflicts = conflicts & (support >= support[:, None])
    is_flagged = stronger_conflicts.any(axis=1)
    # A subject's only sample has no conflicts, but can match another subject.
    mislabeled_matches = (
        cross_matches & (relation == SAME) & ~is_flagged & (agreeing >= agreeing[:, None])
    )
    is_mislabeled = is_distinct & mislabeled_matches.any(axis=1) & ~conflicts.any(axis=1)
    suspect = is_flagged | is_mislabeled

    # In a swap, each sample matches the other's subject, if that subject has another sample.
    rows = np.flatnonzero(suspect)
    matches_subject = (
        cross_matches[rows].astype(np.float32) @ same_subject[:, rows].astype(np.float32) > 0
    )
    possible = matches_subject | (same_subject[rows].sum(axis=1) == 1)
    swapped = (
        possible & possible.T & (matches_subject | matches_subject.T) & ~same[np.ix_(rows, rows)]
    )
    swapped &= ~same_subject[np.ix_(rows, rows)]
    return {
        int(row): SubjectMismatch(
            differs_from=np.flatnonzero(conflicts[row]).tolist(),
            matches=np.flatnonzero(same[row] & ~same_subject[row]).tolist(),
            partners=rows[swapped[index]].tolist(),
            is_tied=bool(
                is_flagged[row] and support[stronger_conflicts[row]].max() == support[row]
            ),
        )
        for index, row in enumerate(rows)
    }


def is_checked(relation: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Return whether each sample could be compared with its subject's other samples.

    A subject's only sample is flagged by a match with another subject, so it must have enough sites
    to match itself. Mitochondrial differences alone do not suffice.
    """
    off_diagonal = ~np.eye(len(relation), dtype=bool)
    same_subject, decided = (
        off_diagonal & (subjects == subjects[:, None]),
        off_diagonal & (relation != UNDETERMINED),
    )
    could_match = decided.any(axis=1) & (relation.diagonal() == SAME)
    return (subjects >= 0) & np.where(
        same_subject.any(axis=1), (decided & same_subject).any(axis=1), could_match
    )


def _are_subjects_distinct(relation: np.ndarray, same: np.ndarray, subjects: np.ndarray) -> bool:
    """Compare the genotype count with the subject count, neither of which a swap changes."""
    is_genotyped = (subjects >= 0) & (relation == DIFFERENT).any(axis=1)
    if not is_genotyped.any():
        return False
    genotype_count, _ = connected_components(same[np.ix_(is_genotyped, is_genotyped)])
    return genotype_count >= MIN_GENOTYPES_PER_SUBJECT * len(np.unique(subjects[is_genotyped]))
