import pytest

from rnaverdict.readers.strandedness import infer_strandedness


@pytest.mark.parametrize(
    ("sense", "antisense", "expected"),
    [
        (990, 10, "forward"),
        (10, 990, "reverse"),
        (520, 480, "unstranded"),
        # 40% genomic DNA, all of it on exons, in a library that is 95% stranded.
        (200 + 30, 200 + 570, "reverse"),
        (6500, 3500, "undetermined"),
        (20, 0, "undetermined"),
        (0, 0, "undetermined"),
        (35, 15, "undetermined"),
    ],
)
def test_strandedness_is_inferred_from_sense_and_antisense_counts(sense, antisense, expected):
    assert infer_strandedness(sense, antisense) == expected
