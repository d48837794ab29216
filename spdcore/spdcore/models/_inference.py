"""Runs classifiers over many samples, in batches of bounded memory."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from operator import methodcaller
from typing import Protocol, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from spdcore.cores import side_by_side
from spdcore.data import Floats, Originals, Rows, Selection
from spdcore.models._baselines import MinimumDistance, TangentClassifier
from spdcore.models._fed_network import FedNetwork, with_domains
from spdcore.models._machine import KernelMachine
from spdcore.models._network import DerivedNetwork
from spdcore.models._strangeness import PlainStrangeness
from spdcore.views import FittedView, Inputs

OnFront = KernelMachine | FedNetwork
"""These read samples through a `Front`. The others read the plain matrices."""
Classifier = DerivedNetwork | TangentClassifier | MinimumDistance | PlainStrangeness | OnFront
Vectors = dict[str, Tensor]
"""The samples' tangent vectors in each view, by the view's key."""

_Result = TypeVar("_Result")

_ENTRIES_PER_BATCH, _VECTOR_VALUES, _NETWORK_BATCH = 2**19, 2**22, 64


class Matrices(Protocol):
    def __len__(self) -> int: ...

    def matrices(self, rows: NDArray[np.int64]) -> NDArray[np.floating]:
        """A fresh array (len(rows), channels, n, n)."""


def readers_among(classifiers: Iterable[Classifier]) -> list[OnFront]:
    """Those that read views or signals, and not the plain matrices."""
    return [classifier for classifier in classifiers if isinstance(classifier, OnFront)]


def views_of(classifiers: Iterable[Classifier]) -> dict[str, FittedView]:
    """Each view that they read, once, by its key."""
    return {view.key: view for reader in readers_among(classifiers) for view in reader.views}


def bounded_batches(samples: Matrices) -> Iterator[tuple[Rows, Tensor]]:
    return ((rows, torch.from_numpy(samples.matrices(rows))) for rows in _batch_rows(samples))


def by_batch(function: Callable[[Rows, Tensor], _Result], samples: Matrices) -> list[_Result]:
    """The `function` of each of the `bounded_batches`, side by side and without gradients."""

    @torch.no_grad()
    def of_rows(rows: Rows) -> _Result:
        return function(rows, torch.from_numpy(samples.matrices(rows)))

    return side_by_side(of_rows, _batch_rows(samples))


def _batch_rows(samples: Matrices) -> list[Rows]:
    size = max(1, min(256, _ENTRIES_PER_BATCH // samples.matrices(np.arange(1)).size))
    return np.split(np.arange(len(samples)), range(size, len(samples), size))


@torch.no_grad()
def class_scores(classifier: nn.Module, samples: Matrices) -> Floats:
    """(samples, classes), computed in the classifier's dtype and on its device."""
    like = next(classifier.parameters())
    scores = [classifier(batch.to(like)) for _, batch in bounded_batches(samples)]
    return torch.cat(scores).double().numpy(force=True)


def for_prediction(classifier: Classifier) -> Classifier:
    return copy.deepcopy(classifier).cpu().double().eval()


@torch.inference_mode()
def scores_by_classifier(
    classifiers: Sequence[Classifier], samples: Selection, vectors: Vectors | None = None
) -> dict[Classifier, Floats]:
    """For classifiers that are ready `for_prediction`. A view that they share is made once.

    A caller that has the samples' `vectors` already may pass them.
    """
    readers, scores = readers_among(classifiers), dict[Classifier, Floats]()
    if plain := [classifier for classifier in classifiers if classifier not in readers]:
        found = by_batch(lambda _, batch: [classifier(batch) for classifier in plain], samples)
        scores.update(zip(plain, _joined(found), strict=True))
    if readers:
        scores.update(zip(readers, front_scores(readers, samples.originals, vectors), strict=True))
    return scores


