# How MultiQC's fields become our metrics. Of two tools that give a metric, the earlier one is used.
#
# tool:        its name, for the provenance
# tables:      the names of its MultiQC tables and plots, as a regular expression
# section:     how its columns of the general statistics begin, likewise
# signature:   a field by which a renamed table is known
# by_file:     it has a row for each FASTQ file
# first_file:  it can name a library after its first FASTQ file
# summary:     the name of the function in cohort/importers/fields.py that turns its cells into fields
# reads:       what a row stands for, to tell mates and to weigh lanes
# counts:      fields that the general statistics can give in millions
# fractions:   fields that are fractions in one table and percent in another; here, fractions
# figures:     each as an expression, or several of which the first that has a value counts.
#              Fields are in lower case with underscores, and `mates` is 1 or 2. Besides metrics:
#              paired (above 0 if so), aligner_input, read_length, aligned_length, inner_distance
# should_be:   figures of other tools, the closest first, and the same in this one's counts: if
#              twice as large, it counted mates
# definitions: where a metric is not defined as ours is, what it means here
# unless:      tools that make this one irrelevant

# Our own metrics, in the MultiQC data of one of our runs. Each field is the metric of its name.
rnaverdict:
  tool: rnaverdict
  tables: rnaverdict

# The rows of `fastqc` that are of trimmed reads, under the names of the metrics after trimming.
fastqc_trimmed:
  tool: FastQC
  by_file: true

fastp:
  tool: fastp
  tables: fastp
  first_file: true
  section: fastp
  signature: filtering_result
  counts: [filtering_result_passed_filter_reads]
  fractions: [after_filtering_gc_content]
  reads: [summary_after_filtering_total_reads, filtering_result_passed_filter_reads]
  should_be: {aligner_input: post_trim_reads, sequenced_reads: sequenced_reads}
  figures:
    paired:
      - summary_before_filtering_total_reads - read1_before_filtering_total_reads
      - before_filtering_read2_mean_length
    sequenced_reads:
      - read1_before_filtering_total_reads
      - 100 * filtering_result_passed_filter_reads / pct_surviving_reads / mates
      - 100 * filtering_result_passed_filter_reads / pct_surviving / mates
    post_trim_reads: filtering_result_passed_filter_reads / mates
    gc_pct: [100 * summary_after_filtering_gc_content, 100 * after_filtering_gc_content]
    base_quality:
      - (read1_after_filtering_quality_curves_mean + read2_after_filtering_quality_curves_mean) / 2
      - read1_after_filtering_quality_curves_mean
    adapter_pre_pct:
      - 100 * adapter_cutting_adapter_trimmed_reads / summary_before_filtering_total_reads
      - pct_adapter
  definitions:
    reads from which fastp cut an adapter: [adapter_pre_pct]

fastp_plot:
  tool: fastp
  tables: fastp_filtered_reads_plot(_1)?
  first_file: true
  summary: with_total
  reads: total
  should_be: {aligner_input: post_trim_reads, sequenced_reads: sequenced_reads}
  figures:
    sequenced_reads: total / mates
    post_trim_reads: passed_filter / mates

trimmomatic:
  tool: Trimmomatic
  tables: trimmomatic(_.*)?
  signature: surviving_pct
  reads: [input_read_pairs, input_reads]
  figures:
    paired: [input_read_pairs, input_reads * 0]
    sequenced_reads: [input_read_pairs, input_reads]
    post_trim_reads: surviving

trim_galore:
  tool: Trim Galore
  tables: trim_galore
  section: trim_galore
  counts: [tg_total_reads]
  signature: trim_galore_version
  by_file: true
  reads: [total_reads, tg_total_reads]
  figures:
    sequenced_reads: reads
    post_trim_reads: [pairs_analyzed - pairs_removed, reads_written]

cutadapt:
  tool: cutadapt
  tables: cutadapt(_.*)?
  signature: bp_processed
  by_file: true
  reads: [pairs_processed, r_processed]
  figures:
    paired: pairs_processed
    sequenced_reads: [pairs_processed, r_processed]
    # Under Trim Galore it writes every read, and short ones are dropped later.
    post_trim_reads: [pairs_written, r_written.where(r_written < r_processed)]

