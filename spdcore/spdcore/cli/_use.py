"""`spdnas adapt`, `stream` and `explain`."""

import csv
import sys
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from spdcore.cli._display import print_table
from spdcore.cli._options import DataFile, ModelFile, Reading, open_model, read_for
from spdcore.errors import DataError
from spdcore.spec import (
    EXPLANATION_FILE,
    MODEL_FILE,
    RESULT_FILE,
    Explanation,
    for_spreadsheet,
    write_whole,
)

_MOST_SHOWN = 10


def _note(notices: tuple[str, ...]) -> None:
    from spdcore.data import printable

    for notice in notices:
        typer.echo(f"Note: {printable(notice)}", err=True)


def adapt(
    model: ModelFile,
    data: DataFile,
    out: Annotated[Path, typer.Option(metavar="FILE", help="For the adapted model.")],
    labels: Annotated[bool, typer.Option(help="Use the labels that DATA has.")] = True,
    reading: Reading = None,
) -> None:
    """Fit a model to one new person or session, from a few samples with or without labels."""
    loaded = open_model(model)
    if out.exists() and out.samefile(model / MODEL_FILE if model.is_dir() else model):
        raise DataError("--out names the model itself; give the adapted one a file of its own")
    dataset = read_for(loaded, data, reading)
    adapted = loaded.adapt(dataset if labels else replace(dataset, y=None))
    adapted.save(out)
    assert adapted.adaptation is not None
    done = adapted.adaptation
    _note(done.notices)
    typer.echo(f"Wrote {out}, adapted to {done.samples} samples and {done.labelled} labels.")


def stream(
    model: ModelFile,
    hop: Annotated[float, typer.Option(metavar="SECONDS", help="From one answer to the next.")],
    window: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="By default as in training.")
    ] = None,
) -> None:
    """Read a line of comma-separated channels for each step, and print CSV as answers fall due."""
    loaded = open_model(model)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        live = loaded.stream(hop, window_seconds=window)
    _note(tuple(str(own.message) for own in caught))
    writer = csv.writer(sys.stdout, lineterminator="\n")
    header = ["label", *loaded.classes] if loaded.classes else ["value", "low", "high"]
    writer.writerow(["time", *map(for_spreadsheet, header), "warning"])
    for number, cells in enumerate(csv.reader(sys.stdin), start=1):
        try:
            step = [[float(cell)] for cell in cells]
        except ValueError:
            raise DataError(f"line {number} must hold one number for each channel") from None
        for answer in live.push(step) if step else ():
            label = None if answer.label is None else for_spreadsheet(str(answer.label))
            figures = ["" if own != own else own for own in answer.probabilities.tolist()]
            row = (
                [label, *figures]
                if loaded.classes
                else [answer.value, *(answer.interval or ("", ""))]
            )
            writer.writerow([round(answer.time, 6), *row, answer.warning])
            sys.stdout.flush()


def explain(
    model: ModelFile,
    data: DataFile,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of tables.")] = False,
    reading: Reading = None,
) -> None:
    """Show which channels, bands, times and views a model rests on. DATA needs labels.

    For a run's folder it also writes explanation.json there, which its report then includes.
    """
    from spdcore.experiments import held_out_rows

    loaded = open_model(model)
    dataset = read_for(loaded, data, reading)
    is_a_runs = model.is_dir() or model.name == MODEL_FILE
    rows = (
        held_out_rows((model if model.is_dir() else model.parent) / RESULT_FILE, dataset)
        if is_a_runs
        else None
    )
    found = loaded.explain(dataset, rows=rows)
    if rows is not None:
        _note(("The run was trained on this data, so only its test part was used.",))
    _note(found.notices)
    text = found.model_dump_json(indent=2)
    if as_json:
        typer.echo(text)
    else:
        _print_explanation(found)
    if model.is_dir():
        write_whole(model, {EXPLANATION_FILE: text.encode()})


def _print_explanation(found: Explanation) -> None:
    from spdcore.data import printable
    from spdcore.evidence import IMPORTANCE_CAPTION, importance_cells

    for title, items in found.rankings().items():
        print_table(importance_cells(title, items[:_MOST_SHOWN]))
        typer.echo()
    typer.echo(f"{IMPORTANCE_CAPTION}\n\n{printable(found.summary)}")
    for warning in found.warnings:
        typer.echo(f"Warning: {printable(warning)}")