@torch.no_grad()
def front_scores(
    readers: Sequence[OnFront], samples: Originals, vectors: Vectors | None = None
) -> list[Floats]:
    """Each reader's scores. New domains among the samples are centred on themselves."""
    inputs, views = inputs_for(readers[0], samples), views_of(readers)
    if len(samples) == 1 and not samples.domains[0] and vectors is None:  # as in a stream
        columns = torch.from_numpy(samples.take(np.arange(1), inputs.front.record.signal))
        signals = inputs.front.scaled(columns.contiguous(), inputs.dtype)
        found = {key: view.vectors_of(signals, samples.people) for key, view in views.items()}
        return [scores_of_batch(reader, signals, found).double().numpy() for reader in readers]
    if any(len(view.whiteners) <= samples.domains.max() for view in views.values()):
        inputs.batches.fill()
        views = _of_each(views, lambda view: view.meeting(inputs))
    readers = [
        with_new_means(reader, inputs, views) if isinstance(reader, FedNetwork) else reader
        for reader in readers
    ]
    if vectors is not None:
        return _joined([[_scores(reader, inputs, vectors) for reader in readers]])
    each = inputs.values_each + sum(view.width for view in views.values())
    count = min(len(inputs), math.ceil(len(inputs) * each / _VECTOR_VALUES))
    scores: list[Floats] = []
    for rows in np.array_split(np.arange(len(inputs)), count):
        some = inputs if len(rows) == len(inputs) else inputs[rows]
        some.batches.fill()
        vectors = _of_each(views, methodcaller("vectors", some))
        parts = side_by_side(partial(_scores, inputs=some, vectors=vectors), readers)
        # Small tensors that were kept between the large batches would fragment the heap.
        scores = scores or [np.empty((len(inputs), *part.shape[1:])) for part in parts]
        for whole, part in zip(scores, parts, strict=True):
            whole[rows] = part.numpy()
    return scores


def _of_each(
    views: Mapping[str, FittedView], function: Callable[[FittedView], _Result]
) -> dict[str, _Result]:
    return dict(zip(views, side_by_side(function, views.values()), strict=True))


def inputs_for(reader: OnFront, samples: Originals) -> Inputs:
    return reader.front.inputs(samples, next(reader.parameters()).dtype)


def vectors_for(classifiers: Sequence[Classifier], samples: Selection) -> Vectors:
    """Those of all views that the classifiers read, for samples of stored domains."""
    if not (readers := readers_among(classifiers)):
        return {}
    inputs = inputs_for(readers[0], samples.originals)
    return {key: view.vectors(inputs) for key, view in views_of(readers).items()}


def with_new_means(
    network: FedNetwork, inputs: Inputs, views: Mapping[str, FittedView], afresh: bool = False
) -> FedNetwork:
    """The network with the means of the domains that it lacks, or `afresh` with those of all."""

    def input_of(rows: Rows) -> Tensor:
        some = inputs[rows]
        return _input(network, some, [views[view.key].vectors(some) for view in network.views])

    known = 0 if network.norm is None or afresh else len(network.norm.means)
    return network.meeting(input_of, inputs.samples.domains, known)


def scores_of_batch(reader: OnFront, signals: Tensor, vectors: Vectors) -> Tensor:
    """For one batch behind the front, and its `vectors`, at the first domain's mean."""
    read = [vectors[view.key] for view in reader.views]
    if isinstance(reader, KernelMachine):
        return reader.forward(read)
    columns = [view.unfolded(block) for view, block in zip(reader.views, read, strict=True)]
    columns = columns or [reader.front.flattened(signals)]
    return reader.forward(with_domains(columns, np.zeros(len(signals), int)))


@torch.no_grad()
def _scores(reader: OnFront, inputs: Inputs, vectors: Vectors) -> Tensor:
    read = [vectors[view.key] for view in reader.views]
    if isinstance(reader, KernelMachine):
        return reader.forward(read)
    return torch.cat([reader(x) for x in _input(reader, inputs, read).split(_NETWORK_BATCH)])


def _input(network: FedNetwork, inputs: Inputs, vectors: Sequence[Tensor]) -> Tensor:
    """What the network reads: the matrices of its views' `vectors`, or else the signals."""
    columns = [view.unfolded(block) for view, block in zip(network.views, vectors, strict=True)]
    return with_domains(columns or [inputs.flattened()], inputs.samples.domains)


def _joined(batches: Sequence[Sequence[Tensor]]) -> list[Floats]:
    return [torch.cat(parts).double().numpy() for parts in zip(*batches, strict=True)]
