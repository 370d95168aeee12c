"""The alignment pass combined with the genotype pileup, and the storage of its result."""

import shutil
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

from rnaverdict.identity.fingerprint import Fingerprint, load_fingerprint, save_fingerprint
from rnaverdict.identity.pileup import Pileup
from rnaverdict.measure.alignments.any_bam import scan_any_bam
from rnaverdict.measure.alignments.features import Features, load_features
from rnaverdict.measure.alignments.full_depth import FullDepthTally
from rnaverdict.measure.alignments.reads import ReadScreen
from rnaverdict.measure.alignments.scan import AlignmentScan, scan_bam
from rnaverdict.measure.screen.aligned import AlignedSampleTally
from rnaverdict.schema.files import read_json, write_json
from rnaverdict.schema.record import PASS_VERSIONS, ReadSummary


class StarAlignmentScan(NamedTuple):
    """The result of the alignment pass on the workflow's own STAR alignments."""

    scan: AlignmentScan
    aligned_sample: list[int]  # of the fragments that the screen sampled, those that aligned
    fingerprint: Fingerprint | None = None

    def save(self, path: Path) -> None:
        """Write the scan to `path` as JSON, without the fingerprint, which has its own file."""
        fields = asdict(self.scan)
        fields["gene_body"] = self.scan.gene_body.tolist()
        fields["counts"] = {strand: row.tolist() for strand, row in self.scan.counts.items()}
        write_json({"scan": fields, "aligned_sample": self.aligned_sample}, path, indent=None)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the file that `save` wrote to `path`."""
        stored = read_json(path)
        stored["scan"].pop("fingerprint", None)  # always null, in files of 0.2.0
        return cls(AlignmentScan(**stored["scan"]), stored["aligned_sample"])


def scan_star_alignments(
    bam: Path | BinaryIO, features: Path, reads: ReadSummary
) -> StarAlignmentScan:
    """Run the alignment pass and the pileup on `bam`, a file or stream of STAR's output.

    In a full run, `reads` may still be updated, provided it is complete when `bam` ends.
    """
    loaded_features, aligned, sampled_count = (
        load_features(features),
        AlignedSampleTally(),
        sum(reads.lane_fragments),
    )
    pileup = Pileup(loaded_features, reads.lane_fragments)
    full_depth = [FullDepthTally()] if 0 < sampled_count < reads.fragments else []
    name = str(bam) if isinstance(bam, Path) else "The stream of alignments"
    scan = scan_bam(bam, name, loaded_features, [pileup, aligned, *full_depth], collated=False)
    if full_depth:
        positions, fragments = full_depth[0].estimate_copies(reads.fragments / sampled_count)
        scan = replace(scan, all_positions=positions, all_fragments=fragments)
    return StarAlignmentScan(scan, aligned.get_fragment_numbers(), pileup.build_fingerprint())


def scan_user_bam(
    bam: Path,
    features: Path,
    scratch: Path,
    fasta: Path | None = None,
    summary: ReadSummary | None = None,
    new_screen: Callable[[], ReadScreen] | None = None,
) -> tuple[AlignmentScan, Fingerprint]:
    """Return the result of `scan_any_bam` for these arguments, and the sample's fingerprint."""
    pileups: deque[Pileup] = deque(maxlen=1)

    def create_pileup(loaded_features: Features) -> Pileup:
        pileups.append(Pileup(loaded_features))
        return pileups[0]

    scan = scan_any_bam(bam, features, scratch, fasta, summary, new_screen, create_pileup)
    return scan, pileups[0].build_fingerprint()


class StreamedScanCache:
    """A single-use cache of the scan of STAR's output stream, next to the sample's summary.

    It is not an output of any rule. On a cache miss, the stored BAM is scanned.
    """

    def __init__(self, summary: Path, bam: Path, features: Path) -> None:
        self._directory, self._bam, self._features = (
            summary.with_name("streamed_scan"),
            bam,
            features,
        )

    def save(self, result: StarAlignmentScan) -> None:
        """Write `result`, then the cache key that makes it valid."""
        result.save(self._directory / "scan.json")
        save_fingerprint(result.fingerprint, self._directory / "fingerprint.npz")
        write_json(self._get_cache_key(), self._directory / "sources.json")

    def load(self) -> StarAlignmentScan | None:
        """Return the cached scan; None if absent, or the versions, features or BAM changed."""
        key_path = self._directory / "sources.json"
        if not key_path.exists() or read_json(key_path) != self._get_cache_key():
            return None
        fingerprint = load_fingerprint(self._directory / "fingerprint.npz")
        return StarAlignmentScan.load(self._directory / "scan.json")._replace(
            fingerprint=fingerprint
        )

    def remove(self) -> None:
        """Delete the cache, its key first, so that a partial deletion is a cache miss."""
        (self._directory / "sources.json").unlink(missing_ok=True)
        shutil.rmtree(self._directory, ignore_errors=True)

    def _get_cache_key(self) -> list[Any]:
        features = self._features / "reference.json"
        return [PASS_VERSIONS, features.stat().st_mtime_ns, self._bam.stat().st_size]
