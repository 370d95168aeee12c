"""Build resources/screen_panel.fa.gz, in a clone on Debian.

apt-get install ncbi-rrna-data ncbi-data ncbi-blast+
PYTHONPATH=scripts python -m build_resources.screen_panel
"""

import gzip
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rnaverdict.measure.screen.kmers import (
    NO_KMER,
    KmerTable,
    encode_entries,
    extract_complex_kmers,
)
from rnaverdict.readers.screen_panel import EUKARYOTES, NOT_RRNA, NUCLEAR, PANEL, PanelSequence
from rnaverdict.schema.files import write_atomically

NCBI_DATA = Path("/usr/share/ncbi/data")
TYPE_STRAINS, PROKARYOTE_GENOMES = "Combined16SrRNA_2-12-2008", "bacteria-archea16SrRNA"
MOLECULES = {
    TYPE_STRAINS: "SSU",
    PROKARYOTE_GENOMES: "SSU",
    "SSU_nomito_nochloro_noplastid": "SSU",
    "LSU_nomito-nochloro-noplastid": "LSU",
    "SSU-mito-rRNA": "mito_SSU",
    "LSU_mito_rRNA": "mito_LSU",
    "SSU_chloro_rRNA": "plastid_SSU",
    "LSU_chloro_rRNA": "plastid_LSU",
    "SSU_plast_rRNA": "plastid_SSU",
    "LSU_plastid": "plastid_LSU",
}
PHIX_ACCESSION = "J02482.1"

# A title such as "Marine bacterium" starts with no genus.
NO_GENUS_PATTERN = re.compile(
    r" (\w*proteo)?bacterium|symbiont|archaeon|division"
    r"|^(Agent|Anaerobic|Lignin|Marine|Saltmarsh|Soil|Un[ci])"
)
KIND_BY_CLADE = {
    "Metazoa": "animal",
    "Viridiplantae": "plant",
    "Fungi": "fungus",
    "Eukaryota": "protist",
    "Bacteria": "bacterium",
}
# Genera common in laboratories and clinics, beyond NCBI's list of frequently sequenced organisms.
EXTRA_GENERA = {
    "mycoplasma": "Mycoplasma Acholeplasma Ureaplasma Spiroplasma",
    "bacterium": "Wolbachia Buchnera",
    "fungus": "Alternaria Aspergillus Aureobasidium Botryotinia Candida Cladosporium Coprinopsis "
    "Cryptococcus Debaryomyces Encephalitozoon Fusarium Kluyveromyces Magnaporthe Malassezia "
    "Mucor Neurospora Nosema Penicillium Pichia Pneumocystis Puccinia Rhizopus Rhodotorula "
    "Saccharomyces Schizosaccharomyces Trichoderma Trichophyton Ustilago Yarrowia",
    "protist": "Acanthamoeba Babesia Blastocystis Cryptosporidium Dictyostelium Eimeria Entamoeba "
    "Euglena Giardia Leishmania Naegleria Paramecium Phaeodactylum Tetrahymena Thalassiosira "
    "Theileria Toxoplasma Trichomonas Trypanosoma",
}
# Well-known species of large genera, included however similar their relatives are.
EXTRA_SPECIES = ("Candida albicans", "Candida glabrata", "Cryptococcus neoformans")
# Shigella is E. coli by its sequence, and the other is an older name.
GENUS_SYNONYMS = {"Shigella": "Escherichia", "Cercopithecus": "Chlorocebus"}
# Their nuclear rRNA stands in for the human 28S, of which the databases have only a part.
APES = ("Pan", "Gorilla")
DISPLAY_NAMES = {
    "Bos": "Bos (cattle)",
    "Caenorhabditis": "Caenorhabditis (worm)",
    "Canis": "Canis (dog)",
    "Chlorocebus": "Chlorocebus (green monkey)",
    "Cricetulus": "Cricetulus (hamster)",
    "Danio": "Danio (zebrafish)",
    "Drosophila": "Drosophila (fly)",
    "Escherichia": "Escherichia (E. coli)",
    "Felis": "Felis (cat)",
    "Gallus": "Gallus (chicken)",
    "Homo": "Homo (human)",
    "Macaca": "Macaca (macaque)",
    "Mus": "Mus (mouse)",
    "Oryza": "Oryza (rice)",
    "Propionibacterium": "Cutibacterium (Propionibacterium)",
    "Rattus": "Rattus (rat)",
    "Saccharomyces": "Saccharomyces (yeast)",
    "Sus": "Sus (pig)",
    "Xenopus": "Xenopus (frog)",
    "Zea": "Zea (maize)",
}
# Per genus and molecule: the maximum sequence count, and each one's minimum fraction of new k-mers.
SELECTION_LIMITS = {
    "mycoplasma": (80, 0.1),
    "bacterium": (5, 0.4),
    "fungus": (6, 0.2),
    "protist": (4, 0.3),
    "animal": (2, 0.3),
    "plant": (1, 0.3),
}
NEIGHBOR_COUNT, MIN_NEIGHBOR_FRACTION = 9, 0.3


