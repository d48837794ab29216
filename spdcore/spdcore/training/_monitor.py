"""A run's link to its caller: events out, the stop flag in, and the clock."""

import time
from collections.abc import Callable
from typing import Literal

from spdcore.errors import RunCancelledError
from spdcore.spec import AlphaRecord, EpochRecord, Event, Notice, Progress
from spdcore.spec._progress import Phase

Report = Callable[[Event], None]
StopFlag = Callable[[], bool]

_SECONDS_BETWEEN_REPORTS = 0.25


class Monitor:
    """Keeps what a run reports, and estimates the time left from the work planned and done."""

    def __init__(
        self,
        report: Report | None = None,
        should_stop: StopFlag | None = None,
        budget_seconds: float | None = None,
    ) -> None:
        self._report, self._should_stop, self._budget = report, should_stop, budget_seconds
        self._started = self._phase_started = self._reported = time.monotonic()
        self._work: dict[Phase, float] = {}
        self._phase: Phase = "prepare"
        self._epochs = self._steps = 0
        self._fraction = 0.0
        self.steps_done = 0
        self.notices: list[str] = []
        self.history: list[EpochRecord] = []
        self.alphas: list[AlphaRecord] = []

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def phase_seconds(self) -> float:
        return time.monotonic() - self._phase_started

    def plan(self, phase: Literal["search", "train"], work: float) -> None:
        """Announces a phase's cost in advance, in a unit common to all phases."""
        self._work[phase] = work

    def begin(self, phase: Phase, epochs: int = 0, steps_per_epoch: int = 0) -> None:
        if phase != self._phase:
            self._work.pop(self._phase, None)
        self._phase, self._phase_started = phase, time.monotonic()
        self._epochs, self._steps, self.steps_done = epochs, epochs * steps_per_epoch, 0
        self.check_stop()
        self._send(Progress(phase=phase, epochs=epochs, fraction=self._fraction))

    def step_done(self, epoch: int) -> None:
        self.check_stop()
        self.steps_done += 1
        if time.monotonic() - self._reported >= _SECONDS_BETWEEN_REPORTS:
            self._reported = time.monotonic()
            self._send(self._progress(epoch))

    def out_of_time(self, share: float, spare_steps: float) -> bool:
        """Whether `spare_steps` more steps would pass `share` of the budget."""
        if self._budget is None or self.steps_done == 0:
            return False
        step_seconds = self.phase_seconds / self.steps_done
        return self.seconds + spare_steps * step_seconds > share * self._budget

    def check_stop(self) -> None:
        if self._should_stop is not None and self._should_stop():
            raise RunCancelledError("the run was cancelled")

    def notice(self, message: str) -> None:
        self.notices.append(message)
        self._send(Notice(message=message))

    def record(self, record: EpochRecord | AlphaRecord) -> None:
        if isinstance(record, EpochRecord):
            self.history.append(record)
        else:
            self.alphas.append(record)
        self._send(record)

    def _progress(self, epoch: int) -> Progress:
        work_done = self._work[self._phase] * self.steps_done / self._steps
        left = max(0.0, (sum(self._work.values()) - work_done) * self.phase_seconds / work_done)
        if self._budget is not None:
            left = min(left, max(0.0, self._budget - self.seconds))
        # A revised estimate may move the end further away, but never the bar backwards.
        self._fraction = max(self._fraction, self.seconds / (self.seconds + left))
        return Progress(
            phase=self._phase,
            epoch=epoch,
            epochs=self._epochs,
            fraction=self._fraction,
            seconds_left=left,
        )

    def _send(self, event: Event) -> None:
        if self._report is not None:
            self._report(event)
