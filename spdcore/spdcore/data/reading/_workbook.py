"""Excel's .xlsx files. A sheet becomes the text that Excel would save it as."""

import csv
import io
import itertools
from typing import Any

from spdcore.data.reading._files import File, Reading, zip_files
from spdcore.data.reading._roles import named, only

_PROBED_ROWS = 30


def sheet_text(file: File, reading: Reading) -> io.StringIO:
    from openpyxl import load_workbook

    text = io.StringIO(newline="")
    with file.open() as stream:
        zip_files(stream, reading.limits)  # For its limits.
        book = load_workbook(stream, read_only=True, data_only=True)
        names = [sheet.title for sheet in book.worksheets]
        filled = [name for name in names if _holds_numbers(book[name])]
        name = named("samples", names, reading.settings.read)
        sheet = book[name or only(filled, "samples", "several sheets hold numbers") or names[0]]
        sheet.reset_dimensions()  # Some programs state a wrong size.
        writer = csv.writer(text, delimiter="\t")
        for row in sheet.values:
            reading.reserve(len(row) + 1)
            writer.writerow(row)
    text.seek(0)
    return text


def _holds_numbers(sheet: Any) -> bool:
    rows = itertools.islice(sheet.values, _PROBED_ROWS)
    return any(sum(isinstance(cell, int | float) for cell in row) > 2 for row in rows)
