import zipfile
from dataclasses import replace

import numpy as np
import pytest

from rnaverdict.measure import tool_outputs
from rnaverdict.measure.alignments import AlignmentScan
from rnaverdict.measure.alignments.full_depth import CopyEstimate
from rnaverdict.measure.sample_metrics import build_record
from rnaverdict.schema.errors import InputError
from rnaverdict.schema.metrics import MEASURED_METRICS
from rnaverdict.schema.record import ReadStats, ReadSummary

READS = ReadSummary(
    paired=True,
    fragments=1250,
    raw=[ReadStats(1250, 1, 10), ReadStats(1250, 3, 20)],
    trimmed=[ReadStats(1000, 0, 1, 36, 40), ReadStats(1000, 1, 2, 34, 44)],
    metrics={"rrna_sequence_pct": 7},
)
SCAN = AlignmentScan(
    paired=True,
    fragments=900,
    unmapped=0,
    unique=800,
    multimapped=100,
    rrna_unique=8,
    rrna_all=90,
    intronic=80,
    intergenic=40,
    sense=30,
    antisense=570,
    unannotated={},
    position_copies=[0, 600, 100, 0],
    duplicates=225,
    duplicate_fraction=0.25,
    counts={"reverse": np.array([300, 60, 240, 0]), "unstranded": np.array([1, 1, 1, 1])},
    gene_body=np.repeat([10, 30], 50),
    gene_body_bias=0.5,
    median_cv_coverage=0.4,
    median_pair_span=180,
    median_read_length=50,
)


@pytest.fixture
def features(tmp_path):
    rows = [
        "gene_id gene_name biotype is_mito is_rrna is_rpl",
        "a HBB protein_coding false false false",
        "m m NA true false false",
        "r r protein_coding false false true",
        "z z lncRNA false false false",
    ]
    (tmp_path / "genes.tsv").write_text("\n".join(rows).replace(" ", "\t"))
    return tmp_path


def test_record_metrics_match_precomputed_values(features):
    record = build_record(READS, SCAN, features)
    assert (record.status, record.layout, record.strandedness) == ("measured", "paired", "reverse")
    assert set(record.metrics) <= set(MEASURED_METRICS)
    assert record.metrics == pytest.approx(
        {
            "sequenced_reads": 1250,
            "post_trim_reads": 1000,
            "post_trim_pct": 80,
            "overrepresented_pre_pct": 2,
            "overrepresented_post_pct": 0.5,
            "adapter_pre_pct": 15,
            "adapter_post_pct": 1.5,
            "base_quality": 35,
            "gc_pct": 42,
            "unique_reads": 800,
            "unique_pct": 80,
            "aligned_pct": 90,
            "multimapped_pct": 10,
            "rrna_reads": 8,
            "rrna_pct": 1,
            "rrna_all_pct": 10,
            "rrna_sequence_pct": 7,
            "duplicate_pct": 25,
            "unique_positions": 700,
            "sense_fraction": 0.05,
            "exonic_reads": 600,
            "exonic_pct": 75,
            "intronic_pct": 10,
            "intergenic_pct": 5,
            "mito_pct": 10,
            "rpl_pct": 40,
            "detected_genes": 3,
            "gene_body_auc": 0.5,
            "gene_body_bias": 0.5,
            "median_cv_coverage": 0.4,
            "insert_size": 180,
            "globin_pct": 50,
            "spike_in_pct": None,
            "top_genes_pct": 100,
        }
    )
    assert record.arrays["biotypes"] == {
        "biotype": ["protein_coding", "unspecified"],
        "fragments": [540, 60],
        "pct": [90, 10],
    }
    # At half the depth, half of 600 single positions are left, and three quarters of 100 double.
    curve = list(zip(*record.arrays["saturation"].values(), strict=True))
    assert {(625, 375, 3), (1250, 700, 3)} <= set(curve)
    assert record.notices == []


def test_unannotated_spike_ins_are_counted_and_listed_in_a_notice(features):
    record = build_record(READS, replace(SCAN, unannotated={"GFP": 9, "ERCC-00002": 150}), features)
    assert record.metrics["spike_in_pct"] == 20
    assert "'ERCC-00002', 'GFP'" in str(record.notices[0])


@pytest.mark.parametrize(("adapter_pct", "insert_size"), [(90, 50), (55, None)])
def test_single_end_insert_size_requires_majority_adapter_read_through(
    features, adapter_pct, insert_size
):
    reads = replace(READS, paired=False, raw=[ReadStats(1250, 1, adapter_pct)])
    record = build_record(reads, replace(SCAN, paired=False), features)
    assert record.metrics["insert_size"] == insert_size


