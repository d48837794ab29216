"""The linear and the RBF kernel over weighted views, in a form that suits the number of samples."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from spdcore.data import Fold, some_of
from spdcore.learners._problem import Problem
from spdcore.learners._products import add_outer
from spdcore.learners._solvers import Dual, Primal, System, cholesky_factor
from spdcore.learners._vectors import ViewVectors, in_part
from spdcore.models import KernelMachine, rbf_kernel

# Up to so many samples each has a coefficient. Beyond, time and memory grow linearly.
_MOST_DUAL, _MOST_PRIMAL = 3500, 1500
# Of the landmarks and projections together, at two bytes each.
_MOST_STORED_VALUES = 2_500_000
_FEWEST_COORDINATES, _FEWEST_COEFFICIENTS = 32, 400
# The pace is that of one core. A learner factorises for some penalties on each fold.
_OPERATIONS_PER_SECOND, _FACTORISATIONS = 5e10, 8

WeightedViews = Sequence[tuple[ViewVectors, float]]


class Basis(NamedTuple):
    """The functions that a learner combines, in one fold or in the final fit."""

    system: System
    machine: Callable[[Tensor, Tensor], KernelMachine]
    """From coefficients and an offset of the scores."""


def affordable_size(views: WeightedViews, seconds: float) -> int:
    """The most coefficients for which a kernel over `views` is fitted in about that time."""
    samples, parts = len(views[0][0].by_part[0]), max(len(view.by_part) for view, _ in views)
    width = min(_MOST_PRIMAL, sum(view.fitted.width for view, _ in views))

    def cost(size: int) -> float:
        # A coefficient for each sample needs no features, nor their moments.
        features = samples * size * (width if size == samples else 2 * width + 2 * size)
        return (parts * features + _FACTORISATIONS * size**3 / 3) / _OPERATIONS_PER_SECOND

    if samples <= _MOST_DUAL and cost(samples) <= seconds:
        return _MOST_DUAL
    sizes = range(_MOST_PRIMAL, _FEWEST_COEFFICIENTS, -100)
    return next((size for size in sizes if cost(size) <= seconds), _FEWEST_COEFFICIENTS)


def linear_basis(
    views: WeightedViews, part: int, folds: Sequence[Fold], most: int, shared: list[Tensor]
) -> Basis:
    """`shared` keeps, from one part to the next, the kernel of the views that all parts share."""
    vectors = [in_part(view.by_part, part) for view, _ in views]
    roots = [weight**0.5 for _, weight in views]
    samples, widths = len(vectors[0]), [own.shape[1] for own in vectors]

    def machine(slopes: Iterable[Tensor], bias: Tensor) -> KernelMachine:
        parts = zip(slopes, views, roots, strict=True)
        weight = torch.cat([own * root * view.gain for own, (view, _), root in parts])
        return KernelMachine([view.fitted for view, _ in views], {"weight": weight, "bias": bias})

    if samples <= min(most, 2 * sum(widths)):
        if not shared:
            shared.append(_add_products(torch.ones(samples, samples), views, part, by_fold=False))
        kernel = _add_products(shared[0].clone(), views, part, by_fold=True)

        def from_dual(coefficients: Tensor, offset: Tensor) -> KernelMachine:
            slopes = (root * own.T @ coefficients for own, root in zip(vectors, roots, strict=True))
            return machine(slopes, coefficients.sum(0) + offset)

        return Basis(Dual(kernel), from_dual)
    ranks = _ranks(widths, roots, lambda ranks: sum(ranks) <= min(most, _MOST_PRIMAL))
    points, projections = _projected(views, part, ranks)

    def from_primal(coefficients: Tensor, offset: Tensor) -> KernelMachine:
        blocks = zip(coefficients[:-1].split(ranks), projections, strict=True)
        slopes = (own if projection is None else projection @ own for own, projection in blocks)
        return machine(slopes, coefficients[-1] + offset)

    return Basis(Primal(torch.cat([points, torch.ones(samples, 1)], 1), folds), from_primal)


def _add_products(kernel: Tensor, views: WeightedViews, part: int, by_fold: bool) -> Tensor:
    for view, weight in views:
        if view.fitted.view.reads_labels == by_fold:
            add_outer(kernel, in_part(view.by_part, part), weight)
    return kernel


def rbf_basis(
    views: WeightedViews, part: int, sharpness: float, most_landmarks: int, problem: Problem
) -> Basis:
    """It keeps fewer landmarks, and fewer coordinates of each, until the model is small enough."""
    widths = [in_part(view.by_part, part).shape[1] for view, _ in views]
    samples, roots = len(views[0][0].by_part[0]), [weight**0.5 for _, weight in views]
    outputs, limit = problem.classes, problem.settings.max_parameters
    most = min(_MOST_STORED_VALUES, limit or _MOST_STORED_VALUES) - outputs
    count = samples if samples <= most_landmarks else min(most_landmarks, _MOST_PRIMAL)
    if count * (sum(widths) + outputs) > most:
        count = max(1, min(count, most // (2 * (min(sum(widths), _FEWEST_COORDINATES) + outputs))))

    def fits(ranks: list[int]) -> bool:
        projections = sum(r * width for r, width in zip(ranks, widths, strict=True) if r < width)
        return count * (sum(ranks) + outputs) + projections <= most

    points, projections = _projected(views, part, _ranks(widths, roots, fits))
    landmarks = _as_stored(points[some_of(np.arange(samples), count)])

    def machine(weight: Tensor, bias: Tensor) -> KernelMachine:
        tensors = {f"projection_{k}": own for k, own in enumerate(projections) if own is not None}
        tensors |= {"landmarks": landmarks, "weight": weight, "bias": bias}
        gains = [root * view.gain for (view, _), root in zip(views, roots, strict=True)]
        return KernelMachine([view.fitted for view, _ in views], tensors, sharpness, gains)

    inner = rbf_kernel(landmarks, landmarks, sharpness)
    if count == samples:
        return Basis(Dual(inner.add_(1)), lambda own, offset: machine(own, own.sum(0) + offset))
    # Nyström's features, whose inner products are the kernel as far as the landmarks span it.
    factor = cholesky_factor(inner, 1e-4 * inner[0, 0])
    solve = partial(torch.linalg.solve_triangular, factor.mT, upper=True)
    features = torch.ones(samples, count + 1)
    for own, some in zip(features.split(2048), points.split(2048), strict=True):
        own[:, :-1] = solve(rbf_kernel(some, landmarks, sharpness), left=False)
    return Basis(
        Primal(features, problem.validation.folds),
        lambda own, offset: machine(solve(own[:-1]), own[-1] + offset),
    )


def _ranks(widths: list[int], shares: list[float], fits: Callable[[list[int]], bool]) -> list[int]:
    """The coordinates to keep of each view, in proportion to `shares`, as many as `fits` allows."""
    level = max(width / share for width, share in zip(widths, shares, strict=True))
    while True:
        ranks = [min(w, math.ceil(level * share)) for w, share in zip(widths, shares, strict=True)]
        # A projection that saves little costs more than it saves.
        ranks = [
            width if 2 * rank > width else rank for rank, width in zip(ranks, widths, strict=True)
        ]
        if fits(ranks) or level < 1:
            return ranks
        level *= 0.95


def _projected(
    views: WeightedViews, part: int, ranks: list[int]
) -> tuple[Tensor, list[Tensor | None]]:
    """The weighted vectors side by side, each on its leading principal axes, and those axes."""
    points, projections = [], []
    for (view, weight), rank in zip(views, ranks, strict=True):
        own, axes = view.reduced(part, rank)
        points.append(weight**0.5 * own)
        projections.append(axes)
    return torch.cat(points, 1), projections


def _as_stored(values: Tensor) -> Tensor:
    return values.clamp(-1e4, 1e4).half().float()
