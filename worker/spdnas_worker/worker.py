"""The Celery worker. Its threads only supervise: a forked pool would hang once torch had run."""

import logging
import os
import socket
import threading
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning

from spdnas_backend.store import RUN_JOBS_TASK, Locations, Store, celery_app, repeating
from spdnas_worker.supervisor import Supervisor

_CHECK_IN_SECONDS = 5.0

_log = logging.getLogger(__name__)


def work(locations: Locations, *, slots: int, threads: int) -> None:
    """Run up to `slots` jobs at a time until SIGTERM or Ctrl-C, then hand them back."""
    name = f"{socket.gethostname()}:{os.getpid()}"
    stopping = threading.Event()

    def on_shutdown(**_: Any) -> None:
        stopping.set()

    signals.worker_shutting_down.connect(on_shutdown, weak=False)
    # A receiver here keeps Celery from replacing the logging set-up.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    # Celery warns root and every member of `sudo`, for fear of pickles. It accepts only JSON here.
    warnings.simplefilter("ignore", SecurityWarning)

    with closing(Store(locations)) as store, _present(store, name):
        supervisor = Supervisor(store, threads=threads, stopping=stopping)

        def run_jobs() -> None:
            while not stopping.is_set() and (attempt := store.attempts.claim(name)):
                supervisor.run(attempt)

        app = celery_app(locations.broker_url)
        app.task(name=RUN_JOBS_TASK)(run_jobs)
        _log.info("worker %s: %d job(s) at a time, %d thread(s) each", name, slots, threads)
        app.Worker(
            pool="threads",
            concurrency=slots,
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()


@contextmanager
def _present(store: Store, name: str) -> Iterator[None]:
    """Keep this worker in the health check's count."""
    try:
        check_in = partial(store.workers.check_in, name)
        with repeating("the check-in", check_in, every_seconds=_CHECK_IN_SECONDS):
            yield
    finally:
        store.workers.check_out(name)
