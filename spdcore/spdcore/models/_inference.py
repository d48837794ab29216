"""Runs classifiers over many samples, in batches of bounded memory."""

import copy
import math
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from spdcore.data import Floats, Originals, Part, Transformed
from spdcore.models._machine import KernelMachine
from spdcore.models._members import Classifier, views_of

_ENTRIES_PER_BATCH, _VECTOR_VALUES = 2**19, 2**22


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


def for_prediction(classifier: Classifier) -> Classifier:
    return copy.deepcopy(classifier).cpu().double().eval()


def scores_by_classifier(
    classifiers: Sequence[Classifier], samples: Part | Transformed
) -> dict[Classifier, Floats]:
    """For classifiers that are ready `for_prediction`. A view that they share is made once."""
    machines = [own for own in classifiers if isinstance(own, KernelMachine)]
    scores = {own: class_scores(own, samples) for own in classifiers if own not in machines}
    if machines:
        scores.update(zip(machines, machine_scores(machines, samples._originals), strict=True))
    return scores


@torch.no_grad()
def machine_scores(machines: Sequence[KernelMachine], samples: Originals) -> list[Floats]:
    inputs = machines[0].views[0].front.inputs(samples, torch.float64)
    views = {key: view.meeting(inputs) for key, view in views_of(machines).items()}
    values = len(inputs) * sum(view.width for view in views.values())
    scores = []
    for rows in np.array_split(np.arange(len(inputs)), math.ceil(values / _VECTOR_VALUES)):
        some = inputs if len(rows) == len(inputs) else inputs[rows]
        vectors = {key: view.vectors(some) for key, view in views.items()}
        scores.append([own([vectors[view.key] for view in own.views]) for own in machines])
    return [torch.cat(parts).numpy() for parts in zip(*scores, strict=True)]
