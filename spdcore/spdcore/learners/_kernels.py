"""The linear and the RBF kernel over weighted views, in a form that suits the number of samples.

A part is a fold, or after those the final fit. Views that read no labels are the same in all parts,
so their share of a kernel is computed once.
"""

import math
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from spdcore.cores import side_by_side
from spdcore.data import Rows, some_of
from spdcore.errors import NumericalError
from spdcore.learners._problem import Problem
from spdcore.learners._vectors import MOST_DUAL, Vectors, halved, in_part, on_principal_axes
from spdcore.models import closeness, rbf_kernel
from spdcore.running import Heartbeat
from spdcore.solvers import Dual, Primal, System, add_outer
from spdcore.tasks import Validation
from spdcore.views import FittedView

# Features of each sample, where the samples are too many for the dual form.
_MOST_PRIMAL = 1000
# Of the landmarks and projections together, at two bytes each.
_MOST_STORED_VALUES = 2_500_000
_FEWEST_COORDINATES, _BLOCK_SAMPLES = 32, 1024

WeightedViews = Sequence[tuple[Vectors, float]]


class Basis(NamedTuple):
    """The functions that a learner combines, in one part."""

    system: System
    tensors: Callable[[Tensor, Tensor], dict[str, Tensor]]
    """Those of a `KernelMachine`, from coefficients and an offset of the scores."""


class _Reduced(NamedTuple):
    """A view in one part, on its leading principal `axes`. None stands for all."""

    vectors: Tensor
    axes: Tensor | None
    root: float
    """Of its weight."""


def linear_bases(views: WeightedViews, validation: Validation, pulse: Heartbeat) -> list[Basis]:
    """One for each part."""
    samples, widths = len(validation.task), _widths(views)
    if samples <= min(MOST_DUAL, 2 * sum(widths)):
        alike = _add_products(torch.ones(samples, samples), views, 0, by_fold=False)
        make = partial(_linear_dual, views, alike)
    else:
        reduced = _reduced(views, _ranks(views, lambda ranks, _: sum(ranks) <= _MOST_PRIMAL), pulse)
        make = partial(_linear_primal, views, reduced, validation)
    return _for_each_part(side_by_side(make, _parts(views)), validation)


def _linear_dual(views: WeightedViews, alike: Tensor, part: int) -> Basis:
    """`alike` is the kernel of the views that all parts share."""

    def tensors(coefficients: Tensor, offset: Tensor) -> dict[str, Tensor]:
        slopes = [
            weight * view.gain * (in_part(view.by_part, part).T @ coefficients)
            for view, weight in views
        ]
        return {"weight": torch.cat(slopes), "bias": coefficients.sum(0) + offset}

    return Basis(Dual(_add_products(alike.clone(), views, part, by_fold=True)), tensors)


def _add_products(kernel: Tensor, views: WeightedViews, part: int, by_fold: bool) -> Tensor:
    blocks = [
        _Reduced(in_part(view.by_part, part), None, weight**0.5)
        for view, weight in views
        if bool(view.by_part[1:]) == by_fold
    ]
    return add_outer(kernel, _points(blocks, slice(None))) if blocks else kernel


def _linear_primal(
    views: WeightedViews, reduced: list[list[_Reduced]], validation: Validation, part: int
) -> Basis:
    blocks = [in_part(by_part, part) for by_part in reduced]
    ranks, kept = [x.vectors.shape[1] for x in blocks], [(x.axes, x.root) for x in blocks]

    def tensors(coefficients: Tensor, offset: Tensor) -> dict[str, Tensor]:
        rows = zip(views, coefficients[:-1].split(ranks), kept, strict=True)
        slopes = [
            root * view.gain * (block if axes is None else axes @ block)
            for (view, _), block, (axes, root) in rows
        ]
        return {"weight": torch.cat(slopes), "bias": coefficients[-1] + offset}

    constant = _Reduced(torch.ones(len(validation.task), 1), None, 1)
    features = _points([*blocks, constant], slice(None), _precision(len(validation.task)))
    return Basis(Primal(features, validation.folds), tensors)


