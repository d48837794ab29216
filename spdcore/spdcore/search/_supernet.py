"""The supernet: every candidate operation on every edge, mixed by a weighted Frechet mean."""

from collections.abc import Sequence
from importlib.util import find_spec

import torch
from torch import Tensor, nn

from spdcore.errors import SettingsError
from spdcore.search._cell import CellNetwork, Mixture, Wiring
from spdcore.search._derivation import derive_cell
from spdcore.search._operations import Operation, build_operation
from spdcore.search._relaxations import RELAXATIONS, cap_share
from spdcore.search._size import Sizes, derive_within
from spdcore.spec import (
    CELL_INPUTS,
    PLAIN_OPERATIONS,
    Architecture,
    CellKind,
    CellLayout,
    EdgeAlphas,
    NetworkSettings,
    Relaxation,
    Shape,
    candidate_operations,
)

_INITIAL_ALPHA_SCALE = 1e-3
_ZERO_ONE_WEIGHT = 10


class Supernet(nn.Module):
    """Maps (batch, `channels`, `size`, `size`) to (batch, `classes`) by all architectures at once.

    Each edge gives the weighted Frechet mean of its operations' outputs. `network` holds the
    weights, and `alphas` one (edges, operations) table for each kind of cell.

    Args:
        settings: The cells and their sizes.
        relaxation: The map from an edge's alphas to the weights of its operations.
        extra_operations: Registered names to offer beside the paper's six.

    Source: Sukthanker et al., IJCAI 2021.
    """

    def __init__(
        self,
        size: int,
        classes: int,
        channels: int = 1,
        settings: NetworkSettings | None = None,
        relaxation: Relaxation = "sparsemax",
        *,
        extra_operations: Sequence[str] = (),
    ) -> None:
        super().__init__()
        self._size, self._relaxation = size, relaxation
        self._settings = settings or NetworkSettings()
        if not self._settings.cells:
            raise SettingsError("network.cells: a supernet needs at least one cell")
        if relaxation == "fair_sigmoid" and self._settings.family != "euclidean":
            raise SettingsError("search.relaxation: fair_sigmoid needs network.family euclidean")
        self._extras = tuple(dict.fromkeys(extra_operations))
        self._targets = range(CELL_INPUTS, CELL_INPUTS + self._settings.nodes)
        self._links = [(source, target) for target in self._targets for source in range(target)]
        self._kinds = list(dict.fromkeys(self._settings.cells))
        self._size_limit: int | None = None
        self.network = CellNetwork(self._settings, Shape(channels, size), classes, self._wire)
        self.alphas = nn.ParameterDict()
        for kind in self._kinds:
            shape = len(self._links), len(self._operations(kind, 0))
            self.alphas[kind] = nn.Parameter(_INITIAL_ALPHA_SCALE * torch.randn(shape))

    def forward(self, x: Tensor) -> Tensor:
        mixtures = {kind: self._mixtures(table) for kind, table in self._relaxed().items()}
        return self.network.forward(x, mixtures)

    @torch.no_grad()
    def edges(self) -> dict[CellKind, tuple[EdgeAlphas, ...]]:
        """The present mixture on every edge."""
        return {
            kind: tuple(
                EdgeAlphas(
                    source=source,
                    target=target,
                    operations=self._operations(kind, source),
                    alphas=alphas,
                    weights=weights,
                )
                for (source, target), alphas, weights in zip(
                    self._links, self.alphas[kind].tolist(), table.tolist(), strict=True
                )
            )
            for kind, table in self._relaxed().items()
        }

    def derive(self) -> Architecture:
        """The discrete architecture that the alphas favour."""
        edges = self.edges()
        if self._size_limit is None:
            cells = {kind: derive_cell(arriving) for kind, arriving in edges.items()}
        else:
            cells = derive_within(edges, self._sizes, self._size_limit)
        return Architecture(cells=cells, network=self._settings, matrix_size=self._size)

    def with_zero_one_loss(self, gradients: list[Tensor]) -> list[Tensor]:
        """Adds the gradient of −w mean (σ(α) − ½)², with which FairDARTS forces clear choices."""
        if self._relaxation != "fair_sigmoid":
            return gradients
        tables: list[Tensor] = list(self.alphas.parameters())
        loss = -_ZERO_ONE_WEIGHT * (torch.cat(tables).sigmoid() - 0.5).square().mean()
        return list(map(torch.add, gradients, torch.autograd.grad(loss, tables)))

    def limit_size(self, parameters: int) -> None:
        """Holds the derived network to a size, and with the `cvx` extra the mixtures too."""
        self._sizes = Sizes.of(self.network, self._settings.cells, self._links)
        derive_within(self.edges(), self._sizes, parameters)  # raises now if nothing can fit
        self._size_limit, self._projects = parameters, find_spec("cvxpylayers") is not None

    @torch.no_grad()
    def cap_plain_share(self, limit: float) -> None:
        """Lowers the alphas of none, skip and pooling on each edge where they weigh too much."""
        for kind in self._kinds:
            names = [self._operations(kind, source) for source, _ in self._links]
            plain = [[name in PLAIN_OPERATIONS for name in row] for row in names]
            alphas = self.alphas[kind]
            alphas.copy_(cap_share(alphas, alphas.new_tensor(plain), limit, self._relaxation))

    def _operations(self, kind: CellKind, source: int) -> tuple[str, ...]:
        return candidate_operations(self._settings.family, kind, source, self._extras)

    def _wire(self, layout: CellLayout) -> Wiring:
        def candidates(source: int) -> list[Operation]:
            names = self._operations(layout.kind, source)
            return [build_operation(name, layout, source, self._settings) for name in names]

        return [[(source, candidates(source)) for source in range(end)] for end in self._targets]

    def _relaxed(self) -> dict[CellKind, Tensor]:
        alphas = torch.cat([self.alphas[kind] for kind in self._kinds])
        weights = RELAXATIONS[self._relaxation](alphas)
        if self._size_limit is not None and self._projects:
            # Sparsemax is the projection of the alphas, so the bound joins its constraints.
            scores = alphas if self._relaxation.startswith("sparsemax") else weights
            weights = self._sizes.bounded(weights, scores, self._size_limit)
        return dict(zip(self._kinds, weights.split(len(self._links)), strict=True))

    def _mixtures(self, table: Tensor) -> list[Mixture]:
        """An operation of weight zero has no gradient either, so it is left out."""
        mixtures = []
        for row, values in zip(table.unbind(), table.tolist(), strict=True):
            active = [index for index, value in enumerate(values) if value != 0]
            mixtures.append(Mixture(active, row if len(active) == len(values) else row[active]))
        return mixtures