fastqc_counts_plot:
  tool: FastQC
  tables: fastqc.*_sequence_counts_plot.*
  summary: with_total
  by_file: true
  reads: total
  unless: [fastqc]
  figures:
    sequenced_reads: total

fastqc:
  tool: FastQC
  tables: (fastqc|falco)(_.*)?
  section: (fastqc|falco)(_.*)?
  signature: total_sequences
  by_file: true
  counts: [total_sequences]
  reads: total_sequences
  figures:
    sequenced_reads: total_sequences
    gc_pct: [pct_gc, percent_gc]
    base_quality: mean_quality
    adapter_pre_pct: adapter_pct
    overrepresented_pre_pct: overrepresented_pct
    read_length: avg_sequence_length
  definitions:
    of the reads before trimming: [gc_pct, base_quality]

sortmerna:
  tool: SortMeRNA
  tables: sortmerna(_.*)?
  section: sortmerna
  signature: non_rrna_pct
  by_file: true
  reads: total
  figures:
    rrna_sequence_pct: rrna_pct
  definitions:
    of reads, by SortMeRNA: [rrna_sequence_pct]

# Not a pipeline's further runs of it, against rRNA or globin or on a subsample.
star:
  tool: STAR
  tables: star(?!.*(rrna|globin|sampled))(_\d+|_star.*)?
  section: star(?!.*(rrna|globin|sampled))(_.*)?
  signature: uniquely_mapped
  counts: [total_reads, uniquely_mapped, multimapped]
  reads: [total_reads, 100 * uniquely_mapped / uniquely_mapped_percent]
  figures:
    aligner_input: [total_reads, 100 * uniquely_mapped / uniquely_mapped_percent]
    aligned_length: avg_mapped_read_length
    unique_reads: uniquely_mapped
    unique_pct: [100 * uniquely_mapped / total_reads, uniquely_mapped_percent]
    aligned_pct: 100 * (uniquely_mapped + multimapped) / total_reads
    multimapped_pct: 100 * multimapped / total_reads

star_summary:
  tool: STAR
  tables: star_summary_table
  signature: uniq_aligned
  counts: [total_reads, multimapped]
  reads: total_reads
  figures:
    aligner_input: total_reads
    aligned_length: avg_mapped_len
    unique_reads: total_reads * uniq_aligned / 100
    unique_pct: uniq_aligned
    aligned_pct: aligned
    multimapped_pct: aligned - uniq_aligned

star_plot:
  tool: STAR
  tables: star_alignment_plot(_1)?
  summary: with_total
  reads: total
  figures:
    aligner_input: total
    unique_reads: uniquely_mapped
    unique_pct: 100 * uniquely_mapped / total
    aligned_pct: 100 * (uniquely_mapped + mapped_to_multiple_loci) / total
    multimapped_pct: 100 * mapped_to_multiple_loci / total

hisat2: &hisat2
  tool: HISAT2
  tables: hisat2(_.*)?
  section: hisat2
  signature: overall_alignment_rate
  reads: [paired_total, unpaired_total]
  figures:
    paired: [paired_total, unpaired_total * 0]
    aligner_input: [paired_total, unpaired_total]
    unique_reads:
      - paired_aligned_one + paired_aligned_discord_one
      - paired_aligned_one
      - unpaired_aligned_one
    unique_pct:
      - 100 * (paired_aligned_one + paired_aligned_discord_one) / paired_total
      - 100 * paired_aligned_one / paired_total
      - 100 * unpaired_aligned_one / unpaired_total
    aligned_pct: overall_alignment_rate
    multimapped_pct:
      - 100 * paired_aligned_multi / paired_total
      - 100 * unpaired_aligned_multi / unpaired_total

# HISAT2's default summary is Bowtie 2's. Beside another aligner, it is a filter for rRNA or a host;
# under RSEM it aligns to transcripts, where most fragments have several places.
bowtie2:
  <<: *hisat2
  tool: HISAT2 or Bowtie 2
  tables: bowtie2(_.*)?
  section: bowtie_?2(_.*)?
  unless: [star, hisat2, tophat, salmon, kallisto, rsem]