def rbf_bases(
    views: WeightedViews, sharpness: float, problem: Problem, pulse: Heartbeat
) -> list[Basis]:
    """As `linear_bases`, for the kernel exp(−γ d²) with γ the `sharpness`."""
    (count, ranks), samples, parts = _rbf_size(views, problem), len(problem.samples), _parts(views)
    reduced, chosen = _reduced(views, ranks, pulse), some_of(np.arange(samples), count)
    alike = _Landmarks([by_part[0] for by_part in reduced if not by_part[1:]], chosen)
    by_fold = [_Landmarks([x[part] for x in reduced if x[1:]], chosen) for part in parts]
    shared = alike.among_themselves()
    inner = side_by_side(
        lambda x: rbf_kernel(x.among_themselves().add_(shared), sharpness), by_fold
    )

    def basis(
        system: System, weight_and_bias: Callable[[Tensor], tuple[Tensor, Tensor]], part: int
    ) -> Basis:
        blocks = [in_part(by_part, part) for by_part in reduced]
        stored = {f"projection_{k}": x.axes for k, x in enumerate(blocks) if x.axes is not None}
        of_chosen = [
            x._replace(vectors=x.vectors[chosen]) if count < samples else x for x in blocks
        ]

        def tensors(coefficients: Tensor, offset: Tensor) -> dict[str, Tensor]:
            (weight, bias), landmarks = (
                weight_and_bias(coefficients),
                _rounded(_points(of_chosen, slice(None))),
            )
            return stored | {"landmarks": landmarks, "weight": weight, "bias": bias + offset}

        return Basis(system, tensors)

    if count == samples:
        bases = [basis(Dual(inner[k].add_(1)), lambda dual: (dual, dual.sum(0)), k) for k in parts]
        return _for_each_part(bases, problem.validation)
    # Nyström's features, whose inner products are the kernel as far as the landmarks span it.
    roots, features = (
        side_by_side(_upper_root, inner),
        torch.empty(len(parts), samples, count + 1, dtype=_precision(samples)),
    )
    solve = partial(torch.linalg.solve_triangular, upper=True)

    def fill(start: int) -> None:
        pulse()
        common = alike.to_samples(rows := slice(start, start + _BLOCK_SAMPLES))
        for part, landmarks in enumerate(by_fold):
            found = landmarks.to_samples(rows).add_(common) if landmarks.blocks else common
            features[part, rows, :-1] = solve(roots[part], rbf_kernel(found, sharpness), left=False)
        features[:, rows, -1] = 1

    side_by_side(fill, range(0, samples, _BLOCK_SAMPLES))
    bases = [
        basis(
            Primal(features[part], problem.validation.folds),
            partial(lambda root, primal: (solve(root, primal[:-1]), primal[-1]), roots[part]),
            part,
        )
        for part in parts
    ]
    return _for_each_part(bases, problem.validation)


class _Landmarks:
    """The `chosen` samples in some views. Its methods give those views' share of `closeness`."""

    def __init__(self, blocks: list[_Reduced], chosen: Rows) -> None:
        self.blocks = blocks
        self._points = _rounded(_points(blocks, chosen)) if blocks else torch.empty(len(chosen), 0)
        self._squares = torch.linalg.vector_norm(self._points, dim=1) ** 2

    def among_themselves(self) -> Tensor:
        halves: Tensor = self._squares / -2
        return (
            add_outer(halves + halves[:, None], self._points)
            if self.blocks
            else torch.zeros(len(halves), len(halves))
        )

    def to_samples(self, rows: slice) -> Tensor:
        if not self.blocks:
            return torch.zeros(())
        points = _points(self.blocks, rows)
        return closeness(points, points @ self._points.T, self._squares)


def _rounded(landmarks: Tensor) -> Tensor:
    """As a model stores them."""
    return halved(landmarks).float()


def _upper_root(kernel: Tensor) -> Tensor:
    """Its Cholesky factor, with a small ridge that grows if rounding needs it."""
    ridge = 1e-4 * float(kernel[0, 0])
    for power in range(12):
        kernel.diagonal().add_(ridge * 10**power)
        lower, failed = torch.linalg.cholesky_ex(kernel.mT)
        if not failed:
            upper: Tensor = lower.mT
            return upper
    raise NumericalError("a kernel matrix is not positive definite")


