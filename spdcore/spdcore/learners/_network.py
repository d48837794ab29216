"""A network as a learner."""

import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch

from spdcore.data import Rows
from spdcore.errors import NumericalError
from spdcore.learners._feeds import Feed
from spdcore.learners._learner import Fit, members_of
from spdcore.learners._problem import Problem
from spdcore.models import (
    DerivedNetwork,
    FedNetwork,
    Member,
    Network,
    class_scores,
    for_prediction,
    pack_members,
    scaled,
)
from spdcore.running import Clock, Monitor
from spdcore.search import count_parameters
from spdcore.spec import Architecture, EpochRecord
from spdcore.training import Precision, Samples, Subset, batch_count, fit, seeded

# A call's fixed cost would pass for that of a few small samples, so they are repeated for timing.
_FEWEST_TIMED_SAMPLES, _MOST_REPEATED_ENTRIES = 256, 2**15
_TIMED_IN_DOUBLE = 64
_ADDED_SINCE_FORMAT_1: dict[str, Any] = {
    "recipe": {"train": {"epochs", "solve_head", "label_smoothing"}},
    **dict.fromkeys(["views", "learner", "signal", "filters", "stems", "domain_norm"], True),
}


class Trained(NamedTuple):
    network: Network
    seconds: float
    epochs: float
    precision: Precision
    cut_short: bool

    def as_fit(self, keep: bool = True) -> Fit:
        return Fit(
            held_out=[],
            members=pack_members([Member(self.network)]) if keep else None,
            seconds=self.seconds,
            epochs=self.epochs,
            seconds_per_prediction=0,
            cut_short=self.cut_short,
            dtype=self.precision.name,
        )


@dataclass(frozen=True)
class NetworkLearner:
    architecture: Architecture
    feed: Feed | None = None
    """For an architecture with filters or stems."""
    keeps_folds: bool = False
    """Whether the folds' networks together are the final model, so that it needs no refit."""

    def parameters(self, problem: Problem) -> int:
        """Of the final model. Raises `LimitError` for a network that is too large to train."""
        if self.feed is None:
            return problem.parameters(self.architecture)
        with torch.random.fork_rng(devices=[]):
            each = count_parameters(self.feed.network(self.architecture, problem.classes))
        return each * (len(problem.all_folds) if self.keeps_folds else 1)

    def fit(self, problem: Problem, folds: Sequence[int], clock: Clock) -> Fit | None:
        """None for a network that diverges."""
        try:
            if folds:
                return joined_fits([self._on_fold(problem, fold, clock) for fold in folds], problem)
            return self.train(problem, _silent(clock), clock.limit).as_fit()
        except NumericalError:
            return None

    def train(
        self, problem: Problem, monitor: Monitor, deadline: float, fold: int = -1, **options: Any
    ) -> Trained:
        """From fresh weights, by the architecture's recipe or else by the run's settings."""
        architecture, settings, feed = self.architecture, problem.settings, self.feed
        rows = problem.fitted if fold < 0 else problem.validation.folds[fold].train
        if architecture.recipe is not None:
            # Like networks that started alike would make the same mistakes, and a poor ensemble.
            seed = zlib.crc32(_identity(architecture).encode(), settings.seed)
            seed += fold * self.keeps_folds
            settings = settings.model_copy(
                update={"train": architecture.recipe.train, "seed": seed}
            )
        precision = Precision(settings, 1 if feed else problem.condition, monitor.journal.notice)
        samples = self._samples(problem, fold)
        with seeded(settings.seed):
            network: Network = (
                DerivedNetwork(architecture, *problem.shape)
                if feed is None
                else feed.network(architecture, problem.classes, fold)
            )
            training = Subset(samples, rows)
            loop = fit(
                network, training, settings, precision, monitor, deadline=deadline, **options
            )
        network.eval()
        if feed is not None and isinstance(network, FedNetwork):

            def inputs(rows: Rows) -> torch.Tensor:
                return torch.from_numpy(samples.matrices(rows))

            network = network.meeting(inputs, feed.domains, kept=0)
        epochs = loop.steps_done / batch_count(len(rows), settings.train.batch_size)
        return Trained(network, loop.seconds, epochs, precision, loop.was_cut_short)

    def _samples(self, problem: Problem, fold: int) -> Samples:
        return problem.samples if self.feed is None else self.feed.samples(problem, fold)

    def _on_fold(self, problem: Problem, fold: int, clock: Clock) -> Fit:
        val, samples = problem.validation.folds[fold].val, self._samples(problem, fold)
        affordable = _MOST_REPEATED_ENTRIES // samples.matrices(val[:1]).size
        timed = np.resize(val, max(len(val), min(_FEWEST_TIMED_SAMPLES, affordable)))
        monitor = _silent(clock)
        trained = self.train(problem, monitor, clock.limit, fold, samples_to_score=len(val))
        network, started = trained.network, time.monotonic()
        scores = trained.precision.attempt(network, class_scores, network, Subset(samples, timed))
        fit = trained.as_fit(self.keeps_folds)
        fit["held_out"] = [scores[: len(val)]]
        fit["seconds_per_prediction"] = (time.monotonic() - started) / len(timed)
        if self.feed is not None:
            # Convolutions lose far more in double precision than other layers do.
            ready, started = for_prediction(network), time.monotonic()
            class_scores(ready, Subset(samples, some := timed[:_TIMED_IN_DOUBLE]))
            fit["seconds_per_prediction"] = (time.monotonic() - started) / len(some) / 2
        if self.keeps_folds:
            fit["history"] = [own.model_dump() for own in monitor.journal.records(EpochRecord)]
        return fit


def _silent(clock: Clock) -> Monitor:
    def never_stop() -> bool:
        clock.pulse()  # which raises if the run is cancelled
        return False

    return Monitor(should_stop=never_stop)


def _identity(architecture: Architecture) -> str:
    """Only what format 1 has, so that a stored architecture trains as it always did."""
    first = architecture.model_copy(update={"format_version": 1})
    return first.model_dump_json(exclude=_ADDED_SINCE_FORMAT_1)


def joined_fits(fits: Sequence[Fit], problem: Problem) -> Fit:
    """One network's fits on several folds. Those that were kept make one model, as their mean."""
    if len(fits) == 1:
        return fits[0]
    kept = [member for own in fits if own["members"] for member in members_of(own, problem)]
    joined = fits[0].copy()
    joined.update(
        {
            "held_out": [scores for own in fits for scores in own["held_out"]],
            "members": pack_members(scaled(kept, 1 / len(kept))) if kept else None,
            "seconds": fmean(own["seconds"] for own in fits),
            "epochs": fmean(own["epochs"] for own in fits),
            "seconds_per_prediction": max(1, len(kept))
            * fmean(own["seconds_per_prediction"] for own in fits),
            "cut_short": any(own["cut_short"] for own in fits),
        }
    )
    return joined
