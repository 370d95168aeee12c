"""The names of the bulk result files. The Snakefile imports this, so it has no dependencies."""

from rnaverdict.schema.arrays import ARRAY_FILES

# The options, baseline and data ids of a judgement; and its comparison of genotypes.
JUDGEMENT_FILE, GENOTYPE_COMPARISON_FILE = "judgement.json", "genotype_comparison.zip"
SIGN_OFF_FILE = "sign_off.tsv"
# The files of a results directory that `judge`, `train` and `--reference` read.
COHORT_FILES = (
    "metrics.tsv",
    "counts.tsv",
    "gene_body.tsv",
    "expression_histogram.tsv",
    "genes.tsv",
    *ARRAY_FILES,
    "provenance.json",
    JUDGEMENT_FILE,
    GENOTYPE_COMPARISON_FILE,
)
DELIVERY_FILES = ("counts_kept.tsv", "samples_kept.tsv")
RESULT_FILES = (
    "verdicts.tsv",
    "flags.tsv",
    "cutoffs.tsv",
    "endpoints.tsv",
    "plot_data.json",
    *DELIVERY_FILES,
    *COHORT_FILES,
)
# Replaces counts.tsv if the input matrix is normalised.
ABUNDANCE_FILE = "abundance.tsv"
REPORT_FILES = ("report.html", "qcdr_report.pdf", "flags.xlsx")
MULTIQC_FILES = ("multiqc_report.html", "multiqc_data/multiqc_data.json")
# The directory of the workflow's collected measurements, relative to the results directory.
WORKFLOW_COHORT = "work/cohort"
REFERENCE_CHECK = "work/reference_check.json"
