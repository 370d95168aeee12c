"""Simulated donors and their alignments, independent of the product's simulator and of STAR.

The data are harder than that simulator's: more editing, paralogs' bases, incomplete imprinting, and
tissue-specific genes. Reads are not spliced.
"""

import io
import zlib
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
from crafted_alignments import format_gtf, make_features
from numpy.lib.stride_tricks import sliding_window_view

from rnaverdict.identity.fingerprint import save_fingerprint
from rnaverdict.identity.pileup import Pileup
from rnaverdict.measure.alignments.features import load_features
from rnaverdict.measure.alignments.fragments import read_alignment_chunks
from rnaverdict.measure.alignments.header import compute_contig_bounds
from rnaverdict.schema.cohort import Cohort

READ_LENGTH, MITO_BASES, INTERGENIC_BASES = 76, 16_000, 6000
BAM_RECORD_DTYPE = np.dtype(
    [
        *[(name, "<i4") for name in ("size", "contig", "position")],
        *[
            ("name_length", "u1"),
            ("mapq", "u1"),
            ("bin", "<u2"),
            ("cigars", "<u2"),
            ("flag", "<u2"),
        ],
        *[(name, "<i4") for name in ("length", "mate_contig", "mate_position", "span")],
        *[
            ("name", "u1", 10),
            ("cigar", "<u4"),
            ("bases", "u1", READ_LENGTH // 2),
            ("scores", "u1", READ_LENGTH),
        ],
    ]
)


@dataclass(frozen=True)
class RnaSource:
    """One RNA source of a library. `donor` is a name, or (name, mother, father) for a child."""

    donor: str | tuple
    tissue: str = "a"
    fraction: float = 1.0
    loh_fraction: float = 0.0  # of the genes, with loss of heterozygosity as in a tumor
    balance: float = 40.0  # of a beta distribution; under 1, alleles drop out as in one cell


class SimulatedPopulation:
    """A random genome with variant sites, from which donors and their reads are drawn."""

    def __init__(self, directory, seed, *, genes=6000, inbred=False, heterozygosity=1 / 1500):
        self.seed, self.inbred = seed, inbred
        rng = self.create_rng("genome")
        self.lengths = np.append(rng.lognormal(7.6, 0.5, genes).astype(int).clip(600), MITO_BASES)
        self.starts = np.cumsum(self.lengths + INTERGENIC_BASES) - self.lengths
        size, is_plus = self.starts[-1] + MITO_BASES, rng.random(genes + 1) < 0.5
        bases = rng.integers(4, size=size + 2, dtype=np.uint8)
        codes = 1 << bases
        packed = np.concatenate(
            [codes[index : size + index : 2][: size // 2] << 4 for index in (0, 1)]
        )
        packed |= np.concatenate([codes[index : size + index : 2][: size // 2] for index in (1, 2)])
        self.packed, self.odd_offset = sliding_window_view(packed, READ_LENGTH // 2), size // 2

        # Variants, editing and the bases of unassembled paralogs, by their density.
        densities = np.array([heterozygosity / 0.215, 1 / 300, 1 / 6000])
        positions = np.unique(rng.integers(size, size=int(size * densities.sum())))
        kind = rng.choice(3, len(positions), p=densities / densities.sum())
        gene = np.searchsorted(self.starts, positions, "right") - 1
        keep = (gene >= 0) & (positions < (self.starts + self.lengths)[gene])
        keep &= (kind != 1) | (bases[positions] == np.where(is_plus[gene], 0, 3))
        keep &= (kind == 0) | (gene < genes)
        self.positions, self.kind, self.gene = positions[keep], kind[keep], gene[keep]
        step = rng.choice([1, 2, 2, 2, 2, 3], len(self.positions))
        self.alternative = 1 << (bases[self.positions] + np.where(self.kind == 1, 2, step)) % 4
        self.frequency = 0.01 * 99 ** rng.random(len(self.positions))
        self.level = rng.beta(0.8, 2.5, len(self.positions))
        self.expression = rng.lognormal(0, 1.7, genes)

        self.contigs = {"chr1": int(self.starts[-1]), "chrM": MITO_BASES}
        rows = [
            (f"g{i}", "chr1", "-+"[int(is_plus[i])], [(start + 1, start + self.lengths[i])])
            for i, start in enumerate(self.starts[:-1])
        ]
        text = format_gtf(*rows, ("mito", "chrM", "+", [(1, MITO_BASES)]))
        self.features = load_features(make_features(directory / "features", text, self.contigs))

    def create_rng(self, *names):
        return np.random.default_rng([self.seed, zlib.crc32(repr(names).encode())])

    def draw_haplotypes(self, donor):
        rng = self.create_rng("donor", donor)
        if isinstance(donor, tuple):
            segment = self.gene * 70 // len(self.lengths)
            haplotypes = [
                np.where(rng.random(70)[segment] < 0.5, *self.draw_haplotypes(p)) for p in donor[1:]
            ]
        else:
            haplotypes = rng.random((2, len(self.positions))) < self.frequency
        return np.where(
            self.inbred or self.gene == len(self.lengths) - 1, haplotypes[0], haplotypes
        )

    def write_fingerprint(self, path, fragment_count, *sources, as_lanes=False):
        """Save the fingerprint of a library of `sources` to `path`, and return its gene counts."""
        simulated = [
            self.simulate_records(
                self.create_rng(path.name, i), rna, round(fragment_count * rna.fraction)
            )
            for i, rna in enumerate(sources)
        ]
        records = np.concatenate([records for records, _ in simulated])
        if len(sources) > 1 and not as_lanes:
            records = records[self.create_rng(path.name).permutation(len(records))]
        numbers = np.arange(1, len(records) + 1)
        for digit in range(9):
            records["name"][..., 8 - digit] = (numbers // 10**digit % 10 + ord("0"))[:, None]
        pileup = Pileup(
            self.features, [len(records) for records, _ in simulated] if as_lanes else ()
        )
        stream = create_record_reader(io.BytesIO(records.view(np.uint8)))
        for chunk in read_alignment_chunks(
            stream, compute_contig_bounds(self.contigs, self.features)
        ):
            pileup.add(chunk)
        save_fingerprint(pileup.build_fingerprint(), path)
        return sum(counts for _, counts in simulated)

    def simulate_records(self, rng, rna, fragment_count):
        """Return pairs of BAM records, 20% of them duplicates, and the gene counts."""
        genes, tissue = len(self.expression), self.create_rng("tissue", rna.tissue)
        weights = self.expression * tissue.lognormal(0, 0.8, genes) * (tissue.random(genes) > 0.15)
        weights *= rng.lognormal(0, 0.25, genes) * self.lengths[:-1]
        molecules = fragment_count - fragment_count // 5
        gene = np.repeat(
            np.arange(genes + 1),
            rng.multinomial(molecules, [*0.92 * weights / weights.sum(), 0.08]),
        )
        insert = rng.normal(190, 60, molecules).astype(int).clip(READ_LENGTH, 500)
        left = self.starts[gene] + (rng.random(molecules) * (self.lengths[gene] - insert - 2))
        starts = np.column_stack([left, left + insert - READ_LENGTH]).astype(int)
        bases = self.packed[starts // 2 + starts % 2 * self.odd_offset]

        probabilities, first_haplotype_fraction = self._draw_allele_probabilities(rng, rna)
        haplotype = (rng.random(molecules) >= first_haplotype_fraction[gene]).astype(int)
        first, end = np.searchsorted(self.positions, [starts[:, 0], starts[:, 1] + READ_LENGTH])
        row = np.repeat(np.arange(molecules), end - first)
        site = (
            first[row]
            + np.arange(len(row))
            - np.repeat(np.cumsum(end - first) - (end - first), end - first)
        )
        changed = rng.random(len(row)) < probabilities[haplotype[row], site]
        row, site = row[changed], site[changed]
        for mate in (0, 1):
            offset = self.positions[site] - starts[row, mate]
            is_in_read = (offset >= 0) & (offset < READ_LENGTH)
            _set_packed_bases(
                bases[:, mate],
                row[is_in_read],
                offset[is_in_read],
                self.alternative[site[is_in_read]],
            )
            errors = molecules * READ_LENGTH // 700
            index = rng.integers(molecules, size=errors), rng.integers(READ_LENGTH, size=errors)
            _set_packed_bases(bases[:, mate], *index, 1 << rng.integers(4, size=errors))

        order = rng.permutation(
            np.append(np.arange(molecules), rng.integers(molecules, size=fragment_count // 5))
        )
        template = np.zeros(2, BAM_RECORD_DTYPE)
        constants = {
            "size": BAM_RECORD_DTYPE.itemsize - 4,
            "name_length": 10,
            "mapq": 255,
            "cigars": 1,
        }
        constants |= {
            "flag": [99, 147],
            "length": READ_LENGTH,
            "cigar": READ_LENGTH << 4,
            "scores": 36,
        }
        for name, value in constants.items():
            template[name] = value
        records = np.tile(template.view(np.uint8), (fragment_count, 1)).view(BAM_RECORD_DTYPE)
        is_mito = (gene == genes)[order, None]
        records["contig"] = records["mate_contig"] = is_mito
        records["position"] = starts[order] - is_mito * self.starts[-1]
        records["bases"] = bases[order]
        return records, np.bincount(gene[order], minlength=genes + 1)

    def _draw_allele_probabilities(self, rng, rna):
        genes, donor_rng = len(self.lengths), self.create_rng("imbalance", rna.donor, rna.tissue)
        level = self.level * self.create_rng("editing", rna.tissue).lognormal(
            0, 0.6, len(self.level)
        )
        level *= rng.lognormal(0, 0.3, len(level))
        probabilities = np.where(self.kind == 0, self.draw_haplotypes(rna.donor), level)
        drifting = donor_rng.choice(np.flatnonzero(self.gene == genes - 1), 3)
        probabilities[:, drifting] = donor_rng.beta(0.6, 2, 3)
        fraction = donor_rng.beta(6, 6, genes)
        fraction = np.where(
            donor_rng.random(genes) < 0.05, 0.02 + 0.96 * fraction.round(), fraction
        )
        fraction = np.where(
            np.arange(genes) < rna.loh_fraction * genes, 0.04 + 0.92 * fraction.round(), fraction
        )
        return probabilities, rng.beta(2 * rna.balance * fraction, 2 * rna.balance * (1 - fraction))


def create_record_reader(file):
    """Return a stub BAM reader over the uncompressed records in `file`."""
    return SimpleNamespace(read_into=file.readinto)


def _set_packed_bases(packed, row, offset, code):
    for half, (shift, mask) in enumerate(((4, 0x0F), (0, 0xF0))):
        is_selected = offset % 2 == half
        index = row[is_selected], offset[is_selected] // 2
        packed[index] = packed[index] & mask | code[is_selected] << shift


def create_genotyped_cohort(subjects, fingerprints):
    """Return a cohort that has only `subjects` and `fingerprints`, both by sample."""
    metrics = pd.DataFrame({"subject": subjects, "status": "measured"})
    return Cohort(
        metrics, fingerprints=fingerprints, data_ids={name: name for name in metrics.index}
    )
