"""The `spdnas` commands that need no service. Heavy imports wait until a command runs."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from spdcore.cli._inspect import inspect
from spdcore.cli._predict import predict
from spdcore.cli._run import search, train
from spdcore.cli._study import study
from spdcore.errors import SpdnasError

__all__ = ["app"]


class _PlainErrors(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except SpdnasError as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(1) from None


app = typer.Typer(
    cls=_PlainErrors, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
for _command in (inspect, search, train, study, predict):
    app.command()(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        from spdcore.linalg import backend

        typer.echo(f"spdnas {version('spdnas')}, kernels: {backend()}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=_print_version,
            is_eager=True,
            help="Show the version and the kernels in use.",
        ),
    ] = False,
) -> None:
    """Find and train small neural networks on covariance matrices."""
