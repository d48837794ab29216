"""`spdnas inspect`."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Annotated

import typer

from spdcore.cli._options import Assignments, Data, open_data, settings_from
from spdcore.spec import DataPreview, DataReport, Spread

_MOST_COUNTS = 20


def inspect(
    data: Data,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    preview: Annotated[
        bool,
        typer.Option(
            "--preview",
            help="Also list a recording's markers, gaps and channel types, cut or not.",
        ),
    ] = False,
    assignments: Assignments = None,
) -> None:
    """Say how DATA is understood, and what is wrong with it."""
    from spdcore.data import inspect_dataset, preview_dataset, printable

    settings = settings_from(assignments)
    found: DataPreview | DataReport
    if preview:
        found = preview_dataset(data, settings.data, task=settings.task)
    else:
        found = inspect_dataset(open_data(data, settings), settings.data, settings.task)
    if as_json:
        typer.echo(json.dumps(found.model_dump(mode="json"), indent=2))
    else:
        lines = _lines(found) if isinstance(found, DataReport) else _preview_lines(found)
        for title, text in lines:
            typer.echo(f"{title:<11}{printable(text)}")
    if isinstance(found, DataPreview) and found.problem:
        raise typer.Exit(1)


def _preview_lines(preview: DataPreview) -> Iterator[tuple[str, str]]:
    if signal := preview.signal:
        length = f"{signal.seconds:g} {'s' if signal.sampling_rate else 'steps'}"
        yield "Signal", f"{preview.signals[signal.place]} (1 of {len(preview.signals)}), {length}"
        names = defaultdict[tuple[bool, str], list[str]](list)
        for channel in signal.channels:
            kind = ", ".join(filter(None, [channel.kind, "bad" if channel.is_bad else ""]))
            names[channel.is_used, kind].append(channel.name)
        for (is_used, kind), members in names.items():
            yield (
                "Used" if is_used else "Left out",
                ", ".join(members) + (f" ({kind})" if kind else ""),
            )
        yield "Gaps", _counts(Counter(str(gap.name) for gap in signal.gaps))
        yield "Markers", _counts(preview.markers)
    if preview.report:
        yield from _lines(preview.report)
    else:
        yield "Problem", str(preview.problem)


def _lines(report: DataReport) -> Iterator[tuple[str, str]]:
    yield "Layout", report.layout
    shape = " × ".join("varies" if length is None else str(length) for length in report.shape)
    rate = f", {report.sampling_rate:g} Hz" if report.sampling_rate else ""
    yield "Shape", f"{shape}, {report.dtype}{rate}"
    yield "Matrices", f"{report.channels} of {report.matrix_size}×{report.matrix_size} per sample"
    if report.channel_names:
        yield "Channels", ", ".join(report.channel_names)
    if report.target:
        yield "Target", _spread(report.target)
    else:
        yield "Classes", _counts(report.classes)
    yield "Groups", _counts(report.groups)
    sessions = {
        "/".join(filter(None, [counts.subject, counts.session])): counts.samples
        for counts in report.sessions
        if counts.session
    }
    if sessions:
        yield "Sessions", _counts(sessions)
    yield "Split", _counts(report.split)
    yield "Scale", _spread(report.scale)
    yield "Rank", _spread(report.rank)
    yield "Condition", _spread(report.condition) if report.condition else "all singular"
    yield "Duplicates", str(report.duplicates)
    yield "Set aside", str(report.set_aside_count)
    for warning in report.warnings:
        yield "Warning", warning


def _counts(counts: Mapping[str, int]) -> str:
    shown = [f"{name} ({count})" for name, count in counts.items()]
    if len(shown) > _MOST_COUNTS:
        shown[_MOST_COUNTS:] = [f"and {len(shown) - _MOST_COUNTS} more"]
    return ", ".join(shown) or "none"


def _spread(spread: Spread) -> str:
    return f"median {spread.median:.4g}, from {spread.min:.4g} to {spread.max:.4g}"
