"""What the commands of the service do. The backend starts the other packages as processes."""

import os
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import httpx

from spdnas_backend.launcher.checks import check_access, prepare, reserved_port
from spdnas_backend.launcher.children import PYTHON_MODULE, Child, stopped_together
from spdnas_backend.launcher.demo import submit_demo
from spdnas_backend.store import Config

_EVERY_ADDRESS = "0.0.0.0"
_WATCH_SECONDS = 0.2
# The cores belong to the jobs, whose threads wait for each other by spinning.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def serve(
    home: Path, *, host: str, port: int, dashboard_port: int, workers: int, demo: bool
) -> None:
    config = Config.load(home)
    environment = _admit(config, host)
    with (
        reserved_port(host, port) as port,
        reserved_port(host, dashboard_port, "--dashboard-port") as dashboard_port,
    ):
        prepare(config)
    api, dashboard = _url(host, port), _url(host, dashboard_port)
    modules = {
        "API": _api_module(config, host, port),
        "dashboard": _dashboard_module(config, api, host, dashboard_port),
    }
    signals = _catch_stop_signals()
    with stopped_together() as children:
        children.extend(Child(name, module, environment) for name, module in modules.items())
        children.append(Child("worker", _worker_module(config, slots=workers), {}))

        def watch(until: Callable[[], bool]) -> None:
            while not signals and not until():
                for child in children:
                    child.keep_alive()
                time.sleep(_WATCH_SECONDS)

        headers = {"Authorization": f"Bearer {config.token}"} if config.token else {}
        # This machine's own addresses never go through a proxy.
        with httpx.Client(base_url=api, headers=headers, trust_env=False) as client:
            watch(until=lambda: _is_up(client, dashboard))
            if not signals:
                _say("Dashboard", dashboard)
                _say("API", f"{api}/docs")
                _say("Home", str(config.home))
                if demo:
                    _say("Demo", f"{dashboard}/run?id={submit_demo(client)}")
                print("Press Ctrl-C to stop.", flush=True)
        watch(until=lambda: False)


def migrate(home: Path) -> None:
    prepare(Config.load(home))
    print("The database and the file store are ready.")


def become_api(home: Path, *, host: str, port: int) -> NoReturn:
    config = Config.load(home)
    environment = _admit(config, host)
    with reserved_port(host, port) as port:
        prepare(config)
    _say("API", f"{_url(host, port)}/docs")
    _become(_api_module(config, host, port), environment)


def become_dashboard(*, api: str, host: str, port: int) -> NoReturn:
    config = Config.load(Path())
    environment = _admit(config, host)
    with reserved_port(host, port) as port:
        module = _dashboard_module(config, api, host, port)
    _become(module, environment)


def become_worker(
    home: Path, *, workers: int, threads: int | None, alive_file: Path | None
) -> NoReturn:
    config = Config.load(home)
    prepare(config)
    _become(_worker_module(config, slots=workers, threads=threads, alive_file=alive_file), {})


def _become(module: list[str], environment: dict[str, str]) -> NoReturn:
    os.execve(PYTHON_MODULE[0], [*PYTHON_MODULE, *module], os.environ | environment)


def _admit(config: Config, host: str) -> dict[str, str]:
    """The environment of a server that may listen on `host`, and answers to that name."""
    check_access(config, host)
    names = config.allowed_hosts if host == _EVERY_ADDRESS else (*config.allowed_hosts, host)
    return _ONE_THREAD | {"SPDNAS_ALLOWED_HOSTS": ",".join(names)}


def _url(host: str, port: int) -> str:
    return f"http://{'127.0.0.1' if host == _EVERY_ADDRESS else host}:{port}"


def _module(name: str, **options: object) -> list[str]:
    given = {key.replace("_", "-"): value for key, value in options.items() if value is not None}
    return [name, *(f"--{key}={value}" for key, value in given.items())]


def _api_module(config: Config, host: str, port: int) -> list[str]:
    return _module("spdnas_backend", home=config.home, host=host, port=port)


def _dashboard_module(config: Config, api: str, host: str, port: int) -> list[str]:
    public_api = config.public_api_url
    return _module("spdnas_dashboard", api=api, public_api=public_api, host=host, port=port)


def _worker_module(config: Config, **options: object) -> list[str]:
    return _module("spdnas_worker", home=config.home, **options)


def _catch_stop_signals() -> list[int]:
    """The signals that have arrived. A second Ctrl-C does not cut the orderly stop short."""
    arrived: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        ignored_by_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if not ignored_by_nohup:
            signal.signal(number, lambda number, _: arrived.append(number))
    return arrived


def _is_up(api: httpx.Client, dashboard: str) -> bool:
    try:
        has_worker = api.get("/health").json()["workers"] > 0
        return bool(has_worker) and api.get(f"{dashboard}/_stcore/health").is_success
    except httpx.TransportError:
        return False


def _say(label: str, text: str) -> None:
    print(f"{label:<10} {text}", flush=True)
