"""Property test: any table yields complete results and reports, or an InputError."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from rnaverdict import InputError
from rnaverdict.report.bulk import write_reports
from rnaverdict.report.bulk.results import read_results
from rnaverdict.schema.metrics import MEASURED_METRICS, METRICS
from rnaverdict.verdict.results_writer import judge_files

NAMES = ["NA", "007", "sample", 'a"b', "1e5", "True", "gene_id", "é x"]
VALUES = {
    "count": [0, 1, 40, 20_000_000, 10**12],
    "percent": [0, 1e-5, 2, 50, 100],
    "fraction": [0, 0.5, 1],
    "phred": [0, 36],
    "index": [-1, 0, 0.5, 1, 9],
}
CHOICES = {name: VALUES[METRICS[name].unit] for name in MEASURED_METRICS} | {
    **{name: ["01", "1", "a b"] for name in ("batch", "group", "run", "subject")},
    "protocol": ["full_length", "three_prime"],
    "status": ["measured", "measured", "empty", "failed"],
    "library_type": ["small_rna"],
    "RIN": [1, 8.5, 1e300],
    "verdict": ["True", "007"],
}


@st.composite
def draw_tables(draw):
    samples = NAMES[: draw(st.integers(1, len(NAMES)))]

    def draw_column(values):
        return draw(st.lists(st.sampled_from(values), min_size=len(samples), max_size=len(samples)))

    names = draw(st.sets(st.sampled_from(sorted(CHOICES)), min_size=1, max_size=12))
    metrics = {"sample": samples} | {
        name: draw_column([*CHOICES[name], None]) for name in sorted(names)
    }
    counts = np.outer(np.arange(draw(st.sampled_from([1, 30]))) + 1, draw_column([0, 1, 1000]))
    expression = pd.DataFrame(counts, columns=samples).rename(index="g{}".format)
    return pd.DataFrame(metrics), draw(st.sampled_from([None, expression]))


@settings(max_examples=12)
@given(draw_tables())
def test_any_table_is_reported_or_raises_input_error(tmp_path_factory, tables):
    metrics, expression = tables
    output_directory = tmp_path_factory.mktemp("any")
    try:
        judge_files(metrics, output_directory, {"expression": expression}, report=write_reports)
    except InputError:
        assert not any(output_directory.iterdir())
        return
    results = read_results(output_directory)
    assert list(results.verdicts.index) == list(results.metrics.index) == list(metrics["sample"])
    for label in metrics.filter(["batch", "group", "run"]):
        assert list(results.metrics[label].dropna()) == list(metrics[label].dropna())
