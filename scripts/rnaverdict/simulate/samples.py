"""The fragments in one sample's files, including those from a simulated mix-up."""

from dataclasses import dataclass, replace

import numpy as np

from rnaverdict.simulate.alleles import FragmentAlleles, locate_sites_in_templates
from rnaverdict.simulate.composition import apply_composition_fault
from rnaverdict.simulate.donors import DonorPopulation, set_sex_gene_expression
from rnaverdict.simulate.genome import SimulatedGenome
from rnaverdict.simulate.library import SimulatedLibrary, join_libraries, make_library
from rnaverdict.simulate.plan import PlannedSample
from rnaverdict.simulate.templates import NO_GENE, Templates
from rnaverdict.simulate.traits import SampleTraits, create_named_rng, draw_traits


@dataclass(frozen=True)
class PreparedSample:
    """A sample's traits, library, alleles and lanes, ready for sequencing."""

    traits: SampleTraits
    library: SimulatedLibrary
    alleles: FragmentAlleles | None
    lanes: list[slice]  # slices of `library.order`


class SamplePreparer:
    """A factory of PreparedSample objects for the samples of `cohort`."""

    def __init__(
        self,
        genome: SimulatedGenome,
        templates: Templates,
        cohort: list[PlannedSample],
        seed: int,
        fragments: int,
    ) -> None:
        self.genome, self.templates, self.seed, self.fragments = genome, templates, seed, fragments
        self.rows = {row.sample: row for row in cohort}
        self.donors = None
        if any(row.subject for row in cohort):
            self.donors = DonorPopulation(genome, cohort, seed)
            self.site_offsets = locate_sites_in_templates(self.donors.sites, templates)

    def prepare_sample(self, planned: PlannedSample, rng: np.random.Generator) -> PreparedSample:
        """Draw the library and alleles of `planned`, applying any mix-up fault."""
        if planned.fault == "same_library":
            return self._resequence_library(planned)
        source = self._get_other_source(planned) if planned.fault == "swap" else planned
        traits = self._draw_sample_traits(source)
        if planned.fault not in ("mixture", "wrong_lane"):
            library = make_library(self.templates, traits, source.protocol, rng)
            alleles = self._draw_alleles(planned, library, [(source, library)])
            return PreparedSample(
                traits, library, alleles, _split_into_lanes(traits.fragments, planned.lanes)
            )

        contaminant = self._get_other_source(planned)
        contaminant_count = round(planned.strength * traits.fragments)
        own_count = traits.fragments - contaminant_count
        parts = [
            (
                row,
                make_library(
                    self.templates, self._draw_sample_traits(row, count), row.protocol, rng
                ),
            )
            for row, count in ((source, own_count), (contaminant, contaminant_count))
        ]
        library = join_libraries(parts[0][1], parts[1][1])
        lanes = [
            *_split_into_lanes(own_count, max(planned.lanes - 1, 1)),
            slice(own_count, traits.fragments),
        ]
        if planned.fault == "mixture":
            library = replace(library, order=rng.permutation(library.order))
            lanes = _split_into_lanes(traits.fragments, planned.lanes)
        traits = replace(traits, molecules=len(library.template))
        return PreparedSample(traits, library, self._draw_alleles(planned, library, parts), lanes)

    def _resequence_library(self, planned: PlannedSample) -> PreparedSample:
        """Return the first fragments of the library of `planned.other`, to sequence again."""
        original = self.rows[planned.other]
        prepared = self.prepare_sample(
            original, create_named_rng(self.seed, "reads", original.sample)
        )
        order = prepared.library.order[: round(planned.strength * prepared.traits.fragments)]
        return PreparedSample(
            replace(prepared.traits, fragments=len(order), molecules=len(np.unique(order))),
            replace(prepared.library, order=order),
            prepared.alleles,
            _split_into_lanes(len(order), planned.lanes),
        )

    def _get_other_source(self, planned: PlannedSample) -> PlannedSample:
        """Return `planned` with the subject, sex and tissue of `planned.other`.

        A name that is not in the plan denotes a subject outside the cohort.
        """
        other = self.rows.get(planned.other) or replace(planned, subject=planned.other)
        return replace(
            planned,
            sample=f"{planned.sample} from {planned.other}",
            subject=other.subject,
            sex=other.sex,
            tissue=other.tissue,
        )

    def _draw_sample_traits(self, row: PlannedSample, fragments: int | None = None) -> SampleTraits:
        traits = draw_traits(row, self.genome, self.seed, self.fragments)
        traits = apply_composition_fault(traits, row, self.genome, self.templates)
        expression = set_sex_gene_expression(traits.expression, self.genome.genes, row.sex)
        if fragments is not None:
            molecules = -(-traits.molecules * fragments // max(traits.fragments, 1))
            traits = replace(traits, fragments=fragments, molecules=molecules)
        return replace(traits, expression=expression)

    def _draw_alleles(
        self,
        planned: PlannedSample,
        library: SimulatedLibrary,
        parts: list[tuple[PlannedSample, SimulatedLibrary]],
    ) -> FragmentAlleles | None:
        if self.donors is None or not any(row.subject for row, _ in parts):
            return None
        rng = create_named_rng(self.seed, "alleles", planned.sample)
        haplotypes = []
        for part_index, (row, part) in enumerate(parts):
            gene = self.templates.gene[part.template]
            fraction = np.where(
                gene == NO_GENE, 0.5, self.donors.draw_first_haplotype_fractions(row)[gene]
            )
            haplotypes.append(2 * part_index + (rng.random(len(gene)) >= fraction))
        return FragmentAlleles(
            self.site_offsets,
            np.concatenate([self.donors.draw_alt_probabilities(row) for row, _ in parts]),
            np.concatenate(haplotypes)[library.order],
            rng.random(len(library.template))[library.order],
        )


def _split_into_lanes(fragment_count: int, lane_count: int) -> list[slice]:
    return [
        slice(fragment_count * i // lane_count, fragment_count * (i + 1) // lane_count)
        for i in range(lane_count)
    ]
