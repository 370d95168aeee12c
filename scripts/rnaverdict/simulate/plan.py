"""The plan of a simulated cohort: one row per sample, with the fault to inject."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

from rnaverdict.readers.tables.frames import read_frame
from rnaverdict.readers.tables.text import open_table
from rnaverdict.schema.errors import InputError, raise_problems

MAX_SAMPLES = 10_000
MAX_FRAGMENTS = 100_000_000
MAX_GENERATIONS = 8
# The UMI and linker take 31 bases, and trimming drops a read with fewer than 25 left.
MIN_LENGTH_WITH_UMI = 60


class ValueRange(NamedTuple):
    """Inclusive bounds of a numeric plan column."""

    minimum: float
    maximum: float


# Each fault's default strength, which is severe, and its valid range.
FAULTS = {
    "none": (math.nan, ValueRange(-math.inf, math.inf)),
    "empty": (math.nan, ValueRange(-math.inf, math.inf)),
    "low_depth": (0.1, ValueRange(0.0001, 1)),
    "low_complexity": (0.1, ValueRange(0.0001, 1)),
    "degraded": (3.0, ValueRange(1, 100)),
    "rrna": (0.5, ValueRange(0, 1)),
    "adapter": (0.6, ValueRange(0, 1)),
    "foreign": (0.6, ValueRange(0, 1)),
    "genomic_dna": (0.4, ValueRange(0, 1)),
    "mitochondrial": (0.5, ValueRange(0, 1)),
    "low_base_quality": (20.0, ValueRange(5, 40)),
    "strand_mismatch": (1.0, ValueRange(0, 1)),
    "expression_outlier": (1.0, ValueRange(0, 1)),
    "globin": (0.7, ValueRange(0, 0.99)),
    "spike_in": (0.2, ValueRange(0, 0.99)),
    "total_rna": (0.6, ValueRange(0, 0.99)),
    "short_inserts": (45.0, ValueRange(30, 1000)),
    "mycoplasma": (0.02, ValueRange(0, 1)),
    "bacteria": (0.15, ValueRange(0, 1)),
    "fungus": (0.15, ValueRange(0, 1)),
    "mouse": (0.15, ValueRange(0, 1)),
    "phix": (0.15, ValueRange(0, 1)),
    "mgi_dimers": (0.6, ValueRange(0, 1)),
    "poly_a_tails": (0.5, ValueRange(0, 1)),
    "inline_umi": (math.nan, ValueRange(-math.inf, math.inf)),
    "placeholder_scores": (math.nan, ValueRange(-math.inf, math.inf)),
    "small_rna": (math.nan, ValueRange(-math.inf, math.inf)),
    "single_cell": (math.nan, ValueRange(-math.inf, math.inf)),
    "swap": (math.nan, ValueRange(-math.inf, math.inf)),
    "mixture": (0.2, ValueRange(0, 0.5)),
    "wrong_lane": (0.25, ValueRange(0, 1)),
    "same_library": (1.0, ValueRange(0, 1)),
    "sex_mismatch": (math.nan, ValueRange(-math.inf, math.inf)),
}
MIX_UPS = ("swap", "mixture", "wrong_lane", "same_library")
# The expected verdict cause of each fault whose name differs from it.
CAUSE_BY_FAULT = {
    **dict.fromkeys(("swap", "wrong_lane", "same_library"), "identity"),
    **dict.fromkeys(("mycoplasma", "bacteria", "fungus", "mouse", "phix"), "foreign"),
    **dict.fromkeys(("small_rna", "single_cell"), "out_of_scope"),
    **dict.fromkeys(("poly_a_tails", "inline_umi", "placeholder_scores"), "none"),
    "mgi_dimers": "adapter",
}
CHOICES = {
    "fault": tuple(FAULTS),
    "layout": ("paired", "single"),
    "strandedness": ("reverse", "forward", "unstranded"),
    "protocol": ("full_length", "three_prime"),
    "sex": ("female", "male"),
}
RANGES = {
    "fragments": ValueRange(1, MAX_FRAGMENTS),
    "read_length": ValueRange(36, 250),
    "lanes": ValueRange(1, 16),
}
NUMERIC_COLUMNS = ("strength", *RANGES)
VALID_SAMPLE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")


@dataclass(frozen=True)
class PlannedSample:
    """One row of a plan. The field names are the plan's column names."""

    sample: str
    fault: str = "none"
    strength: float = math.nan
    fragments: int | None = None
    read_length: int = 75
    layout: str = "paired"
    strandedness: str = "reverse"
    protocol: str = "full_length"
    tissue: str = ""
    batch: str = ""
    group: str = ""
    subject: str = ""
    sex: str = ""
    mother: str = ""
    father: str = ""
    other: str = ""
    lanes: int = 1

    def get_fault_strength(self, fault: str, default: float) -> float:
        """Return `strength` if this sample's fault is `fault`, else `default`."""
        return self.strength if self.fault == fault else default


