"""From prepared samples to a model's scores and answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spdcore.data import (
    MISSING,
    Array,
    Floats,
    Preprocessor,
    Rows,
    Target,
    Transformed,
    as_numbers,
    listing,
    quoted,
    tally,
)
from spdcore.errors import DataError
from spdcore.models._inference import scores_by_classifier
from spdcore.models._members import Classifier, Member
from spdcore.spec import Adaptation
from spdcore.tasks import class_probabilities, mixed


@dataclass(frozen=True, eq=False)
class Scorer:
    """A model's parts. Its members are ready `for_prediction`."""

    members: Sequence[Member]
    preprocessor: Preprocessor
    classes: tuple[str, ...]
    target: Target | None
    adaptation: Adaptation | None = None

    @property
    def classifiers(self) -> list[Classifier]:
        return [member.classifier for member in self.members]

    def scores(self, samples: Transformed) -> Floats:
        return self.joined(scores_by_classifier(self.classifiers, samples))

    def joined(self, scores: Mapping[Classifier, Floats]) -> Floats:
        weighted = [(scores[own], weight) for own, weight in self.members]
        if not (adaptation := self.adaptation) or not adaptation.members:
            return mixed(weighted)
        known = mixed(weighted[: -adaptation.members])
        corrected = adaptation.trust * known + mixed(weighted[-adaptation.members :])
        if len(adaptation.classes) == len(self.classes):
            return corrected
        # The new samples say nothing of other classes, so theirs only share out what they had.
        shown = np.isin(self.classes, adaptation.classes)
        shares = [
            np.logaddexp.reduce(own[:, shown], 1, keepdims=True) for own in (known, corrected)
        ]
        return np.where(shown, corrected + shares[0] - shares[1], known)

    def labelled(self, samples: Transformed) -> tuple[Rows, Array, list[str]]:
        """Places among the samples, their classes' numbers or standardised targets, and notices."""
        assert samples._dataset is not None
        given = samples._dataset.y
        names = np.full(len(samples), MISSING) if given is None else given[samples.indices]
        if self.target is not None:
            places = np.flatnonzero(names != MISSING)
            return places, (as_numbers(names[places]) - self.target.mean) / self.target.scale, []
        places = np.flatnonzero(np.isin(names, self.classes))
        labels = np.array([self.classes.index(name) for name in names[places]], np.int64)
        if not (unknown := [quoted(name) for name in tally(names) if name not in self.classes]):
            return places, labels, []
        problem = f"no class {listing(unknown, 'or')}; it has {listing(map(quoted, self.classes))}"
        if not len(places):
            raise DataError(f"the model has {problem}")
        return places, labels, [f"Some labels were not used. The model has {problem}."]


def answers_from(scores: Floats, target: Target | None) -> Floats:
    """Probabilities, or one column of a regression's numbers."""
    return class_probabilities(scores) if target is None else target.mean + target.scale * scores


def intervals_around(answers: Floats, target: Target) -> Floats:
    half = np.nan if target.half_width is None else target.half_width
    return np.concatenate([answers - half, answers + half], axis=1)


def as_labels(classes: tuple[str, ...]) -> NDArray[Any]:
    whole = all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in classes)
    return np.array([int(name) for name in classes] if whole else classes)
