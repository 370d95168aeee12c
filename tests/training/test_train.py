import numpy as np
import pandas as pd
import pytest
from labeled_cohorts import make_labeled_table

import rnaverdict
from rnaverdict import InputError
from rnaverdict.cli import main
from rnaverdict.cli.train import command
from rnaverdict.schema.metrics import PREDICTORS
from rnaverdict.training.decision_tree import fit_decision_rules
from rnaverdict.training.evaluation import fit_forest

pytestmark = pytest.mark.usefixtures("few_trees")

MINIMAL_COLUMNS = ["sample", "batch", "detected_genes", "mito_pct", "gc_pct", "unique_positions"]


def make_minimal_table(sample_count=72):
    table, labels = make_labeled_table(sample_count)
    return table[MINIMAL_COLUMNS].copy(), labels


def read_table(path):
    return pd.read_csv(path, sep="\t", converters={"sample": str})


def test_the_command_trains_a_model_that_judge_validates(tmp_path, open_report, capsys):
    table, labels = make_labeled_table()
    is_low = labels.eq("low").to_numpy()
    table["msc"] = np.where(is_low, 0.8, 0.97)
    table["CTS"] = np.linspace(0.85, 1, len(table))
    table["<b>µg $x$ 量"] = table["RIN"] * 2
    table.to_csv(tmp_path / "metrics.csv", index=False)
    output_directory = tmp_path / "model"

    assert main(["train", str(tmp_path / "metrics.csv"), "--out", str(output_directory)]) == 0

    assert "at least two of MSC, UGP and CTS" in capsys.readouterr().out
    scores = read_table(output_directory / "scores.tsv")
    assert list(scores.columns[:3]) == ["sample", "label", "oob_score"]
    assert scores["label"].tolist() == labels.tolist()
    forests = read_table(output_directory / "performance.tsv").query("predictor == 'forest'")
    assert forests["evaluation"].value_counts().to_dict() == {
        "other_labels": 6,
        "out_of_bag": 3,
        "leave_one_batch_out": 3,
    }
    assert forests["auc"].min() > 0.98
    importance = read_table(output_directory / "importance.tsv").query("model == 'base'")
    assert set(importance["metric"]) == set(PREDICTORS)
    assert set(importance["metric"][:2]) == {"detected_genes", "duplicate_pct"}
    correlations = read_table(output_directory / "correlations.tsv").set_index(["first", "second"])
    assert correlations.loc[("detected_genes", "ugp"), "significant"]
    page = open_report(output_directory / "report.html")
    assert "12 low-quality samples" in page.inner_text(".lead")
    assert page.locator("img").count() == 12
    assert page.locator("#rules li").count() == 2

    new, new_labels = make_labeled_table(18, seed=1)
    new.drop(columns="duplicate_pct").to_csv(tmp_path / "new.csv", index=False)
    new_labels.to_csv(tmp_path / "labels.csv")
    options = ["--model", output_directory / "model.json", "--labels", tmp_path / "labels.csv"]
    results_directory = tmp_path / "judged"
    assert (
        main(["judge", *map(str, [tmp_path / "new.csv", "--out", results_directory, *options])])
        == 0
    )
    assert read_table(results_directory / "validation.tsv").loc[
        0, ["low_samples", "auc"]
    ].tolist() == [3, 1]
    assert "AUC is 1.000" in open_report(results_directory / "report.html").inner_text("body")


def test_the_same_seed_gives_the_same_model(tmp_path):
    texts = []
    for seed in (1, 1, 2):
        result = rnaverdict.train(make_minimal_table(36)[0], seed=seed)
        result.model.save(tmp_path / "model.json")
        texts.append((tmp_path / "model.json").read_text().replace(f"seed {seed}", ""))
    assert texts[0] == texts[1] != texts[2]


def test_user_labels_with_missing_values_and_one_batch_replace_stale_models(tmp_path):
    table, labels = make_minimal_table()
    table.loc[:9, "mito_pct"] = np.nan
    table.loc[1, MINIMAL_COLUMNS[2:]] = np.nan
    table.drop(columns=["batch", "unique_positions"]).to_csv(tmp_path / "m.csv", index=False)
    pd.concat([labels[:-2], pd.Series({"unknown_sample": "low"})]).rename("label").to_csv(
        tmp_path / "l.csv"
    )
    rnaverdict.train(make_minimal_table()[0]).write(tmp_path)
    assert (tmp_path / "model_strictest.json").exists()

    arguments = [tmp_path / "m.csv", "--labels", tmp_path / "l.csv", "--out", tmp_path]
    assert main(["train", *map(str, arguments)]) == 0

    scores = read_table(tmp_path / "scores.tsv").set_index("sample")
    assert list(scores.index[scores["oob_score"].isna()]) == ["S001", "S070", "S071"]
    assert scores["batch_out_score"].isna().all()
    report = (tmp_path / "report.html").read_text()
    assert all(fragment in report for fragment in ("unknown_sample", "S070", "one batch"))
    assert not (tmp_path / "model_strictest.json").exists()


