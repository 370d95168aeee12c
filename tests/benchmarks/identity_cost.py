"""The cost of one fingerprint on a human-sized annotation, and of comparing many samples.

Usage: python tests/benchmarks/identity_cost.py DIR [SAMPLES]
"""

import resource
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))
from simulated_alignments import (
    RnaSource,
    SimulatedPopulation,
    create_genotyped_cohort,
    create_record_reader,
)
from timing import time_command

from rnaverdict.identity.check import check_identity
from rnaverdict.identity.fingerprint import load_fingerprint, save_fingerprint
from rnaverdict.identity.pileup import Pileup
from rnaverdict.measure.alignments.features import load_features
from rnaverdict.measure.alignments.fragments import read_alignment_chunks
from rnaverdict.measure.alignments.header import compute_contig_bounds

MILLION = 1_000_000


def simulate_records(directory, samples):
    """Write five million pairs from 60,000 genes with 136 million exonic bases."""
    population = SimulatedPopulation(directory, 1, genes=60_000)
    with (directory / "records").open("wb") as file:
        for part in range(5):
            population.simulate_records(population.create_rng(part), RnaSource("donor"), MILLION)[
                0
            ].tofile(file)


def time_fingerprint(directory, fragments):
    features = load_features(directory / "features")
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    pileup, cpu_seconds = Pileup(features), 0.0
    with (directory / "records").open("rb") as file:
        contig_placement = compute_contig_bounds(features.contig_lengths, features)
        for chunk in read_alignment_chunks(create_record_reader(file), contig_placement):
            started = time.process_time()
            pileup.add(chunk)
            cpu_seconds += time.process_time() - started
            if (fragments := fragments - len(chunk.fragments)) <= 0:
                break
    started = time.process_time()
    save_fingerprint(pileup.build_fingerprint(), directory / "deep.npz")
    cpu_seconds += time.process_time() - started
    added_mb = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    size = (directory / "deep.npz").stat().st_size / MILLION
    print(
        f"  fingerprint: {cpu_seconds:.2f} CPU s, {added_mb:.0f} MB of memory, {size:.2f} MB on "
        "disk"
    )


def clone_fingerprints(directory, samples):
    """Give a real-sized fingerprint the genotypes of 100 donors, and list each many times."""
    base, rng = load_fingerprint(directory / "deep.npz"), np.random.default_rng(0)
    sites = rng.choice(len(base.minor_positions), 6000, replace=False)
    frequency = 0.01 * 99 ** rng.random(len(sites))
    depth = base.major_reads[sites]
    for donor in range(100):
        dosage = rng.binomial(2, frequency)
        minor, major = np.minimum(base.minor_reads, 1), base.major_reads.copy()
        minor[sites] = np.where(dosage == 1, depth // 2, 0)
        major[sites] -= minor[sites]
        consensus, positions = base.consensus.copy(), base.minor_positions[sites[dosage == 2]]
        tile, shift = (
            np.searchsorted(base.tiles, positions >> 5),
            (positions % 32 * 2).astype(np.uint64),
        )
        flip = consensus[tile] >> shift & np.uint64(3) ^ base.minor_bases[sites[dosage == 2]]
        consensus[tile] ^= flip << shift
        changed = replace(base, consensus=consensus, minor_reads=minor, major_reads=major)
        save_fingerprint(changed, directory / f"donor{donor}.npz")


def time_comparison(directory, samples):
    paths = {f"s{i}": directory / f"donor{i % 100}.npz" for i in range(samples)}
    sheet = pd.DataFrame({"subject": [path.stem for path in paths.values()]}, list(paths))
    identity = check_identity(create_genotyped_cohort(sheet["subject"], paths))
    print(f"  {len(identity.checked)} checked, {len(identity.mismatches)} mismatches")


if __name__ == "__main__":
    directory, samples = Path(sys.argv[1]), sys.argv[2] if sys.argv[2:] else 2000
    if sys.argv[3:]:
        globals()[sys.argv[3]](directory, int(samples))
    else:
        for step, number in (
            ("simulate_records", 0),
            ("time_fingerprint", MILLION),
            ("time_fingerprint", 5 * MILLION),
            ("clone_fingerprints", 0),
            ("time_comparison", samples),
        ):
            time_command(
                f"{step} {number}", [sys.executable, __file__, directory, number, step], stdout=None
            )
