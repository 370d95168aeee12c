"""Verify each sample's identity against the sheet: by genotype, sex and gene counts.

`pileup` and `summary` build a `fingerprint` in the alignment pass, without a genome or a site list.
`sites` and `genotypes` call genotypes at common sites, `pairs` compares them, and `check` combines
all checks.
"""
