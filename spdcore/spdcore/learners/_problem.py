"""What every model of a run is fitted to and validated on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, zip_longest
from typing import NamedTuple, Self, cast

import numpy as np

from spdcore.data import Fold, Part, PreparedData, Rows, some_of, validation_folds
from spdcore.learners._vectors import ViewMaker, ViewVectors, in_part
from spdcore.linalg import Triangle
from spdcore.models import PlainShape
from spdcore.running import Heartbeat
from spdcore.spec import ChosenView, DataSettings, LearnerName, Settings
from spdcore.tasks import Classification, Regression, Task, Validation
from spdcore.views import FittedView, Front, Inputs, View, build_view

# A subset keeps so many samples of each class and each side of a fold.
_FEWEST_OF_A_KIND = 4
FEWEST_IN_A_DOMAIN = 40
"""The mean of fewer samples is too rough to recentre them by."""


class Surveyed(NamedTuple):
    """The maker of views of some of the samples, and what the rounds keep of each view."""

    maker: ViewMaker
    fitted: dict[View, FittedView]
    distances: dict[View, list[Triangle]]


@dataclass(frozen=True, eq=False)
class Problem:
    """The training and validation parts together. No learner reads the test part."""

    data: PreparedData
    settings: Settings
    binding: DataSettings
    """The user's settings for the data, which come before every view."""
    samples: Part
    fitted: Rows
    """The rows that a final model learns from."""
    validation: Validation
    folds_drawn: str
    """How, such as `by whole groups`."""
    limit: int | None = None
    """What `limited_to` has cut the samples down to."""
    data_by_fold: tuple[PreparedData, ...] = ()
    """On the channels that each fold has chosen, if any chose others than `data` has."""
    _views: dict[View, ViewVectors] = field(default_factory=dict)
    _surveyed: dict[int, Surveyed] = field(default_factory=dict)

    @classmethod
    def of(cls, data: PreparedData, settings: Settings, binding: DataSettings) -> Self:
        both, trained = data.train + data.val, len(data.train)
        fitted, folds = np.arange(len(both)), list[Fold]()
        if settings.training.include_validation:
            split = data.preprocessor.record.settings.split
            folds, how = validation_folds(both, settings.race.folds, split, settings.seed)
        else:
            fitted = fitted[:trained]
        if not folds:
            folds = [Fold(np.arange(trained), np.arange(trained, len(both)))]
            how = "the validation part"
        task: Task = Regression(both.labels)
        if data.target is None:
            task = Classification(both.labels, len(data.classes), settings.class_weights)
        return cls(data, settings, binding, both, fitted, Validation(task, folds), how)

    def limited_to(self, count: int | None) -> Self:
        """On about `count` of the samples, with the same folds."""
        if count is None or count >= len(self.samples):
            return self
        domains = self.samples.originals.domains
        each = max(FEWEST_IN_A_DOMAIN, count // len(np.unique(domains)))
        by_domain = (np.flatnonzero(domains == domain) for domain in np.unique(domains))
        rows = self.with_every_kind(np.concatenate([some_of(rows, each) for rows in by_domain]))
        return self if len(rows) == len(self.samples) else replace(self.within(rows), limit=count)

    def within(self, rows: Rows) -> Self:
        """On these samples, which are numbered afresh."""
        return replace(
            self,
            samples=self.samples[rows],
            fitted=np.flatnonzero(np.isin(rows, self.fitted)),
            validation=self.validation.within(rows),
            _views={},
            _surveyed={},
        )

    def of_part(self, part: int) -> Self:
        """On the channels of that fold, or with −1 of the final fit."""
        return in_part(self.by_part, part)

    @property
    def by_part(self) -> list[Self]:
        """`of_part` for each fold and then the final fit, or one that serves them all."""
        return [*(self._on_other_channels.get(data, self) for data in self.data_by_fold), self]

    @cached_property
    def _on_other_channels(self) -> dict[PreparedData, Self]:
        return {
            data: replace(
                self,
                data=data,
                samples=self.samples.as_in(data),
                data_by_fold=(),
                _views={},
                _surveyed={},
            )
            for data in self.data_by_fold
            if data is not self.data
        }

    def with_targets(self, task: Task, views: Sequence[ChosenView], pulse: Heartbeat) -> Self:
        """For learners of another `task` on these `views`, which stay as they were fitted."""
        for view in views:
            self.vectors(view, pulse)
        return replace(self, validation=Validation(task, self.validation.folds))

    def with_folds(self, folds: Sequence[Fold]) -> Self:
        """The views that read no labels are not made again."""
        validation = Validation(self.validation.task, folds)
        kept = {view: made for view, made in self._views.items() if not view.is_fitted_by_fold}
        return replace(self, validation=validation, _views=kept, _surveyed={})

    def with_every_kind(self, rows: Rows) -> Rows:
        """`rows`, and a few more of any class or side of a fold that they would all but miss."""
        labels = self.samples.labels
        kinds = [side for fold in self.validation.folds for side in fold]
        if not self.is_regression:
            kinds += [np.flatnonzero(labels == label) for label in np.unique(labels)]
        rare = [kind for kind in kinds if np.isin(kind, rows).sum() < _FEWEST_OF_A_KIND]
        return np.unique(
            np.concatenate([rows, *(some_of(kind, _FEWEST_OF_A_KIND) for kind in rare)])
        )

    @property
    def is_regression(self) -> bool:
        return self.data.target is not None

    @property
    def has_signals(self) -> bool:
        return self.data.preprocessor.record.layout.kind == "signals"

    @property
    def shape(self) -> PlainShape:
        return self.data.matrix_size, self.data.outputs, self.data.channels

    @property
    def learner_names(self) -> list[LearnerName]:
        """Those that `views.learners` asks for, in its order."""
        return list(dict.fromkeys(map(self.suited, self.settings.views.learners)))

    def suited(self, name: str) -> LearnerName:
        """A regression has ridge in place of logistic."""
        return cast(LearnerName, name.replace("logistic", "ridge") if self.is_regression else name)

    def allows(self, parameters: int) -> bool:
        return parameters <= (self.settings.max_parameters or parameters)

    @cached_property
    def inputs(self) -> Inputs:
        """The samples as views and learned filters read them."""
        samples, data = self.samples.originals, self.data
        rate = data.preprocessor.record.settings.signal.sampling_rate
        people = len(data.preprocessor.record.people)
        front = Front.fit(samples[self.fitted], self.binding, rate, data.outputs, people)
        return front.inputs(samples)

    def suits(self, chosen: ChosenView) -> bool:
        return build_view(chosen.kind, chosen.options).suits(self.inputs.front.record.profile)

    @cached_property
    def maker(self) -> ViewMaker:
        """Of views of all samples."""
        domains, inputs = self.data.preprocessor.domains, [part.inputs for part in self.by_part]
        return ViewMaker(inputs, self.validation, self.fitted, domains, self._views)

    def vectors(self, chosen: ChosenView, pulse: Heartbeat) -> ViewVectors:
        return self.maker.vectors(build_view(chosen.kind, chosen.options), pulse)

    def surveyed(self, count: int) -> Surveyed:
        """Of about `count` samples. The rounds share it."""
        if count not in self._surveyed:
            rows, domains = self.surveyed_rows(count), self.data.preprocessor.domains
            training = np.flatnonzero(np.isin(rows, self.fitted))
            some = {part: part.inputs[rows] for part in self.by_part}
            inputs = [some[part] for part in self.by_part]
            maker = (
                self.maker
                if len(rows) == len(self.samples)
                else ViewMaker(inputs, self.validation.within(rows), training, domains)
            )
            self._surveyed[count] = Surveyed(maker, {}, {})
        return self._surveyed[count]

    def forget_surveys(self) -> None:
        self._surveyed.clear()

    def surveyed_rows(self, count: int) -> Rows:
        """From no more recentred groups than leaves each a sound mean."""
        domains, folds = self.samples.originals.domains, self.validation.folds
        in_turn = chain(*zip_longest(*(np.unique(domains[fold.val]) for fold in folds)), domains)
        order = [domain for domain in dict.fromkeys(in_turn) if domain is not None]
        enough = int(np.bincount(domains)[order].cumsum().searchsorted(count)) + 1
        wanted = order[: max(enough, count // FEWEST_IN_A_DOMAIN, len(folds))]
        return self.with_every_kind(some_of(np.flatnonzero(np.isin(domains, wanted)), count))
