"""Strip what tools add to a sample name: directories, file extensions and processing steps."""

import html
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from rnaverdict.readers.tables.text import normalize_unicode
from rnaverdict.schema.files import make_file_key

_TRIM_TOKENS = r"trim(?:med|galore|ming)?|clean(?:ed)?|filt(?:er(?:ed)?)?|paired|post_?trim"
_READ_TOKENS = rf"{_TRIM_TOKENS}|raw|untrimmed|pre_?trim|merged?|fastp|cutadapt|bbduk|trimmomatic"
_STEP_TOKENS = (
    r"star|hisat2?|tophat2?|bowtie2?|salmon|kallisto|rsem|picard|rseqc|qualimap|rnaseqc|samtools"
    r"|fastqc|htseq|featurecounts?|sortmerna|accepted_hits|align(?:ed|ment)?|mapped|sort(?:ed)?"
    r"|sortedbycoord|markdups?|markduplicates|dedup(?:licated)?|umi_dedup|rmdup|(?:gene_?)?counts?"
    r"|summary|report|metrics|rna_?(?:seq_?)?metrics|insert_size|(?:flag|idx|bam_)?stats?|qc"
    r"|read_distribution|infer_experiment|inner_distance(?:_freq)?|genebodycoverage|quant"
)
_EXTENSIONS = (
    r"gz|bz2|zip|f(?:ast)?q|bam|sam|cram|txt|tsv|tab|csv|json|log|out|err|std(?:out|err)|sf|cnt"
    r"|stat|genes|isoforms|results|genome|transcript|md"
)
# Extensions are in lower case, whereas `P1.SF` is a sample.
_EXTENSION = re.compile(rf"\.(?:{_EXTENSIONS}|(?i:{_STEP_TOKENS}|{_READ_TOKENS}))$")
_AFFIX_TOKEN = re.compile(
    rf"[_-](?:{_STEP_TOKENS}|{_READ_TOKENS})$|^(?:rseqc|trim(?:med)?)[._-]", re.I
)
# In a FASTQ file name, a read token can precede the mate number.
_FASTQ_AFFIX_TOKEN = re.compile(
    rf"{_AFFIX_TOKEN.pattern}|[._-](?:{_READ_TOKENS})(?=[._-]R?[12](?:_001)?$)", re.I
)
_STAR_SUFFIX = re.compile(r"[._-]*(?:Aligned(?:\..*)?|Log\.final\.out|ReadsPerGene\.out\.tab)$")
# Trim Galore's and Trimmomatic's trimmed mates.
_TRIMMED_MATE = re.compile(r"(?:([._-]R?[12](?:_001)?)_val(?:_[12])?|_val(_[12])|(_[12])P)$")
_TRIM_MARKER = re.compile(rf"(?<![a-z])(?<!pre[_-])(?:{_TRIM_TOKENS}|val_[12])(?![a-z])", re.I)
_TRIMMED_COPY = re.compile(rf"[._-](?:{_TRIM_TOKENS})(?:[._-][a-z]+)*$", re.I)
_MATE_SUFFIX = re.compile(r"[._-]R?[12](?:_001)?$")
# A file or directory name that is the same for every sample.
_GENERIC_NAME = re.compile(
    rf"(?>(?:raw_data_qualimapreport|{_EXTENSIONS}|{_STEP_TOKENS}|{_READ_TOKENS}|reads?|sampled|logs"
    r"|abundance|aux_info|fast|final|readspergene|(?<=.)R?[12])(?:[._-]|$))+",
    re.I,
)
# STAR's first pass, index reads, orphans of trimming, and reads without a barcode.
_NON_LIBRARY = re.compile(r"STARpass1|_I[12]_001|unpaired|_[12]U(?![^.])|(?:^|[ /])Undetermined_S0")
_FILE_NAME = re.compile(rf"\.(?:{_EXTENSIONS})$|Aligned\.")


class NormalizedName(NamedTuple):
    """A name without tool affixes."""

    name: str  # may still contain a lane and a mate
    trimmed: bool  # the original name has a trim marker


def is_file_name(name: str) -> bool:
    """Return whether `name` has a known file extension, or STAR's `Aligned.`."""
    return bool(_FILE_NAME.search(name))


def has_trim_marker(file_name: str) -> bool:
    """Return whether `file_name` has a token that denotes trimmed reads."""
    return bool(_TRIM_MARKER.search(file_name))


