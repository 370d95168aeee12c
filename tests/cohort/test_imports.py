import json
import shutil

import numpy as np
import pandas as pd
import pytest

import rnaverdict
from rnaverdict import InputError
from rnaverdict.cli import main
from rnaverdict.cohort.importers.tools import ToolTable, load_tool_mappings
from rnaverdict.cohort.read import read_cohort

STAR_HEADER = "Sample,total_reads,uniquely_mapped,multimapped\n"
FASTQC_HEADER = "Sample,Total Sequences,%GC,avg_sequence_length\n"
RAMP = [[0, 1], [99, 100]]
STUDIES = (
    *("heart_failure", "macrophage_tb", "malaria_blood", "mouse_kidney", "platelets"),
    *("salmon_only", "solanaceae_fruit", "turbot_skin"),
)


def write_multiqc_data(directory, **tables):
    directory.mkdir(parents=True, exist_ok=True)
    for name, text in tables.items():
        (directory / f"multiqc_{name}.txt").write_text(text.replace(",", "\t"))
    return directory


def read_multiqc_tables(tmp_path, **tables):
    return read_cohort(write_multiqc_data(tmp_path / "multiqc_data", **tables))


@pytest.mark.parametrize("study", STUDIES)
def test_real_study_metrics_match_published_tables(real_data, study):
    directory = real_data / "cohorts" / study
    expected = pd.read_csv(directory / "metrics.tsv", sep="\t", index_col=0).select_dtypes("number")
    metrics = read_cohort(directory / "original").metrics
    assert set(metrics.index) == set(expected.index)
    # Counts in lab-specific columns; another definition; a fraction of only the larger contigs.
    skipped = {
        "macrophage_tb": ["sequenced_reads", "post_trim_reads", "aligned_pct"],
        "mouse_kidney": ["rrna_sequence_pct"],
        "malaria_blood": ["mito_pct"],
    }
    for name in expected.columns.intersection(metrics.columns).drop(skipped.get(study, [])):
        np.testing.assert_allclose(metrics.loc[expected.index, name], expected[name], rtol=0.005)


def test_legacy_json_matches_data_directory_and_adds_plot_metrics(real_data):
    json_metrics = read_cohort(real_data / "tool_outputs/multiqc_json/multiqc_data.json").metrics
    directory_metrics = read_cohort(real_data / "cohorts/platelets/original").metrics
    shared_columns = [
        "sequenced_reads",
        "post_trim_reads",
        "unique_reads",
        "exonic_reads",
        "intronic_pct",
    ]
    pd.testing.assert_frame_equal(json_metrics[shared_columns], directory_metrics[shared_columns])
    assert json_metrics["base_quality"].between(30, 40).all()


def test_real_logs_are_joined_with_expected_values(real_data, tmp_path):
    for name in ("star_logs", "hisat2", "rnaseqc2"):
        shutil.copytree(real_data / "tool_outputs" / name, tmp_path / name)
    # Logs with the same name, distinguished by their directories.
    for sample in ("x_quality1", "x_quality2"):
        (tmp_path / sample).mkdir()
        shutil.copy(next(tmp_path.glob("star_logs/179*")), tmp_path / sample / "Log.final.out")
    metrics = read_cohort(tmp_path).metrics
    assert len(metrics) == 6 + 5 + 2 + 2
    assert metrics.at["179_F_CB2YGANXX_ATCACG_L001", "exonic_reads"] == 7138780
    pairs = metrics.loc["examp_hisat2_newSummary-PE"]
    assert list(pairs[["layout", "unique_reads", "aligned_pct"]]) == ["paired", 641, 86.2]
    assert metrics.at["downsampled", "post_trim_reads"] == 5568130 / 2
    assert metrics.at["x_quality2", "unique_reads"] == 19942746


def test_all_mapping_expressions_evaluate():
    for tool in load_tool_mappings().values():
        fields = tool.fields - {"mates", "reads", *tool.figures} | tool.fields & {*tool.figures}
        rows = pd.DataFrame(np.random.default_rng(0).random((50, len(fields))), columns=[*fields])
        assert ToolTable(tool, rows).compute_metrics().columns.isin(tool.figures).sum() == len(
            tool.figures
        )


