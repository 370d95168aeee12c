"""`rnaverdict.judge`: from measured values to flags, scores and verdicts."""

from pathlib import Path
from typing import Any

import pandas as pd

from rnaverdict.readers.tables.frames import Source, Sources
from rnaverdict.verdict.judging import run_judgement
from rnaverdict.verdict.result import Judgement
from rnaverdict.verdict.score.storage import Model


def judge(
    metrics: Sources | None = None,
    *,
    samples: Source | None = None,
    reference: Sources | None = None,
    gene_body: Source | None = None,
    expression: Source | None = None,
    cutoffs: Source | None = None,
    model: Model | Path | str | None = None,
    labels: Source | pd.Series | None = None,
    decisions: Source | None = None,
    **options: Any,
) -> Judgement:
    """Give each sample QC-DR's flags, a quality score and a verdict. Nothing is written.

    Every table is a DataFrame or a path, under our column names or QC-DR's.

    Args:
        metrics: A row for each sample, a results directory, MultiQC's data, a directory of tool
            logs, or a list of these. Without it, `expression` is judged alone.
        samples: A sheet that adds `batch`, `group`, `subject` and `sex`.
        reference: The same for the samples to compare with; by default, `metrics` itself.
        gene_body: A row for each percentile and a column for each sample.
        expression: Counts or a QC-DR histogram, with a column for each sample.
        cutoffs: Flag cutoffs that replace the computed ones.
        model: A model of `train`, or its model.json; by default, the one that is shipped.
        labels: The known quality of the samples, against which the scores are validated.
        decisions: Samples to keep or drop whatever their verdict: `sample`, `decision`, and
            optionally `note` and `by`.
        **options: `cutoff_rule`, `warn_alpha`, `fail_alpha`, `seed`, `limits`, `marker_genes`,
            `contaminant_genes`, `ugp_limit`, `protocol`, `shared_subjects` and `reset_settings`,
            as in the config.

    A results directory is judged with its stored reference and options, except for those given.

    Raises:
        InputError: An input is invalid; the message gives the location and the remedy.
    """
    files = {"samples": samples, "gene_body": gene_body, "expression": expression}
    files |= {"reference": reference, "cutoffs": cutoffs, "model": model, "labels": labels}
    return run_judgement(metrics, options | files | {"decisions": decisions})
