"""The output directory of each counting tool, with three cells of known totals."""

import gzip
import re
import shutil
import subprocess
from contextlib import suppress

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import io, sparse

from rnaverdict import InputError, cell_qc
from rnaverdict.cells.readers.columns import ColumnOptions
from rnaverdict.cells.readers.read import read_cells

IDS = ["ENSG00000198888.2", "ENSG00000198793", "ENSG00000075624"]
NAMES = ["MT-ND1", "MTOR", "ACTB"]
BARCODES = ["AAAC", "AAAG", "AAAT"]
SPLICED = np.array([[4, 0, 2], [0, 0, 50], [9, 1, 590]])
AMBIGUOUS = np.array([[0, 0, 3], [0, 0, 0], [0, 0, 100]])
UNSPLICED = np.array([[0, 0, 1], [0, 0, 50], [0, 0, 300]])
COUNTS = SPLICED + AMBIGUOUS + UNSPLICED
FEATURES = [f"{id_}\t{name}\tGene Expression" for id_, name in zip(IDS, NAMES, strict=True)]


def write_files(directory, files):
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        with (gzip.open if name.endswith(".gz") else open)(directory / name, "wb") as stream:
            if isinstance(content, list):
                stream.write("\n".join([*content, ""]).encode())
            else:
                io.mmwrite(stream, sparse.coo_array(content))
    return directory


def make_tenx_files(name_template="{}", counts=COUNTS):
    parts = {"matrix.mtx": counts.T, "barcodes.tsv": BARCODES, "features.tsv": FEATURES}
    return {
        ".".join([name_template.format(n[:-4]), n[-3:], "gz"]): part for n, part in parts.items()
    }


def read_input(data, **options):
    return read_cells(data, ColumnOptions(**options))


def assert_expected_totals(table, samples, nuclear_fractions=None):
    assert list(table.cells["sample_id"]) == list(np.repeat(samples, 3))
    assert list(table.cells["counts"]) == [10, 100, 1000] * len(samples)
    assert list(table.cells["mito_pct"]) == [40, 0, 0.9] * len(samples)
    if nuclear_fractions:
        assert list(table.metrics["nuclear_fraction"]) == pytest.approx(nuclear_fractions)


@pytest.mark.parametrize("name_template", ["GSM1_P{}_{{}}", "GSM1_P{}.{{}}", "GSM1_{{}}_P{}"])
def test_flat_geo_directory_is_split_into_samples(tmp_path, name_template):
    write_files(
        tmp_path,
        make_tenx_files(name_template.format(1)) | make_tenx_files(name_template.format(11)),
    )
    assert_expected_totals(read_input(tmp_path), ["GSM1_P1", "GSM1_P11"])
    assert_expected_totals(
        read_input(sorted(tmp_path.glob("*.mtx.gz"), key=lambda p: len(p.name))),
        ["GSM1_P1", "GSM1_P11"],
    )


def test_geo_samples_allow_common_features_but_require_own_barcodes(tmp_path):
    files = make_tenx_files("A_{}") | make_tenx_files("B_{}")
    del files["B_features.tsv.gz"]
    files["GSE1_features.tsv.gz"] = files.pop("A_features.tsv.gz")
    assert_expected_totals(read_input(write_files(tmp_path, files)), ["A", "B"])
    (tmp_path / "B_barcodes.tsv.gz").unlink()
    with pytest.raises(InputError, match=r"B_matrix.mtx.gz: no barcodes"):
        read_input(tmp_path)


def test_r_quoted_sidecar_files_are_read(tmp_path):
    files = {
        "barcodes.tsv": [f'"{barcode}"' for barcode in BARCODES],
        "features.tsv": [f'"x"\t"{name}"\t"gene expression" ' for name in NAMES],
    }
    table = read_input(write_files(tmp_path / "s", files | {"matrix.mtx": COUNTS.T}))
    assert_expected_totals(table, ["s"])
    assert list(table.cells["cell_id"]) == BARCODES


def test_matrix_without_genes_error_lists_feature_types(tmp_path):
    features = {"features.tsv.gz": [f"{n}\t{n}\tPeaks" for n in NAMES]}
    with pytest.raises(InputError, match=r"the types are .*Peaks"):
        read_input(write_files(tmp_path, make_tenx_files() | features))


