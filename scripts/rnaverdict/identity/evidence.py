"""Genotype comparison results, from fingerprints or stored files. They contain no alleles."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from rnaverdict.identity.fingerprint import Fingerprint, load_fingerprint
from rnaverdict.identity.lanes import LaneCheck, compare_lanes
from rnaverdict.identity.mixtures import Mixture, find_mixtures
from rnaverdict.identity.pairs import GenotypeComparison, compare_genotypes
from rnaverdict.identity.sites import find_sites, gather_genotypes
from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import FORMAT_VERSION, write_atomically

_MATRICES = tuple(field.name for field in fields(GenotypeComparison))


@dataclass(frozen=True)
class GenotypeEvidence:
    """Genotype comparison results, keyed by data id.

    `data_ids` are the rows of `comparison` and `mixtures`. `examined` also has the samples whose
    fingerprint is empty or, as in `other_genome`, has other contigs than the first fingerprint.
    """

    data_ids: list[str]
    comparison: GenotypeComparison
    mixtures: list[Mixture]
    lanes: dict[str, LaneCheck]
    examined: list[str]
    other_genome: list[str]


def collect_evidence(
    query_ids: Sequence[str],
    baseline_ids: Sequence[str],
    paths: Mapping[str, Path],
    stored: Sequence[GenotypeEvidence],
) -> GenotypeEvidence:
    """Compare the samples of `query_ids` and `baseline_ids`, in that order.

    `paths` has the fingerprints by data id. Only they are used unless `stored` covers a sample that
    has none. Stored values then take precedence, because they were computed from the sites of all
    samples.
    """
    candidates = [*query_ids, *baseline_ids]
    stored_ids = [{*part.examined}.intersection(candidates) for part in stored]
    query_paths = [(data_id, paths[data_id]) for data_id in query_ids if data_id in paths]
    baseline_paths = [(id_, paths[id_]) for id_ in baseline_ids if id_ in paths and query_paths]
    available = {data_id for data_id, _ in (*query_paths, *baseline_paths)}
    if all(ids <= available for ids in stored_ids):
        return _compare_fingerprints(query_paths, baseline_paths)
    parts = list(stored)
    if not any(available <= ids for ids in stored_ids):
        parts.append(_compare_fingerprints(query_paths, baseline_paths))
    return _merge_evidence(parts, candidates)


def _compare_fingerprints(
    query: list[tuple[str, Path]], baseline: list[tuple[str, Path]]
) -> GenotypeEvidence:
    """Compare the fingerprints in two streaming passes: 2,000 in memory would take 4 GB."""
    usable: list[tuple[str, Path]] = []
    other_genome: list[str] = []
    lanes: dict[str, LaneCheck] = {}

    def iter_usable_fingerprints() -> Iterator[Fingerprint]:
        genome = None
        for data_id, path in (*query, *baseline):
            fingerprint = load_fingerprint(path)
            if fingerprint is None or not len(fingerprint.tiles):
                continue
            lanes[data_id] = compare_lanes(fingerprint)
            genome = genome or fingerprint.genome
            if fingerprint.genome == genome:
                usable.append((data_id, path))
                yield fingerprint
            else:
                other_genome.append(data_id)

    sites = find_sites(iter_usable_fingerprints())
    genotypes = gather_genotypes(
        filter(None, (load_fingerprint(path) for _, path in usable)), sites
    )
    comparison = compare_genotypes(genotypes)
    query_ids = {data_id for data_id, _ in query}
    query_count = sum(data_id in query_ids for data_id, _ in usable)
    mixtures = find_mixtures(genotypes, comparison, query_count)
    return GenotypeEvidence(
        [data_id for data_id, _ in usable],
        comparison,
        mixtures + [Mixture(np.nan)] * (len(usable) - query_count),
        lanes,
        [data_id for data_id, _ in (*query, *baseline)],
        other_genome,
    )


def _merge_evidence(parts: Sequence[GenotypeEvidence], candidates: list[str]) -> GenotypeEvidence:
    """Take each value from the first of `parts` that has it. Other pairs are undetermined."""

    def select_ids(attribute: str) -> list[str]:
        present_ids = {data_id for part in parts for data_id in getattr(part, attribute)}
        return [data_id for data_id in candidates if data_id in present_ids]

    data_ids = select_ids("data_ids")
    row_by_id = {data_id: row for row, data_id in enumerate(data_ids)}
    matrices = {
        name: np.zeros((len(data_ids),) * 2, getattr(parts[0].comparison, name).dtype)
        for name in _MATRICES
    }
    mixtures = [Mixture(np.nan)] * len(data_ids)
    lanes: dict[str, LaneCheck] = {}
    for part in reversed(parts):
        part_row_by_id = {data_id: row for row, data_id in enumerate(part.data_ids)}
        rows = [row for row, data_id in enumerate(data_ids) if data_id in part_row_by_id]
        part_rows = [part_row_by_id[data_ids[row]] for row in rows]
        for name, matrix in matrices.items():
            matrix[np.ix_(rows, rows)] = getattr(part.comparison, name)[
                np.ix_(part_rows, part_rows)
            ]
        for row, mixture in zip(rows, (part.mixtures[r] for r in part_rows), strict=True):
            if not np.isnan(mixture.fraction):
                source = None if mixture.source is None else part.data_ids[mixture.source]
                mixtures[row] = mixture._replace(source=row_by_id.get(source or ""))
        lanes |= part.lanes
    examined = select_ids("examined")
    return GenotypeEvidence(
        data_ids,
        GenotypeComparison(**matrices),
        mixtures,
        {data_id: lanes[data_id] for data_id in examined if data_id in lanes},
        examined,
        [data_id for data_id in select_ids("other_genome") if data_id not in row_by_id],
    )


def save_evidence(evidence: GenotypeEvidence, path: Path) -> None:
    """Write `evidence` to `path`, as a zip archive of NumPy arrays."""
    mixtures = [
        (m.fraction, m.is_significant, -1 if m.source is None else m.source)
        for m in evidence.mixtures
    ]
    lanes = evidence.lanes.values()
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez_compressed(
            file,
            allow_pickle=False,
            format_version=FORMAT_VERSION,
            **vars(evidence.comparison),
            data_ids=np.array(evidence.data_ids, str),
            examined=np.array(evidence.examined, str),
            other_genome=np.array(evidence.other_genome, str),
            mixtures=np.array(mixtures, float),
            lane_ids=np.array(list(evidence.lanes), str),
            foreign_lanes=np.array(
                [" ".join(map(str, lane_check.foreign)) for lane_check in lanes], str
            ),
            lanes_checked=np.array([lane_check.are_checked for lane_check in lanes], bool),
        )


def load_evidence(path: Path) -> GenotypeEvidence:
    """Read the file that `save_evidence` wrote to `path`."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            lanes = (stored[key].tolist() for key in ("lane_ids", "foreign_lanes", "lanes_checked"))
            return GenotypeEvidence(
                stored["data_ids"].tolist(),
                GenotypeComparison(*(stored[name] for name in _MATRICES)),
                [
                    Mixture(fraction, bool(is_significant), None if source < 0 else int(source))
                    for fraction, is_significant, source in stored["mixtures"].tolist()
                ],
                {
                    data_id: LaneCheck(tuple(map(int, foreign.split())), are_checked)
                    for data_id, foreign, are_checked in zip(*lanes, strict=True)
                },
                stored["examined"].tolist(),
                stored["other_genome"].tolist(),
            )
    except (BadZipFile, zlib.error, EOFError, KeyError, ValueError) as error:
        raise InputError(
            f"{path}: damaged file ({error}). Copy it again, or delete it: the stored identity "
            "verdicts then stand."
        ) from None
