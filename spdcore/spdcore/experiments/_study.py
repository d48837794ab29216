"""A study on one machine. Each run has a folder, so a study that is started again goes on."""

import math
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

import torch
from pydantic import ValidationError

from spdcore.data import Dataset, inspect_dataset
from spdcore.errors import RunCancelledError, SpdnasError
from spdcore.experiments import _outputs
from spdcore.experiments._runs import data_digest, run_identity, run_search, run_train
from spdcore.running import Heartbeat, Monitor, StopFlag, open_pool
from spdcore.spec import (
    RESULT_FILE,
    STUDY_FILE,
    TABLES,
    PlannedRun,
    Result,
    Study,
    StudyResult,
    StudyRun,
    finished,
    plan_study,
    shared_settings,
    summarise,
)

_CHECKPOINT = "checkpoint"


def run_study(
    dataset: Dataset,
    study: Study,
    out: str | Path,
    *,
    parallel: int = 1,
    report: Callable[[StudyResult], None] | None = None,
    should_stop: StopFlag | None = None,
) -> StudyResult:
    """Runs what `out` lacks of the study, and writes study.json, .csv, .md and .tex there.

    `parallel` runs share torch's threads. A run that fails is listed with its error, and is tried
    again next time. `report` receives the table so far, at the start and after each run.
    """
    out = Path(out)
    _outputs.claim(out)
    plan = plan_study(study, inspect_dataset(dataset, shared_settings(study).data))
    digest = data_digest(dataset)
    folders = [out / "runs" / _folder_name(digest, planned) for planned in plan]
    runs = [_stored(planned.slot, folder) for planned, folder in zip(plan, folders, strict=True)]
    tasks = [
        (place, partial(_attempt, dataset, plan[place], folders[place]))
        for place, run in enumerate(runs)
        if run.accuracy is None
    ]

    if _would_lose_results(out / STUDY_FILE, runs):
        _outputs.keep_earlier(out, [STUDY_FILE, *(f"study.{ending}" for ending in TABLES)])

    def publish() -> StudyResult:
        result = summarise(study, runs)
        tables = {f"study.{ending}": table(result).encode() for ending, table in TABLES.items()}
        _outputs.write_whole(out, tables | {STUDY_FILE: result.model_dump_json(indent=2).encode()})
        if report is not None:
            report(result)
        return result

    result, lanes = publish(), max(1, min(parallel, len(tasks)))
    with open_pool(lanes, math.ceil(torch.get_num_threads() / lanes)) as pool:
        for place, run in pool.run(tasks, Monitor(should_stop=should_stop).check_stop):
            runs[place] = run
            result = publish()
    return result


def _would_lose_results(table: Path, runs: list[StudyRun]) -> bool:
    """Whether the folder's table has finished runs that are not this study's."""

    def figures(own: Iterable[StudyRun]) -> set[tuple[object, ...]]:
        return {(r.method, r.seed, r.fold, r.seconds) for r in own if r.accuracy is not None}

    try:
        return not figures(StudyResult.model_validate_json(table.read_bytes()).runs) <= figures(
            runs
        )
    except (FileNotFoundError, ValidationError):
        return table.exists()


def _folder_name(digest: str, planned: PlannedRun) -> str:
    """It changes with anything that decides the outcome, so no stale result is ever taken up."""
    slot = planned.slot
    name = "".join(char if char.isascii() and char.isalnum() else "-" for char in slot.method)
    fold = "" if slot.fold is None else f"-fold{slot.fold}"
    identity = run_identity(digest + slot.method, planned.architecture, planned.settings)
    return f"{name}-seed{slot.seed}{fold}-{identity[:12]}"


def _stored(slot: StudyRun, folder: Path) -> StudyRun:
    with suppress(FileNotFoundError, ValidationError):
        return finished(slot, Result.model_validate_json((folder / RESULT_FILE).read_bytes()))
    return slot


def _attempt(dataset: Dataset, planned: PlannedRun, folder: Path, pulse: Heartbeat) -> StudyRun:
    run = partial(run_search, dataset)
    if planned.architecture is not None:
        run = partial(run_train, dataset, planned.architecture)
    try:
        result = run(
            planned.settings, folder, report=lambda _: pulse(), checkpoint=folder / _CHECKPOINT
        )
    except RunCancelledError:
        raise
    except (SpdnasError, MemoryError) as error:
        shutil.rmtree(folder, ignore_errors=True)
        return planned.slot.model_copy(update={"error": str(error) or "Out of memory."})
    (folder / _CHECKPOINT).unlink(missing_ok=True)
    return finished(planned.slot, result)
