"""CSV and TSV files with a row for each sample."""

import io
from dataclasses import replace

import numpy as np

from spdcore.data.reading._axes import without_padding
from spdcore.data.reading._columns import (
    named_columns,
    numeric_columns,
    unnamed_columns,
    value_columns,
)
from spdcore.data.reading._fields import read_cells, read_rows
from spdcore.data.reading._files import File, Reading
from spdcore.data.reading._packing import unpack
from spdcore.data.samples import Dataset, Floats, Origin, quoted
from spdcore.errors import DataError


def read_grid(file: File, reading: Reading) -> Floats:
    """A file that is one sample: a matrix or a signal."""
    with _text_of(file) as text:
        cells = read_cells(text, reading)
        return read_rows(cells, numeric_columns(cells, {}), [], reading)[0]


def read_table(file: File, reading: Reading) -> Dataset:
    with _text_of(file) as text:
        cells = read_cells(text, reading)
        roles = named_columns(cells, reading)
        values, packing = value_columns(cells, numeric_columns(cells, roles), roles, reading)
        others = sorted(set(range(cells.width)) - set(values))
        rows, texts, lines = read_rows(cells, values, others, reading)
    if packing == "grid":
        if rows.shape[0] != rows.shape[1]:
            raise DataError(f"it holds {len(rows)} rows of a matrix of {rows.shape[1]} columns")
        return replace(Dataset.from_arrays(rows[None]), _origin=Origin("one matrix"))
    if len(rows) > 3 and np.allclose(rows[-1], rows[:-1].sum(axis=0), rtol=1e-3, atol=0):
        reading.notes.append(f"Skipped line {lines.pop()}, which is the sum of the rows above.")
        rows, texts = rows[:-1], {column: names[:-1] for column, names in texts.items()}
    roles |= unnamed_columns(cells, texts, roles, reading)
    columns = {role: texts[column] for role, column in roles.items()}
    dataset = Dataset.from_arrays(
        unpack(rows, packing, reading) if packing else without_padding(rows, reading),
        columns.get("labels"),
        groups=columns.get("groups"),
        split=columns.get("split"),
    )
    what = {None: "a signal", "full": "a matrix"}.get(packing, f"the {packing} triangle")
    found = [f"{role} in column {quoted(cells.title(column))}" for role, column in roles.items()]
    description = ", ".join([f"{what} in each row", *found])
    return replace(dataset, _origin=Origin(description, [f"line {line}" for line in lines]))


def _text_of(file: File) -> io.TextIOWrapper:
    return io.TextIOWrapper(file.open(), "utf-8-sig", newline="")
