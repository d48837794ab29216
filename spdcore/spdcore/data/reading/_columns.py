"""Which columns of a table hold the samples, the labels, the groups and the split."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np

from spdcore.data.reading._fields import FEWEST_HEAD_LINES, Cells, is_blank, read_rows
from spdcore.data.reading._files import Reading
from spdcore.data.reading._names import KNOWN_NAMES, NameRole, key_of
from spdcore.data.reading._packing import find_packing, size_for
from spdcore.data.reading._variables import names_parts, only
from spdcore.data.samples import (
    AmbiguousDataError,
    Array,
    listing,
    look_symmetric,
    natural_key,
    quoted,
)
from spdcore.errors import DataError

_ROLES: tuple[NameRole, ...] = ("labels", "groups", "split")
_ID_TITLES = {"", "unnamed0", "id", "index", "sample", "sampleid", "trial", "epoch"}
_MOST_SPARE = 3


def named_columns(cells: Cells, reading: Reading) -> dict[NameRole, int]:
    """The columns that the settings or the header give a role."""
    read, width = reading.settings.read, cells.width
    titles = [title.lower() for title in (cells.header or [])[:width]]
    roles: dict[NameRole, int] = {}
    for role in _ROLES:
        wanted = (getattr(read, role) or "").lower()
        if wanted and wanted in titles:
            roles[role] = titles.index(wanted)
        elif wanted.isdecimal() and 1 <= int(wanted) <= width and read.strict:
            roles[role] = int(wanted) - 1
        elif wanted and read.strict:
            raise DataError(
                f"data.read.{role} names {quoted(wanted)}, but the columns are "
                f"{listing(quoted(cells.title(column)) for column in range(width))}"
            )
    keys = [key_of(title) for title in titles]
    for role in (role for role in _ROLES if role not in roles):
        found = [keys.index(key) for key in KNOWN_NAMES[role] if key in keys]
        found = [column for column in found if column not in roles.values()]
        if role == "labels" and read.strict:
            only([cells.title(column) for column in found], role, "several columns could be labels")
        if found:
            roles[role] = found[0]
    return roles


def numeric_columns(cells: Cells, roles: dict[NameRole, int]) -> list[int]:
    width = cells.width
    if cells.header and len(cells.header) == width - 1 and cells.head[0][1][-1]:
        raise DataError(
            f"the header has {width - 1} names for {width} columns; name the first column too"
        )
    columns = []
    for column in sorted(set(range(width)) - set(roles.values())):
        if cells.header and column == 0 and key_of(cells.header[0]) in _ID_TITLES:
            continue
        seen = [row[column] for _, row in cells.head if column < len(row)]
        seen = [cell for cell in seen if not is_blank(cell)]
        if seen and 2 * sum(map(cells.is_number, seen)) >= len(seen):
            columns.append(column)
    return columns


def value_columns(
    cells: Cells, numeric: list[int], roles: dict[NameRole, int], reading: Reading
) -> tuple[list[int], str | None]:
    """The columns that hold a sample, in order, and their packing."""
    # Columns named c1, c2, ... may have been reordered, as by sorting c10 before c2.
    by_name = sorted(numeric, key=lambda column: natural_key(cells.title(column)))
    numbered = all(re.search(r"\d", cells.title(column)) for column in numeric)
    if by_name != numeric and numbered and reading.settings.read.packing == "auto":
        with suppress(DataError):
            return _values_within(cells, by_name, roles, reading)
    return _values_within(cells, numeric, roles, reading)


def _values_within(
    cells: Cells, numeric: list[int], roles: dict[NameRole, int], reading: Reading
) -> tuple[list[int], str | None]:
    """Ids and labels may flank the values."""
    settings = reading.settings
    if settings.kind == "signals":
        return numeric, None
    head = read_rows(replace(cells, rest=iter(())), numeric, [], replace(reading))[0]
    # The head of a large matrix is its first rows, whose leading block is symmetric too.
    whole = len(head) == len(numeric) or FEWEST_HEAD_LINES - 1 <= len(head) < len(numeric)
    if whole and not roles and look_symmetric(head[None, :, : len(head)]):
        return numeric, "grid"
    may_flank = ((head == np.round(head)) | np.isnan(head)).all(axis=0) | _oddly_named(
        cells, numeric
    )
    for spare in range(min(_MOST_SPARE, len(numeric) - 3) + 1):
        found = {}
        for start in range(spare + 1):
            inner = slice(start, len(numeric) - spare + start)
            flanked = may_flank[: inner.start].all() and may_flank[inner.stop :].all()
            if flanked and (packing := find_packing(head[:, inner], settings.read)):
                found[start] = (numeric[inner], packing)
        if len(found) > 1:
            ends = [cells.title(numeric[0]), cells.title(numeric[-1])]
            raise AmbiguousDataError(
                "the first or the last column could be the labels", "data.read.labels", ends
            )
        if found:
            return found.popitem()[1]
    raise _not_matrices(numeric)


def _not_matrices(numeric: list[int]) -> DataError:
    fits = size_for(len(numeric), "full") or size_for(len(numeric), "upper")
    return DataError(
        f"its {len(numeric)} columns of numbers "
        + (
            "do not form symmetric, positive semidefinite matrices"
            if fits
            else "are neither the n² values of a matrix nor the n(n+1)/2 of a triangle"
        )
        + ". Name the other columns in data.read.labels and data.read.groups, or delete them; "
        "if each row is a signal, set data.kind=signals"
    )


def _oddly_named(cells: Cells, columns: list[int]) -> Array:
    """Whether each column's name departs from the others' pattern, as `age` among `c1`, `c2`."""
    patterns = [re.sub(r"\d+", "0", cells.title(column)) for column in columns]
    usual, count = (Counter(patterns).most_common(1) or [("", 0)])[0]
    return np.array([2 * count > len(columns) and pattern != usual for pattern in patterns], bool)


def unnamed_columns(
    cells: Cells, texts: dict[int, list[str]], roles: dict[NameRole, int], reading: Reading
) -> dict[NameRole, int]:
    """Roles for the columns beside the values that have no telling name."""
    spare = [column for column in texts if column not in roles.values() and any(texts[column])]
    found: dict[NameRole, int] = {}
    parts = [column for column in spare if names_parts(np.array(texts[column]))]
    if parts and "split" not in roles:
        found["split"] = parts[0]
    spare = [column for column in spare if column not in found.values()]
    if cells.header:
        spare = [column for column in spare if column or key_of(cells.header[0]) not in _ID_TITLES]
    if "labels" not in roles and reading.settings.read.strict:
        repeating = [column for column in spare if 1 < len(set(texts[column])) < len(texts[column])]
        titles = {cells.title(column): column for column in repeating or spare[-1:]}
        if title := only(list(titles), "labels", "several columns could be the labels"):
            found["labels"] = titles[title]
    if ignored := [quoted(cells.title(column)) for column in spare if column not in found.values()]:
        reading.notes.append(
            f"Ignored column {listing(ignored)}. If it holds subjects, name it in data.read.groups."
        )
    return found