def test_mates_are_averaged_and_lanes_summed(tmp_path):
    rows = [
        f"{sample}_S1_L00{lane}_R{mate}_001,{reads},{gc + mate},75\n"
        for sample in "AB"
        for lane, reads, gc in ((1, 3000, 40), (2, 1000, 48))
        for mate in (1, 2)
    ]
    metrics = read_multiqc_tables(
        tmp_path,
        fastqc=FASTQC_HEADER + "".join(rows),
        star=STAR_HEADER + "A,3600,1800,0\nB,9,9,0\n",
    )
    row = metrics.metrics.loc["A"]
    assert list(row[["layout", "sequenced_reads", "post_trim_pct"]]) == ["paired", 4000, 90]
    assert row["gc_pct"] == 43.5


def test_unlabeled_fastqc_run_with_shorter_reads_is_post_trim(tmp_path):
    cohort = read_multiqc_tables(
        tmp_path, fastqc=FASTQC_HEADER + "A,800,44,70\n", fastqc_1=FASTQC_HEADER + "A,1000,50,75\n"
    )
    row = cohort.metrics.loc["A"]
    assert list(row[["sequenced_reads", "post_trim_reads", "gc_pct"]]) == [1000, 800, 44]


@pytest.mark.parametrize(
    "text",
    [
        "Sample,STAR_uniquely_mapped,Picard_PERCENT_DUPLICATION\nA,2000000,0.008\n",
        "Sample,STAR_mqc-generalstats-star-uniquely_mapped,"
        "Picard: Mark Duplicates_mqc-generalstats-picard_mark_duplicates-PERCENT_DUPLICATION\n"
        "A,2000000.0,0.008\n",
        "Sample,star-uniquely_mapped,picard_mark_duplicates-PERCENT_DUPLICATION\nA,2.0,0.8\n",
    ],
)
def test_general_stats_of_each_version_are_read_under_any_file_name(tmp_path, text):
    (tmp_path / "qc.csv").write_text(text)
    for source in (tmp_path / "qc.csv", pd.read_csv(tmp_path / "qc.csv")):
        row = read_cohort(source).metrics.loc["A"]
        assert list(row[["unique_reads", "duplicate_pct"]]) == pytest.approx([2e6, 0.8])


def test_mate_counts_are_converted_to_fragments(tmp_path):
    cohort = read_multiqc_tables(
        tmp_path,
        star=STAR_HEADER + "A,1000,900,0\n",
        featureCounts="Sample,Assigned,Unassigned_NoFeatures,Unassigned_Ambiguity\nA,800,990,10\n",
        general_stats="Sample,fastp_filtering_result_passed_filter_reads,fastp_pct_surviving\n"
        "A,2000,80\n",
    )
    row = cohort.metrics.loc["A"]
    assert list(row[["sequenced_reads", "post_trim_reads", "exonic_reads"]]) == [1250, 1000, 400]


def test_bam_without_unaligned_reads_has_no_aligned_pct(tmp_path):
    header = "Sample,raw_total_sequences,reads_mapped,reads_paired\n"
    metrics = read_multiqc_tables(
        tmp_path, samtools_stats=header + "A,200,200,200\nB,200,150,200\n"
    ).metrics
    np.testing.assert_array_equal(metrics["aligned_pct"], [np.nan, 75])


def test_metric_definitions_are_not_mixed_within_cohort(tmp_path):
    names = "ABCDEF"
    cohort = read_multiqc_tables(
        tmp_path,
        star=STAR_HEADER + "".join(f"{name},100,80,10\n" for name in names[:-1]),
        salmon="Sample,num_processed,num_mapped,percent_mapped\n"
        + "".join(f"{name},100,40,40\n" for name in names),
    )
    np.testing.assert_array_equal(cohort.metrics["aligned_pct"], [*[90] * 5, np.nan])
    assert cohort.measurement["sources"]["aligned_pct"]["tool"] == "STAR"
    assert tuple(map(str, cohort.notices)) == ("There is no output of STAR for 'F'.",)


