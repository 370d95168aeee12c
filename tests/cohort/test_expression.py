import os
import threading

import numpy as np
import pandas as pd
import pytest
from simulated_tables import make_count_table

import rnaverdict
from rnaverdict import InputError
from rnaverdict.cli import main
from rnaverdict.cohort.read import read_cohort

GENES = ("ENSG00000198804.2", "g2", "g3")
COUNTS = {"S1": (100, 300, 0), "S2": (10, 80, 10)}
HTSEQ_TOTALS = "__no_feature\t50\n__ambiguous\t5\n"
STAR_TOTALS = "N_unmapped\t7\t7\t7\nN_noFeature\t9\t999\t9\n"
COUNT_FILE_TEMPLATES = {
    "{}.htseq.txt": ("", "{gene}\t{count}\n", HTSEQ_TOTALS),
    "{}_ReadsPerGene.out.tab": (STAR_TOTALS, "{gene}\t{more}\t1\t{count}\n", ""),
    "{}/quant.genes.sf": ("Name\tLength\tTPM\tNumReads\n", "{gene}\t900\t1.5\t{count}.0\n", ""),
    "{}.genes.results": ("gene_id\tlength\texpected_count\n", "{gene}\t900\t{count}.00\n", ""),
    "{}.txt": (
        "# Program:featureCounts v2.0\nGeneid\tChr\tStart\tEnd\tStrand\tLength\tbam/{}.bam\n",
        "{gene}\t1\t10\t20\t+\t900\t{count}\n",
        "",
    ),
}


def read_expression_cohort(source):
    return read_cohort(None, expression=source)


def assert_derived_metrics(cohort):
    derived = cohort.metrics[["exonic_reads", "detected_genes", "mito_pct"]]
    assert derived.T.to_dict("list") == {"S1": [400, 2, 25], "S2": [100, 3, 10]}


@pytest.mark.parametrize("name", COUNT_FILE_TEMPLATES)
def test_directory_of_per_sample_count_files_is_read(tmp_path, name):
    header, line, footer = COUNT_FILE_TEMPLATES[name]
    for sample, counts in COUNTS.items():
        rows = (
            line.format(gene=g, count=n, more=n + 1) for g, n in zip(GENES, counts, strict=True)
        )
        path = tmp_path / name.format(sample)
        path.parent.mkdir(exist_ok=True)
        path.write_text(header.format(sample) + "".join(rows) + footer)
    assert_derived_metrics(read_expression_cohort(tmp_path))


@pytest.mark.parametrize(
    "header, row",
    [
        (
            "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\t"
            "star/S1.Aligned.sortedByCoord.out.bam\tstar/S2.Aligned.sortedByCoord.out.bam",
            "{}\t1\t10\t20\t+\t900\t{}\t{}",
        ),
        ('\t"rsem/S1.genes.results"\t"rsem/S2.genes.results"', '"{}"\t{}.00\t{}.00'),
        ("gene_id\ttranscript_id(s)\tS1\tS2", "{}\tt1,t2\t{}\t{}"),
        ("Name,S1,S2", "{},{},{}"),
        ("S1\tS2", "{}\t{}\t{}"),
    ],
)
def test_matrix_format_of_each_tool_is_read(tmp_path, header, row):
    rows = [row.format(*cells) for cells in zip(GENES, *COUNTS.values(), strict=True)]
    (tmp_path / "matrix.txt").write_text("\n".join([header, *rows]))
    assert_derived_metrics(read_expression_cohort(tmp_path / "matrix.txt"))


def test_lanes_are_summed_and_an_empty_column_is_an_empty_library():
    columns = {"A_S1_L001.bam": [5], "A_S1_L002.bam": [7], "B_S2_L001.bam": [0]}
    cohort = read_expression_cohort(pd.DataFrame(columns, ["g"]))
    assert cohort.counts.to_dict("list") == {"A_S1": [12]}
    assert cohort.metrics.at["B_S2", "status"] == "empty"


@pytest.mark.parametrize("text", ['gene,a\ng1,"1,187"\ng2,72\n', "gene;a\ng1;1.187\ng2;72\n"])
def test_counts_with_thousands_separators_are_parsed(tmp_path, text):
    (tmp_path / "counts.csv").write_text(text)
    assert list(read_expression_cohort(tmp_path / "counts.csv").counts["a"]) == [1187, 72]


