"""The supernet: every candidate operation on every edge, mixed by a weighted Frechet mean."""

import torch
from torch import Tensor, nn

from spdcore.search._cell import CellNetwork, Mixture, Wiring
from spdcore.search._derivation import derive_cell
from spdcore.search._layout import CellLayout
from spdcore.search._node import Shape
from spdcore.search._operations import Operation, build_operation
from spdcore.search._relaxations import RELAXATIONS
from spdcore.spec import Architecture, EdgeAlphas, NetworkSettings
from spdcore.spec._architecture import CELL_INPUTS, candidate_operations
from spdcore.spec._network import CellKind
from spdcore.spec._settings import Relaxation

_INITIAL_ALPHA_SCALE = 1e-3


class Supernet(nn.Module):
    """Maps (batch, channels, size, size) to class scores through all architectures at once.

    `network` holds the weights, and `alphas` one (edges, operations) table for each kind of cell.
    """

    def __init__(
        self,
        size: int,
        classes: int,
        channels: int = 1,
        settings: NetworkSettings | None = None,
        relaxation: Relaxation = "sparsemax",
    ) -> None:
        super().__init__()
        self._size, self._relaxation = size, relaxation
        self._settings = settings or NetworkSettings()
        self._targets = range(CELL_INPUTS, CELL_INPUTS + self._settings.nodes)
        self._links = [(source, target) for target in self._targets for source in range(target)]
        self._kinds = list(dict.fromkeys(self._settings.cells))
        self.network = CellNetwork(self._settings, Shape(channels, size), classes, self._wire)
        self.alphas = nn.ParameterDict()
        for kind in self._kinds:
            shape = len(self._links), len(candidate_operations(kind, 0))
            self.alphas[kind] = nn.Parameter(_INITIAL_ALPHA_SCALE * torch.randn(shape))

    def forward(self, x: Tensor) -> Tensor:
        return self.network.forward(x, {kind: self._mixtures(kind) for kind in self._kinds})

    @torch.no_grad()
    def edges(self) -> dict[CellKind, tuple[EdgeAlphas, ...]]:
        """The present mixture on every edge."""
        return {
            kind: tuple(
                EdgeAlphas(
                    source=source,
                    target=target,
                    operations=candidate_operations(kind, source),
                    alphas=alphas,
                    weights=weights,
                )
                for (source, target), alphas, weights in zip(
                    self._links, self.alphas[kind].tolist(), self._relax(kind).tolist(), strict=True
                )
            )
            for kind in self._kinds
        }

    def derive(self) -> Architecture:
        """The discrete architecture that the alphas favour."""
        cells = {kind: derive_cell(edges) for kind, edges in self.edges().items()}
        return Architecture(cells=cells, network=self._settings, matrix_size=self._size)

    def _wire(self, layout: CellLayout) -> Wiring:
        def candidates(source: int) -> list[Operation]:
            names = candidate_operations(layout.kind, source)
            return [build_operation(name, layout, source, self._settings) for name in names]

        return [[(source, candidates(source)) for source in range(end)] for end in self._targets]

    def _relax(self, kind: CellKind) -> Tensor:
        return RELAXATIONS[self._relaxation](self.alphas[kind])

    def _mixtures(self, kind: CellKind) -> list[Mixture]:
        """An operation of weight zero has no gradient either, so it is left out."""
        table = self._relax(kind)
        mixtures = []
        for row, values in zip(table.unbind(), table.tolist(), strict=True):
            active = [index for index, value in enumerate(values) if value != 0]
            mixtures.append(Mixture(active, row if len(active) == len(values) else row[active]))
        return mixtures
