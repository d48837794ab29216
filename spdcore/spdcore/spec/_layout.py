"""The widths and sizes of a network, worked out from its settings and its input."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from spdcore.errors import SettingsError
from spdcore.spec._architecture import edge_reduces
from spdcore.spec._network import CellKind, NetworkSettings

_LARGEST_DEFAULT_SIZE = 30


class Shape(NamedTuple):
    channels: int
    size: int


@dataclass(frozen=True)
class CellLayout:
    kind: CellKind
    inputs: tuple[Shape, Shape]
    """The outputs of the two cells before; the stem's stands in for those that are missing."""
    entry: Shape
    """Both inputs, once they have been brought to a common width and size."""
    inner: Shape
    output: Shape

    def source_shape(self, source: int) -> Shape:
        return self.entry if edge_reduces(self.kind, source) else self.inner


@dataclass(frozen=True)
class Layout:
    stem: tuple[Shape, ...]
    """The input, then the result of each block before the cells."""
    cells: tuple[CellLayout, ...]


def plan(settings: NetworkSettings, source: Shape) -> Layout:
    if source.size < 2:
        raise SettingsError(f"a network needs matrices of 2×2 or more, not of size {source.size}")
    stem = [source, *_blocks(settings, source)]
    for before, after in pairwise(stem):
        _require_no_growth("network.stem_sizes", before.size, after.size)
    given_sizes = iter(settings.reduced_sizes)
    older = newer = stem[-1]
    cells = []
    for kind, width in zip(settings.cells, settings.cell_widths, strict=True):
        size = newer.size
        if kind == "reduction" and settings.family == "euclidean":
            size = (size + 1) // 2
        elif kind == "reduction":
            size = next(given_sizes, min(_LARGEST_DEFAULT_SIZE, max(2, size // 2)))
            _require_no_growth("network.reduced_size", newer.size, size)
        output = Shape(settings.nodes * width, size)
        cells.append(
            CellLayout(kind, (older, newer), Shape(width, newer.size), Shape(width, size), output)
        )
        older, newer = newer, output
    return Layout(tuple(stem), tuple(cells))


def _blocks(settings: NetworkSettings, source: Shape) -> list[Shape]:
    if settings.family == "euclidean":
        return [Shape(settings.cell_widths[0], source.size)]
    widths = settings.stem_channels or [source.channels] * len(settings.stem_sizes)
    if settings.family == "spd":
        return [source] * settings.full_stem + list(map(Shape, widths, settings.stem_sizes))
    if source.channels < 2:
        raise SettingsError(
            "ManifoldNet needs several matrices for each sample; data.signal.segments and "
            "data.signal.bands_as make them from signals"
        )
    return [Shape(width, source.size) for width in widths]


def _require_no_growth(key: str, before: int, after: int) -> None:
    if after > before:
        raise SettingsError(
            f"{key}: matrices of size {before} cannot be reduced to {after}; choose 2 to {before}"
        )
