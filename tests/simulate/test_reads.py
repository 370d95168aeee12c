"""The simulator's output files, parsed independently and compared with the plan."""

import gzip
from collections import Counter

import numpy as np
import pandas as pd
import pysam
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from rnaverdict.cli import main
from rnaverdict.schema.errors import InputError
from rnaverdict.simulate.genome import make_genome
from rnaverdict.simulate.plan import CHOICES, FAULTS
from rnaverdict.simulate.reads import simulate_reads

DEPTH = 4000
ADAPTER = "AGATCGGAAGAGC"
PLAN = """sample,fault,strength,layout,strandedness,protocol,tissue
good
twin
single,none,,single,forward
tag,,,,,three_prime
liver,,,,,,liver
empty,empty
shallow,low_depth
copies,low_complexity
degraded,degraded
rrna,rrna
dimers,adapter,0.3
foreign,foreign
dna,genomic_dna
mito,mitochondrial
noisy,low_base_quality
flipped,strand_mismatch
swapped,expression_outlier
"""


def reverse_complement(bases):
    return bases.translate(str.maketrans("ACGT", "TGCA"))[::-1]


class SimulationOutput:
    def __init__(self, directory):
        self.directory = directory
        self.truth = pd.read_csv(directory / "truth.tsv", sep="\t", index_col="sample")
        self.genome = {c.name: c.sequence for c in pysam.FastxFile(directory / "genome.fa")}
        self.transcripts, strands = {}, {}
        for line in (directory / "genes.gtf").read_text().splitlines():
            contig, _, feature, start, end, _, strand, _, attributes = line.split("\t")
            if feature == "exon":
                name = attributes.split('"')[3]
                exon = self.genome[contig][int(start) - 1 : int(end)]
                self.transcripts[name] = self.transcripts.get(name, "") + exon
                strands[name] = strand
        for name, strand in strands.items():
            if strand == "-":
                self.transcripts[name] = reverse_complement(self.transcripts[name])

    def load_reads(self, sample, mate=1):
        return list(pysam.FastxFile(self.directory / "reads" / f"{sample}_{mate}.fastq.gz"))

    def get_matching_fraction(self, sample, sequences, mate=2):
        """Return the fraction of reads whose bases 10:30 occur in `sequences`.

        Mate 2 is on the RNA's strand.
        """
        kmers = {text[i : i + 20] for text in sequences for i in range(len(text))}
        return np.mean([read.sequence[10:30] in kmers for read in self.load_reads(sample, mate)])

    def get_transcripts_by_prefix(self, prefix):
        return [bases for name, bases in self.transcripts.items() if name.startswith(prefix)]

    def get_three_prime_fraction(self, sample):
        halves = [
            (bases[: len(bases) // 2], bases[len(bases) // 2 :])
            for bases in self.get_transcripts_by_prefix("G")
        ]
        first, last = (
            self.get_matching_fraction(sample, half)
            + self.get_matching_fraction(sample, map(reverse_complement, half), 1)
            for half in zip(*halves, strict=True)
        )
        return last / (first + last)


@pytest.fixture(scope="module")
def simulation(tmp_path_factory):
    directory = tmp_path_factory.mktemp("simulation")
    plan = pd.DataFrame(dict(enumerate(line.split(","))) for line in PLAN.splitlines())
    plan["depth"] = ["fragments", *[DEPTH] * (len(plan) - 1)]
    plan.to_csv(directory / "plan.csv", header=False, index=False)
    simulate_reads(directory, seed=5, plan=directory / "plan.csv", genes=40)
    return SimulationOutput(directory)


def test_depth_is_as_planned(simulation):
    depths = {name: len(simulation.load_reads(name)) for name in ("good", "shallow", "empty")}
    assert depths == {"good": DEPTH, "shallow": DEPTH // 10, "empty": 0}
    assert simulation.truth.loc[list(depths), "fragments"].to_dict() == depths


def test_sheet_lists_files_of_each_layout(simulation):
    sheet = pd.read_csv(simulation.directory / "samples.tsv", sep="\t", index_col="sample")
    listed_paths = set(sheet[["fastq_1", "fastq_2"]].stack().dropna())
    assert listed_paths == {
        f"reads/{path.name}" for path in (simulation.directory / "reads").iterdir()
    }
    assert list(sheet.index[sheet["fastq_2"].isna()]) == ["single"]
    assert "fault" not in sheet


@pytest.mark.parametrize(("sample", "prefix"), [("rrna", "RDN"), ("mito", "M")])
def test_half_of_reads_come_from_fault_genes(simulation, sample, prefix):
    assert simulation.get_matching_fraction(
        sample, simulation.get_transcripts_by_prefix(prefix)
    ) == pytest.approx(0.5, abs=0.04)
    assert (
        simulation.get_matching_fraction("good", simulation.get_transcripts_by_prefix(prefix))
        < 0.15
    )


def test_foreign_reads_are_not_in_the_genome(simulation):
    host_sequences = [*simulation.genome.values(), *simulation.transcripts.values()]
    host_sequences += [reverse_complement(bases) for bases in host_sequences]
    assert simulation.get_matching_fraction("foreign", host_sequences) == pytest.approx(
        0.4, abs=0.03
    )
    assert simulation.get_matching_fraction("good", host_sequences) > 0.9


def test_genomic_dna_comes_from_both_strands(simulation):
    plus = [simulation.genome["chr1"], simulation.genome["chr2"]]
    rna = simulation.get_transcripts_by_prefix("")
    expected = (1 - 0.4) * simulation.get_matching_fraction("good", rna)
    assert expected < simulation.get_matching_fraction("dna", rna) < expected + 0.1
    assert simulation.get_matching_fraction("dna", plus) > 0.2
    assert simulation.truth.loc["dna", "genomic_dna_fragments"] == pytest.approx(1600, rel=0.08)


def test_adapter_occurs_in_dimers_and_after_short_inserts(simulation):
    starts = Counter(read.sequence.find(ADAPTER) for read in simulation.load_reads("dimers"))
    assert starts[0] / DEPTH == pytest.approx(0.3, abs=0.03)
    assert starts[0] == pytest.approx(simulation.truth.loc["dimers", "adapter_fragments"], rel=0.05)
    assert any(position >= 30 for position in starts)


def test_low_complexity_has_a_tenth_of_the_molecules(simulation):
    def count_molecules(sample):
        mates = zip(simulation.load_reads(sample), simulation.load_reads(sample, 2), strict=True)
        return len({(read_1.sequence[6:14], read_2.sequence[6:14]) for read_1, read_2 in mates})

    assert count_molecules("good") == pytest.approx(
        simulation.truth.loc["good", "molecules"], rel=0.03
    )
    assert count_molecules("copies") / count_molecules("good") == pytest.approx(0.1, abs=0.03)


def test_miscall_rate_matches_quality_scores(simulation):
    reads = simulation.load_reads("noisy", 2)
    scores = np.array([read.get_quality_array() for read in reads], dtype=float)
    assert scores.mean() == pytest.approx(20, abs=0.1)
    error_free_fraction = (1 - 10 ** (-scores[:, 10:30] / 10)).prod(axis=1).mean()
    rna = simulation.get_transcripts_by_prefix("")
    observed = simulation.get_matching_fraction("noisy", rna) / simulation.get_matching_fraction(
        "good", rna
    )
    assert observed == pytest.approx(error_free_fraction, abs=0.08)


def test_sense_fraction_matches_strandedness(simulation):
    def get_sense_fraction(sample):
        return simulation.get_matching_fraction(
            sample, simulation.get_transcripts_by_prefix(""), mate=1
        )

    assert get_sense_fraction("good") < 0.05
    assert min(get_sense_fraction("flipped"), get_sense_fraction("single")) > 0.75


def test_gene_body_coverage_matches_end_ratio(simulation):
    ratio = simulation.truth.loc["good", "end_ratio"]
    assert simulation.get_three_prime_fraction("good") == pytest.approx(
        ratio / (1 + ratio), abs=0.03
    )
    # Three quarters of the mRNA fragments; unspliced RNA and the mate distance add error.
    assert 0.67 < simulation.get_three_prime_fraction("degraded") < 0.77
    assert simulation.get_three_prime_fraction("tag") > 0.9


def test_only_another_tissue_changes_expression(simulation):
    counts = pd.read_csv(simulation.directory / "true_counts.tsv", sep="\t", index_col="gene_id")
    correlations = np.log1p(counts.drop(columns="empty")).corr()["good"]
    assert correlations["twin"] > 0.9 > 0.85 > max(correlations["liver"], correlations["swapped"])
    sources = ["mrna_fragments", "rrna_fragments", "mitochondrial_fragments"]
    assert counts.sum().to_dict() == simulation.truth[sources].sum(axis=1).to_dict()


@given(seed=st.integers(0, 10**6), genes=st.integers(20, 60))
def test_exons_are_ordered_and_lie_on_their_contig(seed, genes):
    genome = make_genome(np.random.default_rng(seed), genes)
    assert len({gene.id for gene in genome.genes}) == len(genome.genes) > genes
    for gene in genome.genes:
        for exons in gene.isoforms:
            edges = [0, *np.ravel(exons), len(genome.contigs[gene.contig])]
            assert edges == sorted(set(edges))


def run_simulate_reads(output_directory, *options):
    size_options = ["--fragments", "200", "--genes", "20"]
    return main(["simulate", "reads", "--out", str(output_directory), *size_options, *options])


def test_reads_depend_on_seed_but_not_on_other_samples(tmp_path):
    for name, options in {"a": ("1", "2"), "b": ("1", "3"), "c": ("2", "2")}.items():
        assert (
            run_simulate_reads(tmp_path / name, "--seed", options[0], "--samples", options[1]) == 0
        )
    a, b, c = ((tmp_path / name / "reads/control_2_1.fastq.gz").read_bytes() for name in "abc")
    assert a == b
    assert gzip.decompress(a) != gzip.decompress(c)


def test_rerun_removes_stale_fastq_files(tmp_path):
    run_simulate_reads(tmp_path, "--samples", "12")
    assert len(list((tmp_path / "reads").iterdir())) == 24
    run_simulate_reads(tmp_path, "--samples", "1")
    assert len(list((tmp_path / "reads").iterdir())) == 2


def test_user_sheet_is_not_overwritten(tmp_path, capsys):
    (tmp_path / "samples.tsv").write_text("mine")
    assert run_simulate_reads(tmp_path) == 1
    assert "did not write" in capsys.readouterr().err
    assert (tmp_path / "samples.tsv").read_text() == "mine"


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ("sample,fault\na,rna", "row 2: unknown fault 'rna'"),
        ("sample,fault,strength\na,rrna,50", "row 2: strength is 50. Give a number from 0 to 1"),
        ("sample,fault\na,none\nA,none", "row 3: 'A' is used more than once"),
        ("sample,fault\n../a,none", "cannot name a file"),
        ("sample,falt\na,none", "unknown column 'falt'"),
        ("sample,fragments\na,1e12", "row 2: fragments is 1e"),
        ("sample,fault,strandedness\na,strand_mismatch,unstranded", "cannot be flipped"),
        ("sample,fault,read_length\na,inline_umi,50", "Make read_length 60 or more"),
    ],
)
def test_invalid_plan_is_rejected_before_writing(tmp_path, plan, message):
    (tmp_path / "plan.csv").write_text(plan)
    with pytest.raises(InputError, match=message):
        simulate_reads(tmp_path / "out", plan=tmp_path / "plan.csv")
    assert not (tmp_path / "out").exists()


@st.composite
def draw_plan_row(draw):
    fault = draw(st.sampled_from(list(FAULTS)))
    default_strength, limits = FAULTS[fault]
    row = {
        "fault": fault,
        "strength": None
        if np.isnan(default_strength)
        else draw(st.sampled_from([default_strength, *limits])),
        "fragments": draw(st.sampled_from([1, 2, 60])),
        "read_length": draw(st.sampled_from([36, 75, 250])),
        "lanes": draw(st.sampled_from([1, 3])),
        "other": draw(st.sampled_from(["a", "b", "outsider"])),
        "subject": draw(st.sampled_from(["A", "B"])),
    }
    return row | {
        c: draw(st.sampled_from(choices)) for c, choices in CHOICES.items() if c != "fault"
    }


@settings(max_examples=15)
@given(draw_plan_row(), draw_plan_row())
def test_any_plan_is_rejected_or_read_counts_match_truth(tmp_path_factory, first, second):
    directory = tmp_path_factory.mktemp("plan")
    pd.DataFrame([first, second], ["a", "b"]).to_csv(directory / "plan.csv", index_label="sample")
    try:
        truth = simulate_reads(directory, plan=directory / "plan.csv", genes=20)
    except InputError:
        reject()
    for sample, fragments in zip("ab", truth["fragments"], strict=True):
        lanes = directory.rglob(f"{sample}_1.fastq.gz")
        assert sum(gzip.decompress(f.read_bytes()).count(b"\n") for f in lanes) == 4 * fragments
