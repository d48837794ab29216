"""`spdnas search` and `spdnas train`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from spdcore.cli import _options as options
from spdcore.cli._display import print_summary, progress_bar, telling_of_earlier
from spdcore.spec import Architecture, Settings, load_architecture


def search(
    data: options.Data,
    out: options.Out,
    preset: options.Preset = None,
    budget: options.Budget = None,
    seed: options.Seed = None,
    threads: options.Threads = None,
    assignments: options.Assignments = None,
) -> None:
    """Search for the best model, and score it beside the baselines on the test part."""
    settings = options.settings_from(assignments, preset=preset, budget_seconds=budget, seed=seed)
    _run(data, None, settings, out, threads)


def train(
    data: options.Data,
    out: options.Out,
    architecture: Annotated[
        str,
        typer.Option(metavar="FILE|NAME", help="An architecture.json, or a name such as radar."),
    ],
    preset: options.Preset = None,
    budget: options.Budget = None,
    seed: options.Seed = None,
    threads: options.Threads = None,
    assignments: options.Assignments = None,
) -> None:
    """Train a given architecture and score it on the test part."""
    settings = options.settings_from(assignments, preset=preset, budget_seconds=budget, seed=seed)
    _run(data, load_architecture(architecture), settings, out, threads)


def _run(
    data: str, architecture: Architecture | None, settings: Settings, out: Path, threads: int | None
) -> None:
    started = time.monotonic()
    dataset = options.open_data(data, settings.data)

    from spdcore.experiments import run_search, run_train
    from spdcore.running import use_threads

    if threads is not None:
        use_threads(threads)
    with telling_of_earlier(out), progress_bar() as show:
        if architecture is None:
            result = run_search(dataset, settings, out, report=show, started=started)
        else:
            result = run_train(dataset, architecture, settings, out, report=show, started=started)
    print_summary(result, out)
