"""A run's provenance: versions, parameters, checksums and a methods paragraph."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from rnaverdict import __version__
from rnaverdict.measure import commands
from rnaverdict.measure.tool_versions import read_versions
from rnaverdict.schema.files import FORMAT_VERSION, read_json, write_json
from rnaverdict.schema.notices import serialize_notices
from rnaverdict.schema.record import PASS_VERSIONS

LIBRARIES = ("numpy", "numba", "pandas")
CITATIONS = {
    "fastqc": ("FastQC", "Andrews 2010"),
    "bbmap": ("BBDuk", "Bushnell 2014"),
    "star": ("STAR", "Dobin et al. 2013"),
    "samtools": ("samtools", "Danecek et al. 2021"),
    "picard": ("Picard", "Broad Institute 2019"),
    "rseqc": ("RSeQC", "Wang et al. 2012"),
    "htseq": ("HTSeq", "Putri et al. 2022"),
}


def write_provenance(
    run: dict[str, Any],
    checksums: dict[str, dict[str, str]],
    sample_software: dict[str, dict[str, str]],
    features: Path,
    path: Path,
) -> None:
    """Write the measurement's provenance. `sample_software` has each sample's tool versions."""
    versions = {
        tool: sorted(
            {
                software_versions[tool]
                for software_versions in sample_software.values()
                if tool in software_versions
            }
        )
        for tool in CITATIONS
    }
    tools = {
        tool: " or ".join(tool_versions)
        for tool, tool_versions in versions.items()
        if tool_versions
    }
    software = {"rnaverdict": __version__, "snakemake": run["snakemake"], **tools}
    measurement = {
        "versions": PASS_VERSIONS,
        "engine": run["engine"],
        "preview": run["preview"],
        "annotation_fingerprint": read_json(features / "reference.json")["annotation_fingerprint"],
        "software": software | {library: version(library) for library in LIBRARIES},
        "software_of_samples": sample_software,
        "parameters": {
            "seed": run["seed"],
            "mito_contig": run["mito_contig"],
            "bbduk": " ".join(commands.BBDUK_TRIM),
            "star": " ".join(commands.STAR_ALIGN),
            "star_index_sparsity": run["sparsity"],
        },
        "inputs": {"sha256_of_reference": run["checksums"], "sha256_of_samples": checksums},
        **serialize_notices(run["notices"]),
        "methods": _format_methods(run, tools),
    }
    write_json({"format_version": FORMAT_VERSION, "measurement": measurement}, path)


def read_legacy_versions(engine: str) -> dict[str, str]:
    """Return the tool versions of a record of 0.2.0, which stored them once for the whole run."""
    paths = {tool: Path(f"work/versions/{tool}.txt") for tool in CITATIONS}
    return read_versions(
        {
            t: path
            for t, path in paths.items()
            if path.exists() and (engine == "tools" or t == "star")
        }
    )


def read_star_sparsity(key: str, engine: str) -> int | None:
    """Return genomeSAsparseD from the STAR log of sample `key`, or None if unavailable.

    The index is not read, since it may have been deleted or rebuilt after the alignment.
    """
    log = Path("qc", key, "star" if engine == "tools" else "fast", "Log.out")
    if not log.exists():
        return None
    with log.open(encoding="utf-8", errors="replace") as lines:
        return next((int(s.split()[1]) for s in lines if s.startswith("genomeSAsparseD")), None)


def _format_methods(run: dict[str, Any], tools: dict[str, str]) -> str:
    citations = {
        tool: " ".join(filter(None, (name, tools.get(tool), f"({source})")))
        for tool, (name, source) in CITATIONS.items()
    }
    sentences = [
        f"Libraries were assessed with rnaverdict {__version__}, run by Snakemake "
        f"{run['snakemake']} (Mölder et al. 2021), following QC-DR (Hamilton et al. 2025)."
    ]
    if run["preview"]:
        sentences.append(f"At most {run['preview']:,} random fragments of each were measured.")
    if "star" in tools:
        trimmer = "with {bbmap}" if "bbmap" in tools else "by the rules of {bbmap}"
        sentences.append(
            f"Adapters, poly-G tails and 3' bases under Q10 were trimmed {trimmer}, and reads of "
            "at least 25 bases were aligned with {star} at its default settings. rRNA and "
            "contaminants were measured by 25-mers, against the genome's rRNA loci and a panel "
            "from NCBI's rRNA databases and UniVec."
        )
    if sparse := sorted({*run["sparsity"].values()} - {1, None}):
        values = " or ".join(map(str, sparse))
        sentences.append(f"STAR used a sparse index (--genomeSAsparseD {values}).")
    if "fastqc" in tools:
        sentences.append(
            "Reads were checked before and after trimming with {fastqc}. rRNA fragments were "
            "counted with {samtools}, duplicates with {picard}, gene-body coverage with {rseqc}, "
            "and genes with {htseq} in union mode, on the strand inferred from each library."
        )
    else:
        sentences.append(
            "rnaverdict computed the metrics itself, by the definitions of {fastqc}, {picard}, "
            "{rseqc} and {htseq} in union mode, on the strand inferred from each library."
        )
    return " ".join(sentences).format(**citations)