def test_cell_ranger_project_yields_one_filtered_matrix_per_sample(tmp_path):
    write_files(tmp_path / "a/outs/filtered_feature_bc_matrix", make_tenx_files())
    write_files(tmp_path / "a/outs/raw_feature_bc_matrix", make_tenx_files(counts=2 * COUNTS))
    (tmp_path / "a/outs/molecule_info.h5").touch()
    write_files(tmp_path / "b/outs/filtered_gene_bc_matrices/hg19", make_tenx_files())
    write_files(
        tmp_path / "m/outs/multi/count/raw_feature_bc_matrix", make_tenx_files(counts=2 * COUNTS)
    )
    for name in "cd":
        write_files(
            tmp_path / f"m/outs/per_sample_outs/{name}/count/sample_filtered_feature_bc_matrix",
            make_tenx_files(),
        )
    assert_expected_totals(read_input(tmp_path), list("abcd"))


@pytest.mark.skipif(not shutil.which("STAR"), reason="STAR is not installed")
def test_real_starsolo_output_is_read(tmp_path):
    """Each cell has reads in an exon, and some in the intron."""
    rng = np.random.default_rng(0)
    genome = "".join(rng.choice(list("ACGT"), 6000))
    attributes = 'gene_id "g"; transcript_id "t"; gene_name "G";'
    expected_counts = {"AAAACCCCGGGGTTTT": (30, 10), "ACACACACGTGTGTGT": (20, 20)}
    reads = [
        (barcode + "".join(rng.choice(list("ACGT"), 10)), genome[start + n : start + n + 60])
        for barcode, counts in expected_counts.items()
        for start, count in zip((1100, 2000), counts, strict=True)
        for n in range(count)
    ]
    files = {
        "genome.fa": [">c", genome],
        "genes.gtf": [f"c\t.\texon\t{s}\t{s + 500}\t.\t+\t.\t{attributes}" for s in (1001, 3001)],
    }
    for mate in (0, 1):
        files[f"{mate}.fq"] = [f"@r\n{pair[mate]}\n+\n{'I' * len(pair[mate])}" for pair in reads]
    write_files(tmp_path, files)
    for arguments in (
        "--runMode genomeGenerate --genomeFastaFiles genome.fa --sjdbGTFfile genes.gtf "
        "--genomeSAindexNbases 4",
        "--readFilesIn 1.fq 0.fq --soloType CB_UMI_Simple --soloCBwhitelist None --outSAMtype None "
        "--soloFeatures Gene GeneFull Velocyto SJ --outFileNamePrefix liver/",
    ):
        command = ["STAR", "--genomeDir", "index", *arguments.split()]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    table = read_input(tmp_path / "liver")
    assert list(table.cells["sample_id"]) == ["liver"] * 2
    fractions = dict(zip(table.cells["cell_id"], table.metrics["nuclear_fraction"], strict=True))
    assert fractions == dict(zip(expected_counts, [0.25, 0.5], strict=True))


def test_parse_biosciences_output_is_read(tmp_path):
    files = {
        "count_matrix.mtx": COUNTS,
        "all_genes.csv": ["gene_id,gene_name,genome"]
        + [f"{id_},{name},hg38" for id_, name in zip(IDS, NAMES, strict=True)],
        "cell_metadata.csv": ["bc_wells,sample,species"] + [f"01_02_0{n},007,hg38" for n in "123"],
    }
    write_files(tmp_path / "all-sample/DGE_filtered", files)
    write_files(tmp_path / "all-sample/DGE_unfiltered", files | {"count_matrix.mtx": 2 * COUNTS})
    write_files(tmp_path / "007/DGE_filtered", files)
    assert_expected_totals(read_input(tmp_path), ["007"])


@pytest.mark.parametrize("usa", [False, True])
def test_alevin_fry_output_is_read(tmp_path, usa):
    files = {
        "quants_mat.mtx": np.hstack([SPLICED, UNSPLICED, AMBIGUOUS]) if usa else COUNTS,
        "quants_mat_rows.txt": BARCODES,
        "quants_mat_cols.txt": [
            id_ + end for end in ["", "-U", "-A"][: 1 + 2 * usa] for id_ in IDS
        ],
    }
    write_files(tmp_path / "s/af_quant/alevin", files)
    assert_expected_totals(read_input(tmp_path / "s"), ["s"], usa and [0.1, 0.5, 0.3])


