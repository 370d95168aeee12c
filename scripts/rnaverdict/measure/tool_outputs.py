"""Parse the output files of the external tools."""

import re
import zipfile
from pathlib import Path
from statistics import fmean

from rnaverdict.schema.errors import InputError
from rnaverdict.schema.record import ReadStats, ReadSummary

PHRED_64_MINUS_33 = 31
NOT_ADAPTERS = ("PolyA", "PolyG")  # FastQC 0.12 lists them among the adapters

type FastqcRows = list[list[str]]


def read_fastqc_data(archive: Path) -> str:
    """Return the text of fastqc_data.txt in FastQC's zip `archive`."""
    with zipfile.ZipFile(archive) as members:
        return members.read(f"{archive.stem}/fastqc_data.txt").decode()


def read_fastqc_stats(archive: Path) -> ReadStats:
    """Return the read statistics in FastQC's zip `archive`."""
    modules = _parse_fastqc_modules(read_fastqc_data(archive))
    basics = dict(modules["Basic Statistics"])
    stats = ReadStats(int(basics["Total Sequences"]))
    if not stats.reads:
        return stats
    stats.gc_pct = float(basics["%GC"])
    stats.overrepresented_pct = sum(
        float(row[2]) for row in modules["Overrepresented sequences"][1:]
    )
    if qualities := modules.get("Per base sequence quality", [])[1:]:
        # The input is always phred+33, but FastQC takes a file of only high scores for phred+64.
        phred_offset = 0 if "Sanger" in basics["Encoding"] else PHRED_64_MINUS_33
        stats.base_quality = fmean(float(row[1]) for row in qualities) + phred_offset
    if len(adapters := modules.get("Adapter Content", [])) > 1:
        percentages = zip(adapters[0][1:], adapters[-1][1:], strict=True)
        stats.adapter_pct = sum(float(pct) for name, pct in percentages if name not in NOT_ADAPTERS)
    return stats


def _parse_fastqc_modules(text: str) -> dict[str, FastqcRows]:
    return {
        name: [line.split("\t") for line in body.splitlines()]
        for name, body in re.findall(r"(?ms)^>>([^\t\n]+)\t\w+\n(.*?)^>>END_MODULE", text)
    }


def read_bbduk_counts(log: Path) -> tuple[int, int]:
    """Return the input and output read counts in BBDuk's `log`. A pair counts as two."""
    input_count, output_count = (
        _extract_integer(log, rf"^{row}:\s+(\d+) reads") for row in ("Input", "Result")
    )
    return input_count, output_count


def read_star_counts(log: Path) -> tuple[int, int, int]:
    """Return the input, uniquely aligned and multimapped fragment counts in STAR's `log`."""
    input_count, unique, multimapped = (
        _extract_integer(log, rf"^\s*{row} \|\s+(\d+)")
        for row in (
            "Number of input reads",
            "Uniquely mapped reads number",
            "Number of reads mapped to multiple loci",
        )
    )
    return input_count, unique, multimapped


def check_read_counts(reads: ReadSummary, trim_log: Path, star_log: Path) -> None:
    """Raise InputError unless the counts in `trim_log` and `star_log` match `reads`.

    BBDuk, FastQC and STAR can all exit 0 on truncated input.
    """
    raw, trimmed = (sum(mate.reads for mate in stage) for stage in (reads.raw, reads.trimmed))
    if read_bbduk_counts(trim_log) != (raw, trimmed):
        raise InputError(
            f"{trim_log} does not show {raw:,} reads before and {trimmed:,} after trimming, "
            "so a tool stopped early. Run again."
        )
    check_star_input_count(reads.trimmed[0].reads, star_log)


def check_star_input_count(trimmed_fragments: int, star_log: Path) -> None:
    """Raise InputError unless the input count in `star_log` equals `trimmed_fragments`."""
    if read_star_counts(star_log)[0] != trimmed_fragments:
        raise InputError(
            f"{star_log} does not show the {trimmed_fragments:,} trimmed fragments, "
            "so a tool stopped early. Run again."
        )


def read_picard_duplicate_fraction(path: Path) -> float | None:
    """Return PERCENT_DUPLICATION from `path`; None if it has no table, as for an empty BAM."""
    table = re.search(r"(?m)^(LIBRARY\t.*)\n(.+)\n", path.read_text())
    if table is None:
        return None
    row = dict(zip(table[1].split("\t"), table[2].split("\t"), strict=False))
    return float(row["PERCENT_DUPLICATION"].replace(",", "."))  # Java follows the locale


def read_htseq_counts(path: Path) -> dict[str, int]:
    """Return the counts by gene id in htseq-count's output `path`."""
    rows = (line.split("\t") for line in path.read_text(encoding="utf-8").splitlines())
    return {row[0]: int(row[-1]) for row in rows}


def read_rseqc_curve(path: Path) -> list[float]:
    """Return the 100 gene-body bins in RSeQC's `path`; [] if no read covered the genes."""
    rows = path.read_text().splitlines()
    return [float(cell) for row in rows[1:2] for cell in row.split("\t")[1:]]


def _extract_integer(path: Path, pattern: str) -> int:
    match = re.search(pattern, path.read_text(errors="replace"), re.MULTILINE)
    if match is None:
        raise InputError(f"{path} is incomplete, so its tool stopped early. Run again.")
    return int(match[1])
