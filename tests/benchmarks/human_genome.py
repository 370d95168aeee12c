"""A simulated genome of human size and composition, with an annotation as large as GENCODE's.

The product's simulator makes only small genomes, with no repeats.
"""

from itertools import pairwise

import numpy as np

from rnaverdict.readers.screen_panel import read_panel
from rnaverdict.simulate.genome import (
    BASES,
    MITOCHONDRION,
    SimulatedGene,
    SimulatedGenome,
    reverse_complement,
)

GENOME_BASES, GENES = 3_000_000_000, 60_000
# Relative lengths, near those of the human chromosomes.
AUTOSOMES = (
    *(249, 242, 198, 190, 182, 171, 159, 145, 138, 134, 135),
    *(133, 114, 107, 102, 90, 83, 80, 59, 64, 47, 51),
)
CHROMOSOMES = {f"chr{n}": size for n, size in enumerate(AUTOSOMES, 1)} | {"chrX": 156, "chrY": 57}
BYTE_TO_BASE = bytes(np.repeat(BASES, (76, 52, 52, 76)))  # a random byte gives 41% G and C
# Families, bases of a consensus and of a copy, fraction of the genome, and a copy's divergence.
REPEATS = {
    "old elements": (400, 3000, 300, 0.22, (0.15, 0.30)),
    "L1": (20, 6000, 1000, 0.19, (0.02, 0.20)),
    "Alu": (1, 300, 300, 0.10, (0.03, 0.16)),
}
DUPLICATED_FRACTION, DUPLICATION_BASES, DUPLICATION_DIVERGENCE = 0.03, 20_000, 0.02
SATELLITE_FRACTION, MONOMER_BASES, SATELLITE_DIVERGENCE = 0.01, 171, 0.05
# Fraction of the genes, and the mean numbers of exons and isoforms.
BIOTYPES = {
    "protein_coding": (1 / 3, 12, 8),
    "lncRNA": (1 / 3, 3, 3),
    "processed_pseudogene": (0.2, 1, 1),
    "misc_RNA": (2 / 15, 1, 1),
}
EXON_BASES, LAST_EXON_BASES, MEDIAN_INTRON_BASES = (70, 230), (400, 2400), 1600
PSEUDOGENE_DIVERGENCE = (0.02, 0.15)
RDNA_CONTIGS, RDNA_COPIES, RDNA_DIVERGENCE = ("chr13", "chr21", "chr22"), 3, 0.001
SPACER_BASES, BASES_BETWEEN_UNITS = (3650, 2300, 400), 30_000
RRNA_PIECES_PER_CONTIG, MITO_PIECES_PER_CONTIG = 10, 20
MITO_GENES = ("ND1", "ND2", "CO1", "CO2", "ATP6", "CO3", "ND4", "ND5", "CYB")
MITO_BASES, MITO_GENE_BASES = 16_569, 1400
COPIES_PER_BATCH = 10_000


def draw_bases(rng, count):
    return np.frombuffer(bytearray(rng.bytes(count).translate(BYTE_TO_BASE)), np.uint8)


def mutate_bases(rng, bases, divergence):
    """Return `bases` with substitutions at the rate `divergence`, a scalar or one per row."""
    draws = rng.integers(1 << 16, size=bases.shape, dtype=np.uint16)
    changed = draws < (np.asarray(divergence) * 4 / 3 * (1 << 16)).astype(np.uint16)
    return np.where(changed, draw_bases(rng, bases.size).reshape(bases.shape), bases)


def load_human_rrna(molecule):
    """Return the panel's longest human `molecule`, so that the rRNA locus search has hits."""
    sequences = [
        s.bases for s in read_panel() if s.organism[:5] == "Homo " and s.molecule == molecule
    ]
    bases = np.frombuffer(max(sequences, key=len), np.uint8)
    return bases[np.isin(bases, BASES)]


def make_genome(rng, scale):
    """Return a genome with `scale` times the human bases and genes, and the biotypes by id."""
    genome, biotypes = SimulatedGenome({}, []), {}
    families = {
        name: draw_bases(rng, count * length).reshape(count, length)
        for name, (count, length, *_) in REPEATS.items()
    }
    spacers = [draw_bases(rng, length) for length in SPACER_BASES]
    unit = np.concatenate(
        [spacers[0], load_human_rrna("SSU"), spacers[1], load_human_rrna("LSU"), spacers[2]]
    )
    mitochondrion, mito_genes = _make_mitochondrion(rng)
    for contig, relative in CHROMOSOMES.items():
        fraction = scale * relative / sum(CHROMOSOMES.values())
        bases = genome.contigs[contig] = draw_bases(rng, round(fraction * GENOME_BASES))
        _add_repeats(rng, bases, families)
        _add_decayed_fragments(rng, bases, unit, round(scale * RRNA_PIECES_PER_CONTIG))
        _add_decayed_fragments(rng, bases, mitochondrion, round(scale * MITO_PIECES_PER_CONTIG))
        _add_genes(rng, genome, biotypes, contig, round(fraction * GENES))
        _add_duplications(rng, bases, [gene for gene in genome.genes if gene.contig == contig])
        if contig in RDNA_CONTIGS:
            genome.genes.extend(_add_rdna(rng, bases, contig, unit))
    genome.contigs[MITOCHONDRION] = mitochondrion
    genome.genes.extend(mito_genes)
    biotype_by_kind = {"rrna": "rRNA", "mito": "protein_coding"}
    return genome, {
        gene.id: biotypes.get(gene.id) or biotype_by_kind[gene.kind] for gene in genome.genes
    }


