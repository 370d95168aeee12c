"""The steps that prepare the reference: genome, annotation, features, adapters and screen."""

from pathlib import Path

from rnaverdict.measure.fastq.adapter_lists import write_adapters
from rnaverdict.measure.reference import write_annotation, write_features
from rnaverdict.readers.annotation.genome import copy_fasta, read_fasta_contigs
from rnaverdict.schema.files import read_json
from rnaverdict.schema.result_files import REFERENCE_CHECK


def prepare_genome(fasta: Path, plain: Path) -> None:
    """Copy the genome `fasta` to the uncompressed file `plain`."""
    copy_fasta(fasta, plain)


def prepare_annotation(annotation: Path, fasta: Path | None, gtf: Path, parsed: Path) -> None:
    """Write the genes of `annotation` on the genome's contigs to `gtf` and `parsed`."""
    write_annotation(annotation, _read_contig_lengths(fasta), gtf, parsed)


def prepare_features(
    parsed: Path,
    rrna_loci: Path,
    out: Path,
    rrna_intervals: Path | None,
    gene_body_bed: Path | None,
    mito_contig: str | None,
) -> None:
    """Write what the alignment pass needs of the `parsed` annotation to the directory `out`."""
    write_features(
        parsed=parsed,
        rrna_loci=rrna_loci,
        output_directory=out,
        rrna_intervals=rrna_intervals,
        gene_body_bed=gene_body_bed,
        mito_contig=mito_contig,
    )


def prepare_adapters(fasta: Path | None, plain: Path, probes: Path) -> None:
    """Write the adapters of `fasta`, or the bundled ones, to `plain` and FastQC's `probes`."""
    write_adapters(fasta, plain, probes)


def prepare_screen(
    parsed: Path,
    out: Path,
    fasta: Path | None,
    rrna_intervals: Path | None = None,
    rrna_sequences: Path | None = None,
    contaminant_sequences: Path | None = None,
    mito_contig: str | None = None,
) -> None:
    """Write the k-mer index of the rRNA and contaminant screen to the directory `out`."""
    from rnaverdict.measure.screen.index import write_index  # it imports numba

    write_index(
        parsed=parsed,
        output_directory=out,
        fasta=fasta,
        rrna_intervals=rrna_intervals,
        rrna_sequences=rrna_sequences,
        contaminant_sequences=contaminant_sequences,
        mito_contig=mito_contig,
    )


def _read_contig_lengths(fasta: Path | None) -> dict[str, int]:
    """Return the contig lengths that the pre-run check stored, or read a relative `fasta`.

    The demo's genome has a relative path, and a rule generates it after that check.
    """
    return (
        read_fasta_contigs(fasta)
        if fasta and not fasta.is_absolute()
        else read_json(Path(REFERENCE_CHECK))["contigs"]
    )
