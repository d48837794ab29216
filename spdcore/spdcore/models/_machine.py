"""A linear or kernel model on the tangent vectors of some views."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import torch
from torch import Tensor, nn

from spdcore.linalg import LEAST_EXPONENT, products_with
from spdcore.views import FittedView, Front

HALF_PRECISION = ("landmarks", "projection_")
"""These tensors are rounded to 16 bits before the model is fitted, and stored so."""


def closeness(points: Tensor, products: Tensor, squares: Tensor) -> Tensor:
    """−d²/2, in place of the points' `products` with landmarks of those squared lengths."""
    return products.sub_(squares / 2).sub_(points.square().sum(1)[:, None] / 2)


def rbf_kernel(closenesses: Tensor, sharpness: float) -> Tensor:
    """exp(−γ d²) / 2γ, which comes close to a linear kernel as γ falls. It works in place."""
    return closenesses.mul_(2 * sharpness).clamp_(LEAST_EXPONENT, 0).exp_().div_(2 * sharpness)


class KernelMachine(nn.Module):
    """Scores are `features @ weight + bias`.

    The features are the views' vectors side by side. With a `sharpness`, each vector is first
    multiplied by its gain and by its `projection_0` and so on, if it has one, and the features are
    the `rbf_kernel` of the result at the `landmarks`.
    """

    weight: Tensor
    bias: Tensor
    landmarks: Tensor

    def __init__(
        self,
        views: Sequence[FittedView],
        tensors: Mapping[str, Tensor],
        sharpness: float | None = None,
        gains: Sequence[float] = (),
    ) -> None:
        super().__init__()
        self.views, self.sharpness, self.gains = tuple(views), sharpness, tuple(gains)
        for name, tensor in tensors.items():
            self.register_parameter(name, nn.Parameter(tensor, requires_grad=False))

    @property
    def front(self) -> Front:
        return self.views[0].front

    def forward(self, vectors: Sequence[Tensor]) -> Tensor:
        if self.sharpness is None:
            return torch.cat(list(vectors), 1) @ self.weight + self.bias
        pairs = zip(vectors, self._projections, strict=True)
        points = torch.cat([x if name is None else x @ getattr(self, name) for x, name in pairs], 1)
        points = points * self._column_gains.to(points)
        products = products_with(points, self.landmarks, lambda: self._single_landmarks)
        found = closeness(points, products, self._squares.to(points))
        return rbf_kernel(found, self.sharpness) @ self.weight + self.bias

    @cached_property
    def _projections(self) -> list[str | None]:
        """The name of each view's, if it has one."""
        names = (f"projection_{place}" for place in range(len(self.views)))
        return [name if hasattr(self, name) else None for name in names]

    @cached_property
    def _column_gains(self) -> Tensor:
        pairs = zip(self.views, self._projections, strict=True)
        widths = [getattr(self, name).shape[1] if name else view.width for view, name in pairs]
        return torch.tensor(self.gains, dtype=torch.float64).repeat_interleave(torch.tensor(widths))

    @cached_property
    def _single_landmarks(self) -> Tensor:
        return self.landmarks.float()

    @cached_property
    def _squares(self) -> Tensor:
        """For one sample, they would cost more than the kernel."""
        return self.landmarks.double().square().sum(1)

    def stored_state(self) -> dict[str, Tensor]:
        state = self.state_dict().items()
        return {k: own.half() if k.startswith(HALF_PRECISION) else own.float() for k, own in state}

    def check(self, classes: int) -> None:
        """Raises unless its tensors fit together, as those of a damaged file may not."""
        blank = [torch.zeros(1, view.width).double() for view in self.views]
        if self(blank).shape != (1, classes):
            raise ValueError(f"a member does not score {classes} classes")