def main() -> None:
    kinds = _map_genera_to_kinds()
    species = {*EXTRA_SPECIES, *(_parse_species(lineage[-1]) for lineage in _read_lineages())}
    groups = defaultdict(list)
    for database, molecule in MOLECULES.items():
        for accession, title, bases in _read_database(database):
            genus = _parse_genus(title)
            if genus in APES and molecule in NUCLEAR:
                genus = "Homo"
            kind = kinds.get(genus)
            if kind in EUKARYOTES or (kind and "_" not in molecule):
                sequence = PanelSequence(
                    accession, kind, molecule, DISPLAY_NAMES.get(genus, genus), bases
                )
                groups[kind, molecule, genus].append((_parse_species(title), sequence))
    panel: list[PanelSequence] = []
    for _, group in sorted(groups.items()):
        selected = [
            next(
                _select_representatives(
                    [sequence for name, sequence in group if name == species_name]
                ),
                None,
            )
            for species_name in sorted(species.intersection(name for name, _ in group))
        ]
        selected += _select_representatives([sequence for _, sequence in group])
        panel += filter(None, dict.fromkeys(selected))
    panel = _drop_mislabeled(panel)
    panel += [
        PanelSequence(accession, "control", NOT_RRNA, "PhiX", bases)
        for accession, _, bases in _read_database("UniVec_Core")
        if accession == PHIX_ACCESSION
    ]
    with write_atomically(PANEL) as temporary_path:
        temporary_path.write_bytes(
            gzip.compress(b"".join(s.format_fasta() for s in panel), mtime=0)
        )


def _read_database(name: str) -> Iterator[tuple[str, str, bytes]]:
    """Yield the accession, title and bases of each record of the BLAST database `name`."""
    command = ["blastdbcmd", "-db", str(NCBI_DATA / name), "-entry", "all", "-outfmt", "%t\t%s"]
    for line in subprocess.run(command, capture_output=True, check=True).stdout.splitlines():
        header, _, bases = line.rpartition(b"\t")
        identifier, _, title = header.decode(errors="replace").partition(" ")
        yield identifier.rstrip("|").split("|")[-1].split(":")[0], title, bases


def _parse_genus(title: str) -> str:
    """Return the genus in `title`; "" for one such as 'uncultured bacterium' or 'E.coli'."""
    if "phytoplasma" in title.lower():  # named after their plants
        return "Phytoplasma"
    genus = re.match(r"[A-Z][a-z]+(?= [a-z])", title)
    return GENUS_SYNONYMS.get(genus[0], genus[0]) if genus else ""


def _parse_species(title: str) -> str:
    return " ".join(title.split()[:2])


def _read_lineages() -> list[list[str]]:
    """Return the lineages of the 900 organisms in NCBI's list."""
    return [row.split("; ") for row in (NCBI_DATA / "lineages.txt").read_text().splitlines()]