def test_baseline_from_another_tool_sets_no_limit(tmp_path):
    def write_run(name, header, values):
        rows = "".join(f"S{n},{values}\n" for n in range(6))
        return write_multiqc_data(tmp_path / name, **{name: header + rows})

    star = write_run("star", STAR_HEADER, "30000000,28000000,1000000")
    salmon = write_run("salmon", "Sample,num_processed,num_mapped,percent_mapped\n", "3e7,15e6,50")
    result = rnaverdict.judge(salmon, reference=star)
    assert set(result.verdicts["verdict"]) == {"PASS"}
    assert any("Aligned (Salmon, STAR)" in notice for notice in result.notices)


@pytest.mark.parametrize(
    "other",
    [
        {"fastqc": FASTQC_HEADER + "SRR1,9,50,75\n"},
        {"picard_dups": "Sample,PERCENT_DUPLICATION\nSRR1,0.2\n"},
    ],
)
def test_unmatched_rows_add_no_samples(tmp_path, other):
    cohort = read_multiqc_tables(tmp_path, star=STAR_HEADER + "liver,9,9,0\n", **other)
    assert list(cohort.metrics.index) == ["liver"]
    assert "'SRR1', match none of 'liver'" in str(cohort.notices[0])


def test_corrupt_table_is_reported_and_other_tables_are_read(tmp_path):
    directory = write_multiqc_data(
        tmp_path, star=STAR_HEADER + "A,9,9,0\n", fastqc=FASTQC_HEADER + "A,9,50,75,7,7\nB\n"
    )
    (directory / "multiqc_data.json").write_text('{"report_saved')
    cohort = read_cohort(directory)
    assert cohort.metrics.at["A", "unique_reads"] == 9
    assert ["multiqc_fastqc.txt" in str(cohort.notices[0]), "JSON" in str(cohort.notices[1])] == [
        True,
        True,
    ]


@pytest.mark.parametrize(
    "plot",
    [
        {"plot_type": "xy_line", "datasets": [[{"name": "A", "data": RAMP}]]},
        {"plot_type": "line", "datasets": [{"lines": [{"name": "A", "pairs": RAMP}]}]},
    ],
)
def test_gene_body_curve_is_read_from_json_plot(tmp_path, plot):
    json_data = {"report_saved_raw_data": {}, "report_plot_data": {"picard_rna_coverage": plot}}
    (tmp_path / "multiqc_data.json").write_text(json.dumps(json_data))
    row = read_cohort(tmp_path).metrics.loc["A"]
    assert list(row[["gene_body_auc", "gene_body_bias"]]) == pytest.approx([0.5, 2500 / 5050])


def test_nf_core_directory_with_counts_round_trips(tmp_path):
    results = tmp_path / "results"
    rows = "1-a,1000,500,400\nb,1000,500,400\n"
    write_multiqc_data(results / "multiqc/star_salmon/multiqc_report_data", star=STAR_HEADER + rows)
    (results / "pipeline_info").mkdir()
    for tool, count in (("salmon", 1), ("star_salmon", 600.5)):
        (results / tool).mkdir()
        (results / tool / "salmon.merged.gene_counts.tsv").write_text(
            f"gene_id\tgene_name\tX1.a\tb\ng1\tMT-CO1\t199\t0\ng2\tACTB\t{count}\t7\ng3\tX\t0.5\t1\n"
        )
    for source, output_directory in (
        (results, results / "a"),
        (results, results / "a"),
        (results / "a", "b"),
    ):
        assert (
            main(["judge", str(source), "--out", str(tmp_path / output_directory), "--no-report"])
            == 0
        )
    assert (results / "a/metrics.tsv").read_text() == (tmp_path / "b/metrics.tsv").read_text()
    row = read_cohort(tmp_path / "b").metrics.loc["1-a"]
    assert list(row[["exonic_reads", "mito_pct", "detected_genes"]]) == [800, 24.875, 3]


