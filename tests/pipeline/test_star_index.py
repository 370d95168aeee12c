"""Index size estimates against real STAR, and the behavior of a run with little memory."""

import json
import re
import subprocess
from array import array
from dataclasses import replace

import pytest
from workflow_runs import (
    read_executed_rules,
    read_result_table,
    run_workflow,
    write_config,
    write_sheet,
)

from rnaverdict.pipeline import star_index
from rnaverdict.pipeline.star_index import IndexLayout, count_junctions
from rnaverdict.readers.annotation.genes import Annotation, Gene, Transcript
from rnaverdict.readers.annotation.genome import read_fasta_contigs
from rnaverdict.readers.annotation.read import read_annotation
from rnaverdict.schema.errors import InputError

HUMAN_LAYOUT = IndexLayout({f"chr{number}": 129_000_000 for number in range(24)}, junctions=380_000)


def test_junctions_are_counted_once():
    def make_gene(contig, *isoforms):
        return Gene("g", transcripts=[Transcript(contig, "+", array("i", b)) for b in isoforms])

    genes = [make_gene("1", (0, 5, 9, 20, 30, 40), (2, 5, 9, 15), (0, 5, 30, 40), (0, 40))]
    genes.append(make_gene("2", (0, 5, 9, 20)))
    assert count_junctions(Annotation(genes, {})) == 4


def test_human_index_size_matches_the_documented_ten_bytes_per_base():
    assert HUMAN_LAYOUT.loaded_mb == pytest.approx(31_000, rel=0.05)


@pytest.mark.parametrize("memory_mb", range(15_000, 44_000, 2_000))
def test_the_densest_index_that_fits_is_chosen(memory_mb):
    fitted = HUMAN_LAYOUT.fit_to_memory(memory_mb)
    assert fitted.loaded_mb < fitted.build_mb <= memory_mb
    assert (
        fitted.sparsity == 1
        or replace(HUMAN_LAYOUT, sparsity=fitted.sparsity - 1).build_mb > memory_mb
    )
    assert len(star_index.check_build_memory(HUMAN_LAYOUT, memory_mb)) == (fitted.sparsity > 1)


def test_a_prebuilt_index_is_sized_by_its_files(tmp_path):
    for name, size in {"Genome": 3e9, "SA": 8e9, "SAindex": 1e9}.items():
        with (tmp_path / name).open("wb") as file:
            file.truncate(int(size))
    assert star_index.get_loaded_mb(tmp_path, HUMAN_LAYOUT) == 12_000
    star_index.check_load_memory(tmp_path, HUMAN_LAYOUT, 16_000)
    with pytest.raises(InputError, match=r"needs 12\.6 GB .* can have 8\.0 GB.* from the config"):
        star_index.check_load_memory(tmp_path, HUMAN_LAYOUT, 8_000)


@pytest.mark.parametrize("sparsity", [1, 3, 16])
def test_estimated_size_matches_the_files_that_star_writes(
    tmp_path, genome_files, sparsity, monkeypatch
):
    monkeypatch.setattr(star_index, "MEGA", 1)  # sizes in bytes
    monkeypatch.setattr(star_index, "BUILD_OVERHEAD_MB", 0)
    junctions = count_junctions(read_annotation(genome_files["gtf"]))
    layout = IndexLayout(read_fasta_contigs(genome_files["fasta"]), junctions, sparsity)
    for name, path in genome_files.items():
        (tmp_path / name).symlink_to(path)
    command = (
        "STAR --runMode genomeGenerate --genomeDir . --genomeFastaFiles fasta --sjdbGTFfile gtf"
    )
    subprocess.run(f"{command} {layout.options}".split(), cwd=tmp_path, check=True)
    assert layout.loaded_mb == pytest.approx(star_index.get_loaded_mb(tmp_path, layout), rel=0.01)


def test_low_memory_run_is_rejected_or_builds_a_sparse_index(tmp_path, genome_files, sheet_row):
    sheet = write_sheet(tmp_path / "sheet.csv", [sheet_row("b")])
    config = write_config(tmp_path, samples=sheet, engine="fast", **genome_files)
    output_directory = tmp_path / "results"

    rejected = run_workflow(config, "--", "--resources", "mem_mb=300")
    assert rejected.returncode == 1
    assert "for the sparsest, and the job can have 0.3 GB" in rejected.stderr
    assert read_executed_rules(output_directory) == []

    junctions = count_junctions(read_annotation(genome_files["gtf"]))
    dense_layout = IndexLayout(read_fasta_contigs(genome_files["fasta"]), junctions)
    memory_override = f"star_index:mem_mb={dense_layout.build_mb - 1}"
    process = run_workflow(config, "--", "verdicts.tsv", "--set-resources", memory_override)
    assert process.returncode == 0, process.stderr
    index_parameters = (output_directory / "star_index/genomeParameters.txt").read_text()
    sparsity = int(re.search(r"(?m)^genomeSAsparseD\t(\d+)", index_parameters)[1])
    assert sparsity > 1
    assert f"A sparse one is built (--genomeSAsparseD {sparsity})" in process.stderr
    measurement = json.loads((output_directory / "provenance.json").read_text())["measurement"]
    assert measurement["parameters"]["star_index_sparsity"] == {"b": sparsity}
    assert f"--genomeSAsparseD {sparsity}" in measurement["methods"]
    assert read_result_table(output_directory, "metrics").loc["b", "unique_pct"] > 85
