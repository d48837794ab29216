"""The bilevel search over views. As for the cells, only the held-out loss moves the alphas.

With w the relaxed alphas, samples lie at d² = Σ w_v d_v², the metric of a weighted product of SPD
manifolds. Kernel ridge on exp(−γ d²) solves the inner problem of each fold exactly.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from spdcore.learners._held_out import Distances, FoldKernels, HeldOutLoss
from spdcore.search import RELAXATIONS
from spdcore.spec import ChosenLearner, Relaxation
from spdcore.tasks import Validation

_SHARPNESS_RANGE, _PENALTY_RANGE = (0.02, 4.0), (1e-3, 1e3)
_ALPHA_RATE, _LOG_RATE, _BETAS = 0.2, 0.2, (0.5, 0.99)
# The penalty's logarithm moves in such steps, while its slope promises this share of the loss.
_PENALTY_STEP, _LEAST_GAIN = math.log(4), 1e-3


class ViewAlphas(NamedTuple):
    step: int
    alphas: list[float]
    weights: list[float]
    sharpness: float
    penalty: float
    loss: float


_USUAL = ChosenLearner(name="rbf_ridge")
START = ViewAlphas(0, [], [], _USUAL.sharpness, _USUAL.penalty, math.inf)
"""The kernel and the penalty from which a search sets out."""


def view_alphas(
    distances: Distances,
    validation: Validation,
    relaxation: Relaxation,
    held_at: Tensor | None = None,
    after: ViewAlphas | None = None,
) -> Iterator[ViewAlphas]:
    """Yields the start, and the state after each update, for each view's `squared_distances`.

    With alphas that are `held_at` some values, only the kernel and the penalty are tuned. It goes
    on from the weights, kernel and penalty of `after`.
    """
    count = len(distances)
    alphas = torch.zeros(count, dtype=torch.float64) if held_at is None else held_at
    is_sparse = relaxation.startswith("sparsemax")
    if after is not None:
        alphas = torch.tensor(after.weights, dtype=torch.float64)
        alphas = alphas if is_sparse else alphas.log()

    def weights() -> Tensor:
        relaxed = RELAXATIONS[relaxation](alphas[None])[0]
        return (relaxed / relaxed.sum()).float()

    # Under a penalty that is far off, the first steps would drop the wrong views for good.
    after = after or settled(distances, weights().tolist(), START, validation)
    logs = torch.tensor([after.sharpness, after.penalty]).log()
    # Sparsemax moves the weights as far as the alphas; the others move their logarithms.
    rate = _ALPHA_RATE / (count if is_sparse else 1)
    moves = _adam(alphas, rate if held_at is None else 0), _adam(logs, _LOG_RATE)
    bounds = torch.tensor([_SHARPNESS_RANGE, _PENALTY_RANGE]).log().T
    for step in itertools.count():
        shares = weights()
        sharpness, penalty = logs.exp().tolist()
        loss = HeldOutLoss(FoldKernels(distances, shares.tolist(), sharpness, validation), penalty)
        yield ViewAlphas(step, alphas.tolist(), shares.tolist(), sharpness, penalty, loss.value)
        of_shares, of_logs = loss.gradients()
        # As a scalar, since a given output gradient would make torch import SymPy.
        (of_alphas,) = torch.autograd.grad(shares @ of_shares, alphas)
        for move, gradient in zip(moves, (of_alphas, of_logs), strict=True):
            move(gradient, step + 1)
        logs.data.clamp_(*bounds)


def settled(
    distances: Distances,
    weights: list[float],
    kernel: ViewAlphas,
    validation: Validation,
) -> ViewAlphas:
    """These weights and that `kernel`'s sharpness, with the penalty walked downhill from its."""
    kernels = FoldKernels(distances, weights, kernel.sharpness, validation)
    best, (low, high) = HeldOutLoss(kernels, kernel.penalty), _PENALTY_RANGE
    slope = best.penalty_slope()
    step = -math.copysign(_PENALTY_STEP, slope)
    while -slope * step > _LEAST_GAIN * best.value:
        if not low <= (penalty := best.penalty * math.exp(step)) <= high:
            break
        if (other := HeldOutLoss(kernels, penalty)).value >= best.value:
            break
        best, slope = other, other.penalty_slope()
    return ViewAlphas(0, weights, weights, kernel.sharpness, best.penalty, best.value)


def loss_at(distances: Distances, at: ViewAlphas, validation: Validation) -> float:
    return HeldOutLoss(
        FoldKernels(distances, at.weights, at.sharpness, validation), at.penalty
    ).value


def pulls(distances: Distances, at: ViewAlphas, validation: Validation) -> Tensor:
    """How fast the loss falls as weight moves to each view, which may have none yet."""
    weights = [max(weight, 1e-9) for weight in at.weights]
    kernels = FoldKernels(distances, weights, at.sharpness, validation)
    gradient, _ = HeldOutLoss(kernels, at.penalty).gradients()
    return gradient @ torch.tensor(weights) - gradient


def _adam(values: Tensor, rate: float) -> Callable[[Tensor, int], None]:
    """Moves `values` by Adam, given a gradient and the step's number. torch's is slow to import."""
    (first, second), (mean, square) = _BETAS, values.new_zeros(2, len(values))
    values.requires_grad_()

    def move(gradient: Tensor, step: int) -> None:
        mean.lerp_(gradient, 1 - first)
        square.lerp_(gradient.square(), 1 - second)
        values.data -= (
            rate * mean / (1 - first**step) / ((square / (1 - second**step)).sqrt() + 1e-8)
        )

    return move
