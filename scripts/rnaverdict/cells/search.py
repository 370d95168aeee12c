"""Select each sample's cell types by deterministic forward selection."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rnaverdict.cells.mixture import (
    MixtureModel,
    PaddedCells,
    compute_outer_products,
    fit_mixture,
    regularize_covariances,
)

MAX_AUTOMATIC_K = 8
# The search uses a subsample, so that the number of types does not grow with the cell count.
SEARCH_CELLS = 2048
# Real types are skewed, and under the standard BIC penalty their tails become separate types.
BIC_PENALTY_FACTOR = 2
SHORT_FIT_STEPS, FULL_FIT_STEPS = 5, 12
# Initial parameters of the damaged components.
INITIAL_SEVERITIES = (0.25, 0.35, 0.5, 0.7, 1.0, 1.4, 2.0, 2.8)
INITIAL_LEAKED_FRACTION = 0.08
# A block of this many cells fits in the CPU cache.
CELLS_PER_BLOCK = 16_384


@dataclass(frozen=True)
class SearchResult:
    """The selected model of one sample. Gains are differences in log likelihood."""

    model: MixtureModel
    cell_count: int
    gains: list[float]  # of the second type, the third, and so on
    min_gain: float
    # The model with one unconstrained type instead of the damaged components.
    alternative_model: MixtureModel
    leak_gain: float  # of `model` over the same types without damaged components
    alternative_gain: float  # of `alternative_model` over `model`


def search_models(
    samples: Sequence[np.ndarray], initial_models: Sequence[MixtureModel], k: int | None = None
) -> list[SearchResult]:
    """Fit `k` types to each of the standardized, sorted `samples`.

    If `k` is None, add types while the gain is at least `BIC_PENALTY_FACTOR` times the BIC penalty.
    """
    results: dict[int, SearchResult] = {}
    slot_counts = np.array(
        [min(SEARCH_CELLS, 1 << (len(cells) - 1).bit_length()) for cells in samples]
    )
    for slot_count in np.unique(slot_counts):
        same_size_indices = np.flatnonzero(slot_counts == slot_count)
        for block in np.array_split(
            same_size_indices, -(-len(same_size_indices) * slot_count // CELLS_PER_BLOCK)
        ):
            cells = PaddedCells.from_samples(
                [samples[sample_index] for sample_index in block.tolist()], slot_count
            )
            initial_model = MixtureModel.stack(
                [initial_models[sample_index] for sample_index in block.tolist()]
            )
            results |= _search_block(initial_model, cells, block, k)
    return [results[sample_index] for sample_index in range(len(samples))]


def _search_block(
    initial_model: MixtureModel, cells: PaddedCells, sample_indices: np.ndarray, k: int | None
) -> dict[int, SearchResult]:
    results = {}
    model = _fit_with_severity_grid(fit_mixture(initial_model, cells, SHORT_FIT_STEPS), cells)
    gains = np.zeros((len(sample_indices), 0))
    while len(sample_indices):
        cell_counts = cells.slot_mask.sum(axis=1)
        parameter_count = (cells.metric_count + 1) * (cells.metric_count + 2) / 2
        min_gains = BIC_PENALTY_FACTOR * parameter_count / 2 * np.log(cell_counts + 1)
        extended_model, is_done = model, np.ones(len(sample_indices), dtype=bool)
        if model.k < (k or MAX_AUTOMATIC_K):
            extended_model = _add_best_type(model, cells)
            if model.leak.any():
                # The smallest type may consist only of cells of the damaged components.
                model = _select_best_models(
                    [
                        model,
                        _fit_with_severity_grid(
                            _keep_largest_types(extended_model, model.k), cells
                        ),
                    ],
                    cells,
                )
            gain = extended_model.compute_log_likelihood(cells) - model.compute_log_likelihood(
                cells
            )
            gains, is_done = np.column_stack([gains, gain]), (gain < min_gains) & (k is None)
        alternatives = (
            _fit_alternative_models(model[is_done], cells[is_done]) if is_done.any() else []
        )
        for row, alternative in zip(np.flatnonzero(is_done), alternatives, strict=True):
            cell_count, gain_history = int(cell_counts[row]), gains[row].tolist()
            results[sample_indices[row]] = SearchResult(
                model[row], cell_count, gain_history, float(min_gains[row]), *alternative
            )
        model, cells, sample_indices, gains = (
            extended_model[~is_done],
            cells[~is_done],
            sample_indices[~is_done],
            gains[~is_done],
        )
    return results


def _fit_alternative_models(
    model: MixtureModel, cells: PaddedCells
) -> list[tuple[MixtureModel, float, float]]:
    if not model.leak.any():
        return [(model[row], 0, 0) for row in range(len(model.shares))]
    leak_free_model = model.drop_leak()
    alternative = fit_mixture(
        _add_type_from_members(_compute_leak_probabilities(model, cells), leak_free_model, cells),
        cells,
        FULL_FIT_STEPS,
    )
    model_scores, leak_free_scores, alternative_scores = (
        candidate.compute_log_likelihood(cells)
        for candidate in (model, fit_mixture(leak_free_model, cells, FULL_FIT_STEPS), alternative)
    )
    return [
        (
            alternative[r],
            model_scores[r] - leak_free_scores[r],
            alternative_scores[r] - model_scores[r],
        )
        for r in range(len(model_scores))
    ]


def _add_best_type(model: MixtureModel, cells: PaddedCells) -> MixtureModel:
    """Add the best new type: outlying cells, half of a type, or the leaked cells."""
    is_outlying = model.compute_densities(cells)[1].min(axis=1) > 2.5 * cells.metric_count
    reduced_leak_model = replace(model, leaked_share=model.leaked_share / 4)
    initial_models = [_add_type_from_members(is_outlying * cells.slot_mask, model, cells)]
    # Types differ in size, along the longest axis, or in complexity, along the shortest.
    initial_models += [_split_widest_type(reduced_leak_model, axis) for axis in (-1, 0)]
    if model.leak.any():
        initial_models.append(
            _add_type_from_members(
                _compute_leak_probabilities(model, cells), reduced_leak_model, cells
            )
        )
    return _fit_with_severity_grid(
        _select_best_models(
            [
                fit_mixture(initial_model, cells, SHORT_FIT_STEPS)
                for initial_model in initial_models
            ],
            cells,
        ),
        cells,
    )


def _compute_leak_probabilities(model: MixtureModel, cells: PaddedCells) -> np.ndarray:
    return model.compute_responsibilities(cells)[0][:, model.k :].sum(axis=1)


def _add_type_from_members(
    members: np.ndarray, model: MixtureModel, cells: PaddedCells
) -> MixtureModel:
    mass, mean, scatter = cells.compute_moments(members[:, None])
    pooled_covariance = (model.shares[..., None, None] * model.covariances).sum(axis=1)
    proportion = np.clip(mass / cells.slot_mask.sum(axis=1, keepdims=True), 0.01, 0.5)
    covariance = regularize_covariances(scatter, mass, pooled_covariance, model.resolution)
    return replace(
        model,
        shares=np.hstack([model.shares * (1 - proportion), proportion]),
        means=np.hstack([model.means, mean]),
        covariances=np.hstack([model.covariances, covariance]),
    )


def _split_widest_type(model: MixtureModel, axis: int) -> MixtureModel:
    """Split the widest type along eigenvector `axis`. A half-normal's mean is 0.8 SD."""
    variances, axes = np.linalg.eigh(model.covariances)
    rows, widest = np.arange(len(axes)), (model.shares * variances[..., axis]).argmax(axis=1)
    step = 0.8 * axes[rows, widest, :, axis] * np.sqrt(variances[rows, widest, axis, None])
    split = _select_types(model, np.column_stack([np.indices(model.shares.shape)[1], widest]))
    for half, sign in ((widest, -1), (model.k, 1)):
        split.shares[rows, half] /= 2
        split.means[rows, half] += sign * step
        split.covariances[rows, half] -= compute_outer_products(step, step)
    return split


