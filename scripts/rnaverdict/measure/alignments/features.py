"""The annotation as arrays, built once per run and loaded for each sample."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rnaverdict.measure.alignments.evenness import MIN_LENGTH, Exome
from rnaverdict.measure.alignments.tracks import Track, compute_contig_origins, make_track
from rnaverdict.readers.annotation.genes import Gene, Span, Transcript, merge_spans
from rnaverdict.schema.files import read_json, write_atomically

ARRAYS_FILE = "features.npz"
BIN_COUNT = 100

# Sentinel gene indices. Union mode does not need to know which genes overlap.
NO_GENE, MULTIPLE_GENES = -1, -2
# Region types. A fragment that overlaps several gets the highest value.
BETWEEN_GENES, IN_RRNA, IN_GENE = range(3)
# A genomic interval: the gene with an exon there on each strand, and the region type.
SEGMENT = np.dtype([("plus", "i4"), ("minus", "i4"), ("region", "u1")], align=True)


@dataclass(frozen=True)
class Features:
    """The annotation arrays and contig metadata that the alignment pass reads."""

    contig_lengths: dict[str, int]
    contig_transcripts: dict[str, int]
    # The contigs with the mitochondrial genes and the large rRNAs.
    needed_contigs: list[str]
    mito_contigs: list[str]
    gene_count: int
    # Segment i ends at bound i.
    segment_ends: Track
    segments: np.ndarray
    # Start, end, start, end...; None when rRNA cannot be measured.
    rrna: Track | None
    # The bases where coverage is sampled and, for each transcript, which they are from 5' to 3'.
    body_points: Track
    body_bins: np.ndarray
    exome: Exome


def write_arrays(
    directory: Path,
    contig_lengths: dict[str, int],
    genes: list[Gene],
    rrna: list[Transcript],
    bodies: list[Transcript],
) -> None:
    """Write the arrays for `genes`, `rrna` and the gene-body transcripts to `directory`."""
    origins = compute_contig_origins(contig_lengths)
    rrna_bounds = np.array(_merge_exons(rrna, origins), dtype=np.int64).ravel()
    segment_ends, segments = _build_segments(genes, rrna_bounds.reshape(-1, 2), origins)
    exon_bounds, exome = _build_exome(genes, origins)
    sampled = np.array(
        [origins[t.contig] + compute_percentile_positions(t) for t in bodies], dtype=np.int64
    )
    points, bins = np.unique(sampled.ravel(), return_inverse=True)
    arrays = {"segments": segments, "body_bins": bins.astype(np.int32).reshape(-1, BIN_COUNT)}
    arrays |= {f"exome_{key}": value for key, value in exome.items()}
    tracks = {"segment": segment_ends, "rrna": rrna_bounds, "body": points, "exon": exon_bounds}
    for name, bounds in tracks.items():
        arrays |= {f"{name}_{key}": value for key, value in make_track(bounds)._asdict().items()}
    with write_atomically(directory / ARRAYS_FILE) as temporary_path:
        np.savez(temporary_path, allow_pickle=False, **arrays)


def load_features(directory: Path) -> Features:
    """Load the arrays and the reference summary from `directory`."""
    summary = read_json(directory / "reference.json")
    with np.load(directory / ARRAYS_FILE) as arrays:

        def load_track(name: str) -> Track:
            bounds, buckets, shift = (arrays[f"{name}_{key}"] for key in Track._fields)
            return Track(bounds, buckets, int(shift))

        return Features(
            summary["contig_lengths"],
            summary["contig_transcripts"],
            summary["needed_contigs"],
            summary["mito_contigs"],
            summary["genes"],
            load_track("segment"),
            arrays["segments"].astype(SEGMENT),
            load_track("rrna") if summary["has_rrna"] else None,
            load_track("body"),
            arrays["body_bins"],
            Exome(load_track("exon"), *(arrays[f"exome_{key}"] for key in Exome._fields[1:])),
        )


def compute_percentile_positions(transcript: Transcript) -> np.ndarray:
    """Return the 100 positions of `transcript` that RSeQC samples, from 5' to 3'.

    RSeQC interpolates between 1-based positions, so a point between two exons falls in the intron.
    The order of operations determines how halves are rounded.
    """
    starts, ends = np.array(transcript.bounds, dtype=np.int64).reshape(-1, 2).T
    cumulative_bases = np.cumsum(ends - starts)

    def get_position(index: np.ndarray) -> np.ndarray:
        exon = np.searchsorted(cumulative_bases, index, side="right")
        return ends[exon] - (cumulative_bases[exon] - index) + 1

    rank = (transcript.length - 1) * np.arange(1, BIN_COUNT + 1) / BIN_COUNT
    below, above = np.floor(rank).astype(int), np.ceil(rank).astype(int)
    interpolated = np.rint(
        get_position(below) * (above - rank) + get_position(above) * (rank - below)
    )
    points = np.where(below == above, get_position(below), interpolated).astype(np.int64) - 1
    return points[::-1] if transcript.strand == "-" else points


def _merge_exons(transcripts: Iterable[Transcript], origins: dict[str, int]) -> list[Span]:
    exons = {(t.contig, exon) for t in transcripts for exon in t.exons}
    return merge_spans((origins[contig] + a, origins[contig] + b) for contig, (a, b) in exons)


def _build_exome(
    genes: list[Gene], origins: dict[str, int]
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the bounds of the merged exons, and the other fields of an `Exome`."""
    gene_transcripts = [
        (n, t) for n, g in enumerate(genes) for t in g.transcripts if t.length >= MIN_LENGTH
    ]
    sizes = np.array([len(t.bounds) for _, t in gene_transcripts], dtype=np.int64)
    exons = np.frombuffer(b"".join(t.bounds for _, t in gene_transcripts), dtype=np.intc)
    exons = exons + np.repeat(
        np.array([origins[t.contig] for _, t in gene_transcripts], np.int64), sizes
    )
    ends, indices = np.unique(exons, return_inverse=True)
    # Interval i ends at ends[i]; the last is unbounded.
    exonic = _sum_span_weights(ends, exons.reshape(-1, 2), 1) > 0
    cuts = np.cumsum(np.diff(ends, prepend=0) * exonic[:-1])
    is_bound = exonic[1:] != exonic[:-1]
    return ends[is_bound], {
        "bases_before": np.append(cuts[is_bound], cuts.max(initial=0)),
        "cuts": cuts,
        "exons": indices.astype(np.int32).reshape(-1, 2),
        "first_exon": (np.cumsum(sizes) - sizes) // 2,
        "gene": np.array([gene_index for gene_index, _ in gene_transcripts], dtype=np.int32),
    }


