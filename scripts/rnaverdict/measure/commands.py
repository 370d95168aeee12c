"""The settings of BBDuk and STAR. The fast engine's `trimming` follows BBDuk's, so change both."""

# FASTQs are phred+33 by the time BBDuk sees them. By default it guesses, and caps scores at 41.
_BBDUK_INPUT = ("qin=33", "qout=33", "changequality=f", "overwrite=t", "-eoom")
BBDUK_TRIM = (
    *("ktrim=r", "k=23", "mink=11", "hdist=1", "tpe", "tbo"),
    *("qtrim=r", "trimq=10", "minlen=25", "trimpolygright=10", "ordered=t"),
    *_BBDUK_INPUT,
)
STAR_ALIGN = ("--outSAMtype", "BAM", "Unsorted", "--outStd", "BAM_Unsorted")
# For GLIBC_TUNABLES. STAR's random access to gigabytes of index is faster on huge pages.
HUGE_PAGES = "glibc.malloc.hugetlb=1"

GENE_BODY_FRAGMENTS = 2_000_000