def test_a_stringency_with_too_few_low_samples_is_skipped():
    table, labels = make_minimal_table(36)
    table["unique_positions"] = np.where(labels == "low", 2e6**0.89, 2e6).round()
    result = rnaverdict.train(table)
    assert list(result.models) == ["stricter", "strictest"]
    assert "No base model: the base labels have 0 low and 36 high" in result.notices[0]


def test_a_batch_that_holds_all_low_samples_is_reported():
    table, labels = make_minimal_table(36)
    table["batch"] = labels.to_numpy()
    result = rnaverdict.train(table, labels=labels)
    assert any("learnt the batch" in notice for notice in result.notices)


def test_stored_endpoints_are_used_unless_recomputed(tmp_path):
    table, labels = make_minimal_table(36)
    table.to_csv(tmp_path / "metrics.tsv", sep="\t", index=False)
    stored = pd.DataFrame({"ugp": 1.0, "cts": labels.map({"low": 0.5, "high": 0.99})})
    stored.to_csv(tmp_path / "endpoints.tsv", sep="\t")
    with pytest.raises(InputError, match="0 low and 36 high"):
        rnaverdict.train(tmp_path)
    for settings in ({"ugp_limit": 2e6}, {"endpoint": "cts"}):
        assert rnaverdict.train(tmp_path, **settings).scores["label"].tolist() == labels.tolist()


def test_gene_list_parameters_accept_aliases(tmp_path):
    table, labels = make_minimal_table(36)
    counts = pd.DataFrame({"MARCO": 99, "CD3E": labels.map({"low": 99, "high": 1})}).T
    lists = {"marker_genes": ["MARCO"], "contaminant_genes": ["CD3E"]}
    for names in (lists, ("markers", "contaminants")):
        arguments_by_name = dict(zip(names, lists.values(), strict=True))
        result = rnaverdict.train(table, expression=counts, endpoint="cts", **arguments_by_name)
        assert result.scores["cts"].tolist() == labels.map({"low": 0.5, "high": 0.99}).tolist()
    (tmp_path / "genes").write_text("MARCO")
    arguments = ["m.csv", "--out", "x", "--marker-genes", str(tmp_path / "genes")]
    assert command.make_context("train", arguments).params["marker_genes"].name == "genes"


def test_decision_tree_recovers_known_rule_with_rounded_cutoffs():
    grid = [(genes, rrna) for genes in (8_200, 9_700, 10_400, 15_000) for rrna in (5, 28, 33.5)]
    values = pd.DataFrame(grid * 3, columns=["detected_genes", "rrna_pct"], dtype=float)
    is_high = (values["detected_genes"] > 10_000) & (values["rrna_pct"] < 30)
    leaves = fit_decision_rules(fit_forest(values, is_high, seed=0)).dropna()
    assert leaves[["rule", "label", "low_samples"]].to_numpy().tolist() == [
        ["detected_genes ≤ 10,000", "low", 18],
        ["detected_genes > 10,000 and rrna_pct ≤ 30", "high", 0],
        ["detected_genes > 10,000 and rrna_pct > 30", "low", 6],
    ]


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda t: t[:24], {}, "at least 5 of low .* 4 low and 20 high"),
        (lambda t: t[:3], {}, "Too few samples"),
        (lambda t: t.drop(columns="unique_positions"), {}, "No endpoint .* --labels"),
        (lambda t: t.drop(columns=["gc_pct", "mito_pct"]), {}, "at least 2 metrics"),
        (lambda t: t.assign(cts="macrophage"), {}, "'cts' is read as an endpoint"),
        (lambda t: t, {"endpoint": "cts"}, "CTS needs a count matrix"),
        (lambda t: t, {"endpoint": "rin"}, "unknown"),
        (lambda t: t, {"markers": ["MARCO"]}, "both lists"),
        (lambda t: t, {"labels": pd.Series({"other": "low"})}, "none of the samples"),
        (lambda t: t, {"seed": -1}, "seed"),
    ],
)
def test_invalid_training_input_raises_input_error(change, settings, message):
    with pytest.raises(InputError, match=message):
        rnaverdict.train(change(make_minimal_table()[0]), **settings)


@pytest.mark.parametrize("file_name", ["scores.tsv", "verdicts.tsv"])
def test_neither_an_input_nor_other_results_are_overwritten(tmp_path, capsys, file_name):
    table, labels = make_minimal_table()
    table.to_csv(tmp_path / "m.csv", index=False)
    labels.to_csv(tmp_path / file_name)
    arguments = [tmp_path / "m.csv", "--labels", tmp_path / file_name, "--out", tmp_path]
    assert main(["train", *map(str, arguments)]) == 1
    assert "overwritten" in capsys.readouterr().err
    assert (tmp_path / file_name).read_text() == labels.to_csv()
