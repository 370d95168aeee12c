import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted_reads import (
    COMPLEMENT,
    add_substitutions,
    generate_bases,
    get_contaminant_pcts,
    make_index,
    read_public_sequences,
    run_screen,
    select_by_prefix,
    write_fasta,
    write_library,
)

from rnaverdict.measure.fastq.chunks import read_chunks
from rnaverdict.measure.screen import index as screen_index
from rnaverdict.measure.screen.joining import add_unaligned_sequences, drop_low_interval_metrics
from rnaverdict.measure.screen.kmers import (
    NO_OWNER,
    KmerTable,
    encode_entries,
    extract_kmers,
    extract_probes,
)
from rnaverdict.measure.screen.loci import find_loci
from rnaverdict.measure.screen.thinning import StridedSample
from rnaverdict.readers.screen_panel import PANEL
from rnaverdict.schema.errors import InputError
from rnaverdict.schema.record import ReadSummary
from rnaverdict.steps.reads import check_reads, refresh_summary

GENES, VIRUS, REPEAT = generate_bases(100_000), generate_bases(3000), generate_bases(300)
UNKNOWN_RRNA, LISTED_RRNA, USER_RRNA = (
    generate_bases(120),
    generate_bases(1500),
    generate_bases(1800),
)


@pytest.fixture(scope="module")
def sequences(real_data):
    return read_public_sequences(real_data)


@pytest.fixture(scope="module")
def human_index(sequences, tmp_path_factory):
    """An index of twelve unannotated rDNA units, each beside a genome-wide repeat."""
    directory, rng = tmp_path_factory.mktemp("human"), np.random.default_rng(0)
    unit, mitochondrion = select_by_prefix(sequences, "Homo_sapiens|45S", "Homo_sapiens|mito")
    contigs = {
        "chr1": GENES + UNKNOWN_RRNA + LISTED_RRNA,
        "rDNA": b"".join(add_substitutions(unit, 0.001, rng) + REPEAT for _ in range(12)),
        "repeats": b"".join(REPEAT + generate_bases(100 + i) for i in range(30)),
        "MT": mitochondrion,
    }
    (directory / "rrna.bed").write_text("chr1\t100120\t101620\n")
    return make_index(
        directory,
        contigs,
        [("chr1", 100_000, 100_120, "rRNA")],
        rrna_intervals=directory / "rrna.bed",
        rrna_sequences=write_fasta(directory / "rrna.fa", {"x": USER_RRNA}),
        contaminant_sequences=write_fasta(
            directory / "own.fa", {"NC_1 Some virus": VIRUS + GENES[:3000]}
        ),
    )


def write_spiked_library(directory, planted, pct, fragments=2000, **options):
    count = round(fragments * pct / 100)
    return write_library(directory, [(planted, count), ([GENES], fragments - count)], **options)


def test_the_panel_is_small():
    assert PANEL.stat().st_size < 5_000_000


@given(st.text("ACGTN", max_size=60), st.text("ACGT", min_size=25, max_size=60))
def test_kmer_table_matches_string_set(flank, reference):
    def list_substrings(text):
        return [text[i : i + 25] for i in range(len(text))]

    other_strand = reference.encode()[::-1].translate(COMPLEMENT).decode()
    reference_kmers = {
        substring
        for substring in list_substrings(reference) + list_substrings(other_strand)
        if len(substring) == 25
    }
    reference_kmers -= {"A" * 25, "T" * 25}
    kmers, read = extract_kmers(reference.encode()), flank + other_strand + flank
    table = KmerTable.from_entries(encode_entries(kmers, 9), encode_entries(kmers, 7))
    expected = [
        7 if substring in reference_kmers else NO_OWNER for substring in list_substrings(read)
    ]
    assert table.find_first_owners(extract_kmers(read.encode())).tolist() == expected