def test_picard_columns_in_metric_table_are_imported():
    table = pd.DataFrame(
        {"sample": ["a_sorted"], "sequenced_reads": 9, "PERCENT_DUPLICATION": 0.25}
        | {"MEDIAN_CV_COVERAGE": 0.6, "MEDIAN_INSERT_SIZE": 180, "PCT_MRNA_BASES": 0.7}
    )
    row = read_cohort(table).metrics.loc["a_sorted"]
    names = ["duplicate_pct", "median_cv_coverage", "insert_size", "exonic_pct"]
    assert list(row[names]) == pytest.approx([25, 0.6, 180, 70])


def test_input_without_known_metrics_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"'RIN', 'Mapped'\. Name the columns like sequenced_"):
        read_cohort(pd.DataFrame({"sample": ["a"], "RIN": 8, "Mapped": 90}))
    (tmp_path / "multiqc_report.html").write_text("<html>")
    with pytest.raises(InputError, match="not its HTML report"):
        read_cohort(tmp_path)


def test_percent_column_does_not_match_count_field_by_suffix(tmp_path):
    header = "featurecounts-Assigned,featurecounts-percent_assigned,biotype_counts-percent_rRNA"
    row = read_multiqc_tables(
        tmp_path, general_stats=f"Sample,{header}\nA,26.5,80.3,12\n"
    ).metrics.loc["A"]
    assert list(row[["exonic_reads", "rrna_pct"]]) == [26_500_000, 12]


def test_screening_run_of_aligner_is_dropped(tmp_path):
    runs = ("star", "star_host", "star_downsampled")
    header = ",".join(f"{run}-uniquely_mapped,{run}-total_reads" for run in runs)
    star = read_multiqc_tables(
        tmp_path / "a", general_stats=f"Sample,{header}\nA,8.1,9,1,10,0.5,1\n"
    )
    assert star.metrics.at["A", "unique_pct"] == 90
    rows = "".join(f"rrna_{s},100,3\ngenome_{s},100,95\n" for s in "AB")
    bowtie2 = "Sample,unpaired_total,overall_alignment_rate\n" + rows
    cohort = read_multiqc_tables(
        tmp_path, bowtie2=bowtie2, fastqc=FASTQC_HEADER + "A,100,50,75\nB,100,50,75\n"
    )
    assert cohort.metrics["aligned_pct"].to_dict() == {"A": 95, "B": 95}


def test_post_trim_reads_from_rounded_pct_are_capped_at_sequenced_reads(tmp_path):
    header = "Sample,STAR_uniquely_mapped,STAR_uniquely_mapped_percent,FastQC_total_sequences\n"
    cohort = read_multiqc_tables(tmp_path, general_stats=header + "A,4242116,13.25,32014064\n")
    assert cohort.metrics.at["A", "post_trim_reads"] == 32014064


def test_bowtie2_under_rsem_has_no_unique_pct(tmp_path):
    bowtie2 = "Sample,paired_total,paired_aligned_one,overall_alignment_rate\nA,100,20,80\n"
    row = read_multiqc_tables(
        tmp_path, bowtie2=bowtie2, rsem="Sample,Alignable,Total\nA,80,100\n"
    ).metrics.loc["A"]
    np.testing.assert_array_equal(list(row[["unique_pct", "aligned_pct"]]), [np.nan, 80])


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [((5688590, 7000001), {"KO": 9e6, "WT": 8e6}), ((5688590, 5688590), {"KO": -1, "WT": -1})],
)
def test_renamed_libraries_are_joined_only_by_unique_read_count(tmp_path, sizes, expected):
    trimmed = f"SRR1,8000000,{sizes[0]}\nSRR2,9000000,{sizes[1]}\n"
    cohort = read_multiqc_tables(
        tmp_path,
        trimmomatic="Sample,input_reads,surviving\n" + trimmed,
        star=STAR_HEADER + f"WT,{sizes[0]},9,0\nKO,{sizes[1]},9,0\n",
    )
    assert cohort.metrics["sequenced_reads"].astype(float).fillna(-1).to_dict() == expected
    assert "SRR1" in str(cohort.notices[0])


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ({"fastqc": FASTQC_HEADER + "A.R1,9,50,75\nA.R2,9,50,75\nB.R1,8,50,75\n"}, ["A", "B"]),
        ({"fastqc": FASTQC_HEADER + "A_1,9,50,75\nA_2,9,50,75\nB_1,8,50,75\n"}, ["A", "B_1"]),
        ({"star": STAR_HEADER + "A_1_val_1,9,9,0\nB_1_val_1,9,9,0\n"}, ["A", "B"]),
        ({"salmon": "Sample,num_mapped\nA_1_quant,9\nA_2_quant,9\n"}, ["A_1", "A_2"]),
    ],
)
def test_library_name_excludes_file_suffixes(tmp_path, tables, expected):
    assert list(read_multiqc_tables(tmp_path, **tables).metrics.index) == expected


