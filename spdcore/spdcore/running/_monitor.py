"""A run's link to its caller: progress out, the stop flag in, and the time budget."""

import math
from collections.abc import Callable

from spdcore.errors import RunCancelledError
from spdcore.running._journal import Journal
from spdcore.spec import Phase, Progress

StopFlag = Callable[[], bool]

_SECONDS_BETWEEN_REPORTS = 0.25


class Monitor:
    """Estimates the time left from the work that was planned and the pace of the present phase."""

    def __init__(
        self,
        journal: Journal | None = None,
        should_stop: StopFlag | None = None,
        budget_seconds: float | None = None,
        should_finish: StopFlag | None = None,
    ) -> None:
        self.journal = journal or Journal()
        self.budget = budget_seconds or math.inf
        self.has_model = False
        """Set by a run once it has a model that it could return."""
        self._should_stop, self._should_finish, self._is_hurried = should_stop, should_finish, False
        self._work: dict[Phase, float] = {}
        self._phase: Phase = "prepare"
        self._phase_started = self._reported = self._done_before = self._fraction = 0.0
        self._epochs = 0

    @property
    def seconds(self) -> float:
        return self.journal.seconds

    @property
    def is_hurried(self) -> bool:
        """Whether the caller has asked for the best model so far."""
        if not self._is_hurried and self._should_finish is not None:
            self._is_hurried = self._should_finish()
        return self._is_hurried

    @property
    def is_closing(self) -> bool:
        """Whether nothing more is to be tried."""
        return self.has_model and self.is_hurried

    def plan(self, phase: Phase, work: float) -> None:
        """Announces a phase's cost in advance, in a unit common to all phases."""
        self._work[phase] = work

    def begin(self, phase: Phase, epochs: int = 0, done: float = 0.0) -> None:
        """`done` is the share of the phase that an earlier attempt finished."""
        if phase != self._phase:
            self._work.pop(self._phase, None)
        self._phase, self._phase_started = phase, self.seconds
        self._epochs, self._done_before = epochs, done
        self.check_stop()
        self.journal.send(Progress(phase=phase, epochs=epochs, fraction=self._fraction))

    def pulse(self, done: float = 0.0, epoch: int = 0) -> None:
        """Called often, with the share of the phase that is done."""
        self.check_stop()
        if self.seconds - self._reported >= _SECONDS_BETWEEN_REPORTS:
            self._reported = self.seconds
            self.journal.send(self._progress(done, epoch))

    def check_stop(self) -> None:
        if self._should_stop is not None and self._should_stop():
            raise RunCancelledError("the run was cancelled")

    def _progress(self, done: float, epoch: int) -> Progress:
        now, work, left = self.seconds, self._work.get(self._phase, 0), math.inf
        if timed := work * (done - self._done_before):
            left = (sum(self._work.values()) - work * done) * (now - self._phase_started) / timed
        left = max(0.0, min(left, self.budget - now))
        # A revised estimate may move the end further away, but never the bar backwards.
        self._fraction = max(self._fraction, now / (now + left))
        return Progress(
            phase=self._phase,
            epoch=epoch,
            epochs=self._epochs,
            fraction=self._fraction,
            seconds_left=left if math.isfinite(left) else None,
        )
