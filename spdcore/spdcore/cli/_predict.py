"""`spdnas predict`."""

import csv
import sys
from collections.abc import Iterable
from typing import Annotated

import typer

from spdcore.cli._options import DataFile, ModelFile, Reading, open_model, read_for
from spdcore.spec import for_spreadsheet


def predict(
    model: ModelFile,
    data: DataFile,
    warnings: Annotated[
        bool, typer.Option("--warnings", help="Add a last column that names failed channels.")
    ] = False,
    reading: Reading = None,
) -> None:
    """Print CSV: each sample's label and probabilities, or a value and its interval."""
    loaded = open_model(model)
    predictions = loaded.predict_dataset(read_for(loaded, data, reading))
    for notice in predictions.notices:
        typer.echo(f"Note: {notice}", err=True)
    if any(predictions.warnings) and not warnings:
        typer.echo("Note: --warnings marks each of these samples in a column.", err=True)
    # After the answer come only columns that the model's kind or the user has asked for.
    header, answers = ["label", *loaded.classes], predictions.probabilities
    firsts: list[str | float | None] = [own and for_spreadsheet(own) for own in predictions.labels]
    if predictions.values is not None and predictions.intervals is not None:
        header, firsts, answers = (
            ["value", "low", "high"],
            predictions.values.tolist(),
            predictions.intervals,
        )
    more: dict[str, Iterable[object]] = {}
    if predictions.times is not None and predictions.recordings is not None:
        more = {
            "time": predictions.times.round(6),
            "recording": map(for_spreadsheet, predictions.recordings),
        }
    if warnings:
        more["warning"] = predictions.warnings
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([*map(for_spreadsheet, header), *more])
    for first, row, *rest in zip(firsts, answers, *more.values(), strict=True):
        cells = ["" if own != own else own for own in (first, *row.tolist())]  # NaN is set aside.
        writer.writerow([*cells, *rest])
