"""Makes up for dead workers and lost messages. The API and every worker each run one."""

import logging
from contextlib import AbstractContextManager

from spdnas_backend.store.broker import Broker
from spdnas_backend.store.chores import repeating
from spdnas_backend.store.store import Store

_SWEEP_SECONDS = 2.0
_MOST_NUDGES = 16

_log = logging.getLogger(__name__)


class Sweeper:
    def __init__(self, store: Store, broker: Broker) -> None:
        self._store = store
        self._broker = broker
        self._swept_at = 0.0

    def running(self) -> AbstractContextManager[None]:
        return repeating("the sweep", self.sweep, every_seconds=_SWEEP_SECONDS)

    def sweep(self) -> None:
        # After a laptop's sleep or a database's outage every lease has run out. Judging by the
        # time of the sweep before gives the workers that are still there a moment to renew.
        for job_id in self._store.attempts.lose_expired(before=self._swept_at):
            _log.warning("job %s: its worker stopped answering", job_id)
        self._swept_at = self._store.now()
        self._store.studies.settle()
        queued = self._store.jobs.waiting()
        # While messages wait, the workers are busy or away, and more would only pile up.
        if queued and self._broker.waiting() == 0:
            for _nudge in range(min(queued, _MOST_NUDGES)):
                self._broker.nudge()
