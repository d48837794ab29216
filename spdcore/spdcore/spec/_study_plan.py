"""From a study to its runs, and from their outcomes to its table."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from spdcore.errors import SettingsError
from spdcore.spec._architecture import Architecture, check_amendments, published_architecture
from spdcore.spec._data_report import DataReport
from spdcore.spec._protocols import ProtocolFold, protocol_folds
from spdcore.spec._result import Result
from spdcore.spec._settings import Settings, merged_overrides, resolve_settings
from spdcore.spec._statistics import mean_of, sd_of, student_interval
from spdcore.spec._study import Method, Study, StudyResult, StudyRow, StudyRun
from spdcore.spec._study_catalogue import READY_MADE, Given

_BASE: dict[str, Any] = {"preset": "paper"}
_PRESET_SECTIONS = {"search", "train", "network"}


class PlannedRun(NamedTuple):
    """An ordinary search, or a training run if it has an architecture."""

    slot: StudyRun
    architecture: Architecture | None
    overrides: dict[str, Any]

    @property
    def settings(self) -> Settings:
        return resolve_settings(self.overrides)


def shared_settings(study: Study) -> Settings:
    return resolve_settings(_with_baselines(_BASE | study.settings))


def _with_baselines(overrides: dict[str, Any]) -> dict[str, Any]:
    """A study has rows of its own for them, but `auto` may return the linear model."""
    return {"baselines": "classical" if overrides["preset"] == "auto" else "none"} | overrides


def methods_of(study: Study, report: DataReport) -> Sequence[Method]:
    if not isinstance(study.methods, str):
        return study.methods
    settings = shared_settings(study)
    task, window = settings.task, settings.data.epochs.window
    has_classes = (report.task if task == "auto" else task) == "classification"
    return READY_MADE[study.methods](Given(report, study.architecture, has_classes, window))


def plan_study(study: Study, report: DataReport) -> list[PlannedRun]:
    """All methods get their first seed and fold before any gets its second."""
    first_seed = shared_settings(study).seed
    methods = methods_of(study, report)
    if study.protocol:
        folds = protocol_folds(study, report)[0]
    elif study.folds:
        folds = [ProtocolFold({"folds": study.folds, "fold": k}) for k in range(study.folds)]
    else:
        folds = [ProtocolFold({})]
    return [
        _planned(study, method, seed, number if fold.split else None, fold)
        for seed in range(first_seed, first_seed + study.seeds)
        for number, fold in enumerate(folds)
        for method in methods
    ]


def with_skipped(study: Study, report: DataReport) -> Study:
    if study.protocol is None:
        return study
    return study.model_copy(update={"skipped": protocol_folds(study, report)[1]})


def _planned(
    study: Study, method: Method, seed: int, number: int | None, fold: ProtocolFold
) -> PlannedRun:
    ignored = _PRESET_SECTIONS if "preset" in method.settings else set()
    shared = {key: value for key, value in study.settings.items() if key not in ignored}
    overrides = _with_baselines(merged_overrides(_BASE | shared, method.settings)) | {"seed": seed}
    if method.rival is not None:
        overrides["rival"] = method.rival
    if fold.split:
        overrides = merged_overrides(overrides, {"data": {"split": fold.split}})
    architecture = method.architecture
    try:
        settings = resolve_settings(overrides)
        if isinstance(architecture, str):
            architecture = published_architecture(architecture)
        if architecture is not None:
            check_amendments(architecture, settings)
    except SettingsError as error:
        raise SettingsError(f"method {method.name!r}: {error}") from None
    slot = StudyRun(
        method=method.name, seed=seed, fold=number, subject=fold.subject, session=fold.session
    )
    return PlannedRun(slot, architecture, overrides)


def finished(slot: StudyRun, result: Result) -> StudyRun:
    figures = {"parameters": result.parameters, "seconds": result.timing.total_seconds}
    score = result.test.model_dump(include={"accuracy", "r2"})
    outcome = result.model_dump(include={"returned", "complete"})
    return slot.model_copy(update=figures | score | outcome)


def summarise(study: Study, runs: Sequence[StudyRun]) -> StudyResult:
    """`runs` come in the order of the plan, with those that failed or are yet to end."""
    by_method: dict[str, list[StudyRun]] = {}
    for run in runs:
        by_method.setdefault(run.method, []).append(run)
    first, *others = by_method.values()
    reference = {(run.seed, run.fold): run.score for run in first}
    rows = [_row(first, {}), *(_row(method_runs, reference) for method_runs in others)]
    return StudyResult(study=study, rows=rows, runs=runs)


def _row(runs: list[StudyRun], reference: dict[tuple[int, int | None], float | None]) -> StudyRow:
    pairs = [(run.score, reference.get((run.seed, run.fold))) for run in runs]
    gains = [ours - theirs for ours, theirs in pairs if ours is not None and theirs is not None]
    return StudyRow(
        method=runs[0].method,
        runs=sum(run.score is not None for run in runs),
        r2=mean_of(run.r2 for run in runs),
        r2_sd=sd_of(run.r2 for run in runs),
        failed=sum(run.error is not None for run in runs),
        incomplete=sum(run.complete is False for run in runs),
        accuracy=mean_of(run.accuracy for run in runs),
        accuracy_sd=sd_of(run.accuracy for run in runs),
        parameters=mean_of(run.parameters for run in runs) or None,
        seconds=mean_of(run.seconds for run in runs),
        returned=dict(Counter(run.returned for run in runs if run.returned).most_common()),
        difference=mean_of(gains),
        difference_interval=student_interval(gains),
    )
