"""From a request to what a job stores, checked."""

import hashlib
import json
from typing import Any

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool

from spdcore.data import AmbiguousDataError
from spdcore.errors import SettingsError, SpdnasError
from spdcore.spec import (
    ARCHITECTURE_FILE,
    Architecture,
    DataReport,
    PlannedRun,
    Settings,
    Study,
    check_amendments,
    dotted,
    explain,
    merged_overrides,
    methods_of,
    plan_study,
    protocol_folds,
    published_architecture,
    resolve_settings,
    with_skipped,
)
from spdnas_backend.data_checks import check_answers, report_for
from spdnas_backend.problems import describe
from spdnas_backend.reading import Readers
from spdnas_backend.rehearsal import rehearse
from spdnas_backend.request_bodies import SearchRequest, StudyRequest, WithArchitecture
from spdnas_backend.store import DatasetRow, JobKind, JobRow, Receipt, Store

# A study's method with one of these may settle for itself what the shared settings leave open.
_ANSWERS = {"task", "positive_class", "data.read.labels", "data.read.groups", "data.split.method"}


async def submit(
    store: Store, readers: Readers, request: SearchRequest, idempotency_key: str | None
) -> JobRow:
    """The new job, or the one that the same request with the same key has made before."""
    receipt = Receipt(idempotency_key, _digest(request)) if idempotency_key else None
    # Before any check, since what the request names may have been deleted in the meantime.
    if receipt and (earlier := await run_in_threadpool(store.jobs.with_receipt, receipt)):
        return earlier
    dataset = await run_in_threadpool(store.datasets.get, request.dataset_id)
    overrides = _overrides_of(request, dataset)
    settings = resolve_settings(overrides)
    if isinstance(request, StudyRequest):
        report = await report_for(store, readers, dataset, settings)
        study, plan = await run_in_threadpool(_planned_study, store, request, overrides, report)
        await rehearse(store, readers, dataset, _first_runs(study, plan, settings))
        return await run_in_threadpool(
            store.jobs.add_study,
            dataset,
            study,
            plan,
            receipt,
            name=request.name,
            note=request.note,
        )
    try:
        report = await report_for(store, readers, dataset, settings)
    except AmbiguousDataError:
        raise
    except SpdnasError:
        pass  # If the data or the settings are at fault, the rehearsal will say so.
    else:
        check_answers(report, settings)
    given = await run_in_threadpool(_architecture_of, request, store)
    await rehearse(store, readers, dataset, [(given, settings)])
    return await run_in_threadpool(_add_run, store, request, given, dataset, overrides, receipt)


def _add_run(
    store: Store,
    request: SearchRequest,
    given: Architecture | None,
    dataset: DatasetRow,
    overrides: dict[str, Any],
    receipt: Receipt | None,
) -> JobRow:
    naming = {"name": request.name, "note": request.note}
    if given is None:
        return store.jobs.add(JobKind.SEARCH, dataset, overrides, None, receipt, **naming)
    check_amendments(given, resolve_settings(overrides))
    architecture = given.model_dump(mode="json")
    return store.jobs.add(JobKind.TRAIN, dataset, overrides, architecture, receipt, **naming)


def _planned_study(
    store: Store, request: StudyRequest, overrides: dict[str, Any], report: DataReport
) -> tuple[Study, list[PlannedRun]]:
    study = _study_of(request, _architecture_of(request, store), overrides)
    if any(_ANSWERS.isdisjoint(dotted(method.settings)) for method in methods_of(study, report)):
        check_answers(report, resolve_settings(overrides))
    study = with_skipped(study, report)
    return study, _plan(study, report, store.jobs.most_queued)


def _first_runs(
    study: Study, plan: list[PlannedRun], shared: Settings
) -> list[tuple[Architecture | None, Settings]]:
    """Each method's first run, without a protocol's split: a failing subject says nothing of the
    others."""
    first = plan[0].slot
    runs = [
        (run.architecture, run.settings)
        for run in plan
        if (run.slot.seed, run.slot.fold) == (first.seed, first.fold)
    ]
    if study.protocol is None:
        return runs
    split = {"split": shared.data.split}
    return [
        (given, run.model_copy(update={"data": run.data.model_copy(update=split)}))
        for given, run in runs
    ]


def _digest(request: SearchRequest) -> str:
    given = type(request).__name__, request.model_dump(exclude_defaults=True)
    return hashlib.sha256(json.dumps(given, sort_keys=True).encode()).hexdigest()


def _overrides_of(request: SearchRequest, dataset: DatasetRow) -> dict[str, Any]:
    """The upload's data settings and task, amended by the request's settings."""
    of_upload: dict[str, Any] = {"data": dataset.settings} if dataset.settings else {}
    if dataset.task != "auto":
        of_upload["task"] = dataset.task
    overrides = merged_overrides(of_upload, request.settings)
    shorthands = request.model_dump(include={"preset", "budget_seconds", "seed"}, exclude_none=True)
    for key, value in shorthands.items():
        if overrides.get(key) not in (None, value):
            raise SettingsError(f"{key} and settings.{key} differ; give only one of them")
        overrides[key] = value
    return overrides


def _architecture_of(request: SearchRequest, store: Store) -> Architecture | None:
    if not isinstance(request, WithArchitecture):
        return None
    if request.from_job is not None:
        key = store.job_files.output_key(request.from_job, ARCHITECTURE_FILE)
        return Architecture.model_validate_json(store.files.read(key))
    if request.architecture is None:
        return None
    if isinstance(request.architecture, str):
        # Not load_architecture, which would take the name for a path on the server.
        return published_architecture(request.architecture)
    try:
        return Architecture.model_validate(request.architecture)
    except ValidationError as error:
        raise SettingsError(describe(error.errors(), within="architecture")) from None


def _study_of(request: StudyRequest, given: Architecture | None, settings: dict[str, Any]) -> Study:
    asked = request.model_dump(
        include={"methods", "seeds", "folds", "protocol"}, exclude_unset=True
    )
    try:
        return Study.model_validate(asked | {"architecture": given, "settings": settings})
    except ValidationError as error:
        raise SettingsError(explain(error)) from None


def _plan(study: Study, report: DataReport, most_runs: int) -> list[PlannedRun]:
    """Counts the runs first, since a small request can ask for very many."""
    folds = len(protocol_folds(study, report)[0]) if study.protocol else study.folds or 1
    if (runs := len(methods_of(study, report)) * study.seeds * folds) > most_runs:
        raise SettingsError(
            f"the study has {runs:,} runs, and the queue holds {most_runs:,}; "
            "ask for fewer seeds or folds, or raise SPDNAS_MAX_QUEUED_JOBS"
        )
    return plan_study(study, report)
