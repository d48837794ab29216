"""The `spdnas` command: spdcore's commands, and the two that run the service."""

from pathlib import Path
from typing import Annotated

import typer

from spdcore.cli import app

_DEFAULT_HOME = Path(".spdnas")

_Home = Annotated[
    Path,
    typer.Option(metavar="DIR", help="The folder for the database, the uploads and the results."),
]
_Workers = Annotated[
    int, typer.Option(min=1, max=256, metavar="N", help="Jobs that run side by side.")
]


@app.command()
def serve(
    home: _Home = _DEFAULT_HOME,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The API's port; 0 takes a free one.")
    ] = 8000,
    dashboard_port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The dashboard's port, likewise.")
    ] = 8501,
    workers: _Workers = 1,
    demo: Annotated[
        bool, typer.Option("--demo", help="Submit a short search on simulated radar returns.")
    ] = False,
) -> None:
    """Run the API, a worker and the dashboard on this machine, until Ctrl-C."""
    from spdnas_backend import launcher

    launcher.serve(home, port=port, dashboard_port=dashboard_port, workers=workers, demo=demo)


@app.command()
def worker(
    home: _Home = _DEFAULT_HOME,
    workers: _Workers = 1,
    threads: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Threads for each job; by default, its share."),
    ] = None,
) -> None:
    """Run one more worker for the service in the same home folder."""
    from spdnas_backend import launcher

    launcher.become_worker(home, workers=workers, threads=threads)


def main() -> None:
    app()
