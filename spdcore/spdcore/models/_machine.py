"""A linear or kernel model on the tangent vectors of some views."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import torch
from torch import Tensor, nn

from spdcore.views import FittedView, Front

HALF_PRECISION = ("landmarks", "projection_")
"""These tensors are rounded to 16 bits before the model is fitted, and stored so."""


def rbf_kernel(
    points: Tensor, landmarks: Tensor, sharpness: float, squares: Tensor | None = None
) -> Tensor:
    """exp(−γ d²) / 2γ, which comes close to a linear kernel as γ falls."""
    squares = landmarks.square().sum(1) if squares is None else squares
    exponents = torch.addmm(squares / -2, points, landmarks.T).sub_(
        points.square().sum(1)[:, None] / 2
    )
    # Without the lower bound, far samples give subnormal numbers, which are very slow.
    return exponents.mul_(2 * sharpness).clamp_(-20, 0).exp_().div_(2 * sharpness)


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
        points = []
        for place, (own, gain) in enumerate(zip(vectors, self.gains, strict=True)):
            projection = getattr(self, f"projection_{place}", None)
            points.append(gain * (own if projection is None else own @ projection))
        features = rbf_kernel(
            torch.cat(points, 1), self.landmarks, self.sharpness, self._squares.to(points[0])
        )
        return features @ self.weight + self.bias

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
