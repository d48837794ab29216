"""The `spdnas` commands that need no service. Heavy imports wait until a command runs."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from spdcore.cli._export import export
from spdcore.cli._inspect import inspect
from spdcore.cli._live import stream
from spdcore.cli._report import report
from spdcore.cli._run import search, train
from spdcore.cli._study import evaluate, study
from spdcore.cli._use import adapt, explain, predict
from spdcore.errors import SpdnasError

__all__ = ["app"]


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """A closed terminal or a `kill` would end the process before it removes its temporary data."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [n for n in (signal.SIGHUP, signal.SIGTERM) if signal.getsignal(n) == signal.SIG_DFL]

    def leave(number: int, _: object) -> None:
        for caught in numbers:
            signal.signal(caught, signal.SIG_IGN)  # A second one must not cut the tidying short.
        sys.exit(128 + number)

    with ExitStack() as stack:
        for number in numbers if is_main else ():
            stack.callback(signal.signal, number, signal.signal(number, leave))
        yield


class _PlainErrors(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            with _unwinding_on_signals():
                return super().invoke(ctx)
        except (SpdnasError, MemoryError) as error:
            cause = "the memory ran out" if isinstance(error, MemoryError) else error
            typer.echo(f"Error: {cause}", err=True)
            raise typer.Exit(1) from None


app = typer.Typer(
    cls=_PlainErrors, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
for _command in (
    inspect,
    search,
    train,
    study,
    evaluate,
    predict,
    adapt,
    stream,
    explain,
    export,
    report,
):
    app.command()(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        from spdcore.linalg import backend

        typer.echo(f"spdnas {version('spdnas')}, kernels: {backend()}")
        raise typer.Exit


_VERSION = typer.Option(
    "--version",
    callback=_print_version,
    is_eager=True,
    help="Show the version and the kernels in use.",
)


@app.callback()
def _root(version: Annotated[bool, _VERSION] = False) -> None:
    """Find, test and export small SPD-manifold models of multichannel signals."""
