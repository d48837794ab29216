"""One supernet over the views, the cells' operations and the heads."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from spdcore.linalg import expm, logm
from spdcore.nn import Stems
from spdcore.search._relaxations import RELAXATIONS
from spdcore.search._supernet import Supernet
from spdcore.spec import HEADS, NetworkSettings, SearchSettings, look_up


class JointSupernet(Supernet):
    """Takes the input of `Stems`, and a last column that it ignores.

    A view's weight, over the largest, moves its matrices from the identity along the geodesic to
    where its stem put them. The heads' weights mix their scores.
    """

    def __init__(
        self,
        stems: Stems,
        views: Sequence[str],
        heads: Sequence[str],
        classes: int,
        settings: NetworkSettings,
        search: SearchSettings,
    ) -> None:
        super().__init__(
            stems.size,
            classes,
            stems.channels,
            settings,
            search.relaxation,
            extra_operations=search.extra_operations,
        )
        self._names = {"views": views, "heads": heads}
        shape = self.network.head.size, self.network.head.channels, classes
        self._heads = [look_up(HEADS, name)(*shape, settings) for name in heads]
        self._stems = stems.forward
        # The optimiser of the weights moves what lies in `network`.
        self.network.stems, self.network.head = stems, self._heads[0]
        self.network.other_heads = nn.ModuleList(self._heads[1:])
        for choice, names in self._names.items():
            self.alphas[choice] = nn.Parameter(torch.zeros(1, len(names)))

    def forward(self, x: Tensor) -> Tensor:
        views = self._weights("views")
        logarithms = logm(self._stems(x[:, :-1])).unflatten(1, (len(views), -1))
        entered = expm((logarithms * (views / views.max())[:, None, None, None]).flatten(1, 2))
        last = self.network._last_matrices(entered, self._all_mixtures())
        scores = torch.stack([head.forward(last) for head in self._heads], -1)
        return scores @ self._weights("heads")

    def _choices(self) -> dict[str, dict[str, float]]:
        return {
            choice: dict(zip(names, self._weights(choice).tolist(), strict=True))
            for choice, names in self._names.items()
        }

    def _weights(self, choice: str) -> Tensor:
        return RELAXATIONS[self._relaxation](self.alphas[choice])[0]
