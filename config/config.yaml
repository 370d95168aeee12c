# With no input named, the workflow runs its demo on simulated reads.
# config/README.md lists every key.

# samples: samples.tsv
# fasta: genome.fa
# gtf: genes.gtf

out: results
engine: tools
