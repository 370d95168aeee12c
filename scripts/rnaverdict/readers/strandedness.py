"""Call a library's strandedness from its informative fragments."""

import math

# Genomic DNA is unstranded: at 40% DNA, a stranded library has 80% on one strand, minus a few
# percent of protocol error. Unstranded libraries are within a few percentage points of 50%.
MIN_STRANDED_FRACTION = 0.7
MAX_UNSTRANDED_FRACTION = 0.6
MIN_FRAGMENTS = 50
STANDARD_ERRORS = 2


def infer_strandedness(sense: int, antisense: int) -> str:
    """Return forward, reverse, unstranded or undetermined from two fragment counts.

    `sense` counts the fragments whose read 1 is on the gene's strand. A call needs `MIN_FRAGMENTS`,
    and a majority fraction p that meets one threshold and is more than `STANDARD_ERRORS` * sqrt(p *
    (1 - p) / n) from the other.
    """
    total = sense + antisense
    if total < MIN_FRAGMENTS:
        return "undetermined"
    fraction = max(sense, antisense) / total
    margin = STANDARD_ERRORS * math.sqrt(fraction * (1 - fraction) / total)
    if fraction >= MIN_STRANDED_FRACTION and fraction - margin > MAX_UNSTRANDED_FRACTION:
        return "forward" if sense > antisense else "reverse"
    if fraction <= MAX_UNSTRANDED_FRACTION and fraction + margin < MIN_STRANDED_FRACTION:
        return "unstranded"
    return "undetermined"
