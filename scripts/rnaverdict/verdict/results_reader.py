"""Read a stored judgement: its verdicts, notices, decisions and options."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from rnaverdict.cohort.data_ids import add_data_ids, match_samples
from rnaverdict.cohort.metric_table import read_stored_metrics
from rnaverdict.cohort.results_directory import read_data_ids, read_judgement_file, read_provenance
from rnaverdict.readers.decisions import COLUMN_HEADERS, Decision, create_decision
from rnaverdict.readers.tables.text import has_rows
from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.files import compute_file_sha256
from rnaverdict.schema.migrations import drop_removed_limits
from rnaverdict.schema.notices import Notice, deserialize_notices
from rnaverdict.schema.result_files import JUDGEMENT_FILE, SIGN_OFF_FILE
from rnaverdict.schema.stored_tables import read_tsv
from rnaverdict.verdict.causes import CAUSES
from rnaverdict.verdict.combine import split_causes
from rnaverdict.verdict.settings import GENE_LIST_OPTIONS, SETTING_NAMES
from rnaverdict.verdict.sign_off import DEFAULT_DECISIONS

# The options that name files, and that a judgement stores the content of.
STORED_FILE_OPTIONS = ("reference", "model", "cutoffs", "labels")
# Without one of these options, or one of the files, a verdict can improve.
VERDICT_OPTIONS = ("reference", "model", "limits")
GENOTYPE_CAUSES = {name for name, cause in CAUSES.items() if cause.needs_genotypes}
OPTION_OF_FILE = {
    "gene_body.tsv": "gene_body",
    **dict.fromkeys(("counts.tsv", "abundance.tsv", "expression_histogram.tsv"), "expression"),
}


def read_verdicts(directory: Path) -> pd.DataFrame:
    """Read verdicts.tsv in `directory`, indexed by sample."""
    return read_tsv(directory / "verdicts.tsv", {"quality_score": float}).set_index("sample")


def read_notices(directory: Path) -> list[Notice]:
    """Return the notices of the judgement in `directory`, then those of the measurement."""
    provenance = read_provenance(directory)
    sections = (provenance, provenance.get("measurement") or {})
    return list(dict.fromkeys(n for section in sections for n in deserialize_notices(section)))


@dataclass(frozen=True)
class StoredResults:
    """The judgement in `directory`. `names` maps its samples to those that are being judged."""

    directory: Path
    names: dict[str, str]
    data_ids: dict[str, str] = field(default_factory=dict)  # by stored name

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """The content of provenance.json."""
        return read_provenance(self.directory)

    @cached_property
    def basis(self) -> dict[str, Any]:
        """The content of judgement.json, or its equivalent from the provenance if it is absent."""
        return read_judgement_file(self.directory) or self._migrate_basis()

    @property
    def is_legacy(self) -> bool:
        """Whether a release before 0.3.0, which stored no judgement.json, wrote these results."""
        return "parameters" in self.provenance and "notice_details" not in self.provenance

    @property
    def may_name_baseline(self) -> bool:
        """Whether subjects were shared with a baseline, as they always were before 0.3.0."""
        if self.is_legacy:
            return "reference" in self.provenance["inputs"]
        return bool(self.basis["options"].get("shared_subjects"))

    @cached_property
    def verdicts(self) -> pd.DataFrame | None:
        """The stored verdicts of the mapped samples, under their current names."""
        if not has_rows(self.directory / "verdicts.tsv"):
            return None
        verdicts = read_verdicts(self.directory)
        return verdicts[verdicts.index.isin(self.names)].rename(index=self.names)

    def get_missing_evidence(self) -> set[str]:
        """Return the missing options and files that the verdicts depend on."""
        deleted = (name for name in self.basis["files"] if not has_rows(self.directory / name))
        return {*self.basis["missing"], *(OPTION_OF_FILE.get(name, name) for name in deleted)}

    def read_decisions(self, data_ids: dict[str, str]) -> list[Decision]:
        """Return the stored decisions. That of a mapped sample is bound to its id in `data_ids`."""
        decisions = []
        for decision in self._read_sign_off():
            if (sample := self.names.get(decision.sample)) is None:
                # Before 0.3.0, a decision had no data id.
                fallback_id = self.data_ids.get(decision.sample, decision.entry_digest)
                decisions.append(replace(decision, data_id=decision.data_id or fallback_id))
                continue
            causes = decision.causes
            if causes is None and self.verdicts is not None and sample in self.verdicts.index:
                causes = self.verdicts.at[sample, "causes"]
            decisions.append(replace(decision, causes=causes, data_id=data_ids[sample]))
        return decisions + [Decision(**fields) for fields in self.basis["inactive_decisions"]]

    def _read_sign_off(self) -> list[Decision]:
        """Read sign_off.tsv. If it was deleted, verdicts.tsv still shows the active decisions."""
        if (self.directory / SIGN_OFF_FILE).exists():
            table = read_tsv(self.directory / SIGN_OFF_FILE)
        elif self.verdicts is not None and "decision" in self.verdicts:
            table = read_verdicts(self.directory).reset_index()
            table = table.rename(columns={"decision_note": "note", "decision_by": "by"})
            overrides_verdict = table["decision"] != table["verdict"].map(DEFAULT_DECISIONS)
            table = table[overrides_verdict | (table["note"] + table["by"] != "")]
        else:
            return []
        return list(map(create_decision, table.filter(list(COLUMN_HEADERS)).to_dict("records")))

    def _migrate_basis(self) -> dict[str, Any]:
        """Take the settings from the provenance, and each input file that is still unchanged."""
        parameters = self.provenance.get("parameters", {})
        options = {name: parameters[name] for name in SETTING_NAMES if name in parameters}
        options["limits"] = drop_removed_limits(options.get("limits"))
        options["title"] = self.provenance.get("title")
        missing = [] if self.is_legacy or not self._has_judgement() else [JUDGEMENT_FILE]
        for option in (*STORED_FILE_OPTIONS, *GENE_LIST_OPTIONS):
            entries = [
                entry
                for role, entry in self.provenance.get("inputs", {}).items()
                if role.rstrip("_0123456789") == option
            ]
            if not entries:
                continue
            paths = [entry["path"] for entry in entries]
            options[option] = paths if option == "reference" else paths[0]
            if not all(map(_is_unchanged, entries)):
                options[option] = None
                missing += [option] if option in VERDICT_OPTIONS else []
        causes = split_causes(",".join([] if self.verdicts is None else self.verdicts["causes"]))
        if self.is_legacy and self.may_name_baseline and causes & GENOTYPE_CAUSES:
            missing.append("shared_subjects")
        has_genotypes = "versions" in (self.provenance.get("measurement") or {})
        return {
            "options": options,
            "files": [],
            "missing": missing,
            "genotyped": list(self.names) if has_genotypes and self._has_judgement() else [],
            "inactive_decisions": [],
        }

    def _has_judgement(self) -> bool:
        """Return False for the workflow's measurements and for the user's own tables."""
        return "parameters" in self.provenance or (self.directory / "verdicts.tsv").exists()


def get_input_results(cohort: Cohort) -> list[StoredResults]:
    """Return the stored judgement of each results directory that `cohort` was read from."""
    return [StoredResults(directory, names) for directory, names in cohort.directories.items()]


def read_previous_results(directory: Path, cohort: Cohort) -> tuple[StoredResults, dict[str, str]]:
    """Return the results that are about to be replaced, and the data ids that `cohort` inherits."""
    if not has_rows(directory / "metrics.tsv") or not read_provenance(directory):
        # A failed workflow job of 0.2.0 left only its sign-off, which is matched by name.
        has_ids = (directory / JUDGEMENT_FILE).exists()
        return StoredResults(directory, {s: s for s in cohort.metrics.index if not has_ids}), {}
    previous = Cohort(
        read_stored_metrics(directory / "metrics.tsv"), data_ids=read_data_ids(directory)
    )
    previous = add_data_ids(previous)
    names = match_samples(previous, add_data_ids(cohort))
    inherited = {
        names[sample]: data_id for sample, data_id in previous.data_ids.items() if sample in names
    }
    return StoredResults(directory, names, previous.data_ids), inherited


def _is_unchanged(entry: dict[str, Any]) -> bool:
    """Return whether the files of `entry`, a provenance input, match their checksums."""
    path = Path(entry["path"])
    files = {
        path / name if path.is_dir() else path: checksum
        for name, checksum in entry["sha256"].items()
    }
    return path.exists() and all(
        f.is_file() and compute_file_sha256(f) == checksum for f, checksum in files.items()
    )
