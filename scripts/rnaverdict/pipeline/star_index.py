"""Estimate STAR's memory to build and load an index, and select the densest index that fits.

A sparse index holds only every n-th suffix of the genome (`--genomeSAsparseD n`). The sizes follow
from the layout of the index files; docs/performance.md compares them with measured peaks.
"""

from dataclasses import dataclass, replace
from math import ceil, log2
from pathlib import Path

from rnaverdict.pipeline.machine import MEGA
from rnaverdict.readers.annotation.genes import Annotation, iter_spans
from rnaverdict.schema.errors import InputError

LOADED_FILES = ("Genome", "SA", "SAindex")
# Above this, alignment slows further, but the genome and its junctions dominate the memory.
MAX_SPARSITY = 16
# STAR's defaults: 100 bases on each side of a junction and a spacer, for a million junctions.
JUNCTION_BASES, MAX_JUNCTIONS = 201, 1_000_000
# For each suffix of a junction: 16 bytes to sort, as many for qsort's copy, and 2 of sequence.
INSERTION_BYTES = 34
# STAR gives 60% of its limit to the chunks that it sorts, and qsort copies each of them. That is
# 1.2 times the limit; the rest is a margin.
SORT_MEMORY_FACTOR = 1.4
BUILD_OVERHEAD_MB, MIN_ALIGN_OVERHEAD_MB = 400, 600
MEMORY_REMEDY = "Use a larger machine, or raise `--resources mem_mb` if you set it"


@dataclass(frozen=True)
class IndexLayout:
    """The parameters that determine the size of a STAR index."""

    contigs: dict[str, int]
    junctions: int  # distinct annotated introns
    sparsity: int = 1

    def fit_to_memory(self, memory_mb: int) -> IndexLayout:
        """Return the densest layout that builds within `memory_mb`, or else the sparsest."""
        layouts = [replace(self, sparsity=n) for n in range(1, MAX_SPARSITY + 1)]
        return next((layout for layout in layouts if layout.build_mb <= memory_mb), layouts[-1])

    @property
    def build_mb(self) -> int:
        """The estimated peak memory of genomeGenerate, in MB."""
        return ceil((2 * self._genome_bytes + self._working_bytes) / MEGA) + BUILD_OVERHEAD_MB

    @property
    def loaded_mb(self) -> int:
        """The estimated size of the loaded index, in MB."""
        sequence_bytes = self._genome_bytes + self.junctions * JUNCTION_BASES
        return ceil((sequence_bytes + self._lookup_bytes) / MEGA)

    @property
    def options(self) -> str:
        """The genomeGenerate options. STAR's RAM limit applies only to the sort stage.

        It is set so that the sort does not exceed the peak of the other stages.
        """
        sort_bytes = (self._working_bytes + BUILD_OVERHEAD_MB * MEGA / 2) / SORT_MEMORY_FACTOR
        return (
            f"--genomeSAsparseD {self.sparsity} --genomeSAindexNbases {self._prefix_bases}"
            f" --genomeChrBinNbits {self._bin_bits} --limitSjdbInsertNsj {self._junction_limit}"
            f" --limitGenomeGenerateRAM {ceil(2 * self._genome_bytes + sort_bytes)}"
        )

    @property
    def _base_count(self) -> int:
        return sum(self.contigs.values())

    @property
    def _prefix_bases(self) -> int:
        """The STAR manual's formula, on the indexed bases. The default crashes on tiny genomes."""
        return max(1, min(14, int(log2(self._base_count / self.sparsity) / 2 - 1)))

    @property
    def _bin_bits(self) -> int:
        """The STAR manual's formula. The default inflates the index of a many-contig assembly."""
        return min(18, int(log2(max(self._base_count / len(self.contigs), 256))))

    @property
    def _junction_limit(self) -> int:
        return max(MAX_JUNCTIONS, self.junctions)

    @property
    def _genome_bytes(self) -> int:
        """The size of the genome, with each contig padded to whole bins."""
        bits = self._bin_bits
        return sum((length >> bits) + 1 for length in self.contigs.values()) << bits

    @property
    def _junction_suffixes(self) -> int:
        """The number of junction suffixes on both strands. Sparsity does not apply to them."""
        return 2 * self.junctions * JUNCTION_BASES

    @property
    def _lookup_bytes(self) -> float:
        """The size of the suffix array and its prefix table, both bit-packed."""
        max_sequence_length = self._genome_bytes + self._junction_limit * JUNCTION_BASES
        position_bits = max(32, max_sequence_length.bit_length())
        suffix_count = 2 * self._base_count / self.sparsity + self._junction_suffixes
        prefix_count = 4 ** (self._prefix_bases + 1) / 3
        return (suffix_count * (position_bits + 1) + prefix_count * (position_bits + 3)) / 8

    @property
    def _working_bytes(self) -> float:
        """The memory beyond both genome strands. STAR rejects a limit under 4/3 of those."""
        insertion_bytes = self._lookup_bytes + self._junction_suffixes * INSERTION_BYTES
        return max(insertion_bytes, SORT_MEMORY_FACTOR * 2 * self._genome_bytes / 3)


