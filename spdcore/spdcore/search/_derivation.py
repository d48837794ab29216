"""From the supernet's mixtures to a discrete cell."""

from collections.abc import Sequence
from itertools import groupby

from spdcore.spec import Cell, Edge, EdgeAlphas

EDGES_PER_NODE = 2


def derive_cell(edges: Sequence[EdgeAlphas]) -> Cell:
    """Keeps, for each node, the two edges whose best operation other than none is strongest."""
    nodes = []
    for _, arriving in groupby(edges, key=lambda edge: edge.target):
        ranked = sorted(map(_strongest, arriving), key=lambda pair: pair[0], reverse=True)
        kept = [edge for _, edge in ranked[:EDGES_PER_NODE]]
        nodes.append(tuple(sorted(kept, key=lambda edge: edge.source)))
    return tuple(nodes)


def _strongest(edge: EdgeAlphas) -> tuple[tuple[float, float], Edge]:
    # Sparsemax can give all of them the weight zero; the raw alphas still rank them.
    strengths = dict(zip(edge.operations, zip(edge.weights, edge.alphas, strict=True), strict=True))
    del strengths["none"]
    operation = max(strengths, key=strengths.__getitem__)
    return strengths[operation], Edge(operation=operation, source=edge.source)
