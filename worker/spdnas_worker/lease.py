"""An attempt's hold on its job, which carries the run's events to the database."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar

from spdcore.spec import Event, Notice
from spdnas_backend.store import DATABASE_OUTAGES, Attempt, Store, repeating

_BEAT_SECONDS = 0.5

_Value = TypeVar("_Value")
_log = logging.getLogger(__name__)


class GaveUpError(Exception):
    """The worker is stopping, or the job was withdrawn, while a server was out of reach."""


class Lease:
    """Renewed from a thread of the worker: one in the trainer would starve behind a native call."""

    def __init__(self, store: Store, attempt: Attempt, stopping: threading.Event) -> None:
        self.is_withdrawn = self.is_finishing = False
        self._store = store
        self._attempt = attempt
        self._stopping = stopping
        self._unsent: deque[Event] = deque()
        self._sending = threading.Lock()

    def renewing(self) -> AbstractContextManager[None]:
        name = f"job {self._attempt.job_id}: renewing the lease"
        return repeating(name, self.renew, every_seconds=_BEAT_SECONDS)

    def add(self, event: Event) -> None:
        self._unsent.append(event)

    def renew(self) -> None:
        """If the database is away, the events wait for the next call, and the run goes on."""
        with self._sending:
            events = list(self._unsent)
            if not self._store.attempts.report(self._attempt, events):
                self.is_withdrawn = True
            for _ in events:
                self._unsent.popleft()
        self.is_finishing = self.is_finishing or self._store.attempts.is_finishing(self._attempt)

    def patiently(self, action: Callable[[], _Value]) -> _Value:
        """Do `action` as soon as the database and the file store answer."""
        has_warned = False
        while True:
            try:
                return action()
            except (*DATABASE_OUTAGES, ConnectionError) as error:
                if self.is_withdrawn or self._stopping.is_set():
                    raise GaveUpError from error
                if not has_warned:
                    _log.warning("job %s: waiting for a server: %r", self._attempt.job_id, error)
                    if isinstance(error, ConnectionError):
                        self.add(Notice(message="The job waits for the file store to answer."))
                has_warned = True
                time.sleep(_BEAT_SECONDS)
