"""Simulated metric tables with injected faults, for training the default model.

No reads are simulated: a library is a few fractions and sizes, from which its metrics are derived.
That makes it cheap to span organisms, depths and noise levels that no single real cohort has.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit, logit

# A library's properties, each with the range of a cohort's typical value and the maximum
# spread within a cohort. Sizes vary on the log scale, and fractions on the logit scale.
SIZE_RANGES = {
    "depth": (1e4, 1e8, 0.45),
    # Molecules for each sequenced fragment of the cohort's typical sample.
    "richness": (0.02, 20, 0.45),
    "genes": (100, 30_000, 0.08),
}
FRACTION_RANGES = {
    "kept": (0.85, 0.999, 0.6),
    "unique": (0.45, 0.96, 0.5),
    "rrna": (0.002, 0.45, 0.5),
    "mito": (0.002, 0.2, 0.5),
    "exonic": (0.5, 0.98, 0.35),
    "coverage": (0.55, 0.9, 0.2),
}
LINEAR_RANGES = {"base_quality": (32, 39, 0.8), "bias": (-0.08, 0.15, 0.045)}
# Biological variation is not a fault: some cohorts have a second tissue, shifted with these SDs.
TISSUE_SHIFTS = {"genes": 0.2, "richness": 0.3, "mito": 0.6, "exonic": 0.3}
SECOND_TISSUE_FRACTIONS = (0, 0, 0.2, 0.4)
# One abundant transcript can put a peak in a good library's gene-body curve. After min-max
# scaling that lowers the AUC by a factor in this range, but leaves the 3' bias alone.
PEAKED_FRACTION, PEAK_FACTORS = 0.015, (0.4, 0.9)
# Degrees of freedom of Student's t: good samples have heavier tails than a normal distribution.
TAIL_DF = 6
COHORT_SIZES = (4, 6, 8, 12, 18, 24)
FAULTY_FRACTION = 0.25
# 1 is a serious fault, such as a tenth of the depth or 60% foreign reads.
STRENGTH_RANGE = (0.5, 1.4)
GENE_CLASS_COUNT = 40

type LibraryParameters = dict[str, float]


def _decrease_fraction(fraction: float, lost: float) -> float:
    return fraction * (1 - lost)


def _increase_fraction(fraction: float, gained: float) -> float:
    return fraction + (1 - fraction) * gained


# What each fault changes in a library, at strength s.
FAULTS: dict[str, Callable[[LibraryParameters, float], LibraryParameters]] = {
    "low_depth": lambda lib, s: {"depth": lib["depth"] / 10 ** (0.4 + 0.6 * s)},
    "low_complexity": lambda lib, s: {"molecules": _count_distinct_fragments(lib) / 10**s},
    "few_genes": lambda lib, s: {"genes": lib["genes"] / 4**s},
    "degraded": lambda lib, s: {
        "coverage": _decrease_fraction(lib["coverage"], 0.35 * s),
        "bias": 0.5 * s,
    },
    "rrna": lambda lib, s: {"rrna": _increase_fraction(lib["rrna"], 0.5 * s)},
    "mitochondrial": lambda lib, s: {"mito": _increase_fraction(lib["mito"], 0.5 * s)},
    "adapter": lambda lib, s: {"kept": _decrease_fraction(lib["kept"], 0.6 * s)},
    "foreign": lambda lib, s: {"unique": _decrease_fraction(lib["unique"], 0.6 * s)},
    "genomic_dna": lambda lib, s: {"exonic": _decrease_fraction(lib["exonic"], 0.35 * s)},
    "low_base_quality": lambda lib, s: {"base_quality": lib["base_quality"] - 15 * s},
}


def simulate_cohort(rng: np.random.Generator) -> pd.DataFrame:
    """Return one simulated cohort's metrics, with each sample's `fault` or None."""
    sample_count = int(rng.choice(COHORT_SIZES))
    libraries = _simulate_clean_libraries(sample_count, rng)
    faults: list[str | None] = [None] * sample_count
    for i in range(int(sample_count * FAULTY_FRACTION)):
        faults[i] = fault = str(rng.choice(list(FAULTS)))
        libraries[i] |= FAULTS[fault](libraries[i], rng.uniform(*STRENGTH_RANGE))
    # Gene abundances are log-normal.
    abundance = np.exp(rng.uniform(1, 3) * np.linspace(-2.5, 2.5, GENE_CLASS_COUNT))
    rows = [_compute_metrics(library, abundance / abundance.sum()) for library in libraries]
    return pd.DataFrame(rows).assign(fault=faults)


def _simulate_clean_libraries(
    sample_count: int, rng: np.random.Generator
) -> list[LibraryParameters]:
    is_second_tissue = rng.uniform(size=sample_count) < rng.choice(SECOND_TISSUE_FRACTIONS)

    def draw_values(name: str, low: float, high: float, max_spread: float) -> np.ndarray:
        shift = rng.normal(0, TISSUE_SHIFTS.get(name, 0))
        center = rng.uniform(low, high) + shift * is_second_tissue
        return center + max_spread * rng.uniform(0.1, 1) * rng.standard_t(TAIL_DF, sample_count)

    table = pd.DataFrame(
        {name: draw_values(name, *ranges) for name, ranges in LINEAR_RANGES.items()}
    )
    for name, (low, high, max_spread) in SIZE_RANGES.items():
        table[name] = np.exp(draw_values(name, np.log(low), np.log(high), max_spread))
    for name, (low, high, max_spread) in FRACTION_RANGES.items():
        table[name] = expit(draw_values(name, logit(low), logit(high), max_spread))
    is_peaked = rng.uniform(size=sample_count) < PEAKED_FRACTION
    table["coverage"] *= np.where(is_peaked, rng.uniform(*PEAK_FACTORS, sample_count), 1)
    # Where the genome repeats its rRNA, those reads multimap; where not, they may count as exonic.
    table["rrna_is_repeated"], table["rrna_is_exonic"] = rng.integers(2, size=2)
    table["molecules"] = table["richness"] * table["depth"].median()
    return table.to_dict("records")


def _count_unique_fragments(library: LibraryParameters) -> float:
    repeated = library["rrna"] * library["rrna_is_repeated"]
    return library["depth"] * library["kept"] * library["unique"] * (1 - repeated)


def _count_distinct_fragments(library: LibraryParameters) -> float:
    """Return M * ln(1 + unique fragments / M) for M molecules, which saturates with depth."""
    return library["molecules"] * np.log1p(_count_unique_fragments(library) / library["molecules"])


def _compute_metrics(library: LibraryParameters, abundance: np.ndarray) -> dict[str, float]:
    unique, distinct = _count_unique_fragments(library), _count_distinct_fragments(library)
    rrna = 0 if library["rrna_is_repeated"] else library["rrna"]
    mrna_fraction = (1 - rrna) * library["exonic"]
    exonic = mrna_fraction + rrna * library["rrna_is_exonic"]
    nuclear_fragments = distinct * mrna_fraction * (1 - library["mito"])
    fragments_per_gene = nuclear_fragments * abundance * GENE_CLASS_COUNT / library["genes"]
    return {
        "sequenced_reads": library["depth"],
        "post_trim_pct": 100 * library["kept"],
        "base_quality": library["base_quality"],
        "unique_reads": unique,
        "unique_pct": 100 * unique / (library["depth"] * library["kept"]),
        "rrna_pct": 100 * rrna,
        "rrna_all_pct": 100 * library["rrna"],
        "duplicate_pct": 100 * (1 - distinct / unique),
        "gene_body_auc": library["coverage"],
        "gene_body_bias": library["bias"],
        "exonic_reads": unique * exonic,
        "exonic_pct": 100 * exonic,
        "mito_pct": 100 * library["mito"] * mrna_fraction / exonic,
        "detected_genes": library["genes"] * np.mean(1 - np.exp(-fragments_per_gene)),
    }
