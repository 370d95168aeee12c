"""The per-sample record: the output of both engines, and the input of all later stages."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from rnaverdict.schema.files import read_json, write_json
from rnaverdict.schema.migrations import FIRST_VERSIONS
from rnaverdict.schema.notices import Notice, parse_notices

type SampleStatus = Literal["measured", "empty", "unreadable", "failed"]

# Increment a pass's version when its metrics change for the same reads: the next run then repeats
# that pass. Release 0.1.0 stored no versions, and is version 1 of both.
PASS_VERSIONS = {"reads": 2, "alignments": 2}


@dataclass
class ReadStats:
    """FastQC's metrics for one mate."""

    reads: int
    overrepresented_pct: float | None = None
    adapter_pct: float | None = None
    base_quality: float | None = None
    gc_pct: float | None = None


@dataclass
class ReadSummary:
    """The measurements of a library before alignment."""

    paired: bool
    fragments: int = 0  # the library's total, also in a preview
    checksums: dict[str, str] = field(default_factory=dict)
    fault: str | None = None  # why the files could not be read
    raw: list[ReadStats] = field(default_factory=list)
    trimmed: list[ReadStats] = field(default_factory=list)
    lane_fragments: list[int] = field(default_factory=list)  # of numbered fragments: after sampling
    pass_digest: str | None = None  # of the pass's version and its screen's index
    # The pass's contributions to the `Record` fields of the same names.
    metrics: dict[str, float | None] = field(default_factory=dict)
    labels: dict[str, str | None] = field(default_factory=dict)
    arrays: dict[str, dict[str, list[Any]]] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    common_sequences: list[tuple[str, int, list[int]]] = field(default_factory=list)

    def save(self, path: Path) -> None:
        """Write the summary to `path` as JSON."""
        write_json(asdict(self), path)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the summary at `path`, ignoring the fields that releases have removed."""
        fields = read_json(path)
        fields.pop("rrna_sequence_pct", None)  # of version 1
        fields.pop("realign", None)  # of 0.2.0
        stats = {
            stage: [ReadStats(**mate) for mate in fields[stage]] for stage in ("raw", "trimmed")
        }
        return cls(**fields | stats | {"notices": parse_notices(fields.get("notices", []))})


@dataclass
class Record:
    """The status and all measurements of one sample."""

    status: SampleStatus
    status_reason: str | None = None
    layout: str | None = None
    strandedness: str | None = None
    preview_reads: int | None = None
    checksums: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float | None] = field(default_factory=dict)
    gene_body: list[float] | None = None  # min-max scaled
    counts: list[int] | None = None  # in the order of genes.tsv
    labels: dict[str, str | None] = field(default_factory=dict)  # any of `MEASURED_LABELS`
    arrays: dict[str, dict[str, list[Any]]] = field(default_factory=dict)  # see `SAMPLE_ARRAYS`
    # Samples with equal notices share one, so a notice holds no metric of a single sample.
    notices: list[Notice] = field(default_factory=list)
    software: dict[str, str] = field(default_factory=dict)  # the version of each tool that ran
    versions: dict[str, int] = field(default_factory=PASS_VERSIONS.copy)

    def save(self, path: Path) -> None:
        """Write the record to `path` as JSON."""
        write_json(asdict(self), path, indent=None)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the record at `path`, which any release may have written."""
        fields = {"versions": FIRST_VERSIONS} | read_json(path)
        fields.pop("realign", None)  # of 0.2.0
        return cls(**fields | {"notices": parse_notices(fields.get("notices", []))})
