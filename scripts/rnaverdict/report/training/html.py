"""The training report."""

from pathlib import Path

from rnaverdict.report.page import embed_figure, write_page
from rnaverdict.report.training import effects, figures
from rnaverdict.report.training.plotting import get_column_title, use_report_style
from rnaverdict.training.labeling import STRINGENCIES
from rnaverdict.training.result import TrainResult
from rnaverdict.verdict.endpoints import ENDPOINTS

MAX_LISTED_PAIRS = 10


def write_report(result: TrainResult, path: Path) -> None:
    """Write the report of `result` to `path`; the template plots what has data."""
    performance, main_model_query = result.performance, f"model == '{result.name}'"
    forests = performance.query("predictor == 'forest'")
    single_metrics = performance.query(
        f"{main_model_query} and predictor not in ['forest', 'decision_tree']"
    )
    misclassified = result.scores.query(
        "label == 'low' and oob_score >= 0.5 or label == 'high' and oob_score < 0.5"
    )
    with use_report_style():
        write_page(
            "training.html",
            path,
            result=result,
            cutoffs=STRINGENCIES,
            endpoints=ENDPOINTS,
            get_column_title=get_column_title,
            embed=embed_figure,
            figures=figures,
            effects=effects,
            forests=forests.set_index(["model", "labels", "evaluation"]).to_dict("index"),
            best_alone=single_metrics.nlargest(1, "auc").dropna(subset="auc").to_dict("records"),
            tree=performance.query(f"{main_model_query} and predictor == 'decision_tree'").iloc[0],
            leaves=result.rules.query(main_model_query).dropna(subset="label").to_dict("records"),
            batches=result.batches.query(main_model_query).to_dict("records"),
            pairs=result.interactions.query(f"rank <= {MAX_LISTED_PAIRS}").groupby("rank"),
            disagreeing=misclassified.sort_values("oob_score"),
            families=set(result.correlations["family"]),
        )
