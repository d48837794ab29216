"""`spdnas study`."""

from pathlib import Path
from typing import Annotated, get_args

import typer
from pydantic import ValidationError

from spdcore.cli import _options as options
from spdcore.cli._display import telling_of_earlier
from spdcore.errors import SettingsError
from spdcore.spec import (
    Study,
    StudyName,
    StudyResult,
    as_markdown,
    explain,
    load_architecture,
    merged_overrides,
    parse_assignments,
    shared_settings,
)

_NAMES = ", ".join(get_args(StudyName))


def study(
    data: options.Data,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The study's folder. Its finished runs are kept.")
    ],
    name: Annotated[
        str, typer.Option("--study", metavar="NAME|FILE", help=f"{_NAMES}, or a JSON file.")
    ] = "methods",
    seeds: Annotated[int | None, typer.Option(metavar="N", help="Seeds; by default 3.")] = None,
    folds: Annotated[int | None, typer.Option(metavar="K", help="Folds for each seed.")] = None,
    architecture: Annotated[
        str | None, typer.Option(metavar="FILE|NAME", help="For transfer, stacking, data_share.")
    ] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="A time limit for each run.")
    ] = None,
    parallel: Annotated[int, typer.Option(metavar="N", min=1, help="Runs side by side.")] = 1,
    threads: options.Threads = None,
    assignments: options.Assignments = None,
) -> None:
    """Run several methods over seeds or folds, and print a table with paired differences."""
    network = None if architecture is None else load_architecture(architecture)
    flags = {"seeds": seeds, "folds": folds, "architecture": network}
    settings = parse_assignments(assignments or [])
    if budget is not None:
        settings["budget_seconds"] = budget
    wanted = _described(
        name, {k: value for k, value in flags.items() if value is not None}, settings
    )
    dataset = options.open_data(data, shared_settings(wanted).data)

    from spdcore.experiments import run_study
    from spdcore.running import use_threads

    if threads is not None:
        use_threads(threads)
    with telling_of_earlier(out):
        result = run_study(dataset, wanted, out, parallel=parallel, report=_print_progress)
    typer.echo(f"{as_markdown(result)}\nWrote study.json, .csv, .md and .tex to {out}.")
    if failed := [run for run in result.runs if run.error is not None]:
        for run in failed:
            typer.echo(f"Failed: {run.method}, seed {run.seed}: {run.error}", err=True)
        raise typer.Exit(1)


def _described(name: str, flags: dict[str, object], settings: dict[str, object]) -> Study:
    try:
        if name in get_args(StudyName):
            stored = Study(methods=name)
        else:
            stored = Study.model_validate_json(Path(name).read_text("utf-8-sig"))
        merged = merged_overrides(stored.settings, settings)
        return Study.model_validate(dict(stored) | flags | {"settings": merged})
    except (OSError, UnicodeDecodeError):
        raise SettingsError(f"{name!r} is neither a readable file nor one of {_NAMES}") from None
    except ValidationError as error:
        raise SettingsError(explain(error)) from None


def _print_progress(result: StudyResult) -> None:
    ended = sum(row.runs + row.failed for row in result.rows)
    typer.echo(f"{ended} of {len(result.runs)} runs have ended", err=True)