@pytest.mark.parametrize(
    ("unmapped", "multimapped", "rates"),
    [(700, 100, [1600, 56.25, 6.25]), (0, 200, [None, None, 20]), (0, 0, [None, None, None])],
)
def test_filtered_bam_omits_unavailable_alignment_rates(features, unmapped, multimapped, rates):
    fragments = 800 + unmapped + multimapped
    scan = replace(SCAN, fragments=fragments, unmapped=unmapped, multimapped=multimapped)
    metrics = build_record(ReadSummary(paired=True), scan, features).metrics
    assert [metrics.get(n) for n in ("post_trim_reads", "aligned_pct", "multimapped_pct")] == rates
    assert metrics["sequenced_reads"] is None


def test_preview_scales_counts_and_preserves_percentages(features):
    record = build_record(replace(READS, fragments=12_500), SCAN, features)
    expected = {
        "sequenced_reads": 12_500,
        "unique_reads": 8000,
        "unique_pct": 80,
        "detected_genes": 3,  # no gene is rare, so extrapolation adds none
        "median_cv_coverage": None,
        "duplicate_pct": None,  # this scan has no estimate, and the subsample's value is dropped
        "unique_positions": None,
    }
    assert record.preview_reads == 1250
    assert {name: record.metrics[name] for name in expected} == expected


@pytest.mark.parametrize(("fragments", "genes"), [(62_500, 3), (62_501, None)])
def test_preview_extrapolates_detected_genes_at_most_50_fold(features, fragments, genes):
    estimate = CopyEstimate([0, 600, 100], 0.5)
    scan = replace(SCAN, all_positions=estimate)
    record = build_record(replace(READS, fragments=fragments), scan, features)
    assert record.metrics["detected_genes"] == genes
    assert ("saturation" in record.arrays) == bool(genes)
    assert record.metrics["unique_positions"] > 700


def test_undetermined_strandedness_uses_unstranded_counts(features):
    record = build_record(READS, replace(SCAN, sense=3, antisense=9), features)
    assert (record.strandedness, record.counts) == ("undetermined", [1, 1, 1, 1])


def test_metrics_of_unannotated_features_are_none(features):
    table = features / "genes.tsv"
    table.write_text(table.read_text().replace("true", "false"))
    scan = replace(SCAN, rrna_unique=None, rrna_all=None, gene_body=np.zeros(100))
    metrics = build_record(READS, scan, features).metrics
    for name in ("mito_pct", "rpl_pct", "rrna_reads", "rrna_pct", "rrna_all_pct", "gene_body_auc"):
        assert metrics.get(name) is None


def test_fastqc_adapter_pct_excludes_poly_a_and_poly_g(tmp_path):
    modules = {
        "Basic Statistics": "Encoding\tSanger / Illumina 1.9\nTotal Sequences\t8\n"
        "Total Bases\t1 kbp\n%GC\t41\n",
        "Overrepresented sequences": "",
        "Adapter Content": "#Position\tNextera\tPolyA\tPolyG\n"
        "1\t0.0\t1.0\t2.0\n2\t12.5\t25.0\t50.0\n",
    }
    text = "".join(f">>{name}\tpass\n{rows}>>END_MODULE\n" for name, rows in modules.items())
    with zipfile.ZipFile(tmp_path / "r_fastqc.zip", "w") as archive:
        archive.writestr("r_fastqc/fastqc_data.txt", f"##FastQC\t0.12.1\n{text}")
    assert tool_outputs.read_fastqc_stats(tmp_path / "r_fastqc.zip") == ReadStats(
        8, 0, 12.5, None, 41
    )


def test_read_count_mismatch_raises_input_error(tmp_path):
    trim, star = tmp_path / "trim.txt", tmp_path / "Log.final.out"
    trim.write_text("Input:  \t2500 reads \t1 bases.\nResult: \t2000 reads (80.00%)\n")
    rows = " Uniquely mapped reads number |\t800\n Number of reads mapped to multiple loci |\t100\n"
    star.write_text(f" Number of input reads |\t1000\n{rows}")
    tool_outputs.check_read_counts(READS, trim, star)
    star.write_text(f" Number of input reads |\t999\n{rows}")
    with pytest.raises(InputError, match="stopped early"):
        tool_outputs.check_read_counts(READS, trim, star)
