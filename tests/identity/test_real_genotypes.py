"""Identity checks on real donors, from BAM files without a genome FASTA."""

import pandas as pd
import pysam
import pytest
from crafted_alignments import format_gtf, make_features
from simulated_alignments import create_genotyped_cohort

from rnaverdict.identity.check import check_identity
from rnaverdict.identity.fingerprint import save_fingerprint
from rnaverdict.identity.scan import scan_user_bam


@pytest.mark.parametrize("name", ["mito_cells", "airway_bam"])
def test_real_donors_have_no_mismatches(real_data, tmp_path, name):
    directory = real_data / "identity" / name
    sheet = pd.read_csv(directory / "samples.tsv", sep="\t", index_col=0)
    with pysam.AlignmentFile(directory / f"{sheet.index[0]}.bam") as bam:
        contigs = dict(zip(bam.references, bam.lengths, strict=True))
    nd1 = format_gtf(("ND1", "chrM", "+", [(3308, 4263)]))
    features = make_features(
        tmp_path, nd1 if name == "mito_cells" else directory / "genes.gtf.gz", contigs
    )
    paths = {sample: tmp_path / f"{sample}.npz" for sample in sheet.index}
    for sample, path in paths.items():
        save_fingerprint(scan_user_bam(directory / f"{sample}.bam", features, tmp_path)[1], path)
    result = check_identity(create_genotyped_cohort(sheet["donor"], paths))
    relations = result.pairs.groupby("expected")["relation"].agg(set)
    assert not result.mismatches
    assert "different" not in relations["same"]
    assert relations["different"] == {"different" if name == "mito_cells" else "undetermined"}
