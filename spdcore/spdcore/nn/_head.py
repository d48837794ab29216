"""From matrices to class scores."""

from torch import Tensor, nn

from spdcore.linalg import logm, powm
from spdcore.nn._shapes import require_batch
from spdcore.spec import HEADS, NetworkSettings, register


class Head(nn.Module):
    """Maps (batch, `channels`, `size`, `size`) to scores (batch, `classes`).

    A subclass makes its layers in `build`, and may read the network's `settings`.
    """

    def __init__(
        self, size: int, channels: int, classes: int, settings: NetworkSettings | None = None
    ) -> None:
        super().__init__()
        self.size, self.channels, self.classes = size, channels, classes
        self.settings = settings or NetworkSettings()
        self.build()

    def build(self) -> None:
        """Creates the layers."""

    def forward(self, x: Tensor) -> Tensor:
        raise NotImplementedError


class LogLinearHead(Head):
    """LogEig, then one linear layer over all entries of all channels."""

    def build(self) -> None:
        self.linear = nn.Linear(self.channels * self.size**2, self.classes)

    def forward(self, x: Tensor) -> Tensor:
        require_batch(x, self.channels, self.size)
        scores: Tensor = self.linear(self._flattened(x).flatten(1))
        return scores

    def _flattened(self, x: Tensor) -> Tensor:
        return logm(x)


class PowerLinearHead(LogLinearHead):
    """`LogLinearHead` with (X^θ − I) / θ, which tends to log X as θ = `head_power` goes to zero."""

    def _flattened(self, x: Tensor) -> Tensor:
        power = self.settings.head_power
        return (powm(x, power) - x.new_ones(self.size).diag()) / power


def register_head(name: str, head: type[Head]) -> None:
    """Lets `network.head` and `race.heads` name a head, in this process and its trials."""
    register(HEADS, name, head, Head)
