"""The fast engine against its peers: python tests/benchmarks/fastq_to_record.py DIR PAIRS

Times a full run and a 1/30 preview against STAR alone, the lean chain (fastp, STAR and
featureCounts) and fastp with kallisto. rnaverdict's time is that of a sample's jobs, without
Snakemake's overhead. Reads are simulated, 2 x 100 bases, unless --real names a directory with
samples.tsv, genome.fa and genes.gtf, whose pairs are then repeated. Run `rnaverdict demo --engine
fast` first, to warm numba's cache.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pysam
from timing import RNAVERDICT, time_command
from xopen import xopen

from rnaverdict.measure.commands import HUGE_PAGES
from rnaverdict.measure.fastq.writing import format_numbered_records
from rnaverdict.measure.intake import Intake
from rnaverdict.measure.trimming import Trimmer
from rnaverdict.readers.sheet.samples import read_sheet
from rnaverdict.simulate.reads import simulate_reads
from rnaverdict.steps.dispatch import serialize_arguments

STEP = [sys.executable, Path(__file__).resolve().parents[2] / "scripts" / "step.py"]
TRUSEQ = "AGATCGGAAGAGC"
STAR_OPTIONS = ["--genomeDir", "star_index", "--outSAMtype", "BAM", "Unsorted"]
QUIET = {"stderr": subprocess.DEVNULL}
# Our STAR runs on huge pages, so the peers do too.
PEER_OPTIONS = {**QUIET, "env": {**os.environ, "GLIBC_TUNABLES": HUGE_PAGES}}


def simulate_inputs(pairs):
    if not Path("input").exists():
        # On a small genome STAR spends 50 times longer on a pair that does not align, so few may.
        plan = f"sample,fragments,read_length,fault,strength\nbig,{pairs},100,foreign,0.002\n"
        Path("plan.csv").write_text(plan)
        simulate_reads(Path("input"), seed=11, plan=Path("plan.csv"), genes=4000)
    inputs = Path("input").resolve()
    return inputs, read_sheet(inputs / "samples.tsv")[0].files, pairs


def repeat_real_reads(inputs, pairs):
    lanes = [lane for sample in read_sheet(inputs / "samples.tsv") for lane in sample.lanes]
    source_pair_count = 0
    for first, _ in lanes:
        with xopen(first, "rb") as reads:
            source_pair_count += reads.read().count(b"\n") // 4
    repeat_count, mates = (
        max(round(pairs / source_pair_count), 1),
        [Path(f"real_{n}.fq.gz").resolve() for n in (1, 2)],
    )
    for mate, files in zip(mates, zip(*lanes, strict=True), strict=True):
        mate.write_bytes(b"".join(file.read_bytes() for file in files) * repeat_count)
    return inputs, mates, source_pair_count * repeat_count


def prepare_references(inputs):
    """Build rnaverdict's reference, whose STAR index the peers also use, and kallisto's index."""
    files = ["--samples", inputs / "samples.tsv", "--fasta", inputs / "genome.fa"]
    files += ["--gtf", inputs / "genes.gtf", "--out", "out", "--engine", "fast", "--cores", 1]
    targets = ["star_index", "work/reference/features", "work/reference/adapters.fa"]
    time_command("reference", [*RNAVERDICT, "run", *files, "--", *targets], **QUIET)
    os.chdir("out")
    if Path("kallisto.idx").exists():
        return
    with pysam.FastxFile(str(inputs / "genome.fa")) as records:
        genome = {record.name: record.sequence for record in records}
    exons = defaultdict(list)
    for row in Path("work/reference/genes.gtf").read_text().splitlines():
        contig, _, kind, start, end, *_, attributes = row.split("\t")
        if kind == "exon":
            name = attributes.split('transcript_id "')[1].split('"')[0]
            exons[name].append((int(start), genome[contig][int(start) - 1 : int(end)]))
    texts = (
        f">{name}\n{''.join(b for _, b in sorted(transcript_exons))}\n"
        for name, transcript_exons in exons.items()
    )
    Path("transcripts.fa").write_text("".join(texts))
    time_command(
        "kallisto index", ["kallisto", "index", "-i", "kallisto.idx", "transcripts.fa"], **QUIET
    )


def time_rnaverdict(label, mates, preview=None, cores=1):
    """Return the CPU and wall seconds of one sample's jobs, pinned to `cores` cores."""
    shutil.rmtree("ours", ignore_errors=True)
    read_options = {
        "lanes": [mates],
        "adapters": "work/reference/adapters.fa",
        "screen": "work/reference/screen",
        "summary": "ours/summary.json",
        "threads": cores,
    }
    align_options = {"index": "star_index", "threads": cores, "scratch": "."}
    scan_options = {"features": "work/reference/features", "bam": "ours/reads.bam"}
    if preview:
        batch = {
            "keys": ["reads"],
            "reads": ["ours/trimmed"],
            "summaries": [read_options["summary"]],
        }
        steps = {
            "previews.trim_preview": read_options
            | {"preview": preview, "seed": 1, "reads": "ours/trimmed"},
            "previews.align_previews": align_options | batch | {"out": "ours"},
        }
    else:
        outputs = {"qc": "ours/qc", "trimmed_reads": None}
        steps = {"align.trim_and_align": read_options | align_options | scan_options | outputs}
    results = {"record": "ours/record.json", "fingerprint": "ours/fingerprint.npz"}
    steps["records.write_fast_record"] = (
        scan_options | results | {"summary": read_options["summary"]}
    )
    pinned = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[-cores:]))]
    costs = [
        time_command(f"{label}: {name}", [*pinned, *STEP, name, serialize_arguments(**values)])
        for name, values in steps.items()
    ]
    return sum(cost.cpu_seconds for cost in costs), sum(cost.wall_seconds for cost in costs)


