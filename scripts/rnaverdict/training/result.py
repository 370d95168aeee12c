"""The result of training, and its output files."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from rnaverdict.schema.files import write_tsv
from rnaverdict.schema.outputs import stage_output_directory
from rnaverdict.training.labeling import STRINGENCIES
from rnaverdict.verdict.score.storage import Model

TABLES = (
    "scores",
    "performance",
    "batches",
    "roc",
    "importance",
    "ale",
    "interactions",
    "ale_surfaces",
    "correlations",
    "overlaps",
    "rules",
)
MODEL, REPORT = "model.json", "report.html"
FILES = (
    MODEL,
    REPORT,
    *(f"{name}.tsv" for name in TABLES),
    *(f"model_{name}.json" for name in STRINGENCIES),
)


@dataclass(frozen=True)
class TrainResult:
    """The models, and a DataFrame for each table that docs/model.md describes.

    `models` has one per trainable stringency, or one named `user` for the user's labels. `samples`
    holds the metrics and endpoints of the training samples.
    """

    models: dict[str, Model]
    labelling: str
    notices: list[str]
    samples: pd.DataFrame
    scores: pd.DataFrame
    performance: pd.DataFrame
    batches: pd.DataFrame
    roc: pd.DataFrame
    importance: pd.DataFrame
    ale: pd.DataFrame
    interactions: pd.DataFrame
    ale_surfaces: pd.DataFrame
    correlations: pd.DataFrame
    overlaps: pd.DataFrame
    rules: pd.DataFrame

    @property
    def name(self) -> str:
        """The name of the main model, which is the least stringent."""
        return next(iter(self.models))

    @property
    def model(self) -> Model:
        """The main model, to give to `rnaverdict.judge`."""
        return self.models[self.name]

    def write(self, out: Path | str) -> None:
        """Write the tables and models into the directory `out`, replacing earlier ones."""
        with stage_output_directory(out, "train") as staging_directory:
            self.write_files(staging_directory)

    def write_files(self, staging_directory: Path) -> None:
        """Write the files into the empty `staging_directory`, with no output guard."""
        for name in TABLES:
            write_tsv(getattr(self, name), staging_directory / f"{name}.tsv")
        for name in self.models.keys() & STRINGENCIES.keys():
            self.models[name].save(staging_directory / f"model_{name}.json")
        self.model.save(staging_directory / MODEL)
