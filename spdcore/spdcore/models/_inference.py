"""Runs a classifier over many samples, in batches of bounded memory."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

_ENTRIES_PER_BATCH = 2**19


class Matrices(Protocol):
    def __len__(self) -> int: ...

    def matrices(self, rows: NDArray[np.int64]) -> NDArray[np.floating]:
        """A fresh array (len(rows), channels, n, n)."""


def bounded_batches(samples: Matrices) -> Iterator[tuple[NDArray[np.int64], torch.Tensor]]:
    size = max(1, min(256, _ENTRIES_PER_BATCH // samples.matrices(np.arange(1)).size))
    for start in range(0, len(samples), size):
        rows = np.arange(start, min(start + size, len(samples)))
        yield rows, torch.from_numpy(samples.matrices(rows))


@torch.no_grad()
def class_scores(classifier: nn.Module, samples: Matrices) -> NDArray[np.float64]:
    """(samples, classes), computed in the classifier's dtype and on its device."""
    like = next(classifier.parameters())
    scores = [classifier(batch.to(like)) for _, batch in bounded_batches(samples)]
    return torch.cat(scores).double().numpy(force=True)
