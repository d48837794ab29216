"""The `spdnas` command: spdcore's commands, and those that run the service."""

import atexit
import gc
from pathlib import Path
from typing import Annotated

import typer

from spdcore.cli import app

_DEFAULT_HOME = Path(".spdnas")
_LOOPBACK = "127.0.0.1"
_PANEL = "The service"

_Home = Annotated[
    Path,
    typer.Option(metavar="DIR", help="The folder for the database, the uploads and the results."),
]
_Host = Annotated[
    str,
    typer.Option(metavar="ADDRESS", help="Where to listen. All but loopback needs SPDNAS_TOKEN."),
]
_Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free port.")]
_Workers = Annotated[
    int, typer.Option(min=1, max=256, metavar="N", help="Jobs that run side by side.")
]


@app.command(rich_help_panel=_PANEL)
def serve(
    home: _Home = _DEFAULT_HOME,
    host: _Host = _LOOPBACK,
    port: _Port = 8000,
    dashboard_port: _Port = 8501,
    workers: _Workers = 1,
    demo: Annotated[
        bool, typer.Option("--demo", help="Submit a short search on simulated radar returns.")
    ] = False,
) -> None:
    """Run the API, a worker and the dashboard on this machine, until Ctrl-C."""
    from spdnas_backend import launcher

    launcher.serve(
        home, host=host, port=port, dashboard_port=dashboard_port, workers=workers, demo=demo
    )


@app.command(rich_help_panel=_PANEL)
def worker(
    home: _Home = _DEFAULT_HOME,
    workers: _Workers = 1,
    threads: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Threads for each job; by default, its share."),
    ] = None,
    alive_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Touched at each check-in, for a health check."),
    ] = None,
) -> None:
    """Run a worker alone."""
    from spdnas_backend import launcher

    launcher.become_worker(home, workers=workers, threads=threads, alive_file=alive_file)


@app.command(rich_help_panel=_PANEL)
def api(home: _Home = _DEFAULT_HOME, host: _Host = _LOOPBACK, port: _Port = 8000) -> None:
    """Run the API alone."""
    from spdnas_backend import launcher

    launcher.become_api(home, host=host, port=port)


@app.command(rich_help_panel=_PANEL)
def dashboard(
    api: Annotated[
        str, typer.Option(metavar="URL", help="The API's address.")
    ] = f"http://{_LOOPBACK}:8000",
    host: _Host = _LOOPBACK,
    port: _Port = 8501,
) -> None:
    """Run the dashboard alone."""
    from spdnas_backend import launcher

    launcher.become_dashboard(api=api, host=host, port=port)


@app.command(rich_help_panel=_PANEL)
def migrate(home: _Home = _DEFAULT_HOME) -> None:
    """Create the database's tables, or bring them to this version."""
    from spdnas_backend import launcher

    launcher.migrate(home)


def main() -> None:
    # Imports make many objects and little garbage. The collector would take a fifth of their time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    app()
