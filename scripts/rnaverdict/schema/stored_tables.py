"""Result tables as DataFrames. Separate from files.py, which steps without pandas import."""

import csv
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import open_text


def read_tsv(
    path: Path, types: Mapping[str, type] | None = None, *, default_type: type = str
) -> pd.DataFrame:
    """Read the result table `path`, with `default_type` for columns not in `types`.

    The first column is always text. Only float columns can be NA, so a sample named NA or 007 keeps
    its name.
    """
    with open_text(path) as stream:
        try:
            # Parsed separately, since pandas would rename a sample named like the first column.
            header = next(csv.reader(stream, delimiter="\t"), [])
            dtypes = {
                index: (types or {}).get(name, default_type) for index, name in enumerate(header)
            }
            dtypes[0] = str
            table = pd.read_csv(
                stream,
                sep="\t",
                names=list(dtypes),
                dtype=dtypes,
                keep_default_na=False,
                na_values={index: ["NA", ""] for index, dtype in dtypes.items() if dtype is float},
            )
            if not isinstance(table.index, pd.RangeIndex):
                raise ValueError("the rows are wider than the header")
            return table.set_axis(header, axis=1)
        except (ValueError, csv.Error) as error:
            raise InputError(
                f"{path}: not as rnaverdict wrote it ({str(error).strip()}). Copy it again."
            ) from None
