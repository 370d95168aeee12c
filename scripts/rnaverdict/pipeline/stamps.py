"""Stamp files, which record the digests of each job's inputs and alone trigger its rerun.

A job that depends on the user's files or settings writes a stamp with a digest of each. If a digest
differs from the current one, the job gets RERUN_TRIGGER as an input, which is newer than any
output. Snakemake's own comparison of params and code is unsuitable: it needs .snakemake/, can be
disabled, and would realign every sample after a move or an upgrade.
"""

import json
import time
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from rnaverdict import __version__
from rnaverdict.measure import commands
from rnaverdict.pipeline import demo
from rnaverdict.pipeline.plan import WorkflowPlan
from rnaverdict.pipeline.user_files import get_directory_state, get_file_state
from rnaverdict.readers.config import iter_input_paths
from rnaverdict.readers.screen_panel import PANEL
from rnaverdict.schema.files import (
    RESOURCES,
    compute_digest,
    compute_file_sha256,
    read_json,
    write_text,
)
from rnaverdict.schema.record import PASS_VERSIONS

STAMP_DIRECTORY = "work/stamps"
RERUN_TRIGGER = f"{STAMP_DIRECTORY}/newest"
# Stored in a stamp, but does not trigger an alignment: see `Stamps.is_summary_stale`.
FASTQ_PASS_KEY = "fastq_pass"
TRIMMING_KEY = "the trimming options"
# The digests of the inputs that release 0.2.0 used, but omitted from its stamps.
UNSTAMPED_DIGESTS = {TRIMMING_KEY: "898773529f03f759"}

type StampInputs = dict[str, Any]


class Stamp:
    """The stamp of one rule. A per-sample stamp has `{key}` in `name`, and methods take the key."""

    def __init__(self, name: str, get_inputs: Callable[..., StampInputs]) -> None:
        self.path = f"{STAMP_DIRECTORY}/{name}.json"
        self.expected_digests = cache(lambda *key: _compute_digests(get_inputs(*key)))
        self.stored_digests = cache(self._read_digests)

    def get_changed_inputs(self, *key: str) -> list[str]:
        """Return the names of the inputs whose digests differ from the stored ones."""
        stored = UNSTAMPED_DIGESTS | self.stored_digests(*key)
        return [
            name
            for name, expected in self.expected_digests(*key).items()
            if stored.get(name) != expected and name != FASTQ_PASS_KEY
        ]

    def format_json(self, wildcards: Any) -> str:
        """Return the expected digests for `wildcards` as JSON, the content of the stamp file."""
        return json.dumps(self.expected_digests(*wildcards))

    def get_path(self, *key: str) -> Path:
        """Return the path of the stamp file for `key`."""
        return Path(self.path.format(key="".join(key)))

    def _read_digests(self, *key: str) -> dict[str, str]:
        path = self.get_path(*key)
        # A killed job or a full disk can leave an empty stamp file.
        return read_json(path) if path.exists() and path.stat().st_size else {}


def _compute_digests(inputs: StampInputs) -> dict[str, str]:
    return {name: compute_digest(value) for name, value in inputs.items()}


def touch_rerun_trigger() -> None:
    """Rewrite RERUN_TRIGGER with new content, without which Snakemake would ignore its mtime."""
    write_text(f"{time.time_ns()}\n", Path(RERUN_TRIGGER))