def _rbf_size(views: WeightedViews, problem: Problem) -> tuple[int, list[int | None]]:
    """The landmarks, and their coordinates in each view, that keep the model small enough."""
    width, samples, outputs = sum(_widths(views)), len(problem.samples), problem.data.outputs
    most = (
        min(_MOST_STORED_VALUES, problem.settings.max_parameters or _MOST_STORED_VALUES) - outputs
    )
    count = samples if samples <= MOST_DUAL else _MOST_PRIMAL
    if count * (width + outputs) > most:
        count = max(1, min(count, most // (2 * (min(width, _FEWEST_COORDINATES) + outputs))))
    return count, _ranks(views, lambda ranks, axes: count * (sum(ranks) + outputs) + axes <= most)


def _ranks(views: WeightedViews, fits: Callable[[list[int], int], bool]) -> list[int | None]:
    """The coordinates to keep of each view, or None for all: as many as `fits` allows.

    Heavy views get more. `fits` also gets the number of entries that the projections take.
    """
    widths, shares = _widths(views), [weight**0.5 for _, weight in views]
    level = max(width / share for width, share in zip(widths, shares, strict=True))
    while True:
        ranks = [min(w, math.ceil(level * share)) for w, share in zip(widths, shares, strict=True)]
        # A projection that saves little costs more than it saves.
        ranks = [
            width if 2 * rank > width else rank for rank, width in zip(ranks, widths, strict=True)
        ]
        axes = sum(rank * width for rank, width in zip(ranks, widths, strict=True) if rank < width)
        if fits(ranks, axes) or level < 1:
            return [
                rank if rank < width else None for rank, width in zip(ranks, widths, strict=True)
            ]
        level *= 0.95


def _reduced(
    views: WeightedViews, ranks: list[int | None], pulse: Heartbeat
) -> list[list[_Reduced]]:
    """For each view: in each part, or once for them all."""

    def reduce(rank: int | None, weight: float, vectors: Tensor) -> _Reduced:
        if rank is None or rank >= vectors.shape[1]:
            return _Reduced(vectors, None, weight**0.5)
        pulse()
        return _Reduced(*on_principal_axes(vectors, rank), weight**0.5)

    def in_all_parts(place: int) -> list[_Reduced]:
        view, weight = views[place]
        return side_by_side(partial(reduce, ranks[place], weight), view.by_part)

    return side_by_side(in_all_parts, range(len(views)))


def _points(
    blocks: list[_Reduced], rows: Rows | slice, dtype: torch.dtype = torch.float32
) -> Tensor:
    """The weighted vectors of those samples, side by side."""
    taken = [block.vectors[rows] for block in blocks]
    points = torch.empty(len(taken[0]), sum(widths := [x.shape[1] for x in taken]), dtype=dtype)
    for vectors, block, columns in zip(taken, blocks, points.split(widths, 1), strict=True):
        torch.mul(vectors.to(torch.promote_types(vectors.dtype, dtype)), block.root, out=columns)
    return points


def _precision(samples: int) -> torch.dtype:
    """Of the features. Half precision halves their memory, and the time to read them."""
    return torch.float16 if samples > MOST_DUAL else torch.float32


def bytes_for_each_sample(views: Collection[FittedView], problem: Problem) -> int:
    """About what a learner on many samples takes: vectors, their projections, and features."""
    every, least = len(problem.validation.folds) + 1, len(problem.by_part)
    parts = [every if view.view.is_fitted_by_fold else least for view in views]
    values = sum(view.width * count for view, count in zip(views, parts, strict=True))
    return 2 * (values + (2 + max(parts)) * _MOST_PRIMAL)


def _widths(views: WeightedViews) -> list[int]:
    """In the final fit, which decides the sizes of all parts."""
    return [view.by_part[-1].shape[1] for view, _ in views]


def _parts(views: WeightedViews) -> range:
    """Unless a view reads labels, one serves them all."""
    return range(max(len(view.by_part) for view, _ in views))


def _for_each_part(bases: list[Basis], validation: Validation) -> list[Basis]:
    return [in_part(bases, part) for part in range(len(validation.folds) + 1)]
