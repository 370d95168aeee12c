"""Screen accuracy against truth and peers: python tests/benchmarks/screen_accuracy.py DATA

DATA is the directory of public test data. SortMeRNA (Debian's `sortmerna`) must be on PATH.
"""

import csv
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from planted_reads import (
    add_substitutions,
    generate_bases,
    get_contaminant_pcts,
    make_index,
    read_public_sequences,
    run_screen,
    select_by_prefix,
    write_fasta,
    write_library,
)

from rnaverdict.measure.reference import write_annotation
from rnaverdict.measure.screen.index import write_index
from rnaverdict.readers.annotation.genome import read_fasta, read_fasta_contigs

DATA = Path(sys.argv[1])
SEQUENCES = read_public_sequences(DATA)
BACKGROUND = generate_bases(300_000)
FRAGMENTS = 5000
# Each organism's rDNA unit, as records of the public sequences.
RDNA_UNITS = {
    "Homo_sapiens": ["45S"],
    "Mus_musculus": ["45S"],
    "Drosophila_melanogaster": ["18S", "5.8S", "28S"],
    "Saccharomyces_cerevisiae": ["18S", "5.8S", "25S"],
    "Arabidopsis_thaliana": ["18S", "5.8S", "25S"],
}
LAYOUTS = {"2 x 75": {}, "1 x 50": {"mates": 1, "length": 50}}


