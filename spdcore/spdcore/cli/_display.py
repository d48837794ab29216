"""What a run shows in the terminal: a bar on standard error, then a summary on standard output."""

import json
import shlex
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import typer
from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar
from rich.table import Table

from spdcore.spec import (
    EARLIER_FOLDER,
    VALIDATION_CAVEAT,
    Event,
    Notice,
    Progress,
    RegressionScores,
    Result,
    csv_text,
    dotted,
    leaderboard_cells,
)

_SECONDS_BETWEEN_LOG_LINES = 10
_MOST_SUSPECTS = 5


@contextmanager
def progress_bar() -> Iterator[Callable[[Event], None]]:
    """Where standard error is a file or a pipe, a plain line now and then stands in for the bar."""
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[left]}"),
    )
    with Bar(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("prepare", total=1, left="")
        next_line = 0.0

        def show(event: Event) -> None:
            nonlocal next_line
            if isinstance(event, Notice):
                console.print(f"Note: {event.message}")
            elif isinstance(event, Progress):
                stage, left = _stage(event), _time_left(event)
                bar.update(task, description=stage, completed=event.fraction, left=left)
                if not console.is_terminal and left and time.monotonic() >= next_line:
                    next_line = time.monotonic() + _SECONDS_BETWEEN_LOG_LINES
                    console.print(f"{stage}, {event.fraction:.0%}, {left}")

        yield show


def _stage(event: Progress) -> str:
    return f"{event.phase} epoch {event.epoch}/{event.epochs}" if event.epoch else event.phase


def _time_left(event: Progress) -> str:
    seconds = event.seconds_left
    return "" if seconds is None else f"{timedelta(seconds=round(seconds))} left"


def print_table(cells: list[list[str]]) -> None:
    """The first row is the header."""
    from spdcore.data import printable

    table = Table(box=None, pad_edge=False)
    for place, heading in enumerate(cells[0]):
        table.add_column(printable(heading), justify="right" if place else "left")
    for row in cells[1:]:
        table.add_row(*map(printable, row))
    Console(markup=False, emoji=False, highlight=False, width=200).print(table)


def print_csv(rows: Iterable[Iterable[object]]) -> None:
    print(csv_text(rows, "\n"), end="", flush=True)


def print_notes(*notices: str) -> None:
    from spdcore.data import printable

    for notice in notices:
        typer.echo(f"Note: {printable(notice)}", err=True)


def print_summary(result: Result, out: Path) -> None:
    from spdcore.data import listing, printable

    print_table(leaderboard_cells(result))
    if any(row.val_loss is not None for row in result.leaderboard):
        typer.echo(VALIDATION_CAVEAT)
    typer.echo(f"\n{result.verdict}")
    if isinstance(test := result.test, RegressionScores) and test.half_width is not None:
        covered = f"{test.coverage:.1%} of the test part"
        width = f"a median half width of {test.half_width:.3g}"
        typer.echo(f"The 90% intervals have {width}, and cover {covered}.")
    if result.continuity:
        print_table(result.continuity.cells())
    if result.learning_curve:
        typer.echo(result.learning_curve.summary)
    if result.suspects:
        first = listing(suspect.index for suspect in result.suspects[:_MOST_SUSPECTS])
        count = len(result.suspects)
        typer.echo(f"Doubtful labels: {count}, first at index {first}. The report has more.")
    if result.chosen_channels:
        typer.echo(f"Chosen channels: {printable(', '.join(result.chosen_channels))}")
    if result.architecture is None:
        typer.echo(f"Wrote result.json to {out}.")
        return
    if result.views:
        typer.echo("Views:")
    for view in result.views:
        typer.echo(f"{view.weight:6.0%}  {view.name}")
    for row in result.leaderboard:
        if row.name == result.best_network:
            typer.echo(f"Best network: {row.description}")
    for kind, cell in result.architecture.cells.items():
        nodes = (" + ".join(f"{edge.operation}({edge.source})" for edge in node) for node in cell)
        typer.echo(f"{kind.capitalize()} cell: {'; '.join(nodes)}")
    if result.repeat and not result.complete:
        sets = [f"{key}={json.dumps(value)}" for key, value in dotted(result.repeat).items()]
        typer.echo(f"To repeat it without a budget: {shlex.join(f'--set={text}' for text in sets)}")
    typer.echo(
        f"Wrote architecture.json, model.safetensors (*) and result.json to {out} "
        f"after {result.timing.total_seconds:.0f} s."
    )


@contextmanager
def telling_of_earlier(out: Path) -> Iterator[None]:
    before = set(out.glob(f"{EARLIER_FOLDER}*"))
    try:
        yield
    finally:
        for folder in set(out.glob(f"{EARLIER_FOLDER}*")) - before:
            print_notes(f"The earlier results in {out} were kept, in {folder}.")
