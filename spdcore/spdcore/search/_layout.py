"""The widths and sizes of a network, worked out from its settings and its input."""

from dataclasses import dataclass
from itertools import pairwise

from spdcore.errors import SettingsError
from spdcore.search._node import Shape
from spdcore.spec import CellKind, NetworkSettings, edge_reduces

_LARGEST_DEFAULT_SIZE = 30
_OPERATIONS_PER_EDGE, _COPIES = 4, 4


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


def layers_of(
    settings: NetworkSettings, source: Shape, searching: bool
) -> list[tuple[Shape, Shape, int]]:
    """The shapes before and after each kind of layer, and about how many there are of it."""
    layout = plan(settings, source)
    layers = [(before, after, 1) for before, after in pairwise(layout.stem)]
    for cell in layout.cells:
        edges = settings.nodes * (settings.nodes + 3) // 2 if searching else 2 * settings.nodes
        layers += [(before, cell.entry, 1) for before in cell.inputs]
        layers.append((cell.entry, cell.inner, edges * (_OPERATIONS_PER_EDGE if searching else 1)))
    return layers


def training_entries(settings: NetworkSettings, source: Shape, batch: int, searching: bool) -> int:
    """About how many numbers a step holds: the weights with their updates, and the activations."""
    return _COPIES * sum(
        count * after.channels * after.size * (before.channels * before.size + batch * after.size)
        for before, after, count in layers_of(settings, source, searching)
    )
