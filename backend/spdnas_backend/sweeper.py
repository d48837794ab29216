"""Makes up for dead workers and lost messages. Any number of sweepers may run at once."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from spdnas_backend.store import Broker, JobState, Store

_SWEEP_SECONDS = 2.0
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


@contextmanager
def sweeping(store: Store, broker: Broker) -> Iterator[None]:
    stop = threading.Event()

    def keep_sweeping() -> None:
        while not stop.is_set():
            try:
                sweep(store, broker)
            except Exception:
                _log.exception("a sweep failed")
            stop.wait(_SWEEP_SECONDS)

    thread = threading.Thread(target=keep_sweeping, name="sweeper", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