def read_plan(path: Path) -> list[PlannedSample]:
    """Return the rows of the plan `path`, or raise one InputError with all row errors."""
    names = [field.name for field in fields(PlannedSample)]
    table = open_table(path, names)
    positions = {
        name: position for name in names if (position := table.find_column(name)) is not None
    }
    unknown = [name for i, name in enumerate(table.header) if name and i not in positions.values()]
    if "sample" not in positions or unknown:
        problem = f"unknown column {unknown[0]!r}" if unknown else "no column 'sample'"
        raise InputError(
            f"{path}, row {table.header_row}: {problem}. The columns are {', '.join(names)}."
        )
    frame = read_frame(
        table,
        text={
            name: position for name, position in positions.items() if name not in NUMERIC_COLUMNS
        },
        numbers={name: position for name, position in positions.items() if name in NUMERIC_COLUMNS},
        limit=MAX_SAMPLES,
    )
    rows = {
        row_number: _drop_empty_cells(row) for row_number, row in frame.to_dict("index").items()
    }
    name_counts = Counter(frame["sample"].str.lower())
    rows_by_sample = {row.get("sample"): row for row in rows.values()}
    parents = {
        row.get("subject"): (row["mother"], row.get("father"))
        for row in rows.values()
        if "mother" in row
    }
    raise_problems(
        [
            f"{path}, row {row_number}: {problem}"
            for row_number, row in rows.items()
            for problem in (
                *_iter_row_problems(row, name_counts),
                *_iter_donor_problems(row, rows_by_sample, parents),
            )
        ]
    )
    return [_create_planned_sample(row) for row in rows.values()]


def _drop_empty_cells(row: dict[Any, Any]) -> dict[str, Any]:
    return {
        name: value.lower() if name in CHOICES else value
        for name, value in row.items()
        if (not math.isnan(value) if name in NUMERIC_COLUMNS else value != "")
    }


def _iter_row_problems(row: dict[str, Any], name_counts: Counter[str]) -> Iterator[str]:
    name, fault = row.get("sample", ""), row.get("fault", "none")
    if not VALID_SAMPLE_NAME.fullmatch(name):
        yield f"{name!r} cannot name a file. Use letters, digits, '.', '_' and '-'."
    elif name_counts[name.lower()] > 1:
        yield f"{name!r} is used more than once. Give each sample its own name."
    for column, choices in CHOICES.items():
        if row.get(column, choices[0]) not in choices:
            yield f"unknown {column} {row[column]!r}. Use one of {', '.join(choices)}."
    _, strength_range = FAULTS.get(fault, FAULTS["none"])
    for column, (minimum, maximum) in {**RANGES, "strength": strength_range}.items():
        if not minimum <= row.get(column, minimum) <= maximum:
            yield f"{column} is {row[column]:g}. Give a number from {minimum:,} to {maximum:,}."
    if fault == "strand_mismatch" and row.get("strandedness") == "unstranded":
        yield "an unstranded library cannot be flipped. Make it forward or reverse."
    if fault == "inline_umi" and row.get("read_length", math.inf) < MIN_LENGTH_WITH_UMI:
        yield f"the UMI leaves too little to align. Make read_length {MIN_LENGTH_WITH_UMI} or more."
    if fault == "degraded" and row.get("protocol") == "three_prime":
        yield "a three_prime library has no 5′ half to lose. Make it full_length."


def _iter_donor_problems(
    row: dict[str, Any],
    rows_by_sample: dict[Any, dict[str, Any]],
    parents: dict[Any, tuple[Any, Any]],
) -> Iterator[str]:
    fault, other = row.get("fault"), rows_by_sample.get(row.get("other"))
    if fault in MIX_UPS and "other" not in row:
        yield f"{fault} needs a second party. Name a sample in the column 'other'."
    elif fault == "same_library" and (other is None or other.get("fault") == fault):
        yield "same_library needs a sample with a library of its own in the column 'other'."
    elif fault in MIX_UPS and fault != "same_library" and "subject" not in row:
        yield f"{fault} cannot be seen without a genotype. Give the sample a subject."
    if fault == "sex_mismatch" and "sex" not in row:
        yield "sex_mismatch needs the true sex. Give it in the column 'sex'."
    if row.keys() & {"mother", "father"} and not row.keys() >= {"subject", "mother", "father"}:
        yield "a child needs a subject, a mother and a father. Give all three."
    ancestors = {row.get("subject")}
    for _ in range(MAX_GENERATIONS):
        ancestors = {parent for name in ancestors for parent in parents.get(name, ())}
    if ancestors and "mother" in row:
        yield f"this family has a loop, or over {MAX_GENERATIONS} generations. Check the parents."


def _create_planned_sample(row: dict[str, Any]) -> PlannedSample:
    default_strength, _ = FAULTS[row.get("fault", "none")]
    integers = {name: round(row[name]) for name in RANGES if name in row}
    return PlannedSample(**{"strength": default_strength, **row, **integers})
