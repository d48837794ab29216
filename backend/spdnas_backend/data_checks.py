"""What a job would find in its data, learned before it is queued."""

from starlette.concurrency import run_in_threadpool

from spdcore.data import AmbiguousDataError, quoted
from spdcore.errors import SettingsError
from spdcore.spec import DataReport, DataSettings, Settings, TaskName
from spdnas_backend import reading
from spdnas_backend.reading import Reader, Readers
from spdnas_backend.store import DatasetRow, Store


async def report_for(
    store: Store, readers: Readers, dataset: DatasetRow, settings: Settings
) -> DataReport:
    """The labels, groups and questions that a run with `settings` will meet.

    The file is read again only where the upload's report cannot tell.
    """
    of_upload = DataSettings.model_validate(dataset.settings)
    stored = DataReport.model_validate(dataset.report)
    # Older releases took ages for classes, and knew nothing of people.
    is_outdated = not {"questions", "rows"} <= stored.model_fields_set
    is_as_uploaded = settings.task == dataset.task and _choice_of_labels(
        settings.data
    ) == _choice_of_labels(of_upload)
    if is_as_uploaded and not is_outdated:
        return stored
    data = of_upload if is_as_uploaded else settings.data
    async with readers.one_for(dataset.size_bytes) as reader:
        report = await run_in_threadpool(_read, store, reader, dataset, data, settings.task)
    if is_as_uploaded:
        await run_in_threadpool(
            store.datasets.replace_report, dataset.id, report.model_dump(mode="json")
        )
    return report


def _choice_of_labels(data: DataSettings) -> object:
    """The settings that decide which labels and groups a run has, and what it asks."""
    split = data.split
    return data.read, data.epochs, split.method, split.groups, split.sessions


def _read(
    store: Store, reader: Reader, dataset: DatasetRow, data: DataSettings, task: TaskName
) -> DataReport:
    with store.files.on_disk(dataset.file_key) as path:
        return reader.run(reading.report_on, path, data, task)


def check_answers(report: DataReport, settings: Settings) -> None:
    """Refuses settings that leave a question open, or that name no class to detect."""
    if report.questions:
        raise AmbiguousDataError(**dict(report.questions[0]))
    name, classes = settings.positive_class, list(report.classes)
    if name is None and settings.specificity is None:
        return
    if report.task == "regression":
        raise SettingsError("positive_class and specificity need classes, and this is a regression")
    if name is None and len(classes) > 2:
        cause = f"specificity needs one of the {len(classes)} classes to detect"
        raise AmbiguousDataError(cause, "positive_class", classes)
    if name is not None and classes and name not in classes:
        raise AmbiguousDataError(f"the data has no class {quoted(name)}", "positive_class", classes)
