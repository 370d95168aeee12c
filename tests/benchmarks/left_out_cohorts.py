"""Leave-one-study-out evaluation of the default model and of the warn limits.

python tests/benchmarks/left_out_cohorts.py DATA
"""

import sys
from itertools import product
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score

from build_resources.default_model import (
    FEATURES,
    compute_labeled_features,
    compute_script_features,
    compute_simulated_features,
    read_labeled_cohort,
    train_default_model,
)
from rnaverdict.verdict.combine import combine_assessments
from rnaverdict.verdict.decide import assess_all_causes

MIN_DROPPED = 3
# The warn limits that decide the most labelled samples, with the values to choose among.
CANDIDATES = {
    ("detected_genes",): (0.7, 0.75, 0.81, 0.87),
    ("group_distance",): (0.15, 0.25, 0.4),
    ("sequenced_reads", "post_trim_reads", "unique_reads", "exonic_reads"): (0.3, 0.4, 0.5),
    ("aligned_pct",): (0.7, 0.8, 0.9),
}


def flag_samples(cohort, is_high, values=()):
    relative = {
        name: {"warn": v} for names, v in zip(CANDIDATES, values, strict=False) for name in names
    }
    verdicts = combine_assessments(*assess_all_causes(cohort, limits={"relative": relative}))[
        "verdict"
    ]
    return verdicts[is_high.index] != "PASS"


def print_held_out_scores(studies, script):
    real = {name: compute_labeled_features(*study) for name, study in studies.items()} | {
        "SCRIPT": script
    }
    simulated = compute_simulated_features()
    rows = {}
    for name, table in real.items():
        model = train_default_model({n: t for n, t in real.items() if n != name}, simulated)
        score = model.forest.predict_scores(table[list(FEATURES)].fillna(0).to_numpy())[0]
        is_high, flagged_by_score_only = table["high"], (score < 0.5) & (table["worst"] < 1)
        rows[name] = {
            "dropped": (~is_high).sum(),
            "AUC": roc_auc_score(is_high, score) if (~is_high).sum() >= MIN_DROPPED else None,
            "score alone: dropped": (flagged_by_score_only & ~is_high).sum(),
            "score alone: kept": (flagged_by_score_only & is_high).sum(),
        }
    table = pd.DataFrame(rows).T
    print(table.round(3).to_string())
    print(
        "Median AUC, GTEx and SCRIPT aside:",
        table["AUC"].drop(["gtex_v4", "SCRIPT"]).dropna().median(),
    )


def print_held_out_limits(studies):
    """Tune the limits on the other studies; average the counts over tied best values."""
    rows = []
    for values, (name, (cohort, is_high)) in product(
        product(*CANDIDATES.values()), studies.items()
    ):
        is_flagged = flag_samples(cohort, is_high, values)
        rows.append((values, name, (is_flagged & ~is_high).sum(), (is_flagged & is_high).sum()))
    trials = pd.DataFrame(rows, columns=["values", "study", "caught", "false alarms"])
    trials["gain"] = trials["caught"] - trials["false alarms"]
    held_out_counts = {}
    for name in studies:
        gains = trials.query("study not in (@name, 'gtex_v4')").groupby("values")["gain"].sum()
        best_trials = trials[
            (trials["study"] == name) & trials["values"].isin(gains.index[gains == gains.max()])
        ]
        held_out_counts[name] = best_trials[["caught", "false alarms"]].mean()
    table = pd.DataFrame(held_out_counts).T
    table.loc["all but GTEx"] = table.drop("gtex_v4").sum()
    print(table.round(1).to_string())


def main(data_directory):
    studies = {
        path.parent.name: read_labeled_cohort(path.parent)
        for path in sorted(data_directory.glob("cohorts/*/labels.tsv"))
    }
    print_held_out_scores(
        studies, compute_script_features(data_directory / "qcdr/script_extended.tsv")
    )
    print_held_out_limits(studies)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
