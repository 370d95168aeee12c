"""Resolve and validate a run's config, samples and targets before any job starts."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from rnaverdict.pipeline import demo, failures
from rnaverdict.pipeline.downloads import plan_downloads
from rnaverdict.pipeline.genome_check import CheckedGenome, check_genome
from rnaverdict.pipeline.star_index import IndexLayout
from rnaverdict.readers.config import Config, iter_input_paths, resolve_config
from rnaverdict.readers.decisions import DECISION_HEADERS, read_decisions
from rnaverdict.readers.sheet.ena import RemoteFile
from rnaverdict.readers.sheet.samples import Sample, read_sheet
from rnaverdict.readers.tables.text import open_table
from rnaverdict.schema import result_files
from rnaverdict.schema.errors import InputError, raise_problems
from rnaverdict.schema.files import read_json
from rnaverdict.schema.outputs import WORKFLOW_COMMAND, OutputManifest

MAX_SAMPLES = 10_000
DEMO_GENOME_BASES = 2_000_000
PREVIEW_BYTES_PER_FRAGMENT = 1300
SCREEN_FILE_BYTES_PER_MB = 20_000
COMMON_TABLES = (
    *("verdicts.tsv", "flags.tsv", "cutoffs.tsv", "endpoints.tsv", "metrics.tsv"),
    *("plot_data.json", "provenance.json", result_files.JUDGEMENT_FILE, result_files.SIGN_OFF_FILE),
)
BULK_KEYS = ("samples", "metrics", "expression")
INPUT_KEYS = (*BULK_KEYS, "cells")

CELL_RESULTS = [
    f"cells/{name}"
    for name in ("cells.tsv.gz", "samples.tsv", "mmd.tsv", "model.json", "report.html")
]
TRAINING_RESULTS = [
    f"training/{name}"
    for name in ("model.json", "scores.tsv", "performance.tsv", "importance.tsv", "report.html")
]
# Snakemake deletes a job's outputs before it starts, so these must not contain an input.
GENERATED_DIRECTORIES = (
    "work",
    "logs",
    "qc",
    "bam",
    "trimmed",
    "star_index",
    "downloads",
    "training",
)
# The paths that a run writes, but that no job declares as outputs.
RUN_STATE_PATHS = (
    *("logs/snakemake.log", "work/config.json", "work/lock", "work/cache", "work/stamps"),
    *("work/ena.json", result_files.REFERENCE_CHECK, "work/failures.json"),
)


@dataclass
class WorkflowPlan:
    """The resolved config, samples, downloads and genome from which the rules are built."""

    config: Config
    is_demo: bool = False
    samples: dict[str, Sample] = field(default_factory=dict)  # by key
    downloads: dict[str, RemoteFile] = field(default_factory=dict)  # by path
    genome: CheckedGenome = field(default_factory=CheckedGenome)
    failed_samples: dict[str, str] = field(default_factory=dict)  # the reason, by key

    @property
    def has_bulk(self) -> bool:
        """Whether the run has a bulk cohort to judge."""
        return self.is_demo or any(self.config[key] for key in BULK_KEYS)

    @property
    def fastq_keys(self) -> list[str]:
        """The keys of the samples that have FASTQ input."""
        return [key for key, sample in self.samples.items() if sample.lanes]

    def drop_failed_keys(self, keys: Iterable[str]) -> list[str]:
        """Return `keys` without those in `failed_samples`."""
        return [key for key in keys if key not in self.failed_samples]

    @property
    def batches_previews(self) -> bool:
        """Whether previews are batched. The `tools` engine needs a STAR log for each sample."""
        return self.config["engine"] == "fast" and bool(self.config["preview"])

    @property
    def read_summary_path(self) -> str:
        """The summary's path pattern; distinct for each read mode, so none gets another's BAM."""
        name = "checked" if self.config["engine"] == "tools" else "streamed"
        return f"work/samples/{{key}}/{'previewed' if self.batches_previews else name}.json"

    @property
    def bulk_tables(self) -> list[str]:
        """The tables that the judge rule always writes. A preview has no delivered counts."""
        tables = result_files.RESULT_FILES if self.samples else COMMON_TABLES
        return [
            name
            for name in tables
            if not (self.config["preview"] and name in result_files.DELIVERY_FILES)
        ]

    @property
    def star_index(self) -> Path:
        """The directory of the prebuilt STAR index, or of the generated one."""
        return Path(self.config["star_index"] or "star_index")

    @cached_property
    def dense_index_layout(self) -> IndexLayout:
        """The layout at sparsity 1; an estimate for the demo, whose genome does not exist yet."""
        return IndexLayout(
            self.genome.contigs or {"demo": DEMO_GENOME_BASES}, self.genome.junctions
        )

    @property
    def preview_mb(self) -> int:
        """The memory in MB for one sample's preview fragments."""
        return (self.config["preview"] or 0) * PREVIEW_BYTES_PER_FRAGMENT // 1_000_000

    @property
    def screen_mb(self) -> int:
        """The MB needed to index the screen, which loads the longest contig and user sequences."""
        sequence_paths = filter(
            None, map(self.config.get, ("rrna_sequences", "contaminant_sequences"))
        )
        sequence_mb = (
            sum(Path(path).stat().st_size for path in sequence_paths) // SCREEN_FILE_BYTES_PER_MB
        )
        return sequence_mb + 3 * max(self.genome.contigs.values(), default=0) // 1_000_000

    @property
    def targets(self) -> list[str]:
        """The inputs of rule `all`, relative to the output directory."""
        targets = [*self.bulk_tables, *result_files.REPORT_FILES] if self.has_bulk else []
        if self.config["keep_sorted_bam"]:
            targets += [f"bam/{key}.sorted.bam" for key in self.drop_failed_keys(self.fastq_keys)]
        targets += result_files.MULTIQC_FILES if self.samples else []
        targets += ["self_test.txt"] if self.is_demo else []
        targets += TRAINING_RESULTS if self.config["train"] else []
        targets += CELL_RESULTS if self.config["cells"] else []
        return targets

    def get_input_bytes(self, key: str) -> int:
        """Return the input size of sample `key`, for its jobs' resources. Demo files count as 0."""
        files = self.samples[key].files
        remote_bytes = sum(
            self.downloads[str(f)]["size"] for f in files if str(f) in self.downloads
        )
        return remote_bytes + sum(file.stat().st_size for file in files if file.is_absolute())


