"""Comparison of the alignment pass with htseq-count, Picard, RSeQC and samtools."""

import gzip
import subprocess
from itertools import chain

import numpy as np
import pysam
import pytest
from alignment_tools import (
    count_samtools_fragments,
    run_htseq_count,
    run_picard_coverage_cv,
    run_picard_duplicates,
    run_picard_insert_size,
    run_rseqc_gene_body,
    run_tool,
    sort_bam,
)
from crafted_alignments import (
    generate_edge_case_annotation,
    generate_edge_case_fragments,
    make_features,
    write_bam,
)

from rnaverdict.measure.alignments import scan_alignments, scan_any_bam


def assert_matches_tools(scan, bam, features, directory, modes):
    """Compare all but the gene body, and return RSeQC's bins."""
    assert scan.fragments - scan.unmapped == count_samtools_fragments(bam)
    assert scan.unique == count_samtools_fragments(bam, "-q", 255)
    if scan.rrna_all is not None:
        in_rrna = "-L", features / "rrna.bed"
        assert scan.rrna_all == count_samtools_fragments(bam, *in_rrna) > 0
        assert scan.rrna_unique == count_samtools_fragments(bam, "-q", 255, *in_rrna)
    for mode in modes:
        assert scan.counts[mode].tolist() == run_htseq_count(bam, features, mode)
        assert scan.counts[mode].sum() > 0
    sorted_bam = sort_bam(bam, directory)
    assert (scan.duplicates, round(scan.duplicate_fraction, 6)) == run_picard_duplicates(sorted_bam)
    return run_rseqc_gene_body(sorted_bam, features)


@pytest.mark.parametrize(
    ("paired", "modes"), [(True, ["forward", "reverse", "unstranded"]), (False, ["reverse"])]
)
def test_edge_case_alignments_match_tools(tmp_path, paired, modes):
    features = make_features(tmp_path, generate_edge_case_annotation(seed=1))
    rows = chain.from_iterable(generate_edge_case_fragments(1, 4000, paired=paired))
    bam = write_bam(tmp_path / "a.bam", rows)

    scan = scan_alignments(bam, features)

    assert scan.paired is paired
    assert scan.gene_body.tolist() == assert_matches_tools(scan, bam, features, tmp_path, modes)


def test_star_stream_matches_tools(tmp_path, real_data):
    mouse, genome = real_data / "reads" / "mouse", tmp_path / "genome.fa"
    genome.write_bytes(gzip.decompress((mouse / "genome.fa.gz").read_bytes()))
    with pysam.FastaFile(str(genome)) as fasta:
        contigs = dict(zip(fasta.references, fasta.lengths, strict=True))
    features = make_features(tmp_path / "features", mouse / "genes.gtf", contigs)
    index = "--genomeFastaFiles", genome, "--sjdbGTFfile", features / "genes.gtf"
    star = "STAR", "--genomeDir", "index"
    run_tool(*star, "--runMode", "genomeGenerate", "--genomeSAindexNbases", 9, *index, cwd=tmp_path)
    reads = "--readFilesCommand", "zcat", "--readFilesIn", *sorted(mouse.glob("test1_*"))
    output = "--outSAMtype", "BAM", "Unsorted", "--outBAMcompression", "0"
    command = *star, *reads, *output, "--outStd", "BAM_Unsorted"

    with (
        subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as aligner,
        subprocess.Popen(
            ["tee", tmp_path / "a.bam"], stdin=aligner.stdout, stdout=subprocess.PIPE, bufsize=0
        ) as tee,
    ):
        scan = scan_alignments(tee.stdout, features)

    bins = np.array(assert_matches_tools(scan, tmp_path / "a.bam", features, tmp_path, ["reverse"]))
    assert np.abs(scan.gene_body - bins).max() <= 0.01 * np.ptp(bins)
    assert scan.antisense > 10 * scan.sense
    sorted_bam = tmp_path / "sorted.bam"
    assert scan.median_pair_span == run_picard_insert_size(sorted_bam)
    picard_cv = run_picard_coverage_cv(sorted_bam, features)
    assert scan.median_cv_coverage == pytest.approx(picard_cv, rel=0.002)


def test_tophat_bam_with_suffixed_and_missing_mates_matches_tools(tmp_path, real_data):
    """The tools need mates of one name, so they get a renamed copy; the pass gets the original."""
    input_path = real_data / "bams" / "SRR873822_chr21_9900000-10000000.bam"
    with pysam.AlignmentFile(input_path) as bam:
        contigs = dict(zip(bam.references, bam.lengths, strict=True))
        rows = [record.to_string().split("\t", 1) for record in bam]
    renamed = sorted(f"{name[:-2]}\t{rest}" for name, rest in rows)
    by_name = write_bam(tmp_path / "by_name.bam", renamed, contigs)
    features = make_features(tmp_path, real_data / "bams" / "genes_chr21.gtf.gz", contigs)

    scan = scan_any_bam(input_path, features, tmp_path / "scratch")

    assert scan.paired
    assert scan.counts["unstranded"].tolist() == run_htseq_count(by_name, features, "unstranded")
    sorted_bam = sort_bam(by_name, tmp_path)
    assert (scan.duplicates, round(scan.duplicate_fraction, 6)) == run_picard_duplicates(sorted_bam)
    bins = np.array(run_rseqc_gene_body(sorted_bam, features))
    assert np.abs(scan.gene_body - bins).max() <= 0.01 * np.ptp(bins)