def _get_windows(bases, length):
    return np.lib.stride_tricks.sliding_window_view(bases, length, axis=-1, writeable=True)


def _add_repeats(rng, bases, families):
    for name, (_, _, length, fraction, divergence) in REPEATS.items():
        forward = families[name]
        reverse = reverse_complement(forward.ravel()).reshape(forward.shape)
        templates = _get_windows(np.vstack([forward, reverse]), length)
        copy_count = int(fraction * len(bases) / length)
        for batch_start in range(0, copy_count, COPIES_PER_BATCH):
            count = min(COPIES_PER_BATCH, copy_count - batch_start)
            copies = templates[tuple(rng.integers(templates.shape[:2], size=(count, 2)).T)]
            positions = rng.integers(len(bases) - length, size=count)
            _get_windows(bases, length)[positions] = mutate_bases(
                rng, copies, rng.uniform(*divergence, (count, 1))
            )
    monomers = int(SATELLITE_FRACTION * len(bases) / MONOMER_BASES)
    satellite = np.tile(draw_bases(rng, MONOMER_BASES), monomers)
    bases[-len(satellite) :] = mutate_bases(rng, satellite, SATELLITE_DIVERGENCE)


def _add_decayed_fragments(rng, bases, source, count):
    """Insert `count` diverged fragments of `source`, as a genome has of rDNA and mtDNA."""
    for length in rng.integers(100, 1500, count):
        start, position = rng.integers(len(source) - length), rng.integers(len(bases) - length)
        piece = source[start : start + length]
        bases[position : position + length] = mutate_bases(rng, piece, rng.uniform(0.03, 0.2))