def time_peers(mates):
    """Return each peer's CPU seconds. fastp's output is uncompressed, the fastest for all."""
    trimmed = ["trimmed_1.fq", "trimmed_2.fq"]
    commands = {
        "fastp": ["-w", 1, "-i", mates[0], "-I", mates[1], "-o", trimmed[0], "-O", trimmed[1]],
        "kallisto": ["quant", "-i", "kallisto.idx", "-o", "kallisto", *trimmed],
    }
    # Untrimmed dimers would slow STAR, and bias the comparison toward rnaverdict.
    commands["fastp"] += ["-a", TRUSEQ, "--adapter_sequence_r2", TRUSEQ, "-l", 25]
    commands["STAR"] = [*STAR_OPTIONS, "--readFilesIn", *trimmed]
    commands["featureCounts"] = ["-p", "--countReadPairs", "-a", "work/reference/genes.gtf"]
    commands["featureCounts"] += ["-o", "featureCounts.txt", "Aligned.out.bam"]
    cpu = {
        name: time_command(name, [name, *rest], **PEER_OPTIONS).cpu_seconds
        for name, rest in commands.items()
    }
    for name in (*trimmed, "Aligned.out.bam"):
        Path(name).unlink()
    return cpu


def time_star_only(mates):
    """Return STAR's CPU seconds on the same trimmed reads that the fast engine gives it."""
    trimmer, names = Trimmer(Path("work/reference/adapters.fa")), ["ours_1.fq", "ours_2.fq"]
    with Path(names[0]).open("wb") as first, Path(names[1]).open("wb") as second:
        for chunks, numbers in Intake([list(mates)]):
            trimmed_mates, indices = trimmer.trim(chunks)
            for file, reads in zip((first, second), trimmed_mates, strict=True):
                file.write(format_numbered_records(reads, numbers[indices]).data)
    cost = time_command(
        "STAR alone", ["STAR", *STAR_OPTIONS, "--readFilesIn", *names], **PEER_OPTIONS
    )
    for name in names:
        Path(name).unlink()
    return cost.cpu_seconds


def main(args):
    args.directory.mkdir(parents=True, exist_ok=True)
    os.chdir(args.directory)
    inputs, mates, pairs = (
        repeat_real_reads(args.real, args.pairs) if args.real else simulate_inputs(args.pairs)
    )
    prepare_references(inputs)
    print(f"{pairs:,} pairs")
    cpu = time_peers(mates)
    preview, _ = time_rnaverdict("preview", mates, pairs // 30)
    print(f"fastp and kallisto / preview: {(cpu['fastp'] + cpu['kallisto']) / preview:.2f}")
    chain = cpu["fastp"] + cpu["STAR"] + cpu["featureCounts"]
    print(f"lean chain / preview: {chain / preview:.2f}")
    if args.only_preview:
        return
    full, one_core = time_rnaverdict("full", mates)
    print(
        f"full / lean chain: {full / chain:.2f}\nfull / STAR alone: "
        f"{full / time_star_only(mates):.2f}"
    )
    _, two_cores = time_rnaverdict("two cores", mates, cores=2)
    print(f"throughput of two cores / one, if the machine is idle: {one_core / two_cores:.2f}")


parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("directory", type=Path)
parser.add_argument("pairs", type=int)
parser.add_argument("--real", type=lambda text: Path(text).resolve())
parser.add_argument("--only-preview", action="store_true", help="leave out our full runs")
main(parser.parse_args())
