"""The held-out loss of kernel ridge regression on weighted views, and its gradient in closed form.

The kernel is K = exp(−γ Σ w_v D_v). A fold's coefficients a solve (K + Λ) a = y on its training
side, and give the scores K a. With g the loss's gradient in the held-out scores, and z the solution
for K g in place of y, the gradient in K is (g − z) aᵀ and that in Λ is −z aᵀ. So one more solve
with the same factor gives it, and its rank is the number of outputs.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from spdcore.cores import side_by_side
from spdcore.learners._vectors import in_part
from spdcore.linalg import Solve, Triangle, ridge_solver
from spdcore.tasks import Validation

_Result = TypeVar("_Result")

# On fewer samples than this, a fold is not worth a core of its own.
_FEWEST_SHARED = 400

Distances = Sequence[Sequence[Triangle]]
"""Each view's squared distances: for each fold, or one matrix that serves them all."""


class FoldKernels:
    """The kernel in each fold. Views without weight cost nothing."""

    def __init__(
        self,
        distances: Distances,
        weights: Sequence[float],
        sharpness: float,
        validation: Validation,
    ) -> None:
        self.distances, self.weights = distances, weights
        self.sharpness, self.validation = sharpness, validation
        used = [view for view, weight in enumerate(weights) if weight > 0]
        self.alike = [view for view in used if len(distances[view]) == 1]
        self.by_fold = [view for view in used if len(distances[view]) > 1]
        terms, factors = self._terms(self.alike, 0)
        if self.by_fold and terms[1:]:
            terms, factors = [Triangle.weighted_sum(terms, factors)], [1.0]

        def kernel(fold: int) -> Triangle:
            more_terms, more_factors = self._terms(self.by_fold, fold)
            return Triangle.weighted_sum(terms + more_terms, factors + more_factors, True)

        self.kernels = self.in_folds(kernel, len(validation.folds) if self.by_fold else 1)

    def in_folds(self, function: Callable[[int], _Result], count: int) -> list[_Result]:
        return side_by_side(function, range(count), len(self.validation.task) < _FEWEST_SHARED)

    def _terms(self, views: list[int], fold: int) -> tuple[list[Triangle], list[float]]:
        factors = [-self.sharpness * self.weights[view] for view in views]
        return [self.distances[view][fold] for view in views], factors


class _FoldFit(NamedTuple):
    solve: Solve
    coefficients: Tensor
    """(outputs, samples), as is all else here."""
    held_out_scores: Tensor


class HeldOutLoss:
    """At the best scale of the scores, which the gradients may therefore hold still."""

    def __init__(self, kernels: FoldKernels, penalty: float) -> None:
        validation, task = kernels.validation, kernels.validation.task
        self.penalty, self._kernels = penalty, kernels
        self._ridge = 2 * kernels.sharpness * penalty / task.weights
        targets = (task.targets - task.expected(task.prior)).T.contiguous()

        def fit(fold: int) -> _FoldFit:
            (train, val), kernel = validation.folds[fold], in_part(kernels.kernels, fold)
            solve = ridge_solver(kernel, train, self._ridge)
            coefficients = solve(targets)
            return _FoldFit(solve, coefficients, kernel.times(coefficients)[:, val])

        self._fits = kernels.in_folds(fit, len(validation.folds))
        self._scores = torch.cat([fit.held_out_scores for fit in self._fits], 1).T
        validated = validation.held_out().calibrate(self._scores.numpy(), task.prior.numpy())
        self.value, self._scale = validated.loss, validated.scale

    def penalty_slope(self) -> float:
        """The derivative in the penalty's logarithm."""
        return self._penalty_slope(self._adjoints())

    def _penalty_slope(self, adjoints: list[tuple[Tensor, Tensor]]) -> float:
        pairs = zip(adjoints, self._fits, strict=True)
        return -sum(float((z * self._ridge * fit.coefficients).sum()) for (_, z), fit in pairs)

    def gradients(self) -> tuple[Tensor, Tensor]:
        """In the views' weights, and in the logarithms of the sharpness and the penalty."""
        kernels, distances, adjoints = self._kernels, self._kernels.distances, self._adjoints()
        lefts, rights = [g - z for g, z in adjoints], [f.coefficients for f in self._fits]
        if not kernels.by_fold:
            lefts, rights = [torch.cat(lefts)], [torch.cat(rights)]

        def in_fold(fold: int) -> tuple[Triangle, list[float]]:
            exponents = kernels.kernels[fold].weighed_by(lefts[fold], rights[fold])
            return exponents, exponents.inner_products(
                [distances[v][fold] for v in kernels.by_fold]
            )

        by_fold, products = zip(*kernels.in_folds(in_fold, len(lefts)), strict=True)
        total = Triangle.weighted_sum(by_fold, [1.0] * len(lefts)) if lefts[1:] else by_fold[0]
        found = torch.zeros(len(distances))
        found[kernels.by_fold] = torch.tensor(products).sum(0)
        found[kernels.alike] = torch.tensor(
            total.inner_products([distances[view][0] for view in kernels.alike])
        )
        found *= -kernels.sharpness
        of_penalty = self._penalty_slope(adjoints)
        of_sharpness = float(found @ torch.tensor(kernels.weights)) + of_penalty
        return found, torch.tensor([of_sharpness, of_penalty])

    def _adjoints(self) -> list[tuple[Tensor, Tensor]]:
        """g and z of each fold."""
        validation, kernels = self._kernels.validation, self._kernels.kernels
        scores = self._scale * self._scores + validation.task.prior
        slopes = self._scale * validation.held_out().loss_gradient(scores).T
        by_fold = slopes.split([len(fold.val) for fold in validation.folds], 1)

        def adjoint(fold: int) -> tuple[Tensor, Tensor]:
            g = torch.zeros(len(slopes), len(validation.task))
            g[:, validation.folds[fold].val] = by_fold[fold]
            return g, self._fits[fold].solve(in_part(kernels, fold).times(g))

        return self._kernels.in_folds(adjoint, len(by_fold))