def _add_duplications(rng, bases, genes):
    """Copy random segments, with any genes in them, to segments without exons."""
    has_exon = np.zeros(len(bases) // DUPLICATION_BASES + 1, bool)
    has_exon[np.concatenate([gene.isoforms[0] for gene in genes]) // DUPLICATION_BASES] = True
    free = rng.permutation(np.flatnonzero(~has_exon[:-1])) * DUPLICATION_BASES
    segments = _get_windows(bases, DUPLICATION_BASES)
    for position in free[: int(DUPLICATED_FRACTION * len(has_exon))]:
        source = segments[rng.integers(len(segments))]
        segments[position] = mutate_bases(rng, source, DUPLICATION_DIVERGENCE)


def _add_genes(rng, genome, biotypes, contig, count):
    """Add genes at random positions, so they nest and overlap. rDNA gets the contig's start."""
    bases = genome.contigs[contig]
    min_position, max_position = (
        2 * RDNA_COPIES * BASES_BETWEEN_UNITS,
        len(bases) * (1 - SATELLITE_FRACTION),
    )
    fractions = [fraction for fraction, *_ in BIOTYPES.values()]
    coding, genes = [], []
    for choice in np.sort(rng.choice(len(BIOTYPES), count, p=fractions)):
        biotype, strand = list(BIOTYPES)[choice], "+-"[rng.integers(2)]
        _, mean_exons, mean_isoforms = BIOTYPES[biotype]
        copied = None
        if biotype == "processed_pseudogene" and coding:
            parent = coding[rng.integers(len(coding))]
            mrna = genome.transcribe(parent, parent.isoforms[0])[-1000:]
            copied = mutate_bases(rng, mrna, rng.uniform(*PSEUDOGENE_DIVERGENCE))
            exons, strand = np.array([[0, len(copied)]]), "+"
        else:
            exons = _draw_exons(
                rng, rng.geometric(1 / mean_exons), strand, biotype == "protein_coding"
            )
        exons = exons + rng.integers(
            min_position, max(max_position - exons[-1, 1], min_position + 1)
        )
        if exons[-1, 1] > max_position:
            continue
        for start, end in exons:
            bases[start:end] = draw_bases(rng, end - start) if copied is None else copied
        number = len(genome.genes) + len(genes) + 1
        isoforms = _draw_isoforms(rng, exons.tolist(), rng.geometric(1 / mean_isoforms))
        gene = SimulatedGene(
            f"SIMG{number:011}.1", f"SIM{number}", "coding", contig, strand, isoforms
        )
        biotypes[gene.id] = biotype
        genes.append(gene)
        coding += [gene] if biotype == "protein_coding" else []
    for gene in genes:
        left, right = (b"GT", b"AG") if gene.strand == "+" else (b"CT", b"AC")
        for (_, start), (end, _) in pairwise(gene.isoforms[0]):
            bases[[start, start + 1, end - 2, end - 1]] = list(left + right)
    genome.genes.extend(sorted(genes, key=lambda gene: gene.start))


def _draw_exons(rng, count, strand, has_long_end):
    lengths = rng.integers(*EXON_BASES, count)
    if has_long_end:
        lengths[-1 if strand == "+" else 0] = rng.integers(*LAST_EXON_BASES)
    introns = rng.lognormal(np.log(MEDIAN_INTRON_BASES), 1.4, count).clip(80, 200_000).astype(int)
    ends = np.cumsum(introns + lengths) - introns[0]
    return np.column_stack([ends - lengths, ends])


def _draw_isoforms(rng, exons, count):
    """Return `count` isoforms: one with all `exons`, then ranges of them that may skip one."""
    isoforms = [tuple(map(tuple, exons))]
    for _ in range(count - 1):
        cut_start, cut_end = rng.integers(len(exons) // 4 + 1, size=2)
        isoform_exons = list(isoforms[0][cut_start : len(exons) - cut_end])
        if len(isoform_exons) > 2:
            del isoform_exons[rng.integers(1, len(isoform_exons) - 1)]
        isoforms.append(tuple(isoform_exons))
    return tuple(isoforms)


def _add_rdna(rng, bases, contig, unit):
    for copy in range(RDNA_COPIES):
        start = copy * (len(unit) + BASES_BETWEEN_UNITS) + 1000
        bases[start : start + len(unit)] = mutate_bases(rng, unit, RDNA_DIVERGENCE)
        first = start + SPACER_BASES[0]
        last = start + len(unit) - SPACER_BASES[2]
        subunits = {"18S": (first, first + len(load_human_rrna("SSU")))}
        subunits["28S"] = (last - len(load_human_rrna("LSU")), last)
        for subunit, span in subunits.items():
            name = f"RNA{subunit}{contig[3:]}N{copy + 1}"
            yield SimulatedGene(name, name, "rrna", contig, "+", ((span,),))


def _make_mitochondrion(rng):
    rrna = np.concatenate([load_human_rrna("mito_SSU"), load_human_rrna("mito_LSU")])
    bases = np.concatenate([rrna, draw_bases(rng, MITO_BASES - len(rrna))])
    starts = range(len(rrna) + 100, MITO_BASES, MITO_GENE_BASES + 100)
    return bases, [
        SimulatedGene(
            f"M{name}",
            f"MT-{name}",
            "mito",
            MITOCHONDRION,
            "+",
            (((start, start + MITO_GENE_BASES),),),
        )
        for name, start in zip(MITO_GENES, starts, strict=False)
    ]


def write_fasta(genome, path, width=60):
    with path.open("wb") as file:
        for name, bases in genome.contigs.items():
            full_line_bases = len(bases) - len(bases) % width
            lines = np.full((full_line_bases // width, width + 1), ord("\n"), np.uint8)
            lines[:, :width] = bases[:full_line_bases].reshape(-1, width)
            file.write(f">{name}\n".encode())
            file.write(lines)
            file.write(bases[full_line_bases:].tobytes() + b"\n" * (full_line_bases < len(bases)))


def write_gtf(genome, biotypes, path):
    with path.open("w") as file:
        for gene in genome.genes:
            file.writelines(_format_gtf_rows(gene, biotypes[gene.id]))


def _format_gtf_rows(gene, biotype):
    """Yield rows in GENCODE's layout: long attributes, and more rows for coding transcripts."""

    def format_row(feature, start, end, attributes):
        location = f"{start + 1}\t{end}\t.\t{gene.strand}\t."
        return f"{gene.contig}\tsimulated\t{feature}\t{location}\t{attributes}\n"

    gene_attributes = (
        f'gene_id "{gene.id}"; gene_type "{biotype}"; gene_name "{gene.name}"; level 2;'
    )
    yield format_row("gene", gene.start, gene.end, gene_attributes)
    for number, exons in enumerate(gene.isoforms, 1):
        attributes = (
            f'{gene_attributes} transcript_id "{gene.id}.{number}"; transcript_type "{biotype}"; '
            f'transcript_name "{gene.name}-{200 + number}";' + ' tag "basic";' * 15
        )
        yield format_row("transcript", exons[0][0], exons[-1][1], attributes)
        for rank, exon in enumerate(exons if gene.strand == "+" else exons[::-1], 1):
            for feature in ("exon", "CDS") if biotype == "protein_coding" else ("exon",):
                yield format_row(feature, *exon, f"{attributes} exon_number {rank};")
