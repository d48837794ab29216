"""The Celery queue. A message only says "look for a queued job"; the job's row is the truth.

So a message may be lost or delivered twice, and jobs still run once and in turn.
"""

import logging
import threading
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlencode

from celery import Celery

from spdnas_backend.store.errors import ServiceError

RUN_JOBS_TASK = "spdnas.run_jobs"
_QUEUE = "spdnas"

_T = TypeVar("_T")
_log = logging.getLogger(__name__)


def celery_app(broker_url: str) -> Celery:
    app, broker_url = Celery("spdnas", set_as_current=False), _verifying(broker_url)
    app.conf.update(
        broker_read_url=broker_url,
        broker_write_url=broker_url,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        task_default_queue=_QUEUE,
        task_acks_late=True,
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
    )
    if broker_url.startswith("redis"):
        # Without these, a server that went silent would hold up every submission for good.
        app.conf.broker_transport_options = {"socket_connect_timeout": 2, "socket_timeout": 5}
    return app


def _verifying(url: str) -> str:
    """Unless its URL says otherwise, TLS checks the server's certificate. kombu's would not."""
    if not url.startswith("rediss://"):
        return url
    address, _, query = url.partition("?")
    options = {"ssl_cert_reqs": "required"} | dict(parse_qsl(query))
    is_checked = "none" not in options["ssl_cert_reqs"].lower()
    return f"{address}?{urlencode({'ssl_check_hostname': is_checked} | options)}"


class Broker:
    """The sending side. An outage is logged and not raised: the sweeper makes up for it."""

    def __init__(self, broker_url: str) -> None:
        self._app = celery_app(broker_url)
        try:
            self._connection = self._app.connection_for_write()
        except (KeyError, ValueError):
            raise ServiceError("SPDNAS_BROKER_URL must look like redis://HOST:PORT/0") from None
        self._lock = threading.Lock()
        self._was_reachable = True

    def nudge(self) -> None:
        self._use(lambda link: self._app.send_task(RUN_JOBS_TASK, connection=link, retry=False))

    def waiting(self) -> int | None:
        """Messages that no worker has taken, or None if the broker is out of reach.

        The first call also creates the queue, and in SQLite its tables.
        """
        return self._use(lambda link: int(link.default_channel.queue_declare(_QUEUE).message_count))

    def close(self) -> None:
        self._connection.release()

    def _use(self, action: Callable[[Any], _T]) -> _T | None:
        with self._lock:
            try:
                self._connection.ensure_connection(max_retries=0)
                outcome = action(self._connection)
                self._was_reachable = True
                return outcome
            except Exception as error:  # Each transport has errors of its own.
                if self._was_reachable:
                    _log.warning("the broker is out of reach: %s", error)
                self._was_reachable = False
                self._connection.collect()
                self._connection = self._app.connection_for_write()
                return None