class Stamps:
    """All stamps of a run. Paths are relative to the output directory."""

    def __init__(self, plan: WorkflowPlan) -> None:
        self.plan = plan
        self.user_paths = {
            str(path) for path in iter_input_paths(plan.config) if path.is_absolute()
        }
        self.demo = Stamp("demo", self._get_simulation_inputs)
        self.genome = Stamp("genome", lambda: self._get_checksums("fasta"))
        self.star_index = Stamp("star_index", lambda: self._get_checksums("fasta", "gtf"))
        self.annotation = Stamp("annotation", self._get_annotation_inputs)
        self.features = Stamp("features", self._get_feature_inputs)
        self.adapters = Stamp(
            "adapters", lambda: self._get_checksums("adapters") | self._get_adapter_inputs()
        )
        self.screen = Stamp("screen", self._get_screen_inputs)
        self.reads = Stamp("reads/{key}", self._get_read_inputs)
        self.alignment = Stamp("alignment/{key}", self._get_alignment_inputs)
        self.bam = Stamp("bam/{key}", self._get_sample_file_inputs)
        # `summary` is the stamp of the job that writes a sample's read summary.
        has_separate_read_job = plan.config["engine"] == "tools" or plan.batches_previews
        self.summary = self.reads if has_separate_read_job else self.alignment

    def make_settings_stamp(self, name: str, settings: StampInputs) -> Stamp:
        """Return a stamp of `settings` and the release, for a step cheap to rerun on upgrade."""
        release = {"release": [__version__, PASS_VERSIONS]}
        return Stamp(
            name, lambda: release | {k: self._resolve_file_states(v) for k, v in settings.items()}
        )

    def is_summary_stale(self, key: str) -> bool:
        """Return whether the FASTQ pass must rerun for sample `key` without a new alignment."""
        stored, expected = self.summary.stored_digests(key), self.summary.expected_digests(key)
        return (
            not self.summary.get_changed_inputs(key)
            and stored.get(FASTQ_PASS_KEY) != expected[FASTQ_PASS_KEY]
        )

    def _resolve_file_states(self, value: Any) -> Any:
        """Return `value` with each user path replaced by the state of its file or directory."""
        if isinstance(value, list):
            return [self._resolve_file_states(item) for item in value]
        if not (isinstance(value, str) and value in self.user_paths):
            return value
        path, output_directory = Path(value), Path(self.plan.config["out"])
        return (
            get_directory_state(path, output_directory) if path.is_dir() else get_file_state(path)
        )

    def _get_checksums(self, *keys: str) -> StampInputs:
        demo_digests = self.demo.expected_digests() if self.plan.is_demo else None
        return {key: self.plan.genome.checksums.get(key, demo_digests) for key in keys}

    def _get_simulation_inputs(self) -> StampInputs:
        return {
            "release": [__version__, PASS_VERSIONS],
            "plan": compute_file_sha256(demo.PLAN_PATH),
        }

    def _get_annotation_inputs(self) -> StampInputs:
        contigs = list(self.plan.genome.contigs.items())
        return self._get_checksums("gtf") | {
            "contigs": contigs,
            "version": PASS_VERSIONS["alignments"],
        }

    def _get_feature_inputs(self) -> StampInputs:
        files = self._get_checksums("rrna_intervals", "gene_body_bed")
        config = self.plan.config
        seed = config["seed"] if config["engine"] == "tools" else None  # for RSeQC's read subsample
        return files | {"mito_contig": config["mito_contig"], "seed": seed}

    def _get_adapter_inputs(self) -> StampInputs:
        return {
            name: compute_file_sha256(RESOURCES / name)
            for name in ("adapters.fa", "adapter_probes.tsv")
        }

    def _get_screen_inputs(self) -> StampInputs:
        files = ("fasta", "gtf", "rrna_intervals", "rrna_sequences", "contaminant_sequences")
        settings = {
            "mito_contig": self.plan.config["mito_contig"],
            "version": PASS_VERSIONS["reads"],
        }
        return self._get_checksums(*files) | settings | {"panel": compute_file_sha256(PANEL)}

    def _get_sample_file_inputs(self, key: str) -> StampInputs:
        """Identify files by state; generated ones (demo, downloads) by their relative path."""
        files = self.plan.samples[key].files
        states = [get_file_state(file) if file.is_absolute() else str(file) for file in files]
        lane_count = len(self.plan.samples[key].lanes)
        return {"reads": [lane_count, states, self.plan.is_demo and self.demo.expected_digests()]}

    def _get_read_inputs(self, key: str) -> StampInputs:
        config = self.plan.config
        return {
            **self._get_sample_file_inputs(key),
            **self._get_checksums("adapters"),
            "preview": config["preview"] and [config["preview"], config["seed"]],
            "engine": config["engine"],
            TRIMMING_KEY: commands.BBDUK_TRIM,
            FASTQ_PASS_KEY: self.screen.expected_digests(),
        }

    @cached_property
    def _prebuilt_index_state(self) -> Any:
        return self._resolve_file_states(self.plan.config["star_index"])

    def _get_alignment_inputs(self, key: str) -> StampInputs:
        aligner = {"star_index": self._prebuilt_index_state, "STAR's options": commands.STAR_ALIGN}
        return self._get_read_inputs(key) | self._get_checksums("fasta", "gtf") | aligner
