"""Read input for both engines: validate, merge lanes, screen, and subsample for a preview."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path

import numpy as np

from rnaverdict.measure.fastq.adapter_lists import read_probes
from rnaverdict.measure.fastq.adapters import AdapterFinder
from rnaverdict.measure.fastq.chunks import Mates
from rnaverdict.measure.fastq.library import FastqLibrary
from rnaverdict.measure.fastq.preview import FullLibraryTally, sample_fragments
from rnaverdict.measure.fastq.structure import ReadStructure, infer_structure
from rnaverdict.measure.fastq.writing import open_mate_file
from rnaverdict.measure.screen.tally import KmerScreen, read_index_digest
from rnaverdict.measure.screen.unnamed import ReadSample
from rnaverdict.schema.errors import InputError
from rnaverdict.schema.record import PASS_VERSIONS, ReadSummary

type MateTexts = Sequence[np.ndarray]  # the same fragments, as each mate's FASTQ


class Intake:
    """A single-use iterable of (chunk, fragment numbers). `summary` is complete at its end.

    In a preview, each number is followed by the fragment's row of copy counts from the sketch.
    Invalid data ends the iteration and is stored in `summary.fault`, since it is a QC result.
    """

    def __init__(
        self,
        lanes: list[list[Path]],
        preview: int | None = None,
        seed: int = 0,
        screen: Path | None = None,
        threads: int = 1,
        adapters: Path | None = None,
    ) -> None:
        self.library = FastqLibrary(lanes)
        self.preview, self.seed = preview, seed
        self.screen = KmerScreen(screen) if screen else None
        self.adapters = AdapterFinder(read_probes(adapters))
        self.sample = ReadSample(self.adapters)
        self.whole_library = FullLibraryTally(self.adapters) if preview else None
        self.summary = ReadSummary(
            paired=False, lane_fragments=[0] * len(lanes), pass_digest=compute_pass_digest(screen)
        )
        # The first reads give the layout, which the callers need before they start their tools.
        chunks, first_chunks = iter(self.library), []
        try:
            first_chunks = list(islice(chunks, 1))
        except InputError as error:
            self.summary.fault = str(error)
        self._chunks = chain(first_chunks, _prefetch_chunks(chunks) if threads > 1 else chunks)
        self.structure = (
            infer_structure(first_chunks[0], self.adapters) if first_chunks else ReadStructure()
        )
        self.mate_count = len(first_chunks[0] if first_chunks else lanes[0])
        self.summary.paired = self.mate_count == 2

    def __iter__(self) -> Iterator[tuple[Mates, np.ndarray]]:
        next_number = 1
        try:
            chunks = self._iter_screened_chunks()
            if self.preview:
                chunks = sample_fragments(chunks, self.preview, self.seed)
            for chunk_index, mates in enumerate(chunks):
                if count := len(mates[0].lines):
                    self.sample.add(mates[0])
                    self.summary.lane_fragments[self.library.lane_of_chunk[chunk_index]] += count
                    yield (
                        mates,
                        self._add_copy_counts(mates, np.arange(next_number, next_number + count)),
                    )
                    next_number += count
        except InputError as error:
            self.summary.fault = str(error)
        self.summary.fragments = self.library.fragments
        self.summary.checksums = self.library.checksums
        if not self.summary.fault:
            self._finalize_summary()

    def _iter_screened_chunks(self) -> Iterator[Mates]:
        for mates in map(self.structure.trim_reads, self._chunks):
            if self.screen:
                self.screen.add(mates)
            if self.whole_library:
                self.whole_library.add(mates)
            yield mates

    def _add_copy_counts(self, mates: Mates, numbers: np.ndarray) -> np.ndarray:
        if self.whole_library and self._is_subsampled():
            return np.column_stack([numbers, self.whole_library.sketch.count_copies(mates)])
        return numbers

    def _is_subsampled(self) -> bool:
        return bool(self.preview and self.library.fragments > self.preview)

    def _finalize_summary(self) -> None:
        summary, structure = self.summary, self.structure
        summary.labels["library_type"] = structure.library_type
        summary.notices += structure.get_notices()
        if structure.has_placeholder_scores:
            summary.metrics["base_quality"] = None
        if self.whole_library and self._is_subsampled():
            summary.metrics["adapter_pre_pct"] = self.whole_library.compute_adapter_pct()
        if structure.has_tails:
            summary.metrics["poly_a_pct"] = 100 * structure.tailed_fragments / summary.fragments
        if self.screen:
            self.screen.update_summary(summary, self.sample.compute_insert_fraction())
            summary.common_sequences = self.sample.group_unnamed_reads(self.screen.table)


def _prefetch_chunks(chunks: Iterator[Mates]) -> Iterator[Mates]:
    """Yield `chunks`, while another thread decompresses and validates the next one."""
    with ThreadPoolExecutor(max_workers=1) as pool:
        future = pool.submit(next, chunks, ())
        while mates := future.result():
            future = pool.submit(next, chunks, ())
            yield mates


def compute_pass_digest(screen: Path | None) -> str:
    """Return the cache key of the FASTQ pass: its version and the digest of the `screen` index."""
    return f"{PASS_VERSIONS['reads']}:{read_index_digest(screen) if screen else ''}"


def save_reads(
    intake: Intake, texts: Iterable[MateTexts], reads_directory: Path, summary_path: Path
) -> None:
    """Write `texts` to `reads_directory`, and the summary of `intake` to `summary_path`.

    The FASTQ files are truncated if the library has an error, which may be detected only at its
    end.
    """
    deque(tee_reads(reads_directory, texts, intake.mate_count), maxlen=0)
    if intake.summary.fault:
        for mate in range(intake.mate_count):
            open_mate_file(reads_directory, mate).close()
    intake.summary.save(summary_path)


def tee_reads(directory: Path, reads: Iterable[MateTexts], mate_count: int) -> Iterator[MateTexts]:
    """Yield `reads`, and also write each mate's text to its FASTQ file in `directory`."""
    with ExitStack() as stack:
        files = [stack.enter_context(open_mate_file(directory, mate)) for mate in range(mate_count)]
        for texts in reads:
            for file, text in zip(files, texts, strict=True):
                file.write(text.data)
            yield texts
