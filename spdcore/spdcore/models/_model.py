"""A trained network together with the preprocessing that it was trained behind."""

import copy
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from spdcore.data import Dataset, Part, Preprocessor, Transformed, read_dataset
from spdcore.errors import DataError
from spdcore.models._network import DerivedNetwork
from spdcore.spec import Architecture

# Bounds the memory of a prediction, whatever the number and size of the matrices.
_ENTRIES_PER_BATCH = 2**19


@dataclass(frozen=True)
class Predictions:
    """One row for each sample of a file. A sample that was set aside has None and NaN."""

    labels: list[str | None]
    probabilities: NDArray[np.float64]
    notices: tuple[str, ...]


class Model:
    """Predicts on the CPU in float64, so that a sample's answer does not depend on its batch."""

    def __init__(
        self, network: DerivedNetwork, preprocessor: Preprocessor, classes: tuple[str, ...]
    ) -> None:
        self._network = copy.deepcopy(network).to("cpu", torch.float64).eval()
        self._preprocessor, self._classes = preprocessor, classes

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the classes, in the order of the probabilities."""
        return self._classes

    @property
    def architecture(self) -> Architecture:
        return self._network.architecture

    @property
    def parameters(self) -> int:
        """The number of stored trainable values."""
        return sum(parameter.numel() for parameter in self._network.parameters())

    def predict_proba(self, X: ArrayLike, groups: ArrayLike | None = None) -> NDArray[np.float64]:
        """Probabilities (samples, classes) for data of the kind that the model was trained on.

        A sample that cannot be used raises `DataError`; `predict_file` sets it aside instead.
        """
        dataset = Dataset.from_arrays(X, groups=groups)
        transformed = self._preprocessor.transform(dataset)
        if len(transformed) < transformed.samples:
            raise DataError("Not every sample can be predicted. " + " ".join(transformed.notices))
        for notice in transformed.notices:
            warnings.warn(notice, stacklevel=2)
        return self._probabilities(transformed)

    def predict(self, X: ArrayLike, groups: ArrayLike | None = None) -> NDArray[Any]:
        """The likeliest class of each sample: integers if every class is one, otherwise names."""
        labels: NDArray[Any] = _as_labels(self._classes)[self.predict_proba(X, groups).argmax(1)]
        return labels

    def predict_file(self, path: str | Path) -> Predictions:
        """Predictions for a data file in any layout that training accepts. Labels are ignored."""
        dataset = read_dataset(Path(path), self._preprocessor.settings)
        transformed = self._preprocessor.transform(dataset)
        probabilities = np.full((transformed.samples, len(self._classes)), np.nan)
        probabilities[transformed.indices] = self._probabilities(transformed)
        labels = [
            None if np.isnan(row[0]) else self._classes[row.argmax()] for row in probabilities
        ]
        return Predictions(labels, probabilities, tuple(transformed.notices))

    @torch.no_grad()
    def _probabilities(self, samples: Part | Transformed) -> NDArray[np.float64]:
        entries = self._network.channels * self._network.size**2
        size = max(1, min(256, _ENTRIES_PER_BATCH // entries))
        probabilities = np.empty((len(samples), len(self._classes)))
        for start in range(0, len(samples), size):
            rows = np.arange(start, min(start + size, len(samples)))
            scores = self._network(torch.from_numpy(samples.matrices(rows)))
            probabilities[rows] = scores.softmax(-1).numpy()
        return probabilities


def _as_labels(classes: tuple[str, ...]) -> NDArray[Any]:
    whole = all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in classes)
    return np.array([int(name) for name in classes] if whole else classes)
