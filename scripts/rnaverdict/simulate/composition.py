"""Library composition faults: globin, spike-ins, total RNA and short inserts."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from rnaverdict.simulate.genome import NUCLEAR_GC, SimulatedGene, SimulatedGenome, draw_random_bases
from rnaverdict.simulate.plan import PlannedSample
from rnaverdict.simulate.templates import SOURCES, Templates
from rnaverdict.simulate.traits import SampleTraits, create_named_rng

# The genes expressed only under each fault, with their lengths. Each has its own contig.
FAULT_GENES = {
    "globin": {"HBA1": 580, "HBB": 630},
    "spike_in": {f"ERCC-{number:05d}": 200 * number for number in range(2, 10)},
}


def add_fault_genes(genome: SimulatedGenome, faults: Collection[str], seed: int) -> SimulatedGenome:
    """Return `genome` with a contig and a gene for each of the `FAULT_GENES` of `faults`."""
    contigs, genes = dict(genome.contigs), list(genome.genes)
    for fault in (fault for fault in FAULT_GENES if fault in faults):
        for name, length in FAULT_GENES[fault].items():
            contigs[name] = draw_random_bases(
                create_named_rng(seed, "gene", name), length, NUCLEAR_GC
            )
            genes.append(SimulatedGene(name, name, "coding", name, "+", (((0, length),),)))
    return SimulatedGenome(contigs, genes)


def drop_spike_in_genes(genome: SimulatedGenome) -> SimulatedGenome:
    """Return `genome` without spike-in genes, which real annotations often omit."""
    genes = [gene for gene in genome.genes if gene.id not in FAULT_GENES["spike_in"]]
    return replace(genome, genes=genes)


def apply_composition_fault(
    traits: SampleTraits, planned: PlannedSample, genome: SimulatedGenome, templates: Templates
) -> SampleTraits:
    """Return `traits` with the composition fault of `planned`, if any, applied.

    The `FAULT_GENES` of other faults get zero expression.
    """
    gene_masks = {
        fault: np.array([gene.id in names for gene in genome.genes])
        for fault, names in FAULT_GENES.items()
    }
    expression = np.where(np.any(list(gene_masks.values()), axis=0), 0, traits.expression)
    if planned.fault in gene_masks:
        is_mrna = templates.source == SOURCES.index("mrna")
        weight = np.bincount(templates.gene[is_mrna], templates.weight[is_mrna], len(expression))
        fault_expression = np.where(gene_masks[planned.fault], traits.expression, 0)
        own, added = (
            expression / (weight @ expression),
            fault_expression / (weight @ fault_expression),
        )
        expression = (1 - planned.strength) * own + planned.strength * added
    fractions = dict(traits.source_fractions)
    if planned.fault == "total_rna":
        rna_fraction = fractions["mrna"] + fractions["pre_mrna"]
        fractions |= {
            "mrna": (1 - planned.strength) * rna_fraction,
            "pre_mrna": planned.strength * rna_fraction,
        }
    insert = planned.get_fault_strength("short_inserts", traits.insert)
    return replace(traits, expression=expression, source_fractions=fractions, insert=insert)