def benchmark_simulated_rrna(work_directory):
    print("rRNA found, of 40% planted, for 0, 1, 10 and 200 copies")
    rng = np.random.default_rng(0)
    for organism, molecules in RDNA_UNITS.items():
        genes = [select_by_prefix(SEQUENCES, f"{organism}|{molecule}")[0] for molecule in molecules]
        parts = [(genes, FRAGMENTS * 2 // 5), ([BACKGROUND], FRAGMENTS * 3 // 5)]
        lanes = {
            name: write_library(work_directory / name, parts, **layout)
            for name, layout in LAYOUTS.items()
        }
        for is_annotated in (False, True):
            results = {name: [] for name in lanes}
            for copies in (0, 1, 10, 200):
                rdna_array, rows = b"", []
                for gene in genes * copies:
                    rdna_array += generate_bases(400)
                    rows.append(("rDNA", len(rdna_array), len(rdna_array) + len(gene), "rRNA"))
                    rdna_array += add_substitutions(gene, 0.001, rng)
                contigs = {"chr1": BACKGROUND, "rDNA": rdna_array + generate_bases(400)}
                index = make_index(work_directory / "index", contigs, rows if is_annotated else ())
                for name, lane in lanes.items():
                    summary = run_screen(lane, index)
                    results[name] += [
                        f"{summary.metrics['rrna_sequence_pct']:.1f}",
                        *get_contaminant_pcts(summary),
                    ]
            print(f"  {organism}, {'annotated' if is_annotated else 'not annotated'}: {results}")


def build_human_index(work_directory):
    rdna, mitochondrion = select_by_prefix(SEQUENCES, "Homo_sapiens|45S", "Homo_sapiens|mito")
    return make_index(work_directory / "human", {"chr1": BACKGROUND, "a": rdna, "b": mitochondrion})


def benchmark_simulated_contaminants(work_directory):
    print("2% of each other organism's sequences, in a human library with 20% rRNA")
    index, host_rrna = (
        build_human_index(work_directory),
        select_by_prefix(SEQUENCES, "Homo_sapiens|45S"),
    )
    rows = csv.DictReader((DATA / "sequences/sources.tsv").open(), delimiter="\t")
    sources = {}
    for row in rows:
        organism = row["name"].split("|")[0]
        is_foreign = row["file"] != "technical.fa.gz" or organism == "PhiX174"
        if is_foreign and row["name"] in SEQUENCES and organism != "Homo_sapiens":
            sources.setdefault((row["file"], organism), []).append(SEQUENCES[row["name"]])
    for (file, organism), sequences in sources.items():
        parts = [
            (sequences, FRAGMENTS // 50),
            (host_rrna, FRAGMENTS // 5),
            ([BACKGROUND], FRAGMENTS * 39 // 50),
        ]
        results = get_contaminant_pcts(run_screen(write_library(work_directory, parts), index))
        print(f"  {file} {organism}:", {name: round(pct, 2) for name, pct in results.items()})


def run_comparison_tools(lane, rrna, work_directory):
    """Return the percentage of rRNA fragments by BBDuk's 31-mers and by SortMeRNA."""
    fasta = write_fasta(work_directory / "own.fa", {f"r{i}": bases for i, bases in enumerate(rrna)})
    files = [f"in{mate}={path}" for mate, path in enumerate(lane, 1)]
    command = ["bbduk.sh", "-Xmx300m", "threads=1", "k=31", f"ref={fasta}", *files]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    bbduk_pct = float(re.search(r"Contaminants:.*?\(([\d.]+)%", log)[1])
    with tempfile.TemporaryDirectory() as output_directory:
        command = [
            "sortmerna",
            "--ref",
            fasta,
            "--workdir",
            output_directory,
            "--threads",
            "1",
            "-e",
            "1e-5",
        ]
        subprocess.run([*command, "--reads", lane[0]], capture_output=True, check=True)
        log = Path(output_directory, "out/aligned.log").read_text()
    return bbduk_pct, float(re.search(r"passing E-value threshold.*\(([\d.]+)", log)[1])


def benchmark_real_libraries(work_directory):
    print("Real reads: rnaverdict, BBDuk, SortMeRNA on read 1, and contaminants")
    plant = DATA / "reads/arabidopsis"
    genome = dict(read_fasta(plant / "genome.fa"))
    write_annotation(
        plant / "genes.gtf",
        read_fasta_contigs(plant / "genome.fa"),
        work_directory / "g",
        work_directory / "p",
    )
    write_index(plant / "genome.fa", work_directory / "p", work_directory / "plant")
    plant_rrna = [
        *select_by_prefix(SEQUENCES, "Arabidopsis"),
        next(b for h, b in genome.items() if h.startswith("ChrM"))[8847:11415],
    ]
    libraries = [
        (
            [path, path.with_name(path.name.replace("_1.", "_2."))],
            work_directory / "plant",
            plant_rrna,
        )
        for path in [
            *sorted(plant.glob("*_1.*")),
            *sorted(DATA.glob("reads/arabidopsis18/*_1.*"))[::6],
        ]
    ]
    for organism, mito_rrna, files in (
        ("Homo_sapiens", slice(647, 3229), ["NOMO1_", "human80_mouse20_1"]),
        ("Mus_musculus", slice(69, 2675), ["mouse_SRR", "smallRNA"]),
    ):
        rdna, mitochondrion = (
            select_by_prefix(SEQUENCES, f"{organism}|{m}")[0] for m in ("45S", "mito")
        )
        index = make_index(
            work_directory / organism, {"chr1": BACKGROUND, "a": rdna, "b": mitochondrion}
        )
        rrna = [rdna, mitochondrion[mito_rrna], *select_by_prefix(SEQUENCES, f"{organism}|5S")]
        libraries += [(sorted(DATA.glob(f"screen/{name}*")), index, rrna) for name in files]
    for lane, index, rrna in libraries:
        summary = run_screen(lane, index)
        rrna_pcts = (
            summary.metrics["rrna_sequence_pct"],
            *run_comparison_tools(lane, rrna, work_directory),
        )
        results = {name: round(pct, 2) for name, pct in get_contaminant_pcts(summary).items()}
        print(
            f"  {lane[0].relative_to(DATA)}",
            *(f"{rrna_pct:.1f}" for rrna_pct in rrna_pcts),
            results,
        )


with tempfile.TemporaryDirectory() as temporary_directory:
    for benchmark in (
        benchmark_simulated_rrna,
        benchmark_simulated_contaminants,
        benchmark_real_libraries,
    ):
        benchmark(Path(temporary_directory))
