"""Makes up for dead workers and lost messages. Any number of sweepers may run at once."""

import logging

from spdnas_backend.store import Broker, JobState, Store

SWEEP_SECONDS = 2.0
_MOST_NUDGES = 100

_log = logging.getLogger(__name__)


def sweep(store: Store, broker: Broker) -> None:
    for job_id in store.attempts.lose_expired():
        _log.warning("job %s: its worker stopped answering", job_id)
    _, queued = store.jobs.page(limit=0, state=JobState.QUEUED)
    # While messages wait, the workers are busy or away, and more would only pile up.
    if queued and broker.waiting() == 0:
        for _nudge in range(min(queued, _MOST_NUDGES)):
            broker.nudge()