def count_junctions(annotation: Annotation) -> int:
    """Return the number of distinct introns in `annotation`."""
    transcripts = annotation.iter_transcripts()
    return len({(t.contig, *intron) for t in transcripts for intron in iter_spans(t.bounds[1:-1])})


def get_loaded_mb(index_directory: Path, planned_layout: IndexLayout) -> int:
    """Return the size in MB of the files in `index_directory`, or the estimate if absent.

    Snakemake evaluates a job's resources again when it is ready to start, by when the index exists.
    """
    files = [index_directory / name for name in LOADED_FILES]
    if not all(file.is_file() for file in files):
        return planned_layout.loaded_mb
    return ceil(sum(file.stat().st_size for file in files) / MEGA)


def check_build_memory(planned_layout: IndexLayout, memory_mb: int) -> list[str]:
    """Raise if no index builds within `memory_mb`; return a notice if only a sparse one does."""
    fitted_layout = planned_layout.fit_to_memory(memory_mb)
    if fitted_layout.build_mb > memory_mb:
        raise InputError(
            f"Building STAR's index of this genome takes {_format_gb(planned_layout.build_mb)} of "
            f"memory, or {_format_gb(fitted_layout.build_mb)} for the sparsest, and the job can "
            f"have {_format_gb(memory_mb)}. {MEMORY_REMEDY}. Or set `star_index` to an index that "
            "was built elsewhere: the sparsest loads in "
            f"{_format_gb(fitted_layout.loaded_mb + MIN_ALIGN_OVERHEAD_MB)}."
        )
    if fitted_layout.sparsity == 1:
        return []
    return [
        f"a full STAR index takes {_format_gb(planned_layout.build_mb)} to build, and the job can "
        f"have {_format_gb(memory_mb)}. A sparse one is built (--genomeSAsparseD "
        f"{fitted_layout.sparsity}), with which alignment is slower."
    ]


def check_load_memory(index_directory: Path, planned_layout: IndexLayout, memory_mb: int) -> None:
    """Raise if STAR cannot load the index in `index_directory` within `memory_mb`."""
    required_mb = get_loaded_mb(index_directory, planned_layout) + MIN_ALIGN_OVERHEAD_MB
    if required_mb > memory_mb:
        remedy = (
            "remove `star_index` from the config" if index_directory.is_absolute() else "delete it"
        )
        raise InputError(
            f"{index_directory.absolute()}: STAR needs {_format_gb(required_mb)} of memory to "
            f"load this index, and the job can have {_format_gb(memory_mb)}. {MEMORY_REMEDY}. Or "
            f"{remedy}, and a sparse index is built if one fits."
        )


def _format_gb(megabytes: int) -> str:
    return f"{megabytes / 1000:.1f} GB"
