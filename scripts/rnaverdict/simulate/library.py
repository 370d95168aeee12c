"""The fragments of one simulated library."""

from dataclasses import dataclass

import numpy as np

from rnaverdict.simulate.templates import NO_GENE, SOURCES, Templates
from rnaverdict.simulate.traits import SampleTraits

INSERT_LOG_SD = 0.45
MIN_INSERT_LENGTH = 30
THREE_PRIME_MEAN_DISTANCE = 100


@dataclass(frozen=True)
class SimulatedLibrary:
    """Arrays with one entry per molecule, and `order`, the molecule of each fragment."""

    template: np.ndarray
    start: np.ndarray  # of read 1, in `Templates.bases`
    length: np.ndarray
    order: np.ndarray


def make_library(
    templates: Templates, traits: SampleTraits, protocol: str, rng: np.random.Generator
) -> SimulatedLibrary:
    """Draw molecules from `templates` by `traits`, then add duplicates and shuffle."""
    molecule_count = traits.molecules
    template = rng.choice(
        len(templates.start), molecule_count, p=_compute_template_probabilities(templates, traits)
    )
    source = templates.source[template]
    insert = rng.lognormal(np.log(traits.insert), INSERT_LOG_SD, molecule_count).astype(int)
    length = insert.clip(MIN_INSERT_LENGTH, templates.length[template])
    max_offset = templates.length[template] - length

    offset = rng.random(molecule_count) * max_offset
    is_mrna = source == SOURCES.index("mrna")
    offset[is_mrna] = _draw_mrna_offsets(max_offset[is_mrna], traits.end_ratio, protocol, rng)
    start = templates.start[template] + offset.astype(int)
    length[source == SOURCES.index("adapter")] = 0

    is_rna = templates.gene[template] != NO_GENE
    is_sense = rng.random(molecule_count) < np.where(is_rna, traits.sense_fraction, 0.5)
    duplicates = rng.integers(max(molecule_count, 1), size=traits.fragments - molecule_count)
    return SimulatedLibrary(
        template=template,
        start=np.where(is_sense, start, templates.get_opposite_strand_start(start, length)),
        length=length,
        order=rng.permutation(np.concatenate([np.arange(molecule_count), duplicates])),
    )


def join_libraries(first: SimulatedLibrary, second: SimulatedLibrary) -> SimulatedLibrary:
    """Return the concatenation of the libraries `first` and `second`."""
    return SimulatedLibrary(
        template=np.concatenate([first.template, second.template]),
        start=np.concatenate([first.start, second.start]),
        length=np.concatenate([first.length, second.length]),
        order=np.concatenate([first.order, second.order + len(first.template)]),
    )


def _compute_template_probabilities(templates: Templates, traits: SampleTraits) -> np.ndarray:
    expression = np.where(templates.gene == NO_GENE, 1.0, traits.expression[templates.gene])
    weight = templates.weight * expression
    expected_fractions = np.array([traits.source_fractions[source] for source in SOURCES])
    return weight * (expected_fractions / np.bincount(templates.source, weight))[templates.source]


def _draw_mrna_offsets(
    max_offset: np.ndarray, end_ratio: float, protocol: str, rng: np.random.Generator
) -> np.ndarray:
    """Draw each fragment's distance from the 5' end, which is at most `max_offset`."""
    if protocol == "three_prime":
        return (max_offset - rng.exponential(THREE_PRIME_MEAN_DISTANCE, len(max_offset))).clip(0)
    uniform = rng.random(len(max_offset))
    if end_ratio == 1:
        return uniform * max_offset
    # For a density proportional to exp(slope * x), the mass ratio of the halves is exp(slope / 2).
    slope = 2 * np.log(end_ratio)
    return np.log1p(uniform * np.expm1(slope)) / slope * max_offset
