"""Refuses a job whose runs would all fail at their first step, by taking that step here."""

from collections.abc import Sequence
from pathlib import Path

from starlette.concurrency import run_in_threadpool

from spdcore.data import draw_parts, read_dataset
from spdcore.errors import DataError, LimitError, SettingsError, SpdnasError
from spdcore.spec import Architecture, DataReport, DataSettings, Settings, data_settings_for
from spdnas_backend.reading import Reader, Readers
from spdnas_backend.store import DatasetRow, Store


async def rehearse(
    store: Store,
    readers: Readers,
    dataset: DatasetRow,
    runs: Sequence[tuple[Architecture | None, Settings]],
) -> None:
    """Raises the first run's error, unless one of the `runs` can check and split the data."""
    errors, filled = [], []
    for given, run in runs:
        filled.append(run.model_copy(update={"data": data_settings_for(given, run)[0]}))
    for settings in {(run.data.model_dump_json(), run.task): run for run in filled}.values():
        if _upload_has_shown_it(dataset, settings):
            return
        async with readers.one_for(dataset.size_bytes) as reader:
            error = await run_in_threadpool(_try, store, reader, dataset, settings)
        if error is None:
            return
        errors.append(error)
    raise errors[0]


def _upload_has_shown_it(dataset: DatasetRow, settings: Settings) -> bool:
    """An upload checks all but the labels, the split and the groups to recentre by."""
    if settings.task != dataset.task:
        return False
    data, report = settings.data, DataReport.model_validate(dataset.report)
    has_labels = len(report.classes) > 1 or report.target is not None
    is_plain = data.split == DataSettings().split and not data.recenter
    return has_labels and is_plain and data == DataSettings.model_validate(dataset.settings)


def _try(
    store: Store, reader: Reader, dataset: DatasetRow, settings: Settings
) -> SpdnasError | None:
    with store.files.on_disk(dataset.file_key) as path:
        try:
            return reader.run(_error_of_splitting, path, settings)
        except SpdnasError:
            return None  # The reader lacked time or memory, of which a worker has more.


def _error_of_splitting(path: Path, settings: Settings) -> SpdnasError | None:
    data, is_auto = settings.data, settings.preset == "auto"
    try:
        draw_parts(
            read_dataset(path, data, task=settings.task),
            data,
            settings.seed,
            settings.task,
            with_test=True,
            fit_on_validation=is_auto and settings.training.include_validation,
        )
    except LimitError:
        raise
    except (DataError, SettingsError) as error:
        return error
    return None
