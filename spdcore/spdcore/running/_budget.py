"""How a run divides its time. Every figure is a share of the budget."""

import math
import time
from collections.abc import Iterator
from typing import NamedTuple

from spdcore.running._monitor import Monitor
from spdcore.running._pool import Heartbeat


class AutoPlan(NamedTuple):
    """The time for each step, in their order. The race gets what these leave over."""

    views: float
    """To make every view of some of the samples."""
    alphas: float
    learners: float
    """To make the chosen views of all samples, and for the closed-form learners on them."""
    baselines: float
    supernet: float

    @property
    def view_search(self) -> float:
        return self.views + self.alphas + self.learners

    def in_seconds(self, monitor: Monitor, with_networks: bool) -> "AutoPlan":
        """As shares of the time that reading and preparing the data have left."""
        if not monitor.journal.has("prepared at"):
            monitor.journal.remember("prepared at", monitor.seconds)
        left = max(monitor.budget / 4, monitor.budget - monitor.journal.recall("prepared at"))
        # Networks gain nothing in the first seconds, and views little after the first minute.
        most = left * min(_MOST_STRETCH, _CLOSED_FORM_SHARE / (self.view_search + self.baselines))
        slower = min(most, math.sqrt(_FIRST_MINUTE * left)) if with_networks else most
        return AutoPlan(*(share * slower for share in self))._replace(supernet=self.supernet * left)


class LayerShares(NamedTuple):
    """Of the networks' time, for the race of SPD layers. Filters and refits have the rest."""

    alone: float = 0.82
    beside_filters: float = 0.45
    baselines: float = 0.08
    """Where they are all that it holds."""
    given: float = 0.3
    """To calibrate a given network on the folds, beside the baselines."""


class PaperPlan(NamedTuple):
    """Where the phases end."""

    search_end: float = 0.6
    training_end: float = 0.8
    baselines_end: float = 0.95


# On signals the views decide the outcome. Matrices leave them little to choose.
FOR_SIGNALS = AutoPlan(views=0.34, alphas=0.07, learners=0.22, baselines=0.1, supernet=0.03)
FOR_MATRICES = AutoPlan(views=0.15, alphas=0.05, learners=0.15, baselines=0.3, supernet=0.08)
FOR_TRAINING = AutoPlan(views=0, alphas=0, learners=0.35, baselines=0.12, supernet=0)
AS_PUBLISHED, LAYER_SHARES = PaperPlan(), LayerShares()

PASSES_SHARE = 0.3
"""For the few passes over all plain matrices that no run can do without."""
HEATS_SHARE = 0.3
"""Of the learned filters' time, to choose their designs."""
GIVEN_SHARE_OF_REFITS = 0.8
LINEAR_SHARE_OF_BASELINES = 0.75
"""The linear model is the one to beat."""

_FIRST_MINUTE, _MOST_STRETCH, _CLOSED_FORM_SHARE = 60.0, 1.2, 0.85
# For one fit in each of up to two lanes, so that the race sees many networks on any data.
_FIT_SHARE, _FEWEST_STEPS = 1 / 60, 15

# The race's time for new networks, for variations of the leaders, and for each later rung.
_NEW_TIME, _VARIATION_TIME, _RUNG_TIME = 4, 2, 2
# The test part is predicted in float64, by one process, and the files must still be written.
_SCORING_SLOWDOWN, _WRITING_SECONDS = 3.0, 0.3


def fit_seconds(budget: float, lanes: int) -> float:
    return _FIT_SHARE * min(2, lanes) * budget


def longest_step(seconds: float) -> float:
    """Of a network that is worth starting, in a fit of so many seconds."""
    return seconds / _FEWEST_STEPS


def heat_deadlines(monitor: Monitor, end: float, later_rungs: int) -> Iterator[float]:
    """The end of each of the race's heats, to be drawn as it starts."""
    weights = [_NEW_TIME, _VARIATION_TIME, *[_RUNG_TIME] * later_rungs]
    for place, weight in enumerate(weights):
        now = monitor.seconds
        yield now + (end - now) * weight / sum(weights[place:])


def closing_seconds(predicting_seconds: float) -> float:
    """To score and write a run whose models took that long for as many samples in training."""
    return _SCORING_SLOWDOWN * predicting_seconds + _WRITING_SECONDS


class Clock:
    """The time of one piece of work."""

    def __init__(self, seconds: float, pulse: Heartbeat) -> None:
        self._started, self.limit, self.pulse = time.monotonic(), seconds, pulse
        self._monitor: Monitor | None = None

    @classmethod
    def of(cls, monitor: Monitor, seconds: float) -> "Clock":
        """It is late too once the run is hurried."""
        clock = cls(seconds, monitor.pulse)
        clock._monitor = monitor
        return clock

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def is_late(self, more_seconds: float = 0) -> bool:
        self.pulse()
        is_hurried = self._monitor is not None and self._monitor.is_hurried
        return is_hurried or self.seconds + more_seconds > self.limit
