"""A trained classifier together with the preprocessing that it was trained behind."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spdcore.data import Preprocessor, Target, Transformed, read_dataset, read_samples
from spdcore.errors import DataError, SettingsError
from spdcore.models._inference import for_prediction, scores_by_classifier
from spdcore.models._members import Member, Network, views_of
from spdcore.search import count_parameters
from spdcore.spec import Architecture
from spdcore.tasks import class_probabilities, mixed


@dataclass(frozen=True)
class Predictions:
    """One row for each sample of a file. A sample that was set aside has None and NaN."""

    labels: list[str | None]
    probabilities: NDArray[np.float64]
    notices: tuple[str, ...]
    warnings: tuple[str | None, ...] = ()
    """For each sample, which channel has failed in it, if any. Its answer is not to be trusted."""
    values: NDArray[np.float64] | None = None
    """A regression's predictions. Its `labels` are None, and it has no `probabilities`."""
    intervals: NDArray[np.float64] | None = None
    """(samples, 2): around each of those, for 90% of samples like the held-out training ones."""
    times: NDArray[np.float64] | None = None
    """For a recording, the second of each sample's marker, or of the start of its window."""
    recordings: tuple[str, ...] | None = None


class Model:
    """Predicts on the CPU in float64, so that a sample's answer does not depend on its batch."""

    def __init__(
        self,
        name: str,
        members: Sequence[Member],
        preprocessor: Preprocessor,
        classes: tuple[str, ...],
        target: Target | None = None,
    ) -> None:
        """A model comes from `load` or from the estimator; these arguments are not public."""
        self._members = [Member(for_prediction(own), weight) for own, weight in members]
        self._name, self._preprocessor, self._classes = name, preprocessor, classes
        self._target = target

    @property
    def name(self) -> str:
        """Its row in the leaderboard, such as `searched network` or `ensemble`."""
        return self._name

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the classes, in the order of the probabilities. A regression has none."""
        return self._classes

    @property
    def channel_names(self) -> tuple[str, ...]:
        """Those that it looks for in new data. Without names, channels go by position."""
        return self._preprocessor._record.channel_names

    @property
    def architecture(self) -> Architecture | None:
        """None unless the model is a single network, or the mean of its fits on the folds."""
        found = [own.architecture if isinstance(own, Network) else None for own, _ in self._members]
        return found[0] if all(own == found[0] for own in found) else None

    @property
    def views(self) -> tuple[str, ...]:
        """The views that it makes of a sample, in plain words."""
        views = views_of(member.classifier for member in self._members)
        return tuple(view.name for view in views.values())

    @property
    def parameters(self) -> int:
        """The number of stored trainable values, with any landmarks."""
        return sum(count_parameters(member.classifier) for member in self._members)

    def predict_proba(
        self, X: ArrayLike, groups: ArrayLike | None = None, sessions: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        """Probabilities (samples, classes) for data of the kind that the model was trained on.

        `X` is an array, a data frame or MNE's Epochs. A sample that cannot be used raises
        `DataError`; `predict_file` sets it aside instead.
        """
        if self._target is not None:
            raise SettingsError(
                "a regression has no probabilities; use predict or predict_interval"
            )
        return self._answers(self._whole(X, groups, sessions))

    def predict(
        self, X: ArrayLike, groups: ArrayLike | None = None, sessions: ArrayLike | None = None
    ) -> NDArray[Any]:
        """A regression's numbers, or the likeliest classes: integers if all are, else names."""
        answers = self._answers(self._whole(X, groups, sessions))
        return answers[:, 0] if self._target else _as_labels(self._classes)[answers.argmax(1)]

    def predict_interval(
        self, X: ArrayLike, groups: ArrayLike | None = None, sessions: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        """(samples, 2): a regression's 90% intervals."""
        if self._target is None:
            raise SettingsError("only a regression has intervals; use predict_proba")
        return _around(self._answers(self._whole(X, groups, sessions)), self._target)

    def predict_file(self, path: str | Path) -> Predictions:
        """Predictions for a data file in any layout that training accepts. Labels are ignored."""
        dataset = read_dataset(Path(path), self._preprocessor.settings)
        found, target = self._preprocessor.transform(dataset), self._target
        answers = np.full((found.samples, len(self._classes) or 1), np.nan)
        answers[found.indices] = self._answers(found)
        return Predictions(
            [
                None if target or np.isnan(row[0]) else self._classes[row.argmax()]
                for row in answers
            ],
            answers[:, : len(self._classes)],
            tuple(found.notices),
            tuple(map(found.warnings.get, range(found.samples))),
            answers[:, 0] if target else None,
            _around(answers, target) if target else None,
            found.times,
            None if found.recordings is None else tuple(found.recordings.tolist()),
        )

    def _whole(
        self, X: ArrayLike, groups: ArrayLike | None, sessions: ArrayLike | None
    ) -> Transformed:
        settings = self._preprocessor.settings
        settings = settings.model_copy(update={"kind": self._preprocessor._record.layout.kind})
        transformed = self._preprocessor.transform(
            read_samples(X, None, groups, settings, sessions)
        )
        if len(transformed) < transformed.samples:
            raise DataError("Not every sample can be predicted. " + " ".join(transformed.notices))
        for notice in transformed.notices:
            warnings.warn(notice, stacklevel=3)
        return transformed

    def _answers(self, samples: Transformed) -> NDArray[np.float64]:
        scores = scores_by_classifier([member.classifier for member in self._members], samples)
        return answers_from(
            mixed((scores[own], weight) for own, weight in self._members), self._target
        )


def answers_from(scores: NDArray[np.float64], target: Target | None) -> NDArray[np.float64]:
    """Probabilities, or one column of a regression's numbers."""
    return class_probabilities(scores) if target is None else target.mean + target.scale * scores


def _around(answers: NDArray[np.float64], target: Target) -> NDArray[np.float64]:
    half = np.nan if target.half_width is None else target.half_width
    return np.concatenate([answers - half, answers + half], axis=1)


def _as_labels(classes: tuple[str, ...]) -> NDArray[Any]:
    whole = all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in classes)
    return np.array([int(name) for name in classes] if whole else classes)