@pytest.mark.parametrize("named", ["", "A,500001,400000,0\nB,600001,400000,0\n"])
def test_cluster_job_logs_add_no_samples(tmp_path, named):
    jobs = "slurm-71,500001,400000,0\nslurm-72,600001,400000,0\n"
    fastqc = FASTQC_HEADER + "A,500001,50,75\nB,600001,50,75\n"
    metrics = read_multiqc_tables(tmp_path, star=STAR_HEADER + named + jobs, fastqc=fastqc).metrics
    assert metrics["post_trim_reads"].to_dict() == {"A": 500001, "B": 600001}


def test_counts_with_identical_bam_names_are_named_by_directory(tmp_path):
    for sample, count in (("WT", 5), ("KO", 7)):
        (tmp_path / sample).mkdir()
        (tmp_path / sample / "counts.txt").write_text(
            f"# Program:featureCounts\nGeneid\tLength\tstar/Aligned.out.bam\ng1\t900\t{count}\n"
        )
    metrics = read_cohort(None, expression=tmp_path).metrics
    assert metrics["exonic_reads"].to_dict() == {"KO": 7, "WT": 5}


def test_logs_overwritten_by_multiqc_are_rejected(tmp_path):
    with pytest.raises(InputError, match="run MultiQC with --dirs"):
        read_multiqc_tables(
            tmp_path, star=STAR_HEADER + "star,9,9,0\n", fastqc=FASTQC_HEADER + "reads_1,9,50,75\n"
        )


def test_blank_row_of_rnaverdict_table_has_status_empty(tmp_path):
    metrics = read_multiqc_tables(tmp_path, rnaverdict="Sample,unique_reads\nA,9\nB,\n").metrics
    assert list(metrics["status"]) == ["measured", "empty"]


def test_legacy_fastp_stats_with_fastqc_of_one_mate_imply_paired_layout(tmp_path):
    fields = ("filtering_result_passed_filter_reads", "after_filtering_gc_content", "pct_surviving")
    header = ",".join(f"fastp_mqc-generalstats-fastp-{name}" for name in fields)
    cohort = read_multiqc_tables(
        tmp_path,
        general_stats=f"Sample,{header}\nA,1600,0.52,80\n",
        fastqc=FASTQC_HEADER + "A,1000,50,75\n",
    )
    row = cohort.metrics.loc["A"]
    assert list(row[["layout", "sequenced_reads", "gc_pct"]]) == ["paired", 1000, 52]


@pytest.mark.parametrize(
    ("sizes", "layout"), [((3000, 3000, 1000, 1000), ["paired"]), ((1500, 1400, 600, 500), [])]
)
def test_numbered_files_are_parsed_as_lanes_and_mates(tmp_path, sizes, layout):
    rows = "".join(f"A_{number},{size},50,75\n" for number, size in enumerate(sizes, start=1))
    metrics = read_multiqc_tables(
        tmp_path, fastqc=FASTQC_HEADER + rows, star=STAR_HEADER + "A,3600,1800,0\n"
    ).metrics
    assert metrics["sequenced_reads"].to_dict() == {"A": 4000}
    assert list(metrics["layout"].dropna()) == layout


