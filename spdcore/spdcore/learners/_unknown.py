"""Fits a model's mark for unknown input, and sets its threshold on what the folds hold out."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from spdcore.cores import side_by_side
from spdcore.data import Array, Rows, Selection, some_of
from spdcore.learners._problem import Problem
from spdcore.learners._vectors import halved, in_part
from spdcore.models import (
    BARRED,
    PlainStrangeness,
    Strangeness,
    UnknownMark,
    bounded_batches,
    likeness,
    plain_features,
    squared_distances,
)
from spdcore.tasks import threshold_for
from spdcore.views import FittedView

# Of held-out samples. The rest are marked.
_KNOWN_SHARE = 0.95
_MOST_SAMPLES, _FEWEST_SAMPLES, _MOST_VALUES = 2000, 256, 2**23
_MOST_POINTS, _FEWEST_SURROGATES = 256, 32
_MOST_AXES, _MOST_PROJECTED = 24, 2**17
# What varies less than this is rounding noise.
_LEAST_SPREAD = 1e-2
_SHRINKAGE, _PENALTY = 0.05, 0.3
# Along the direction of the noise. The principal axes together have a spread of 1.
_NOISE_SPREAD = 0.5

_Vectors = Callable[[int], tuple[list[Tensor], list[Tensor]]]
"""For a fold, or after those the final fit: each view's vectors of the samples, and of noise."""


