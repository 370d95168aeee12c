"""Read-level faults: foreign organisms, nonstandard adapters and read structures."""

from dataclasses import replace

import numpy as np

from rnaverdict.readers.screen_panel import read_panel
from rnaverdict.simulate.genome import BASES, reverse_complement
from rnaverdict.simulate.library import SimulatedLibrary
from rnaverdict.simulate.plan import PlannedSample
from rnaverdict.simulate.templates import SOURCES, Templates

# The organism and molecule of the screen panel that each fault injects.
CONTAMINANTS = {
    "mycoplasma": ("Mycoplasma", "SSU"),
    "bacteria": ("Escherichia (E. coli)", "LSU"),
    "fungus": ("Candida", "SSU"),
    "mouse": ("Mus (mouse)", "mito_LSU"),
    "phix": ("PhiX", "other"),
}
# The sequence after the insert in each mate; a two-color instrument then reads G.
TRUSEQ = (
    b"AGATCGGAAGAGCACACGTCTGAACTCCAGTCACATCACGATCTCGTATGCCGTCTTCTGCTTGAAAAAAAAAA",
    b"AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTGTAGATCTCGGTGGTCGCCGTATCATTAAAAAAAAAA",
)
OTHER_ADAPTERS = {
    "mgi_dimers": (
        b"AAGTCGGAGGCCAAGCGGTCTTAGGAAGACAA",
        b"AAGTCGGATCGTAGCCATGTCGTTCTGTGAGCCAAGGAGTTG",
    ),
    "small_rna": (b"TGGAATTCTCGGGTGCCAAGGAACTCCAGTCAC", b"GATCGTCGGACTGTAGAACTCTGAAC"),
}
# Random bases, then fixed ones, before the insert of read 1.
PREFIXES = {"inline_umi": (12, b"ATTGGAGTCCTGACTTGCA"), "single_cell": (28, b"T" * 30)}
SMALL_RNA_LENGTHS = (20, 25)
BASES_BEFORE_TAIL, TAIL_LENGTHS = (25, 60), (18, 40)


class ReadArtifacts:
    """The read-level fault of `planned`, applied to `library` and then to its reads."""

    def __init__(
        self,
        planned: PlannedSample,
        library: SimulatedLibrary,
        templates: Templates,
        rng: np.random.Generator,
    ) -> None:
        self.fault, self.rng, self.library = planned.fault, rng, library
        self.adapters = OTHER_ADAPTERS.get(self.fault, TRUSEQ)
        self.has_placeholder_scores = self.fault == "placeholder_scores"
        molecule_count = len(library.template)
        self.is_affected = rng.random(molecule_count) < planned.strength
        if self.fault in CONTAMINANTS:
            self.source = _load_panel_sequence(*CONTAMINANTS[self.fault])
            length = library.length.clip(planned.read_length, len(self.source))
            self._replace_affected_molecules("foreign", length, templates)
            self.offset = (rng.random(molecule_count) * (len(self.source) - length)).astype(int)
        elif self.fault == "mgi_dimers":
            self._replace_affected_molecules("adapter", np.zeros(molecule_count, int), templates)
        elif self.fault == "small_rna":
            length = np.minimum(library.length, rng.integers(*SMALL_RNA_LENGTHS, molecule_count))
            self.library = replace(library, length=length)

    def _replace_affected_molecules(
        self, source: str, length: np.ndarray, templates: Templates
    ) -> None:
        template = np.argmax(templates.source == SOURCES.index(source))
        self.library = replace(
            self.library,
            template=np.where(self.is_affected, template, self.library.template),
            start=np.where(self.is_affected, templates.start[template], self.library.start),
            length=np.where(self.is_affected, length, self.library.length),
        )

    def rewrite_reads(self, mate: int, reads: np.ndarray, fragments: slice) -> None:
        """Apply the fault in place to `reads`, the slice `fragments` of `library.order`."""
        molecules, cycles = self.library.order[fragments], np.arange(reads.shape[1])
        rows = np.flatnonzero(self.is_affected[molecules])
        if self.fault in CONTAMINANTS:
            source, start = self.source, self.offset[molecules[rows]]
            if mate:
                source = reverse_complement(source)
                start = len(source) - start - self.library.length[molecules[rows]]
            reads[rows] = source[start[:, None] + cycles]
        elif self.fault in PREFIXES and not mate:
            random_length, fixed = PREFIXES[self.fault]
            linker = np.tile(np.frombuffer(fixed, np.uint8), (len(reads), 1))
            prefixed = np.hstack(
                [self.rng.choice(BASES, (len(reads), random_length)), linker, reads]
            )
            reads[:] = prefixed[:, : len(cycles)]
        elif self.fault == "poly_a_tails" and not mate:
            start = self.rng.integers(*BASES_BEFORE_TAIL, (len(rows), 1))
            end = start + self.rng.integers(*TAIL_LENGTHS, (len(rows), 1))
            adapter = np.frombuffer(TRUSEQ[0].ljust(len(cycles), b"G"), np.uint8)
            tail = np.where(cycles < end, ord("A"), adapter[(cycles - end).clip(0)])
            reads[rows] = np.where(cycles < start, reads[rows], tail)


def _load_panel_sequence(organism: str, molecule: str) -> np.ndarray:
    sequence = next(s for s in read_panel() if (s.organism, s.molecule) == (organism, molecule))
    bases = np.frombuffer(sequence.bases, np.uint8)
    return bases[np.isin(bases, BASES)]