def normalize_r_name(name: str) -> str:
    """Return a key for `name` that is invariant to R's and spreadsheets' header mangling.

    For example, `1-a` and `X1.a` have the same key.
    """
    return re.sub(r"^x(?=\d)", "", re.sub(r"[\W_]", ".", normalize_unicode(name).casefold()))


def normalize_names(
    names: Sequence[str], libraries: Collection[str] | None = None
) -> dict[str, NormalizedName]:
    """Normalize the `names` of one tool's table, omitting those that are not libraries.

    For a table of FASTQ files, `libraries` are the names in the aligner's table.
    """
    paths = {name: _split_path(name) for name in names if not _NON_LIBRARY.search(name)}
    basenames = _strip_affixes([parts[-1] for parts in paths.values()], libraries)
    directories = [
        [part for part in parts[:-1] if not is_generic_name(part)] for parts in paths.values()
    ]
    samples = _select_sample_components(basenames, directories)
    return {
        name: NormalizedName(
            sample, has_trim_marker(" ".join(parts).replace(_MATE_SUFFIX.sub("", sample), " "))
        )
        for (name, parts), sample in zip(paths.items(), samples, strict=True)
    }


def _split_path(name: str) -> list[str]:
    """Split `name` at MultiQC's ` | ` separators and, for a file name, at slashes."""
    *directories, basename = html.unescape(name).split(" | ")
    parts = [
        *directories,
        *(re.split(r"[/\\]", basename) if is_file_name(basename) else [basename]),
    ]
    return [part for part in map(_strip_file_key_digest, parts) if part.strip(".")] or [name]


def _strip_file_key_digest(part: str) -> str:
    """Strip the digest if `part` is a file key, as the directories in qc/ are."""
    name = part.rpartition("-")[0]
    return name if make_file_key(name) == part else part


def is_generic_name(part: str) -> bool:
    """Return whether the path component `part` could be the same for every sample."""
    return not part.strip(".") or bool(_GENERIC_NAME.fullmatch(part))


def _strip_affixes(basenames: list[str], libraries: Collection[str] | None = None) -> list[str]:
    names = [
        re.sub(r"^(\d+)\.0$", r"\1", _STAR_SUFFIX.sub("", basename) or basename)
        for basename in basenames
    ]
    while True:
        stripped = [_EXTENSION.sub("", name.rstrip("._-")) or name for name in names]
        stripped = [_TRIMMED_MATE.sub(r"\1\2\3", name) for name in stripped]
        if stripped == names:
            stripped = _strip_common_token(names, libraries)
        if stripped == names:
            return names
        names = stripped


def _strip_common_token(names: list[str], libraries: Collection[str] | None) -> list[str]:
    """Strip from `names` each affix token that is frequent among them.

    A single `CD4_sorted` is a sample name, as are `milk_raw` and `milk_filtered` in an aligner's
    table.
    """
    pattern = _AFFIX_TOKEN if libraries is None else _FASTQ_AFFIX_TOKEN
    tokens = [match[0].lower() if (match := pattern.search(name)) else "" for name in names]
    token_counts = Counter(tokens)
    min_count = max(min(2, len(names)), len(names) / (2 if libraries is None else 10))
    stripped = {
        name: (token and token_counts[token] >= min_count and pattern.sub("", name, count=1))
        or name
        for name, token in zip(names, tokens, strict=True)
    }
    if libraries is None:
        return (
            [stripped[n] for n in names] if len(set(stripped.values())) == len(stripped) else names
        )
    # Trimmer suffixes vary: if `A` is present, `A_filtered_good_out` is its trimmed copy.
    stripped |= {
        name: raw_name
        for name in names
        if (raw_name := _TRIMMED_COPY.sub("", name)) != name and raw_name in stripped
    }
    return [
        n if n in libraries or _MATE_SUFFIX.sub("", n) in libraries else stripped[n] for n in names
    ]


def _select_sample_components(basenames: list[str], directories: list[list[str]]) -> list[str]:
    """Return `basenames`, or their directory names if those distinguish more samples."""
    if not any(directories):
        return basenames
    stems = [_MATE_SUFFIX.sub("", basename) for basename in basenames]
    levels = [
        [path[-depth] if len(path) >= depth else "" for path in directories]
        for depth in range(1, max(map(len, directories)) + 1)
    ]
    level = max(levels, key=lambda names: len(set(names)))
    use_directories = len(set(level) - {""}) > len(set(stems))
    return [
        name + basename.removeprefix(stem)
        if directory and (use_directories or is_generic_name(basename))
        else basename
        for basename, stem, directory, name in zip(
            basenames, stems, level, _strip_affixes(level), strict=True
        )
    ]