@torch.no_grad()
def unknown_mark(views: Sequence[FittedView], problem: Problem) -> UnknownMark:
    """On a model's `views`, or without any on its plain matrices."""
    size, _, channels = problem.shape
    width = sum(view.width for view in views) or channels * size**2 // 2
    count = np.clip(_MOST_VALUES // width, _FEWEST_SAMPLES, _MOST_SAMPLES)
    rows = problem.with_every_kind(some_of(np.arange(len(problem.samples)), count))
    noise = _surrogates(problem, min(_MOST_POINTS, max(_FEWEST_SURROGATES, len(rows) // 4)))
    vectors = _in_views(views, problem, rows, noise) if views else _plain(problem, rows, noise)
    most = min(_MOST_PROJECTED, problem.settings.max_parameters or _MOST_PROJECTED)
    rank, folds = int(np.clip(most // width, 1, _MOST_AXES)), problem.validation.folds

    def fitted(part: int) -> dict[str, Tensor]:
        train = folds[part].train if part < len(folds) else problem.fitted
        return _fitted(*vectors(part), np.flatnonzero(np.isin(rows, train)), rank)

    *by_fold, tensors = side_by_side(fitted, range(len(folds) + 1))

    def held_out_measures(part: int) -> Tensor:
        scorer, val = Strangeness((), by_fold[part]), np.isin(rows, folds[part].val)
        located = scorer.located([block[np.flatnonzero(val)] for block in vectors(part)[0]])
        return scorer.measures(*located, scorer.barriers)

    held = side_by_side(held_out_measures, range(len(folds)))
    weight, bias = _common_scale(measures := torch.cat(held))
    threshold = threshold_for((measures * weight + bias).amax(1).numpy(), _KNOWN_SHARE)
    tensors |= {"weight": weight, "bias": bias}
    final = Strangeness(views, tensors) if views else PlainStrangeness(tensors)
    return UnknownMark(final.double(), threshold)


def _surrogates(problem: Problem, count: int) -> Selection:
    """White noise about as loud as some samples: shuffled signals, or the diagonals of matrices."""
    rng = np.random.default_rng(0)

    def noise_like(sample: Array) -> Array:
        if not problem.has_signals:
            return np.asarray(sample * np.eye(sample.shape[-1]))
        # The gain also puts noise just beyond the quietest and the loudest samples.
        mean = sample.mean(-1, keepdims=True)
        return np.asarray(mean + rng.lognormal() * rng.permuted(sample - mean, axis=-1))

    arrays = problem.samples.arrays(some_of(problem.fitted, count))
    return problem.data.preprocessor.unchecked(list(map(noise_like, arrays)))


def _plain(problem: Problem, rows: Rows, noise: Selection) -> _Vectors:
    def features(samples: Selection) -> list[Tensor]:
        by_batch = (plain_features(batch) for _, batch in bounded_batches(samples))
        return [torch.cat(parts).float() for parts in zip(*by_batch, strict=True)]

    found = features(problem.samples[rows]), features(noise)
    return lambda _: found


def _in_views(
    views: Sequence[FittedView], problem: Problem, rows: Rows, noise: Selection
) -> _Vectors:
    """A view that reads labels is taken as each fold has fitted it."""
    of_noise, by_view = problem.inputs.front.inputs(noise.originals), []
    some = problem.inputs[rows]
    for view in views:
        # A limited problem has not kept the search's vectors, and making all would take long.
        if len(rows) < len(problem.samples) and problem.limit and not view.view.is_fitted_by_fold:
            by_view.append([(view.meeting(some).vectors(some), view.vectors(of_noise))])
            continue
        made = problem.maker.vectors(view.view, lambda *_: None)
        parts = zip(made.by_part, made.fits, strict=True)
        by_view.append(
            [(x[rows].float().div_(gain), fit.vectors(of_noise)) for x, (fit, gain) in parts]
        )

    def vectors(part: int) -> tuple[list[Tensor], list[Tensor]]:
        pairs = [in_part(by_part, part) for by_part in by_view]
        return [x for x, _ in pairs], [x for _, x in pairs]

    return vectors


def _fitted(
    blocks: list[Tensor], of_noise: list[Tensor], rows: Rows, rank: int
) -> dict[str, Tensor]:
    """The tensors of a `Strangeness` for those `rows`, all but the scale of its measures."""
    widths = [block.shape[1] for block in blocks]
    x = torch.cat([block.index_select(0, torch.from_numpy(rows)) for block in blocks], 1)
    noise = torch.cat(of_noise, 1).sub_(mean := x.mean(0))
    usual = x.sub_(mean)[some_of(np.arange(len(x)), _MOST_POINTS)]
    lengths = torch.stack([block.norm(dim=1).median() for block in x.split(widths, 1)])
    view_gains = 1 / lengths.clamp_min(_LEAST_SPREAD)
    gains = view_gains.repeat_interleave(torch.tensor(widths))
    projection = gains[:, None] * _axes(x.mul_(gains), noise.mean(0) * gains, rank)
    projection = halved(projection).float()  # as a file holds it
    points = torch.cat([usual, noise]) @ projection
    is_noise = (torch.arange(len(points)) >= len(usual)).float()
    kernel = likeness(squared_distances(points.double(), points.double()))
    kernel.diagonal().add_(_PENALTY)
    return {
        "mean": mean,
        "projection_": projection,
        "view_gains": view_gains,
        "points": points,
        "barriers": BARRED * is_noise,
        "noise_weights": torch.linalg.solve(kernel, is_noise.double()[:, None] - 0.5).float(),
    }


def _axes(x: Tensor, noise: Tensor, rank: int) -> Tensor:
    """The leading principal axes of centred vectors, and last Fisher's direction to the `noise`.

    It overwrites `x`.
    """
    # An artefact counts as if it were twice as far out as the usual sample.
    lengths = x.norm(dim=1, keepdim=True).clamp_min(_LEAST_SPREAD)
    x *= (2 * lengths.median() / lengths).clamp_max(1)
    generator = torch.Generator().manual_seed(0)
    axes = torch.randn(x.shape[1], min(rank, 1 + min(x.shape) // 2), generator=generator)
    for _ in range(2):
        axes = torch.linalg.qr(x.T @ (x @ axes)).Q
    places = x @ axes
    # The covariance is taken as that along the axes and a diagonal, which Woodbury's rule inverts.
    blocks = zip(x.split(64), places.split(64), strict=True)
    squares = [torch.addmm(some, at, axes.T, alpha=-1).square_().sum(0) for some, at in blocks]
    rest = torch.stack(squares).sum(0).double() / len(x)
    rest += _SHRINKAGE * rest.mean() + _LEAST_SPREAD**2 / len(rest)
    along, scaled = (places.T @ places).double() / len(x), axes / rest[:, None]
    inner = torch.eye(len(along)) + along @ axes.T.double() @ scaled
    direction = noise / rest - scaled @ torch.linalg.solve(inner, along @ (noise.double() @ scaled))
    direction = torch.nn.functional.normalize(direction, dim=0).float()

    def with_unit_spread(columns: Tensor, places: Tensor) -> Tensor:
        return columns / places.square().sum(1).mean().sqrt().clamp_min(_LEAST_SPREAD**2)

    to_noise = with_unit_spread(direction[:, None], x @ direction[:, None])
    return torch.cat([with_unit_spread(axes, places), _NOISE_SPREAD * to_noise], 1)


def _common_scale(measures: Tensor) -> tuple[Tensor, Tensor]:
    """The weights and biases that put each measure's median at 0, and its upper tail at 1."""
    middle = measures.quantile(0.5, 0)
    spreads = (measures.quantile(_KNOWN_SHARE, 0) - middle).clamp_min(_LEAST_SPREAD)
    # The many lengths count as one measure, so that they do not use up the share that is marked.
    spreads[2:] *= (
        ((measures - middle) / spreads)[:, 2:].amax(1).quantile(_KNOWN_SHARE).clamp_min(1)
    )
    return 1 / spreads, -middle / spreads