def _map_genera_to_kinds() -> dict[str, str]:
    """Infer the kind of each genus, since the databases hold no taxonomy.

    If two kingdoms use a genus name, the later source takes precedence.
    """
    kinds = {
        _parse_genus(title): "animal" for _, title, _ in _read_database("16SCore") if "MT=" in title
    }
    for database in (TYPE_STRAINS, PROKARYOTE_GENOMES):
        titles = (
            title for _, title, _ in _read_database(database) if not NO_GENUS_PATTERN.search(title)
        )
        kinds |= {_parse_genus(title): "bacterium" for title in titles}
    for lineage in _read_lineages():
        if clade := next((clade for clade in KIND_BY_CLADE if clade in lineage), None):
            kinds[_parse_genus(lineage[-1])] = KIND_BY_CLADE[clade]
    kinds |= {genus: kind for kind, genera in EXTRA_GENERA.items() for genus in genera.split()}
    del kinds[""]
    return kinds


def _get_distinct_kmers(sequence: PanelSequence) -> np.ndarray:
    return np.setdiff1d(extract_complex_kmers(sequence.bases), [NO_KMER])


def _select_representatives(sequences: list[PanelSequence]) -> Iterator[PanelSequence]:
    """Greedily yield the sequence that adds most k-mers, weighted by their frequency."""
    max_count, min_new_fraction = SELECTION_LIMITS[sequences[0].kind]
    kmers = [_get_distinct_kmers(sequence) for sequence in sequences]
    _, kmer_indices, weights = np.unique(
        np.concatenate(kmers), return_inverse=True, return_counts=True
    )
    members = np.split(
        kmer_indices, np.cumsum([len(sequence_kmers) for sequence_kmers in kmers])[:-1]
    )
    # A record that is longer than the others may extend beyond the rRNA.
    full_length = np.quantile([len(sequence_kmers) for sequence_kmers in kmers], 0.9)
    for _ in range(max_count):
        gains = [
            weights[sequence_kmers].sum() / max(len(sequence_kmers), full_length)
            if np.count_nonzero(weights[sequence_kmers]) >= min_new_fraction * len(sequence_kmers)
            else 0
            for sequence_kmers in members
        ]
        if not max(gains):
            return
        best = int(np.argmax(gains))
        weights[members[best]] = 0
        yield sequences[best]


def _drop_mislabeled(panel: list[PanelSequence]) -> list[PanelSequence]:
    """Drop records that disagree with their nearest neighbors by k-mer content.

    Public records include fungi filed under their host plant, and plastids filed as nuclear.
    """
    kmers = [_get_distinct_kmers(sequence) for sequence in panel]
    table = KmerTable.from_entries(
        *(encode_entries(sequence_kmers, index) for index, sequence_kmers in enumerate(kmers))
    )
    organisms = np.array([sequence.organism for sequence in panel])
    retained = []
    for index, sequence_kmers in enumerate(kmers):
        sampled_kmers = sequence_kmers[:: len(sequence_kmers) // 200 + 1]
        shared_fractions = table.count_hits_by_owner(sampled_kmers[None], len(panel))[0] / len(
            sampled_kmers
        )
        shared_fractions[organisms == organisms[index]] = 0
        nearest = np.argsort(-shared_fractions, kind="stable")[:NEIGHBOR_COUNT]
        neighbors = [panel[n] for n in nearest if shared_fractions[n] >= MIN_NEIGHBOR_FRACTION]
        if not neighbors or _matches_neighbors(panel[index], neighbors):
            retained.append(panel[index])
    return retained


def _matches_neighbors(sequence: PanelSequence, neighbors: list[PanelSequence]) -> bool:
    """Return whether `sequence` has the kind and the molecule of its `neighbors`, nearest first.

    The kind may match the nearest or the majority: the nearest may itself be mislabeled, and a rare
    kind has no majority. The molecule must match at least half.
    """
    kind, *kinds = (s.kind.replace("mycoplasma", "bacterium") for s in (sequence, *neighbors))
    same_molecule_count = sum(other.molecule == sequence.molecule for other in neighbors)
    kind_matches = kind == kinds[0] or 2 * kinds.count(kind) > len(kinds)
    return kind_matches and 2 * same_molecule_count >= len(neighbors)


if __name__ == "__main__":
    main()
