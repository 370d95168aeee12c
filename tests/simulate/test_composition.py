"""Composition faults, checked against the simulator's ground truth."""

import pandas as pd
import pytest

from rnaverdict.simulate.reads import simulate_reads


def test_composition_fault_has_planned_strength_only_in_its_sample(tmp_path):
    faults = "none", "globin", "spike_in", "total_rna", "short_inserts"
    (tmp_path / "plan.csv").write_text("sample,fault\n" + "".join(f"{f},{f}\n" for f in faults))
    output_directory = tmp_path / "sim"
    truth = simulate_reads(output_directory, plan=tmp_path / "plan.csv", fragments=4000, genes=30)
    truth, counts = (
        truth.set_index("sample"),
        pd.read_table(output_directory / "true_counts.tsv", index_col=0),
    )

    for prefix, fault, strength in (("HB", "globin", 0.7), ("ERCC", "spike_in", 0.2)):
        fractions = counts[counts.index.str.startswith(prefix)].sum() / truth["mrna_fragments"]
        assert fractions[fractions > 0].to_dict() == {fault: pytest.approx(strength, abs=0.03)}
    rna = truth.loc["total_rna", ["pre_mrna_fragments", "mrna_fragments"]]
    assert rna.iloc[0] / rna.sum() == pytest.approx(0.6, abs=0.03)
    read_through = truth["read_through_fragments"] / truth["fragments"]
    assert read_through["short_inserts"] > 0.7 > 0.1 > read_through["none"]
    assert "ERCC" in (output_directory / "genome.fa").read_text()
    assert "ERCC" not in (output_directory / "genes.gtf").read_text()
