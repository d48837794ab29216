"""Refuses a job whose runs would all fail at their first step, by taking that step here."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from starlette.concurrency import run_in_threadpool

from spdcore.data import draw_parts, inspect_dataset, read_dataset
from spdcore.errors import DataError, LimitError, SettingsError, SpdnasError
from spdcore.spec import (
    Architecture,
    DataReport,
    DataSettings,
    Settings,
    Shape,
    check_rival,
    check_run,
    data_settings_for,
    plan,
    race_kinds,
)
from spdnas_backend.reading import Reader, Readers
from spdnas_backend.store import DatasetRow, Store

_Run = tuple[Architecture | None, Settings]


async def rehearse(
    store: Store, readers: Readers, dataset: DatasetRow, runs: Sequence[_Run]
) -> None:
    """Raises the first run's error, unless one of the `runs` can split the data and suits it."""
    errors, by_reading = [], dict[tuple[str, str], list[_Run]]()
    for given, run in runs:
        filled = run.model_copy(update={"data": data_settings_for(given, run)[0]})
        by_reading.setdefault((filled.data.model_dump_json(), run.task), []).append((given, filled))
    report = DataReport.model_validate(dataset.report)
    for alike in by_reading.values():
        if _upload_has_shown_it(dataset, report, alike[0][1]):
            error = _error_of_models(
                alike, report.kind, report.task == "regression", lambda: report
            )
        else:
            async with readers.one_for(dataset.size_bytes) as reader:
                error = await run_in_threadpool(_try, store, reader, dataset, alike)
        if error is None:
            return
        errors.append(error)
    raise errors[0]


def _upload_has_shown_it(dataset: DatasetRow, report: DataReport, settings: Settings) -> bool:
    """An upload checks all but the labels, the split and the groups to recentre by."""
    if settings.task != dataset.task:
        return False
    data = settings.data
    has_labels = len(report.classes) > 1 or report.target is not None
    is_plain = data.split == DataSettings().split and not data.recenter
    return has_labels and is_plain and data == DataSettings.model_validate(dataset.settings)


def _try(store: Store, reader: Reader, dataset: DatasetRow, runs: list[_Run]) -> SpdnasError | None:
    with store.files.on_disk(dataset.file_key) as path:
        try:
            return reader.run(_error_of_starting, path, runs)
        except SpdnasError:
            return None  # The reader lacked time or memory, of which a worker has more.


def _error_of_starting(path: Path, runs: list[_Run]) -> SpdnasError | None:
    """The `runs` read and split the data alike."""
    settings = runs[-1][1]
    data = settings.data
    try:
        dataset = read_dataset(path, data, task=settings.task)
        drawn = draw_parts(
            dataset,
            data,
            settings.seed,
            settings.task,
            with_test=True,
            fit_on_validation=settings.fits_on_validation,
        )
        report = cache(partial(inspect_dataset, dataset, data, settings.task))
        return _error_of_models(runs, drawn.usable.layout.kind, drawn.target is not None, report)
    except LimitError:
        raise
    except (DataError, SettingsError) as error:
        return error


def _error_of_models(
    runs: list[_Run], kind: str, is_regression: bool, report: Callable[[], DataReport]
) -> SpdnasError | None:
    """The first run's, if none suits the data. A `report` takes time, and few runs need one."""
    errors = []
    for given, settings in runs:
        try:
            check_run(given, settings, kind == "signals")
            if settings.rival:
                check_rival(settings.rival, kind == "signals", is_regression)
            elif given is None and settings.preset == "auto":
                race_kinds(settings, kind == "signals")
            elif given is None:
                plan(settings.layers, Shape(report().channels, report().matrix_size))
        except SettingsError as error:
            errors.append(error)
        else:
            return None
    return errors[0]
