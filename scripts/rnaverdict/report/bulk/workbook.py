"""flags.xlsx: the flag table with colored cells."""

from datetime import datetime
from pathlib import Path

import xlsxwriter

from rnaverdict.report.bulk.results import ReportData
from rnaverdict.report.bulk.shapes import FLAG_FILLS
from rnaverdict.schema.files import write_atomically

MAX_COLUMN_WIDTH = 60
# A fixed date makes the file reproducible.
CREATION_DATE = datetime(2000, 1, 1)


def write_workbook(results: ReportData, path: Path) -> None:
    """Write `results.flags` to `path` as an Excel sheet, colored by flag level."""
    flags = results.flags
    with (
        write_atomically(path) as temporary_path,
        xlsxwriter.Workbook(temporary_path, {"in_memory": True}) as workbook,
    ):
        workbook.set_properties({"created": CREATION_DATE})
        sheet = workbook.add_worksheet("flags")
        bold = workbook.add_format({"bold": True})
        fills = {flag: workbook.add_format({"bg_color": fill}) for flag, fill in FLAG_FILLS.items()}
        for column, name in enumerate(["sample", *flags.columns]):
            max_length = max(map(len, [name, *(flags.index if column == 0 else [])]))
            sheet.set_column(column, column, min(max_length + 4, MAX_COLUMN_WIDTH))
            sheet.write_string(0, column, name, bold)
        # write_string keeps a name such as =1+1 or 007 from becoming a formula or a number.
        for row, (sample, *levels) in enumerate(flags.itertuples(name=None), start=1):
            sheet.write_string(row, 0, sample)
            for column, level in enumerate(levels, start=1):
                sheet.write_string(row, column, level, fills.get(level))
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, len(flags), len(flags.columns))
