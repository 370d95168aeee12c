"""Validate the genome and annotation before any job. This is slow, so it is cached."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from rnaverdict import __version__
from rnaverdict.measure.fastq.adapter_lists import check_adapters
from rnaverdict.pipeline.star_index import count_junctions
from rnaverdict.pipeline.user_files import get_file_state
from rnaverdict.readers.annotation.check import check_reference
from rnaverdict.readers.annotation.genome import (
    check_star_index,
    read_bam_contigs,
    read_fasta_contigs,
)
from rnaverdict.readers.config import Config
from rnaverdict.schema.files import compute_digest, compute_file_sha256, read_json, write_json
from rnaverdict.schema.notices import Notice, parse_notices
from rnaverdict.schema.record import PASS_VERSIONS
from rnaverdict.schema.result_files import REFERENCE_CHECK

SEQUENCE_KEYS = ("rrna_sequences", "contaminant_sequences", "adapters")
FILE_KEYS = ("fasta", "gtf", "rrna_intervals", "gene_body_bed", *SEQUENCE_KEYS)


@dataclass
class CheckedGenome:
    """The cached result of the validation. `checked` is the digest of its inputs."""

    contigs: dict[str, int] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    checksums: dict[str, str] = field(default_factory=dict)
    fingerprint: str = ""
    junctions: int = 0
    checked: str = ""


def check_genome(config: Config, bams: list[Path]) -> CheckedGenome:
    """Validate the genome files in `config`, or return the cached result if it is current.

    Without `fasta`, the contigs come from the headers of `bams`.
    """
    files = {key: Path(config[key]) for key in FILE_KEYS if config[key]}
    header_contigs = None if config["fasta"] else read_bam_contigs(bams)
    file_states = {key: get_file_state(path) for key, path in files.items()}
    input_digest = compute_digest(
        [__version__, PASS_VERSIONS, file_states, header_contigs, config["mito_contig"]]
    )
    cache_path = Path(config["out"]) / REFERENCE_CHECK
    cached_fields = read_json(cache_path) if cache_path.exists() else {}
    genome = CheckedGenome(**cached_fields)
    genome.notices = parse_notices(cached_fields.get("notices", []))
    if genome.checked != input_digest:
        genome = _validate_files(
            files, header_contigs or read_fasta_contigs(files["fasta"]), config["mito_contig"]
        )
        genome.checked = input_digest
        write_json(asdict(genome), cache_path)
    if config["star_index"] and config["fasta"]:
        check_star_index(Path(config["star_index"]), genome.contigs, files["fasta"])
    return genome


def _validate_files(
    files: dict[str, Path], contigs: dict[str, int], mito_contig: str | None
) -> CheckedGenome:
    for key in files.keys() & SEQUENCE_KEYS:
        read_fasta_contigs(files[key], unique_names=False)
    notices, genes = check_reference(
        files["gtf"],
        contigs,
        rrna_intervals=files.get("rrna_intervals"),
        gene_body_bed=files.get("gene_body_bed"),
        mito_contig=mito_contig,
    )
    if "adapters" in files:
        notices += check_adapters(files["adapters"])
    checksums = {key: compute_file_sha256(path) for key, path in files.items()}
    return CheckedGenome(
        contigs, notices, checksums, genes.compute_fingerprint(), count_junctions(genes)
    )
