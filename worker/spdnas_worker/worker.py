"""The Celery worker. Its threads only supervise: a forked pool would hang once torch had run."""

import logging
import os
import signal
import socket
import threading
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning

from spdnas_backend.store import (
    DATABASE_OUTAGES,
    RUN_JOBS_TASK,
    Broker,
    Config,
    Store,
    Sweeper,
    celery_app,
    repeating,
    stop_on_hangup,
)
from spdnas_worker.process import start_template
from spdnas_worker.supervisor import Allowance, Supervisor

_CHECK_IN_SECONDS = 5.0

_log = logging.getLogger(__name__)


def work(config: Config, allowance: Allowance, *, slots: int, alive_file: Path | None) -> None:
    """Run up to `slots` jobs at a time until SIGTERM or Ctrl-C, then hand them back."""
    name = f"{socket.gethostname()}:{os.getpid()}"
    stopping = threading.Event()

    def on_shutdown(**_: Any) -> None:
        stopping.set()

    signals.worker_shutting_down.connect(on_shutdown, weak=False)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Celery would restart, or do nothing.
        signals.worker_ready.connect(lambda **_: stop_on_hangup(), weak=False)
    # A receiver here keeps Celery from replacing the logging set-up.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    # Celery warns root and every member of `sudo`, for fear of pickles. It accepts only JSON here.
    warnings.simplefilter("ignore", SecurityWarning)

    start_template(allowance.threads)
    with (
        closing(Store(config)) as store,
        closing(Broker(config.broker_url)) as broker,
        Sweeper(store, broker).running(),
        _present(store, name, alive_file),
    ):

        def run_jobs() -> None:
            with suppress(*DATABASE_OUTAGES):  # The sweeper sends another message.
                while not stopping.is_set() and (attempt := store.attempts.claim(name)):
                    Supervisor(store, attempt, allowance, stopping).run()

        app = celery_app(config.broker_url)
        app.task(name=RUN_JOBS_TASK)(run_jobs)
        _log.info(
            "worker %s: %d job(s) at a time, %d thread(s) each", name, slots, allowance.threads
        )
        app.Worker(
            pool="threads",
            concurrency=slots,
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()


@contextmanager
def _present(store: Store, name: str, alive_file: Path | None) -> Iterator[None]:
    """Keep this worker in the health check's count."""

    def check_in() -> None:
        store.workers.check_in(name)
        if alive_file is not None:
            alive_file.touch()

    try:
        with repeating("the check-in", check_in, every_seconds=_CHECK_IN_SECONDS):
            yield
    finally:
        with suppress(*DATABASE_OUTAGES):
            store.workers.check_out(name)
