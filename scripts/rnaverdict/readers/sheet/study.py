"""Draft a sample sheet from a public study."""

import re
from collections.abc import Sequence

from rnaverdict.readers.sheet import ena
from rnaverdict.readers.sheet.draft import SheetDraft
from rnaverdict.readers.sheet.samples import GEO_ACCESSION, format_geo_remedy
from rnaverdict.schema.errors import InputError, format_name_list

# In ENA's vocabulary. ssRNA-seq is strand-specific.
BULK_STRATEGIES = ("RNA-SEQ", "SSRNA-SEQ")
SMALL_RNA_STRATEGIES = ("MIRNA-SEQ", "NCRNA-SEQ")
LONG_READ_PLATFORMS = ("OXFORD_NANOPORE", "PACBIO_SMRT")


def draft_from_studies(accessions: Sequence[str], api_url: str) -> SheetDraft:
    """Return a draft with a row per bulk RNA-seq run of `accessions`.

    The runs of one experiment are lanes of one library.
    """
    fetched_runs = (
        run for accession in accessions for run in _fetch_runs(accession.strip().upper(), api_url)
    )
    runs = [run for _, run in sorted({run["run_accession"]: run for run in fetched_runs}.items())]
    draft, usable = SheetDraft(), []
    for run in runs:
        if reason := _get_exclusion_reason(run, api_url):
            draft.excluded[reason].append(run["run_accession"])
        else:
            usable.append((run, len(ena.select_fastq_files(run, api_url)) == 2))
    if not usable:
        message = f"{format_name_list(accessions)}: no run is bulk RNA-seq with FASTQ files."
        raise InputError("\n".join([message, *draft.format_notes()]))

    paired_experiments = {run["experiment_accession"] for run, is_paired in usable if is_paired}
    for run, is_paired in usable:
        experiment = run["experiment_accession"]
        # A sample cannot have both single-end and paired lanes.
        name = (
            f"{experiment}_single"
            if experiment in paired_experiments and not is_paired
            else experiment
        )
        # Remove control characters, and leading characters that start a spreadsheet formula.
        title = re.sub(r"[\x00-\x1f]", " ", run["sample_title"]).lstrip(" =+@-")
        draft.rows.append({"sample": name, "accession": run["run_accession"], "title": title})
    draft.notes += ena.get_single_file_notices([run for run, _ in usable])
    return draft


def _fetch_runs(accession: str, api_url: str) -> list[ena.EnaRun]:
    if GEO_ACCESSION.fullmatch(accession):
        studies = " or ".join(ena.find_geo_series_studies(accession, api_url))
        remedy = f"Use --study {studies}." if studies else format_geo_remedy(accession)
        raise InputError(f"{accession} is a GEO number, which ENA does not take. {remedy}")
    if not (runs := ena.fetch_file_report(accession, api_url)):
        raise InputError(f"ENA lists no public run for {accession!r}. Check the accession.")
    return runs


def _get_exclusion_reason(run: ena.EnaRun, api_url: str) -> str | None:
    strategy = run["library_strategy"].upper()
    if "SINGLE CELL" in run["library_source"].upper() or strategy == "SNRNA-SEQ":
        return "as single-cell or single-nucleus"
    if strategy in SMALL_RNA_STRATEGIES:
        return "as miRNA or other small RNA"
    if strategy not in BULK_STRATEGIES:
        return "as not RNA-seq"
    if run["instrument_platform"] in LONG_READ_PLATFORMS:
        return "as long reads"
    if not run["fastq_ftp"]:
        return "for lack of FASTQ files"
    try:
        ena.select_fastq_files(run, api_url)
    except InputError:
        return "as it is not clear which of the files are the mates"
    return None
