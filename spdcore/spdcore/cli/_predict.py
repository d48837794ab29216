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
) -> None:
    """Print CSV: for each sample its label, then one probability for each class."""
    from spdcore.models import load

    loaded = load(model / MODEL_FILE if model.is_dir() else model)
    predictions = loaded.predict_file(data)
    for notice in predictions.notices:
        typer.echo(f"Note: {notice}", err=True)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["label", *map(for_spreadsheet, loaded.classes)])
    for label, row in zip(predictions.labels, predictions.probabilities.tolist(), strict=True):
        writer.writerow([""] * (1 + len(row)) if label is None else [for_spreadsheet(label), *row])
