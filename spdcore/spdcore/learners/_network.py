"""A network as a learner."""

import math
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from spdcore.data import Rows
from spdcore.errors import NumericalError
from spdcore.learners._learner import Fit
from spdcore.learners._problem import Problem
from spdcore.models import DerivedNetwork, Member, class_scores, pack_members
from spdcore.running import Clock, Monitor
from spdcore.spec import Architecture
from spdcore.training import Precision, Subset, batch_count, fit, seeded

# A call's fixed cost would pass for that of a few small samples, so they are repeated for timing.
_FEWEST_TIMED_SAMPLES, _MOST_REPEATED_ENTRIES = 256, 2**15


class Trained(NamedTuple):
    network: DerivedNetwork
    seconds: float
    epochs: float
    precision: Precision

    def as_fit(self) -> Fit:
        return Fit(
            held_out=[],
            members=pack_members([Member(self.network)]),
            seconds=self.seconds,
            epochs=self.epochs,
            seconds_per_prediction=0,
        )


def train_network(
    problem: Problem,
    architecture: Architecture,
    rows: Rows,
    monitor: Monitor,
    deadline: float = math.inf,
    **options: Any,
) -> Trained:
    """From fresh weights, by the architecture's recipe or else by the run's settings."""
    settings = problem.settings
    if architecture.recipe is not None:
        # Like networks that started alike would make the same mistakes, and a poor ensemble.
        seed = zlib.crc32(_identity(architecture).encode(), settings.seed)
        settings = settings.model_copy(update={"train": architecture.recipe.train, "seed": seed})
    precision = Precision(settings, problem.condition, monitor.journal.notice)
    with seeded(settings.seed):
        network = DerivedNetwork(architecture, *problem.shape)
        training = Subset(problem.samples, rows)
        loop = fit(network, training, settings, precision, monitor, deadline=deadline, **options)
    epochs = loop.steps_done / batch_count(len(rows), settings.train.batch_size)
    return Trained(network.eval(), loop.seconds, epochs, precision)


def _identity(architecture: Architecture) -> str:
    """Only what format 1 has, so that a stored architecture trains as it always did."""
    return architecture.model_copy(update={"format_version": 1}).model_dump_json(
        exclude={"recipe": {"train": {"epochs"}}, "views": True, "learner": True, "signal": True}
    )


@dataclass(frozen=True)
class NetworkLearner:
    architecture: Architecture
    fewest_epochs: float = 0
    """The final model gets these even past its time."""

    def fit(self, problem: Problem, folds: Sequence[int], clock: Clock) -> Fit | None:
        """None for a network that diverges."""
        try:
            if folds:
                return joined_fits([self._on_fold(problem, fold, clock) for fold in folds])
            trained = self._trained(
                problem, problem.fitted, clock, fewest_epochs=self.fewest_epochs
            )
        except NumericalError:
            return None
        return trained.as_fit()

    def _on_fold(self, problem: Problem, fold: int, clock: Clock) -> Fit:
        train, val = problem.validation.folds[fold]
        affordable = _MOST_REPEATED_ENTRIES // (problem.channels * problem.size**2)
        timed = np.resize(val, max(len(val), min(_FEWEST_TIMED_SAMPLES, affordable)))
        trained = self._trained(problem, train, clock, samples_to_score=len(val))
        network, started = trained.network, time.monotonic()
        scores = trained.precision.attempt(
            network, class_scores, network, Subset(problem.samples, timed)
        )
        return Fit(
            held_out=[scores[: len(val)]],
            members=None,
            seconds=trained.seconds,
            epochs=trained.epochs,
            seconds_per_prediction=(time.monotonic() - started) / len(timed),
        )

    def _trained(self, problem: Problem, rows: Rows, clock: Clock, **options: Any) -> Trained:
        def never_stop() -> bool:
            clock.pulse()  # which raises if the run is cancelled
            return False

        monitor = Monitor(should_stop=never_stop)
        return train_network(problem, self.architecture, rows, monitor, clock.limit, **options)


def joined_fits(fits: Sequence[Fit]) -> Fit:
    """One network's fits on several folds."""
    return Fit(
        held_out=[scores for own in fits for scores in own["held_out"]],
        members=None,
        seconds=fmean(own["seconds"] for own in fits),
        epochs=fmean(own["epochs"] for own in fits),
        seconds_per_prediction=fmean(own["seconds_per_prediction"] for own in fits),
    )
