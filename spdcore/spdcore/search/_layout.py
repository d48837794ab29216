"""A network's layers, counted from its layout."""

from itertools import pairwise

from spdcore.spec import NetworkSettings, Shape, plan

_OPERATIONS_PER_EDGE, _COPIES = 4, 4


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
