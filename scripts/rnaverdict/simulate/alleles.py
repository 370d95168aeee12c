"""Substitution of donor alleles and RNA edits into reads taken from the templates."""

from dataclasses import dataclass

import numpy as np

from rnaverdict.simulate.donors import SimulatedSites
from rnaverdict.simulate.genome import reverse_complement
from rnaverdict.simulate.templates import Templates

# An irrational increment spreads the variates of one molecule's sites evenly over [0, 1).
SITE_STEP = 0.6180339887


@dataclass(frozen=True)
class SiteOffsets:
    """Every occurrence of a site in `Templates.bases`, in ascending order of `offset`."""

    offset: np.ndarray
    site: np.ndarray
    base: np.ndarray


@dataclass(frozen=True)
class FragmentAlleles:
    """The state that determines each fragment's alleles.

    `haplotype` and `variate` have one entry per fragment, equal for duplicates of a molecule.
    """

    site_offsets: SiteOffsets
    alt_probabilities: np.ndarray  # haplotypes by sites
    haplotype: np.ndarray
    variate: np.ndarray

    def apply(self, reads: np.ndarray, start: np.ndarray, fragments: slice) -> None:
        """Write alternate bases into `reads`, which begin at the template offsets `start`."""
        first, end = np.searchsorted(self.site_offsets.offset, [start, start + reads.shape[1]])
        row = np.repeat(np.arange(len(reads)), end - first)
        occurrence = first[row] + np.arange(len(row)) - np.searchsorted(row, row)
        site = self.site_offsets.site[occurrence]
        variate = (self.variate[fragments][row] + SITE_STEP * site) % 1
        is_changed = variate < self.alt_probabilities[self.haplotype[fragments][row], site]
        row, occurrence = row[is_changed], occurrence[is_changed]
        reads[row, self.site_offsets.offset[occurrence] - start[row]] = self.site_offsets.base[
            occurrence
        ]


def locate_sites_in_templates(sites: SimulatedSites, templates: Templates) -> SiteOffsets:
    """Return the offsets and alternate bases of `sites` on both strands of `templates`."""
    complement = reverse_complement(sites.base)[::-1]
    occurrences = []
    for segment_offset, start, end, is_minus in templates.segments:
        site = np.arange(*np.searchsorted(sites.position, [start, end]))
        offset = end - 1 - sites.position[site] if is_minus else sites.position[site] - start
        template_base, opposite_base = (
            (complement, sites.base) if is_minus else (sites.base, complement)
        )
        occurrences.append((segment_offset + offset, site, template_base[site]))
        occurrences.append(
            (
                templates.get_opposite_strand_start(segment_offset + offset, np.array(1)),
                site,
                opposite_base[site],
            )
        )
    columns = [np.concatenate(column) for column in zip(*occurrences, strict=True)]
    order = np.argsort(columns[0])
    return SiteOffsets(*(column[order] for column in columns))