@pytest.mark.parametrize("workflow", ["standard", "nac", "lamanno"])
def test_kallisto_bustools_output_is_read(tmp_path, workflow):
    matrices = {"mtx": COUNTS}
    if workflow == "nac":
        states = {"mature": SPLICED, "nascent": UNSPLICED, "ambiguous": AMBIGUOUS, "total": COUNTS}
        matrices = {f"{state}.mtx": counts for state, counts in states.items()}
    lists = {"barcodes.txt": BARCODES, "genes.txt": IDS, "genes.names.txt": NAMES}
    files = {f"cells_x_genes.{name}": part for name, part in (matrices | lists).items()}
    if workflow == "lamanno":
        files = {"spliced.mtx": COUNTS - UNSPLICED, "unspliced.mtx": UNSPLICED[::-1]}
        files |= {"spliced.barcodes.txt": BARCODES, "unspliced.barcodes.txt": BARCODES[::-1]}
        files |= {"spliced.genes.txt": IDS, "unspliced.genes.txt": IDS}
    write_files(tmp_path / "s/counts_unfiltered", files)
    assert_expected_totals(
        read_input(tmp_path / "s"), ["s"], workflow != "standard" and [0.1, 0.5, 0.3]
    )


def make_nac_files(barcodes=BARCODES, repeat_count=1):
    states = {"mature": SPLICED, "nascent": UNSPLICED, "ambiguous": AMBIGUOUS}
    files = {f"{state}.mtx": np.vstack([counts] * repeat_count) for state, counts in states.items()}
    files |= {"barcodes.txt": barcodes * repeat_count, "genes.txt": IDS}
    return {f"cells_x_genes.{name}": part for name, part in files.items()}


def test_kallisto_with_replaced_barcodes_is_one_sample(tmp_path):
    write_files(tmp_path / "s/counts_unfiltered", make_nac_files(["CCCA", "CCCG", "CCCT"]))
    write_files(tmp_path / "s/counts_unfiltered_modified", make_nac_files())
    table = read_input(tmp_path / "s")
    assert_expected_totals(table, ["s"])
    assert list(table.cells["cell_id"]) == BARCODES


def test_kallisto_batches_are_samples(tmp_path):
    prefixes = {"cells_x_genes.barcodes.prefix.txt": ["AA"] * 3 + ["AC"] * 3}
    assert_expected_totals(
        read_input(write_files(tmp_path, make_nac_files(repeat_count=2) | prefixes)),
        ["AA", "AC"],
        [0.1, 0.5, 0.3] * 2,
    )


@pytest.mark.parametrize("names", [("mature", "nascent"), ("spliced", "unspliced")])
def test_anndata_layers_give_same_nuclear_fraction_as_directory(names):
    data = make_anndata(NAMES)
    data.layers.update(zip((*names, "ambiguous"), (SPLICED, UNSPLICED, AMBIGUOUS), strict=True))
    assert_expected_totals(read_input(data), ["sample1"], [0.1, 0.5, 0.3])


def test_scvelo_initial_sizes_override_normalized_layers():
    data = make_anndata(NAMES)
    for name, counts in (("spliced", COUNTS - UNSPLICED), ("unspliced", UNSPLICED)):
        data.obs[f"initial_size_{name}"] = counts.sum(axis=1)
        data.layers[name] = counts / counts.sum(axis=1, keepdims=True) * 70.5
    assert_expected_totals(read_input(data), ["sample1"], [0.1, 0.5, 0.3])


@pytest.mark.parametrize(
    ("end", "message"),
    [("990\r", None), ("990 ", None), ("9\0\0\0", "zero bytes"), ("990\n1 1 1\n", "damaged")],
)
def test_irregular_matrix_ending_is_read_or_rejected(tmp_path, end, message):
    lines = ["%%MatrixMarket matrix coordinate integer general", "3 3 6", "1 1 4", "3 1 6"]
    text = "\n".join([*lines, "3 2 100", "1 3 9", "2 3 1", f"3 3 {end}"])
    write_files(tmp_path / "s", {"barcodes.tsv": BARCODES, "features.tsv": FEATURES})
    (tmp_path / "s/matrix.mtx").write_bytes(text.encode())
    if message:
        with pytest.raises(InputError, match=message):
            read_input(tmp_path / "s")
    else:
        assert_expected_totals(read_input(tmp_path / "s"), ["s"])


