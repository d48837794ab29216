"""`spdnas predict`."""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from spdcore.spec import MODEL_FILE, for_spreadsheet


def predict(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A model.safetensors, or its run's folder.")
    ],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A data file or folder.")],
    warnings: Annotated[
        bool, typer.Option("--warnings", help="Add a last column that names failed channels.")
    ] = False,
) -> None:
    """Print CSV: for each sample its label, then one probability for each class."""
    from spdcore.models import load

    loaded = load(model / MODEL_FILE if model.is_dir() else model)
    predictions = loaded.predict_file(data)
    for notice in predictions.notices:
        typer.echo(f"Note: {notice}", err=True)
    if any(predictions.warnings) and not warnings:
        typer.echo("Note: --warnings marks each of these samples in a column.", err=True)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["label", *map(for_spreadsheet, loaded.classes), *["warning"] * warnings])
    rows = zip(predictions.labels, predictions.probabilities, predictions.warnings, strict=True)
    for label, row, warning in rows:
        cells = [""] * (1 + len(row)) if label is None else [for_spreadsheet(label), *row.tolist()]
        writer.writerow([*cells, *[warning] * warnings])