def _build_segments(
    genes: list[Gene], rrna: np.ndarray, origins: dict[str, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Split the genome at every exon boundary. Return the ends and the SEGMENT rows."""
    plus, minus = (_list_gene_exons(genes, origins, other) for other in "-+")
    spans = np.array(
        [
            (origins[t.contig] + t.bounds[0], origins[t.contig] + t.bounds[-1])
            for gene in genes
            for t in gene.transcripts
        ]
    )
    ends = np.unique(np.concatenate([table[:, :2].ravel() for table in (plus, minus, spans, rrna)]))
    segments = np.zeros(len(ends) + 1, SEGMENT)
    for region, covering in ((IN_RRNA, rrna), (IN_GENE, spans)):
        segments["region"][_sum_span_weights(ends, covering, 1) > 0] = region
    for field, exons in (("plus", plus), ("minus", minus)):
        depth, index_sum = (
            _sum_span_weights(ends, exons, 1),
            _sum_span_weights(ends, exons, exons[:, 2]),
        )
        segments[field] = np.select([depth == 0, depth == 1], [NO_GENE, index_sum], MULTIPLE_GENES)
    return ends, segments


def _list_gene_exons(genes: list[Gene], origins: dict[str, int], other_strand: str) -> np.ndarray:
    """Return (start, end, gene) rows for one strand. Unstranded transcripts are on both."""
    rows = [
        (*exon, index)
        for index, gene in enumerate(genes)
        for exon in _merge_exons((t for t in gene.transcripts if t.strand != other_strand), origins)
    ]
    return np.array(rows, dtype=np.int64).reshape(-1, 3)


def _sum_span_weights(ends: np.ndarray, spans: np.ndarray, weights: np.ndarray | int) -> np.ndarray:
    """Return for each segment the sum of `weights` over the `spans` that cover it."""
    deltas = np.zeros(len(ends) + 1, dtype=np.int64)
    np.add.at(deltas, np.searchsorted(ends, spans[:, 0], side="right"), weights)
    np.subtract.at(deltas, np.searchsorted(ends, spans[:, 1], side="right"), weights)
    return np.cumsum(deltas)
