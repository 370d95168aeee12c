"""Verdicts on real studies: `python tests/benchmarks/verdicts_cohorts.py DATA [--list]`."""

import sys
from pathlib import Path

import pandas as pd

from rnaverdict import judge

LOW_UGP = 2e6**0.88
MIN_DETECTED_GENES = 1000


def judge_study(directory, dropped_columns=(), **options):
    """Return a study's verdicts and QC-DR fails, with its authors' labels if it has any."""
    metrics = directory / "metrics.tsv"
    if dropped_columns:
        metrics = pd.read_csv(metrics, sep="\t").drop(columns=dropped_columns)
    counts = directory / "counts.tsv.gz"
    result = judge(metrics, expression=counts if counts.exists() else None, **options)
    verdicts = result.verdicts.set_index("sample")
    verdicts["qcdr_fails"] = result.flags.set_index("sample").eq("fail").any(axis=1)
    verdicts["label"] = "unlabelled"
    if (directory / "labels.tsv").exists():
        labels = pd.read_csv(directory / "labels.tsv", sep="\t", index_col=0, dtype=str)
        verdicts.update(labels.iloc[:, 0].rename("label"))
    if directory.name == "treehouse":
        verdicts.loc[
            result.metrics["detected_genes"].lt(MIN_DETECTED_GENES).to_numpy(), "label"
        ] = "ruined"
    return verdicts.assign(cohort=directory.name)


def judge_script_cohort(directory):
    extended = pd.read_csv(directory / "script_extended.tsv", sep="\t", index_col=0)
    label = extended["unique_positions"].lt(LOW_UGP).map({True: "low UGP", False: "other"})
    tables = {
        "gene_body": directory / "script_gene_body.csv",
        "expression": directory / "script_expression_histogram.csv",
    }
    for name, result in (
        ("SCRIPT, QC-DR's three tables", judge(directory / "script_metrics.csv", **tables)),
        ("SCRIPT, its metric table", judge(directory / "script_metrics.csv")),
        ("SCRIPT, extended table", judge(directory / "script_extended.tsv")),
    ):
        fails = result.flags.set_index("sample").eq("fail").any(axis=1)
        yield result.verdicts.set_index("sample").assign(cohort=name, label=label, qcdr_fails=fails)


def print_verdict_counts(verdicts, by):
    table = pd.crosstab([verdicts[column] for column in by], verdicts["verdict"])
    table["flagged %"] = (100 - 100 * table["PASS"] / table.sum(axis=1)).round(1)
    table["QC-DR fails"] = verdicts.groupby(by)["qcdr_fails"].sum()
    main_causes = verdicts.assign(main=verdicts["causes"].str.split(",").str[0])[
        verdicts["causes"] != ""
    ]
    table["main causes"] = main_causes.groupby(by)["main"].agg(
        lambda m: " ".join(f"{c}:{n}" for c, n in m.value_counts().head(5).items())
    )
    print(table.fillna("").to_string(), end="\n\n")


def main(data):
    directories = sorted(path.parent for path in data.glob("cohorts/*/metrics.tsv"))
    verdicts = pd.concat(
        [*map(judge_study, directories), *judge_script_cohort(data / "qcdr")]
    ).reset_index()
    print_verdict_counts(verdicts, ["cohort", "label"])
    print_verdict_counts(
        verdicts.query("cohort != 'gtex_v4' and label in ('kept', 'dropped')"), ["label"]
    )
    unlabeled = judge_study(data / "cohorts/gtex_v4", dropped_columns=["group", "batch"])
    print_verdict_counts(
        unlabeled.assign(cohort="gtex_v4, with no group or batch"), ["cohort", "label"]
    )
    if "--list" in sys.argv:
        flagged = verdicts[verdicts["verdict"] != "PASS"]
        print(
            flagged[["cohort", "sample", "label", "verdict", "causes", "reasons"]].to_csv(sep="\t")
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