@pytest.mark.parametrize("cell", ["about 9", "9 M", "inf", "1e4004047157"])
def test_unparsable_number_is_reported(tmp_path, cell):
    cohort = read_multiqc_tables(
        tmp_path, star=STAR_HEADER + f"A,{cell},9,0\n", fastqc=FASTQC_HEADER + "A,10,50,75\n"
    )
    assert f"total_reads of 'A' is {cell!r}" in str(cohort.notices[0])
    (tmp_path / "qc.csv").write_text(STAR_HEADER + f"A,{cell},9,0\n")
    with pytest.raises(InputError, match=rf"qc\.csv.* {cell!r}"):
        read_cohort(tmp_path / "qc.csv")


def test_contaminant_in_rnaverdict_multiqc_table_warns(tmp_path):
    own_table = (
        "Sample,sequenced_reads,aligned_pct,contaminant_pct\nA,30000000,95,0\nB,30000000,95,3\n"
    )
    verdicts = rnaverdict.judge(
        write_multiqc_data(tmp_path / "multiqc_data", rnaverdict=own_table)
    ).verdicts
    assert list(verdicts["verdict"]) == ["PASS", "WARN"] and verdicts["causes"][1] == "foreign"


def test_picard_question_mark_is_nan_in_decimal_comma_table(tmp_path):
    (tmp_path / "qc.csv").write_text("Sample;PERCENT_DUPLICATION\nA;0,25\nB;?\n")
    duplicates = read_cohort(tmp_path / "qc.csv").metrics["duplicate_pct"]
    np.testing.assert_array_equal(duplicates, [25, np.nan])


def test_out_of_range_metric_is_reported(tmp_path):
    cohort = read_multiqc_tables(tmp_path, fastqc=FASTQC_HEADER + "A,10,150,75\nB,10,50,75\n")
    assert tuple(map(str, cohort.notices)) == (
        "FastQC gives 'A' an impossible figure for 'GC content', so it is NA.",
    )


def test_generic_log_names_add_no_samples(tmp_path):
    featurecounts_table = "Sample,Assigned\nA,5\nB,5\nC,5\n"
    cohort = read_multiqc_tables(
        tmp_path, star=STAR_HEADER + ".,9,9,0\nreads,9,9,0\n", featureCounts=featurecounts_table
    )
    assert list(cohort.metrics.index) == ["A", "B", "C"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FASTQC_HEADER + "Undetermined_S0_R1_001,9,50,75\n", "libraries themselves"),
        ("STAR_uniquely_mapped,STAR_total_reads\n800,900\n", "no column is named 'sample'"),
    ],
)
def test_table_without_libraries_is_rejected(tmp_path, text, message):
    (tmp_path / "qc.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_cohort(tmp_path / "qc.csv")


def test_single_generic_log_name_is_reported(tmp_path):
    assert (
        "MultiQC kept only one"
        in read_multiqc_tables(tmp_path, star=STAR_HEADER + "fast,9,9,0\n").notices[0].message
    )


@pytest.mark.parametrize(
    ("assigned", "percent", "unique", "expected"),
    [
        (900, 43, 920, 450),  # 2,093 records: mates, though fewer were assigned than sequenced
        (120, 50, 120, 60),  # 240 records: the mates of the few that aligned
        (1100, 93, 900, 1100),  # 1,183 records: fragments and their other alignments
        (400, 40, 550, 400),
    ],
)
def test_featurecounts_mate_counting_is_detected_in_general_stats(
    tmp_path, assigned, percent, unique, expected
):
    header = "featureCounts_Assigned,featureCounts_percent_assigned,STAR_uniquely_mapped"
    table = f"Sample,{header},STAR_total_reads\nA,{assigned},{percent},{unique},1000\n"
    assert (
        read_multiqc_tables(tmp_path, general_stats=table).metrics.at["A", "exonic_reads"]
        == expected
    )


def test_an_undetermined_row_beside_fastqc_rows_without_read_lengths_is_excluded(tmp_path):
    table = "Sample,STAR_uniquely_mapped,FastQC_total_sequences\nA,8,\nA_1,,9\nUndetermined_S0,,7\n"
    metrics = read_multiqc_tables(tmp_path, general_stats=table).metrics
    assert metrics["sequenced_reads"].to_dict() == {"A": 9}
