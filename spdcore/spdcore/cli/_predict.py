"""`spdnas predict`."""

import csv
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from spdcore.spec import MODEL_FILE

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![0-9.]*$)")


def predict(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A model.safetensors, or its run's folder.")
    ],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A data file or folder.")],
) -> None:
    """Print CSV: for each sample its label, then one probability for each class."""
    from spdcore.models import load

    loaded = load(model / MODEL_FILE if model.is_dir() else model)
    predictions = loaded.predict_file(data)
    for notice in predictions.notices:
        typer.echo(f"Note: {notice}", err=True)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["label", *map(_as_text, loaded.classes)])
    for label, row in zip(predictions.labels, predictions.probabilities.tolist(), strict=True):
        writer.writerow([""] * (1 + len(row)) if label is None else [_as_text(label), *row])


def _as_text(name: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a class name as a formula."""
    return f"'{name}" if _FORMULA.match(name) else name