def make_plan(raw_config: Mapping[str, Any], *, check: bool = True) -> WorkflowPlan:
    """Resolve `raw_config` into a plan; if `check`, validate it and reserve its output paths.

    Each cluster job builds the plan again with `check=False`, since the main process has validated
    it.
    """
    config = resolve_config(raw_config, Path.cwd())
    plan = WorkflowPlan(
        config, is_demo=not any(config[key] for key in (*INPUT_KEYS, "fasta", "gtf"))
    )
    if check and not plan.is_demo:
        raise_problems(_find_config_problems(config))
    samples = demo.list_samples() if plan.is_demo else []
    if config["samples"] and not config["metrics"]:  # with `metrics`, the sheet is only metadata
        samples = read_sheet(Path(config["samples"]), check_files=check)
    output_directory = Path(config["out"])
    plan.failed_samples = failures.read_failed_samples(output_directory)
    plan.samples = {sample.key: sample for sample in samples}
    if check:
        raise_problems(_find_sample_problems(plan) + _find_overwritten_inputs(plan))
        if config["decisions"] and samples:
            table = open_table(Path(config["decisions"]), DECISION_HEADERS)
            read_decisions(table, {sample.name for sample in samples})
        _reserve_output_paths(plan, output_directory)
    if plan.is_demo:
        config.update(demo.INPUT_FILES)
    elif samples:
        plan.downloads = plan_downloads(samples, config)
        plan.genome = check_genome(config, [sample.bam for sample in samples if sample.bam])
        for baseline in iter_input_paths({"reference": config["reference"]}):
            _check_baseline(baseline, plan)
    return plan


def _reserve_output_paths(plan: WorkflowPlan, output_directory: Path) -> None:
    """Raise, before any write, if an output path holds a file that the workflow does not own.

    Each job's outputs are checked again once Snakemake has selected the jobs.
    """
    manifest = OutputManifest(output_directory, WORKFLOW_COMMAND)
    builds_index = plan.fastq_keys and not plan.config["star_index"] and not manifest.entries
    results = [*plan.targets, *(result_files.RESULT_FILES if plan.has_bulk else ())]
    manifest.check_writable([*RUN_STATE_PATHS, *results, *(["star_index"] if builds_index else [])])
    manifest.reserve_paths(RUN_STATE_PATHS)


def _find_config_problems(config: Config) -> list[str]:
    problems = [
        f"{path} does not exist. Check the path."
        for path in iter_input_paths(config)
        if not path.exists()
    ]
    if not any(config[key] for key in INPUT_KEYS):
        problems.append("No samples are given. Set `samples` (--samples) to the sample sheet.")
    if config["samples"] and not config["metrics"] and not config["gtf"]:
        problems.append("No annotation is given. Set `gtf` (--gtf) to a GTF or GFF3 file.")
    if config["train"] and not any(config[key] for key in BULK_KEYS):
        problems.append("`train` needs a bulk cohort. Set `samples` or `metrics`.")
    return problems


def _find_sample_problems(plan: WorkflowPlan) -> list[str]:
    if len(plan.samples) > MAX_SAMPLES:
        raise InputError(
            f"{plan.config['samples']}: more than {MAX_SAMPLES:,} samples. Split the sheet, and "
            "judge each part against one `reference`."
        )
    needs_genome = not plan.is_demo and any(not sample.bam for sample in plan.samples.values())
    if needs_genome and not plan.config["fasta"]:
        return ["No genome is given. Set `fasta` (--fasta) to the genome's FASTA file."]
    return []


def _check_baseline(baseline: Path, plan: WorkflowPlan) -> None:
    """Reject a `baseline` with another annotation now, since `judge` runs only after alignment."""
    provenance = baseline / "provenance.json"
    if not provenance.exists():
        return
    baseline_fingerprint = (read_json(provenance).get("measurement") or {}).get(
        "annotation_fingerprint"
    )
    if baseline_fingerprint and baseline_fingerprint != plan.genome.fingerprint:
        raise InputError(
            f"{baseline} was made with another annotation than {plan.config['gtf']}. "
            "Use the reference's annotation, or make the reference again with this one."
        )


def _find_overwritten_inputs(plan: WorkflowPlan) -> list[str]:
    output_directory = Path(plan.config["out"]).resolve()
    output_paths = {
        output_directory,
        *(output_directory / name for name in (*plan.targets, *result_files.RESULT_FILES)),
    }
    directories = {output_directory / name for name in GENERATED_DIRECTORIES}
    if plan.config["star_index"]:
        directories.remove(output_directory / "star_index")
    reads = [
        file for sample in plan.samples.values() for file in sample.files if file.is_absolute()
    ]
    return [
        f"{path} is an input, but lies where this run writes. Move it, or choose another `out`."
        for path in (*iter_input_paths(plan.config), *reads)
        if (real_path := Path(os.path.realpath(path))) in output_paths
        or not directories.isdisjoint((real_path, *real_path.parents))
    ]
