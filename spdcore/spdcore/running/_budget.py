"""How a run divides its time. Every figure is a share of the budget."""

import time
from collections.abc import Iterator
from typing import NamedTuple, Self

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

    def in_seconds(self, monitor: Monitor) -> Self:
        """As shares of the time that reading and preparing the data have left."""
        if not monitor.journal.has("prepared at"):
            monitor.journal.remember("prepared at", monitor.seconds)
        left = max(monitor.budget / 4, monitor.budget - monitor.journal.recall("prepared at"))
        return type(self)(*(share * left for share in self))


class PaperPlan(NamedTuple):
    """Where the phases end."""

    search_end: float = 0.6
    training_end: float = 0.8
    baselines_end: float = 0.95


# On signals the views decide the outcome. Matrices leave them little to choose.
FOR_SIGNALS = AutoPlan(views=0.34, alphas=0.07, learners=0.22, baselines=0.1, supernet=0.03)
FOR_MATRICES = AutoPlan(views=0.08, alphas=0.04, learners=0.1, baselines=0.4, supernet=0.1)
AS_PUBLISHED = PaperPlan()

RACE_END = 0.85
"""The rest is for the refits and the test part."""
LINEAR_SHARE_OF_BASELINES = 0.75
"""The linear model is the one to beat."""
NETWORK_FIT_SHARE = 1 / 60
"""For one fit in each of up to two lanes, so that the race sees many networks on any data."""

# The race's time for new networks, for variations of the leaders, and for each later rung.
_NEW_TIME, _VARIATION_TIME, _RUNG_TIME = 4, 2, 2
# The test part is predicted in float64, by one process, and the files must still be written.
_SCORING_SLOWDOWN, _WRITING_SECONDS = 3.0, 0.3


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

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def is_late(self, more_seconds: float = 0) -> bool:
        self.pulse()
        return self.seconds + more_seconds > self.limit