def _keep_largest_types(model: MixtureModel, k: int) -> MixtureModel:
    subset = _select_types(model, np.argsort(model.shares, axis=1)[:, -k:])
    return replace(subset, shares=subset.shares / subset.shares.sum(axis=1, keepdims=True))


def _select_types(model: MixtureModel, types: np.ndarray) -> MixtureModel:
    index = np.arange(len(types))[:, None], types
    return replace(
        model,
        shares=model.shares[index],
        means=model.means[index],
        covariances=model.covariances[index],
    )


def _fit_with_severity_grid(model: MixtureModel, cells: PaddedCells) -> MixtureModel:
    """Run a full fit from the best initial severity, which local EM steps would not reach."""
    if model.leak.any():
        has_leak = np.count_nonzero(model.leak, axis=1) > 0
        reset_model = replace(model, leaked_share=INITIAL_LEAKED_FRACTION * has_leak)
        initial_models = [
            replace(reset_model, severity=np.full(len(has_leak), severity))
            for severity in INITIAL_SEVERITIES
        ]
        model = _select_best_models([model, *initial_models], cells)
    return fit_mixture(model, cells, FULL_FIT_STEPS)


def _select_best_models(models: list[MixtureModel], cells: PaddedCells) -> MixtureModel:
    best = np.argmax([model.compute_log_likelihood(cells) for model in models], axis=0)
    return MixtureModel.stack(models)[best, np.arange(len(best))]