def test_a_large_file_gives_the_same_counts_and_messages(tmp_path):
    counts = make_count_table(genes=4000).rename(index={"gene7": "NA"}).astype(float)
    counts.to_csv(tmp_path / "counts.csv")
    np.testing.assert_array_equal(
        read_expression_cohort(tmp_path / "counts.csv").counts.loc[counts.index], counts
    )
    counts.iloc[3000, 2] = np.nan
    counts.to_csv(tmp_path / "counts.csv")
    with pytest.raises(InputError, match="row 3002, sample 'S03'"):
        read_expression_cohort(tmp_path / "counts.csv")
    counts.to_csv(tmp_path / "counts.csv", na_rep="1e4004047157")
    with pytest.raises(InputError, match=r"row 3002.* too large"):
        read_expression_cohort(tmp_path / "counts.csv")


@pytest.mark.parametrize(
    "transform, has_zeros",
    [
        (lambda n: (n / n.sum() * 1e6).round(2), True),
        (lambda n: n / np.linspace(0.71, 1.33, n.shape[1]), True),
        (lambda n: np.log2(n / n.sum() * 1e6 + 1), False),
        (lambda n: np.log2((n + 0.5) / 30), False),
        (lambda n: np.log2(n + 40), False),
    ],
)
def test_normalized_values_are_not_classified_as_counts(transform, has_zeros):
    counts = make_count_table()
    cohort = read_expression_cohort(transform(counts))
    assert cohort.counts is None
    assert "not counts" in str(cohort.notices[0])
    assert cohort.metrics["exonic_reads"].isna().all()
    detected = (counts > 0).sum() if has_zeros else np.nan
    np.testing.assert_array_equal(cohort.metrics["detected_genes"], detected)
    np.testing.assert_allclose(cohort.abundance, counts / counts.sum() * 1e6, rtol=1e-5, atol=0.01)


def test_preview_counts_do_not_fill_library_metrics():
    metrics = pd.DataFrame(
        {"sample": list(COUNTS), "sequenced_reads": 1e6, "preview_reads": [10_000, None]}
    )
    counts = pd.DataFrame(COUNTS, GENES)
    detected = read_cohort(metrics, expression=counts).metrics["detected_genes"]
    assert pd.isna(detected["S1"])
    assert detected["S2"] == 3
    only_previews = read_cohort(metrics.assign(preview_reads=10_000), expression=counts)
    assert only_previews.metrics["detected_genes"].isna().all()


def test_rounded_tpm_is_not_classified_as_counts():
    counts = make_count_table()
    assert read_expression_cohort((counts / counts.sum() * 1e6).round()).counts is None


def test_normalized_values_round_trip_through_abundance_file(tmp_path):
    np.log2(make_count_table() + 1).to_csv(tmp_path / "vst.csv")
    for arguments in (
        ["--expression", tmp_path / "vst.csv", "--out", "a"],
        [tmp_path / "a", "--out", "b"],
    ):
        arguments[-1] = tmp_path / arguments[-1]
        assert main(["judge", *map(str, arguments), "--no-report"]) == 0
    assert not (tmp_path / "a/counts.tsv").exists()
    for name in ("abundance.tsv", "metrics.tsv", "verdicts.tsv"):
        assert (tmp_path / "a" / name).read_text() == (tmp_path / "b" / name).read_text()


def test_real_estimated_counts_are_classified_as_counts(real_data):
    cohort = read_expression_cohort(real_data / "counts/tb_paired/counts.tsv.gz")
    assert cohort.counts.shape[1] == 20


def test_tables_are_read_from_named_pipes(tmp_path):
    counts = make_count_table()
    metrics = pd.DataFrame({"sequenced_reads": 1e7}, counts.columns.rename("sample"))
    for name, table in (("metrics", metrics), ("counts", counts)):
        os.mkfifo(tmp_path / name)
        threading.Thread(target=(tmp_path / name).write_text, args=[table.to_csv()]).start()
    result = rnaverdict.judge(
        tmp_path / "metrics", expression=tmp_path / "counts", reference=metrics
    )
    assert list(result.metrics["detected_genes"]) == list((counts > 0).sum())


def test_totals_column_is_dropped_but_sample_named_total_is_preserved():
    counts = pd.DataFrame({"Start": [1, 20], "GC": [3, 40], "Total": [4, 60]}, ["g1", "g2"])
    assert list(read_expression_cohort(counts).counts) == ["Start", "GC"]
    assert list(read_expression_cohort(counts.assign(Total=[9, 9])).counts) == [
        "Start",
        "GC",
        "Total",
    ]