tophat:
  tool: TopHat
  tables: tophat(_txt)?
  section: tophat
  signature: overall_aligned_percent
  figures:
    aligned_pct: overall_aligned_percent

# Given alignments, Salmon sees no unaligned read and says 100%.
salmon:
  tool: Salmon
  tables: salmon(_\d+|_salmon.*)?
  section: salmon(_.*)?
  signature: num_mapped
  summary: with_layout
  counts: [num_mapped]
  reads: [num_processed, 100 * num_mapped / percent_mapped]
  figures:
    paired: library_is_paired
    aligner_input:
      - num_processed.where(percent_mapped < 100)
      - 100 * num_mapped / percent_mapped.where(percent_mapped < 100)
    aligned_pct: percent_mapped.where(percent_mapped < 100)
    exonic_reads: num_mapped
    insert_size: frag_length_mean.where(library_is_paired > 0)
  definitions: &pseudoaligned
    aligned to the transcriptome: [aligned_pct]
    on transcripts, with multimappers: [exonic_reads]
    mean on transcripts: [insert_size]

kallisto:
  tool: kallisto
  tables: kallisto(_\d+|_kallisto.*)?
  section: kallisto
  first_file: true
  signature: pseudoaligned_reads
  counts: [pseudoaligned_reads]
  reads: [total_reads, 100 * pseudoaligned_reads / percent_aligned]
  figures:
    paired: fragment_length
    aligner_input: [total_reads, 100 * pseudoaligned_reads / percent_aligned]
    aligned_pct: percent_aligned
    exonic_reads: pseudoaligned_reads
    insert_size: fragment_length.where(fragment_length > 0)
  definitions: *pseudoaligned

picard_duplicates:
  tool: Picard
  tables: (picard|biobambam2|sentieon).*_dups(_.*)?
  section: picard(_.*)?
  signature: percent_duplication
  fractions: [percent_duplication]
  reads: read_pairs_examined + unpaired_reads_examined
  figures:
    paired: read_pairs_examined
    duplicate_pct: 100 * percent_duplication

picard_rna:
  tool: Picard
  tables: picard_rnaseqmetrics(_\d+|_picard.*)?
  section: picard(_.*)?
  signature: pct_mrna_bases
  fractions:
    [pct_mrna_bases, pct_intronic_bases, pct_intergenic_bases, pct_ribosomal_bases,
     pct_r1_transcript_strand_reads]
  reads: pf_aligned_bases
  figures:
    exonic_pct: 100 * pct_mrna_bases
    intronic_pct: 100 * pct_intronic_bases
    intergenic_pct: 100 * pct_intergenic_bases
    rrna_all_pct: 100 * pct_ribosomal_bases
    sense_fraction: pct_r1_transcript_strand_reads
    median_cv_coverage: median_cv_coverage.where(median_cv_coverage > 0)
  definitions:
    of aligned bases: [exonic_pct, intronic_pct, intergenic_pct, rrna_all_pct]

picard_inserts:
  tool: Picard
  tables: picard.*_insertsize(_.*)?
  section: picard(_.*)?
  signature: median_insert_size
  summary: main_orientation
  reads: read_pairs
  figures:
    insert_size: [median_insert_size, summed_median]
  definitions:
    on the genome, with introns: [insert_size]

qualimap:
  tool: Qualimap
  tables: qualimap_rnaseq_genome_results(_.*)?
  section: qualimap(_.*)?
  signature: reads_aligned_exonic
  counts: [reads_aligned_exonic, reads_aligned_intronic, reads_aligned_intergenic]
  reads: reads_aligned_exonic + reads_aligned_intronic + reads_aligned_intergenic
  figures:
    exonic_pct: 100 * reads_aligned_exonic / reads
    intronic_pct: 100 * reads_aligned_intronic / reads
    intergenic_pct: 100 * reads_aligned_intergenic / reads
  definitions: &qualimap_origin
    of reads, by Qualimap: [exonic_pct, intronic_pct, intergenic_pct]

qualimap_plot:
  tool: Qualimap
  tables: qualimap_genomic_origin(_1)?
  summary: with_total
  reads: total
  figures:
    exonic_pct: 100 * exonic / total
    intronic_pct: 100 * intronic / total
    intergenic_pct: 100 * intergenic / total
  definitions: *qualimap_origin

