"""Both engines past RSeQC's depth cap: python tests/benchmarks/engines_deep.py WORK

Five simulated libraries have so few genes that their coverage passes 8,000.
"""

import sys
from pathlib import Path

import pysam
from engines_real import compare_engines

from rnaverdict.simulate.reads import simulate_reads

FAULTS = ["none", "none", "none", "degraded", "globin"]


def get_max_depth(bam):
    sorted_bam = str(bam.with_suffix(".by_position"))
    pysam.sort("-O", "bam", "-o", sorted_bam, str(bam))
    return max(int(row.split("\t")[2]) for row in pysam.depth(sorted_bam).splitlines())


work = Path(sys.argv[1]).resolve()
inputs, plan = work / "deep", work / "plan.csv"
if not inputs.exists():
    work.mkdir(parents=True, exist_ok=True)
    rows = (f"{fault}{number},{fault},single\n" for number, fault in enumerate(FAULTS))
    plan.write_text("sample,fault,layout\n" + "".join(rows))
    simulate_reads(inputs, seed=5, plan=plan, fragments=250_000, genes=20)
agree = compare_engines([(inputs, inputs)], work)
print("Greatest depths:", sorted(map(get_max_depth, work.glob("deep_fast/bam/*.bam"))))
sys.exit(not agree)
