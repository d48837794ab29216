"""A run's link to its caller: progress goes out, and requests to stop or finish come in."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from spdcore.cores import is_assistant, side_by_side
from spdcore.errors import RunCancelledError
from spdcore.running._journal import Journal
from spdcore.spec import Phase, Progress

StopFlag = Callable[[], bool]
Heartbeat = Callable[[], None]
"""Long work calls this often. In the run's own process it reports progress, and may raise."""

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_SECONDS_BETWEEN_REPORTS = 0.25
# The rest of a budget is for scoring the test part and writing the files.
_WORKING_SHARE = 0.9


class OutOfTimeError(Exception):
    """Abandons work that the run can do without, once the budget or the user has ended it."""


class Monitor:
    """The clock may end a piece of work, but never decides what that work does."""

    def __init__(
        self,
        journal: Journal | None = None,
        should_stop: StopFlag | None = None,
        budget_seconds: float | None = None,
        should_finish: StopFlag | None = None,
    ) -> None:
        self.journal = journal or Journal()
        self.deadline = _WORKING_SHARE * (budget_seconds or math.inf)
        self.is_asked_to_finish = self._is_cancelled = False
        self.abandons_at: float | None = None
        """While the work in hand is `optional`, the second at which it is given up."""
        self._should_stop, self._should_finish = should_stop, should_finish
        self._phase: Phase = "prepare"
        self._epochs, self._reported = 0, 0.0
        # The stretch of the run that the work in hand stands for.
        self._span = 0.0, 1.0

    @property
    def seconds(self) -> float:
        return self.journal.seconds

    @property
    def was_cut(self) -> bool:
        """Whether the budget has ended a training whose weights the run kept."""
        return self.journal.has("cut")

    def note_cut(self, message: str) -> None:
        self.journal.notice(message)
        self.journal.remembered("cut", lambda: True)

    @contextmanager
    def optional(self, is_optional: bool = True, spare_seconds: float = 0) -> Iterator[None]:
        """Within, a pulse raises `OutOfTimeError` once no more than `spare_seconds` are left."""
        outer = self.abandons_at
        self.abandons_at = self.deadline - spare_seconds if is_optional else None
        try:
            yield
        finally:
            self.abandons_at = outer

    @contextmanager
    def part(self, start: float, end: float) -> Iterator[None]:
        """The work within is this stretch, from 0 to 1, of the work around it."""
        outer = low, high = self._span
        self._span = low + start * (high - low), low + end * (high - low)
        try:
            yield
        finally:
            self.journal.fraction, self._span = max(self.journal.fraction, self._span[1]), outer

    def each(self, items: Sequence[_Item]) -> Iterator[_Item]:
        """The items, as equal steps of the work in hand."""
        for place, item in enumerate(items):
            self.pulse(place / len(items))
            yield item

    def side_by_side(
        self, function: Callable[[_Item], _Result], items: Sequence[_Item]
    ) -> list[_Result]:
        """`cores.side_by_side`, with the items as equal steps of the work in hand."""

        def step(place: int) -> _Result:
            self.pulse(place / len(items))
            return function(items[place])

        return side_by_side(step, range(len(items)))

    def begin(self, phase: Phase, epochs: int = 0) -> None:
        self._phase, self._epochs = phase, epochs
        self.check_stop()
        self.journal.send(Progress(phase=phase, epochs=epochs, fraction=self.journal.fraction))

    def pulse(self, done: float = 0.0, epoch: int = 0) -> None:
        """Called often, with the share of the work in hand that is done.

        Only the caller's thread calls the caller's functions. The others follow what it has heard.
        """
        self.check_stop()
        now, (low, high) = self.seconds, self._span
        if (abandons_at := self.abandons_at) is not None:
            if _is_raised(self._should_finish):
                self.is_asked_to_finish = True
            if self.is_asked_to_finish or now > abandons_at:
                raise OutOfTimeError
        if is_assistant():
            return
        self.journal.fraction = min(
            1, max(self.journal.fraction, low + done * (high - low), now / self.deadline)
        )
        if now - self._reported >= _SECONDS_BETWEEN_REPORTS:
            self._reported, fraction = now, self.journal.fraction
            left = now * (1 - fraction) / fraction if fraction > 0.02 else None
            self.journal.send(
                Progress(
                    phase=self._phase,
                    epoch=epoch,
                    epochs=self._epochs,
                    fraction=fraction,
                    seconds_left=left,
                )
            )

    def check_stop(self) -> None:
        if self._is_cancelled or _is_raised(self._should_stop):
            self._is_cancelled = True
            raise RunCancelledError("the run was cancelled")


def _is_raised(flag: StopFlag | None) -> bool:
    return flag is not None and not is_assistant() and bool(flag())
