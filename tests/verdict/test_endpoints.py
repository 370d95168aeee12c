import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr
from simulated_tables import make_count_table

from rnaverdict import InputError
from rnaverdict.cohort.metric_table import read_metrics
from rnaverdict.readers.gene_lists import read_gene_list
from rnaverdict.schema.files import RESOURCES
from rnaverdict.verdict.endpoints import compute_endpoints

IDS = ["ENSG01.5", "ENSG02.1", "ENSG03.2", "ENSG04.9"]
GENES = pd.DataFrame({"gene_name": ["MARCO", "FABP4", "CD3E", "ACTB"]}, IDS)
COUNTS = pd.DataFrame({"a": [100, 80, 10, 999], "b": [0, 0, 7, 5], "c": [0, 0, 0, 5]}, IDS)


def make_metrics(samples, **columns):
    return read_metrics(pd.DataFrame({"sample": list(samples), **columns}))


def compute_log_cpm(counts):
    return np.log2(counts / counts.sum() * 1e6 + 1)


def test_msc_is_the_correlation_with_the_mean_of_measured_samples():
    counts = make_count_table(5)
    expected = [
        pearsonr(compute_log_cpm(counts)[s], compute_log_cpm(counts).mean(axis=1))[0]
        for s in counts
    ]
    actual = compute_endpoints(make_metrics([*counts, "zeros", "absent"]), counts.assign(zeros=0))[
        "msc"
    ]
    assert actual.tolist() == pytest.approx([*expected, np.nan, np.nan], nan_ok=True)


def test_single_sample_msc_requires_baseline():
    counts, baseline = make_count_table(1), make_count_table(6, seed=1)
    expected = pearsonr(compute_log_cpm(counts)["S01"], compute_log_cpm(baseline).mean(axis=1))[0]
    assert compute_endpoints(make_metrics(counts), counts)["msc"].isna().all()
    actual = compute_endpoints(make_metrics(counts), counts, baseline_counts=baseline[::-1])
    assert actual["msc"].tolist() == pytest.approx([expected])


def test_ugp_ranges_from_0_to_1_including_previews():
    metrics = make_metrics(
        "abcdef",
        unique_positions=[0, 1_000, 5_000_000, None, 1_000, 1_000],
        sequenced_reads=9_000,
        preview_reads=[None] * 4 + [2_000, 9_000],
    )
    actual = compute_endpoints(metrics, None, ugp_limit=1_000_000)["ugp"]
    assert actual.tolist() == pytest.approx([0, 0.5, 1, np.nan, 0.5, 0.5], nan_ok=True)


def test_cts_matches_genes_by_name_or_by_id_without_its_version():
    gene_lists = {"markers": ["Marco", "ENSG02", "not_annotated"], "contaminants": ["ENSG03.7"]}
    actual = compute_endpoints(make_metrics(COUNTS), COUNTS, genes=GENES, **gene_lists)["cts"]
    assert actual.tolist() == pytest.approx([90 / (90 + 10), 0, np.nan], nan_ok=True)
    assert compute_endpoints(make_metrics(COUNTS), COUNTS, genes=GENES)["cts"].isna().all()


def test_the_example_lists_give_a_cts():
    gene_lists = {
        kind: read_gene_list(RESOURCES / "markers" / f"alveolar_macrophage_{kind}.tsv")
        for kind in ("markers", "contaminants")
    }
    assert (
        compute_endpoints(make_metrics(COUNTS), COUNTS, genes=GENES, **gene_lists)["cts"]["a"]
        == 0.9
    )


@pytest.mark.parametrize(
    ("contaminants", "message"), [(["Cd3x"], "No contaminant gene"), (["ENSG01"], "both a marker")]
)
def test_invalid_gene_lists_are_rejected(contaminants, message):
    with pytest.raises(InputError, match=message):
        compute_endpoints(
            make_metrics(COUNTS), COUNTS, genes=GENES, markers=["MARCO"], contaminants=contaminants
        )
