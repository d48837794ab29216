"""`spdnas stream`."""

import sys
import warnings
from collections.abc import Iterable
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Annotated

import typer

from spdcore.cli._display import print_csv, print_notes
from spdcore.cli._log import logged_steps
from spdcore.cli._options import ModelFile, open_model
from spdcore.errors import SettingsError

if TYPE_CHECKING:
    from spdcore.models import Answer


def stream(
    model: ModelFile,
    hop: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Between answers. By default a tenth of a window."),
    ] = None,
    window: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="By default as in training.")
    ] = None,
    rate: Annotated[
        float | None,
        typer.Option(metavar="HZ", help="Steps a second. By default LSL's, or as in training."),
    ] = None,
    steady: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Smooth the answers over this time.")
    ] = None,
    scale: Annotated[
        float | None, typer.Option(metavar="FACTOR", help="To the training data's units.")
    ] = None,
    lsl: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Read this LSL stream, and publish NAME-spdnas."),
    ] = None,
    markers: Annotated[
        str | None, typer.Option(metavar="NAME", help="Answer at the markers of this LSL stream.")
    ] = None,
    event: Annotated[
        list[str] | None,
        typer.Option(metavar="MARKER", help="One to answer at. By default those of training."),
    ] = None,
) -> None:
    """Print CSV as answers fall due, for a signal from standard input or Lab Streaming Layer.

    Standard input has a line of comma-separated channels for each step. Under a header, as in the
    training logs, the model's channels are found by name.
    """
    from spdcore.models import LslStream, answer_cells, answer_headings, require_scale

    if lsl is None and (markers or event):
        raise SettingsError("--markers and --event need --lsl")
    require_scale(scale)
    loaded, note_once = open_model(model), cache(print_notes)
    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = lambda message, *_, **__: note_once(str(message))
        batches: Iterable[Iterable[Answer]]
        if lsl is None:
            live = loaded.stream(
                hop, window_seconds=window, sampling_rate=rate, steady_seconds=steady
            )
            steps = logged_steps(sys.stdin, loaded.channel_names)
            batches = (live.push([[value * (scale or 1)] for value in step]) for step in steps)
        else:
            reader = LslStream(
                loaded,
                lsl,
                hop_seconds=hop,
                window_seconds=window,
                steady_seconds=steady,
                markers=markers,
                events=event or (),
                sampling_rate=rate,
                scale=scale,
                notify=print_notes,
            )
            batches = iter(reader.pull, None)
        last = ["warning", "unknown", *(["marker"] if markers else [])]
        print_csv([["time", *answer_headings(loaded.classes), *last]])
        for answer in chain.from_iterable(batches):
            unknown = None if answer.unknown is None else int(answer.unknown)
            more = [answer.warning, unknown, getattr(answer, "marker", None)][: len(last)]
            print_csv([[round(answer.time, 6), *answer_cells(answer, loaded.classes), *more]])
