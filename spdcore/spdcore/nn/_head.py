"""From matrices to class scores."""

from torch import Tensor, nn
from torch.nn.functional import linear

from spdcore.linalg import logm
from spdcore.nn._shapes import require_batch


class LogLinearHead(nn.Module):
    """LogEig, then one linear layer over all entries of all channels. Returns (batch, classes)."""

    def __init__(self, size: int, channels: int, classes: int) -> None:
        super().__init__()
        self.size, self.channels = size, channels
        self.linear = nn.Linear(channels * size * size, classes)

    def forward(self, x: Tensor) -> Tensor:
        require_batch(x, self.channels, self.size)
        return linear(logm(x).flatten(1), self.linear.weight, self.linear.bias)
