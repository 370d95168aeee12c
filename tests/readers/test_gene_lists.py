import pytest

from rnaverdict import InputError
from rnaverdict.readers.gene_lists import read_gene_list


def read_gene_list_text(tmp_path, text):
    (tmp_path / "genes.txt").write_text(text)
    return read_gene_list(tmp_path / "genes.txt")


@pytest.mark.parametrize(
    "text",
    [
        "MARCO\nFABP4\n",
        "\ufeff# Markers\r\n\r\nMARCO \r\nFABP4\r\nMARCO\r\n",
        "MARCO, FABP4\n",
        "Gene\nMARCO\nFABP4\n",
        "Our markers\nsource;Gene symbol\natlas;MARCO\natlas;FABP4\n",
    ],
)
def test_gene_list_format_variants_parse_identically(tmp_path, text):
    assert read_gene_list_text(tmp_path, text) == ["MARCO", "FABP4"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("gene\n", "no genes"), ("", "empty"), ("ours,others\nMARCO,CD3E\n", "none is named 'gene'")],
)
def test_empty_or_ambiguous_gene_list_is_rejected(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_gene_list_text(tmp_path, text)
