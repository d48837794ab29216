"""`spdnas export`."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from spdcore.cli._display import print_notes
from spdcore.cli._options import ModelFile, model_file, open_model
from spdcore.errors import DataError


def export(
    model: ModelFile,
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="For the exported model.")],
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="A signal's length. By default as in training.")
    ] = None,
) -> None:
    """Write one standard ONNX file that goes from raw samples to the model's answers."""
    loaded = open_model(model)
    if out.exists() and out.samefile(model_file(model)):
        raise DataError("--out names the model itself; give the export a file of its own")
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        loaded.export(out, steps=steps)
    print_notes(*(str(warning.message) for warning in caught))
    typer.echo(f"Wrote {out}, and checked it against the model.")
