"""The bundled panel of rRNA from many genera, and PhiX. See `build_resources.screen_panel`."""

from typing import NamedTuple

from rnaverdict.readers.annotation.genome import read_fasta
from rnaverdict.schema.files import RESOURCES

PANEL = RESOURCES / "screen_panel.fa.gz"
EUKARYOTES = ("animal", "plant", "fungus", "protist")
# Small and large subunits.
NUCLEAR, MITOCHONDRIAL = ("SSU", "LSU"), ("mito_SSU", "mito_LSU")
PLASTID = ("plastid_SSU", "plastid_LSU")
NOT_RRNA = "other"
# Common laboratory animals and plants, which are likely contaminants.
LABORATORY_GENERA = frozenset(
    [
        "Arabidopsis",
        "Bos",
        "Caenorhabditis",
        "Canis",
        "Chlorocebus",
        "Cricetulus",
        "Danio",
        "Drosophila",
        "Gallus",
        "Homo",
        "Macaca",
        "Mus",
        "Nicotiana",
        "Oryza",
        "Rattus",
        "Spodoptera",
        "Sus",
        "Xenopus",
        "Zea",
    ]
)


class PanelSequence(NamedTuple):
    """One FASTA record of the screen panel."""

    accession: str
    kind: str  # one of EUKARYOTES, or bacterium, mycoplasma, control or user
    molecule: str
    organism: str  # a genus, with its common name if it has one
    bases: bytes

    @property
    def is_non_laboratory_organism(self) -> bool:
        """Whether the organism is an animal or plant outside `LABORATORY_GENERA`."""
        return (
            self.kind in ("animal", "plant") and self.organism.split()[0] not in LABORATORY_GENERA
        )

    def format_fasta(self) -> bytes:
        """Return the FASTA record, with the other four fields as its header."""
        return f">{' '.join(self[:4])}\n".encode() + self.bases + b"\n"


def read_panel() -> list[PanelSequence]:
    """Return the sequences in `PANEL`."""
    return [
        PanelSequence._make([*header.split(maxsplit=3), bases])
        for header, bases in read_fasta(PANEL)
    ]
