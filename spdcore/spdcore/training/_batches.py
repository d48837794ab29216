"""Samples, and the batches that training draws from them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import one_hot

from spdcore.data import Floats, Rows
from spdcore.models import Matrices
from spdcore.search import Batch


class Samples(Matrices, Protocol):
    @property
    def labels(self) -> Rows: ...


@dataclass(frozen=True, eq=False)
class Subset:
    whole: Samples
    rows: Rows

    @cached_property
    def labels(self) -> Rows:
        return self.whole.labels[self.rows]

    def __len__(self) -> int:
        return len(self.rows)

    def matrices(self, rows: Rows) -> NDArray[np.floating]:
        return self.whole.matrices(self.rows[rows])


def batch_count(samples: int, batch_size: int) -> int:
    return math.ceil(samples / batch_size)


def shuffled_batches(samples: int, batch_size: int, seed: Sequence[int]) -> Iterator[Rows]:
    """Endless batches. They are of near-equal size, since batch norm suffers from a small rest."""
    for cycle in count():
        order = np.random.default_rng([*seed, cycle]).permutation(samples)
        yield from np.array_split(order, batch_count(samples, batch_size))


def weighted(batch: Batch, weights: Floats, classes: int, smoothing: float = 0.0) -> Batch:
    if batch.labels.is_floating_point():
        return batch
    scale = torch.from_numpy(weights).to(batch.matrices)
    targets = (1 - smoothing) * one_hot(batch.labels, classes) + smoothing / classes
    return batch._replace(targets=scale[:, None] * targets)
