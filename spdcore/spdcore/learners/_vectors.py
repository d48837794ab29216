"""A view's vectors for all samples, fitted inside each fold where it reads labels."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from spdcore.cores import side_by_side
from spdcore.data import Rows, some_of
from spdcore.linalg import Triangle
from spdcore.running import Heartbeat
from spdcore.tasks import Validation
from spdcore.views import FittedView, Inputs, View, fit_view

_Value = TypeVar("_Value")

# A view that varies less than this shows only rounding noise, which must not be magnified.
_LEAST_SPREAD = 1e-2
_MOST_PROBED = 2000
MOST_DUAL = 2200
"""Up to so many samples each has a coefficient. Beyond, time and memory grow linearly."""


@dataclass(frozen=True, eq=False)
class Vectors:
    """A part is a fold, or after those the final fit."""

    by_part: list[Tensor]
    """Times their gains: for each part, or one that serves them all. They may be `compact`."""
    gain: float
    """The final part's. It gives the vectors a mean squared distance of 1 from their mean."""

    @classmethod
    def scaled(cls, vectors: Tensor) -> "Vectors":
        """The same for all parts. It overwrites `vectors`."""
        gain = _gain(vectors, np.arange(len(vectors)))
        return Vectors([vectors.mul_(gain)], gain)

    def squared_distances(self) -> list[Triangle]:
        """Between all samples: for each fold, or one that serves them all."""
        parts = self.by_part[:-1] or self.by_part
        return side_by_side(lambda x: Triangle.of_squared_distances(x.float()), parts)


def on_principal_axes(vectors: Tensor, rank: int) -> tuple[Tensor, Tensor]:
    """The vectors on about their `rank` leading principal axes, and those axes."""
    probe = vectors[some_of(np.arange(len(vectors)), max(_MOST_PROBED, 2 * rank))].float()
    axes = probe.T @ torch.randn(len(probe), rank, generator=torch.Generator().manual_seed(0))
    axes = torch.linalg.qr(probe.T @ (probe @ axes)).Q.half().float()  # as a model stores them
    blocks = (x.float() @ axes for x in vectors.split(1024))
    return torch.cat([halved(x) if vectors.dtype == torch.float16 else x for x in blocks]), axes


def compact(values: Tensor) -> Tensor:
    """In half precision, if the samples are so many that memory bounds their number."""
    return halved(values) if len(values) > MOST_DUAL else values


def halved(values: Tensor) -> Tensor:
    """In half precision, which an artefact must not overflow. It overwrites `values`."""
    return values.clamp_(-1e4, 1e4).half()


@dataclass(frozen=True, eq=False)
class ViewVectors(Vectors):
    fits: list[tuple[FittedView, float]]
    """The view and its gain, in the same parts."""

    @property
    def fitted(self) -> FittedView:
        """On all of the training data."""
        return self.fits[-1][0]


@dataclass(frozen=True, eq=False)
class ViewMaker:
    """Makes views of some samples, each once. A branch with operations grows from its parent."""

    inputs: Sequence[Inputs]
    """For each part, on the channels that it has chosen; or one that serves them all."""
    validation: Validation
    training: Rows
    """The rows that the final fit learns from."""
    domains: int
    made: dict[View, ViewVectors] = field(default_factory=dict)

    def vectors(self, view: View, pulse: Heartbeat) -> ViewVectors:
        if (made := self.made.get(view)) is None:
            folds = self.validation.folds if view.is_fitted_by_fold or self.inputs[1:] else ()
            parts, by_part, fits = [*(fold.train for fold in folds), self.training], [], []
            for rows, (fitted, vectors) in zip(parts, self._fits(view, parts, pulse), strict=True):
                pulse()
                gain = _gain(vectors, rows)
                by_part.append(compact(vectors.mul_(gain)))
                fits.append((fitted, gain))
            self.made[view] = made = ViewVectors(by_part, gain, fits)
        return made

    def prepare(self, views: Collection[View], pulse: Heartbeat) -> None:
        """Makes what several of the `views` need, so that they can then be made side by side."""
        new = [view for view in views if view not in self.made]
        for inputs in dict.fromkeys(self.inputs if new else ()):
            inputs.batches.fill()
        parents = dict.fromkeys(_parent(view, 0) for view in new if view.operations)
        side_by_side(lambda view: self.vectors(view, pulse), parents)

    def keep_only(self, views: Collection[View]) -> None:
        """Frees the memory of all but these, and those that they grew from."""
        kept = {_parent(view, count) for view in views for count in range(len(view.operations) + 1)}
        for view in self.made.keys() - kept:
            del self.made[view]

    @property
    def values(self) -> int:
        return sum(part.numel() for made in [*self.made.values()] for part in made.by_part)

    def _fits(
        self, view: View, parts: list[Rows], pulse: Heartbeat
    ) -> Iterator[tuple[FittedView, Tensor]]:
        task, people = self.validation.task, self.inputs[-1].samples.people
        if not view.operations:
            yield from self._pooled(view, parts)
            return
        parent = self.vectors(_parent(view, -1), pulse)
        for place, rows in enumerate(parts):
            (fitted, gain), vectors = in_part(parent.fits, place), in_part(parent.by_part, place)
            some = some_of(rows, _MOST_PROBED)
            yield fitted.grown(
                view.operations[-1], vectors.float() / gain, some, task.targets, people
            )

    def _pooled(self, view: View, parts: list[Rows]) -> Iterator[tuple[FittedView, Tensor]]:
        fit = partial(fit_view, view, task=self.validation.task, stored_domains=self.domains)
        if not self.inputs[1:]:
            yield from fit(self.inputs[0], parts=parts)
        elif view.is_fitted_by_fold:
            for inputs, rows in zip(self.inputs, parts, strict=True):
                yield from fit(inputs, parts=[rows])
        else:  # Parts with the same channels share one fit.
            once = cache(lambda inputs: next(fit(inputs, parts=parts[-1:])))
            yield from ((fitted, vectors.clone()) for fitted, vectors in map(once, self.inputs))


def slowest_first(views: Iterable[View]) -> list[View]:
    """In an order in which no core is left with a long piece of work at the end."""
    return sorted(views, key=lambda view: not view.is_fitted_by_fold)


def _parent(view: View, operations: int) -> View:
    return view.model_copy(update={"operations": view.operations[:operations]})


def _gain(vectors: Tensor, rows: Rows) -> float:
    """An artefact counts as if it were twice as far out as the usual sample."""
    some = vectors.index_select(0, torch.from_numpy(some_of(rows, _MOST_PROBED // 2)))
    lengths = torch.linalg.vector_norm(some.sub_(some.mean(0)), dim=1)
    is_usual = (lengths <= 2 * lengths.median()).float()
    squares = torch.linalg.vector_norm(some.sub_(is_usual @ some / is_usual.sum()), dim=1) ** 2
    usual = squares.clamp_max(4 * squares.median()) if squares.median() else squares
    return 1 / max(_LEAST_SPREAD, float(usual.mean()) ** 0.5)


def in_part(by_part: Sequence[_Value], part: int) -> _Value:
    return by_part[part if len(by_part) > 1 else 0]
