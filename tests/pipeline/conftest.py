import pytest

from rnaverdict.simulate.reads import simulate_reads

PLAN = """sample,layout,strandedness,read_length,fragments
a,paired,reverse,75,16000
b,single,forward,50,16000
c,paired,unstranded,50,16000
d,paired,reverse,50,16000
"""


@pytest.fixture(scope="session")
def simulated_directory(tmp_path_factory):
    """Four small clean libraries and their truth, in a directory with special characters."""
    directory = tmp_path_factory.mktemp("simulated") / "my {reads} $HOME"
    directory.mkdir()
    (directory.parent / "plan.csv").write_text(PLAN)
    simulate_reads(directory, seed=5, plan=directory.parent / "plan.csv", genes=60)
    return directory


@pytest.fixture(scope="session")
def genome_files(simulated_directory):
    return {"fasta": simulated_directory / "genome.fa", "gtf": simulated_directory / "genes.gtf"}


@pytest.fixture(scope="session")
def sheet_row(simulated_directory):
    """A function that returns the sample sheet row of a simulated library."""

    def make_row(library, name=None):
        files = sorted((simulated_directory / "reads").glob(f"{library}_*"))
        return {"sample": name or library} | {f"fastq_{i}": file for i, file in enumerate(files, 1)}

    return make_row
