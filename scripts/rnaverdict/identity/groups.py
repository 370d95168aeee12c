"""Find samples whose expression fits another `group` better than their own.

Each sample is scored between two groups, on the marker genes that separate their other samples.
Misclassified samples are excluded, and are reported only if the rest then form two compact,
well-separated groups. Overlapping groups, as cases and controls often are, give no result.
"""

import numpy as np
import pandas as pd

from rnaverdict.schema.cohort import Cohort

MIN_GROUP_SIZE = 3
MAX_GENES, MIN_GENES, MIN_MEAN_COUNT = 3000, 50, 10
MAX_MARKERS, MAX_MARKER_FRACTION = 50, 0.1
PSEUDOCOUNT = 5
MAX_SAMPLES_FOR_SEARCH = 16
# The factor by which relabeling must raise the markers' mean F ratio.
MIN_F_RATIO_GAIN = 3.0
# The fraction of markers that must vote for the other group; for trusted samples, for their own.
MIN_VOTE_FRACTION = 0.8
MIN_LOG2_CHANGE = 1.5
# Distance between the groups, in standard deviations of their samples' scores.
MIN_SEPARATION = 4.0
MAX_MISLABELED_FRACTION = 1 / 3
# A column of these that matches the expression, where `group` does not, explains the mismatch.
CONFOUNDERS = ("batch", "subject", "sex", "protocol", "layout", "run")


def find_mislabeled_samples(cohort: Cohort) -> dict[str, str]:
    """Return the reason text for each sample of `cohort` that fits another group."""
    if cohort.expression is None or "group" not in cohort.metrics:
        return {}
    sheet = cohort.metrics.loc[cohort.expression.columns]
    sheet = sheet[sheet["group"].map(sheet["group"].value_counts()) >= MIN_GROUP_SIZE]
    codes, groups = pd.factorize(sheet["group"])
    if len(groups) < 2:
        return {}
    log_expression = _compute_log_expression(
        cohort.expression, sheet.index, is_counts=cohort.counts is not None
    )
    if log_expression.shape[1] < MIN_GENES:
        return {}
    best_by_row: dict[int, tuple[float, int]] = {}
    for first, second in _find_nearest_group_pairs(log_expression, codes):
        rows = np.flatnonzero(np.isin(codes, (first, second)))
        labels = codes[rows] == second
        misclassified = _find_misclassified(log_expression[rows], labels)
        predicted_labels = labels ^ np.isin(np.arange(len(labels)), list(misclassified))
        if misclassified and not (
            _is_confounded(sheet.iloc[rows], predicted_labels)
            or _splits_another_group(log_expression, codes, rows, predicted_labels)
        ):
            for index, votes in misclassified.items():
                candidate = (votes, first if labels[index] else second)
                best_by_row[rows[index]] = max(best_by_row.get(rows[index], candidate), candidate)

    reasons = {}
    for row, (votes, group) in best_by_row.items():
        reciprocal = [
            sheet.index[r]
            for r, (_, target_group) in best_by_row.items()
            if (codes[r], target_group) == (group, codes[row])
        ]
        partner = reciprocal[0] if len(reciprocal) == 1 else None
        reason = (
            f"Its expression fits the group {groups[group]}, not its own, {groups[codes[row]]}: "
            f"{votes:.0%} of the genes that best tell them apart side with {groups[group]}."
        )
        if partner:
            reason += f" It is the other way round for {partner}, so the two may be swapped."
        reasons[sheet.index[row]] = reason
    return reasons


