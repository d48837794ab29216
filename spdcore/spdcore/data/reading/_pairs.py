"""Columns that are named after two channels each, as `C3_Cz` or `cov(C3,Cz)`."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from spdcore.data.samples import natural_key

_DIAGONAL = re.compile(r"(.*?)(.+)([\W_]+)\2(\W*)")
_LONGEST_TITLE = 200


class Pairs(NamedTuple):
    names: list[str]
    columns: list[int]
    """In the order of the packing."""
    packing: str


def find_pairs(titles: Mapping[str, int]) -> Pairs | None:
    """`titles` give each column's position. The order of the columns makes no difference."""
    for (before, between, after), names, gap in _guesses(list(titles)):
        if len({re.sub(r"\d+$", "", name) for name in names}) == 1:
            names = sorted(names, key=natural_key)  # A spreadsheet sorts c10 before c2.
        if not 2 <= len(names) <= math.isqrt(2 * len(titles)) + 1:
            continue
        grid = np.array(
            [[titles.get(f"{before}{a}{between}{b}{after}", -1) for b in names] for a in names]
        )
        if (grid >= 0).all():
            return Pairs(names, grid.ravel().tolist(), "full")
        triangle = np.where(grid >= 0, grid, grid.T)[np.triu_indices(len(names), gap)]
        if (triangle >= 0).all():
            return Pairs(names, triangle.tolist(), "upper_strict" if gap else "upper")
    return None


def _guesses(titles: list[str]) -> Iterator[tuple[tuple[str, ...], list[str], int]]:
    """What stands around the two names, the names, and 1 if the diagonal is absent."""
    matches = [_DIAGONAL.fullmatch(title) for title in titles if len(title) <= _LONGEST_TITLE]
    diagonal = [(match.group(1, 3, 4), match[2]) for match in matches if match]
    for form, _ in Counter(form for form, _ in diagonal).most_common(1):
        yield form, [name for own, name in diagonal if own == form], 0
    for mark in "_-":
        pairs = [title.split(mark) for title in titles if title.count(mark) == 1]
        if len(pairs) > 2 and all(first != second for first, second in pairs):
            step = 1 if pairs[0][0] == pairs[1][0] else -1  # A lower triangle starts in row two.
            yield ("", mark, ""), list(dict.fromkeys(n for own in pairs for n in own[::step])), 1
