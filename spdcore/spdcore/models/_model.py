"""A trained classifier together with the preprocessing that it was trained behind."""

import copy
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from spdcore.data import (
    Dataset,
    Floats,
    Part,
    Preprocessor,
    Rows,
    Target,
    Transformed,
    read_dataset,
    read_samples,
)
from spdcore.errors import DataError, SettingsError
from spdcore.models._answers import answers_from, has_flat_channel, mixed_scores, unknown_from
from spdcore.models._inference import (
    Classifier,
    OnFront,
    for_prediction,
    scores_by_classifier,
    views_of,
)
from spdcore.models._members import Member, Network, UnknownMark
from spdcore.models._predictions import Predictions, intervals_around, predictions_of
from spdcore.search import count_parameters
from spdcore.spec import (
    Adaptation,
    Architecture,
    Explanation,
    TaskName,
    Threshold,
    resolve_settings,
    write_whole,
)
from spdcore.tasks import chosen_classes
from spdcore.uncertainty import Sampling

if TYPE_CHECKING:
    from spdcore.models._stream import Stream

_CUTTING_KEYS = {"events", "start", "stop", "crop", "window", "hop"}
_UNCUT = dict.fromkeys(["start", "stop", "crop", "known_start", "recorded_start", "known_seconds"])


@dataclass(eq=False, repr=False)
class Model:
    """Predicts on the CPU in float64, so that a sample's answer does not depend on its batch."""

    name: str
    """Its row in the leaderboard, such as `searched network` or `ensemble`."""
    members: Sequence[Member]
    """Internal: the classifiers, with their weights."""
    preprocessor: Preprocessor
    """Internal: what comes before them."""
    classes: tuple[str, ...]
    """The names of the classes, in the order of the probabilities. A regression has none."""
    target: Target | None = None
    """Internal: a regression's units."""
    adaptation: Adaptation | None = None
    """What `adapt` did, for a model that came from it."""
    threshold: Threshold | None = None
    """What its labels follow, if it was trained for a `specificity`."""
    fingerprints: NDArray[np.uint8] | None = None
    """Internal: of the samples that it has learned from. Formats 1 and 2 have none."""
    mark: UnknownMark | None = None
    """Internal: what `is_unknown` goes by. Likewise."""

    def __post_init__(self) -> None:
        self.members = [Member(for_prediction(member), weight) for member, weight in self.members]

    def amended(self, **fields: Any) -> Self:
        """Internal: a model with other `fields`. Unlike `replace`, it copies no classifier."""
        other = copy.copy(self)
        vars(other).update(fields)
        return other

    @property
    def classifiers(self) -> list[Classifier]:
        return [member.classifier for member in self.members]

    @property
    def scorers(self) -> list[Classifier]:
        """Internal: the classifiers, and last the scorer of its `mark`, if it has one."""
        return [*self.classifiers, *([self.mark.scorer] if self.mark else [])]

    @property
    def channel_names(self) -> tuple[str, ...]:
        """Those that it looks for in new data. Without names, channels go by position."""
        return self.preprocessor.record.channel_names

    @property
    def architecture(self) -> Architecture | None:
        """None unless the model is a single network, or the mean of its fits on the folds."""
        found = [net.architecture if isinstance(net, Network) else None for net in self.classifiers]
        return found[0] if all(other == found[0] for other in found) else None

    @property
    def views(self) -> tuple[str, ...]:
        """The views that it makes of a sample, in plain words."""
        return tuple(view.name for view in views_of(self.classifiers).values())

    @property
    def parameters(self) -> int:
        """The number of stored trainable values, with any landmarks."""
        return sum(map(count_parameters, self.classifiers))

    def predict_proba(
        self, X: ArrayLike, groups: ArrayLike | None = None, sessions: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        """Probabilities (samples, classes) for data of the kind that the model was trained on.

        `X` is an array, a data frame or MNE's Epochs. A sample that cannot be used raises
        `DataError`; `predict_file` sets it aside instead.
        """
        if self.target is not None:
            raise SettingsError(
                "a regression has no probabilities; use predict or predict_interval"
            )
        return self.answers(self._all_usable(X, groups, sessions))

    def predict(
        self, X: ArrayLike, groups: ArrayLike | None = None, sessions: ArrayLike | None = None
    ) -> NDArray[Any]:
        """A regression's numbers, or classes: integers if all are, else names.

        Each is the likeliest class, unless the model has a `threshold`.
        """
        answers = self.answers(self._all_usable(X, groups, sessions))
        return answers[:, 0] if self.target else as_labels(self.classes)[self.chosen(answers)]

    def predict_interval(
        self, X: ArrayLike, groups: ArrayLike | None = None, sessions: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        """(samples, 2): a regression's 90% intervals."""
        if self.target is None:
            raise SettingsError("only a regression has intervals; use predict_proba")
        return intervals_around(self.answers(self._all_usable(X, groups, sessions)))

    def is_unknown(
        self, X: ArrayLike, groups: ArrayLike | None = None, sessions: ArrayLike | None = None
    ) -> NDArray[np.bool_]:
        """For each sample, whether it is unlike the training data, as noise or a dead sensor is.

        So are about 5% of the sound samples of new people. The answers stay as they are.
        """
        self.require_mark()
        _, unknown = self.marked_answers(self._all_usable(X, groups, sessions))
        return np.asarray(unknown)

    def require_mark(self) -> None:
        """Internal: raises unless it can tell unknown input."""
        if self.mark is None:
            raise SettingsError(
                "this model has no mark for unknown input, as an earlier release wrote it; "
                "`spdnas train` fits its architecture.json again, with one"
            )

    def predict_file(
        self, path: str | Path, *, per_person: bool = False, steady_seconds: float | None = None
    ) -> Predictions:
        """Predictions for a data file in any layout that training accepts. Labels are ignored.

        With `per_person` there is one row for each group, from the mean of its samples' answers.
        `steady_seconds` smooths a recording's answers over about that long, as in a stream.
        """
        dataset = self.read(path)
        return self.predict_dataset(dataset, per_person=per_person, steady_seconds=steady_seconds)

    def read(self, path: str | Path, settings: Mapping[str, Any] | None = None) -> Dataset:
        """A data file or folder, read and cut as the training data was.

        `settings` amend the `data.read` ones, as `{"read": {"samples": "covs"}}` does for a file
        with several arrays. `{"epochs": {"events": {"769": "left"}}}` names a recording's markers,
        and `start` beside it says how long after them a sample begins. `window` and `hop` there
        slide windows over a recording, however the training data was cut.
        """
        trained, given = self.preprocessor.settings, resolve_settings({"data": settings or {}}).data
        cutting = given.epochs.model_dump(exclude_unset=True)
        others = given.model_fields_set - {"read", "epochs"}
        if others := others | {f"epochs.{key}" for key in cutting.keys() - _CUTTING_KEYS}:
            raise SettingsError(
                f"data.{min(others)} is the model's own; only data.read can be given, and "
                "data.epochs.events, .start, .stop, .crop, .window and .hop"
            )
        if given.epochs.window:
            cutting = _UNCUT | cutting
        elif cutting.get("start") is not None and trained.epochs.stop is not None:
            shift = cutting["start"] - (trained.epochs.start or 0)
            cutting.setdefault("stop", trained.epochs.stop + shift)
        read = trained.read.model_copy(update=given.read.model_dump(exclude_unset=True))
        cutting["has_new_events"] = given.epochs.events is not None

        def reader(by_labels: bool) -> Callable[[], Dataset]:
            epochs = trained.epochs.model_copy(update=cutting | {"by_labels": by_labels})
            amended = trained.model_copy(update={"read": read, "epochs": epochs})
            task: TaskName = "regression" if self.target else "classification"
            return partial(read_dataset, Path(path).absolute(), amended, task=task)

        dataset = reader(by_labels=False)()
        if cutting.get("window", trained.epochs.window):
            object.__setattr__(dataset, "by_labels", reader(by_labels=True))
        return dataset

    def predict_dataset(
        self, dataset: Dataset, *, per_person: bool = False, steady_seconds: float | None = None
    ) -> Predictions:
        """As `predict_file`."""
        return predictions_of(self, self.checked(dataset), per_person, steady_seconds)

    def adapt(self, X: ArrayLike | Dataset, y: ArrayLike | None = None) -> "Model":
        """A new model for the one person or session that `X` comes from. This one stays as it is.

        Without labels it learns their centre. With labels, which some samples and classes may lack,
        it also fits a correction. Both go only as far as the samples warrant. A new label with
        three samples or more becomes a class. A `Dataset` brings its own labels. `adaptation` says
        what was done. The new model ignores groups, its answers never depend on the batch, and it
        has no `threshold`. If a `Dataset` names one of the people for whom the model has personal
        parts, the new model uses that person's.
        """
        from spdcore.models._adapting import adapted  # with SciPy, which predictions do without

        return adapted(self, self._dataset(X, y))

    def stream(
        self,
        hop_seconds: float | None = None,
        *,
        window_seconds: float | None = None,
        sampling_rate: float | None = None,
        channel_names: Sequence[str] = (),
        steady_seconds: float | None = None,
    ) -> "Stream":
        """For live signals: an answer every `hop_seconds`, for the window that ends there.

        By default the windows, the rate and the channels are those of the training data, before any
        resampling, and the hop is a tenth of a window. `steady_seconds` smooths the answers over
        about that long.
        """
        from spdcore.models._stream import Stream

        return Stream(
            self, hop_seconds, window_seconds, sampling_rate, channel_names, steady_seconds
        )

    def explain(
        self,
        X: ArrayLike | Dataset,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sessions: ArrayLike | None = None,
        *,
        rows: Sequence[int] | None = None,
    ) -> Explanation:
        """What the model's loss rests on, for labelled samples that it has not learned from.

        It takes the given `rows`, or else a `Dataset`'s test part, or else all samples, and leaves
        out those that it recognises from its training.
        """
        from spdcore.models._explaining import explained

        return explained(self, self._dataset(X, y, groups, sessions), rows)

    def eye_warnings(
        self, test: Part, sampling: Sampling, answers: Floats, by_person: bool
    ) -> list[str]:
        """Internal: an explanation's warning of the eyes, from a run's test part and `answers`."""
        if not (self.channel_names and self.preprocessor.record.settings.signal.sampling_rate):
            return []
        from spdcore.models._explaining import quick_eye_warnings

        return quick_eye_warnings(self, test, sampling, answers, by_person)

    def save(self, path: str | Path) -> None:
        """Writes a file for `spdcore.load` and `spdnas predict`: whole, or not at all."""
        from spdcore.models._file import serialise

        write_whole(Path(path).parent, {Path(path).name: serialise(self)}, "The model")

    def export(self, path: str | Path, *, steps: int | None = None) -> None:
        """Writes one ONNX file from raw samples to answers, once it is found to match this model.

        Its signals have so many `steps`: by default those of the training samples.
        """
        from spdcore.models.exporting import write_onnx  # ONNX takes seconds to import.

        write_onnx(self, Path(path), steps)

    def _dataset(
        self,
        X: ArrayLike | Dataset,
        y: ArrayLike | None,
        groups: ArrayLike | None = None,
        sessions: ArrayLike | None = None,
    ) -> Dataset:
        if isinstance(X, Dataset):
            if not (y is groups is sessions is None):
                raise SettingsError("a Dataset brings its own labels, groups and sessions")
            return X.as_labelled()
        settings = self.preprocessor.settings
        settings = settings.model_copy(update={"kind": self.preprocessor.record.layout.kind})
        return read_samples(X, y, groups, settings, sessions)

    def _all_usable(
        self, X: ArrayLike, groups: ArrayLike | None, sessions: ArrayLike | None
    ) -> Transformed:
        samples = self.checked(self._dataset(X, None, groups, sessions))
        if len(samples) < samples.samples:
            raise DataError("Not every sample can be predicted. " + " ".join(samples.notices))
        for notice in samples.notices:
            warnings.warn(notice, stacklevel=3)
        return samples

    def checked(self, dataset: Dataset) -> Transformed:
        """Internal: the usable samples, with plain matrices only if a member reads them."""
        if all(isinstance(scorer, OnFront) for scorer in self.scorers):
            return self.preprocessor.screen(dataset)
        return self.preprocessor.transform(dataset)

    def answers(self, samples: Transformed) -> Floats:
        """Internal: as `answers_from` gives them."""
        return self._answers(scores_by_classifier(self.classifiers, samples))

    def marked_answers(
        self, samples: Transformed, scores: Mapping[Classifier, Floats] | None = None
    ) -> tuple[Floats, NDArray[np.bool_] | None]:
        """Internal: the `answers`, and which samples are unknown, if the model can tell."""
        scores, unknown = scores or scores_by_classifier(self.scorers, samples), None
        if mark := self.mark:
            unknown = unknown_from(torch.from_numpy(scores[mark.scorer]), mark.threshold).numpy()
            for place in np.flatnonzero(np.isin(samples.indices, list(samples.warnings))):
                sample = torch.from_numpy(samples.arrays(np.array([place]))[0].copy())
                unknown[place] |= bool(has_flat_channel(sample, self.preprocessor))
        return self._answers(scores), unknown

    def chosen(self, probabilities: Floats) -> Rows:
        """Internal: the classes that it answers, by position."""
        return chosen_classes(probabilities, self.classes, self.threshold)

    def mixed_scores(self, scores: Mapping[Classifier, Floats]) -> Floats:
        """Internal: the model's scores, from those of its members."""
        weights = [member.weight for member in self.members]
        return mixed_scores(self._by_member(scores), weights, self.classes, self.adaptation).numpy()

    def _answers(self, scores: Mapping[Classifier, Floats]) -> Floats:
        mixed = torch.from_numpy(self.mixed_scores(scores))
        return answers_from(mixed, self._by_member(scores), self.target).numpy()

    def _by_member(self, scores: Mapping[Classifier, Floats]) -> list[torch.Tensor]:
        return [torch.from_numpy(scores[classifier]) for classifier in self.classifiers]


def as_labels(classes: tuple[str, ...]) -> NDArray[Any]:
    whole = all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in classes)
    return np.array([int(name) for name in classes] if whole else classes)