def _compute_log_expression(
    expression: pd.DataFrame, samples: pd.Index, *, is_counts: bool
) -> np.ndarray:
    """Return log2 expression of the most variable genes, as samples by genes.

    Samples are normalized by the median of ratios, as in DESeq.
    """
    means = expression.to_numpy().mean(axis=1)
    min_mean = MIN_MEAN_COUNT if is_counts else MIN_MEAN_COUNT * means.sum() / 1e7
    values = expression.loc[means >= min_mean, samples].to_numpy(np.float32).T
    if values.shape[1] < MIN_GENES:
        return values
    values = values * np.float32(MIN_MEAN_COUNT / min_mean)
    top_expression = values[
        :, np.argsort(-values.mean(axis=0))[: min(MAX_GENES, values.shape[1] // 2)]
    ]
    ratios = np.median(
        (top_expression + 1) / (top_expression + 1).mean(axis=0), axis=1, keepdims=True
    )
    log_expression = np.log2(values / ratios + PSEUDOCOUNT)
    return log_expression[:, np.argsort(-log_expression.var(axis=0))[:MAX_GENES]]


def _find_nearest_group_pairs(
    log_expression: np.ndarray, codes: np.ndarray
) -> list[tuple[int, int]]:
    """Return the unique pairs of a sample's own group and its nearest other group."""
    centroids = np.array(
        [log_expression[codes == code].mean(axis=0) for code in range(codes.max() + 1)]
    )
    distances = (centroids**2).sum(axis=1) - 2 * log_expression @ centroids.T
    distances[np.arange(len(codes)), codes] = np.inf
    pairs = np.sort(np.column_stack([codes, distances.argmin(axis=1)]), axis=1)
    return [(first, second) for first, second in np.unique(pairs, axis=0).tolist()]


def _find_misclassified(log_expression: np.ndarray, labels: np.ndarray) -> dict[int, float]:
    """Return the misclassified samples, each with the fraction of markers voting against it."""
    if len(labels) <= MAX_SAMPLES_FOR_SEARCH:
        suspect = _find_best_relabeling(log_expression, labels)
    else:
        suspect = (
            np.median(
                _compute_marker_scores(log_expression, labels, np.ones(len(labels), bool))[0],
                axis=1,
            )
            > 0.5
        )
    exceeds_limit = (
        suspect[group_mask].mean() > MAX_MISLABELED_FRACTION for group_mask in (labels, ~labels)
    )
    if not suspect.any() or any(exceeds_limit):
        return {}
    marker_scores, log2_change = _compute_marker_scores(log_expression, labels, ~suspect)
    votes, scores = (marker_scores > 0.5).mean(axis=1), np.median(marker_scores, axis=1)
    trusted_scores = scores[~suspect]
    separation = (1 - 2 * trusted_scores.mean()) / max(trusted_scores.std(ddof=1), 1e-6)
    if log2_change < MIN_LOG2_CHANGE or separation < MIN_SEPARATION:
        return {}
    if np.median(votes[~suspect]) > 1 - MIN_VOTE_FRACTION:
        return {}
    return {
        int(index): float(votes[index])
        for index in np.flatnonzero(suspect & (votes >= MIN_VOTE_FRACTION))
    }


def _find_best_relabeling(log_expression: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return a mask of the labels to flip, at most one per group, to maximize the F ratio.

    The mask is all False unless the gain reaches `MIN_F_RATIO_GAIN`. Leave-one-out fails in a small
    study: a donor's other sample biases each sample toward the wrong group.
    """
    flips = np.vstack([np.zeros(len(labels), bool), np.eye(len(labels), dtype=bool)])
    first, second = flips[[True, *labels]], flips[[True, *~labels]]
    flips = (first[:, None] | second).reshape(-1, len(labels))
    relabelings = (labels ^ flips).astype(np.float32)
    log_expression = log_expression - log_expression.mean(axis=0)
    sizes = relabelings.sum(axis=1, keepdims=True)
    between = (relabelings @ log_expression) ** 2 * (1 / sizes + 1 / (len(labels) - sizes))
    within = ((log_expression**2).sum(axis=0) - between).clip(0)
    ratios = between / (within + np.median(within, axis=1, keepdims=True) + 1e-6)
    mean_f_ratios = np.partition(ratios, -_get_marker_count(log_expression))[
        :, -_get_marker_count(log_expression) :
    ].mean(axis=1)
    best = mean_f_ratios.argmax()
    return flips[best if mean_f_ratios[best] >= MIN_F_RATIO_GAIN * mean_f_ratios[0] else 0]


def _get_marker_count(log_expression: np.ndarray) -> int:
    return min(MAX_MARKERS, int(MAX_MARKER_FRACTION * log_expression.shape[1]))


def _compute_marker_scores(
    log_expression: np.ndarray, labels: np.ndarray, trusted: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the scores (samples by markers) and the markers' median absolute log2 change.

    A score is 0 at the mean of the sample's own group and 1 at the other's. Means and markers come
    from the `trusted` samples, excluding the scored one.
    """
    members = np.array([trusted & ~labels, trusted & labels], np.float32)
    log_expression = log_expression - log_expression.mean(axis=0)
    sums, squares, sizes = (
        members @ log_expression,
        members @ log_expression**2,
        members.sum(axis=1),
    )
    own, is_included = labels.astype(int), trusted[:, None]
    own_size, other_size = sizes[own, None] - is_included, sizes[1 - own, None]
    own_mean, other_mean = (
        (sums[own] - is_included * log_expression) / own_size,
        sums[1 - own] / other_size,
    )
    residual_squares = squares.sum(axis=0) - is_included * log_expression**2
    residual_squares -= own_size * own_mean**2 + other_size * other_mean**2
    variance = residual_squares.clip(0) / (own_size + other_size - 2)
    # With few samples a gene's variance estimate is noisy, so the median variance is added.
    median_variance = np.median(variance, axis=1, keepdims=True) + 1e-6
    log2_change = other_mean - own_mean
    count = _get_marker_count(log_expression)
    markers = np.argpartition(-(log2_change**2) / (variance + median_variance), count, axis=1)[
        :, :count
    ]
    log2_change, deviation = (
        np.take_along_axis(a, markers, axis=1) for a in (log2_change, log_expression - own_mean)
    )
    return deviation / np.where(log2_change == 0, np.inf, log2_change), float(
        np.median(np.abs(log2_change))
    )


def _splits_another_group(
    log_expression: np.ndarray, codes: np.ndarray, rows: np.ndarray, predicted_labels: np.ndarray
) -> bool:
    """Return whether the axis between the two groups splits a third, and so is another factor."""
    first_centroid, second_centroid = (
        log_expression[rows[mask]].mean(axis=0) for mask in (~predicted_labels, predicted_labels)
    )
    scores = (
        (log_expression - first_centroid)
        @ (second_centroid - first_centroid)
        / ((second_centroid - first_centroid) ** 2).sum()
    )
    for code in np.setdiff1d(codes, codes[rows]):
        group_scores = np.sort(scores[codes == code])
        tail_size = max(2, int(MAX_MISLABELED_FRACTION * len(group_scores)))
        if group_scores[-tail_size] - group_scores[tail_size - 1] > 0.5:
            return True
    return False


def _is_confounded(sheet: pd.DataFrame, predicted_labels: np.ndarray) -> bool:
    """Return whether a `CONFOUNDERS` column splits the samples exactly as `predicted_labels`."""
    for column in sheet.columns.intersection(list(CONFOUNDERS)):
        values = sheet[column]
        is_split = values[predicted_labels].nunique() == values[~predicted_labels].nunique() == 1
        if is_split and values.notna().all() and values.nunique() == 2:
            return True
    return False