# Its "unique" means not a duplicate, and its duplicates are only those already marked.
rna_seqc:
  tool: RNA-SeQC
  tables: rna_seqc(_\d+|_rna_seqc.*)?
  section: rna_seqc
  signature: expression_profiling_efficiency
  fractions: [rrna_rate, mapping_rate]
  reads: [unique_mapping_vendor_qc_passed_reads, total_purity_filtered_reads_sequenced]
  figures:
    paired: end_2_sense + end_2_antisense
    aligner_input: reads.where(mapping_rate < 1) / mates
    aligned_pct: 100 * mapping_rate.where(mapping_rate < 1)
    unique_reads: high_quality_reads / mates
    exonic_reads: exonic_reads / mates
    exonic_pct: 100 * exonic_rate
    intronic_pct: 100 * intronic_rate
    intergenic_pct: 100 * intergenic_rate
    rrna_all_pct: 100 * rrna_rate
    duplicate_pct:
      - 100 * duplicate_rate_of_mapped.where(duplicate_rate_of_mapped > 0)
      - 100 * duplication_rate_of_mapped.where(duplication_rate_of_mapped > 0)
    sense_fraction: end_1_sense / (end_1_sense + end_1_antisense)
    detected_genes: genes_detected
    insert_size: fragment_length_median
  definitions:
    of reads, by RNA-SeQC: [exonic_pct, intronic_pct, intergenic_pct, rrna_all_pct, exonic_reads]
    passing RNA-SeQC's filters: [unique_reads]
    with at least five reads: [detected_genes]
    within one exon: [insert_size]

rseqc_distribution:
  tool: RSeQC
  tables: rseqc_read_distribution(_\d+|_rseqc.*)?
  signature: cds_exons_tag_count
  reads: total_tags
  figures:
    exonic_pct:
      100 * (cds_exons_tag_count + _5_utr_exons_tag_count + _3_utr_exons_tag_count) / total_tags
    intronic_pct: 100 * introns_tag_count / total_tags
    intergenic_pct: 100 - exonic_pct - intronic_pct
  definitions: &rseqc_origin
    of RSeQC's tags: [exonic_pct, intronic_pct, intergenic_pct]

rseqc_distribution_plot:
  tool: RSeQC
  tables: rseqc_read_distribution_plot(_1)?
  summary: with_total
  reads: total
  figures:
    exonic_pct:
      - 100 * (cds_exons + _5_utr_exons + _3_utr_exons) / total
      - 100 * cds_exons / total
    intronic_pct: 100 * introns / total
    intergenic_pct: 100 - exonic_pct - intronic_pct
  definitions: *rseqc_origin

rseqc_strand:
  tool: RSeQC
  tables: rseqc_infer_experiment(_\d+|_rseqc.*|_plot(_1)?)?
  figures:
    paired: [pe_sense + pe_antisense, se_sense * 0]
    sense_fraction:
      - pe_sense / (pe_sense + pe_antisense)
      - se_sense / (se_sense + se_antisense)
      - sense / (sense + antisense)

nf_core_strand:
  tool: nf-core's strand check
  tables: strand_check_summary_table
  figures:
    sense_fraction: [rseqc_s / (rseqc_s + rseqc_a), salmon_s / (salmon_s + salmon_a)]

rseqc_inner_distance:
  tool: RSeQC
  tables: rseqc_inner_distance(_plot_counts)?
  summary: median_position
  figures:
    inner_distance: median

rseqc_gene_body:
  tool: RSeQC
  tables: rseqc_gene_body_cov(erage_plot.*)?
  summary: gene_body

qualimap_gene_body:
  tool: Qualimap
  tables: qualimap_(rnaseq_cov_hist|gene_coverage_profile.*)
  summary: gene_body
  definitions:
    over Qualimap's transcripts: [gene_body_auc, gene_body_bias]

picard_gene_body:
  tool: Picard
  tables: picard_rna_coverage(_1)?
  summary: gene_body
  definitions:
    over Picard's 1,000 top transcripts: [gene_body_auc, gene_body_bias]

