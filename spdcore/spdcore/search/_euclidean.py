"""The operations of DARTS (Liu et al., ICLR 2019), which take matrix logarithms for images."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from spdcore.linalg import logm
from spdcore.nn import Head
from spdcore.search._node import Node
from spdcore.search._operations import Operation


class _Layers(Operation):
    """An edge that changes the size has stride 2."""

    @property
    def _stride(self) -> int:
        return 1 if self.source.size == self.target.size else 2

    def build(self) -> None:
        self.layers = nn.Sequential(*self._layers())

    def _layers(self) -> list[nn.Module]:
        raise NotImplementedError

    def transform(self, x: Tensor) -> Tensor:
        transformed: Tensor = self.layers(x)
        return transformed

    def _pointwise(self, stride: int = 1) -> list[nn.Module]:
        before, after = self.source.channels, self.target.channels
        return [nn.Conv2d(before, after, 1, stride, bias=False), self._norm()]

    def _norm(self) -> nn.Module:
        """With a learned scale, an operation could make up for its alpha."""
        return nn.BatchNorm2d(self.target.channels, affine=False)

    def _separable(self, kernel: int, stride: int, dilation: int = 1) -> list[nn.Module]:
        width, padding = self.source.channels, dilation * (kernel // 2)
        depthwise = nn.Conv2d(width, width, kernel, stride, padding, dilation, width, bias=False)
        return [nn.ReLU(), depthwise, *self._pointwise()]


class LogStem(_Layers):
    def _layers(self) -> list[nn.Module]:
        before, after = self.source.channels, self.target.channels
        return [nn.Conv2d(before, after, 3, padding=1, bias=False), nn.BatchNorm2d(after)]

    def transform(self, x: Tensor) -> Tensor:
        return super().transform(logm(x))


class Entry(_Layers):
    def _layers(self) -> list[nn.Module]:
        return [nn.ReLU(), *self._pointwise(self._stride)]


class Zero(Operation):
    def _start(self, node: Node) -> Tensor:
        channels, size = self.target
        return node.value.new_zeros(len(node.value), channels, size, size)


class Skip(Entry):
    def _layers(self) -> list[nn.Module]:
        return [] if self._stride == 1 else super()._layers()


class MaxPool(_Layers):
    def _layers(self) -> list[nn.Module]:
        return [nn.MaxPool2d(3, self._stride, 1), self._norm()]


class AveragePool(_Layers):
    def _layers(self) -> list[nn.Module]:
        return [nn.AvgPool2d(3, self._stride, 1, count_include_pad=False), self._norm()]


class Separable3(_Layers):
    kernel = 3

    def _layers(self) -> list[nn.Module]:
        return self._separable(self.kernel, self._stride) + self._separable(self.kernel, 1)


class Separable5(Separable3):
    kernel = 5


class Dilated3(Separable3):
    def _layers(self) -> list[nn.Module]:
        return self._separable(self.kernel, self._stride, dilation=2)


class Dilated5(Dilated3):
    kernel = 5


class Sums:
    """What the Frechet means of an SPD cell become in a flat space."""

    def each_weighted(self, pending: Sequence[tuple[Sequence[Tensor], Tensor]]) -> list[Tensor]:
        return [
            torch.einsum("k,k...->...", weights.to(inputs[0]), torch.stack(list(inputs)))
            for inputs, weights in pending
        ]

    def unweighted(self, inputs: Sequence[Tensor]) -> Tensor:
        return sum(inputs[1:], inputs[0])


class AverageHead(Head):
    """Global average pooling, then a linear layer."""

    def build(self) -> None:
        self.linear = nn.Linear(self.channels, self.classes)

    def forward(self, x: Tensor) -> Tensor:
        scores: Tensor = self.linear(x.mean((-2, -1)))
        return scores
