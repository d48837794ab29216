"""Operations hand back their batch norms unrun, so that those of one node go in one call."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from spdcore.linalg import floor_eigenvalues
from spdcore.linalg._fused import bimap, blocks
from spdcore.nn import BatchNorm


class Deferred(NamedTuple):
    """BiMap if there is a weight, then batch norm, then ReEig if there is a floor."""

    x: Tensor
    norm: BatchNorm
    weight: Tensor | None = None
    floor: float | None = None


def finish(started: Sequence[Tensor | Deferred]) -> list[Tensor]:
    deferred = [item for item in started if isinstance(item, Deferred)]
    results = iter(_run(deferred))
    return [next(results) if isinstance(item, Deferred) else item for item in started]


def _run(deferred: Sequence[Deferred]) -> list[Tensor]:
    if deferred and all(item.norm.training for item in deferred):
        normalised = blocks([item.norm._block(item.x, item.weight) for item in deferred])
    else:
        normalised = [norm(x if w is None else bimap(x, w)) for x, norm, w, _ in deferred]
    return [
        y if item.floor is None else floor_eigenvalues(y, item.floor)
        for item, y in zip(deferred, normalised, strict=True)
    ]
