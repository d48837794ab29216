"""What `spdnas serve` and `spdnas worker` do."""

import errno
import os
import signal
import socket
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NoReturn

import httpx
from sqlalchemy.exc import DatabaseError

from spdcore.data import Limits
from spdnas_backend.launcher.children import PYTHON_MODULE, Child, stopped_together
from spdnas_backend.launcher.demo import submit_demo
from spdnas_backend.store import Broker, Locations, ServiceError, Store

_HOST = "127.0.0.1"
_WATCH_SECONDS = 0.2
# The cores belong to the jobs, whose threads wait for each other by spinning.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def serve(home: Path, *, port: int, dashboard_port: int, workers: int, demo: bool) -> None:
    port, dashboard_port = _free_ports(port, dashboard_port)
    api, dashboard = f"http://{_HOST}:{port}", f"http://{_HOST}:{dashboard_port}"
    _prepare(home)
    modules = {
        "API": ["spdnas_backend", f"--home={home}", f"--host={_HOST}", f"--port={port}"],
        "dashboard": [
            "spdnas_dashboard",
            f"--api={api}",
            f"--host={_HOST}",
            f"--port={dashboard_port}",
        ],
    }
    signals = _catch_stop_signals()
    with stopped_together() as children:
        children.extend(Child(name, module, _ONE_THREAD) for name, module in modules.items())
        children.append(Child("worker", _worker_module(home, workers, None), {}))

        def watch(until: Callable[[], bool]) -> None:
            while not signals and not until():
                for child in children:
                    child.keep_alive()
                time.sleep(_WATCH_SECONDS)

        with httpx.Client(trust_env=False) as client:  # Loopback never goes through a proxy.
            watch(until=lambda: _is_up(client, api, dashboard))
            if not signals:
                _say("Dashboard", dashboard)
                _say("API", f"{api}/docs")
                _say("Home", str(home.absolute()))
                if demo:
                    _say("Demo", f"{dashboard}/?job={submit_demo(client, api)}")
                print("Press Ctrl-C to stop.", flush=True)
        watch(until=lambda: False)


def become_worker(home: Path, *, workers: int, threads: int | None) -> NoReturn:
    """Replace this process with a worker. The backend does not import the worker's package."""
    _prepare(home)
    command = [*PYTHON_MODULE, *_worker_module(home, workers, threads)]
    os.execv(command[0], command)


def _worker_module(home: Path, workers: int, threads: int | None) -> list[str]:
    module = ["spdnas_worker", f"--home={home}", f"--slots={workers}"]
    return [*module, f"--threads={threads}"] if threads else module


def _prepare(home: Path) -> None:
    """Create every table, the broker's too: children that do so at the same time collide."""
    Limits.from_environment()  # A bad variable gets one clear line here, not a crashing child.
    locations = Locations.in_home(home)
    try:
        locations.files.mkdir(parents=True, exist_ok=True)
        with closing(Store(locations)) as store:
            store.migrate()
    except OSError as error:
        raise ServiceError(f"cannot use {home} as the home folder: {error.strerror}") from None
    except DatabaseError as error:
        raise ServiceError(f"cannot open the database in {home}: {error.orig}") from None
    with closing(Broker(locations.broker_url)) as broker:
        if broker.waiting() is None:
            raise ServiceError(f"cannot open broker.sqlite in {home}; it is safe to delete")


def _free_ports(port: int, dashboard_port: int) -> tuple[int, int]:
    with _listen(port, "--port") as api, _listen(dashboard_port, "--dashboard-port") as dashboard:
        return api.getsockname()[1], dashboard.getsockname()[1]


def _listen(port: int, option: str) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        cause = "is taken" if error.errno == errno.EADDRINUSE else "is not open to this user"
        raise ServiceError(f"port {port} {cause}; choose another with {option}") from None


def _catch_stop_signals() -> list[int]:
    """The signals that have arrived. A second Ctrl-C does not cut the orderly stop short."""
    arrived: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        ignored_by_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if not ignored_by_nohup:
            signal.signal(number, lambda number, _: arrived.append(number))
    return arrived


def _is_up(client: httpx.Client, api: str, dashboard: str) -> bool:
    try:
        health = client.get(f"{api}/health").json()
        return health["status"] == "ok" and client.get(f"{dashboard}/_stcore/health").is_success
    except httpx.TransportError:
        return False


def _say(label: str, text: str) -> None:
    print(f"{label:<10} {text}", flush=True)