LAMANNO_FILES = {"spliced.mtx": SPLICED, "unspliced.mtx": UNSPLICED, "spliced.genes.txt": IDS}
LAMANNO_FILES |= {"spliced.barcodes.txt": BARCODES, "unspliced.barcodes.txt": BARCODES}


@settings(max_examples=80)
@given(st.data(), st.sampled_from([make_nac_files(), LAMANNO_FILES]))
def test_mutated_token_returns_table_or_raises_input_error(tmp_path_factory, data, files):
    directory = write_files(tmp_path_factory.mktemp("changed"), files)
    path = directory / data.draw(st.sampled_from(sorted(files)))
    tokens = re.split(r"(\s)", path.read_text())
    invalid_tokens = ["", "\t", "\0", "-1", "nan", "99999999999", "complex", "AAAC\nAAAC"]
    tokens[data.draw(st.integers(0, len(tokens) - 1))] = data.draw(st.sampled_from(invalid_tokens))
    path.write_text("".join(tokens))
    with suppress(InputError):
        assert len(read_input(directory).cells) == 3


def make_anndata(index, counts=COUNTS, **columns):
    return anndata.AnnData(counts, pd.DataFrame(index=BARCODES), pd.DataFrame(columns, index))


@pytest.mark.parametrize(
    ("index", "columns"),
    [
        (IDS, {}),
        (["4535", "2475", "60"], {}),
        (list("012"), {"Symbol": NAMES}),
        (list("abc"), {"hgnc_symbol": ["MT-ND1", None, "ACTB"]}),
        (list("abc"), {"chromosome": ["MT", "1", "7"]}),
        (["mt:CoI", "Mt2", "DNMT-1"], {}),
        (["GRCh38-MT-ND1", "INMT-MINDY4", "hg19_MT2A"], {}),
        (["mm10___mt-Co1", "MT1A", "MTOR"], {}),
    ],
)
def test_mitochondrial_genes_are_found(index, columns):
    assert_expected_totals(read_input(make_anndata(index, **columns)), ["sample1"])


def test_mitochondrial_genes_can_be_specified(tmp_path):
    write_files(tmp_path, {"mito.txt": ["A"]})
    assert_expected_totals(
        read_input(make_anndata(list("abc")), mito_genes=str(tmp_path / "mito.txt")), ["sample1"]
    )
    with pytest.raises(InputError, match="none of the genes of --mito-genes"):
        read_input(make_anndata(NAMES), mito_genes=["x"])


def test_spike_ins_are_excluded_from_cell_totals():
    data = make_anndata([*NAMES, "ERCC-00002"], np.column_stack([COUNTS, [30, 100, 0]]))
    obs = {"total_counts": [40, 200, 1000], "total_counts_mt": [4, 0, 9]}
    from_scanpy = pd.DataFrame(obs | {"pct_counts_ercc": [75, 50, 0]})
    data.obs["total_counts"] = obs["total_counts"]
    for table in (read_input(data), read_input(from_scanpy)):
        assert_expected_totals(table, ["sample1"])
        assert list(table.metrics["spike_in_pct"]) == [75, 50, 0]
    assert list(read_input(data).cells["features"]) == [2, 1, 3]


def test_the_h5ad_has_the_counts_and_the_calls(tmp_path):
    write_files(tmp_path / "geo", make_tenx_files("A_{}") | make_tenx_files("B_{}", 2 * COUNTS))
    cell_qc(tmp_path / "geo", max_mito=30, write_h5ad=True).write(tmp_path / "out")
    stored = anndata.read_h5ad(tmp_path / "out" / "cells.h5ad")
    assert stored.X.toarray().tolist() == [*COUNTS.tolist(), *(2 * COUNTS).tolist()]
    assert list(stored.obs_names[2:4]) == ["A_AAAT", "B_AAAC"]
    assert list(stored.var_names) == NAMES
    assert list(stored.obs["outlier"]) == [True, False, False] * 2


def test_h5ad_export_preserves_input_columns(tmp_path):
    data = make_anndata(NAMES)
    data.obs["group"] = list("xyz")
    cell_qc(data, write_h5ad=True).write(tmp_path)
    stored = anndata.read_h5ad(tmp_path / "cells.h5ad")
    assert stored.obs[["group", "qc_group"]].to_numpy().tolist() == [[n, "SG1"] for n in "xyz"]
    assert list(data.obs) == ["group"]
