"""`spdnas predict`, `adapt` and `explain`."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from spdcore.cli._display import print_csv, print_notes, print_table
from spdcore.cli._options import DataFile, ModelFile, Reading, model_file, open_model, read_for
from spdcore.errors import DataError
from spdcore.spec import EXPLANATION_FILE, MODEL_FILE, RESULT_FILE, Explanation, write_whole

_MOST_SHOWN = 10
# Some of any new data is marked. This share is beyond that.
_NOTABLY_UNKNOWN = 0.25


def predict(
    model: ModelFile,
    data: DataFile,
    warnings: Annotated[
        bool, typer.Option("--warnings", help="Add a last column that names failed channels.")
    ] = False,
    per_person: Annotated[
        bool, typer.Option("--per-person", help="One row for each subject, from all their samples.")
    ] = False,
    unknown: Annotated[
        bool, typer.Option("--unknown", help="Add a column that marks input unlike training's.")
    ] = False,
    steady: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Smooth a recording's answers.")
    ] = None,
    reading: Reading = None,
) -> None:
    """Print CSV: each sample's label and probabilities, or a value and its interval."""
    from spdcore.models import answer_headings

    loaded = open_model(model)
    if unknown:
        loaded.require_mark()
    dataset = read_for(loaded, data, reading)
    predictions = loaded.predict_dataset(dataset, per_person=per_person, steady_seconds=steady)
    print_notes(*predictions.notices)
    marks = predictions.unknown or []
    if not unknown and (count := marks.count(True)) > _NOTABLY_UNKNOWN * len(marks):
        print_notes(
            f"Unlike the training data: {count} of {len(marks)} rows. --unknown marks them."
        )
    if any(predictions.warnings) and not warnings:
        print_notes("--warnings marks each of these rows in a column.")
    columns: list[Iterable[object]] = [predictions.labels, *predictions.probabilities.T.tolist()]
    if predictions.values is not None and predictions.intervals is not None:
        columns = [predictions.values.tolist(), *predictions.intervals.T.tolist()]
    more: dict[str, Iterable[object]] = {}
    if predictions.times is not None and predictions.recordings is not None:
        more = {"time": predictions.times.round(6), "recording": predictions.recordings}
    if predictions.groups is not None:
        more["subject"] = predictions.groups
    if unknown:
        more["unknown"] = [None if mark is None else int(mark) for mark in marks]
    if warnings:
        more["warning"] = predictions.warnings
    header = [*answer_headings(loaded.classes), *more]
    print_csv([header, *zip(*columns, *more.values(), strict=True)])


def adapt(
    model: ModelFile,
    data: DataFile,
    out: Annotated[Path, typer.Option(metavar="FILE", help="For the adapted model.")],
    labels: Annotated[bool, typer.Option(help="Use the labels that DATA has.")] = True,
    reading: Reading = None,
) -> None:
    """Fit a model to one new person or session, from a few samples with or without labels."""
    loaded = open_model(model)
    if out.exists() and out.samefile(model_file(model)):
        raise DataError("--out names the model itself; give the adapted one a file of its own")
    dataset = read_for(loaded, data, reading)
    adapted = loaded.adapt(dataset if labels else replace(dataset, y=None))
    adapted.save(out)
    assert adapted.adaptation is not None
    done = adapted.adaptation
    print_notes(*done.notices)
    typer.echo(f"Wrote {out}, adapted to {done.samples} samples and {done.labelled} labels.")


def explain(
    model: ModelFile,
    data: DataFile,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of tables.")] = False,
    reading: Reading = None,
) -> None:
    """Show which channels, bands, times and views a model rests on. DATA needs labels.

    For a run's folder it also writes explanation.json there, which its report then includes. One
    of other data does not replace that of the run's test part.
    """
    from spdcore.experiments import held_out_rows

    loaded = open_model(model)
    dataset = read_for(loaded, data, reading).as_labelled()
    file = model_file(model)
    is_of_run = file.name == MODEL_FILE and file.with_name(RESULT_FILE).is_file()
    rows = held_out_rows(file.with_name(RESULT_FILE), dataset) if is_of_run else None
    found = loaded.explain(dataset, rows=rows)
    if is_of_run:
        found = found.model_copy(update={"part": "other" if rows is None else "test"})
    print_notes(*filter(None, [found.data_sentence()]), *found.notices)
    text = found.model_dump_json(indent=2)
    if as_json:
        typer.echo(text)
    else:
        _print_explanation(found)
    if not model.is_dir():
        return
    if rows is None and _may_be_of_test_part(model / EXPLANATION_FILE):
        print_notes(f"The run keeps its {EXPLANATION_FILE}. --json prints this one for saving.")
    else:
        write_whole(model, {EXPLANATION_FILE: text.encode()})


def _may_be_of_test_part(file: Path) -> bool:
    """An explanation of version 1 does not say."""
    try:
        stored = Explanation.model_validate_json(file.read_bytes())
    except (OSError, ValidationError):
        return False
    return stored.part == "test" or stored.format_version == 1


def _print_explanation(found: Explanation) -> None:
    from spdcore.data import printable
    from spdcore.evidence import IMPORTANCE_CAPTION, importance_cells

    for title, items in found.rankings().items():
        print_table(importance_cells(title, items[:_MOST_SHOWN]))
        typer.echo()
    typer.echo(f"{IMPORTANCE_CAPTION}\n\n{printable(found.summary)}")
    for warning in found.warnings:
        typer.echo(f"Warning: {printable(warning)}")