@given(st.lists(st.text("ACGT", max_size=100), min_size=1, max_size=5))
def test_probes_are_the_kmers_at_even_steps(reads):
    text = "".join(f"@r\n{read}\n+\n{'F' * len(read)}\n" for read in reads)
    (checked,) = read_chunks(io.BytesIO(text.encode()), "reads")
    for read, probes in zip(reads, extract_probes((checked.chunk,)).tolist(), strict=True):
        starts = [step * (len(read) - 25) // 11 for step in range(12)]
        assert probes == (extract_kmers(read.encode())[starts].tolist() if read[24:] else [0] * 12)


@given(st.lists(st.integers(0, 40), min_size=1), st.integers(1, 12))
def test_thinning_keeps_the_multiples_of_one_stride(chunks, capacity):
    thinned = StridedSample(capacity)
    for count in chunks:
        first = thinned.item_count + 1
        thinned.append_rows(first + thinned.select_indices(count))
    sampled, total = thinned.get_rows().tolist(), sum(chunks)
    assert sampled == list(range(thinned.stride, total + 1, thinned.stride))
    assert min(total, capacity // 2) <= len(sampled) <= capacity


def test_locus_includes_spacers_but_no_coding_exon():
    small, large, isolated = (
        np.arange(10_000, 11_800),
        np.arange(14_000, 18_000),
        np.arange(40_000, 40_030),
    )
    positions = np.concatenate([small, large, isolated])
    coding = [(7000, 7500), (15_000, 15_100)]
    loci = find_loci(positions, np.ones(len(positions), bool), 50_000, coding)
    assert loci == [(5900, 7000), (7500, 17_999 + 25 + 4100)]


@pytest.mark.parametrize("layout", [{}, {"mates": 1, "length": 50}], ids=["paired", "single"])
def test_human_rrna_is_measured_with_no_annotation(human_index, sequences, tmp_path, layout):
    lane = write_spiked_library(
        tmp_path, select_by_prefix(sequences, "Homo_sapiens|45S"), 85, **layout
    )
    summary = run_screen(lane, human_index)
    assert summary.metrics["rrna_sequence_pct"] == pytest.approx(85, rel=0.02)
    assert (summary.metrics["contaminant_pct"], summary.labels["contaminant"]) == (0, None)


@pytest.mark.parametrize(
    ("planted", "pct"),
    [(UNKNOWN_RRNA, 10), (LISTED_RRNA, 10), (USER_RRNA, 10), (REPEAT, 0)],
    ids=["annotated", "rrna_intervals", "rrna_sequences", "a repeat"],
)
def test_annotated_and_user_rrna_count_but_repeats_do_not(human_index, tmp_path, planted, pct):
    summary = run_screen(write_spiked_library(tmp_path, [planted], 10), human_index)
    assert summary.metrics["rrna_sequence_pct"] == pytest.approx(pct, abs=0.1)


def test_the_28s_that_the_mouse_genome_lacks_is_rrna_and_no_contaminant(sequences, tmp_path):
    small, large, mitochondrion = select_by_prefix(
        sequences, "Mus_musculus|18S", "Mus_musculus|28S", "Mus_musculus|mito"
    )
    index = make_index(
        tmp_path, {"1": GENES, "17": small, "MT": mitochondrion}, [("17", 0, 1849, "rRNA")]
    )
    summary = run_screen(write_spiked_library(tmp_path, [small, large], 55), index)
    assert summary.metrics["rrna_sequence_pct"] == pytest.approx(55, rel=0.02)
    assert get_contaminant_pcts(summary) == {}


def test_unassembled_rdna_type_is_not_attributed_to_a_relative(sequences, tmp_path):
    maternal, mitochondrion = select_by_prefix(
        sequences, "Danio_rerio|45S_maternal", "Danio_rerio|mito"
    )
    index = make_index(tmp_path, {"1": GENES, "4": maternal, "MT": mitochondrion})
    summary = run_screen(
        write_spiked_library(tmp_path, select_by_prefix(sequences, "Danio_rerio|45S_som"), 50),
        index,
    )
    assert get_contaminant_pcts(summary) == {}


def test_missing_organelle_with_diverged_copies_is_not_a_contaminant(sequences, tmp_path):
    unit = select_by_prefix(
        sequences, *(f"Arabidopsis_thaliana|{gene}" for gene in ("18S", "5.8S", "25S"))
    )
    plastid = select_by_prefix(sequences, "Arabidopsis_thaliana|chloroplast")[:2]  # 16S and 23S
    diverged_copy = add_substitutions(b"".join(plastid), 0.05, np.random.default_rng(0))
    index = make_index(tmp_path, {"1": GENES + diverged_copy, "2": b"".join(unit)})
    summary = run_screen(write_spiked_library(tmp_path, plastid, 30), index)
    assert summary.metrics["rrna_sequence_pct"] == pytest.approx(30, rel=0.05)
    assert get_contaminant_pcts(summary) == {}


@pytest.mark.parametrize(
    ("source", "pct", "organism", "detectable_fraction"),
    [
        *(
            (f"Mycoplasma_{species}", 0.5, "Mycoplasma", 1)
            for species in ("hyorhinis", "orale", "pirum")
        ),
        ("Acholeplasma", 0.5, "Acholeplasma", 1),
        ("Escherichia", 2, "Escherichia (E. coli)", 1),
        ("PhiX174", 2, "PhiX", 1),
        ("Aspergillus", 2, "Aspergillus", 1),
        ("Oryza_sativa|25S", 2, "Oryza (rice)", 0.9),
        ("Mus_musculus|mito", 15, "Mus (mouse)", 0.15),  # the rRNAs are 15% of it
    ],
)
def test_contaminant_is_identified(
    human_index, sequences, tmp_path, source, pct, organism, detectable_fraction
):
    summary = run_screen(
        write_spiked_library(tmp_path, select_by_prefix(sequences, source), pct), human_index
    )
    assert get_contaminant_pcts(summary) == {
        organism: pytest.approx(pct * detectable_fraction, rel=0.25)
    }
    assert summary.labels["contaminant"] == organism
    assert summary.metrics["rrna_sequence_pct"] < 0.3


def test_preview_detects_mycoplasma_despite_abundant_phix(human_index, sequences, tmp_path):
    parts = [
        (select_by_prefix(sequences, "PhiX174"), 11_000),
        (select_by_prefix(sequences, "Mycoplasma_arginini"), 60),
    ]
    lane = write_library(tmp_path, [*parts, ([GENES], 940)], mates=1)
    assert get_contaminant_pcts(run_screen(lane, human_index, preview=100)) == {
        "PhiX": pytest.approx(100 * 11 / 12, rel=0.01),
        "Mycoplasma": pytest.approx(0.5, rel=0.3),
    }


def test_user_contaminant_is_identified_except_where_it_matches_the_genome(human_index, tmp_path):
    lane = write_library(tmp_path, [([VIRUS], 100), ([GENES[:3000]], 900)])
    assert get_contaminant_pcts(run_screen(lane, human_index)) == {
        "NC_1 Some virus": pytest.approx(10)
    }


def test_oversized_contaminant_fasta_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(screen_index, "MAX_USER_BASES", 2000)
    user_fasta = write_fasta(tmp_path / "own.fa", {"virus": VIRUS})
    with pytest.raises(InputError, match=r"own\.fa: the screen takes at most"):
        make_index(tmp_path, {"chr1": GENES}, contaminant_sequences=user_fasta)


def test_real_mouse_reads_in_human_library_are_identified(human_index, real_data):
    summary = run_screen([real_data / "screen/human80_mouse20_1.fastq.gz"], human_index)
    assert list(get_contaminant_pcts(summary)) == ["Mus (mouse)"]
    assert 10 < summary.metrics["contaminant_pct"] <= 20


def test_common_sequences_are_listed_if_unaligned_and_unnamed(human_index, sequences, tmp_path):
    unknown, expressed = generate_bases(75), GENES[500:575]
    parts = [
        ([unknown], 50),
        ([expressed], 200),
        ([select_by_prefix(sequences, "PhiX174")[0][:75]], 150),
    ]
    lane = write_library(tmp_path, [*parts, ([GENES], 600)], mates=1, errors=0)
    reads = lane[0].read_bytes().splitlines()[1::4]
    genome = GENES + GENES[::-1].translate(COMPLEMENT)
    summary = run_screen(lane, human_index)
    add_unaligned_sequences(summary, [i for i, read in enumerate(reads, 1) if read in genome])
    listed = summary.arrays["unnamed_sequences"]
    assert (listed["fragments"], listed["pct"]) == ([50], [5])
    assert listed["sequence"][0].encode() in (unknown, unknown[::-1].translate(COMPLEMENT))


@pytest.mark.parametrize(("interval_count", "is_dropped"), [(30, True), (540, False)])
def test_interval_metrics_far_below_screen_are_dropped(interval_count, is_dropped):
    reads = ReadSummary(paired=True, metrics={"rrna_sequence_pct": 55})
    drop_low_interval_metrics(reads, interval_count, 1000)
    assert ("rrna_all_pct" in reads.metrics, len(reads.notices)) == (is_dropped, is_dropped)


def test_a_stored_summary_is_screened_again_only_for_another_index(human_index, tmp_path):
    lane = write_spiked_library(tmp_path, [VIRUS], 10)
    stored, fresh, refreshed_twice = (
        tmp_path / f"{name}.json" for name in ("stored", "fresh", "again")
    )
    check_reads([lane], None, 0, tmp_path / "clean", stored)
    refresh_summary([lane], None, 0, human_index, stored, fresh)
    summary = ReadSummary.load(fresh)
    assert (summary.labels["contaminant"], summary.fault) == ("NC_1 Some virus", None)
    lane[0].unlink()
    refresh_summary([lane], None, 0, human_index, fresh, refreshed_twice)
    assert ReadSummary.load(refreshed_twice) == summary