htseq:
  tool: HTSeq
  tables: htseq(_\d+|_htseq.*)?
  section: htseq(_.*)?
  signature: too_low_aqual
  counts: [assigned]
  reads: assigned + no_feature + ambiguous
  should_be: &counted
    # The general statistics give only the share of all records, multimappers' included.
    aligner_input: &records [total, 100 * assigned / percent_assigned]
    post_trim_reads: *records
    sequenced_reads: *records
    unique_reads: [reads, 100 * assigned / percent_assigned]
  figures:
    exonic_reads: assigned
    exonic_pct: 100 * assigned / reads

featurecounts:
  tool: featureCounts
  tables: featurecounts(_\d+|_featurecounts.*)?
  section: featurecounts(_.*)?
  signature: unassigned_nofeatures
  counts: [assigned]
  reads: assigned + unassigned_nofeatures + unassigned_ambiguity
  should_be: *counted
  figures:
    exonic_reads: assigned
    exonic_pct: 100 * assigned / reads

rsem:
  tool: RSEM
  tables: rsem(_\d+|_rsem.*)?
  signature: alignable
  reads: total
  figures:
    aligner_input: total.where(alignable < total)
    aligned_pct: 100 * alignable / total.where(alignable < total)
    exonic_reads: alignable
  definitions: *pseudoaligned

# nf-core/rnaseq counts reads by biotype.
biotypes:
  tool: featureCounts
  tables: featurecounts_biotype_plot(_1)?
  section: .*biotype.*
  summary: with_total
  figures:
    rrna_pct: [100 * rrna / total, percent_rrna]
  definitions:
    of the fragments on genes, by biotype: [rrna_pct]

# A BAM without its unaligned reads says 100%.
samtools_stats:
  tool: samtools
  tables: samtools_stats(_\d+|_samtools.*)?
  section: samtools(_.*)?
  signature: raw_total_sequences
  counts: [raw_total_sequences, reads_mapped]
  reads: raw_total_sequences
  figures:
    paired: [reads_paired, reads_properly_paired_percent]
    aligner_input: reads.where(reads_mapped < reads) / mates
    aligned_pct: 100 * reads_mapped / reads.where(reads_mapped < reads)
    unique_reads: reads_mapped / mates
    duplicate_pct: 100 * reads_duplicated.where(reads_duplicated > 0) / reads_mapped
    base_quality: average_quality.where(average_quality < 94)
  definitions: &whole_bam
    aligned, with multimappers: [unique_reads]
    of the reads in the BAM: [base_quality]

samtools_flagstat:
  tool: samtools
  tables: samtools_flagstat(_\d+|_samtools.*)?
  signature: mapped_passed
  reads:
    - total_passed - secondary_passed - supplementary_passed
    - total_passed
  figures:
    paired: paired_in_sequencing_passed
    aligner_input: reads.where(mapped_passed < total_passed) / mates
    aligned_pct: 100 - 100 * (total_passed - mapped_passed.where(mapped_passed < total_passed)) / reads
    unique_reads: (reads - total_passed + mapped_passed) / mates
    duplicate_pct:
      100 * duplicates_passed.where(duplicates_passed > 0) / (reads - total_passed + mapped_passed)
  definitions: *whole_bam

rseqc_bam_stat:
  tool: RSeQC
  tables: rseqc_bam_stat(_\d+|_rseqc.*)?
  signature: non_primary_hits
  reads: total_records - non_primary_hits - qc_failed
  figures:
    paired: read_2
    aligner_input: reads.where(unmapped_reads > 0) / mates
    aligned_pct: 100 - 100 * unmapped_reads.where(unmapped_reads > 0) / reads
    unique_reads: (reads - unmapped_reads) / mates
    duplicate_pct:
      100 * optical_pcr_duplicate.where(optical_pcr_duplicate > 0) / (reads - unmapped_reads)
  definitions: *whole_bam

samtools_idxstats:
  tool: samtools
  tables: samtools_idxstats(_\d+|_samtools.*)?
  summary: contigs
  reads: total
  figures:
    mito_pct: 100 * mitochondrial / total
  definitions:
    of all alignments: [mito_pct]
